use std::io::Write;

use anyhow::Result;

use super::output::{Out, notice};
use crate::app::App;
use crate::domain::Entry;
use crate::edge::filters::Filters;
use crate::edge::session_json::SessionJson;
use crate::edge::wording;
use crate::recall::query::Query;
use crate::recall::search::Request;
use crate::recall::semantic::Semantic;
use crate::recall::sessions::{self, Overview};
use crate::recall::snippet::snippet;
use crate::{paths, text};

const TITLE_LENGTH: usize = 100;
const SNIPPET_LENGTH: usize = 160;

#[derive(clap::Args)]
pub struct Args {
    /// What a session was about. With none, the newest are listed
    query: Vec<String>,
    /// How many sessions; 0 is no limit [default: 20, or 5 for a query]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: Filters,
}

impl Args {
    fn limit(&self) -> usize {
        const LISTED: usize = 20;
        const MATCHED: usize = 5;
        match self.limit {
            Some(limit) => limit,
            None if self.query.is_empty() => LISTED,
            None => MATCHED,
        }
    }
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let store = &app.store;
    let here = app.project_in(paths::working_dir().as_deref())?;
    let filter = args.filters.resolve(store, here)?.leniently(notice);
    let is_narrowed = !filter.projects.is_empty() && args.filters.project.is_empty();
    let request = Request {
        query: &args.query.join(" "),
        filter,
        limit: args.limit(),
        ..Request::default()
    };
    let mut semantic = Semantic::for_one_query();
    let found = sessions::find(app, &mut semantic, request)?;
    if found.sessions.is_empty() && !args.json {
        notice(super::search::nothing_found(store, is_narrowed)?);
    }
    for (index, matched) in found.sessions.iter().enumerate() {
        let overview = store.read(|store| sessions::overview(store, &matched.session))?;
        if args.json {
            out.json(&SessionJson::of(&overview, matched.best_hit))?;
            continue;
        }
        out.separate(index)?;
        print(&overview, out)?;
        for hit in store.entries(matched.best_hit.as_slice())? {
            print_hit(&hit, &found.query, out)?;
        }
    }
    Ok(())
}

fn print(session: &Overview, out: &mut Out) -> Result<()> {
    let style = out.style;
    let id = style.label(&text::one_line(&session.short_id));
    let title = text::excerpt(session.title.as_deref().unwrap_or_default(), TITLE_LENGTH);
    writeln!(out, "{id} {}", style.bold(&title))?;
    let facts = wording::session_facts(session).join(" · ");
    Ok(writeln!(out, "  {}", style.dim(&facts))?)
}

fn print_hit(hit: &Entry, query: &Query, out: &mut Out) -> Result<()> {
    let style = out.style;
    let marked = snippet(&hit.content.text, query, SNIPPET_LENGTH, |word| {
        style.mark(word)
    });
    Ok(writeln!(out, "  #{} {marked}", hit.id)?)
}
