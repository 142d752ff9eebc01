//! The configuration: defaults, then `config.toml`, then `AFTERWORD_<SECTION>_<KEY>`.

mod file;
mod folders;
mod ollama;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::domain::named_enum;
pub use file::{keys, lookup, set};
use folders::Folders;

named_enum! {
    #[derive(Default)]
    Mode {
        #[default]
        Always = "always",
        Decisions = "decisions",
        Manual = "manual",
        Off = "off",
    }
}

named_enum! {
    /// Where the agent is asked for `★ Remember` lines.
    Ask {
        Attended = "attended",
        Always = "always",
        Never = "never",
    }
}

named_enum! {
    EmbeddingModel {
        English = "english",
        Multilingual = "multilingual",
    }
}

impl EmbeddingModel {
    /// What the store notes it by.
    pub fn number(self) -> i64 {
        match self {
            Self::English => 1,
            Self::Multilingual => 2,
        }
    }
}

/// Defines a section with the default of each key. The defaults also give each key's type.
macro_rules! section {
    ($name:ident { $($key:ident: $type:ty = $default:expr),+ $(,)? }) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $(pub $key: $type),+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default),+ }
            }
        }
    };
}

section!(Capture {
    mode: Mode = Mode::Always,
    ask: Ask = Ask::Attended,
    min_length: usize = 200,
    exclude_patterns: Vec<String> = Vec::new(),
    exclude_projects: Vec<String> = Vec::new(),
    auto_tag: bool = true,
    link_related: bool = true,
    messages: bool = true,
    retain_days: u32 = 0,
});
section!(Insights {
    enabled: bool = true,
    min_confidence: f64 = 0.5,
    max_per_message: usize = 10
});
section!(Dedup {
    merge_above: f64 = 0.9,
    link_above: f64 = 0.75
});
section!(Embedding {
    enabled: bool = true,
    model: EmbeddingModel = EmbeddingModel::English,
    dir: String = String::new()
});
section!(Summary {
    model: String = String::new(),
    url: String = "http://127.0.0.1:11434".into(),
    timeout: u32 = 120
});
section!(Distill {
    command: Vec<String> = Vec::new(),
    auto: bool = false,
    daily_tokens: u64 = 200_000
});
section!(Recall {
    enabled: bool = true,
    budget: usize = 800,
    cross_project: bool = false,
    notify: bool = true,
    weights: String = String::new()
});
section!(Prune {
    auto: bool = false,
    after_days: u32 = 180,
    below_quality: f64 = 0.5
});
section!(Syncing { auto: bool = false });
section!(Worker { auto: bool = true });

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    pub capture: Capture,
    pub insights: Insights,
    pub dedup: Dedup,
    pub embedding: Embedding,
    pub summary: Summary,
    pub distill: Distill,
    pub recall: Recall,
    pub prune: Prune,
    pub sync: Syncing,
    pub worker: Worker,
    /// Unknown keys, each with the nearest known one.
    #[serde(skip)]
    pub warnings: Vec<String>,
    #[serde(skip)]
    patterns: Vec<Regex>,
    #[serde(skip)]
    folders: Folders,
    /// The file's text when it was read.
    #[serde(skip)]
    source: String,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        file::load(path)
    }

    /// Whether the file has changed since this was loaded from it.
    pub fn is_outdated(&self, path: &Path) -> bool {
        !file::read(path).is_ok_and(|source| source == self.source)
    }

    /// Checks what the types cannot, and compiles the exclusions.
    fn validated(mut self) -> Result<Self> {
        for (key, value) in [
            ("insights.min_confidence", self.insights.min_confidence),
            ("dedup.merge_above", self.dedup.merge_above),
            ("dedup.link_above", self.dedup.link_above),
            ("prune.below_quality", self.prune.below_quality),
        ] {
            ensure!(
                (0.0..=1.0).contains(&value),
                "{key} must be between 0 and 1, not {value}"
            );
        }
        let url = &self.summary.url;
        ensure!(
            url.starts_with("http://") || url.starts_with("https://"),
            "summary.url must start with http:// or https://, not {url:?}"
        );
        for pattern in &self.capture.exclude_patterns {
            let regex = Regex::new(pattern).with_context(|| {
                format!("capture.exclude_patterns: {pattern:?} is not a regular expression")
            })?;
            self.patterns.push(regex);
        }
        for glob in &self.capture.exclude_projects {
            self.folders
                .add(glob)
                .with_context(|| format!("capture.exclude_projects: {glob:?} is not a glob"))?;
        }
        Ok(self)
    }

    pub fn distills_at_session_end(&self) -> bool {
        self.distill.auto && self.capture.mode == Mode::Always
    }

    pub fn syncs_at_session_end(&self) -> bool {
        self.sync.auto && self.capture.mode != Mode::Off
    }

    pub fn excludes_text(&self, text: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.is_match(text))
    }

    pub fn excludes_folder(&self, folder: &str) -> bool {
        self.folders.cover(Path::new(folder))
    }
}
