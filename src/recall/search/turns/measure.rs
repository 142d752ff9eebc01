//! Makes a turn's features of what was read in it, and chooses the entry to show for it.

use anyhow::Result;

use super::Evidence;
use super::read::{Part, Parts, Reader, Voice};
use super::weights::{self, Features};
use crate::domain::Kind;
use crate::domain::time::Millis;
use crate::recall::bm25::saturated;
use crate::recall::retrieve::{TermSet, has_term};
use crate::recall::search::order::COMPARED_BYTES;
use crate::text::cut::skeleton;

pub struct Turn {
    /// `cosine` is not yet relative to the best turn's.
    pub features: Features,
    /// Its dialogue has vectors. Memories get theirs first, so those do not count.
    pub is_embedded: bool,
    /// The terms that it is about, and all that it has.
    pub subject: TermSet,
    pub terms: TermSet,
    pub ended_at: Millis,
    pub shown: Part,
}

/// `None` if it has nothing that may be shown.
pub fn turn(reader: &Reader, Parts { parts, centroid }: &Parts) -> Result<Option<Turn>> {
    let last_reply = parts.iter().rfind(|part| part.voice == Voice::Reply);
    let Some(shown) = choose_shown(reader.evidence, parts, last_reply)? else {
        return Ok(None);
    };

    let mut features = Features {
        centroid: *centroid,
        ..Features::default()
    };
    let mut length = 0.0;
    let mut terms = 0;
    for part in parts.iter().filter(|part| !part.is_repeat) {
        let voice = part.voice.weights();
        let cosine = part.cosine.unwrap_or(0.0);
        length += voice.count * part.entry.length as f64 / weights::USUAL_TURN_BYTES;
        terms |= part.terms;
        features.passage = features.passage.max(voice.tells * part.cover);
        features.message = features.message.max(voice.tells * part.bm25);
        features.cosine = features.cosine.max(cosine);
        if part.voice == Voice::Prompt {
            features.asked = features.asked.max(cosine);
        }
    }
    if shown.entry.turn.is_none() && shown.entry.kind.is_statement() {
        // A note is written to stand alone, as both question and answer.
        features.answer = 1.0;
        features.asked = features.cosine;
    } else if let Some(reply) = last_reply {
        features.answer = (reply.entry.length as f64 / weights::FULL_ANSWER_BYTES).min(1.0);
    }

    let mut subject = 0;
    for (term, share) in reader.shares.iter().enumerate() {
        let with_term = parts
            .iter()
            .filter(|part| !part.is_repeat && has_term(part.terms, term));
        let count: f64 = with_term.map(|part| part.voice.weights().count).sum();
        features.turn += share * saturated(count, length, weights::TURN_LENGTH_WEIGHT);
        if count >= weights::ABOUT_COUNT {
            subject |= 1 << term;
        }
    }

    let times = parts.iter().map(|part| part.entry.created_at);
    Ok(Some(Turn {
        features,
        is_embedded: last_reply.unwrap_or(shown).cosine.is_some(),
        subject,
        terms,
        ended_at: times.fold(shown.entry.created_at, Millis::max),
        shown: shown.clone(),
    }))
}

/// The entry that tells most of what was asked for: as a rule a reply, and not narration.
fn choose_shown<'a>(
    evidence: &Evidence,
    parts: &'a [Part],
    last_reply: Option<&Part>,
) -> Result<Option<&'a Part>> {
    let merit = |part: &Part| {
        let length = (part.entry.length as f64 / weights::SHOWN_FULL_BYTES).min(1.0);
        let mut merit = part.cover
            + weights::SHOWN_COSINE * part.cosine.unwrap_or(0.0)
            + weights::SHOWN_LENGTH * length;
        if part.voice == Voice::Reply {
            merit += weights::SHOWN_REPLY;
        }
        if last_reply.is_some_and(|last| last.entry.id == part.entry.id) {
            merit += weights::SHOWN_LAST_REPLY;
        }
        merit
    };
    let mut candidates: Vec<&Part> = parts.iter().collect();
    candidates.retain(|part| may_be_shown(evidence, part));
    candidates.sort_by(|a, b| {
        a.is_repeat
            .cmp(&b.is_repeat)
            .then(merit(b).total_cmp(&merit(a)))
    });
    let Some(best) = candidates.first().copied() else {
        return Ok(None);
    };

    // What was pinned, voted on or replaced has to be seen, for that to have its effect.
    let as_good = || candidates.iter().filter(|part| matches_as_well(part, best));
    if let Some(curated) = as_good().find(|part| part.entry.standing.is_curated()) {
        return Ok(Some(curated));
    }
    if best.entry.kind == Kind::Message
        && let Some(memory) = as_good().find(|part| part.voice == Voice::Memory)
    {
        let skeleton_of = |part: &Part| -> Result<String> {
            let text = evidence.store.text_of(part.entry.id, COMPARED_BYTES)?;
            Ok(skeleton(&text))
        };
        if skeleton_of(best)?.contains(&skeleton_of(memory)?) {
            return Ok(Some(memory));
        }
    }
    Ok(Some(best))
}

fn may_be_shown(evidence: &Evidence, part: &Part) -> bool {
    let is_near_enough = match (evidence.request.min_similarity, part.cosine) {
        (Some(least), Some(cosine)) => cosine >= least,
        _ => true,
    };
    let matches = part.terms != 0 || part.cosine.is_some_and(|cosine| cosine > 0.0);
    matches && is_near_enough && evidence.eligible.contains(part.entry.id)
}

/// By its words, or if `other` has none, by its meaning.
fn matches_as_well(part: &Part, other: &Part) -> bool {
    if other.cover > 0.0 {
        part.cover >= other.cover
    } else {
        part.cover > 0.0 || part.cosine >= other.cosine
    }
}
