//! Async scopes, in which a thread of the game loads and makes assets at once.

use std::ffi::c_char;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use hitchless::{AnyHandle, Asset, AsyncScope};

use crate::boundary::hl_status::{HL_ERROR_UNSUPPORTED, HL_ERROR_WRONG_THREAD};
use crate::boundary::*;
use crate::content::mesh::hl_mesh_data;
use crate::content::texture::hl_texture;
use crate::handles::{hl_asset, hl_scope, hl_streamer};
use crate::requests::{Request, Starter, hl_asset_options};
use crate::streamer::Shared;
use crate::table::{self, EndedBy};

/// It lives in the table and not with its thread, so that `hl_streamer_destroy` can end it and free
/// what it has recorded.
struct Scope {
    scope: AsyncScope,
    thread: ThreadId,
    streamer: Arc<Shared>,
}

// SAFETY: `AsyncScope` is marked as bound to a thread only because it stands for that thread's
// recording; it holds no thread-local data. Another thread can only drop it.
unsafe impl Send for Scope {}
// SAFETY: `Scope::open` gives it to its own thread alone.
unsafe impl Sync for Scope {}

impl Scope {
    fn open(handle: hl_scope) -> Outcome<Arc<Self>> {
        let scope = table::get::<Self>(handle.id)?;
        if scope.thread != thread::current().id() {
            return Err(Failure(HL_ERROR_WRONG_THREAD, "the scope is of another thread".into()));
        }
        Ok(scope)
    }
}

impl Starter for AsyncScope {
    type Started = Outcome<AnyHandle>;

    fn start<T: Asset>(&self, path: &str, settings: T::Settings) -> Outcome<AnyHandle> {
        Ok(self.load_with::<T>(path, settings)?.handle().clone().into())
    }
}

/// Begins a scope, in which this thread can load and make assets at once while their uploads are only
/// recorded. Scopes nest. It is yours until hl_scope_end. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_scope_begin(streamer: hl_streamer, out: *mut hl_scope) -> hl_status {
    call(|| {
        put(out, || {
            let shared = streamer.shared()?;
            let scope = Scope {
                scope: shared.assets.scope(),
                thread: thread::current().id(),
                streamer: shared.clone(),
            };
            let id = table::new_id();
            table::insert_as(id, &shared.owner, EndedBy::OwnCall, scope);
            Ok(hl_scope { id })
        })
    })
}

/// Ends a scope. The outermost hands what is recorded to the pumps. The scope's thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_scope_end(scope: hl_scope) -> hl_status {
    call(|| {
        Scope::open(scope)?;
        table::remove(scope.id);
        Ok(())
    })
}

/// Hands what is recorded so far to the pumps. The scope's thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_scope_commit(scope: hl_scope) -> hl_status {
    call(|| {
        drop(Scope::open(scope)?.scope.commit());
        Ok(())
    })
}

/// Tells whether the caller is inside a scope. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_is_async_thread(streamer: hl_streamer, out: *mut bool) -> hl_status {
    call(|| put(out, || Ok(streamer.assets()?.is_async_thread())))
}

/// Uploads now all that scopes have recorded, whatever the budget. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_flush(streamer: hl_streamer) -> hl_status {
    call(|| {
        streamer.with_engine(|engine| {
            engine.streamer.flush();
            Ok(())
        })
    })
}

/// Reads and decodes an asset now. `options` may be null. `out` is yours. The scope's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_scope_load(
    scope: hl_scope,
    path: *const c_char,
    options: *const hl_asset_options,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            let Scope { scope, streamer, .. } = &*Scope::open(scope)?;
            let path = path.text("path")?;
            let request = Request::new(options, &streamer.models)?;
            let asset_type = request.asset_type(&(&streamer.assets, path));
            let Some(handle) = request.start(path, asset_type, scope) else {
                let cause = format!("{path}: a scope cannot load this kind of file");
                return Err(Failure(HL_ERROR_UNSUPPORTED, cause));
            };
            Ok(hl_asset::new(&streamer.owner, handle?))
        })
    })
}

/// Makes a texture, with mips, of sRGB RGBA8 pixels from the top row down. `name` is for reports. `out`
/// is yours. The scope's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_scope_create_picture(
    scope: hl_scope,
    name: *const c_char,
    width: u32,
    height: u32,
    pixels: *const u8,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            let Scope { scope, streamer, .. } = &*Scope::open(scope)?;
            let len = (width as usize).saturating_mul(height as usize).saturating_mul(4);
            let made = scope.create_picture(
                name.text("name")?,
                width,
                pixels.slice(len, "pixels")?,
                streamer.models.textures,
            )?;
            Ok(hl_asset::new(&streamer.owner, made.handle().clone()))
        })
    })
}

/// Makes a texture of the `data` of `texture`, in any format that the uploader takes. `name` is for reports.
/// `out` is yours. The scope's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_scope_create_texture(
    scope: hl_scope,
    name: *const c_char,
    texture: *const hl_texture,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            let Scope { scope, streamer, .. } = &*Scope::open(scope)?;
            let (desc, data) = texture.options("texture")?.read()?;
            let made = scope.create_texture(name.text("name")?, desc, data)?;
            Ok(hl_asset::new(&streamer.owner, made.handle().clone()))
        })
    })
}

/// Makes a mesh. `name` is for reports. `out` is yours. The scope's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_scope_create_mesh(
    scope: hl_scope,
    name: *const c_char,
    data: *const hl_mesh_data,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            let Scope { scope, streamer, .. } = &*Scope::open(scope)?;
            let mesh = data.options("data")?.read()?;
            let made =
                scope.create_mesh(name.text("name")?, mesh, streamer.models.meshes.clone())?;
            Ok(hl_asset::new(&streamer.owner, made.handle().clone()))
        })
    })
}
