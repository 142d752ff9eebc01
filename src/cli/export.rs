use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use super::output::{Out, notice};
use crate::app::App;
use crate::domain::Kind;
use crate::edge::filters::Filters;
use crate::platform;
use crate::share::export::{self, Request, Version};

const MEMORY_KINDS: [Kind; 5] = [
    Kind::Insight,
    Kind::Observation,
    Kind::Summary,
    Kind::Note,
    Kind::Commit,
];

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Complete, and can be imported
    Jsonl,
    /// A digest to paste into a CLAUDE.md
    #[value(alias = "md")]
    Markdown,
    /// One page to browse and search
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatVersion {
    #[value(name = "1")]
    One,
    #[value(name = "2")]
    Two,
}

#[derive(clap::Args)]
pub struct Args {
    /// Only the entries that have these words
    query: Vec<String>,
    /// By default, what the output's name suggests, or else jsonl
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Of jsonl; 1 is for an older afterword to import
    #[arg(long, value_name = "N", default_value = "2")]
    format_version: FormatVersion,
    /// Instead of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Memories only, without the dialogue
    #[arg(long)]
    no_messages: bool,
    #[command(flatten)]
    filters: Filters,
}

impl Args {
    fn format(&self) -> export::Format {
        let version = match self.format_version {
            FormatVersion::One => Version::One,
            FormatVersion::Two => Version::Two,
        };
        match self.format.or_else(|| self.format_of_output()) {
            Some(Format::Jsonl) | None => export::Format::Jsonl(version),
            Some(Format::Markdown) => export::Format::Markdown,
            Some(Format::Html) => export::Format::Html,
        }
    }

    fn format_of_output(&self) -> Option<Format> {
        let extension = self.output.as_ref()?.extension()?.to_str()?;
        Format::from_str(extension, true).ok()
    }
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let mut filter = args.filters.resolve(&app.store, None)?.strictly()?;
    if args.no_messages {
        filter.kinds = without_messages(&filter.kinds)?;
    }
    let request = Request {
        format: args.format(),
        filter: &filter,
        query: &args.query.join(" "),
        kinds_were_chosen: !args.filters.kind.is_empty() || !args.filters.outcome.is_empty(),
    };
    match &args.output {
        Some(path) if path.as_os_str() != "-" => write_file(app, &request, path),
        _ => export::write(app, &request, out),
    }
}

fn without_messages(asked: &[Kind]) -> Result<Vec<Kind>> {
    let mut kinds = MEMORY_KINDS.to_vec();
    if !asked.is_empty() {
        kinds.retain(|kind| asked.contains(kind));
    }
    ensure!(
        !kinds.is_empty(),
        "--no-messages and --kind message leave nothing to export"
    );
    Ok(kinds)
}

fn write_file(app: &App, request: &Request, path: &Path) -> Result<()> {
    let real = platform::real_path(path);
    let is_store = real.is_some() && real == platform::real_path(&app.paths.database);
    ensure!(!is_store, "that is the store itself; name another file");
    ensure!(
        !path.is_dir(),
        "{} is a folder; name a file",
        path.display()
    );
    let fill = |file: &mut File| {
        let mut file = BufWriter::new(file);
        export::write(app, request, &mut file)?;
        Ok(file.flush()?)
    };
    // A device or a pipe must be written to, not replaced.
    if path.exists() && !path.is_file() {
        return fill(&mut File::create(path)?);
    }
    // The draft has no name, so that nothing is left however the export is interrupted.
    let absolute = std::path::absolute(path)?;
    let folder = absolute.ancestors().find(|folder| folder.is_dir());
    let cannot_write = || format!("cannot write {}", path.display());
    let mut draft = tempfile::tempfile_in(folder.unwrap_or(path)).with_context(cannot_write)?;
    fill(&mut draft).with_context(cannot_write)?;
    draft.rewind()?;
    platform::ignore_interrupts();
    platform::replace_file(path, |file| {
        io::copy(&mut draft, file)?;
        Ok(())
    })?;
    notice(format!("Wrote {}", path.display()));
    Ok(())
}
