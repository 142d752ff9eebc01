//! Counts of what is stored.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::Store;
use super::jobs::JobKind;
use crate::domain::{EntryId, Skipped};
use crate::paths::with_suffix;

type Counts = BTreeMap<String, i64>;

/// `stats --json`. The field names are a public interface.
#[derive(Debug, Serialize)]
pub struct Stats {
    pub projects: i64,
    pub sessions: i64,
    pub agents: i64,
    pub messages: i64,
    pub insights: i64,
    pub observations: i64,
    pub summaries: i64,
    pub notes: i64,
    pub pending_jobs: i64,
    pub parked_jobs: i64,
    pub vectors: i64,
    pub db_bytes: u64,
    /// The share of entries that come from sub-agents.
    pub agent_share: f64,
    pub duplicates_stopped: i64,
    pub merged: i64,
    pub by_type: BTreeMap<String, Counts>,
    pub by_topic: Counts,
    pub by_project: Counts,
    pub most_used: Vec<Used>,
    pub injections: i64,
    pub injected_tokens: i64,
    pub injections_by_moment: Counts,
    pub skipped_records: Skipped,
    pub commits: i64,
    pub commands: i64,
    pub remember: RememberRate,
}

/// The `★ Remember` lines in the sessions that were asked for them.
#[derive(Debug, Serialize)]
pub struct RememberRate {
    pub turns: i64,
    pub lines: i64,
    pub lines_per_100_turns: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Used {
    pub id: EntryId,
    pub title: Option<String>,
    pub usage_count: i64,
}

const MOST_USED: i64 = 5;

impl Store {
    fn counts(&self, sql: &str) -> Result<Counts> {
        let rows = self.rows(sql, [], |row| row.try_into())?;
        Ok(rows.into_iter().collect())
    }

    fn counts_by_type(&self) -> Result<BTreeMap<String, Counts>> {
        let typed = "SELECT kind, type, count(*) FROM entries
                     WHERE type IS NOT NULL AND merged_into IS NULL GROUP BY 1, 2";
        let mut by_kind: BTreeMap<String, Counts> = BTreeMap::new();
        self.each(typed, [], |row| {
            let (kind, memory_type, count) = row.try_into()?;
            by_kind.entry(kind).or_default().insert(memory_type, count);
            Ok(())
        })?;
        Ok(by_kind)
    }

    fn most_used(&self) -> Result<Vec<Used>> {
        let most_used = "
            SELECT e.id, e.title, count(*) FROM events v JOIN entries e ON e.id = v.entry_id
            WHERE v.kind = 'use' AND e.kind != 'message'
            GROUP BY e.id ORDER BY 3 DESC, max(v.at) DESC LIMIT ?";
        self.rows(most_used, [MOST_USED], |row| {
            Ok(Used {
                id: row.get(0)?,
                title: row.get(1)?,
                usage_count: row.get(2)?,
            })
        })
    }

    pub fn remember_rate(&self) -> Result<RememberRate> {
        let asked = "SELECT s.id FROM meta m JOIN sessions s ON s.key = substr(m.key, 7)
                     WHERE m.key GLOB 'asked:*'";
        let turns = format!(
            "SELECT count(*) FROM turns
             WHERE session_id IN ({asked}) AND agent IS NULL AND level != 'nothing' AND NOT sealed"
        );
        let lines = format!(
            "SELECT count(*) FROM sightings WHERE session_id IN ({asked})
             AND producer = 'assistant' AND content ->> 'kind' = 'observation'"
        );
        let (turns, lines) = (self.number(&turns, [])?, self.number(&lines, [])?);
        let rate = (1000.0 * lines as f64 / turns as f64).round() / 10.0;
        Ok(RememberRate {
            turns,
            lines,
            lines_per_100_turns: (turns > 0).then_some(rate),
        })
    }

    fn bytes_on_disk(&self) -> u64 {
        let files = ["", "-wal"].map(|suffix| std::fs::metadata(with_suffix(&self.path, suffix)));
        files.into_iter().flatten().map(|file| file.len()).sum()
    }

    /// Only jobs of the `wanted` kinds count as pending.
    pub fn stats(&self, wanted: &[JobKind]) -> Result<Stats> {
        let count = |sql: &str| self.number(sql, []);
        let kinds = self.counts("SELECT kind, count(*) FROM entries GROUP BY kind")?;
        let merged = self.counts(
            "SELECT kind, count(*) FROM entries WHERE merged_into IS NOT NULL GROUP BY kind",
        )?;
        let of_kind = |kind: &str| kinds.get(kind).unwrap_or(&0) - merged.get(kind).unwrap_or(&0);
        let repeats = count(
            "SELECT count(*) - count(DISTINCT entry_id) FROM sightings
             WHERE entry_id NOT IN (SELECT id FROM entries WHERE kind = 'command')",
        )?;
        let copies = count("SELECT count(*) - count(DISTINCT record) FROM marks")?;
        let from_agents =
            count("SELECT count(*) FROM entries WHERE agent IS NOT NULL AND kind != 'command'")?;
        let from_all = kinds.values().sum::<i64>() - of_kind("command");
        let agent_share = from_agents as f64 / from_all.max(1) as f64;
        let mut pending_jobs = 0;
        for kind in wanted {
            pending_jobs += self.pending_jobs(*kind)?;
        }
        Ok(Stats {
            projects: count("SELECT count(DISTINCT project_id) FROM entries WHERE project_id")?,
            sessions: count("SELECT count(DISTINCT session_id) FROM entries")?,
            agents: count("SELECT count(*) FROM agents")?,
            messages: of_kind("message"),
            insights: of_kind("insight"),
            observations: of_kind("observation"),
            summaries: of_kind("summary"),
            notes: of_kind("note"),
            pending_jobs,
            parked_jobs: self.parked_jobs()?.iter().map(|(_, jobs, _)| jobs).sum(),
            vectors: count("SELECT count(*) FROM vectors")?,
            db_bytes: self.bytes_on_disk(),
            agent_share: (agent_share * 1000.0).round() / 1000.0,
            duplicates_stopped: repeats + copies + merged.values().sum::<i64>(),
            merged: merged.values().sum(),
            by_type: self.counts_by_type()?,
            by_topic: self.counts(
                "SELECT t.value, count(*) FROM entries e, json_each(e.topics) t
                 WHERE merged_into IS NULL GROUP BY 1",
            )?,
            by_project: self.counts(
                "SELECT iif(p.id = 0, '(global)', name), count(*)
                 FROM entries JOIN projects p ON p.id = project_id
                 WHERE kind != 'command' GROUP BY 1",
            )?,
            most_used: self.most_used()?,
            injections: count("SELECT count(*) FROM injections WHERE moment != 'asked'")?,
            injected_tokens: count("SELECT sum(tokens) FROM injections WHERE moment != 'asked'")?,
            injections_by_moment: self.counts(
                "SELECT moment, count(*) FROM injections WHERE moment != 'asked' GROUP BY 1",
            )?,
            skipped_records: self.skipped_records()?,
            commits: of_kind("commit"),
            commands: of_kind("command"),
            remember: self.remember_rate()?,
        })
    }
}
