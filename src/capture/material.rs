//! All that the rules read of a turn.

use crate::domain::{Action, Message, Place, TurnFacts};
use crate::extract::Turn;

#[derive(Default, PartialEq)]
pub struct Material {
    pub messages: Vec<Message>,
    pub actions: Vec<Action>,
    pub earlier_actions: Vec<Action>,
    pub facts: TurnFacts,
    pub agents_fetched_web: bool,
}

impl Material {
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        let of_actions = self.actions.iter().map(|action| &action.place);
        self.messages
            .iter()
            .map(|message| &message.place)
            .chain(of_actions)
    }

    pub fn view(&self) -> Turn<'_> {
        let mut turn = Turn::new(&self.messages, &self.actions, &self.earlier_actions);
        turn.facts = self.facts.clone();
        turn.agents_fetched_web = self.agents_fetched_web;
        turn
    }
}
