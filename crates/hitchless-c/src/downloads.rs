//! What a cooked build on a server still has to send, and fetching that ahead.

use std::ffi::c_char;

use hitchless::{Assets, Download, Handle};

use crate::boundary::*;
use crate::content::decoded;
use crate::handles::{hl_asset, hl_streamer};

/// How much of a cooked build some assets need.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_download_info {
    pub size: u32,
    /// The bytes that they and all that they need take in the build.
    pub total_bytes: u64,
    /// How many of those are on a server, and not in the cache.
    pub missing_bytes: u64,
}

impl Sized32 for hl_download_info {}

fn start(
    streamer: hl_streamer,
    paths: &[*const c_char],
    start: impl FnOnce(&Assets, Vec<&str>) -> Handle<Download>,
) -> Outcome<hl_asset> {
    let shared = streamer.shared()?;
    let paths = paths.iter().map(|path| path.text("paths")).collect::<Outcome<_>>()?;
    Ok(hl_asset::new(&shared.owner, start(&shared.assets, paths)))
}

/// Starts to find out how many bytes `paths` need, with all that they name. It fetches only the index.
/// `out` is yours, and ends as a load does; hl_asset_get_download then has the answer. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_download_size(
    streamer: hl_streamer,
    paths: *const *const c_char,
    count: usize,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            start(streamer, paths.slice(count, "paths")?, |it, paths| it.download_size(paths))
        })
    })
}

/// Like hl_download_size, and first fetches the missing bytes into the `cache_folder`, at a low priority.
/// Releasing `out` stops that, and keeps what has come. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_download(
    streamer: hl_streamer,
    paths: *const *const c_char,
    count: usize,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || start(streamer, paths.slice(count, "paths")?, |it, paths| it.download(paths)))
    })
}

/// Fills in `out`, for what hl_download_size or hl_download gave, once that is ready. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_download(
    asset: hl_asset,
    out: *mut hl_download_info,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let download = decoded::<Download>(asset)?;
            (out.total_bytes, out.missing_bytes) = (download.total_bytes, download.missing_bytes);
            Ok(())
        })
    })
}
