//! Takes a decoder's rows and makes the texture that a load's settings ask for.
//!
//! A large picture is uploaded band by band while it is decoded, so that most of it is never in
//! main memory at once and little is left to upload when the decoder ends.

use std::ops::Range;
use std::sync::Arc;

use super::context::LoadContext;
use crate::base::bytes::BytesMut;
use crate::base::error::{Error, Result};
use crate::base::limits::within;
use crate::gpu::format::TextureFormat;
use crate::gpu::mips::{MipChain, widen_rgb};
use crate::gpu::resource::Resource;
use crate::gpu::shape::{TextureDesc, TextureKind};
use crate::gpu::texture::{Texture, TextureSettings};

/// About how many bytes are worked on between checkpoints.
const STRETCH: usize = 64 << 10;
/// The size of a band. All have the same, so that they are recycled.
const BAND_BYTES: usize = 2 << 20;

/// An RGBA8 picture that a loader is filling, from the top row down.
pub struct Picture<'a> {
    ctx: &'a LoadContext,
    settings: TextureSettings,
    /// From the full size down to the last level that is needed.
    chain: TextureDesc,
    /// Levels at the top of the chain that are too large to keep.
    dropped: u32,
    /// The whole chain or, when level 0 goes out in bands, the levels below it.
    bytes: BytesMut,
    bands: Option<Bands>,
    mips: MipChain,
    rows_done: usize,
    rows_mipped: usize,
}

struct Bands {
    /// `None` if level 0 is dropped, and is needed only for its mips.
    resource: Option<Arc<Resource>>,
    buffer: BytesMut,
    /// The rows that `buffer` has room for.
    rows: Range<usize>,
}

/// See [`LoadContext::halvings_to_fit`].
pub(super) fn halvings_to_fit(
    ctx: &LoadContext,
    desc: &TextureDesc,
    settings: &TextureSettings,
) -> Result<u32> {
    let TextureDesc { width, height, layers, kind, .. } = *desc;
    if width == 0 || height == 0 {
        return Err(Error::malformed(format_args!("the picture is {width} x {height}")));
    }
    let limits = ctx.limits();
    let side = width.max(height).max(if kind == TextureKind::Volume { layers } else { 1 });
    within("the picture's side", side.into(), "picture_side", limits.picture_side.into())?;
    within("the number of layers", layers.into(), "picture_side", limits.picture_side.into())?;
    desc.check()?;
    within("the decoded size", desc.byte_len(), "decoded_bytes", limits.decoded_bytes)?;
    let halvings = |limit: u32| (0..32).find(|n| side >> n <= limit.max(1)).unwrap_or(0);
    let asked = halvings(settings.max_size.unwrap_or(u32::MAX));
    let needed = halvings(ctx.capabilities().max_side(kind));
    if needed > asked {
        let (w, h) = desc.level_size(needed);
        ctx.warn(format_args!("{width} x {height} is too large for the device; using {w} x {h}"));
    }
    Ok(asked.max(needed))
}

impl<'a> Picture<'a> {
    pub(super) async fn begin(
        ctx: &'a LoadContext,
        width: u32,
        height: u32,
        settings: &TextureSettings,
    ) -> Result<Self> {
        let format = TextureFormat::rgba8(settings.color_space);
        let full = TextureDesc::new(width, height, format).with_usage(settings.usage);
        let dropped = halvings_to_fit(ctx, &full, settings)?;
        let chain = full.with_levels(if settings.mips { full.full_levels() } else { dropped + 1 });
        within("the decoded size", chain.byte_len(), "decoded_bytes", ctx.limits().decoded_bytes)?;

        let dropped = dropped + ctx.streamed_level(&chain.from_level(dropped), settings);

        let needed_whole = dropped == 0 && (settings.keep_data || ctx.capabilities().in_memory);
        let mut bands = None;
        if !needed_whole && full.byte_len() > BAND_BYTES as u64 {
            let shape = (dropped == 0).then(|| ctx.port().texture_shape(chain)).transpose()?;
            let resource = shape.map(|shape| ctx.resource(shape, None));
            bands = Some(Bands { resource, buffer: ctx.buffer(0).await?, rows: 0..0 });
        }
        let len = chain.byte_len() - bands.as_ref().map_or(0, |_| full.byte_len());
        let bytes = ctx.buffer(len).await?;
        let mips = MipChain::new(&chain, settings.alpha_is_coverage);
        Ok(Self {
            ctx,
            settings: *settings,
            chain,
            dropped,
            bytes,
            bands,
            mips,
            rows_done: 0,
            rows_mipped: 0,
        })
    }

    fn row_bytes(&self) -> usize {
        self.chain.width as usize * 4
    }

    /// Rows to fill, as RGBA8 with straight alpha. They start at the first row that is not done.
    /// Ask for few at a time where the decoder allows: that takes less memory.
    pub async fn rows_mut(&mut self, count: u32) -> Result<&mut [u8]> {
        let (first, row_bytes) = (self.rows_done, self.row_bytes());
        let end = first.saturating_add(count as usize).min(self.chain.height as usize);
        if self.bands.as_ref().is_some_and(|bands| end > bands.rows.end) {
            Box::pin(self.next_band(end)).await?;
        }
        let (buffer, base) = match &mut self.bands {
            Some(bands) => (&mut bands.buffer, bands.rows.start),
            None => (&mut self.bytes, 0),
        };
        Ok(&mut buffer[(first - base) * row_bytes..(end - base) * row_bytes])
    }

    /// Says that the next `count` rows are filled. It makes their mips while they are in the
    /// processor's cache, reports progress, and is a checkpoint.
    pub async fn rows_done(&mut self, count: u32) {
        let height = self.chain.height as usize;
        let available = self.bands.as_ref().map_or(height, |bands| bands.rows.end);
        self.rows_done = self.rows_done.saturating_add(count as usize).min(available);
        let stretch = STRETCH.div_ceil(self.row_bytes());
        while self.rows_done - self.rows_mipped >= stretch {
            self.make_mips(self.rows_mipped + stretch);
            self.ctx.progress(self.rows_mipped as f64 / height as f64);
            self.ctx.checkpoint().await;
        }
    }

    /// Adds a row from bytes of grey, grey and alpha, RGB or RGBA, as their number tells.
    pub async fn push_row(&mut self, samples: &[u8]) -> Result<()> {
        let width = self.chain.width as usize;
        let row = self.rows_mut(1).await?;
        let channels = if row.is_empty() || !samples.len().is_multiple_of(width) {
            0
        } else {
            samples.len() / width
        };
        let pixels = row.as_chunks_mut().0.iter_mut();
        match channels {
            1 => pixels.zip(samples).for_each(|(out, &v)| *out = [v, v, v, 255]),
            2 => pixels.zip(samples.as_chunks().0).for_each(|(out, &[v, a])| *out = [v, v, v, a]),
            3 => widen_rgb(samples, row),
            4 => row.copy_from_slice(samples),
            _ => return Err(Error::malformed("a row does not fit the picture")),
        }
        self.rows_done(1).await;
        Ok(())
    }

    fn make_mips(&mut self, rows: usize) {
        let (top, first_row, below) = match &self.bands {
            Some(bands) => (&*bands.buffer, bands.rows.start, &mut *self.bytes),
            None => {
                let (top, below) = self.bytes.split_at_mut(self.chain.level_range(0).end);
                (&*top, 0, below)
            }
        };
        self.mips.advance(top, first_row..rows, below);
        self.rows_mipped = rows;
    }

    /// Sends the band off, and begins one that reaches at least to row `end`.
    async fn next_band(&mut self, end: usize) -> Result<()> {
        self.make_mips(self.rows_done);
        let (row_bytes, height) = (self.row_bytes(), self.chain.height as usize);
        // The rows that the next mips still need move to the new band.
        let first = self.mips.first_needed_row();
        let Some(bands) = &mut self.bands else { return Ok(()) };
        let sent = (first - bands.rows.start) * row_bytes;
        let moving = sent..sent + (self.rows_done - first) * row_bytes;
        let len = ((end - first) * row_bytes).max(BAND_BYTES);
        if bands.resource.is_none() && bands.buffer.len() >= len {
            bands.buffer.copy_within(moving, 0);
            bands.rows = first..height.min(first + bands.buffer.len() / row_bytes);
            return Ok(());
        }
        let mut buffer = self.ctx.buffer(len as u64).await?;
        buffer[..moving.len()].copy_from_slice(&bands.buffer[moving]);

        let rows = first..height.min(first + buffer.len() / row_bytes);
        let offset = std::mem::replace(&mut bands.rows, rows).start * row_bytes;
        let mut full = std::mem::replace(&mut bands.buffer, buffer);
        full.truncate(sent);
        bands.resource.as_ref().map_or(Ok(()), |to| self.ctx.send(to, offset, full.freeze()))
    }

    /// Makes the rest of the mips and queues what is left to upload. Every row must be done.
    pub async fn finish(mut self) -> Result<Texture> {
        let (ctx, rows, row_bytes) = (self.ctx, self.rows_done, self.row_bytes());
        if rows < self.chain.height as usize {
            return Err(Error::malformed(format_args!("the picture has only {rows} of its rows")));
        }
        self.make_mips(rows);
        let skipped = self.bands.as_ref().map_or(0, |_| self.chain.level_range(0).end);
        if let Some(Bands { resource: Some(resource), mut buffer, rows }) = self.bands {
            buffer.truncate(rows.len() * row_bytes);
            ctx.send(&resource, rows.start * row_bytes, buffer.freeze())?;
            ctx.send(&resource, rows.end * row_bytes, self.bytes.freeze())?;
            return Ok(Texture { resource, desc: self.chain });
        }
        let desc = self.chain.from_level(self.dropped);
        if self.dropped > 0 {
            // A copy, so that the large levels need not wait for the upload or stay with it.
            let mut kept = ctx.buffer(desc.byte_len()).await?;
            let tail = &self.bytes[self.chain.level_range(self.dropped).start - skipped..];
            for (to, from) in kept.chunks_mut(4 * STRETCH).zip(tail.chunks(4 * STRETCH)) {
                to.copy_from_slice(from);
                ctx.checkpoint().await;
            }
            self.bytes = kept;
        }
        ctx.finish_texture(desc, self.bytes.freeze(), &self.settings)
    }
}
