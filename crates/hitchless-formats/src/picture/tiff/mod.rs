//! TIFF: its first page, with one declared step for each strip or tile.

mod colour;

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::time::Duration;

use colour::{Colour, ReadSample, sample_reader};
use hitchless_core::{
    Error, ErrorKind, LoadContext, Result, Texture, TextureDesc, TextureFormat, TextureSettings,
};
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{SampleFormat, Tag};
use tiff::{TiffError, TiffUnsupportedError};

use super::depth::Depth;
use super::ifd;
use super::surfaces::{Surface, Surfaces, assemble};
use crate::cut_off;

const NANOS_PER_BYTE: u64 = 8;
const JPEG: u16 = 7;

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    let tiff = Tiff::open(ctx, bytes)?;
    let depth = match tiff.format {
        SampleFormat::Uint => Depth::choose(ctx, settings, tiff.bits),
        _ => Depth { format: TextureFormat::Rgba16Float, is_made_light: false },
    };
    let desc = TextureDesc::new(tiff.width, tiff.height, depth.format);
    let is_coverage = settings.alpha_is_coverage && tiff.format == SampleFormat::Uint;
    assemble(ctx, desc, &[], &settings.with_alpha_as_coverage(is_coverage), &mut (tiff, depth))
        .await
}

impl Surfaces for (Tiff<'_>, Depth) {
    fn has_unit_alpha(&self) -> bool {
        true
    }

    async fn fill(&mut self, ctx: &LoadContext, surface: Surface<'_>) -> Result<()> {
        let (depth, texel_bytes) = (self.1, surface.format.block_bytes() as usize);
        let set = |index: usize, values: [f32; 4]| {
            depth.set(values, &mut surface.bytes[index * texel_bytes..][..texel_bytes]);
        };
        self.0.read(ctx, set).await
    }
}

pub(crate) struct Tiff<'a> {
    pub(crate) width: u32,
    pub(crate) height: u32,
    decoder: Decoder<AsGrey<'a>>,
    colour: Colour,
    format: SampleFormat,
    bits: u8,
    read_sample: ReadSample,
    samples: usize,
    is_planar: bool,
    is_premultiplied: bool,
}

impl<'a> Tiff<'a> {
    pub(crate) fn open(ctx: &LoadContext, bytes: &'a [u8]) -> Result<Self> {
        let photometric = ifd::find(bytes, Tag::PhotometricInterpretation.to_u16());
        let code = photometric.as_ref().map(|tag| tag.value);
        let mut limits = Limits::default();
        limits.intermediate_buffer_size = bytes.len();
        limits.decoding_buffer_size = bytes.len().saturating_mul(32);
        let decoder = Decoder::new(AsGrey { file: Cursor::new(bytes), photometric });
        let mut decoder = decoder.map_err(explain)?.with_limits(limits);
        let (width, height) = decoder.dimensions().map_err(explain)?;
        let bits = decoder.colortype().map_err(explain)?.bit_depth();
        let mut list = |tag: Tag| {
            decoder
                .find_tag_unsigned_vec::<u16>(tag)
                .map(Option::unwrap_or_default)
                .map_err(explain)
        };
        let format = list(Tag::SampleFormat)?.first().copied().unwrap_or(1);
        let format = SampleFormat::from_u16_exhaustive(format);
        let colour = match code {
            Some(0) => Colour::WhiteIsZero,
            Some(1) => Colour::BlackIsZero,
            Some(2) => Colour::Rgb,
            Some(3) => Colour::Palette(list(Tag::ColorMap)?),
            Some(5) => Colour::Cmyk,
            Some(6) if list(Tag::Compression)? == [JPEG] => Colour::YCbCr,
            Some(6) if list(Tag::ChromaSubsampling)? == [1, 1] => Colour::YCbCr,
            Some(6) => return Err(unsupported("subsampled YCbCr colour")),
            Some(8..=10) => return Err(unsupported("Lab colour")),
            _ => return Err(unsupported("colour that is not grey, RGB, CMYK or from a palette")),
        };
        let read_sample = sample_reader(format, bits)
            .ok_or_else(|| unsupported(format_args!("this kind of {bits}-bit samples")))?;
        let samples = usize::from(list(Tag::SamplesPerPixel)?.first().copied().unwrap_or(1));
        let is_palette_whole =
            |all: &[u16]| format == SampleFormat::Uint && bits <= 16 && all.len() == 3 << bits;
        if samples < colour.samples()
            || matches!(&colour, Colour::Palette(all) if !is_palette_whole(all))
        {
            return Err(Error::malformed("bad TIFF: its samples do not fit its kind of colour"));
        }
        let is_planar = list(Tag::PlanarConfiguration)? == [2];
        let is_premultiplied = list(Tag::ExtraSamples)?.first() == Some(&1);
        if list(Tag::FillOrder)? == [2] {
            return Err(unsupported("the bits of each byte in reverse order"));
        }
        if samples > colour.samples() + 1 {
            ctx.warn(
                "the TIFF's first extra channel is taken as alpha, and the others are left out",
            );
        }
        if ifd::is_turned(bytes) {
            ctx.warn(ifd::TURNED);
        }
        Ok(Self {
            width,
            height,
            decoder,
            colour,
            format,
            bits,
            read_sample,
            samples,
            is_planar,
            is_premultiplied,
        })
    }

    /// Gives `set` each pixel's place in the order of rows, and its colour with straight alpha.
    pub(crate) async fn read(
        &mut self,
        ctx: &LoadContext,
        mut set: impl FnMut(usize, [f32; 4]),
    ) -> Result<()> {
        let (wide, tall) = self.decoder.chunk_dimensions();
        if wide == 0 || tall == 0 || wide > ctx.limits().picture_side {
            return Err(Error::malformed(format_args!("bad TIFF: a tile is {wide} x {tall}")));
        }
        let (across, down) = (self.width.div_ceil(wide), self.height.div_ceil(tall));
        let used = self.samples.min(self.colour.samples() + 1);
        let (planes, step) = if self.is_planar { (used, 1) } else { (1, self.samples) };
        let row_bytes =
            |width: u32| (u64::from(width) * step as u64 * u64::from(self.bits)).div_ceil(8);
        // The `tiff` crate leaves a tile's padding rows in every plane but the first.
        let most_rows = if self.is_planar { ctx.limits().picture_side } else { self.height };
        let is_strip = self.decoder.get_chunk_type() == tiff::decoder::ChunkType::Strip;
        let rows = tall.min(if is_strip { self.height } else { most_rows });
        let chunk_bytes = row_bytes(wide) * u64::from(rows);
        let mut chunks = ctx.buffer(chunk_bytes * planes as u64).await?;
        // A JPEG inside is decoded whole first.
        ctx.reserve(chunk_bytes).await?;

        for index in 0..across * down {
            let (left, top) = (index % across * wide, index / across * tall);
            for (plane, chunk) in (0..).zip(chunks.chunks_mut(chunk_bytes as usize)) {
                ctx.indivisible(Duration::from_nanos(NANOS_PER_BYTE * chunk_bytes)).await;
                self.decoder
                    .read_chunk_bytes(plane * across * down + index, chunk)
                    .map_err(explain)?;
            }
            let width = wide.min(self.width - left);
            for y in 0..tall.min(self.height - top) as usize {
                let row = &chunks[y * row_bytes(width) as usize..];
                let first = (top as usize + y) * self.width as usize + left as usize;
                for x in 0..width as usize {
                    let sample = |channel: usize| match channel < used {
                        true if self.is_planar => {
                            (self.read_sample)(&row[channel * chunk_bytes as usize..], x)
                        }
                        true => (self.read_sample)(row, x * step + channel),
                        false => 1.0,
                    };
                    set(
                        first + x,
                        self.colour.rgba(std::array::from_fn(sample), self.is_premultiplied),
                    );
                }
                ctx.checkpoint().await;
            }
        }
        // A thumbnail or a smaller level says so in its subfile type.
        if self.decoder.more_images() && self.decoder.next_image().is_ok() {
            let kind = self.decoder.find_tag_unsigned::<u32>(Tag::NewSubfileType);
            if kind.ok().flatten().is_none_or(|kind| kind & 1 == 0) {
                ctx.warn("the TIFF has several pages, of which only the first is read");
            }
        }
        Ok(())
    }
}

/// A TIFF that says it is grey. The `tiff` crate then gives all samples as they are stored, where it
/// would refuse a palette, and drop the alpha channel that Photoshop writes.
struct AsGrey<'a> {
    file: Cursor<&'a [u8]>,
    photometric: Option<ifd::Short>,
}

impl Read for AsGrey<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (start, len) = (self.file.position() as usize, self.file.read(buffer)?);
        if let Some(tag) = &self.photometric {
            let grey = if tag.is_big_endian { [0, 1] } else { [1, 0] };
            for (at, byte) in (tag.offset..).zip(grey) {
                if let Some(read) = at.checked_sub(start).and_then(|at| buffer[..len].get_mut(at)) {
                    *read = byte;
                }
            }
        }
        Ok(len)
    }
}

impl Seek for AsGrey<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format_args!("this build cannot read a TIFF with {what}"))
}

fn explain(error: TiffError) -> Error {
    match error {
        TiffError::IoError(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            cut_off("the TIFF ends before its last row or its directory")
        }
        TiffError::LimitsExceeded => cut_off("the TIFF is shorter than a size in its directory"),
        TiffError::UnsupportedError(TiffUnsupportedError::UnsupportedCompressionMethod(method)) => {
            let name = match method.to_u16() {
                2 | 3 => "Group 3 fax",
                6 => "old-style JPEG",
                34712 => "JPEG 2000",
                34925 => "LZMA",
                50000 => "zstd",
                50001 => "WebP",
                code => &code.to_string(),
            };
            unsupported(format_args!("the compression {name}; save it with LZW or ZIP"))
        }
        TiffError::UnsupportedError(TiffUnsupportedError::UnknownCompressionMethod) => {
            unsupported("an unknown compression; save it with LZW or ZIP")
        }
        TiffError::UnsupportedError(_) => unsupported("this layout of samples"),
        other => Error::malformed(format_args!("bad TIFF: {other}")),
    }
}
