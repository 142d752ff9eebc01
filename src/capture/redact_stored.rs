//! Applies today's redaction to what was stored under an earlier one. It reads with no lock held,
//! and writes only what changes.

use anyhow::Result;
use serde_json::Value;

use crate::domain::{Content, EntryId};
use crate::redact::{redact, redact_strings};
use crate::store::{self, Sighting, Store, Stored, TextColumn, Tx};

const ENTRIES_AT_ONCE: usize = 200;
const TEXTS_PER_TRANSACTION: usize = 200;

/// Returns how many entries and other texts held a secret. Their old words stay in the index and
/// the write-ahead log until the store is scrubbed.
pub fn redact_stored(store: &Store, dry_run: bool) -> Result<u64> {
    let mut count = 0;
    let mut last = EntryId(0);
    loop {
        let entries = store.entries_after(last, ENTRIES_AT_ONCE)?;
        let Some(end) = entries.last() else { break };
        last = end.id;
        let mut leaking = Vec::new();
        for entry in &entries {
            if holds_secret(store, entry)? {
                leaking.push(entry.id);
            }
        }
        count += leaking.len();
        if !dry_run && !leaking.is_empty() {
            store.write(|tx| leaking.iter().try_for_each(|id| redact_entry(tx, *id)))?;
            store::give_way();
        }
    }
    for column in TextColumn::ALL {
        let rewordings = store.rewordings(column, redacted_text)?;
        count += rewordings.len();
        if dry_run {
            continue;
        }
        for some in rewordings.chunks(TEXTS_PER_TRANSACTION) {
            store.write(|tx| some.iter().try_for_each(|one| tx.reword(column, one)))?;
            store::give_way();
        }
    }
    Ok(count as u64)
}

fn holds_secret(store: &Store, entry: &Stored) -> Result<bool> {
    let is_in_sighting =
        entry.content.kind.is_hashed() && !redacted_sightings(store, entry.id)?.is_empty();
    Ok(is_in_sighting || redacted(&entry.content)?.is_some())
}

fn redact_entry(tx: &Tx, id: EntryId) -> Result<()> {
    let Some(mut entry) = tx.stored(id)? else {
        return Ok(());
    };
    if entry.content.kind.is_hashed() {
        let clean = redacted(&entry.content)?;
        let hash = clean.as_ref().unwrap_or(&entry.content).hash();
        return tx.reword_memory(&entry, &hash, &redacted_sightings(tx, id)?);
    }
    if let Some(content) = redacted(&entry.content)? {
        entry.content = content;
        entry.content.detail.provenance.lose_positions();
        tx.update_entry(&entry)?;
    }
    Ok(())
}

/// Only those that change.
fn redacted_sightings(store: &Store, memory: EntryId) -> Result<Vec<Sighting>> {
    let mut changed = Vec::new();
    for sighting in store.sightings_of(memory)? {
        if let Some(content) = redacted(&sighting.content)? {
            changed.push(Sighting {
                content,
                ..sighting
            });
        }
    }
    Ok(changed)
}

/// Returns `None` if nothing changes.
fn redacted(content: &Content) -> Result<Option<Content>> {
    let mut json = serde_json::to_value(content)?;
    if redact_strings(&mut json) {
        return Ok(Some(serde_json::from_value(json)?));
    }
    Ok(None)
}

/// Returns `None` if nothing changes. JSON stays JSON.
fn redacted_text(text: &str) -> Option<String> {
    match serde_json::from_str(text) {
        Ok(mut json @ (Value::Object(_) | Value::Array(_))) => {
            redact_strings(&mut json).then(|| json.to_string())
        }
        _ => Some(redact(text)).filter(|clean| clean != text),
    }
}
