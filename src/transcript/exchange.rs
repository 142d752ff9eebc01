//! Messages that pass between agents, and so may stand in two transcripts.

use super::event::{Event, Exchange, clean_message, digest};
use super::sink::Sink;
use crate::domain::{Agent, AgentId, Message, Place, RecordKey, Role};

/// Stands for every agent in the digest of a team's message, since the two ends know each other
/// by different names.
const TEAM: &str = "*";

impl<P: Clone> Sink<'_, P> {
    /// What this transcript's own agent sends, or is given as its task.
    pub fn team_message(&mut self, place: &Place, role: Role, text: &str, relayed: bool) {
        let place = self.in_turn(place);
        self.exchange(place, role, text, relayed, None, &TEAM.into());
    }

    /// What passed to or from a teammate, as another's transcript has it.
    pub fn teammates_message(&mut self, place: &Place, role: Role, text: &str, id: AgentId) {
        let agent = self.agent_at(place, id, None);
        let place = self.beside_turn(place);
        self.exchange(place, role, text, true, Some(agent), &TEAM.into());
    }

    /// A sub-agent's report, as its caller received it.
    pub fn report(&mut self, place: &Place, text: &str, id: AgentId, call: Option<RecordKey>) {
        let agent = self.agent_at(place, id.clone(), call);
        let place = self.beside_turn(place);
        self.exchange(place, Role::Assistant, text, true, Some(agent), &id);
    }

    fn agent_at(&self, place: &Place, id: AgentId, call: Option<RecordKey>) -> Agent {
        Agent {
            session: place.session.clone().unwrap_or_default(),
            id,
            call,
            started_at: place.at,
            ..Agent::default()
        }
    }

    /// Names the turn that is under way, without opening one.
    fn beside_turn(&self, place: &Place) -> Place {
        Place {
            turn: place.turn.clone().or(self.state.turn.clone()),
            ..place.clone()
        }
    }

    fn exchange(
        &mut self,
        mut place: Place,
        role: Role,
        text: &str,
        relayed: bool,
        agent: Option<Agent>,
        author: &AgentId,
    ) {
        let Some(text) = clean_message(text, self.config) else {
            return;
        };
        place.role = Some(role);
        place.record = self.unused_key(&place.record);
        let digest = digest(Some(author), Role::Assistant, &text);
        let mut message = Message::new(place, text);
        message.provenance.relayed = relayed;
        self.events.push(Event::Exchange(Box::new(Exchange {
            message,
            digest,
            agent,
        })));
    }

    /// The record's own key, unless it has already given a message.
    fn unused_key(&self, record: &RecordKey) -> RecordKey {
        let events = self.events[self.record_start..].iter();
        let messages =
            events.filter(|event| matches!(event, Event::Message { .. } | Event::Exchange(_)));
        match messages.count() {
            0 => record.clone(),
            count => record.part(count),
        }
    }
}
