//! Encodes a picture as blocks of 4 x 4 texels that also compress well.
//!
//! Where it costs little, a block is replaced by a near one, or takes half of that one's bytes, which LZ4
//! then stores as a reference. Each chunk is done by itself, so an edit changes only the chunks it touches.

use basisu::fastenc::bc7f;
use hitchless::pack_format::{Family, LARGEST_CHUNK};
use hitchless::{BlockFormat, ColorSpace, Result, TextureDesc, TextureFormat};
use rayon::prelude::*;

pub(super) type Block = [u8; 16];
/// The RGBA of a block, row after row.
pub(super) type Texels = [[u8; 4]; 16];

const BLOCKS_IN_A_CHUNK: usize = LARGEST_CHUNK / size_of::<Block>();
/// How many of the blocks before one are tried, besides the three above it.
const NEAR: usize = 8;
/// The bytes that LZ4 takes for a reference.
const REFERENCE_BYTES: u32 = 3;

pub(super) struct Encoded {
    pub(super) desc: TextureDesc,
    pub(super) bytes: Vec<u8>,
    /// Of the top level.
    pub(super) psnr: f64,
}

pub(super) fn is_opaque(texels: &[u8]) -> bool {
    texels.as_chunks::<4>().0.iter().all(|texel| texel[3] == 255)
}

/// `texels` are RGBA8. `tolerance` is the squared error that a block may gain for each byte saved.
pub(super) fn encode(
    source: &TextureDesc,
    texels: &[u8],
    family: Family,
    tolerance: u32,
) -> Result<Encoded> {
    let space = if source.format == TextureFormat::Rgba8Srgb {
        ColorSpace::Srgb
    } else {
        ColorSpace::Linear
    };
    let mut desc = *source;
    let format = if family == Family::Astc { BlockFormat::Astc(4, 4) } else { BlockFormat::Bc7 };
    desc.format = TextureFormat::Blocks(format, space);

    let block_count = |level: u32| desc.level_range(level).len() / size_of::<Block>();
    let starts = |level: u32| {
        (0..block_count(level)).step_by(BLOCKS_IN_A_CHUNK).map(move |first| (level, first))
    };
    let chunks: Vec<(u32, usize)> = (0..desc.levels).flat_map(starts).collect();
    let encode_chunk = |&(level, first): &(u32, usize)| {
        let (width, height) = source.level_size(level);
        let level_texels = texels[source.level_range(level)].as_chunks().0;
        let numbers = first..block_count(level).min(first + BLOCKS_IN_A_CHUNK);
        let wanted: Vec<Texels> =
            numbers.map(|block| gather(level_texels, [width, height], block)).collect();
        let mut chunk = match family {
            Family::Astc => astc(&wanted, space)?,
            Family::Any | Family::Bc => bc7(&wanted),
        };
        if tolerance > 0 {
            chunk.borrow(&wanted, width.div_ceil(4) as usize, tolerance, family != Family::Astc);
        }
        let errors =
            chunk.decoded.iter().zip(&wanted).map(|(got, wanted)| u64::from(error(got, wanted)));
        Ok((chunk.blocks, if level == 0 { errors.sum::<u64>() } else { 0 }))
    };
    let encoded = chunks.par_iter().map(encode_chunk).collect::<Result<Vec<_>>>()?;

    let top = &texels[source.level_range(0)];
    let samples = top.len() / 4 * if is_opaque(top) { 3 } else { 4 };
    let mean_error = encoded.iter().map(|(_, error)| error).sum::<u64>() as f64 / samples as f64;
    let psnr = (10.0 * (255.0 * 255.0 / mean_error).log10()).min(99.0);
    Ok(Encoded {
        desc,
        bytes: encoded.into_iter().flat_map(|(blocks, _)| blocks.into_flattened()).collect(),
        psnr,
    })
}

/// The texels of a block. Past the level's edge, the edge is repeated.
fn gather(texels: &[[u8; 4]], size: [u32; 2], block: usize) -> Texels {
    let [width, height] = size.map(|side| side as usize);
    let (left, top) = (block % width.div_ceil(4) * 4, block / width.div_ceil(4) * 4);
    std::array::from_fn(|at| {
        texels[(top + at / 4).min(height - 1) * width + (left + at % 4).min(width - 1)]
    })
}

fn error(got: &Texels, wanted: &Texels) -> u32 {
    let pairs = got.as_flattened().iter().zip(wanted.as_flattened());
    pairs.map(|(&got, &wanted)| u32::from(got.abs_diff(wanted)).pow(2)).sum()
}

/// Blocks that follow each other, and what a GPU makes of each.
pub(super) struct Chunk {
    pub(super) blocks: Vec<Block>,
    pub(super) decoded: Vec<Texels>,
}

fn decode_bc7(block: &Block) -> Texels {
    let mut texels = [[0; 4]; 16];
    bcdec_rs::bc7(block, texels.as_flattened_mut(), 16);
    texels
}

fn bc7(wanted: &[Texels]) -> Chunk {
    let mut blocks = Vec::with_capacity(wanted.len());
    for run in wanted.chunk_by(|one, next| one == next) {
        let mut block = [0; 16];
        bc7f::fast_pack_bc7_auto_rgba(
            &mut block,
            &run[0],
            bc7f::flags::DEFAULT_PARTIALLY_ANALYTICAL,
        );
        blocks.extend(run.iter().map(|_| block));
    }
    Chunk { decoded: blocks.iter().map(decode_bc7).collect(), blocks }
}

#[cfg(any(target_arch = "aarch64", target_arch = "x86_64"))]
use super::astc::encode as astc;

#[cfg(not(any(target_arch = "aarch64", target_arch = "x86_64")))]
fn astc(_: &[Texels], _: ColorSpace) -> Result<Chunk> {
    let cause = "ASTC can be encoded only on an x86-64 or ARM64 processor";
    Err(hitchless::Error::new(hitchless::ErrorKind::Unsupported, cause))
}

impl Chunk {
    /// Makes blocks repeat the bytes of near ones. `across` is the number of blocks in a row.
    fn borrow(&mut self, wanted: &[Texels], across: usize, tolerance: u32, is_bc7: bool) {
        const HIGH_HALF: u128 = u128::MAX << 64;
        for (index, wanted) in wanted.iter().enumerate() {
            let (own, own_error) =
                (u128::from_le_bytes(self.blocks[index]), error(&self.decoded[index], wanted));
            let must_be_opaque = is_opaque(self.decoded[index].as_flattened());
            let (mut best, mut least_cost) =
                ((own, self.decoded[index]), own_error + 16 * tolerance);
            let mut offer = |block: u128, decoded: Texels, own_bytes: u32| {
                let cost = error(&decoded, wanted) + (own_bytes + REFERENCE_BYTES) * tolerance;
                if cost < least_cost && (!must_be_opaque || is_opaque(decoded.as_flattened())) {
                    (best, least_cost) = ((block, decoded), cost);
                }
                least_cost
            };
            let distances = (1..=NEAR).chain([across, across - 1, across + 1]);
            let near =
                distances.filter(|&back| back > 0).filter_map(|back| index.checked_sub(back));
            let bits = |near: usize| u128::from_le_bytes(self.blocks[near]);
            let cost_so_far =
                near.clone().map(|near| offer(bits(near), self.decoded[near], 0)).last();
            let may_halves_pay = cost_so_far
                .is_some_and(|cost| cost > own_error + (8 + REFERENCE_BYTES) * tolerance);
            // In BC7 the lowest set bit is the mode, and the high half is mostly indices.
            let alike =
                near.map(bits).filter(|other| other.trailing_zeros() == own.trailing_zeros());
            for other in alike.filter(|_| is_bc7 && may_halves_pay) {
                let mixed = own & !HIGH_HALF | other & HIGH_HALF;
                offer(mixed, decode_bc7(&mixed.to_le_bytes()), 8);
            }
            (self.blocks[index], self.decoded[index]) = (best.0.to_le_bytes(), best.1);
        }
    }
}
