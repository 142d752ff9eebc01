//! Corrects a memory, or keeps it as it is. Either way it becomes the person's.

use anyhow::{Result, bail, ensure};

use crate::app::App;
use crate::capture::{note, spool};
use crate::domain::{
    Content, Detail, Entry, EntryId, Kind, MemoryType, Origin, Producer, ProjectId, time,
};
use crate::extract;
use crate::store::Store;
use crate::text::hash;

/// The default changes nothing but whose the memory is.
#[derive(Default)]
pub struct Change {
    pub text: Option<String>,
    pub memory_type: Option<MemoryType>,
    /// Makes it hold in every project.
    pub global: bool,
}

/// The memory that an edit of `id` would change, which is its keeper if it was merged.
pub fn editable(store: &Store, id: EntryId) -> Result<Entry> {
    let entry = store.existing_entry(store.existing_entry(id)?.shown_as())?;
    ensure!(
        entry.content.kind.is_statement(),
        "#{id} is a {}, which records what happened and cannot be edited; `afterword capture` \
         stores a correction, and `afterword forget {id}` erases it",
        entry.content.kind
    );
    if let Some(successor) = entry.links.replaced_by {
        bail!("#{id} was replaced by #{successor}; edit that one");
    }
    Ok(entry)
}

/// Returns the memory that holds now. Since a memory is identified by its project, kind and text,
/// a change to one of those makes a new note, and the old memory stays as its history.
pub fn edit(app: &App, id: EntryId, change: &Change) -> Result<Entry> {
    let text = match &change.text {
        Some(text) => Some(note::admitted_text(text, &app.config)?),
        None => None,
    };
    spool::begin_explicitly(app)?;
    app.store.write_durably(|tx| {
        let old = editable(tx, id)?;
        // A line that was meant for every project has been waiting for the person's word.
        let project = if change.global || old.content.detail.global {
            ProjectId::GLOBAL
        } else {
            old.project
        };
        let mut content = revised(app, &old.content, text.as_deref(), change);
        if project == old.project && says_the_same(&old.content, &content) {
            return Ok(old);
        }
        if content.text != old.content.text
            && let Some(project) = tx.project(project)?
            && let Some(root) = &project.root
        {
            note::ensure_not_excluded(root, &project, &app.config)?;
        }
        let suits_its_kind =
            content.kind != Kind::Insight || content.type_is(MemoryType::is_for_insights);
        if project != old.project || hash::content(&content.text) != old.hash() || !suits_its_kind {
            content.kind = Kind::Note;
        }

        let at = time::now();
        let (new, _) = tx.add_sighting(project, &content, &note::place(at, None))?;
        if new != old.id {
            // The person's wording must not vanish into one that it was once merged with.
            if tx.keeper_of(new)?.is_some() {
                tx.set_keeper(new, None, at)?;
            }
            note::replace(tx, old.id, new, at)?;
            if old.pinned {
                tx.set_pinned(old.id, false, at)?;
            }
        }
        tx.existing_entry(new)
    })
}

/// The memory as the person states it. It quotes no dialogue, and nothing holds it back.
fn revised(app: &App, old: &Content, text: Option<&str>, change: &Change) -> Content {
    let mut content = Content {
        memory_type: change.memory_type.clone().or(old.memory_type.clone()),
        producer: Some(Producer::Person),
        confidence: Some(1.0),
        quality: Some(note::NOTE_QUALITY),
        detail: Detail {
            origin: Origin::Manual,
            edited: true,
            errors: old.detail.errors.clone(),
            author: old.detail.author.clone(),
            ..Detail::default()
        },
        ..old.clone()
    };
    if let Some(text) = text
        && text != old.text
    {
        content.title = Some(extract::title(text));
        content.text = text.into();
        // Keeping a teammate's words does not make one their author, but changing them does.
        if hash::content(text) != old.hash() {
            content.detail.author = None;
        }
        extract::annotate(&mut content, &old.files, &app.config);
    }
    content
}

fn says_the_same(old: &Content, new: &Content) -> bool {
    old.producer == new.producer && old.text == new.text && old.memory_type == new.memory_type
}
