//! Cuts what no model has read of a session into pieces, one for each call.

use anyhow::Result;

use crate::app::App;
use crate::capture;
use crate::config::Config;
use crate::domain::{Level, ProjectId, Role, SessionId};
use crate::redact::redact;
use crate::store::{Stored, TurnRow};
use crate::text;

const PROGRAM_PIECE_TOKENS: usize = 30_000;
/// A larger context would not fit the memory of many machines that run Ollama.
const OLLAMA_PIECE_TOKENS: usize = 5000;
/// A longer message is mostly a pasted log or file, so only its start is sent.
const MAX_MESSAGE_TOKENS: usize = 4000;

pub struct Piece {
    pub project: ProjectId,
    pub parts: Vec<Part>,
}

pub struct Part {
    pub message: Stored,
    /// What the model is shown of it.
    pub text: String,
    tokens: usize,
}

impl Piece {
    pub fn tokens(&self) -> usize {
        tokens_of(&self.parts)
    }
}

impl Part {
    fn new(message: Stored) -> Self {
        // It may have been stored before redaction knew one of its secrets.
        let text = text::within_tokens(&redact(&message.content.text), MAX_MESSAGE_TOKENS);
        Self {
            tokens: text::tokens(&text),
            text,
            message,
        }
    }

    pub fn speaker(&self) -> &'static str {
        let provenance = &self.message.content.detail.provenance;
        match self.message.place.role {
            _ if provenance.relayed => "another agent",
            Some(Role::User) if provenance.pasted.is_empty() => "user",
            Some(Role::User) => "user, with pasted text",
            _ => "assistant",
        }
    }
}

fn tokens_of(parts: &[Part]) -> usize {
    parts.iter().map(|part| part.tokens).sum()
}

/// How much dialogue goes into one call. An estimate needs this before any model is set.
pub fn piece_tokens(config: &Config) -> usize {
    if config.distill.command.is_empty() && !config.summary.model.is_empty() {
        OLLAMA_PIECE_TOKENS
    } else {
        PROGRAM_PIECE_TOKENS
    }
}

/// Whether it is the person's own conversation, and still stands.
pub fn is_wanted(turn: &TurnRow) -> bool {
    turn.agent.is_none()
        && turn.level == Level::Everything
        && !turn.sealed
        && !turn.facts.rewound
        && !turn.facts.automated
}

/// The pieces, in order. A turn is split only if it is longer than a piece.
pub fn remaining(app: &App, session: &SessionId) -> Result<Vec<Piece>> {
    let App { store, config, .. } = app;
    let Some(project) = store.session_project(session)? else {
        return Ok(Vec::new());
    };
    if let Some(known) = store.project(project)?
        && capture::is_excluded(known.root.as_ref().unwrap_or(&known.name), &known, config)
    {
        return Ok(Vec::new());
    }

    let limit = piece_tokens(config);
    let mut pieces: Vec<Piece> = Vec::new();
    let mut room = 0;
    for turn in store.turns_of(session)? {
        if !is_wanted(&turn) {
            continue;
        }
        let mut messages = store.undistilled_messages(&turn.key)?;
        messages.retain(|message| !config.excludes_text(&message.content.text));
        let parts: Vec<Part> = messages.into_iter().map(Part::new).collect();
        if (room + 1..=limit).contains(&tokens_of(&parts)) {
            room = 0;
        }
        for part in parts {
            let tokens = part.tokens;
            match pieces.last_mut() {
                Some(piece) if tokens <= room => piece.parts.push(part),
                _ => {
                    let parts = vec![part];
                    pieces.push(Piece { project, parts });
                    room = limit;
                }
            }
            room = room.saturating_sub(tokens);
        }
    }
    Ok(pieces)
}
