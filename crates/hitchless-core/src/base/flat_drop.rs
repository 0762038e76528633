//! Drops chains of values in a loop, since a chain may be longer than the stack is deep.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};

std::thread_local! {
    /// What is yet to be dropped, or `None` while this thread is not inside `drop_flat`.
    static BACKLOG: RefCell<Option<Vec<Box<dyn Any>>>> = const { RefCell::new(None) };
}

/// Drops `value`. A call from inside another leaves its value to the outermost.
///
/// A panic in a destructor ends here: the panic hook has printed it, and nobody is left to tell.
pub(crate) fn drop_flat<T: 'static>(value: T) {
    let is_nested = BACKLOG.try_with(|backlog| backlog.borrow().is_some());
    match is_nested {
        Ok(true) => {
            BACKLOG.with_borrow_mut(|backlog| backlog.get_or_insert_default().push(Box::new(value)))
        }
        Ok(false) => {
            BACKLOG.set(Some(Vec::new()));
            drop_quietly(value);
            while let Some(next) = BACKLOG.with_borrow_mut(|backlog| backlog.as_mut()?.pop()) {
                drop_quietly(next);
            }
            BACKLOG.set(None);
        }
        // The thread is ending.
        Err(_) => drop_quietly(value),
    }
}

fn drop_quietly<T>(value: T) {
    drop(catch_unwind(AssertUnwindSafe(|| drop(value))));
}

/// A field that is dropped by [`drop_flat`], for a type that can be a link in a chain.
pub(crate) struct Flat<T: 'static>(Option<T>);

impl<T> Flat<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T> Deref for Flat<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("the value is taken only by `drop`")
    }
}

impl<T> Drop for Flat<T> {
    fn drop(&mut self) {
        drop_flat(self.0.take());
    }
}
