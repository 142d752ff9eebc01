//! Search's filters as people and Claude give them. The command line and MCP share this one definition.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Deserializer};

use crate::app::App;
use crate::capture::note::spell_type;
use crate::domain::time::{self, Edge};
use crate::domain::{Id, Kind, Role};
use crate::project::{self, Project};
use crate::store::{Filter, GLOBAL, ProjectRow, Store};
use crate::text;

#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[command(next_help_heading = "Filters")]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    /// A project's name, folder or remote
    #[arg(long, value_name = "NAME", conflicts_with = "all")]
    #[serde(deserialize_with = "one_or_many")]
    pub project: Vec<String>,
    /// Every project
    #[arg(long)]
    pub all: bool,
    /// insight, observation, summary, note or message
    #[arg(long, value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    pub kind: Vec<Kind>,
    /// Such as decision, bugfix, discovery, preference, gotcha or session
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    #[serde(rename = "type", deserialize_with = "one_or_many")]
    pub class: Vec<String>,
    /// A topic or tag
    #[arg(long, value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    pub topic: Vec<String>,
    /// user or assistant
    #[arg(long, value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    pub role: Vec<Role>,
    /// A file or folder that a memory names
    #[arg(long, value_name = "PATH")]
    #[serde(deserialize_with = "one_or_many")]
    pub file: Vec<String>,
    /// A session's id, or its start
    #[arg(long, value_name = "ID")]
    #[serde(deserialize_with = "one_or_many")]
    pub session: Vec<String>,
    /// 7d, "2 weeks", yesterday, 2026-01-02 or a timestamp
    #[arg(long, value_name = "WHEN", value_parser = checked_time)]
    pub since: Option<String>,
    /// Like --since; a day counts to its end
    #[arg(long, value_name = "WHEN", value_parser = checked_time)]
    pub until: Option<String>,
    /// The least quality score, from 0 to 1
    #[arg(long, value_name = "SCORE", value_parser = parse_share)]
    pub min_quality: Option<f64>,
    /// Sub-agent work only
    #[arg(long)]
    pub agents: bool,
    /// The same as --agents
    #[arg(long)]
    pub sidechains: bool,
    /// One sub-agent's work, by its id or the start of that
    #[arg(long, value_name = "ID")]
    #[serde(deserialize_with = "one_or_many")]
    pub agent_id: Vec<String>,
    /// The work of that session's sub-agents
    #[arg(long, value_name = "ID")]
    #[serde(deserialize_with = "one_or_many")]
    pub parent_session: Vec<String>,
}

/// Models often give one value where a list is asked for.
pub fn one_or_many<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: std::fmt::Display>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    use serde_json::Value;
    let parse = |value: Value| match value {
        Value::String(text) => text.parse().map_err(serde::de::Error::custom),
        Value::Number(number) => number.to_string().parse().map_err(serde::de::Error::custom),
        other => Err(serde::de::Error::custom(format!(
            "expected a string or a list of them, not {other}"
        ))),
    };
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => items.into_iter().map(parse).collect(),
        one => parse(one).map(|one| vec![one]),
    }
}

fn checked_time(text: &str) -> Result<String> {
    time::parse_bound(text, Edge::Start).map(|_| text.into())
}

pub fn share(value: f64) -> Result<f64> {
    ensure!(
        (0.0..=1.0).contains(&value),
        "{value} is not between 0 and 1"
    );
    Ok(value)
}

pub fn parse_share(text: &str) -> Result<f64> {
    share(text.parse()?)
}

/// The projects that a name, a remote or a folder means.
pub fn projects_called(store: &Store, name: &str) -> Result<Vec<ProjectRow>> {
    let mut found = store.projects_named(name)?;
    if found.is_empty() && Path::new(name).is_dir() {
        let id =
            store.project_around(&Project::of(&std::path::absolute(name)?.to_string_lossy()))?;
        found.extend(
            store
                .projects()?
                .into_iter()
                .filter(|row| Some(row.id) == id),
        );
    }
    Ok(found)
}

pub fn no_such_project(store: &Store, name: &str) -> Result<String> {
    let mut names: Vec<String> = store
        .projects()?
        .into_iter()
        .map(|row| text::excerpt(&row.project.name, 60))
        .collect();
    names.dedup();
    names.sort_by_key(|known| strsim::levenshtein(known, name));
    names.truncate(8);
    let known = if names.is_empty() {
        "nothing is stored yet".into()
    } else {
        format!("the nearest are: {}", names.join(", "))
    };
    Ok(format!("there is no project {name:?}; {known}"))
}

/// The one session that an id or its start means.
pub fn one_session(store: &Store, id: &str) -> Result<String> {
    match store.sessions_like(id)?.as_slice() {
        [only] => Ok(only.clone()),
        [] => bail!("there is no session {id:?}; `afterword search --agent-tree` lists sessions"),
        several => bail!(
            "{} sessions start with {id:?}; give more of the id",
            several.len()
        ),
    }
}

impl Scope {
    /// `here` is the project to keep to unless the scope says otherwise. The notices are for
    /// names that match nothing; those make the result empty, which is no error.
    pub fn resolve(&self, app: &App, here: Option<Id>) -> Result<(Filter, Vec<String>)> {
        let store = &app.store;
        let (mut projects, mut notices) = (Vec::new(), Vec::new());
        for name in &self.project {
            let found = projects_called(store, name)?;
            notices.extend(
                found
                    .is_empty()
                    .then(|| no_such_project(store, name))
                    .transpose()?,
            );
            projects.extend(
                found
                    .iter()
                    .map(|row| row.id)
                    .chain(found.is_empty().then_some(-1)),
            );
        }
        // An id names its session or agent wherever that is.
        let is_by_id = !(self.session.is_empty()
            && self.parent_session.is_empty()
            && self.agent_id.is_empty());
        if let Some(here) = here.filter(|_| projects.is_empty() && !self.all && !is_by_id) {
            projects = vec![here, GLOBAL];
        }
        let expand = |ids: &[String],
                      like: fn(&Store, &str) -> Result<Vec<String>>|
         -> Result<Vec<String>> {
            let found: Vec<Vec<String>> = ids
                .iter()
                .map(|id| like(store, id))
                .collect::<Result<_>>()?;
            Ok([found.concat(), ids.to_vec()].concat())
        };
        let file = |path: &String| {
            let checkout = Path::new(path)
                .parent()
                .filter(|folder| folder.is_absolute())
                .and_then(|folder| Project::of(&folder.to_string_lossy()).checkout);
            project::relative(path, checkout.as_deref())
                .replace('\\', "/")
                .trim_matches('/')
                .to_string()
        };
        let bound = |text: &Option<String>, edge| {
            text.as_deref()
                .map(|text| time::parse_bound(text, edge))
                .transpose()
        };
        let filter = Filter {
            projects,
            kinds: self.kind.clone(),
            classes: self.class.iter().map(|class| spell_type(class)).collect(),
            topics: self
                .topic
                .iter()
                .map(|topic| topic.trim().to_lowercase())
                .collect(),
            roles: self.role.clone(),
            files: self.file.iter().map(file).collect(),
            sessions: expand(
                &[self.session.as_slice(), &self.parent_session].concat(),
                Store::sessions_like,
            )?,
            since: bound(&self.since, Edge::Start)?,
            until: bound(&self.until, Edge::End)?,
            min_quality: self
                .min_quality
                .map(share)
                .transpose()?
                .filter(|least| *least > 0.0),
            agents_only: self.agents || self.sidechains || !self.parent_session.is_empty(),
            agents: expand(&self.agent_id, Store::agents_like)?,
        };
        Ok((filter, notices))
    }
}
