use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::output::{Out, notice};
use crate::app::App;
use crate::domain::{Id, Kind};
use crate::export::{html, jsonl, markdown};
use crate::platform;
use crate::recall::scope::Scope;
use crate::recall::search::{self, Mode, Request};
use crate::store::Filter;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Complete, and can be imported
    Jsonl,
    /// A digest to paste into a CLAUDE.md
    #[value(alias = "md")]
    Markdown,
    /// One page to browse and search
    Html,
}

#[derive(clap::Args)]
pub struct Args {
    /// Only the entries that have these words
    query: Vec<String>,
    /// By default, what the output's name suggests, or else jsonl
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Instead of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Memories only, without the dialogue
    #[arg(long)]
    no_messages: bool,
    #[command(flatten)]
    scope: Scope,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let (mut filter, notices) = args.scope.resolve(app, None)?;
    ensure!(notices.is_empty(), "{}", notices.join("; "));
    if args.no_messages {
        let asked = std::mem::take(&mut filter.kinds);
        filter.kinds = [Kind::Insight, Kind::Observation, Kind::Summary, Kind::Note].into();
        filter
            .kinds
            .retain(|kind| asked.is_empty() || asked.contains(kind));
        ensure!(
            !filter.kinds.is_empty(),
            "--no-messages and --kind message leave nothing to export"
        );
    }
    let Some(path) = args.output.as_ref().filter(|path| path.as_os_str() != "-") else {
        return write(app, args, &filter, out);
    };
    ensure!(
        platform::real_path(path)
            .is_none_or(|path| Some(path) != platform::real_path(&app.paths.database)),
        "that is the store itself; name another file"
    );
    ensure!(
        !path.is_dir(),
        "{} is a folder; name a file",
        path.display()
    );
    let fill = |file: &mut std::fs::File| {
        let mut file = BufWriter::new(file);
        write(app, args, &filter, &mut file)?;
        Ok(file.flush()?)
    };
    // A device or a pipe must be written to, not replaced.
    if path.exists() && !path.is_file() {
        return fill(&mut std::fs::File::create(path)?);
    }
    platform::replace_file(path, fill)?;
    notice(format!("Wrote {}", path.display()));
    Ok(())
}

fn write(app: &App, args: &Args, filter: &Filter, out: &mut impl Write) -> Result<()> {
    let extension = args
        .output
        .as_ref()
        .and_then(|path| path.extension()?.to_str());
    let format = args
        .format
        .or_else(|| clap::ValueEnum::from_str(extension?, true).ok())
        .unwrap_or(Format::Jsonl);
    let query = args.query.join(" ");
    app.store.read(|store| {
        let mut ids = store.in_export_order(filter)?;
        if !query.is_empty() {
            let request = Request {
                query: &query,
                filter: filter.clone(),
                mode: Mode::Text,
                ..Request::default()
            };
            let found = search::search(app, &mut Default::default(), &request)?;
            let found: std::collections::HashSet<Id> =
                found.hits.iter().map(|hit| hit.id).collect();
            ids.retain(|id| found.contains(id));
        }
        match format {
            Format::Jsonl => {
                let is_whole = query.is_empty()
                    && *filter
                        == Filter {
                            projects: filter.projects.clone(),
                            ..Filter::default()
                        };
                jsonl::write(store, &ids, filter, is_whole, out)
            }
            Format::Markdown => markdown::write(
                ids.iter().filter_map(|id| store.entry(*id).transpose()),
                !args.scope.kind.is_empty(),
                out,
            ),
            Format::Html => html::write(store, &ids, out),
        }
    })
}
