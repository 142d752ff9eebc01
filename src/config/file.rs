//! Reads and edits `config.toml`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use toml::{Table, Value};

use super::{Config, Mode, ollama};
use crate::{platform, text};

const VARIABLE_PREFIX: &str = "AFTERWORD_";

/// Every key as `section.key`, with its value in `config`.
pub fn keys(config: &Config) -> Vec<(String, Value)> {
    flatten(Table::try_from(config).expect("the configuration holds only TOML's types"))
}

fn flatten(table: Table) -> Vec<(String, Value)> {
    let mut flat = Vec::new();
    for (section, value) in table {
        match value {
            Value::Table(keys) => {
                for (key, value) in keys {
                    flat.push((format!("{section}.{key}"), value));
                }
            }
            value => flat.push((section, value)),
        }
    }
    flat
}

/// Finds a key however it is cased, or names the nearest one.
pub fn lookup<'a>(known: &'a [(String, Value)], key: &str) -> Result<&'a (String, Value)> {
    let wanted = key.to_lowercase().replace('-', "_");
    if let Some(found) = known.iter().find(|(name, _)| *name == wanted) {
        return Ok(found);
    }
    let nearest = known
        .iter()
        .map(|(name, _)| name.as_str())
        .min_by_key(|name| distance(name, &wanted))
        .unwrap_or_default();
    bail!("unknown configuration key {key:?}; did you mean {nearest}?")
}

/// The key's own name weighs more than its section, so that a misplaced key is found.
fn distance(a: &str, b: &str) -> usize {
    const NAME_WEIGHT: usize = 2;
    strsim::damerau_levenshtein(a, b)
        + NAME_WEIGHT * strsim::damerau_levenshtein(without_section(a), without_section(b))
}

fn without_section(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or(key)
}

/// Gives a value the type of the key's default. Text is how the shell and the environment say
/// anything.
fn coerce(key: &str, default: &Value, value: Value) -> Result<Value> {
    let wrong = |wanted: &str| anyhow!("{key} must be {wanted}, not {value}");
    let word = value.as_str().map(|text| text.trim().to_lowercase());
    Ok(match default {
        Value::Boolean(_) => match (value.as_bool(), word.as_deref()) {
            (Some(true), _) | (_, Some("true" | "1" | "yes" | "on")) => true.into(),
            (Some(false), _) | (_, Some("false" | "0" | "no" | "off")) => false.into(),
            _ => return Err(wrong("true or false")),
        },
        Value::Integer(_) => {
            let number = value.as_integer().or_else(|| word?.parse().ok());
            number
                .filter(|n| u32::try_from(*n).is_ok())
                .ok_or_else(|| wrong("a whole number, 0 or more"))?
                .into()
        }
        Value::Float(_) => {
            let number = value
                .as_float()
                .or(value.as_integer().map(|n| n as f64))
                .or_else(|| word?.parse().ok());
            number.ok_or_else(|| wrong("a number"))?.into()
        }
        Value::Array(_) => string_list(&value).ok_or_else(|| wrong("a list of strings"))?,
        _ if key == "capture.mode" => {
            let mode = word
                .ok_or_else(|| wrong("a string"))?
                .parse::<Mode>()
                .context("capture.mode")?;
            mode.as_str().into()
        }
        _ => value.as_str().ok_or_else(|| wrong("a string"))?.into(),
    })
}

/// Text is read as a TOML array if it is one, and otherwise as a single item.
fn string_list(value: &Value) -> Option<Value> {
    let list = match value.as_str() {
        Some("") => Value::Array(Vec::new()),
        Some(text) => match text.parse() {
            Ok(Value::Array(items)) => Value::Array(items),
            _ => vec![text].into(),
        },
        None => value.clone(),
    };
    list.as_array()?.iter().all(Value::is_str).then_some(list)
}

pub(super) fn read(path: &Path) -> Result<String> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(text::decode(&bytes)?.into_owned()),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error.into()),
    }
}

fn build(source: &str, environment: &[(String, String)]) -> Result<Config> {
    if source.is_empty() && environment.is_empty() {
        return Ok(Config::default());
    }
    let known = keys(&Config::default());
    let mut settings = Vec::new();
    let mut warnings = Vec::new();
    // It comes first, so that the file and our own variable override it.
    for (name, value) in environment {
        if name == ollama::HOST_VARIABLE
            && let Some(url) = ollama::url_of_host(value)
        {
            settings.push((&lookup(&known, "summary.url")?.0, url.into()));
        }
    }
    for (key, value) in flatten(source.parse()?) {
        match lookup(&known, &key) {
            Ok((key, default)) => settings.push((key, coerce(key, default, value)?)),
            Err(unknown) => warnings.push(unknown.to_string()),
        }
    }
    for (key, default) in &known {
        let variable = format!("{VARIABLE_PREFIX}{}", key.replace('.', "_").to_uppercase());
        if let Some((_, value)) = environment
            .iter()
            .find(|(name, value)| *name == variable && !value.is_empty())
        {
            let value = coerce(key, default, value.as_str().into())
                .with_context(|| format!("{variable} is set wrongly"))?;
            settings.push((key, value));
        }
    }
    let mut table = Table::new();
    for (key, value) in settings {
        let (section, key) = key.split_once('.').expect("every known key has a section");
        if let Value::Table(section) = table.entry(section).or_insert_with(|| Table::new().into()) {
            section.insert(key.into(), value);
        }
    }
    let mut config: Config = table.try_into()?;
    config.warnings = warnings;
    config.validated()
}

pub fn load(path: &Path) -> Result<Config> {
    let environment: Vec<(String, String)> = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, _)| name.starts_with(VARIABLE_PREFIX) || name == ollama::HOST_VARIABLE)
        .collect();
    read(path)
        .and_then(|source| {
            let config = build(&source, &environment)?;
            Ok(Config { source, ..config })
        })
        .with_context(|| {
            format!(
                "cannot use the configuration, so nothing is captured; mend {}",
                path.display()
            )
        })
}

/// Sets one key and keeps the file's comments. Nothing is written unless the result is valid.
pub fn set(path: &Path, key: &str, value: &str) -> Result<(String, Value)> {
    let known = keys(&Config::default());
    let (key, default) = lookup(&known, key)?;
    let value = coerce(key, default, value.into())?;
    let mend = || format!("cannot edit {}; mend it by hand first", path.display());
    let mut document: toml_edit::DocumentMut =
        read(path).with_context(mend)?.parse().with_context(mend)?;

    let (section, name) = key.split_once('.').expect("every known key has a section");
    let section = spelling(document.as_table(), section);
    let Some(table) = document
        .entry(&section)
        .or_insert_with(toml_edit::table)
        .as_table_like_mut()
    else {
        bail!(
            "{section} in {} is not a [section]; remove that line",
            path.display()
        );
    };
    let mut new: toml_edit::Value = value.to_string().parse()?;
    let name = spelling(table, name);
    match table.get_mut(&name).and_then(toml_edit::Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => {
            table.insert(&name, new.into());
        }
    }
    let source = document.to_string();
    build(&source, &[])?;
    platform::write_atomically(path, source.as_bytes())?;
    Ok((key.clone(), value))
}

/// The name as the file already spells it, so that the key is not written twice.
fn spelling(table: &dyn toml_edit::TableLike, name: &str) -> String {
    let written = table
        .iter()
        .map(|(key, _)| key)
        .find(|key| key.replace('-', "_").eq_ignore_ascii_case(name));
    written.unwrap_or(name).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_lists_every_key_with_its_default() {
        let example = include_str!("../../config.example.toml");
        assert_eq!(flatten(example.parse().unwrap()), keys(&Config::default()));
    }
}
