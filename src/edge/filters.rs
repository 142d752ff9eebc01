//! Search's filters as people and agents give them. The command line and MCP share this one
//! definition.

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Result, ensure};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::domain::run::Verdict;
use crate::domain::time::{self, Edge, Millis};
use crate::domain::{AgentId, Kind, MemoryType, Producer, ProjectId, Role, SessionId};
use crate::project::{self, Project};
use crate::recall::lookup::{self, UnknownProject, UnknownType};
use crate::store::{Filter, Store};

/// Stands for a name that matches nothing, so that no entry passes for it.
const NO_PROJECT: ProjectId = ProjectId(-1);

#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[command(next_help_heading = "Filters")]
#[serde(default, deny_unknown_fields)]
pub struct Filters {
    /// A project's name, folder or remote
    #[arg(long, value_name = "NAME", conflicts_with = "all")]
    #[serde(deserialize_with = "one_or_many")]
    pub project: Vec<String>,
    /// Every project
    #[arg(long)]
    pub all: bool,
    /// insight, observation, summary, note, message, commit or command
    #[arg(long, value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    pub kind: Vec<Kind>,
    /// Such as decision, bugfix, discovery, preference, gotcha or session
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    #[serde(rename = "type", deserialize_with = "one_or_many")]
    pub memory_type: Vec<String>,
    /// Who wrote a memory: person, assistant, model, rule or import
    #[arg(long, value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    pub producer: Vec<Producer>,
    /// Commands that passed, or that failed
    #[arg(long, value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    pub outcome: Vec<Verdict>,
    /// The git branch at the time
    #[arg(long, value_name = "NAME")]
    #[serde(deserialize_with = "one_or_many")]
    pub branch: Vec<String>,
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
    /// 7d, yesterday, monday, "last week", "3 march", 2026-01-02 or a timestamp
    #[arg(long, value_name = "WHEN", value_parser = checked_time)]
    pub since: Option<String>,
    /// Like --since; a day, week or month counts to its end
    #[arg(long, value_name = "WHEN", value_parser = checked_time)]
    pub until: Option<String>,
    /// The least quality score, from 0 to 1
    #[arg(long, value_name = "SCORE", value_parser = parse_share)]
    pub min_quality: Option<f64>,
    /// Pinned entries only
    #[arg(long)]
    pub pinned: bool,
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
pub fn one_or_many<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => items.into_iter().map(parse_item).collect(),
        one => Ok(vec![parse_item(one)?]),
    }
}

fn parse_item<T: FromStr<Err: Display>, E: de::Error>(value: Value) -> Result<T, E> {
    match value {
        Value::String(text) => text.parse().map_err(E::custom),
        Value::Number(number) => number.to_string().parse().map_err(E::custom),
        other => Err(E::custom(format!(
            "expected a string or a list of them, not {other}"
        ))),
    }
}

fn checked_time(text: &str) -> Result<String> {
    time::parse_bound(text, Edge::Start)?;
    Ok(text.into())
}

pub fn check_share(value: f64) -> Result<()> {
    ensure!(
        (0.0..=1.0).contains(&value),
        "{value} is not between 0 and 1"
    );
    Ok(())
}

pub fn parse_share(text: &str) -> Result<f64> {
    let value = text.parse()?;
    check_share(value)?;
    Ok(value)
}

pub struct Resolved {
    pub filter: Filter,
    /// Nothing passes for these names, which is no error in a search.
    pub unknown_projects: Vec<UnknownProject>,
    /// The filter has the nearest type in the place of each that has one.
    unknown_types: Vec<UnknownType>,
}

impl Resolved {
    /// For callers who can tell of a mistake and go on.
    pub fn leniently(self, tell: impl Fn(String)) -> Filter {
        for unknown in self.unknown_projects {
            tell(unknown.to_string());
        }
        for unknown in self.unknown_types {
            match unknown.nearest {
                Some(_) => tell(format!("{unknown} Showing that.")),
                None => tell(unknown.to_string()),
            }
        }
        self.filter
    }

    /// For callers to whom an empty result would hide the mistake.
    pub fn strictly(self) -> Result<Filter> {
        let mut unknown: Vec<String> = self
            .unknown_projects
            .iter()
            .map(ToString::to_string)
            .collect();
        // A type that is like no other may be one that a later import brings.
        let mistyped = self.unknown_types.iter().filter(|it| it.nearest.is_some());
        unknown.extend(mistyped.map(ToString::to_string));
        ensure!(unknown.is_empty(), "{}", unknown.join("; "));
        Ok(self.filter)
    }
}

impl Filters {
    /// `here` is the project to keep to unless the filters say otherwise.
    pub fn resolve(&self, store: &Store, here: Option<ProjectId>) -> Result<Resolved> {
        let mut projects = Vec::new();
        let mut unknown_projects = Vec::new();
        for name in &self.project {
            let found = lookup::projects(store, name)?;
            if found.is_empty() {
                unknown_projects.push(UnknownProject::new(store, name)?);
                projects.push(NO_PROJECT);
            }
            projects.extend(found.iter().map(|row| row.id));
        }
        if let Some(here) = here
            && !self.says_where()
        {
            projects = vec![here, ProjectId::GLOBAL];
        }
        let (types, unknown_types) = self.types(store)?;
        let mut kinds = self.kind.clone();
        if kinds.is_empty() && !self.outcome.is_empty() {
            kinds.push(Kind::Command);
        }
        let filter = Filter {
            projects,
            kinds,
            outcomes: self.outcome.clone(),
            types,
            topics: self
                .topic
                .iter()
                .map(|topic| topic.trim().to_lowercase())
                .collect(),
            producers: self.producer.clone(),
            branches: self.branch.clone(),
            roles: self.role.clone(),
            files: self.file.iter().map(|path| stored_path(path)).collect(),
            sessions: self.sessions(store)?,
            since: bound(self.since.as_deref(), Edge::Start)?,
            until: bound(self.until.as_deref(), Edge::End)?,
            min_quality: self.least_quality()?,
            pinned_only: self.pinned,
            agents_only: self.agents || self.sidechains || !self.parent_session.is_empty(),
            agents: self.agent_ids(store)?,
        };
        Ok(Resolved {
            filter,
            unknown_projects,
            unknown_types,
        })
    }

    fn types(&self, store: &Store) -> Result<(Vec<MemoryType>, Vec<UnknownType>)> {
        let (mut types, mut unknown_types) = (Vec::new(), Vec::new());
        for name in &self.memory_type {
            let named = MemoryType::from_spelling(name);
            let unknown = UnknownType::check(store, &named)?;
            let nearest = unknown.as_ref().and_then(|it| it.nearest.clone());
            types.push(nearest.unwrap_or(named));
            unknown_types.extend(unknown);
        }
        Ok((types, unknown_types))
    }

    /// An id names its session or agent wherever that is.
    fn says_where(&self) -> bool {
        let names = [
            &self.project,
            &self.session,
            &self.parent_session,
            &self.agent_id,
        ];
        self.all || names.iter().any(|list| !list.is_empty())
    }

    fn sessions(&self, store: &Store) -> Result<Vec<SessionId>> {
        let mut sessions = Vec::new();
        for id in self.session.iter().chain(&self.parent_session) {
            sessions.extend(store.sessions_like(id)?);
            // An empty list would let everything pass, so an id that matches nothing stays in.
            sessions.push(id.as_str().into());
        }
        Ok(sessions)
    }

    fn agent_ids(&self, store: &Store) -> Result<Vec<AgentId>> {
        let mut agents = Vec::new();
        for id in &self.agent_id {
            agents.extend(store.agents_like(id)?);
            agents.push(id.as_str().into());
        }
        Ok(agents)
    }

    fn least_quality(&self) -> Result<Option<f64>> {
        let least = self.min_quality.unwrap_or(0.0);
        check_share(least)?;
        Ok((least > 0.0).then_some(least))
    }
}

fn bound(text: Option<&str>, edge: Edge) -> Result<Option<Millis>> {
    match text {
        Some(text) => Ok(Some(time::parse_bound(text, edge)?)),
        None => Ok(None),
    }
}

/// A path as memories name it: from the top of its checkout.
fn stored_path(path: &str) -> String {
    let checkout = match Path::new(path).parent() {
        Some(folder) if folder.is_absolute() => Project::of(&folder.to_string_lossy()).checkout,
        _ => None,
    };
    let relative = project::relative(path, checkout.as_deref()).replace('\\', "/");
    relative.trim_matches('/').to_string()
}
