//! One page that holds its data, its style and its script, and asks nothing of the network.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use crate::domain::{Id, time};
use crate::recall::tree;
use crate::store::Store;

const PAGE: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
/// One script, since a page without a server cannot load modules.
const SCRIPT: &str = concat!(
    include_str!("page/common.js"),
    include_str!("page/search.js"),
    include_str!("page/state.js"),
    include_str!("page/markdown.js"),
    include_str!("page/entries.js"),
    include_str!("page/sessions.js"),
    include_str!("page/chart.js"),
    include_str!("page/controls.js"),
    include_str!("page/start.js"),
);

/// The fields of an entry that the page shows.
#[rustfmt::skip]
const FIELDS: [&str; 20] = [
    "id", "kind", "type", "title", "text", "project", "topics", "files", "decisions", "commits", "created_at", "role",
    "session_id", "agent", "pinned", "model", "replaced_by", "may_replace", "may_be_replaced_by", "sighting_count",
];

/// JSON that is safe inside a script element: without `<`, no stored text can end it.
fn embedded(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?.replace('<', "\\u003c"))
}

pub fn write(store: &Store, ids: &[Id], out: &mut impl Write) -> Result<()> {
    let page = PAGE
        .replace("/*STYLE*/", STYLE)
        .replace("/*SCRIPT*/", SCRIPT);
    let (before, after) = page
        .split_once("/*DATA*/")
        .context("the page has no place for its data")?;
    write!(
        out,
        "{before}{{\"exported_at\":\"{}\",\"entries\":[",
        time::iso(time::now())
    )?;
    let (mut sessions, mut separator) = (BTreeSet::new(), "");
    for id in ids {
        let Some(entry) = store
            .entry(*id)?
            .filter(|entry| entry.merged_into.is_none())
        else {
            continue;
        };
        sessions.extend(entry.session_id.clone());
        let Value::Object(mut fields) = serde_json::to_value(&entry)? else {
            continue;
        };
        fields.retain(|name, value| {
            FIELDS.contains(&name.as_str())
                && !value.is_null()
                && *value != false
                && value.as_array().is_none_or(|list| !list.is_empty())
        });
        write!(
            out,
            "{}{}",
            std::mem::replace(&mut separator, ",\n"),
            embedded(&fields)?
        )?;
    }
    // A tree quotes prompts and replies, which must not get out if the filters leave the dialogue out.
    let included: BTreeSet<Id> = ids.iter().copied().collect();
    let trees = sessions
        .iter()
        .map(|session| tree::of_session(store, session, &|id| included.contains(&id)));
    Ok(write!(
        out,
        "],\"sessions\":{}}}{after}",
        embedded(&trees.collect::<Result<Vec<_>>>()?)?
    )?)
}
