//! A tool call's arguments, taken one by one so that an error can name the one at fault.

use std::fmt::Display;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::edge::filters::{Filters, one_or_many};

/// The client cuts a result at 25,000 tokens.
const MAX_BUDGET: usize = 20_000;

pub struct Arguments(pub Map<String, Value>);

impl Arguments {
    pub fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        serde_json::from_value(self.remove(name))
            .with_context(|| format!("the argument {name} is wrong"))
    }

    pub fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?
            .with_context(|| format!("the argument {name} is missing"))
    }

    pub fn list<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Vec<T>> {
        one_or_many(self.remove(name)).with_context(|| format!("the argument {name} is wrong"))
    }

    pub fn budget(&mut self, usual: usize) -> Result<usize> {
        Ok(self.optional("budget")?.unwrap_or(usual).min(MAX_BUDGET))
    }

    /// Reads all that are left as filters.
    pub fn into_filters(self) -> Result<Filters> {
        Filters::deserialize(Value::Object(self.0)).context("a filter is wrong")
    }

    /// Fails if any is left.
    pub fn finish(self) -> Result<()> {
        if let Some(name) = self.0.keys().next() {
            bail!("there is no argument {name:?}");
        }
        Ok(())
    }

    fn remove(&mut self, name: &str) -> Value {
        self.0.remove(name).unwrap_or(Value::Null)
    }
}
