//! Keeps an alpha-tested picture from thinning out with distance.
//!
//! Averaging pulls alpha towards the middle, so fewer and fewer texels pass the test. Each mip's alpha
//! is scaled until the same share passes as in the top level.

use hitchless::TextureDesc;

/// For each alpha, the share of the texels that have it or more.
fn shares_from(texels: &[u8]) -> [f64; 256] {
    let mut counts = [0_u64; 256];
    texels.as_chunks::<4>().0.iter().for_each(|texel| counts[usize::from(texel[3])] += 1);
    let all = (texels.len() / 4) as f64;
    std::array::from_fn(|alpha| counts[alpha..].iter().sum::<u64>() as f64 / all)
}

/// `texels` are RGBA8, and `cutoff` is the least alpha that is drawn.
pub(super) fn keep_coverage(desc: &TextureDesc, texels: &mut [u8], cutoff: u8) {
    let cutoff = usize::from(cutoff.max(1));
    let wanted = shares_from(&texels[desc.level_range(0)])[cutoff];
    for level in 1..desc.levels {
        let level = &mut texels[desc.level_range(level)];
        let shares = shares_from(level);
        // To a thousandth, so that a small edit seldom changes the scale, and with it every chunk.
        let miss = |alpha: usize| {
            (((shares[alpha] - wanted).abs() * 1000.0) as u32, alpha.abs_diff(cutoff))
        };
        let least_drawn = (1..256).min_by_key(|&alpha| miss(alpha)).unwrap_or(cutoff);
        for [.., alpha] in level.as_chunks_mut::<4>().0 {
            // What is opaque stays so, and the test falls midway between two values that are told apart.
            let scaled = (2 * usize::from(*alpha) + 1) * (2 * cutoff - 1) / (4 * least_drawn);
            if least_drawn != cutoff && (1..255).contains(alpha) {
                let side =
                    if usize::from(*alpha) < least_drawn { 0..=cutoff - 1 } else { cutoff..=255 };
                *alpha = scaled.clamp(*side.start(), *side.end()) as u8;
            }
        }
    }
}
