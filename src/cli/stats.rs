use std::collections::BTreeMap;

use anyhow::Result;

use super::output::{self, Out};
use crate::app::App;
use crate::text::{self, count};

#[derive(clap::Args)]
pub struct Args {
    /// One JSON object
    #[arg(long)]
    json: bool,
}

/// `shop 120, api 14`: the largest few.
fn largest(counts: Option<&BTreeMap<String, i64>>) -> String {
    let mut counts: Vec<_> = counts.into_iter().flatten().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let shown = counts
        .iter()
        .take(8)
        .map(|(name, count)| format!("{} {count}", text::excerpt(name, 40)));
    shown
        .chain((counts.len() > 8).then(|| format!("and {} more", counts.len() - 8)))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let stats = app.store.read(|store| store.stats(&app.wanted_jobs()))?;
    if args.json {
        return out.json(&stats);
    }
    let types = |kind: &str| largest(stats.by_type.get(kind));
    let rows = [
        ("Projects", stats.projects, largest(Some(&stats.by_project))),
        ("Sessions", stats.sessions, String::new()),
        (
            "Sub-agents",
            stats.agents,
            format!("{:.0}% of entries", stats.agent_share * 100.0),
        ),
        ("Messages", stats.messages, String::new()),
        ("Insights", stats.insights, types("insight")),
        ("Observations", stats.observations, types("observation")),
        ("Summaries", stats.summaries, types("summary")),
        ("Notes", stats.notes, types("note")),
        (
            "Topics",
            stats.by_topic.len() as i64,
            largest(Some(&stats.by_topic)),
        ),
        (
            "Duplicates",
            stats.duplicates_stopped,
            format!("stopped, {} by merging", stats.merged),
        ),
        (
            "Injected",
            stats.injections,
            format!(
                "about {}  {}",
                count(stats.injected_tokens, "token"),
                largest(Some(&stats.injections_by_moment))
            ),
        ),
        (
            "Jobs waiting",
            stats.pending_jobs,
            if stats.parked_jobs > 0 {
                format!("and {} parked", stats.parked_jobs)
            } else {
                String::new()
            },
        ),
    ];
    for (name, number, detail) in rows {
        out.say(format!("{name:<13}{number:>7}  {detail}").trim_end())?;
    }
    out.say(format!(
        "{:<11}{:>9}  {}",
        "On disk",
        output::bytes(stats.db_bytes),
        app.paths.database.display()
    ))?;
    if !stats.most_used.is_empty() {
        out.say("\nMost used")?;
    }
    let line = |used: &crate::store::Used| {
        format!(
            "  #{} {} ({})",
            used.id,
            text::excerpt(used.title.as_deref().unwrap_or_default(), 70),
            count(used.usage_count, "time")
        )
    };
    stats
        .most_used
        .iter()
        .try_for_each(|used| out.say(line(used)))
}
