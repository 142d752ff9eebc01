//! The one transaction: events, processed marks, what is derived from them, and the cursor.

use anyhow::Result;

use super::cursor::Cursor;
use super::ingest::Ingest;
use super::policy::Policy;
use super::request::{PayloadMessages, Request};
use super::source::Batch;
use super::tally::Tally;
use super::{admit, locate, provisional, rewrite};
use crate::config::Config;
use crate::domain::{Level, Place, time};
use crate::project::Project;
use crate::redact::redact;
use crate::store::{Job, ProjectEvidence, Tx};
use crate::transcript::Header;

/// Commits a batch, with the messages of the `request` that it lacks. Returns `None`, having
/// changed nothing, if another process has moved the cursor.
pub fn batch(
    tx: &Tx,
    config: &Config,
    policy: Policy,
    batch: Batch,
    request: Option<&Request>,
) -> Result<Option<Tally>> {
    let Batch {
        path,
        header,
        project,
        piece,
        mut cursor,
        forecasts,
    } = batch;
    let stream = header.stream();
    if Cursor::load(tx, &stream)?.revision != cursor.revision {
        return Ok(None);
    }
    tx.ensure_stream(&stream, &path)?;
    if std::mem::take(&mut cursor.missed_dialogue) {
        rewrite::drop_made_up_turns(tx, config, &header.session)?;
    }
    let (project, evidence) = match project {
        Some(project) if header.agent.is_none() => (Some(project), ProjectEvidence::OwnTranscript),
        Some(project) => (Some(project), ProjectEvidence::OtherTranscript),
        None => {
            let folder = request.and_then(|request| request.cwd.as_deref());
            (folder.map(Project::of), ProjectEvidence::Payload)
        }
    };
    let (session, folder) = (&header.session, project.as_ref());
    let mut ingest = Ingest::new(tx, config, policy, header.host, session, folder, evidence)?;
    note_folder(tx, &header)?;
    ingest.expect(forecasts);
    // The transcript's own marks must be there before the payload is compared with them.
    ingest.apply(piece.events)?;

    let tail = piece.tail;
    let mut awaits_record = false;
    if let Some(request) = request
        && let Some(payload) = &request.payload
    {
        let is_new_prompt = matches!(
            (&request.prompt_id, &tail.prompt_id),
            (Some(requested), Some(last_read)) if requested != last_read
        );
        let continues_turn = !is_new_prompt || payload.agent.is_some();
        let place = Place {
            session: Some(header.session.clone()),
            stream: Some(stream.clone()),
            turn: if continues_turn {
                tail.turn.clone()
            } else {
                None
            },
            position: tail.position,
            opened_at: header.opened_at,
            ..Place::default()
        };
        let events = provisional::events(tx, request, payload, place)?;
        awaits_record = !events.is_empty() && policy.level() > Level::Nothing;
        ingest.apply(events)?;
    }

    cursor.textless = false;
    if let Some(key) = &tail.turn
        && let Some(turn) = tx.turn(key)?
    {
        cursor.textless = turn.textless && admit::is_open(&turn, policy);
    }
    cursor.passed_over |= ingest.passed_over;
    cursor.text_withheld |= ingest.text_withheld;
    cursor.revision += 1;
    let stream = cursor.save(tx, &stream, &path, piece.stamp)?;
    if awaits_record && config.worker.auto {
        tx.queue(Job::CatchUp(stream), time::now())?;
    }
    let mut tally = ingest.finish()?;
    if let Some(folder) = folder {
        locate::by_work(tx, config, session, folder)?;
    }
    tally.skipped = piece.skipped;
    Ok(Some(tally))
}

/// Commits messages for which there is no transcript.
pub fn payload(
    tx: &Tx,
    config: &Config,
    policy: Policy,
    project: Option<&Project>,
    request: &Request,
    payload: &PayloadMessages,
) -> Result<Tally> {
    let session = provisional::session_of(request, payload);
    let (host, evidence) = (request.host, ProjectEvidence::Payload);
    let mut ingest = Ingest::new(tx, config, policy, host, &session, project, evidence)?;
    let place = Place {
        position: tx.last_position(&session, payload.agent_id())?,
        session: Some(session),
        opened_at: request.at,
        ..Place::default()
    };
    let mut events = provisional::events(tx, request, payload, place)?;
    provisional::add_edits(&mut events, &payload.files_changed, project);
    ingest.apply(events)?;
    ingest.finish()
}

/// Commits a batch that was read before, and leaves the cursor where it is.
pub fn reread(tx: &Tx, config: &Config, batch: Batch) -> Result<Tally> {
    let Batch {
        header,
        project,
        piece,
        ..
    } = batch;
    // The weakest evidence leaves the session in its project.
    let mut ingest = Ingest::new(
        tx,
        config,
        Policy::Reread,
        header.host,
        &header.session,
        project.as_ref(),
        ProjectEvidence::Payload,
    )?;
    note_folder(tx, &header)?;
    ingest.apply(piece.events)?;
    ingest.finish()
}

fn note_folder(tx: &Tx, header: &Header) -> Result<()> {
    match &header.cwd {
        Some(folder) if header.agent.is_none() => {
            tx.set_session_folder(&header.session, &redact(folder))
        }
        _ => Ok(()),
    }
}
