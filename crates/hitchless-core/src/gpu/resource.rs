//! One GPU object as the game holds it, and the data on its way into it.

use std::sync::{Arc, OnceLock};

use super::backend::{Object, Shape};
use super::port::Port;
use super::room::Grant;
use super::staging::StagedPiece;
use crate::base::bytes::Bytes;
use crate::base::error::Result;
use crate::base::sync::Mutex;
use crate::graph::attempt::Attempt;
use crate::work::gate::Reservation;
use crate::work::threads::Duty;

pub(crate) struct Resource {
    pub(crate) shape: Shape,
    /// Set when the object is sealed.
    pub(super) object: OnceLock<Object>,
    /// The object before that, while the upload queue is not working on it. The loader takes the
    /// lock only before its first upload.
    pub(super) blank: Mutex<Option<Object>>,
    pub(super) kept: Option<Bytes>,
    pub(crate) port: Arc<Port>,
    /// The room that it is created from, in a change of detail.
    pub(super) grant: Option<Arc<Grant>>,
}

/// Data on its way into a resource, on behalf of an attempt: all of it, or the next whole rows.
pub(crate) struct Upload {
    pub(super) attempt: Arc<Attempt>,
    pub(super) resource: Arc<Resource>,
    pub(super) offset: usize,
    /// The bytes go first, so that they are back in the pool when the reservation lets a decoder in.
    pub(super) data: (Payload, Reservation),
}

/// Where the bytes of an upload are.
pub(crate) enum Payload {
    Memory(Bytes),
    Staged(StagedPiece),
    /// The engine has them, and there is nothing to write.
    Foreign(usize),
}

impl Payload {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::Staged(piece) => piece.len(),
            Self::Foreign(len) => *len,
        }
    }
}

impl Upload {
    pub(super) fn is_last(&self) -> bool {
        (self.offset + self.data.0.len()) as u64 == self.resource.shape.byte_len()
    }

    /// Makes `attempt` wait for this upload. Send it to the upload queue next.
    pub(crate) fn new(
        attempt: &Arc<Attempt>,
        resource: &Arc<Resource>,
        offset: usize,
        data: Payload,
        reservation: Reservation,
    ) -> Self {
        let len = data.len() as u64;
        let in_both = resource.kept.is_some() && !resource.port.capabilities.in_memory;
        attempt.note_device(&resource.port.device);
        attempt.add_upload(len);
        attempt.add_footprint(if in_both { 2 * len } else { len });
        let (attempt, resource) = (attempt.clone(), resource.clone());
        Self { attempt, resource, offset, data: (data, reservation) }
    }
}

impl Resource {
    /// One with no object yet.
    pub(crate) fn new(
        port: &Arc<Port>,
        shape: Shape,
        kept: Option<Bytes>,
        grant: Option<Arc<Grant>>,
    ) -> Arc<Self> {
        let (object, blank) = (OnceLock::new(), Mutex::new(None));
        Arc::new(Self { shape, object, blank, kept, port: port.clone(), grant })
    }

    /// Creates a texture now, if this is a worker and the uploader allows it.
    pub(crate) fn create_early(&self, label: &str) -> Result<()> {
        if let (Shape::Texture(desc), Duty::Worker) = (&self.shape, Duty::current()) {
            let object = self.port.create_on_worker(label, desc, self.grant.as_deref())?;
            *self.blank.lock() = object;
        }
        Ok(())
    }

    /// The object, from when it is sealed until its device is lost.
    pub(super) fn usable(&self) -> Option<&Object> {
        self.object.get().filter(|_| !self.port.device.is_lost())
    }

    pub(super) fn gpu<T: 'static>(&self) -> Option<&T> {
        self.usable()?.downcast_ref()
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        if let Some(object) = self.object.take().or(self.blank.get_mut().take()) {
            self.port.give_back(object, self.shape);
        }
    }
}
