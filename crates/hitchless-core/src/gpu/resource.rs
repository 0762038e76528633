//! One GPU object as the game holds it, and the mail between its holders and the upload queue.

use std::sync::{Arc, OnceLock};

use super::backend::{Backend, Factories, Object, Shape, guarded};
use super::shape::{BufferDesc, TextureDesc, TextureKind, Usage};
use super::staging::{StagedPiece, StagingFactory};
use super::uploader::Capabilities;
use crate::base::bytes::Bytes;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::inbox::Inbox;
use crate::base::limits::within;
use crate::base::sync::{AtomicBool, AtomicU64, AtomicUsize, Mutex, Relaxed, SeqCst};
use crate::base::wakers::Wakers;
use crate::graph::attempt::Attempt;
use crate::work::gate::Reservation;
use crate::work::threads::Duty;

/// The side of the upload queue that any thread can reach.
pub(crate) struct Port {
    pub(crate) capabilities: Capabilities,
    pub(crate) arrivals: Inbox<Upload>,
    /// Objects to destroy. It is never closed.
    pub(super) returns: Inbox<(Object, Shape)>,
    /// In objects that are created and not yet destroyed.
    pub(crate) gpu_bytes: AtomicU64,
    /// Taken away at shutdown, so that a handle that outlives the streamer holds no device.
    /// Only workers take the lock until then.
    factories: Mutex<Factories>,
    /// After shutdown: the uploader, for as long as objects are left for it to destroy.
    heir: Mutex<Option<Box<dyn Backend>>>,
    is_shut_down: AtomicBool,
    /// Objects that are being created or exist, and are not yet destroyed.
    objects: AtomicUsize,
}

pub(crate) struct Resource {
    pub(crate) shape: Shape,
    /// Set when the object is sealed.
    pub(super) object: OnceLock<Object>,
    /// The object before that, while the upload queue is not working on it. The loader takes the
    /// lock only before its first upload.
    pub(super) blank: Mutex<Option<Object>>,
    pub(super) kept: Option<Bytes>,
    port: Arc<Port>,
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
}

impl Payload {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::Staged(piece) => piece.len(),
        }
    }
}

impl Port {
    pub(crate) fn new(
        capabilities: Capabilities,
        factories: Factories,
        blocked: &Arc<Wakers>,
    ) -> Arc<Self> {
        Arc::new(Self {
            capabilities,
            arrivals: Inbox::waking(blocked),
            returns: Inbox::waking(blocked),
            gpu_bytes: AtomicU64::new(0),
            factories: Mutex::new(factories),
            heir: Mutex::new(None),
            is_shut_down: AtomicBool::new(false),
            objects: AtomicUsize::new(0),
        })
    }

    /// Only for workers, since it takes a lock.
    pub(crate) fn staging_factory(&self) -> Option<Arc<StagingFactory>> {
        self.factories.lock().staging.clone()
    }

    /// Counts the object that `create` makes.
    pub(super) fn create(
        &self,
        shape: &Shape,
        create: impl FnOnce() -> Result<Object>,
    ) -> Result<Object> {
        // Beforehand, so that a shutdown meanwhile keeps the uploader for it.
        self.objects.fetch_add(1, SeqCst);
        let object = guarded(create);
        if object.is_ok() {
            self.gpu_bytes.fetch_add(shape.byte_len(), Relaxed);
        } else {
            self.objects.fetch_sub(1, SeqCst);
        }
        object
    }

    pub(super) fn destroy(&self, backend: &mut dyn Backend, object: &mut Object, shape: &Shape) {
        // The asset is gone, so there is no request left to fail.
        drop(guarded(|| backend.destroy(object, shape)));
        self.gpu_bytes.fetch_sub(shape.byte_len(), Relaxed);
        self.objects.fetch_sub(1, SeqCst);
    }

    /// Has an object destroyed: by the next pump or, after shutdown, at once.
    pub(super) fn give_back(&self, object: Object, shape: Shape) {
        self.returns.push((object, shape));
        if self.is_shut_down.load(SeqCst) {
            self.destroy_returned();
        }
    }

    /// Takes over the uploader when no pump will come again.
    pub(super) fn shut_down(&self, backend: Box<dyn Backend>) {
        let factories = std::mem::take(&mut *self.factories.lock());
        drop(factories);
        *self.heir.lock() = Some(backend);
        self.is_shut_down.store(true, SeqCst);
        self.destroy_returned();
    }

    fn destroy_returned(&self) {
        let mut destroyed = Vec::new();
        let mut heir = self.heir.lock();
        while let Some(backend) = heir.as_deref_mut()
            && let Some((mut object, shape)) = self.returns.pop()
        {
            self.destroy(backend, &mut object, &shape);
            destroyed.push(object);
        }
        let backend = heir.take_if(|_| self.objects.load(SeqCst) == 0);
        // The objects go before the uploader, and neither under the lock.
        drop((heir, destroyed, backend));
    }

    pub(crate) fn texture_shape(&self, desc: TextureDesc) -> Result<Shape> {
        desc.check()?;
        let device = &self.capabilities;
        let (side, most) = (desc.width.max(desc.height), device.max_side(desc.kind));
        within("the texture's side", side.into(), "of the device", most.into())?;
        let most = if desc.kind == TextureKind::Volume { most } else { device.max_texture_layers };
        within("the number of layers", desc.layers.into(), "of the device", most.into())?;
        if !device.takes_format_of(&desc) {
            let cause = format!("the device cannot have this texture as {:?}", desc.format);
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        Ok(Shape::Texture(desc))
    }

    pub(crate) fn buffer_shape(&self, usage: Usage, data: &[u8]) -> Result<Shape> {
        let size = data.len() as u64;
        if size == 0 || !size.is_multiple_of(4) {
            let cause = format!("a buffer's size must be a positive multiple of 4, not {size}");
            return Err(Error::malformed(cause));
        }
        within("the buffer's size", size, "of the device", self.capabilities.max_buffer_bytes)?;
        Ok(Shape::Buffer(BufferDesc { size, usage }))
    }

    /// A resource with no object yet.
    pub(crate) fn resource(self: &Arc<Self>, shape: Shape, kept: Option<Bytes>) -> Resource {
        Resource {
            shape,
            object: OnceLock::new(),
            blank: Mutex::new(None),
            kept,
            port: self.clone(),
        }
    }
}

impl Upload {
    pub(super) fn is_last(&self) -> bool {
        (self.offset + self.data.0.len()) as u64 == self.resource.shape.byte_len()
    }

    /// Makes `attempt` wait for this upload. Push it to [`Port::arrivals`] next.
    pub(crate) fn new(
        attempt: &Arc<Attempt>,
        resource: &Arc<Resource>,
        offset: usize,
        data: Payload,
        reservation: Reservation,
    ) -> Self {
        let len = data.len() as u64;
        let in_both = resource.kept.is_some() && !resource.port.capabilities.in_memory;
        attempt.add_upload(len);
        attempt.add_footprint(if in_both { 2 * len } else { len });
        let (attempt, resource) = (attempt.clone(), resource.clone());
        Self { attempt, resource, offset, data: (data, reservation) }
    }
}

impl Resource {
    /// Creates a texture now, if this is a worker and the uploader allows it.
    pub(crate) fn create_early(&self, label: &str) -> Result<()> {
        let Shape::Texture(desc) = &self.shape else { return Ok(()) };
        if Duty::current() != Duty::Worker {
            return Ok(());
        }
        let factories = self.port.factories.lock();
        let Some(create) = factories.textures.clone() else { return Ok(()) };
        let object = self.port.create(&self.shape, || {
            drop(factories);
            create(label, desc)
        })?;
        *self.blank.lock() = Some(object);
        Ok(())
    }

    pub(super) fn gpu<T: 'static>(&self) -> Option<&T> {
        self.object.get()?.downcast_ref()
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        if let Some(object) = self.object.take().or(self.blank.get_mut().take()) {
            self.port.give_back(object, self.shape);
        }
    }
}
