//! Weighs the turns' features, and lifts later answers above the earlier ones that they follow.

use std::cmp::Ordering;

use super::measure::Turn;
use super::weights::{self, Features};
use crate::domain::{Kind, Producer};
use crate::recall::period::{Period, asks_about_now};
use crate::recall::rank::{GOOD_COSINE, curation_factor, quality_factor};
use crate::recall::retrieve::terms_in;

/// Only this many of the best turns lift later ones. The others' share would be next to nothing.
const LIFTING_TURNS: usize = 50;

/// The turns with their scores, best first.
pub fn ranked(mut turns: Vec<Turn>, shares: &[f64], query: &str) -> Vec<(Turn, f64)> {
    drop_repeating_summaries(&mut turns);
    let period = Period::of(query);
    let mut scores = match_scores(&turns);
    for (turn, score) in turns.iter().zip(&mut scores) {
        *score += weights::PERIOD * period.share(turn.shown.entry.created_at);
        *score += weights::STANDING * standing(turn).ln();
        if turns_summed_up_by(turn, &turns).next().is_some() {
            *score -= weights::BESIDE_ITS_TURNS;
        }
    }
    let mut ranked: Vec<(Turn, f64)> = turns.into_iter().zip(scores).collect();
    sort(&mut ranked);

    // Someone who names a time wants what was said then.
    if period.is_empty() {
        let lift = if asks_about_now(query) {
            weights::PRESENT_LIFT
        } else {
            weights::LIFT
        };
        lift_later_answers(&mut ranked, shares, lift);
        sort(&mut ranked);
    }
    ranked
}

fn sort(ranked: &mut [(Turn, f64)]) {
    let order = |(turn, score): &(Turn, f64)| (*score, turn.ended_at, turn.shown.entry.id);
    ranked.sort_by(|a, b| order(b).partial_cmp(&order(a)).unwrap_or(Ordering::Equal));
}

/// If this is a summary that the rules made of a session, that session's turns.
fn turns_summed_up_by<'a>(summary: &'a Turn, turns: &'a [Turn]) -> impl Iterator<Item = &'a Turn> {
    let entry = &summary.shown.entry;
    let is_extract = entry.kind == Kind::Summary
        && entry.turn.is_none()
        && entry.producer == Some(Producer::Rule)
        && !entry.standing.is_curated();
    let searched = if is_extract { turns } else { &[] };
    searched
        .iter()
        .filter(|turn| turn.shown.entry.turn.is_some() && in_one_session(turn, summary))
}

fn in_one_session(a: &Turn, b: &Turn) -> bool {
    a.shown.entry.session.is_some() && a.shown.entry.session == b.shown.entry.session
}

/// A session's summary that says no more than one of its turns would be a second hit for that.
fn drop_repeating_summaries(turns: &mut Vec<Turn>) {
    let mut repeats = Vec::new();
    for summary in turns.iter() {
        if turns_summed_up_by(summary, turns).any(|turn| summary.terms & !turn.terms == 0) {
            repeats.push(summary.shown.entry.id);
        }
    }
    turns.retain(|turn| !repeats.contains(&turn.shown.entry.id));
}

/// How well each turn matches, by words and by meaning.
fn match_scores(turns: &[Turn]) -> Vec<f64> {
    let weights = if turns.iter().any(|turn| turn.is_embedded) {
        weights::HYBRID
    } else {
        weights::WORDS_ONLY
    };
    let cosines = turns.iter().map(|turn| turn.features.cosine);
    let best_cosine = cosines.fold(GOOD_COSINE, f64::max);
    let words = |features: &Features| {
        weights.turn * features.turn
            + weights.passage * features.passage
            + weights.message * features.message
    };
    let meaning = |features: &Features| {
        weights.cosine * features.cosine / best_cosine
            + weights.centroid * features.centroid
            + weights.asked * features.asked
    };

    let all = || turns.iter().map(|turn| &turn.features);
    let best_words = all().map(words).fold(f64::MIN_POSITIVE, f64::max);
    let best_meaning = all().map(meaning).fold(0.0, f64::max);
    let mut scores = Vec::new();
    for turn in turns {
        let features = &turn.features;
        let mut meaning = meaning(features);
        if !turn.is_embedded {
            let stand_in = weights::UNEMBEDDED * best_meaning * words(features) / best_words;
            meaning = meaning.max(stand_in);
        }
        scores.push(words(features) + meaning + weights.answer * features.answer);
    }
    scores
}

/// A turn is as good as what was said in it, whatever the quality of the memory that shows it.
fn standing(turn: &Turn) -> f64 {
    let entry = &turn.shown.entry;
    let mut factor = curation_factor(entry.standing);
    if entry.turn.is_none() {
        factor *= quality_factor(entry.quality);
    }
    factor
}

/// Each turn gains from the earlier ones on its subject, by the odds that those are the answer.
fn lift_later_answers(ranked: &mut [(Turn, f64)], shares: &[f64], lift: f64) {
    let lifting = &ranked[..ranked.len().min(LIFTING_TURNS)];
    let best = lifting.first().map_or(0.0, |(_, score)| *score);
    let odds: Vec<f64> = lifting
        .iter()
        .map(|(_, score)| (score - best).exp())
        .collect();
    let total: f64 = odds.iter().sum();

    let mut gains = Vec::new();
    for (later, _) in ranked.iter() {
        let mut gain = 0.0;
        for ((earlier, _), odds) in lifting.iter().zip(&odds) {
            if may_outdate(later, earlier) {
                gain += lift * odds / total * same_subject(later, earlier, shares);
            }
        }
        gains.push(gain);
    }
    for ((_, score), gain) in ranked.iter_mut().zip(gains) {
        *score += gain;
    }
}

/// What people have said of the two comes before what their dates suggest.
fn may_outdate(later: &Turn, earlier: &Turn) -> bool {
    let curation = |turn: &Turn| curation_factor(turn.shown.entry.standing);
    later.ended_at > earlier.ended_at && curation(later) >= curation(earlier)
}

/// From 0 to 1.
fn same_subject(a: &Turn, b: &Turn, shares: &[f64]) -> f64 {
    let common: f64 = terms_in(a.subject & b.subject)
        .map(|term| shares[term])
        .sum();
    let session = f64::from(in_one_session(a, b));
    weights::SAME_SESSION * session + (1.0 - weights::SAME_SESSION) * common
}
