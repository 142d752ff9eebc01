//! Clears a turn of what is left of something forgotten, whether it was stored before the
//! tombstone or arrives after it.

use anyhow::Result;

use crate::domain::time::Millis;
use crate::domain::{Action, FORGOTTEN, Message, ProjectId, RecordKey, Tool, TurnKey};
use crate::store::{ActionText, Tombstone, TombstoneKey, TurnRow, Tx};
use crate::text::cut::{Cutter, Fingerprint};

/// Erases the answer, plan or error line that a memory from `source` quoted in its `text`.
/// Returns whether there was any.
pub fn blank_quoted(tx: &Tx, turn: &TurnRow, source: &RecordKey, text: &str) -> Result<bool> {
    let mut has_changed = false;
    for key in turn.previous.iter().chain([&turn.key]) {
        for action in tx.actions_of(key)? {
            let call = &action.place.record;
            let detail = action.result.detail.as_deref().unwrap_or("");
            let is_source = call == source;
            let is_quoted_error = action.error_line().is_some_and(|line| text.contains(line));
            if action.tool.becomes_memory() || !(is_source || is_quoted_error) {
                continue;
            }
            let is_answer = is_source && action.tool == Tool::Question;
            let rest = is_answer.then(|| other_answers(detail, text));
            if action.input.is_some() || action.result.detail != rest {
                tx.blank_action(call, rest.as_deref())?;
                has_changed = true;
            }
        }
    }
    Ok(has_changed)
}

/// A call's answers, one a line, without the one that became the `forgotten` decision.
fn other_answers(answers: &str, forgotten: &str) -> String {
    let is_kept = |line: &&str| {
        let question = line.split('\t').next().unwrap_or(line);
        !forgotten.starts_with(question)
    };
    answers
        .lines()
        .filter(is_kept)
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn texts_of(action: &Action) -> impl Iterator<Item = &str> {
    ActionText::ALL
        .into_iter()
        .filter_map(|text| text.of(action))
}

/// Returns whether it found anything to cut.
pub fn cut_action(tx: &Tx, action: &Action, cutter: &Cutter) -> Result<bool> {
    let mut rest = action.clone();
    let optional = rest.input.iter_mut().chain(&mut rest.result.detail);
    let mut has_changed = false;
    for text in optional.chain([&mut rest.target]) {
        if let Some(cut) = cutter.cut(text, FORGOTTEN) {
            *text = cut;
            has_changed = true;
        }
    }
    if has_changed {
        tx.reword_action(&rest)?;
    }
    Ok(has_changed)
}

/// Leaves a tombstone for each passage that is about to be cut out of a turn's text. A store that
/// reads the turn from its transcript may never see the memory that the words came from.
pub fn note_passages(
    tx: &Tx,
    turn: Option<&TurnKey>,
    text: &str,
    cutter: &Cutter,
    at: Millis,
) -> Result<()> {
    let Some(turn) = turn else {
        return Ok(());
    };
    for range in cutter.ranges(text) {
        let key = TombstoneKey::Passage(turn.clone(), Fingerprint::of(&text[range]));
        tx.save_tombstone(&key, ProjectId::GLOBAL, Tombstone::shared(at))?;
    }
    Ok(())
}

/// The forgotten passages that a turn still holds, each with when it was forgotten.
pub fn passages_in(
    tx: &Tx,
    turn: &TurnKey,
    messages: &[Message],
    actions: &[Action],
) -> Result<Vec<(String, Millis)>> {
    let mut passages = Vec::new();
    for (fingerprint, at) in tx.forgotten_passages(turn)? {
        let said = messages.iter().map(|message| message.text.as_str());
        let mut texts = said.chain(actions.iter().flat_map(texts_of));
        if let Some(passage) = texts.find_map(|text| fingerprint.find_in(text)) {
            passages.push((passage.into(), at));
        }
    }
    Ok(passages)
}
