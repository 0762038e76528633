//! Unpacks ETC2 and EAC, for a device that has neither.

use hitchless_core::{BlockFormat, TextureFormat};

use super::texels;

/// EAC's steps below its base value. Those above are one less, without the sign.
const STEPS: [[i32; 4]; 16] = [
    [3, 6, 9, 15],
    [3, 7, 10, 13],
    [2, 5, 8, 13],
    [2, 4, 6, 13],
    [3, 6, 8, 12],
    [3, 7, 9, 11],
    [4, 7, 8, 11],
    [3, 5, 8, 11],
    [2, 6, 8, 10],
    [2, 5, 8, 10],
    [2, 4, 8, 10],
    [2, 5, 7, 10],
    [3, 4, 7, 10],
    [1, 2, 3, 10],
    [4, 6, 8, 9],
    [3, 5, 7, 9],
];

/// Fills up to four rows of `width` texels from a row of blocks.
pub(super) fn unpack(
    blocks: BlockFormat,
    stored: &[u8],
    width: usize,
    to: TextureFormat,
    rows: &mut [u8],
) {
    let block_bytes = TextureFormat::Blocks(blocks, Default::default()).block_bytes() as usize;
    let texel_bytes = to.block_bytes() as usize;
    for (index, block) in stored.chunks(block_bytes).enumerate() {
        let values = decode(blocks, block);
        for (row, values) in rows.chunks_mut(width * texel_bytes).zip(values.chunks(4)) {
            for (texel, &values) in row.chunks_mut(texel_bytes).skip(4 * index).zip(values) {
                texels::set(to, values, texel);
            }
        }
    }
}

/// A block's texels, row after row.
fn decode(blocks: BlockFormat, block: &[u8]) -> [[f32; 4]; 16] {
    let decode_colour = match blocks {
        BlockFormat::Etc2Rgb => texture2ddecoder::decode_etc2_rgb_block,
        BlockFormat::Etc2RgbA1 => texture2ddecoder::decode_etc2_rgba1_block,
        BlockFormat::Etc2Rgba => texture2ddecoder::decode_etc2_rgba8_block,
        _ => {
            let is_signed =
                matches!(blocks, BlockFormat::EacR11Signed | BlockFormat::EacRg11Signed);
            let halves = block.as_chunks().0;
            let channel = |half: usize, texel: usize| {
                halves.get(half).map_or(0.0, |&half| eac_value(half, is_signed, texel))
            };
            return std::array::from_fn(|texel| [channel(0, texel), channel(1, texel), 0.0, 1.0]);
        }
    };
    let mut colours = [0; 16];
    decode_colour(block, &mut colours);
    colours.map(|colour| {
        let [b, g, r, a] = colour.to_le_bytes();
        [r, g, b, a].map(|byte| f32::from(byte) / 255.0)
    })
}

/// `texture2ddecoder` 0.1 reads EAC's indices in the wrong byte order, and keeps 8 of its 11 bits.
fn eac_value(block: [u8; 8], is_signed: bool, texel: usize) -> f32 {
    let by_columns = texel % 4 * 4 + texel / 4;
    let index = (u64::from_be_bytes(block) >> (45 - 3 * by_columns) & 7) as usize;
    let below = STEPS[usize::from(block[1] & 15)][index % 4];
    let step = if index < 4 { -below } else { below - 1 } * (8 * i32::from(block[1] >> 4)).max(1);
    if is_signed {
        (8 * i32::from(block[0] as i8).max(-127) + step).clamp(-1023, 1023) as f32 / 1023.0
    } else {
        (8 * i32::from(block[0]) + 4 + step).clamp(0, 2047) as f32 / 2047.0
    }
}
