//! Puts an entry together for showing.

use anyhow::Result;

use super::Store;
use super::curation::QUALITY;
use super::sql::json;
use crate::domain::{AgentRef, Entry, Id, Source, extend_unique, time};
use crate::text::hash;

impl Store {
    pub fn entries(&self, ids: &[Id]) -> Result<Vec<Entry>> {
        ids.iter()
            .filter_map(|id| self.entry(*id).transpose())
            .collect()
    }

    pub fn entry(&self, id: Id) -> Result<Option<Entry>> {
        let Some(stored) = self.stored(id)? else {
            return Ok(None);
        };
        let (mut content, place) = (stored.content, stored.place);
        let merged = self.merged_into(id)?;
        for twin in merged.iter().filter_map(|id| self.stored(*id).transpose()) {
            let twin = twin?.content;
            extend_unique(&mut content.topics, twin.topics);
            extend_unique(&mut content.files, twin.files);
        }
        let agent = place.session.as_ref().zip(place.agent.as_ref());
        let known = agent
            .map(|(session, agent)| self.agent(session, agent))
            .transpose()?
            .flatten()
            .unwrap_or_default();
        let links: Vec<(Id, bool, bool)> = self.rows(
            // Saying the older thing again makes it the newer.
"SELECT coalesce(merged_into, id), iif(conflict, ((SELECT max(at) FROM sightings WHERE entry_id = e.id), is_newer)
                    > ((SELECT max(at) FROM sightings WHERE entry_id = ?1), 0), is_newer), conflict
             FROM entries e JOIN (
                 SELECT newer AS id, 1 AS is_newer, conflict FROM links WHERE older = ?1
                 UNION ALL SELECT older, 0, conflict FROM links WHERE newer = ?1
             ) USING (id) WHERE coalesce(merged_into, id) != ?1 GROUP BY 1",
            [id],
            |row| row.try_into(),
        )?;
        let conflicting = |newer: bool| {
            links
                .iter()
                .filter(|link| link.2 && link.1 == newer)
                .map(|link| link.0)
                .collect()
        };

        let rest = format!(
            "SELECT (SELECT name FROM projects WHERE id = e.project_id AND id != 0), {QUALITY}, pinned, votes, merged_into, replaced_by,
                    (SELECT json_group_array(id) FROM entries WHERE replaced_by = e.id),
                    (SELECT count(*) FROM events WHERE entry_id = e.id AND kind = 'use'),
                    (SELECT max(at) FROM events WHERE entry_id = e.id AND kind = 'use'),
                    (SELECT count(*) FROM sightings WHERE entry_id IN (SELECT e.id UNION SELECT id FROM entries WHERE merged_into = e.id)),
                    (SELECT path FROM streams WHERE id = e.stream_id), (SELECT host FROM sessions WHERE id = e.session_id)
             FROM entries e WHERE id = ?"
        );
        self.row(&rest, [id], |row| {
            let file: Option<String> = row.get(10)?;
            let line = Some(place.position)
                .filter(|line| *line > 0 && file.is_some() && !place.is_provisional());
            Ok(Entry {
                id,
                kind: content.kind,
                hash: if content.kind.is_hashed() {
                    place.record.clone()
                } else {
                    hash::content(&content.text)
                },
                class: content.class,
                title: content.title,
                text: content.text,
                project: row.get(0)?,
                topics: content.topics,
                files: content.files,
                files_read: content.detail.files_read,
                decisions: content.detail.decisions,
                commits: content.detail.commits,
                related: links.iter().map(|link| link.0).collect(),
                confidence: content.confidence,
                quality: row.get(1)?,
                usage_count: row.get(7)?,
                last_used_at: row.get::<_, Option<i64>>(8)?.map(time::iso),
                score: None,
                similarity: None,
                created_at: time::iso(place.at),
                role: place.role,
                session_id: place.session.clone(),
                uuid: place.uuid.clone(),
                parent_uuid: place.parent_uuid.clone(),
                source: row.get::<_, Option<String>>(11)?.map(|host| Source {
                    file,
                    line,
                    host,
                    version: place.version.clone(),
                }),
                agent: place.agent.clone().map(|id| AgentRef {
                    id,
                    class: known.agent_type,
                    parent_agent_id: known.parent_agent_id,
                    tool_use_id: known.tool_use_id,
                    is_sidechain: true,
                    slug: place.slug.clone(),
                }),
                origin: content.detail.origin,
                model: content.detail.model,
                pinned: row.get(2)?,
                votes: row.get(3)?,
                sighting_count: row.get(9)?,
                merged,
                merged_into: row.get(4)?,
                replaces: json(row, 6)?,
                replaced_by: row.get(5)?,
                may_replace: conflicting(false),
                may_be_replaced_by: conflicting(true),
                from_web: content.detail.web,
                project_id: stored.project,
                place,
            })
        })
    }

    pub fn stream_file(&self, stream: &str) -> Result<Option<String>> {
        self.value("SELECT path FROM streams WHERE key = ?", [stream])
    }
}
