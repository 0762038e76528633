//! The objects behind handles.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use hitchless::__private::lock;

use crate::boundary::hl_status::HL_ERROR_BAD_HANDLE;
use crate::boundary::{Failure, Outcome, call, hl_status};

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

type Object = Arc<dyn Any + Send + Sync>;

/// By id, each with the id of its streamer; 0 for one that `hl_release` does not take.
static OBJECTS: Mutex<BTreeMap<u64, (u64, Object)>> = Mutex::new(BTreeMap::new());

pub(crate) fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub(crate) fn stale(id: u64) -> Failure {
    Failure(
        HL_ERROR_BAD_HANDLE,
        format!("the handle {id} is none, released, or not one for this call"),
    )
}

pub(crate) fn insert_as(id: u64, owner: u64, object: impl Any + Send + Sync) -> u64 {
    let object = Arc::new(object);
    lock(&OBJECTS).insert(id, (owner, object));
    id
}

pub(crate) fn insert(owner: u64, object: impl Any + Send + Sync) -> u64 {
    insert_as(new_id(), owner, object)
}

pub(crate) fn get<T: Any + Send + Sync>(id: u64) -> Outcome<Arc<T>> {
    let object = lock(&OBJECTS).get(&id).map(|(_, object)| object.clone());
    object.and_then(|object| object.downcast().ok()).ok_or_else(|| stale(id))
}

pub(crate) fn owner(id: u64) -> Outcome<u64> {
    lock(&OBJECTS).get(&id).map(|(owner, _)| *owner).ok_or_else(|| stale(id))
}

pub(crate) fn take<T: Any + Send + Sync>(id: u64) -> Outcome<Arc<T>> {
    let object = get(id)?;
    let removed = lock(&OBJECTS).remove(&id);
    removed.map(|_| object).ok_or_else(|| stale(id))
}

pub(crate) fn release_all_of(streamer: u64) {
    let released: Vec<_> =
        lock(&OBJECTS).extract_if(.., |_, (owner, _)| *owner == streamer).collect();
    drop(released);
}

/// Gives up an asset, a batch, a task or a scene load, by its `id`. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_release(id: u64) -> hl_status {
    call(|| {
        let released = lock(&OBJECTS).extract_if(id..=id, |_, (owner, _)| *owner != 0).next();
        released.map(drop).ok_or_else(|| stale(id))
    })
}
