//! The engine's loaders, and the values that they make.

use std::ffi::{c_char, c_void};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, LazyLock};

use crossbeam_skiplist::SkipSet;
use hitchless::{Asset, LoadContext, Loader, Result};

use crate::boundary::*;
use crate::content::decoded;
use crate::handles::{hl_asset, hl_load_context};
use crate::owner::Owner;
use crate::table::{self, EndedBy};
use crate::uploader::attempt;

/// One of the engine's own formats.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_loader {
    pub size: u32,
    pub user: *mut c_void,
    /// Without the dot, such as "level" or "level.json".
    pub extension: *const c_char,
    /// Makes a value of a file, on a worker.
    pub load: Option<
        extern "C" fn(
            user: *mut c_void,
            context: hl_load_context,
            path: *const c_char,
            data: *const u8,
            size: usize,
            out: *mut *mut c_void,
        ) -> u32,
    >,
    /// Frees such a value, on any thread.
    pub destroy: Option<extern "C" fn(user: *mut c_void, value: *mut c_void)>,
}

impl Sized32 for hl_loader {}

/// A value that one of the engine's loaders has made.
pub(crate) struct Custom {
    value: User,
    /// The loader's `user`.
    user: User,
    destroy: Option<extern "C" fn(*mut c_void, *mut c_void)>,
}

impl Drop for Custom {
    fn drop(&mut self) {
        if let Some(destroy) = self.destroy {
            guarded(|| destroy(self.user.get(), self.value.get()));
        }
    }
}

impl Asset for Custom {
    type Settings = ();
}

/// What an `hl_load_context` stands for: where the paths that its loader names go.
struct NamedPaths(Sender<String>);

pub(crate) struct EngineLoader {
    callbacks: hl_loader,
    extensions: [&'static str; 1],
    owner: Arc<Owner>,
}

// SAFETY: the header says that `load` is called on workers. `extension` is not read again.
unsafe impl Send for EngineLoader {}
// SAFETY: as above.
unsafe impl Sync for EngineLoader {}

/// A copy of `extension` that lasts as long as the process, and that later streamers share.
fn intern(extension: &str) -> &'static str {
    static KNOWN: LazyLock<SkipSet<&str>> = LazyLock::new(SkipSet::new);
    match KNOWN.get(extension) {
        Some(known) => *known,
        None => *KNOWN.get_or_insert(extension.to_owned().leak()),
    }
}

impl EngineLoader {
    pub(crate) fn new(loader: &hl_loader, owner: &Arc<Owner>) -> Outcome<Self> {
        if loader.load.is_none() {
            return Err(bad_argument("loaders", "has one with no `load`"));
        }
        let extensions = [intern(loader.extension.text("extension")?)];
        Ok(Self { callbacks: *loader, extensions, owner: owner.clone() })
    }
}

impl Loader for EngineLoader {
    type Asset = Custom;

    fn extensions(&self) -> &[&str] {
        &self.extensions
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<Custom> {
        let bytes = ctx.read().await?;
        ctx.checkpoint().await;
        let (sender, named) = channel();
        let context = hl_load_context { id: table::new_id() };
        table::insert_as(context.id, &self.owner, EndedBy::OwnCall, NamedPaths(sender));
        let hl_loader { user, load, destroy, .. } = self.callbacks;
        let path = c_text(ctx.path().as_str());
        let mut value = std::ptr::null_mut();
        let outcome = attempt(load, |load| {
            load(user, context, path.as_ptr(), bytes.as_ptr(), bytes.len(), &mut value)
        });
        table::remove(context.id);
        outcome?;
        let custom = Custom { value: User::new(value, None), user: User::new(user, None), destroy };
        for path in named.try_iter() {
            drop(ctx.depend_any(&ctx.path().sibling(&path)));
        }
        Ok(custom)
    }
}

/// Inside `load`: names a file, relative to the one being loaded, that must end loading before this
/// asset is ready. It gets the default settings; see hl_asset_get_dependency.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_load_context_depend(
    context: hl_load_context,
    path: *const c_char,
) -> hl_status {
    call(|| {
        let named = table::get::<NamedPaths>(context.id)?;
        named.0.send(path.text("path")?.to_owned()).map_err(|_| table::stale(context.id))
    })
}

/// Gives the value that one of the engine's loaders has made. It lasts while you hold the asset, until a
/// reload. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_custom(asset: hl_asset, out: *mut *mut c_void) -> hl_status {
    call(|| put(out, || Ok(decoded::<Custom>(asset)?.value.get())))
}
