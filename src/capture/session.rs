//! Captures one session because someone asked for it.

use anyhow::{Context, Result, ensure};

use super::policy::Policy;
use super::run::Run;
use super::source::Source;
use super::tally::Tally;
use super::{discover, spool};
use crate::app::App;
use crate::domain::{Entry, SessionId};
use crate::host;

pub struct CapturedSession {
    pub id: SessionId,
    pub summary: Option<Entry>,
    pub tally: Tally,
}

/// `id` may be just its start. With none, it is the latest session of the project in `folder`.
pub fn session(app: &App, id: Option<&str>, folder: Option<&str>) -> Result<CapturedSession> {
    spool::begin_explicitly(app)?;
    let found = discover::session(app, id, folder)?;
    let mut session = found.stored;
    let mut run = Run::new(app, Policy::Explicit, None);
    if let Some(path) = found.transcript
        && let Some(source) = Source::open(&path, None, app)?
    {
        ensure!(
            !source.is_excluded(&app.config),
            "that session's project is in capture.exclude_projects, so it is not stored"
        );
        run.source(&source, None, None)?;
        let host = host::integration(source.header.host)?;
        for path in host.agent_transcripts(&source.path, true) {
            run.file(&path)?;
        }
        session = Some(source.header.session);
    }
    let id = session.context("that session has no dialogue yet")?;
    let summary = match app.store.keyed(&id.summary())? {
        Some(summary) => app.store.entry(summary.id)?,
        None => None,
    };
    Ok(CapturedSession {
        id,
        summary,
        tally: run.tally,
    })
}
