//! The dispatcher.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::sync::Arc;

use super::queue::{Post, Posts};
use super::reply::Reply;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sync::thread_local;
use crate::work::threads::Duty;

/// Posts that run at once may nest this deep. A deeper one queues, so that a closure that posts
/// itself cannot overflow the stack.
const DEEPEST: u32 = 32;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

struct Nested;

impl Nested {
    fn enter() -> Option<Self> {
        DEPTH.with(|depth| {
            (depth.get() < DEEPEST).then(|| {
                depth.set(depth.get() + 1);
                Self
            })
        })
    }
}

impl Drop for Nested {
    fn drop(&mut self) {
        DEPTH.with(|depth| depth.set(depth.get() - 1));
    }
}

/// Runs closures on the engine thread, first in first out. Cheap to clone, usable on any thread.
///
/// A streamer has [one](crate::Assets::dispatcher), which its pump drains within the budget. One
/// made with [`new`](Self::new) stands alone. A panic in a closure reaches whoever ran it, and
/// leaves the rest queued in order.
///
/// What belongs to the engine thread is lent to [`post_with`](Self::post_with), and need not be
/// `Send`:
///
/// ```
/// # use std::{cell::Cell, rc::Rc};
/// let dispatcher = hitchless_core::Dispatcher::new();
/// dispatcher.bind_to_current_thread();
/// let mut scene = Rc::new(Cell::new(0));
/// let remote = dispatcher.clone();
/// std::thread::spawn(move || remote.post_with(|scene: &mut Rc<Cell<i32>>| scene.set(1))).join().unwrap();
/// dispatcher.drain_with(&mut scene).unwrap();
/// assert_eq!(scene.get(), 1);
/// ```
#[derive(Clone, Default)]
pub struct Dispatcher {
    pub(crate) posts: Arc<Posts>,
}

impl Dispatcher {
    /// A dispatcher with no engine thread yet. Until it has one, every post queues.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the calling thread the engine thread, in place of any other.
    pub fn bind_to_current_thread(&self) {
        self.posts.engine_thread.set_to_current();
    }

    /// Whether the calling thread is the engine thread.
    pub fn is_on_engine_thread(&self) -> bool {
        self.posts.engine_thread.is_current()
    }

    /// Runs `closure` at once on the engine thread, and queues it from any other. During a drain
    /// or a pump it always queues, for the next one.
    pub fn post(&self, closure: impl FnOnce() + Send + 'static) {
        match self.posts.accepts_at_once().then(Nested::enter).flatten() {
            Some(_nested) => closure(),
            None => self.defer(closure),
        }
    }

    /// Queues `closure`, also on the engine thread.
    pub fn defer(&self, closure: impl FnOnce() + Send + 'static) {
        self.posts.push(Post::plain(closure));
    }

    /// Queues a closure that borrows the game's state. It runs in a drain or pump that lends an
    /// `S`; any other passes it by.
    pub fn post_with<S: Any>(&self, closure: impl FnOnce(&mut S) + Send + 'static) {
        self.posts.push(Post::borrowing(closure));
    }

    /// Like [`post`](Self::post), with a result to wait on or await.
    pub fn call<T: Send + 'static>(
        &self,
        closure: impl FnOnce() -> T + Send + 'static,
    ) -> Reply<T> {
        let (promise, reply) = Reply::new(&self.posts);
        self.post(move || promise.keep(Ok(closure())));
        reply
    }

    /// Like [`post_with`](Self::post_with), with a result to wait on or await.
    pub fn call_with<S: Any, T: Send + 'static>(
        &self,
        closure: impl FnOnce(&mut S) -> T + Send + 'static,
    ) -> Reply<T> {
        let (promise, reply) = Reply::new(&self.posts);
        self.post_with(move |state| promise.keep(Ok(closure(state))));
        reply
    }

    /// Runs all that was queued when it began, with no budget, and returns how many that was. It
    /// is an error on any thread but the engine thread, and inside a drain or a pump.
    pub fn drain(&self) -> Result<usize> {
        self.drain_with(&mut ())
    }

    /// Like [`drain`](Self::drain), lending `state` to the closures that borrow an `S`.
    pub fn drain_with<S: Any>(&self, state: &mut S) -> Result<usize> {
        let refuse = |cause| Error::new(ErrorKind::WrongThread, cause);
        if !self.is_on_engine_thread() {
            return Err(refuse("only the engine thread may drain; see `bind_to_current_thread`"));
        }
        let drain = self.posts.drain(TypeId::of::<S>());
        let mut drain = drain.ok_or_else(|| refuse("a drain or a pump is under way already"))?;
        let (_duty, mut ran) = (Duty::Pump.begin(), 0);
        while !drain.is_empty() {
            ran += usize::from(drain.step(state));
        }
        Ok(ran)
    }

    /// How many posts are waiting.
    pub fn queued(&self) -> usize {
        self.posts.len()
    }

    /// Drops every post that is queued, now and from now on. Whoever waits for one gets an error.
    /// Dropping a streamer does this to its dispatcher.
    pub fn shut_down(&self) {
        self.posts.close();
    }
}
