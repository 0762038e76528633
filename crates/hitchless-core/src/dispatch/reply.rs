//! The result of a post.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use super::queue::Posts;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::wakers::block_on;
use crate::work::promise::{Outcome, Promise, promise};
use crate::work::threads::Duty;

/// What a closure will return on the engine thread. Poll it, await it or wait on it, on any thread.
/// It is an error if the closure panics, or if the dispatcher is shut down first.
pub struct Reply<T> {
    outcome: Outcome<T>,
    posts: Weak<Posts>,
}

impl<T> Reply<T> {
    pub(super) fn new(posts: &Arc<Posts>) -> (Promise<T>, Self) {
        let (promise, outcome) = promise(|| match std::thread::panicking() {
            true => Error::new(ErrorKind::Panicked, "the engine thread panicked"),
            false => Error::shut_down(),
        });
        (promise, Self { outcome, posts: Arc::downgrade(posts) })
    }

    /// Whether the result has come.
    pub fn is_done(&self) -> bool {
        self.outcome.is_done()
    }

    /// The result, once, if it has come.
    pub fn try_take(&mut self) -> Option<Result<T>> {
        self.outcome.take()
    }

    /// Blocks until the result has come. Unless it is there already, that is an error on the
    /// engine thread, which would wait for itself, and on a worker, which should await it.
    pub fn wait(self) -> Result<T> {
        if !self.is_done() {
            Duty::may_block()?;
            if self.posts.upgrade().is_some_and(|posts| posts.engine_thread.is_current()) {
                return Err(Error::new(
                    ErrorKind::WrongThread,
                    "the engine thread would wait for itself",
                ));
            }
        }
        block_on(self)
    }
}

impl<T> Future for Reply<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        self.outcome.poll(cx.waker())
    }
}
