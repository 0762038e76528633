//! The posts that wait for a drain, and one drain in progress.

use std::any::{Any, TypeId};
use std::collections::VecDeque;

use smallbox::space::S4;
use smallbox::{SmallBox, smallbox};

use crate::base::sync::{AtomicBool, AtomicUsize, Mutex, Relaxed, SeqCst};
use crate::work::threads::ThreadSlot;

/// Posts are kept in blocks of this many, so that no push copies the queue under its lock.
const BLOCK: usize = 1024;

/// A closure of up to four words lives in the queue itself, with no allocation.
pub(super) struct Post(SmallBox<dyn Call + Send, S4>);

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

type Block = VecDeque<Post>;

#[derive(Default)]
struct Line(VecDeque<Block>);

impl Line {
    fn push(&mut self, post: Post, spare: &mut Vec<Block>) {
        match self.0.back_mut() {
            Some(block) if block.len() < BLOCK => block.push_back(post),
            last => {
                // The first block grows by itself, so that a single post stays cheap.
                let size = if last.is_some() { BLOCK } else { 0 };
                let mut block = spare.pop().unwrap_or_else(|| Block::with_capacity(size));
                block.push_back(post);
                self.0.push_back(block);
            }
        }
    }

    /// Puts `older` ahead of what is here.
    fn put_back(&mut self, older: &mut Self) {
        older.0.append(&mut self.0);
        std::mem::swap(self, older);
    }
}

#[derive(Default)]
struct Waiting {
    line: Line,
    /// Posts that a drain has passed because it lent another state, by the state that they want.
    passed: Vec<(TypeId, Line)>,
    spare: Vec<Block>,
    closed: bool,
}

impl Waiting {
    fn passed_for(&mut self, state: TypeId) -> &mut Line {
        let known = self.passed.iter().position(|(wanted, _)| *wanted == state);
        let index = known.unwrap_or_else(|| {
            self.passed.push((state, Line::default()));
            self.passed.len() - 1
        });
        &mut self.passed[index].1
    }
}

#[derive(Default)]
pub(crate) struct Posts {
    waiting: Mutex<Waiting>,
    /// Counted apart, so that neither end needs a locked instruction of its own for each post.
    pushed: AtomicUsize,
    taken: AtomicUsize,
    draining: AtomicBool,
    pub(crate) engine_thread: ThreadSlot,
}

impl Posts {
    pub(super) fn push(&self, post: Post) {
        let mut waiting = self.waiting.lock();
        if waiting.closed {
            drop(waiting);
            return drop(post);
        }
        let Waiting { line, spare, .. } = &mut *waiting;
        line.push(post, spare);
        self.pushed.store(self.pushed.load(Relaxed).wrapping_add(1), Relaxed);
    }

    pub(crate) fn len(&self) -> usize {
        let waiting = self.waiting.lock();
        let len = self.pushed.load(Relaxed).wrapping_sub(self.taken.load(Relaxed));
        if waiting.closed { 0 } else { len }
    }

    pub(super) fn accepts_at_once(&self) -> bool {
        self.engine_thread.is_current()
            && !self.draining.load(SeqCst)
            && !self.waiting.lock().closed
    }

    /// Makes every post queue until the result is dropped. `None` if a drain is under way.
    pub(crate) fn hold(&self) -> Option<Drain<'_>> {
        let (line, passed) = Default::default();
        (!self.draining.swap(true, SeqCst)).then(|| Drain {
            posts: self,
            line,
            passed,
            state: None,
        })
    }

    /// Begins a drain of all that is queued now, which will lend a state of this type.
    pub(crate) fn drain(&self, state: TypeId) -> Option<Drain<'_>> {
        let mut drain = self.hold()?;
        let mut waiting = self.waiting.lock();
        if !waiting.line.0.is_empty() || !waiting.passed.is_empty() {
            drain.state = Some(state);
            drain.line = std::mem::take(&mut waiting.line);
            if let Some(index) = waiting.passed.iter().position(|(wanted, _)| *wanted == state) {
                drain.passed = waiting.passed.swap_remove(index).1;
            }
        }
        Some(drain)
    }

    /// Drops what is queued, now and from now on.
    pub(crate) fn close(&self) {
        let closed = Waiting { closed: true, ..Waiting::default() };
        let dropped = std::mem::replace(&mut *self.waiting.lock(), closed);
        drop(dropped);
    }
}

/// The posts that were queued when a drain began. Those that it does not get to, for lack of time
/// or because one panics, go back to the head of the queue when it is dropped.
pub(crate) struct Drain<'a> {
    posts: &'a Posts,
    /// Older than any in `line`.
    passed: Line,
    line: Line,
    /// The type of the lent state, if any post was taken.
    state: Option<TypeId>,
}

impl Drain<'_> {
    pub(crate) fn is_empty(&self) -> bool {
        self.passed.0.is_empty() && self.line.0.is_empty()
    }

    /// Takes the next post, and runs it or sets it aside. True if it ran.
    pub(crate) fn step(&mut self, state: &mut dyn Any) -> bool {
        let line = if self.passed.0.is_empty() { &mut self.line } else { &mut self.passed };
        let Some(block) = line.0.front_mut() else { return false };
        let Some(mut post) = block.pop_front() else { return false };
        if block.is_empty() {
            let empty = line.0.pop_front();
            let mut waiting = self.posts.waiting.lock();
            if waiting.spare.len() < 4 {
                waiting.spare.extend(empty);
            }
        }
        if let Some(other) = post.0.wants().filter(|&wanted| Some(wanted) != self.state) {
            let mut waiting = self.posts.waiting.lock();
            if !waiting.closed {
                waiting.passed_for(other).push(post, &mut Vec::new());
            }
            return false;
        }
        let taken = &self.posts.taken;
        taken.store(taken.load(Relaxed).wrapping_add(1), Relaxed);
        post.0.call(state);
        true
    }
}

impl Drop for Drain<'_> {
    fn drop(&mut self) {
        if let (Some(state), false) = (self.state, self.is_empty()) {
            let mut waiting = self.posts.waiting.lock();
            if !waiting.closed {
                waiting.line.put_back(&mut self.line);
                waiting.passed_for(state).put_back(&mut self.passed);
            }
        }
        self.posts.draining.store(false, SeqCst);
    }
}
