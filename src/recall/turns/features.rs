//! How likely an earlier turn is to help with a prompt: a logistic model, fitted on real histories.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::paths;

const FITTED: &str = include_str!("weights.toml");

/// A candidate's features, or the weight of each.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Features {
    /// Always 1.
    pub intercept: f64,
    /// BM25 of the prompt, over the root of the prompt's weight.
    pub words: f64,
    /// The best BM25 of another candidate from its session, over the best of all.
    pub session: f64,
    /// BM25 of what this session has been about, over the weight of that.
    pub context: f64,
    /// The logarithm of its place among the project's turns, from the newest.
    pub turns_ago: f64,
    /// The logarithm of the turns after it in its session.
    pub turns_after: f64,
    /// The logarithm of its replies' length.
    pub reply_length: f64,
    /// The logarithm of the prompt's place in this session.
    pub place: f64,
    /// 1 if it was on this branch, and that is not the trunk.
    pub branch: f64,
    /// The same, at a session's first prompt.
    pub branch_at_start: f64,
}

impl Features {
    pub fn weights(config: &Config) -> Result<Self> {
        let path = &config.recall.weights;
        if path.is_empty() {
            return Ok(toml::from_str(FITTED)?);
        }
        let read = || -> Result<Self> {
            Ok(toml::from_str(&std::fs::read_to_string(
                paths::expand_home(path),
            )?)?)
        };
        read().with_context(|| format!("cannot use {path}; mend it, or unset recall.weights"))
    }

    pub fn probability(&self, weights: &Self) -> f64 {
        let logit = weights.intercept * self.intercept
            + weights.words * self.words
            + weights.session * self.session
            + weights.context * self.context
            + weights.turns_ago * self.turns_ago
            + weights.turns_after * self.turns_after
            + weights.reply_length * self.reply_length
            + weights.place * self.place
            + weights.branch * self.branch
            + weights.branch_at_start * self.branch_at_start;
        1.0 / (1.0 + (-logit).exp())
    }
}
