//! Makes the salvaged rows a consistent store again.

use anyhow::Result;

use crate::domain::{EntryId, HostName, Producer, ProjectId, RecordKey};
use crate::project::base_name;
use crate::store::{Job, ProjectEvidence, Tx};

/// Columns that refer to a row without a foreign key. Its id would be given to another.
const LOOSE_REFERENCES: [(&str, &str, &str); 7] = [
    ("entries", "session_id", "sessions"),
    ("entries", "turn_id", "turns"),
    ("entries", "stream_id", "streams"),
    ("sightings", "session_id", "sessions"),
    ("sightings", "turn_id", "turns"),
    ("actions", "stream_id", "streams"),
    ("turns", "previous_id", "turns"),
];

/// SQL for what an index still knows of a column of the row `r`.
fn remnant(column: &str) -> String {
    format!("(SELECT value FROM remnants WHERE (source, id, name) = (r.source, r.id, '{column}'))")
}

impl Tx<'_> {
    /// Stands in for lost projects, sessions, transcripts and turns, so that all that refers to
    /// them can stay. With `seals_turns`, any lost turn may have been typed in mode `off`.
    pub(super) fn rebuild_parents(&self, seals_turns: bool) -> Result<()> {
        let (project, session) = (remnant("project_id"), remnant("session_id"));
        let sessions = format!(
            "INSERT OR IGNORE INTO sessions (id, key, host, project_id, evidence)
             SELECT id, value, ?, coalesce({project}, 0), ?
             FROM remnants r WHERE source = 'sessions' AND name = 'key'"
        );
        let evidence = ProjectEvidence::Payload as i64;
        self.run(&sessions, (HostName::default().to_string(), evidence))?;

        let streams = format!(
            "INSERT OR IGNORE INTO streams (id, key, path)
             SELECT id, value, {} FROM remnants r WHERE source = 'streams' AND name = 'key'",
            remnant("path")
        );
        self.run(&streams, [])?;

        let turns = format!(
            "INSERT OR IGNORE INTO turns (id, key, session_id, agent, started_at, follows, level,
                                          textless, sealed, opened_at)
             SELECT id, value, {session}, {}, {}, {}, iif(opened IS NULL, 'nothing', 'everything'),
                    opened IS NULL, ?, coalesce(opened, 1 << 50)
             FROM (SELECT *, (SELECT min(opened_at) FROM entries
                              WHERE turn_id = remnants.id AND kind = 'message') AS opened
                   FROM remnants WHERE source = 'turns' AND name = 'key') r",
            remnant("agent"),
            remnant("started_at"),
            remnant("follows"),
        );
        self.run(&turns, [seals_turns])?;
        self.rebuild_projects()
    }

    fn rebuild_projects(&self) -> Result<()> {
        let global = "INSERT OR IGNORE INTO projects (id, name) VALUES (0, '')";
        self.run(global, [])?;
        let lost = "SELECT project_id FROM entries UNION SELECT project_id FROM sessions
                    UNION SELECT project_id FROM tombstones EXCEPT SELECT id FROM projects";
        for id in self.column::<ProjectId>(lost, [])? {
            let alias = |scheme: &str| {
                let find = "SELECT substr(alias, length(?2) + 1) FROM project_aliases
                            WHERE project_id = ?1 AND alias GLOB ?2 || '*'";
                self.value::<String>(find, (id, scheme))
            };
            let (root, remote) = (alias("path:")?, alias("remote:")?);
            let name = match root.clone().or(remote.clone()).or(alias("name:")?) {
                Some(known) => base_name(&known).to_string(),
                None => format!("recovered-{id}"),
            };
            let add = "INSERT INTO projects (id, name, root, remote) VALUES (?, ?, ?, ?)";
            self.run(add, (id, name, root, remote))?;
        }
        let unnamed = "SELECT id FROM projects EXCEPT SELECT project_id FROM project_aliases";
        for id in self.column::<ProjectId>(unnamed, [])? {
            if id != ProjectId::GLOBAL
                && let Some(project) = self.project(id)?
            {
                self.learn(id, &project)?;
            }
        }
        Ok(())
    }

    /// Does for every lost row what deleting it would have done. Returns the tables that this took
    /// rows from, once for each row.
    pub(super) fn drop_orphans(&self) -> Result<Vec<String>> {
        let keys = "
            SELECT t.name, k.\"from\", k.\"table\", k.on_delete = 'SET NULL'
            FROM pragma_table_list t, pragma_foreign_key_list(t.name) k
            WHERE t.schema = 'main' AND k.seq = 0";
        let mut references: Vec<(String, String, String, bool)> =
            self.rows(keys, [], |row| row.try_into())?;
        for (table, column, parent) in LOOSE_REFERENCES {
            references.push((table.into(), column.into(), parent.into(), true));
        }
        let mut dropped = Vec::new();
        loop {
            let before = dropped.len();
            for (table, column, parent, is_optional) in &references {
                let is_orphan = format!("{column} NOT IN (SELECT rowid FROM {parent})");
                if *is_optional {
                    let clear = format!("UPDATE {table} SET {column} = NULL WHERE {is_orphan}");
                    self.run(&clear, [])?;
                } else {
                    let drop = format!("DELETE FROM {table} WHERE {is_orphan} RETURNING '{table}'");
                    dropped.extend(self.column::<String>(&drop, [])?);
                }
            }
            if dropped.len() == before {
                return Ok(dropped);
            }
        }
    }

    /// Damage inside a value leaves a record that is well formed, and that nothing can read.
    /// Returns the tables that this took rows from, once for each row.
    pub(super) fn drop_garbled(&self) -> Result<Vec<String>> {
        let garbled = "DELETE FROM sightings WHERE NOT (json_valid(place) AND json_valid(content))
                       RETURNING 'sightings'";
        let mut dropped: Vec<String> = self.column(garbled, [])?;
        for id in self.column::<EntryId>("SELECT id FROM entries", [])? {
            if self.stored(id).is_err() {
                self.run("DELETE FROM entries WHERE id = ?", [id])?;
                dropped.push("entries".into());
            }
        }
        self.connection.execute_batch(
            "UPDATE turns SET facts = NULL WHERE NOT json_valid(facts);
             UPDATE streams SET skipped = NULL WHERE NOT json_valid(skipped);
             UPDATE streams SET cursor = NULL, length = NULL WHERE NOT json_valid(cursor)",
        )?;
        Ok(dropped)
    }

    /// An id is never reused, not even that of a lost entry.
    pub(super) fn keep_ids_unique(&self) -> Result<()> {
        Ok(self.connection.execute_batch(
            "CREATE TEMP TABLE sequences AS
             SELECT name, max(seq) FROM (SELECT name, seq FROM sqlite_sequence
                 UNION ALL SELECT source, max(id) FROM remnants WHERE source = 'entries'
                 UNION ALL SELECT 'entries', max(id) FROM entries
                 UNION ALL SELECT 'vectors', max(id) FROM vectors)
             WHERE seq IS NOT NULL GROUP BY name;
             DELETE FROM sqlite_sequence;
             INSERT INTO sqlite_sequence SELECT * FROM sequences",
        )?)
    }

    /// Without its tombstone, a forgotten message would come back from its transcript.
    pub(super) fn seal_all_turns(&self) -> Result<()> {
        self.run("UPDATE turns SET sealed = 1 WHERE NOT sealed", [])
    }

    /// Makes the text indexes and the turns' documents, when the transaction commits at the latest.
    pub(super) fn rebuild_indexes(&self) -> Result<()> {
        let with_content = "SELECT name FROM sqlite_schema
                            WHERE sql LIKE 'CREATE VIRTUAL TABLE%fts5%content_rowid%'";
        for index in self.column::<String>(with_content, [])? {
            let rebuild = format!("INSERT INTO {index} ({index}) VALUES ('rebuild')");
            self.run(&rebuild, [])?;
        }
        Ok(self.connection.execute_batch(
            "DELETE FROM index_changes;
             UPDATE projects SET turn_documents = 0;
             INSERT OR IGNORE INTO stale_turns SELECT id FROM turns",
        )?)
    }

    /// A memory lives by its sightings: `forget` and `export` go by them.
    pub(super) fn restore_sightings(&self) -> Result<()> {
        let unseen = "SELECT id FROM entries WHERE hash IS NOT NULL
                      EXCEPT SELECT entry_id FROM sightings";
        let indexed = format!(
            "SELECT {} FROM remnants r WHERE (source, name, value) = ('sightings', 'entry_id', ?)
             ORDER BY {}",
            remnant("record"),
            remnant("at")
        );
        let by_value = "CREATE INDEX temp.remnants_by_value ON remnants (source, name, value)";
        self.run(by_value, [])?;
        for id in self.column::<EntryId>(unseen, [])? {
            let Some(mut memory) = self.stored(id)? else {
                continue;
            };
            let known = self.value(&indexed, [id])?;
            memory.place.record = match (known, &memory.place.uuid) {
                (Some(record), _) => record,
                (None, Some(uuid)) => uuid.as_str().into(),
                _ => RecordKey::synthetic(&[&memory.place.at.to_string(), &id.to_string()]),
            };
            // Format 1 knew the producer only from the sightings.
            let producer = &mut memory.content.producer;
            producer.get_or_insert(Producer::Rule);
            self.add_sighting(memory.project, &memory.content, &memory.place)?;
        }
        Ok(())
    }

    pub(super) fn queue_lost_vectors(&self) -> Result<()> {
        let bare = "SELECT id, created_at FROM entries
                    WHERE kind != 'command' AND id NOT IN (SELECT entry_id FROM vectors)
                      AND id NOT IN (SELECT target FROM jobs WHERE kind = 'embed')";
        for (id, at) in self.rows(bare, [], |row| row.try_into())? {
            self.queue(Job::Embed(id), at)?;
        }
        Ok(())
    }
}
