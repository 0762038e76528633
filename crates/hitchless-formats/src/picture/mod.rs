//! Loads a picture as a texture. The content decides the format, not the file's name.

#[cfg(feature = "jpeg")]
mod jpeg;
#[cfg(feature = "png")]
mod png;

use hitchless_core::{Error, ErrorKind, LoadContext, Loader, Result, Texture, TextureSettings};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const JPEG: &[u8] = b"\xff\xd8\xff";

/// Loads PNG and JPEG pictures as RGBA8 textures. Gamma, colour profiles and EXIF orientation are
/// ignored, as glTF says.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TextureLoader;

impl TextureLoader {
    /// A new one.
    pub fn new() -> Self {
        Self
    }
}

impl Loader for TextureLoader {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &[
            #[cfg(feature = "png")]
            "png",
            #[cfg(feature = "jpeg")]
            "jpg",
            #[cfg(feature = "jpeg")]
            "jpeg",
        ]
    }

    #[cfg_attr(not(any(feature = "png", feature = "jpeg")), allow(unused_variables))]
    async fn load(&self, ctx: &LoadContext, settings: &TextureSettings) -> Result<Texture> {
        let bytes = ctx.read().await?;
        #[cfg(feature = "png")]
        if bytes.starts_with(PNG) {
            return Box::pin(png::load(ctx, &bytes, settings)).await;
        }
        #[cfg(feature = "jpeg")]
        if bytes.starts_with(JPEG) {
            return Box::pin(jpeg::load(ctx, &bytes, settings)).await;
        }
        Err(refusal(&bytes))
    }
}

/// Says what a file is instead of a picture that can be read.
fn refusal(bytes: &[u8]) -> Error {
    let known: [(usize, &[u8], &str); 7] = [
        (0, PNG, "PNG"),
        (0, JPEG, "JPEG"),
        (8, b"WEBP", "WebP"),
        (0, b"\xabKTX", "KTX"),
        (0, b"DDS ", "DDS"),
        (0, b"GIF8", "GIF"),
        (0, b"BM", "BMP"),
    ];
    let has = |at: usize, magic: &[u8]| bytes.get(at..).is_some_and(|rest| rest.starts_with(magic));
    if let Some((_, _, name)) = known.iter().find(|(at, magic, _)| has(*at, magic)) {
        let cause = format!("this is a {name} picture, which this build cannot read");
        Error::new(ErrorKind::Unsupported, cause)
    } else if PNG.starts_with(bytes) || JPEG.starts_with(bytes) {
        Error::new(ErrorKind::CutOff, "the file is cut off: it ends inside its signature")
    } else if has(1, b"PNG") {
        Error::malformed("the PNG signature is damaged, as by a transfer in text mode")
    } else {
        Error::malformed("this is not a PNG or JPEG picture")
    }
}
