//! Claude Code's records as they are written. Most of their bytes are never needed, so large
//! fields stay unparsed until a caller asks for them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// So that a line of empty blocks cannot take fifty times its size in memory.
const MAX_BLOCKS: usize = 10_000;

/// A scalar of whatever type: a field that changes its type must not cost us the record.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    pub fn is_present(self) -> bool {
        self.0.is_some()
    }

    pub fn is_true(self) -> bool {
        self.0.is_some_and(|raw| raw.get() == "true")
    }

    /// Whether it is this string, which must need no escapes.
    pub fn is(self, text: &str) -> bool {
        let inner = self
            .0
            .and_then(|raw| raw.get().strip_prefix('"')?.strip_suffix('"'));
        inner == Some(text)
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let raw = self.0?.get();
        let inner = raw
            .strip_prefix('"')?
            .strip_suffix('"')
            .filter(|inner| !inner.is_empty())?;
        if inner.contains('\\') {
            self.parse::<String>().map(Cow::Owned)
        } else {
            Some(Cow::Borrowed(inner))
        }
    }

    pub fn parse<T: de::DeserializeOwned>(self) -> Option<T> {
        let raw = self.0?.get();
        serde_json::from_str(raw)
            .or_else(|_| serde_json::from_str(&crate::text::json::repair_surrogates(raw)))
            .ok()
    }

    pub fn object<T: Deserialize<'a> + Default>(self) -> T {
        let raw = self.0.map(RawValue::get).filter(|raw| raw.starts_with('{'));
        raw.and_then(|raw| serde_json::from_str(raw).ok())
            .unwrap_or_default()
    }

    pub fn list<T: Deserialize<'a>>(self) -> Vec<T> {
        let items = self.0.and_then(|raw| serde_json::from_str(raw.get()).ok());
        items.unwrap_or_default()
    }

    /// A string, or the text blocks of a list.
    pub fn joined(self) -> Cow<'a, str> {
        self.text().unwrap_or_else(|| {
            let blocks: Vec<Part> = self
                .0
                .and_then(|raw| serde_json::from_str(raw.get()).ok())
                .unwrap_or_default();
            blocks
                .iter()
                .filter_map(|block| block.text.text())
                .collect::<Vec<_>>()
                .join("\n")
                .into()
        })
    }

    /// The start of the field's JSON, for a look that does not pay for the whole.
    pub fn start(self, limit: usize) -> &'a str {
        self.0
            .map_or("", |raw| &raw.get()[..raw.get().floor_char_boundary(limit)])
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part<'a> {
    #[serde(borrow)]
    text: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Record<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub uuid: Field<'a>,
    pub parent_uuid: Field<'a>,
    pub session_id: Field<'a>,
    pub agent_id: Field<'a>,
    pub prompt_id: Field<'a>,
    pub prompt_source: Field<'a>,
    pub timestamp: Field<'a>,
    pub cwd: Field<'a>,
    pub version: Field<'a>,
    pub slug: Field<'a>,
    pub git_branch: Field<'a>,
    pub entrypoint: Field<'a>,
    pub forked_from: Field<'a>,
    pub origin: Field<'a>,
    pub is_sidechain: Field<'a>,
    pub is_meta: Field<'a>,
    pub is_compact_summary: Field<'a>,
    pub is_api_error_message: Field<'a>,
    pub message: Option<Body<'a>>,
    pub tool_use_result: Field<'a>,
    pub attachment: Field<'a>,
    pub subtype: Field<'a>,
    pub content: Field<'a>,
    pub ai_title: Field<'a>,
    pub custom_title: Field<'a>,
    pub summary: Field<'a>,
    pub leaf_uuid: Field<'a>,
    pub pr_url: Field<'a>,
}

/// Just the type, for a record whose other fields have a shape that [`Record`] refuses.
#[derive(Deserialize)]
pub struct Typed {
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Body<'a> {
    pub model: Field<'a>,
    pub content: Blocks<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: Cow<'a, str>,
    pub text: Option<String>,
    pub id: Field<'a>,
    pub name: Field<'a>,
    pub input: Field<'a>,
    pub tool_use_id: Field<'a>,
    pub content: Field<'a>,
    pub is_error: Field<'a>,
}

/// `message.content`. A bare string is one text block.
#[derive(Default)]
pub struct Blocks<'a>(pub Vec<Block<'a>>);

impl<'de: 'a, 'a> Deserialize<'de> for Blocks<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Vec<Block<'de>>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string or a list of blocks")
            }

            fn visit_unit<E>(self) -> Result<Self::Value, E> {
                Ok(Vec::new())
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(vec![Block {
                    kind: "text".into(),
                    text: Some(text.into()),
                    ..Block::default()
                }])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
                let mut blocks = Vec::new();
                while blocks.len() < MAX_BLOCKS {
                    match items.next_element()? {
                        Some(block) => blocks.push(block),
                        None => return Ok(blocks),
                    }
                }
                while items.next_element::<IgnoredAny>()?.is_some() {}
                Ok(blocks)
            }
        }

        deserializer.deserialize_any(Either).map(Blocks)
    }
}

impl<'a> Record<'a> {
    pub fn blocks(&self) -> &[Block<'a>] {
        self.message.as_ref().map_or(&[], |body| &body.content.0)
    }

    pub fn blocks_of(&self, kind: &str) -> impl Iterator<Item = &Block<'a>> {
        self.blocks().iter().filter(move |block| block.kind == kind)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.blocks_of("text")
            .filter_map(|block| block.text.as_deref())
            .filter(|text| !text.trim().is_empty())
    }

    pub fn has_only_images(&self) -> bool {
        let blocks = self.blocks();
        !blocks.is_empty() && blocks.iter().all(|block| block.kind == "image")
    }

    /// Some clients start a sub-agent only to fill the prompt cache.
    pub fn is_warm_up(&self) -> bool {
        self.texts().eq(["Warmup"])
    }

    /// Whether an assistant's record holds the client's words rather than the model's.
    pub fn is_made_by_client(&self) -> bool {
        let body = self.message.as_ref();
        self.is_api_error_message.is_true() || body.is_some_and(|body| body.model.is("<synthetic>"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Input<'a> {
    pub command: Field<'a>,
    pub file_path: Field<'a>,
    pub notebook_path: Field<'a>,
    pub description: Field<'a>,
    pub subagent_type: Field<'a>,
    pub prompt: Field<'a>,
    pub plan: Field<'a>,
    pub message: Field<'a>,
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub text: Field<'a>,
    pub content: Field<'a>,
    pub old_string: Field<'a>,
    pub new_string: Field<'a>,
    pub edits: Field<'a>,
    pub title: Field<'a>,
    pub body: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Attachment<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub prompt: Field<'a>,
    pub command_mode: Field<'a>,
    pub origin: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub kind: Option<String>,
}

/// The parts of `toolUseResult` that we take facts from.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Facts<'a> {
    #[serde(alias = "agent_id")]
    pub agent_id: Field<'a>,
    pub plan: Field<'a>,
    pub status: Field<'a>,
    pub prompt: Field<'a>,
    pub content: Field<'a>,
    pub git_operation: Value,
    pub questions: Vec<Question>,
    pub answers: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Question {
    pub question: String,
    pub options: Vec<Choice>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    pub label: String,
    pub description: String,
}
