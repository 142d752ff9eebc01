//! `log`. Its text is Markdown, to be pasted into a note or a chat.

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;

use super::output::{Out, notice};
use crate::app::App;
use crate::domain::{Entry, Kind, MemoryType, Producer, time};
use crate::edge::filters::Filters;
use crate::edge::session_json::DayJson;
use crate::extract::{headline, summary};
use crate::recall::journal::{self, Day, Work};
use crate::store::{Filter, Store};
use crate::text::{self, prose};

const TITLE_LENGTH: usize = 110;
const MEMORY_LENGTH: usize = 200;
/// For each session, and for each day in a project.
const MAX_SHIPPED: usize = 10;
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
    let mut last_date = None;
    for day in &days {
        let lines = lines(day, args.ids);
        if lines.is_empty() {
            continue;
        }
        if last_date != Some(day.date) {
            out.separate(usize::from(last_date.is_some()))?;
            let date = day.date.strftime("## %A %Y-%m-%d").to_string();
            writeln!(out, "{}", out.style.bold(&date))?;
            last_date = Some(day.date);
        }
        let project = day.project.as_deref().unwrap_or("All projects");
        let heading = format!("### {}", text::one_line(project));
        writeln!(out, "\n{}\n", out.style.label(&heading))?;
        out.say(lines.join("\n"))?;
    }
    if last_date.is_none() {
        notice(nothing_done(store, filter)?);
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
        let mut shipped = shipped(work, &mut told);
        if work.automated && shipped.is_empty() {
            runs += 1;
            continue;
        }
        let mut title = headline::of(&work.title);
        let says_little = headline::is_fragment(&title) || summary::is_of_shipping(&work.title);
        // One commit among several does not stand for the others.
        let is_main =
            |it: &Shipped| it.title.is_some() && (it.is_pull_request || shipped.len() == 1);
        if says_little && let Some(main) = shipped.iter().position(is_main) {
            title = shipped.remove(main).as_headline();
        }
        if !told.insert(format!("title {title}")) && shipped.is_empty() && !with_ids {
            continue;
        }
        lines.push(item(title, with_ids.then(|| work.short_id.clone())));
        let shown = shipped.len().min(MAX_SHIPPED);
        lines.extend(
            shipped[..shown]
                .iter()
                .map(|it| format!("  - {}", it.as_item())),
        );
        if shipped.len() > shown {
            lines.push(format!("  - And {} more", shipped.len() - shown));
        }
    }
    if runs > 0 {
        lines.push(format!("- {}", text::count(runs, "automated session")));
    }

    let (incidental, written): (Vec<&Entry>, Vec<&Entry>) =
        day.memories.iter().partition(|it| is_incidental(it));
    let mut shown: Vec<&Entry> = written.iter().copied().take(MAX_MEMORIES).collect();
    let room = MAX_WITH_INCIDENTAL.saturating_sub(shown.len());
    shown.extend(
        incidental
            .into_iter()
            .filter(|it| stands_alone(it))
            .take(room),
    );
    for memory in shown {
        let id = with_ids.then(|| format!("#{}", memory.id));
        lines.push(item(memory_line(memory), id));
    }
    if written.len() > MAX_MEMORIES {
        let more = text::count(written.len() - MAX_MEMORIES, "more note");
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

/// A pull request or a commit.
struct Shipped<'a> {
    title: Option<&'a str>,
    /// Its address or its hash.
    reference: Option<&'a str>,
    is_pull_request: bool,
}

impl Shipped<'_> {
    fn as_headline(&self) -> String {
        let title = self.title.map(|title| text::excerpt(title, TITLE_LENGTH));
        match (title, self.reference.map(text::one_line)) {
            (Some(title), Some(reference)) => format!("{title} ({reference})"),
            (title, reference) => title.or(reference).unwrap_or_default(),
        }
    }

    fn as_item(&self) -> String {
        let label = if self.is_pull_request {
            "Pull request: "
        } else {
            ""
        };
        format!("{label}{}", self.as_headline())
    }
}

/// The pull requests and commits that are not among what was `told`, and now are.
fn shipped<'a>(work: &'a Work, told: &mut HashSet<String>) -> Vec<Shipped<'a>> {
    let mut shipped = Vec::new();
    for pull_request in &work.pull_requests {
        if told.insert(pull_request.url.clone()) {
            // Its only commit often has the same words.
            told.extend(pull_request.title.clone());
            shipped.push(Shipped {
                title: pull_request.title.as_deref(),
                reference: Some(&pull_request.url),
                is_pull_request: true,
            });
        }
    }
    for commit in &work.commits {
        if let Some(subject) = summary::subject(commit)
            && told.insert(subject.into())
        {
            shipped.push(Shipped {
                title: Some(subject),
                // A dash stands for a hash that git did not print.
                reference: commit.split(' ').next().filter(|hash| *hash != "-"),
                is_pull_request: false,
            });
        }
    }
    shipped
}

fn is_incidental(memory: &Entry) -> bool {
    let content = &memory.content;
    let is_kept = memory.pinned || content.producer == Some(Producer::Person);
    !is_kept && (content.kind == Kind::Insight || content.producer == Some(Producer::Rule))
}

/// Whether it is one whole statement, rather than a passage, or a call that belongs to its task.
fn stands_alone(memory: &Entry) -> bool {
    let content = &memory.content;
    !content.detail.spans.is_empty() && content.text.chars().count() <= MEMORY_LENGTH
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
    let said = text::excerpt(&said, MEMORY_LENGTH);
    match &content.detail.author {
        Some(author) => format!("{label} by {author}: {said}"),
        None => format!("{label}: {said}"),
    }
}
