//! `log`. Its text is Markdown, to be pasted into a note or a chat.

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;

use super::output::{Out, notice};
use crate::app::App;
use crate::domain::{Entry, Kind, MemoryType, Producer, time};
use crate::edge::filters::Filters;
use crate::edge::session_json::DayJson;
use crate::extract::request;
use crate::extract::summary::subject;
use crate::recall::journal::{self, Day, Work};
use crate::store::{Filter, Store};
use crate::text::{self, prose};

const TITLE_LENGTH: usize = 110;
const MEMORY_LENGTH: usize = 200;
/// For each session, and for each day in a project.
const MAX_COMMITS: usize = 8;
const MAX_MEMORIES: usize = 5;
/// Insights and what rules picked out only fill a short list up to this.
const MAX_WITH_INCIDENTAL: usize = 2;

#[derive(clap::Args)]
pub struct Args {
    /// Add the ids of sessions and memories
    #[arg(long)]
    ids: bool,
    /// JSON Lines: one for each day and project, with nothing left out
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let store = &app.store;
    let filter = args.filters.resolve(store, None)?.leniently(notice);
    let days = store.read(|store| journal::days(store, filter.clone()))?;
    if args.json {
        return days.iter().try_for_each(|day| out.json(&DayJson::of(day)));
    }
    if days.is_empty() {
        notice(nothing_done(store, filter)?);
    }
    for (index, projects) in days.chunk_by(|a, b| a.date == b.date).enumerate() {
        out.separate(index)?;
        let date = projects[0].date.strftime("## %A %Y-%m-%d").to_string();
        writeln!(out, "{}", out.style.bold(&date))?;
        for day in projects {
            let project = day.project.as_deref().unwrap_or("All projects");
            let heading = format!("### {}", text::one_line(project));
            writeln!(out, "\n{}\n", out.style.label(&heading))?;
            for line in lines(day, args.ids) {
                out.say(line)?;
            }
        }
    }
    Ok(())
}

fn nothing_done(store: &Store, filter: Filter) -> Result<String> {
    let ever = Filter {
        since: None,
        ..filter
    };
    let latest = store.entries(&store.newest_filtered(&ever, 1)?)?.pop();
    Ok(match latest {
        Some(entry) => {
            let date = time::local_date(entry.place.at);
            format!("Nothing to report. The latest entry is from {date}.")
        }
        None => super::search::nothing_found(store, false)?.into(),
    })
}

fn lines(day: &Day, with_ids: bool) -> Vec<String> {
    let mut lines = Vec::new();
    // Retries, amends and rebases repeat titles and subjects.
    let mut told = HashSet::new();
    let mut runs = 0;
    for work in &day.sessions {
        let shipped = shipped(work, &mut told);
        if work.automated && shipped.is_empty() {
            runs += 1;
            continue;
        }
        let title = headline(&work.title);
        if !told.insert(format!("title {title}")) && shipped.is_empty() && !with_ids {
            continue;
        }
        lines.push(item(title, with_ids.then(|| work.short_id.clone())));
        lines.extend(shipped.iter().map(|line| format!("  - {line}")));
    }
    if runs > 0 {
        lines.push(format!("- {}", text::count(runs, "automated session")));
    }

    let written = day.memories.iter().filter(|it| !is_incidental(it)).count();
    let shown = written.clamp(MAX_WITH_INCIDENTAL, MAX_MEMORIES);
    for memory in day.memories.iter().take(shown) {
        let id = with_ids.then(|| format!("#{}", memory.id));
        lines.push(item(memory_line(memory), id));
    }
    if day.memories.len() > shown {
        let more = text::count(day.memories.len() - shown, "more memory");
        lines.push(format!("- And {more}"));
    }
    lines
}

fn item(text: String, id: Option<String>) -> String {
    match id {
        Some(id) => format!("- {text} ({id})"),
        None => format!("- {text}"),
    }
}

fn headline(title: &str) -> String {
    let title = title.strip_prefix(request::OF_A_PLAN).unwrap_or(title);
    text::excerpt(title, TITLE_LENGTH)
}

/// The pull requests and commits that are not among what was `told`, and now are.
fn shipped(work: &Work, told: &mut HashSet<String>) -> Vec<String> {
    let mut lines = Vec::new();
    for pull_request in &work.pull_requests {
        let url = text::one_line(&pull_request.url);
        if !told.insert(url.clone()) {
            continue;
        }
        lines.push(match &pull_request.title {
            Some(title) => format!("Pull request: {} {url}", text::excerpt(title, TITLE_LENGTH)),
            None => format!("Pull request: {url}"),
        });
    }
    let mut commits = Vec::new();
    for commit in &work.commits {
        if let Some(subject) = subject(commit)
            && told.insert(subject.into())
        {
            // A dash stands for a hash that git did not print.
            let commit = commit.strip_prefix("- ").unwrap_or(commit);
            commits.push(text::excerpt(commit, TITLE_LENGTH));
        }
    }
    if commits.len() > MAX_COMMITS {
        let more = commits.split_off(MAX_COMMITS - 1).len();
        commits.push(format!("And {more} more commits"));
    }
    lines.extend(commits);
    lines
}

fn is_incidental(memory: &Entry) -> bool {
    memory.content.kind == Kind::Insight || memory.content.producer == Some(Producer::Rule)
}

fn memory_line(memory: &Entry) -> String {
    let content = &memory.content;
    let label = match &content.memory_type {
        _ if content.kind == Kind::Insight => "Learned",
        Some(MemoryType::Decision) => "Decided",
        Some(MemoryType::Discovery) => "Found",
        _ => "Noted",
    };
    // A long text's title says more than its clipped start.
    let is_long = content.text.chars().count() > MEMORY_LENGTH;
    let said = match &content.title {
        Some(title) if is_long && !title.ends_with('…') => title,
        _ => &content.text,
    };
    let said = prose::plain(said.trim_start_matches("- "));
    format!("{label}: {}", text::excerpt(&said, MEMORY_LENGTH))
}
