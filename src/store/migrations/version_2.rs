//! The steps of format 2 that SQL alone cannot do.

use std::collections::HashSet;

use anyhow::Result;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::text::index;

/// Gives each summary of the rules its fields, which format 1 kept only inside its text.
pub fn split_summaries(connection: &Connection) -> Result<()> {
    let mut summaries = connection.prepare(
        "SELECT id, coalesce(detail ->> '$.extractive.text', text),
                iif(detail -> 'extractive' IS NULL, '$.gist', '$.extractive.detail.gist')
         FROM entries WHERE kind = 'summary' AND producer != 'import'",
    )?;
    let mut update = connection.prepare(
        "UPDATE entries SET detail = json_set(coalesce(detail, '{}'), ?, json(?)) WHERE id = ?",
    )?;
    let mut rows = summaries.query([])?;
    while let Some(row) = rows.next()? {
        let (id, text, path): (i64, String, String) = row.try_into()?;
        let gist = gist_of(&text).to_string();
        update.execute((path, gist, id))?;
    }
    Ok(())
}

fn gist_of(text: &str) -> Value {
    let parts = text
        .strip_prefix("Asked: ")
        .and_then(|rest| rest.split_once("\nResult: "));
    let outcome = parts.map_or(text, |(_, outcome)| outcome);
    let files = outcome.strip_prefix("Changed ");
    json!({
        "asked": parts.map(|(asked, _)| asked),
        "outcome": outcome,
        "lists_files": files.is_some_and(|files| !files.replace(", ", "").contains(' ')),
    })
}

/// Format 1 took every tool call's id for unique. This gives the others their scope, so that
/// reading a transcript again finds them.
pub fn scope_tool_calls(connection: &Connection) -> Result<()> {
    let mut calls = connection.prepare(
        "SELECT a.key, 'call:' || replace(coalesce(a.uuid, t.key), '/', ' ') || '/' || a.key
         FROM actions a JOIN turns t ON t.id = a.turn_id
         WHERE a.tool != 'slash' AND a.key NOT GLOB 'plan:*' AND a.key NOT GLOB '@*'
           AND a.key NOT GLOB 'toolu_*'",
    )?;
    let renamed: Vec<(String, String)> = calls
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    let updates = [
        // A cursor that waits for the call's result knows it by its old key.
        "UPDATE streams SET cursor = NULL, length = NULL WHERE ?2 IS NOT NULL
         AND id = (SELECT stream_id FROM actions WHERE key = ?1 AND outcome = 'pending')",
        "UPDATE actions SET key = ?2 WHERE key = ?1",
        "UPDATE tombstones SET key = json_object('call', ?2) WHERE key = json_object('call', ?1)",
        "UPDATE agents SET call = ?2 WHERE call = ?1",
        "UPDATE sightings SET record = ?2, place = json_set(place, '$.record', ?2)
         WHERE record = ?1",
    ];
    for update in updates {
        let mut update = connection.prepare(update)?;
        for (id, key) in &renamed {
            update.execute([id, key])?;
        }
    }
    Ok(())
}

/// Adds what the index now holds of other languages' words.
pub fn index_other_languages(connection: &Connection) -> Result<()> {
    let mut entries =
        connection.prepare("SELECT id, terms, concat_ws(' ', title, text) FROM entries")?;
    let mut update =
        connection.prepare("UPDATE entries SET terms = terms || ' ' || ? WHERE id = ?")?;
    let mut rows = entries.query([])?;
    while let Some(row) = rows.next()? {
        let stored: HashSet<&str> = row.get_ref(1)?.as_str()?.split(' ').collect();
        let terms = index::terms(row.get_ref(2)?.as_str()?);
        if terms.split_whitespace().any(|term| !stored.contains(term)) {
            update.execute((terms, row.get::<_, i64>(0)?))?;
        }
    }
    Ok(connection.execute_batch(
        "INSERT INTO search (search, rowid, title, text, terms)
             SELECT 'delete', id, title, text, terms FROM index_changes WHERE text IS NOT NULL;
         INSERT INTO search (rowid, title, text, terms)
             SELECT id, e.title, e.text, e.terms FROM index_changes CROSS JOIN entries e USING (id);
         DELETE FROM index_changes;",
    )?)
}
