//! Tells a request that waits in the browser's own queue from one that the server does not answer.
//!
//! A browser opens six connections to a host and holds the other requests back, with no sign of that.
//! So a request is taken to be waiting for as long as requests that began before it get bytes.

use std::cell::RefCell;
use std::collections::BTreeMap;

thread_local! {
    /// The page's requests that are under way, oldest first.
    static REQUESTS: RefCell<BTreeMap<u64, Request>> = const { RefCell::new(BTreeMap::new()) };
}

#[derive(Default)]
struct Request {
    /// Whether an older one has got bytes since this was last asked.
    is_line_moving: bool,
}

/// A request's place among them, until this is dropped.
pub(super) struct Place(u64);

impl Place {
    pub(super) fn new() -> Self {
        REQUESTS.with_borrow_mut(|all| {
            let id = all.last_key_value().map_or(0, |(last, _)| last + 1);
            all.insert(id, Request::default());
            Self(id)
        })
    }

    /// Says that this request has got its headers, a piece of its body, or its end.
    pub(super) fn note_answer(&self) {
        REQUESTS.with_borrow_mut(|all| {
            all.range_mut(self.0 + 1..).for_each(|(_, younger)| younger.is_line_moving = true);
        });
    }

    /// Whether it may have been held back at any time since the last call.
    pub(super) fn may_have_waited(&self) -> bool {
        REQUESTS.with_borrow_mut(|all| {
            std::mem::take(&mut all.entry(self.0).or_default().is_line_moving)
        })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        REQUESTS.with_borrow_mut(|all| all.remove(&self.0));
    }
}
