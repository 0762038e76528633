//! Hot reload: which slots get a new attempt, and when the game is told.
//!
//! A saved file outdates the slots that have read it. Each gets a new attempt, and a new version if
//! that succeeds. That outdates the slots whose loaders have seen the old version, and so on. The
//! game hears of a slot when all that it has outdated agree with it again. Reloads that do not
//! depend on each other never wait for each other.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::vec::IntoIter;

use super::entry::Entries;
use super::events::EventLog;
use super::links::{EdgeId, FIRST_EDGE, Link, Links, Need, after};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sync::SeqCst;
use crate::graph::attempt::Attempt;
use crate::graph::event::EventKind;
use crate::graph::key::FileId;
use crate::graph::slot::{Content, Slot};

/// What the ledger is to do for a reload.
pub(super) enum Order {
    Start(Arc<Attempt>),
    Publish(Arc<Attempt>),
    GiveUp(Arc<Attempt>),
    /// The game has been told of what replaces this, or will be at the end of the pump.
    Release(Arc<Content>),
}

/// The parts of the ledger that reloads work with.
pub(super) struct Books<'a> {
    pub(super) entries: &'a Entries,
    pub(super) links: &'a mut Links,
    pub(super) events: &'a mut EventLog,
}

/// Why a slot is outdated.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    /// A file that it has read was saved.
    Saved,
    /// Its loader has seen an old version of the slot with this id.
    Dependency(u64),
    /// Its objects are of a device that has been replaced.
    NewDevice,
}

enum Phase {
    /// It starts once the ledger has seen every save so far, so that many saves cost one attempt.
    Due,
    Running(Arc<Attempt>),
    /// Its attempt has needed a dependency that is being reloaded, so it starts again after that.
    Following,
    Ended(Result<()>),
}

/// One slot, from when it is outdated until the game is told.
struct Reload {
    slot: Arc<Slot>,
    phase: Phase,
    /// What the game is told if it succeeds.
    news: EventKind,
    /// The slots whose news wait for this one's.
    causes: Vec<u64>,
    /// How many reloads and walks this one's news wait for.
    effects: usize,
    followers: Vec<u64>,
    replaced: Vec<Arc<Content>>,
}

/// A depth-first walk from a slot to all above it, one edge at a time.
struct Climb {
    trail: Vec<(u64, EdgeId)>,
    seen: BTreeSet<u64>,
}

impl Climb {
    fn from(slot: u64) -> Self {
        Self { trail: vec![(slot, FIRST_EDGE)], seen: BTreeSet::new() }
    }

    /// The next edge up from the slot that the walk stands on. With none, it steps back.
    fn next<'a>(&mut self, links: &'a mut Links) -> Option<(EdgeId, &'a mut Link)> {
        let (child, from) = self.trail.last_mut()?;
        let found = links.next_up(*child, *from);
        match &found {
            Some((edge, _)) => *from = after(*edge),
            None => drop(self.trail.pop()),
        }
        found
    }
}

/// Work that is done one item at a time.
enum Walk {
    /// Outdates the readers of a file, from the slot with this id on.
    Readers(FileId, u64),
    /// Outdates the slots above this one that have needed it, or all of them.
    Dependants {
        slot: u64,
        from: EdgeId,
        is_for_all: bool,
        is_effect: bool,
    },
    Followers(IntoIter<u64>),
    Causes(IntoIter<u64>),
    /// Tells all above a slot that it has changed, and then lets its old versions go.
    Announce(Climb, Vec<Arc<Content>>),
}

#[derive(Default)]
pub(super) struct Reloads {
    /// Each file with the id of each slot that was made from it.
    readers: BTreeSet<(FileId, u64)>,
    /// By the id of the slot.
    open: BTreeMap<u64, Reload>,
    due: BTreeSet<u64>,
    /// Slots that were outdated while they first loaded, and whether a file of their own was saved.
    stale: BTreeMap<u64, bool>,
    /// Attempts that have succeeded, and are published unless they would close a cycle. They are
    /// checked one at a time, so that two cannot close one together.
    checks: VecDeque<(Arc<Attempt>, Climb)>,
    walks: VecDeque<Walk>,
    orders: VecDeque<Order>,
}

/// The slot that an edge comes from, if it comes from the version or attempt that the slot shows.
fn shown_parent<'a>(entries: &'a Entries, edge: EdgeId, link: &Link) -> Option<&'a Arc<Slot>> {
    let slot = &entries.get(&link.parent)?.slot;
    (slot.content().attempt_id() == edge.0).then_some(slot)
}

impl Reloads {
    /// True if the slot was not listed for the file before.
    pub(super) fn add_reader(&mut self, file: FileId, slot: u64) -> bool {
        self.readers.insert((file, slot))
    }

    pub(super) fn remove_reader(&mut self, file: FileId, slot: u64) {
        self.readers.remove(&(file, slot));
    }

    pub(super) fn note_saved(&mut self, file: FileId) {
        self.walks.push_back(Walk::Readers(file, 0));
    }

    /// Whether any reload has yet to be told of.
    pub(super) fn is_busy(&self) -> bool {
        !self.open.is_empty() || self.has_work()
    }

    /// Whether a slot has a new attempt, or is due to get one.
    pub(super) fn is_reloading(&self, slot: u64) -> bool {
        self.open.get(&slot).is_some_and(|reload| !matches!(reload.phase, Phase::Ended(_)))
    }

    /// Whether a slot was outdated during its first load, which has not ended.
    pub(super) fn is_stale(&self, slot: u64) -> bool {
        self.stale.contains_key(&slot)
    }

    pub(super) fn has_work(&self) -> bool {
        !(self.walks.is_empty()
            && self.checks.is_empty()
            && self.orders.is_empty()
            && self.due.is_empty())
    }

    pub(super) fn outdate(&mut self, slot: &Arc<Slot>, cause: Cause) {
        let (id, is_saved) = (slot.id(), matches!(cause, Cause::Saved));
        if slot.identity().digest.is_none() {
            return;
        }
        let (identity, is_for_device) = (slot.identity(), matches!(cause, Cause::NewDevice));
        if identity.key.is_embedded() && !(is_for_device && identity.recipe.load().is_some()) {
            // Only the loader of the file around it has its bytes.
            if is_for_device {
                identity.awaits_recipe.store(true, SeqCst);
            } else {
                slot.graph().table.remove(slot);
            }
            let walk =
                Walk::Dependants { slot: id, from: FIRST_EDGE, is_for_all: true, is_effect: false };
            return self.walks.push_back(walk);
        }
        if !slot.is_done() {
            *self.stale.entry(id).or_default() |= is_saved;
            return;
        }
        // A part of a model holds the model's objects.
        let follows_swap = matches!(cause, Cause::Dependency(of)
            if self.open.get(&of).is_some_and(|it| it.news == EventKind::Swapped));
        let reload = self.open.entry(id).or_insert_with(|| Reload {
            slot: slot.clone(),
            phase: Phase::Due,
            news: EventKind::Changed,
            causes: Vec::new(),
            effects: 0,
            followers: Vec::new(),
            replaced: Vec::new(),
        });
        if is_saved {
            reload.news = EventKind::Reloaded;
        } else if (is_for_device || follows_swap) && reload.news == EventKind::Changed {
            reload.news = EventKind::Swapped;
        }
        // News that wait for nothing cannot close a circle of waiting.
        let may_wait = reload.effects == 0;
        self.set_phase(id, Phase::Due);
        if let Cause::Dependency(cause) = cause
            && may_wait
            && cause != id
            && let Some(of_cause) = self.open.get_mut(&cause)
        {
            of_cause.effects += 1;
            self.open.entry(id).and_modify(|reload| reload.causes.push(cause));
        }
    }

    /// Gives up the attempt that the reload may have.
    fn set_phase(&mut self, id: u64, phase: Phase) {
        let Some(reload) = self.open.get_mut(&id) else { return };
        if matches!(phase, Phase::Due) {
            self.due.insert(id)
        } else {
            self.due.remove(&id)
        };
        if let Phase::Running(attempt) = std::mem::replace(&mut reload.phase, phase) {
            // At once, so that nothing more comes of it while the order waits.
            attempt.fail(Error::cancelled());
            self.orders.push_back(Order::GiveUp(attempt));
        }
    }

    fn is_running(&self, attempt: &Attempt) -> bool {
        let phase = self.open.get(&attempt.identity().id).map(|reload| &reload.phase);
        matches!(phase, Some(Phase::Running(running)) if running.id() == attempt.id())
    }

    /// Says that the loader of `attempt` has seen the present version of `dependency`.
    pub(super) fn note_needed(&mut self, attempt: &Attempt, dependency: u64) {
        let id = attempt.identity().id;
        if id != dependency
            && self.is_running(attempt)
            && let Some(needed) = self.open.get_mut(&dependency)
            && matches!(needed.phase, Phase::Due | Phase::Running(_))
        {
            needed.followers.push(id);
            self.set_phase(id, Phase::Following);
        }
    }

    pub(super) fn note_first_load_ended(&mut self, slot: &Arc<Slot>) {
        if let Some(is_saved) = self.stale.remove(&slot.id()) {
            self.outdate(slot, if is_saved { Cause::Saved } else { Cause::Dependency(slot.id()) });
        }
    }

    /// Takes an attempt that has just been closed.
    pub(super) fn note_closed(&mut self, attempt: &Arc<Attempt>, events: &mut EventLog) {
        let id = attempt.identity().id;
        match attempt.failure() {
            _ if !self.is_running(attempt) => {}
            Some(failure) => self.end(id, Err(failure), events),
            None => self.checks.push_back((attempt.clone(), Climb::from(id))),
        }
    }

    /// Takes what an [`Order::Publish`] has replaced.
    pub(super) fn note_published(
        &mut self,
        id: u64,
        replaced: Arc<Content>,
        events: &mut EventLog,
    ) {
        let Some(reload) = self.open.get_mut(&id) else { return };
        reload.replaced.push(replaced);
        reload.effects += 1;
        // The attempt is not to be given up.
        reload.phase = Phase::Ended(Ok(()));
        let walk =
            Walk::Dependants { slot: id, from: FIRST_EDGE, is_for_all: false, is_effect: true };
        self.walks.push_back(walk);
        self.end(id, Ok(()), events);
    }

    fn end(&mut self, id: u64, result: Result<()>, events: &mut EventLog) {
        self.set_phase(id, Phase::Ended(result));
        if let Some(reload) = self.open.get_mut(&id) {
            let followers = std::mem::take(&mut reload.followers);
            self.walks.push_back(Walk::Followers(followers.into_iter()));
        }
        self.tell_if_settled(id, events);
    }

    fn tell_if_settled(&mut self, id: u64, events: &mut EventLog) {
        let is_settled =
            |reload: &Reload| reload.effects == 0 && matches!(reload.phase, Phase::Ended(_));
        if !self.open.get(&id).is_some_and(is_settled) {
            return;
        }
        let Some(reload) = self.open.remove(&id) else { return };
        if !reload.replaced.is_empty() {
            events.record(reload.news, &reload.slot, None);
            self.walks.push_back(Walk::Announce(Climb::from(id), reload.replaced));
        }
        if let Phase::Ended(Err(failure)) = reload.phase {
            events.record(EventKind::ReloadFailed, &reload.slot, Some(failure));
        }
        self.walks.push_back(Walk::Causes(reload.causes.into_iter()));
    }

    fn end_effect_of(&mut self, id: u64, events: &mut EventLog) {
        if let Some(reload) = self.open.get_mut(&id) {
            reload.effects -= 1;
            self.tell_if_settled(id, events);
        }
    }

    /// Drops whatever is under way for a slot that is retired.
    pub(super) fn forget(&mut self, id: u64) {
        self.stale.remove(&id);
        self.set_phase(id, Phase::Following);
        if let Some(reload) = self.open.remove(&id) {
            self.walks.push_back(Walk::Followers(reload.followers.into_iter()));
            self.walks.push_back(Walk::Causes(reload.causes.into_iter()));
            self.orders.extend(reload.replaced.into_iter().map(Order::Release));
        }
    }

    /// Does one unit of work. Only with `may_start` is that the start of an attempt.
    pub(super) fn step(&mut self, books: Books<'_>, may_start: bool) -> Option<Order> {
        if !self.orders.is_empty() {
            return self.orders.pop_front();
        }
        if let Some(mut walk) = self.walks.pop_front() {
            if self.advance(&mut walk, books) {
                self.walks.push_back(walk);
            }
            return None;
        }
        if !self.checks.is_empty() {
            return self.check(books);
        }
        let id = may_start.then(|| self.due.pop_first()).flatten()?;
        let reload = self.open.get_mut(&id)?;
        let attempt = Attempt::reload(&reload.slot);
        reload.phase = Phase::Running(attempt.clone());
        Some(Order::Start(attempt))
    }

    /// Goes one edge further in looking for one of the first attempt's dependencies above its slot.
    fn check(&mut self, books: Books<'_>) -> Option<Order> {
        let (attempt, mut climb) = self.checks.pop_front()?;
        if !self.is_running(&attempt) {
            return None;
        }
        let above = climb.trail.last().filter(|_| books.links.has_any_from(attempt.id()));
        let Some(&(above, _)) = above else { return Some(Order::Publish(attempt)) };
        if books.links.between(attempt.id(), above).is_some() {
            attempt.fail(Error::new(ErrorKind::Cycle, "it would depend on itself"));
            self.note_closed(&attempt, books.events);
            return None;
        }
        if let Some((edge, link)) = climb.next(books.links)
            && shown_parent(books.entries, edge, link).is_some()
            && climb.seen.insert(link.parent)
        {
            climb.trail.push((link.parent, FIRST_EDGE));
        }
        self.checks.push_front((attempt, climb));
        None
    }

    /// False when the walk has ended.
    fn advance(&mut self, walk: &mut Walk, books: Books<'_>) -> bool {
        let Books { entries, links, events } = books;
        match walk {
            Walk::Readers(file, from) => {
                let next = self.readers.range((*file, *from)..=(*file, u64::MAX)).next();
                let Some(&(_, id)) = next else { return false };
                *from = id + 1;
                if let Some(entry) = entries.get(&id) {
                    self.outdate(&entry.slot, Cause::Saved);
                }
            }
            Walk::Dependants { slot, from, is_for_all, is_effect } => {
                let Some((edge, link)) = links.next_up(*slot, *from) else {
                    if *is_effect {
                        self.end_effect_of(*slot, events);
                    }
                    return false;
                };
                *from = after(edge);
                if (*is_for_all || link.need != Need::None)
                    && let Some(parent) = self.parent_to_outdate(entries, edge, link)
                {
                    self.outdate(parent, Cause::Dependency(*slot));
                }
            }
            Walk::Followers(followers) => {
                let Some(id) = followers.next() else { return false };
                if self.open.get(&id).is_some_and(|it| matches!(it.phase, Phase::Following)) {
                    self.set_phase(id, Phase::Due);
                }
            }
            Walk::Causes(causes) => {
                let Some(id) = causes.next() else { return false };
                self.end_effect_of(id, events);
            }
            Walk::Announce(climb, replaced) => {
                if climb.trail.is_empty() {
                    self.orders.extend(replaced.drain(..).map(Order::Release));
                    return false;
                }
                if let Some((edge, link)) = climb.next(links) {
                    self.announce(climb, edge, link, entries, events);
                }
            }
        }
        true
    }

    fn running_attempt(&self, edge: EdgeId, link: &Link) -> Option<&Arc<Attempt>> {
        match &self.open.get(&link.parent)?.phase {
            Phase::Running(attempt) if attempt.id() == edge.0 => Some(attempt),
            _ => None,
        }
    }

    /// The slot that an edge comes from, unless the edge is of a version that has been replaced.
    fn parent_to_outdate<'a>(
        &self,
        entries: &'a Entries,
        edge: EdgeId,
        link: &Link,
    ) -> Option<&'a Arc<Slot>> {
        let is_running = self.running_attempt(edge, link).is_some();
        if is_running {
            Some(&entries.get(&link.parent)?.slot)
        } else {
            shown_parent(entries, edge, link)
        }
    }

    /// Brings the findings at the upper end of an edge up to date, and tells the game of it.
    fn announce(
        &self,
        climb: &mut Climb,
        edge: EdgeId,
        link: &Link,
        entries: &Entries,
        events: &mut EventLog,
    ) {
        let Some(child) = entries.get(&link.child).filter(|_| !link.is_awaited) else { return };
        let findings = child.slot.content().findings().clone();
        if let Some(attempt) = self.running_attempt(edge, link) {
            attempt.findings().follow(edge.1, &findings);
        }
        let Some(parent) = shown_parent(entries, edge, link) else { return };
        let has_changed = parent.content().findings().follow(edge.1, &findings);
        let is_new = climb.seen.insert(link.parent);
        if parent.is_done() {
            events.record(EventKind::Changed, parent, None);
        }
        if is_new || has_changed {
            climb.trail.push((link.parent, FIRST_EDGE));
        }
    }
}
