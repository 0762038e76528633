//! Downloads with ureq, each on a thread of its own.

mod cache;
mod download;
mod proxies;
mod redirects;

use std::sync::{Arc, Mutex};

use hitchless_core::__private::lock;
use hitchless_core::{Error, ErrorKind, ReadContext, Result};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig, parse_pem};

use super::link::Order;
use super::options::HttpOptions;
use cache::DiskCache;
use download::Download;
use proxies::Proxies;

pub(super) struct Client {
    config: ureq::config::Config,
    /// Agents that no download is using, with the connections that they keep alive. Each download
    /// has an agent to itself, since ureq can only interrupt all of an agent's requests.
    idle_agents: Mutex<Vec<ureq::Agent>>,
    headers: HeaderMap,
    proxies: Proxies,
    cache: Option<DiskCache>,
    options: HttpOptions,
}

/// Every certificate of a bundle. `None` if it is damaged or has none.
fn certificates(pem: &[u8]) -> Option<Vec<Certificate<'static>>> {
    let mut all = Vec::new();
    for item in parse_pem(pem) {
        if let PemItem::Certificate(certificate) = item.ok()? {
            all.push(certificate);
        }
    }
    (!all.is_empty()).then_some(all)
}

impl Client {
    pub(super) fn new(url: &str, options: HttpOptions) -> Result<Self> {
        let refuse = |cause: &str| Error::new(ErrorKind::BadPath, cause);
        let uri = url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.ok_or_else(|| refuse("this is not an http or https URL"))?;
        let mut headers = HeaderMap::new();
        for (name, value) in &options.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, value) =
                header.ok_or_else(|| refuse(&format!("the header {name:?} is not valid")))?;
            headers.append(name, value);
        }
        let roots = match &options.root_certificate {
            Some(pem) => {
                let all =
                    certificates(pem).ok_or_else(|| refuse("the certificate is not in PEM"))?;
                RootCerts::new_with_certs(&all)
            }
            None => RootCerts::WebPki,
        };
        #[allow(
            deprecated,
            reason = "the other provider is a long C build, and a game can install it"
        )]
        let ring = || Arc::new(rustls::crypto::ring::default_provider());
        let crypto = rustls::crypto::CryptoProvider::get_default().cloned().unwrap_or_else(ring);
        let timeout = Some(options.timeout);
        let config = ureq::Agent::config_builder()
            .tls_config(
                TlsConfig::builder()
                    .root_certs(roots)
                    .unversioned_rustls_crypto_provider(crypto)
                    .build(),
            )
            .https_only(uri.scheme_str() == Some("https"))
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("hitchless/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        let cache = options.cache.clone().map(|(folder, limit)| DiskCache::new(folder, limit));
        let (config, proxies) = (config.build(), Proxies::from_environment());
        Ok(Self { config, idle_agents: Mutex::default(), headers, proxies, cache, options })
    }

    #[cfg(feature = "pack")]
    pub(super) fn options(&self) -> &HttpOptions {
        &self.options
    }

    pub(super) async fn start(self: Arc<Self>, order: Order, _: &ReadContext<'_>) -> Result<()> {
        std::thread::Builder::new().name("hitchless-http".into()).spawn(move || {
            let result = self.download(&order);
            order.finish(result);
        })?;
        Ok(())
    }

    fn download(&self, order: &Order) -> Result<Vec<u8>> {
        let idle = lock(&self.idle_agents).pop();
        let agent = idle.unwrap_or_else(|| self.config.new_agent());
        let same_agent = agent.clone();
        let hang_up = move || same_agent.shutdown();
        let result = order.interruptible(hang_up, || Download::new(self, &agent, order).run())?;
        lock(&self.idle_agents).push(agent);
        result
    }
}
