//! Gives entries their vectors, and relates each new memory to the others.

use anyhow::{Result, ensure};

use super::outcome::JobOutcome;
use crate::app::App;
use crate::curate::dedupe;
use crate::domain::{EntryId, Kind, Role};
use crate::model::{Embedder, pieces, vector};
use crate::store::{Job, MetaKey, Store, Stored, Tx};

// How many pieces of a text are embedded. The rest of it is found by its words.

/// A long prompt is mostly pasted, and asks at its start or its end.
const PROMPT_PIECES: usize = 4;
const REPLY_PIECES: usize = 8;
const COMMIT_PIECES: usize = 2;
/// A shorter message on the way to the reply is narration: "Now let me run the tests."
const NARRATION_BYTES: usize = 140;

/// How many vectors one transaction looks at after a change of model.
const REQUEUED_AT_ONCE: u32 = 5000;

/// An entry's text, and how much of it is embedded.
struct Source {
    text: String,
    max_pieces: usize,
}

impl Source {
    fn pieces(&self) -> Vec<&str> {
        pieces::spread(&self.text, self.max_pieces)
    }
}

/// Whether there may be vectors of another model than the configured one, with no job to replace
/// them.
pub fn has_model_changed(app: &App) -> Result<bool> {
    let configured = app.config.embedding.model.number();
    Ok(app.store.meta(MetaKey::VectorModel)? != Some(configured))
}

/// Queues what another model embedded. Only the holder of the worker's lock writes vectors, so
/// none can be missed. The old ones stay until they are replaced, and serve again if the change
/// is undone.
pub fn follow_model(app: &App) -> Result<()> {
    if !has_model_changed(app)? {
        return Ok(());
    }
    // If this is interrupted, the next worker starts again, whichever model it has.
    app.store.write(|tx| tx.unset_meta(MetaKey::VectorModel))?;
    let model = app.chosen_model().name;
    let mut last = Some(0);
    while let Some(serial) = last {
        let queue = |tx: &Tx| tx.queue_other_models_vectors(model, serial, REQUEUED_AT_ONCE);
        last = app.store.write(queue)?;
    }
    let configured = app.config.embedding.model.number();
    app.store
        .write(|tx| tx.set_meta(MetaKey::VectorModel, configured))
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
    let model = app.chosen_model().name;
    let mut sources = Vec::new();
    for id in entries {
        sources.push(source_of(&app.store, *id, model)?);
    }
    let texts: Vec<Vec<&str>> = sources.iter().flatten().map(Source::pieces).collect();
    let mut vectors = embed_texts(embedder, &texts).into_iter();

    app.store.write(|tx| {
        let mut outcomes = Vec::new();
        for (id, source) in entries.iter().zip(&sources) {
            let embedded = source
                .as_ref()
                .and_then(|source| Some((source, vectors.next()?)));
            outcomes.push(save(tx, app, *id, embedded, related)?);
        }
        Ok(outcomes)
    })
}

/// `None` if the entry is gone, or has this model's vector from before a change that was undone.
fn source_of(store: &Store, id: EntryId, model: &str) -> Result<Option<Source>> {
    if store.vector(id, model)?.is_some() {
        return Ok(None);
    }
    let Some(entry) = store.stored(id)? else {
        return Ok(None);
    };
    Ok(Some(Source {
        max_pieces: max_pieces(store, &entry)?,
        text: entry.content.text,
    }))
}

fn max_pieces(store: &Store, entry: &Stored) -> Result<usize> {
    let content = &entry.content;
    Ok(match content.kind {
        Kind::Commit => COMMIT_PIECES,
        // Reports are half of all text, and the reply and the sub-agent's summary speak for them.
        Kind::Message if content.detail.provenance.relayed => 0,
        // A text that was captured by itself has no turn that could speak for it.
        Kind::Message if entry.place.turn.is_none() => pieces::MAX_PIECES,
        Kind::Message if entry.place.role == Some(Role::User) => PROMPT_PIECES,
        Kind::Message => {
            let is_narration =
                content.text.len() < NARRATION_BYTES && store.precedes_a_reply(entry.id)?;
            if is_narration { 0 } else { REPLY_PIECES }
        }
        _ => pieces::MAX_PIECES,
    })
}

/// The packed vectors of each text's pieces.
fn embed_texts(embedder: &mut Embedder, texts: &[Vec<&str>]) -> Vec<Result<Vec<u8>>> {
    match embedder.embed_all(&texts.concat()) {
        Ok(vectors) => {
            let mut packed = vectors.iter().map(|vector| vector::pack(vector));
            let of_text = |text: &Vec<&str>| packed.by_ref().take(text.len()).flatten().collect();
            texts.iter().map(of_text).map(Ok).collect()
        }
        Err(error) if texts.len() == 1 => vec![Err(error)],
        // One text must not fail the others.
        Err(_) => texts
            .chunks(1)
            .flat_map(|text| embed_texts(embedder, text))
            .collect(),
    }
}

fn save(
    tx: &Tx,
    app: &App,
    id: EntryId,
    embedded: Option<(&Source, Result<Vec<u8>>)>,
    related: &mut dedupe::Report,
) -> Result<JobOutcome> {
    let model = app.chosen_model().name;
    let current = source_of(tx, id, model)?;
    if current.map(|current| current.text).as_ref() != embedded.as_ref().map(|(was, _)| &was.text) {
        return Ok(JobOutcome::Outdated);
    }
    if let Some((_, pieces)) = embedded {
        match pieces {
            Ok(pieces) => tx.save_vector(id, model, &pieces)?,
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
