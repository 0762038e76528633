//! Makes the next mip level of a texture of any uncompressed format and kind, with a box filter.

use std::sync::LazyLock;

use half::f16;
use hitchless_core::{LoadContext, TextureDesc, TextureFormat, TextureKind};

static LIGHT: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|code| match code as f32 / 255.0 {
        dark if dark <= 0.04045 => dark / 12.92,
        other => ((other + 0.055) / 1.055).powf(2.4),
    })
});

/// Keeps the colour of an area that is wholly transparent.
const LEAST_WEIGHT: f32 = 1e-4;

/// The texels along a side of `len` that make texel `index` of the next level, with their weights.
fn taps(index: usize, len: usize) -> impl Iterator<Item = (usize, f32)> {
    let (half, at, whole) = ((len / 2) as f32, index as f32, len as f32);
    let (count, weights) = match len {
        1 => (1, [1.0; 3]),
        _ if len.is_multiple_of(2) => (2, [0.5; 3]),
        _ => (3, [(half - at) / whole, half / whole, (at + 1.0) / whole]),
    };
    (2 * index..).zip(weights).take(count)
}

/// Adds a row of texels to `sums`. sRGB is added as light, and weighted by alpha if `is_weighted`.
fn add_row(format: TextureFormat, is_weighted: bool, row: &[u8], weight: f32, sums: &mut [f32]) {
    match format {
        TextureFormat::Rgba8Srgb => {
            let light = &*LIGHT;
            for (sum, &[r, g, b, a]) in
                sums.as_chunks_mut::<4>().0.iter_mut().zip(row.as_chunks().0)
            {
                let alpha = (f32::from(a) / 255.0).max(LEAST_WEIGHT);
                let cover = if is_weighted { alpha } else { 1.0 };
                let [r, g, b] = [r, g, b].map(|code| cover * light[usize::from(code)]);
                sum.iter_mut()
                    .zip([r, g, b, alpha])
                    .for_each(|(sum, value)| *sum += weight * value);
            }
        }
        TextureFormat::R16Float | TextureFormat::Rgba16Float => {
            let values = row.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32());
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
        }
        _ => sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += weight * f32::from(value)),
    }
}

fn store(format: TextureFormat, is_weighted: bool, texel: [f32; 4], out: &mut [u8]) {
    match format {
        TextureFormat::Rgba8Srgb => {
            let cover = if is_weighted { texel[3] } else { 1.0 };
            let code = |light: f32| match light / cover {
                dark if dark <= 0.003_130_8 => dark * 12.92,
                other => 1.055 * other.powf(1.0 / 2.4) - 0.055,
            };
            let values = [code(texel[0]), code(texel[1]), code(texel[2]), texel[3]];
            out.copy_from_slice(&values.map(|value| (255.0 * value + 0.5) as u8));
        }
        TextureFormat::R16Float | TextureFormat::Rgba16Float => {
            out.as_chunks_mut().0.iter_mut().zip(texel).for_each(|(out, v)| *out = to_half(v));
        }
        _ => out.iter_mut().zip(texel).for_each(|(out, value)| *out = (value + 0.5) as u8),
    }
}

/// Fills `below` with level 1 of a texture whose level 0 is `above`.
pub(super) async fn shrink(
    ctx: &LoadContext,
    desc: &TextureDesc,
    alpha_is_coverage: bool,
    above: &[u8],
    below: &mut [u8],
) {
    let (format, texel_bytes) = (desc.format, desc.format.block_bytes() as usize);
    let is_half = matches!(format, TextureFormat::R16Float | TextureFormat::Rgba16Float);
    let channels = if is_half { texel_bytes / 2 } else { texel_bytes };
    let (width, height) = (desc.width as usize, desc.height as usize);
    let (next_width, next_height) = ((width / 2).max(1), (height / 2).max(1));
    let mut sums = vec![0.0; width * channels];
    for (index, out) in below.chunks_mut(next_width * texel_bytes).enumerate() {
        let (layer, y) = (index / next_height, index % next_height);
        let layers: Vec<_> = match desc.kind {
            TextureKind::Volume => taps(layer, desc.layers as usize).collect(),
            _ => vec![(layer, 1.0)],
        };
        sums.fill(0.0);
        for (layer, of_layer) in layers {
            for (y, of_row) in taps(y, height) {
                let row = &above[(layer * height + y) * width * texel_bytes..];
                add_row(
                    format,
                    alpha_is_coverage,
                    &row[..width * texel_bytes],
                    of_layer * of_row,
                    &mut sums,
                );
            }
        }
        for (x, out) in out.chunks_mut(texel_bytes).enumerate() {
            let mut texel = [0.0; 4];
            for (x, weight) in taps(x, width) {
                let sums = &sums[x * channels..][..channels];
                texel.iter_mut().zip(sums).for_each(|(value, sum)| *value += weight * sum);
            }
            store(format, alpha_is_coverage, texel, out);
        }
        ctx.checkpoint().await;
    }
}

/// Light that is too bright for a half float is clamped, and what is no number is dark.
pub(super) fn to_half(value: f32) -> [u8; 2] {
    let finite = if value.is_nan() { 0.0 } else { value.clamp(-65504.0, 65504.0) };
    half::f16::from_f32(finite).to_le_bytes()
}
