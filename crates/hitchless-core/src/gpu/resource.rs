//! One GPU object as the game holds it, and the mail between its holders and the upload queue.

use std::sync::{Arc, OnceLock};

use super::backend::{Object, Shape};
use super::shape::{BufferDesc, TextureDesc, TextureKind, Usage};
use super::uploader::{Capabilities, TextureFactory};
use crate::base::bytes::Bytes;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::within;
use crate::base::sync::{AtomicU64, Inbox, Mutex, Relaxed, Signal};
use crate::graph::node::Node;
use crate::work::gate::Charge;
use crate::work::threads::Duty;

/// A smaller texture is created in the pump, where it seldom needs a new block of GPU memory.
const WORTH_CREATING_EARLY: u64 = 1 << 20;

/// The side of the upload queue that any thread can reach.
pub(crate) struct Port {
    pub(crate) capabilities: Capabilities,
    pub(crate) arrivals: Inbox<Upload>,
    pub(super) returns: Inbox<(Object, Shape)>,
    /// In objects that are created and not yet destroyed.
    pub(crate) gpu_bytes: AtomicU64,
    /// Taken away at shutdown, so that a handle that outlives the streamer holds no device.
    pub(super) factory: Mutex<Option<Arc<TextureFactory<Object>>>>,
}

pub(crate) struct Resource {
    pub(super) shape: Shape,
    /// Set when the object is sealed.
    pub(super) object: OnceLock<Object>,
    /// The object before that, while the upload queue is not working on it.
    pub(super) blank: Mutex<Option<Object>>,
    pub(super) kept: Option<Bytes>,
    port: Arc<Port>,
}

/// Data on its way into a resource, on behalf of a node: all of it, or the next whole rows.
pub(crate) struct Upload {
    pub(super) node: Arc<Node>,
    pub(super) resource: Arc<Resource>,
    pub(super) offset: usize,
    /// The bytes go first, so that they are back in the pool when the charge lets a decoder in.
    pub(super) data: (Bytes, Charge),
}

impl Port {
    pub(crate) fn new(
        capabilities: Capabilities,
        factory: Option<TextureFactory<Object>>,
        signal: &Arc<Signal>,
    ) -> Arc<Self> {
        let (arrivals, returns) = (Inbox::new(signal.clone()), Inbox::new(signal.clone()));
        let factory = Mutex::new(factory.map(Arc::new));
        Arc::new(Self { capabilities, arrivals, returns, gpu_bytes: AtomicU64::new(0), factory })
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

    /// Makes `node` wait for this upload. Push it to [`Port::arrivals`] next.
    pub(crate) fn new(
        node: &Arc<Node>,
        resource: &Arc<Resource>,
        offset: usize,
        data: Bytes,
        charge: Charge,
    ) -> Self {
        let len = data.len() as u64;
        let in_both = resource.kept.is_some() && !resource.port.capabilities.in_memory;
        let mut inner = node.inner.lock();
        inner.blockers += 1;
        inner.upload_bytes += len;
        inner.footprint = inner.footprint.saturating_add(if in_both { 2 * len } else { len });
        Self { node: node.clone(), resource: resource.clone(), offset, data: (data, charge) }
    }
}

impl Resource {
    /// Creates a large texture now, if this is a worker and the uploader allows it.
    pub(crate) fn create_early(&self, label: &str) -> Result<()> {
        let bytes = self.shape.byte_len();
        if let Shape::Texture(desc) = &self.shape
            && bytes >= WORTH_CREATING_EARLY
            && Duty::current() == Duty::Worker
            && let Some(create) = { self.port.factory.lock().clone() }
        {
            *self.blank.lock() = Some(create(label, desc)?);
            self.port.gpu_bytes.fetch_add(bytes, Relaxed);
        }
        Ok(())
    }

    pub(super) fn gpu<T: 'static>(&self) -> Option<&T> {
        self.object.get()?.downcast_ref()
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        if let Some(object) = self.object.take().or(self.blank.get_mut().take()) {
            self.port.returns.push((object, self.shape));
        }
    }
}
