//! What a name says about the value that goes with it.

use std::borrow::Cow;

use crate::text::range_in;

/// From the least telling to the most.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Name {
    /// A word such as `login`, which is often near a secret but does not name one.
    Hint,
    /// A word such as `key`, which names much else too.
    Ambiguous,
    /// Something that a machine made up.
    Secret,
    /// Something that a person may have made up.
    Password,
}

/// Chinese, Japanese and Korean put no spaces around these, and Russian inflects them.
#[rustfmt::skip]
const STEMS: [(&str, Name); 15] = [
    ("密码", Name::Password), ("密碼", Name::Password), ("口令", Name::Password),
    ("パスワード", Name::Password), ("비밀번호", Name::Password), ("парол", Name::Password),
    ("contraseña", Name::Password), ("hasło", Name::Password), ("密钥", Name::Secret),
    ("秘钥", Name::Secret), ("令牌", Name::Secret), ("トークン", Name::Secret),
    ("토큰", Name::Secret), ("токен", Name::Secret), ("ключ", Name::Ambiguous),
];

/// A word in lower case, after its offset.
pub type Word<'a> = (usize, Cow<'a, str>);

/// The words of prose and of names in any style. Digits only separate them.
pub fn words(text: &str) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphabetic()) {
        let offset = range_in(text, run).start;
        let bytes = run.as_bytes();
        let mut start = 0;
        for end in 1..=bytes.len() {
            if end == bytes.len() || starts_camel_word(bytes, end) {
                let mut word = Cow::Borrowed(&run[start..end]);
                if !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
                    word = word.to_lowercase().into();
                }
                words.push((offset + start, word));
                start = end;
            }
        }
    }
    words
}

pub fn starts_camel_word(bytes: &[u8], at: usize) -> bool {
    let is_before_lowercase = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
    bytes[at].is_ascii_uppercase() && (bytes[at - 1].is_ascii_lowercase() || is_before_lowercase)
}

/// What a word names, given the word before it.
pub fn of_word(previous: &str, word: &str) -> Option<Name> {
    if !word.is_ascii() {
        let found = STEMS.iter().find(|(stem, _)| word.contains(stem));
        return found.map(|(_, name)| *name);
    }
    let singular = word.strip_suffix('s').unwrap_or(word);
    if let Some(glued) = singular.strip_suffix("key") {
        return of_key(if glued.is_empty() { previous } else { glued });
    }
    let ends_with = |endings: &[&str]| endings.iter().any(|end| singular.ends_with(end));
    let name = match word {
        "bypass" | "compass" | "surpass" | "subpass" | "oldpwd" => return None,
        "pw" | "psk" | "passcode" | "passwort" | "kennwort" | "senha" | "wachtwoord" => {
            Name::Password
        }
        "login" if previous == "vault" => Name::Secret,
        "passe" if previous == "de" => Name::Password,
        "string" if previous == "secure" => Name::Password,
        "code" if matches!(previous, "recovery" | "backup" | "access") => Name::Ambiguous,
        _ if word.ends_with("pass") || ends_with(&["password", "passwd", "passphrase", "pwd"]) => {
            Name::Password
        }
        "token" if matches!(previous, "page" | "next" | "continuation" | "cancel") => return None,
        "authorization" | "bearer" | "pat" | "pepper" | "creds" => Name::Secret,
        _ if ends_with(&["secret", "token", "credential"]) => Name::Secret,
        "auth" | "auths" | "salt" | "cookie" | "sid" | "phpsessid" | "jsessionid" | "appid"
        | "license" | "licence" | "jwt" | "hmac" | "totp" | "dsn" | "seed" => Name::Ambiguous,
        "login" | "admin" | "root" | "user" | "username" | "sign" | "verify" | "encrypt"
        | "decrypt" | "cipher" | "fernet" | "authenticate" | "connect" | "connection"
        | "client" | "stripe" | "openai" | "anthropic" | "twilio" => Name::Hint,
        _ => return None,
    };
    Some(name)
}

fn of_key(qualifier: &str) -> Option<Name> {
    match qualifier {
        "api" | "access" | "account" | "app" | "auth" | "client" | "encryption" | "license"
        | "master" | "private" | "role" | "secret" | "signing" | "subscription" | "shared" => {
            Some(Name::Secret)
        }
        "public" | "pub" | "publishable" | "primary" | "foreign" | "cache" | "sort" | "row"
        | "partition" | "idempotency" | "object" | "query" | "routing" | "host" | "hot" | "mon"
        | "dedup" | "dedupe" | "lookup" | "unique" => None,
        _ => Some(Name::Ambiguous),
    }
}

/// Whether a word makes a name stand for something about a secret, as in `token_url`, or says
/// that a value is an identifier.
#[rustfmt::skip]
pub fn is_harmless(word: &str) -> bool {
    matches!(
        word.strip_suffix('s').unwrap_or(word),
        "id" | "uuid" | "guid" | "name" | "file" | "path" | "dir" | "url" | "uri" | "endpoint"
            | "hash" | "sha" | "digest" | "checksum" | "integrity" | "fingerprint" | "commit"
            | "revision" | "branch" | "version" | "ref" | "arn" | "type" | "count" | "length"
            | "limit" | "prefix" | "label" | "field" | "error" | "policy" | "pattern" | "regex"
            | "ttl" | "expiry" | "expire" | "at" | "agent" | "checkpoint" | "model" | "method"
    )
}

/// What a variable or setting names, and whether the telling word is its last.
pub fn of_identifier(identifier: &str) -> Option<(Name, bool)> {
    let words = words(identifier);
    for (index, (_, word)) in words.iter().enumerate().rev() {
        let previous = index.checked_sub(1).map_or("", |before| &words[before].1);
        if is_harmless(word) {
            return None;
        }
        // A test may pass, and `max_tokens` is a number.
        if word == "tokens" || (word == "pass" && previous.is_empty()) {
            return Some((Name::Ambiguous, false));
        }
        if let Some(name) = of_word(previous, word).filter(|name| *name > Name::Hint) {
            return Some((name, index + 1 == words.len()));
        }
    }
    None
}
