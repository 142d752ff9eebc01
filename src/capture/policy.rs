//! Who is capturing, and so how much may be stored.

use crate::config::{Config, Mode};
use crate::domain::Level;
use crate::host::{self, HookCall};
use crate::paths;
use crate::project::Project;
use crate::store::WithheldBy;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    /// A hook, under the mode that was set when it fired.
    Hook(Mode),
    /// A person asked, so what hooks passed over is taken too.
    Explicit,
    /// A transcript is read again after an upgrade, to add to the turns that were kept in full.
    Reread,
}

impl Policy {
    pub(super) fn level(self) -> Level {
        match self {
            Self::Explicit | Self::Reread | Self::Hook(Mode::Always) => Level::Everything,
            Self::Hook(Mode::Decisions) => Level::Decisions,
            Self::Hook(Mode::Manual | Mode::Off) => Level::Nothing,
        }
    }

    pub(super) fn keeps_text(self, config: &Config) -> bool {
        config.capture.messages && self.level() == Level::Everything
    }

    /// Given under the modes that store nothing.
    pub(super) fn withheld_by(self) -> Option<WithheldBy> {
        match self {
            Self::Hook(Mode::Off) => Some(WithheldBy::Off),
            Self::Hook(Mode::Manual) => Some(WithheldBy::Manual),
            _ => None,
        }
    }
}

/// Whether `capture.exclude_projects` covers the folder, or the main checkout of its project.
pub fn is_excluded(folder: &str, project: &Project, config: &Config) -> bool {
    let root = project.root.as_deref();
    config.excludes_folder(folder) || root.is_some_and(|root| config.excludes_folder(root))
}

/// The same, for a project that may be known only from a record.
pub fn is_project_excluded(project: &Project, config: &Config) -> bool {
    config.excludes_folder(project.root.as_deref().unwrap_or(&project.name))
}

/// Whether a hook's session started in an excluded folder. It needs no store, so that it can be
/// asked before anything is spooled.
pub fn is_session_excluded(call: &HookCall, config: &Config) -> bool {
    if config.capture.exclude_projects.is_empty() {
        return false;
    }
    let mut transcripts = call.transcript.iter().chain(&call.agent_transcript);
    let first_folder = transcripts.find_map(|path| {
        let opened = host::open_transcript(path, call.session.as_ref()).ok()??;
        opened.header.cwd
    });
    let folder = first_folder
        .or_else(|| call.folder.clone())
        .or_else(paths::working_dir);
    folder.is_some_and(|folder| is_excluded(&folder, &Project::of(&folder), config))
}
