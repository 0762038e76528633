//! The handles and batches that scripts hold, kept where the game can take them all away.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::rc::Rc;

use mlua::{Error, Result};

/// All that the scripts of one Lua state hold.
#[derive(Default)]
pub struct Holdings {
    by_id: RefCell<BTreeMap<u64, Box<dyn Any>>>,
    next_id: Cell<u64>,
}

impl Holdings {
    /// Releases all of it, as for a streamer that goes before the Lua state does.
    pub fn release_all(&self) {
        drop(self.by_id.take());
    }

    pub(crate) fn hold<T: 'static>(self: &Rc<Self>, value: T) -> Held<T> {
        let id = self.next_id.replace(self.next_id.get() + 1);
        self.by_id.borrow_mut().insert(id, Box::new(value));
        Held { id, holdings: self.clone(), value_type: PhantomData }
    }
}

/// A script's reference to a `T`, until the script releases it or Lua collects it.
pub(crate) struct Held<T> {
    id: u64,
    holdings: Rc<Holdings>,
    value_type: PhantomData<T>,
}

impl<T: Clone + 'static> Held<T> {
    pub(crate) fn get(&self) -> Result<T> {
        let all = self.holdings.by_id.borrow();
        let value = all.get(&self.id).and_then(|value| value.downcast_ref().cloned());
        value.ok_or_else(|| Error::runtime("this has been released"))
    }
}

impl<T> Held<T> {
    pub(crate) fn release(&self) {
        // Dropping it may run code of the game, so that happens after the borrow.
        let value = self.holdings.by_id.borrow_mut().remove(&self.id);
        drop(value);
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        self.release();
    }
}
