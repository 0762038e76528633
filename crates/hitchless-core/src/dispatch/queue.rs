//! The posts that wait for a drain, and one drain in progress.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, VecDeque};

use smallbox::space::S16;
use smallbox::{SmallBox, smallbox};

use crate::base::flat_drop::drop_flat;
use crate::base::inbox::Inbox;
use crate::base::sync::{AtomicBool, AtomicUsize, Mutex, SeqCst};
use crate::work::threads::KnownThread;

/// A closure of up to fifteen words lives in the queue itself, with no allocation.
pub(super) struct Post(SmallBox<dyn Call + Send, S16>);

trait Call {
    /// The type of the state that it borrows, if any.
    fn wants(&self) -> Option<TypeId>;
    fn call(&mut self, state: &mut dyn Any);
}

struct Plain<F>(Option<F>);

impl<F: FnOnce()> Call for Plain<F> {
    fn wants(&self) -> Option<TypeId> {
        None
    }

    fn call(&mut self, _: &mut dyn Any) {
        if let Some(closure) = self.0.take() {
            closure();
        }
    }
}

struct Borrowing<S, F>(Option<F>, std::marker::PhantomData<fn(&mut S)>);

impl<S: Any, F: FnOnce(&mut S)> Call for Borrowing<S, F> {
    fn wants(&self) -> Option<TypeId> {
        Some(TypeId::of::<S>())
    }

    fn call(&mut self, state: &mut dyn Any) {
        if let (Some(closure), Some(state)) = (self.0.take(), state.downcast_mut()) {
            closure(state);
        }
    }
}

impl Post {
    pub(super) fn plain(closure: impl FnOnce() + Send + 'static) -> Self {
        Self(smallbox!(Plain(Some(closure))))
    }

    pub(super) fn borrowing<S: Any>(closure: impl FnOnce(&mut S) + Send + 'static) -> Self {
        Self(smallbox!(Borrowing(Some(closure), std::marker::PhantomData)))
    }
}

#[derive(Default)]
pub(crate) struct Posts {
    line: Inbox<Post>,
    /// Posts that a drain has passed because it lent another state, by the state that they want.
    /// Only the draining thread and a shutdown take this lock.
    passed: Mutex<BTreeMap<TypeId, VecDeque<Post>>>,
    passed_len: AtomicUsize,
    draining: AtomicBool,
    pub(crate) engine_thread: KnownThread,
}

impl Posts {
    pub(super) fn push(&self, post: Post) {
        self.line.push(post);
    }

    pub(crate) fn len(&self) -> usize {
        self.line.len() + self.passed_len.load(SeqCst)
    }

    pub(super) fn accepts_at_once(&self) -> bool {
        self.engine_thread.is_current() && !self.draining.load(SeqCst) && !self.line.is_closed()
    }

    /// Makes every post queue until the result is dropped. `None` if a drain is under way.
    pub(crate) fn hold(&self) -> Option<Drain<'_>> {
        let state = TypeId::of::<()>();
        (!self.draining.swap(true, SeqCst)).then(|| Drain {
            posts: self,
            state,
            passed: 0,
            line: 0,
        })
    }

    /// Begins a drain of all that is queued now, which will lend a state of this type.
    pub(crate) fn drain(&self, state: TypeId) -> Option<Drain<'_>> {
        let mut drain = self.hold()?;
        (drain.state, drain.line) = (state, self.line.len());
        if self.passed_len.load(SeqCst) > 0 {
            drain.passed = self.passed.lock().get(&state).map_or(0, VecDeque::len);
        }
        Some(drain)
    }

    /// Drops what is queued, now and from now on.
    pub(crate) fn close(&self) {
        self.line.close();
        let mut passed = self.passed.lock();
        let dropped = std::mem::take(&mut *passed);
        self.passed_len.store(0, SeqCst);
        drop(passed);
        drop_flat(dropped);
    }

    fn pass(&self, wanted: TypeId, post: Post) {
        let mut passed = self.passed.lock();
        if self.line.is_closed() {
            return drop((passed, post));
        }
        passed.entry(wanted).or_default().push_back(post);
        self.passed_len.fetch_add(1, SeqCst);
    }

    fn take_passed(&self, state: TypeId) -> Option<Post> {
        let mut passed = self.passed.lock();
        let post = passed.get_mut(&state)?.pop_front()?;
        self.passed_len.fetch_sub(1, SeqCst);
        Some(post)
    }
}

/// Counts down the posts that were queued when a drain began. Those that it does not get to, for
/// lack of time or because one panics, simply stay where they are.
pub(crate) struct Drain<'a> {
    posts: &'a Posts,
    /// The type of the lent state.
    state: TypeId,
    /// These are older than any in the line.
    passed: usize,
    line: usize,
}

impl Drain<'_> {
    pub(crate) fn is_empty(&self) -> bool {
        self.passed + self.line == 0
    }

    /// Takes the next post, and runs it or sets it aside. True if it ran.
    pub(crate) fn step(&mut self, state: &mut dyn Any) -> bool {
        let post = if self.passed > 0 {
            self.passed -= 1;
            self.posts.take_passed(self.state)
        } else {
            self.line = self.line.saturating_sub(1);
            self.posts.line.pop()
        };
        let Some(mut post) = post else { return false };
        if let Some(other) = post.0.wants().filter(|&wanted| wanted != self.state) {
            self.posts.pass(other, post);
            return false;
        }
        post.0.call(state);
        true
    }
}

impl Drop for Drain<'_> {
    fn drop(&mut self) {
        self.posts.draining.store(false, SeqCst);
    }
}
