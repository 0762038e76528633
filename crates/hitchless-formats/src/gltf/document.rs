//! A parsed glTF with its buffers, and what its URIs mean.

use std::sync::OnceLock;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use hitchless_core::{Bytes, Error, ErrorKind, LoadContext, Result};
use percent_encoding::percent_decode_str;

use super::schema::{Int, Root};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub(super) struct Document {
    pub(super) root: Root,
    binary: Option<Bytes>,
    buffers: Vec<OnceLock<Bytes>>,
    /// For each buffer view, what it has been decompressed to.
    #[cfg(feature = "meshopt")]
    pub(super) unpacked: Vec<OnceLock<Bytes>>,
}

pub(super) enum Target {
    Data(Bytes),
    /// A path from the root.
    File(String),
}

impl Document {
    pub(super) fn new(root: Root, binary: Option<Bytes>) -> Self {
        Self {
            buffers: vec![OnceLock::new(); root.buffers.len()],
            #[cfg(feature = "meshopt")]
            unpacked: vec![OnceLock::new(); root.buffer_views.len()],
            root,
            binary,
        }
    }

    /// Reads a buffer if that has not been done, so that buffers nothing uses are never read.
    pub(super) async fn buffer(&self, ctx: &LoadContext, index: Int) -> Result<&Bytes> {
        let slot = index.of(&self.buffers, "buffers")?;
        if let Some(bytes) = slot.get() {
            return Ok(bytes);
        }
        let buffer = &self.root.buffers[index.0];
        let (bytes, file) = match (&buffer.uri, &self.binary) {
            (Some(uri), _) => match Box::pin(resolve(ctx, uri)).await? {
                Target::Data(bytes) => (bytes, None),
                Target::File(path) => (Box::pin(ctx.read_file(&path)).await?, Some(path)),
            },
            (None, Some(binary)) if index.0 == 0 => (binary.clone(), None),
            (None, _) => {
                return Err(Error::malformed(format_args!("buffers[{}] has no data", index.0)));
            }
        };
        let (has, needs) = (bytes.len(), buffer.byte_length.0);
        if has < needs {
            let error = match file {
                Some(path) => {
                    crate::cut_off(format_args!("it has {has} of its {needs} bytes")).in_file(&path)
                }
                None => Error::new(
                    ErrorKind::CutOff,
                    format_args!(
                        "buffers[{}] is cut off: it has {has} of its {needs} bytes",
                        index.0
                    ),
                ),
            };
            return Err(error);
        }
        Ok(slot.get_or_init(|| bytes))
    }

    /// The bytes of a buffer view, and its stride.
    pub(super) async fn view(
        &self,
        ctx: &LoadContext,
        index: Int,
    ) -> Result<(Bytes, Option<usize>)> {
        let view = index.of(&self.root.buffer_views, "bufferViews")?;
        let stride = view.byte_stride.map(|stride| stride.0).filter(|&stride| stride > 0);
        #[cfg(feature = "meshopt")]
        if let Some(packed) = &view.extensions.meshopt {
            return Ok((Box::pin(self.unpack_view(ctx, index, packed)).await?, stride));
        }
        Ok((
            self.range(ctx, index, [view.buffer, view.byte_offset, view.byte_length]).await?,
            stride,
        ))
    }

    /// The part of a buffer that the view `index` names.
    pub(super) async fn range(
        &self,
        ctx: &LoadContext,
        index: Int,
        [buffer, offset, len]: [Int; 3],
    ) -> Result<Bytes> {
        let outside =
            || Error::malformed(format_args!("bufferViews[{}] lies outside its buffer", index.0));
        self.buffer(ctx, buffer)
            .await?
            .slice(offset.0..offset.0.saturating_add(len.0))
            .ok_or_else(outside)
    }
}

pub(super) async fn resolve(ctx: &LoadContext, uri: &str) -> Result<Target> {
    if uri.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:")) {
        return decode_data(ctx, uri).await.map(Target::Data);
    }
    if uri.is_empty() {
        return Err(Error::malformed("a uri is empty"));
    }
    let written = ctx.path().sibling(uri);
    let Ok(decoded) = percent_decode_str(uri).decode_utf8() else {
        return Ok(Target::File(written));
    };
    let meant = ctx.path().sibling(&decoded);
    // Some exporters do not escape, so `100%25.png` may be the very name of the file.
    let literal =
        meant != written && ctx.file_size(&meant).is_none() && ctx.file_size(&written).is_some();
    Ok(Target::File(if literal { written } else { meant }))
}

async fn decode_data(ctx: &LoadContext, uri: &str) -> Result<Bytes> {
    const STRETCH: usize = 256 << 10;
    let (kind, data) =
        uri.split_once(',').ok_or_else(|| Error::malformed("a data URI has no comma"))?;
    if !kind.to_ascii_lowercase().ends_with(";base64") {
        return Ok(percent_decode_str(data).collect::<Vec<u8>>().into());
    }
    let mut bytes = ctx.buffer(data.len().div_ceil(4) as u64 * 3).await?;
    let (mut len, mut clean) = (0, Vec::new());
    for (index, stretch) in data.as_bytes().chunks(STRETCH).enumerate() {
        // Some tools wrap the text in lines.
        if stretch.iter().fold(false, |any, byte| any | (*byte <= b' ')) {
            clean.extend(stretch.iter().filter(|byte| !byte.is_ascii_whitespace()));
        } else {
            clean.extend_from_slice(stretch);
        }
        let is_last = (index + 1) * STRETCH >= data.len();
        let whole = if is_last { clean.len() } else { clean.len() / 4 * 4 };
        len += BASE64
            .decode_slice(&clean[..whole], &mut bytes[len..])
            .map_err(|_| Error::malformed("a data URI is not valid base64"))?;
        clean.drain(..whole);
        ctx.checkpoint().await;
    }
    bytes.truncate(len);
    Ok(bytes.freeze())
}
