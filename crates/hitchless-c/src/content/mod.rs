//! Reading what is decoded. All of it can be read as soon as it is, before its upload.

mod animation;
pub(crate) mod files;
mod material;
pub(crate) mod mesh;
mod model;
mod nodes;
pub(crate) mod texture;

use std::ops::Deref;
use std::sync::Arc;

use hitchless::model::Transform;
use hitchless::{Asset, Handle};

use crate::boundary::hl_status::HL_ERROR_NOT_READY;
use crate::boundary::*;
use crate::handles::hl_asset;
use crate::names::Names;

/// Scale, then rotation, then translation. Where you give one, a rotation or scale of all zeros is none.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_transform {
    pub position: [f32; 3],
    /// A quaternion, as x, y, z, w.
    pub rotation: [f32; 4],
    pub scale: [f32; 3],
}

impl From<Transform> for hl_transform {
    fn from(Transform { position, rotation, scale }: Transform) -> Self {
        Self { position, rotation, scale }
    }
}

// A list of the one is lent as a list of the other.
const _: () = {
    use std::mem::offset_of;
    assert!(size_of::<Transform>() == size_of::<hl_transform>());
    assert!(offset_of!(Transform, rotation) == offset_of!(hl_transform, rotation));
    assert!(offset_of!(Transform, scale) == offset_of!(hl_transform, scale));
};

/// An asset's value, with the place for its text.
pub(crate) struct Decoded<T> {
    value: Arc<T>,
    handle: Handle<T>,
}

impl<T> Decoded<T> {
    fn names(&self) -> &Names {
        self.handle.companion::<Arc<Names>>()
    }
}

impl<T> Deref for Decoded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

fn read<T: Asset>(
    asset: hl_asset,
    value_of: fn(&Handle<T>) -> Option<Arc<T>>,
) -> Outcome<Decoded<T>> {
    let handle = asset.handle()?;
    handle.error().map_or(Ok(()), Err)?;
    let handle = handle.typed::<T>().ok_or_else(|| bad_argument("asset", "is of another type"))?;
    let value = value_of(&handle).ok_or_else(|| {
        Failure(HL_ERROR_NOT_READY, format!("{}: it is not decoded yet", handle.path()))
    })?;
    Ok(Decoded { value, handle })
}

/// The value at the level of detail that is resident.
pub(crate) fn decoded<T: Asset>(asset: hl_asset) -> Outcome<Decoded<T>> {
    read(asset, Handle::partial)
}

/// For all but geometry: the value whose arrays stay where they are while levels of detail come and go.
fn stable<T: Asset>(asset: hl_asset) -> Outcome<Decoded<T>> {
    read(asset, Handle::coarsest)
}

fn is<T: Asset>(asset: hl_asset) -> bool {
    asset.handle().is_ok_and(|handle| handle.typed::<T>().is_some())
}

fn or_null<T>(values: Option<&[T]>) -> *const T {
    values.map_or(std::ptr::null(), <[T]>::as_ptr)
}

fn or_minus_one(index: Option<usize>) -> i32 {
    index.map_or(-1, |index| index as i32)
}

/// A list as C has it. An empty one is null.
fn list<T>(items: &[T]) -> (*const T, usize) {
    (or_null(Some(items).filter(|items| !items.is_empty())), items.len())
}
