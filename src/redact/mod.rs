//! Masks secrets. Every way into the store, the log and the spool passes through here.

mod assigned;
mod checks;
mod names;
mod nearby;
mod rules;
mod seed_phrase;
mod values;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

use crate::text;
use rules::{RULES, Rule};

pub const MASK: &str = "[REDACTED]";

/// How many characters past a cut are read, to see the whole of a secret that straddles it.
const CUT_MARGIN: usize = 4096;
/// More passes than words fit between a name and its value.
const MAX_PASSES: usize = 10;
const SLOT_BITS: u32 = 12;

/// For each hash of three bytes, a bit for each rule that has a trigger starting so. It is made at
/// compile time: building an automaton, let alone every pattern, would cost a hook too much.
static TRIGGERS: [u32; 1 << SLOT_BITS] = {
    let mut table = [0; 1 << SLOT_BITS];
    let mut rule = 0;
    while rule < RULES.len() {
        let mut triggers = RULES[rule].triggers;
        while let [first, rest @ ..] = triggers {
            table[slot(first.as_bytes())] |= 1 << rule;
            triggers = rest;
        }
        rule += 1;
    }
    table
};

/// A Fibonacci hash of the first three bytes, in any case.
const fn slot(start: &[u8]) -> usize {
    const ASCII_CASE_BITS: u32 = 0x20_2020;
    const GOLDEN_RATIO: u32 = 0x9E37_79B1;
    let caseless = u32::from_le_bytes([start[0], start[1], start[2], 0]) | ASCII_CASE_BITS;
    (caseless.wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - SLOT_BITS)) as usize
}

/// A bit for each rule whose pattern is worth trying.
fn triggered(text: &[u8]) -> u32 {
    let mut found = 0;
    for (at, start) in text.windows(3).enumerate() {
        let mut rules = TRIGGERS[slot(start)] & !found;
        while rules != 0 {
            let index = rules.trailing_zeros();
            if starts_with_trigger(&text[at..], &RULES[index as usize]) {
                found |= 1 << index;
            }
            // Clears the lowest bit.
            rules &= rules - 1;
        }
    }
    found
}

fn starts_with_trigger(text: &[u8], rule: &Rule) -> bool {
    rule.triggers.iter().any(|trigger| {
        let Some((word, rest)) = text.split_at_checked(trigger.len()) else {
            return false;
        };
        word.eq_ignore_ascii_case(trigger.as_bytes()) && (rule.follows)(rest)
    })
}

fn pattern(index: usize) -> &'static Regex {
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    // ASCII mode compiles a hundred times faster than Unicode mode.
    let compile = || {
        RegexBuilder::new(RULES[index].pattern)
            .unicode(false)
            .build()
    };
    COMPILED[index].get_or_init(|| compile().expect("a test compiles every rule"))
}

pub fn redact(text: &str) -> String {
    let mut text = text.to_string();
    // Each record has several of these, and without a name beside it none is a secret.
    if values::is_uuid(&text) {
        return text;
    }
    // A mask can bring a name nearer to a second value, and redacting twice must change nothing.
    for _ in 0..MAX_PASSES {
        let public = text::replace_elements(&text, "private", MASK, true);
        let masked = mask(&public).map_or(public, Cow::Owned);
        if masked == text {
            break;
        }
        text = masked.into_owned();
    }
    text
}

/// The redacted start of a text. A secret that straddles the cut is still recognised.
pub fn redact_clipped(text: &str, limit: usize) -> String {
    text::clip(&redact(text::head(text, limit + CUT_MARGIN)), limit)
}

/// Redacts every string in it, and returns whether any has changed.
pub fn redact_strings(json: &mut Value) -> bool {
    let mut has_changed = false;
    match json {
        Value::String(text) => {
            let clean = redact(text);
            has_changed = clean != *text;
            *text = clean;
        }
        Value::Array(items) => {
            for item in items {
                has_changed |= redact_strings(item);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                has_changed |= redact_strings(field);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    has_changed
}

/// Returns `None` if there is no secret.
fn mask(text: &str) -> Option<String> {
    let triggered = triggered(text.as_bytes());
    let mut spans = Vec::new();
    for index in 0..RULES.len() {
        if triggered & (1 << index) != 0 {
            find_secrets(index, text, &mut spans);
        }
    }
    assigned::find(text, &mut spans);
    nearby::find(text, &mut spans);
    seed_phrase::find(text, &mut spans);
    if spans.is_empty() {
        return None;
    }
    spans.sort_by_key(|span| span.start);
    let mut masked = String::new();
    let mut copied = 0;
    for span in spans {
        if span.start >= copied {
            masked.extend([&text[copied..span.start], MASK]);
        }
        copied = copied.max(span.end);
    }
    Some(masked + &text[copied..])
}

/// Adds the span of each secret that `RULES[index]` finds.
fn find_secrets(index: usize, text: &str, spans: &mut Vec<Range<usize>>) {
    for captures in pattern(index).captures_iter(text.as_bytes()) {
        let Some(secret) = captures.iter().flatten().last() else {
            continue;
        };
        let span = text.floor_char_boundary(secret.start())..text.ceil_char_boundary(secret.end());
        let lead = &text[text.floor_char_boundary(captures.get_match().start())..span.start];
        if (RULES[index].confirm)(lead, &text[span.clone()]) {
            spans.push(span);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Samples are assembled here, so that no secret scanner mistakes this file for a leak.
    fn filler(length: usize) -> String {
        "a1B2c3D4e5F6g7H8".chars().cycle().take(length).collect()
    }

    #[test]
    fn every_rule_compiles() {
        for index in 0..RULES.len() {
            assert!(!pattern(index).is_match(b"an ordinary sentence"));
        }
    }

    #[test]
    fn every_rule_masks_its_sample() {
        let mixed = filler(16);
        let digits = "1234567890123456";
        for (index, rule) in RULES.iter().enumerate() {
            let name = rule.name;
            let sample = rule.sample.replace('§', &mixed).replace('№', digits);
            assert!(triggered(sample.as_bytes()) & (1 << index) != 0, "{name}");

            let mut spans = Vec::new();
            find_secrets(index, &sample, &mut spans);
            assert_eq!(spans.len(), 1, "{name}");
            let rest = sample.replace(&sample[spans[0].clone()], "");
            assert!(!rest.contains(&mixed) && !rest.contains(digits), "{name}");
        }
    }

    #[test]
    fn masks_provider_tokens() {
        #[rustfmt::skip]
        let samples = [
            ("sk-ant-api03-", 90), ("sk-proj-", 60), ("sk-", 48), ("sk_live_", 24),
            ("rk_test_", 24), ("whsec_", 32), ("ghp_", 36), ("ghs_", 36), ("github_pat_", 82),
            ("glpat-", 20), ("xoxb-1234567890-", 24), ("xapp-1-", 40), ("AIza", 35), ("ya29.", 60),
            ("GOCSPX-", 28), ("hf_", 34), ("npm_", 36), ("pypi-AgE", 60), ("gsk_", 52),
            ("xai-", 80), ("r8_", 37), ("pplx-", 48), ("dop_v1_", 64), ("shpat_", 32),
            ("lin_api_", 40), ("sbp_", 40), ("hvs.", 30), ("SG.a1B2c3D4e5F6g7H8a1B2c3.", 43),
            ("AGE-SECRET-KEY-1", 58),
        ];
        for (prefix, length) in samples {
            let text = format!("use {prefix}{} for 数据", filler(length));
            assert_eq!(redact(&text), "use [REDACTED] for 数据", "{prefix}");
        }
        assert_eq!(
            redact(&format!("id AKIA{}.", filler(16).to_uppercase())),
            "id [REDACTED]."
        );
        assert_eq!(
            redact(&format!("eyJ{0}.eyJ{0}.{0} ok", filler(20))),
            "[REDACTED] ok"
        );
    }

    #[test]
    fn masks_only_the_secret() {
        let key = format!(
            "-----BEGIN RSA {0} KEY-----\n{1}\n{1}\n",
            "PRIVATE",
            filler(64)
        );
        for (text, expected) in [
            (
                "postgres://app:hunter2@db/shop",
                "postgres://app:[REDACTED]@db/shop",
            ),
            ("redis://:p@ss@cache:6379", "redis://:[REDACTED]@cache:6379"),
            ("DB_PASSWORD=hunter2 ./run", "DB_PASSWORD=[REDACTED] ./run"),
            ("password=swordfish", "password=[REDACTED]"),
            ("password: swordfish", "password: [REDACTED]"),
            (
                r#"{"apiKey": "correct horse", "a": 1}"#,
                r#"{"apiKey": "[REDACTED]", "a": 1}"#,
            ),
            (
                "aws_secret_access_key = wJalr/K7MDENG+bPx",
                "aws_secret_access_key = [REDACTED]",
            ),
            (
                "mysql --password s3cretpw shop",
                "mysql --password [REDACTED] shop",
            ),
            (
                "curl -u admin:s3cretpw host",
                "curl -u admin:[REDACTED] host",
            ),
            ("my password is Tr0ub4dor", "my password is [REDACTED]"),
            (
                "Authorization: Bearer abcdef0123456789abcd",
                "Authorization: Bearer [REDACTED]",
            ),
            (
                "a <PRIVATE>b\nc</private> d <private>e",
                "a [REDACTED] d [REDACTED]",
            ),
            (
                &format!("x {key}-----END RSA PRIVATE KEY----- y"),
                "x [REDACTED] y",
            ),
            (&format!("{key}and so on"), "[REDACTED]\nand so on"),
        ] {
            assert_eq!(redact(text), expected);
            assert_eq!(redact(expected), expected);
        }
    }

    #[test]
    fn masks_secrets_in_code_settings_and_commands() {
        #[rustfmt::skip]
        let forms = [
            "const password: string = \"§\"", "let api_key: &str = \"§\";",
            "os.environ[\"API_KEY\"] = \"§\"", "OPENAI_KEY=§", "define(\"DB_PASSWORD\", \"§\");",
            "- name: DB_PASSWORD\n  value: §", "<password>§</password>",
            "aws configure set aws_secret_access_key §", "docker login -u me -p § host",
            "sshpass -p § ssh host", "redis-cli -h cache -a § ping",
            "CREATE USER a WITH PASSWORD '§'", "IDENTIFIED BY '§'", "login me password §",
        ];
        for form in forms {
            assert_eq!(
                redact(&form.replace('§', &filler(16))),
                form.replace('§', MASK)
            );
        }
        assert_eq!(redact("DB_PASSWORD=Summer.time"), "DB_PASSWORD=[REDACTED]");
        assert_eq!(
            redact(&format!("Cookie: session={}; a=b", filler(16))),
            "Cookie: [REDACTED]"
        );
        assert_eq!(
            redact("`<private>` hides <private>this</private>"),
            "`[REDACTED]"
        );
    }

    #[test]
    fn leaves_talk_about_secrets_alone() {
        for text in [
            "max_tokens: 4096 and token_count = 12345678",
            "Wrap secrets in `<private>` tags, with PWD=/home/me and the token base64-encoded.",
            "PRIMARY_KEY = \"user_id2\" and the password argon2id hash",
            "password: string; token = getToken(); secret: process.env.SECRET",
            "API_KEY=$API_KEY or TOKEN=<your token> or password=${PASSWORD}",
            "The password is hashed, and the token: expired tokens are refused.",
            "if token == expected_value, see https://example.com:8080/a@b",
            "task-runner-configuration-for-the-build and commit \
             3f2a9c1d3f2a9c1d3f2a9c1d3f2a9c1d3f2a9c1d",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
