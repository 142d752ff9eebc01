//! What every host provides, in our own terms.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use crate::domain::time::Millis;
use crate::domain::{AgentId, Check, HostName, Role, SessionId};
use crate::transcript::Opened;
use crate::transcript::records::{Position, Record, Records};

/// How far below a host's history folder its transcripts may lie.
const HISTORY_DEPTH: usize = 6;
/// A transcript that says whose it is does so within this many bytes.
const OPENING_BYTES: u64 = 512;

/// The further extension of a transcript that its host has compressed.
pub const COMPRESSED: &str = "zst";

// The parts of a registration that every host has.
pub const HOOKS: &str = "Hooks";
pub const MCP_SERVER: &str = "MCP server";

/// A host whose history we can import.
pub trait Host: Sync {
    /// Whether this host wrote the file.
    fn recognises(&self, file: &File) -> io::Result<bool>;

    /// Returns `None` for a transcript that has no dialogue, or none yet.
    fn open(&self, file: File, path: &Path, session: Option<&SessionId>) -> Result<Option<Opened>>;

    /// Whether a model has replied in the file. It goes by a sign that is cruder than the
    /// reader's, so that it still holds when a new format defeats the reader.
    fn has_turns(&self, file: &File) -> io::Result<bool> {
        has_string(file, "assistant")
    }

    /// The program that reopens a session, and the arguments that come before the session's id.
    fn resume_command(&self) -> &'static [&'static str];
}

/// A host that also runs our hooks and our MCP server.
pub trait Integration: Host {
    fn name(&self) -> HostName;

    /// Whether the person seems to have it.
    fn is_present(&self) -> bool;

    /// The folder of its transcripts.
    fn history_dir(&self) -> Result<PathBuf>;

    /// The files and folders that `import` reads, whether or not they are there.
    fn history(&self) -> Result<Vec<PathBuf>> {
        Ok(vec![self.history_dir()?])
    }

    /// All its transcripts, those of sub-agents too.
    fn transcripts(&self) -> Result<Vec<PathBuf>> {
        let roots = self.history()?.into_iter();
        let files = roots.flat_map(|root| transcripts_under(&root, HISTORY_DEPTH));
        Ok(files.collect())
    }

    /// The transcripts of its sessions' main conversations.
    fn main_transcripts(&self) -> Result<Vec<PathBuf>> {
        let mut files = self.transcripts()?;
        files.retain(|path| !self.is_agent_transcript(path));
        Ok(files)
    }

    /// The id of a main transcript's session, as far as its path tells.
    fn session_in_path(&self, transcript: &Path) -> Option<String> {
        Some(transcript.file_stem()?.to_string_lossy().into_owned())
    }

    /// It is asked about other hosts' files too.
    fn is_agent_transcript(&self, _path: &Path) -> bool {
        false
    }

    /// The transcripts of a session's sub-agents. With `widely`, also those that may be any
    /// session's.
    fn agent_transcripts(&self, _main: &Path, _widely: bool) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The folder that holds a transcript and the others of its project, if it is in the history.
    /// A session that starts catches up on it.
    fn project_folder<'a>(&self, _transcript: &'a Path) -> Option<&'a Path> {
        None
    }

    /// Without a folder for each project, the few transcripts that a session catches up on.
    fn recent_transcripts(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether a turn's last message may be neither on disk nor in the payload when its hook runs.
    fn ends_turns_unwritten(&self) -> bool {
        false
    }

    /// The part of a prompt that the person typed, if any.
    fn typed_text(&self, prompt: &str) -> Option<String>;

    /// Returns `None` for a hook that we have no use for. `from_plugin` says that the plugin's
    /// registration started it, rather than `install`'s.
    fn read_hook(&self, json: &str, from_plugin: bool) -> Result<Option<HookCall>>;

    /// What the hook prints, if anything.
    fn answer_hook(&self, call: &HookCall, answer: Answer) -> Option<String> {
        super::payload::nested_answer(call, answer)
    }

    /// The git branch that a transcript last names.
    fn last_branch(&self, _transcript: &Path) -> Option<String> {
        None
    }

    /// Who has started the MCP server.
    fn mcp_caller(&self) -> Caller {
        Caller {
            folder: crate::paths::working_dir(),
            session: None,
        }
    }

    /// Whether `install` heeds [`InstallOptions::allowed_tools`].
    fn can_approve_tools(&self) -> bool {
        false
    }

    fn install(&self, scope: InstallScope, options: &InstallOptions) -> Result<Vec<Change>>;

    /// What the person must still do, or know, after `install`.
    fn advice(&self, _scope: InstallScope) -> Option<String> {
        None
    }

    fn uninstall(&self, scope: InstallScope, dry_run: bool) -> Result<Vec<Change>>;

    /// Whether anything of ours is in the settings that apply in this folder. `doctor` leaves
    /// the other hosts alone.
    fn is_registered(&self, folder: Option<&str>) -> bool;

    /// Whether the hooks and the MCP server would run in this folder. Except for Claude Code's,
    /// the checks bear the host's name.
    fn check_registration(&self, folder: Option<&str>) -> Result<Vec<Check>>;
}

/// One run of a hook. Its ids are redacted, and its texts are not yet.
#[derive(Debug)]
pub struct HookCall {
    pub trigger: Trigger,
    /// The host's own name for the event, which its answer may need.
    pub name: &'static str,
    pub session: Option<SessionId>,
    /// The sub-agent in which it fired.
    pub agent: Option<AgentId>,
    pub agent_type: Option<String>,
    pub folder: Option<String>,
    /// When it fired, if the host says.
    pub at: Option<Millis>,
    /// Whether a person is watching, if the host says.
    pub attended: Option<bool>,
    /// The host's id for the prompt that is being answered.
    pub prompt_id: Option<String>,
    pub transcript: Option<PathBuf>,
    pub agent_transcript: Option<PathBuf>,
    /// What was said that the transcript may not have yet.
    pub messages: Vec<(Role, String)>,
    pub files_changed: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Trigger {
    SessionStart {
        after_compaction: bool,
    },
    /// With what the person typed, if a person sent it.
    Prompt(Option<String>),
    AgentStart,
    FileRead(String),
    /// With the line that says why.
    CommandFailed(String),
    TurnEnd,
    AgentEnd,
    BeforeCompaction,
    SessionEnd,
}

#[derive(Default)]
pub struct Answer {
    /// For the model.
    pub context: Option<String>,
    /// For the person.
    pub notice: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub folder: Option<String>,
    /// It may be stale: a host can start a new session without restarting the server.
    pub session: Option<SessionId>,
}

#[derive(Clone, Copy)]
pub enum InstallScope<'a> {
    User,
    /// The project of this folder.
    Project(&'a str),
}

pub struct InstallOptions {
    pub dry_run: bool,
    /// The MCP tools that may run without asking.
    pub allowed_tools: Vec<String>,
}

/// What became of one part of the registration, or in a dry run what would.
pub struct Change {
    pub what: &'static str,
    pub path: PathBuf,
    pub outcome: Outcome,
    pub backup: Option<PathBuf>,
}

impl Change {
    pub fn new(what: &'static str, path: &Path, changed: bool) -> Self {
        Self {
            what,
            path: path.into(),
            outcome: if changed {
                Outcome::Changed
            } else {
                Outcome::Unchanged
            },
            backup: None,
        }
    }
}

pub enum Outcome {
    Changed,
    Unchanged,
    /// Left alone, because the person has edited it.
    Edited,
    /// The other parts do not depend on this one.
    Failed(anyhow::Error),
}

/// Whether the file's first bytes have a JSON string that is exactly this.
pub fn opens_with(mut file: &File, text: &str) -> io::Result<bool> {
    file.rewind()?;
    starts_with_string(file, text)
}

/// As [`opens_with`], for input that is at its start.
pub fn starts_with_string(input: impl Read, text: &str) -> io::Result<bool> {
    let mut start = Vec::new();
    input.take(OPENING_BYTES).read_to_end(&mut start)?;
    let quoted = format!("\"{text}\"");
    Ok(memchr::memmem::find(&start, quoted.as_bytes()).is_some())
}

/// Whether some record has a JSON string that is exactly this.
pub fn has_string(input: impl Read + Seek, text: &str) -> io::Result<bool> {
    let quoted = format!("\"{text}\"");
    let mut records = Records::new(input, Position::default())?;
    while let Some(record) = records.next()? {
        if let Record::Json { bytes, .. } = record
            && memchr::memmem::find(bytes, quoted.as_bytes()).is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn is_transcript_name(path: &Path) -> bool {
    let unpacked = match path.extension() {
        Some(extension) if extension == COMPRESSED => path.file_stem().map_or(path, Path::new),
        _ => path,
    };
    let extension = unpacked.extension().unwrap_or_default();
    // A workflow's journal lies among its agents' transcripts.
    extension.eq_ignore_ascii_case("jsonl") && !path.ends_with("journal.jsonl")
}

pub fn transcripts_under(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).max_depth(depth).into_iter().flatten();
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(walkdir::DirEntry::into_path)
        .filter(|path| is_transcript_name(path))
        .collect()
}

/// Returns `None` if the file is not there.
pub(super) fn open_file(path: &Path) -> Result<Option<File>> {
    let opened = match std::fs::metadata(path) {
        Ok(metadata) => {
            // Opening a named pipe would wait for ever.
            ensure!(metadata.is_file(), "it is not a file");
            File::open(path)
        }
        Err(error) => Err(error),
    };
    match opened {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => Ok(Some(opened?)),
    }
}
