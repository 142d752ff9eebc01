//! `install` and `uninstall`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::output::{Out, notice};
use crate::app::App;
use crate::capture::discover;
use crate::config::Mode;
use crate::domain::time;
use crate::host::{CLAUDE_CODE, Change, InstallOptions, InstallScope, Integration, Outcome};
use crate::mcp;
use crate::paths::{self, Paths};
use crate::platform;
use crate::recall::ask;
use crate::share::import;
use crate::store::MetaKey;

#[derive(clap::Args)]
pub struct Target {
    /// For this project only (.claude/ and .mcp.json), not for all of yours
    #[arg(long)]
    project: bool,
    /// Only say what would be done
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Leave Claude Code's existing history out
    #[arg(long)]
    no_import: bool,
    /// Do not download the model; search then goes by words alone
    #[arg(long)]
    no_model: bool,
    /// Let Claude use the read-only tools without asking; they can read every project's memory
    #[arg(long)]
    allow_tools: bool,
}

impl Target {
    /// The project's folder, if it is for one project.
    fn folder(&self) -> Result<Option<String>> {
        if !self.project {
            return Ok(None);
        }
        Ok(Some(
            paths::working_dir().context("the working directory is gone")?,
        ))
    }
}

fn scope(folder: Option<&str>) -> InstallScope<'_> {
    folder.map_or(InstallScope::User, InstallScope::Project)
}

/// What is said of a file.
struct Verbs {
    changed: &'static str,
    would_change: &'static str,
    unchanged: &'static str,
}

const INSTALLING: Verbs = Verbs {
    changed: "registered in",
    would_change: "would be registered in",
    unchanged: "already registered in",
};

const UNINSTALLING: Verbs = Verbs {
    changed: "removed from",
    would_change: "would be removed from",
    unchanged: "not registered in",
};

fn report(changes: &[Change], dry_run: bool, verbs: &Verbs, out: &mut Out) -> Result<()> {
    for change in changes {
        let verb = match &change.outcome {
            Outcome::Changed if dry_run => verbs.would_change,
            Outcome::Changed => verbs.changed,
            Outcome::Unchanged => verbs.unchanged,
            Outcome::Edited => "has your edits, so it is left as it is in",
            Outcome::Failed(error) => {
                notice(format!("warning: {} skipped: {error:#}", change.what));
                continue;
            }
        };
        let mut line = format!("{}: {verb} {}", change.what, change.path.display());
        if let Some(backup) = &change.backup {
            line += &format!(" (backup: {})", backup.display());
        }
        out.say(line)?;
    }
    Ok(())
}

pub fn install(args: &Args, out: &mut Out) -> Result<()> {
    let dry_run = args.target.dry_run;
    // A store or configuration that cannot be used should show before the settings are touched.
    let app = &if dry_run {
        super::reading()?
    } else {
        super::writing()?
    };
    let folder = args.target.folder()?;
    let mut options = InstallOptions {
        dry_run,
        allowed_tools: Vec::new(),
    };
    if args.allow_tools {
        options.allowed_tools = mcp::read_only_tools();
    }
    let changes = CLAUDE_CODE.install(scope(folder.as_deref()), &options)?;
    report(&changes, dry_run, &INSTALLING, out)?;
    if let Some(folder) = &folder {
        out.say(format!("Scope: sessions that are started in {folder}."))?;
    }
    describe_approval(&options, out)?;

    if ask::is_wanted(&app.config, Some(true)) {
        out.say(
            "Notes: on. Claude is asked to add a ★ Remember line when it learns something worth \
             keeping; `afterword config set capture.ask never` turns that off.",
        )?;
    }

    let imports = !args.no_import && app.config.capture.mode != Mode::Off;
    let downloads = !args.no_model && app.config.embedding.enabled;
    if dry_run {
        return describe_rest(app, imports, downloads, out);
    }
    // The hooks are in place, so the rest is worth trying even if a part fails.
    if imports {
        import_history(app, folder.as_deref(), out)?;
    } else {
        decline_history(app)?;
    }
    if downloads && let Err(error) = super::work::fetch_model(app) {
        notice(format!("warning: {error:#}"));
    }
    super::start_worker(app);
    if let Some(database) = import::claude_mem_path() {
        out.say(format!(
            "Found claude-mem's database. To bring it along: afterword import {}",
            platform::shell_quote(&database)
        ))?;
    }
    out.say(format!(
        "Ready. New Claude Code sessions are remembered in {}; try `afterword search`.",
        app.paths.database.display()
    ))
}

fn describe_approval(options: &InstallOptions, out: &mut Out) -> Result<()> {
    if options.allowed_tools.is_empty() {
        return out.say(
            "Tools: `afterword install --allow-tools` lets Claude search without asking first.",
        );
    }
    let verb = if options.dry_run { "would run" } else { "run" };
    out.say(format!(
        "Tools: {} {verb} without asking. They can read every project's memory, not only the \
         current one's. The tools that write are not approved.",
        options.allowed_tools.join(", ")
    ))
}

fn describe_rest(app: &App, imports: bool, downloads: bool, out: &mut Out) -> Result<()> {
    if imports {
        let history = CLAUDE_CODE.history_dir()?;
        out.say(format!(
            "History: would be imported from {}",
            history.display()
        ))?;
    }
    if downloads {
        let dir = app.embedding_model().dir;
        out.say(format!(
            "Model: would be downloaded to {}, unless it is there",
            dir.display()
        ))?;
    }
    Ok(())
}

/// Imports everything, or with a folder only its project's transcripts.
fn import_history(app: &App, folder: Option<&str>, out: &mut Out) -> Result<()> {
    let mut paths = Vec::new();
    if let Some(folder) = folder {
        paths = project_transcripts(app, folder)?;
        if paths.is_empty() {
            return Ok(());
        }
    }
    let args = super::import::Args {
        paths,
        json: false,
        yes: false,
    };
    if let Err(error) = super::import::without_worker(app, args, out) {
        notice(format!("warning: {error:#}"));
    }
    Ok(())
}

fn project_transcripts(app: &App, folder: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for main in discover::of_project(app, folder)? {
        paths.extend(CLAUDE_CODE.agent_transcripts(&main, false));
        paths.push(main);
    }
    Ok(paths)
}

/// Hooks catch up on a project's other transcripts, but must not bring in what was declined.
fn decline_history(app: &App) -> Result<()> {
    if app.store.meta(MetaKey::HistoryStart)?.is_none() {
        app.store
            .write(|tx| tx.set_meta(MetaKey::HistoryStart, time::now()))?;
    }
    Ok(())
}

pub fn uninstall(target: &Target, out: &mut Out) -> Result<()> {
    let folder = target.folder()?;
    let changes = CLAUDE_CODE.uninstall(scope(folder.as_deref()), target.dry_run)?;
    report(&changes, target.dry_run, &UNINSTALLING, out)?;
    let paths = Paths::find()?;
    if !target.dry_run && paths.database.exists() {
        crate::worker::stop::request(&paths)?;
    }
    let database = paths.database;
    if database.exists() {
        out.say(format!("Your memories stay in {}.", database.display()))?;
    }
    Ok(())
}
