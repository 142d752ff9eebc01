//! Notes that a person or an agent asks us to remember.

use anyhow::{Context, Result, ensure};

use super::{policy, spool};
use crate::app::App;
use crate::config::Config;
use crate::domain::time::{self, Millis};
use crate::domain::{
    Content, Detail, Entry, EntryId, Kind, MemoryType, Origin, Place, Producer, ProjectId,
    RecordKey, SessionId, extend_unique,
};
use crate::extract::{self, insight};
use crate::project::Project;
use crate::redact::{MASK, redact};
use crate::store::Tx;
use crate::transcript::clean_message;

pub const MAX_NOTE: usize = 1 << 20;
pub const NOTE_QUALITY: f64 = 0.8;

pub struct Note {
    pub text: String,
    pub producer: Producer,
    pub memory_type: Option<MemoryType>,
    pub tags: Vec<String>,
    /// The folder whose project it belongs to. With none it is global.
    pub folder: Option<String>,
    pub replaces: Option<EntryId>,
    pub session: Option<SessionId>,
}

/// Stores the text's insight blocks as insights and the rest as a note. Returns each with whether
/// it is new.
pub fn remember(app: &App, note: &Note) -> Result<Vec<(Entry, bool)>> {
    spool::begin_explicitly(app)?;
    let project = note.folder.as_deref().map(Project::of);
    if let (Some(folder), Some(project)) = (&note.folder, &project) {
        ensure_not_excluded(folder, project, &app.config)?;
    }
    let mut contents = contents(note, &app.config)?;
    // A correction is of the same type as what it corrects, and so stays in the brief.
    if let Some(old) = note.replaces
        && let Some(old) = app.store.stored(old)?
    {
        let inherited = old
            .content
            .memory_type
            .filter(|own| !own.is_for_summaries());
        for content in contents.iter_mut().filter(|new| new.memory_type.is_none()) {
            content.memory_type.clone_from(&inherited);
        }
    }

    app.store.write_durably(|tx| {
        let project = project_id(tx, project.as_ref())?;
        let at = time::now();
        let place = place(at, note.session.clone());
        let mut stored = Vec::new();
        for content in &contents {
            let (id, is_new) = tx.add_sighting(project, content, &place)?;
            stored.push((tx.keeper_of(id)?.unwrap_or(id), is_new));
        }
        if let (Some(old), Some((new, _))) = (note.replaces, stored.first()) {
            replace(tx, old, *new, at)?;
        }
        let with_entry = |(id, is_new)| Ok((tx.existing_entry(id)?, is_new));
        stored.into_iter().map(with_entry).collect()
    })
}

pub fn ensure_not_excluded(folder: &str, project: &Project, config: &Config) -> Result<()> {
    ensure!(
        !policy::is_excluded(folder, project, config),
        "this project is in capture.exclude_projects, so nothing is stored from it; \
         only a global note can be"
    );
    Ok(())
}

/// The place of something that was said to us, and is in no transcript.
pub fn place(at: Millis, session: Option<SessionId>) -> Place {
    Place {
        record: RecordKey::synthetic(&[&at.to_string(), &std::process::id().to_string()]),
        at,
        session,
        ..Place::default()
    }
}

fn project_id(tx: &Tx, project: Option<&Project>) -> Result<ProjectId> {
    let Some(project) = project else {
        return Ok(ProjectId::GLOBAL);
    };
    match tx.project_around(project)? {
        Some(id) if project.git_dir.is_none() => Ok(id),
        _ => tx.ensure_project(project),
    }
}

/// Makes `old` the history of `new`, which takes over its pin.
pub fn replace(tx: &Tx, old: EntryId, new: EntryId, at: Millis) -> Result<()> {
    let replaced = tx
        .entry(old)?
        .with_context(|| format!("there is no entry {old} to replace; a search shows ids"))?;
    let old = replaced.shown_as();
    ensure!(
        replaced.content.kind != Kind::Message,
        "entry {old} is a message, and only memories can be replaced"
    );
    ensure!(old != new, "that is the text of entry {old} already");
    // Going back to an earlier wording makes that one current again.
    tx.set_successor(new, None, at)?;
    tx.set_successor(old, Some(new), at)?;
    if replaced.pinned {
        tx.set_pinned(new, true, at)?;
    }
    Ok(())
}

/// The text as it may be stored: redacted, and refused if it is excluded or nothing is left.
pub fn admitted_text(text: &str, config: &Config) -> Result<String> {
    ensure!(
        text.len() <= MAX_NOTE,
        "a note may be at most 1 MiB; split it, or `afterword import` a transcript"
    );
    ensure!(
        !config.excludes_text(text),
        "the text matches capture.exclude_patterns, so it is not stored"
    );
    let text =
        clean_message(&text.replace("\r\n", "\n"), config).context("there is no text to store")?;
    ensure!(
        text != MASK,
        "the text is all private or secret, so there is nothing to store"
    );
    Ok(text)
}

fn contents(note: &Note, config: &Config) -> Result<Vec<Content>> {
    let text = admitted_text(&note.text, config)?;
    let mut contents = insight::find(&text, &config.insights);
    if note
        .memory_type
        .as_ref()
        .is_some_and(MemoryType::is_for_insights)
    {
        for insight in &mut contents {
            insight.memory_type = note.memory_type.clone();
        }
    }
    let rest = insight::remainder(&text, &config.insights);
    if !rest.is_empty() {
        contents.push(Content {
            memory_type: note.memory_type.clone(),
            title: Some(extract::title(&rest)),
            text: rest,
            confidence: Some(1.0),
            quality: Some(NOTE_QUALITY),
            ..Content::default()
        });
    }
    for content in &mut contents {
        content.producer = Some(note.producer);
        content.detail = Detail {
            origin: Origin::Manual,
            ..Detail::default()
        };
        extend_unique(&mut content.topics, topics(&note.tags));
        extract::annotate(content, &[], config);
    }
    Ok(contents)
}

fn topics(tags: &[String]) -> impl Iterator<Item = String> {
    tags.iter()
        .flat_map(|tags| tags.split(','))
        .map(|tag| redact(tag.trim()).to_lowercase())
        .filter(|tag| !tag.is_empty())
}
