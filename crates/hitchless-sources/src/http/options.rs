//! The options of an HTTP source.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

/// How an [`HttpSource`](crate::HttpSource) behaves.
#[derive(Clone)]
#[must_use]
#[cfg_attr(target_family = "wasm", allow(dead_code))]
pub struct HttpOptions {
    pub(super) concurrency: usize,
    pub(super) timeout: Duration,
    pub(super) retries: u32,
    pub(super) first_delay: Duration,
    pub(super) cache: Option<(PathBuf, u64)>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) root_certificate: Option<Vec<u8>>,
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

/// It leaves out the values of headers, which are often secrets.
impl fmt::Debug for HttpOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.headers.iter().map(|(name, _)| name).collect();
        f.debug_struct("HttpOptions")
            .field("concurrency", &self.concurrency)
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .field("first_delay", &self.first_delay)
            .field("cache", &self.cache)
            .field("headers", &names)
            .finish_non_exhaustive()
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
    /// A browser uses its own. A `PackSource` on this source keeps its packs there too.
    pub fn with_cache(self, folder: impl Into<PathBuf>, limit: u64) -> Self {
        Self { cache: Some((folder.into(), limit)), ..self }
    }

    /// Sends a header with every request, such as `Authorization`. On the desktop, a redirect to
    /// another server does not take it along.
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Trusts only the certificates in this PEM. Default: Mozilla's roots. A browser uses its own.
    pub fn with_root_certificate(self, pem: &[u8]) -> Self {
        Self { root_certificate: Some(pem.to_vec()), ..self }
    }
}
