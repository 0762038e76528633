//! OpenEXR, block by block: the first layer with colour, at its largest size, in its display window.

use std::io::Cursor;
use std::ops::Range;
use std::time::Duration;

use exr::block::UncompressedBlock;
use exr::block::reader::{ChunksReader, FilteredChunksReader};
use exr::compression::Compression;
use exr::meta::attribute::SampleType;
use exr::meta::header::Header;
use hitchless_core::{
    Error, ErrorKind, LoadContext, Result, Texture, TextureDesc, TextureFormat, TextureSettings,
};

use super::meaning::Meaning;
use super::surfaces::{Surface, Surfaces};
use super::texels::to_half;

const NANOS_PER_SAMPLE: u64 = 10;
const ALPHA: Range<usize> = 3..4;

/// Which of red, green, blue and alpha each channel of a layer fills.
fn destinations(header: &Header) -> Vec<Range<usize>> {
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
        _ if pass.is_none() && (name == "Y" || names.len() == 1) => 0..3,
        Some("A") => ALPHA,
        _ => 0..0,
    };
    names.iter().map(of).collect()
}

/// As half floats, with straight alpha.
pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    let mut exr = Exr::open(ctx, bytes)?;
    let desc = TextureDesc::new(exr.width, exr.height, TextureFormat::Rgba16Float);
    let meaning = Meaning { is_premultiplied: exr.destinations.contains(&ALPHA), ..Meaning::PLAIN };
    meaning.assemble(ctx, desc, &[], settings, &mut exr).await
}

impl Surfaces for Exr<'_> {
    async fn fill(&mut self, ctx: &LoadContext, surface: Surface<'_>) -> Result<()> {
        let texels: &mut [[[u8; 2]; 4]] = surface.bytes.as_chunks_mut().0.as_chunks_mut().0;
        let background = [0.0, 0.0, 0.0, f32::from(!self.destinations.contains(&ALPHA))];
        for stretch in texels.chunks_mut(32 << 10) {
            stretch.fill(background.map(to_half));
            ctx.checkpoint().await;
        }
        self.read(ctx, |index, channels, value| texels[index][channels].fill(to_half(value))).await
    }
}

pub(crate) struct Exr<'a> {
    pub(crate) width: u32,
    pub(crate) height: u32,
    chunks: FilteredChunksReader<Cursor<&'a [u8]>>,
    header: Header,
    destinations: Vec<Range<usize>>,
}

impl<'a> Exr<'a> {
    pub(crate) fn open(ctx: &LoadContext, bytes: &'a [u8]) -> Result<Self> {
        let reader = exr::block::read(Cursor::new(bytes), false).map_err(explain)?;
        let has_colour =
            |header: &Header| !header.deep && destinations(header).iter().any(|to| to.contains(&0));
        let layer = reader.headers().iter().position(has_colour);
        let layer =
            layer.ok_or_else(|| Error::new(ErrorKind::Unsupported, "the EXR has no colour"))?;
        let header = reader.headers()[layer].clone();
        if matches!(header.compression, Compression::HTJ2K32 | Compression::HTJ2K256) {
            let cause =
                "this build cannot read an EXR compressed with HTJ2K; save it with ZIP or PIZ";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        // What lies outside the window is decoded too, so it is held to the limits.
        let (size, stored) = (header.shared_attributes.display_window.size, header.layer_size);
        let stored = TextureDesc::new(stored.0 as u32, stored.1 as u32, TextureFormat::Rgba16Float);
        ctx.halvings_to_fit(&stored, &TextureSettings::default().with_max_size(1))?;
        let offsets: u64 = reader.headers().iter().map(|header| header.chunk_count as u64).sum();
        if 8 * offsets > bytes.len() as u64 {
            return Err(crate::cut_off("the EXR ends in its table of blocks"));
        }

        let destinations = destinations(&header);
        let channels = header.channels.list.iter().zip(&destinations);
        let unused = channels.filter(|(_, to)| to.is_empty()).map(|(it, _)| it.name.to_string());
        let unused: Vec<String> = unused.take(8).collect();
        if !unused.is_empty() {
            ctx.warn(format_args!("these channels are left out: {}", unused.join(", ")));
        }
        if reader.headers().len() > 1 {
            ctx.warn("the EXR has several parts, of which only the first with colour is read");
        }
        let chunks = reader
            .filter_chunks(false, |_, _, at| at.layer == layer && at.level.0 + at.level.1 == 0);
        let (width, height) = (size.0 as u32, size.1 as u32);
        Ok(Self { width, height, chunks: chunks.map_err(explain)?, header, destinations })
    }

    /// Gives `set` each stored sample in the display window: its pixel's place in the order of rows,
    /// which of red, green, blue and alpha it is, and its value.
    pub(crate) async fn read(
        &mut self,
        ctx: &LoadContext,
        mut set: impl FnMut(usize, Range<usize>, f32),
    ) -> Result<()> {
        let (header, width) = (&self.header, i64::from(self.width));
        let window = header.shared_attributes.display_window.position;
        let stored = header.own_attributes.layer_position;
        let left = i64::from(stored.0) - i64::from(window.0);
        let top = i64::from(stored.1) - i64::from(window.1);
        let (block, layer) = (header.max_block_pixel_size(), header.layer_size);
        let pixels = block.0.min(layer.0) as u64 * block.1.min(layer.1) as u64;
        let samples = pixels * self.destinations.len() as u64;
        ctx.reserve(12 * samples).await?;
        while let Some(chunk) = self.chunks.next() {
            ctx.indivisible(Duration::from_nanos(NANOS_PER_SAMPLE * samples)).await;
            let meta = self.chunks.meta_data();
            let block = chunk.and_then(|it| UncompressedBlock::decompress_chunk(it, meta, false));
            for line in block.map_err(explain)?.lines(&header.channels) {
                let (at, channel) = (line.location.position, line.location.channel);
                let (first, y) = (left + at.0 as i64, top + at.1 as i64);
                let to = &self.destinations[channel];
                if to.is_empty() || !(0..self.height.into()).contains(&y) {
                    continue;
                }
                let put = |(x, value): (i64, f32)| {
                    if (0..width).contains(&x) {
                        set((y * width + x) as usize, to.clone(), value);
                    }
                };
                match header.channels.list[channel].sample_type {
                    SampleType::F16 => (first..)
                        .zip(line.read_samples::<half::f16>().flatten().map(f32::from))
                        .for_each(put),
                    SampleType::F32 => (first..).zip(line.read_samples().flatten()).for_each(put),
                    SampleType::U32 => (first..)
                        .zip(line.read_samples::<u32>().flatten().map(|whole| whole as f32))
                        .for_each(put),
                }
            }
        }
        Ok(())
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
