//! How to reopen a session in the host that ran it.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::lookup::UnknownSession;
use crate::domain::{SessionId, StreamKey};
use crate::store::Store;
use crate::{host, platform};

pub struct Resume {
    /// The program and its arguments.
    pub arguments: Vec<String>,
    /// Where the session began, which is where its host looks for it.
    pub folder: Option<String>,
}

impl Resume {
    /// As a POSIX shell takes it.
    pub fn shell_line(&self) -> Result<String> {
        let command = shlex::try_join(self.arguments.iter().map(String::as_str))?;
        Ok(match &self.folder {
            Some(folder) => format!("cd {} && {command}", shlex::try_quote(folder)?),
            None => command,
        })
    }

    /// Fails if the folder is gone.
    pub fn command(&self) -> Result<Command> {
        let (program, arguments) = self.arguments.split_first().context("nothing to run")?;
        let mut command = platform::command(program);
        command.args(arguments);
        if let Some(folder) = &self.folder {
            ensure!(
                Path::new(folder).is_dir(),
                "the session's folder {folder} is gone; create it again, since {program} looks \
                 for the session there"
            );
            command.current_dir(folder);
        }
        Ok(command)
    }
}

/// Fails, with the reason, if the host could not reopen it.
pub fn plan(store: &Store, session: &SessionId) -> Result<Resume> {
    let row = store
        .session(session)?
        .with_context(|| UnknownSession(session.to_string()))?;
    let instead = format!("`afterword show --session {session}` has what was kept of it");
    let Some(arguments) = host::resume_arguments(&row.host, session) else {
        bail!(
            "no command reopens this session from {}; {instead}",
            row.host
        );
    };
    let Some(transcript) = store.stream_file(&StreamKey::of(session, None))? else {
        bail!("this machine has no transcript of the session to reopen; {instead}");
    };
    ensure!(
        host::has_kept(Path::new(&transcript)),
        "the transcript {transcript} is gone, so {} cannot reopen the session; {instead}",
        row.host
    );
    Ok(Resume {
        arguments,
        folder: store.session_folder(session)?,
    })
}
