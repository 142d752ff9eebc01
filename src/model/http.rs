//! The HTTP client, for the model's download and for Ollama. No hook or search uses it.

use std::env;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use ureq::config::ConfigBuilder;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Proxy, ProxyProtocol};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// For a server that is reached without a proxy.
pub fn agent(timeout: Duration) -> Agent {
    config(timeout).proxy(None).build().into()
}

/// Goes by the usual proxy variables, and gives up on a server that is silent for `stall`.
pub fn download_agent(url: &str, timeout: Duration, stall: Duration) -> Result<Agent> {
    let proxy = proxy_for(&url.parse()?)?;
    let config = config(timeout).proxy(proxy).timeout_per_read(Some(stall));
    Ok(config.build().into())
}

/// An error status is an answer like any other.
fn config(timeout: Duration) -> ConfigBuilder<AgentScope> {
    // `ring` is the one provider that builds without CMake.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    // The system's roots, so that a company's own authority is trusted.
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider.into());
    Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_global(Some(timeout))
}

/// ureq would put `ALL_PROXY` first, and connect directly if that is a SOCKS proxy.
fn proxy_for(url: &Uri) -> Result<Option<Proxy>> {
    let names = match url.scheme_str() {
        Some("http") => ["HTTP_PROXY", "ALL_PROXY", "HTTPS_PROXY"],
        _ => ["HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"],
    };
    let mut socks = None;
    for name in names {
        let Some(address) = variable(name) else {
            continue;
        };
        let proxy = with_exceptions(&address).with_context(|| format!("{name} is wrong"))?;
        if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) {
            return Ok(Some(proxy));
        }
        if !proxy.is_no_proxy(url) {
            socks = Some(name);
        }
    }
    if let Some(name) = socks {
        bail!(
            "{name} is a SOCKS proxy, which afterword cannot use; unset it, or set {} to an HTTP \
             proxy",
            names[0]
        );
    }
    Ok(None)
}

/// The proxy at `address`, for all hosts but those of `NO_PROXY`.
fn with_exceptions(address: &str) -> Result<Proxy> {
    let parsed = Proxy::new(address)?;
    let mut proxy = Proxy::builder(parsed.protocol())
        .host(parsed.host())
        .port(parsed.port());
    if let Some(username) = parsed.username() {
        proxy = proxy.username(username);
    }
    if let Some(password) = parsed.password() {
        proxy = proxy.password(password);
    }
    if let Some(hosts) = variable("NO_PROXY") {
        for host in hosts.split(',') {
            proxy = proxy.no_proxy(host.trim());
        }
    }
    Ok(proxy.build()?)
}

/// In either case. An empty one is unset.
fn variable(name: &str) -> Option<String> {
    let values = [env::var(name), env::var(name.to_lowercase())];
    values.into_iter().flatten().find(|value| !value.is_empty())
}
