//! Splits a shell line into commands, far enough to read the texts that they are given. It runs
//! nothing: of all expansions it knows only what the line itself spells out.

use std::collections::HashMap;

/// Substitutions that are nested deeper than this are not read.
const MAX_DEPTH: usize = 8;
const WORD_ENDS: &str = " \t\r\n;&|()<>";

/// Words that may stand before a command's name.
const PREFIXES: [&str; 11] = [
    "if", "then", "else", "do", "{", "!", "time", "env", "command", "exec", "export",
];

/// What stands between a command and the next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Joint {
    And,
    Or,
    Pipe,
    #[default]
    Sequence,
}

#[derive(Debug, Default)]
pub struct Command {
    pub words: Vec<String>,
    pub stdin: Option<String>,
    pub joint: Joint,
    /// The file that its output goes to.
    output: Option<String>,
    /// The word that ends its here-document, until that is read.
    heredoc: Option<Heredoc>,
}

#[derive(Debug)]
struct Heredoc {
    end: String,
    is_literal: bool,
    strips_tabs: bool,
}

pub struct Script {
    pub commands: Vec<Command>,
}

impl Script {
    pub fn parse(line: &str) -> Self {
        let mut parser = Parser {
            rest: line,
            variables: HashMap::new(),
            depth: 0,
        };
        parser.script()
    }

    /// What the command at `index` would read from `path`, where `-` is its standard input.
    pub fn read(&self, index: usize, path: &str) -> Option<String> {
        let earlier = &self.commands[..index];
        if !matches!(path, "-" | "/dev/stdin") {
            let mut writers = earlier.iter();
            let writer = writers.rfind(|command| command.output.as_deref() == Some(path))?;
            return writer.printed();
        }
        if let Some(own) = &self.commands[index].stdin {
            return Some(own.clone());
        }
        let before = earlier.last().filter(|last| last.joint == Joint::Pipe)?;
        before.printed()
    }
}

impl Command {
    /// Its output, if it only prints a text.
    fn printed(&self) -> Option<String> {
        let words: Vec<&str> = self.words.iter().map(String::as_str).collect();
        match words[..] {
            ["cat"] | ["cat", "-"] => self.stdin.clone(),
            ["echo", "-e", text] => Some(unescape(text)),
            ["echo", text] | ["printf", "%s", text] => Some(text.into()),
            ["printf", "%s\\n", ..] => Some(words[2..].join("\n")),
            ["printf", text] => Some(unescape(text)),
            _ => None,
        }
    }
}

/// Whether the word is only an expansion whose value the line does not give.
pub fn is_unknown(word: &str) -> bool {
    let is_variable = word.starts_with('$') && !word.contains(char::is_whitespace);
    is_variable || (word.starts_with("$(") && word.ends_with(')'))
}

fn unescape(text: &str) -> String {
    let parts = text.split("\\\\").map(|part| {
        part.replace("\\n", "\n")
            .replace("\\t", "\t")
            .replace("\\'", "'")
    });
    parts.collect::<Vec<_>>().join("\\")
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

struct Parser<'a> {
    rest: &'a str,
    variables: HashMap<String, String>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, start: &str) -> bool {
        let rest = self.rest.strip_prefix(start);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// Takes the text up to `end`, and `end` itself.
    fn until(&mut self, end: &str) -> &'a str {
        let (taken, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    /// Reads to the end, or to the parenthesis that closes a substitution.
    fn script(&mut self) -> Script {
        let mut commands = Vec::new();
        let mut command = Command::default();
        let mut line_start = 0;
        let mut subshells = 0_usize;
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
            if self.eat("\\\n") || self.redirection(&mut command) {
                continue;
            }
            if self.rest.starts_with('#') {
                self.rest = self.rest.trim_start_matches(|c| c != '\n');
            }
            if self.rest.starts_with(|c| !WORD_ENDS.contains(c)) {
                let word = self.word();
                self.add_word(&mut command, word);
                continue;
            }
            let end = self.next();
            command.joint = match end {
                Some('&') if self.eat("&") => Joint::And,
                Some('|') if self.eat("|") => Joint::Or,
                Some('|') => Joint::Pipe,
                _ => Joint::Sequence,
            };
            let finished = std::mem::take(&mut command);
            if !finished.words.is_empty() {
                commands.push(finished);
            }
            match end {
                Some('\n') => {
                    for command in &mut commands[line_start..] {
                        self.read_heredoc(command);
                    }
                    line_start = commands.len();
                }
                Some('(') => subshells += 1,
                Some(')') if subshells > 0 => subshells -= 1,
                Some(')') if self.depth > 0 => return Script { commands },
                None => return Script { commands },
                Some(_) => {}
            }
        }
    }

    fn add_word(&mut self, command: &mut Command, word: String) {
        if !command.words.is_empty() {
            command.words.push(word);
        } else if let Some((name, value)) = word.split_once('=')
            && name.chars().all(is_in_name)
        {
            self.variables.insert(name.into(), value.into());
        } else if !PREFIXES.contains(&word.as_str()) {
            command.words.push(word);
        }
    }

    /// Reads a redirection, if one is next.
    fn redirection(&mut self, command: &mut Command) -> bool {
        if self.eat("<<<") {
            command.stdin = Some(self.word());
        } else if self.eat("<<") {
            let strips_tabs = self.eat("-");
            let is_literal = self.rest.trim_start().starts_with(['\'', '"', '\\']);
            command.heredoc = Some(Heredoc {
                end: self.word(),
                is_literal,
                strips_tabs,
            });
        } else if ["2>&", ">&", "2>>", "2>", "&>", "<", ">>"]
            .iter()
            .any(|sign| self.eat(sign))
        {
            self.word();
        } else if self.eat(">") {
            command.output = Some(self.word());
        } else {
            return false;
        }
        true
    }

    fn read_heredoc(&mut self, command: &mut Command) {
        let Some(heredoc) = command.heredoc.take() else {
            return;
        };
        let mut body = String::new();
        while !self.rest.is_empty() {
            let start = self.rest;
            let mut line = self.until("\n").trim_end_matches('\r');
            if heredoc.strips_tabs {
                line = line.trim_start_matches('\t');
            }
            if line.trim() == heredoc.end {
                break;
            }
            // Bash also lets the substitution close on the same line.
            if let Some(after) = start.strip_prefix(&heredoc.end)
                && after.starts_with(')')
            {
                self.rest = after;
                break;
            }
            body.extend([line, "\n"]);
        }
        if !heredoc.is_literal {
            body = body.replace("\\`", "`").replace("\\$", "$");
        }
        command.stdin = Some(body);
    }

    fn word(&mut self) -> String {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        let mut word = String::new();
        while self.rest.starts_with(|c| !WORD_ENDS.contains(c)) {
            match self.next() {
                Some('\'') => word.push_str(self.until("'")),
                Some('"') => self.double_quoted(&mut word),
                Some('\\') => word.extend(self.next().filter(|c| *c != '\n')),
                Some('$') if self.eat("'") => word.push_str(&self.escaped_string()),
                Some('$') => self.expansion(&mut word),
                // PowerShell's here-string.
                Some('@') if self.eat("'\n") => word.push_str(self.until("\n'@")),
                c => word.extend(c),
            }
        }
        word
    }

    /// The rest of `$'…'`.
    fn escaped_string(&mut self) -> String {
        let mut raw = String::new();
        while let Some(c) = self.next().filter(|c| *c != '\'') {
            raw.push(c);
            if c == '\\' {
                raw.extend(self.next());
            }
        }
        unescape(&raw)
    }

    fn double_quoted(&mut self, word: &mut String) {
        while let Some(c) = self.next() {
            match c {
                '"' => return,
                '\\' if self.eat("\n") => {}
                '\\' if self.rest.starts_with(['"', '\\', '$', '`']) => word.extend(self.next()),
                '$' => self.expansion(word),
                c => word.push(c),
            }
        }
    }

    /// Reads what follows a `$`. What has no known value stays as it was written.
    fn expansion(&mut self, word: &mut String) {
        let start = self.rest;
        let value = if self.depth < MAX_DEPTH && self.eat("(") {
            self.depth += 1;
            let script = self.script();
            self.depth -= 1;
            match &script.commands[..] {
                [only] => only.printed(),
                _ => None,
            }
        } else if self.eat("{") {
            let name = self.until("}");
            // A value is used once, so that a line cannot grow by expanding.
            self.variables.remove(name)
        } else {
            self.rest = start.trim_start_matches(is_in_name);
            let name = &start[..start.len() - self.rest.len()];
            self.variables.remove(name)
        };
        match value {
            Some(value) => word.push_str(value.trim_end_matches('\n')),
            None => word.extend(["$", &start[..start.len() - self.rest.len()]]),
        }
    }
}
