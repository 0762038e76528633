//! The side of one uploader that any thread can reach: what its device takes, and the count of its objects.

use std::any::Any;
use std::sync::Arc;

use super::backend::{Backend, Factories, Object, Shape};
use super::room::{Grant, Room};
use super::shape::{BufferDesc, TextureDesc, TextureKind, Usage};
use super::staging::StagingFactory;
use super::uploader::Capabilities;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::inbox::Inbox;
use crate::base::limits::within;
use crate::base::sync::{AtomicBool, AtomicU64, AtomicUsize, Mutex, Relaxed, SeqCst};
use crate::base::wakers::Wakers;
use crate::graph::device::Device;
use crate::graph::shared::Graph;

pub(crate) struct Port {
    pub(crate) capabilities: Capabilities,
    pub(crate) device: Arc<Device>,
    pub(crate) room: Arc<Room>,
    /// Objects to destroy. It is never closed.
    pub(super) returns: Inbox<(Object, Shape)>,
    /// In objects that are created and not yet destroyed.
    pub(crate) gpu_bytes: AtomicU64,
    graph: Arc<Graph>,
    /// Taken away at shutdown, so that a handle that outlives the streamer holds no device.
    /// Only loaders take the lock until then.
    factories: Mutex<Factories>,
    /// After shutdown: the uploader, for as long as objects are left for it to destroy.
    heir: Mutex<Option<Box<dyn Backend>>>,
    is_shut_down: AtomicBool,
    /// Objects that are being created or exist, and are not yet destroyed.
    objects: AtomicUsize,
}

impl Port {
    pub(crate) fn new(
        backend: &dyn Backend,
        device: Arc<Device>,
        graph: &Arc<Graph>,
        blocked: &Arc<Wakers>,
    ) -> Arc<Self> {
        Arc::new(Self {
            capabilities: backend.device_capabilities(),
            device,
            room: Room::new(graph.wants.budget(), blocked),
            returns: Inbox::waking(blocked),
            gpu_bytes: AtomicU64::new(0),
            graph: graph.clone(),
            factories: Mutex::new(backend.factories()),
            heir: Mutex::new(None),
            is_shut_down: AtomicBool::new(false),
            objects: AtomicUsize::new(0),
        })
    }

    /// Only for workers, since it takes a lock.
    pub(crate) fn staging_factory(&self) -> Option<Arc<StagingFactory>> {
        self.factories.lock().staging.clone()
    }

    /// Only for loaders, since it takes a lock.
    pub(crate) fn shared_with_loaders(&self) -> Option<Arc<dyn Any + Send + Sync>> {
        self.factories.lock().for_loaders.clone()
    }

    pub(super) fn drop_factories(&self) {
        let factories = std::mem::take(&mut *self.factories.lock());
        drop(factories);
    }

    /// Whether memory is on its way back to the room.
    pub(crate) fn is_giving_back(&self) -> bool {
        !self.returns.is_empty() || self.room.has_lingering()
    }

    /// Calls the uploader, unless the device is lost. A panic becomes an error.
    pub(super) fn guarded<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.device.is_lost() {
            return Err(Error::device_lost());
        }
        super::backend::guarded(call).map_err(|error| match error.kind() {
            ErrorKind::DeviceLost => {
                self.device.note_lost();
                error
            }
            // A game that does not stream has no budget to lower.
            ErrorKind::OutOfGpuMemory if !self.graph.wants.is_streaming() => {
                Error::new(ErrorKind::Upload, error.cause())
            }
            _ => error,
        })
    }

    /// Counts the object that `create` makes, which takes `cost` of the budget. `None` if there is no
    /// room for it now.
    pub(super) fn create(
        &self,
        (shape, cost): (&Shape, u64),
        grant: Option<&Grant>,
        create: impl FnOnce() -> Result<Object>,
    ) -> Result<Option<Object>> {
        if !self.room.hold(cost, grant) {
            return if self.device.is_lost() { Err(Error::device_lost()) } else { Ok(None) };
        }
        // Beforehand, so that a shutdown meanwhile keeps the uploader for it.
        self.objects.fetch_add(1, SeqCst);
        let error = match self.guarded(create) {
            Ok(object) => {
                self.gpu_bytes.fetch_add(shape.byte_len(), Relaxed);
                self.room.note_created();
                return Ok(Some(object));
            }
            Err(error) => error,
        };
        self.objects.fetch_sub(1, SeqCst);
        self.room.note_not_created(cost);
        if error.kind() != ErrorKind::OutOfGpuMemory || cost == 0 {
            return Err(error);
        }
        self.room.lower_limit();
        Ok(None)
    }

    /// Creates a texture on the calling worker, if the uploader allows that and there is room.
    pub(super) fn create_on_worker(
        &self,
        label: &str,
        desc: &TextureDesc,
        grant: Option<&Grant>,
    ) -> Result<Option<Object>> {
        // Room that comes free is for the uploads that wait for it.
        if grant.is_none() && self.room.awaited() > 0 {
            return Ok(None);
        }
        let factories = self.factories.lock();
        let Some(create) = factories.textures.clone() else { return Ok(None) };
        self.create((&Shape::Texture(*desc), desc.byte_len()), grant, || {
            drop(factories);
            create(label, desc)
        })
    }

    pub(super) fn destroy(&self, backend: &mut dyn Backend, object: &mut Object, shape: &Shape) {
        // The asset is gone, so there is no request left to fail.
        let freed = super::backend::guarded(|| backend.destroy(object, shape));
        self.room.note_destroyed(freed.unwrap_or(shape.byte_len()));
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
        self.drop_factories();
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
}
