//! Async scopes: synchronous loading and making of assets on any thread.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use super::assets::Assets;
use super::batch::Batch;
use super::handle::{AnyHandle, Handle};
use crate::base::bytes::Bytes;
use crate::base::error::{Error, Result};
use crate::base::priority::Priority;
use crate::gpu::mesh::{Mesh, MeshSettings};
use crate::gpu::mesh_data::MeshData;
use crate::gpu::shape::TextureDesc;
use crate::gpu::texture::{Texture, TextureSettings};
use crate::graph::claim::Claim;
use crate::graph::key::Part;
use crate::load::asset::Asset;
use crate::load::context::LoadContext;
use crate::load::loads::Origin;
use crate::load::recording::Recording;
use crate::load::registry::Wanted;
use crate::load::scope_call::ScopeCall;
use crate::work::threads::Duty;

/// Lets a thread read, decode and make assets synchronously. Their GPU work is only recorded; it is
/// committed when the thread's outermost scope ends, even by a panic, and then uploaded in slices.
///
/// Its calls block for their own work, and never for another thread's. So an asset that a worker
/// has yet to decode is decoded a second time here.
///
/// A scope stays on its thread:
///
/// ```compile_fail,E0277
/// let streamer = hitchless_core::Streamer::builder().build();
/// let scope = streamer.assets().scope();
/// std::thread::spawn(move || drop(scope));
/// ```
#[must_use = "the scope ends when it is dropped"]
pub struct AsyncScope {
    assets: Assets,
    recording: Arc<Recording>,
    on_this_thread: PhantomData<*const ()>,
}

/// An asset that a scope has decoded or made. Its data can be used at once; its textures and
/// buffers when its [handle](Self::handle) is ready.
#[derive(Debug)]
pub struct Decoded<T> {
    value: Arc<T>,
    handle: Handle<T>,
}

impl<T> Decoded<T> {
    /// Tells when the asset is ready, and keeps it loaded.
    pub fn handle(&self) -> &Handle<T> {
        &self.handle
    }
}

impl<T> Deref for Decoded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Clone for Decoded<T> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), handle: self.handle.clone() }
    }
}

impl AsyncScope {
    pub(super) fn begin(assets: Assets) -> Self {
        let loads = &assets.hub.loads;
        let recording = loads.recordings.enter(loads.graph.next_id());
        Self { assets, recording, on_this_thread: PhantomData }
    }

    fn begin_call(&self) -> Arc<ScopeCall> {
        ScopeCall::new(&self.recording, &self.assets.hub.loads.timer)
    }

    /// Reads and decodes a `T` and its dependencies now, on this thread.
    pub fn load<T: Asset>(&self, path: &str) -> Result<Decoded<T>> {
        self.load_with(path, T::Settings::default())
    }

    /// Like [`load`](Self::load), with settings.
    pub fn load_with<T: Asset>(&self, path: &str, settings: T::Settings) -> Result<Decoded<T>> {
        // Only a browser's main thread can fetch, and it must not wait for that.
        if cfg!(target_family = "wasm") && Duty::current() != Duty::Worker {
            Duty::may_block().map_err(|error| error.in_file(path))?;
        }
        let (loads, call) = (&self.assets.hub.loads, self.begin_call());
        let origin = Origin::Scope(loads.graph.asker(Priority::NORMAL), &call);
        self.record(loads.request(Wanted::of::<T>(path, Part::Whole, settings), origin), &call)
    }

    /// Makes a texture of `data`, which is laid out as `desc` says. `name` is for reports.
    pub fn create_texture(
        &self,
        name: &str,
        desc: TextureDesc,
        data: impl Into<Bytes>,
    ) -> Result<Decoded<Texture>> {
        let data = data.into();
        self.create(name, move |ctx| async move { ctx.upload_texture(desc, data, false) })
    }

    /// Makes a texture of RGBA8 pixels, top row first, with the mips and size that `settings` say.
    pub fn create_picture(
        &self,
        name: &str,
        width: u32,
        pixels: impl Into<Bytes>,
        settings: TextureSettings,
    ) -> Result<Decoded<Texture>> {
        let (pixels, row_bytes) = (pixels.into(), 4 * width.max(1) as usize);
        self.create(name, move |ctx| async move {
            if !pixels.len().is_multiple_of(row_bytes) {
                let cause = format!("{} bytes are not whole rows of {width} pixels", pixels.len());
                return Err(Error::malformed(cause));
            }
            let height = u32::try_from(pixels.len() / row_bytes).unwrap_or(u32::MAX);
            let mut picture = ctx.picture(width, height, &settings).await?;
            for row in pixels.chunks(row_bytes) {
                picture.push_row(row).await?;
            }
            picture.finish().await
        })
    }

    /// Makes a mesh of `data`, packed as `settings` say.
    pub fn create_mesh(
        &self,
        name: &str,
        data: MeshData,
        settings: MeshSettings,
    ) -> Result<Decoded<Mesh>> {
        self.create(name, move |ctx| async move { ctx.upload_mesh(data, &settings).await })
    }

    fn create<T: Asset, F: Future<Output = Result<T>> + Send>(
        &self,
        name: &str,
        make: impl FnOnce(Arc<LoadContext>) -> F + Send + 'static,
    ) -> Result<Decoded<T>> {
        let call = self.begin_call();
        self.record(self.assets.hub.loads.create(name, Priority::NORMAL, Some(&call), make), &call)
    }

    fn record<T: Asset>(&self, claim: Claim, call: &ScopeCall) -> Result<Decoded<T>> {
        self.recording.add(&claim, call.finish());
        let slot = claim.slot();
        let value = slot.content().decoded().transpose()?.and_then(|value| value.downcast().ok());
        let value = value.ok_or_else(|| Error::shut_down().in_file(slot.name()))?;
        Ok(Decoded { value, handle: Handle::of(AnyHandle::new(claim, false)) })
    }

    /// Hands what this thread's scopes have recorded so far to the pump, and returns its progress.
    /// It is uploaded whether or not the batch is kept.
    pub fn commit(&self) -> Batch {
        let claims = self.recording.commit().into_iter();
        let assets: Vec<_> = claims.map(|claim| AnyHandle::new(claim, false)).collect();
        Batch::start(&self.assets.hub.loads, assets.into_iter(), Priority::LOWEST)
    }
}

impl Drop for AsyncScope {
    fn drop(&mut self) {
        self.assets.hub.loads.recordings.leave(&self.recording);
    }
}
