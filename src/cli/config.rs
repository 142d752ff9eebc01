use anyhow::Result;

use super::output::{Out, notice};
use crate::config::{self, Config};
use crate::paths::Paths;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Print a key's value, or every key's
    #[command(after_help = "Example:\n  afterword config get capture.mode")]
    Get { key: Option<String> },
    /// Change a key, keeping the file's comments
    #[command(
        after_help = "Example:\n  afterword config set capture.exclude_projects '[\"~/clients/**\"]'"
    )]
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Print the file's path
    #[command(after_help = "Example:\n  $EDITOR \"$(afterword config path)\"")]
    Path,
}

pub fn run(action: Action, out: &mut Out) -> Result<()> {
    let path = Paths::find()?.config;
    match action {
        Action::Path => out.say(path.display()),
        Action::Get { key } => {
            let config = Config::load(&path)?;
            config
                .warnings
                .iter()
                .for_each(|warning| notice(format!("warning: {warning}")));
            let all = config::keys(&config);
            let Some(key) = key else {
                return all
                    .iter()
                    .try_for_each(|(key, value)| out.say(format!("{key} = {value}")));
            };
            let (_, value) = config::lookup(&all, &key)?;
            out.say(
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), String::from),
            )
        }
        Action::Set { key, value } => {
            let (key, value) = config::set(&path, &key, &value)?;
            if Config::load(&path)
                .is_ok_and(|config| !config::keys(&config).contains(&(key.clone(), value.clone())))
            {
                notice(format!("warning: an AFTERWORD_ variable overrides {key}"));
            }
            out.say(format!("{key} = {value}"))
        }
    }
}
