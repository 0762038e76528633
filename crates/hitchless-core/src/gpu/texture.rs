//! Textures, and how a game wants them loaded.

use std::fmt;
use std::sync::Arc;

use super::format::ColorSpace;
use super::resource::Resource;
use super::shape::{TextureDesc, Usage};

/// A texture. Cheap to clone, usable on any thread; the GPU object lives as long as any clone.
///
/// ```
/// # let streamer = hitchless_core::Streamer::builder().build();
/// # let assets = streamer.assets();
/// // With no uploader, its bytes stay in memory. With one, `gpu` gives the uploader's object.
/// let red = assets.scope().create_picture("red", 1, vec![255, 0, 0, 255], Default::default())?;
/// assert_eq!((red.desc().width, red.desc().height), (1, 1));
/// # Ok::<(), hitchless_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Texture {
    pub(crate) resource: Arc<Resource>,
    pub(crate) desc: TextureDesc,
}

impl Texture {
    /// Its size, format and levels.
    pub fn desc(&self) -> &TextureDesc {
        &self.desc
    }

    /// Whether all of it is on the GPU.
    pub fn is_uploaded(&self) -> bool {
        self.resource.usable().is_some()
    }

    /// The uploader's object, once uploaded and until its device is lost. `T` is its
    /// [`Uploader::Texture`](crate::Uploader).
    pub fn gpu<T: 'static>(&self) -> Option<&T> {
        self.resource.gpu()
    }

    /// Its bytes, laid out as [`TextureDesc`] says, if they were kept.
    pub fn data(&self) -> Option<&[u8]> {
        self.resource.kept.as_deref()
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Texture").field(&self.desc).finish()
    }
}

/// How a picture becomes a texture. Loads that differ in this give different assets.
///
/// ```
/// # let streamer = hitchless_core::Streamer::builder().build();
/// # let assets = streamer.assets();
/// use hitchless_core::{ColorSpace, Texture, TextureSettings};
///
/// let data = TextureSettings::default().with_color_space(ColorSpace::Linear).with_max_size(1024);
/// let normals = assets.request::<Texture>("water_normals.png").settings(data).load();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TextureSettings {
    /// Default: sRGB. In a model, the use in its material decides.
    pub color_space: ColorSpace,
    /// Whether alpha says how much of a texel shows. The mips of an sRGB picture then weigh colour by
    /// it. Default: yes. In a model, the use in its material decides.
    pub alpha_is_coverage: bool,
    /// Whether it has mips: those in the file, or else a full chain that is made. Default: yes.
    pub mips: bool,
    /// A picture with a longer side is halved until it fits. Default: the device's limit.
    pub max_size: Option<u32>,
    /// Whether a PNG or TIFF of 16 bits keeps them, in twice the memory. A linear one becomes
    /// [`Rgba16`](crate::TextureFormat::Rgba16) if the device has that. Otherwise, and for sRGB, it
    /// becomes half floats. Default: no.
    pub keep_16_bits: bool,
    /// Whether [`Texture::data`] stays available after the upload. Default: no.
    pub keep_data: bool,
    /// What the texture can be used for besides sampling.
    pub usage: Usage,
    /// Whether its levels come and go, in a game that [streams](crate::Assets::start_streaming). One
    /// without mips, with kept data, or that the GPU writes to, never streams. Default: yes.
    pub streaming: bool,
    is_in_main_memory: bool,
}

impl Default for TextureSettings {
    fn default() -> Self {
        Self {
            color_space: ColorSpace::Srgb,
            alpha_is_coverage: true,
            mips: true,
            max_size: None,
            keep_16_bits: false,
            keep_data: false,
            usage: Usage::NONE,
            streaming: true,
            is_in_main_memory: false,
        }
    }
}

impl TextureSettings {
    /// Sets what the numbers in the picture mean.
    #[must_use]
    pub fn with_color_space(self, color_space: ColorSpace) -> Self {
        Self { color_space, ..self }
    }

    /// Sets whether alpha says how much of a texel shows, rather than being data or unused.
    #[must_use]
    pub fn with_alpha_as_coverage(self, alpha_is_coverage: bool) -> Self {
        Self { alpha_is_coverage, ..self }
    }

    /// Turns the mip chain on or off.
    #[must_use]
    pub fn with_mips(self, mips: bool) -> Self {
        Self { mips, ..self }
    }

    /// Sets the longest side.
    #[must_use]
    pub fn with_max_size(self, max_size: u32) -> Self {
        Self { max_size: Some(max_size), ..self }
    }

    /// Sets whether a PNG or TIFF of 16 bits keeps them.
    #[must_use]
    pub fn with_keep_16_bits(self, keep_16_bits: bool) -> Self {
        Self { keep_16_bits, ..self }
    }

    /// Sets whether the CPU copy is kept.
    #[must_use]
    pub fn with_keep_data(self, keep_data: bool) -> Self {
        Self { keep_data, ..self }
    }

    /// Sets what the texture can be used for besides sampling.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    /// Sets whether its levels come and go, in a game that streams.
    #[must_use]
    pub fn with_streaming(self, streaming: bool) -> Self {
        Self { streaming, ..self }
    }

    /// Whether these settings let it stream.
    #[doc(hidden)]
    pub fn allow_streaming(&self) -> bool {
        self.streaming && self.mips && !self.keep_data && Usage::COPY_SRC.contains(self.usage)
    }

    /// For a picture that another is made of: it is unpacked and kept, and is not uploaded.
    #[doc(hidden)]
    #[must_use]
    pub fn in_main_memory(self) -> Self {
        Self { is_in_main_memory: true, keep_data: true, ..self }
    }

    /// See [`in_main_memory`](Self::in_main_memory).
    #[doc(hidden)]
    pub fn is_in_main_memory(&self) -> bool {
        self.is_in_main_memory
    }
}
