//! Search's filters, as SQL.

use anyhow::Result;
use rusqlite::params_from_iter;
use rusqlite::types::Value;
use serde::Serialize;

use super::Store;
use super::curation::QUALITY;
use crate::domain::{Id, Kind, Role, time::Millis};

/// An entry passes if it meets every field that is set. Any one value of a list will do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub projects: Vec<Id>,
    pub kinds: Vec<Kind>,
    pub classes: Vec<String>,
    pub topics: Vec<String>,
    pub roles: Vec<Role>,
    pub files: Vec<String>,
    pub sessions: Vec<String>,
    pub since: Option<Millis>,
    pub until: Option<Millis>,
    pub min_quality: Option<f64>,
    pub agents_only: bool,
    pub agents: Vec<String>,
}

/// A condition on the entry `e`, with its parameters.
#[derive(Default)]
pub(super) struct Condition {
    pub sql: String,
    pub values: Vec<Value>,
}

impl Condition {
    /// `$` in `sql` stands for the value.
    fn and(&mut self, sql: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.values.push(value.into());
            self.sql += &format!(
                " AND ({})",
                sql.replace('$', &format!("?{}", self.values.len()))
            );
        }
    }

    /// `@` in `sql` stands for the list, as a subquery with the column `value`.
    fn any(&mut self, sql: &str, list: &[impl Serialize]) {
        let json = serde_json::to_string(list)
            .ok()
            .filter(|_| !list.is_empty());
        self.and(&sql.replace('@', "(SELECT value FROM json_each($))"), json);
    }
}

impl Filter {
    pub(super) fn condition(&self) -> Condition {
        let mut all = Condition {
            sql: "1".into(),
            values: Vec::new(),
        };
        // Naming every project lets a filter by kind or type use the same narrow index.
        if self.projects.is_empty()
            && !(self.kinds.is_empty() && self.classes.is_empty())
            && self.sessions.is_empty()
        {
            all.sql += " AND e.project_id IN (SELECT id FROM projects)";
        }
        all.any("e.project_id IN @", &self.projects);
        all.any("e.kind IN @", &self.kinds);
        all.any("e.type IN @", &self.classes);
        all.any("e.role IN @", &self.roles);
        all.any(
            "e.topics IS NOT NULL AND EXISTS (SELECT 1 FROM json_each(e.topics) t WHERE t.value IN @)",
            &self.topics,
        );
        all.any(
            "e.kind != 'message' AND EXISTS (
                SELECT 1 FROM @ w, (SELECT value FROM json_each(e.files) UNION ALL SELECT value FROM json_each(e.detail -> 'files_read')) f
                WHERE instr('/' || f.value || '/', '/' || w.value || '/'))",
            &self.files,
        );
        // A fork holds copies of records that another session owns, and a memory may be said in several.
        all.any(
            "e.id IN (
                SELECT m.id FROM sessions s JOIN marks k ON k.session_id = s.id JOIN entries m ON m.key = k.record WHERE s.key IN @
                UNION ALL SELECT entry_id FROM sessions s JOIN sightings ON session_id = s.id WHERE s.key IN @
                UNION ALL SELECT m.id FROM sessions s JOIN entries m ON m.session_id = s.id WHERE m.kind = 'summary' AND s.key IN @)",
            &self.sessions,
        );
        all.and("e.created_at >= $", self.since);
        all.and("e.created_at <= $", self.until);
        all.and(&format!("coalesce({QUALITY}, 0) >= $"), self.min_quality);
        all.any("e.agent IN @", &self.agents);
        if self.agents_only {
            all.sql += " AND e.agent > ''";
        }
        all
    }
}

impl Store {
    /// The agent with this id, or else those whose ids start with it.
    pub fn agents_like(&self, id: &str) -> Result<Vec<String>> {
        let found: Vec<String> = self.column(
            "SELECT DISTINCT key FROM agents WHERE instr(key, ?) = 1 ORDER BY key",
            [id],
        )?;
        Ok(if found.first().is_some_and(|first| first == id) {
            vec![id.into()]
        } else {
            found
        })
    }

    /// The ids that pass, in no order.
    pub fn filtered(&self, filter: &Filter) -> Result<Vec<Id>> {
        let Condition { sql, values } = filter.condition();
        self.column(
            &format!("SELECT id FROM entries e WHERE {sql}"),
            params_from_iter(values),
        )
    }

    /// The newest entries that pass, with its keeper in place of one that was merged. A `limit` of 0 is none.
    pub fn newest_filtered(&self, filter: &Filter, limit: usize) -> Result<Vec<Id>> {
        let Condition { sql, values } = filter.condition();
        let limit = i64::try_from(limit)
            .ok()
            .filter(|limit| *limit > 0)
            .unwrap_or(-1);
        let newest = format!(
            "SELECT id FROM (
                SELECT * FROM (SELECT id, created_at FROM entries e
                    WHERE {sql} AND id NOT IN (SELECT id FROM entries WHERE merged_into IS NOT NULL)
                    ORDER BY created_at DESC, id DESC LIMIT {limit})
                UNION SELECT id, created_at FROM entries WHERE id IN (
                    SELECT merged_into FROM entries e INDEXED BY entries_by_keeper WHERE merged_into IS NOT NULL AND {sql})
             ) ORDER BY created_at DESC, id DESC LIMIT {limit}"
        );
        self.column(&newest, params_from_iter(values))
    }

    /// The sessions that have an entry that passes, the one last active first.
    pub fn sessions_filtered(&self, filter: &Filter) -> Result<Vec<String>> {
        let Condition { sql, values } = filter.condition();
        let sessions = format!(
            "SELECT s.key FROM entries e JOIN sessions s ON s.id = e.session_id WHERE {sql} GROUP BY s.id ORDER BY max(created_at) DESC"
        );
        self.column(&sessions, params_from_iter(values))
    }
}
