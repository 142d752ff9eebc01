//! Gathers all that is shown of an entry that someone opens.

use anyhow::Result;

use crate::domain::{Entry, EntryId, Place};
use crate::store::Store;

pub struct Shown {
    pub entry: Entry,
    /// Where it was said, and then where what was merged into it was.
    pub sightings: Vec<Seen>,
    /// The messages around it, in order. A message is among them itself.
    pub context: Vec<Entry>,
}

pub struct Seen {
    pub place: Place,
    pub file: Option<String>,
    pub line: Option<i64>,
    /// The wording there, which may be that of a merged memory.
    pub text: String,
}

/// `around` is the number of messages to add on each side.
pub fn gather(store: &Store, entry: Entry, around: usize) -> Result<Shown> {
    let mut sightings = sightings_of(store, entry.id)?;
    for merged in &entry.links.merged {
        sightings.extend(sightings_of(store, *merged)?);
    }
    let context = match around {
        0 => Vec::new(),
        _ => store.entries(&store.messages_around(&entry.place, around)?)?,
    };
    Ok(Shown {
        entry,
        sightings,
        context,
    })
}

fn sightings_of(store: &Store, id: EntryId) -> Result<Vec<Seen>> {
    let mut seen = Vec::new();
    for sighting in store.sightings_of(id)? {
        let place = sighting.place;
        let file = match &place.stream {
            Some(stream) => store.stream_file(stream)?,
            None => None,
        };
        let has_line = file.is_some() && !place.is_provisional();
        seen.push(Seen {
            line: has_line.then_some(place.position),
            place,
            file,
            text: sighting.content.text,
        });
    }
    Ok(seen)
}
