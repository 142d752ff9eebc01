//! Has a model write notes for past sessions.
//!
//! A piece's notes and the marks of its messages commit together, so a run can be killed at any
//! moment. The store is not locked while the model writes.

mod budget;
mod notes;
mod piece;
mod prompt;
mod writer;

use std::fs::File;

use anyhow::{Result, anyhow, ensure};
use serde::Serialize;

use super::lock::Lock;
use super::outcome::JobOutcome;
use crate::app::App;
use crate::capture;
use crate::domain::{SessionId, SessionRowId};
use crate::model::Trouble;
use crate::store::{Filter, Job};
pub use budget::left_today;
pub use writer::{Writer, is_within_call};

/// After this many sessions in a row have failed, the fault is taken to be the model's.
const MAX_FAILURES_IN_A_ROW: usize = 3;

/// The sessions that have something left to distil, oldest first, and what that would take.
#[derive(Default)]
pub struct Plan {
    pub sessions: Vec<SessionId>,
    pub calls: u64,
    pub tokens: u64,
}

#[derive(Default, Serialize)]
pub struct Tally {
    /// The sessions that were finished.
    pub distilled: u64,
    /// Estimated.
    pub spent_tokens: u64,
    pub notes: u64,
    pub replaced: u64,
    /// The notes whose quotation is not in the message that they cite.
    pub unsupported: u64,
    /// The notes that were malformed, excluded or forgotten.
    pub refused: u64,
}

/// Why a session was not finished.
pub enum Halt {
    DailyLimit(anyhow::Error),
    Model(Trouble),
    /// The configuration changed, or the worker was asked to stop.
    Interrupted,
}

#[derive(Default)]
pub struct Report {
    pub tally: Tally,
    pub halts: Vec<(SessionId, Halt)>,
}

/// Takes the newest `limit` sessions that pass the filter and have something left.
pub fn plan(app: &App, filter: &Filter, limit: usize) -> Result<Plan> {
    let mut plan = Plan::default();
    for session in app.store.sessions_filtered(filter)? {
        if plan.sessions.len() == limit {
            break;
        }
        let pieces = piece::remaining(app, &session)?;
        if !pieces.is_empty() {
            plan.calls += pieces.len() as u64;
            plan.tokens += pieces.iter().map(prompt::estimate).sum::<u64>();
            plan.sessions.push(session);
        }
    }
    // Later notes can then replace earlier ones.
    plan.sessions.reverse();
    Ok(plan)
}

/// `waiting` is called if another run must finish first. `progress` is given the number of
/// sessions tried.
pub fn run(
    app: &App,
    writer: &Writer,
    plan: &Plan,
    waiting: impl FnOnce(),
    mut progress: impl FnMut(u64),
) -> Result<Report> {
    ensure!(
        !is_within_call(),
        "distill.command must not run `afterword distill` itself"
    );
    capture::begin_explicitly(app)?;
    let mut report = Report::default();
    let lock = Lock::Distill.take(&app.paths, waiting)?;
    let mut failures_in_a_row = 0;
    for (tried, session) in (0..).zip(&plan.sessions) {
        progress(tried);
        let Some(halt) = distil(app, writer, session, &lock, &mut report.tally)? else {
            failures_in_a_row = 0;
            continue;
        };
        failures_in_a_row += 1;
        let may_go_on = matches!(halt, Halt::Model(Trouble::Failed(_)));
        report.halts.push((session.clone(), halt));
        if !may_go_on || failures_in_a_row == MAX_FAILURES_IN_A_ROW {
            break;
        }
    }
    Ok(report)
}

/// The job that `distill.auto` queues when a session ends.
pub(super) fn job(app: &App, row: SessionRowId) -> Result<JobOutcome> {
    let writer = match Writer::configured(&app.config, &app.paths) {
        Ok(writer) => writer,
        Err(why) => return Ok(JobOutcome::Postponed(why)),
    };
    let Some(lock) = Lock::Distill.try_take(&app.paths)? else {
        let why = anyhow!("`afterword distill` is running");
        return Ok(JobOutcome::Postponed(why));
    };
    let halt = match app.store.session_in_row(row)? {
        Some(session) => distil(app, &writer, &session, &lock, &mut Tally::default())?,
        None => None,
    };
    Ok(match halt {
        Some(Halt::DailyLimit(why)) => JobOutcome::Postponed(why),
        Some(Halt::Model(trouble)) => trouble.into(),
        Some(Halt::Interrupted) => JobOutcome::Outdated,
        None => {
            app.store.write(|tx| tx.finish_job(Job::Distill(row)))?;
            JobOutcome::Done
        }
    })
}

/// Does what is left of a session. The lock keeps two processes from paying for the same piece.
fn distil(
    app: &App,
    writer: &Writer,
    session: &SessionId,
    _lock: &File,
    tally: &mut Tally,
) -> Result<Option<Halt>> {
    let mut has_called = false;
    // A call takes long, so what is left is looked up afresh after each.
    while let Some(piece) = piece::remaining(app, session)?.first() {
        if super::stop::is_due(app) {
            return Ok(Some(Halt::Interrupted));
        }
        let known = prompt::known_notes(app, piece)?;
        let charge = match budget::charge(app, prompt::estimate(piece))? {
            Ok(charge) => charge,
            Err(why) => return Ok(Some(Halt::DailyLimit(why))),
        };
        let answer = writer.write(&prompt::text(piece, &known));
        if matches!(answer, Err(Trouble::Absent(_))) {
            charge.refund(app)?;
        } else {
            tally.spent_tokens += charge.tokens;
        }
        let drafts = match answer {
            Ok(drafts) => drafts,
            Err(trouble) => return Ok(Some(Halt::Model(trouble))),
        };
        let answer = notes::Answer {
            piece,
            known: &known,
            model: &writer.name(),
            drafts,
        };
        // It was paid for, and no transcript could repeat it.
        app.store
            .write_durably(|tx| notes::store(tx, &app.config, answer, tally))?;
        has_called = true;
    }
    tally.distilled += u64::from(has_called);
    Ok(None)
}
