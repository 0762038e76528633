//! Tells a request that waits in the browser's own queue from one that the server does not answer.
//!
//! A browser opens six connections to a host and holds the other requests back, with no sign of that.
//! So a request is taken to be waiting for as long as requests that began before it get answers.

use std::cell::RefCell;
use std::collections::BTreeMap;

thread_local! {
    /// The page's requests that are under way, oldest first.
    static REQUESTS: RefCell<BTreeMap<u64, Request>> = const { RefCell::new(BTreeMap::new()) };
}

#[derive(Default)]
struct Request {
    is_answered: bool,
    /// Whether an older one has given up its connection since this was last asked.
    has_moved_up: bool,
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

    pub(super) fn note_answer(&self) {
        REQUESTS.with_borrow_mut(|all| all.entry(self.0).or_default().is_answered = true);
    }

    /// Whether it may have been held back at any time since the last call.
    pub(super) fn may_have_waited(&self) -> bool {
        REQUESTS.with_borrow_mut(|all| {
            let has_moved_up = std::mem::take(&mut all.entry(self.0).or_default().has_moved_up);
            has_moved_up || all.range(..self.0).any(|(_, older)| older.is_answered)
        })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        REQUESTS.with_borrow_mut(|all| {
            if all.remove(&self.0).is_some_and(|ended| ended.is_answered) {
                all.range_mut(self.0..).for_each(|(_, younger)| younger.has_moved_up = true);
            }
        });
    }
}
