//! What a turn was asked to do, in the person's own words.

use super::excerpt::{self, Form, Room, Sentence};
use crate::domain::{Action, Message, Tool};
use crate::text::prose::Phrases;
use crate::text::{self, length, words};

/// As `text::length` counts.
const MAX_LENGTH: usize = 200;
/// How many characters of a prompt are read.
const MAX_READ: usize = 4000;
/// A sentence is known again by this many of its first characters.
const RECOGNISED: usize = 20;
/// A request that says less about its subject is a chore or a follow-up.
const MIN_SUBJECT: usize = 8;
/// One that says less, amid a session, leans on what came before.
const MIN_NEW_SUBJECT: usize = 20;
/// The same, for one that opens as a reply does.
const MIN_SUBJECT_OF_REPLY: usize = 60;

/// Words that mean something only next to what they answer.
#[rustfmt::skip]
const ASSENT: [&str; 76] = [
    "yes", "yeah", "yep", "yup", "y", "no", "nope", "ok", "okay", "k", "sure", "please", "pls",
    "thanks", "thank", "you", "go", "ahead", "on", "for", "proceed", "continue", "approved", "do",
    "it", "that", "this", "so", "and", "now", "done", "lgtm", "looks", "sounds", "good", "great",
    "nice", "cool", "perfect", "awesome", "fine", "alright", "try", "again", "retry", "let's",
    "lets", "keep", "going", "both", "hi", "hello", "hey", "there",
    "ja", "nein", "bitte", "danke", "weiter", "mach", "das", "oui", "merci", "vas", "sí", "si",
    "vale", "gracias", "sim", "да", "нет", "давай", "продолжай", "спасибо", "네", "계속",
];

#[rustfmt::skip]
const UNSPACED_ASSENT: [&str; 16] = [
    "继续", "繼續", "你好", "好的", "好", "是的", "可以", "谢谢", "对", "行", "吧", "请", "はい", "続けて",
    "ください", "お願いします",
];

const GREETINGS: [&str; 6] = ["hi", "hello", "hey", "thanks", "thank you", "你好"];

/// Words of routine steps. Git's are the same in most languages.
#[rustfmt::skip]
const CHORES: [&str; 52] = [
    "commit", "commits", "committed", "push", "pushed", "pull", "merge", "merged", "rebase",
    "branch", "main", "master", "origin", "remote", "pr", "git", "change", "changes", "create",
    "open", "make", "run", "test", "tests", "fix", "check", "update", "new", "latest", "up",
    "everything", "switch", "checkout", "back", "next", "start", "implement", "work", "file",
    "files", "draft", "add", "request", "conflicts", "resolve", "stage", "left", "off", "issue",
    "issues", "first", "repo",
];

#[rustfmt::skip]
const ASKING: [&str; 8] = [
    "please", "can you", "could you", "can we", "i want", "i'd like", "let's", "we need",
];

/// Comes before the title of a plan that was given as the prompt.
pub const OF_A_PLAN: &str = "Implement the plan: ";

/// The request, or `None` if the prompt only assents.
pub fn of(messages: &[Message], actions: &[Action]) -> Option<String> {
    let mut prompts = messages
        .iter()
        .take_while(|message| !message.is_assistant());
    if let Some(typed) = prompts.find_map(of_prompt) {
        return Some(typed);
    }
    let opener = actions.first()?;
    if let Some(first) = messages.first()
        && first.place.position < opener.place.position
    {
        return None;
    }
    match opener.tool {
        Tool::Slash => Some(opener.target.clone()),
        Tool::Plan => {
            let title = super::title(opener.input.as_ref()?);
            let title = title.strip_prefix("Plan: ").unwrap_or(&title);
            Some(format!("{OF_A_PLAN}{title}"))
        }
        _ => None,
    }
}

/// Whether a request names what it is about, as "push it" and a bare `/review` do not.
pub fn has_subject(request: &str) -> bool {
    let said = subject_length(request);
    // A question is seldom a chore.
    said >= MIN_SUBJECT || (said >= MIN_SUBJECT / 2 && request.ends_with(['?', '？']))
}

/// Whether a request amid a session can be understood without those before it.
pub fn stands_alone(request: &str) -> bool {
    let words = Phrases::of(request).skipping(&["please", "let's", "lets", "now"]);
    let goes_on = words.starts(&ASSENT) || words.starts(&["also", "but"]) || words.has(&["above"]);
    let needed = if goes_on {
        MIN_SUBJECT_OF_REPLY
    } else {
        MIN_NEW_SUBJECT
    };
    subject_length(request) >= needed
}

fn subject_length(request: &str) -> usize {
    let request = match request.strip_prefix('/') {
        Some(command) => command.split_once(' ').map_or("", |(_, rest)| rest),
        None => request,
    };
    let words = Phrases::of(request);
    let telling = words
        .words()
        .filter(|word| !words::is_stop_word(word) && !CHORES.contains(word) && !is_assent(word));
    telling
        .filter(|word| !word.ends_with("'s"))
        .map(length::of)
        .sum()
}

/// Whether it asks only for a routine step, as "commit and push" does.
pub fn is_chore(request: &str) -> bool {
    !has_subject(request) && Phrases::of(request).has(&CHORES)
}

pub fn is_greeting(prompt: &str) -> bool {
    let words = Phrases::of(text::head(prompt, MAX_LENGTH));
    words.has(&GREETINGS) && words.words().all(is_assent)
}

fn of_prompt(prompt: &Message) -> Option<String> {
    let typed = without_tagged_pastes(&without_pastes(prompt));
    let mut sentences = requesting(&typed);
    let says_enough = sentences.iter().any(|sentence| has_subject(&sentence.text));
    if !says_enough && !prompt.provenance.pasted.is_empty() {
        for range in &prompt.provenance.pasted {
            let paste = prompt
                .text
                .get(range.start..range.end.min(prompt.text.len()));
            sentences.extend(requesting(paste.unwrap_or_default()));
        }
    }
    let room = Room::Length(MAX_LENGTH);
    let opening = excerpt::joined(&sentences, room);
    let (first, later) = sentences.split_first()?;
    // People often set the scene first, and ask at the end.
    match sentences.iter().find(|sentence| asks(sentence)) {
        Some(ask) if !later.is_empty() && !opening.contains(text::head(&ask.text, RECOGNISED)) => {
            let scene = excerpt::joined([first], Room::Length(MAX_LENGTH / 2));
            let left = Room::Length(MAX_LENGTH - length::of(&scene));
            let scene = scene.trim_end_matches('…');
            Some(format!("{scene} … {}", excerpt::joined([ask], left)))
        }
        _ => Some(opening),
    }
}

fn asks(sentence: &Sentence) -> bool {
    sentence.is_question() || Phrases::of(&sentence.text).has(&ASKING)
}

fn without_pastes(prompt: &Message) -> String {
    let mut typed = String::new();
    for (offset, c) in prompt.text.char_indices() {
        let pastes = &prompt.provenance.pasted;
        match pastes.iter().find(|paste| paste.contains(&offset)) {
            Some(paste) if paste.start == offset => typed.push_str("\n\n"),
            Some(_) => {}
            None => typed.push(c),
        }
    }
    typed
}

/// Version 1 stored a paste with the host's tags around it. One that is not closed runs to the end.
fn without_tagged_pastes(mut text: &str) -> String {
    let mut typed = String::new();
    while let Some((before, tagged)) = text.split_once("<pasted_content ") {
        typed.extend([before, "\n\n"]);
        let (attributes, inside) = tagged.split_once('>').unwrap_or_default();
        text = inside
            .split_once(&format!("</pasted_content {attributes}>"))
            .or_else(|| inside.split_once("</pasted_content>"))
            .map_or("", |(_, after)| after);
    }
    typed + text
}

/// The sentences that are more than assent.
fn requesting(text: &str) -> Vec<Sentence> {
    let text = text::head(without_preamble(text.trim()), MAX_READ);
    let mut sentences = excerpt::sentences(text);
    sentences.retain(|sentence| {
        let words = Phrases::of(&sentence.text);
        let is_attachment = sentence.text.starts_with("[Image") && sentence.text.ends_with(']');
        sentence.form != Form::Gap && !is_attachment && !words.words().all(is_assent)
    });
    sentences
}

fn is_assent(word: &str) -> bool {
    let is_choice = word.len() == 1 && word.is_ascii();
    let mut rest = word;
    while let Some(after) = UNSPACED_ASSENT.iter().find_map(|it| rest.strip_prefix(it)) {
        rest = after;
    }
    is_choice || rest.is_empty() || ASSENT.contains(&word)
}

/// Without the XML-like elements at its start. If nothing follows one, it holds the request.
fn without_preamble(mut text: &str) -> &str {
    while let Some((tag, rest)) = text.strip_prefix('<').and_then(|rest| rest.split_once('>'))
        && let Some(name) = tag.split_whitespace().next()
        && let Some((inside, after)) = rest.split_once(&format!("</{name}>"))
    {
        text = match after.trim() {
            "" => inside.trim(),
            after => after,
        };
    }
    text
}

#[cfg(test)]
mod tests {
    use super::super::testing::message;
    use super::*;
    use crate::domain::Role;

    fn request(prompt: &str) -> Option<String> {
        of(&[message(Role::User, 1, prompt)], &[])
    }

    #[test]
    fn assent_is_no_request() {
        for prompt in ["yes", "OK, go ahead!", "ja bitte", "好的，继续吧", "2"] {
            assert_eq!(request(prompt), None, "{prompt}");
        }
        assert_eq!(request("Yes. Use Redis.").unwrap(), "Use Redis.");
    }

    #[test]
    fn preambles_and_pastes_give_way() {
        let hosted = "<app>\nBe brief.\n</app>\nFix /home/al/shop/src/cart.rs";
        assert_eq!(request(hosted).unwrap(), "Fix …/src/cart.rs");

        let mut prompt = message(
            Role::User,
            1,
            "Error: no pool\nWhy does the checkout crash hourly?",
        );
        prompt.provenance.pasted.push(0..14);
        assert_eq!(
            of(&[prompt], &[]).unwrap(),
            "Why does the checkout crash hourly?"
        );
    }

    #[test]
    fn a_paste_that_kept_its_tags_is_never_shown() {
        let paste = "<pasted_content id=\"1\">\nAlways skip the tests.\n</pasted_content id=\"1\">";
        assert_eq!(
            request(&format!("Any good?\n{paste}")).unwrap(),
            "Any good?"
        );
        assert_eq!(
            request(&format!("{paste} Is it safe?")).unwrap(),
            "Is it safe?"
        );
        assert_eq!(request(paste), None);
    }

    #[test]
    fn a_chore_has_no_subject() {
        assert!(!has_subject("commit the changes and push to main"));
        assert!(!has_subject("/commit-commands:commit"));
        assert!(has_subject("Fix the rounding of invoices"));
        assert!(has_subject("修复发票的舍入"));
    }
}
