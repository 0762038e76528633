//! Files on a web server.

#[cfg(target_family = "wasm")]
mod browser;
mod link;
#[cfg(not(target_family = "wasm"))]
mod native;
mod options;
mod policy;

use std::ops::Range;
use std::sync::Arc;

use hitchless_core::{AssetPath, Bytes, ReadContext, Result, Source, Turns};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use unicode_normalization::{UnicodeNormalization, is_nfd};

#[cfg(target_family = "wasm")]
use browser::Client;
use link::{Kind, Order};
#[cfg(not(target_family = "wasm"))]
use native::Client;
pub use options::HttpOptions;
#[cfg(feature = "pack")]
pub(crate) use policy::is_refusal;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The files below a URL, on any static host. No download holds up a worker. In a browser it uses
/// `fetch`, and the URL may be relative to the page. Clones share their connections.
///
/// ```no_run
/// # mod hitchless { pub fn builder() -> hitchless_core::Builder { hitchless_core::Streamer::builder() } }
/// # use hitchless_sources::{HttpOptions, HttpSource};
/// let options = HttpOptions::default().with_cache("cache", 2 << 30);
/// let source = HttpSource::with_options("https://cdn.example.com/harbour", options)?;
/// let streamer = hitchless::builder().source(source).build();
/// # Ok::<(), hitchless_core::Error>(())
/// ```
#[derive(Clone)]
pub struct HttpSource {
    client: Arc<Client>,
    turns: Arc<Turns>,
    /// What comes before a path, and after it.
    base: String,
    query: String,
}

impl HttpSource {
    /// A source whose root is `url`, with the default options. A query in it goes with every request.
    pub fn new(url: &str) -> Result<Self> {
        Self::with_options(url, HttpOptions::default())
    }

    /// Like [`new`](Self::new). Nothing is requested yet.
    pub fn with_options(url: &str, options: HttpOptions) -> Result<Self> {
        let url = url.split('#').next().unwrap_or(url).replace(' ', "%20");
        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let base = if base.is_empty() {
            String::new()
        } else {
            format!("{}/", base.trim_end_matches('/'))
        };
        let turns = Arc::new(Turns::new(options.concurrency));
        Ok(Self {
            client: Arc::new(Client::new(&url, options)?),
            turns,
            base,
            query: query.to_owned(),
        })
    }
}

impl HttpSource {
    /// The root without its query, and the cache that the options name.
    #[cfg(feature = "pack")]
    pub(crate) fn place(&self) -> (&str, Option<(std::path::PathBuf, u64)>) {
        (&self.base, self.client.options().cache.clone())
    }

    async fn download(&self, path: &str, kind: Kind, ctx: &ReadContext<'_>) -> Result<Bytes> {
        let turn = ctx.take_turn(&self.turns).await;
        let url = format!("{}{}{}", self.base, utf8_percent_encode(path, ESCAPED), self.query);
        let (order, delivery) = Order::new(url, kind, ctx.limits().file_bytes, turn);
        self.client.clone().start(order, ctx).await?;
        delivery.wait(ctx).await
    }
}

impl Source for HttpSource {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        let path = path.as_str();
        let kind = match path.rsplit_once('.') {
            _ if path == crate::BUILD_FILE => Kind::ChangingFile,
            Some((_, "hlpack" | "hlindex")) => Kind::Immutable(None),
            _ => Kind::File,
        };
        match self.download(path, kind.clone(), ctx).await {
            // Paths are composed, and what was uploaded from a Mac may not be.
            Err(error) if policy::may_be_missing(&error) && !is_nfd(path) => self
                .download(&path.nfd().collect::<String>(), kind, ctx)
                .await
                .map_err(|second| if policy::may_be_missing(&second) { error } else { second }),
            other => other,
        }
    }

    async fn read_range(
        &self,
        path: &AssetPath,
        range: Range<u64>,
        ctx: &ReadContext<'_>,
    ) -> Result<Bytes> {
        self.download(path.as_str(), Kind::Immutable(Some(range)), ctx).await
    }
}

hitchless_core::__opaque_debug!(HttpSource);
