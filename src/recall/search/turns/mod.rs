//! Ranks turns rather than entries, and gives one hit for each.
//!
//! What was asked, narrated, concluded and committed in a turn is evidence for all of it. An entry
//! that has no turn, such as a note, is ranked as a turn of its own.
//!
//! `shortlist` chooses the turns to read, `read` finds the query in their entries, `measure` makes
//! features of that, and `score` weighs them by `weights`.

mod measure;
mod read;
mod score;
mod shortlist;
mod weights;

use anyhow::Result;

pub use shortlist::count_turns;

use super::locate::Locator;
use super::{Hit, Request};
use crate::domain::EntryId;
use crate::recall::bm25::{Bm25, WordScore};
use crate::recall::ids::IdMap;
use crate::recall::query::Query;
use crate::recall::retrieve::Eligible;
use crate::recall::semantic::Meaning;
use crate::store::Store;

/// How many turns are read and scored in full, unless more results are wanted.
const READ_TURNS: usize = 50;

/// What the entries that match are known by.
pub struct Evidence<'a> {
    pub store: &'a Store,
    pub request: &'a Request<'a>,
    pub query: &'a Query,
    pub eligible: &'a Eligible,
    pub bm25: &'a Bm25<'a>,
    pub meaning: Option<&'a Meaning<'a>>,
    pub pool: &'a [EntryId],
    pub words: &'a IdMap<WordScore>,
    pub cosines: Option<&'a IdMap<f64>>,
}

/// Best first.
pub fn rank(evidence: &Evidence) -> Result<Vec<Hit>> {
    let request = evidence.request;
    let mut locators: Vec<Locator> = evidence.query.terms.iter().map(Locator::of).collect();
    if locators.is_empty() {
        locators.push(Locator::literal(request.query.trim()));
    }
    let reader = read::Reader {
        evidence,
        locators: &locators,
        shares: &evidence.bm25.shares(),
    };
    let mut turns = Vec::new();
    for pooled in shortlist::best(evidence, request.max_hits().max(READ_TURNS))? {
        let parts = reader.read(pooled)?;
        turns.extend(measure::turn(&reader, &parts)?);
    }

    let mut hits = Vec::new();
    for (turn, score) in score::ranked(turns, reader.shares, request.query) {
        let shown = turn.shown;
        hits.push(Hit {
            id: shown.entry.keeper.unwrap_or(shown.entry.id),
            score: Some(score),
            similarity: shown.cosine,
            // A keeper has a text of its own.
            focus: shown.focus.filter(|_| shown.entry.keeper.is_none()),
        });
    }
    Ok(hits)
}
