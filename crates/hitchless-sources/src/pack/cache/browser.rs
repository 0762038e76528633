//! The cache's storage in a browser's Cache API, which only a secure page has.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use hitchless_core::__private::promise;
use hitchless_core::{Bytes, Error, ErrorKind, ReadContext};
use js_sys::{Array, Promise, Uint8Array};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Blob, Cache, Request, Response};

/// An entry's key is a URL of the page's own origin, which is never fetched.
const PREFIX: &str = "/hitchless-cache/";

pub(super) struct Storage {
    name: String,
    limit: u64,
}

/// A cache that is open, with the names and sizes of its parts, oldest first.
struct Open {
    cache: Cache,
    parts: RefCell<VecDeque<(String, u64)>>,
}

thread_local! {
    static OPEN: RefCell<HashMap<String, Rc<Open>>> = RefCell::default();
}

async fn settle<T: JsCast>(promise: Promise) -> Option<T> {
    JsFuture::from(promise).await.ok()?.dyn_into().ok()
}

async fn open(name: &str) -> Option<Rc<Open>> {
    if let Some(open) = OPEN.with_borrow(|all| all.get(name).cloned()) {
        return Some(open);
    }
    let caches = web_sys::window()?.caches().ok().filter(|caches| !caches.is_undefined())?;
    let open = Rc::new(Open { cache: settle(caches.open(name)).await?, parts: RefCell::default() });
    Some(OPEN.with_borrow_mut(|all| all.entry(name.to_owned()).or_insert(open).clone()))
}

impl Open {
    async fn blob(&self, name: &str) -> Option<Blob> {
        let response: Response =
            settle(self.cache.match_with_str(&format!("{PREFIX}{name}"))).await?;
        settle(response.blob().ok()?).await
    }

    fn remove(&self, name: &str) {
        drop(self.cache.delete_with_str(&format!("{PREFIX}{name}")));
    }

    /// It does not wait for the disk. A later listing does, and shows whether there was room.
    fn put(&self, name: &str, bytes: &[u8]) -> Option<()> {
        let response = Response::new_with_opt_js_u8_array(Some(&Uint8Array::from(bytes))).ok()?;
        let stored = self.cache.put_with_str(&format!("{PREFIX}{name}"), &response);
        spawn_local(async move { drop(settle::<JsValue>(stored).await) });
        Some(())
    }
}

async fn bytes_of(blob: Blob) -> Option<Bytes> {
    Some(Uint8Array::new(&settle(blob.array_buffer()).await?).to_vec().into())
}

impl Storage {
    pub(super) fn new(folder: PathBuf, limit: u64) -> Self {
        Self { name: folder.to_string_lossy().into_owned(), limit }
    }

    pub(super) fn limit(&self) -> u64 {
        self.limit
    }

    /// Runs `work` on the main thread. `None` if there is no cache, or that fails.
    async fn with<T: Send + 'static, F: Future<Output = Option<T>> + 'static>(
        &self,
        ctx: &ReadContext<'_>,
        work: impl FnOnce(Rc<Open>) -> F + Send + 'static,
    ) -> Option<T> {
        let (result, outcome) = promise(|| Error::new(ErrorKind::Cancelled, "cancelled"));
        let name = self.name.clone();
        let start = move || {
            spawn_local(async move {
                let value = async { work(open(&name).await?).await }.await;
                result.keep(Ok(value));
            });
        };
        ctx.on_main_thread(start).await.ok()?;
        outcome.await.ok()?
    }

    pub(super) async fn names(&self, ctx: &ReadContext<'_>) -> Vec<String> {
        let list = |open: Rc<Open>| async move {
            let requests: Array = settle(open.cache.keys()).await?;
            let urls = requests.iter().map(|request| request.unchecked_into::<Request>().url());
            let names: Vec<String> =
                urls.filter_map(|url| Some(url.rsplit_once(PREFIX)?.1.to_owned())).collect();
            let sized = names.iter().filter_map(|name| {
                let (_, range) = super::parse_name(name)?;
                Some((name.clone(), range.end.saturating_sub(range.start)))
            });
            open.parts.replace(sized.collect());
            Some(names)
        };
        self.with(ctx, list).await.unwrap_or_default()
    }

    pub(super) async fn read(
        &self,
        name: &str,
        range: Range<u64>,
        ctx: &ReadContext<'_>,
    ) -> Option<Bytes> {
        let name = name.to_owned();
        self.with(ctx, move |open| async move {
            let blob = open.blob(&name).await?;
            bytes_of(blob.slice_with_f64_and_f64(range.start as f64, range.end as f64).ok()?).await
        })
        .await
    }

    /// True if it is being written. The oldest parts make room for it.
    pub(super) async fn write(&self, name: &str, bytes: &Bytes, ctx: &ReadContext<'_>) -> bool {
        let (name, bytes, limit) = (name.to_owned(), bytes.clone(), self.limit);
        let write = move |open: Rc<Open>| async move {
            let room = limit.checked_sub(bytes.len() as u64)?;
            let mut parts = open.parts.borrow_mut();
            let mut total: u64 = parts.iter().map(|(_, size)| size).sum();
            while let Some((oldest, size)) = parts.pop_front_if(|_| total > room) {
                open.remove(&oldest);
                total -= size;
            }
            parts.push_back((name.clone(), bytes.len() as u64));
            open.put(&name, &bytes)
        };
        self.with(ctx, write).await.is_some()
    }

    pub(super) async fn remove(&self, name: &str, ctx: &ReadContext<'_>) {
        let name = name.to_owned();
        let remove = move |open: Rc<Open>| async move {
            open.remove(&name);
            Some(())
        };
        self.with(ctx, remove).await;
    }

    /// Reads an entry that is never evicted.
    pub(super) async fn read_lasting(&self, name: &str, ctx: &ReadContext<'_>) -> Option<Bytes> {
        let name = name.to_owned();
        self.with(ctx, move |open| async move { bytes_of(open.blob(&name).await?).await }).await
    }

    pub(super) async fn write_lasting(&self, name: &str, bytes: &Bytes, ctx: &ReadContext<'_>) {
        let (name, bytes) = (name.to_owned(), bytes.clone());
        self.with(ctx, move |open| async move { open.put(&name, &bytes) }).await;
    }
}
