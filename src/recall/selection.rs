//! Takes offers in the order of their worth. It leaves out what must not be volunteered, gives
//! rewordings one place, and puts what holds now before what it may have replaced.

use anyhow::Result;

use super::audience::Audience;
use super::offer::{Offer, Omission, Pick, Reason};
use super::pack::Packer;
use crate::domain::{Entry, EntryId, Hold, MemoryType, Producer, ProjectId, extend_unique};
use crate::extract::change::Claim;
use crate::store::{MemoryScope, Store};
use crate::text::{self, languages, words};

/// Only the start of a long text is compared with others.
const CLAIM_CHARS: usize = 600;
/// A later statement on the same subject is looked for by this many words, among this many.
const SUBJECT_WORDS: usize = 6;
const LATER_STATEMENTS: usize = 15;
/// About what a citation takes.
const CITATION_TOKENS: usize = 15;

struct Taken {
    offer: Offer,
    claim: Claim,
}

pub struct Selection<'a> {
    pub store: &'a Store,
    pub audience: &'a Audience,
    /// A brief is held to a higher standard than an answer to something.
    is_brief: bool,
    taken: Vec<Taken>,
    left_out: Vec<Pick>,
}

impl<'a> Selection<'a> {
    pub fn new(store: &'a Store, audience: &'a Audience, is_brief: bool) -> Self {
        Self {
            store,
            audience,
            is_brief,
            taken: Vec::new(),
            left_out: Vec::new(),
        }
    }

    pub fn project(&self) -> ProjectId {
        self.audience.project.unwrap_or(ProjectId::GLOBAL)
    }

    /// What was shown before still takes up its place, so that a repeated prompt brings silence
    /// rather than the runners-up.
    pub fn places_taken(&self) -> usize {
        self.taken.len()
    }

    /// About how much of the budget is spoken for.
    pub fn tokens_taken(&self) -> usize {
        let cost = |Taken { offer, .. }: &Taken| {
            CITATION_TOKENS
                + text::tokens(text::head(offer.text(), 8 * offer.max_tokens)).min(offer.max_tokens)
        };
        self.taken.iter().map(cost).sum()
    }

    /// Takes offers for as long as fewer than `places` are taken.
    pub fn fill(&mut self, offers: impl IntoIterator<Item = Offer>, places: usize) -> Result<()> {
        for offer in offers {
            if self.taken.len() < places {
                self.offer(offer)?;
            } else {
                self.leave_out(offer, Omission::Outranked);
            }
        }
        Ok(())
    }

    /// Takes it, after any later statement that overturns it. Returns whether it was taken.
    pub fn offer(&mut self, offer: Offer) -> Result<bool> {
        let id = offer.entry.id;
        let max_tokens = offer.max_tokens;
        if !self.take(offer) {
            return Ok(false);
        }
        if let Some(later) = self.later_statement(id)? {
            self.offer_successor(Offer::new(later, Reason::Overturns, max_tokens), id);
        }
        Ok(true)
    }

    /// Takes something that is known to overturn what was taken as `outdated`.
    pub fn offer_successor(&mut self, successor: Offer, outdated: EntryId) {
        let id = successor.entry.id;
        self.take(successor);
        if let (Some(later), Some(earlier)) = (self.position(id), self.position(outdated)) {
            self.put_before(later, earlier);
        }
    }

    pub fn leave_out(&mut self, offer: Offer, omission: Omission) {
        if !self.has_considered(offer.entry.id) {
            self.left_out.push(Pick {
                entry: offer.entry,
                reason: offer.reason,
                line: Err(omission),
            });
        }
    }

    /// Leaves out what is beyond the first `places`.
    pub fn limit_to(&mut self, places: usize) {
        for taken in self.taken.split_off(places.min(self.taken.len())) {
            self.leave_out(taken.offer, Omission::Outranked);
        }
    }

    pub fn pack(self, budget: usize) -> Vec<Pick> {
        let mut packer = Packer::new(self.audience, budget);
        let mut picks = Vec::new();
        for Taken { offer, .. } in self.taken {
            // What was shown before uses up its part of the budget too, as it does its place.
            let mut line = packer.pack(&offer).ok_or(Omission::NoRoom);
            if line.is_ok() && self.audience.shown.contains(&offer.entry.id) {
                line = Err(Omission::AlreadyShown);
            }
            picks.push(Pick {
                entry: offer.entry,
                reason: offer.reason,
                line,
            });
        }
        picks.extend(self.left_out);
        picks
    }

    fn position(&self, id: EntryId) -> Option<usize> {
        self.taken
            .iter()
            .position(|taken| taken.offer.entry.id == id)
    }

    fn has_considered(&self, id: EntryId) -> bool {
        self.position(id).is_some() || self.left_out.iter().any(|pick| pick.entry.id == id)
    }

    fn take(&mut self, offer: Offer) -> bool {
        if self.position(offer.entry.id).is_some() {
            return false;
        }
        if let Some(objection) = self.objection(&offer) {
            self.leave_out(offer, objection);
            return false;
        }
        self.left_out.retain(|pick| pick.entry.id != offer.entry.id);
        let new = Taken {
            claim: Claim::of(text::head(offer.claim(), CLAIM_CHARS)),
            offer,
        };
        if let Some(twin) = self.taken.iter().position(|old| repeats(&new, old)) {
            let old = &self.taken[twin].offer.entry;
            let is_better = new.offer.entry.content.kind == old.content.kind
                && new.offer.entry.content.producer <= old.content.producer
                && new.offer.entry.place.at > old.place.at
                && !old.pinned
                && !self.audience.shown.contains(&old.id);
            let worse = if is_better {
                std::mem::replace(&mut self.taken[twin], new)
            } else {
                new
            };
            self.leave_out(worse.offer, Omission::Reworded);
            return is_better;
        }

        let id = new.offer.entry.id;
        let pairs: Vec<(EntryId, EntryId)> = self
            .taken
            .iter()
            .filter_map(|old| later_and_outdated(&new, old))
            .collect();
        self.taken.push(new);
        for (later, outdated) in pairs {
            if let (Some(later), Some(outdated)) = (self.position(later), self.position(outdated)) {
                self.put_before(later, outdated);
            }
        }
        self.position(id).is_some()
    }

    /// Marks the outdated one, and has the later one come first.
    fn put_before(&mut self, later: usize, outdated: usize) {
        if later == outdated {
            return;
        }
        let successor = self.taken[later].offer.entry.id;
        extend_unique(
            &mut self.taken[outdated].offer.entry.links.may_be_replaced_by,
            [successor],
        );
        if outdated < later {
            self.taken[outdated..=later].rotate_right(1);
        }
    }

    /// The newest statement that overturns a taken one, unless one that does is taken too.
    fn later_statement(&self, id: EntryId) -> Result<Option<Entry>> {
        let Some(Taken { offer, claim }) = self.position(id).map(|index| &self.taken[index]) else {
            return Ok(None);
        };
        let entry = &offer.entry;
        if let Some(linked) = entry.links.may_be_replaced_by.last() {
            return self.store.entry(*linked);
        }
        if !can_be_overturned(entry) {
            return Ok(None);
        }
        let subject = claim.terms.most_telling(SUBJECT_WORDS);
        let stems = subject
            .iter()
            .filter(|term| words::words(&term.stem).count() == 1);
        let any = stems
            .map(|term| format!("\"{}\"", languages::token_of(&term.stem)))
            .collect::<Vec<_>>()
            .join(" OR ");
        if any.is_empty() {
            return Ok(None);
        }
        let scopes = [MemoryScope::Project(self.project())];
        for other in
            self.store
                .newest_matches(&any, &scopes, self.store.id_limit()?, LATER_STATEMENTS)?
        {
            if let Some(later) = self.store.stored(other)?
                && later.place.at > entry.place.at
                && !later.content.is_a_teammates()
                && !later.content.type_is(MemoryType::comes_from_tool_calls)
                && Claim::of(text::head(&later.content.text, CLAIM_CHARS)).overturns(claim)
            {
                return self.store.entry(other);
            }
        }
        Ok(None)
    }

    /// What a script's run wrote down, or found out about an error or a file, may still match.
    fn shuns_scripts(&self, offer: &Offer) -> bool {
        let is_picked = offer.entry.content.producer == Some(Producer::Rule);
        self.is_brief
            || (is_picked && matches!(offer.reason, Reason::SharesWords { .. } | Reason::Overturns))
    }

    fn objection(&self, offer: &Offer) -> Option<Omission> {
        let entry = &offer.entry;
        let memory_type = entry.content.memory_type.as_ref();
        // A wording has been made of only what may be shown.
        let hold = entry
            .content
            .detail
            .hold
            .filter(|_| offer.wording.is_none());
        if entry.links.replaced_by.is_some() {
            Some(Omission::Replaced)
        } else if entry.votes < 0 {
            Some(Omission::VotedDown)
        } else if entry.links.merged_into.is_some() {
            Some(Omission::Merged)
        } else if entry.pinned {
            None
        } else if let Some(hold) = hold
            && (hold != Hold::Automated || self.shuns_scripts(offer))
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

/// A fix records what happened once, so another fix takes nothing back.
fn can_be_overturned(entry: &Entry) -> bool {
    entry.content.kind.is_statement() && !entry.content.type_is(MemoryType::comes_from_tool_calls)
}

/// Whether the new one would add nothing to the old.
fn repeats(new: &Taken, old: &Taken) -> bool {
    let (one, other) = (&new.offer, &old.offer);
    // The person has asked for each pin, and the hand-off is no statement.
    if one.entry.pinned
        || [one, other]
            .iter()
            .any(|offer| matches!(offer.reason, Reason::LastSession))
    {
        return false;
    }
    let is_turn_of_memory = one.wording.is_some() != other.wording.is_some()
        && matches!(one.reason, Reason::LikelyTurn { .. } | Reason::Overturns)
        && one.entry.place.turn == other.entry.place.turn;
    // Two rules may differ in one word only, and both hold.
    let is_rule = |offer: &Offer| {
        matches!(offer.reason, Reason::StandingRule)
            || offer.entry.content.producer == Some(Producer::Person)
    };
    let adds_a_word = new.claim.terms.shared(&old.claim.terms).count() < new.claim.terms.count();
    let is_another_rule = is_rule(one) && is_rule(other) && adds_a_word;
    is_turn_of_memory || (new.claim.rewords(&old.claim) && !is_another_rule)
}

fn later_and_outdated(one: &Taken, other: &Taken) -> Option<(EntryId, EntryId)> {
    let is_later = (one.offer.entry.place.at, one.offer.entry.id)
        > (other.offer.entry.place.at, other.offer.entry.id);
    let (later, earlier) = if is_later { (one, other) } else { (other, one) };
    let (new, old) = (&later.offer.entry, &earlier.offer.entry);
    if new.links.may_be_replaced_by.contains(&old.id) {
        return Some((old.id, new.id));
    }
    let overturns = if old.links.may_be_replaced_by.contains(&new.id) {
        true
    } else if new.content.is_a_teammates()
        || (new.place.turn.is_some() && new.place.turn == old.place.turn)
    {
        false
    } else if can_be_overturned(new) && can_be_overturned(old) {
        later.claim.overturns(&earlier.claim)
    } else {
        // Turns differ in their numbers and names all the time, so only a plain rejection counts.
        !matches!(
            earlier.offer.reason,
            Reason::LastSession | Reason::FixedSameError
        ) && later.claim.rejects(&earlier.claim)
    };
    overturns.then_some((new.id, old.id))
}
