//! Makes the next mip level of a texture of any uncompressed format and kind, with a box filter.

use hitchless_core::{LoadContext, TextureDesc, TextureFormat, TextureKind};

use super::texels;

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
fn add_row(
    format: TextureFormat,
    is_weighted: bool,
    row: &[u8],
    weight: f32,
    sums: &mut [[f32; 4]],
) {
    for (sum, texel) in sums.iter_mut().zip(row.chunks_exact(format.block_bytes() as usize)) {
        let [r, g, b, alpha] = texels::get_linear(format, texel);
        let cover = if is_weighted { weight * (alpha + LEAST_WEIGHT) } else { weight };
        let weighted = [cover * r, cover * g, cover * b, weight * alpha];
        sum.iter_mut().zip(weighted).for_each(|(sum, value)| *sum += value);
    }
}

fn store(format: TextureFormat, is_weighted: bool, mut texel: [f32; 4], out: &mut [u8]) {
    let cover = if is_weighted { texel[3] + LEAST_WEIGHT } else { 1.0 };
    for value in &mut texel[..3] {
        *value /= cover;
        if format == TextureFormat::Rgba8Srgb {
            *value = texels::to_srgb(*value);
        }
    }
    texels::set(format, texel, out);
}

/// Fills `below` with level 1 of a texture whose level 0 is `above`.
pub(super) async fn shrink(
    ctx: &LoadContext,
    desc: &TextureDesc,
    is_weighted: bool,
    above: &[u8],
    below: &mut [u8],
) {
    let (format, texel_bytes) = (desc.format, desc.format.block_bytes() as usize);
    let (width, height) = (desc.width as usize, desc.height as usize);
    let (next_width, next_height) = ((width / 2).max(1), (height / 2).max(1));
    let mut sums = vec![[0.0; 4]; width];
    for (index, out) in below.chunks_mut(next_width * texel_bytes).enumerate() {
        let (layer, y) = (index / next_height, index % next_height);
        let layers: Vec<_> = match desc.kind {
            TextureKind::Volume => taps(layer, desc.layers as usize).collect(),
            _ => vec![(layer, 1.0)],
        };
        sums.fill([0.0; 4]);
        for (layer, of_layer) in layers {
            for (y, of_row) in taps(y, height) {
                let row = &above[(layer * height + y) * width * texel_bytes..];
                add_row(
                    format,
                    is_weighted,
                    &row[..width * texel_bytes],
                    of_layer * of_row,
                    &mut sums,
                );
            }
        }
        for (x, out) in out.chunks_mut(texel_bytes).enumerate() {
            let mut texel = [0.0; 4];
            for (x, weight) in taps(x, width) {
                texel.iter_mut().zip(sums[x]).for_each(|(value, sum)| *value += weight * sum);
            }
            store(format, is_weighted, texel, out);
        }
        ctx.checkpoint().await;
    }
}
