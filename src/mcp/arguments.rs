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

/// What a client adds to every call for its own use. This one is Gemini CLI's.
const CLIENT_ARGUMENTS: [&str; 1] = ["wait_for_previous"];
/// Up to here, a float holds every whole number.
const MAX_EXACT_FLOAT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

pub struct Arguments(Map<String, Value>);

/// Models fill in the arguments that they do not need.
fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// Reads `5.0` as `5`, and `"5"` or `"true"` as what the schema asks for.
fn normalised(value: Value, schema: &Value) -> Value {
    let is_scalar = matches!(
        schema["type"].as_str(),
        Some("integer" | "number" | "boolean")
    );
    match value {
        Value::Array(items) => items
            .into_iter()
            .filter(|item| !is_blank(item))
            .map(|item| normalised(item, &schema["items"]))
            .collect(),
        Value::String(text) if is_scalar => match serde_json::from_str(&text) {
            Ok(parsed @ (Value::Number(_) | Value::Bool(_))) => normalised(parsed, schema),
            _ => Value::String(text),
        },
        other => match other.as_f64() {
            Some(number) if number.fract() == 0.0 && number.abs() < MAX_EXACT_FLOAT => {
                Value::from(number as i64)
            }
            _ => other,
        },
    }
}

impl Arguments {
    /// Takes the arguments as they were meant, where the tool's schema leaves no doubt of that.
    pub fn new(given: Map<String, Value>, schema: &Map<String, Value>) -> Self {
        let properties = schema.get("properties").unwrap_or(&Value::Null);
        let mut arguments = Map::new();
        for (name, value) in given {
            if !is_blank(&value) && !CLIENT_ARGUMENTS.contains(&name.as_str()) {
                let value = normalised(value, &properties[&name]);
                arguments.insert(name, value);
            }
        }
        Self(arguments)
    }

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
