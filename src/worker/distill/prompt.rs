//! What the model is asked.

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::piece::Piece;
use crate::app::App;
use crate::domain::{DISTILL_OPENING, Entry, Kind, Producer, ProjectId, time};
use crate::redact::redact;
use crate::store::Filter;
use crate::text::{self, words};

const INSTRUCTIONS: &str = include_str!("instructions.txt");
const CLOSING: &str = "That was the record. Answer with the JSON object of notes.";

/// The known notes are chosen from this many of the project's newest.
const CANDIDATE_NOTES: usize = 1000;
const KNOWN_NOTES_TOKENS: usize = 1500;
const MAX_KNOWN_NOTE_CHARS: usize = 400;
/// For the elements around a message.
const MARKUP_TOKENS: usize = 20;
const USUAL_ANSWER_TOKENS: usize = 400;

static OWN_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)<(/?(?:message|record|known-notes)\b)").unwrap());

/// The tokens of a call and its answer, with a full list of known notes.
pub fn estimate(piece: &Piece) -> u64 {
    let fixed = text::tokens(INSTRUCTIONS) + KNOWN_NOTES_TOKENS + USUAL_ANSWER_TOKENS;
    (fixed + piece.tokens() + piece.parts.len() * MARKUP_TOKENS) as u64
}

/// Messages are numbered from 1.
pub fn text(piece: &Piece, known: &[Entry]) -> String {
    let mut prompt = format!("{DISTILL_OPENING} {INSTRUCTIONS}\n<known-notes>\n");
    prompt.extend(known.iter().map(known_line));
    let began = piece.parts.first().map_or(0, |part| part.message.place.at);
    prompt += &format!(
        "</known-notes>\n\n<record date=\"{}\">\n",
        time::date(began)
    );
    for (number, part) in (1..).zip(&piece.parts) {
        prompt += &format!(
            "<message n=\"{number}\" from=\"{}\">\n{}\n</message>\n",
            part.speaker(),
            as_data(&part.text)
        );
    }
    prompt + &format!("</record>\n\n{CLOSING}\n")
}

/// Keeps a text from closing its element, or from posing as another speaker's.
fn as_data(text: &str) -> String {
    OWN_TAG.replace_all(text, "< $1").into_owned()
}

fn known_line(note: &Entry) -> String {
    let text = text::excerpt(&redact(&note.content.text), MAX_KNOWN_NOTE_CHARS);
    let date = time::date(note.place.at);
    format!("id {} ({date}): {}\n", note.id, as_data(&text))
}

/// The current notes that have the most words in common with the piece. What a rule found is left
/// out, or a fragment would keep the model from writing the note properly.
pub fn known_notes(app: &App, piece: &Piece) -> Result<Vec<Entry>> {
    let filter = Filter {
        projects: vec![piece.project, ProjectId::GLOBAL],
        kinds: vec![Kind::Note, Kind::Observation],
        producers: vec![Producer::Person, Producer::Assistant, Producer::Model],
        ..Filter::default()
    };
    let said: HashSet<String> = piece
        .parts
        .iter()
        .flat_map(|part| stems(&part.text))
        .collect();
    let ids = app.store.newest_filtered(&filter, CANDIDATE_NOTES)?;
    let mut ranked = Vec::new();
    for note in app.store.entries(&ids)? {
        if is_current(&note) && !app.config.excludes_text(&note.content.text) {
            let own = stems(&note.content.text);
            let shared = own.intersection(&said).count() as f64;
            ranked.push((shared / (1.0 + own.len() as f64).sqrt(), note));
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut known = Vec::new();
    let mut tokens = 0;
    for (_, note) in ranked {
        tokens += text::tokens(&known_line(&note));
        if tokens > KNOWN_NOTES_TOKENS {
            break;
        }
        known.push(note);
    }
    Ok(known)
}

/// A note that is held back could steer the model into writing one that is not.
fn is_current(note: &Entry) -> bool {
    note.links.replaced_by.is_none()
        && note.votes >= 0
        && (note.pinned || note.content.detail.hold.is_none())
}

fn stems(text: &str) -> HashSet<String> {
    let mut stems = HashSet::new();
    for run in words::words(&text.to_lowercase()).flat_map(words::script_runs) {
        if run.starts_with(words::is_unspaced) {
            stems.extend(words::bigrams(run).map(String::from));
        } else if !words::is_stop_word(run) {
            stems.insert(words::stem(run).into_owned());
        }
    }
    stems
}
