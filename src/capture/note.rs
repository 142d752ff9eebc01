//! Notes that a person or Claude asks us to remember.

use anyhow::{Context, Result, ensure};

use crate::app::App;
use crate::domain::{Content, Detail, Entry, Id, Kind, Origin, Place, time};
use crate::extract::{self, insight};
use crate::project::Project;
use crate::redact::redact;
use crate::store::GLOBAL;
use crate::text::hash;
use crate::transcript::clean_message;

pub const MAX_NOTE: usize = 1 << 20;

const TYPES: [&str; 12] = [
    "pattern",
    "architecture",
    "best_practice",
    "gotcha",
    "general",
    "decision",
    "bugfix",
    "discovery",
    "preference",
    "turn",
    "agent",
    "session",
];

#[derive(Default)]
pub struct Note {
    pub text: String,
    pub class: Option<String>,
    pub tags: Vec<String>,
    /// The folder whose project it belongs to. With none it is global.
    pub folder: Option<String>,
    pub replaces: Option<Id>,
    pub session: Option<String>,
}

/// Reads a type as people write it: `Best-Practice` is `best_practice`.
pub fn spell_type(name: &str) -> String {
    name.trim().to_lowercase().replace(['-', ' '], "_")
}

pub fn parse_type(name: &str) -> Result<String> {
    let class = spell_type(name);
    ensure!(
        TYPES.contains(&class.as_str()),
        "{name:?} is not a type; use one of: {}",
        TYPES.join(", ")
    );
    Ok(class)
}

/// Stores the text's insight blocks as insights and the rest as a note. Returns each with whether it is new.
pub fn remember(app: &App, note: &Note) -> Result<Vec<(Entry, bool)>> {
    ensure!(
        note.text.len() <= MAX_NOTE,
        "a note may be at most 1 MiB; split it, or `afterword import` a transcript"
    );
    super::begin_explicitly(app)?;
    let project = note.folder.as_deref().map(Project::of);
    let is_excluded = note
        .folder
        .as_ref()
        .zip(project.as_ref())
        .is_some_and(|(folder, project)| super::source::is_excluded(folder, project, &app.config));
    ensure!(
        !is_excluded,
        "this project is in capture.exclude_projects, so nothing is stored from it; use --global for a general note"
    );
    let contents = contents(app, note)?;

    let stored = app.store.write_durably(|tx| {
        let project = match &project {
            Some(project) => tx
                .project_around(project)?
                .map_or_else(|| tx.ensure_project(project), Ok)?,
            None => GLOBAL,
        };
        let at = time::now();
        let record = format!(
            "@{}",
            hash::key(&[&at.to_string(), &std::process::id().to_string()])
        );
        let place = Place {
            record,
            at,
            session: note.session.clone(),
            ..Place::default()
        };
        let mut stored = Vec::new();
        for content in &contents {
            let (id, is_new) = tx.sight(project, &hash::content(&content.text), content, &place)?;
            stored.push((tx.keeper_of(id)?.unwrap_or(id), is_new));
        }
        if let (Some(old), Some((new, _))) = (note.replaces, stored.first()) {
            let replaced = tx.entry(old)?.with_context(|| {
                format!("there is no entry {old} to replace; `afterword search` shows ids")
            })?;
            let old = replaced.merged_into.unwrap_or(old);
            ensure!(
                replaced.kind != Kind::Message,
                "entry {old} is a message, and only memories can be replaced"
            );
            ensure!(old != *new, "that is the text of entry {old} already");
            // Going back to an earlier wording makes that one current again.
            tx.set_successor(*new, None, at)?;
            tx.set_successor(old, Some(*new), at)?;
            if replaced.pinned {
                tx.set_pinned(*new, true, at)?;
            }
        }
        Ok(stored)
    })?;
    stored
        .into_iter()
        .filter_map(|(id, is_new)| {
            app.store
                .entry(id)
                .map(|entry| Some((entry?, is_new)))
                .transpose()
        })
        .collect()
}

fn contents(app: &App, note: &Note) -> Result<Vec<Content>> {
    let config = &app.config;
    ensure!(
        !config.excludes_text(&note.text),
        "the text matches capture.exclude_patterns, so it is not stored"
    );
    let text = clean_message(&note.text.replace("\r\n", "\n"), config)
        .context("there is no text to store")?;
    ensure!(
        text != crate::redact::MASK,
        "the text is all private or secret, so there is nothing to store"
    );
    let class = note.class.as_deref().map(parse_type).transpose()?;

    let mut contents = insight::find(&text, &config.insights);
    for insight in contents.iter_mut().filter(|_| {
        class
            .as_deref()
            .is_some_and(|class| TYPES[..5].contains(&class))
    }) {
        insight.class = class.clone();
    }
    let rest = insight::remainder(&text, &config.insights);
    if !rest.is_empty() {
        let title = Some(extract::title(&rest));
        contents.push(Content {
            class,
            title,
            text: rest,
            confidence: Some(1.0),
            quality: Some(0.8),
            ..Content::default()
        });
    }
    let tags = note
        .tags
        .iter()
        .flat_map(|tags| tags.split(','))
        .map(|tag| redact(tag.trim()).to_lowercase())
        .filter(|tag| !tag.is_empty());
    for content in &mut contents {
        crate::domain::extend_unique(&mut content.topics, tags.clone());
        content.detail = Detail {
            origin: Origin::Manual,
            ..Detail::default()
        };
        extract::annotate(content, &[], config);
    }
    Ok(contents)
}
