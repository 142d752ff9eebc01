//! The `entries` table, which holds messages and memories alike, and its text index.

use anyhow::Result;
use rusqlite::{Row, named_params};

use super::sql::{Json, json};
use super::{JobKind, Store, Tx};
use crate::domain::time::{self, Millis};
use crate::domain::{Content, Id, Kind, Place};
use crate::text::words;

/// An entry as it was written, without what curation has added.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub id: Id,
    pub project: Id,
    pub content: Content,
    /// `place.record` is the entry's key, or else its hash.
    pub place: Place,
    pub changed_at: Millis,
}

pub(super) const STORED: &str = "
    SELECT e.id, e.project_id, e.changed_at, e.kind, e.type, e.title, e.text, e.topics, e.files, e.confidence, e.quality,
           e.detail, coalesce(e.key, e.hash), e.created_at, (SELECT key FROM sessions WHERE id = e.session_id), e.agent,
           (SELECT key FROM turns WHERE id = e.turn_id), (SELECT key FROM streams WHERE id = e.stream_id), e.position,
           e.uuid, e.parent_uuid, e.role, e.version, e.slug, e.claim
    FROM entries e";

pub(super) fn stored_row(row: &Row) -> rusqlite::Result<Stored> {
    let content = Content {
        kind: row.get(3)?,
        class: row.get(4)?,
        title: row.get(5)?,
        text: row.get(6)?,
        topics: json(row, 7)?,
        files: json(row, 8)?,
        confidence: row.get(9)?,
        quality: row.get(10)?,
        detail: json(row, 11)?,
    };
    let record: String = row.get(12)?;
    let is_uuid = content.kind == Kind::Message && !record.starts_with(['~', '@']);
    let place = Place {
        uuid: if is_uuid {
            Some(record.clone())
        } else {
            row.get(19)?
        },
        record,
        at: row.get(13)?,
        session: row.get(14)?,
        agent: row.get(15)?,
        turn: row.get(16)?,
        stream: row.get(17)?,
        position: row.get(18)?,
        parent_uuid: row.get(20)?,
        role: row.get(21)?,
        version: row.get(22)?,
        slug: row.get(23)?,
        claim: row.get(24)?,
    };
    Ok(Stored {
        id: row.get(0)?,
        project: row.get(1)?,
        changed_at: row.get(2)?,
        content,
        place,
    })
}

/// A word that only a project's injectable memories have in the index, so that a hook can search
/// them without paying for the messages. No query can contain a private-use character.
pub(super) fn scope_word(project: Option<Id>) -> String {
    project.map_or_else(|| "\u{E001}".into(), |project| format!("\u{E000}{project}"))
}

fn terms(project: Id, content: &Content) -> String {
    let mut terms = words::index_terms(&content.text);
    if content.kind == Kind::Message {
        return terms;
    }
    let own_title = content
        .title
        .as_deref()
        .filter(|title| !content.text.contains(title.trim_end_matches('…')));
    let files = content.files[..content.files.len().min(10)].join(" ");
    let mut more = vec![
        words::index_terms(own_title.unwrap_or_default()),
        words::index_terms(&files),
        files,
    ];
    if content.kind.is_hashed() {
        more.extend([content.topics.join(" "), scope_word(Some(project))]);
        more.extend((content.kind == Kind::Insight).then(|| scope_word(None)));
    }
    more.iter()
        .filter(|part| !part.is_empty())
        .for_each(|part| terms.extend([" ", part]));
    terms
}

impl Store {
    pub fn stored(&self, id: Id) -> Result<Option<Stored>> {
        self.row(&format!("{STORED} WHERE e.id = ?"), [id], stored_row)
    }

    /// The message or summary with this key.
    pub fn keyed(&self, key: &str) -> Result<Option<Stored>> {
        self.row(&format!("{STORED} WHERE e.key = ?"), [key], stored_row)
    }

    /// The project's messages and summaries that pass `test`. With `None`, every project's.
    pub fn quoting(&self, project: Option<Id>, test: impl Fn(&str) -> bool) -> Result<Vec<Id>> {
        let mut found = Vec::new();
        let all = "SELECT id, text, detail FROM entries WHERE key IS NOT NULL AND project_id BETWEEN ? AND ?";
        self.each(
            all,
            (project.unwrap_or(0), project.unwrap_or(Id::MAX)),
            |row| {
                if test(row.get_ref(1)?.as_str()?)
                    || row.get_ref(2)?.as_str_or_null()?.is_some_and(&test)
                {
                    found.push(row.get(0)?);
                }
                Ok(())
            },
        )?;
        Ok(found)
    }
}

impl Tx<'_> {
    /// Adds an entry, or with `id` rewrites one. Either way its text is queued for embedding if it has no vector.
    pub fn save_entry(
        &self,
        id: Option<Id>,
        project: Id,
        content: &Content,
        place: &Place,
        changed_at: Millis,
    ) -> Result<Id> {
        const COLUMNS: &str = "kind, type, project_id, key, hash, created_at, changed_at, session_id, agent, turn_id, stream_id,
            position, claim, role, confidence, quality, uuid, parent_uuid, version, slug, topics, files, detail, title, terms, text";
        const VALUES: &str = ":kind, :type, :project, :key, :hash, :at, :changed_at, (SELECT id FROM sessions WHERE key = :session),
            :agent, (SELECT id FROM turns WHERE key = :turn), (SELECT id FROM streams WHERE key = :stream), :position, :claim,
            :role, :confidence, :quality, :uuid, :parent_uuid, :version, :slug, :topics, :files, :detail, :title, :terms, :text";
        let hashed = content.kind.is_hashed();
        let values = named_params! {
            ":id": id, ":kind": content.kind, ":type": content.class, ":project": project,
            ":key": (!hashed).then_some(&place.record), ":hash": hashed.then_some(&place.record),
            ":at": place.at, ":changed_at": changed_at, ":session": place.session, ":agent": place.agent, ":turn": place.turn,
            ":stream": place.stream, ":position": place.position, ":claim": place.claim, ":role": place.role,
            ":confidence": content.confidence, ":quality": content.quality,
            ":uuid": place.uuid.as_ref().filter(|_| content.kind != Kind::Message),
            ":parent_uuid": place.parent_uuid, ":version": place.version, ":slug": place.slug,
            ":topics": Json(&content.topics), ":files": Json(&content.files), ":detail": Json(&content.detail),
            ":title": content.title, ":terms": terms(project, content), ":text": content.text,
        };
        let saved = match id {
            None => self.insert(
                &format!("INSERT INTO entries (id, {COLUMNS}) VALUES (:id, {VALUES})"),
                values,
            )?,
            Some(id) => self
                .run(
                    &format!("UPDATE entries SET ({COLUMNS}) = ({VALUES}) WHERE id = :id"),
                    values,
                )
                .map(|_| id)?,
        };
        if id.is_none() || !self.has_vector(saved)? {
            // Memories go before messages, and the newest of each first.
            let priority = place.at
                + if content.kind == Kind::Message {
                    0
                } else {
                    1 << 50
                };
            self.queue(JobKind::Embed, saved, priority)?;
        }
        Ok(saved)
    }

    pub fn delete_entry(&self, id: Id) -> Result<()> {
        // What was merged into it stands alone again, and may merge anew.
        self.run(
            "UPDATE entries SET merged_into = NULL, merged_at = 0 WHERE merged_into = ?",
            [id],
        )?;
        self.run("DELETE FROM entries WHERE id = ?", [id]).map(drop)
    }

    pub(super) fn update_index(&self) -> Result<()> {
        let changes = self.number("SELECT count(*) FROM index_changes", [])?;
        if changes == 0 {
            return Ok(());
        }
        self.connection.execute_batch(
            "INSERT INTO search (search, rowid, title, text, terms)
                 SELECT 'delete', id, title, text, terms FROM index_changes WHERE text IS NOT NULL;
             INSERT INTO search (rowid, title, text, terms)
                 SELECT id, e.title, e.text, e.terms FROM index_changes CROSS JOIN entries e USING (id);
             DELETE FROM index_changes;",
        )?;
        // Merging keeps pace with writing. Small commits take turns, by the clock, so that most do none.
        if changes > 20 || time::now() % 4 == 0 {
            self.run(
                "INSERT INTO search (search, rank) VALUES ('merge', ?)",
                [20 + changes / 2],
            )?;
        }
        Ok(())
    }
}
