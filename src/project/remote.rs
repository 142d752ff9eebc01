//! One name for all the addresses of a remote.

use crate::redact::redact;

/// The SSH and HTTPS addresses of one repository give the same name.
pub fn normalise_remote(url: &str) -> Option<String> {
    let url = url.trim().trim_matches('"');
    if url.is_empty() || url.starts_with('.') {
        return None;
    }
    let (after_host, rest) = match url.split_once("://") {
        Some((_, rest)) => ('/', rest),
        None => (':', url),
    };
    let rest = rest.rsplit_once('@').map_or(rest, |(_, rest)| rest);
    let (host, path) = rest.split_once(after_host).unwrap_or(("", rest));
    let host = host.split(':').next().unwrap_or(host);
    let path = path
        .split('?')
        .next()
        .unwrap_or(path)
        .trim_matches('/')
        .trim_end_matches(".git");
    Some(redact(&format!("{host}/{path}")).to_lowercase())
}

/// Some servers have another host or path for SSH. This is what their names have in common.
pub fn remote_key(remote: &str) -> String {
    // Format 1 kept the comment after an address.
    let remote = remote.split(['#', ';']).next().unwrap_or(remote);
    let remote = remote.trim_end_matches([' ', '\t', '"', '/']);
    let (host, path) = remote.split_once('/').unwrap_or((remote, ""));
    let host = ["ssh.", "altssh.", "www."]
        .iter()
        .find_map(|prefix| host.strip_prefix(prefix))
        .unwrap_or(host);
    let path = path.trim_end_matches(".git");
    let path = match host {
        "dev.azure.com" => path.trim_start_matches("v3/").replace("/_git/", "/"),
        // Bitbucket Server serves `project/repository` below `scm`.
        _ if path.matches('/').count() == 2 => path.trim_start_matches("scm/").into(),
        _ => path.into(),
    };
    format!("{host}/{path}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remotes_lose_scheme_and_credentials() {
        for url in [
            "git@Example.com:acme/shop.git",
            "https://me:pw@example.com/acme/shop/",
            "ssh://git@example.com:22/acme/shop",
        ] {
            assert_eq!(
                normalise_remote(url).as_deref(),
                Some("example.com/acme/shop")
            );
        }
    }

    #[test]
    fn ssh_and_https_forms_share_a_key() {
        let key = |url| remote_key(&normalise_remote(url).unwrap());
        for (ssh, https) in [
            (
                "ssh://git@ssh.github.com:443/a/b.git",
                "https://github.com/a/b",
            ),
            (
                "git@ssh.dev.azure.com:v3/o/p/r",
                "https://o@dev.azure.com/o/p/_git/r",
            ),
            (
                "ssh://git@example.com:7999/p/r.git",
                "https://example.com/scm/p/r.git",
            ),
        ] {
            assert_eq!(key(ssh), key(https));
        }
        assert_ne!(key("git@example.com:scm/r"), key("git@example.com:r"));
    }
}
