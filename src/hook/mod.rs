//! The hook. Whatever happens, it exits 0 and prints nothing but valid hook JSON.

pub mod input;
mod request;

use std::io::{IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use crate::app::App;
use crate::capture::{self, Request, spool};
use crate::config::Config;
use crate::domain::{HostName, time};
use crate::host::{self, Answer, HookCall, Integration, Trigger};
use crate::log::{self, Log};
use crate::paths::{self, Paths};
use crate::project::Project;
use crate::recall::inject::{self, Given, Recipient};
use crate::recall::{Occasion, ask, turns};
use crate::redact::redact;
use crate::store::{self, Opened, Store, Viewer};
use crate::{text, worker};

/// After this much work, the rest is left to the worker or the next hook.
const TIME_LIMIT: Duration = Duration::from_millis(300);
/// How long to wait for another process's write.
const LOCK_TIMEOUT: Duration = Duration::from_millis(250);

const UPGRADE_WAITS: &str = "afterword must upgrade its store, and recalls nothing until then. \
    Nothing is lost meanwhile. Run `afterword work`.";

const ASKING_IS_NEW: &str = "afterword now asks the agent to add a ★ Remember line when it \
    learns something worth keeping. `afterword config set capture.ask never` turns that off.";

const NOTICE_CHARS: usize = 60;

#[derive(Default)]
pub struct Options {
    /// The value of `--host`, which has not been checked.
    pub host: Option<String>,
    /// The plugin's registration started it, rather than `install`'s.
    pub from_plugin: bool,
    /// At a prompt, the candidate turns' features go to stderr, for fitting their weights.
    pub trace: bool,
}

pub fn run(options: Options) {
    if std::io::stdin().is_terminal() {
        return tell_person(
            "`afterword hook` reads a hook's JSON from stdin; see `afterword hook --help`",
        );
    }
    if worker::distill::is_within_call() {
        // The host must not find its pipe closed.
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        return;
    }
    let Ok(paths) = Paths::find() else { return };
    let log = Log::new(&paths);
    let json = guarded(|| input::read(std::io::stdin().lock()));
    let host = match host_named(options.host.as_deref()).context("a hook's --host is wrong") {
        Ok(host) => host,
        Err(error) => return report(&log, &error),
    };
    let read = guarded(|| {
        let json = json?;
        if host::is_borrowed_hook(host.name(), &json) {
            return Ok(None);
        }
        host.read_hook(&json, options.from_plugin)
    });
    let call = match read.context("a hook's payload could not be read") {
        Ok(Some(call)) => call,
        Ok(None) => return,
        Err(error) => return report(&log, &error),
    };

    let mut hook = Hook {
        paths,
        host,
        call: &call,
        options,
        answer: Answer::default(),
        asks: false,
        failure: None,
    };
    let outcome = guarded(|| hook.handle());
    let mut failure = hook.failure.or(outcome.err());
    // The request waits in the spool, so nothing has failed. Only a lock that lasts is news.
    let lock = failure.take_if(|error| store::is_locked(error));
    let lasting_lock = lock.filter(|_| spool::waiting(&hook.paths).len() > 1);
    let mut answer = hook.answer;
    if hook.asks {
        answer.context = Some(match answer.context {
            Some(brief) => format!("{brief}\n\n{}", ask::NOTE),
            None => ask::NOTE.into(),
        });
    }
    if let Some(error) = &failure {
        report(&log, error);
    }
    if matches!(call.trigger, Trigger::SessionStart { .. }) {
        // On a full disk the log has nothing, but the failure is at hand.
        let logged = log.take_unreported();
        if let Some(message) = failure.as_ref().map(log::describe).or(logged) {
            answer.notice = Some(format!(
                "afterword had a failure: {message}. Run `afterword doctor`."
            ));
        } else if let Some(lock) = lasting_lock {
            let cause = log::describe(&lock);
            answer.notice = Some(format!("afterword's captures are waiting: {cause}."));
        }
    }
    if let Some(output) = host.answer_hook(&call, answer) {
        let _ = writeln!(std::io::stdout(), "{output}");
    }
}

fn host_named(name: Option<&str>) -> Result<&'static dyn Integration> {
    host::integration(name.map_or(Ok(HostName::default()), str::parse)?)
}

/// Runs `work`, turning a panic into an error.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // A panic's message may quote the dialogue, so only its place is kept.
    static PLACE: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|info| {
        if let (Ok(mut place), Some(location)) = (PLACE.lock(), info.location()) {
            *place = location.to_string();
        }
    }));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let place = PLACE.lock().map(|place| place.clone()).unwrap_or_default();
        Err(anyhow!(
            "a bug in afterword stopped it at {place}; please report that"
        ))
    })
}

fn report(log: &Log, error: &anyhow::Error) {
    log.failure(error);
    tell_person(&log::describe(error));
}

/// For someone who is trying the hook by hand.
fn tell_person(message: &str) {
    if std::io::stderr().is_terminal() {
        let _ = writeln!(std::io::stderr(), "afterword: {message}");
    }
}

struct Hook<'a> {
    paths: Paths,
    host: &'a dyn Integration,
    call: &'a HookCall,
    options: Options,
    answer: Answer,
    /// Whether the answer asks for `★ Remember` lines.
    asks: bool,
    /// What went wrong in capturing, which does not keep it from recalling.
    failure: Option<anyhow::Error>,
}

impl Hook<'_> {
    fn handle(&mut self) -> Result<()> {
        let deadline = Instant::now() + TIME_LIMIT;
        let config = Config::load(&self.paths.config)?;
        let request = request::of(self.host, self.call, &config);
        self.asks = self.is_session_start()
            && self.call.agent.is_none()
            && ask::is_wanted(&config, self.call.attended)
            && !self.is_excluded(&config);
        let recalls = config.recall.enabled && occasion(&self.call.trigger).is_some();
        if request.is_none() && !(recalls && self.paths.database.exists()) {
            return Ok(());
        }
        let store = match Store::open(&self.paths.database, LOCK_TIMEOUT) {
            Ok(Opened::Current(store)) => store,
            Ok(Opened::Older(_)) => return self.wait_for_upgrade(request, &config),
            Err(error) => {
                if let Some(request) = request {
                    let _ = spool::postpone(&self.paths, request);
                }
                return Err(error);
            }
        };
        let app = App {
            paths: self.paths.clone(),
            config,
            store,
        };

        if self.is_session_start() {
            for warning in &app.config.warnings {
                app.log().warning(warning);
            }
        }
        if let Some(request) = &request
            && let Err(error) = capture::for_hook(&app, self.host, self.call, request, deadline)
        {
            if store::is_store_fault(&error) {
                app.store.set_timeout(Duration::ZERO)?;
            }
            self.failure = Some(error);
        }
        if self.asks
            && self.failure.is_none()
            && let Ok(true) = ask::record(&app.store, self.call.session.as_ref())
        {
            self.answer.notice = Some(ASKING_IS_NEW.into());
        }
        if recalls {
            self.recall(&app)?;
        }
        if request.is_some() && self.start_worker(&app)? {
            app.store.leave_checkpoint_to_others()?;
        }
        Ok(())
    }

    /// Returns whether it started one.
    fn start_worker(&self, app: &App) -> Result<bool> {
        let worker = match self.call.trigger {
            Trigger::SessionStart { .. } | Trigger::SessionEnd => worker::start_if_needed(app)?,
            // Only the worker can read this turn's last message.
            Trigger::TurnEnd if self.host.ends_turns_unwritten() => worker::start_if_needed(app)?,
            _ => worker::start_for_batch(app)?,
        };
        Ok(worker.is_some())
    }

    fn is_excluded(&self, config: &Config) -> bool {
        let folder = self.call.folder.clone().or_else(paths::working_dir);
        folder.is_some_and(|folder| capture::is_excluded(&folder, &Project::of(&folder), config))
    }

    fn is_session_start(&self) -> bool {
        matches!(self.call.trigger, Trigger::SessionStart { .. })
    }

    /// A migration may take minutes, so it is left to the worker or the next command.
    fn wait_for_upgrade(&mut self, request: Option<Request>, config: &Config) -> Result<()> {
        let Some(request) = request else {
            return Ok(());
        };
        spool::postpone(&self.paths, request)?;
        store::ensure_undamaged(&self.paths.database)?;
        if config.worker.auto {
            worker::start_upgrade(&self.paths)?;
        } else if self.is_session_start() {
            self.answer.notice = Some(UPGRADE_WAITS.into());
        }
        Ok(())
    }

    fn recall(&mut self, app: &App) -> Result<()> {
        let call = self.call;
        // Stored errors were redacted, so this one must be to match them.
        let error;
        let occasion = match occasion(&call.trigger) {
            Some(Occasion::Failure(line)) => {
                error = redact(line);
                Occasion::Failure(&error)
            }
            Some(occasion) => occasion,
            None => return Ok(()),
        };
        let recipient = self.recipient(&occasion);
        if self.options.trace
            && let Occasion::Prompt(prompt) = occasion
        {
            let audience = inject::audience(&app.store, &recipient, &occasion)?;
            serde_json::to_writer(
                std::io::stderr(),
                &turns::trace(&app.store, &audience, prompt)?,
            )?;
        }
        let given = inject::for_hook(app, &recipient, &occasion)?;
        if app.config.recall.notify
            && call.attended == Some(true)
            && call.agent.is_none()
            && self.answer.notice.is_none()
        {
            self.answer.notice = notice_of(&given);
        }
        self.answer.context = given.context;
        Ok(())
    }

    fn recipient(&self, occasion: &Occasion) -> Recipient {
        let call = self.call;
        let goes_by_branch = matches!(occasion, Occasion::Prompt(_) | Occasion::SessionStart);
        let transcript = call.transcript.as_deref().filter(|_| goes_by_branch);
        Recipient {
            viewer: call.session.clone().map(|session| Viewer {
                session,
                agent: call.agent.clone(),
            }),
            folder: call.folder.clone().or_else(paths::working_dir),
            recorded_branch: transcript.and_then(|path| self.host.last_branch(path)),
            is_script: call.attended == Some(false),
            now: call.at.unwrap_or_else(time::now),
        }
    }
}

/// One line for the person.
fn notice_of(given: &Given) -> Option<String> {
    let (first, rest) = given.entries.split_first()?;
    let mut notice = format!(
        "afterword recalled #{first} “{}”",
        text::excerpt(&given.first, NOTICE_CHARS)
    );
    if !rest.is_empty() {
        notice += &format!(" and {} more", rest.len());
    }
    Some(notice)
}

fn occasion(trigger: &Trigger) -> Option<Occasion<'_>> {
    match trigger {
        Trigger::SessionStart {
            after_compaction: false,
        } => Some(Occasion::SessionStart),
        Trigger::SessionStart {
            after_compaction: true,
        } => Some(Occasion::Compaction),
        Trigger::AgentStart => Some(Occasion::AgentStart),
        Trigger::Prompt(typed) => typed.as_deref().map(Occasion::Prompt),
        Trigger::CommandFailed(line) => Some(Occasion::Failure(line)),
        Trigger::FileRead(path) => Some(Occasion::Read(path)),
        Trigger::TurnEnd | Trigger::AgentEnd | Trigger::BeforeCompaction | Trigger::SessionEnd => {
            None
        }
    }
}
