//! Chooses the memories to put into the agent's context on each occasion.

use std::cmp::Reverse;

use anyhow::Result;

use super::audience::Audience;
use super::pack::{self, Packer};
use super::relevance::{self, Strictness};
use crate::app::App;
use crate::domain::{Entry, EntryId, Hold, Kind, MemoryType, ProjectId, command};
use crate::extract::mentions::ends_with_path;
use crate::project;
use crate::store::{MemoryScope, Moment, Store};
use crate::text::{cut::Cutter, prose};

/// How many matching memories are volunteered at once, and how many are given on request.
const MAX_VOLUNTEERED: usize = 3;
const MAX_REQUESTED: usize = 8;
/// How many memories of an error or a file are considered, and how many of the fixes.
const MAX_CUED: usize = 30;
const MAX_FIXES: usize = 2;

// The most tokens for one memory's text.
const MATCH_TOKENS: usize = 160;
const STANDING_TOKENS: usize = 100;
const FILE_TOKENS: usize = 90;
const RECENT_TOKENS: usize = 80;

const MAX_PINNED: usize = 50;
/// A brief takes the best of this many of the newest memories of a type.
const RECENT_WINDOW: usize = 40;
/// How many it considers from each project and kind.
const PREFERENCES_CONSIDERED: usize = 12;
const RECENT_CONSIDERED: usize = 6;
/// How many decisions it shows, and how many gotchas.
const MAX_RECENT: usize = 4;
/// The newest session may be the reader's own.
const SESSIONS_CONSIDERED: usize = 2;
/// The share of a brief that pins and preferences leave to the rest.
const RESERVED_PERCENT: usize = 40;
/// A sentence of no more bytes than this says too little to be worth withdrawing.
const TRIVIAL_SENTENCE: usize = 12;

pub enum Occasion<'a> {
    SessionStart,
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
            Self::SessionStart => Moment::SessionStart,
            Self::AgentStart => Moment::AgentStart,
            Self::Prompt(_) => Moment::Prompt,
            Self::Asked { .. } => Moment::Asked,
            Self::Failure(_) => Moment::Failure,
            Self::Read(_) => Moment::Read,
        }
    }
}

/// Why a memory was considered.
pub enum Reason {
    Pinned,
    Preference,
    LastSession,
    RecentDecision,
    RecentGotcha,
    SharesWords { score: f64, words: Vec<String> },
    NearInMeaning,
    FixedSameError,
    NamesFile(String),
}

/// Why a memory was left out.
#[derive(Clone, Copy)]
pub enum Omission {
    Replaced,
    VotedDown,
    Merged,
    Held(Hold),
    Sensitive,
    SaidHere,
    AlreadyShown,
    NotRelevant,
    Outranked,
    NoRoom,
}

/// A memory that was considered.
pub struct Pick {
    pub entry: Entry,
    pub reason: Reason,
    pub line: Result<String, Omission>,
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
    let mut chooser = Chooser {
        store: &app.store,
        audience,
        project: audience.project.unwrap_or(ProjectId::GLOBAL),
        cross_project: app.config.recall.cross_project,
        is_brief: matches!(occasion, Occasion::SessionStart | Occasion::AgentStart),
        packer: Packer::new(audience, budget),
        picks: Vec::new(),
    };
    app.store.read(|_| match occasion {
        Occasion::SessionStart => chooser.full_brief(),
        Occasion::AgentStart => chooser.short_brief(),
        Occasion::Prompt(prompt) => chooser.for_prompt(prompt),
        Occasion::Asked {
            query,
            near_in_meaning,
        } => chooser.on_request(query, near_in_meaning),
        Occasion::Failure(error) => chooser.for_failure(error),
        Occasion::Read(path) => chooser.for_file(path),
    })?;
    let mut picks = chooser.picks;
    put_replacements_first(&mut picks);
    Ok(picks)
}

fn put_replacements_first(picks: &mut [Pick]) {
    for index in 1..picks.len() {
        let may_replace = &picks[index].entry.links.may_replace;
        let is_outdated = |pick: &Pick| may_replace.contains(&pick.entry.id);
        if let Some(older) = picks[..index].iter().position(is_outdated) {
            picks[older..=index].rotate_right(1);
        }
    }
}

type Offer = (Entry, Reason);

struct Chooser<'a> {
    store: &'a Store,
    audience: &'a Audience,
    project: ProjectId,
    cross_project: bool,
    is_brief: bool,
    packer: Packer<'a>,
    picks: Vec<Pick>,
}

impl Chooser<'_> {
    fn short_brief(&mut self) -> Result<()> {
        for (entry, reason) in self.standing_rules()? {
            self.add(entry, reason, STANDING_TOKENS);
        }
        Ok(())
    }

    fn full_brief(&mut self) -> Result<()> {
        let mut standing = self.standing_rules()?.into_iter();
        // Many preferences must not crowd out all else, so those beyond their share go last.
        let reserved = self.packer.tokens_left().saturating_mul(RESERVED_PERCENT) / 100;
        while self.packer.tokens_left() > reserved
            && let Some((entry, reason)) = standing.next()
        {
            self.add(entry, reason, STANDING_TOKENS);
        }
        if let Some(summary) = self.last_session()? {
            self.add(summary, Reason::LastSession, STANDING_TOKENS);
        }
        let mut decisions = self
            .recent(MemoryType::Decision, Kind::Observation)?
            .into_iter();
        let mut gotchas = self.recent(MemoryType::Gotcha, Kind::Insight)?.into_iter();
        for _ in 0..MAX_RECENT {
            if let Some(decision) = decisions.next() {
                self.add(decision, Reason::RecentDecision, RECENT_TOKENS);
            }
            if let Some(gotcha) = gotchas.next() {
                self.add(gotcha, Reason::RecentGotcha, RECENT_TOKENS);
            }
        }
        for (entry, reason) in standing {
            self.add(entry, reason, RECENT_TOKENS);
        }
        Ok(())
    }

    fn for_prompt(&mut self, prompt: &str) -> Result<()> {
        let mut relevant = Vec::new();
        let mut others = Vec::new();
        for found in self.matching(prompt, Strictness::Strict)? {
            if found.score >= relevance::THRESHOLD {
                relevant.push(offer_for_words(found));
            } else {
                others.push(offer_for_words(found));
            }
        }
        self.add_best(relevant, MAX_VOLUNTEERED, MATCH_TOKENS);
        for (entry, reason) in others {
            self.leave_out(entry, reason, Omission::NotRelevant);
        }
        Ok(())
    }

    fn on_request(&mut self, query: &str, near_in_meaning: &[EntryId]) -> Result<()> {
        let mut offers = Vec::new();
        for entry in self.store.entries(near_in_meaning)? {
            offers.push((entry, Reason::NearInMeaning));
        }
        for found in self.matching(query, Strictness::Loose)? {
            offers.push(offer_for_words(found));
        }
        self.add_best(offers, MAX_REQUESTED, MATCH_TOKENS);
        self.short_brief()
    }

    fn for_failure(&mut self, error: &str) -> Result<()> {
        let Some(signature) = command::error_signature(error) else {
            return Ok(());
        };
        let fixes = self.cued(&signature)?.into_iter().take(MAX_FIXES);
        let offers = fixes.map(|entry| (entry, Reason::FixedSameError));
        self.add_best(offers.collect(), MAX_VOLUNTEERED, MATCH_TOKENS);
        Ok(())
    }

    fn for_file(&mut self, path: &str) -> Result<()> {
        let file = project::relative(path, self.audience.checkout.as_deref());
        let mut offers = Vec::new();
        for entry in self.cued(project::base_name(&file))? {
            if is_about(&entry, &file) {
                offers.push((entry, Reason::NamesFile(file.clone())));
            }
        }
        self.add_best(offers, MAX_VOLUNTEERED, FILE_TOKENS);
        Ok(())
    }

    /// The pins, and then the preferences.
    fn standing_rules(&self) -> Result<Vec<Offer>> {
        let mut rules = Vec::new();
        for entry in self
            .store
            .entries(&self.store.pinned(self.project, MAX_PINNED)?)?
        {
            rules.push((entry, Reason::Pinned));
        }
        let mut preferences = self.of_type(
            MemoryType::Preference,
            Kind::Observation,
            PREFERENCES_CONSIDERED,
        )?;
        sort_by_votes_and_time(&mut preferences);
        for entry in preferences {
            rules.push((entry, Reason::Preference));
        }
        Ok(rules)
    }

    fn recent(&self, memory_type: MemoryType, captured_as: Kind) -> Result<Vec<Entry>> {
        let mut entries = self.of_type(memory_type, captured_as, RECENT_CONSIDERED)?;
        entries.retain(|entry| self.objection(entry).is_none());
        Ok(entries)
    }

    /// The project's notes of a type, then the global ones, and then what was captured.
    fn of_type(
        &self,
        memory_type: MemoryType,
        captured_as: Kind,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        let sources = [
            (self.project, Kind::Note),
            (ProjectId::GLOBAL, Kind::Note),
            (self.project, captured_as),
        ];
        let mut ids = Vec::new();
        for (project, kind) in sources {
            ids.extend(self.store.best_recent(
                project,
                kind,
                &memory_type,
                RECENT_WINDOW,
                limit,
            )?);
        }
        self.store.entries(&ids)
    }

    fn last_session(&self) -> Result<Option<Entry>> {
        let newest = self
            .store
            .newest_session_summaries(self.project, SESSIONS_CONSIDERED)?;
        let mut summaries = self.store.entries(&newest)?.into_iter();
        let Some(mut last) =
            summaries.find(|summary| !self.audience.has_said(summary) && !summary.turn.automated)
        else {
            return Ok(None);
        };
        // It must not bring back, as a quotation, what was replaced or voted down.
        if let Some(session) = &last.place.session {
            let retired = self.store.retired_texts(session)?;
            let sentences = retired
                .iter()
                .flat_map(|text| text.lines())
                .flat_map(prose::sentences);
            let cutter =
                Cutter::new(sentences.filter(|sentence| sentence.len() > TRIVIAL_SENTENCE))?;
            if let Some(text) = cutter.cut(&last.content.text, "(withdrawn)") {
                last.content.text = text;
            }
        }
        Ok(Some(last))
    }

    fn matching(&self, text: &str, strictness: Strictness) -> Result<Vec<relevance::Relevant>> {
        let mut scopes = vec![
            MemoryScope::Project(self.project),
            MemoryScope::Project(ProjectId::GLOBAL),
        ];
        if self.cross_project {
            scopes.push(MemoryScope::AllInsights);
        }
        relevance::find(self.store, text, &scopes, strictness)
    }

    /// The memories that a file name or an error signature calls to mind, best first.
    fn cued(&self, cue: &str) -> Result<Vec<Entry>> {
        let mut keepers = Vec::new();
        for id in self.store.cued(self.project, cue, MAX_CUED)? {
            keepers.push(self.store.keeper_of(id)?.unwrap_or(id));
        }
        let mut entries = self.store.entries(&keepers)?;
        sort_by_votes_and_time(&mut entries);
        Ok(entries)
    }

    /// Takes the first `count`. Those that were shown before still take up their places, so that
    /// a repeated prompt brings silence rather than the runners-up.
    fn add_best(&mut self, offers: Vec<Offer>, count: usize, max_tokens: usize) {
        let mut taken = 0;
        for (entry, reason) in offers {
            if taken == count {
                self.leave_out(entry, reason, Omission::Outranked);
            } else if !self.has_considered(&entry) {
                if self.objection(&entry).is_none() {
                    taken += 1;
                }
                self.add(entry, reason, max_tokens);
            }
        }
    }

    fn add(&mut self, entry: Entry, reason: Reason, max_tokens: usize) {
        if !self.has_considered(&entry) {
            let line = self.line_for(&entry, max_tokens);
            self.picks.push(Pick {
                entry,
                reason,
                line,
            });
        }
    }

    fn leave_out(&mut self, entry: Entry, reason: Reason, omission: Omission) {
        let line = Err(omission);
        self.picks.push(Pick {
            entry,
            reason,
            line,
        });
    }

    fn has_considered(&self, entry: &Entry) -> bool {
        self.picks.iter().any(|pick| pick.entry.id == entry.id)
    }

    fn line_for(&mut self, entry: &Entry, max_tokens: usize) -> Result<String, Omission> {
        if let Some(objection) = self.objection(entry) {
            return Err(objection);
        }
        // What was shown before uses up its part of the budget too, as it does its place.
        let line = self
            .packer
            .pack(entry, max_tokens)
            .ok_or(Omission::NoRoom)?;
        if self.audience.shown.contains(&entry.id) {
            return Err(Omission::AlreadyShown);
        }
        Ok(line)
    }

    fn objection(&self, entry: &Entry) -> Option<Omission> {
        let memory_type = entry.content.memory_type.as_ref();
        if entry.links.replaced_by.is_some() {
            Some(Omission::Replaced)
        } else if entry.votes < 0 {
            Some(Omission::VotedDown)
        } else if entry.links.merged_into.is_some() {
            Some(Omission::Merged)
        } else if entry.pinned {
            None
        } else if let Some(hold) = entry.content.detail.hold
            && (hold != Hold::Automated || self.is_brief)
        {
            Some(Omission::Held(hold))
        } else if !memory_type.is_none_or(MemoryType::may_be_volunteered) {
            Some(Omission::Sensitive)
        } else if self.audience.has_said(entry) {
            Some(Omission::SaidHere)
        } else {
            None
        }
    }
}

fn offer_for_words(found: relevance::Relevant) -> Offer {
    let reason = Reason::SharesWords {
        score: found.score,
        words: found.shared,
    };
    (found.entry, reason)
}

fn sort_by_votes_and_time(entries: &mut [Entry]) {
    entries.sort_by_key(|entry| Reverse((entry.votes, entry.place.at)));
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
