//! What a transcript yields.

use std::collections::HashMap;

use crate::config::Config;
use crate::domain::time::Millis;
use crate::domain::{
    Action, Agent, AgentId, Digest, HostName, Message, Outcome, Place, RecordKey, Role, SessionId,
    StreamKey, Tool, ToolResult, TurnFacts, TurnKey, WRAPPER,
};
use crate::redact::redact;
use crate::text::{self, hash};

/// What the start of a transcript says about the whole of it.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub host: HostName,
    pub session: SessionId,
    /// Set when the whole file is one sub-agent's.
    pub agent: Option<Agent>,
    /// Set when the conversation goes on here from another file, which has its own cursor.
    pub part: Option<String>,
    pub cwd: Option<String>,
    /// The checkout that file names are made relative to.
    pub checkout: Option<String>,
    pub remote: Option<String>,
    /// The git branch, for a host that names it only at the start.
    pub branch: Option<String>,
    /// A script started the session, for a host that says so only at the start.
    pub automated: bool,
    pub version: Option<String>,
    /// The file's first timestamp. A fork's file is opened later than the one it copies.
    pub opened_at: Millis,
    /// An agent's file with one reply and no prompt. Some clients wrote warm-ups that way.
    pub lone_reply: bool,
    /// A memory tool ran the session to have another one read.
    pub is_observer: bool,
}

impl Header {
    pub fn agent_id(&self) -> Option<&AgentId> {
        self.agent.as_ref().map(|agent| &agent.id)
    }

    pub fn stream(&self) -> StreamKey {
        let stream = StreamKey::of(&self.session, self.agent_id());
        match &self.part {
            Some(part) => stream.part(part),
            None => stream,
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Event {
    /// A turn begins. Its key is `place.turn`.
    Turn {
        place: Place,
        previous: Option<TurnKey>,
    },
    /// Something that holds for the turn of `place`.
    Fact {
        place: Place,
        fact: Fact,
    },
    /// The host's id for the prompt that the turn is now answering.
    Prompt {
        turn: TurnKey,
        id: String,
    },
    Agent {
        agent: Agent,
        prompt_hash: Option<i64>,
    },
    Message {
        message: Message,
        digest: Digest,
    },
    Revision(Revision),
    Exchange(Box<Exchange>),
    Call(Action),
    /// The files that git named for a commit. Its result follows.
    Committed {
        call: RecordKey,
        files: Vec<String>,
    },
    Result {
        call: RecordKey,
        result: ToolResult,
    },
}

/// Gives the commonest calls their results at once, which spares the store a second write of each.
pub fn with_results_in_calls(events: Vec<Event>) -> Vec<Event> {
    let mut joined: Vec<Event> = Vec::with_capacity(events.len());
    let mut pending: HashMap<RecordKey, usize> = HashMap::new();
    for event in events {
        match &event {
            Event::Call(action)
                if matches!(action.tool, Tool::Read | Tool::Edit | Tool::Command)
                    && action.result.outcome == Outcome::Pending =>
            {
                let call = action.place.record.clone();
                pending.entry(call).or_insert(joined.len());
            }
            Event::Result { call, result } => {
                if let Some(index) = pending.remove(call)
                    && let Event::Call(action) = &mut joined[index]
                {
                    action.result = result.clone();
                    continue;
                }
            }
            _ => {}
        }
        joined.push(event);
    }
    joined
}

/// The host wrote an earlier message again. It keeps its place, and the last words win.
#[derive(Debug, PartialEq)]
pub struct Revision {
    pub record: RecordKey,
    pub session: SessionId,
    /// The turn that is under way, which need not be the message's.
    pub turn: TurnKey,
    /// `None` if the new words are excluded.
    pub text: Option<String>,
}

/// A message that passed between agents.
#[derive(Debug, PartialEq)]
pub struct Exchange {
    /// Its place is where the record stands, whichever agent it belongs to.
    pub message: Message,
    /// The same for all of its copies.
    pub digest: Digest,
    /// The agent in whose turn it belongs, if that is not the one whose transcript this is.
    pub agent: Option<Agent>,
}

#[derive(Debug, PartialEq)]
pub enum Fact {
    /// Its prompt follows the record with this uuid.
    Follows(String),
    /// The person took it back, and the turns before it as far as this one.
    UndoneSince(TurnKey),
    Branch(String),
    Automated,
    Outside,
    /// False if it went on after all.
    CutOff(bool),
}

impl Fact {
    pub fn add_to(&self, facts: &mut TurnFacts) {
        match self {
            Self::Follows(_) | Self::UndoneSince(_) => {}
            Self::Branch(branch) => facts.branch = Some(branch.clone()),
            Self::Automated => facts.automated = true,
            Self::Outside => facts.outside = true,
            Self::CutOff(cut_off) => facts.cut_off = *cut_off,
        }
    }
}

/// A message as it is stored, unless it is empty or excluded.
pub fn clean_message(raw: &str, config: &Config) -> Option<String> {
    if config.excludes_text(raw) {
        return None;
    }
    let without_injections = text::replace_elements(raw, WRAPPER, "", false);
    let text = redact(without_injections.trim());
    (!text.is_empty()).then_some(text)
}

pub fn digest(agent: Option<&AgentId>, role: Role, text: &str) -> Digest {
    let agent = agent.map_or("", AgentId::as_str);
    Digest(hash::short(
        &[agent, role.as_str(), text].map(str::as_bytes),
    ))
}
