//! Where Ollama is, and whether what it is sent stays on this machine.

use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use ureq::http::Uri;

use super::Summary;

/// Ollama's own variable. It stands in for `summary.url` where that is not set.
pub const HOST_VARIABLE: &str = "OLLAMA_HOST";
const DEFAULT_PORT: u16 = 11434;

impl Summary {
    /// The server's root. Other programs want the address of its OpenAI interface, so people
    /// give that.
    pub fn server(&self) -> &str {
        let url = self.url.trim_end_matches('/');
        url.strip_suffix("/v1").unwrap_or(url)
    }

    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(self.timeout.max(1).into())
    }

    pub fn privacy_warning(&self) -> Option<String> {
        let model = &self.model;
        let destination = if model.ends_with(":cloud") || model.ends_with("-cloud") {
            format!("{model} is a cloud model")
        } else {
            let url: Uri = self.url.parse().ok()?;
            let host = url.host()?;
            let is_local = host == "localhost"
                || address(host).is_some_and(|ip| ip.is_loopback() || ip.is_unspecified());
            if is_local || model.is_empty() {
                return None;
            }
            format!("Ollama is at {host}")
        };
        Some(format!(
            "{destination}, so the redacted text of your sessions is sent off this machine"
        ))
    }
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// Reads the variable as Ollama does: the scheme, the host and the port may each be missing.
pub fn url_of_host(value: &str) -> Option<String> {
    let value = value.trim().trim_matches(['"', '\'']);
    let url = if value.contains("://") {
        value.to_string()
    } else if value.parse::<Ipv6Addr>().is_ok() {
        format!("http://[{value}]")
    } else if value.starts_with(':') {
        format!("http://127.0.0.1{value}")
    } else {
        format!("http://{value}")
    };
    let url: Uri = url.parse().ok()?;
    let scheme = url
        .scheme_str()
        .filter(|scheme| ["http", "https"].contains(scheme))?;
    let mut host = url.host()?;
    // That is where a server listens, and not every system can connect to it.
    if address(host).is_some_and(|ip| ip.is_unspecified()) {
        host = "127.0.0.1";
    }
    let port = match url.port_u16() {
        Some(port) => format!(":{port}"),
        None if value.contains("://") => String::new(),
        None => format!(":{DEFAULT_PORT}"),
    };
    let path = url.path().trim_end_matches('/');
    Some(format!("{scheme}://{host}{port}{path}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_host_as_ollama_does() {
        for (value, url) in [
            ("0.0.0.0", Some("http://127.0.0.1:11434")),
            (":8080", Some("http://127.0.0.1:8080")),
            ("::1", Some("http://[::1]:11434")),
            ("box:1", Some("http://box:1")),
            ("https://box/ollama/", Some("https://box/ollama")),
            ("ftp://box", None),
            ("", None),
        ] {
            assert_eq!(url_of_host(value).as_deref(), url, "{value}");
        }
    }
}
