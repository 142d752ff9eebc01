//! What the browser shows, and what each action does to that and to the store.

use anyhow::{Context, Result, ensure};
use crossterm::clipboard::CopyToClipboard;

use super::choices::Choices;
use super::finder::{Finder, Question, Results};
use super::keys::{Action, Screen, Verb};
use super::page::Page;
use crate::app::App;
use crate::curate::edit::{self, Change};
use crate::curate::feedback;
use crate::curate::forget::{self, Target};
use crate::domain::{Entry, EntryId, Kind, SessionId};
use crate::edge::wording;
use crate::recall::{resume, sessions};
use crate::text::{self, count};

/// What needs the ordinary screen.
pub enum Errand {
    Quit,
    Resume(SessionId),
    Edit { id: EntryId, text: String },
}

pub struct Browser<'a> {
    app: &'a App,
    finder: Finder,
    pub(super) is_review: bool,
    pub(super) query: String,
    pub(super) choices: Choices,
    pub(super) results: Results,
    pub(super) selected: usize,
    /// The person chose this row, so late results must not take the selection from it.
    has_moved: bool,
    pub(super) preview: Page,
    pub(super) session: Option<Page>,
    is_confirming: bool,
    pub(super) status: Option<String>,
    /// Whether anything may have been queued for the worker.
    pub has_written: bool,
}

impl<'a> Browser<'a> {
    pub fn new(app: &'a App, query: String, choices: Choices, is_review: bool) -> Self {
        let mut browser = Self {
            app,
            finder: Finder::start(),
            is_review,
            query,
            choices,
            results: Results::default(),
            selected: 0,
            has_moved: false,
            preview: Page::default(),
            session: None,
            is_confirming: false,
            status: None,
            has_written: false,
        };
        browser.search();
        browser
    }

    pub(super) fn screen(&self) -> Screen {
        if self.is_confirming {
            Screen::Confirm
        } else if self.session.is_some() {
            Screen::Session
        } else if self.is_review {
            Screen::Review
        } else {
            Screen::Search
        }
    }

    /// Results wait while the selected entry is being read or asked about.
    pub(super) fn is_searching(&self) -> bool {
        self.finder.is_searching() && matches!(self.screen(), Screen::Search | Screen::Review)
    }

    fn search(&mut self) {
        self.has_moved = false;
        self.finder.ask(Question {
            text: self.query.clone(),
            filter: self.choices.filter(),
            is_review: self.is_review,
        });
    }

    /// Returns whether any had come.
    pub(super) fn take_results(&mut self) -> Result<bool> {
        let Some(results) = self.finder.take()? else {
            return Ok(false);
        };
        let chosen = self.entry().map(|entry| entry.id);
        let position = results
            .rows
            .iter()
            .position(|row| Some(row.entry.id) == chosen);
        let index = if self.has_moved {
            position.unwrap_or(self.selected)
        } else {
            0
        };
        self.results = results;
        self.select(index)?;
        Ok(true)
    }

    fn entry(&self) -> Option<&Entry> {
        self.results.rows.get(self.selected).map(|row| &row.entry)
    }

    fn select(&mut self, index: usize) -> Result<()> {
        self.selected = index.min(self.results.rows.len().saturating_sub(1));
        self.preview = match self.entry() {
            Some(entry) => Page::new(self.with_its_turn(entry)?, Some(entry.id)),
            None => Page::default(),
        };
        Ok(())
    }

    fn with_its_turn(&self, entry: &Entry) -> Result<Vec<Entry>> {
        let store = &self.app.store;
        let mut ids = Vec::new();
        if let Some(turn) = &entry.place.turn {
            ids.extend(store.messages_of(turn)?.iter().map(|message| message.id));
        }
        if !ids.contains(&entry.id) {
            ids.insert(0, entry.id);
        }
        store.entries(&ids)
    }

    /// A failure is shown in the status line, and the browser goes on.
    pub(super) fn act(&mut self, action: Action) -> Option<Errand> {
        self.status = None;
        self.try_to_act(action).unwrap_or_else(|error| {
            self.complain(error);
            None
        })
    }

    fn complain(&mut self, error: anyhow::Error) {
        self.status = Some(format!("{:#}", wording::reword(error)));
    }

    fn try_to_act(&mut self, action: Action) -> Result<Option<Errand>> {
        let asked = (self.query.clone(), self.choices.filter());
        let page = self.session.as_mut().unwrap_or(&mut self.preview);
        match action {
            Action::Quit => return Ok(Some(Errand::Quit)),
            Action::Selected(verb) => return self.apply(verb),
            Action::Back => {
                self.is_confirming = false;
                self.session = None;
            }
            Action::Type(character) => self.query.push(character),
            Action::DeleteCharacter => {
                self.query.pop();
            }
            Action::DeleteWord => {
                let rest = self.query.trim_end().trim_end_matches(|c| c != ' ');
                self.query.truncate(rest.len());
            }
            Action::Clear => self.query.clear(),
            Action::Select(step) => {
                self.has_moved = true;
                self.select(self.selected.saturating_add_signed(step))?;
            }
            Action::ScrollLines(lines) => page.scroll_lines(lines),
            Action::ScrollPages(pages) => page.scroll_pages(pages),
            Action::NextProject => self.choices.project.step(),
            Action::NextKind => self.choices.kind.step(),
            Action::NextPeriod => self.choices.since.step(),
        }
        if asked != (self.query.clone(), self.choices.filter()) {
            self.search();
        }
        Ok(None)
    }

    fn apply(&mut self, verb: Verb) -> Result<Option<Errand>> {
        self.is_confirming = false;
        let entry = self.entry().context("nothing is selected")?.clone();
        let (app, id) = (self.app, entry.id);
        match verb {
            Verb::Read => self.session = Some(self.session_page(&entry)?),
            Verb::Resume => {
                let session = session_of(&entry)?;
                // It fails here, rather than after the browser has closed.
                resume::plan(&app.store, session)?.command()?;
                return Ok(Some(Errand::Resume(session.clone())));
            }
            Verb::Edit => {
                let text = edit::editable(&app.store, id)?.content.text;
                return Ok(Some(Errand::Edit { id, text }));
            }
            Verb::Copy => {
                let copy = CopyToClipboard::to_clipboard_from(
                    text::sanitise(&entry.content.text).into_owned(),
                );
                crossterm::execute!(std::io::stdout(), copy)?;
                self.status = Some(format!("Sent #{id} to the terminal's clipboard"));
            }
            Verb::Pin => {
                let now = feedback::pin(&app.store, id, !entry.pinned)?;
                let done = if now.pinned { "Pinned" } else { "Unpinned" };
                self.changed(Some(now), format!("{done} #{id}"))?;
            }
            Verb::VoteUp | Verb::VoteDown => {
                let now = feedback::vote(&app.store, id, matches!(verb, Verb::VoteUp))?;
                let status = wording::vote_outcome(&now);
                self.changed(Some(now), status)?;
            }
            Verb::Keep => self.revise(id, &Change::default())?,
            Verb::MakeGlobal => {
                let change = Change {
                    global: true,
                    ..Change::default()
                };
                self.revise(id, &change)?;
            }
            Verb::AskToForget => self.ask_to_forget(id)?,
            Verb::Forget => self.forget(id)?,
        }
        Ok(None)
    }

    fn session_page(&self, entry: &Entry) -> Result<Page> {
        let session = session_of(entry)?;
        let dialogue = sessions::dialogue(&self.app.store, session)?;
        ensure!(
            !dialogue.is_empty(),
            "no dialogue of session {session} is stored"
        );
        let is_said_there = |message: &&Entry| match entry.content.kind {
            Kind::Message if entry.place.agent.is_none() => message.id == entry.id,
            _ if entry.place.agent.is_none() => message.place.turn == entry.place.turn,
            _ => message.place.at >= entry.place.at,
        };
        let target = dialogue.iter().find(is_said_there).map(|it| it.id);
        Ok(Page::new(dialogue, target))
    }

    fn ask_to_forget(&mut self, id: EntryId) -> Result<()> {
        let preview = forget::preview(self.app, &[Target::Entry(id)])?;
        self.status = Some(format!(
            "Forget #{id}? That erases {}, and cuts its text out of {} more and {}.",
            count(preview.erased.len(), "entry"),
            preview.changed.len(),
            count(preview.calls, "tool call"),
        ));
        self.is_confirming = true;
        Ok(())
    }

    fn forget(&mut self, id: EntryId) -> Result<()> {
        let (erased, is_scrubbed) = forget::forget(self.app, &[Target::Entry(id)])?;
        let mut status = format!("Erased {}", count(erased.erased, "entry"));
        if !is_scrubbed {
            status += "; the text stays in the write-ahead log while another process reads it";
        }
        self.changed(None, status)?;
        // Other rows may have held the same words.
        self.search();
        self.has_moved = true;
        Ok(())
    }

    /// Ends an [`Errand::Edit`] with what the editor saved. If that cannot be stored, the error
    /// is returned, so that the caller can give the text back.
    pub fn finish_edit(&mut self, id: EntryId, saved: Result<String>) -> Result<()> {
        match saved {
            Ok(text) => {
                let change = Change {
                    text: Some(text),
                    ..Change::default()
                };
                self.revise(id, &change)
            }
            Err(error) => {
                self.complain(error);
                Ok(())
            }
        }
    }

    fn revise(&mut self, id: EntryId, change: &Change) -> Result<()> {
        let now = edit::edit(self.app, id, change)?;
        let status = wording::edit_outcome(id, &now);
        self.changed(Some(now), status)
    }

    /// Shows the selected entry as it is now. In a review, any verdict takes it off the list.
    fn changed(&mut self, now: Option<Entry>, status: String) -> Result<()> {
        self.has_written = true;
        self.has_moved = true;
        self.status = Some(status);
        self.finder.abandon();
        match now {
            Some(entry) if !self.is_review => self.results.rows[self.selected].entry = entry,
            _ => {
                self.results.rows.remove(self.selected);
            }
        }
        if self.results.rows.is_empty() {
            self.search();
        }
        self.select(self.selected)
    }
}

fn session_of(entry: &Entry) -> Result<&SessionId> {
    let session = entry.place.session.as_ref();
    session.with_context(|| format!("#{} is not from a session", entry.id))
}
