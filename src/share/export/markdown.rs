//! A digest of each project's memories, fit to paste into a CLAUDE.md.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;

use super::literal;
use crate::domain::{Entry, EntryId, Hold, Kind, MemoryType, ProjectId, time};
use crate::store::Store;
use crate::text;

const MAX_SESSIONS: usize = 10;

/// In the order in which they are written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Pinned,
    Preferences,
    Decisions,
    Gotchas,
    Fixes,
    Discoveries,
    Insights,
    Notes,
    Sessions,
    Commits,
    Commands,
    Messages,
}

impl Section {
    fn of(entry: &Entry, kinds_were_chosen: bool) -> Option<Self> {
        let links = &entry.links;
        if links.merged_into.is_some() || links.replaced_by.is_some() || entry.votes < 0 {
            return None;
        }
        if entry.pinned {
            return Some(Self::Pinned);
        }
        match (entry.content.kind, &entry.content.memory_type) {
            (Kind::Summary, Some(MemoryType::Session)) => Some(Self::Sessions),
            (Kind::Summary, _) if kinds_were_chosen => Some(Self::Sessions),
            (Kind::Message, _) if kinds_were_chosen => Some(Self::Messages),
            (Kind::Commit, _) if kinds_were_chosen => Some(Self::Commits),
            (Kind::Command, _) if kinds_were_chosen => Some(Self::Commands),
            (Kind::Summary | Kind::Message | Kind::Commit | Kind::Command, _) => None,
            _ if entry.content.detail.hold >= Some(Hold::Rewound) => None,
            (_, Some(memory_type)) if !memory_type.may_be_volunteered() => None,
            (_, Some(MemoryType::Preference)) => Some(Self::Preferences),
            (_, Some(MemoryType::Decision)) => Some(Self::Decisions),
            (_, Some(MemoryType::Gotcha)) => Some(Self::Gotchas),
            (_, Some(MemoryType::Bugfix)) => Some(Self::Fixes),
            (Kind::Observation, _) => Some(Self::Discoveries),
            (Kind::Insight, _) => Some(Self::Insights),
            (Kind::Note, _) => Some(Self::Notes),
        }
    }

    fn heading(self) -> &'static str {
        match self {
            Self::Pinned => "Pinned",
            Self::Preferences => "Preferences",
            Self::Decisions => "Decisions",
            Self::Gotchas => "Gotchas",
            Self::Fixes => "Fixes",
            Self::Discoveries => "Discoveries",
            Self::Insights => "Insights",
            Self::Notes => "Notes",
            Self::Sessions => "Sessions",
            Self::Commands => "Commands",
            Self::Commits => "Commits",
            Self::Messages => "Messages",
        }
    }
}

type Sections = BTreeMap<Section, Vec<Entry>>;

/// `ids` come oldest first.
pub fn write(
    store: &Store,
    ids: &[EntryId],
    kinds_were_chosen: bool,
    out: &mut impl Write,
) -> Result<()> {
    let mut projects: BTreeMap<(Option<String>, ProjectId), Sections> = BTreeMap::new();
    for id in ids.iter().rev() {
        if let Some(entry) = store.entry(*id)?
            && let Some(section) = Section::of(&entry, kinds_were_chosen)
        {
            let project = (entry.project_name.clone(), entry.project);
            let sections = projects.entry(project).or_default();
            sections.entry(section).or_default().push(entry);
        }
    }
    for (index, ((name, _), sections)) in projects.into_iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        match name {
            Some(name) => writeln!(
                out,
                "# Memory of {}",
                literal::inline(&text::safe_line(&name))
            )?,
            None => writeln!(out, "# Memory of all projects")?,
        }
        for (section, mut entries) in sections {
            if section == Section::Sessions && !kinds_were_chosen {
                entries.truncate(MAX_SESSIONS);
            }
            writeln!(out, "\n## {}\n", section.heading())?;
            for entry in &entries {
                write_item(entry, out)?;
            }
        }
    }
    Ok(())
}

fn write_item(entry: &Entry, out: &mut impl Write) -> Result<()> {
    let mut label = time::date(entry.place.at);
    if let Some(author) = &entry.content.detail.author {
        label += &format!(", from {}", literal::inline(&text::safe_line(author)));
    }
    if !entry.links.may_be_replaced_by.is_empty() {
        label += ", may be outdated";
    }
    writeln!(out, "{}", literal::item(&label, &entry.content.text))?;
    Ok(())
}
