//! `show SESSION`.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::output::{Out, Style};
use super::program;
use crate::domain::{Entry, Role, SessionId, time};
use crate::edge::json::EntryJson;
use crate::edge::wording;
use crate::recall::sessions::{self, Overview};
use crate::store::Store;
use crate::text;

#[derive(Clone, Copy)]
pub enum Form {
    Json,
    Paged,
    Plain,
}

pub fn show(store: &Store, session: &SessionId, form: Form, out: &mut Out) -> Result<()> {
    let (overview, dialogue) = store.read(|store| {
        let overview = sessions::overview(store, session)?;
        Ok((overview, sessions::dialogue(store, session)?))
    })?;
    ensure!(
        !dialogue.is_empty() || overview.summary.is_some(),
        "no dialogue of session {session} is stored; `afterword search --session {session}` \
         lists what is"
    );
    match form {
        Form::Json => dialogue
            .iter()
            .try_for_each(|entry| out.json(&EntryJson::of(entry))),
        Form::Paged => program::page(&render(&overview, &dialogue, out.style)?, out),
        Form::Plain => {
            let text = render(&overview, &dialogue, out.style)?;
            Ok(std::io::Write::write_all(out, text.as_bytes())?)
        }
    }
}

fn render(session: &Overview, dialogue: &[Entry], style: Style) -> Result<String> {
    let mut page = String::new();
    if let Some(title) = &session.title {
        writeln!(page, "{}", style.bold(&text::one_line(title)))?;
    }
    let facts = wording::session_facts(session).join(" · ");
    writeln!(page, "{}", style.dim(&facts))?;
    let mut fields = vec![("Session", session.id.as_str())];
    fields.extend(session.commits.iter().map(|it| ("Commit", it.as_str())));
    fields.extend(
        session
            .pull_requests
            .iter()
            .map(|it| ("Pull request", it.as_str())),
    );
    for (name, value) in fields {
        let name = style.dim(&format!("{name:<12}"));
        writeln!(page, "{name} {}", text::safe_line(value))?;
    }
    if dialogue.is_empty()
        && let Some(summary) = &session.summary
    {
        writeln!(page, "\n{}", text::sanitise(summary))?;
    }
    for entry in dialogue {
        writeln!(page, "\n{}", heading(entry, &session.id, style))?;
        // Indented, so that no line of it can pass for a heading.
        for line in text::sanitise(&entry.content.text).lines() {
            let indent = if line.is_empty() { "" } else { "  " };
            writeln!(page, "{indent}{line}")?;
        }
    }
    Ok(page)
}

/// `You · #42 · 2026-01-02 21:32`
fn heading(entry: &Entry, session: &SessionId, style: Style) -> String {
    let speaker = match entry.place.role {
        _ if entry.content.memory_type.is_some() => style.label(&entry.label()),
        Some(Role::User) if entry.turn.automated => style.mark("Script"),
        Some(Role::User) => style.mark("You"),
        _ => style.label("Assistant"),
    };
    let mut facts = vec![format!("#{}", entry.id), time::local(entry.place.at)];
    if entry.turn.rewound {
        facts.push("rewound".into());
    }
    if entry.place.session.as_ref() != Some(session) {
        facts.push("before the fork".into());
    }
    format!(
        "{speaker} {}",
        style.dim(&format!("· {}", facts.join(" · ")))
    )
}
