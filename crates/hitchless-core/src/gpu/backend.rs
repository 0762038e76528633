//! An uploader with its types erased, and the cutting of data into the slices that it is given.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::shape::{BufferDesc, TextureDesc, TextureRegion};
use super::staging::{StagedPiece, StagingFactory};
use super::uploader::{Capabilities, TextureFactory, Uploader, WholeTexture};
use crate::base::error::{Error, ErrorKind, Result};

/// One of an uploader's textures or buffers.
pub(crate) type Object = Box<dyn Any + Send + Sync>;

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Texture(TextureDesc),
    Buffer(BufferDesc),
    /// So many bytes that the engine puts on the GPU itself. The uploader never hears of them.
    Foreign(u64),
}

/// A run of bytes that can be written in one call.
pub(crate) struct Slice {
    pub(crate) offset: usize,
    pub(crate) len: usize,
    pub(super) region: Option<TextureRegion>,
}

impl Shape {
    pub(crate) fn byte_len(&self) -> u64 {
        match self {
            Self::Texture(desc) => desc.byte_len(),
            Self::Buffer(desc) => desc.size,
            Self::Foreign(bytes) => *bytes,
        }
    }

    /// The slice at `offset` of at most `most` bytes, or the smallest possible if that is larger.
    pub(crate) fn slice_at(&self, offset: usize, most: u64) -> Slice {
        let desc = match self {
            Self::Buffer(_) | Self::Foreign(_) => {
                let len = (self.byte_len() - offset as u64).min((most / 4 * 4).max(4));
                return Slice { offset, len: len as usize, region: None };
            }
            Self::Texture(desc) => desc,
        };
        let (mut level, mut within) = (0, offset as u64);
        loop {
            let (width, height) = desc.level_size(level);
            let row_bytes = desc.row_bytes(level);
            let (row, rows) = (within / row_bytes, desc.rows(level));
            let all_rows = rows * u64::from(desc.level_layers(level));
            if row >= all_rows {
                within -= row_bytes * all_rows;
                level += 1;
                continue;
            }
            let (layer, y) = (row / rows, row % rows);
            let band = (most / row_bytes).clamp(1, rows - y);
            let tall = desc.format.block_size().1;
            let region = TextureRegion {
                level,
                layer: layer as u32,
                y: y as u32 * tall,
                width,
                height: (band as u32 * tall).min(height - y as u32 * tall),
                row_bytes: row_bytes as u32,
            };
            return Slice { offset, len: (band * row_bytes) as usize, region: Some(region) };
        }
    }
}

pub(crate) trait Backend: Send {
    fn create(&mut self, label: &str, shape: &Shape) -> Result<Object>;
    /// `rest` begins where `slice` does.
    fn write(&mut self, object: &mut Object, slice: &Slice, rest: &[u8]) -> Result<()>;
    fn write_textures(&mut self, batch: Vec<WholeTexture<'_, Object>>) -> Result<bool>;
    fn seal(&mut self, object: &mut Object, shape: &Shape) -> Result<()>;
    /// What creating it now would take of the budget.
    fn cost(&self, shape: &Shape) -> u64;
    /// Returns what that gives back to the budget.
    fn destroy(&mut self, object: &mut Object, shape: &Shape) -> Result<u64>;
    fn device_capabilities(&self) -> Capabilities;
    fn flush(&mut self);
    fn copy(&mut self, object: &mut Object, slice: &Slice, from: &StagedPiece) -> Result<()>;
    fn submit(&mut self) -> Result<()>;
    fn take_spare(&mut self) -> Option<Box<dyn Send>>;
    fn factories(&self) -> Factories;
}

/// What an uploader lets workers make.
#[derive(Default)]
pub(crate) struct Factories {
    pub(super) textures: Option<Arc<TextureFactory<Object>>>,
    pub(super) staging: Option<Arc<StagingFactory>>,
    pub(super) for_loaders: Option<Arc<dyn Any + Send + Sync>>,
}

/// Turns a panic in an uploader into an error.
pub(super) fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|panic| Err(Error::from_panic("the uploader", &*panic)))
}

fn typed<T: 'static>(object: &mut Object) -> Result<&mut T> {
    let foreign = || Error::new(ErrorKind::Upload, "the object belongs to another uploader");
    object.downcast_mut().ok_or_else(foreign)
}

impl<U: Uploader> Backend for U {
    fn create(&mut self, label: &str, shape: &Shape) -> Result<Object> {
        Ok(match shape {
            Shape::Texture(desc) => Box::new(self.create_texture(label, desc)?),
            Shape::Buffer(desc) => Box::new(self.create_buffer(label, desc)?),
            Shape::Foreign(_) => Box::new(()),
        })
    }

    fn write(&mut self, object: &mut Object, slice: &Slice, rest: &[u8]) -> Result<()> {
        let data = &rest[..slice.len];
        match &slice.region {
            Some(region) => self.write_texture(typed(object)?, region, data),
            None => self.write_buffer(typed(object)?, slice.offset as u64, data),
        }
    }

    fn write_textures(&mut self, batch: Vec<WholeTexture<'_, Object>>) -> Result<bool> {
        let batch = batch.into_iter().map(|WholeTexture { texture, desc, data }| {
            Ok(WholeTexture { texture: typed(texture)?, desc, data })
        });
        Ok(Uploader::write_textures(self, &mut batch.collect::<Result<Vec<_>>>()?))
    }

    fn seal(&mut self, object: &mut Object, shape: &Shape) -> Result<()> {
        match shape {
            Shape::Texture(_) => self.seal_texture(typed(object)?),
            Shape::Buffer(_) => self.seal_buffer(typed(object)?),
            Shape::Foreign(_) => Ok(()),
        }
    }

    fn cost(&self, shape: &Shape) -> u64 {
        match shape {
            Shape::Texture(desc) => desc.byte_len(),
            Shape::Buffer(desc) => self.buffer_cost(desc),
            Shape::Foreign(bytes) => *bytes,
        }
    }

    fn destroy(&mut self, object: &mut Object, shape: &Shape) -> Result<u64> {
        Ok(match shape {
            Shape::Texture(desc) => {
                self.destroy_texture(typed(object)?);
                desc.byte_len()
            }
            Shape::Buffer(desc) => {
                self.destroy_buffer(typed(object)?);
                self.buffer_refund(typed(object)?, desc)
            }
            Shape::Foreign(bytes) => *bytes,
        })
    }

    fn device_capabilities(&self) -> Capabilities {
        self.capabilities()
    }

    fn copy(&mut self, object: &mut Object, slice: &Slice, from: &StagedPiece) -> Result<()> {
        let no_texture = || Error::new(ErrorKind::Upload, "only textures are staged");
        let region = slice.region.as_ref().ok_or_else(no_texture)?;
        self.copy_to_texture(typed(object)?, region, from.locate(slice))
    }

    fn submit(&mut self) -> Result<()> {
        self.submit_copies()
    }

    fn take_spare(&mut self) -> Option<Box<dyn Send>> {
        self.take_spare_staging()
    }

    fn factories(&self) -> Factories {
        let erase = |create: TextureFactory<U::Texture>| -> TextureFactory<Object> {
            Box::new(move |label, desc| Ok(Box::new(create(label, desc)?)))
        };
        Factories {
            textures: self.texture_factory().map(erase).map(Arc::new),
            staging: self.staging_factory().map(Arc::new),
            for_loaders: self.device_for_loaders(),
        }
    }

    fn flush(&mut self) {
        Uploader::flush(self);
    }
}
