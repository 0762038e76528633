//! Files on a web server: its options, and the link between a loader and a download.

mod cache;
mod download;

use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::time::Duration;

use hitchless_core::{AssetPath, Bytes, Error, ErrorKind, ReadContext, Result, Source, Turns};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use cache::DiskCache;
use download::Download;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// How an [`HttpSource`] behaves.
#[derive(Clone, Debug)]
#[must_use]
pub struct HttpOptions {
    concurrency: usize,
    timeout: Duration,
    retries: u32,
    first_delay: Duration,
    cache: Option<(PathBuf, u64)>,
    headers: Vec<(String, String)>,
    root_certificate: Option<Vec<u8>>,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self {
            concurrency: 16,
            timeout: Duration::from_secs(15),
            retries: 3,
            first_delay: Duration::from_millis(250),
            cache: None,
            headers: Vec::new(),
            root_certificate: None,
        }
    }
}

impl HttpOptions {
    /// Sets how many requests are under way at once. Default: 16.
    pub fn with_concurrency(self, concurrency: usize) -> Self {
        Self { concurrency, ..self }
    }

    /// Sets how long the server may be silent before a try is given up. Default: 15 s.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets how often a request is tried again, and the wait before the first of those tries, which
    /// then doubles. Default: 3 times, from 250 ms.
    pub fn with_retries(self, retries: u32, first_delay: Duration) -> Self {
        Self { retries, first_delay, ..self }
    }

    /// Keeps files that have an ETag in `folder`, up to `limit` bytes, least recently used out
    /// first. The server is still asked each time whether they have changed. Default: no cache.
    pub fn with_cache(self, folder: impl Into<PathBuf>, limit: u64) -> Self {
        Self { cache: Some((folder.into(), limit)), ..self }
    }

    /// Sends a header with every request, such as `Authorization`.
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Trusts only this certificate, in PEM. Default: Mozilla's roots.
    pub fn with_root_certificate(self, pem: &[u8]) -> Self {
        Self { root_certificate: Some(pem.to_vec()), ..self }
    }
}

/// The files below a URL, on any static host. Each download has a thread of its own, so none holds
/// up a worker. Clones share their connections.
#[derive(Clone)]
pub struct HttpSource(Arc<Client>);

struct Client {
    agent: ureq::Agent,
    /// What comes before a path, and after it.
    url: (String, String),
    headers: HeaderMap,
    turns: Turns,
    cache: Option<DiskCache>,
    options: HttpOptions,
}

impl HttpSource {
    /// A source whose root is `url`, with the default options. A query in it goes with every request.
    pub fn new(url: &str) -> Result<Self> {
        Self::with_options(url, HttpOptions::default())
    }

    /// Like [`new`](Self::new). Nothing is requested yet.
    pub fn with_options(url: &str, options: HttpOptions) -> Result<Self> {
        let refuse = |cause: &str| Error::new(ErrorKind::BadPath, cause);
        let url = url.split('#').next().unwrap_or(url).replace(' ', "%20");
        let uri = url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.ok_or_else(|| refuse("this is not an http or https URL"))?;
        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let mut headers = HeaderMap::new();
        for (name, value) in &options.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, value) =
                header.ok_or_else(|| refuse(&format!("the header {name:?} is not valid")))?;
            headers.append(name, value);
        }
        let roots =
            match &options.root_certificate {
                Some(pem) => RootCerts::new_with_certs(&[Certificate::from_pem(pem)
                    .map_err(|_| refuse("the certificate is not in PEM"))?]),
                None => RootCerts::WebPki,
            };
        #[allow(
            deprecated,
            reason = "the other provider is a long C build, and a game can install it"
        )]
        let ring = || Arc::new(rustls::crypto::ring::default_provider());
        let crypto = rustls::crypto::CryptoProvider::get_default().cloned().unwrap_or_else(ring);
        let is_local = matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let timeout = Some(options.timeout);
        let config = ureq::Agent::config_builder()
            .tls_config(
                TlsConfig::builder()
                    .root_certs(roots)
                    .unversioned_rustls_crypto_provider(crypto)
                    .build(),
            )
            .https_only(uri.scheme_str() == Some("https"))
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
            .http_status_as_error(false)
            .user_agent(concat!("hitchless/", env!("CARGO_PKG_VERSION")))
            .max_idle_connections(options.concurrency)
            .max_idle_connections_per_host(options.concurrency)
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        let url = (format!("{}/", base.trim_end_matches('/')), query.to_owned());
        let cache = options.cache.clone().map(|(folder, limit)| DiskCache::new(folder, limit));
        Ok(Self(Arc::new(Client {
            agent: config.build().new_agent(),
            url,
            headers,
            turns: Turns::new(options.concurrency),
            cache,
            options,
        })))
    }
}

/// What a download and the loader that waits for it share.
#[derive(Default)]
struct Link {
    state: Mutex<State>,
    abandoned: Condvar,
}

#[derive(Default)]
struct State {
    progress: Option<(u64, Option<u64>)>,
    result: Option<Result<Vec<u8>>>,
    waker: Option<Waker>,
    is_abandoned: bool,
}

impl Link {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells the loader of a change. It is an error if none waits any more.
    fn tell(&self, change: impl FnOnce(&mut State)) -> Result<()> {
        let mut state = self.state();
        change(&mut state);
        let (waker, is_abandoned) = (state.waker.take(), state.is_abandoned);
        drop(state);
        waker.into_iter().for_each(Waker::wake);
        if is_abandoned { Err(Error::new(ErrorKind::Cancelled, "cancelled")) } else { Ok(()) }
    }

    /// Waits for `time`, unless the loader goes away.
    fn pause(&self, time: Duration) -> Result<()> {
        drop(self.abandoned.wait_timeout_while(self.state(), time, |state| !state.is_abandoned));
        self.tell(|_| {})
    }
}

struct Waiting(Arc<Link>);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.state().is_abandoned = true;
        self.0.abandoned.notify_one();
    }
}

impl Source for HttpSource {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        // The thread keeps it, so that one that a cancelled load leaves behind still counts.
        let turn = ctx.take_turn(&self.0.turns).await;
        let (client, waiting) = (self.0.clone(), Waiting(Arc::default()));
        let url = format!("{}{}", client.url.0, utf8_percent_encode(path.as_str(), ESCAPED));
        let (link, limit) = (waiting.0.clone(), ctx.limits().file_bytes);
        std::thread::Builder::new().name("hitchless-http".into()).spawn(move || {
            let run =
                std::panic::AssertUnwindSafe(|| Download::new(&client, &link, url, limit).run());
            let panicked = |_| Err(Error::new(ErrorKind::Panicked, "the download panicked"));
            let result = std::panic::catch_unwind(run).unwrap_or_else(panicked);
            drop((turn, link.tell(|state| state.result = Some(result))));
        })?;
        std::future::poll_fn(|cx| {
            let mut state = waiting.0.state();
            let (progress, result) = (state.progress.take(), state.result.take());
            state.waker = Some(cx.waker().clone());
            drop(state);
            progress.map_or(Ok(()), |(received, size)| ctx.progress(received, size))?;
            result.map_or(Poll::Pending, |result| Poll::Ready(result.map(Bytes::from)))
        })
        .await
    }
}
