//! The engine's loaders, and the values that they make.

use std::any::Any;
use std::ffi::{c_char, c_void};
use std::sync::mpsc::channel;
use std::sync::{Arc, LazyLock};

use crossbeam_skiplist::SkipSet;
use hitchless::{Asset, Dependency, LoadContext, Loader, ModelSettings, Result};

use crate::boundary::*;
use crate::content::decoded;
use crate::handles::{hl_asset, hl_load_context};
use crate::loader_parts::Context;
use crate::owner::Owner;
use crate::table::{self, EndedBy};
use crate::uploader::attempt;

/// One of the engine's own formats. A scene's "model" may name its files.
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
    /// One for each call that named or made one.
    pub(crate) dependencies: Vec<Dependency<dyn Any>>,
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

pub(crate) struct EngineLoader {
    callbacks: hl_loader,
    extensions: [&'static str; 1],
    owner: Arc<Owner>,
    /// The streamer's.
    models: ModelSettings,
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
    pub(crate) fn new(
        loader: &hl_loader,
        owner: &Arc<Owner>,
        models: &ModelSettings,
    ) -> Outcome<Self> {
        if loader.load.is_none() {
            return Err(bad_argument("loaders", "has one with no `load`"));
        }
        let extensions = [intern(loader.extension.text("extension")?)];
        Ok(Self { callbacks: *loader, extensions, owner: owner.clone(), models: models.clone() })
    }

    fn run(&self, context: hl_load_context, path: &str, bytes: &[u8]) -> Result<Custom> {
        let hl_loader { user, load, destroy, .. } = self.callbacks;
        let (path, mut value) = (c_text(path), std::ptr::null_mut());
        attempt(load, |load| {
            load(user, context, path.as_ptr(), bytes.as_ptr(), bytes.len(), &mut value)
        })?;
        let (value, user) = (User::new(value, None), User::new(user, None));
        Ok(Custom { value, user, destroy, dependencies: Vec::new() })
    }
}

impl Loader for EngineLoader {
    type Asset = Custom;

    fn extensions(&self) -> &[&str] {
        &self.extensions
    }

    fn makes_custom_models(&self) -> bool {
        true
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<Custom> {
        let bytes = ctx.read().await?;
        ctx.checkpoint().await;
        let (sender, parts) = channel();
        let context = hl_load_context { id: table::new_id() };
        table::insert_as(
            context.id,
            &self.owner,
            EndedBy::OwnCall,
            Context::new(ctx, sender, &self.models),
        );
        let made = self.run(context, ctx.path().as_str(), &bytes);
        table::remove(context.id);
        let mut custom = made?;
        for part in parts.try_iter().collect::<Vec<_>>() {
            custom.dependencies.extend(part.add_to(ctx, custom.dependencies.len()));
            ctx.checkpoint().await;
        }
        Ok(custom)
    }
}

/// Gives the value that one of the engine's loaders has made. It lasts while you hold the asset, until that
/// is loaded again: by a reload, or for a new uploader if the loader has embedded or created something. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_custom(asset: hl_asset, out: *mut *mut c_void) -> hl_status {
    call(|| put(out, || Ok(decoded::<Custom>(asset)?.value.get())))
}
