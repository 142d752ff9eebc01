use std::path::Path;

use anyhow::Result;

use super::example;
use super::output::{Out, notice};
use crate::config::{self, Config};
use crate::paths::Paths;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Print a key's value, or every key's
    #[command(after_help = example("afterword config get capture.mode"))]
    Get { key: Option<String> },
    /// Change a key, keeping the file's comments
    #[command(after_help = example(
        r#"afterword config set capture.exclude_projects '["~/clients/**"]'"#
    ))]
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Print the file's path
    #[command(after_help = example(r#"$EDITOR "$(afterword config path)""#))]
    Path,
}

pub fn run(action: Action, out: &mut Out) -> Result<()> {
    let path = Paths::find()?.config;
    match action {
        Action::Path => out.say(path.display()),
        Action::Get { key } => get(&path, key.as_deref(), out),
        Action::Set { key, value } => set(&path, &key, &value, out),
    }
}

fn get(path: &Path, key: Option<&str>, out: &mut Out) -> Result<()> {
    let config = Config::load(path)?;
    for warning in &config.warnings {
        notice(format!("warning: {warning}"));
    }
    let all = config::keys(&config);
    let Some(key) = key else {
        for (key, value) in &all {
            out.say(format!("{key} = {value}"))?;
        }
        return Ok(());
    };
    let (_, value) = config::lookup(&all, key)?;
    match value.as_str() {
        Some(unquoted) => out.say(unquoted),
        None => out.say(value),
    }
}

fn set(path: &Path, key: &str, value: &str, out: &mut Out) -> Result<()> {
    let setting = config::set(path, key, value)?;
    let (key, value) = &setting;
    if let Ok(config) = Config::load(path) {
        if !config::keys(&config).contains(&setting) {
            notice(format!("warning: an AFTERWORD_ variable overrides {key}"));
        }
        if key.starts_with("summary.")
            && let Some(warning) = config.summary.privacy_warning()
        {
            notice(format!("warning: {warning}"));
        }
    }
    out.say(format!("{key} = {value}"))?;
    if key == "embedding.model"
        && let Err(error) = follow_model()
    {
        notice(format!("warning: {error:#}"));
    }
    Ok(())
}

fn follow_model() -> Result<()> {
    let app = super::reading()?;
    let local = app.embedding_model();
    if !app.config.embedding.enabled {
        return Ok(());
    }
    if !local.is_installed() {
        notice(format!(
            "`afterword work` downloads this model ({} MB) and embeds the store with it. Until \
             then, search goes by words alone.",
            local.model.megabytes()
        ));
    } else if app.paths.database.exists() {
        super::start_worker(&app);
    }
    Ok(())
}
