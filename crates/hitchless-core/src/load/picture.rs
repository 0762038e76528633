//! Takes a decoder's rows and makes the texture that a load's settings ask for.

use super::context::LoadContext;
use crate::base::bytes::BytesMut;
use crate::base::error::{Error, Result};
use crate::base::limits::within;
use crate::gpu::mips::{MipChain, widen_rgb};
use crate::gpu::shape::{TextureDesc, TextureFormat};
use crate::gpu::texture::{ColorSpace, Texture, TextureSettings};

/// About how many bytes are worked on between checkpoints.
const STRETCH: usize = 64 << 10;

/// An RGBA8 picture that a loader is filling, from the top row down.
pub struct Picture<'a> {
    ctx: &'a LoadContext,
    settings: TextureSettings,
    /// From the full size down to the last level that is needed.
    chain: TextureDesc,
    /// Levels at the top of the chain that are too large to keep.
    dropped: u32,
    bytes: BytesMut,
    mips: MipChain,
    rows_taken: usize,
}

impl LoadContext {
    /// Reserves the memory for a picture and its mips, refusing one that is past the limits.
    pub async fn picture(
        &self,
        width: u32,
        height: u32,
        settings: &TextureSettings,
    ) -> Result<Picture<'_>> {
        if width == 0 || height == 0 {
            return Err(Error::malformed(format_args!("the picture is {width} x {height}")));
        }
        let side = width.max(height);
        within(
            "the picture's side",
            side.into(),
            "picture_side",
            self.limits().picture_side.into(),
        )?;
        let halvings = |limit: u32| (0..32).find(|n| side >> n <= limit.max(1)).unwrap_or(0);
        let asked = halvings(settings.max_size.unwrap_or(u32::MAX));
        let dropped = asked.max(halvings(self.capabilities().max_texture_side));

        let format = match settings.color_space {
            ColorSpace::Srgb => TextureFormat::Rgba8Srgb,
            ColorSpace::Linear => TextureFormat::Rgba8,
        };
        let full = TextureDesc::new(width, height, format).with_usage(settings.usage);
        let chain = full.with_levels(if settings.mips { full.full_levels() } else { dropped + 1 });
        if dropped > asked {
            let (w, h) = chain.level_size(dropped);
            self.warn(format_args!(
                "{width} x {height} is too large for the device; using {w} x {h}"
            ));
        }
        let bytes = self.buffer(chain.byte_len()).await?;
        let mips = MipChain::new(&chain);
        Ok(Picture { ctx: self, settings: *settings, chain, dropped, bytes, mips, rows_taken: 0 })
    }
}

impl Picture<'_> {
    fn row_bytes(&self) -> usize {
        self.chain.width as usize * 4
    }

    /// All rows, as RGBA8 with straight alpha. Every byte must be written.
    pub fn pixels_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.chain.level_range(0)]
    }

    /// Writes row `y` from bytes of grey, grey and alpha, RGB or RGBA, as their number tells.
    pub fn write_row(&mut self, y: u32, samples: &[u8]) -> Result<()> {
        let (width, row_bytes) = (self.chain.width as usize, self.row_bytes());
        let misfit = || Error::malformed(format_args!("row {y} does not fit the picture"));
        let row = self.pixels_mut().chunks_exact_mut(row_bytes).nth(y as usize);
        let row = row.filter(|_| samples.len().is_multiple_of(width)).ok_or_else(misfit)?;
        let pixels = row.as_chunks_mut().0.iter_mut();
        match samples.len() / width {
            1 => pixels.zip(samples).for_each(|(out, &v)| *out = [v, v, v, 255]),
            2 => pixels.zip(samples.as_chunks().0).for_each(|(out, &[v, a])| *out = [v, v, v, a]),
            3 => widen_rgb(samples, row),
            4 => row.copy_from_slice(samples),
            _ => return Err(misfit()),
        }
        Ok(())
    }

    /// Says that the top `rows` rows are final. Call it after every row or few: it makes their
    /// mips while they are in the cache, reports progress and is a checkpoint.
    pub async fn rows_done(&mut self, rows: u32) {
        let height = self.chain.height as usize;
        let rows = (rows as usize).min(height);
        let band = STRETCH.div_ceil(self.row_bytes());
        while self.rows_taken + band <= rows || (rows == height && self.rows_taken < height) {
            self.rows_taken = (self.rows_taken + band).min(rows);
            self.mips.advance(&mut self.bytes, self.rows_taken);
            self.ctx.progress(self.rows_taken as f64 / height as f64);
            self.ctx.checkpoint().await;
        }
    }

    /// Makes the rest of the mips and queues the upload.
    pub async fn finish(mut self) -> Result<Texture> {
        self.rows_done(self.chain.height).await;
        let (width, height) = self.chain.level_size(self.dropped);
        let desc =
            TextureDesc { width, height, levels: self.chain.levels - self.dropped, ..self.chain };
        if self.dropped > 0 {
            // A copy, so that the large levels need not wait for the upload or stay with it.
            let mut kept = self.ctx.buffer(desc.byte_len()).await?;
            let tail = &self.bytes[self.chain.level_range(self.dropped).start..];
            for (to, from) in kept.chunks_mut(4 * STRETCH).zip(tail.chunks(4 * STRETCH)) {
                to.copy_from_slice(from);
                self.ctx.checkpoint().await;
            }
            self.bytes = kept;
        }
        self.ctx.upload_texture(desc, self.bytes.freeze(), self.settings.keep_data)
    }
}
