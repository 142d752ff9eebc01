//! Clears forgotten words out of the actions that hold what a model wrote.

use anyhow::Result;

use super::cutting::{MIN_REPEATED, is_telling};
use crate::domain::time::Millis;
use crate::domain::{Action, Content, FORGOTTEN, Kind, Place, ProjectId, RecordKey, Tool};
use crate::store::{Tombstone, TombstoneKey, Tx};
use crate::text::cut::{self, skeleton};
use crate::text::prose;

/// Stands for a text that a session may repeat in another record: a title, or a message that
/// passed between agents.
pub fn tombstone_of(place: &Place, text: &str) -> TombstoneKey {
    let session = place.session.clone().unwrap_or_default();
    TombstoneKey::Keyed(RecordKey::synthetic(&[session.as_str(), &skeleton(text)]))
}

/// The text of a title or recap.
pub fn description(action: &Action) -> &str {
    action.input.as_deref().unwrap_or(&action.target)
}

/// Whether the action is a title or recap that was forgotten.
pub fn is_forgotten_description(tx: &Tx, action: &Action) -> Result<bool> {
    Ok(action.tool.describes_session()
        && tx.has_tombstone(&tombstone_of(&action.place, description(action)))?)
}

/// Blanks the action that a forgotten command, commit, pull request or note came from, with its
/// earlier drafts and the commands that carried them. Returns what summaries may quote.
pub fn blank(tx: &Tx, place: &Place, forgotten: &Content) -> Result<Vec<String>> {
    let mut source = tx.action(&place.record)?;
    if forgotten.kind == Kind::Command
        && let Some(command) = &mut source
    {
        command.target = FORGOTTEN.into();
        command.result.detail = None;
        tx.reword_action(command)?;
    }
    let Some(source) = source.filter(|source| source.tool.becomes_memory()) else {
        return Ok(Vec::new());
    };
    let actions = tx.actions_of(&source.place.turn.clone().unwrap_or_default())?;
    let drafts = drafts_of(&source, &actions);
    let mut wordings = Vec::new();
    for draft in &drafts {
        let mut blank = (*draft).clone();
        if draft.tool == Tool::Commit {
            let subject = draft.input.iter().flat_map(|text| text.lines().next());
            wordings.extend(subject.map(String::from));
        } else {
            let target = std::mem::take(&mut blank.target);
            wordings.extend((draft.tool == Tool::PullRequest).then_some(target));
        }
        // With no message at all, an amend would bring back the one before it.
        blank.input = Some(FORGOTTEN.into());
        tx.reword_action(&blank)?;
    }
    if forgotten.kind != Kind::Commit {
        return Ok(wordings);
    }

    // Format 1 kept the start of each command, also of those that failed.
    let mut openings: Vec<String> = wordings.iter().map(|text| skeleton(text)).collect();
    openings.retain(|opening| opening.len() >= MIN_REPEATED);
    for command in actions.iter().filter(|action| action.tool == Tool::Command) {
        let call = &command.place.record;
        let line = skeleton(&command.target);
        if drafts.iter().any(|own| own.place.record.is_part_of(call))
            || openings.iter().any(|opening| line.contains(opening))
        {
            let mut blank = command.clone();
            blank.target = FORGOTTEN.into();
            if command.passed(Tool::Command)
                && let Some(commit) = &command.result.detail
                && let Some((sha, subject)) = commit.split_once(' ')
                && is_subject_of(subject, &wordings)
            {
                wordings.push(subject.into());
                blank.result.detail = Some(sha.into());
            }
            tx.reword_action(&blank)?;
        }
    }
    Ok(wordings)
}

/// The subject that git printed may be clipped, or run on into the second line.
fn is_subject_of(printed: &str, subjects: &[String]) -> bool {
    let printed = skeleton(printed);
    let mut subjects = subjects.iter().map(|subject| skeleton(subject));
    subjects.any(|own| own.starts_with(&printed) || printed.starts_with(&own))
}

/// The action, and those of its turn that it replaced.
fn drafts_of<'a>(source: &'a Action, actions: &'a [Action]) -> Vec<&'a Action> {
    let earlier = actions
        .iter()
        .take_while(|action| action.place.record != source.place.record)
        .filter(|action| action.passed(source.tool));
    let mut drafts = vec![source];
    for action in earlier.collect::<Vec<_>>().into_iter().rev() {
        let address = &source.result.detail;
        let is_replaced = match source.tool {
            Tool::Commit => drafts.last().is_some_and(|later| later.amends()),
            Tool::PullRequest => address.is_some() && action.result.detail == *address,
            _ => false,
        };
        if is_replaced {
            drafts.push(action);
        }
    }
    drafts
}

/// Removes the session's titles and recaps that share words with something forgotten, and
/// returns them.
pub fn remove_descriptions(
    tx: &Tx,
    place: &Place,
    forgotten: &Content,
    at: Millis,
) -> Result<Vec<Action>> {
    let Some(session) = &place.session else {
        return Ok(Vec::new());
    };
    let detail = &forgotten.extractive().detail;
    let mut texts = vec![&forgotten.text];
    texts.extend(forgotten.title.iter().chain(&detail.session_title));
    texts.extend(&detail.recap);
    let mut removed = tx.descriptions_of(session)?;
    removed.retain(|action| {
        let own = description(action);
        let overlaps = |text: &&String| *text == own || quotes(own, text) || quotes(text, own);
        texts.iter().any(overlaps)
    });
    for action in &removed {
        let key = tombstone_of(&action.place, description(action));
        tx.save_tombstone(&key, ProjectId::GLOBAL, Tombstone::shared(at))?;
        tx.delete_action(&action.place.record)?;
    }
    Ok(removed)
}

/// Whether a sentence of `text` stands in `other`.
fn quotes(text: &str, other: &str) -> bool {
    let mut sentences = text.lines().flat_map(prose::sentences);
    sentences.any(|sentence| is_telling(sentence) && cut::contains(other, sentence))
}
