//! Loads a picture as a texture. The content decides the format, not the file's name.

#[cfg(feature = "basis")]
mod basis;
#[cfg(feature = "bmp")]
mod bmp;
#[cfg(all(target_family = "wasm", any(feature = "jpeg", feature = "webp")))]
mod browser;
#[cfg(feature = "dds")]
mod dds;
#[cfg(any(feature = "png", feature = "tiff"))]
mod depth;
#[cfg(any(feature = "dds", feature = "ktx2"))]
mod encoding;
#[cfg(feature = "ktx2")]
mod etc;
#[cfg(feature = "exr")]
pub(crate) mod exr;
#[cfg(feature = "hdr")]
mod hdr;
#[cfg(any(feature = "jpeg", feature = "tiff"))]
mod ifd;
#[cfg(feature = "jpeg")]
mod jpeg;
#[cfg(feature = "ktx2")]
pub(crate) mod ktx2;
#[cfg(feature = "ktx2")]
mod levels;
#[cfg(any(feature = "dds", feature = "ktx2"))]
mod masks;
#[cfg(any(feature = "dds", feature = "exr", feature = "ktx2"))]
#[allow(dead_code, reason = "an EXR needs little of it")]
mod meaning;
#[cfg(feature = "gltf")]
pub(crate) mod plane;
#[cfg(feature = "png")]
pub(crate) mod png;
#[cfg(feature = "surfaces")]
mod shrink;
#[cfg(feature = "surfaces")]
mod surfaces;
#[cfg(any(feature = "gltf", feature = "surfaces"))]
#[allow(dead_code, reason = "each format needs a part of it")]
pub(crate) mod texels;
#[cfg(feature = "tga")]
mod tga;
#[cfg(feature = "tiff")]
pub(crate) mod tiff;
#[cfg(feature = "webp")]
mod webp;

use hitchless_core::{
    Bytes, Error, ErrorKind, LoadContext, Loader, Result, Texture, TextureSettings,
};

#[cfg(any(feature = "png", feature = "webp"))]
const ANIMATED: &str = "it is an animation, of which only the first frame is read";

/// Each format's signature, in which `?` is any byte, and its name.
const SIGNATURES: [(&[u8], &str); 16] = [
    (b"\x89PNG\r\n\x1a\n", "PNG"),
    (b"\xff\xd8\xff", "JPEG"),
    (b"RIFF????WEBP", "WebP"),
    (b"\xabKTX 20\xbb\r\n\x1a\n", "KTX2"),
    (b"\xabKTX 11\xbb", "KTX 1"),
    (b"DDS ", "DDS"),
    (b"v/1\x01", "EXR"),
    (b"#?RADIANCE", "HDR"),
    (b"#?RGBE", "HDR"),
    (b"II*\0", "TIFF"),
    (b"MM\0*", "TIFF"),
    (b"II+\0", "TIFF"),
    (b"MM\0+", "TIFF"),
    (b"GIF8", "GIF"),
    (b"8BPS", "Photoshop"),
    (b"BM", "BMP"),
];

/// Loads pictures of every format whose feature is on. Gamma and colour profiles are ignored, as glTF
/// says, and so is an orientation tag, with a warning.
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
            #[cfg(feature = "webp")]
            "webp",
            #[cfg(feature = "ktx2")]
            "ktx2",
            #[cfg(feature = "dds")]
            "dds",
            #[cfg(feature = "tga")]
            "tga",
            #[cfg(feature = "bmp")]
            "bmp",
            #[cfg(feature = "hdr")]
            "hdr",
            #[cfg(feature = "exr")]
            "exr",
            #[cfg(feature = "tiff")]
            "tif",
            #[cfg(feature = "tiff")]
            "tiff",
        ]
    }

    async fn load(&self, ctx: &LoadContext, settings: &TextureSettings) -> Result<Texture> {
        #[cfg(feature = "pack")]
        if let Some(file) = ctx.cooked().await? {
            return Box::pin(crate::cooked::picture::load(ctx, &*file, "", settings)).await;
        }
        decode(ctx, &ctx.read().await?, settings).await
    }
}

#[allow(unused_variables, reason = "with no format's feature on")]
pub(crate) async fn decode(
    ctx: &LoadContext,
    bytes: &Bytes,
    settings: &TextureSettings,
) -> Result<Texture> {
    match SIGNATURES.iter().find(|(magic, _)| crate::has_signature(bytes, magic)) {
        Some((magic, _)) if bytes.len() < magic.len() => {
            Err(crate::cut_off("it ends inside its signature"))
        }
        #[cfg(feature = "png")]
        Some((_, "PNG")) => Box::pin(png::load(ctx, bytes, settings)).await,
        #[cfg(feature = "jpeg")]
        Some((_, "JPEG")) => Box::pin(jpeg::load(ctx, bytes, settings)).await,
        #[cfg(feature = "webp")]
        Some((_, "WebP")) => Box::pin(webp::load(ctx, bytes, settings)).await,
        #[cfg(feature = "ktx2")]
        Some((_, "KTX2")) => Box::pin(ktx2::load(ctx, bytes, settings)).await,
        #[cfg(feature = "dds")]
        Some((_, "DDS")) => Box::pin(dds::load(ctx, bytes, settings)).await,
        #[cfg(feature = "bmp")]
        Some((_, "BMP")) => Box::pin(bmp::load(ctx, bytes, settings)).await,
        #[cfg(feature = "hdr")]
        Some((_, "HDR")) => Box::pin(hdr::load(ctx, bytes, settings)).await,
        #[cfg(feature = "exr")]
        Some((_, "EXR")) => Box::pin(exr::load(ctx, bytes, settings)).await,
        #[cfg(feature = "tiff")]
        Some((_, "TIFF")) => Box::pin(tiff::load(ctx, bytes, settings)).await,
        Some((_, name)) => {
            let cause = format!("this is a {name} picture, which this build cannot read");
            Err(Error::new(ErrorKind::Unsupported, cause))
        }
        // It has no signature.
        #[cfg(feature = "tga")]
        None if tga::is_plausible(bytes) => Box::pin(tga::load(ctx, bytes, settings)).await,
        None if bytes.get(1..4) == Some(b"PNG") => {
            Err(Error::malformed("the PNG signature is damaged, as by a transfer in text mode"))
        }
        None => Err(Error::malformed("this is not a picture of any known format")),
    }
}
