//! Which parts of the store have changed since each remote was last sent them.
//!
//! Triggers keep the list. They exist only while there is a remote, so that a store that never
//! syncs does not pay for them. `repair` loses them, and the next sync then compares everything.

use anyhow::Result;

use super::sql::stored_by_name;
use super::{Store, Tx};
use crate::domain::{RemoteId, named_enum};

/// A run of 2 to the power of this many entry ids shares a part.
pub(super) const ID_BITS: u32 = 8;
/// So does a span of tombstones' times, of about an hour.
pub(super) const TIME_BITS: u32 = 22;

named_enum! {
    /// A team is sent memories, and the person's own remote all the others.
    PartKind {
        /// By the session's row id.
        Session = "session",
        /// What belongs to no session, by a run of entry ids.
        Notes = "notes",
        /// By a run of entry ids.
        Curation = "curation",
        /// By a span of time.
        Tombstones = "tombstones",
        /// By `KIND/HASH`.
        Memory = "memory",
    }
}
stored_by_name!(PartKind);

pub struct Unsent {
    pub kind: PartKind,
    pub key: String,
    /// Only what came from the remote has changed it, so the remote lacks none of it.
    pub is_echo: bool,
}

/// A table whose rows belong to parts.
struct Source {
    name: &'static str,
    table: &'static str,
    /// The changes that matter.
    events: &'static [&'static str],
    /// The kind and key of a row's part, where `ROW` is the row. A null key stands for none.
    part: &'static str,
}

const ANY_CHANGE: &[&str] = &["INSERT", "UPDATE", "DELETE"];

#[rustfmt::skip]
const SOURCES: [Source; 13] = [
    Source { name: "session", table: "sessions",
        events: &["UPDATE OF host, project_id, moved_at"],
        part: "'session', ROW.id" },
    Source { name: "turn", table: "turns", events: ANY_CHANGE,
        part: "'session', ROW.session_id" },
    Source { name: "agent", table: "agents", events: ANY_CHANGE,
        part: "'session', ROW.session_id" },
    Source { name: "mark", table: "marks", events: &["INSERT"],
        part: "'session', ROW.session_id" },
    Source { name: "action", table: "actions", events: ANY_CHANGE,
        part: "'session', (SELECT session_id FROM turns WHERE id = ROW.turn_id)" },
    Source { name: "distilled", table: "distilled", events: &["INSERT"],
        part: "'session', (SELECT session_id FROM entries WHERE id = ROW.entry_id)" },
    Source { name: "keyed", table: "entries",
        events: &["INSERT", "UPDATE OF text, project_id", "DELETE"],
        part: "iif(ROW.session_id IS NULL, 'notes', 'session'),
               iif(ROW.key IS NULL, NULL, coalesce(ROW.session_id, ROW.id >> ID_BITS))" },
    Source { name: "sighting", table: "sightings", events: ANY_CHANGE,
        part: "iif(ROW.session_id IS NULL, 'notes', 'session'),
               coalesce(ROW.session_id, ROW.entry_id >> ID_BITS)" },
    Source { name: "curation", table: "entries",
        events: &["UPDATE OF pinned_at, merged_into, merged_at, replaced_by, replaced_at"],
        part: "'curation', ROW.id >> ID_BITS" },
    Source { name: "feedback", table: "events", events: &["INSERT", "DELETE"],
        part: "'curation', ROW.entry_id >> ID_BITS" },
    Source { name: "link", table: "links", events: ANY_CHANGE,
        part: "'curation', ROW.newer >> ID_BITS" },
    Source { name: "tombstone", table: "tombstones", events: ANY_CHANGE,
        part: "'tombstones', iif(ROW.local, NULL, ROW.at >> TIME_BITS)" },
    Source { name: "memory", table: "entries", events: ANY_CHANGE,
        part: "'memory', iif(ROW.kind = 'command', NULL, ROW.kind || '/' || ROW.hash)" },
];

/// The kind and key of each part that has something of the entries `e` for which `WHICH` holds.
const PARTS_OF_ENTRIES: &str = "
    SELECT iif(s.session_id IS NULL, 'notes', 'session'), coalesce(s.session_id, e.id >> ID_BITS)
    FROM entries e JOIN sightings s ON s.entry_id = e.id WHERE WHICH
    UNION SELECT 'notes', e.id >> ID_BITS FROM entries e
    WHERE WHICH AND e.key IS NOT NULL AND e.session_id IS NULL
    UNION SELECT 'curation', e.id >> ID_BITS FROM entries e WHERE WHICH";

/// Whatever is inserted into the view is listed for each remote that is sent such parts.
const VIEW: &str = "
    CREATE VIEW changed_parts (kind, key) AS SELECT NULL, NULL;
    CREATE TRIGGER unsent_part INSTEAD OF INSERT ON changed_parts WHEN new.key IS NOT NULL BEGIN
        INSERT INTO unsent SELECT id, new.kind, new.key, is_taking, 0 FROM remotes
        WHERE (new.kind = 'memory') = (project IS NOT NULL)
        ON CONFLICT DO UPDATE SET is_echo = is_echo AND excluded.is_echo, is_claimed = 0
        WHERE is_claimed OR is_echo > excluded.is_echo;
    END;";

/// What comes from a remote may move this machine's own rows into another part: a fork's turn goes
/// to the original session, or a merge of projects makes one memory of two. That is no echo.
const MOVES: &str = "
    CREATE TRIGGER unsent_turn_moved AFTER UPDATE OF session_id ON turns
    WHEN old.session_id != new.session_id BEGIN
        INSERT INTO unsent SELECT id, 'session', new.session_id, 0, 0 FROM remotes
        WHERE project IS NULL ON CONFLICT DO UPDATE SET is_echo = 0, is_claimed = 0;
    END;
    CREATE TRIGGER unsent_sighting_moved AFTER UPDATE OF entry_id ON sightings BEGIN
        INSERT INTO unsent SELECT id, kind, new.entry_id >> ID_BITS, 0, 0
        FROM remotes, (SELECT 'notes' AS kind UNION SELECT 'curation')
        WHERE project IS NULL ON CONFLICT DO UPDATE SET is_echo = 0, is_claimed = 0;
    END;";

fn with_sizes(sql: &str) -> String {
    sql.replace("ID_BITS", &ID_BITS.to_string())
        .replace("TIME_BITS", &TIME_BITS.to_string())
}

fn triggers() -> String {
    let mut sql = [VIEW, MOVES].concat();
    for source in SOURCES {
        let Source { name, table, .. } = source;
        for event in source.events {
            let (suffix, rows): (_, &[_]) = match *event {
                "INSERT" => ("added", &["new"]),
                "DELETE" => ("removed", &["old"]),
                _ => ("changed", &["old", "new"]),
            };
            sql +=
                &format!("CREATE TRIGGER unsent_{name}_{suffix} AFTER {event} ON {table} BEGIN ");
            for row in rows {
                let part = source.part.replace("ROW", row);
                sql += &format!("INSERT INTO changed_parts VALUES ({part}); ");
            }
            sql += "END;\n";
        }
    }
    // These change the name by which other parts refer to an entry or a project.
    let of_entry = PARTS_OF_ENTRIES.replace("WHICH", "e.id = new.id");
    let of_project = PARTS_OF_ENTRIES.replace("WHICH", "e.project_id = new.id");
    sql += &format!(
        "CREATE TRIGGER unsent_entry_moved AFTER UPDATE OF project_id, key, hash ON entries
         WHEN (old.project_id, old.key, old.hash) IS NOT (new.project_id, new.key, new.hash) BEGIN
             INSERT INTO changed_parts {of_entry};
         END;
         CREATE TRIGGER unsent_project_moved AFTER UPDATE OF name, root, remote ON projects
         WHEN coalesce(old.remote, old.root, old.name) != coalesce(new.remote, new.root, new.name)
         BEGIN
             INSERT INTO changed_parts {of_project}
             UNION SELECT 'session', id FROM sessions WHERE project_id = new.id
             UNION SELECT 'tombstones', at >> TIME_BITS FROM tombstones
             WHERE project_id = new.id AND NOT local;
         END;"
    );
    with_sizes(&sql)
}

impl Store {
    pub fn is_tracking_changes(&self) -> Result<bool> {
        let view = "SELECT 1 FROM sqlite_schema WHERE name = 'changed_parts'";
        self.holds(view, [])
    }
}

impl Tx<'_> {
    /// What changed before now is unknown, so every remote starts afresh.
    pub fn start_tracking_changes(&self) -> Result<()> {
        self.stop_tracking_changes()?;
        self.connection.execute_batch(&triggers())?;
        self.run("UPDATE remotes SET taken = NULL, offered = NULL", [])
    }

    pub(super) fn stop_tracking_changes(&self) -> Result<()> {
        let own = "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND name GLOB 'unsent_*'";
        for trigger in self.column::<String>(own, [])? {
            self.connection
                .execute_batch(&format!("DROP TRIGGER {trigger}"))?;
        }
        let view = "DROP VIEW IF EXISTS changed_parts";
        Ok(self.connection.execute_batch(view)?)
    }

    /// Lists all that the remote may be sent. With `spares_imported`, the sessions that were not
    /// captured here are only echoes.
    pub fn mark_all_unsent(&self, remote: RemoteId, spares_imported: bool) -> Result<()> {
        let mark = with_sizes(
            "WITH parts (kind, key, is_echo) AS (
                 SELECT 'session', id, ?2 AND NOT EXISTS (
                     SELECT 1 FROM streams WHERE key = s.key AND cursor IS NOT NULL)
                 FROM sessions s
                 UNION SELECT 'notes', id >> ID_BITS, 0 FROM entries
                 UNION SELECT 'curation', id >> ID_BITS, 0 FROM entries
                 UNION SELECT 'tombstones', at >> TIME_BITS, 0 FROM tombstones WHERE NOT local
                 UNION SELECT 'memory', kind || '/' || hash, 0 FROM entries
                 WHERE hash IS NOT NULL AND kind != 'command')
             INSERT INTO unsent SELECT r.id, kind, key, is_echo, 0 FROM remotes r, parts
             WHERE r.id = ?1 AND (kind = 'memory') = (project IS NOT NULL)
             ON CONFLICT DO UPDATE SET is_echo = is_echo AND excluded.is_echo, is_claimed = 0",
        );
        self.run(&mark, (remote, spares_imported))
    }

    pub fn mark_unsent(&self, remote: RemoteId, kind: PartKind, key: &str) -> Result<()> {
        let mark = "INSERT OR REPLACE INTO unsent VALUES (?, ?, ?, 0, 0)";
        self.run(mark, (remote, kind, key))
    }

    /// Runs `work`, whose changes come from `remote` and so are only echoes to it.
    pub fn taking_from<T>(
        &self,
        remote: Option<RemoteId>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let set = "UPDATE remotes SET is_taking = ? WHERE id = ?";
        self.run(set, (true, remote))?;
        let result = work()?;
        self.run(set, (false, remote))?;
        Ok(result)
    }

    /// Returns the parts that are about to be sent. One that changes from now on stays listed.
    pub fn claim_unsent(&self, remote: RemoteId) -> Result<Vec<Unsent>> {
        let claim = "UPDATE unsent SET is_claimed = 1 WHERE remote_id = ?
                     RETURNING kind, key, is_echo";
        self.rows(claim, [remote], |row| {
            let (kind, key, is_echo) = row.try_into()?;
            Ok(Unsent { kind, key, is_echo })
        })
    }

    pub fn mark_claimed_sent(&self, remote: RemoteId) -> Result<()> {
        let sent = "DELETE FROM unsent WHERE remote_id = ? AND is_claimed";
        self.run(sent, [remote])
    }
}
