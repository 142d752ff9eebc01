//! The hook. Whatever happens, it exits 0 and prints nothing but valid hook JSON.

mod inject;
mod request;
pub mod wire;

use std::io::{IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::{Map, Value, json};

use crate::app::App;
use crate::capture::{Policy, Request, Run, discover, spool};
use crate::config::{Config, Mode};
use crate::log::{self, Log};
use crate::paths::Paths;
use crate::store::{self, Store};
use crate::{install, worker};
use wire::{Event, Payload};

/// After this much work, the rest is left to the worker or the next hook.
const TIME_LIMIT: Duration = Duration::from_millis(300);
/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_millis(250);

struct Hook {
    paths: Paths,
    event: Event,
    payload: Payload,
    context: Option<String>,
    /// The first thing that went wrong.
    failure: Option<anyhow::Error>,
}

/// Runs `work`, turning a panic into an error.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // A panic's message may quote the dialogue, so only its place is kept.
    static PLACE: std::sync::Mutex<String> = std::sync::Mutex::new(String::new());
    panic::set_hook(Box::new(|info| {
        if let (Ok(mut place), Some(location)) = (PLACE.lock(), info.location()) {
            *place = location.to_string();
        }
    }));
    let place = || PLACE.lock().map(|place| place.clone()).unwrap_or_default();
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(anyhow!(
            "a bug in afterword stopped it at {}; please report that",
            place()
        ))
    })
}

/// `from_plugin` says that the plugin's registration started it, rather than `install`'s.
pub fn run(from_plugin: bool) {
    if std::io::stdin().is_terminal() {
        return tell_person(
            "`afterword hook` reads a hook's JSON from stdin; see `afterword hook --help`",
        );
    }
    let Ok(paths) = Paths::find() else { return };
    let log = Log::new(&paths);
    let report = |error: &anyhow::Error| {
        log.failure(error);
        tell_person(&log::describe(error));
    };
    let payload = match guarded(|| Payload::read(std::io::stdin().lock()))
        .context("a hook's payload could not be read")
    {
        Ok(payload) => payload,
        Err(error) => return report(&error),
    };
    let Some(event) = payload.event() else { return };
    if from_plugin && install::is_registered_for(event, payload.cwd.as_deref()) {
        return;
    }

    let mut hook = Hook {
        paths,
        event,
        payload,
        context: None,
        failure: None,
    };
    let outcome = guarded(|| hook.handle());
    let failure = hook.failure.or(outcome.err());
    failure.iter().for_each(report);

    let mut output = Map::new();
    if let Some(context) = hook.context {
        output.insert(
            "hookSpecificOutput".into(),
            json!({"hookEventName": event.name(), "additionalContext": context}),
        );
    }
    if event == Event::SessionStart {
        // On a full disk the log has nothing, but the failure is at hand.
        let logged = log.take_unreported();
        if let Some(message) = failure.as_ref().map(log::describe).or(logged) {
            output.insert(
                "systemMessage".into(),
                format!("afterword had a failure: {message}. Run `afterword doctor`.").into(),
            );
        }
    }
    if !output.is_empty() {
        let _ = writeln!(std::io::stdout(), "{}", Value::Object(output));
    }
}

/// For someone who is trying the hook by hand.
fn tell_person(message: &str) {
    if std::io::stderr().is_terminal() {
        let _ = writeln!(std::io::stderr(), "afterword: {message}");
    }
}

impl Hook {
    fn handle(&mut self) -> Result<()> {
        let deadline = Instant::now() + TIME_LIMIT;
        let config = Config::load(&self.paths.config)?;
        let request = request::of(self.event, &self.payload, &config)?;
        let occasion =
            inject::Trigger::of(self.event, &self.payload).filter(|_| config.recall.enabled);
        if request.is_none() && (occasion.is_none() || !self.paths.database.exists()) {
            return Ok(());
        }
        let store = match Store::open(&self.paths.database, PATIENCE) {
            Ok(store) => store,
            Err(error) => {
                let _ = request.map(|request| spool::postpone(&self.paths, request));
                return Err(error);
            }
        };
        let app = App {
            paths: self.paths.clone(),
            config,
            store,
        };

        if self.event == Event::SessionStart {
            app.config
                .warnings
                .iter()
                .for_each(|warning| app.log().warning(warning));
        }
        let captured = request
            .as_ref()
            .map(|request| self.capture(&app, request, deadline));
        self.failure = captured.and_then(Result::err);
        if self.failure.as_ref().is_some_and(store::is_store_fault) {
            app.store.set_patience(Duration::ZERO)?;
        }
        if let Some(trigger) = occasion {
            self.context = inject::context(&app, &self.payload, &trigger)?;
        }
        if request.is_some() && worker::start_if_needed(&app)?.is_some() {
            app.store.leave_checkpoint_to_others()?;
        }
        Ok(())
    }

    fn capture(&self, app: &App, request: &Request, deadline: Instant) -> Result<()> {
        let mut run = Run::new(app, Policy::Hook(request.mode), Some(deadline));
        let mut attempt = || -> Result<bool> {
            if !spool::drain(app, Some(deadline))? {
                return Ok(false);
            }
            run.request(request)?;
            Ok(!run.unfinished)
        };
        match attempt() {
            Ok(true) => {}
            Ok(false) => return spool::postpone(&app.paths, request.clone()),
            Err(error) => {
                if store::is_store_fault(&error) {
                    let _ = spool::postpone(&app.paths, request.clone());
                }
                return Err(error);
            }
        }

        let Some(transcript) = self
            .payload
            .transcript_path
            .as_deref()
            .map(crate::paths::expand_home)
        else {
            return Ok(());
        };
        let others = self.others(app, &transcript)?;
        let done = run.catch_up(&others)?;
        if done < others.len() {
            let mut rest = Request {
                mode: request.mode,
                at: request.at,
                ..Request::default()
            };
            others
                .into_iter()
                .skip(done)
                .for_each(|path| rest.read_also(path));
            spool::postpone(&app.paths, rest)?;
        }
        Ok(())
    }

    /// The transcripts to catch up on besides the payload's own.
    fn others(&self, app: &App, transcript: &Path) -> Result<Vec<std::path::PathBuf>> {
        let mut files = match self.event {
            Event::SubagentStop | Event::UserPromptSubmit => return Ok(Vec::new()),
            event => discover::agent_files(
                transcript,
                event == Event::SessionEnd && app.config.capture.mode == Mode::Always,
            ),
        };
        // Under the other modes, reading a turn marks it as passed over, and these turns are not of now.
        if self.event == Event::SessionStart
            && matches!(app.config.capture.mode, Mode::Always | Mode::Decisions)
        {
            files.extend(discover::neighbours(&app.store, transcript)?);
        }
        Ok(files)
    }
}
