//! A repository's address, apart from the secrets in it.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::redact::{MASK, redact};
use crate::{paths, platform};

/// A user name of this length is a token.
const TOKEN_LENGTH: usize = 32;

pub struct Address {
    /// This is what is remembered, shown and logged.
    pub url: String,
    /// The address as it was given, if that had a password or token.
    with_secrets: Option<String>,
    secrets: Vec<String>,
}

impl Address {
    pub fn parse(given: &str) -> Result<Self> {
        ensure!(
            !given.is_empty() && !given.starts_with('-') && !given.contains(char::is_control),
            "that is no repository's address; give a URL or a folder, as `git clone` takes them"
        );
        let Some((scheme, rest)) = given.split_once("://") else {
            return Ok(Self::remembered(&without_scheme(given)?));
        };
        let mut secrets = Vec::new();
        let mut url = format!("{scheme}://");
        let mut place = rest;
        if let Some((login, after)) = split_login(rest) {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            let is_token = user.len() >= TOKEN_LENGTH || redact(user) != user;
            if is_token && scheme != "ssh" {
                secrets.push(user);
            } else if !user.is_empty() {
                url += &format!("{user}@");
            }
            secrets.push(password);
            place = after;
        }
        if scheme.starts_with("http")
            && let Some((before, query)) = place.split_once('?')
        {
            secrets.push(query);
            place = before;
        }
        url += place;
        secrets.retain(|secret| !secret.is_empty());
        Ok(Self {
            url,
            with_secrets: (!secrets.is_empty()).then(|| given.into()),
            secrets: secrets.into_iter().map(String::from).collect(),
        })
    }

    pub fn remembered(url: &str) -> Self {
        Self {
            url: url.into(),
            with_secrets: None,
            secrets: Vec::new(),
        }
    }

    pub fn with_secrets(&self) -> Option<&str> {
        self.with_secrets.as_deref()
    }

    /// What git said, without the secrets.
    pub fn conceal(&self, text: &str) -> String {
        let mut text = text.to_string();
        for secret in &self.secrets {
            text = text.replace(secret, MASK);
        }
        redact(&text)
    }
}

/// Splits `user:password@host/path` at the `@`, also where the password has an unescaped `/`.
fn split_login(rest: &str) -> Option<(&str, &str)> {
    let authority = rest.split('/').next()?;
    if let Some(at) = authority.rfind('@') {
        return Some((&rest[..at], &rest[at + 1..]));
    }
    let (_, port) = authority.rsplit_once(':')?;
    let is_port = port.parse::<u16>().is_ok() || authority.ends_with(']');
    if is_port { None } else { rest.rsplit_once('@') }
}

/// `host:path` stays as it is. A folder becomes absolute, since later syncs run elsewhere.
fn without_scheme(given: &str) -> Result<String> {
    let first_part = given.split(['/', '\\']).next().unwrap_or(given);
    if first_part.contains(':') && !Path::new(given).is_absolute() {
        let has_password = first_part
            .split_once('@')
            .is_some_and(|(login, host)| login.contains(':') && host.contains(':'));
        ensure!(
            !has_password,
            "ssh takes no password in an address; give it as USER@HOST:PATH"
        );
        return Ok(given.into());
    }
    let folder = std::path::absolute(paths::expand_home(given))?;
    let folder = platform::real_path(&folder).unwrap_or(folder);
    Ok(folder.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_kept_apart() {
        let token = "0123456789abcdef0123456789abcdef01234567";
        for (given, url) in [
            ("https://me:p@ss@h.test/m.git", "https://me@h.test/m.git"),
            ("https://me:pa/ss@h.test/m.git", "https://me@h.test/m.git"),
            ("https://h.test/m.git?token=abc", "https://h.test/m.git"),
            (&format!("https://{token}@h.test/m"), "https://h.test/m"),
            ("https://h.test:8443/@me/m", "https://h.test:8443/@me/m"),
            ("ssh://git@h.test:22/m.git", "ssh://git@h.test:22/m.git"),
            ("git@h.test:me/m.git", "git@h.test:me/m.git"),
        ] {
            let address = Address::parse(given).unwrap();
            assert_eq!(address.url, url);
            assert_eq!(address.with_secrets().is_some(), given != url);
        }
    }
}
