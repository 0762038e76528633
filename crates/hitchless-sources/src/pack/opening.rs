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
    under_way: Mutex<Weak<SharedRead<()>>>,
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

    /// The build, or `None` if the source holds raw files.
    pub(super) async fn open<'a>(
        self: &'a Arc<Self>,
        ctx: &ReadContext<'_>,
    ) -> Result<Option<&'a Arc<Build>>> {
        if self.found.get().is_none() {
            self.join_or_start(ctx).wait(ctx).await?;
        }
        Ok(self.build())
    }

    fn join_or_start(self: &Arc<Self>, ctx: &ReadContext<'_>) -> Arc<SharedRead<()>> {
        let mut under_way = lock(&self.under_way);
        under_way.upgrade().filter(|read| read.is_of_use_to(ctx)).unwrap_or_else(|| {
            let this = self.clone();
            let read = Arc::new(SharedRead::start(ctx, move |ctx| {
                Box::pin(async move {
                    if this.found.get().is_none() {
                        drop(this.found.set(Box::new(this.find(ctx).await?.map(Arc::new))));
                    }
                    Ok(())
                })
            }));
            *under_way = Arc::downgrade(&read);
            read
        })
    }

    async fn find(&self, ctx: &ReadContext<'_>) -> Result<Option<Build>> {
        let is_local = self.has_entry_at_hand();
        let cache = self.cache.as_ref().filter(|_| !is_local);
        let latest = match self.inner.fetch(&entry_path()?, ctx).await {
            // Some hosts answer every unknown path with a page.
            Ok(bytes) if !is_local && bytes.trim_ascii_start().starts_with(b"<") => Ok(None),
            Ok(bytes) => Ok(Some(Entry::parse(&bytes)?.indexes[0])),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) if may_be_absent(&error) => Ok(None),
            Err(error) => Err(error),
        };
        let kept = match cache {
            Some(cache) => kept_index(cache, ctx).await,
            None => None,
        };
        let index = match (latest, kept) {
            (Ok(Some(latest)), Some((hash, index))) if hash == latest => index,
            (Ok(Some(latest)), _) => {
                let index = self.read_index(latest, ctx).await?;
                if let Some(cache) = cache {
                    cache.keep_index(latest, index.bytes(), ctx).await;
                }
                index
            }
            // The server cannot be reached, or a hotel's login page answers in its place.
            (Ok(None) | Err(_), Some((_, index))) => index,
            (Ok(None), None) => return Ok(None),
            (Err(error), None) => return Err(error),
        };
        if let Some(cache) = cache {
            cache.refresh(ctx).await;
        }
        Ok(Some(Build::new(index, self.inner.clone(), is_local, cache.cloned())))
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

/// Whether a server has answered as some do for a missing file.
#[allow(unused_variables, reason = "without HTTP")]
fn may_be_absent(error: &Error) -> bool {
    #[cfg(feature = "http")]
    return crate::http::may_be_missing(error);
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
