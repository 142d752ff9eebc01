//! Search's filters, as SQL.

use anyhow::Result;
use rusqlite::params_from_iter;
use rusqlite::types::Value;
use serde::Serialize;

use super::Store;
use super::curation::QUALITY;
use super::sql;
use crate::domain::run::Verdict;
use crate::domain::time::Millis;
use crate::domain::{AgentId, EntryId, Kind, MemoryType, Producer, ProjectId, Role, SessionId};

/// An entry passes if it meets every field that is set. Any one value of a list will do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub projects: Vec<ProjectId>,
    pub kinds: Vec<Kind>,
    pub types: Vec<MemoryType>,
    pub producers: Vec<Producer>,
    pub outcomes: Vec<Verdict>,
    pub branches: Vec<String>,
    pub topics: Vec<String>,
    pub roles: Vec<Role>,
    pub files: Vec<String>,
    pub sessions: Vec<SessionId>,
    pub since: Option<Millis>,
    pub until: Option<Millis>,
    pub min_quality: Option<f64>,
    pub pinned_only: bool,
    pub agents_only: bool,
    pub agents: Vec<AgentId>,
}

const HAS_TOPIC: &str = "
    e.topics IS NOT NULL AND EXISTS (SELECT 1 FROM json_each(e.topics) t WHERE t.value IN @)";

const IS_ON_BRANCH: &str = "e.turn_id IN (SELECT id FROM turns WHERE facts ->> 'branch' IN @)";

const NAMES_FILE: &str = "
    e.kind != 'message' AND EXISTS (
        SELECT 1 FROM @ wanted, (
            SELECT value FROM json_each(e.files)
            UNION ALL SELECT value FROM json_each(e.detail -> 'files_read')
        ) named
        WHERE instr('/' || named.value || '/', '/' || wanted.value || '/'))";

/// A fork holds copies of records that another session owns, and a memory may be said in several.
const IS_IN_SESSION: &str = "
    e.id IN (
        SELECT m.id FROM sessions s JOIN marks k ON k.session_id = s.id
                                    JOIN entries m ON m.key = k.record WHERE s.key IN @
        UNION ALL
        SELECT entry_id FROM sessions s JOIN sightings ON session_id = s.id WHERE s.key IN @
        UNION ALL
        SELECT m.id FROM sessions s JOIN entries m ON m.session_id = s.id
        WHERE m.kind = 'summary' AND s.key IN @)";

/// A condition on the entry `e`, with its parameters.
pub(super) struct Condition {
    pub sql: String,
    pub values: Vec<Value>,
}

impl Condition {
    /// `#` in `sql` stands for the value.
    fn and(&mut self, sql: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.values.push(value.into());
            let parameter = format!("?{}", self.values.len());
            self.sql += &format!(" AND ({})", sql.replace('#', &parameter));
        }
    }

    /// `@` in `sql` stands for the list, as a subquery with the column `value`.
    fn any(&mut self, sql: &str, list: &[impl Serialize]) {
        if !list.is_empty() {
            let sql = sql.replace('@', "(SELECT value FROM json_each(#))");
            self.and(&sql, serde_json::to_string(list).ok());
        }
    }
}

impl Filter {
    /// Whether a search is to leave out the kinds that are not among [`Kind::USUAL`].
    pub fn means_usual_kinds(&self) -> bool {
        self.kinds.is_empty() && !self.types.contains(&MemoryType::PullRequest) && !self.pinned_only
    }

    pub(super) fn condition(&self) -> Condition {
        let mut all = Condition {
            sql: "1".into(),
            values: Vec::new(),
        };
        // Naming every project lets a filter by kind or type use the same narrow index.
        let is_by_kind = !self.kinds.is_empty() || !self.types.is_empty();
        if is_by_kind && self.projects.is_empty() && self.sessions.is_empty() {
            all.sql += " AND e.project_id IN (SELECT id FROM projects)";
        }
        all.any("e.project_id IN @", &self.projects);
        all.any("e.kind IN @", &self.kinds);
        all.any("e.type IN @", &self.types);
        all.any("e.producer IN @", &self.producers);
        all.any("e.detail ->> 'outcome' IN @", &self.outcomes);
        all.any(IS_ON_BRANCH, &self.branches);
        all.any("e.role IN @", &self.roles);
        all.any(HAS_TOPIC, &self.topics);
        all.any(NAMES_FILE, &self.files);
        all.any(IS_IN_SESSION, &self.sessions);
        all.and("e.created_at >= #", self.since);
        all.and("e.created_at <= #", self.until);
        all.and(&format!("coalesce({QUALITY}, 0) >= #"), self.min_quality);
        all.any("e.agent IN @", &self.agents);
        if self.pinned_only {
            all.sql += " AND e.pinned";
        }
        if self.agents_only {
            all.sql += " AND e.agent > ''";
        }
        all
    }
}

impl Store {
    /// Visits the ids that pass, in no order.
    pub fn each_filtered(&self, filter: &Filter, mut visit: impl FnMut(EntryId)) -> Result<()> {
        let Condition { sql, values } = filter.condition();
        let passing = format!("SELECT id FROM entries e WHERE {sql}");
        self.each(&passing, params_from_iter(values), |row| {
            visit(row.get(0)?);
            Ok(())
        })
    }

    /// The newest entries that a search lists, with its keeper in place of one that was merged.
    pub fn newest_filtered(&self, filter: &Filter, limit: usize) -> Result<Vec<EntryId>> {
        let mut condition = filter.condition();
        if filter.means_usual_kinds() {
            condition.any("+e.kind IN @", &Kind::USUAL);
        }
        let Condition { sql, values } = condition;
        let limit = sql::limit(limit);
        let newest = format!(
            "SELECT id FROM (
                SELECT * FROM (
                    SELECT id, created_at FROM entries e WHERE {sql}
                    AND id NOT IN (SELECT id FROM entries WHERE merged_into IS NOT NULL)
                    ORDER BY created_at DESC, id DESC LIMIT {limit})
                UNION SELECT id, created_at FROM entries WHERE id IN (
                    SELECT merged_into FROM entries e INDEXED BY entries_by_keeper
                    WHERE merged_into IS NOT NULL AND {sql})
             ) ORDER BY created_at DESC, id DESC LIMIT {limit}"
        );
        self.column(&newest, params_from_iter(values))
    }

    pub fn stored_types(&self) -> Result<Vec<MemoryType>> {
        let types = "SELECT DISTINCT type FROM entries WHERE type IS NOT NULL ORDER BY 1";
        self.column(types, [])
    }

    /// The sessions that have an entry that passes, the one last active first.
    pub fn sessions_filtered(&self, filter: &Filter) -> Result<Vec<SessionId>> {
        let Condition { sql, values } = filter.condition();
        let sessions = format!(
            "SELECT s.key FROM entries e JOIN sessions s ON s.id = e.session_id WHERE {sql}
             GROUP BY s.id ORDER BY max(created_at) DESC"
        );
        self.column(&sessions, params_from_iter(values))
    }
}
