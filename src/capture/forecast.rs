//! Runs the rules on an import's reading thread, since its writer is the slower of the two.
//!
//! A forecast guesses from the events alone what the store will hold of a turn. The writer uses it
//! only if the guess proves exact, so a wrong one costs time and nothing else.

use std::collections::HashMap;

use super::material::Material;
use crate::config::Config;
use crate::domain::{Action, Content, Message, Place, RecordKey, TurnKey};
use crate::extract::{self, Finding, summary};
use crate::transcript::Event;

pub type Forecasts = HashMap<TurnKey, Forecast>;

pub struct Forecast {
    pub material: Material,
    pub findings: Vec<Finding>,
    summary: Option<Content>,
}

impl Forecast {
    fn of(material: Material, config: &Config) -> Self {
        let view = material.view();
        let findings = extract::findings(&view, config);
        let is_agents = material.places().any(|place| place.agent.is_some());
        // Only the store knows an agent's task.
        let task = is_agents.then_some("");
        let summary = summary::of_turn(&view, task, &findings, config);
        Self {
            material,
            findings,
            summary,
        }
    }

    /// The summary, if it is the one that these findings and this task would give.
    pub fn summary_for(self, findings: &[Finding], task: Option<&str>) -> Option<Content> {
        let summary = self.summary?;
        // A task only stands in for a request.
        let has_request = summary.gist()?.asked.is_some();
        let is_agents = self.material.places().any(|place| place.agent.is_some());
        let fits_task = is_agents == task.is_some() && (has_request || !is_agents);
        (fits_task && self.findings == findings).then_some(summary)
    }
}

/// Makes the forecasts for one transcript, a piece at a time.
#[derive(Default)]
pub struct Forecaster {
    materials: HashMap<TurnKey, Material>,
    /// The turn of each call that waits for its result.
    pending: HashMap<RecordKey, TurnKey>,
    /// The last turn of the piece before, and its actions.
    earlier: Option<(TurnKey, Vec<Action>)>,
}

impl Forecaster {
    pub fn forecast(&mut self, events: &[Event], config: &Config) -> Forecasts {
        for event in events {
            self.add(event);
        }
        let mut last = None;
        for event in events {
            if let Event::Turn { place, previous } = event {
                let actions = previous.as_ref().map(|key| self.actions_of(key));
                self.material_at(place).earlier_actions = actions.unwrap_or_default();
                last = place.turn.as_ref();
            }
        }
        self.earlier = last.map(|key| (key.clone(), self.actions_of(key)));
        self.pending.clear();
        let forecast = |(key, material)| (key, Forecast::of(material, config));
        self.materials.drain().map(forecast).collect()
    }

    fn add(&mut self, event: &Event) {
        match event {
            Event::Message { message, .. } => self.add_message(message.clone()),
            Event::Exchange(exchange) => {
                let mut message = exchange.message.clone();
                if let Some(agent) = &exchange.agent {
                    message.place.move_to_run_of(agent);
                }
                self.add_message(message);
            }
            Event::Call(call) => {
                let turn = call.place.turn.clone().unwrap_or_default();
                self.pending.insert(call.place.record.clone(), turn);
                self.material_at(&call.place).actions.push(as_stored(call));
            }
            Event::Committed { call, files } => {
                if let Some(commit) = self.pending_call(call) {
                    commit.add_files(files);
                }
            }
            Event::Result { call, result } => {
                if let Some(action) = self.pending_call(call) {
                    action.finish(result.clone());
                }
                self.pending.remove(call);
            }
            Event::Fact { place, fact } => fact.add_to(&mut self.material_at(place).facts),
            _ => {}
        }
    }

    fn add_message(&mut self, message: Message) {
        self.material_at(&message.place).messages.push(message);
    }

    fn material_at(&mut self, place: &Place) -> &mut Material {
        let turn = place.turn.clone().unwrap_or_default();
        self.materials.entry(turn).or_default()
    }

    fn pending_call(&mut self, call: &RecordKey) -> Option<&mut Action> {
        let material = self.materials.get_mut(self.pending.get(call)?)?;
        let mut actions = material.actions.iter_mut();
        actions.rfind(|action| action.place.record == *call)
    }

    fn actions_of(&self, turn: &TurnKey) -> Vec<Action> {
        match (self.materials.get(turn), &self.earlier) {
            (Some(material), _) => material.actions.clone(),
            (None, Some((key, actions))) if key == turn => actions.clone(),
            _ => Vec::new(),
        }
    }
}

/// The store keeps less of an action's place than of a message's.
fn as_stored(call: &Action) -> Action {
    let mut action = call.clone();
    action.place.parent_uuid = None;
    action.place.role = None;
    action.place.slug = None;
    action
}
