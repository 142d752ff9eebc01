//! The model that writes the notes: a program, or one on Ollama.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::notes::{MAX_NOTES, TYPES};
use crate::config::{self, Config};
use crate::model::program::Program;
use crate::model::{Trouble, ollama, reply};
use crate::paths::{self, Paths};
use crate::redact::redact_clipped;
use crate::{platform, text};

/// Set for `distill.command` and all that it starts.
const WITHIN_CALL: &str = "AFTERWORD_DISTILLING";

/// It holds a piece, the instructions, the known notes and the answer.
const OLLAMA_CONTEXT_TOKENS: usize = 10_240;
const OLLAMA_ANSWER_TOKENS: usize = 1200;
const MAX_QUOTED_CHARS: usize = 120;

pub enum Writer<'a> {
    Program(Program),
    Ollama(&'a config::Summary),
}

/// Whether this process was started, however indirectly, by `distill.command`.
pub fn is_within_call() -> bool {
    std::env::var_os(WITHIN_CALL).is_some()
}

impl<'a> Writer<'a> {
    pub fn configured(config: &'a Config, paths: &Paths) -> Result<Self> {
        let words = words_of(&config.distill.command)?;
        let Some((program, arguments)) = words.split_first() else {
            ensure!(
                !config.summary.model.is_empty(),
                "there is no model to write notes; set distill.command to a program such as \
                 `claude -p`, or summary.model to an Ollama model"
            );
            return Ok(Self::Ollama(&config.summary));
        };
        Ok(Self::Program(Program {
            path: program_path(program)?,
            arguments: arguments.to_vec(),
            // An agent would load the instructions and settings of any project that it ran in.
            folder: paths.beside_database("-distill"),
            marker: WITHIN_CALL,
            timeout: config.summary.time_limit(),
        }))
    }

    /// A program's arguments are left out, since they may hold a key.
    pub fn name(&self) -> String {
        match self {
            Self::Program(program) => program.name(),
            Self::Ollama(config) => config.model.clone(),
        }
    }

    pub fn privacy_warning(&self) -> Option<String> {
        match self {
            Self::Program(_) => None,
            Self::Ollama(config) => config.privacy_warning(),
        }
    }

    /// The notes as the model wrote them.
    pub(super) fn write(&self, prompt: &str) -> Result<Vec<Value>, Trouble> {
        let answer = match self {
            // Some programs echo the prompt, and the JSON in that is no answer.
            Self::Program(program) => program.run(prompt)?.replace(prompt.trim_end(), ""),
            Self::Ollama(config) => {
                let chat = ollama::Chat {
                    messages: json!([{"role": "user", "content": prompt}]),
                    schema: schema(),
                    context_tokens: OLLAMA_CONTEXT_TOKENS,
                    answer_tokens: OLLAMA_ANSWER_TOKENS,
                };
                ollama::chat(config, &chat)?
            }
        };
        match reply::object_with(&answer, "notes").map(|mut object| object["notes"].take()) {
            Some(Value::Array(notes)) => Ok(notes),
            _ => Err(Trouble::Failed(anyhow!(
                "{} answered {:?}, which is not a JSON list of notes; try again, or use a more \
                 capable model",
                self.name(),
                text::one_line(&redact_clipped(&answer, MAX_QUOTED_CHARS))
            ))),
        }
    }
}

/// A command that was given as one string is split as a shell would split it.
fn words_of(command: &[String]) -> Result<Vec<String>> {
    match command {
        [line] if !paths::expand_home(line).is_file() => platform::split_command(line)
            .context("distill.command has an unclosed quotation mark; give it as a list"),
        words => Ok(words.to_vec()),
    }
}

/// A bare name is left for `PATH`.
fn program_path(program: &str) -> Result<PathBuf> {
    if Path::new(program).components().count() <= 1 {
        return Ok(program.into());
    }
    Ok(std::path::absolute(paths::expand_home(program))?)
}

fn schema() -> Value {
    let note = json!({
        "type": "object",
        "properties": {
            "type": {"enum": TYPES},
            "text": {"type": "string", "maxLength": 400},
            "message": {"type": "integer"},
            "quote": {"type": "string", "maxLength": 200},
            "replaces": {"type": "array", "maxItems": 3, "items": {"type": "integer"}},
        },
        "required": ["type", "text", "message", "quote", "replaces"],
    });
    json!({
        "type": "object",
        "properties": {"notes": {"type": "array", "maxItems": MAX_NOTES, "items": note}},
        "required": ["notes"],
    })
}
