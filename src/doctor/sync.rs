//! How syncing with each remote last went.

use anyhow::Result;

use crate::app::App;
use crate::domain::{Check, time};

pub fn check(checks: &mut Vec<Check>, app: &App) -> Result<()> {
    let remotes = app.store.remotes()?;
    if remotes.is_empty() && app.config.sync.auto {
        checks.push(Check::warning(
            "sync",
            "sync.auto is on, but there is no repository to sync with",
            "run `afterword sync REMOTE`",
        ));
    }
    for remote in remotes {
        let mut detail = match &remote.team {
            Some(team) => format!("{} (team, {})", remote.url, team.folder),
            None => format!("{} (personal)", remote.url),
        };
        detail += &match remote.synced_at {
            Some(at) => format!(", last synced {}", time::age(at)),
            None => ", not synced yet".into(),
        };
        checks.push(match remote.error {
            Some(error) => Check::warning(
                "sync",
                format!("{detail}; the last try failed: {error}"),
                "run `afterword sync` in a terminal, where git may ask and has no time limit",
            ),
            None => Check::ok("sync", detail),
        });
    }
    Ok(())
}
