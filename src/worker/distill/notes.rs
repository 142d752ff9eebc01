//! Checks the notes that a model wrote, and stores those that the dialogue bears out.

use std::ops::Range;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::Tally;
use super::piece::{self, Piece};
use crate::capture;
use crate::config::Config;
use crate::domain::{
    Content, Detail, Entry, EntryId, FORGOTTEN, Hold, Kind, MemoryType, Message, Producer, Span,
    Tool,
};
use crate::extract::{self, Turn};
use crate::store::{Stored, TombstoneKey, TurnRow, Tx};
use crate::text::{self, cut, hash};
use crate::transcript::clean_message;

pub const TYPES: [MemoryType; 4] = [
    MemoryType::Preference,
    MemoryType::Decision,
    MemoryType::Discovery,
    MemoryType::Howto,
];
/// From one call.
pub const MAX_NOTES: usize = 5;
const NOTE_TOKENS: Range<usize> = 5..500;
/// A shorter quotation, counted without spacing and punctuation, could be found anywhere.
const MIN_QUOTE_BYTES: usize = 12;
const CONFIDENCE: f64 = 0.85;
const QUALITY: f64 = 0.75;

pub struct Answer<'a> {
    pub piece: &'a Piece,
    /// The notes that the model was shown.
    pub known: &'a [Entry],
    pub model: &'a str,
    pub drafts: Vec<Value>,
}

/// A note as the model wrote it. Models write a number in several ways.
#[derive(Deserialize)]
struct Draft {
    #[serde(rename = "type")]
    memory_type: Option<String>,
    text: String,
    #[serde(default)]
    message: Value,
    quote: Option<String>,
    #[serde(default)]
    replaces: Value,
}

/// The passage that supports a note.
struct Evidence<'a> {
    message: &'a Stored,
    turn: &'a TurnRow,
    range: Range<usize>,
}

/// Stores nothing if a message was forgotten, cut or rewound while the model was writing, since
/// any of the notes may rest on that. The piece then comes up again.
pub fn store(tx: &Tx, config: &Config, answer: Answer, tally: &mut Tally) -> Result<()> {
    let Some(sources) = sources(tx, answer.piece)? else {
        return Ok(());
    };
    let mut stored = 0;
    for draft in &answer.drafts {
        let Ok(draft) = Draft::deserialize(draft) else {
            tally.refused += 1;
            continue;
        };
        let Some(evidence) = evidence(&draft, &sources) else {
            tally.unsupported += 1;
            continue;
        };
        let Stored { project, place, .. } = evidence.message;
        match content(tx, config, &draft, &evidence, answer.model)? {
            Some(content) if stored < MAX_NOTES => {
                let (id, is_new) = tx.add_sighting(*project, &content, place)?;
                stored += 1;
                tally.notes += u64::from(is_new);
                for old in numbers(&draft.replaces).into_iter().map(EntryId) {
                    if answer.known.iter().any(|shown| shown.id == old) {
                        let is_retired = replace(tx, old, id, &evidence, content.detail.hold)?;
                        tally.replaced += u64::from(is_retired);
                    }
                }
            }
            _ => tally.refused += 1,
        }
    }
    for (message, _) in &sources {
        tx.mark_distilled(message.id)?;
    }
    Ok(())
}

/// The piece's messages as they are now, each with its turn, unless one has changed.
fn sources(tx: &Tx, piece: &Piece) -> Result<Option<Vec<(Stored, TurnRow)>>> {
    let mut sources = Vec::new();
    for part in &piece.parts {
        if let Some(message) = tx.stored(part.message.id)?
            && message.content.text == part.message.content.text
            && !tx.is_distilled(message.id)?
            && let Some(turn) = tx.turn_of(&message.place)?
            && piece::is_wanted(&turn)
        {
            sources.push((message, turn));
        } else {
            return Ok(None);
        }
    }
    Ok(Some(sources))
}

/// Reads `3`, `"3"`, `"#3"` and lists of them.
fn numbers(value: &Value) -> Vec<i64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::String(text) => Vec::from_iter(text.trim_start_matches('#').parse().ok()),
        other => Vec::from_iter(other.as_i64()),
    }
}

impl Draft {
    fn memory_type(&self) -> MemoryType {
        let named = self.memory_type.as_deref().map(MemoryType::from_spelling);
        named
            .filter(|named| TYPES.contains(named))
            .unwrap_or(MemoryType::General)
    }
}

fn evidence<'a>(draft: &Draft, sources: &'a [(Stored, TurnRow)]) -> Option<Evidence<'a>> {
    let number = usize::try_from(*numbers(&draft.message).first()?).ok()?;
    let (message, turn) = sources.get(number.checked_sub(1)?)?;
    let quote = draft.quote.as_deref()?;
    if cut::skeleton(quote).len() < MIN_QUOTE_BYTES || quote.contains(FORGOTTEN) {
        return None;
    }
    let range = cut::locate(quote, &message.content.text)?;
    if draft.memory_type() == MemoryType::Preference && !is_typed(message, &range) {
        return None;
    }
    Some(Evidence {
        message,
        turn,
        range,
    })
}

/// Only words that the person typed can be their preference.
fn is_typed(message: &Stored, range: &Range<usize>) -> bool {
    let message = Message::from(message.clone());
    let overlaps = |paste: &Range<usize>| paste.start < range.end && range.start < paste.end;
    message.is_typed()
        && !message.provenance.relayed
        && !message.provenance.pasted.iter().any(overlaps)
}

/// Returns `None` for a note that is not to be stored.
fn content(
    tx: &Tx,
    config: &Config,
    draft: &Draft,
    evidence: &Evidence,
    model: &str,
) -> Result<Option<Content>> {
    let Evidence {
        message,
        turn,
        range,
    } = evidence;
    let Some(text) = clean_message(&text::one_line(&draft.text), config) else {
        return Ok(None);
    };
    let tombstone = TombstoneKey::Memory(Kind::Observation, hash::content(&text));
    if !NOTE_TOKENS.contains(&text::tokens(&text))
        || text.contains(FORGOTTEN)
        || tx.tombstone(&tombstone, message.project)?.is_some()
    {
        return Ok(None);
    }

    let actions = tx.actions_of(&turn.key)?;
    let mut view = Turn::new(&[], &actions, &[]);
    view.facts = turn.facts.clone();
    view.agents_fetched_web = capture::agents_fetched_web(tx, &actions)?;
    let mut content = Content {
        kind: Kind::Observation,
        memory_type: Some(draft.memory_type()),
        producer: Some(Producer::Model),
        title: Some(extract::title(&text)),
        text,
        confidence: Some(CONFIDENCE),
        quality: Some(QUALITY),
        detail: Detail {
            spans: vec![Span {
                record: message.place.record.clone(),
                range: range.clone(),
            }],
            quotes: vec![message.content.text[range.clone()].into()],
            web: view.fetched_web(),
            hold: view.hold(),
            model: Some(model.into()),
            ..Detail::default()
        },
        ..Content::default()
    };
    let known_files = [view.files(Tool::Edit), view.files(Tool::Read)].concat();
    extract::annotate(&mut content, &known_files, config);
    Ok(Some(content))
}

/// Returns whether `old` was retired.
fn replace(
    tx: &Tx,
    old: EntryId,
    new: EntryId,
    evidence: &Evidence,
    hold: Option<Hold>,
) -> Result<bool> {
    let Some(shown) = tx.entry(old)? else {
        return Ok(false);
    };
    if old == new || shown.links.replaced_by.is_some() {
        return Ok(false);
    }
    // Sessions are distilled in any order, and the past does not overturn what came after it.
    if shown.place.at > evidence.message.place.at && !capture::is_the_persons(&shown) {
        tx.link(new, old, true)?;
        return Ok(false);
    }
    capture::overturn(tx, old, new, hold)?;
    Ok(tx.existing_entry(old)?.links.replaced_by.is_some())
}
