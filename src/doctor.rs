//! What is wrong, and how to mend it.

mod language;
mod projects;
mod sync;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::app::App;
use crate::capture::{discover, silent, spool};
use crate::config::{Ask, Config, Mode};
use crate::domain::time::{self, MINUTE, Millis};
use crate::domain::{Check, Status};
use crate::host::{self, Integration};
use crate::log::{self, Log};
use crate::paths::{self, Paths};
use crate::platform;
use crate::store::{self, COMMAND_TIMEOUT, JobKind, MetaKey, Opened, Store};
use crate::text::count;

const TURNS_TO_EXPECT_A_LINE: i64 = 100;
/// A transcript that was written this recently may be in the middle of a turn.
const LIVE_FOR: Millis = 30 * MINUTE;
/// The log has whole seconds.
const LOG_PRECISION: Millis = 1000;

/// Parts of the paths of folders that another program syncs.
const SYNCED_FOLDERS: [&str; 7] = [
    "/Dropbox",
    "/OneDrive",
    "/Google Drive",
    "/Mobile Documents/",
    "/CloudStorage/",
    "/Nextcloud/",
    "/mnt/c/",
];

const RUN_WORK: &str = "run `afterword work`";

pub fn examine(paths: &Paths) -> Vec<Check> {
    let mut checks = Vec::new();
    let folder = paths::working_dir();
    let hosts = host::in_use(folder.as_deref());
    for host in &hosts {
        attempt(&mut checks, "hooks", |checks| {
            checks.extend(host.check_registration(folder.as_deref())?);
            Ok(())
        });
    }
    let config = attempt(&mut checks, "config", |checks| configuration(checks, paths));
    let store = attempt(&mut checks, "store", |checks| storage(checks, paths));
    for file in store::damaged_files(&paths.database) {
        checks.push(Check::warning(
            "store",
            format!(
                "`repair` kept {}, which may hold forgotten text",
                file.display()
            ),
            "delete it once you miss nothing",
        ));
    }
    let mut last_capture = None;
    if let Some(store) = &store {
        last_capture = store.meta(MetaKey::LastCapture).ok().flatten();
    }
    if let (Some(config), Some(store)) = (config, store) {
        let paths = paths.clone();
        let app = App {
            paths,
            config,
            store,
        };
        attempt(&mut checks, "capture", |checks| {
            capture(checks, &app, &hosts, last_capture)
        });
        attempt(&mut checks, "remember", |checks| remembering(checks, &app));
        attempt(&mut checks, "projects", |checks| {
            projects::check(checks, &app.store)
        });
        checks.push(model(&app));
        attempt(&mut checks, "sync", |checks| sync::check(checks, &app));
        attempt(&mut checks, "language", |checks| {
            language::check(checks, &app)
        });
        attempt(&mut checks, "jobs", |checks| jobs(checks, &app));
    }
    checks.push(failures(&Log::new(paths), last_capture));
    checks
}

/// An error in a check is that check's finding. Its message has the remedy in it.
fn attempt<T>(
    checks: &mut Vec<Check>,
    name: &'static str,
    check: impl FnOnce(&mut Vec<Check>) -> Result<T>,
) -> Option<T> {
    match check(checks) {
        Ok(value) => Some(value),
        Err(error) => {
            checks.push(Check {
                name,
                status: Status::Error,
                detail: log::describe(&error),
                remedy: None,
            });
            None
        }
    }
}

fn configuration(checks: &mut Vec<Check>, paths: &Paths) -> Result<Config> {
    let config = Config::load(&paths.config)?;
    let path = paths.config.display();
    for warning in &config.warnings {
        checks.push(Check::warning("config", warning, format!("edit {path}")));
    }
    if let Some(warning) = config.summary.privacy_warning() {
        let remedy = "if you do not want that, change summary.model or summary.url";
        checks.push(Check::warning("config", warning, remedy));
    }
    let mode = config.capture.mode;
    if matches!(mode, Mode::Off | Mode::Manual) {
        checks.push(Check::warning(
            "config",
            format!("capture.mode is {mode}, so hooks store nothing"),
            "run `afterword config set capture.mode always`",
        ));
    } else if config.warnings.is_empty() {
        let source = if paths.config.exists() {
            path.to_string()
        } else {
            "the defaults".into()
        };
        checks.push(Check::ok("config", source));
    }
    Ok(config)
}

fn storage(checks: &mut Vec<Check>, paths: &Paths) -> Result<Store> {
    let database = &paths.database;
    let store = open_without_creating(database)?;
    let path = database.display();
    let damage = store.damage()?;
    checks.push(match damage.first() {
        Some(damage) => Check::error(
            "store",
            format!("{path} is damaged: {damage}"),
            "run `afterword repair`",
        ),
        None if database.exists() => {
            Check::ok("store", format!("{path} passes its integrity checks"))
        }
        None => Check::ok("store", format!("none yet; it will be {path}")),
    });
    if damage.is_empty() {
        store.mark_sound()?;
        store.mend_reserve()?;
    }
    if std::fs::metadata(database).is_ok_and(|metadata| platform::is_shared(&metadata)) {
        let remedy = format!("run `chmod 600 {path}`");
        checks.push(Check::warning("store", "other users can read it", remedy));
    }
    if is_synced(database) {
        checks.push(Check::warning(
            "store",
            "it seems to be in a synced or network folder, where SQLite can be corrupted",
            "set AFTERWORD_HOME to a local folder, and share through `afterword sync`",
        ));
    }
    Ok(store)
}

fn open_without_creating(database: &Path) -> Result<Store> {
    if !database.exists() {
        return Store::in_memory(database);
    }
    match Store::open(database, COMMAND_TIMEOUT)? {
        Opened::Current(store) => Ok(store),
        // If it cannot be upgraded, that is the finding.
        Opened::Older(older) => Ok(older.upgrade()?.0),
    }
}

fn is_synced(path: &Path) -> bool {
    let real = platform::real_path(path).unwrap_or_else(|| path.into());
    let real = real.to_string_lossy().replace('\\', "/");
    SYNCED_FOLDERS.iter().any(|folder| real.contains(folder))
}

fn capture(
    checks: &mut Vec<Check>,
    app: &App,
    hosts: &[&dyn Integration],
    last_capture: Option<Millis>,
) -> Result<()> {
    checks.push(backlog(app, hosts, last_capture)?);
    if let Some(detail) = silent::describe(&silent::find(app, hosts)?) {
        checks.push(Check::warning("capture", detail, silent::REMEDY));
    }
    let skipped = app.store.skipped_records()?;
    if skipped.malformed + skipped.too_long > 0 {
        let detail = format!(
            "skipped {} and {} over 64 MiB; the rest of those files was read",
            count(skipped.malformed, "malformed transcript line"),
            skipped.too_long
        );
        checks.push(Check::ok("capture", detail));
    }
    Ok(())
}

/// A model that ignores the note would otherwise go unnoticed.
fn remembering(checks: &mut Vec<Check>, app: &App) -> Result<()> {
    let rate = app.store.remember_rate()?;
    let Some(per_100) = rate.lines_per_100_turns else {
        return Ok(());
    };
    let turns = count(rate.turns, "turn");
    let detail = format!("{per_100} ★ Remember lines per 100 turns, over {turns}");
    let is_ignored = rate.lines == 0 && rate.turns >= TURNS_TO_EXPECT_A_LINE;
    checks.push(if is_ignored && app.config.capture.ask != Ask::Never {
        let remedy = "the model seems to ignore the request; `afterword distill` can write notes \
                      afterwards, and `afterword config set capture.ask never` saves the tokens";
        Check::warning("remember", detail, remedy)
    } else {
        Check::ok("remember", detail)
    });
    Ok(())
}

fn backlog(app: &App, hosts: &[&dyn Integration], last_capture: Option<Millis>) -> Result<Check> {
    let last = match last_capture {
        Some(at) => format!("last success {}", time::age(at)),
        None => "nothing captured yet".into(),
    };
    let behind = match app.config.capture.mode {
        Mode::Always | Mode::Decisions => discover::behind(app, hosts)?,
        Mode::Manual | Mode::Off => Vec::new(),
    };
    if let Some(lag) = describe_lag(&behind) {
        return Ok(Check::warning(
            "capture",
            format!("{last}; {lag}"),
            "run `afterword import`",
        ));
    }
    Ok(match spool::waiting(&app.paths).len() {
        0 => Check::ok("capture", format!("{last}; up to date")),
        waiting => {
            let detail = format!("{last}; {} had to wait", count(waiting, "capture"));
            Check::warning("capture", detail, RUN_WORK)
        }
    })
}

/// A session that is in the middle of a turn is always a little ahead, so another is a better
/// example.
fn describe_lag(behind: &[PathBuf]) -> Option<String> {
    let live_since = time::now() - LIVE_FOR;
    let idle = behind
        .iter()
        .find(|path| discover::modified(path) <= live_since);
    let example = idle.or(behind.first())?.display();
    let excuse = if idle.is_none() {
        " (usual while a turn is under way)"
    } else {
        ""
    };
    let transcripts = count(behind.len(), "transcript");
    Some(format!(
        "behind on {transcripts}{excuse}, such as {example}"
    ))
}

fn model(app: &App) -> Check {
    let local = app.embedding_model();
    let dir = local.dir.display();
    if !app.config.embedding.enabled {
        Check::ok("model", "not used, since embedding.enabled is false")
    } else if !local.is_installed() {
        Check::warning(
            "model",
            "not downloaded, so search goes by words alone",
            RUN_WORK,
        )
    } else if !local.is_intact() {
        Check::error("model", format!("the files in {dir} are damaged"), RUN_WORK)
    } else if let Some(weights) = local.unquantised_weights() {
        let faster = "for smaller and faster weights, delete it and run `afterword work`";
        Check::ok("model", format!("{}; {faster}", weights.display()))
    } else {
        Check::ok("model", dir.to_string())
    }
}

fn jobs(checks: &mut Vec<Check>, app: &App) -> Result<()> {
    let before = checks.len();
    for (kind, parked, error) in app.store.parked_jobs()? {
        checks.push(Check::warning(
            "jobs",
            format!(
                "{} parked after failing: {error}",
                count(parked, &format!("{kind} job"))
            ),
            "mend the cause, then run `afterword work --retry`",
        ));
    }
    let mut pending = 0;
    for kind in app.wanted_jobs() {
        pending += app.store.pending_jobs(kind)?;
        // The model has a check of its own.
        if kind != JobKind::Embed
            && let Some(trouble) = app.store.job_trouble(kind)?
        {
            checks.push(Check::warning(
                "jobs",
                format!("{kind} jobs are waiting: {trouble}"),
                "mend the cause, then run `afterword work`",
            ));
        }
    }
    if checks.len() == before {
        checks.push(Check::ok("jobs", format!("{pending} waiting, none parked")));
    }
    Ok(())
}

fn failures(log: &Log, last_capture: Option<Millis>) -> Check {
    let Some((at, message)) = log.last_failure() else {
        return Check::ok("failures", "none logged");
    };
    let failure = format!("{}: {message}", time::age(at));
    if last_capture.is_some_and(|captured| captured > at + LOG_PRECISION) {
        Check::ok(
            "failures",
            format!("capture has worked since the last, {failure}"),
        )
    } else {
        Check::warning("failures", failure, format!("see {}", log.path.display()))
    }
}
