//! Opens the app for a command or a tool call. Unlike a hook, these can wait for an upgrade.

use anyhow::Result;

use crate::app::App;
use crate::capture::{spool, upgrade};
use crate::config::Config;
use crate::paths::Paths;
use crate::store::{COMMAND_TIMEOUT, Opened, Store};

/// What to do where there is no store yet.
#[derive(Clone, Copy, PartialEq)]
pub enum IfMissing {
    Create,
    /// Use an empty one in memory.
    StandIn,
}

pub enum Notice<'a> {
    ConfigWarning(&'a str),
    /// An upgrade, which may take a while, is about to begin.
    Upgrading,
}

pub fn app(if_missing: IfMissing, tell: impl Fn(Notice)) -> Result<App> {
    let paths = Paths::find()?;
    let config = Config::load(&paths.config)?;
    for warning in &config.warnings {
        tell(Notice::ConfigWarning(warning));
    }
    if if_missing == IfMissing::StandIn && !paths.database.exists() {
        let store = Store::in_memory(&paths.database)?;
        return Ok(App {
            paths,
            config,
            store,
        });
    }
    match Store::open(&paths.database, COMMAND_TIMEOUT)? {
        Opened::Current(store) => {
            store.remove_upgrade_backup()?;
            Ok(App {
                paths,
                config,
                store,
            })
        }
        Opened::Older(older) => {
            tell(Notice::Upgrading);
            let (store, has_migrated) = older.upgrade()?;
            let app = App {
                paths,
                config,
                store,
            };
            if has_migrated {
                upgrade::check_findings(&app)?;
            }
            // Hooks left their requests while the store was the older one.
            spool::drain(&app, None)?;
            Ok(app)
        }
    }
}
