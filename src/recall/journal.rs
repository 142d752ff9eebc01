//! What was done, by day and project. Days are the local time zone's.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;

use super::sessions::{self, Overview};
use crate::domain::time::{self, Millis};
use crate::domain::{Entry, Hold, Kind, MemoryType, ProjectId, SessionId, extend_unique};
use crate::extract::request;
use crate::store::{Filter, Store, Stored};

/// Without a start, the journal has this many of the latest days on which something was stored.
const USUAL_DAYS: usize = 7;

/// One day in one project.
pub struct Day {
    pub date: Date,
    /// Global notes have none.
    pub project: Option<String>,
    /// In the order in which they began that day.
    pub sessions: Vec<Work>,
    /// Those that still hold, the most trusted first.
    pub memories: Vec<Entry>,
}

/// What one session did on one day.
pub struct Work {
    pub session: SessionId,
    pub short_id: String,
    pub title: String,
    pub started_at: Millis,
    pub automated: bool,
    /// Each as its hash and its subject.
    pub commits: Vec<String>,
    pub pull_requests: Vec<PullRequest>,
}

pub struct PullRequest {
    pub url: String,
    /// Known if a session wrote it.
    pub title: Option<String>,
}

/// Oldest first. The filter's times cut sessions; its other parts select them whole.
pub fn days(store: &Store, mut filter: Filter) -> Result<Vec<Day>> {
    if filter.since.is_none() && filter.sessions.is_empty() {
        filter.since = start_of_latest_days(store, &filter)?;
    }
    let mut days = Days::default();
    for session in store.sessions_filtered(&filter)? {
        if filter.sessions.is_empty() || filter.sessions.contains(&session) {
            add_session(store, &session, &filter, &mut days)?;
        }
    }
    for memory in new_memories(store, &filter)? {
        let day = days.at(store, time::local_date(memory.place.at), memory.project)?;
        day.memories.push(memory);
    }

    let mut days: Vec<Day> = days.0.into_values().collect();
    days.sort_by(|one, other| (one.date, &one.project).cmp(&(other.date, &other.project)));
    for day in &mut days {
        day.sessions.sort_by_key(|work| work.started_at);
        day.memories.sort_by_key(|memory| {
            // Insights are written to teach rather than to be kept.
            let is_insight = memory.content.kind == Kind::Insight;
            (is_insight, memory.content.producer, memory.place.at)
        });
    }
    Ok(days)
}

#[derive(Default)]
struct Days(BTreeMap<(Date, ProjectId), Day>);

impl Days {
    fn at(&mut self, store: &Store, date: Date, project: ProjectId) -> Result<&mut Day> {
        let name = store.project(project)?.map(|project| project.name);
        Ok(self.0.entry((date, project)).or_insert(Day {
            date,
            project: name,
            sessions: Vec::new(),
            memories: Vec::new(),
        }))
    }
}

fn start_of_latest_days(store: &Store, filter: &Filter) -> Result<Option<Millis>> {
    let mut earlier = filter.clone();
    let mut start = None;
    for _ in 0..USUAL_DAYS {
        let Some(newest) = store.entries(&store.newest_filtered(&earlier, 1)?)?.pop() else {
            break;
        };
        start = time::start_of_day(time::local_date(newest.place.at));
        earlier.until = start.map(|start| start - 1);
    }
    Ok(start)
}

fn add_session(store: &Store, session: &SessionId, filter: &Filter, days: &mut Days) -> Result<()> {
    let overview = sessions::overview(store, session)?;
    let mut summaries = store.summaries_in(session)?;
    // Another tool may have summarised only the whole.
    if summaries
        .iter()
        .any(|it| !it.content.is(MemoryType::Session))
    {
        summaries.retain(|it| !it.content.is(MemoryType::Session));
    }
    let date_of = |summary: &Stored| time::local_date(summary.place.at);
    let first_date = summaries.first().map(date_of);
    let range = filter.since.unwrap_or(Millis::MIN)..=filter.until.unwrap_or(Millis::MAX);
    summaries.retain(|summary| range.contains(&summary.place.at));
    let titles = pull_request_titles(store, session)?;

    for of_day in summaries.chunk_by(|one, next| date_of(one) == date_of(next)) {
        let first = &of_day[0];
        let date = date_of(first);
        let (mut commits, mut urls) = (Vec::new(), Vec::new());
        for summary in of_day {
            let detail = &summary.content.extractive().detail;
            extend_unique(&mut commits, detail.commits.iter().cloned());
            extend_unique(&mut urls, detail.pull_requests.iter().cloned());
        }
        let pull_requests = urls.into_iter().map(|url| PullRequest {
            title: titles.get(&url).cloned(),
            url,
        });
        let work = Work {
            session: session.clone(),
            short_id: overview.short_id.clone(),
            title: title(&overview, of_day, Some(date) == first_date),
            started_at: first.place.at,
            automated: overview.automated,
            commits,
            pull_requests: pull_requests.collect(),
        };
        days.at(store, date, first.project)?.sessions.push(work);
    }
    Ok(())
}

/// A session that goes on for days moves on from its title, so a later day has its own request.
fn title(overview: &Overview, of_day: &[Stored], is_first_day: bool) -> String {
    let own = overview.title.as_deref().unwrap_or(&overview.short_id);
    if is_first_day {
        return own.into();
    }
    let turns = of_day.iter().filter(|it| it.content.is(MemoryType::Turn));
    let mut requests = turns.filter_map(|turn| turn.content.gist()?.asked.as_deref());
    match requests.find(|asked| request::has_subject(asked)) {
        Some(asked) if !overview.is_named => asked.into(),
        _ => format!("Continued: {own}"),
    }
}

/// By their addresses.
fn pull_request_titles(store: &Store, session: &SessionId) -> Result<BTreeMap<String, String>> {
    let mut sightings = store.sightings_in_session(session)?;
    sightings.sort_by_key(|seen| seen.place.at);
    let mut titles = BTreeMap::new();
    for content in sightings.into_iter().map(|seen| seen.content) {
        if content.is(MemoryType::PullRequest)
            && let (Some(url), Some(title)) = (content.detail.pull_requests.first(), content.title)
        {
            titles.entry(url.clone()).or_insert(title);
        }
    }
    Ok(titles)
}

fn new_memories(store: &Store, filter: &Filter) -> Result<Vec<Entry>> {
    let mut kinds = match filter.kinds.as_slice() {
        [] => Kind::USUAL.to_vec(),
        named => named.to_vec(),
    };
    kinds.retain(|kind| kind.is_statement());
    if kinds.is_empty() {
        return Ok(Vec::new());
    }
    let filter = Filter {
        kinds,
        ..filter.clone()
    };
    let mut ids = Vec::new();
    store.each_filtered(&filter, |id| ids.push(id))?;
    ids.sort();
    let mut memories = store.entries(&ids)?;
    memories.retain(still_holds);
    Ok(memories)
}

fn still_holds(memory: &Entry) -> bool {
    let content = &memory.content;
    let is_withdrawn = matches!(content.detail.hold, Some(Hold::Rewound | Hold::Rejected));
    memory.links.replaced_by.is_none()
        && memory.links.merged_into.is_none()
        && memory.votes >= 0
        && (memory.pinned || !is_withdrawn)
        && !content.is(MemoryType::Sensitive)
}
