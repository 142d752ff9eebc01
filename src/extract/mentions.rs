//! The files and identifiers that a text names.

use crate::domain::extend_unique;

const MAX_FILES: usize = 20;
const MAX_PATH_BYTES: usize = 200;
const MAX_SCANNED_CHARS: usize = 20_000;

#[rustfmt::skip]
fn is_extension(extension: &str) -> bool {
    matches!(extension,
        "rs" | "py" | "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "go" | "rb" | "java" | "kt"
        | "swift" | "c" | "h" | "cc" | "cpp" | "hpp" | "cs" | "php" | "scala" | "ex" | "exs"
        | "lua" | "sh" | "ps1" | "sql" | "html" | "css" | "scss" | "vue" | "svelte" | "md" | "mdx"
        | "rst" | "txt" | "json" | "toml" | "yaml" | "yml" | "xml" | "ini" | "cfg" | "conf"
        | "lock" | "proto" | "tf" | "ipynb" | "gradle" | "dart" | "zig")
}

fn is_in_path(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '/' | '.' | '_' | '-' | '@' | '~')
}

fn as_path(token: &str) -> Option<&str> {
    let path = token
        .trim_start_matches('@')
        .trim_start_matches("./")
        .trim_end_matches('.');
    let (stem, extension) = path.rsplit_once('.')?;
    // Node.js and Next.js are not files.
    let is_product = extension == "js"
        && !stem.contains('/')
        && (stem.starts_with(char::is_uppercase) || stem == "node");
    let is_url = path.starts_with("//");
    let is_file = is_extension(extension)
        && stem.len() > 1
        && path.len() < MAX_PATH_BYTES
        && !stem.ends_with('/');
    if !is_file || is_product || is_url {
        return None;
    }
    Some(path)
}

/// Whether `path` is `tail` or ends with it at a folder's edge.
pub fn ends_with_path(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail)
        .is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}

/// The files named in the text. A short or absolute name is completed from the `known` files.
pub fn files(text: &str, known: &[String]) -> Vec<String> {
    let tokens = crate::text::head(text, MAX_SCANNED_CHARS)
        .split(|c: char| !is_in_path(c))
        .filter(|token| token.bytes().any(|byte| byte == b'.'));
    let complete = |path: &str| {
        let same = known.iter().find(|file| {
            ends_with_path(file, path) || (path.starts_with('/') && ends_with_path(path, file))
        });
        same.cloned().unwrap_or_else(|| path.into())
    };
    let mut files = Vec::new();
    extend_unique(
        &mut files,
        tokens.filter_map(as_path).take(5 * MAX_FILES).map(complete),
    );
    files.truncate(MAX_FILES);
    files
}

/// Whether the text has code, a path or an identifier in it.
pub fn names_code(text: &str) -> bool {
    let is_identifier = |token: &str| {
        let joins = |pair: &[u8]| {
            pair[0].is_ascii_lowercase() && (pair[1].is_ascii_uppercase() || pair[1] == b'_')
        };
        token.as_bytes().windows(2).any(joins)
            || token.contains("()")
            || as_path(token.trim_end_matches([',', ':', ')'])).is_some()
    };
    text.contains('`') || text.split_whitespace().any(is_identifier)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_files_but_not_products_or_links() {
        let text =
            "See `db.rs:12`, @docs/plan.md and https://x.dev/a.html, e.g. with Node.js 1.10.";
        assert_eq!(
            files(text, &["src/db.rs".into()]),
            ["src/db.rs", "docs/plan.md"]
        );
    }
}
