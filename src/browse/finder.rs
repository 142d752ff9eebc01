//! Searches on other threads, one by words and one by meaning too, so that no key waits for them.

use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};

use anyhow::{Result, bail};

use crate::app::App;
use crate::curate::review;
use crate::domain::Entry;
use crate::edge::open::{self, IfMissing};
use crate::edge::wording;
use crate::recall::completion;
use crate::recall::query::Query;
use crate::recall::search::{self, Focus, Mode, Request};
use crate::recall::semantic::Semantic;
use crate::store::Filter;

const MAX_MATCHES: usize = 30;
const MAX_LISTED: usize = 200;

#[derive(Clone)]
pub struct Question {
    pub text: String,
    pub filter: Filter,
    pub is_review: bool,
}

#[derive(Default)]
pub struct Results {
    pub rows: Vec<Row>,
    pub query: Query,
    /// There are more than these.
    pub is_cut: bool,
    pub notice: Option<String>,
}

pub struct Row {
    pub entry: Entry,
    pub focus: Option<Focus>,
}

pub struct Finder {
    by_words: Searcher,
    by_meaning: Searcher,
}

impl Finder {
    pub fn start() -> Self {
        Self {
            by_words: Searcher::start(Mode::Text),
            by_meaning: Searcher::start(Mode::Hybrid),
        }
    }

    pub fn ask(&mut self, question: Question) {
        if question.text.trim().is_empty() {
            self.by_meaning.abandon();
        } else {
            self.by_meaning.ask(question.clone());
        }
        self.by_words.ask(question);
    }

    /// Results that are on their way would show entries as they were before a change.
    pub fn abandon(&mut self) {
        self.by_words.abandon();
        self.by_meaning.abandon();
    }

    pub fn is_searching(&self) -> bool {
        self.by_words.answer.is_some() || self.by_meaning.answer.is_some()
    }

    /// Results for the last question, if new ones have come.
    pub fn take(&mut self) -> Result<Option<Results>> {
        match self.by_meaning.take()? {
            Some(results) => {
                self.by_words.abandon();
                Ok(Some(results))
            }
            None => self.by_words.take(),
        }
    }
}

type Job = (Question, Sender<Result<Results>>);

struct Searcher {
    jobs: Sender<Job>,
    answer: Option<Receiver<Result<Results>>>,
}

impl Searcher {
    fn start(mode: Mode) -> Self {
        let (jobs, waiting) = mpsc::channel();
        std::thread::spawn(move || serve(mode, &waiting));
        Self { jobs, answer: None }
    }

    fn ask(&mut self, question: Question) {
        let (reply, answer) = mpsc::channel();
        // If the thread has ended, `take` finds that nobody will reply.
        let _ = self.jobs.send((question, reply));
        self.answer = Some(answer);
    }

    fn abandon(&mut self) {
        self.answer = None;
    }

    fn take(&mut self) -> Result<Option<Results>> {
        match self.answer.as_ref().map(Receiver::try_recv) {
            None | Some(Err(TryRecvError::Empty)) => Ok(None),
            Some(Err(TryRecvError::Disconnected)) => bail!("the search ended without an answer"),
            Some(Ok(results)) => {
                self.abandon();
                results.map(Some)
            }
        }
    }
}

fn serve(mode: Mode, jobs: &Receiver<Job>) {
    let app = open::app(IfMissing::StandIn, |_| {});
    let mut semantic = Semantic::default();
    while let Ok(first) = jobs.recv() {
        let (question, reply) = jobs.try_iter().last().unwrap_or(first);
        let results = match &app {
            Ok(app) => find(app, &mut semantic, mode, question),
            Err(error) => Err(anyhow::anyhow!("{error:#}")),
        };
        // A newer question may have taken its place.
        let _ = reply.send(results);
    }
}

fn find(app: &App, semantic: &mut Semantic, mode: Mode, question: Question) -> Result<Results> {
    let mut request = Request {
        query: &completion::complete(&app.store, &question.text)?,
        filter: question.filter,
        mode,
        ..Request::default()
    };
    if question.is_review {
        review::narrow(&mut request.filter);
    } else if request.is_listing() {
        request.limit = MAX_LISTED;
    } else {
        request.limit = MAX_MATCHES;
    }
    let found = search::search(app, semantic, &request)?;
    let mut rows = Vec::new();
    for hit in &found.hits {
        let entry = if question.is_review {
            review::if_waiting(&app.store, hit.id)?
        } else {
            app.store.entry(hit.id)?
        };
        let focus = hit.focus;
        rows.extend(entry.map(|entry| Row { entry, focus }));
        if rows.len() == MAX_LISTED {
            break;
        }
    }
    Ok(Results {
        is_cut: rows.len() == request.max_results().min(MAX_LISTED),
        rows,
        query: found.query,
        notice: found.notices.first().map(wording::search_notice),
    })
}
