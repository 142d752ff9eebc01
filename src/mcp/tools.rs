//! The tools. Each reads its arguments, calls the same code as a command, and answers briefly.

use std::process::Child;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::app::{self, App};
use crate::capture::{self, discover, note, note::Note};
use crate::config::Config;
use crate::curate::{self, feedback};
use crate::domain::{Entry, Id, Kind};
use crate::paths::{self, Paths};
use crate::recall::context::{self, Audience, Occasion};
use crate::recall::scope::{self, Scope, one_or_many};
use crate::recall::semantic::Semantic;
use crate::recall::{reference, search, snippet};
use crate::store::{self, Moment, Store};
use crate::{text, worker};

const SEARCH_BUDGET: usize = 2000;
const GET_BUDGET: usize = 6000;
/// The client cuts a result at 25,000 tokens.
const MAX_BUDGET: usize = 20_000;

/// What lasts between calls. The store is opened for each, so that nothing is held while idle.
#[derive(Default)]
pub struct Tools {
    semantic: Semantic,
    /// The workers that this server started, to be reaped when they end.
    workers: Vec<Child>,
}

struct Arguments(Map<String, Value>);

impl Arguments {
    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.0.remove(name).filter(|value| !value.is_null());
        value
            .map(serde_json::from_value)
            .transpose()
            .with_context(|| format!("the argument {name} is wrong"))
    }

    fn need<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.take(name)?
            .with_context(|| format!("the argument {name} is missing"))
    }

    fn list<T: std::str::FromStr<Err: std::fmt::Display>>(&mut self, name: &str) -> Result<Vec<T>> {
        one_or_many(self.0.remove(name).unwrap_or_default())
            .with_context(|| format!("the argument {name} is wrong"))
    }

    fn budget(&mut self, usual: usize) -> Result<usize> {
        Ok(self.take("budget")?.unwrap_or(usual).min(MAX_BUDGET))
    }

    fn finish(self) -> Result<()> {
        self.0
            .keys()
            .next()
            .map_or(Ok(()), |name| bail!("there is no argument {name:?}"))
    }
}

fn folder() -> Option<String> {
    paths::from_env("CLAUDE_PROJECT_DIR")
        .map(|folder| folder.to_string_lossy().into_owned())
        .or_else(app::working_dir)
}

fn session() -> Option<String> {
    std::env::var("CLAUDE_CODE_SESSION_ID")
        .ok()
        .filter(|id| !id.is_empty())
}

impl Tools {
    pub fn call(&mut self, name: &str, arguments: Map<String, Value>) -> Result<String> {
        self.workers
            .retain_mut(|worker| worker.try_wait().is_ok_and(|status| status.is_none()));
        let paths = Paths::find()?;
        let app = App {
            config: Config::load(&paths.config)?,
            store: Store::open(&paths.database, store::PATIENT)?,
            paths,
        };
        let arguments = Arguments(arguments);
        let stored = match name {
            "memory_search" => return self.search(&app, arguments),
            "memory_get" => return get(&app, arguments),
            "memory_context" => return brief(&app, &mut self.semantic, arguments),
            "memory_feedback" => return vote(&app, arguments),
            "memory_stats" => return stats(&app, arguments),
            "memory_capture" => capture(&app, arguments)?,
            "memory_remember" => remember(&app, arguments)?,
            name => bail!("there is no tool {name:?}"),
        };
        self.workers
            .extend(worker::start_if_needed(&app).unwrap_or_default());
        Ok(stored)
    }

    fn search(&mut self, app: &App, mut arguments: Arguments) -> Result<String> {
        let query: String = arguments.take("query")?.unwrap_or_default();
        let (recent, budget) = (arguments.take("recent")?, arguments.budget(SEARCH_BUDGET)?);
        let limit = recent
            .or(arguments.take("limit")?)
            .map_or(
                10,
                |limit: usize| if limit == 0 { 500 } else { limit.min(500) },
            );
        let (mode, min_similarity) = (
            arguments.take("mode")?.unwrap_or_default(),
            arguments
                .take("min_similarity")?
                .map(scope::share)
                .transpose()?,
        );
        let scope = Scope::deserialize(Value::Object(arguments.0)).context("a filter is wrong")?;
        let here = Audience::in_folder(&app.store, folder().as_deref())?.project;
        let (filter, notices) = scope.resolve(app, here)?;
        ensure!(notices.is_empty(), "{}", notices.join("; "));

        let request = search::Request {
            query: &query,
            filter,
            mode,
            limit,
            by_time: recent.is_some(),
            min_similarity,
        };
        let found = search::search(app, &mut self.semantic, &request)?;
        let entries = app
            .store
            .entries(&found.hits.iter().map(|hit| hit.id).collect::<Vec<_>>())?;
        if entries.is_empty() {
            return Ok("Nothing matches.".into());
        }
        let line = |entry: &Entry| {
            let snippet = snippet::snippet(&entry.text, &found.query, 200, str::to_string);
            let title = entry
                .title
                .as_deref()
                .filter(|title| !snippet.contains(text::head(title, 40)));
            format!(
                "{} {}{snippet}",
                citation(entry, here),
                title.map_or_else(String::new, |title| text::excerpt(title, 100) + ": ")
            )
        };
        let notices: String = found
            .notices
            .iter()
            .map(|notice| format!("\n({notice})"))
            .collect();
        Ok(within_budget(entries.iter().map(line).collect(), budget, "\n") + &notices)
    }
}

fn citation(entry: &Entry, here: Option<Id>) -> String {
    let project = entry
        .project
        .as_ref()
        .filter(|_| Some(entry.project_id) != here)
        .map(|name| format!("project {name}"));
    let agent = entry
        .agent
        .as_ref()
        .map(|agent| format!("agent {}", agent.id));
    let remarks: Vec<String> = project
        .into_iter()
        .chain(agent)
        .chain(entry.from_web.then(|| "after web content".into()))
        .collect();
    reference::citation(entry, &remarks)
}

/// Wraps as many of the parts as fit, and says how many do not.
fn within_budget(parts: Vec<String>, budget: usize, separator: &str) -> String {
    let mut left = budget.saturating_sub(text::tokens(&reference::wrap(
        "(100 more did not fit the budget.)",
    )));
    let mut kept = Vec::new();
    for part in parts.iter().map(|part| reference::inert(part)) {
        let cost = text::tokens(&part) + 2;
        if cost > left {
            kept.extend(
                (kept.is_empty() && left > 15).then(|| text::within_tokens(&part, left - 2)),
            );
            break;
        }
        left -= cost;
        kept.push(part);
    }
    let omitted = parts.len() - kept.len();
    kept.extend((omitted > 0).then(|| format!("({omitted} more did not fit the budget.)")));
    reference::wrap(&kept.join(separator))
}

/// Notes what the session has now seen, so that it is neither injected again nor captured as an echo.
fn note_shown<'a>(app: &App, entries: impl Iterator<Item = &'a Entry>) {
    let Some(session) = session() else { return };
    let memories: Vec<&Entry> = entries.filter(|entry| entry.kind.is_hashed()).collect();
    let record = |tx: &store::Tx| {
        memories.iter().try_for_each(|entry| {
            tx.record_injection(
                &session,
                "",
                entry.id,
                Moment::Asked,
                text::tokens(&entry.text),
            )
            .map(drop)
        })
    };
    let _ = (!memories.is_empty()).then(|| app.store.write_if_free(record));
}

fn get(app: &App, mut arguments: Arguments) -> Result<String> {
    let ids: Vec<Id> = arguments.list("ids")?;
    let (around, budget) = (
        arguments.take("context")?.unwrap_or(0usize).min(50),
        arguments.budget(GET_BUDGET)?,
    );
    arguments.finish()?;
    ensure!(
        (1..=100).contains(&ids.len()),
        "ids must list from 1 to 100 entries"
    );
    let (store, entries) = (&app.store, app.store.entries(&ids)?);
    if entries.is_empty() {
        curate::existing(store, ids[0])?;
    }
    let here = Audience::in_folder(store, folder().as_deref())?.project;
    let share = budget.saturating_sub(100) / entries.len();
    let mut parts = Vec::new();
    for entry in &entries {
        let mut neighbours = if around > 0 {
            store.entries(&store.messages_around(&entry.place, around)?)?
        } else {
            Vec::new()
        };
        neighbours.retain(|message| message.id != entry.id);
        let own_share = if neighbours.is_empty() {
            share
        } else {
            share / 2
        };
        let lists = [
            ("Files", &entry.files),
            ("Decisions", &entry.decisions),
            ("Commits", &entry.commits),
        ];
        let lists: String = lists
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(name, list)| format!("\n{name}: {}", list.join("; ")))
            .collect();
        let mut part = text::within_tokens(
            &format!("{}\n{}{lists}", citation(entry, here), entry.text),
            own_share.saturating_sub(4),
        );
        let each =
            (share.saturating_sub(text::tokens(&part)) / neighbours.len().max(1)).saturating_sub(4);
        for message in neighbours.iter().filter(|_| each > 25) {
            let side = if message.place.position < entry.place.position {
                "before"
            } else if message.place.position > entry.place.position {
                "after"
            } else {
                "source"
            };
            part += &format!(
                "\n  {}",
                text::within_tokens(
                    &format!(
                        "{side}: {} {}",
                        citation(message, here),
                        text::one_line(&message.text)
                    ),
                    each
                )
            );
        }
        parts.push(part);
    }
    parts.extend(
        ids.iter()
            .filter(|id| entries.iter().all(|entry| entry.id != **id))
            .map(|id| format!("There is no entry {id}.")),
    );
    feedback::record_use(
        store,
        &entries.iter().map(|entry| entry.id).collect::<Vec<_>>(),
    );
    note_shown(app, entries.iter());
    Ok(within_budget(parts, budget, "\n\n"))
}

fn brief(app: &App, semantic: &mut Semantic, mut arguments: Arguments) -> Result<String> {
    let query: String = arguments.take("query")?.unwrap_or_default();
    let budget = arguments.budget(app.config.recall.budget)?;
    arguments.finish()?;
    let audience = Audience::in_folder(&app.store, folder().as_deref())?;
    let projects = audience
        .project
        .into_iter()
        .chain([store::GLOBAL])
        .collect();
    let filter = store::Filter {
        projects,
        kinds: vec![Kind::Insight, Kind::Observation, Kind::Note],
        ..Default::default()
    };
    let found = search::search(
        app,
        semantic,
        &search::Request {
            query: &query,
            filter,
            limit: 4,
            ..Default::default()
        },
    )?;
    let near: Vec<Id> = found
        .hits
        .iter()
        .filter(|hit| hit.similarity >= Some(0.3))
        .map(|hit| hit.id)
        .collect();
    let occasion = if query.trim().is_empty() {
        Occasion::SessionStart
    } else {
        Occasion::Asked(&query, &near)
    };
    let picks = context::choose(app, &audience, &occasion, budget)?;
    note_shown(
        app,
        picks
            .iter()
            .filter(|pick| pick.line.is_ok())
            .map(|pick| &pick.entry),
    );
    Ok(context::text_of(&picks)
        .unwrap_or_else(|| "No memory fits. memory_search looks more widely.".into()))
}

fn stored(entries: &[(Entry, bool)]) -> Vec<String> {
    let line = |(entry, is_new): &(Entry, bool)| {
        format!(
            "{} #{} ({}).",
            if *is_new {
                "Stored as"
            } else {
                "Already stored as"
            },
            entry.id,
            entry.label()
        )
    };
    entries.iter().map(line).collect()
}

fn remember(app: &App, mut arguments: Arguments) -> Result<String> {
    let is_global = arguments.take("global")?.unwrap_or(false);
    let note = Note {
        text: arguments.need("text")?,
        class: arguments.take("type")?,
        tags: arguments.list("tags")?,
        replaces: arguments.take("replaces")?,
        folder: folder().filter(|_| !is_global),
        session: None,
    };
    arguments.finish()?;
    Ok(stored(&note::remember(app, &note)?).join("\n"))
}

fn capture(app: &App, mut arguments: Arguments) -> Result<String> {
    let (summary, tags, decisions): (Option<String>, Vec<String>, Vec<String>) = (
        arguments.take("summary")?,
        arguments.list("topics")?,
        arguments.list("decisions")?,
    );
    arguments.finish()?;
    let mut notes: Vec<(String, &str)> = summary
        .map(|text| (text, "session"))
        .into_iter()
        .chain(decisions.into_iter().map(|text| (text, "decision")))
        .collect();
    notes.retain(|(text, _)| !text.trim().is_empty());

    let folder = folder();
    let id = session().filter(|id| discover::is_current(app, id, folder.as_deref()));
    let (session, mut lines) = match capture::session(app, id.as_deref(), folder.as_deref()) {
        Ok((session, summary, tally)) => {
            // Topics need a note to hang on.
            if notes.is_empty() && !tags.is_empty() {
                notes.extend(
                    summary
                        .as_ref()
                        .map(|summary| (summary.text.clone(), "session")),
                );
            }
            let summary = summary.map(|summary| {
                reference::wrap(&format!(
                    "{} {}",
                    citation(&summary, Some(summary.project_id)),
                    summary.text
                ))
            });
            (
                Some(session),
                [format!(
                    "Captured the session; new: {}.",
                    tally.describe_new()
                )]
                .into_iter()
                .chain(summary)
                .collect(),
            )
        }
        // What Claude wrote is worth keeping even without a transcript.
        Err(error) if !notes.is_empty() => (
            None,
            vec![format!(
                "The session itself was not captured: {}",
                crate::log::describe(&error)
            )],
        ),
        Err(error) => return Err(error),
    };
    for (text, class) in notes {
        let note = Note {
            text,
            class: Some(class.into()),
            tags: tags.clone(),
            folder: folder.clone(),
            replaces: None,
            session: session.clone(),
        };
        lines.extend(stored(&note::remember(app, &note)?));
    }
    Ok(lines.join("\n"))
}

fn vote(app: &App, mut arguments: Arguments) -> Result<String> {
    let (id, helpful) = (arguments.need("id")?, arguments.need("helpful")?);
    arguments.finish()?;
    let entry = feedback::vote(&app.store, id, helpful)?;
    Ok(format!(
        "Noted. The quality of #{} is now {:.2}.",
        entry.id,
        entry.quality.unwrap_or(0.5)
    ))
}

fn stats(app: &App, arguments: Arguments) -> Result<String> {
    arguments.finish()?;
    let mut stats = serde_json::to_value(app.store.stats(&app.wanted_jobs())?)?;
    if let Some(fields) = stats.as_object_mut() {
        fields.retain(|name, value| value.is_number() || name == "by_type");
    }
    Ok(stats.to_string())
}
