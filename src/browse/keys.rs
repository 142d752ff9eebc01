//! What each key does, and the lines that say so.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, PartialEq)]
pub enum Screen {
    Search,
    Review,
    Session,
    /// The question whether to forget.
    Confirm,
}

#[derive(Clone, Copy)]
pub enum Action {
    Quit,
    Back,
    Type(char),
    DeleteCharacter,
    DeleteWord,
    Clear,
    Select(isize),
    ScrollLines(isize),
    ScrollPages(isize),
    NextProject,
    NextKind,
    NextPeriod,
    Selected(Verb),
}

/// What can be done with the selected entry.
#[derive(Clone, Copy)]
pub enum Verb {
    Read,
    Resume,
    Copy,
    Pin,
    VoteUp,
    VoteDown,
    Keep,
    Edit,
    MakeGlobal,
    AskToForget,
    Forget,
}

pub fn help(screen: Screen) -> [&'static str; 2] {
    const CURATING: &str = "^E edit  ^P pin  ^V vote up  ^N vote down  ^G make global  ^X forget";
    match screen {
        Screen::Search => [
            "↑↓ select  PgUp/PgDn scroll  Enter open session  ^R resume  ^Y copy  Esc quit",
            CURATING,
        ],
        Screen::Review => [
            "k keep as yours  e edit  d drop (vote down)  ↑↓ skip  Enter session  Esc quit",
            "PgUp/PgDn scroll  ^R resume  ^Y copy  ^P pin  ^G make global  ^X forget",
        ],
        Screen::Session => ["↑↓ PgUp/PgDn Space Home End scroll", "^R resume  Esc back"],
        Screen::Confirm => ["y erase for good", "any other key keeps it"],
    }
}

pub fn action(key: KeyEvent, screen: Screen) -> Option<Action> {
    // AltGr, which types characters, arrives as Control with Alt.
    let is_control = key.modifiers == KeyModifiers::CONTROL;
    let action = match (screen, key.code) {
        (_, KeyCode::Char('c')) if is_control => Action::Quit,
        (Screen::Confirm, KeyCode::Char('y' | 'Y')) if !is_control => {
            Action::Selected(Verb::Forget)
        }
        (Screen::Confirm, _) => Action::Back,
        (_, KeyCode::Char('r')) if is_control => Action::Selected(Verb::Resume),
        (_, KeyCode::PageUp) => Action::ScrollPages(-1),
        (_, KeyCode::PageDown) => Action::ScrollPages(1),
        (Screen::Session, code) => in_session(code)?,
        (_, KeyCode::Char(letter)) if is_control => with_control(letter)?,
        (_, KeyCode::Esc) => Action::Quit,
        (_, KeyCode::Up) => Action::Select(-1),
        (_, KeyCode::Down) => Action::Select(1),
        (_, KeyCode::Enter) => Action::Selected(Verb::Read),
        (_, KeyCode::Tab) => Action::NextKind,
        (Screen::Review, KeyCode::Char('k')) => Action::Selected(Verb::Keep),
        (Screen::Review, KeyCode::Char('e')) => Action::Selected(Verb::Edit),
        (Screen::Review, KeyCode::Char('d')) => Action::Selected(Verb::VoteDown),
        (Screen::Review, KeyCode::Char('q')) => Action::Quit,
        (Screen::Search, KeyCode::Char(character)) => Action::Type(character),
        (Screen::Search, KeyCode::Backspace) => Action::DeleteCharacter,
        _ => return None,
    };
    Some(action)
}

fn in_session(code: KeyCode) -> Option<Action> {
    Some(match code {
        KeyCode::Esc | KeyCode::Char('q') => Action::Back,
        KeyCode::Up | KeyCode::Char('k') => Action::ScrollLines(-1),
        KeyCode::Down | KeyCode::Char('j') => Action::ScrollLines(1),
        KeyCode::Char(' ') => Action::ScrollPages(1),
        KeyCode::Home => Action::ScrollLines(isize::MIN),
        KeyCode::End => Action::ScrollLines(isize::MAX),
        _ => return None,
    })
}

fn with_control(letter: char) -> Option<Action> {
    Some(match letter {
        'h' => Action::DeleteCharacter,
        'w' => Action::DeleteWord,
        'u' => Action::Clear,
        'o' => Action::NextProject,
        't' => Action::NextPeriod,
        'y' => Action::Selected(Verb::Copy),
        'p' => Action::Selected(Verb::Pin),
        'v' => Action::Selected(Verb::VoteUp),
        'n' => Action::Selected(Verb::VoteDown),
        'e' => Action::Selected(Verb::Edit),
        'g' => Action::Selected(Verb::MakeGlobal),
        'x' => Action::Selected(Verb::AskToForget),
        _ => return None,
    })
}
