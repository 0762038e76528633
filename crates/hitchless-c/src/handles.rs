//! The kinds of handle. Each is an id in the table.

/// A streamer.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_streamer {
    pub id: u64,
}

/// A counted reference to an asset. Releasing the last one cancels its load, or caches it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_asset {
    pub id: u64,
}

/// Several loads under one progress.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_batch {
    pub id: u64,
}

/// Work on the workers. Releasing it lets it run on.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_task {
    pub id: u64,
}

/// An async scope, which belongs to the thread that began it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_scope {
    pub id: u64,
}

/// A scene on its way in. Releasing it does not cancel it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_scene_load {
    pub id: u64,
}

/// A streaming zone.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_zone {
    pub id: u64,
}

/// A file that the engine's source has been asked for.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_read {
    pub id: u64,
}

/// An asset that one of the engine's loaders is making.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_load_context {
    pub id: u64,
}

/// The names in a folder, which the engine's source is giving.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_listing {
    pub id: u64,
}

/// A turn of work for a thread of the engine's job system.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_job {
    pub id: u64,
}

/// A scene that the engine has built in code.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_built_scene {
    pub id: u64,
}
