//! Rules that find memories in a turn. They are pure: no I/O and no clock.
//!
//! To add an observation rule, write a file with a `find` function and list it in [`RULES`].

mod approval;
mod bugfix;
mod decision;
mod discovery;
pub mod insight;
pub mod mentions;
mod preference;
mod statement;
pub mod summary;
pub mod topics;

use crate::config::Config;
use crate::domain::{Action, Content, FORGOTTEN, Kind, Message, Place, Tool, extend_unique};
use crate::text::{self, prose};
use statement::Statement;

const RULES: [fn(&Turn) -> Vec<Finding>; 5] = [
    bugfix::find,
    approval::find,
    decision::find,
    discovery::find,
    preference::find,
];

/// A prompt with all that answered it, or one sub-agent's run, in file order.
pub struct Turn<'a> {
    pub messages: &'a [Message],
    pub actions: &'a [Action],
    /// The actions of the turn before: a failure is often fixed one prompt later.
    pub earlier_actions: &'a [Action],
    /// Each message, cut into sentences once for all the rules.
    statements: Vec<Vec<Statement<'a>>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub content: Content,
    pub place: Place,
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
            statements: messages.iter().map(statement::split).collect(),
        }
    }

    fn spoken(&self) -> impl DoubleEndedIterator<Item = (&Message, &[Statement<'a>])> {
        self.messages
            .iter()
            .zip(self.statements.iter().map(Vec::as_slice))
    }

    /// The files that `tool` was successfully used on, in order of first use.
    pub fn files(&self, tool: Tool) -> Vec<String> {
        touched(self.actions, tool)
    }

    pub fn fetched_web(&self) -> bool {
        self.actions.iter().any(|action| {
            let downloads = action.tool == Tool::Command
                && ["curl ", "wget "]
                    .iter()
                    .any(|program| action.target.contains(program))
                && action
                    .target
                    .split("://")
                    .skip(1)
                    .any(|url| !url.starts_with("localhost") && !url.starts_with("127."));
            action.tool == Tool::Web || downloads
        })
    }
}

fn touched<'a>(actions: impl IntoIterator<Item = &'a Action>, tool: Tool) -> Vec<String> {
    let used = actions
        .into_iter()
        .filter(|action| action.passed(tool) && !action.target.is_empty());
    let mut files = Vec::new();
    // Plans and scratch files are not the project's code.
    extend_unique(
        &mut files,
        used.map(|action| action.target.clone())
            .filter(|path| !path.contains("/.claude/plans/")),
    );
    files
}

/// Every insight and observation in the turn.
pub fn findings(turn: &Turn, config: &Config) -> Vec<Finding> {
    let mut found: Vec<Finding> = RULES.iter().flat_map(|rule| rule(turn)).collect();
    for message in turn
        .messages
        .iter()
        .filter(|message| message.is_assistant())
    {
        let insights = insight::find(&message.text, &config.insights);
        found.extend(insights.into_iter().map(|content| Finding {
            content,
            place: message.place.clone(),
        }));
    }
    // What is left around a forgotten span is not a statement that anyone made.
    found.retain(|finding| !finding.content.text.contains(FORGOTTEN));
    if found.is_empty() {
        return found;
    }
    let (known, web) = (
        [turn.files(Tool::Edit), turn.files(Tool::Read)].concat(),
        turn.fetched_web(),
    );
    for Finding { content, .. } in &mut found {
        annotate(content, &known, config);
        content.detail.web = web;
    }
    found
}

/// Adds the topics, and the files that the text names.
pub fn annotate(content: &mut Content, known_files: &[String], config: &Config) {
    if config.capture.auto_tag {
        extend_unique(&mut content.topics, topics::of(&content.text));
    }
    if content.class.as_deref() != Some("bugfix") {
        extend_unique(
            &mut content.files,
            mentions::files(&content.text, known_files),
        );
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
    text::clip(sentence.trim_end_matches(['.', ':', '。']), 100)
}

/// An observation that quotes `spans` of the dialogue, joined by `separator`.
fn observation(
    class: &str,
    spans: &[&str],
    separator: &str,
    confidence: f64,
    place: &Place,
) -> Finding {
    let text = spans.join(separator);
    let title = Some(text::clip(prose::plain(&text).trim_end_matches('.'), 100));
    let mut content = scored(Kind::Observation, class, text, confidence);
    content.title = title;
    if spans.len() > 1 {
        content.detail.quotes = spans.iter().map(ToString::to_string).collect();
    }
    Finding {
        content,
        place: place.clone(),
    }
}

fn scored(kind: Kind, class: &str, text: String, confidence: f64) -> Content {
    let quality = Some(quality(&text));
    Content {
        kind,
        class: Some(class.into()),
        text,
        confidence: Some(confidence),
        quality,
        ..Content::default()
    }
}

/// How likely a text is to be of use later: it has substance, names things and gives a reason.
fn quality(text: &str) -> f64 {
    let length = text::tokens(text);
    let reasons = [
        "because",
        "so that",
        "since",
        "otherwise",
        "to prevent",
        "to avoid",
        "which means",
        "instead of",
        "rather than",
        "caused",
    ];
    let points = 4
        + u8::from(length >= 25)
        + u8::from(length >= 70)
        + 2 * u8::from(mentions::names_code(text))
        + u8::from(prose::Phrases::of(text).has(&reasons));
    f64::from(points) / 10.0
}

#[cfg(test)]
mod testing {
    use super::*;
    use crate::domain::Role;

    pub fn message(role: Role, position: i64, text: &str) -> Message {
        Message {
            place: Place {
                role: Some(role),
                position,
                ..Place::default()
            },
            text: text.into(),
        }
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
