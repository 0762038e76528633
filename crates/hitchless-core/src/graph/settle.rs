//! The engine thread's side of the graph: ends nodes, cancels them, caches and evicts them.

use std::mem::take;
use std::sync::Arc;
use std::task::Waker;

use super::cache::Cache;
use super::edges::{Ending, raise};
use super::event::{Event, EventKind, State};
use super::node::{Graph, Lease, Node, Notice, Role};
use crate::base::error::{Error, ErrorKind};
use crate::base::sync::SeqCst;
use crate::work::sweeper::{Bin, Sweeper};

/// How many edges one step may go through.
const STRIDE: usize = 32;
const EVENTS_BEFORE_A_PUMP: usize = 1 << 16;

pub(crate) struct Settler {
    graph: Arc<Graph>,
    sweeper: Arc<Sweeper>,
    dead: Bin<Arc<Node>>,
    pub(crate) cache: Cache,
    /// Since the last [`Self::hand_over_events`].
    events: Vec<Event>,
    /// What reloads have replaced, held until the game has been told.
    outdated: Vec<Vec<Lease>>,
    round: u64,
}

impl Settler {
    pub(crate) fn new(graph: Arc<Graph>, sweeper: Arc<Sweeper>) -> Self {
        Self {
            graph,
            sweeper,
            dead: Bin::default(),
            cache: Cache::default(),
            events: Vec::new(),
            outdated: Vec::new(),
            round: 1,
        }
    }

    /// Replaces what is in `events` with what has happened since the last call.
    pub(crate) fn hand_over_events(&mut self, events: &mut Vec<Event>) {
        events.clear();
        std::mem::swap(events, &mut self.events);
        self.outdated.drain(..).for_each(|leases| release(&self.graph, leases));
        self.round += 1;
    }

    pub(crate) fn has_work(&self, cache_limit: u64) -> bool {
        !self.graph.notices.is_empty() || self.cache.bytes() > cache_limit
    }

    /// Does one short piece of work, and returns the asset that it was about. Eviction waits for
    /// the notices, which may still be taking assets out of the cache.
    pub(crate) fn step(&mut self, cache_limit: u64) -> Option<Arc<str>> {
        let node = match self.graph.notices.pop() {
            Some(notice) => self.act_on(notice),
            None => self.evict_oldest(),
        };
        let name = node.as_ref().map(|node| node.name.clone());
        // An evicted node follows its parents to the sweeper, or they would free all at once.
        let is_dead = |node: &Arc<Node>| Arc::strong_count(node) == 1 || node.inner.lock().evicted;
        if let Some(dead) = node.filter(is_dead) {
            self.dead.add(dead);
        }
        let more_coming = self.has_work(cache_limit);
        self.dead.empty_into(&self.sweeper, more_coming);
        name
    }

    fn act_on(&mut self, notice: Notice) -> Option<Arc<Node>> {
        let notices = &self.graph.clone().notices;
        match notice {
            Notice::Decoded(node) => {
                node.inner.lock().blockers -= 1;
                self.review(&node);
                Some(node)
            }
            Notice::Uploaded(node, result) => {
                let mut inner = node.inner.lock();
                inner.blockers -= 1;
                if let (Err(error), false) = (result, node.is_done()) {
                    inner.failure.get_or_insert(error.seen_from(&node.name));
                }
                drop(inner);
                self.review(&node);
                Some(node)
            }
            Notice::Touched(node) => {
                self.reconcile(&node);
                Some(node)
            }
            Notice::Ended(node, mut parents) => {
                for edge in parents.by_ref().take(STRIDE / 4) {
                    let Some(parent) = edge.node.upgrade().filter(|p| !p.is_done()) else {
                        continue;
                    };
                    Ending::of(&node).tell(&parent, &mut parent.inner.lock(), edge.required);
                    self.review(&parent);
                }
                if parents.len() > 0 {
                    notices.push(Notice::Ended(node.clone(), parents));
                }
                Some(node)
            }
            Notice::Raised(node, from) => {
                let priority = node.inner.lock().priority;
                let children = (from..from + STRIDE).map_while(|index| node.dependency(index));
                if children.map(|child| raise(&child, priority)).count() == STRIDE {
                    notices.push(Notice::Raised(node.clone(), from + STRIDE));
                }
                Some(node)
            }
            Notice::Release(mut leases) => {
                leases.by_ref().take(STRIDE * 4).for_each(drop);
                if leases.len() > 0 {
                    notices.push(Notice::Release(leases));
                }
                None
            }
            Notice::Swap(node, understudy, done) => {
                let mut inner = node.inner.lock();
                self.cache.remove(&mut inner);
                node.swap_content(&mut inner, &mut understudy.inner.lock());
                drop(inner);
                done.keep(Ok(()));
                Some(node)
            }
            Notice::Reloads(mut news, old_values) => {
                for (kind, node, error) in news.by_ref().take(STRIDE) {
                    self.record(kind, &node, error);
                }
                if news.len() > 0 {
                    notices.push(Notice::Reloads(news, old_values));
                } else {
                    self.outdated.push(old_values);
                }
                None
            }
        }
    }

    /// Ends `node` if nothing holds it up any more.
    fn review(&mut self, node: &Arc<Node>) {
        let mut inner = node.inner.lock();
        if node.is_done() {
            return;
        }
        if inner.failure.is_some() || inner.blockers == 0 {
            drop(inner);
            self.end(node);
        } else if inner.value.is_some() && inner.changed_in != self.round {
            inner.changed_in = self.round;
            drop(inner);
            self.record(EventKind::Changed, node, None);
        }
    }

    fn end(&mut self, node: &Arc<Node>) {
        if end(node, Some(&self.sweeper)) {
            let failure = node.failure();
            self.record(
                if failure.is_none() { EventKind::Ready } else { EventKind::Failed },
                node,
                failure,
            );
        }
    }

    fn record(&mut self, kind: EventKind, node: &Node, error: Option<Error>) {
        // A program that only ever blocks takes no events.
        if node.role == Role::Asset && (self.round > 1 || self.events.len() < EVENTS_BEFORE_A_PUMP)
        {
            let (id, path, work) = (node.asset_id(), node.name.clone(), node.work());
            self.events.push(Event { kind, id, path, work, error });
        }
    }

    /// Brings a node in line with whether it is wanted.
    fn reconcile(&mut self, node: &Arc<Node>) {
        if node.state() != State::Ready {
            if self.graph.forget_if_unwanted(node) && !node.is_done() {
                let cancelled = Error::new(ErrorKind::Cancelled, "the load was cancelled");
                node.inner.lock().failure.get_or_insert(cancelled.in_file(&node.name));
                self.end(node);
            }
            return;
        }
        let mut inner = node.inner.lock();
        if inner.evicted {
            return;
        }
        let (wanted, uses) = (node.is_wanted(), node.uses.load(SeqCst));
        if !wanted && inner.uses_when_cached == uses {
            return;
        }
        self.cache.remove(&mut inner);
        // Also after a use too brief to be seen, so that the dependencies stay younger in the cache.
        let missing = &inner.dependencies[inner.leases.len()..];
        let more = missing.len() > STRIDE;
        let leases: Vec<Lease> = missing.iter().take(STRIDE).map(Lease::new).collect();
        inner.leases.extend(leases);
        if more {
            self.graph.notices.push(Notice::Touched(node.clone()));
        } else if !wanted {
            inner.uses_when_cached = uses;
            release(&self.graph, take(&mut inner.leases));
            if node.digest.is_some() {
                self.cache.insert(node, &mut inner);
            } else if node.role == Role::Asset {
                // No request could find it in the cache.
                inner.evicted = true;
                self.record(EventKind::Evicted, node, None);
            }
        }
    }

    fn evict_oldest(&mut self) -> Option<Arc<Node>> {
        let node = self.cache.oldest()?;
        if self.graph.forget_if_unwanted(&node) {
            let mut inner = node.inner.lock();
            self.cache.remove(&mut inner);
            inner.evicted = true;
            drop(inner);
            self.record(EventKind::Evicted, &node, None);
        } else {
            self.reconcile(&node);
        }
        Some(node)
    }

    /// Fails every request that has not ended, now and from now on.
    pub(crate) fn shut_down(&mut self) {
        let graph = &self.graph;
        drop((graph.notices.close(), graph.upload_changes.close()));
        for node in graph.close() {
            node.inner.lock().failure.get_or_insert(Error::shut_down().in_file(&node.name));
            end(&node, None);
        }
        (self.cache, self.dead, self.outdated) = Default::default();
    }
}

fn release(graph: &Graph, leases: Vec<Lease>) {
    if !leases.is_empty() {
        graph.notices.push(Notice::Release(leases.into_iter()));
    }
}

/// Makes `node` Failed if it has a failure, or Ready if nothing blocks it, and tells all who wait.
/// True if this call ended it.
pub(crate) fn end(node: &Arc<Node>, sweeper: Option<&Arc<Sweeper>>) -> bool {
    let graph = &node.graph;
    let mut inner = node.inner.lock();
    let failure = inner.failure.as_ref().map(Error::kind);
    let failed = failure.is_some();
    if node.is_done() || (!failed && inner.blockers > 0) {
        return false;
    }
    inner.failed_at = inner.failed_at.or(failed.then(|| graph.next_id()));
    inner.meter.finish();
    node.set_state(&mut inner, if failed { State::Failed } else { State::Ready });
    let (jobs, parents) = (take(&mut inner.jobs), take(&mut inner.parents));
    let (wakers, callbacks) = (take(&mut inner.wakers), take(&mut inner.callbacks));
    let uploading = inner.uploaded_bytes < inner.upload_bytes;
    let remains = failed
        .then(|| (take(&mut inner.leases), inner.value.take(), take(&mut inner.dependencies)));
    drop(inner);

    graph.note_ended(node, failure);
    if let Some((leases, value, dependencies)) = remains {
        jobs.iter().for_each(|job| job.cancel());
        release(graph, leases);
        if uploading {
            graph.upload_changes.push(node.clone());
        }
        if let Some(sweeper) = sweeper.filter(|_| value.is_some() || !dependencies.is_empty()) {
            sweeper.throw((value, dependencies));
        }
    }
    if !parents.is_empty() {
        graph.notices.push(Notice::Ended(node.clone(), parents.into_iter()));
    }
    wakers.into_iter().for_each(Waker::wake);
    callbacks.into_iter().for_each(|callback| graph.callbacks.push((node.clone(), callback)));
    true
}
