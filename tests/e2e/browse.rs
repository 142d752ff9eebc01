//! The terminal browser, in a real terminal of 80 by 24.

use crate::support::*;

const SOCKET: &str = "tmux.socket";
const ENDED: &str = "it ended with 0";

/// A tmux server of the test's own.
struct Terminal<'a> {
    home: &'a Home,
}

impl<'a> Terminal<'a> {
    fn run(home: &'a Home, command: &str) -> Self {
        let terminal = Self { home };
        let script = format!("{command}; echo it ended with $?; stty -a; read line");
        terminal.tmux(&["new-session", "-d", "-x80", "-y24", "sh", "-c", &script]);
        terminal
    }

    fn command(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = self.home.program("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]);
        command.arg(self.home.path.join(SOCKET)).args(arguments);
        command
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        Ran::of(&mut self.command(arguments), "").ok()
    }

    fn press(&self, keys: &str) -> &Self {
        self.tmux(&["send-keys", keys]);
        self
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    fn shows(&self, text: &str) -> &Self {
        eventually(&format!("the screen showed {text}"), || {
            self.screen().contains(text)
        });
        self
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self.command(&["kill-server"]).output();
    }
}

fn home_with_history() -> Home {
    let mut home = Home::new();
    home.set("NO_COLOR", "1");
    let mut session = home.session("first");
    session
        .user("Why is the checkout page so slow for large carts?")
        .assistant("It ran one query for each item.\x1b[2J\x1b]0;taken\x07")
        .user("What else did you learn about the uploads?")
        .assistant(
            "★ Remember (gotcha): Uploads over 10 MB time out behind the proxy.\n\n\
             ★ Remember (howto): Run `make up` before the integration tests.\n\n\
             ★ Remember (decision): Thumbnails are stored as WebP, since it is smaller.",
        );
    home.fire("Stop", &session);
    home
}

#[test]
fn it_needs_a_terminal() {
    Home::new().refuses(&["browse"], 1, "search --json");
}

#[test]
#[ignore = "needs tmux"]
fn it_searches_as_one_types_and_reads_the_session() {
    let home = home_with_history();
    let terminal = Terminal::run(&home, "afterword browse");
    terminal.shows("project: shop").press("checko");
    terminal.shows("1 of 1").shows("It ran one query");
    assert!(!terminal.screen().contains("Thumbnails"));
    let styled = terminal.tmux(&["capture-pane", "-p", "-e"]);
    assert_has(&styled, "4mcheckout");
    let title = terminal.tmux(&["display-message", "-p", "#{pane_title}"]);
    assert!(!title.contains("taken"));

    terminal
        .press("Enter")
        .shows("Esc back")
        .shows("Thumbnails");
    terminal.press("q").shows("Search: checko");
    terminal.press("Tab").shows("kind: memories");
    terminal.shows("Nothing found").press("Escape");
    terminal.shows(ENDED).shows(" icanon");
}

#[test]
#[ignore = "needs tmux"]
fn keys_pin_copy_and_forget() {
    let home = home_with_history();
    home.note(&["Invoices are numbered by year"]);
    let terminal = Terminal::run(&home, "afterword browse invoices");
    terminal.tmux(&["set", "-g", "set-clipboard", "on"]);
    terminal.shows("1 of 1").press("C-p").shows("Pinned #");
    assert_eq!(home.texts(&["--pinned"]), ["Invoices are numbered by year"]);
    terminal.press("C-y").shows("clipboard");
    let copied = terminal.tmux(&["show-buffer"]);
    assert_eq!(copied, "Invoices are numbered by year");
    terminal.press("Enter").shows("is not from a session");

    terminal.press("C-x").shows("Forget #");
    terminal.press("n").shows("Esc quit");
    assert_eq!(home.texts(&["invoices"]).len(), 1);
    terminal.press("C-x").shows("Forget #");
    terminal.press("y").shows("Erased 1 entry");
    assert!(home.texts(&["invoices"]).is_empty());
}

#[test]
#[ignore = "needs tmux"]
fn a_review_keeps_edits_and_drops_and_does_not_ask_twice() {
    let mut home = home_with_history();
    home.set("EDITOR", "sed -i s/$/!!/");
    let twice = "afterword browse --new; afterword browse --new --all";
    let terminal = Terminal::run(&home, twice);
    terminal.shows("1 of 3").press("k").shows("as yours");
    terminal.press("e").shows("1 of 1").press("d");
    terminal.shows("no longer recalled");
    terminal.shows("Nothing to review").press("q");
    terminal.shows("project: all").shows("Nothing to review");

    let own = home.texts(&["--producer", "person"]);
    assert_eq!(own.len(), 2);
    assert!(own.iter().any(|text| text.ends_with("!!")), "{own:?}");
}
