//! The `entries` table, which holds messages and memories alike, and its text index.

use anyhow::Result;
use rusqlite::{Row, named_params};

use super::jobs::Job;
use super::search::MemoryScope;
use super::sql::{Json, json};
use super::{Store, Tx};
use crate::domain::time::{self, Millis};
use crate::domain::{Content, EntryId, Kind, Place, ProjectId, RecordKey, SessionId};
use crate::text::index;

/// Of a memory's files, this many go into the index.
const INDEXED_FILES: usize = 10;
/// Added to a job's priority, which is otherwise a time, so that memories go before messages.
pub(super) const MEMORIES_FIRST: i64 = 1 << 50;
/// The least number of index pages that one step of merging writes.
const MERGE_PAGES: i64 = 20;
/// How much of an index one transaction of `scrub` rewrites.
const SCRUB_PAGES: i64 = 300;
/// A commit with more changes than this always takes a step of merging.
const SMALL_COMMIT: i64 = 20;
/// One in this many small commits does.
const MERGE_TURNS: i64 = 4;

/// An entry as it was written, without what curation has added.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub id: EntryId,
    pub project: ProjectId,
    pub content: Content,
    /// `place.record` is what identifies the entry.
    pub place: Place,
    pub changed_at: Millis,
}

pub(super) const STORED: &str = "
    SELECT e.id, e.project_id, e.changed_at, e.kind, e.type, e.producer, e.title, e.text, e.topics,
           e.files, e.confidence, e.quality, e.detail, e.key, e.hash, e.created_at,
           (SELECT key FROM sessions WHERE id = e.session_id), e.agent,
           (SELECT key FROM turns WHERE id = e.turn_id),
           (SELECT key FROM streams WHERE id = e.stream_id), e.position, e.uuid, e.parent_uuid,
           e.role, e.version, e.slug, e.opened_at
    FROM entries e";

pub(super) fn stored_row(row: &Row) -> rusqlite::Result<Stored> {
    let content = Content {
        kind: row.get(3)?,
        memory_type: row.get(4)?,
        producer: row.get(5)?,
        title: row.get(6)?,
        text: row.get(7)?,
        topics: json(row, 8)?,
        files: json(row, 9)?,
        confidence: row.get(10)?,
        quality: row.get(11)?,
        detail: json(row, 12)?,
    };
    let record = match row.get(13)? {
        Some(key) => key,
        None => RecordKey::Content(row.get(14)?),
    };
    // A message's uuid is its key, so it is not stored twice.
    let uuid = match &record {
        RecordKey::Host(uuid) if content.kind == Kind::Message => Some(uuid.clone()),
        _ => row.get(21)?,
    };
    let place = Place {
        record,
        at: row.get(15)?,
        session: row.get(16)?,
        agent: row.get(17)?,
        turn: row.get(18)?,
        stream: row.get(19)?,
        position: row.get(20)?,
        uuid,
        parent_uuid: row.get(22)?,
        role: row.get(23)?,
        version: row.get(24)?,
        slug: row.get(25)?,
        opened_at: row.get(26)?,
    };
    Ok(Stored {
        id: row.get(0)?,
        project: row.get(1)?,
        changed_at: row.get(2)?,
        content,
        place,
    })
}

/// What the index holds of an entry besides its title and text.
fn extra_terms(project: ProjectId, content: &Content) -> String {
    let mut terms = index::terms(&content.text);
    if content.kind == Kind::Message {
        return terms;
    }
    let mut parts = Vec::new();
    if let Some(title) = &content.title
        && !content.text.contains(title.trim_end_matches('…'))
    {
        parts.push(index::terms(title));
    }
    let files = content.files[..content.files.len().min(INDEXED_FILES)].join(" ");
    parts.extend([index::terms(&files), files]);
    if let Some(error) = &content.detail.error {
        parts.extend([error.clone(), index::terms(error)]);
    }
    if content.kind.is_statement() {
        parts.push(content.topics.join(" "));
        parts.push(MemoryScope::Project(project).word());
    }
    if content.kind == Kind::Insight {
        parts.push(MemoryScope::AllInsights.word());
    }
    for part in parts.iter().filter(|part| !part.is_empty()) {
        terms.extend([" ", part]);
    }
    terms
}

impl Store {
    pub fn stored(&self, id: EntryId) -> Result<Option<Stored>> {
        self.row(&format!("{STORED} WHERE e.id = ?"), [id], stored_row)
    }

    /// The message or summary with this key.
    pub fn keyed(&self, key: &RecordKey) -> Result<Option<Stored>> {
        self.row(&format!("{STORED} WHERE e.key = ?"), [key], stored_row)
    }

    /// The project's messages and summaries after an id that pass `test`. With no project, every
    /// project's.
    pub fn quoting(
        &self,
        project: Option<ProjectId>,
        after: EntryId,
        test: impl Fn(&str) -> bool,
    ) -> Result<Vec<EntryId>> {
        let keyed = "SELECT id, text, detail FROM entries
                     WHERE id > ? AND +key IS NOT NULL AND coalesce(project_id = ?, 1)";
        let mut found = Vec::new();
        self.each(keyed, (after, project), |row| {
            let detail = row.get_ref(2)?.as_str_or_null()?;
            if test(row.get_ref(1)?.as_str()?) || detail.is_some_and(&test) {
                found.push(row.get(0)?);
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// Visits all that a search can find in a project, or in every project.
    pub fn each_searchable_text(
        &self,
        project: Option<ProjectId>,
        mut visit: impl FnMut(&str),
    ) -> Result<()> {
        let texts = "SELECT concat_ws(' ', title, text, files) FROM entries
                     WHERE coalesce(project_id = ?, 1) AND kind != 'command'";
        self.each(texts, [project], |row| {
            visit(row.get_ref(0)?.as_str()?);
            Ok(())
        })
    }

    pub fn entry_ids(&self) -> Result<Vec<EntryId>> {
        self.column("SELECT id FROM entries ORDER BY id", [])
    }

    pub fn last_entry_id(&self) -> Result<EntryId> {
        self.number("SELECT max(id) FROM entries", []).map(EntryId)
    }

    pub fn entries_of(&self, project: ProjectId) -> Result<Vec<EntryId>> {
        self.column("SELECT id FROM entries WHERE project_id = ?", [project])
    }

    /// The session's own messages and summaries up to a time, with or without a turn.
    pub fn keyed_in_session(&self, session: &SessionId, until: Millis) -> Result<Vec<EntryId>> {
        // One query for each kind, since each has its own index.
        let keyed = "
            SELECT e.id FROM sessions s JOIN entries e ON e.session_id = s.id
            WHERE s.key = ?1 AND kind = 'message' AND created_at <= ?2
            UNION ALL
            SELECT e.id FROM sessions s JOIN entries e ON e.session_id = s.id
            WHERE s.key = ?1 AND kind = 'summary' AND created_at <= ?2";
        self.column(keyed, (session, until))
    }

    /// Overwrites what deleted rows have left in the index and the write-ahead log. Returns false
    /// if another process's read kept the log from being emptied.
    pub fn scrub(&self) -> Result<bool> {
        // Rewriting the index here spares every hook the cost of FTS5's `secure-delete`.
        for index in ["search", "turn_search"] {
            // This is `optimize` in steps. A negative number starts the merge of all segments.
            let merge = format!("INSERT INTO {index} ({index}, rank) VALUES ('merge', ?)");
            let mut pages = -SCRUB_PAGES;
            loop {
                let before = self.connection.total_changes();
                self.write(|tx| tx.run(&merge, [pages]))?;
                // The command itself counts as one change.
                if self.connection.total_changes() - before < 2 {
                    break;
                }
                pages = SCRUB_PAGES;
                super::give_way();
            }
        }
        self.renew_reserve()?;
        let is_blocked = self.holds("PRAGMA wal_checkpoint(TRUNCATE)", [])?;
        Ok(!is_blocked)
    }
}

impl Tx<'_> {
    /// Adds an entry, or with `id` rewrites one. Its text is queued for embedding if it has no
    /// vector.
    pub fn save_entry(
        &self,
        id: Option<EntryId>,
        project: ProjectId,
        content: &Content,
        place: &Place,
        changed_at: Millis,
    ) -> Result<EntryId> {
        const COLUMNS: &str = "
            kind, type, producer, project_id, key, hash, created_at, changed_at, session_id, agent,
            turn_id, stream_id, position, opened_at, role, confidence, quality, uuid, parent_uuid,
            version, slug, topics, files, detail, title, terms, text";
        const VALUES: &str = "
            :kind, :type, :producer, :project, :key, :hash, :at, :changed_at,
            (SELECT id FROM sessions WHERE key = :session), :agent,
            (SELECT id FROM turns WHERE key = :turn), (SELECT id FROM streams WHERE key = :stream),
            :position, :opened_at, :role, :confidence, :quality, :uuid, :parent_uuid,
            :version, :slug, :topics, :files, :detail, :title, :terms, :text";
        let (key, hash) = match &place.record {
            RecordKey::Content(hash) => (None, Some(hash)),
            key => (Some(key), None),
        };
        let is_message = content.kind == Kind::Message;
        let uuid = if is_message { &None } else { &place.uuid };
        let values = named_params! {
            ":id": id,
            ":kind": content.kind,
            ":type": content.memory_type,
            ":producer": content.producer,
            ":project": project,
            ":key": key,
            ":hash": hash,
            ":at": place.at,
            ":changed_at": changed_at,
            ":session": place.session,
            ":agent": place.agent,
            ":turn": place.turn,
            ":stream": place.stream,
            ":position": place.position,
            ":opened_at": place.opened_at,
            ":role": place.role,
            ":confidence": content.confidence,
            ":quality": content.quality,
            ":uuid": uuid,
            ":parent_uuid": place.parent_uuid,
            ":version": place.version,
            ":slug": place.slug,
            ":topics": Json(&content.topics),
            ":files": Json(&content.files),
            ":detail": Json(&content.detail),
            ":title": content.title,
            ":terms": extra_terms(project, content),
            ":text": content.text,
        };
        let saved = match id {
            None => {
                let add = format!("INSERT INTO entries (id, {COLUMNS}) VALUES (:id, {VALUES})");
                EntryId(self.insert(&add, values)?)
            }
            Some(id) => {
                let rewrite = format!("UPDATE entries SET ({COLUMNS}) = ({VALUES}) WHERE id = :id");
                self.run(&rewrite, values)?;
                id
            }
        };
        // Commands are found by their words alone.
        if content.kind != Kind::Command && (id.is_none() || !self.has_vector(saved)?) {
            let head_start = if is_message { 0 } else { MEMORIES_FIRST };
            self.queue(Job::Embed(saved), place.at + head_start)?;
        }
        Ok(saved)
    }

    /// Writes back an entry that was read and changed.
    pub fn update_entry(&self, entry: &Stored) -> Result<()> {
        let id = Some(entry.id);
        self.save_entry(
            id,
            entry.project,
            &entry.content,
            &entry.place,
            entry.changed_at,
        )?;
        Ok(())
    }

    pub fn delete_entry(&self, id: EntryId) -> Result<()> {
        // What was merged into it stands alone again, and may merge anew.
        let free = "UPDATE entries SET merged_into = NULL, merged_at = 0 WHERE merged_into = ?";
        self.run(free, [id])?;
        self.run("DELETE FROM entries WHERE id = ?", [id])
    }

    pub(super) fn update_index(&self) -> Result<()> {
        self.update_turn_index()?;
        let changes = self.number("SELECT count(*) FROM index_changes", [])?;
        if changes == 0 {
            return Ok(());
        }
        self.connection.execute_batch(
            "INSERT INTO search (search, rowid, title, text, terms)
                 SELECT 'delete', id, title, text, terms FROM index_changes WHERE text IS NOT NULL;
             INSERT INTO search (rowid, title, text, terms)
                 SELECT id, e.title, e.text, e.terms
                 FROM index_changes CROSS JOIN entries e USING (id);
             DELETE FROM index_changes;",
        )?;
        self.merge_index("search", changes)
    }

    /// Merging keeps pace with writing. Small commits take turns, by the clock.
    pub(super) fn merge_index(&self, index: &str, changes: i64) -> Result<()> {
        if changes > SMALL_COMMIT || time::now() % MERGE_TURNS == 0 {
            let merge = format!("INSERT INTO {index} ({index}, rank) VALUES ('merge', ?)");
            self.run(&merge, [MERGE_PAGES + changes / 2])?;
        }
        Ok(())
    }
}
