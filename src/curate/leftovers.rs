//! Finds the tool calls that still hold a word of something forgotten.
//!
//! A plain search finds no tool call. So once the last entry with a word is gone, nobody would see
//! that word in a command, and it may be a secret that redaction missed.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use aho_corasick::AhoCorasick;
use anyhow::Result;

use crate::capture::repeats;
use crate::domain::{Content, FORGOTTEN, Kind, ProjectId, SessionId, Tool};
use crate::store::{ActionText, Store, TombstoneKey};

const MIN_WORD: usize = 6;
/// A word of this length that mixes letters and digits is no coincidence in another session.
const MIN_TOKEN: usize = 8;
const SEPARATORS: &str = "\"'`=:,;@/\\|()<>[]{}";

/// The words that one project has forgotten, each with the sessions that said it.
#[derive(Default)]
pub struct Words(BTreeMap<String, BTreeSet<SessionId>>);

fn looks_like_token(word: &str) -> bool {
    word.len() >= MIN_TOKEN
        && word.contains(|c: char| c.is_ascii_digit())
        && word.contains(char::is_alphabetic)
}

impl Words {
    pub fn add(&mut self, content: &Content, session: Option<&SessionId>) {
        // A session's other commands share its ordinary words, such as the program's name.
        let session = session.filter(|_| content.kind != Kind::Command);
        let others = content
            .title
            .iter()
            .chain(&content.files)
            .map(String::as_str);
        for text in content.wordings().chain(others) {
            let text = text.replace(FORGOTTEN, " ");
            for word in text.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c)) {
                let word = word.trim_matches(|c: char| !c.is_alphanumeric());
                if word.len() >= MIN_WORD && (session.is_some() || looks_like_token(word)) {
                    let sessions = self.0.entry(word.to_ascii_lowercase()).or_default();
                    sessions.extend(session.cloned());
                }
            }
        }
    }

    /// The tombstones for the texts of tool calls that have a word which no entry has any more.
    pub fn leftovers(&self, store: &Store, project: ProjectId) -> Result<Vec<TombstoneKey>> {
        let scope = repeats::scope(project);
        let words: Vec<(&String, &BTreeSet<SessionId>)> = self.0.iter().collect();
        let finder = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(words.iter().map(|(word, _)| word))?;
        let mut visible = HashSet::new();
        store.each_searchable_text(scope, |text| {
            visible.extend(
                finder
                    .find_overlapping_iter(text)
                    .map(|found| found.pattern()),
            );
        })?;
        let hidden_in = |text: &str| -> Vec<(&String, &BTreeSet<SessionId>)> {
            let found = finder
                .find_overlapping_iter(text)
                .map(|found| found.pattern());
            let hidden = found.filter(|word| !visible.contains(word));
            hidden.map(|word| words[word.as_usize()]).collect()
        };

        let mut keys = Vec::new();
        for call in store.actions_quoting(scope, 0, |text| !hidden_in(text).is_empty())? {
            let Some(action) = store.action(&call)? else {
                continue;
            };
            let session = action.place.session.clone().unwrap_or_default();
            for part in ActionText::ALL {
                let is_agents_id = action.tool == Tool::Agent && part == ActionText::Detail;
                let text = part.of(&action).unwrap_or_default().replace(FORGOTTEN, " ");
                let is_left_over = hidden_in(&text)
                    .iter()
                    .any(|(word, said_in)| looks_like_token(word) || said_in.contains(&session));
                if is_left_over && !is_agents_id {
                    keys.push(TombstoneKey::Blanked(call.clone(), part));
                }
            }
        }
        Ok(keys)
    }
}
