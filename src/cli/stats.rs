use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::output::{self, Out};
use crate::app::App;
use crate::store::Stats;
use crate::text::{self, count};

/// How many names a row lists.
const MAX_LISTED: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// One JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let stats = app.store.read(|store| store.stats(&app.wanted_jobs()))?;
    if args.json {
        return out.json(&stats);
    }
    for (name, number, detail) in rows(&stats) {
        out.say(format!("{name:<13}{number:>7}  {detail}").trim_end())?;
    }
    let size = output::bytes(stats.db_bytes);
    out.say(format!(
        "{:<11}{size:>9}  {}",
        "On disk",
        app.paths.database.display()
    ))?;
    if !stats.most_used.is_empty() {
        out.say("\nMost used")?;
    }
    for used in &stats.most_used {
        let title = text::excerpt(used.title.as_deref().unwrap_or_default(), 70);
        out.say(format!(
            "  #{} {title} ({})",
            used.id,
            count(used.usage_count, "time")
        ))?;
    }
    Ok(())
}

fn rows(stats: &Stats) -> Vec<(&'static str, i64, String)> {
    let types = |kind: &str| stats.by_type.get(kind).map_or_else(String::new, largest);
    let agents = format!("{:.0}% of entries", stats.agent_share * 100.0);
    let duplicates = format!("stopped, {} by merging", stats.merged);
    let tokens = count(stats.injected_tokens, "token");
    let injected = format!("about {tokens}  {}", largest(&stats.injections_by_moment));
    let parked = match stats.parked_jobs {
        0 => String::new(),
        parked => format!("and {parked} parked"),
    };
    let remember_rate = match stats.remember.lines_per_100_turns {
        Some(rate) => format!("{rate} lines per 100 turns"),
        None => "no session has been asked for them yet".into(),
    };
    vec![
        ("Projects", stats.projects, largest(&stats.by_project)),
        ("Sessions", stats.sessions, String::new()),
        ("Sub-agents", stats.agents, agents),
        ("Messages", stats.messages, String::new()),
        ("Insights", stats.insights, types("insight")),
        ("Observations", stats.observations, types("observation")),
        ("Summaries", stats.summaries, types("summary")),
        ("Notes", stats.notes, types("note")),
        ("Commits", stats.commits, types("commit")),
        ("Commands", stats.commands, types("command")),
        ("★ Remember", stats.remember.lines, remember_rate),
        (
            "Topics",
            stats.by_topic.len() as i64,
            largest(&stats.by_topic),
        ),
        ("Duplicates", stats.duplicates_stopped, duplicates),
        ("Injected", stats.injections, injected),
        ("Jobs waiting", stats.pending_jobs, parked),
    ]
}

/// `shop 120, api 14`: the largest few.
fn largest(counts: &BTreeMap<String, i64>) -> String {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(**count));
    let mut parts = Vec::new();
    for (name, count) in counts.iter().take(MAX_LISTED) {
        parts.push(format!("{} {count}", text::excerpt(name, 40)));
    }
    if counts.len() > MAX_LISTED {
        parts.push(format!("and {} more", counts.len() - MAX_LISTED));
    }
    parts.join(", ")
}
