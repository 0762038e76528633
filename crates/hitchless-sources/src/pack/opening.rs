//! Finds out whether a source is a build, and reads its index: once, for all the loads that wait.

use std::sync::{Arc, Mutex, Weak};

use hitchless_core::__private::{AnySource, SharedRead, lock};
use hitchless_core::{AssetPath, Bytes, Error, ErrorKind, ReadContext, Result};
use once_cell::race::OnceBox;

use super::build::Build;
use super::cache::Cache;
use super::format::{ENTRY, Entry, Hash, Index};

/// Bytes that are hashed between checkpoints.
const STRETCH: usize = 256 << 10;

pub(super) struct Opening {
    pub(super) inner: Arc<dyn AnySource>,
    cache: Option<Arc<Cache>>,
    /// The build, or `None` for a source of raw files. A failure is not kept, so the next load tries again.
    found: OnceBox<Option<Arc<Build>>>,
    /// What a server has said in place of the entry file. Hosts say all sorts of things of a missing
    /// file, so raw files are tried, and the first that comes settles it.
    doubt: Mutex<Option<Error>>,
    under_way: Mutex<Weak<SharedRead<()>>>,
}

enum Finding {
    Build(Box<Build>),
    RawFiles,
    Doubt(Error),
}

fn entry_path() -> Result<AssetPath> {
    AssetPath::new(ENTRY)
}

impl Opening {
    pub(super) fn new(inner: Arc<dyn AnySource>, cache: Option<Cache>) -> Self {
        Self {
            inner,
            cache: cache.map(Arc::new),
            found: OnceBox::new(),
            doubt: Mutex::default(),
            under_way: Mutex::default(),
        }
    }

    pub(super) fn build(&self) -> Option<&Arc<Build>> {
        self.found.get()?.as_ref()
    }

    pub(super) fn is_raw(&self) -> bool {
        self.found.get().is_some_and(Option::is_none)
    }

    /// Whether it is a build, as far as that can be told without waiting.
    pub(super) fn looks_cooked(&self) -> bool {
        self.found.get().map_or_else(|| self.has_entry_at_hand(), Option::is_some)
    }

    fn has_entry_at_hand(&self) -> bool {
        entry_path().is_ok_and(|entry| self.inner.size_of(&entry).is_some())
    }

    /// The build, or `None` if the source holds raw files or may do so.
    pub(super) async fn open<'a>(
        self: &'a Arc<Self>,
        ctx: &ReadContext<'_>,
    ) -> Result<Option<&'a Arc<Build>>> {
        if self.found.get().is_none() && lock(&self.doubt).is_none() {
            self.join_or_start(ctx).wait(ctx).await?;
        }
        Ok(self.build())
    }

    /// Why it is not known whether there is a build. The next load asks the server again.
    pub(super) fn take_doubt(&self) -> Option<Error> {
        lock(&self.doubt).take().filter(|_| self.found.get().is_none())
    }

    /// Reads a file when no build was found.
    pub(super) async fn read_raw(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        let doubt = lock(&self.doubt).clone();
        let read = self.inner.fetch(path, ctx).await;
        let Some(doubt) = doubt.filter(|_| self.found.get().is_none()) else { return read };
        match &read {
            Ok(bytes) if !is_page(bytes) => drop(self.found.set(Box::new(None))),
            _ => drop(self.take_doubt()),
        }
        // This host does say when a file is missing, and did not say so of the entry file.
        read.map_err(|error| if error.kind() == ErrorKind::NotFound { doubt } else { error })
    }

    fn join_or_start(self: &Arc<Self>, ctx: &ReadContext<'_>) -> Arc<SharedRead<()>> {
        let mut under_way = lock(&self.under_way);
        under_way.upgrade().filter(|read| read.is_of_use_to(ctx)).unwrap_or_else(|| {
            let this = self.clone();
            let read = Arc::new(SharedRead::start(ctx, move |ctx| {
                Box::pin(async move {
                    if this.found.get().is_none() {
                        match this.find(ctx).await? {
                            Finding::Build(it) => drop(this.found.set(Box::new(Some(it.into())))),
                            Finding::RawFiles => drop(this.found.set(Box::new(None))),
                            Finding::Doubt(error) => *lock(&this.doubt) = Some(error),
                        }
                    }
                    Ok(())
                })
            }));
            *under_way = Arc::downgrade(&read);
            read
        })
    }

    async fn find(&self, ctx: &ReadContext<'_>) -> Result<Finding> {
        let is_local = self.has_entry_at_hand();
        let cache = self.cache.as_ref().filter(|_| !is_local);
        let latest = match self.inner.fetch(&entry_path()?, ctx).await {
            Ok(bytes) => match Entry::parse(&bytes) {
                Ok(entry) => Ok(entry.indexes[0]),
                Err(error) if is_local || error.kind() != ErrorKind::Malformed => {
                    return Err(error);
                }
                Err(error) => Err(Ok(Finding::Doubt(error))),
            },
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Finding::RawFiles),
            Err(error) if is_refusal(&error) => {
                Err(Ok(Finding::Doubt(unreadable("file", ENTRY, &error))))
            }
            Err(error) => Err(Err(error)),
        };
        let kept = match cache {
            Some(cache) => kept_index(cache, ctx).await,
            None => None,
        };
        let index = match (latest, kept) {
            (Ok(latest), Some((hash, index))) if hash == latest => index,
            (Ok(latest), _) => {
                let index = self.read_index(latest, ctx).await?;
                if let Some(cache) = cache {
                    cache.keep_index(latest, index.bytes(), ctx).await;
                }
                index
            }
            // The server cannot be reached, or a hotel's login page answers in its place.
            (Err(_), Some((_, index))) => index,
            (Err(without_a_cache), None) => return without_a_cache,
        };
        if let Some(cache) = cache {
            cache.refresh(ctx).await;
        }
        Ok(Finding::Build(Box::new(Build::new(
            index,
            self.inner.clone(),
            is_local,
            cache.cloned(),
        ))))
    }

    async fn read_index(&self, hash: Hash, ctx: &ReadContext<'_>) -> Result<Index> {
        let name = hash.index_path();
        let bytes = self.inner.fetch(&AssetPath::new(&name)?, ctx).await;
        checked_index(bytes.map_err(|error| unreadable("index", &name, &error))?, hash, ctx).await
    }
}

async fn kept_index(cache: &Cache, ctx: &ReadContext<'_>) -> Option<(Hash, Index)> {
    let (hash, bytes) = cache.index(ctx).await?;
    Some((hash, checked_index(bytes, hash, ctx).await.ok()?))
}

async fn checked_index(bytes: Bytes, hash: Hash, ctx: &ReadContext<'_>) -> Result<Index> {
    let (name, mut hasher) = (hash.index_path(), blake3::Hasher::new());
    let index = Index::parse(bytes, &name, || ctx.checkpoint()).await?;
    for stretch in index.bytes().chunks(STRETCH) {
        hasher.update(stretch);
        ctx.checkpoint().await;
    }
    if Hash::from(hasher.finalize()) != hash {
        return Err(Error::malformed(format_args!("the index {name} is damaged")));
    }
    Ok(index)
}

/// Whether it looks like a web page, with which a login or a host may answer any path.
fn is_page(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"<")
}

/// Whether a server was reached, and has answered with an error.
#[allow(unused_variables, reason = "without HTTP")]
fn is_refusal(error: &Error) -> bool {
    #[cfg(feature = "http")]
    return crate::http::is_refusal(error);
    #[cfg(not(feature = "http"))]
    return false;
}

/// The error for a pack or an index that cannot be read. It is never `NotFound`, by which an overlay
/// would go on to another version of the asset.
pub(super) fn unreadable(what: &str, name: &str, error: &Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => {
            Error::new(ErrorKind::Io, format_args!("the {what} {name} is missing"))
        }
        kind => {
            Error::new(kind, format_args!("the {what} {name} cannot be read: {}", error.cause()))
        }
    }
}
