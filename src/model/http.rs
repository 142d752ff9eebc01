//! The HTTP client, for the model's download and for Ollama. No hook or search uses it.

use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// An error status is an answer like any other. With `proxied`, the usual proxy variables apply.
pub fn agent(timeout: Duration, proxied: bool) -> ureq::Agent {
    // `ring` is the one provider that builds without CMake.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    // The system's roots, so that a company's own authority is trusted.
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider.into());
    let proxy = if proxied {
        ureq::Proxy::try_from_env()
    } else {
        None
    };
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(proxy)
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_global(Some(timeout));
    config.build().into()
}
