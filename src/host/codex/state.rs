//! What the rollout's parser remembers between records.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::record::Line;
use crate::domain::time::Millis;
use crate::domain::{Agent, Place, TurnKey};
use crate::host::payload;
use crate::transcript::Event;

const MAX_RUNNING: usize = 16;
/// Migration gives such ids to turns that had none.
const MADE_UP_TURN: &str = "rollout-";

pub type Sink<'a> = crate::transcript::Sink<'a, ParserState>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ParserState {
    /// A copy of a parent's history has a `session_meta` record too.
    pub has_meta: bool,
    pub copy: Option<CopiedHistory>,
    pub turn_id: Option<String>,
    /// Whether a script began the turn, if the client says.
    pub is_scripted: Option<bool>,
    /// The latest turns that still stand.
    pub recent_turns: Vec<TurnKey>,
    pub running: Running,
}

/// Tells the records that a fork or a sub-agent copied from its parent, whose rollout has them.
/// Copies get new times, and migration counts all of a sub-agent's records as copied. But the ids
/// of turns stay, and tell which turns are older than the thread.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CopiedHistory {
    pub thread_began_at: Option<Millis>,
    pub end_ordinal: Option<u64>,
}

impl CopiedHistory {
    pub fn holds(&self, ordinal: Option<u64>, turn_id: Option<&str>) -> bool {
        let is_before_end = ordinal.zip(self.end_ordinal).map(|(own, end)| own < end);
        if is_before_end == Some(false) || turn_id.is_some_and(|id| id.starts_with(MADE_UP_TURN)) {
            return false;
        }
        match turn_id.and_then(time_in).zip(self.thread_began_at) {
            Some((turn, thread)) => turn < thread,
            None => is_before_end.is_some(),
        }
    }
}

/// When a UUID of version 7 was made.
pub fn time_in(uuid: &str) -> Option<Millis> {
    let [high, low, versioned, _, _] = uuid.split('-').collect::<Vec<_>>()[..] else {
        return None;
    };
    let time = Millis::from_str_radix(&format!("{high}{low}"), 16).ok();
    time.filter(|_| versioned.starts_with('7'))
}

/// The commands whose call returned before they had ended.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Running(VecDeque<Process>);

#[derive(Clone, Serialize, Deserialize)]
struct Process {
    number: i64,
    call: String,
    /// The last call that asked for more of its output.
    poll: Option<String>,
}

impl Running {
    pub fn add(&mut self, number: i64, call: &str) {
        self.0.retain(|process| process.number != number);
        if self.0.len() == MAX_RUNNING {
            self.0.pop_front();
        }
        self.0.extend(payload::id(Some(call)).map(|call| Process {
            number,
            call,
            poll: None,
        }));
    }

    pub fn poll(&mut self, number: Option<i64>, id: &str) {
        let mut processes = self.0.iter_mut();
        if let Some(process) = processes.find(|process| Some(process.number) == number) {
            process.poll = payload::id(Some(id));
        }
    }

    pub fn polled_by(&self, id: &str) -> Option<String> {
        let mut processes = self.0.iter();
        let process = processes.find(|process| process.poll.as_deref() == Some(id))?;
        Some(process.call.clone())
    }

    pub fn calls(&self) -> Vec<String> {
        self.0.iter().map(|process| process.call.clone()).collect()
    }

    pub fn has(&self, call: &str) -> bool {
        self.0.iter().any(|process| process.call == call)
    }
}

/// Places a record that is known by its time and `content`. A sub-agent's first opens its run.
pub fn locate(line: &Line, content: &str, sink: &mut Sink) -> Place {
    let header = sink.header;
    let mut place = sink.place(None, line.timestamp.as_deref(), content);
    sink.setting.branch = header.branch.clone();
    sink.setting.automated =
        header.agent.is_none() && sink.state.parser.is_scripted.unwrap_or(header.automated);
    if let Some(agent) = &header.agent {
        place.agent = Some(agent.id.clone());
        if sink.state.turn.is_none() {
            let agent = Agent {
                started_at: place.at,
                ..agent.clone()
            };
            let turn = agent.turn();
            sink.events.push(Event::Agent {
                agent,
                prompt_hash: None,
            });
            sink.open_turn(turn, &place);
        }
    }
    place
}
