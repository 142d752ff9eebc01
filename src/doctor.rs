//! What is wrong, and how to mend it.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::app::{self, App};
use crate::capture::{LAST_CAPTURE, discover, spool};
use crate::config::{Config, Mode};
use crate::domain::named_enum;
use crate::domain::time::{self, MINUTE};
use crate::hook::wire::Event;
use crate::install::Scope;
use crate::log::{self, Log};
use crate::paths::Paths;
use crate::store::{JobKind, Store};
use crate::text::count;
use crate::{embed, platform};

named_enum! {
    Status { Ok = "ok", Warning = "warning", Error = "error" }
}

/// `doctor --json` lists these. The field names are a public interface.
#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Status,
    pub detail: String,
    pub remedy: Option<String>,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    fn ok(&mut self, name: &'static str, detail: impl Into<String>) {
        self.0.push(Check {
            name,
            status: Status::Ok,
            detail: detail.into(),
            remedy: None,
        });
    }

    fn warn(&mut self, name: &'static str, detail: impl Into<String>, remedy: impl Into<String>) {
        self.0.push(Check {
            name,
            status: Status::Warning,
            detail: detail.into(),
            remedy: Some(remedy.into()),
        });
    }

    fn fail(&mut self, name: &'static str, detail: impl Into<String>, remedy: impl Into<String>) {
        self.0.push(Check {
            name,
            status: Status::Error,
            detail: detail.into(),
            remedy: Some(remedy.into()),
        });
    }

    /// An error in a check is that check's finding. Its message has the remedy in it.
    fn attempt<T>(
        &mut self,
        name: &'static str,
        check: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        check(self)
            .map_err(|error| {
                self.0.push(Check {
                    name,
                    status: Status::Error,
                    detail: log::describe(&error),
                    remedy: None,
                })
            })
            .ok()
    }
}

pub fn examine(paths: &Paths) -> Vec<Check> {
    let mut checks = Checks::default();
    checks.attempt("hooks", registration);
    let config = checks.attempt("config", |checks| configuration(checks, paths));
    let store = checks.attempt("store", |checks| storage(checks, paths));
    let last_capture = store
        .as_ref()
        .and_then(|store| store.meta(LAST_CAPTURE).ok().flatten());
    if let Some(app) = store.zip(config).map(|(store, config)| App {
        paths: paths.clone(),
        config,
        store,
    }) {
        checks.attempt("capture", |checks| capture(checks, &app, last_capture));
        model(&mut checks, &app);
        checks.attempt("jobs", |checks| jobs(checks, &app));
    }
    let log = Log::new(paths);
    match log.last_failure() {
        None => checks.ok("failures", "none logged"),
        // The log has whole seconds.
        Some((at, message)) if last_capture > Some(at + 1000) => checks.ok(
            "failures",
            format!(
                "capture has worked since the last, {}: {message}",
                time::age(at)
            ),
        ),
        Some((at, message)) => checks.warn(
            "failures",
            format!("{}: {message}", time::age(at)),
            format!("see {}", log.path.display()),
        ),
    }
    checks.0
}

fn registration(checks: &mut Checks) -> Result<()> {
    let (mut hooks, mut has_plugin, mut has_server, mut files) =
        (Vec::new(), false, false, Vec::new());
    for scope in Scope::all(app::working_dir().as_deref()) {
        let own = scope.hooks()?;
        files.extend((!own.is_empty()).then(|| scope.settings.display().to_string()));
        hooks.extend(own);
        has_plugin |= scope.has_plugin()?;
        has_server |= scope.has_server()?;
    }
    let missing: Vec<String> = Event::ALL
        .into_iter()
        .filter(|event| hooks.iter().all(|(own, _)| own != event))
        .map(Event::name)
        .collect();
    const INSTALL: &str = "run `afterword install`";
    match hooks.iter().find(|(_, program)| program.is_absolute() && !program.exists()) {
        Some((_, program)) => checks.fail("hooks", format!("they run {}, which is gone", program.display()), INSTALL),
        None if has_plugin && hooks.is_empty() => checks.ok("hooks", "registered by the plugin"),
        None if has_plugin => checks.warn(
            "hooks",
            "registered both by the plugin and by `install`; the plugin's stand down, so nothing is done twice",
            "run `afterword uninstall`, or disable the plugin",
        ),
        None if hooks.is_empty() => checks.fail("hooks", "not registered, so nothing is captured", INSTALL),
        None if !missing.is_empty() => {
            checks.fail("hooks", format!("not registered for {}", missing.join(", ")), INSTALL)
        }
        None => checks.ok("hooks", format!("registered in {}", files.join(" and "))),
    }
    if Scope::user()?.disables_hooks()? {
        checks.fail(
            "hooks",
            "Claude Code's settings have disableAllHooks, so none runs",
            "remove that setting",
        );
    }
    if has_server || has_plugin {
        checks.ok("mcp", "registered")
    } else {
        checks.warn(
            "mcp",
            "not registered, so Claude has no memory tools",
            INSTALL,
        )
    }
    Ok(())
}

fn configuration(checks: &mut Checks, paths: &Paths) -> Result<Config> {
    let config = Config::load(&paths.config)?;
    config.warnings.iter().for_each(|warning| {
        checks.warn(
            "config",
            warning,
            format!("edit {}", paths.config.display()),
        )
    });
    if matches!(config.capture.mode, Mode::Off | Mode::Manual) {
        checks.warn(
            "config",
            format!(
                "capture.mode is {}, so hooks store nothing",
                config.capture.mode
            ),
            "run `afterword config set capture.mode always`",
        );
    } else if config.warnings.is_empty() {
        checks.ok(
            "config",
            if paths.config.exists() {
                paths.config.display().to_string()
            } else {
                "the defaults".into()
            },
        );
    }
    Ok(config)
}

fn storage(checks: &mut Checks, paths: &Paths) -> Result<Store> {
    let (store, path) = (
        Store::open_or_empty(&paths.database)?,
        paths.database.display(),
    );
    match store.damage()?.first() {
        Some(damage) => checks.fail(
            "store",
            format!("{path} is damaged: {damage}"),
            "restore a backup, or move it aside and run `afterword import`",
        ),
        None if paths.database.exists() => {
            checks.ok("store", format!("{path} passes its integrity checks"))
        }
        None => checks.ok("store", format!("none yet; it will be {path}")),
    }
    if std::fs::metadata(&paths.database).is_ok_and(|metadata| platform::is_shared(&metadata)) {
        checks.warn(
            "store",
            "other users can read it",
            format!("run `chmod 600 {path}`"),
        );
    }
    if is_synced(&paths.database) {
        checks.warn(
            "store",
            "it seems to be in a synced or network folder, where SQLite can be corrupted",
            "set AFTERWORD_HOME to a local folder, and share through `export`",
        );
    }
    Ok(store)
}

fn is_synced(path: &Path) -> bool {
    let path = platform::real_path(path)
        .unwrap_or_else(|| path.into())
        .to_string_lossy()
        .replace('\\', "/");
    [
        "/Dropbox",
        "/OneDrive",
        "/Google Drive",
        "/Mobile Documents/",
        "/CloudStorage/",
        "/Nextcloud/",
        "/mnt/c/",
    ]
    .iter()
    .any(|sign| path.contains(sign))
}

fn capture(checks: &mut Checks, app: &App, last: Option<i64>) -> Result<()> {
    let last = last.map_or_else(
        || "nothing captured yet".into(),
        |at| format!("last success {}", time::age(at)),
    );
    let is_automatic = matches!(app.config.capture.mode, Mode::Always | Mode::Decisions);
    let behind = if is_automatic {
        discover::behind(app)?
    } else {
        Vec::new()
    };
    // A session that is in the middle of a turn is always a little ahead.
    let is_live = |path: &&std::path::PathBuf| discover::modified(path) > time::now() - 30 * MINUTE;
    match (
        behind.iter().find(|path| !is_live(path)).or(behind.first()),
        spool::waiting(&app.paths).len(),
    ) {
        (Some(path), _) => {
            let unless = if is_live(&path) {
                " (usual while a turn is under way)"
            } else {
                ""
            };
            checks.warn(
                "capture",
                format!(
                    "{last}; behind on {}{unless}, such as {}",
                    count(behind.len(), "transcript"),
                    path.display()
                ),
                "run `afterword import`",
            );
        }
        (None, 0) => checks.ok("capture", format!("{last}; up to date")),
        (None, waiting) => checks.warn(
            "capture",
            format!("{last}; {} had to wait", count(waiting, "capture")),
            "run `afterword work`",
        ),
    }
    let skipped = app.store.skipped_records()?;
    if skipped.malformed + skipped.too_long > 0 {
        let detail = format!(
            "skipped {} and {} over 64 MiB",
            count(skipped.malformed, "malformed transcript line"),
            skipped.too_long
        );
        checks.ok("capture", detail + "; the rest of those files was read");
    }
    Ok(())
}

fn model(checks: &mut Checks, app: &App) {
    let dir = app.model_dir();
    if !app.config.embedding.enabled {
        checks.ok("model", "not used, since embedding.enabled is false");
    } else if !embed::is_installed(&dir) {
        checks.warn(
            "model",
            "not downloaded, so search goes by words alone",
            "run `afterword work`",
        );
    } else if !embed::download::is_intact(&dir) {
        checks.fail(
            "model",
            format!("the files in {} are damaged", dir.display()),
            "run `afterword work`",
        );
    } else {
        checks.ok("model", dir.display().to_string());
    }
}

fn jobs(checks: &mut Checks, app: &App) -> Result<()> {
    let before = checks.0.len();
    for (kind, parked, error) in app.store.parked_jobs()? {
        checks.warn(
            "jobs",
            format!(
                "{} parked after failing: {error}",
                count(parked, &format!("{kind} job"))
            ),
            "mend the cause, then run `afterword work --retry`",
        );
    }
    let mut pending = 0;
    for kind in app.wanted_jobs() {
        pending += app.store.pending_jobs(kind)?;
        if let Some(trouble) = app
            .store
            .job_trouble(kind)?
            .filter(|_| kind != JobKind::Embed)
        {
            checks.warn(
                "jobs",
                format!("{kind} jobs are waiting: {trouble}"),
                "mend the cause, then run `afterword work`",
            );
        }
    }
    if checks.0.len() == before {
        checks.ok("jobs", format!("{pending} waiting, none parked"));
    }
    Ok(())
}
