//! Streaming: the GPU budget, what is wanted and what is resident, and a lost device.

use std::ffi::c_char;

use hitchless::Want;

use crate::boundary::*;
use crate::handles::{hl_asset, hl_batch, hl_streamer};
use crate::streamer::Engine;
use crate::table;
use crate::uploader::{EngineUploader, hl_uploader};

/// How much detail is wanted of an asset and of all that it depends on. All zero is the whole of it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_want {
    pub size: u32,
    /// 0 is the finest level, and UINT32_MAX the coarsest.
    pub level: u32,
    /// If it is above 0, it counts in place of `level`: the pixels that one unit covers on the screen. A
    /// model's unit is a metre; a texture's is the way from 0 to 1 in texture coordinates.
    pub pixels_per_unit: f32,
    /// What matters more sharpens first, and keeps more when the budget is short. 0 for 1.
    pub importance: f32,
}

impl Sized32 for hl_want {}

impl From<hl_want> for Want {
    fn from(it: hl_want) -> Self {
        let want = if it.pixels_per_unit > 0.0 {
            Self::pixels_per_unit(it.pixels_per_unit)
        } else {
            Self::level(it.level)
        };
        if it.importance > 0.0 { want.with_importance(it.importance) } else { want }
    }
}

/// The levels of a texture or a model. All are 0 unless it is ready and streamed.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_detail {
    pub size: u32,
    pub resident: u32,
    /// If it is less than `resident`, that is still coming or does not fit.
    pub wanted: u32,
    pub coarsest: u32,
}

impl Sized32 for hl_detail {}

/// What is on the GPU. All sizes are in bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_gpu_memory {
    pub size: u32,
    /// Whether all has its wanted level or the best that fits, by the latest wants and viewers.
    pub is_sharp: bool,
    pub is_device_lost: bool,
    /// The budget, or the lower one that is in force since the driver ran out; 0 for none.
    pub budget: u64,
    pub used: u64,
    pub peak: u64,
    /// Of `used`, what unused assets take, and what the levels above the coarsest take.
    pub cached: u64,
    pub detail: u64,
    /// How many assets are below their wanted level and have none on its way.
    pub blurred: u64,
}

impl Sized32 for hl_gpu_memory {}

/// An asset that holds GPU memory.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_gpu_holder {
    pub size: u32,
    /// Whether nobody uses it.
    pub is_cached: bool,
    /// As in hl_asset_info; not a handle.
    pub asset_id: u64,
    pub path: *const c_char,
    pub bytes: u64,
    /// As in hl_detail.
    pub resident: u32,
    pub wanted: u32,
}

impl Sized32 for hl_gpu_holder {}

/// Turns streaming on for good. What is loaded from now on is ready at its coarsest level, and sharpens
/// with HL_EVENT_SWAPPED. What has `keep_data` does not stream. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_start_streaming(streamer: hl_streamer) -> hl_status {
    call(|| streamer.assets().map(|assets| assets.start_streaming()))
}

/// Sets the most bytes that textures and meshes may take on the GPU, or no limit for 0. A budget turns
/// streaming on. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_set_gpu_budget(streamer: hl_streamer, bytes: u64) -> hl_status {
    call(|| streamer.assets().map(|assets| assets.set_gpu_budget((bytes > 0).then_some(bytes))))
}

/// Says how much detail this handle and its clones want; null for all of it, as a load does at first.
/// An asset gets the most that anyone wants. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_set_want(asset: hl_asset, want: *const hl_want) -> hl_status {
    call(|| {
        asset.handle()?.set_want(want.options("want")?.into());
        Ok(())
    })
}

/// As hl_asset_set_want, for all the loads of a batch. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_batch_set_want(batch: hl_batch, want: *const hl_want) -> hl_status {
    call(|| {
        batch.current()?.set_want(want.options("want")?.into());
        Ok(())
    })
}

/// Fills in `out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_detail(asset: hl_asset, out: *mut hl_detail) -> hl_status {
    call(|| {
        fill(out, |out| {
            if let Some(it) = asset.handle()?.detail() {
                (out.resident, out.wanted, out.coarsest) = (it.resident, it.wanted, it.coarsest);
            }
            Ok(())
        })
    })
}

/// Says that the view has jumped, so that detail which is no longer wanted gives way at once. It is for a
/// game that states its wants itself. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_note_camera_cut(streamer: hl_streamer) -> hl_status {
    call(|| streamer.assets().map(|assets| assets.note_camera_cut()))
}

/// Sets the height of the viewers' screen in pixels, and their vertical field of view in radians, which
/// decide how much detail scenes want. Default: 1080 pixels and 60 degrees. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_set_screen(
    streamer: hl_streamer,
    height: f32,
    field_of_view: f32,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            scenes.set_screen(height, field_of_view);
            Ok(())
        })
    })
}

/// Sets whether the loading screen stays until the first view is sharp. Default: no. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_set_wait_for_detail(streamer: hl_streamer, wait: bool) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            scenes.set_wait_for_detail(wait);
            Ok(())
        })
    })
}

/// Fills in `out`. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_get_gpu_memory(
    streamer: hl_streamer,
    out: *mut hl_gpu_memory,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { streamer, scenes, .. }| {
            fill(out, |out| {
                let stats = streamer.stats();
                (out.is_sharp, out.is_device_lost) = (scenes.is_sharp(), stats.is_device_lost);
                (out.budget, out.blurred) = (stats.gpu_budget.unwrap_or(0), stats.blurred as u64);
                (out.used, out.peak) = (stats.gpu_bytes, stats.peak_gpu_bytes);
                (out.cached, out.detail) = (stats.gpu_cached_bytes, stats.gpu_detail_bytes);
                Ok(())
            })
        })
    })
}

/// Fills in the first of the `capacity` structs at `out`, each of which has its `size` set, with the
/// largest holders of GPU memory. `count` is how many that were. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_get_gpu_holders(
    streamer: hl_streamer,
    out: *mut hl_gpu_holder,
    capacity: usize,
    count: *mut usize,
) -> hl_status {
    call(|| {
        put(count, || {
            let holders =
                streamer.with_engine(|engine| Ok(engine.streamer.gpu_holders(capacity)))?;
            for (index, holder) in holders.iter().enumerate() {
                // The caller's version of the struct may be shorter than ours.
                let place = out.wrapping_byte_add(index * out.cast_const().size("out")?);
                fill(place, |out| {
                    (out.asset_id, out.path) = (holder.id.to_bits(), lend(&holder.path));
                    (out.bytes, out.is_cached) = (holder.bytes, holder.is_cached);
                    (out.resident, out.wanted) =
                        holder.detail.map_or((0, 0), |it| (it.resident, it.wanted));
                    Ok(())
                })?;
            }
            Ok(holders.len())
        })
    })
}

/// Says that the graphics device is lost. Loads that need it fail with HL_ERROR_DEVICE_LOST, and every
/// `gpu` field is 0, until hl_replace_uploader. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_note_device_lost(streamer: hl_streamer) -> hl_status {
    call(|| streamer.assets().map(|assets| assets.note_device_lost()))
}

/// Goes on with another uploader. All that is in use is loaded again, and comes back behind its handles
/// with HL_EVENT_SWAPPED. The old objects are still destroyed through the old uploader, so its `user`
/// must outlive the streamer too. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_replace_uploader(
    streamer: hl_streamer,
    uploader: *const hl_uploader,
) -> hl_status {
    call(|| {
        let (owner, callbacks) = (table::owner(streamer.id)?, uploader.options("uploader")?);
        streamer.with_engine(|Engine { streamer, last_objects, .. }| {
            streamer.replace_uploader(EngineUploader::new(callbacks, &owner, last_objects)?);
            Ok(())
        })
    })
}
