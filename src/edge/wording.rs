//! Puts into words what the use cases return as data. Flags and commands are named here.

use anyhow::anyhow;

use crate::capture::Tally;
use crate::domain::{Entry, EntryId, HostName, SessionId, time};
use crate::recall::lookup::UnknownSession;
use crate::recall::query::MAX_TERMS;
use crate::recall::search::{NoSemanticSearch, Notice};
use crate::recall::sessions::Overview;
use crate::text;

/// What votes start from in an entry that has no quality of its own.
const NEUTRAL_QUALITY: f64 = 0.5;
const FACT_LENGTH: usize = 60;

/// `3 messages, 1 insight`, or `nothing`.
pub fn new_entries(tally: &Tally) -> String {
    counts(&[
        (tally.messages, "message", ""),
        (tally.insights, "insight", ""),
        (tally.observations, "observation", ""),
        (tally.summaries, "summary", ""),
        (tally.notes, "note", ""),
        (tally.commits, "commit", ""),
        (tally.commands, "command", ""),
    ])
}

/// Lists the numbers that are not 0, each with its noun and what follows that.
pub fn counts(counts: &[(u64, &str, &str)]) -> String {
    let mut parts = Vec::new();
    for (number, noun, rest) in counts {
        if *number > 0 {
            parts.push(text::count(number, noun) + rest);
        }
    }
    if parts.is_empty() {
        return "nothing".into();
    }
    parts.join(", ")
}

pub fn new_quality(entry: &Entry) -> String {
    let quality = entry.quality.unwrap_or(NEUTRAL_QUALITY);
    format!("The quality of #{} is now {quality:.2}", entry.id)
}

/// When a session was last active, where, and how much it did.
pub fn session_facts(session: &Overview) -> Vec<String> {
    let mut facts = vec![time::local(session.ended_at)];
    facts.extend(session.project.clone());
    facts.extend(session.branch.clone());
    if session.host != HostName::default().as_str() {
        facts.push(session.host.clone());
    }
    let numbers = [
        (session.turns, "turn"),
        (session.commits.len(), "commit"),
        (session.pull_requests.len(), "pull request"),
    ];
    for (number, noun) in numbers {
        if number > 0 {
            facts.push(text::count(number, noun));
        }
    }
    if session.automated {
        facts.push("automated".into());
    }
    let excerpt = |fact: &String| text::excerpt(fact, FACT_LENGTH);
    facts.iter().map(excerpt).collect()
}

/// `session 60cacdf6`
pub fn session(id: &SessionId) -> String {
    format!("session {}", id.short())
}

pub fn vote_outcome(entry: &Entry) -> String {
    let effect = if entry.votes < 0 {
        ", and it is no longer recalled"
    } else {
        ""
    };
    format!("{}{effect}", new_quality(entry))
}

pub fn edit_outcome(old: EntryId, new: &Entry) -> String {
    let place = match &new.project_name {
        Some(project) => format!("in {project}"),
        None => "for all projects".into(),
    };
    let (id, label) = (new.id, new.label());
    if id == old {
        format!("Kept #{id} ({label}) as yours {place}")
    } else {
        format!("Stored #{id} ({label}) {place}; #{old} stays as history")
    }
}

pub fn search_notice(notice: &Notice) -> String {
    match notice {
        Notice::PhraseMissing => {
            "nothing has the exact words in quotes; searching for the nearest instead".into()
        }
        Notice::WeakMatches => "nothing matches well; these are the nearest".into(),
        Notice::QueryWasCut => {
            format!("only the query's first {MAX_TERMS} distinct terms are used")
        }
        Notice::NothingEmbedded => "nothing has been embedded yet; run `afterword work`".into(),
        Notice::MinSimilarityIgnored => {
            "--min-similarity has no effect on a search by words alone".into()
        }
        Notice::MeaningFailed(error) => format!("searching by words alone: {error:#}"),
    }
}

/// Gives an error its remedy, where that is a flag or a command. Any other stays as it is.
pub fn reword(error: anyhow::Error) -> anyhow::Error {
    if error.is::<UnknownSession>() {
        return anyhow!("{error}; `afterword sessions` lists them");
    }
    match error.downcast_ref() {
        Some(NoSemanticSearch::Disabled) => {
            anyhow!("--mode semantic needs embedding.enabled = true")
        }
        Some(NoSemanticSearch::NoModel) => {
            anyhow!("--mode semantic needs the model; `afterword work` downloads it")
        }
        None => error,
    }
}
