//! What a turn came to, in the assistant's own words.
//!
//! Structure decides most, in any language: a short message between tool calls is narration, and
//! questions, tables, lists of files and lead-ins to nothing are no findings. The English phrases
//! only refine that.

use super::excerpt::{self, Form, Room, Sentence};
use crate::domain::{Action, Message, Tool};
use crate::text::prose::Phrases;
use crate::text::{self, length};

/// How many characters of a turn's replies are read.
const MAX_READ: usize = 6000;

// These are lengths, as `text::length` counts them.
/// A shorter message with more work after it is narration.
const MIN_INTERIM_REPORT: usize = 400;
/// A last reply that says less gives way to an earlier report.
const MIN_FULL_REPORT: usize = 100;
const MIN_REPORT: usize = 20;
const MIN_SENTENCE: usize = 20;
const MIN_ITEM: usize = 10;
/// A clause or lead-in of this length can stand without what followed it.
const MIN_STANDALONE: usize = 50;
const MAX_STATUS: usize = 90;
const MIN_PASSAGE: usize = 40;

/// By how much a later passage must beat the opening.
const MIN_EXTRA_GAIN: f64 = 3.0;
const ELISION: &str = " … ";

#[rustfmt::skip]
const FILLERS: [&str; 19] = [
    "now", "next", "first", "ok", "okay", "good", "great", "perfect", "excellent", "alright", "so",
    "and", "but", "yes", "done", "ah", "actually", "then", "just",
];

/// Anywhere in a clause, these announce a step or make an offer.
#[rustfmt::skip]
const INTENTIONS: [&str; 22] = [
    "let me", "let's", "i'll", "i will", "i need to", "i'm going to", "i should", "i now have",
    "now i have", "now i can", "now i understand", "now i see", "want me to", "if you'd like",
    "if you want", "would you like", "feel free", "say the word", "lass mich", "ich werde",
    "ready for your", "i have enough",
];
const CHINESE_INTENTIONS: [&str; 5] = ["让我", "我来", "我先", "接下来我", "现在我"];

/// At the start of a clause, these talk about the conversation and not about the work.
#[rustfmt::skip]
const REMARKS: [&str; 35] = [
    "need to", "i'm on", "i'm ready", "i have a", "i have all", "i have the", "i have enough",
    "i have everything", "i understand", "i apologize", "sorry", "you're right",
    "you're absolutely right", "question", "catch", "point", "call", "idea", "ready to",
    "ready for", "ready when", "waiting", "still waiting", "standing by", "happy to",
    "you're welcome", "thanks", "i see the", "i found the", "that makes sense", "no response",
    "committed as", "pushed", "i've explored", "pr created",
];

#[rustfmt::skip]
const PRESENTATIONS: [&str; 9] = [
    "here's", "here is", "here are", "summary", "what changed", "what was done", "changes made",
    "files changed", "files modified",
];

#[rustfmt::skip]
const CHECKS: [&str; 18] = [
    "test", "tests", "build", "builds", "lint", "checks", "typecheck", "ci", "everything", "all",
    "tree", "fmt", "vet", "suite", "typescript", "compiles", "check", "looks",
];

#[rustfmt::skip]
const VERDICTS: [&str; 14] = [
    "pass", "passes", "passed", "passing", "clean", "cleanly", "green", "done", "complete",
    "completed", "succeeds", "successfully", "good", "correct",
];

pub struct Conclusion<'a> {
    pub message: &'a Message,
    sentences: Vec<Sentence>,
    /// Its asides, and the turn's other reports. Only a passage may come from them.
    others: Vec<Vec<Sentence>>,
}

/// The conclusion of a turn, if it has one. The actions show whether even the last reply only led to more work.
pub fn of<'a>(messages: &'a [Message], actions: &[Action]) -> Option<Conclusion<'a>> {
    let mut reports = Vec::new();
    let mut asides = Vec::new();
    let mut left = MAX_READ;
    let replies = messages.iter().filter(|message| message.is_assistant());
    for (back, message) in replies.rev().enumerate() {
        let read = text::head(&message.text, left);
        let is_final = back == 0 && !actions.iter().any(|action| follows(action, message));
        if !is_final && length::of(read) < MIN_INTERIM_REPORT {
            continue;
        }
        left -= read.chars().count();
        let (aside, main): (Vec<_>, Vec<_>) = findings(read)
            .into_iter()
            .partition(|sentence| sentence.is_aside);
        if said(&main) >= MIN_REPORT {
            reports.push((message, main));
            asides.push(aside);
        } else if said(&aside) >= MIN_REPORT {
            reports.push((message, aside));
        }
    }
    if reports.is_empty() {
        return None;
    }
    let full = reports
        .iter()
        .position(|(_, sentences)| said(sentences) >= MIN_FULL_REPORT);
    let (message, sentences) = reports.remove(full.unwrap_or(0));
    let others = reports.into_iter().map(|(_, sentences)| sentences);
    Some(Conclusion {
        message,
        sentences,
        others: others.chain(asides).collect(),
    })
}

impl Conclusion<'_> {
    pub fn opening(&self, max_tokens: usize) -> String {
        excerpt::joined(&self.sentences, Room::Tokens(max_tokens))
    }

    /// The opening, limited by what it says rather than by what it costs.
    pub fn opening_of_length(&self, limit: usize) -> String {
        excerpt::joined(&self.sentences, Room::Length(limit))
    }

    /// The opening, or its lead and a later passage if `gain` clearly prefers those together.
    pub fn passage(&self, max_tokens: usize, gain: impl Fn(&str) -> f64) -> String {
        let opening = self.opening(max_tokens);
        let lead = self.opening(max_tokens * 2 / 5);
        // Half a sentence is no lead.
        let lead = if lead.ends_with('…') { "" } else { &lead };
        let left = max_tokens.saturating_sub(text::tokens(lead) + text::tokens(ELISION));
        let mut best = None;
        let mut to_beat = gain(&opening) + MIN_EXTRA_GAIN;
        for report in [&self.sentences].into_iter().chain(&self.others) {
            for (index, sentence) in report.iter().enumerate() {
                if length::of(&sentence.text) < MIN_PASSAGE
                    || opening.contains(text::head(&sentence.text, MIN_PASSAGE))
                {
                    continue;
                }
                // A sentence is judged alone, so that the passage starts at what matched.
                let start = text::within_tokens(&sentence.text, left);
                let gained = gain(&format!("{lead}{ELISION}{start}"));
                if gained > to_beat || (gained == to_beat && best.is_none()) {
                    to_beat = gained;
                    best = Some(&report[index..]);
                }
            }
        }
        match best {
            Some(later) => {
                let later = excerpt::joined(later, Room::Tokens(left));
                format!("{lead}{ELISION}{later}").trim_start().into()
            }
            None => opening,
        }
    }
}

/// Whether the action is work that came after the message.
pub(super) fn follows(action: &Action, message: &Message) -> bool {
    let is_work = matches!(
        action.tool,
        Tool::Command | Tool::Edit | Tool::Read | Tool::Web | Tool::Agent
    );
    is_work && action.place.position > message.place.position
}

fn said(sentences: &[Sentence]) -> usize {
    let lengths = sentences.iter().map(|sentence| length::of(&sentence.text));
    lengths.sum()
}

/// The sentences of a reply that report something.
fn findings(reply: &str) -> Vec<Sentence> {
    let mut kept: Vec<Sentence> = Vec::new();
    // Going backwards shows whether a lead-in has anything left to lead to.
    let mut next_is_kept = false;
    for mut sentence in without_menu(excerpt::sentences(reply)).into_iter().rev() {
        if !sentence.leads_on() {
            let finding = finding(sentence);
            next_is_kept = finding.is_some();
            kept.extend(finding);
            continue;
        }
        let size = length::of(&sentence.text);
        let words = Phrases::of(&sentence.text);
        if is_narration(&sentence.text) || words.has(&PRESENTATIONS) || is_status(&sentence.text) {
            continue;
        }
        if next_is_kept && !is_mostly_names(&sentence.text) {
            let is_upper_label = kept.last().is_some_and(Sentence::leads_on) && size < MIN_SENTENCE;
            if !is_upper_label {
                kept.push(sentence);
            }
        } else if size >= MIN_STANDALONE && sentence.form != Form::Heading {
            sentence.text = sentence.text.trim_end_matches([':', '：']).into();
            kept.extend(finding(sentence));
        }
    }
    // A short label at the top, such as "Result", adds nothing.
    kept.pop_if(|first| first.leads_on() && length::of(&first.text) < MIN_SENTENCE);
    kept.reverse();
    kept
}

/// A closing list that the person is asked to choose from tells what could be done, not what was.
fn without_menu(mut sentences: Vec<Sentence>) -> Vec<Sentence> {
    let is_item = |sentence: &Sentence| sentence.form == Form::Item;
    let Some(last) = sentences.iter().rposition(is_item) else {
        return sentences;
    };
    let Some(lead) = sentences[..last].iter().rposition(|it| !is_item(it)) else {
        return sentences;
    };
    let (opener, after) = (&sentences[lead], &sentences[last + 1..]);
    let words = Phrases::of(&opener.text);
    let is_offered = (opener.is_question() && words.has(&["you", "i", "we"]))
        || (opener.leads_on() && words.has(&["you like", "want me to"]));
    let asks_for_choice = after.first().is_some_and(|next| {
        next.is_question() && (opener.is_question() || Phrases::of(&next.text).starts(&["which"]))
    });
    if is_offered || asks_for_choice {
        sentences.drain(lead + 1..=last);
    }
    sentences
}

fn finding(mut sentence: Sentence) -> Option<Sentence> {
    let shortest = match sentence.form {
        Form::Item => MIN_ITEM,
        _ => MIN_SENTENCE,
    };
    sentence.text = without_narration(&sentence.text)?.into();
    let is_finding = !sentence.text.starts_with("[ ]")
        && length::of(&sentence.text) >= shortest
        && !sentence.is_question()
        && !is_status(&sentence.text)
        && !is_mostly_names(&sentence.text);
    is_finding.then_some(sentence)
}

/// Either side of a dash may report while the other narrates.
fn without_narration(sentence: &str) -> Option<&str> {
    let halves = [" — ", " -- ", " – ", " - "]
        .iter()
        .find_map(|dash| sentence.split_once(dash));
    let Some((before, after)) = halves else {
        return (!is_narration(sentence)).then_some(sentence);
    };
    let rest = match (is_narration(before), is_narration(after)) {
        (false, false) => return Some(sentence),
        (false, true) => before,
        (true, false) if !Phrases::of(before).has(&INTENTIONS) => after,
        (true, _) => return None,
    };
    (length::of(rest) >= MIN_STANDALONE).then_some(rest)
}

fn is_narration(clause: &str) -> bool {
    let words = Phrases::of(clause);
    let opening = words.skipping(&FILLERS);
    let is_short = length::of(clause) < MAX_STATUS;
    words.has(&INTENTIONS)
        || CHINESE_INTENTIONS.iter().any(|mark| clause.contains(mark))
        || (is_short && (opening.starts(&REMARKS) || opening.starts(&PRESENTATIONS[..3])))
        || (is_short && clause.ends_with("..."))
}

/// "All 12 tests pass."
fn is_status(sentence: &str) -> bool {
    if length::of(sentence) >= MAX_STATUS {
        return false;
    }
    let words = Phrases::of(sentence);
    words.has(&CHECKS) && words.has(&VERDICTS) && !words.has(&["because", "after", "but", "with"])
}

/// A line of a list of files, or a bare link.
fn is_mostly_names(sentence: &str) -> bool {
    let is_path = |word: &&str| {
        let word = word.trim_end_matches(['.', ',', ':', ')']);
        word.is_ascii() && word.contains(['/', '.', '\\']) || word.starts_with("`…")
    };
    let (paths, others): (Vec<&str>, Vec<&str>) = sentence.split(' ').partition(is_path);
    let in_words: usize = others.iter().map(|word| length::of(word)).sum();
    !paths.is_empty() && in_words < MIN_SENTENCE - MIN_ITEM / 2
}

#[cfg(test)]
mod tests {
    use super::super::testing::message;
    use super::*;
    use crate::domain::Role;

    fn replies(texts: &[&str]) -> Vec<Message> {
        let reply = |text: &&str| message(Role::Assistant, 1, text);
        texts.iter().map(reply).collect()
    }

    fn opening(texts: &[&str]) -> Option<String> {
        Some(of(&replies(texts), &[])?.opening(100))
    }

    #[test]
    fn narration_is_no_conclusion() {
        for narration in [
            "I'm on main — need to switch to the docs branch.",
            "Great question! Let me look at the cart first.",
            "All 12 tests pass. Shall I push the branch now?",
            "Jetzt prüfe ich die Konfiguration:",
            "让我先看看购物车的代码。",
        ] {
            assert_eq!(opening(&[narration]), None, "{narration}");
        }
        assert_eq!(
            opening(&["Je regarde le panier maintenant.", "Voilà."]),
            None
        );
    }

    #[test]
    fn a_closing_menu_is_no_result() {
        let result = "The cart loads its prices in one query.";
        let menu = "1. Merge back to main locally\n2. Discard this work";
        for (before, after) in [
            ("What would you like to do?", ""),
            ("Would you like me to:", ""),
            ("Options:", "Which one?"),
            ("Wie geht es weiter?", "Welche Option?"),
        ] {
            let reply = format!("{result}\n\n{before}\n\n{menu}\n\n{after}");
            assert_eq!(opening(&[&reply]).unwrap(), result);
        }
        let report = "- The cart has an index\n\nShall I push?";
        assert_eq!(opening(&[report]).unwrap(), "The cart has an index");
    }

    #[test]
    fn only_findings_are_kept() {
        let reply = "Done! Here's what changed:\n- Added an index\n- Batched the query\n\n\
            Touched:\n- `src/cart.rs` (new)\n- src/db.rs\n\nTimings:\n\n| a | b |\n|---|---|\n\
            | before the change | after the change |\n\n★ Remember (decision): Carts are batched \
            because of the pool.\n\nThe pool is shared with the nightly export of all orders — \
            let me know if that hurts.";
        assert_eq!(
            opening(&[reply]).unwrap(),
            "Added an index; Batched the query; The pool is shared with the nightly export of \
             all orders"
        );
    }

    #[test]
    fn a_later_passage_is_shown_when_it_gains_more() {
        let filler = "The cart ran one query for each item in it. ".repeat(8);
        let messages = replies(&[&format!(
            "{filler}The walrus cache expires after ten minutes."
        )]);
        let conclusion = of(&messages, &[]).unwrap();
        let gain = |text: &str| if text.contains("walrus") { 4.0 } else { 0.0 };
        assert_eq!(
            conclusion.passage(60, gain),
            "The cart ran one query for each item in it. … The walrus cache expires after ten \
             minutes."
        );
        assert_eq!(conclusion.passage(60, |_| 1.0), conclusion.opening(60));
    }
}
