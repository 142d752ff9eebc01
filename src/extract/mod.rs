//! Rules that find memories in a turn. They are pure: no I/O and no clock.
//!
//! To add an observation rule, write a file with a `find` function and list it in [`RULES`].

mod approval;
mod bugfix;
pub mod change;
mod command;
mod commit;
pub mod conclusion;
mod decision;
mod discovery;
pub mod document;
mod excerpt;
pub mod headline;
pub mod insight;
mod memory_file;
pub mod mentions;
mod pasted;
mod preference;
pub mod remember;
pub mod request;
mod statement;
pub mod summary;
pub mod topics;

use std::cell::OnceCell;

use crate::config::Config;
use crate::domain::written::is_memory_file;
use crate::domain::{
    Action, Content, EntryId, FORGOTTEN, Hold, Kind, MemoryType, Message, Place, Producer, Span,
    Tool, TurnFacts, extend_unique,
};
use crate::text::{self, prose};
pub use bugfix::is_specific as is_specific_error;
use statement::Statement;

pub const MAX_TITLE_CHARS: usize = 100;

const RULES: [fn(&Turn) -> Vec<Finding>; 7] = [
    bugfix::find,
    approval::find,
    decision::find,
    discovery::find,
    preference::find,
    commit::find,
    memory_file::find,
];

/// A prompt with all that answered it, or one sub-agent's run, in file order.
pub struct Turn<'a> {
    pub messages: &'a [Message],
    pub actions: &'a [Action],
    /// The actions of the turn before: a failure is often fixed one prompt later.
    pub earlier_actions: &'a [Action],
    pub facts: TurnFacts,
    pub agents_fetched_web: bool,
    /// Each message, cut into sentences once for all the rules.
    statements: OnceCell<Vec<Vec<Statement<'a>>>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub content: Content,
    pub place: Place,
    /// The memories that it says it overturns, by the ids that its session was shown.
    pub replaces: Vec<EntryId>,
}

impl Finding {
    pub fn new(content: Content, place: Place) -> Self {
        Self {
            content,
            place,
            replaces: Vec::new(),
        }
    }
}

impl<'a> Turn<'a> {
    pub fn new(
        messages: &'a [Message],
        actions: &'a [Action],
        earlier_actions: &'a [Action],
    ) -> Self {
        Self {
            messages,
            actions,
            earlier_actions,
            facts: TurnFacts::default(),
            agents_fetched_web: false,
            statements: OnceCell::new(),
        }
    }

    fn spoken(&self) -> impl DoubleEndedIterator<Item = (&Message, &[Statement<'a>])> {
        let split = || self.messages.iter().map(statement::split).collect();
        let statements = self.statements.get_or_init(split);
        self.messages
            .iter()
            .zip(statements.iter().map(Vec::as_slice))
    }

    /// The files that `tool` was successfully used on, in order of first use.
    pub fn files(&self, tool: Tool) -> Vec<String> {
        touched(self.actions, tool)
    }

    pub fn fetched_web(&self) -> bool {
        self.agents_fetched_web || self.actions.iter().any(fetches_web)
    }

    /// Why what the assistant said in this turn is not to be volunteered, if it is not.
    pub fn hold(&self) -> Option<Hold> {
        if self.facts.rewound {
            Some(Hold::Rewound)
        } else if self.facts.outside || self.fetched_web() {
            Some(Hold::Outside)
        } else {
            self.facts.automated.then_some(Hold::Automated)
        }
    }

    /// Whether the person typed all of the finding, so that nothing that was read steered it.
    fn is_typed(&self, finding: &Finding) -> bool {
        let is_source = |message: &&Message| message.place.record == finding.place.record;
        !self.facts.automated
            && self
                .messages
                .iter()
                .find(is_source)
                .is_some_and(Message::is_typed)
    }
}

fn fetches_web(action: &Action) -> bool {
    if action.tool != Tool::Command {
        return action.tool == Tool::Web;
    }
    let downloads = action.target.contains("curl ") || action.target.contains("wget ");
    let mut hosts = action.target.split("://").skip(1);
    downloads && hosts.any(|host| !host.starts_with("localhost") && !host.starts_with("127."))
}

fn touched<'a>(actions: impl IntoIterator<Item = &'a Action>, tool: Tool) -> Vec<String> {
    let mut files = Vec::new();
    for action in actions {
        // Plans and the host's own notes are not the project's code.
        let path = &action.target;
        let is_code =
            !path.is_empty() && !path.contains("/.claude/plans/") && !is_memory_file(path);
        if action.passed(tool) && is_code {
            extend_unique(&mut files, [action.target.clone()]);
        }
    }
    files
}

/// Every memory in the turn but its summary.
pub fn findings(turn: &Turn, config: &Config) -> Vec<Finding> {
    let mut found = in_prose(turn, config);
    found.extend(command::find(turn));
    found
}

fn in_prose(turn: &Turn, config: &Config) -> Vec<Finding> {
    let mut found: Vec<Finding> = RULES.iter().flat_map(|rule| rule(turn)).collect();
    for message in turn.messages {
        if message.is_assistant() && !message.provenance.relayed {
            found.extend(insight::in_message(message, &config.insights));
            found.extend(remember::find(message));
        }
    }
    if turn.facts.rewound {
        // Going back undoes no commit.
        found.retain(|finding| finding.content.kind == Kind::Commit);
    }
    if turn.facts.automated {
        found.retain(|finding| !finding.content.is(MemoryType::Preference));
    }
    // What is left around a forgotten span is not a statement that anyone made.
    found.retain(|Finding { content, .. }| {
        content.kind == Kind::Commit || !content.text.contains(FORGOTTEN)
    });
    if found.is_empty() {
        return found;
    }
    let known_files = [turn.files(Tool::Edit), turn.files(Tool::Read)].concat();
    let fetched_web = turn.fetched_web();
    let hold = turn.hold();
    for finding in &mut found {
        annotate(&mut finding.content, &known_files, config);
        finding.content.detail.web = fetched_web;
        if !turn.is_typed(finding) {
            finding.content.detail.hold = hold;
        }
    }
    found
}

/// Adds the topics, and the files that the text names.
pub fn annotate(content: &mut Content, known_files: &[String], config: &Config) {
    if config.capture.auto_tag {
        extend_unique(&mut content.topics, topics::of(&content.text));
    }
    let is_commit = content.kind == Kind::Commit && !content.is(MemoryType::PullRequest);
    if !is_commit && !content.type_is(MemoryType::comes_from_tool_calls) {
        let named = mentions::files(&content.text, known_files);
        extend_unique(&mut content.files, named);
    }
}

/// The first sentence, short enough for a list.
pub fn title(text: &str) -> String {
    let blocks = prose::blocks(text::head(text, 2000));
    let first = blocks
        .iter()
        .find(|block| block.shape != prose::Shape::Other)
        .or(blocks.first());
    let line = first.map_or("", |block| block.text);
    let sentence = prose::sentences(line)
        .first()
        .map_or_else(String::new, |sentence| prose::plain(sentence));
    text::clip(sentence.trim_end_matches(['.', ':', '。']), MAX_TITLE_CHARS)
}

/// An observation that quotes `passages` of the message, joined by `separator`.
fn quoting(
    memory_type: MemoryType,
    passages: &[&str],
    separator: &str,
    confidence: f64,
    message: &Message,
) -> Finding {
    let mut content = observation(memory_type, passages.join(separator), confidence);
    content.detail.spans = spans_of(passages, message);
    if passages.len() > 1 {
        content.detail.quotes = passages.iter().map(ToString::to_string).collect();
    }
    Finding::new(content, message.place.clone())
}

/// Where the passages lie that are slices of the message's text.
fn spans_of(passages: &[&str], message: &Message) -> Vec<Span> {
    let whole = message.text.as_bytes().as_ptr_range();
    let passages = passages
        .iter()
        .filter(|passage| whole.contains(&passage.as_ptr()));
    passages
        .map(|passage| Span {
            record: message.place.record.clone(),
            range: text::range_in(&message.text, passage),
        })
        .collect()
}

fn observation(memory_type: MemoryType, text: String, confidence: f64) -> Content {
    let plain = prose::plain(&text);
    Content {
        kind: Kind::Observation,
        memory_type: Some(memory_type),
        producer: Some(Producer::Rule),
        title: Some(text::clip(plain.trim_end_matches('.'), MAX_TITLE_CHARS)),
        confidence: Some(confidence),
        quality: Some(quality(&text)),
        text,
        ..Content::default()
    }
}

#[rustfmt::skip]
const REASONS: [&str; 10] = [
    "because", "so that", "since", "otherwise", "to prevent", "to avoid", "which means",
    "instead of", "rather than", "caused",
];

/// A score out of ten: the base, and the points of each sign that holds.
fn score(base: u8, signs: &[(u8, bool)]) -> f64 {
    let earned = signs.iter().filter(|(_, holds)| *holds);
    f64::from(base + earned.map(|(points, _)| points).sum::<u8>()) / 10.0
}

/// How likely a text is to be of use later.
fn quality(text: &str) -> f64 {
    let tokens = text::tokens(text);
    let has_substance = tokens >= 25;
    let is_detailed = tokens >= 70;
    let names_code = mentions::names_code(text);
    let gives_reason = prose::Phrases::of(text).has(&REASONS);
    score(
        4,
        &[
            (1, has_substance),
            (1, is_detailed),
            (2, names_code),
            (1, gives_reason),
        ],
    )
}

#[cfg(test)]
mod testing {
    use super::*;
    use crate::domain::Role;

    pub fn message(role: Role, position: i64, text: &str) -> Message {
        let place = Place {
            role: Some(role),
            position,
            ..Place::default()
        };
        Message::new(place, text.into())
    }

    /// The texts that a rule finds in one message.
    pub fn found(rule: fn(&Turn) -> Vec<Finding>, role: Role, text: &str) -> Vec<String> {
        let messages = [message(role, 1, text)];
        rule(&Turn::new(&messages, &[], &[]))
            .into_iter()
            .map(|finding| finding.content.text)
            .collect()
    }
}
