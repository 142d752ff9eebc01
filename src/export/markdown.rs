//! A digest of each project's memories, fit to paste into a CLAUDE.md.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;

use crate::domain::{Entry, Kind, time};
use crate::text;

const SECTIONS: [&str; 10] = [
    "Pinned",
    "Preferences",
    "Decisions",
    "Gotchas",
    "Fixes",
    "Discoveries",
    "Insights",
    "Notes",
    "Sessions",
    "Messages",
];
const MAX_SESSIONS: usize = 10;

/// `asked_for` says that the person chose the kinds, so that turn summaries and messages belong too.
fn section(entry: &Entry, asked_for: bool) -> Option<usize> {
    let name = match (entry.kind, entry.class.as_deref()) {
        _ if entry.merged_into.is_some() || entry.replaced_by.is_some() || entry.votes < 0 => {
            return None;
        }
        _ if entry.pinned => "Pinned",
        (Kind::Summary, Some("session")) => "Sessions",
        (Kind::Summary, _) if asked_for => "Sessions",
        (Kind::Message, _) if asked_for => "Messages",
        (Kind::Summary | Kind::Message, _) | (_, Some("sensitive")) => return None,
        (_, Some("preference")) => "Preferences",
        (_, Some("decision")) => "Decisions",
        (_, Some("gotcha")) => "Gotchas",
        (_, Some("bugfix")) => "Fixes",
        (Kind::Observation, _) => "Discoveries",
        (Kind::Insight, _) => "Insights",
        (Kind::Note, _) => "Notes",
    };
    SECTIONS.iter().position(|section| *section == name)
}

/// Keeps stored text from becoming markup of the digest's own: a heading, HTML, an image, or
/// an `@path` that CLAUDE.md would import. Code spans and fences are literal already.
fn escaped(text: &str) -> String {
    let mut fenced = false;
    let mut lines: Vec<String> = Vec::new();
    for line in text::sanitise(text).lines() {
        let is_fence = text::prose::is_fence(line);
        fenced ^= is_fence;
        if fenced || is_fence {
            lines.push(line.into());
            continue;
        }
        let is_balanced =
            line.matches('`').count() % 2 == 0 && !line.contains("``") && !line.contains("\\`");
        let parts = line
            .split('`')
            .enumerate()
            .map(|(index, part)| match index % 2 {
                1 if is_balanced => part.to_string(),
                _ => part
                    .replace('<', "&lt;")
                    .replace("![", "!\\[")
                    .replace(" @", " \\@"),
            });
        let line = parts.collect::<Vec<_>>().join("`");
        let is_markup = line.trim_start().starts_with(['#', '@'])
            || (line.len() > 1 && line.trim().chars().all(|c| c == '-' || c == '='));
        lines.push(if is_markup {
            format!("\\{}", line.trim_start())
        } else {
            line
        });
    }
    lines.extend(fenced.then(|| "```".into()));
    lines.join("\n  ")
}

/// `entries` come oldest first.
pub fn write(
    entries: impl DoubleEndedIterator<Item = Result<Entry>>,
    asked_for: bool,
    out: &mut impl Write,
) -> Result<()> {
    let mut projects: BTreeMap<(Option<String>, i64), BTreeMap<usize, Vec<Entry>>> =
        BTreeMap::new();
    for entry in entries.rev() {
        let entry = entry?;
        if let Some(section) = section(&entry, asked_for) {
            projects
                .entry((entry.project.clone(), entry.project_id))
                .or_default()
                .entry(section)
                .or_default()
                .push(entry);
        }
    }
    for (index, ((project, _), sections)) in projects.into_iter().enumerate() {
        let name = project.map_or_else(
            || "all projects".into(),
            |name| escaped(&text::one_line(&name)),
        );
        writeln!(
            out,
            "{}# Memory of {name}",
            if index > 0 { "\n" } else { "" }
        )?;
        for (section, mut entries) in sections {
            if SECTIONS[section] == "Sessions" && !asked_for {
                entries.truncate(MAX_SESSIONS);
            }
            writeln!(out, "\n## {}\n", SECTIONS[section])?;
            for entry in entries {
                let outdated = if entry.may_be_replaced_by.is_empty() {
                    ""
                } else {
                    ", may be outdated"
                };
                writeln!(
                    out,
                    "- **{}{outdated}:**\n  {}",
                    time::date(entry.place.at),
                    escaped(&entry.text)
                )?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_text_stays_text() {
        assert_eq!(
            escaped("# a <b> `Vec<T>` @x.md\n```\n<i>"),
            "\\# a &lt;b> `Vec<T>` \\@x.md\n  ```\n  <i>\n  ```"
        );
    }
}
