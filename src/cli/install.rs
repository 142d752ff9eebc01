//! `install` and `uninstall`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::output::{Out, notice};
use crate::app::App;
use crate::capture::discover;
use crate::config::Mode;
use crate::domain::{HostName, time};
use crate::host::{self, Change, INTEGRATIONS, InstallOptions, InstallScope, Integration, Outcome};
use crate::mcp;
use crate::paths::{self, Paths};
use crate::platform;
use crate::recall::ask;
use crate::share::import;
use crate::store::MetaKey;

type Hosts = [&'static dyn Integration];

#[derive(Clone, Copy)]
enum Choice {
    One(HostName),
    All,
}

fn parse_choice(name: &str) -> Result<Choice, String> {
    if name == "all" {
        return Ok(Choice::All);
    }
    let host = name.parse().map_err(|error| format!("{error}, all"))?;
    Ok(Choice::One(host))
}

#[derive(clap::Args)]
pub struct Target {
    /// claude-code, codex, gemini, opencode or copilot; or all, for every one that you have
    #[arg(long, value_name = "NAME", default_value = "claude-code", value_parser = parse_choice)]
    host: Choice,
    /// For this project only, not for all of yours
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
    /// Leave the agent's existing history out
    #[arg(long)]
    no_import: bool,
    /// Do not download the model; search then goes by words alone
    #[arg(long)]
    no_model: bool,
    /// Let the agent use the read-only tools without asking; they read every project's memory
    #[arg(long)]
    allow_tools: bool,
}

impl Target {
    fn hosts(&self) -> Result<Vec<&'static dyn Integration>> {
        if let Choice::One(name) = self.host {
            return Ok(vec![host::integration(name)?]);
        }
        let folder = paths::working_dir();
        let mut hosts = INTEGRATIONS.to_vec();
        hosts.retain(|host| host.is_present() || host.is_registered(folder.as_deref()));
        ensure!(
            !hosts.is_empty(),
            "found no agent's settings; start yours once, or name it with --host"
        );
        Ok(hosts)
    }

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

/// Does the same for each host, and returns those for which it worked. If one of several fails,
/// the others are still done, and the failure is returned for the caller to end with.
fn for_each(
    hosts: &Hosts,
    out: &mut Out,
    mut act: impl FnMut(&dyn Integration, &mut Out) -> Result<()>,
) -> Result<(Vec<&'static dyn Integration>, Result<()>)> {
    let mut done = Vec::new();
    let mut outcome = Ok(());
    for &host in hosts {
        if hosts.len() > 1 {
            out.say(format!("{}:", host.name().title()))?;
        }
        match act(host, out) {
            Ok(()) => done.push(host),
            Err(error) => {
                if let Err(earlier) = std::mem::replace(&mut outcome, Err(error)) {
                    notice(format!("afterword: {earlier:#}"));
                }
            }
        }
    }
    Ok((done, outcome))
}

fn titles(hosts: &Hosts) -> String {
    let titles: Vec<&str> = hosts.iter().map(|host| host.name().title()).collect();
    match titles.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => titles.concat(),
    }
}

/// Names the hosts that the person has, but that neither this run nor an earlier one registered.
fn name_others(chosen: &Hosts, out: &mut Out) -> Result<()> {
    let folder = paths::working_dir();
    for host in INTEGRATIONS {
        let name = host.name();
        let is_chosen = chosen.iter().any(|chosen| chosen.name() == name);
        if !is_chosen && host.is_present() && !host.is_registered(folder.as_deref()) {
            out.say(format!(
                "Found {}. To give it the same memory, {}.",
                name.title(),
                host::reinstall(name)
            ))?;
        }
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
    let scope = scope(folder.as_deref());
    let chosen = args.target.hosts()?;
    let (hosts, outcome) = for_each(&chosen, out, |host, out| {
        report(&host.install(scope, &options)?, dry_run, &INSTALLING, out)
    })?;
    if hosts.is_empty() {
        return outcome;
    }
    if let Some(folder) = &folder {
        out.say(format!("Scope: sessions that are started in {folder}."))?;
    }
    describe_approval(&hosts, &options, out)?;

    if ask::is_wanted(&app.config, Some(true)) {
        out.say(
            "Notes: on. The agent is asked to add a ★ Remember line when it learns something \
             worth keeping; `afterword config set capture.ask never` turns that off.",
        )?;
    }

    let imports = !args.no_import && app.config.capture.mode != Mode::Off;
    let downloads = !args.no_model && app.config.embedding.enabled;
    if dry_run {
        describe_rest(app, &hosts, imports, downloads, out)?;
        name_others(&chosen, out)?;
        return outcome;
    }
    // The hooks are in place, so the rest is worth trying even if a part fails.
    if imports {
        import_history(app, &hosts, folder.as_deref(), out)?;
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
    name_others(&chosen, out)?;
    out.say(format!(
        "Ready. New {} sessions are remembered in {}; try `afterword search`.",
        titles(&hosts),
        app.paths.database.display()
    ))?;
    for advice in hosts.iter().filter_map(|host| host.advice(scope)) {
        out.say(advice)?;
    }
    outcome
}

fn describe_approval(hosts: &Hosts, options: &InstallOptions, out: &mut Out) -> Result<()> {
    let (able, unable): (Vec<_>, Vec<_>) = hosts
        .iter()
        .copied()
        .partition(|host| host.can_approve_tools());
    if !options.allowed_tools.is_empty() && !unable.is_empty() {
        out.say(format!(
            "Tools: --allow-tools changes nothing in {}.",
            titles(&unable)
        ))?;
    }
    if able.is_empty() {
        return Ok(());
    }
    if options.allowed_tools.is_empty() {
        return out.say("Tools: with --allow-tools, the agent searches without asking first.");
    }
    let verb = if options.dry_run { "would run" } else { "run" };
    out.say(format!(
        "Tools: {} {verb} without asking. They can read every project's memory, not only the \
         current one's. The tools that write are not approved.",
        options.allowed_tools.join(", ")
    ))
}

fn describe_rest(
    app: &App,
    hosts: &Hosts,
    imports: bool,
    downloads: bool,
    out: &mut Out,
) -> Result<()> {
    for host in hosts.iter().filter(|_| imports) {
        let history = host.history_dir()?;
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
fn import_history(app: &App, hosts: &Hosts, folder: Option<&str>, out: &mut Out) -> Result<()> {
    let paths = match folder {
        Some(folder) => project_transcripts(app, hosts, folder)?,
        None => super::import::history_of(hosts)?,
    };
    if paths.is_empty() {
        return Ok(());
    }
    let args = super::import::Args {
        paths,
        json: false,
        yes: false,
    };
    if let Err(error) = super::import::without_worker(app, &args, out) {
        notice(format!("warning: {error:#}"));
    }
    Ok(())
}

fn project_transcripts(app: &App, hosts: &Hosts, folder: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for &host in hosts {
        for main in discover::of_project(app, &[host], folder)? {
            paths.extend(host.agent_transcripts(&main, false));
            paths.push(main);
        }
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
    let chosen = target.hosts()?;
    let (_, outcome) = for_each(&chosen, out, |host, out| {
        let changes = host.uninstall(scope(folder.as_deref()), target.dry_run)?;
        report(&changes, target.dry_run, &UNINSTALLING, out)
    })?;
    outcome?;
    let mut others = INTEGRATIONS.to_vec();
    others.retain(|host| chosen.iter().all(|chosen| chosen.name() != host.name()));
    others.retain(|host| host.is_registered(folder.as_deref()));
    if !others.is_empty() {
        out.say(format!(
            "Still registered in {}; `--host all` removes it everywhere.",
            titles(&others)
        ))?;
    }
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
