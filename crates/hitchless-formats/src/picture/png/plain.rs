//! The rows of the usual PNG, 8-bit RGB or RGBA and not interlaced, by our own unfiltering. The
//! `png` crate still reads and checks the chunks, and inflates.

use hitchless_core::{Error, LoadContext, Picture, Result};
use png::{BitDepth, ColorType, Decoded, Info, StreamingDecoder, UnfilterRegion};

use super::wavefront::{PAETH, ROWS, Wavefront};
use super::{END_IS_CUT_OFF, SIP, explain};
use crate::cut_off;

/// What inflating looks back on, and what it may add in one call.
const HISTORY: usize = 32 << 10;
const HEADROOM: usize = 16 << 10;
/// Makes moving the history rare, and leaves it all in the processor's cache.
const SPARE: usize = 128 << 10;
const CALLS_BETWEEN_CHECKPOINTS: usize = 8;

pub(super) fn suits(info: &Info<'_>) -> bool {
    matches!(info.color_type, ColorType::Rgb | ColorType::Rgba)
        && info.bit_depth == BitDepth::Eight
        && !info.interlaced
        && info.trns.is_none()
}

pub(super) async fn read(
    ctx: &LoadContext,
    kernel: Wavefront,
    mut file: &[u8],
    info: &Info<'_>,
    picture: &mut Picture<'_>,
) -> Result<()> {
    let mut decoder = Box::new(StreamingDecoder::new());
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let (stride, mut rows_left) = (info.raw_row_length(), info.height as usize);
    let room =
        (HISTORY + ROWS * stride + SPARE).min(rows_left.saturating_mul(stride)) + 2 * HEADROOM;
    let (mut window, mut region, mut used) = (vec![0; room], UnfilterRegion::default(), 0);
    let mut above = vec![[0; 4]; info.width as usize];

    for calls in 1.. {
        if window.len() - region.filled < HEADROOM && rows_left > 0 {
            let gone = used.min(region.available);
            window.copy_within(gone..region.filled, 0);
            used -= gone;
            region =
                UnfilterRegion { available: region.available - gone, filled: region.filled - gone };
        }
        if file.is_empty() {
            if rows_left > 0 {
                return Err(cut_off("the PNG ends before its last row"));
            }
            ctx.warn(END_IS_CUT_OFF);
            break;
        }
        // After the last row it only reaches the checksum of the last data chunk.
        let mut target = (rows_left > 0).then(|| region.as_buf(&mut window));
        let (taken, event) =
            decoder.update(&file[..file.len().min(SIP)], target.as_mut()).map_err(explain)?;
        file = &file[taken..];

        while let rows @ 1.. = rows_left.min(ROWS)
            && let Some(stored) = window[..region.filled].get(used..used + rows * stride)
        {
            if let Some(filter) = stored.iter().step_by(stride).find(|&&filter| filter > PAETH) {
                return Err(Error::malformed(format_args!("bad PNG: {filter} is no filter type")));
            }
            kernel.unfilter(
                stored,
                &mut above,
                picture.rows_mut(rows as u32).await?.as_chunks_mut().0,
            );
            picture.rows_done(rows as u32).await;
            (used, rows_left) = (used + stored.len(), rows_left - rows);
        }
        match event {
            Decoded::ImageDataFlushed if rows_left > 0 => return Err(cut_off("rows are missing")),
            Decoded::ImageDataFlushed => break,
            _ if calls % CALLS_BETWEEN_CHECKPOINTS == 0 => ctx.checkpoint().await,
            _ => {}
        }
    }
    Ok(())
}
