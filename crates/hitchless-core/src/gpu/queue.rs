//! The upload queue: creates, fills and seals objects in slices that fit the frame.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::backend::{Backend, Object, Shape};
use super::copies::Copies;
use super::port::Port;
use super::resource::{Payload, Resource, Upload};
use super::shape::TextureDesc;
use super::staging::ROW_ALIGNMENT;
use super::uploader::WholeTexture;
use crate::base::bytes::Bytes;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::inbox::Inbox;
use crate::base::priority::Priority;
use crate::base::trace::Step;
use crate::budget::cost::Cost;
use crate::budget::frame::{Frame, Offer};
use crate::graph::attempt::Attempt;
use crate::graph::message::Message;
use crate::graph::shared::Graph;
use crate::work::sweeper::{Bin, Sweeper};

/// Larger slices gain nothing. A slice that meets fresh memory can cost forty times its like,
/// without warning, so slices shrink from this size as the frame's budget runs out.
const LARGEST_SLICE: u64 = 512 << 10;
/// Below this, the fixed cost of a write outweighs the rest.
const SMALLEST_SLICE: u64 = 16 << 10;
/// Anything smaller is quicker to drop than to hand to the sweeper.
const WORTH_SWEEPING: usize = 64 << 10;

/// When at least this many textures of at most this [staged size](staged_size) are next in line,
/// they are written together.
const SMALLEST_BATCH: usize = 16;
const LARGEST_IN_A_BATCH: u64 = 64 << 10;
/// In a batch, a texture is taken to cost as much as this many bytes, on top of its own.
const BYTES_FOR_A_TEXTURE: u64 = 24 << 10;
const MOST_IN_A_BATCH: usize = 60;
/// The index of the line of textures.
const TEXTURES: usize = 0;

pub(crate) struct UploadQueue {
    backend: Box<dyn Backend>,
    port: Arc<Port>,
    /// Earlier uploaders, for as long as any of their objects may come back.
    replaced: Vec<(Box<dyn Backend>, Arc<Port>)>,
    arrivals: Arc<Inbox<Upload>>,
    graph: Arc<Graph>,
    sweeper: Arc<Sweeper>,
    /// Textures and buffers, which take turns at equal priority.
    lines: [Line; 2],
    last_line: usize,
    sorting: Cost,
    /// `None` once the uploader has declined a batch.
    batching: Option<Cost>,
    copies: Copies,
    destroying: Cost,
    destroyed: Bin<Object>,
    /// Whether destroying goes first in the next step, so that it and uploading take turns.
    destroy_next: bool,
    /// Whether the last step of an upload has found no room.
    was_refused: bool,
}

struct Line {
    waiting: BTreeMap<(Reverse<Priority>, u64), PendingUploads>,
    /// The priority that each attempt is filed under.
    filed: BTreeMap<u64, Priority>,
    creating: Cost,
    writing: Cost,
    sealing: Cost,
}

/// One attempt's uploads of one kind, and how far the first has come.
#[derive(Default)]
struct PendingUploads {
    uploads: VecDeque<Upload>,
    object: Option<Object>,
    written: usize,
}

/// With each row padded, as graphics APIs copy from them.
fn staged_size(desc: &TextureDesc) -> u64 {
    let rows = |level| desc.rows(level) * u64::from(desc.level_layers(level));
    let stride = |level| desc.row_bytes(level).next_multiple_of(ROW_ALIGNMENT as u64);
    (0..desc.levels).map(|level| rows(level) * stride(level)).sum()
}

impl PendingUploads {
    /// The first upload, if it is all of a small texture that exists and has not been written to.
    fn small_texture(&mut self) -> Option<WholeTexture<'_, Object>> {
        let upload = self.uploads.front()?;
        let Shape::Texture(desc) = upload.resource.shape else { return None };
        let Payload::Memory(data) = &upload.data.0 else { return None };
        if self.written > 0
            || upload.resource.port.device.is_lost()
            || upload.offset > 0
            || staged_size(&desc) > LARGEST_IN_A_BATCH
            || !upload.is_last()
        {
            return None;
        }
        if self.object.is_none() {
            self.object = upload.resource.blank.lock().take();
        }
        Some(WholeTexture { texture: self.object.as_mut()?, desc, data })
    }
}

impl Line {
    fn new() -> Self {
        Self {
            waiting: BTreeMap::new(),
            filed: BTreeMap::new(),
            creating: Cost::mostly_fixed(),
            writing: Cost::default(),
            sealing: Cost::default(),
        }
    }

    fn take(&mut self, attempt: &Attempt) -> Option<PendingUploads> {
        self.waiting.remove(&(Reverse(self.filed.remove(&attempt.id())?), attempt.id()))
    }

    fn file(&mut self, attempt: &Attempt, pending: PendingUploads) {
        let priority = attempt.priority();
        self.filed.insert(attempt.id(), priority);
        self.waiting.insert((Reverse(priority), attempt.id()), pending);
    }

    fn top_priority(&self) -> Option<Priority> {
        self.waiting.keys().next().map(|(priority, _)| priority.0)
    }
}

impl UploadQueue {
    pub(crate) fn new(
        backend: Box<dyn Backend>,
        port: Arc<Port>,
        arrivals: Arc<Inbox<Upload>>,
        graph: Arc<Graph>,
        sweeper: Arc<Sweeper>,
    ) -> Self {
        Self {
            backend,
            port,
            replaced: Vec::new(),
            arrivals,
            graph,
            sweeper,
            lines: [Line::new(), Line::new()],
            last_line: 0,
            sorting: Cost::default(),
            batching: Some(Cost::starting_at(2.0)),
            copies: Copies::default(),
            destroying: Cost::default(),
            destroyed: Bin::default(),
            destroy_next: false,
            was_refused: false,
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.lines.iter().all(|line| line.waiting.is_empty())
            && !self.copies.are_unsubmitted()
            && self.arrivals.is_empty()
            && self.port.returns.is_empty()
            && self.replaced.iter().all(|(_, port)| port.returns.is_empty())
            && self.graph.upload_changes.is_empty()
    }

    pub(crate) fn flush(&mut self) {
        drop(self.port.guarded(|| {
            self.backend.flush();
            Ok(())
        }));
    }

    /// Goes on with another uploader. What is queued for the old one, whose device must count as lost,
    /// fails when its turn comes.
    pub(crate) fn replace(&mut self, backend: Box<dyn Backend>, port: Arc<Port>) {
        debug_assert!(self.port.device.is_lost());
        std::mem::take(&mut self.copies).abandon(&self.port, &Error::device_lost());
        self.port.drop_factories();
        self.batching = Some(Cost::starting_at(2.0));
        let backend = std::mem::replace(&mut self.backend, backend);
        self.replaced.push((backend, std::mem::replace(&mut self.port, port)));
    }

    pub(crate) fn step(&mut self, frame: &mut Frame<'_>) -> Offer {
        // A step that is predicted to pass the budget can only be the first of a frame.
        if frame.is_empty() && self.was_refused && self.offer_upload(frame) == Offer::Stepped {
            return Offer::Stepped;
        }
        if !self.arrivals.is_empty() || !self.graph.upload_changes.is_empty() {
            let Some(permit) = frame.admit(&self.sorting, 0) else { return Offer::NoRoom };
            self.sort_mail();
            frame.learn(permit, &mut self.sorting, Step::Settle, "");
            return Offer::SteppedAside;
        }
        let mut order = [Self::offer_upload, Self::destroy_step];
        order.rotate_left(usize::from(self.destroy_next));
        let first = order[0](self, frame);
        if matches!(first, Offer::Stepped | Offer::SteppedAside) {
            self.destroy_next ^= true;
            return first;
        }
        match order[1](self, frame) {
            Offer::NothingToDo => first,
            second => second,
        }
    }

    fn offer_upload(&mut self, frame: &mut Frame<'_>) -> Offer {
        let mut offer = self.upload_step(frame);
        if self.copies.are_unsubmitted() && (offer != Offer::Stepped || self.copies.are_due(frame))
        {
            offer = self.copies.submit(&mut *self.backend, &self.port, frame);
        } else if offer == Offer::NothingToDo && self.copies.note_idle(frame) {
            self.sweeper.throw(self.backend.take_spare());
        }
        self.was_refused = offer == Offer::NoRoom;
        offer
    }

    fn sort_mail(&mut self) {
        for _ in 0..8 {
            if let Some(upload) = self.arrivals.pop() {
                let attempt = upload.attempt.clone();
                let line = usize::from(!matches!(upload.resource.shape, Shape::Texture(_)));
                let mut pending = self.lines[line].take(&attempt).unwrap_or_default();
                pending.uploads.push_back(upload);
                self.refile(line, &attempt, pending);
            } else if let Some(attempt) = self.graph.upload_changes.pop() {
                for line in 0..self.lines.len() {
                    if let Some(pending) = self.lines[line].take(&attempt) {
                        self.refile(line, &attempt, pending);
                    }
                }
                self.discard(attempt);
            }
        }
    }

    /// The last reference to an attempt that has ended may hold much.
    fn discard(&self, attempt: Arc<Attempt>) {
        if Arc::strong_count(&attempt) == 1 {
            self.sweeper.throw(attempt);
        }
    }

    fn refile(&mut self, line: usize, attempt: &Attempt, pending: PendingUploads) {
        if attempt.is_closed() {
            self.abandon(pending);
        } else {
            self.lines[line].file(attempt, pending);
        }
    }

    fn abandon(&mut self, pending: PendingUploads) {
        if let (Some(object), Some(upload)) = (pending.object, pending.uploads.front()) {
            upload.resource.port.give_back(object, upload.resource.shape);
        }
        self.sweeper.throw(pending.uploads);
    }

    fn destroy_step(&mut self, frame: &mut Frame<'_>) -> Offer {
        for unused in self
            .replaced
            .extract_if(.., |(_, port)| Arc::strong_count(port) == 1 && port.returns.is_empty())
        {
            self.sweeper.throw(unused);
        }
        let replaced = self.replaced.iter_mut().map(|(backend, port)| (backend, &*port));
        let mut all = std::iter::once((&mut self.backend, &self.port)).chain(replaced);
        let Some((backend, port)) = all.find(|(_, port)| !port.returns.is_empty()) else {
            return Offer::NothingToDo;
        };
        let Some(permit) = frame.admit(&self.destroying, 0) else { return Offer::NoRoom };
        if let Some((mut object, shape)) = port.returns.pop() {
            port.destroy(&mut **backend, &mut object, &shape);
            self.destroyed.add(object, 0);
            let more_coming = !port.returns.is_empty() && shape.byte_len() < WORTH_SWEEPING as u64;
            self.destroyed.empty_into(&self.sweeper, more_coming);
        }
        frame.learn(permit, &mut self.destroying, Step::Destroy, "");
        Offer::SteppedAside
    }

    /// The bytes of the budget that the first upload of a line has to wait for; 0 if it can go on or fail.
    fn room_awaited(&self, line: usize) -> u64 {
        let room = &self.port.room;
        let (Some(_), Some(pending)) = (room.limit(), self.lines[line].waiting.values().next())
        else {
            return 0;
        };
        let is_uncreated = |upload: &&Upload| {
            let Resource { blank, grant, port, .. } = &*upload.resource;
            let is_first_piece = upload.offset == 0 && pending.object.is_none();
            is_first_piece && grant.is_none() && !port.device.is_lost() && blank.lock().is_none()
        };
        let Some(upload) = pending.uploads.front().filter(is_uncreated) else { return 0 };
        let cost = self.backend.cost(&upload.resource.shape);
        if room.excess_with(cost) > 0 && !room.is_refusing(cost) { cost } else { 0 }
    }

    /// The line whose turn it is, of those that have an upload and room for it.
    fn next_line(&self) -> Option<usize> {
        let awaited = [0, 1].map(|line| self.room_awaited(line));
        self.port.room.set_awaited(awaited[0].max(awaited[1]));
        let priority = |line: usize| self.lines[line].top_priority().filter(|_| awaited[line] == 0);
        let (due, other) = (1 - self.last_line, self.last_line);
        let line = if priority(other) > priority(due) { other } else { due };
        priority(line).map(|_| line)
    }

    fn upload_step(&mut self, frame: &mut Frame<'_>) -> Offer {
        let Some(index) = self.next_line() else { return Offer::NothingToDo };
        if index == TEXTURES
            && let Some(offer) = self.write_batch(frame)
        {
            return offer;
        }
        let line = &mut self.lines[index];
        let Some(pending) = line.waiting.values_mut().next() else { return Offer::NothingToDo };
        let Some(upload) = pending.uploads.front() else { return Offer::NothingToDo };
        let Upload { attempt, resource, offset, data: (data, _) } = upload;
        let (attempt, shape, backend) = (attempt.clone(), resource.shape, &mut *self.backend);

        let port = &resource.port;
        let has_bytes_left = pending.written < data.len() && !port.capabilities.in_memory;
        if pending.object.is_none() {
            pending.object = resource.blank.lock().take();
        }
        let (permit, step, cost, result) = match &mut pending.object {
            // The device is lost; or an earlier part has failed, and the attempt is about to.
            object if port.device.is_lost() || (object.is_none() && *offset > 0) => {
                let Some(permit) = frame.admit(&line.sealing, 0) else { return Offer::NoRoom };
                let failed = || Err(Error::new(ErrorKind::Upload, "the upload failed"));
                let result = port.guarded(failed);
                frame.spend(permit, Step::Settle, attempt.name());
                self.finish_first(index, attempt, result);
                return Offer::Stepped;
            }
            None => {
                let Some(permit) = frame.admit(&line.creating, shape.byte_len()) else {
                    return Offer::NoRoom;
                };
                let (cost, grant) = (backend.cost(&shape), resource.grant.as_deref());
                let created =
                    port.create((&shape, cost), grant, || backend.create(attempt.name(), &shape));
                let result = created.and_then(|object| {
                    pending.object = object;
                    let refusal = || port.room.reason_to_fail(cost, grant.is_none());
                    pending.object.is_none().then(refusal).flatten().map_or(Ok(()), Err)
                });
                (permit, Step::Create, &mut line.creating, result)
            }
            Some(object) if let (Payload::Staged(piece), true) = (data, has_bytes_left) => {
                let at = offset + pending.written;
                let rest = (data.len() - pending.written) as u64;
                let Some((permit, slice)) = self.copies.admit(frame, &shape, at, rest) else {
                    return Offer::NoRoom;
                };
                let result = port.guarded(|| backend.copy(object, &slice, piece));
                pending.written += slice.len;
                frame.bytes_uploaded += slice.len as u64;
                attempt.note_uploaded(slice.len as u64);
                (permit, Step::Write, self.copies.note_recorded(&attempt), result)
            }
            Some(object) if let (Payload::Memory(data), true) = (data, has_bytes_left) => {
                let taper = (LARGEST_SLICE as f64 * frame.share_left()) as u64;
                let aim = line.writing.bytes_in(frame.slice_time()).min(taper);
                let most = aim.clamp(SMALLEST_SLICE, LARGEST_SLICE).min(frame.bytes_left());
                let rest = &data[pending.written..];
                let slice = shape.slice_at(offset + pending.written, most.min(rest.len() as u64));
                let len = slice.len as u64;
                let under_cap = len <= frame.bytes_left() || frame.bytes_uploaded == 0;
                let Some(permit) = frame.admit(&line.writing, len).filter(|_| under_cap) else {
                    return Offer::NoRoom;
                };
                let result = port.guarded(|| backend.write(object, &slice, rest));
                pending.written += slice.len;
                frame.bytes_uploaded += len;
                attempt.note_uploaded(len);
                (permit, Step::Write, &mut line.writing, result)
            }
            Some(_) if index == TEXTURES && self.copies.are_unsubmitted() => {
                let Some(permit) = frame.admit(&line.sealing, 0) else { return Offer::NoRoom };
                if let Some((resource, object, _)) = self.take_first(index, &attempt) {
                    self.copies.seal_after_submit(attempt.clone(), resource, object);
                }
                frame.spend(permit, Step::Seal, attempt.name());
                return Offer::Stepped;
            }
            Some(object) => {
                let Some(permit) = frame.admit(&line.sealing, 0) else { return Offer::NoRoom };
                (
                    permit,
                    Step::Seal,
                    &mut line.sealing,
                    port.guarded(|| backend.seal(object, &shape)),
                )
            }
        };
        attempt.add_work(frame.learn(permit, cost, step, attempt.name()));
        self.last_line = index;
        let part_done =
            pending.object.is_some() && pending.written == data.len() && !upload.is_last();
        if result.is_err() || step == Step::Seal || part_done {
            self.finish_first(index, attempt, result);
        }
        Offer::Stepped
    }

    /// Writes the small textures at the head of their line, if there are enough of them.
    fn write_batch(&mut self, frame: &mut Frame<'_>) -> Option<Offer> {
        let (cost, waiting) = (self.batching.as_mut()?, &mut self.lines[TEXTURES].waiting);
        let aim = cost.bytes_in(frame.time_left().min(frame.slice_time().saturating_mul(3)));
        let (mut batch, mut bytes, mut weight) = (Vec::new(), 0, 0);
        for whole in
            waiting.values_mut().map_while(PendingUploads::small_texture).take(MOST_IN_A_BATCH)
        {
            let len = whole.data.len() as u64;
            let own_weight = staged_size(&whole.desc) + BYTES_FOR_A_TEXTURE;
            if bytes + len > frame.bytes_left()
                || (batch.len() >= SMALLEST_BATCH && weight + 2 * own_weight > aim)
            {
                break;
            }
            bytes += len;
            weight += own_weight;
            batch.push(whole);
        }
        let count = batch.len();
        if count < SMALLEST_BATCH {
            return None;
        }
        let Some(permit) = frame.admit(cost, weight) else { return Some(Offer::NoRoom) };
        let is_written = self.port.guarded(|| self.backend.write_textures(batch)) == Ok(true);
        let took = frame.learn(permit, cost, Step::Write, "");
        if !is_written {
            self.batching = None;
            return Some(Offer::Stepped);
        }
        frame.bytes_uploaded += bytes;
        for pending in waiting.values_mut().take(count) {
            let upload = pending.uploads.front()?;
            pending.written = upload.data.0.len();
            upload.attempt.note_uploaded(pending.written as u64);
            upload.attempt.add_work(took / count as u32);
        }
        Some(Offer::Stepped)
    }

    /// Ends the first upload of `attempt`. After a failure the rest are of no use either.
    fn finish_first(&mut self, line: usize, attempt: Arc<Attempt>, result: Result<()>) {
        if result.is_err() {
            let Some(pending) = self.lines[line].take(&attempt) else { return };
            self.abandon(pending);
            // What it has uploaded comes free, and may be enough for the uploads behind it.
            if attempt.has_uploaded() {
                self.port.room.set_refusal(None);
            }
        } else if let Some((resource, object, is_last)) = self.take_first(line, &attempt) {
            if is_last {
                drop(resource.object.set(object));
            } else {
                *resource.blank.lock() = Some(object);
            }
        }
        attempt.tell(Message::Unblocked(attempt.id(), result));
        self.discard(attempt);
    }

    /// Takes the first upload of `attempt` out of its line, and frees its bytes. Returns its resource,
    /// its object, and whether it is the last of that resource.
    fn take_first(
        &mut self,
        line: usize,
        attempt: &Attempt,
    ) -> Option<(Arc<Resource>, Object, bool)> {
        let mut pending = self.lines[line].take(attempt)?;
        let (upload, object) = (pending.uploads.pop_front()?, pending.object.take()?);
        let unwritten = upload.data.0.len() - std::mem::take(&mut pending.written);
        attempt.note_uploaded(unwritten as u64);
        let is_last = upload.is_last();
        if matches!(&upload.data.0, Payload::Memory(bytes) if bytes.footprint() >= WORTH_SWEEPING) {
            self.sweeper.throw(upload.data);
        }
        if !pending.uploads.is_empty() {
            self.refile(line, attempt, pending);
        }
        Some((upload.resource, object, is_last))
    }

    /// Uploads a few bytes at once, outside any frame.
    pub(crate) fn upload_now(
        &mut self,
        label: &str,
        shape: Shape,
        data: &Bytes,
    ) -> Result<Arc<Resource>> {
        let (port, cost) = (&self.port, self.backend.cost(&shape));
        let object = port.create((&shape, cost), None, || self.backend.create(label, &shape))?;
        let mut object = object.ok_or_else(|| port.room.lack_of(cost))?;
        let filled = port.guarded(|| {
            self.backend.write(&mut object, &shape.slice_at(0, u64::MAX), data)?;
            self.backend.seal(&mut object, &shape)
        });
        let resource = Resource::new(port, shape, Some(data.clone()), None);
        drop(resource.object.set(object));
        filled.map(|()| resource)
    }

    /// Abandons what is queued. From now on each object is destroyed when it is given back.
    pub(crate) fn shut_down(mut self) {
        self.arrivals.close();
        for line in std::mem::replace(&mut self.lines, [Line::new(), Line::new()]) {
            line.waiting.into_values().for_each(|pending| self.abandon(pending));
        }
        self.copies.abandon(&self.port, &Error::shut_down());
        drop(self.destroyed);
        for (backend, port) in self.replaced {
            port.shut_down(backend);
        }
        self.port.shut_down(self.backend);
    }
}
