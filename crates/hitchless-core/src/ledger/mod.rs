//! The engine thread's side of the asset graph: what each attempt waits for, the cache, reloads,
//! residency and events, as plain data addressed by id.
//!
//! No other thread touches it. It learns of everything by [`Message`]s, and works in units that each
//! take constant time: whatever concerns many edges is a [`Task`] that does one at a time.

mod cache;
mod callbacks;
mod entry;
mod events;
mod gpu_changes;
pub(crate) mod holders;
mod links;
mod reloads;
pub(crate) mod residency;
mod task;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use self::cache::Cache;
use self::callbacks::DueCallbacks;
use self::entry::{Entries, Entry, Keeping, Priorities};
use self::events::EventLog;
use self::holders::{GpuHolder, Sums};
use self::links::{EdgeId, FIRST_EDGE, Links, Need, after};
use self::reloads::{Books, Cause, Order, Reloads};
use self::residency::{Residency, Round};
use self::task::{EdgeAction, Task};
use crate::base::error::{Error, ErrorKind};
use crate::base::flat_drop::drop_flat;
use crate::base::priority::Priority;
use crate::base::sync::SeqCst;
use crate::base::work_count::count_work;
use crate::gpu::room::{Grant, Room};
use crate::graph::attempt::Attempt;
use crate::graph::claim::Claim;
use crate::graph::event::{Event, EventKind, State};
use crate::graph::key::FileId;
use crate::graph::message::{Message, NewEdge};
use crate::graph::shared::Graph;
use crate::graph::slot::{Content, Slot};
use crate::work::executor::Executor;
use crate::work::sweeper::{Bin, Sweeper};

/// In one step, each kind of work gets this many units.
const UNITS_IN_A_STEP: usize = 8;
/// An asset watches at most this many files for each failed dependency that it has needed.
const MOST_FILES_INHERITED: usize = 32;
/// A program that only blocks is never told of reloads, so it keeps no more of old versions than this.
const MOST_UNTOLD_BYTES: u64 = 64 << 20;

/// Gives a new attempt its loader, with the room that it has been granted if it changes detail.
pub(crate) type Launch<'a> = &'a dyn Fn(Arc<Attempt>, Option<Arc<Grant>>);

pub(crate) struct Ledger {
    graph: Arc<Graph>,
    sweeper: Arc<Sweeper>,
    entries: Entries,
    /// The attempts that have not ended, by id.
    running: BTreeMap<u64, Arc<Attempt>>,
    links: Links,
    tasks: VecDeque<Task>,
    cache: Cache,
    /// How many slots are [`Keeping::Returning`]. Nothing is evicted meanwhile, since their
    /// dependencies may still be in the cache.
    returning: usize,
    /// What scopes have made, which is claimed until it has ended, whatever the game holds.
    kept: BTreeMap<u64, Claim>,
    reloads: Reloads,
    /// Whether the graph's count of reloads has its one for those.
    has_counted_reloads: bool,
    residency: Residency,
    /// The slots that could not be loaded for a new device, by when they are tried again.
    recoveries: BTreeSet<(Duration, u64)>,
    /// Versions that have been replaced, until the game has had the events; and after that. Each with
    /// whether its edges go with it, as those of a mere level of detail do not.
    replaced: VecDeque<(Arc<Content>, bool)>,
    replaced_and_told: usize,
    untold_bytes: u64,
    /// The ids of the attempts whose versions are replaced and pinned, and so keep their edges.
    pinned: BTreeSet<u64>,
    events: EventLog,
    callbacks: DueCallbacks,
    /// What may be slow to drop.
    trash: Bin<Arc<dyn Send + Sync>>,
    /// The asset that the last unit was about.
    subject: Option<Arc<str>>,
}

impl Ledger {
    pub(crate) fn new(
        graph: Arc<Graph>,
        sweeper: Arc<Sweeper>,
        executor: &Arc<Executor>,
        room: &Arc<Room>,
    ) -> Self {
        let residency = Residency::new(&graph, executor, room);
        Self::with(graph, sweeper, residency)
    }

    fn with(graph: Arc<Graph>, sweeper: Arc<Sweeper>, residency: Residency) -> Self {
        Self {
            residency,
            recoveries: BTreeSet::new(),
            graph,
            sweeper,
            entries: Entries::new(),
            running: BTreeMap::new(),
            links: Links::default(),
            tasks: VecDeque::new(),
            cache: Cache::default(),
            returning: 0,
            kept: BTreeMap::new(),
            reloads: Reloads::default(),
            has_counted_reloads: false,
            replaced: VecDeque::new(),
            replaced_and_told: 0,
            untold_bytes: 0,
            pinned: BTreeSet::new(),
            events: EventLog::default(),
            callbacks: DueCallbacks::default(),
            trash: Bin::default(),
            subject: None,
        }
    }

    /// With the evicted assets that the sweeper has yet to be given.
    pub(crate) fn cached_bytes(&self) -> u64 {
        self.cache.bytes() + self.trash.bytes()
    }

    /// What GPU memory is taken by, and how many assets are below their wanted level.
    pub(crate) fn gpu_use(&self) -> (Sums, usize) {
        (self.residency.holders().sums(), self.residency.blurred())
    }

    pub(crate) fn gpu_holders(&self) -> impl Iterator<Item = GpuHolder> {
        self.residency.holders().largest_first()
    }

    /// Call it before the steps of a pump, or of one round of a blocking call.
    pub(crate) fn begin_round(&mut self, round: Round, is_room_awaited: bool) {
        self.events.set_blocked(round.is_blocked);
        if round.is_blocked && is_room_awaited {
            self.count_replaced_as_told();
        }
        let is_quiet =
            !self.has_mail_or_tasks() && self.replaced.is_empty() && self.trash.is_empty();
        self.residency.begin_round(Round { is_settled: round.is_settled && is_quiet, ..round });
        self.start_due_recoveries();
    }

    pub(crate) fn end_round(&self) {
        self.residency.end_round();
    }

    /// Has all that is claimed loaded again for a new device, which has this room.
    pub(crate) fn note_new_device(&mut self, room: &Arc<Room>) {
        self.residency.set_room(room);
        self.graph.reloads.fetch_add(1, SeqCst);
        self.tasks.push_back(Task::Recover(0));
    }

    /// Moves what has happened since the last call into `events`, which is empty.
    pub(crate) fn hand_over_events(&mut self, events: &mut Vec<Event>) {
        self.events.hand_over(events);
        self.count_replaced_as_told();
    }

    fn count_replaced_as_told(&mut self) {
        self.replaced_and_told = self.replaced.len();
        self.untold_bytes = 0;
    }

    pub(crate) fn due_callbacks(&mut self) -> &mut DueCallbacks {
        &mut self.callbacks
    }

    /// Reads the messages that are there, and puts what scopes have made so far before all else.
    pub(crate) fn hurry_kept(&mut self) -> VecDeque<Claim> {
        for _ in 0..self.graph.messages.len() {
            self.read_message();
        }
        self.kept.values().map(|kept| Claim::new(kept.slot(), Priority::HIGHEST)).collect()
    }

    fn has_mail_or_tasks(&self) -> bool {
        !self.graph.messages.is_empty() || !self.tasks.is_empty()
    }

    /// Whether a step would find nothing to do, now or once the game has had its events.
    pub(crate) fn is_idle(&self, cache_limit: u64) -> bool {
        self.residency.is_idle()
            && !self.has_work(cache_limit)
            && self.replaced.is_empty()
            && self.callbacks.len() == 0
    }

    pub(crate) fn has_work(&self, cache_limit: u64) -> bool {
        self.has_mail_or_tasks()
            || self.reloads.has_work()
            || self.residency.has_work()
            || self.replaced_and_told > 0
            || self.cache.bytes() > cache_limit
            || !self.trash.is_empty()
    }

    /// Does a few units of work, and returns an asset that they were about.
    pub(crate) fn step(&mut self, cache_limit: u64, launch: Launch<'_>) -> Option<Arc<str>> {
        for _ in 0..UNITS_IN_A_STEP {
            self.read_message();
            if let Some(mut task) = self.tasks.pop_front() {
                count_work(1);
                if self.advance(&mut task) {
                    self.tasks.push_back(task);
                } else if let Task::SteerChildren(attempt, _) = task {
                    self.discard(attempt);
                }
            }
            if self.reloads.has_work() {
                self.step_reloads(launch);
            }
            if let Some(order) = self.residency.step() {
                self.carry_out(order, launch);
            }
            if self.replaced_and_told > 0 {
                self.release_replaced();
            }
            if self.cache.bytes() > cache_limit && self.returning == 0 {
                self.evict_oldest();
            }
        }
        self.count_reloads();
        let is_more_coming = self.has_mail_or_tasks() || self.cache.bytes() > cache_limit;
        self.trash.empty_into(&self.sweeper, is_more_coming);
        self.subject.take()
    }

    /// Drops a reference, on the sweeper if it is the last.
    pub(crate) fn discard(&mut self, shared: Arc<impl Send + Sync + 'static>) {
        if Arc::strong_count(&shared) == 1 {
            self.trash.add(shared, 0);
        }
    }

    // Messages.

    fn read_message(&mut self) {
        let Some(message) = self.graph.messages.pop() else { return };
        count_work(1);
        match message {
            Message::Started(slot, attempt, priority) => {
                self.running.insert(attempt.id(), attempt);
                self.count_claim(&slot, None, Some(priority));
            }
            Message::Touched(slot) => {
                slot.clear_touched();
                self.look_at_claims(slot.id());
                self.discard(slot);
            }
            Message::Priority { slot, from, to } => {
                if !slot.is_done() {
                    self.count_claim(&slot, from, to);
                }
                self.discard(slot);
            }
            Message::Linked(attempt, edge) => self.link(attempt, edge),
            Message::Needed { slot, attempt, dependency, seen, got_value } => {
                if !got_value {
                    self.watch_files_of_failed(slot, attempt, &dependency, seen);
                }
                self.note_needed(attempt, &dependency, seen, got_value);
                self.discard(dependency);
            }
            Message::Reads(slot, file) => self.list_reader(slot, file),
            Message::Unblocked(id, result) => {
                let Some(attempt) = self.running.get(&id).cloned() else { return };
                attempt.unblock();
                if let Err(error) = result {
                    attempt.fail(error);
                }
                self.review(attempt);
            }
            Message::Ended(id) => {
                if let Some(attempt) = self.running.remove(&id) {
                    self.follow_first_end(attempt);
                }
            }
            Message::Overridden(batch, from) => self.tasks.push_back(Task::Override((batch, from))),
            Message::Keep(claim) if !claim.slot().is_done() => {
                self.kept.insert(claim.slot().id(), claim);
            }
            Message::Keep(_) => {}
            Message::Callback(slot, callback) if slot.is_done() => {
                self.callbacks.add(&slot, vec![callback]);
            }
            Message::Callback(slot, callback) => self.entry(&slot).callbacks.push(callback),
            Message::Unpinned(attempt) => {
                if self.pinned.remove(&attempt) {
                    self.unlink(attempt);
                }
            }
            Message::Saved(file) => {
                self.reloads.note_saved(file);
                self.count_reloads();
                self.graph.reloads.fetch_sub(1, SeqCst);
            }
            Message::Recoverable(slot) => {
                if self.entries.contains_key(&slot.id()) {
                    self.recover(&slot);
                }
                self.discard(slot);
            }
        }
    }

    /// A slot can be found and claimed before the ledger hears that it has started.
    fn entry(&mut self, slot: &Arc<Slot>) -> &mut Entry {
        self.entries.entry(slot.id()).or_insert_with(|| Entry::new(slot.clone()))
    }

    fn count_claim(&mut self, slot: &Arc<Slot>, from: Option<Priority>, to: Option<Priority>) {
        let entry = self.entry(slot);
        let before = entry.priorities.highest();
        for (priority, count) in [(from, -1), (to, 1)] {
            if let Some(priority) = priority {
                entry.priorities.add(priority, count);
            }
        }
        // With no claim before, the slot is new or keeps the priority that it had.
        let now = entry.priorities.highest().filter(|&now| Some(now) != before);
        let (Some(priority), Some(attempt)) = (now, slot.loading()) else { return };
        attempt.set_priority(priority);
        self.pass_on(slot, EdgeAction::SetPriority(priority));
        self.steer_children(&attempt);
    }

    fn steer_children(&mut self, attempt: &Arc<Attempt>) {
        if attempt.has_children() {
            self.tasks.push_back(Task::SteerChildren(attempt.clone(), 0));
        }
    }

    /// Has `action` done to each edge that `slot` shows. False if it has none.
    fn pass_on(&mut self, slot: &Arc<Slot>, action: EdgeAction) -> bool {
        let attempt = slot.content().attempt_id();
        let entry = self.entry(slot);
        entry.changes += 1;
        let task =
            Task::Edges { slot: slot.id(), changes: entry.changes, from: (attempt, 0), action };
        let has_edges = self.links.has_any_from(attempt);
        self.tasks.extend(has_edges.then_some(task));
        has_edges
    }

    fn link(&mut self, attempt: u64, edge: NewEdge) {
        let Some(attempt) = self.running.get(&attempt).cloned() else { return };
        let (id, dependency) = ((attempt.id(), edge.index), edge.claim.slot().clone());
        let slot = attempt.identity().id;
        // The ledger's own view, of which it will pass on each change.
        let claimed = self.entries.get(&slot).and_then(|entry| entry.priorities.highest());
        edge.claim.set_priority(claimed.unwrap_or(attempt.priority()));
        let is_awaited = edge.is_awaited;
        self.links.insert(id.0, slot, edge);
        if !is_awaited {
            // It may have been reloaded since the loader looked.
            attempt.findings().follow(id.1, dependency.content().findings());
        } else if dependency.is_done() {
            self.tell_parent(&dependency, id);
        }
    }

    fn note_needed(&mut self, attempt: u64, dependency: &Slot, seen: u64, got_value: bool) {
        let Some(attempt) = self.running.get(&attempt).cloned() else { return };
        let Some(link) = self.links.between(attempt.id(), dependency.id()) else { return };
        link.need = link.need.max(if got_value { Need::SawValue } else { Need::SawFailure });
        if dependency.content().attempt_id() == seen {
            self.reloads.note_needed(&attempt, dependency.id());
        } else if let Some(entry) = self.entries.get(&attempt.identity().id) {
            self.reloads.outdate(&entry.slot, Cause::Dependency(dependency.id()));
        }
        if let Some(failure) = dependency.failure().filter(|_| got_value) {
            attempt.fail(failure);
            self.review(attempt);
        }
    }

    /// An attempt of `slot` has seen `dependency` fail in the attempt `seen`. If it fails too it keeps
    /// no edge, so it watches the files that could mend the dependency.
    fn watch_files_of_failed(&mut self, slot: u64, attempt: u64, dependency: &Slot, seen: u64) {
        let Some(failed) = self.entries.get(&dependency.id()) else { return };
        let files: Vec<_> = failed.files.iter().rev().take(MOST_FILES_INHERITED).copied().collect();
        let is_outdated = if self.reloads.is_reloading(dependency.id()) {
            // A reload follows that of its dependency by itself.
            attempt == slot
        } else {
            self.reloads.is_stale(dependency.id())
                || dependency.content().attempt_id() != seen
                || files.iter().any(|&file| self.graph.last_save_of(file) > failed.last_attempt)
        };
        files.into_iter().for_each(|file| self.list_reader(slot, file));
        if is_outdated && let Some(entry) = self.entries.get(&slot) {
            self.reloads.outdate(&entry.slot, Cause::Saved);
        }
    }

    fn list_reader(&mut self, slot: u64, file: FileId) {
        if let Some(entry) = self.entries.get_mut(&slot)
            && self.reloads.add_reader(file, slot)
        {
            entry.files.push(file);
        }
    }

    // The end of an attempt.

    /// Ends the attempt if it has failed or nothing holds it up any more.
    fn review(&mut self, attempt: Arc<Attempt>) {
        self.subject = Some(attempt.name().clone());
        let Some(entry) = self.entries.get(&attempt.identity().id) else { return };
        if attempt.has_lost_its_device() && !attempt.is_closed() {
            attempt.fail(Error::device_lost());
        }
        if !attempt.close_if_due() {
            if attempt.has_value() && !attempt.is_reload() {
                self.events.record(EventKind::Changed, &entry.slot, None);
            }
            return;
        }
        self.running.remove(&attempt.id());
        if attempt.change().is_some() {
            if let Some(order) = self.residency.note_closed(&attempt) {
                self.carry_out(order, &|_, _| unreachable!("an end starts nothing"));
            }
            self.give_up(attempt);
        } else if attempt.is_reload() {
            self.reloads.note_closed(&attempt, &mut self.events);
            self.plan_another_recovery(&attempt);
            self.watch_file_at_fault(&attempt);
        } else {
            entry.slot.publish(&attempt);
            self.follow_first_end(attempt);
        }
    }

    /// Does all that follows from a slot's first version, which is published.
    fn follow_first_end(&mut self, attempt: Arc<Attempt>) {
        let Some(entry) = self.entries.get_mut(&attempt.id()) else { return };
        let (slot, callbacks) = (entry.slot.clone(), std::mem::take(&mut entry.callbacks));
        entry.priorities = Priorities::default();
        self.kept.remove(&slot.id());
        self.callbacks.add(&slot, callbacks);
        let failure = slot.failure();
        if failure.is_some() {
            self.stop(&attempt);
            self.watch_file_at_fault(&attempt);
        }
        let kind = if failure.is_none() { EventKind::Ready } else { EventKind::Failed };
        self.events.record(kind, &slot, failure);
        self.reloads.note_first_load_ended(&slot);
        self.residency.note_published(&slot);
        self.recover(&slot);
        let waiters = attempt.waiters().take();
        if !waiters.is_empty() {
            self.tasks.push_back(Task::Wake(waiters.into_iter()));
        }
        if self.links.has_any_to(slot.id()) {
            self.tasks.push_back(Task::TellParents(slot, FIRST_EDGE));
        }
        self.trash.add(attempt, 0);
    }

    /// Cancels the jobs and uploads of a closed attempt, and lets go of its dependencies.
    fn stop(&mut self, attempt: &Arc<Attempt>) {
        attempt.steer_loader();
        self.steer_children(attempt);
        self.unlink(attempt.id());
    }

    /// Ends an attempt that is not a first one, and of which nothing is to be published.
    fn give_up(&mut self, attempt: Arc<Attempt>) {
        attempt.close();
        self.running.remove(&attempt.id());
        self.graph.builds.end(&attempt);
        self.stop(&attempt);
        self.trash.add(attempt, 0);
    }

    fn unlink(&mut self, attempt: u64) {
        if self.links.has_any_from(attempt) {
            self.tasks.push_back(Task::Unlink(attempt));
        }
    }

    /// What a failed attempt lacks may be a file that is yet to be saved, or has been meanwhile.
    fn watch_file_at_fault(&mut self, attempt: &Attempt) {
        let Some(failure) = attempt.failure().filter(|it| it.kind() != ErrorKind::Cancelled) else {
            return;
        };
        let (slot, file) = (attempt.identity().id, FileId::of(failure.path()));
        self.list_reader(slot, file);
        if self.graph.last_save_of(file) > attempt.id()
            && let Some(entry) = self.entries.get(&slot)
        {
            self.reloads.outdate(&entry.slot, Cause::Saved);
        }
    }

    /// Tells the attempt that `edge` comes from, if it still waits, that `dependency` has ended.
    fn tell_parent(&mut self, dependency: &Slot, edge: EdgeId) {
        let Some((_, link)) = self.links.next_down(edge) else { return };
        let was_awaited = std::mem::take(&mut link.is_awaited);
        let Some(attempt) = self.running.get(&edge.0).filter(|_| was_awaited).cloned() else {
            return;
        };
        if let Some(failure) = dependency.failure().filter(|_| link.need == Need::SawValue) {
            attempt.fail(failure);
        }
        attempt.note_ended(edge.1, dependency);
        if dependency.state() == State::Failed && attempt.failure().is_some() {
            let seen = dependency.content().attempt_id();
            self.watch_files_of_failed(attempt.identity().id, attempt.id(), dependency, seen);
        }
        attempt.unblock();
        self.review(attempt);
    }

    // Tasks.

    /// False when the task has ended.
    fn advance(&mut self, task: &mut Task) -> bool {
        match task {
            Task::TellParents(slot, from) => {
                let Some((edge, _)) = self.links.next_up(slot.id(), *from) else { return false };
                *from = after(edge);
                self.tell_parent(slot, edge);
                true
            }
            Task::Wake(waiters) => waiters.next().map(Waker::wake).is_some(),
            Task::SteerChildren(attempt, index) => {
                *index += 1;
                attempt.steer_child(*index - 1)
            }
            Task::Edges { slot, changes, from, action } => {
                let is_current = self.entries.get(slot).is_some_and(|it| it.changes == *changes);
                if is_current && let Some(edge) = self.act_on_next_edge(*from, *action) {
                    *from = after(edge);
                    return true;
                }
                if matches!(action, EdgeAction::Reclaim) {
                    self.returning -= 1;
                    if is_current {
                        self.finish_returning(*slot);
                    }
                }
                false
            }
            Task::Override(from) => {
                let Some((edge, link)) = self.links.next_down(*from) else { return false };
                (*from, link.request) = (after(edge), None);
                true
            }
            Task::Unlink(attempt) => {
                let edge = self.links.next_down((*attempt, 0)).map(|(edge, _)| edge);
                edge.and_then(|edge| self.links.remove(edge)).is_some()
            }
            Task::Recover(from) => self.recover_next(from),
            Task::Unlist(slot, files) => {
                files.next().map(|file| self.reloads.remove_reader(file, *slot)).is_some()
            }
        }
    }

    fn act_on_next_edge(&mut self, from: EdgeId, action: EdgeAction) -> Option<EdgeId> {
        let (edge, link) = self.links.next_down(from)?;
        match (action, &link.claim) {
            (EdgeAction::SetPriority(priority), Some(claim)) => claim.set_priority(priority),
            // A failed dependency is not cached, and has to stay for its file to be watched.
            (EdgeAction::Release, Some(claim)) if claim.slot().state() == State::Ready => {
                link.claim = None;
            }
            (EdgeAction::Reclaim, None) => {
                let child = self.entries.get(&link.child);
                link.claim = child.map(|child| Claim::new(&child.slot, Priority::LOWEST));
            }
            _ => {}
        }
        Some(edge)
    }

    // Cancelling, caching and evicting.

    /// Brings a slot in line with whether it is claimed.
    fn look_at_claims(&mut self, id: u64) {
        let Some(entry) = self.entries.get(&id) else { return };
        let slot = entry.slot.clone();
        self.subject = Some(slot.name().clone());
        let is_cacheable = slot.state() == State::Ready && slot.identity().digest.is_some();
        match entry.keeping {
            Keeping::Returning => {}
            // Also after a use too brief to be seen, so that its dependencies stay younger than it.
            Keeping::Cached(_) => self.leave_cache(&slot),
            Keeping::InUse if slot.is_claimed() => {}
            Keeping::InUse if is_cacheable => {
                let place = self.cache.insert(id, slot.content().footprint());
                self.entry(&slot).keeping = Keeping::Cached(place);
                self.pass_on(&slot, EdgeAction::Release);
                self.cancel_detail_change(id);
                self.residency.set_cached(id, true);
            }
            Keeping::InUse => {
                if slot.try_retire() {
                    self.remove(slot);
                }
            }
        }
    }

    fn leave_cache(&mut self, slot: &Arc<Slot>) {
        let before = std::mem::replace(&mut self.entry(slot).keeping, Keeping::Returning);
        if let Keeping::Cached(place) = before {
            self.cache.remove(place);
            self.residency.set_cached(slot.id(), false);
        }
        if self.pass_on(slot, EdgeAction::Reclaim) {
            self.returning += 1;
        } else {
            self.finish_returning(slot.id());
        }
    }

    fn finish_returning(&mut self, id: u64) {
        self.entries.entry(id).and_modify(|entry| entry.keeping = Keeping::InUse);
        self.look_at_claims(id);
    }

    fn evict_oldest(&mut self) {
        let oldest = self.cache.oldest().and_then(|id| self.entries.get(&id));
        let Some(slot) = oldest.map(|entry| entry.slot.clone()) else { return };
        self.subject = Some(slot.name().clone());
        if !slot.is_touched() && slot.try_retire() {
            self.remove(slot);
        } else {
            self.leave_cache(&slot);
        }
    }

    /// Forgets a slot that is retired. If it is loading, that cancels it.
    fn remove(&mut self, slot: Arc<Slot>) {
        let id = slot.id();
        if let Some(attempt) = slot.loading() {
            attempt.fail(Error::cancelled());
            self.review(attempt);
        } else if slot.state() == State::Ready {
            self.events.record(EventKind::Evicted, &slot, None);
            self.unlink(slot.content().attempt_id());
        }
        self.reloads.forget(id);
        self.forget_holder(id);
        let Some(entry) = self.entries.remove(&id) else { return };
        if let Keeping::Cached(place) = entry.keeping {
            self.cache.remove(place);
        }
        if !entry.files.is_empty() {
            self.tasks.push_back(Task::Unlist(id, entry.files.into_iter()));
        }
        let bytes = slot.content().footprint();
        self.trash.add(slot, bytes);
    }

    // Reloads.

    fn step_reloads(&mut self, launch: Launch<'_>) {
        count_work(1);
        let may_start = self.graph.reloads.load(SeqCst) == usize::from(self.has_counted_reloads);
        let books =
            Books { entries: &self.entries, links: &mut self.links, events: &mut self.events };
        match self.reloads.step(books, may_start) {
            None => {}
            Some(Order::Start(attempt)) => {
                let entry = self.entries.entry(attempt.identity().id);
                entry.and_modify(|entry| entry.last_attempt = attempt.id());
                self.running.insert(attempt.id(), attempt.clone());
                launch(attempt, None);
            }
            Some(Order::Publish(attempt)) => self.publish_reload(attempt),
            Some(Order::GiveUp(attempt)) => self.give_up(attempt),
            Some(Order::Release(content)) => self.keep_until_told(content, true),
        }
    }

    fn keep_until_told(&mut self, content: Arc<Content>, has_own_edges: bool) {
        self.untold_bytes += content.footprint();
        self.replaced.push_back((content, has_own_edges));
        let is_too_much = self.events.is_blocked() && self.untold_bytes > MOST_UNTOLD_BYTES;
        if is_too_much || self.events.is_full() {
            self.count_replaced_as_told();
        }
    }

    fn publish_reload(&mut self, attempt: Arc<Attempt>) {
        let Some(entry) = self.entries.get_mut(&attempt.identity().id) else { return };
        let slot = entry.slot.clone();
        self.reloads.note_published(slot.id(), slot.publish(&attempt), &mut self.events);
        let is_in_use = matches!(entry.keeping, Keeping::InUse);
        self.forget_holder(slot.id());
        self.residency.note_published(&slot);
        // The new edges hold their claims, as those of an unused asset must not.
        if !is_in_use {
            self.leave_cache(&slot);
        }
        self.recover(&slot);
        self.trash.add(attempt, 0);
    }

    fn release_replaced(&mut self) {
        self.replaced_and_told -= 1;
        let Some((content, has_own_edges)) = self.replaced.pop_front() else { return };
        if has_own_edges && content.dependencies().is_pinned() {
            self.pinned.insert(content.attempt_id());
        } else if has_own_edges {
            self.unlink(content.attempt_id());
        }
        let bytes = content.footprint();
        self.trash.add(content, bytes);
    }

    fn count_reloads(&mut self) {
        let is_busy = self.reloads.is_busy();
        match (std::mem::replace(&mut self.has_counted_reloads, is_busy), is_busy) {
            (false, true) => _ = self.graph.reloads.fetch_add(1, SeqCst),
            (true, false) => _ = self.graph.reloads.fetch_sub(1, SeqCst),
            _ => {}
        }
    }

    /// Fails every request that has not ended, now and from now on, and lets go of all else.
    pub(crate) fn shut_down(&mut self) {
        self.graph.close();
        while let Some(message) = self.graph.messages.pop() {
            if let Message::Started(slot, attempt, _) = &message {
                self.entry(slot);
                self.running.insert(attempt.id(), attempt.clone());
            }
            drop_flat(message);
        }
        self.graph.messages.close();
        self.graph.upload_changes.close();
        for attempt in self.running.values() {
            attempt.fail(Error::shut_down());
            match self.entries.get(&attempt.id()) {
                Some(entry) => entry.slot.end_here(attempt),
                None => _ = attempt.close(),
            }
            attempt.steer_loader();
            (0..).take_while(|&index| attempt.steer_child(index)).for_each(drop);
        }
        // What has ended may have waiters and jobs that tasks have yet to come to.
        while let Some(mut task) = self.tasks.pop_front() {
            while matches!(task, Task::Wake(_) | Task::SteerChildren(..)) && self.advance(&mut task)
            {
            }
        }
        for attempt in self.graph.builds.active().filter(|attempt| attempt.is_reload()) {
            attempt.fail(Error::shut_down());
            self.graph.builds.end(&attempt);
        }
        let empty = Self::with(self.graph.clone(), self.sweeper.clone(), self.residency.emptied());
        drop_flat(std::mem::replace(self, empty));
    }
}
