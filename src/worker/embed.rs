//! Gives entries their vectors, and relates each new memory to the others.

use anyhow::{Result, ensure};

use super::outcome::JobOutcome;
use crate::app::App;
use crate::curate::dedupe;
use crate::domain::EntryId;
use crate::model::Embedder;
use crate::store::{Job, Store, Tx};

struct Embedded {
    text: String,
    pieces: Result<Vec<u8>>,
}

/// Loads the model into `embedder` if it is not there yet.
pub fn run(
    app: &App,
    embedder: &mut Option<Embedder>,
    entries: &[EntryId],
    related: &mut dedupe::Report,
) -> Result<Vec<JobOutcome>> {
    let embedder = match embedder {
        Some(embedder) => embedder,
        None => match load_verified(app) {
            Ok(loaded) => embedder.insert(loaded),
            Err(why) => return Ok(vec![JobOutcome::Postponed(why)]),
        },
    };
    let mut all = Vec::new();
    for id in entries {
        let embedded = text_of(&app.store, *id)?.map(|text| Embedded {
            pieces: embedder.embed_whole(&text),
            text,
        });
        all.push((*id, embedded));
    }
    app.store.write(|tx| {
        all.into_iter()
            .map(|(id, embedded)| save(tx, app, id, embedded, related))
            .collect()
    })
}

fn text_of(store: &Store, id: EntryId) -> Result<Option<String>> {
    Ok(store.stored(id)?.map(|entry| entry.content.text))
}

fn save(
    tx: &Tx,
    app: &App,
    id: EntryId,
    embedded: Option<Embedded>,
    related: &mut dedupe::Report,
) -> Result<JobOutcome> {
    if let Some(Embedded { text, pieces }) = embedded {
        if text_of(tx, id)? != Some(text) {
            return Ok(JobOutcome::Outdated);
        }
        match pieces {
            Ok(pieces) => tx.save_vector(id, app.embedding_model().model.name, &pieces)?,
            Err(error) => return Ok(JobOutcome::Failed(error)),
        }
        dedupe::relate(tx, app, id, related)?;
    }
    tx.finish_job(Job::Embed(id))?;
    Ok(JobOutcome::Done)
}

fn load_verified(app: &App) -> Result<Embedder> {
    let model = app.embedding_model();
    ensure!(
        model.is_intact_cached(&app.paths.cache.join("model-verified")),
        "the model in {} is damaged; `afterword work` fetches it again",
        model.dir.display()
    );
    Embedder::load(&model)
}
