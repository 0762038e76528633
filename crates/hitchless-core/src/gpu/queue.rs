//! The upload queue: creates, fills and seals objects in slices that fit the frame.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::backend::{Backend, Object, Shape};
use super::resource::{Port, Resource, Upload};
use crate::base::bytes::Bytes;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::priority::Priority;
use crate::base::sync::Relaxed;
use crate::base::trace::Step;
use crate::budget::cost::Cost;
use crate::budget::frame::{Frame, Turn};
use crate::graph::node::{Graph, Node, Notice};
use crate::work::sweeper::{Bin, Sweeper};

/// Larger slices gain nothing. A slice that meets fresh memory can cost forty times its like,
/// without warning, so slices shrink from this size as the frame's budget runs out.
const LARGEST_SLICE: u64 = 512 << 10;
/// Below this, the fixed cost of a write outweighs the rest.
const SMALLEST_SLICE: u64 = 16 << 10;
/// Anything smaller is quicker to drop than to hand to the sweeper.
const WORTH_SWEEPING: usize = 64 << 10;

pub(crate) struct UploadQueue {
    backend: Box<dyn Backend>,
    port: Arc<Port>,
    graph: Arc<Graph>,
    sweeper: Arc<Sweeper>,
    /// Textures and buffers, which take turns at equal priority.
    lines: [Line; 2],
    last_line: usize,
    sorting: Cost,
    destroying: Cost,
    destroyed: Bin<Object>,
    /// Whether destroying goes first in the next step, so that it and uploading take turns.
    destroy_next: bool,
}

struct Line {
    waiting: BTreeMap<(Reverse<Priority>, u64), Parcel>,
    /// The priority that each node is filed under.
    filed: BTreeMap<u64, Priority>,
    creating: Cost,
    writing: Cost,
    sealing: Cost,
}

/// One node's uploads of one kind, and how far the first has come.
#[derive(Default)]
struct Parcel {
    uploads: VecDeque<Upload>,
    object: Option<Object>,
    written: usize,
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

    fn take(&mut self, node: &Node) -> Option<Parcel> {
        self.waiting.remove(&(Reverse(self.filed.remove(&node.id)?), node.id))
    }

    fn file(&mut self, node: &Node, parcel: Parcel) {
        let priority = node.inner.lock().priority;
        self.filed.insert(node.id, priority);
        self.waiting.insert((Reverse(priority), node.id), parcel);
    }

    fn top_priority(&self) -> Option<Priority> {
        self.waiting.keys().next().map(|(priority, _)| priority.0)
    }
}

fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|panic| Err(Error::from_panic("the uploader", &*panic)))
}

impl UploadQueue {
    pub(crate) fn new(
        backend: Box<dyn Backend>,
        port: Arc<Port>,
        graph: Arc<Graph>,
        sweeper: Arc<Sweeper>,
    ) -> Self {
        Self {
            backend,
            port,
            graph,
            sweeper,
            lines: [Line::new(), Line::new()],
            last_line: 0,
            sorting: Cost::default(),
            destroying: Cost::default(),
            destroyed: Bin::default(),
            destroy_next: false,
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.lines.iter().all(|line| line.waiting.is_empty())
            && self.port.arrivals.is_empty()
            && self.port.returns.is_empty()
            && self.graph.upload_changes.is_empty()
    }

    pub(crate) fn flush(&mut self) {
        self.backend.flush();
    }

    pub(crate) fn step(&mut self, frame: &mut Frame<'_>) -> Turn {
        if !self.port.arrivals.is_empty() || !self.graph.upload_changes.is_empty() {
            let Some(permit) = frame.admit(&self.sorting, 0) else { return Turn::NoRoom };
            self.sort_mail();
            frame.learn(permit, &mut self.sorting, Step::Settle, "");
            return Turn::Stepped;
        }
        let mut order = [Self::upload_step, Self::destroy_step];
        order.rotate_left(usize::from(self.destroy_next));
        let first = order[0](self, frame);
        if first == Turn::Stepped {
            self.destroy_next ^= true;
            return first;
        }
        match order[1](self, frame) {
            Turn::NothingToDo => first,
            second => second,
        }
    }

    fn sort_mail(&mut self) {
        for _ in 0..8 {
            if let Some(upload) = self.port.arrivals.pop() {
                let node = upload.node.clone();
                let line = usize::from(matches!(upload.resource.shape, Shape::Buffer(_)));
                let mut parcel = self.lines[line].take(&node).unwrap_or_default();
                parcel.uploads.push_back(upload);
                self.refile(line, &node, parcel);
            } else if let Some(node) = self.graph.upload_changes.pop() {
                for line in 0..self.lines.len() {
                    if let Some(parcel) = self.lines[line].take(&node) {
                        self.refile(line, &node, parcel);
                    }
                }
            }
        }
    }

    fn refile(&mut self, line: usize, node: &Node, parcel: Parcel) {
        if node.is_done() {
            self.abandon(parcel);
        } else {
            self.lines[line].file(node, parcel);
        }
    }

    fn abandon(&mut self, parcel: Parcel) {
        if let (Some(object), Some(upload)) = (parcel.object, parcel.uploads.front()) {
            self.port.returns.push((object, upload.resource.shape));
        }
        self.sweeper.throw(parcel.uploads);
    }

    fn destroy_step(&mut self, frame: &mut Frame<'_>) -> Turn {
        if self.port.returns.is_empty() {
            return Turn::NothingToDo;
        }
        let Some(permit) = frame.admit(&self.destroying, 0) else { return Turn::NoRoom };
        if let Some((object, shape)) = self.port.returns.pop() {
            self.destroy(object, &shape);
        }
        frame.learn(permit, &mut self.destroying, Step::Destroy, "");
        Turn::Stepped
    }

    fn destroy(&mut self, mut object: Object, shape: &Shape) {
        // The asset is gone, so there is no request left to fail.
        drop(guarded(|| self.backend.destroy(&mut object, shape)));
        self.destroyed.add(object);
        let more_coming = !self.port.returns.is_empty() && shape.byte_len() < WORTH_SWEEPING as u64;
        self.destroyed.empty_into(&self.sweeper, more_coming);
        self.port.gpu_bytes.fetch_sub(shape.byte_len(), Relaxed);
    }

    fn upload_step(&mut self, frame: &mut Frame<'_>) -> Turn {
        let (due, other) = (1 - self.last_line, self.last_line);
        let outranked = self.lines[other].top_priority() > self.lines[due].top_priority();
        let index = if outranked { other } else { due };
        let line = &mut self.lines[index];
        let Some(parcel) = line.waiting.values_mut().next() else { return Turn::NothingToDo };
        let Some(upload) = parcel.uploads.front() else { return Turn::NothingToDo };
        let Upload { node, resource, offset, data: (data, _) } = upload;
        let (node, shape, backend) = (node.clone(), resource.shape, &mut *self.backend);

        if parcel.object.is_none() {
            parcel.object = resource.blank.lock().take();
        }
        let (permit, step, cost, result) = match &mut parcel.object {
            // An earlier part has failed, and the node is about to.
            None if *offset > 0 => {
                self.finish_first(
                    index,
                    node,
                    Err(Error::new(ErrorKind::Upload, "the upload failed")),
                );
                return self.upload_step(frame);
            }
            None => {
                let Some(permit) = frame.admit(&line.creating, shape.byte_len()) else {
                    return Turn::NoRoom;
                };
                let result = guarded(|| backend.create(&node.name, &shape)).map(|object| {
                    self.port.gpu_bytes.fetch_add(shape.byte_len(), Relaxed);
                    parcel.object = Some(object);
                });
                (permit, Step::Create, &mut line.creating, result)
            }
            Some(object) if parcel.written < data.len() && !self.port.capabilities.in_memory => {
                let taper = (LARGEST_SLICE as f64 * frame.share_left()) as u64;
                let aim = line.writing.bytes_in(frame.slice_time()).min(taper);
                let most = aim.clamp(SMALLEST_SLICE, LARGEST_SLICE).min(frame.bytes_left());
                let rest = &data[parcel.written..];
                let slice = shape.slice_at(offset + parcel.written, most.min(rest.len() as u64));
                let len = slice.len as u64;
                let under_cap = len <= frame.bytes_left() || frame.bytes_uploaded == 0;
                let Some(permit) = frame.admit(&line.writing, len).filter(|_| under_cap) else {
                    return Turn::NoRoom;
                };
                let result = guarded(|| backend.write(object, &slice, rest));
                parcel.written += slice.len;
                frame.bytes_uploaded += len;
                node.note_uploaded(&mut node.inner.lock(), len);
                (permit, Step::Write, &mut line.writing, result)
            }
            Some(object) => {
                let Some(permit) = frame.admit(&line.sealing, 0) else { return Turn::NoRoom };
                (permit, Step::Seal, &mut line.sealing, guarded(|| backend.seal(object, &shape)))
            }
        };
        node.add_work(frame.learn(permit, cost, step, &node.name));
        self.last_line = index;
        let part_done = parcel.written == data.len() && !upload.is_last();
        if result.is_err() || step == Step::Seal || part_done {
            self.finish_first(index, node, result);
        }
        Turn::Stepped
    }

    /// Ends the first upload of `node`. After a failure the rest are of no use either.
    fn finish_first(&mut self, line: usize, node: Arc<Node>, result: Result<()>) {
        let Some(mut parcel) = self.lines[line].take(&node) else { return };
        if result.is_err() {
            self.abandon(parcel);
        } else if let (Some(upload), Some(object)) =
            (parcel.uploads.pop_front(), parcel.object.take())
        {
            let unwritten = upload.data.0.len() - std::mem::take(&mut parcel.written);
            if upload.is_last() {
                drop(upload.resource.object.set(object));
            } else {
                *upload.resource.blank.lock() = Some(object);
            }
            node.note_uploaded(&mut node.inner.lock(), unwritten as u64);
            if upload.data.0.footprint() >= WORTH_SWEEPING {
                self.sweeper.throw(upload.data);
            }
            if !parcel.uploads.is_empty() {
                self.refile(line, &node, parcel);
            }
        }
        self.graph.notices.push(Notice::Uploaded(node, result));
    }

    /// Uploads a few bytes at once, outside any frame.
    pub(crate) fn upload_now(
        &mut self,
        label: &str,
        shape: Shape,
        data: &Bytes,
    ) -> Result<Resource> {
        let mut object = guarded(|| self.backend.create(label, &shape))?;
        self.port.gpu_bytes.fetch_add(shape.byte_len(), Relaxed);
        let filled = guarded(|| {
            self.backend.write(&mut object, &shape.slice_at(0, u64::MAX), data)?;
            self.backend.seal(&mut object, &shape)
        });
        let resource = self.port.resource(shape, Some(data.clone()));
        drop(resource.object.set(object));
        filled.map(|()| resource)
    }

    /// Abandons what is queued, and destroys every object that has been given back so far.
    pub(crate) fn abandon_all(&mut self) {
        let factory = self.port.factory.lock().take();
        drop((factory, self.port.arrivals.close()));
        for line in std::mem::replace(&mut self.lines, [Line::new(), Line::new()]) {
            line.waiting.into_values().for_each(|parcel| self.abandon(parcel));
        }
        for (object, shape) in self.port.returns.close() {
            self.destroy(object, &shape);
        }
    }
}
