//! What is left of a message or summary when something forgotten is cut out of it.

use anyhow::Result;

use crate::domain::time::{self, Millis};
use crate::domain::{Content, FORGOTTEN, Kind};
use crate::extract::summary;
use crate::store::Stored;
use crate::text::cut::{self, Cutter, skeleton};
use crate::text::prose;

/// A shorter wording is cut only from its own source: elsewhere the same few words are a
/// coincidence.
pub const MIN_REPEATED: usize = 12;

pub fn is_telling(wording: &str) -> bool {
    skeleton(wording).len() >= MIN_REPEATED
}

/// The time that outdates a summary which was cut `at`, even one that is dated in the future.
pub fn outdating_time(changed_at: Millis, at: Millis) -> Millis {
    if changed_at > time::now() {
        at.max(changed_at.saturating_add(1))
    } else {
        at
    }
}

fn cut_in_place(text: &mut String, cutter: &Cutter) {
    if let Some(rest) = cutter.cut(text, FORGOTTEN) {
        *text = rest;
    }
}

/// Cuts a memory out of the message that it came from, at its spans.
pub fn cut_source(message: &Stored, forgotten: &Content) -> Result<Content> {
    let cutter = Cutter::new(forgotten.wordings())?;
    let mut ranges = Vec::new();
    for span in &forgotten.detail.spans {
        if span.record == message.place.record {
            ranges.push(span.range.clone());
        }
    }
    ranges.sort_by_key(|range| std::cmp::Reverse(range.start));

    let mut rest = message.content.clone();
    for range in &ranges {
        match rest
            .text
            .get(range.clone())
            .and_then(|span| cutter.cut(span, FORGOTTEN))
        {
            Some(cut) => rest.text.replace_range(range.clone(), &cut),
            // An earlier cut has moved it.
            None => cut_in_place(&mut rest.text, &cutter),
        }
    }
    // Format 1 recorded no spans.
    if ranges.is_empty() {
        cut_in_place(&mut rest.text, &cutter);
    }
    Ok(rest)
}

/// Cuts wherever the cutter finds something. A model's rewording goes altogether.
pub fn cut_content(content: &Content, cutter: &Cutter) -> Content {
    let mut rest = content.extractive().clone();
    rest.detail
        .decisions
        .retain(|decision| !cutter.finds(decision));
    rest.detail.session_title.take_if(|text| cutter.finds(text));
    rest.detail.recap.take_if(|text| cutter.finds(text));
    for text in rest.title.iter_mut().chain(&mut rest.detail.commits) {
        cut_in_place(text, cutter);
    }
    match &mut rest.detail.gist {
        Some(gist) => {
            let optional = gist.asked.iter_mut().chain(&mut gist.pull_request);
            for text in optional.chain([&mut gist.outcome]) {
                cut_in_place(text, cutter);
            }
            rest.text = gist.text();
        }
        None => cut_in_place(&mut rest.text, cutter),
    }
    // The title is the start of the text, clipped where a wording may be half in it.
    if rest.kind == Kind::Summary && rest.text != content.text {
        let start = match &rest.detail.gist {
            Some(gist) => gist.asked.as_ref().unwrap_or(&gist.outcome),
            None => &rest.text,
        };
        rest.title = Some(summary::title(start));
    }
    rest
}

/// Cuts out of a summary each of its sentences and clipped pieces that `forgotten` holds.
pub fn cut_excerpts(summary: &Content, forgotten: &Content) -> Result<Content> {
    let mut parts: Vec<&String> = summary
        .title
        .iter()
        .chain(&summary.detail.decisions)
        .chain(&summary.detail.session_title)
        .chain(&summary.detail.recap)
        .collect();
    match summary.gist() {
        Some(gist) => parts.extend(gist.asked.iter().chain([&gist.outcome])),
        None => parts.push(&summary.text),
    }
    let whole = prose::plain(&forgotten.text);
    let letters = skeleton(&whole);
    let mut excerpts = Vec::new();
    for sentence in parts.into_iter().flat_map(|part| prose::sentences(part)) {
        let is_held = |piece: &str| {
            // Clipping may have split a word.
            let is_clipped = sentence.contains(&format!("{piece}…"));
            is_telling(piece)
                && letters.contains(&skeleton(piece))
                && (is_clipped || cut::contains(&whole, piece))
        };
        for piece in sentence.split("; ").flat_map(|piece| piece.split('…')) {
            if is_held(piece) {
                excerpts.push(piece);
            } else {
                // A colon joins a label or a heading to words from elsewhere.
                excerpts.extend(piece.split(": ").filter(|part| is_held(part)));
            }
        }
    }
    if let Some(title) = &forgotten.title
        && summary.detail.decisions.contains(title)
    {
        excerpts.push(title);
    }
    Ok(cut_content(summary, &Cutter::new(excerpts)?))
}
