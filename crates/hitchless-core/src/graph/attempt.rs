//! One run of a loader, which may yield a version: a first load, a reload, or a change of detail.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use once_cell::race::OnceBox;

use super::claim::Claim;
use super::cycles;
use super::detail::{DetailChange, Level, Levels};
use super::device::Device;
use super::event::{AssetId, State};
use super::findings::FindingsNode;
use super::message::{Message, NewEdge};
use super::meter::{DECODE_SHARE, Meter};
use super::progress::Progress;
use super::slot::{Identity, Role, Slot};
use super::version::{Value, Version};
use crate::base::append_list::AppendList;
use crate::base::clock::nanos;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::priority::{AtomicPriority, Priority};
use crate::base::sync::{AtomicU8, AtomicU64, AtomicUsize, Mutex, Relaxed, SeqCst};
use crate::base::wakers::Wakers;
use crate::work::job::Job;

/// Added to the count of blockers once the attempt has ended, after which none can be added.
const CLOSED: usize = 1 << (usize::BITS - 1);

/// Who has asked for an attempt. Its dependencies are asked for in the same name.
#[derive(Clone, Copy)]
pub(crate) struct Asker {
    pub(crate) priority: Priority,
    /// Id of the top-level request. Ids grow with time, so it can be compared with a failure's.
    pub(crate) since: u64,
    pub(crate) is_strict: bool,
    /// Whether what it starts is loaded at its coarsest level, and sharpens later.
    pub(crate) streams: bool,
    /// The recording that will hold a new attempt's uploads, or 0.
    pub(crate) recording: u64,
}

/// How far a loader has come before it has returned.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Queued,
    Reading,
    Decoding,
}

/// An attempt's way to one dependency. The claim that goes with it is in the ledger.
pub(crate) struct Edge {
    pub(crate) slot: Arc<Slot>,
    /// Whether the dependency had ended before it was named, and so is no part of the progress.
    pub(crate) had_ended: bool,
}

/// What an attempt has named, in order. Edges are only added, and the version takes them over.
#[derive(Default)]
pub(crate) struct Dependencies {
    edges: AppendList<Edge>,
    ready: AtomicUsize,
    failed: AtomicUsize,
    /// How many of the edges [had ended](Edge::had_ended).
    ended_before: AtomicUsize,
    pins: AtomicUsize,
    /// See [`Self::span_of`]. Only the loader sets it.
    spans: OnceBox<BTreeMap<AssetId, f32>>,
}

impl Dependencies {
    pub(crate) fn edges(&self) -> &AppendList<Edge> {
        &self.edges
    }

    pub(crate) fn ready(&self) -> usize {
        self.ready.load(SeqCst)
    }

    pub(crate) fn failed(&self) -> usize {
        self.failed.load(SeqCst)
    }

    pub(crate) fn ended_before(&self) -> usize {
        self.ended_before.load(SeqCst)
    }

    /// How many of the asset's own units one unit of a dependency covers. With 0, no want is passed on.
    pub(crate) fn span_of(&self, dependency: AssetId) -> f32 {
        self.spans.get().and_then(|spans| spans.get(&dependency)).copied().unwrap_or(1.0)
    }

    pub(crate) fn set_spans(&self, spans: BTreeMap<AssetId, f32>) {
        drop(self.spans.set(Box::new(spans)));
    }

    pub(super) fn add_pin(&self) {
        self.pins.fetch_add(1, SeqCst);
    }

    /// True if that was the last.
    pub(super) fn remove_pin(&self) -> bool {
        self.pins.fetch_sub(1, SeqCst) == 1
    }

    pub(crate) fn is_pinned(&self) -> bool {
        self.pins.load(SeqCst) > 0
    }
}

pub(crate) struct Attempt {
    /// A first attempt has the id of its slot.
    id: u64,
    identity: Arc<Identity>,
    asker: Asker,
    /// Whether it is to replace a value, which a version with a broken part must not.
    replaces_value: bool,
    /// What must end first: the loader, each upload, each dependency that it waits for. Any thread
    /// adds one. Except in a batch that is still being made, only the ledger takes one away.
    blockers: AtomicUsize,
    stage: AtomicU8,
    /// Only the loader sets it.
    value: OnceLock<Value>,
    /// The first failure, and when it became known. It wins over a value.
    failure: ArcSwapOption<(Error, u64)>,
    priority: AtomicPriority,
    job: OnceLock<Arc<Job>>,
    child_jobs: AppendList<Arc<Job>>,
    /// Those who wait for it to be decoded or to end.
    waiters: Wakers,
    dependencies: Arc<Dependencies>,
    /// The attempts that wait for this one. Only the search for cycles takes this lock.
    parents: Mutex<Vec<Weak<Self>>>,
    findings: Arc<FindingsNode>,
    meter: Meter,
    /// Its progress with all below it, once somebody has asked.
    progress: OnceBox<Progress>,
    upload_bytes: AtomicU64,
    uploaded_bytes: AtomicU64,
    footprint: AtomicU64,
    work_ns: AtomicU64,
    /// What it has made objects on.
    device: OnceBox<Arc<Device>>,
    change: Option<Box<DetailChange>>,
    /// Those that its loader has offered.
    levels: OnceBox<Arc<Levels>>,
}

impl Attempt {
    pub(super) fn first(identity: &Arc<Identity>, asker: Asker) -> Arc<Self> {
        Arc::new(Self::new(identity.id, identity, asker))
    }

    /// Another attempt for a slot that has ended.
    pub(crate) fn reload(slot: &Slot) -> Arc<Self> {
        let streams = slot.identity().streams;
        let asker = Asker { streams, ..slot.graph().asker(Priority::NORMAL) };
        let attempt = Arc::new(Self {
            replaces_value: slot.state() == State::Ready,
            ..Self::new(asker.since, slot.identity(), asker)
        });
        slot.graph().builds.begin(&attempt);
        attempt
    }

    /// An attempt at another level of a slot that is ready. It is no build, and retries no dependency.
    pub(crate) fn for_detail(slot: &Slot, change: DetailChange, priority: Priority) -> Arc<Self> {
        let asker = slot.graph().asker(priority);
        let own = Self::new(asker.since, slot.identity(), Asker { since: slot.id(), ..asker });
        Arc::new(Self { change: Some(Box::new(change)), ..own })
    }

    /// For work that this attempt starts and that may outlive it. The ledger never hears of it.
    pub(crate) fn detached(&self) -> Arc<Self> {
        Arc::new(Self::new(self.identity.graph.next_id(), &self.identity, self.asker()))
    }

    fn new(id: u64, identity: &Arc<Identity>, asker: Asker) -> Self {
        Self {
            id,
            identity: identity.clone(),
            asker,
            replaces_value: false,
            blockers: AtomicUsize::new(1),
            stage: AtomicU8::new(Stage::Queued as u8),
            value: OnceLock::new(),
            failure: ArcSwapOption::empty(),
            priority: AtomicPriority::new(asker.priority),
            job: OnceLock::new(),
            child_jobs: AppendList::default(),
            waiters: Wakers::default(),
            dependencies: Arc::default(),
            parents: Mutex::default(),
            findings: FindingsNode::new(identity),
            meter: Meter::default(),
            progress: OnceBox::new(),
            upload_bytes: AtomicU64::new(0),
            uploaded_bytes: AtomicU64::new(0),
            footprint: AtomicU64::new(0),
            work_ns: AtomicU64::new(0),
            device: OnceBox::new(),
            change: None,
            levels: OnceBox::new(),
        }
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    pub(crate) fn identity(&self) -> &Arc<Identity> {
        &self.identity
    }

    pub(crate) fn name(&self) -> &Arc<str> {
        &self.identity.name
    }

    /// Whether it is any but the first of its slot.
    pub(crate) fn is_reload(&self) -> bool {
        self.id != self.identity.id
    }

    /// With the priority that the attempt has now.
    pub(crate) fn asker(&self) -> Asker {
        Asker { priority: self.priority(), ..self.asker }
    }

    pub(crate) fn waiters(&self) -> &Wakers {
        &self.waiters
    }

    pub(crate) fn dependencies(&self) -> &Arc<Dependencies> {
        &self.dependencies
    }

    pub(super) fn parents(&self) -> &Mutex<Vec<Weak<Self>>> {
        &self.parents
    }

    pub(crate) fn findings(&self) -> &Arc<FindingsNode> {
        &self.findings
    }

    pub(crate) fn meter(&self) -> &Meter {
        &self.meter
    }

    pub(crate) fn tell(&self, message: Message) {
        self.identity.graph.messages.push(message);
    }

    // Its detail and its device.

    pub(crate) fn change(&self) -> Option<&DetailChange> {
        self.change.as_deref()
    }

    /// Takes the levels that the loader could make, and says which it is to. Only one set of levels counts.
    pub(crate) fn choose_level(&self, offered: &[Level]) -> usize {
        let levels = match self.change() {
            Some(change) => change.levels.clone(),
            None => self.levels.get().cloned().unwrap_or_else(|| Levels::new(offered.into())),
        };
        if *levels.all != *offered {
            return 0;
        }
        let level = self.change().map_or(levels.coarsest(), |change| change.level);
        drop(self.levels.set(Box::new(levels)));
        level
    }

    pub(crate) fn has_levels(&self) -> bool {
        self.levels.get().is_some()
    }

    pub(crate) fn note_device(&self, device: &Arc<Device>) {
        self.device.get_or_init(|| Box::new(device.clone()));
    }

    pub(crate) fn has_lost_its_device(&self) -> bool {
        self.device.get().is_some_and(|device| device.is_lost())
    }

    // How far it has come.

    pub(crate) fn set_stage(&self, stage: Stage) {
        self.stage.store(stage as u8, SeqCst);
    }

    pub(super) fn state(&self) -> State {
        if !self.has_value() {
            [State::Queued, State::Reading, State::Decoding][usize::from(self.stage.load(SeqCst))]
        } else if self.is_uploading() {
            State::Uploading
        } else {
            State::Waiting
        }
    }

    /// Its progress with all that it waits for, short of 1.
    pub(crate) fn progress(&self) -> f64 {
        self.progress.get_or_init(Box::default).read(self)
    }

    pub(crate) fn add_work(&self, time: Duration) {
        self.work_ns.fetch_add(nanos(time), Relaxed);
    }

    pub(crate) fn work(&self) -> Duration {
        Duration::from_nanos(self.work_ns.load(Relaxed))
    }

    /// Capped, so that nothing that an asset says of itself can overflow a sum.
    pub(crate) fn add_footprint(&self, bytes: u64) {
        self.footprint.fetch_add(bytes.min(1 << 40), Relaxed);
    }

    pub(super) fn footprint(&self) -> u64 {
        self.footprint.load(Relaxed)
    }

    // Its jobs.

    /// Ties a job to this attempt, so that it is steered and cancelled with it. The first is the loader.
    pub(crate) fn adopt(&self, job: &Arc<Job>) {
        if self.job.set(job.clone()).is_err() {
            self.child_jobs.push(job.clone());
        }
        self.steer(job);
    }

    pub(crate) fn priority(&self) -> Priority {
        self.priority.get()
    }

    pub(crate) fn raise_priority(self: &Arc<Self>, priority: Priority) {
        if self.priority.raise(priority) < priority {
            self.steer_loader();
        }
    }

    /// The ledger goes on to its children and its dependencies.
    pub(crate) fn set_priority(self: &Arc<Self>, priority: Priority) {
        if self.priority.replace(priority) != priority {
            self.steer_loader();
        }
    }

    /// Gives its loader and its uploads the priority that it has now, or stops them if it is closed.
    pub(crate) fn steer_loader(self: &Arc<Self>) {
        if let Some(job) = self.job.get() {
            self.steer(job);
        }
        if self.is_uploading() {
            self.identity.graph.upload_changes.push(self.clone());
        }
    }

    /// Likewise for one of its children. False if there is none at that index.
    pub(crate) fn steer_child(&self, index: usize) -> bool {
        self.child_jobs.get(index).map(|job| self.steer(job)).is_some()
    }

    pub(crate) fn has_children(&self) -> bool {
        self.child_jobs.len() > 0
    }

    fn steer(&self, job: &Arc<Job>) {
        if self.is_closed() {
            return job.cancel();
        }
        // Another thread may be steering it to an older priority.
        while job.priority() != self.priority() {
            job.set_priority(self.priority());
        }
    }

    // What it waits for.

    /// Adds a blocker, which a [`Message::Unblocked`] takes away. False if the attempt has ended.
    pub(crate) fn block(&self) -> bool {
        let one_more = |blockers| (blockers & CLOSED == 0).then_some(blockers + 1);
        self.blockers.fetch_update(SeqCst, SeqCst, one_more).is_ok()
    }

    pub(crate) fn unblock(&self) {
        let before = self.blockers.fetch_sub(1, SeqCst);
        debug_assert!(before & !CLOSED > 0, "a blocker was taken away twice");
    }

    /// Closes it if it has failed or nothing blocks it. True if this call has closed it.
    pub(crate) fn close_if_due(&self) -> bool {
        if self.failed_at().is_some() {
            return self.close();
        }
        self.blockers.compare_exchange(0, CLOSED, SeqCst, SeqCst).is_ok()
    }

    /// True if this call has closed it. The caller then publishes it or gives it up.
    pub(crate) fn close(&self) -> bool {
        self.blockers.fetch_or(CLOSED, SeqCst) & CLOSED == 0
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.blockers.load(SeqCst) & CLOSED != 0
    }

    /// Adds an edge to the slot of `claim`, unless that would close a cycle. The caller must be one
    /// of the attempt's blockers. For `request`, see [`NewEdge`].
    pub(crate) fn link(self: &Arc<Self>, claim: Claim, request: Option<Arc<Claim>>) -> Result<()> {
        let slot = claim.slot().clone();
        let loading = slot.loading();
        // Nothing waits for a batch or a reload, and what has ended waits for nothing.
        let may_cycle = self.identity.role == Role::Asset && !self.is_reload();
        let linking = match &loading {
            Some(dependency) if may_cycle => Some(cycles::admit(self, dependency)?),
            _ => None,
        };
        let is_awaited = loading.is_some();
        if self.is_closed() || (is_awaited && !self.block()) {
            return Ok(());
        }
        let index =
            self.dependencies.edges.push(Edge { slot: slot.clone(), had_ended: !is_awaited });
        drop(linking);
        if !is_awaited {
            self.dependencies.ended_before.fetch_add(1, SeqCst);
            self.note_ended(index, &slot);
        }
        self.tell(Message::Linked(self.id, NewEdge { index, claim, request, is_awaited }));
        Ok(())
    }

    /// Counts the dependency at `index`, which has ended, and takes over its findings.
    pub(crate) fn note_ended(&self, index: usize, dependency: &Slot) {
        self.findings.follow(index, dependency.content().findings());
        let Some(failure) = dependency.failure() else {
            self.dependencies.ready.fetch_add(1, SeqCst);
            return;
        };
        self.dependencies.failed.fetch_add(1, SeqCst);
        // Every asset on a cycle fails, not just the one that happened to close it.
        let is_on_cycle = failure.kind() == ErrorKind::Cycle;
        // Nor does it go on without what a lost device has taken, unless that is coming back already.
        let device = self.identity.graph.device.load();
        let is_lost = failure.kind() == ErrorKind::DeviceLost
            && (device.is_lost() || device.is_new_to(self.id));
        let spreads = (is_on_cycle || is_lost) && self.identity.role == Role::Asset;
        if spreads || (self.replaces_value && dependency.identity().key.is_embedded()) {
            self.fail(failure);
        }
    }

    /// Makes it wait for `bytes` more to reach the GPU.
    pub(crate) fn add_upload(&self, bytes: u64) {
        self.block();
        self.upload_bytes.fetch_add(bytes, SeqCst);
    }

    pub(crate) fn has_uploaded(&self) -> bool {
        self.uploaded_bytes.load(SeqCst) > 0
    }

    fn is_uploading(&self) -> bool {
        self.uploaded_bytes.load(SeqCst) < self.upload_bytes.load(SeqCst)
    }

    /// Counts `bytes` more as on the GPU.
    pub(crate) fn note_uploaded(&self, bytes: u64) {
        let uploaded = self.uploaded_bytes.fetch_add(bytes, SeqCst) + bytes;
        if self.has_value() {
            let all = self.upload_bytes.load(SeqCst);
            let share_left = all.saturating_sub(uploaded) as f64 / all.max(1) as f64;
            self.meter.advance(1.0 - (1.0 - DECODE_SHARE) * share_left);
        }
    }

    // Its result.

    /// Takes what the loader returned, with the main memory that it takes.
    pub(crate) fn deliver(&self, decoded: Result<(Value, u64)>) {
        match decoded {
            Ok((value, bytes)) => {
                self.add_footprint(bytes);
                self.value.get_or_init(|| value);
                self.note_uploaded(0);
            }
            Err(error) => self.fail(error),
        }
        self.waiters.wake_all();
        self.tell(Message::Unblocked(self.id, Ok(())));
    }

    /// Dooms it, unless it is doomed already. It ends when the ledger next looks at it.
    pub(crate) fn fail(&self, error: Error) {
        let failure = (error.seen_from(self.name()), self.identity.graph.next_id());
        self.failure.compare_and_swap(&None::<Arc<_>>, Some(Arc::new(failure)));
    }

    pub(crate) fn failure(&self) -> Option<Error> {
        self.failure.load().as_ref().map(|failure| failure.0.clone())
    }

    pub(super) fn failed_at(&self) -> Option<u64> {
        self.failure.load().as_ref().map(|failure| failure.1)
    }

    pub(crate) fn has_value(&self) -> bool {
        self.value.get().is_some()
    }

    pub(super) fn decoded(&self) -> Option<Result<Value>> {
        self.failure().map(Err).or_else(|| self.value.get().cloned().map(Ok))
    }

    pub(crate) fn version(&self) -> Version {
        // What has no loader has no value.
        let outcome = self.decoded().unwrap_or_else(|| Ok(Arc::new(())));
        let (dependencies, findings, footprint) = match &outcome {
            Ok(_) => (self.dependencies.clone(), self.findings.clone(), self.footprint()),
            Err(failure) => (Arc::default(), self.findings.of_failure(failure), 0),
        };
        let levels = self.levels.get().filter(|_| outcome.is_ok()).cloned();
        Version {
            attempt_id: self.id,
            gpu_bytes: if outcome.is_ok() { self.upload_bytes.load(SeqCst) } else { 0 },
            device: self.device.get().cloned(),
            level: levels.as_ref().map_or(0, |levels| levels.coarsest()),
            levels,
            coarsest: None,
            outcome,
            dependencies,
            findings,
            ended_at: self.failed_at().unwrap_or_else(|| self.identity.graph.next_id()),
            file_bytes: self.meter.file_bytes(),
            footprint,
            work: self.work(),
        }
    }
}
