//! The complete export. Its lines hold no local id and no time of export, and their order depends
//! only on their content, so that two exports differ only where the stores do.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Write;

use anyhow::Result;

use crate::domain::time::Millis;
use crate::domain::{
    Digest, EntryId, Kind, Place, ProjectId, RecordKey, SessionId, StreamKey, TurnKey,
};
use crate::share::format_1;
use crate::share::record::{END, EntryRecord, FORMAT, Record, SightingRecord, VERSION};
use crate::store::{
    Curation, PortableId, ProjectRow, SessionRow, Store, Stored, TombstoneKey, TurnRow,
};
use crate::text;

#[derive(Clone, Copy)]
pub enum Version {
    /// What the first release can import.
    One,
    Two,
}

pub struct Selection<'a> {
    pub ids: &'a [EntryId],
    /// The projects that were asked for. With none, all were.
    pub projects: &'a [ProjectId],
    /// `ids` are all the entries of their projects. Only then do tool calls go along, and only
    /// then may the turns be derived again elsewhere.
    pub is_whole: bool,
}

/// For each message, the sessions that hold it.
type Holders = HashMap<RecordKey, Vec<(SessionId, Digest)>>;

/// What the exported entries refer to.
#[derive(Default)]
pub struct References {
    pub projects: BTreeSet<ProjectId>,
    pub sessions: BTreeSet<SessionId>,
    pub streams: BTreeSet<StreamKey>,
    pub turns: BTreeSet<TurnKey>,
}

impl References {
    fn of(store: &Store, ids: &[EntryId], holders: &Holders) -> Result<Self> {
        let mut references = Self::default();
        for id in ids {
            let Some(entry) = store.stored(*id)? else {
                continue;
            };
            references.projects.insert(entry.project);
            references.add(&entry.place);
            for (session, _) in holders.get(&entry.place.record).into_iter().flatten() {
                references.sessions.insert(session.clone());
            }
            for sighting in store.sightings_of(entry.id)? {
                references.add(&sighting.place);
            }
        }
        Ok(references)
    }

    pub fn add(&mut self, place: &Place) {
        self.sessions.extend(place.session.clone());
        self.streams.extend(place.stream.clone());
        self.turns.extend(place.turn.clone());
    }
}

pub fn write(
    store: &Store,
    selection: &Selection,
    version: Version,
    out: &mut impl Write,
) -> Result<()> {
    let holders = holders(store)?;
    let mut references = References::of(store, selection.ids, &holders)?;
    if selection.is_whole {
        // A handed-over plan bears the id of the session that wrote it, which may have no entry.
        for session in references.sessions.clone() {
            for action in store.actions_in_session(&session)? {
                references.sessions.extend(action.place.session);
            }
        }
    }
    let mut sessions = Vec::new();
    for id in &references.sessions {
        if let Some(session) = store.session(id)? {
            references.projects.insert(session.project);
            sessions.push(session);
        }
    }
    let tombstones = tombstones(store, selection, version)?;
    references
        .projects
        .extend(tombstones.iter().map(|(_, project, _)| *project));

    let mut emit = |record| write_line(record, version, out);
    let mut writer = Writer::new(store, &mut emit);
    writer.header()?;
    writer.projects(&references.projects)?;
    writer.tombstones(tombstones, selection.is_whole)?;
    writer.sessions(&sessions)?;
    writer.transcripts(&references.streams)?;
    for session in &sessions {
        writer.lineage(&session.id, &references, selection.is_whole)?;
    }
    writer.entries(selection, holders)?;
    writer.curation(selection.ids)?;
    write_end(version, out)
}

/// The tombstones that go along with a selection.
fn tombstones(
    store: &Store,
    selection: &Selection,
    version: Version,
) -> Result<Vec<(TombstoneKey, ProjectId, Millis)>> {
    let nameless: HashMap<ProjectId, String> = store.nameless_projects()?.into_iter().collect();
    let is_version_1 = matches!(version, Version::One);
    let mut chosen = Vec::new();
    for (key, project, at) in store.shared_tombstones()? {
        // A project that has lost its name cannot be asked for, but those who have it must hear.
        let is_of_selection = if nameless.contains_key(&project) {
            !is_version_1
        } else {
            selection.projects.is_empty()
                || project == ProjectId::GLOBAL
                || selection.projects.contains(&project)
        };
        let is_fit = match &key {
            TombstoneKey::Message(_) => selection.is_whole,
            // Version 1 can only forget the whole memory.
            TombstoneKey::Sighting(_, kind, hash) if is_version_1 => {
                store.memory_with(project, *kind, hash)?.is_none()
            }
            _ => true,
        };
        if is_of_selection && is_fit {
            chosen.push((key, project, at));
        }
    }
    Ok(chosen)
}

fn holders(store: &Store) -> Result<Holders> {
    let mut holders = Holders::new();
    for session in store.session_ids()? {
        for (record, digest) in store.memberships(&session)? {
            holders
                .entry(record)
                .or_default()
                .push((session.clone(), digest));
        }
    }
    Ok(holders)
}

pub fn write_line(record: Record, version: Version, out: &mut impl Write) -> Result<()> {
    let json = match version {
        Version::One => match format_1::write::record(record) {
            Some(old) => serde_json::to_string(&old)?,
            None => return Ok(()),
        },
        Version::Two => serde_json::to_string(&record)?,
    };
    writeln!(out, "{}", text::json::printable(&json))?;
    Ok(())
}

pub fn write_end(version: Version, out: &mut impl Write) -> Result<()> {
    if matches!(version, Version::Two) {
        writeln!(out, "{}", serde_json::json!({"record": END}))?;
    }
    Ok(())
}

/// Turns what the store has into records.
pub struct Writer<'a> {
    store: &'a Store,
    emit: &'a mut dyn FnMut(Record) -> Result<()>,
    project_keys: HashMap<ProjectId, String>,
}

impl<'a> Writer<'a> {
    pub fn new(store: &'a Store, emit: &'a mut dyn FnMut(Record) -> Result<()>) -> Self {
        Self {
            store,
            emit,
            project_keys: HashMap::new(),
        }
    }

    pub fn line(&mut self, record: Record) -> Result<()> {
        (self.emit)(record)
    }

    pub fn header(&mut self) -> Result<()> {
        self.line(Record::Header {
            format: FORMAT.into(),
            version: VERSION,
        })
    }

    pub fn project_key(&self, project: ProjectId) -> Option<String> {
        self.project_keys.get(&project).cloned()
    }

    pub fn projects(&mut self, wanted: &BTreeSet<ProjectId>) -> Result<()> {
        let mut by_key = BTreeMap::new();
        for row in self.store.projects()? {
            if wanted.contains(&row.id) {
                let key = row.project.key();
                self.project_keys.insert(row.id, key.clone());
                by_key.insert(key, row);
            }
        }
        for (id, key) in self.store.nameless_projects()? {
            if wanted.contains(&id)
                && let Some(project) = self.store.project(id)?
            {
                self.project_keys.insert(id, key.clone());
                by_key.insert(key, ProjectRow { id, project });
            }
        }
        for (key, ProjectRow { id, project }) in by_key {
            let mut aliases = self.store.aliases_of(id)?;
            aliases.retain(|alias| {
                alias.chosen_at > 0 || (alias.forgotten_at > 0 && alias.name == key)
            });
            // Where a repository is cloned differs between machines.
            let root = if project.remote.is_some() {
                None
            } else {
                project.root
            };
            self.line(Record::Project {
                key,
                name: project.name,
                root,
                remote: project.remote,
                named_at: self.store.project_named_at(id)?,
                aliases,
            })?;
        }
        Ok(())
    }

    pub fn tombstones(
        &mut self,
        mut tombstones: Vec<(TombstoneKey, ProjectId, Millis)>,
        is_whole: bool,
    ) -> Result<()> {
        tombstones.sort_by_cached_key(|(key, project, at)| {
            // Without its brace, the JSON of every key starts with the variant's name.
            let json = serde_json::json!(key).to_string();
            (
                *at,
                json.trim_start_matches('{').to_string(),
                self.project_key(*project),
            )
        });
        for (of, project, at) in tombstones {
            let project = self.project_key(project);
            let only_bars = !is_whole && matches!(of, TombstoneKey::Turn(_));
            self.line(Record::Tombstone {
                project,
                of,
                at,
                only_bars,
            })?;
        }
        Ok(())
    }

    pub fn sessions(&mut self, sessions: &[SessionRow]) -> Result<()> {
        for session in sessions {
            self.line(Record::Session {
                id: session.id.clone(),
                project: self.project_key(session.project),
                moved_at: self.store.session_moved_at(&session.id)?,
                host: session.host.clone(),
            })?;
        }
        Ok(())
    }

    pub fn transcripts(&mut self, streams: &BTreeSet<StreamKey>) -> Result<()> {
        for stream in streams {
            if let Some(path) = self.store.stream_file(stream)? {
                let key = stream.clone();
                self.line(Record::Transcript { key, path })?;
            }
        }
        Ok(())
    }

    /// A session's turns, agents and tool calls.
    pub fn lineage(
        &mut self,
        session: &SessionId,
        references: &References,
        is_whole: bool,
    ) -> Result<()> {
        let actions = if is_whole {
            self.store.actions_in_session(session)?
        } else {
            Vec::new()
        };
        let acting: BTreeSet<&TurnKey> = actions
            .iter()
            .filter_map(|action| action.place.turn.as_ref())
            .collect();
        let mut turns = self.store.turns_of(session)?;
        turns.retain(|turn| references.turns.contains(&turn.key) || acting.contains(&turn.key));
        let exported: BTreeSet<&TurnKey> = turns.iter().map(|turn| &turn.key).collect();

        for mut turn in after_their_previous(&turns) {
            turn.textless |= !is_whole;
            turn.previous = turn
                .previous
                .filter(|key| is_whole && exported.contains(key));
            self.line(Record::Turn(turn))?;
        }
        for agent in self.store.agents_of(session)? {
            self.line(Record::Agent(agent))?;
        }
        for mut action in actions {
            action.place.stream = action
                .place
                .stream
                .filter(|key| references.streams.contains(key));
            self.line(Record::Action(action.into()))?;
        }
        Ok(())
    }

    fn entries(&mut self, selection: &Selection, mut holders: Holders) -> Result<()> {
        for id in selection.ids {
            if let Some(entry) = self.store.stored(*id)? {
                let mut record = self.entry_record(entry, &mut holders)?;
                // A selection may lack the notes that were written from it.
                record.distilled = selection.is_whole && self.store.is_distilled(*id)?;
                self.line(Record::Entry(record.into()))?;
            }
        }
        Ok(())
    }

    fn entry_record(&self, entry: Stored, holders: &mut Holders) -> Result<EntryRecord> {
        let mut record = EntryRecord {
            project: self.project_key(entry.project),
            content: entry.content,
            changed_at: entry.changed_at,
            ..EntryRecord::default()
        };
        for sighting in self.store.sightings_of(entry.id)? {
            record.sightings.push(SightingRecord {
                place: sighting.place,
                content: (sighting.content != record.content).then_some(sighting.content),
            });
        }
        if record.content.kind == Kind::Message
            && let Some(sessions) = holders.remove(&entry.place.record)
        {
            record.held_by = sessions;
        }
        if !record.content.kind.is_hashed() {
            record.place = Some(entry.place);
        }
        Ok(record)
    }

    pub fn curation(&mut self, ids: &[EntryId]) -> Result<()> {
        for id in ids {
            let curation = self.store.curation(*id)?;
            if curation != Curation::default()
                && let Some(entry) = self.store.stored(*id)?
            {
                self.line(Record::Curation {
                    project: self.project_key(entry.project),
                    of: PortableId(entry.content.kind, entry.place.record.into()),
                    curation,
                })?;
            }
        }
        Ok(())
    }
}

/// A record's time may be earlier than that of the one before it, but a line may only refer back.
fn after_their_previous(turns: &[TurnRow]) -> Vec<TurnRow> {
    let mut waiting: HashMap<&TurnKey, &TurnRow> =
        turns.iter().map(|turn| (&turn.key, turn)).collect();
    let mut ordered = Vec::new();
    for turn in turns {
        let start = ordered.len();
        let mut next = Some(&turn.key);
        while let Some(key) = next
            && let Some(turn) = waiting.remove(key)
        {
            ordered.push(turn.clone());
            next = turn.previous.as_ref();
        }
        ordered[start..].reverse();
    }
    ordered
}
