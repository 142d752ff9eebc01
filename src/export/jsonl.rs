//! The complete export. Its lines hold no local id and no time of export, and their order depends
//! only on their content, so that two exports differ only where the stores do.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Write;

use anyhow::Result;

use crate::domain::{Id, Kind, Place};
use crate::store::record::{EntryRecord, FORMAT, Record, SightingRecord, VERSION};
use crate::store::{Archived, Curation, Filter, Store, Stored, TurnRow};

/// What the exported entries refer to.
#[derive(Default)]
struct References {
    projects: BTreeSet<Id>,
    sessions: BTreeSet<String>,
    streams: BTreeSet<String>,
    turns: BTreeSet<String>,
}

impl References {
    fn add(&mut self, place: &Place) {
        self.sessions.extend(place.session.clone());
        self.streams.extend(place.stream.clone());
        self.turns.extend(place.turn.clone());
    }
}

/// `whole` says that `ids` are all the entries of their projects. Only then do tool calls go along,
/// and only then may the turns be derived again elsewhere.
pub fn write(
    store: &Store,
    ids: &[Id],
    filter: &Filter,
    whole: bool,
    out: &mut impl Write,
) -> Result<()> {
    let mut line = |record: &Record| -> Result<()> {
        Ok(writeln!(
            out,
            "{}",
            crate::text::json::printable(&serde_json::to_string(record)?)
        )?)
    };
    let entries = || ids.iter().filter_map(|id| store.stored(*id).transpose());
    let mut holders: HashMap<String, Vec<(String, i64)>> = HashMap::new();
    for session in store.session_keys()?.into_iter().collect::<BTreeSet<_>>() {
        for (record, saying) in store.memberships(&session)? {
            holders
                .entry(record)
                .or_default()
                .push((session.clone(), saying));
        }
    }
    let mut references = References::default();
    for entry in entries() {
        let entry = entry?;
        references.projects.insert(entry.project);
        references.add(&entry.place);
        references.sessions.extend(
            holders
                .get(&entry.place.record)
                .into_iter()
                .flatten()
                .map(|(session, _)| session.clone()),
        );
        store
            .sightings_of(entry.id, -1)?
            .iter()
            .for_each(|sighting| references.add(&sighting.place));
    }
    let sessions: Vec<_> = references
        .sessions
        .iter()
        .filter_map(|key| store.session_row(key).transpose())
        .collect::<Result<_>>()?;
    let mut tombstones = store.shared_tombstones()?;
    tombstones.retain(|(_, project, _)| {
        filter.projects.is_empty() || *project == 0 || filter.projects.contains(project)
    });
    references.projects.extend(
        sessions
            .iter()
            .map(|session| session.project)
            .chain(tombstones.iter().map(|tombstone| tombstone.1)),
    );

    line(&Record::Header {
        format: FORMAT.into(),
        version: VERSION,
    })?;
    let mut projects = store.projects()?;
    projects.retain(|row| references.projects.contains(&row.id));
    let keys: HashMap<Id, String> = projects
        .iter()
        .map(|row| (row.id, row.project.aliases().remove(0)))
        .collect();
    let key = |project: Id| keys.get(&project).cloned();
    for (key, project) in projects
        .into_iter()
        .map(|row| (keys[&row.id].clone(), row.project))
        .collect::<BTreeMap<_, _>>()
    {
        // Where a repository is cloned differs between machines.
        line(&Record::Project {
            key,
            name: project.name,
            root: project.root.filter(|_| project.remote.is_none()),
            remote: project.remote,
        })?;
    }
    tombstones
        .sort_by_cached_key(|(grave, project, at)| (*at, format!("{grave:?}"), key(*project)));
    for (of, project, at) in tombstones {
        line(&Record::Tombstone {
            project: key(project),
            of,
            at,
        })?;
    }
    for session in &sessions {
        line(&Record::Session {
            id: session.key.clone(),
            project: key(session.project),
            host: session.host.clone(),
        })?;
    }
    for stream in &references.streams {
        store.stream_file(stream)?.map_or(Ok(()), |path| {
            line(&Record::Transcript {
                key: stream.clone(),
                path,
            })
        })?;
    }
    for session in &sessions {
        lineage(store, &session.key, &references, whole)?
            .iter()
            .try_for_each(&mut line)?;
    }
    for entry in entries() {
        let entry = entry?;
        let held_by = holders.remove(&entry.place.record).unwrap_or_default();
        line(&Record::Entry(
            entry_record(store, key(entry.project), entry, held_by)?.into(),
        ))?;
    }
    for entry in entries() {
        let entry = entry?;
        let curation = store.curation(entry.id)?;
        if curation != Curation::default() {
            line(&Record::Curation {
                project: key(entry.project),
                of: Archived(entry.content.kind, entry.place.record),
                curation,
            })?;
        }
    }
    Ok(())
}

fn lineage(
    store: &Store,
    session: &str,
    references: &References,
    whole: bool,
) -> Result<Vec<Record>> {
    let actions = if whole {
        store.actions_in_session(session)?
    } else {
        Vec::new()
    };
    let acting: BTreeSet<&String> = actions
        .iter()
        .filter_map(|action| action.place.turn.as_ref())
        .collect();
    let mut turns = store.turns_of(session)?;
    turns.retain(|turn| references.turns.contains(&turn.key) || acting.contains(&turn.key));
    let keys: BTreeSet<String> = turns.iter().map(|turn| turn.key.clone()).collect();
    let turns = after_their_previous(turns).into_iter().map(|turn| {
        let previous = turn
            .previous
            .clone()
            .filter(|previous| whole && keys.contains(previous));
        Record::Turn(TurnRow {
            textless: turn.textless || !whole,
            previous,
            ..turn
        })
    });
    let agents = store.agents_of(session)?.into_iter().map(Record::Agent);
    let actions = actions.iter().cloned().map(|mut action| {
        action
            .place
            .stream
            .take_if(|stream| !references.streams.contains(stream));
        Record::Action(action.into())
    });
    Ok(turns.chain(agents).chain(actions).collect())
}

/// A record's time may be earlier than that of the one before it, but a line may only refer back.
fn after_their_previous(turns: Vec<TurnRow>) -> Vec<TurnRow> {
    let mut waiting: HashMap<&str, &TurnRow> =
        turns.iter().map(|turn| (turn.key.as_str(), turn)).collect();
    let mut ordered = Vec::new();
    for turn in &turns {
        let (start, own) = (ordered.len(), waiting.remove(turn.key.as_str()));
        ordered.extend(
            std::iter::successors(own, |turn| waiting.remove(turn.previous.as_deref()?)).cloned(),
        );
        ordered[start..].reverse();
    }
    ordered
}

fn entry_record(
    store: &Store,
    project: Option<String>,
    entry: Stored,
    held_by: Vec<(String, i64)>,
) -> Result<EntryRecord> {
    let Stored {
        id,
        content,
        place,
        changed_at,
        ..
    } = entry;
    let sightings = store.sightings_of(id, -1)?.into_iter();
    let sightings = sightings
        .map(|seen| SightingRecord {
            place: seen.place,
            content: Some(seen.content).filter(|own| *own != content),
        })
        .collect();
    let held_by = if content.kind == Kind::Message {
        held_by
    } else {
        Vec::new()
    };
    Ok(EntryRecord {
        project,
        place: (!content.kind.is_hashed()).then_some(place),
        content,
        changed_at,
        held_by,
        sightings,
    })
}
