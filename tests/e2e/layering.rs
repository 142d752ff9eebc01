//! The source keeps the layout that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::support::*;

/// From the top. A module may name only those of lower layers.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["browse", "mcp", "hook"],
    &["edge", "doctor"],
    &["worker"],
    &["share"],
    &["curate", "recall"],
    &["capture"],
    &["app"],
    &["host"],
    &["store"],
    &["transcript"],
    &["extract", "model"],
    &["config", "project", "log"],
    &["redact", "paths"],
    &["platform"],
    &["domain"],
    &["text"],
];
const OUTSIDE_THE_LAYERS: [&str; 2] = ["main.rs", "build.rs"];

/// Comments and literals are found in one pass, because each can hold the other's opening.
static COMMENT_OR_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        r"//[^\n]*",
        r"/\*.*?\*/",
        r####"\bb?r###".*?"###"####,
        r###"\bb?r##".*?"##"###,
        r##"\bb?r#".*?"#"##,
        r#"\bb?r".*?""#,
        r#""(?:\\.|[^"\\])*""#,
        r"'(?:\\.[^']*|[^'\\])'",
    ];
    Regex::new(&format!("(?s){}", alternatives.join("|"))).unwrap()
});
static TEST_MODULE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub\S*\s+)?mod\s+(\w+)\s*([;{])").unwrap()
});

/// A file without its comments and test modules.
struct Source {
    /// Relative to `src`.
    path: String,
    /// Such as `["host", "claude"]` for `host/claude/mod.rs`.
    module: Vec<String>,
    text: String,
    /// The text without its literals.
    code: String,
    /// The test modules that it declares and that have files of their own.
    test_modules: Vec<Vec<String>>,
}

impl Source {
    fn parse(path: &str, content: &str) -> Self {
        let stem = path.trim_end_matches(".rs").trim_end_matches("/mod");
        let module: Vec<String> = stem.split('/').map(String::from).collect();
        let mut text = content.to_string();
        let mut code = content.to_string();
        for found in COMMENT_OR_LITERAL.find_iter(content) {
            blank(&mut code, found.range());
            if found.as_str().starts_with('/') {
                blank(&mut text, found.range());
            }
        }

        let mut test_modules = Vec::new();
        for found in TEST_MODULE.captures_iter(&code.clone()) {
            if &found[2] == ";" {
                test_modules.push([&module[..], &[found[1].to_string()]].concat());
            } else {
                let start = found.get(0).unwrap().end();
                let body = start..start + inside_braces(&code[start..]).len();
                blank(&mut code, body.clone());
                blank(&mut text, body);
            }
        }
        Self {
            path: path.into(),
            module,
            text,
            code,
            test_modules,
        }
    }

    /// The first segment of each path that follows `prefix`, also within a `{…}` group.
    fn names_after(&self, prefix: &str) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        for (at, _) in self.code.match_indices(prefix) {
            let rest = &self.code[at + prefix.len()..];
            let Some(group) = rest.strip_prefix('{') else {
                names.insert(first_word(rest));
                continue;
            };
            let mut depth = 0;
            let is_outer_comma = |character| {
                depth += nesting(character);
                character == ',' && depth == 0
            };
            names.extend(inside_braces(group).split(is_outer_comma).map(first_word));
        }
        names.remove("");
        names
    }
}

/// Keeps every offset as it was.
fn blank(text: &mut String, range: Range<usize>) {
    let spaces = " ".repeat(range.len());
    text.replace_range(range, &spaces);
}

fn nesting(character: char) -> i32 {
    match character {
        '{' => 1,
        '}' => -1,
        _ => 0,
    }
}

/// `code` starts just after an opening brace.
fn inside_braces(code: &str) -> &str {
    let mut depth = 1;
    for (at, character) in code.char_indices() {
        depth += nesting(character);
        if depth == 0 {
            return &code[..at];
        }
    }
    code
}

fn first_word(code: &str) -> &str {
    let ends_word = |character: char| !character.is_alphanumeric() && character != '_';
    code.trim_start().split(ends_word).next().unwrap()
}

static SOURCES: LazyLock<Vec<Source>> = LazyLock::new(|| {
    let root = in_repository("src");
    let mut sources = Vec::new();
    for file in files_under(&root) {
        let path = file.strip_prefix(&root).unwrap().to_str().unwrap();
        if path.ends_with(".rs") && !OUTSIDE_THE_LAYERS.contains(&path) {
            sources.push(Source::parse(path, &read(&file)));
        }
    }
    let test_modules: Vec<_> = sources
        .iter()
        .flat_map(|source| source.test_modules.clone())
        .collect();
    sources.retain(|source| {
        !test_modules
            .iter()
            .any(|test| source.module.starts_with(test))
    });
    sources
});

/// Counted from the top.
fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

#[track_caller]
fn assert_none(rule: &str, offences: &[String]) {
    assert!(offences.is_empty(), "{rule}:\n{}", offences.join("\n"));
}

#[test]
fn every_module_has_a_layer() {
    let found: BTreeSet<&str> = SOURCES.iter().map(|source| &*source.module[0]).collect();
    let listed: BTreeSet<&str> = LAYERS.concat().into_iter().collect();
    assert_eq!(found, listed);
}

#[test]
fn a_module_names_only_lower_layers() {
    let mut offences = Vec::new();
    for source in SOURCES.iter() {
        let own = &source.module[0];
        for named in source.names_after("crate::") {
            if named != own
                && let (Some(own_layer), Some(named_layer)) = (layer(own), layer(named))
                && named_layer <= own_layer
            {
                offences.push(format!("{} names {named}", source.path));
            }
        }
    }
    assert_none("imports must point downwards", &offences);
}

#[test]
fn siblings_import_each_other_in_no_cycle() {
    let mut imports: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for source in SOURCES.iter() {
        let parent = source.module[..source.module.len() - 1].join("/");
        let names = source.names_after("use super::");
        let siblings = names.iter().map(|name| format!("{parent}/{name}"));
        imports.insert(source.module.join("/"), siblings.collect());
    }

    let mut offences = Vec::new();
    for (start, direct) in &imports {
        let mut reached = BTreeSet::new();
        let mut pending: Vec<&String> = direct.iter().collect();
        while let Some(module) = pending.pop() {
            if reached.insert(module)
                && let Some(further) = imports.get(module)
            {
                pending.extend(further);
            }
        }
        if reached.contains(start) {
            offences.push(start.clone());
        }
    }
    assert_none("these are part of a cycle", &offences);
}

fn files_with(word: &str, is_allowed: impl Fn(&str) -> bool) -> Vec<String> {
    SOURCES
        .iter()
        .filter(|source| source.text.contains(word) && !is_allowed(&source.path))
        .map(|source| source.path.clone())
        .collect()
}

#[test]
fn only_the_store_knows_sqlite() {
    let offences = files_with("rusqlite", |path| path.starts_with("store/"));
    assert_none("rusqlite belongs in store/", &offences);
}

#[test]
fn only_its_host_knows_the_variables_of_claude_code() {
    let is_allowed = |path: &str| path.starts_with("host/claude/") || path.contains("claude_mem");
    let offences = files_with("\"CLAUDE_", is_allowed);
    assert_none("CLAUDE_ variables belong in host/claude/", &offences);
}

#[test]
fn groups_count_but_comments_literals_and_tests_do_not() {
    let content = r#"
        use crate::{app, store::{Store, Tx}, text::{self, hash}};
        // crate::cli
        fn f<'a>(_: &'a str) { crate::log::write('"', "// crate::mcp {"); }
        #[cfg(test)]
        mod tests { use crate::hook; fn g() { '}'; crate::doctor::run() } }
        use crate::paths;
    "#;
    let source = Source::parse("example.rs", content);
    let expected = BTreeSet::from(["app", "log", "paths", "store", "text"]);
    assert_eq!(source.names_after("crate::"), expected);
}
