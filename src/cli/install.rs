//! `install` and `uninstall`.

use anyhow::{Context, Result};

use super::output::{Out, notice};
use crate::capture::{discover, import};
use crate::config::Mode;
use crate::domain::time;
use crate::install::{self, Change, Scope};
use crate::paths::Paths;
use crate::{app, platform};

#[derive(clap::Args)]
pub struct Target {
    /// For this project only (.claude/settings.json and .mcp.json), not for all of yours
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
}

impl Target {
    fn scope(&self) -> Result<Scope> {
        if self.project {
            Ok(Scope::project(
                &app::working_dir().context("the working directory is gone")?,
            ))
        } else {
            Scope::user()
        }
    }
}

/// `verbs` are for a change that is made, one that would be, and none.
fn report(changes: &[Change], dry_run: bool, verbs: [&str; 3], out: &mut Out) -> Result<()> {
    for Change {
        what,
        path,
        changed,
        backup,
    } in changes
    {
        let verb = verbs[if *changed { usize::from(dry_run) } else { 2 }];
        let backup = backup.as_ref().map_or_else(String::new, |backup| {
            format!(" (backup: {})", backup.display())
        });
        out.say(format!("{what}: {verb} {}{backup}", path.display()))?;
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
    let changes = install::install(&args.target.scope()?, dry_run)?;
    report(
        &changes,
        dry_run,
        [
            "registered in",
            "would be registered in",
            "already registered in",
        ],
        out,
    )?;

    let imports = !args.no_import && app.config.capture.mode != Mode::Off;
    let downloads = !args.no_model && app.config.embedding.enabled;
    if dry_run {
        let history = format!(
            "History: would be imported from {}",
            discover::history_dir()?.display()
        );
        let model = format!(
            "Model: would be downloaded to {}, unless it is there",
            app.model_dir().display()
        );
        return [(imports, history), (downloads, model)]
            .iter()
            .filter(|step| step.0)
            .try_for_each(|step| out.say(&step.1));
    }
    // The hooks are in place, so the rest is worth trying even if a part fails.
    let warn = |error: anyhow::Error| notice(format!("warning: {error:#}"));
    if !imports {
        // Hooks catch up on a project's other transcripts, but must not bring in what was declined.
        if app.store.meta(discover::HISTORY_START)?.is_none() {
            app.store
                .write(|tx| tx.set_meta(discover::HISTORY_START, time::now()))?;
        }
    } else if let Some(paths) = history(app, args.target.project)? {
        super::import::without_worker(app, super::import::Args { paths, json: false }, out)
            .unwrap_or_else(warn);
    }
    if downloads {
        super::work::fetch_model(app).unwrap_or_else(warn);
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

/// What to import: everything, or the project's own transcripts if it has any.
fn history(app: &app::App, project_only: bool) -> Result<Option<Vec<std::path::PathBuf>>> {
    if !project_only {
        return Ok(Some(Vec::new()));
    }
    let own = discover::of_project(app, &app::working_dir().unwrap_or_default())?;
    let all: Vec<_> = own
        .flat_map(|main| {
            discover::agent_files(&main, false)
                .into_iter()
                .chain([main])
        })
        .collect();
    Ok(Some(all).filter(|all| !all.is_empty()))
}

pub fn uninstall(target: &Target, out: &mut Out) -> Result<()> {
    let changes = install::uninstall(&target.scope()?, target.dry_run)?;
    report(
        &changes,
        target.dry_run,
        ["removed from", "would be removed from", "not registered in"],
        out,
    )?;
    let database = Paths::find()?.database;
    if database.exists() {
        out.say(format!("Your memories stay in {}.", database.display()))
    } else {
        Ok(())
    }
}
