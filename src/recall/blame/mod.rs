//! Finds the turns behind a file, a line or a commit, and says how sure that is.

mod clues;
mod git;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use self::clues::Certainty;
use self::clues::{Clue, MAX_GUESSES};
use self::git::Commit;
use super::audience::Audience;
use super::turns::excerpt;
use crate::domain::command::is_sha;
use crate::domain::{Action, Entry, ProjectId};
use crate::store::Store;
use crate::{platform, project, text};

const REQUEST_TOKENS: usize = 60;
const OUTCOME_TOKENS: usize = 100;

pub struct Request<'a> {
    /// `FILE`, `FILE:LINE` or a commit.
    pub target: &'a str,
    /// Where the person is.
    pub folder: Option<&'a str>,
    /// In place of the project that the file or folder is in.
    pub project: Option<ProjectId>,
    pub limit: usize,
}

#[derive(Default)]
pub struct Report {
    pub commit: Option<Commit>,
    /// The surest first.
    pub turns: Vec<Blamed>,
    /// Ways in which it did less than was asked.
    pub remarks: Vec<String>,
}

pub struct Blamed {
    pub entry: Entry,
    pub certainty: Certainty,
    pub reason: &'static str,
    pub asked: Option<String>,
}

impl Blamed {
    pub fn grounds(&self) -> String {
        format!("{}: {}", self.certainty, self.reason)
    }

    /// What was asked and what came of it, a line for each.
    pub fn story(&self) -> Vec<String> {
        let content = &self.entry.content;
        let outcome = content.gist().map_or(&content.text, |gist| &gist.outcome);
        let outcome = text::within_tokens(&text::one_line(outcome), OUTCOME_TOKENS);
        let mut lines = Vec::new();
        if let Some(asked) = &self.asked {
            lines.push(format!("Asked: {}", text::one_line(asked)));
        }
        lines.push(format!("Result: {outcome}"));
        lines
    }
}

pub fn blame(store: &Store, request: &Request) -> Result<Report> {
    let target = request.target.trim();
    ensure!(!target.is_empty(), "name a FILE, a FILE:LINE or a COMMIT");
    let folder = Path::new(request.folder.unwrap_or("."));
    let (path, line) = path_and_line(folder, target);
    let is_file = line.is_some() || path.exists();
    ensure!(!path.is_dir(), "{target} is a folder; name a file in it");

    let parent = path.parent().and_then(Path::to_str);
    let is_elsewhere = Path::new(target).is_absolute() || path.exists();
    let here = Audience::in_folder(store, if is_elsewhere { parent } else { request.folder })?;
    let mut inquiry = Inquiry {
        store,
        project: request.project.or(here.project),
        limit: request.limit,
        report: Report::default(),
    };
    if inquiry.project.is_none() {
        inquiry.remark("Nothing is stored of the project here, so this is from every project.");
    }
    let file = project::relative(&path.to_string_lossy(), here.checkout.as_deref());
    if let Some(line) = line {
        inquiry.line(&path, file, line)?;
    } else if is_file {
        inquiry.file(file)?;
    } else if let Ok(commit) = git::commit(folder, target) {
        inquiry.commit(commit)?;
    } else if is_sha(target) {
        inquiry.hash(target)?;
    } else {
        inquiry.file(file)?;
        ensure!(
            !inquiry.report.turns.is_empty(),
            "{target:?} is no file or commit here, and no stored turn edited it; \
             run this in the project's folder"
        );
    }
    Ok(inquiry.report)
}

fn path_and_line(folder: &Path, target: &str) -> (PathBuf, Option<usize>) {
    let mut name = target;
    let mut line = None;
    // Compilers add a column, and a file's own name may end like a line's number.
    while !folder.join(name).exists()
        && let Some((rest, number)) = name.rsplit_once(':')
        && let Ok(number) = number.parse()
    {
        (name, line) = (rest, Some(number));
    }
    let path: PathBuf = folder.join(name).components().collect();
    (platform::real_path(&path).unwrap_or(path), line)
}

struct Inquiry<'a> {
    store: &'a Store,
    project: Option<ProjectId>,
    limit: usize,
    report: Report,
}

impl Inquiry<'_> {
    fn remark(&mut self, remark: impl Into<String>) {
        self.report.remarks.push(remark.into());
    }

    fn file(&mut self, file: String) -> Result<()> {
        let publications = self.store.publications(self.project)?;
        let edits = self
            .store
            .edits_of(self.project, std::slice::from_ref(&file))?;
        let as_clue = |edit| Clue::new(edit, Certainty::Certain, "it edited the file");
        let mut clues: Vec<Clue> = edits.iter().map(as_clue).collect();
        // A script or the person may have changed it.
        for commit in &publications {
            let is_own = |edit: &Action| edit.place.session == commit.place.session;
            if commit.commit_subject().is_some()
                && commit.committed_files().any(|named| named == file)
                && !edits.iter().any(is_own)
            {
                clues.push(Clue::new(
                    commit,
                    Certainty::Certain,
                    "it committed the file",
                ));
            }
        }
        clues.sort_by_key(|clue| -clue.action.place.at);
        self.conclude(clues)
    }

    fn line(&mut self, path: &Path, file: String, line: usize) -> Result<()> {
        ensure!(line > 0, "lines are counted from 1");
        if let Ok(bytes) = std::fs::read(path) {
            let count = String::from_utf8_lossy(&bytes).lines().count();
            ensure!(
                line <= count,
                "{file} has only {}",
                text::count(count, "line")
            );
        }
        match git::origin(path, line) {
            Ok(Some(origin)) => {
                let mut commit = git::commit(path.parent().unwrap_or(path), &origin.hash)?;
                commit.files = vec![origin.file];
                return self.commit(commit);
            }
            Ok(None) => self.remark("That line is not committed yet."),
            Err(error) => self.remark(format!("git cannot trace that line: {error:#}")),
        }
        let edits = self.store.edits_of(self.project, &[file])?;
        let reason = "it is among the last to edit the file";
        let as_clue = |edit| Clue::new(edit, Certainty::Possible, reason);
        self.conclude(edits.iter().map(as_clue).collect())
    }

    /// For a commit that git does not have, or no longer has.
    fn hash(&mut self, hash: &str) -> Result<()> {
        let makers = self.store.makers_of(hash)?;
        self.conclude(makers.iter().map(made_it).collect())
    }

    fn commit(&mut self, commit: Commit) -> Result<()> {
        let makers = self.store.makers_of(&commit.hash)?;
        let publications = self.store.publications(self.project)?;
        let edits = self.store.edits_of(self.project, &commit.files)?;
        let mut sources: Vec<Clue> = makers.iter().map(made_it).collect();
        if sources.is_empty() {
            sources = clues::forerunners(&commit, &publications);
        }
        // Of a squash's commits, those that touched the files go first.
        let (mut clues, mut others) = (Vec::new(), Vec::new());
        for source in sources {
            let own_edits = clues::edits_for(source, &publications, &edits);
            if own_edits.is_empty() {
                others.push(source);
            } else {
                clues.push(source);
                clues.extend(own_edits);
            }
        }
        if clues.is_empty() {
            others.extend(clues::edits_before(&commit, &edits));
        }
        clues.extend(others);
        self.report.commit = Some(commit);
        self.conclude(clues)
    }

    /// Names each turn once, by its best clue.
    fn conclude(&mut self, mut clues: Vec<Clue>) -> Result<()> {
        clues.sort_by_key(|clue| clue.certainty);
        let mut seen = HashSet::new();
        let mut guesses = 0;
        for clue in clues {
            if self.report.turns.len() == self.limit || guesses == MAX_GUESSES {
                break;
            }
            if let Some(turn) = &clue.action.place.turn
                && seen.insert(turn)
                && let Some(id) = self.store.entry_for(turn)?
            {
                guesses += usize::from(clue.certainty == Certainty::Possible);
                let messages = self.store.dialogue_of(turn)?;
                self.report.turns.push(Blamed {
                    entry: self.store.existing_entry(id)?,
                    certainty: clue.certainty,
                    reason: clue.reason,
                    asked: excerpt::request_behind(self.store, turn, &messages, REQUEST_TOKENS)?,
                });
            }
        }
        Ok(())
    }
}

fn made_it(action: &Action) -> Clue<'_> {
    Clue::new(action, Certainty::Certain, "it made the commit")
}
