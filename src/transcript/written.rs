//! Makes actions of what a model wrote outside the dialogue: commits, pull requests, memory files,
//! titles and recaps.

use super::awaited::{Awaited, Title};
use super::event::Event;
use super::git::{Clues, Draft, Made, Output};
use super::sink::Sink;
use crate::domain::written::{AMEND, memory_target};
use crate::domain::{Action, Outcome, Place, RecordKey, Tool, ToolResult};
use crate::text::{self, hash};

const MAX_TEXT: usize = 20_000;
const MAX_LINE: usize = 300;
const MAX_FILES: usize = 50;
const MAX_AWAITED: usize = 128;

impl<P: Clone> Sink<'_, P> {
    /// Emits the `index`th part of the call at `call`.
    fn part(&mut self, call: &Place, index: usize, mut part: Action, clues: Clues) {
        part.place.record = call.record.part(index);
        let awaited = &mut self.state.written.awaited;
        if awaited.len() == MAX_AWAITED {
            awaited.pop_front();
        }
        awaited.push_back(Awaited {
            call: call.record.clone(),
            key: part.place.record.clone(),
            tool: part.tool,
            clues,
        });
        self.events.push(Event::Call(part));
    }

    fn holding(&self, place: &Place, tool: Tool, target: &str, input: Option<&str>) -> Action {
        let target = self.fact(target, MAX_LINE).unwrap_or_default();
        Action {
            input: input.and_then(|text| self.fact(text, MAX_TEXT)),
            ..Action::new(place.clone(), tool, target)
        }
    }

    pub(super) fn drafts(&mut self, call: &Place, drafts: Vec<(Draft, Clues)>) {
        for (index, (draft, clues)) in drafts.into_iter().enumerate() {
            let action = match draft {
                Draft::Commit { message, amends } => {
                    let target = if amends { AMEND } else { "" };
                    self.holding(call, Tool::Commit, target, message.as_deref())
                }
                Draft::PullRequest { title, body } => {
                    let title = title.unwrap_or_default();
                    self.holding(call, Tool::PullRequest, &title, body.as_deref())
                }
            };
            self.part(call, index, action, clues);
        }
    }

    /// A call of a tool that opens or rewords a pull request.
    pub fn pull_request(&mut self, place: &Place, id: &str, title: &str, body: &str) {
        if self.excludes(title) || self.excludes(body) {
            return;
        }
        let call = self.carrier(place, id, Tool::PullRequest);
        let action = self.holding(&call, Tool::PullRequest, title, Some(body));
        self.part(&call, 0, action, Clues::alone());
    }

    /// A call that writes these notes to one of the host's memory files.
    pub fn memory_file(
        &mut self,
        place: &Place,
        id: &str,
        file: &str,
        label: Option<&str>,
        notes: &[String],
    ) {
        let call = self.carrier(place, id, Tool::MemoryFile);
        let target = memory_target(file, label);
        for (index, note) in notes.iter().take(MAX_AWAITED / 2).enumerate() {
            let action = self.holding(&call, Tool::MemoryFile, &target, Some(note));
            self.part(&call, index, action, Clues::alone());
        }
    }

    /// Whether the call made commits or pull requests, so that its output is needed.
    pub fn needs_output(&self, call: &RecordKey) -> bool {
        let mut awaited = self.state.written.awaited.iter();
        awaited.any(|part| part.call == *call && part.tool != Tool::MemoryFile)
    }

    fn take_parts(&mut self, call: &RecordKey) -> Vec<Awaited> {
        let awaited = &mut self.state.written.awaited;
        let own = awaited.iter().filter(|part| part.call == *call);
        let parts = own.cloned().collect();
        awaited.retain(|part| part.call != *call);
        parts
    }

    /// Ends the commits and pull requests of a call as its output shows.
    pub fn settle(&mut self, call: &RecordKey, output: &Output) {
        let text = text::sanitise(output.text);
        let output = Output {
            text: &text,
            ..*output
        };
        let parts = self.take_parts(call).into_iter();
        let (commits, pull_requests): (Vec<_>, Vec<_>) =
            parts.partition(|part| part.tool == Tool::Commit);
        let clues = |parts: &[Awaited]| parts.iter().map(|part| part.clues).collect::<Vec<_>>();
        let mut results = output.commits(&clues(&commits));
        results.extend(output.pull_requests(&clues(&pull_requests)));
        for (part, made) in commits.into_iter().chain(pull_requests).zip(results) {
            self.end_part(part.key, made);
        }
    }

    /// Ends the parts of a call that its output has not settled.
    pub fn end_parts(&mut self, call: &RecordKey, outcome: Outcome) {
        for part in self.take_parts(call) {
            self.end_part(part.key, (outcome == Outcome::Passed).then(Made::default));
        }
    }

    fn end_part(&mut self, call: RecordKey, made: Option<Made>) {
        let Some(Made { name, files }) = made else {
            return self.result(call, Outcome::Void, None);
        };
        let files = files.iter().take(MAX_FILES);
        let files: Vec<String> = files.filter_map(|file| self.fact(file, MAX_LINE)).collect();
        if !files.is_empty() {
            let call = call.clone();
            self.events.push(Event::Committed { call, files });
        }
        let detail = name.and_then(|name| self.fact(&name, MAX_LINE));
        self.result(call, Outcome::Passed, detail);
    }

    /// The place of a record that has no id or time, in the turn that is under way.
    fn aside(&mut self, identity: &[&str]) -> Option<Place> {
        let turn = self.state.turn.clone()?;
        let session = [self.header.session.as_str()];
        Some(Place {
            record: RecordKey::synthetic(&[&session, identity].concat()),
            turn: Some(turn),
            ..self.place(None, None, "")
        })
    }

    /// The host repeats a link in later turns. It stays with the first.
    pub fn pull_request_link(&mut self, address: &str) {
        if let Some(address) = self.fact(address, MAX_LINE)
            && let Some(place) = self.aside(&[&address])
        {
            let mut action = Action::new(place, Tool::PullRequest, String::new());
            action.result = ToolResult {
                outcome: Outcome::Passed,
                detail: Some(address),
            };
            self.done(action);
        }
    }

    /// A title that comes before any turn waits for the first.
    pub fn title(&mut self, title: Title) {
        let early = self.early_title.as_ref();
        let has_the_persons = self.state.written.is_titled_by_person
            || early.is_some_and(|early| early.is_the_persons);
        if has_the_persons && !title.is_the_persons {
            return;
        }
        let Some(text) = self.fact(&text::one_line(&title.text), MAX_LINE) else {
            return;
        };
        let Some(turn) = self.state.turn.clone() else {
            self.early_title = Some(title);
            return;
        };
        let written = &mut self.state.written;
        written.is_titled_by_person = title.is_the_persons;
        let hash = hash::short(&[turn.as_str(), &text].map(str::as_bytes));
        if std::mem::replace(&mut written.title, hash) != hash
            && let Some(place) = self.aside(&[turn.as_str(), &text])
        {
            self.done(Action::new(place, Tool::Title, text));
        }
    }

    /// A title that holds only if this transcript has the record `leaf`: the one before it, or
    /// one that is read later in the same piece.
    pub fn title_at(&mut self, leaf: String, title: Title) {
        if self.state.written.leaf.as_ref() == Some(&leaf) {
            self.title(title);
        } else if self.leaf_titles.len() < MAX_AWAITED {
            self.leaf_titles.push((leaf, title));
        }
    }

    /// Notes that a record of the dialogue has been read.
    pub fn passed(&mut self, place: &Place) {
        self.state.written.leaf.clone_from(&place.uuid);
        let is_here = |(leaf, _): &(String, Title)| Some(leaf) == place.uuid.as_ref();
        if let Some(index) = self.leaf_titles.iter().position(is_here) {
            let (_, title) = self.leaf_titles.remove(index);
            self.title(title);
        }
    }

    pub fn recap(&mut self, place: &Place, text: &str) {
        let Some(turn) = self.state.turn.clone() else {
            return;
        };
        let place = Place {
            turn: Some(turn),
            ..place.clone()
        };
        let mut action = self.action(&place, place.record.clone(), Tool::Recap, "");
        action.input = self.fact(text, MAX_TEXT);
        if action.input.is_some() {
            self.done(action);
        }
    }
}
