//! Chooses what to put into the agent's context on each occasion.

use std::cmp::Reverse;

use anyhow::Result;

use super::audience::Audience;
use super::offer::{Offer, Omission, Pick, Reason};
use super::relevance::{self, Relevant, Strictness};
use super::selection::Selection;
use super::turns::excerpt::Excerpt;
use super::{brief, failure, pack, turns};
use crate::app::App;
use crate::domain::{Entry, EntryId, Kind, MemoryType, ProjectId, command};
use crate::extract::mentions::ends_with_path;
use crate::project;
use crate::store::{MemoryScope, Moment};

/// How many things are volunteered at once, and how many are given on request.
const MAX_VOLUNTEERED: usize = 3;
const MAX_REQUESTED: usize = 8;
/// How many memories of an error or a file are considered, and how many of the fixes.
const MAX_CUED: usize = 30;
const MAX_FIXES: usize = 2;

// The most tokens for one text.
const MATCH_TOKENS: usize = 160;
const FILE_TOKENS: usize = 90;

pub enum Occasion<'a> {
    SessionStart,
    /// The session has been compacted.
    Compaction,
    AgentStart,
    Prompt(&'a str),
    /// The agent asks for a brief on something, so a looser match will do.
    Asked {
        query: &'a str,
        near_in_meaning: &'a [EntryId],
    },
    /// The line that says why a command failed.
    Failure(&'a str),
    Read(&'a str),
}

impl Occasion<'_> {
    pub fn moment(&self) -> Moment {
        match self {
            Self::SessionStart | Self::Compaction => Moment::SessionStart,
            Self::AgentStart => Moment::AgentStart,
            Self::Prompt(_) => Moment::Prompt,
            Self::Asked { .. } => Moment::Asked,
            Self::Failure(_) => Moment::Failure,
            Self::Read(_) => Moment::Read,
        }
    }

    pub fn is_brief(&self) -> bool {
        matches!(
            self,
            Self::SessionStart | Self::Compaction | Self::AgentStart
        )
    }
}

/// The context that the picks come to, if any of them has a line.
pub fn text_of(picks: &[Pick]) -> Option<String> {
    let lines: Vec<&str> = picks
        .iter()
        .filter_map(|pick| pick.line.as_deref().ok())
        .collect();
    pack::render(&lines)
}

pub fn choose(
    app: &App,
    audience: &Audience,
    occasion: &Occasion,
    budget: usize,
) -> Result<Vec<Pick>> {
    let mut selection = Selection::new(&app.store, audience, occasion.is_brief());
    app.store.read(|_| match occasion {
        Occasion::SessionStart => brief::for_new_session(&mut selection, budget),
        Occasion::Compaction => brief::after_compaction(&mut selection, budget),
        Occasion::AgentStart => brief::standing_rules(&mut selection),
        Occasion::Prompt(prompt) => for_prompt(app, &mut selection, prompt),
        Occasion::Asked {
            query,
            near_in_meaning,
        } => on_request(app, &mut selection, query, near_in_meaning),
        Occasion::Failure(error) => for_failure(&mut selection, error),
        Occasion::Read(path) => for_file(&mut selection, path),
    })?;
    Ok(selection.pack(budget))
}

fn for_prompt(app: &App, selection: &mut Selection, prompt: &str) -> Result<()> {
    let (relevant, others): (Vec<_>, Vec<_>) =
        matching(app, selection, prompt, Strictness::Strict)?
            .into_iter()
            .partition(|found| found.is_clear());
    let recalled = turns::recall(app, selection.audience, prompt)?;
    // A memory says in a line what a turn says in several, so memories go first, but not in every
    // place.
    let mut memories = relevant.into_iter().map(offer_for_words);
    let places = MAX_VOLUNTEERED - usize::from(!recalled.is_empty());
    while selection.places_taken() < places
        && let Some(memory) = memories.next()
    {
        selection.offer(memory)?;
    }
    offer_turns(selection, recalled, MAX_VOLUNTEERED)?;
    selection.fill(memories, MAX_VOLUNTEERED)?;
    selection.limit_to(MAX_VOLUNTEERED);
    for found in others {
        selection.leave_out(offer_for_words(found), Omission::NotRelevant);
    }
    Ok(())
}

fn offer_turns(
    selection: &mut Selection,
    recalled: Vec<turns::Recalled>,
    places: usize,
) -> Result<()> {
    for turns::Recalled {
        excerpt,
        probability,
        successor,
    } in recalled
    {
        let id = excerpt.entry.id;
        let offer = offer_for_turn(excerpt, Reason::LikelyTurn { probability });
        if selection.places_taken() >= places {
            selection.leave_out(offer, Omission::Outranked);
        } else if selection.offer(offer)?
            && let Some(successor) = successor
        {
            selection.offer_successor(offer_for_turn(successor, Reason::Overturns), id);
        }
    }
    Ok(())
}

fn on_request(
    app: &App,
    selection: &mut Selection,
    query: &str,
    near_in_meaning: &[EntryId],
) -> Result<()> {
    let mut offers = Vec::new();
    for entry in app.store.entries(near_in_meaning)? {
        offers.push(Offer::new(entry, Reason::NearInMeaning, MATCH_TOKENS));
    }
    offers.extend(
        matching(app, selection, query, Strictness::Loose)?
            .into_iter()
            .map(offer_for_words),
    );
    let recalled = turns::recall(app, selection.audience, query)?;
    selection.fill(offers, MAX_REQUESTED - recalled.len())?;
    offer_turns(selection, recalled, MAX_REQUESTED)?;
    brief::standing_rules(selection)
}

fn for_failure(selection: &mut Selection, error: &str) -> Result<()> {
    let Some(signature) = command::error_signature(error) else {
        return Ok(());
    };
    let fixes = cued(selection, &signature)?.into_iter().take(MAX_FIXES);
    let offers = fixes.map(|entry| Offer::new(entry, Reason::FixedSameError, MATCH_TOKENS));
    let offers: Vec<Offer> = offers.collect();
    if offers.is_empty() {
        return failure::offer_resolution(selection, error, MATCH_TOKENS);
    }
    selection.fill(offers, MAX_VOLUNTEERED)
}

fn for_file(selection: &mut Selection, path: &str) -> Result<()> {
    let file = project::relative(path, selection.audience.checkout.as_deref());
    // That is its name to a session that began above the repository.
    let checkout = selection.audience.checkout.as_deref().unwrap_or_default();
    let from_above = format!("{}/{file}", project::base_name(checkout));
    let mut offers = Vec::new();
    for entry in cued(selection, project::base_name(&file))? {
        if is_about(&entry, &file) || is_about(&entry, &from_above) {
            offers.push(Offer::new(
                entry,
                Reason::NamesFile(file.clone()),
                FILE_TOKENS,
            ));
        }
    }
    selection.fill(offers, MAX_VOLUNTEERED)
}

fn matching(
    app: &App,
    selection: &Selection,
    text: &str,
    strictness: Strictness,
) -> Result<Vec<Relevant>> {
    let mut scopes = vec![
        MemoryScope::Project(selection.project()),
        MemoryScope::Project(ProjectId::GLOBAL),
    ];
    if app.config.recall.cross_project {
        scopes.push(MemoryScope::AllInsights);
    }
    relevance::find(&app.store, text, &scopes, strictness)
}

/// The memories that a file name or an error signature calls to mind, best first.
fn cued(selection: &Selection, cue: &str) -> Result<Vec<Entry>> {
    let store = selection.store;
    let mut keepers = Vec::new();
    for id in store.cued(selection.project(), cue, MAX_CUED)? {
        keepers.push(store.keeper_of(id)?.unwrap_or(id));
    }
    let mut entries = store.entries(&keepers)?;
    entries.sort_by_key(|entry| Reverse((entry.votes, entry.place.at)));
    Ok(entries)
}

fn offer_for_words(found: Relevant) -> Offer {
    let reason = Reason::SharesWords {
        score: found.score,
        words: found.shared,
    };
    Offer::new(found.entry, reason, MATCH_TOKENS)
}

fn offer_for_turn(excerpt: Excerpt, reason: Reason) -> Offer {
    let text = excerpt.text();
    let label = match excerpt.entry.content.kind {
        Kind::Commit => excerpt.entry.label(),
        _ => "turn".into(),
    };
    Offer::new(excerpt.entry, reason, MATCH_TOKENS).worded(&label, text, excerpt.outcome)
}

fn is_about(entry: &Entry, file: &str) -> bool {
    let content = &entry.content;
    // A path in prose may lack its start, but a bare name such as `index.ts` may be any folder's.
    let is_prose = !content.type_is(MemoryType::comes_from_tool_calls);
    let names_it = |named: &String| {
        named == file || (is_prose && named.contains('/') && ends_with_path(file, named))
    };
    content.type_is(MemoryType::is_shown_with_its_files) && content.files.iter().any(names_it)
}
