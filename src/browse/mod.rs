//! The full-screen browser: takes the terminal, and passes keys to the state and frames to the view.

mod choices;
mod finder;
mod keys;
mod page;
mod state;
mod view;

use std::time::Duration;

use anyhow::{Context, Result};
use crossterm::event::{self, Event, KeyEventKind};
use ratatui::DefaultTerminal;

pub use choices::Choices;
pub use state::{Browser, Errand};

/// How long to wait for a key before looking for the results of a search.
const POLL_INTERVAL: Duration = Duration::from_millis(4);

/// Runs until the person asks for something that needs the ordinary screen. A panic restores the
/// terminal too, through the hook that ratatui sets.
pub fn run(browser: &mut Browser) -> Result<Errand> {
    let terminal = ratatui::try_init().context("cannot take over the terminal");
    let outcome = terminal.and_then(|mut terminal| interact(browser, &mut terminal));
    ratatui::restore();
    outcome
}

fn interact(browser: &mut Browser, terminal: &mut DefaultTerminal) -> Result<Errand> {
    loop {
        // Keys that were typed ahead, or pasted, are not drawn one by one.
        if !event::poll(Duration::ZERO)? {
            terminal.draw(|frame| view::draw(frame, browser))?;
        }
        if let Some(Event::Key(key)) = next_event(browser)?
            && key.kind != KeyEventKind::Release
            && let Some(action) = keys::action(key, browser.screen())
            && let Some(errand) = browser.act(action)
        {
            return Ok(errand);
        }
    }
}

/// `None` if results came first.
fn next_event(browser: &mut Browser) -> Result<Option<Event>> {
    while browser.is_searching() && !event::poll(POLL_INTERVAL)? {
        if browser.take_results()? {
            return Ok(None);
        }
    }
    Ok(Some(event::read()?))
}
