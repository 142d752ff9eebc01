//! What a hook captures: what must come first, its own request, and whatever else is behind.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::policy::Policy;
use super::request::Request;
use super::run::Run;
use super::{discover, spool};
use crate::app::App;
use crate::config::Mode;
use crate::host::{HookCall, Integration, Trigger};
use crate::store;

/// What each hook gives to a backlog when no worker will.
const BACKLOG_TIME: Duration = Duration::from_millis(20);

/// What is not done by the deadline, or fails for the store's sake, goes to the spool.
pub fn for_hook(
    app: &App,
    host: &dyn Integration,
    call: &HookCall,
    request: &Request,
    deadline: Instant,
) -> Result<()> {
    let mut run = Run::new(app, Policy::Hook(request.mode), Some(deadline));
    match own_request(app, &mut run, request, deadline) {
        Ok(true) => {}
        Ok(false) => return spool::postpone(&app.paths, request.clone()),
        Err(error) => {
            if store::is_locked(&error) {
                // A lock is no failure only as long as the request is kept.
                spool::postpone(&app.paths, request.clone())?;
            } else if store::is_store_fault(&error) {
                let _ = spool::postpone(&app.paths, request.clone());
            }
            return Err(error);
        }
    }

    let others = other_transcripts(app, host, call)?;
    let unread = match run.catch_up(&others) {
        Err(error) if store::is_locked(&error) => &others,
        unread => unread?,
    };
    if unread.is_empty() {
        if !app.config.worker.auto {
            spool::drain(app, Some(deadline.min(Instant::now() + BACKLOG_TIME)))?;
        }
        return Ok(());
    }
    let mut rest = Request {
        mode: request.mode,
        at: request.at,
        ..Request::default()
    };
    for path in unread {
        rest.add_file(path.clone());
    }
    spool::postpone(&app.paths, rest)
}

/// Returns whether it was done in time.
fn own_request(app: &App, run: &mut Run, request: &Request, deadline: Instant) -> Result<bool> {
    store::ensure_undamaged(&app.paths.database)?;
    if !spool::drain_before(app, request.mode, deadline)? {
        return Ok(false);
    }
    run.request(request)?;
    Ok(!run.unfinished)
}

/// The transcripts to catch up on besides the call's own.
fn other_transcripts(app: &App, host: &dyn Integration, call: &HookCall) -> Result<Vec<PathBuf>> {
    let Some(transcript) = &call.transcript else {
        return Ok(Vec::new());
    };
    let mode = app.config.capture.mode;
    let widely = match call.trigger {
        Trigger::AgentEnd | Trigger::Prompt(_) => return Ok(Vec::new()),
        Trigger::SessionEnd => mode == Mode::Always,
        _ => false,
    };
    let mut files = host.agent_transcripts(transcript, widely);
    // Under the other modes, reading a turn marks it as passed over, and these are not of now.
    if matches!(call.trigger, Trigger::SessionStart { .. })
        && matches!(mode, Mode::Always | Mode::Decisions)
    {
        files.extend(discover::neighbours(&app.store, host, transcript)?);
    }
    Ok(files)
}
