//! Lets a wgpu object be held on any thread, also in a browser, where only one may use it.

use std::ops::Deref;

#[cfg(not(target_family = "wasm"))]
type Cell<T> = T;
#[cfg(target_family = "wasm")]
type Cell<T> = Option<send_wrapper::SendWrapper<T>>;

#[derive(Debug)]
pub(super) struct Local<T>(Cell<T>);

#[cfg(not(target_family = "wasm"))]
impl<T> Local<T> {
    pub(super) fn new(value: T) -> Self {
        Self(value)
    }
}

#[cfg(target_family = "wasm")]
impl<T> Local<T> {
    pub(super) fn new(value: T) -> Self {
        Self(Some(send_wrapper::SendWrapper::new(value)))
    }
}

impl<T> Deref for Local<T> {
    type Target = T;

    fn deref(&self) -> &T {
        #[cfg(target_family = "wasm")]
        return self.0.as_ref().expect("it is taken only when it is dropped");
        #[cfg(not(target_family = "wasm"))]
        &self.0
    }
}

/// Textures and buffers are dropped in the pump. A pipeline's last holder can be a cancelled loader on
/// a worker, which has to leave it to the page.
#[cfg(target_family = "wasm")]
impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        std::mem::forget(self.0.take_if(|cell| !cell.valid()));
    }
}
