//! The objects behind handles. Nothing here waits for another thread.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use arc_swap::ArcSwapOption;
use crossbeam_skiplist::SkipMap;

use crate::boundary::hl_status::HL_ERROR_BAD_HANDLE;
use crate::boundary::{Failure, Outcome, call, hl_status};
use crate::owner::Owner;

type Object = Arc<dyn Any + Send + Sync>;

/// What ends a handle.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EndedBy {
    /// `hl_release`.
    Release,
    /// The one call that is made for its kind, such as `hl_scope_end`.
    OwnCall,
}

struct Record {
    owner: Arc<Owner>,
    ended_by: EndedBy,
    /// The map frees a removed record later, on any thread, so the object is taken out first. Of
    /// two threads that end the same handle, only one gets it.
    object: ArcSwapOption<Object>,
}

type Row = crossbeam_skiplist::map::Entry<'static, u64, Record>;

static RECORDS: LazyLock<SkipMap<u64, Record>> = LazyLock::new(SkipMap::new);

/// An id that is not 0, and has never been used.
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

pub(crate) fn insert_as(
    id: u64,
    owner: &Arc<Owner>,
    ended_by: EndedBy,
    object: impl Any + Send + Sync,
) {
    debug_assert!(!RECORDS.contains_key(&id));
    let object = ArcSwapOption::from_pointee(Arc::new(object) as Object);
    RECORDS.insert(id, Record { owner: owner.clone(), ended_by, object });
}

/// Makes a handle that `hl_release` ends.
pub(crate) fn insert(owner: &Arc<Owner>, object: impl Any + Send + Sync) -> u64 {
    let id = new_id();
    insert_as(id, owner, EndedBy::Release, object);
    id
}

/// Finds a handle and enters its owner, even if that is closed.
fn enter(id: u64) -> Outcome<Row> {
    let entry = RECORDS.get(&id).ok_or_else(|| stale(id))?;
    entry.value().owner.enter();
    Ok(entry)
}

/// Finds a handle and enters its owner. A streamer's handles are stale once its destruction begins.
fn enter_open(id: u64) -> Outcome<Row> {
    let entry = enter(id)?;
    if entry.value().owner.is_closed() {
        return Err(stale(id));
    }
    Ok(entry)
}

fn object_of<T: Any + Send + Sync>(entry: &Row) -> Option<Arc<T>> {
    let object = entry.value().object.load_full()?;
    Object::clone(&object).downcast().ok()
}

/// Ends a handle. False if another thread has done so.
fn end(entry: &Row) -> bool {
    entry.remove();
    entry.value().object.swap(None).is_some()
}

/// The object behind a handle that a call was given. Only inside [`call`].
pub(crate) fn get<T: Any + Send + Sync>(id: u64) -> Outcome<Arc<T>> {
    object_of(&enter_open(id)?).ok_or_else(|| stale(id))
}

/// The streamer of a handle that a call was given. Only inside [`call`].
pub(crate) fn owner(id: u64) -> Outcome<Arc<Owner>> {
    Ok(enter_open(id)?.value().owner.clone())
}

/// Ends a handle that a call was given, even one that has outlived its streamer. Only inside [`call`].
pub(crate) fn take<T: Any + Send + Sync>(id: u64) -> Outcome<Arc<T>> {
    let entry = enter(id)?;
    match object_of(&entry) {
        Some(object) if end(&entry) => Ok(object),
        _ => Err(stale(id)),
    }
}

/// Ends a handle, if it has not ended.
pub(crate) fn remove(id: u64) {
    if let Some(entry) = RECORDS.get(&id) {
        end(&entry);
    }
}

fn entries_of(owner: &Owner) -> impl Iterator<Item = Row> {
    RECORDS.iter().filter(|entry| entry.value().owner.id() == owner.id())
}

/// A streamer's objects of one type.
pub(crate) fn all_of<T: Any + Send + Sync>(owner: &Owner) -> impl Iterator<Item = Arc<T>> {
    entries_of(owner).filter_map(|entry| object_of(&entry))
}

/// Ends all handles of a streamer, except those whose object is a `Kept`.
pub(crate) fn remove_all_except<Kept: Any + Send + Sync>(owner: &Owner) {
    for entry in entries_of(owner) {
        if object_of::<Kept>(&entry).is_none() {
            end(&entry);
        }
    }
}

/// Gives up an asset, a batch, a task, a scene load or a built scene, by its `id`. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_release(id: u64) -> hl_status {
    call(|| {
        let entry = enter_open(id)?;
        if entry.value().ended_by == EndedBy::Release && end(&entry) {
            Ok(())
        } else {
            Err(stale(id))
        }
    })
}
