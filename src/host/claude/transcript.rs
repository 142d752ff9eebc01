//! Parses Claude Code's transcripts, from client 1.0 on.

use super::header::MAX_TASK;
use super::prompt::{self, Input, Typed};
use super::record::{self, Attachment, Field, Record};
use super::state::{ParserState, Sink};
use super::{relay, tools};
use crate::domain::{Agent, Place, RecordKey, Role, Tool, TurnKey};
use crate::redact::redact;
use crate::text;
use crate::transcript::{Event, Fact, Parser, Title, Understood};

/// Added to the `opened_at` of a record that says it is a copy, so that the original owns it.
const COPY_DELAY: i64 = 1 << 50;
const MAX_ID: usize = 200;
const RECAP_HINT: &str = "(disable recaps in /config)";

#[rustfmt::skip]
const BOOKKEEPING: [&str; 20] = [
    "progress", "system", "summary", "attachment", "file-history-snapshot", "queue-operation",
    "last-prompt", "permission-mode", "mode", "worktree-state", "pr-link", "ai-title",
    "custom-title", "agent-name", "relocated", "frame-link", "atis-latch", "call-started",
    "tools-used", "cost-state",
];

impl Parser for ParserState {
    fn parse(json: &str, sink: &mut Sink) -> serde_json::Result<Understood> {
        let record: Record = match serde_json::from_str(json) {
            Ok(record) if json.starts_with('{') => record,
            Ok(_) => return Err(serde::de::Error::custom("not an object")),
            Err(error) => {
                return match serde_json::from_str::<record::Typed>(json)?.kind.as_str() {
                    "user" | "assistant" => Err(error),
                    kind => Ok(as_bookkeeping(kind)),
                };
            }
        };
        match record.kind.text().as_deref().unwrap_or("") {
            "user" => {
                if let Some(place) = locate(&record, sink) {
                    user(&record, &place, sink);
                    sink.passed(&place);
                }
            }
            "assistant" => {
                if let Some(place) = locate(&record, sink) {
                    assistant(&record, &place, sink);
                    sink.passed(&place);
                }
            }
            "attachment" => queued_prompt(&record, sink),
            "ai-title" => title(record.ai_title, false, sink),
            "custom-title" => title(record.custom_title, true, sink),
            "summary" => old_title(&record, sink),
            "pr-link" => sink.pull_request_link(&record.pr_url.joined()),
            "system" if record.subtype.is("away_summary") => recap(&record, sink),
            "fork-context-ref" => sink.state.parser.inherited = true,
            kind => return Ok(as_bookkeeping(kind)),
        }
        Ok(Understood::Yes)
    }
}

fn as_bookkeeping(kind: &str) -> Understood {
    if kind.starts_with("api-request") || BOOKKEEPING.contains(&kind) {
        Understood::Yes
    } else {
        Understood::No
    }
}

fn title(text: Field, is_the_persons: bool, sink: &mut Sink) {
    let text = text.joined().into_owned();
    sink.title(Title {
        text,
        is_the_persons,
    });
}

/// Old clients wrote the titles of other sessions into a file, so the record that one names must
/// be in this one.
fn old_title(record: &Record, sink: &mut Sink) {
    let Some(leaf) = id(record.leaf_uuid) else {
        return;
    };
    let text = record.summary.joined().into_owned();
    sink.title_at(
        leaf,
        Title {
            text,
            is_the_persons: false,
        },
    );
}

fn recap(record: &Record, sink: &mut Sink) {
    if let Some(place) = locate(record, sink) {
        sink.recap(&place, &record.content.joined().replace(RECAP_HINT, ""));
    }
}

fn id(field: Field) -> Option<String> {
    field.text().map(|id| redact(text::head(&id, MAX_ID)))
}

/// Places a record in its session and agent. A warm-up's records have no place.
fn locate(record: &Record, sink: &mut Sink) -> Option<Place> {
    let uuid = id(record.uuid);
    let mut content = String::new();
    if uuid.is_none() {
        content.push_str(record.kind.start(20));
        content.extend(record.texts());
    }
    let mut place = sink.place(uuid, record.timestamp.text().as_deref(), &content);
    if let Some(session) = id(record.session_id) {
        place.session = Some(session.into());
    }
    place.parent_uuid = id(record.parent_uuid);
    place.version = id(record.version);
    place.slug = id(record.slug);
    // Outside a branch, the client writes `HEAD`.
    sink.setting.branch = id(record.git_branch).filter(|branch| branch != "HEAD");
    sink.setting.automated = record.entrypoint.is("sdk-cli");
    if record.forked_from.is_present() {
        place.opened_at += COPY_DELAY;
    }

    if let Some(agent) = &sink.header.agent {
        place.session = Some(agent.session.clone());
        place.agent = Some(agent.id.clone());
        if sink.state.turn.is_none() {
            start_agent(agent.clone(), record, &place, sink);
            sink.open_turn(agent.turn(), &place);
        }
    } else if record.is_sidechain.is_true() {
        let named = id(record.agent_id).map(Into::into);
        let sidechains = &mut sink.state.parser.sidechains;
        let (id, is_first) = sidechains.follow(&place, named, record.is_warm_up())?;
        let agent = Agent {
            session: sink.header.session.clone(),
            id,
            ..Agent::default()
        };
        place.session = Some(agent.session.clone());
        place.agent = Some(agent.id.clone());
        place.turn = Some(agent.turn());
        if is_first {
            start_agent(agent, record, &place, sink);
            sink.events.push(Event::Turn {
                place: place.clone(),
                previous: None,
            });
        }
    }
    Some(place)
}

fn start_agent(mut agent: Agent, first: &Record, place: &Place, sink: &mut Sink) {
    agent.started_at = place.at;
    agent.task = agent.task.and_then(|task| sink.fact(&task, MAX_TASK));
    let prompt_hash = first.texts().next().map(|prompt| {
        let task = relay::team_messages(prompt).first().map(|(_, task)| *task);
        tools::prompt_hash(task.unwrap_or(prompt))
    });
    sink.events.push(Event::Agent { agent, prompt_hash });
}

fn assistant(record: &Record, place: &Place, sink: &mut Sink) {
    if record.is_api_error_message.is_true() {
        sink.set_cut_off(place, true);
    }
    if record.is_made_by_client() || sink.state.parser.inherited {
        return;
    }
    sink.set_cut_off(place, false);
    sink.state.parser.presents_plan = record
        .blocks()
        .iter()
        .any(|block| block.name.is("ExitPlanMode"));
    let report = tools::handback(record);
    let texts: Vec<&str> = record.texts().chain(report.as_deref()).collect();
    sink.message(place, Role::Assistant, &texts);
    for block in record.blocks_of("tool_use") {
        tools::call(block, record, place, sink);
    }
}

/// Who sent a `user` record's text.
#[derive(Clone, Copy, PartialEq)]
enum Sender {
    Person,
    /// The agent that spawned this one.
    Coordinator,
    Client,
    Stranger,
}

impl Sender {
    fn of_origin(origin: Field) -> Option<Self> {
        Some(match origin.object::<record::Origin>().kind?.as_str() {
            "human" => return None,
            "channel" => Self::Person,
            "coordinator" => Self::Coordinator,
            "task-notification" => Self::Client,
            _ => Self::Stranger,
        })
    }

    fn of(record: &Record) -> Self {
        let is_clients = record.prompt_source.is("system")
            || record.is_meta.is_true()
            || record.is_compact_summary.is_true();
        let unmarked = if is_clients {
            Self::Client
        } else {
            Self::Person
        };
        Self::of_origin(record.origin).unwrap_or(unmarked)
    }
}

fn user(record: &Record, place: &Place, sink: &mut Sink) {
    sink.state.parser.inherited = false;
    let mut typed = Vec::new();
    let mut is_tool_result = false;
    for block in record.blocks_of("tool_result") {
        is_tool_result = true;
        if let Some(text) = tools::result(block, record, place, sink) {
            typed.push(Typed {
                text,
                ..Typed::default()
            });
        }
    }

    let sender = Sender::of(record);
    if sender == Sender::Stranger {
        sink.turn_fact(place, Fact::Outside);
    }
    let is_prompter = matches!(sender, Sender::Person | Sender::Coordinator);
    // What the person did other than by typing: each with its tool, target and input.
    let mut steps = Vec::new();
    for text in record.texts() {
        if is_tool_result && prompt::is_remark_on_result(text) {
            continue;
        }
        match prompt::classify(text, place.agent.is_some()) {
            Some(Input::Typed(own)) if is_prompter => typed.push(own),
            Some(Input::Slash(name)) if is_prompter => steps.push((Tool::Slash, name, None)),
            Some(Input::Plan(plan)) if is_prompter => {
                steps.push((Tool::Plan, String::new(), tools::plan(plan, sink)));
            }
            Some(other) => note_input(&other, place, sink),
            None => {}
        }
    }

    let shows_images = sender == Sender::Person && record.has_only_images();
    let is_prompt = !typed.is_empty() || !steps.is_empty() || shows_images;
    if is_prompt && !is_tool_result && place.agent.is_none() {
        sink.open_turn(TurnKey::opened_by(&place.record), place);
        sink.state.prompt_id = None;
        sink.state.parser.sidechains.clear();
        if let Some(parent) = &place.parent_uuid {
            sink.turn_fact(place, Fact::Follows(parent.clone()));
        }
    }
    note_prompt_id(record, sink);
    for (tool, target, input) in steps {
        let key = RecordKey::Host(format!("{tool}:{}", place.record));
        let mut action = sink.action(place, key, tool, &target);
        action.input = input;
        sink.done(action);
    }
    say(&typed, place, sink);
    for text in record.texts() {
        relay::received(text, record, place, sink);
    }
}

fn say(typed: &[Typed], place: &Place, sink: &mut Sink) {
    let texts: Vec<&str> = typed.iter().map(|part| part.text.as_str()).collect();
    let pastes: Vec<String> = typed.iter().flat_map(|part| part.pastes.clone()).collect();
    sink.message_with_pastes(place, Role::User, &texts, &pastes);
}

/// Notes what an input that is not the person's says about the turn.
fn note_input(input: &Input, place: &Place, sink: &mut Sink) {
    let is_in_team = sink.state.parser.has_agents || place.agent.is_some();
    match input {
        Input::Interruption => sink.set_cut_off(place, !sink.state.parser.presents_plan),
        Input::FromTeammate if is_in_team => {}
        Input::FromTeammate | Input::FromPeer => sink.turn_fact(place, Fact::Outside),
        Input::Typed(_) | Input::Slash(_) | Input::Plan(_) => {}
    }
}

fn note_prompt_id(record: &Record, sink: &mut Sink) {
    if let Some(turn) = sink.state.turn.clone()
        && let Some(id) = id(record.prompt_id)
        && sink.state.prompt_id.as_ref() != Some(&id)
    {
        sink.state.prompt_id = Some(id.clone());
        sink.events.push(Event::Prompt { turn, id });
    }
}

/// What the person typed while Claude was working has no `user` record.
fn queued_prompt(record: &Record, sink: &mut Sink) {
    // Attachments are many and large, and most say at their start that they are something else.
    let start = record.attachment.start(200);
    if start.starts_with("{\"type\":\"") && !start.contains("queued_command") {
        return;
    }
    let attachment: Attachment = record.attachment.object();
    if !attachment.kind.is("queued_command") {
        return;
    }
    let Some(place) = locate(record, sink) else {
        return;
    };
    let sender = Sender::of_origin(attachment.origin).unwrap_or(Sender::Person);
    if sender == Sender::Stranger {
        sink.turn_fact(&place, Fact::Outside);
    }
    let is_prompt = attachment
        .command_mode
        .text()
        .is_none_or(|mode| mode == "prompt")
        && matches!(sender, Sender::Person | Sender::Coordinator);
    let text = attachment.prompt.joined();
    relay::received(&text, record, &place, sink);
    match prompt::classify(&text, false) {
        Some(Input::Typed(typed)) if is_prompt => say(&[typed], &place, sink),
        Some(other) => note_input(&other, &place, sink),
        None => {}
    }
}
