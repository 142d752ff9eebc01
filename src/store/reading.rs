//! Puts an entry together for showing.

use anyhow::{Context, Result};

use super::Store;
use super::curation::QUALITY;
use super::sql::json;
use crate::domain::run::Verdict;
use crate::domain::{Agent, Entry, EntryId, Links, Place, Source, extend_unique};

impl Store {
    /// Those that exist, in the same order.
    pub fn entries(&self, ids: &[EntryId]) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for id in ids {
            entries.extend(self.entry(*id)?);
        }
        Ok(entries)
    }

    pub fn existing_entry(&self, id: EntryId) -> Result<Entry> {
        self.entry(id)?
            .with_context(|| format!("there is no entry {id}; a search shows ids"))
    }

    pub fn entry(&self, id: EntryId) -> Result<Option<Entry>> {
        let Some(stored) = self.stored(id)? else {
            return Ok(None);
        };
        let (mut content, place) = (stored.content, stored.place);
        let mut links = self.links_of(id)?;
        for merged in &links.merged {
            if let Some(merged) = self.stored(*merged)? {
                extend_unique(&mut content.topics, merged.content.topics);
                extend_unique(&mut content.files, merged.content.files);
            }
        }
        if content.detail.outcome == Some(Verdict::Failed) {
            links.resolved_in = self.resolution_of(id)?.map(|resolution| resolution.entry);
        }
        let agent = self.agent_at(&place)?;
        let turn = self.turn_of(&place)?.map(|turn| turn.facts);
        let rest = format!(
            "SELECT (SELECT name FROM projects WHERE id = e.project_id AND id != 0), {QUALITY},
                    pinned, votes, merged_into, replaced_by,
                    (SELECT json_group_array(id) FROM entries WHERE replaced_by = e.id),
                    (SELECT count(*) FROM events WHERE entry_id = e.id AND kind = 'use'),
                    (SELECT max(at) FROM events WHERE entry_id = e.id AND kind = 'use'),
                    (SELECT count(*) FROM sightings WHERE entry_id IN (
                        SELECT e.id UNION SELECT id FROM entries WHERE merged_into = e.id)),
                    (SELECT path FROM streams WHERE id = e.stream_id),
                    (SELECT host FROM sessions WHERE id = e.session_id)
             FROM entries e WHERE id = ?"
        );
        self.row(&rest, [id], |row| {
            links.merged_into = row.get(4)?;
            links.replaced_by = row.get(5)?;
            links.replaces = json(row, 6)?;
            let file: Option<String> = row.get(10)?;
            let has_line = file.is_some() && place.position > 0 && !place.is_provisional();
            let line = has_line.then_some(place.position);
            let host: Option<String> = row.get(11)?;
            Ok(Entry {
                id,
                project: stored.project,
                project_name: row.get(0)?,
                content,
                place,
                source: host.map(|host| Source { host, file, line }),
                agent,
                turn: turn.unwrap_or_default(),
                quality: row.get(1)?,
                pinned: row.get(2)?,
                votes: row.get(3)?,
                usage_count: row.get(7)?,
                last_used_at: row.get(8)?,
                sighting_count: row.get(9)?,
                links,
            })
        })
    }

    fn agent_at(&self, place: &Place) -> Result<Option<Agent>> {
        let Some(id) = &place.agent else {
            return Ok(None);
        };
        if let Some(session) = &place.session
            && let Some(agent) = self.agent(session, id)?
        {
            return Ok(Some(agent));
        }
        Ok(Some(Agent {
            id: id.clone(),
            ..Agent::default()
        }))
    }

    /// What was merged into an entry, and what it is linked to.
    fn links_of(&self, id: EntryId) -> Result<Links> {
        // Of two that conflict, the older holds again if it has been said again since the newer.
        let linked = "
            WITH own (id, newer, older, conflict) AS (
                SELECT newer, newer, older, conflict FROM links WHERE older = ?1
                UNION ALL SELECT older, newer, older, conflict FROM links WHERE newer = ?1)
            SELECT coalesce(merged_into, id), conflict,
                   conflict AND (id = newer) != coalesce((
                       SELECT max(at) > max(min(at), (SELECT max(at) FROM sightings
                                                      WHERE entry_id = newer))
                       FROM sightings WHERE entry_id = older), 0)
            FROM entries e JOIN own USING (id) WHERE coalesce(merged_into, id) != ?1 GROUP BY 1";
        let mut links = Links {
            merged: self.merged_into(id)?,
            ..Links::default()
        };
        self.each(linked, [id], |row| {
            let (other, conflicts, is_newer): (EntryId, bool, Option<bool>) = row.try_into()?;
            links.related.push(other);
            if is_newer == Some(true) {
                links.may_be_replaced_by.push(other);
            } else if conflicts {
                links.may_replace.push(other);
            }
            Ok(())
        })?;
        Ok(links)
    }
}
