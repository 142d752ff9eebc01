//! How actions hold what a model wrote outside the dialogue.

use super::{Action, Tool};

/// The first line of the target of a commit that replaces the one before. Any other lines are the
/// files that git named.
pub const AMEND: &str = "--amend";

const LABEL_SEPARATOR: char = '\t';

impl Tool {
    /// Whether its action holds a text that a model wrote.
    pub fn is_written(self) -> bool {
        self.becomes_memory() || self.describes_session()
    }

    pub fn becomes_memory(self) -> bool {
        matches!(self, Self::Commit | Self::PullRequest | Self::MemoryFile)
    }

    pub fn describes_session(self) -> bool {
        matches!(self, Self::Title | Self::Recap)
    }
}

impl Action {
    pub fn amends(&self) -> bool {
        self.target.lines().next() == Some(AMEND)
    }

    pub fn committed_files(&self) -> impl Iterator<Item = &str> {
        let lines = self.target.lines();
        lines.filter(|line| !line.is_empty() && *line != AMEND)
    }

    /// The hash of the commit that it made, as far as git printed it.
    pub fn commit_hash(&self) -> Option<&str> {
        if !self.passed(Tool::Commit) && !self.passed(Tool::Command) {
            return None;
        }
        self.result.detail.as_deref()?.split(' ').next()
    }

    pub fn commit_subject(&self) -> Option<&str> {
        match self.tool {
            Tool::Commit => self.input.as_deref()?.trim().lines().next(),
            Tool::Command => Some(self.result.detail.as_deref()?.split_once(' ')?.1),
            _ => None,
        }
    }

    /// The type that a memory file gives itself.
    pub fn memory_label(&self) -> Option<&str> {
        Some(self.target.split_once(LABEL_SEPARATOR)?.1)
    }
}

pub fn memory_target(file: &str, label: Option<&str>) -> String {
    match label {
        Some(label) => format!("{file}{LABEL_SEPARATOR}{label}"),
        None => file.into(),
    }
}

/// Whether the file is one in which Claude keeps notes for itself.
pub fn is_memory_file(path: &str) -> bool {
    if !path.ends_with(".md") || !path.contains("memory") {
        return false;
    }
    let folders: Vec<&str> = path.split(['/', '\\']).collect();
    folders.windows(4).any(|run| match run {
        // The client's folder can be anywhere, but it names a project by its path, with dashes.
        [root, "projects", project, "memory"] => {
            *root == ".claude" || project.starts_with('-') || project.get(1..3) == Some("--")
        }
        [root, "agent-memory" | "agent-memory-local", ..] => root.contains("claude"),
        _ => false,
    })
}
