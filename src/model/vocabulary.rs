//! Narrows a tokenizer to one text.
//!
//! Indexing a whole vocabulary takes longer than loading the weights: over a second for the
//! multilingual model. A token can only be chosen if it occurs in the text, so a tokenizer without
//! the others splits that text in the same way.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use tokenizers::normalizers::NormalizerWrapper;
use tokenizers::{NormalizedString, Normalizer};

/// How WordPiece marks a token within a word, and Unigram one that starts a word.
const MARKERS: [&str; 2] = ["##", "▁"];

type Object<'a> = BTreeMap<&'a str, &'a RawValue>;

#[derive(Deserialize)]
struct AddedToken {
    content: String,
}

/// Both are the content of a `tokenizer.json`. The tokens keep their ids.
pub fn narrow(tokenizer: &[u8], text: &str) -> Result<Vec<u8>> {
    let mut root: Object = serde_json::from_slice(tokenizer)?;
    let added: Vec<AddedToken> = parse(&root, "added_tokens")?;
    let text = normalise(&parse(&root, "normalizer")?, text)?;
    let is_needed = |token: &str| {
        let bare = MARKERS.iter().find_map(|marker| token.strip_prefix(marker));
        text.contains(bare.unwrap_or(token)) || added.iter().any(|added| added.content == token)
    };

    let mut model: Object = serde_json::from_str(field(&root, "model")?)?;
    let vocabulary = field(&model, "vocab")?;
    let narrowed = if vocabulary.starts_with('[') {
        narrow_unigram(vocabulary, is_needed)?
    } else {
        let mut ids: HashMap<String, u32> = serde_json::from_str(vocabulary)?;
        ids.retain(|token, _| is_needed(token));
        to_raw_value(&ids)?
    };
    model.insert("vocab", &narrowed);
    let model = to_raw_value(&model)?;
    root.insert("model", &model);
    Ok(serde_json::to_vec(&root)?)
}

/// A token's id is its place in the list, so one that is not needed is blanked, not removed.
fn narrow_unigram(vocabulary: &str, is_needed: impl Fn(&str) -> bool) -> Result<Box<RawValue>> {
    let mut scored: Vec<(String, &RawValue)> = serde_json::from_str(vocabulary)?;
    for (token, _) in &mut scored {
        if !is_needed(token) {
            token.clear();
        }
    }
    Ok(to_raw_value(&scored)?)
}

fn normalise(normaliser: &NormalizerWrapper, text: &str) -> Result<String> {
    let mut text = NormalizedString::from(text);
    normaliser
        .normalize(&mut text)
        .map_err(|error| anyhow!("{error}"))?;
    Ok(text.get().to_string())
}

fn field<'a>(object: &Object<'a>, name: &str) -> Result<&'a str> {
    let value = object.get(name);
    Ok(value
        .with_context(|| format!("no {name} in its tokenizer"))?
        .get())
}

fn parse<T: DeserializeOwned>(object: &Object, name: &str) -> Result<T> {
    Ok(serde_json::from_str(field(object, name)?)?)
}
