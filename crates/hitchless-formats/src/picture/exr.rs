//! OpenEXR, block by block, as half floats: the first layer with colour, at its largest size, in its
//! display window, and with straight alpha.

use std::io::Cursor;
use std::time::Duration;

use exr::block::UncompressedBlock;
use exr::block::reader::{ChunksReader, FilteredChunksReader};
use exr::meta::attribute::SampleType;
use exr::meta::header::Header;
use hitchless_core::{
    Error, ErrorKind, LoadContext, Result, Texture, TextureDesc, TextureFormat, TextureSettings,
};

use super::shrink::to_half;
use super::surfaces::{Surface, Surfaces, assemble};

const NANOS_PER_SAMPLE: usize = 10;

/// Which of red, green, blue and alpha each channel of a layer fills.
fn destinations(header: &Header) -> Vec<std::ops::Range<usize>> {
    let names: Vec<String> = header.channels.list.iter().map(|c| c.name.to_string()).collect();
    // Renderers name the channels of a pass `Layer.Pass.R`.
    let pass = names
        .iter()
        .filter_map(|name| name.strip_suffix('R'))
        .filter(|pass| pass.is_empty() || pass.ends_with('.'));
    let pass = pass.min_by_key(|pass| (!pass.is_empty(), !pass.contains("Combined")));
    let of = |name: &String| match name.strip_prefix(pass.unwrap_or_default()) {
        Some("R") => 0..1,
        Some("G") => 1..2,
        Some("B") => 2..3,
        Some("A") => 3..4,
        _ if pass.is_none() && (name == "Y" || names.len() == 1) => 0..3,
        _ => 0..0,
    };
    names.iter().map(of).collect()
}

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    let reader = exr::block::read(Cursor::new(bytes), false).map_err(explain)?;
    let has_colour =
        |header: &Header| !header.deep && destinations(header).iter().any(|to| to.contains(&0));
    let layer = reader.headers().iter().position(has_colour);
    let layer = layer.ok_or_else(|| Error::new(ErrorKind::Unsupported, "the EXR has no colour"))?;
    let header = &reader.headers()[layer];
    let (size, stored) = (header.shared_attributes.display_window.size, header.layer_size);
    // What lies outside the window is decoded too, so it is held to the limits.
    let stored = TextureDesc::new(stored.0 as u32, stored.1 as u32, TextureFormat::Rgba16Float);
    ctx.halvings_to_fit(&stored, &settings.with_max_size(1))?;
    let desc = TextureDesc::new(size.0 as u32, size.1 as u32, TextureFormat::Rgba16Float);
    ctx.halvings_to_fit(&desc, settings)?;
    let chunks =
        reader.filter_chunks(false, |_, _, at| at.layer == layer && at.level.0 + at.level.1 == 0);
    assemble(ctx, desc, &[], settings, &mut Blocks(chunks.map_err(explain)?, layer)).await
}

struct Blocks<'a>(FilteredChunksReader<Cursor<&'a [u8]>>, usize);

impl Surfaces for Blocks<'_> {
    async fn fill(&mut self, ctx: &LoadContext, surface: Surface<'_>) -> Result<()> {
        let header = self.0.headers()[self.1].clone();
        let (destinations, width) = (destinations(&header), surface.width as usize);
        let texels: &mut [[[u8; 2]; 4]] = surface.bytes.as_chunks_mut().0.as_chunks_mut().0;
        let has_alpha = destinations.contains(&(3..4));
        let window = header.shared_attributes.display_window.position;
        let stored = header.own_attributes.layer_position;
        let (left, top) =
            (i64::from(stored.0) - i64::from(window.0), i64::from(stored.1) - i64::from(window.1));
        for stretch in texels.chunks_mut(32 << 10) {
            stretch.fill([0.0, 0.0, 0.0, f32::from(!has_alpha)].map(to_half));
            ctx.checkpoint().await;
        }
        let samples = header.max_block_pixel_size().area() * destinations.len();
        ctx.reserve(8 * samples as u64).await?;
        while let Some(chunk) = self.0.next() {
            ctx.indivisible(Duration::from_nanos((NANOS_PER_SAMPLE * samples) as u64)).await;
            let block = chunk
                .and_then(|c| UncompressedBlock::decompress_chunk(c, self.0.meta_data(), false));
            for line in block.map_err(explain)?.lines(&header.channels) {
                let (at, channel) = (line.location.position, line.location.channel);
                let (x, y) = (left + at.0 as i64, top + at.1 as i64);
                let Some(row) =
                    usize::try_from(y).ok().and_then(|y| texels.chunks_mut(width).nth(y))
                else {
                    continue;
                };
                let out = row.iter_mut().skip(x.max(0) as usize);
                let cut = (-x).max(0) as usize;
                let put = |(out, value): (&mut [[u8; 2]; 4], f32)| {
                    out[destinations[channel].clone()].fill(to_half(value));
                };
                match header.channels.list[channel].sample_type {
                    SampleType::F16 => out
                        .zip(line.read_samples::<half::f16>().flatten().skip(cut).map(f32::from))
                        .for_each(put),
                    SampleType::F32 => {
                        out.zip(line.read_samples::<f32>().flatten().skip(cut)).for_each(put)
                    }
                    SampleType::U32 => out
                        .zip(line.read_samples::<u32>().flatten().skip(cut).map(|v| v as f32))
                        .for_each(put),
                }
            }
        }
        if has_alpha {
            for stretch in texels.chunks_mut(8 << 10) {
                stretch.iter_mut().for_each(straighten);
                ctx.checkpoint().await;
            }
        }
        Ok(())
    }
}

/// An EXR's colour is multiplied by its alpha. Light with no alpha, such as a flame's, is kept.
fn straighten(texel: &mut [[u8; 2]; 4]) {
    let value = |bytes: [u8; 2]| half::f16::from_le_bytes(bytes).to_f32();
    let alpha = value(texel[3]);
    if alpha > 0.0 && alpha < 1.0 {
        texel[..3].iter_mut().for_each(|part| *part = to_half(value(*part) / alpha));
    }
}

fn explain(error: exr::error::Error) -> Error {
    use exr::error::Error::{Invalid, Io, NotSupported};
    match error {
        Io(_) => crate::cut_off("the EXR ends before its last block"),
        Invalid(what) if what.contains("missing bytes") => {
            crate::cut_off("the EXR ends before its last block")
        }
        NotSupported(what) => Error::new(ErrorKind::Unsupported, format_args!("this EXR: {what}")),
        other => Error::malformed(format_args!("bad EXR: {other}")),
    }
}
