//! Hands each call to its tool. A tool reads its arguments, calls the same code as a command, and
//! answers briefly.

use std::process::Child;

use anyhow::{Result, bail};

use super::arguments::Arguments;
use super::{read, sessions, write};
use crate::app::App;
use crate::edge::open::{self, IfMissing};
use crate::host::Integration;
use crate::recall::semantic::Semantic;
use crate::worker;

/// What lasts between calls. The store is opened for each, so that nothing is held while idle.
pub struct Tools {
    host: &'static dyn Integration,
    semantic: Semantic,
    /// The workers that this server started, to be reaped when they end.
    workers: Vec<Child>,
}

impl Tools {
    pub fn new(host: &'static dyn Integration) -> Self {
        Self {
            host,
            semantic: Semantic::default(),
            workers: Vec::new(),
        }
    }

    pub fn call(&mut self, name: &str, arguments: Arguments) -> Result<String> {
        self.workers
            .retain_mut(|worker| matches!(worker.try_wait(), Ok(None)));
        // There is nobody to tell of warnings. `doctor` reports them.
        let app = &open::app(IfMissing::Create, |_| {})?;
        let caller = &self.host.mcp_caller();
        match name {
            "memory_search" => {
                let answer = read::search(app, &mut self.semantic, caller, arguments)?;
                if let Ok(worker) = worker::start_for_waiting_vectors(app) {
                    self.workers.extend(worker);
                }
                Ok(answer)
            }
            "memory_get" => read::get(app, caller, arguments),
            "memory_context" => read::context(app, &mut self.semantic, caller, arguments),
            "memory_sessions" => sessions::list(app, &mut self.semantic, caller, arguments),
            "memory_blame" => read::blame(app, caller, arguments),
            "memory_stats" => read::stats(app, arguments),
            "memory_feedback" => write::feedback(app, arguments),
            "memory_capture" => {
                let answer = write::capture(app, caller, arguments)?;
                self.start_worker(app);
                Ok(answer)
            }
            "memory_remember" => {
                let answer = write::remember(app, caller, arguments)?;
                self.start_worker(app);
                Ok(answer)
            }
            name => bail!("there is no tool {name:?}"),
        }
    }

    /// The call's own work is done either way, and the next hook tries again.
    fn start_worker(&mut self, app: &App) {
        if let Ok(Some(worker)) = worker::start_if_needed(app) {
            self.workers.push(worker);
        }
    }
}
