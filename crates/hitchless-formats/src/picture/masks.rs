//! Texels whose channels are fields of bits, of any widths.

use hitchless_core::TextureFormat;

use super::texels;

#[derive(Clone, Copy)]
pub(super) struct Masks {
    /// The size of a texel, which is a little-endian number.
    pub(super) bytes: usize,
    /// For red, green, blue and alpha; 0 for one that is not stored.
    pub(super) channels: [u32; 4],
}

impl Masks {
    pub(super) fn has_more_than_8_bits(self) -> bool {
        self.channels.iter().any(|mask| mask.count_ones() > 8)
    }

    pub(super) fn unpack(self, stored: &[u8], to: TextureFormat, out: &mut [u8]) {
        for (stored, out) in
            stored.chunks(self.bytes).zip(out.chunks_mut(to.block_bytes() as usize))
        {
            let bits = stored.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
            let value = |channel: usize| match self.channels[channel] {
                0 => f32::from(channel == 3),
                mask => (bits & mask) as f32 / mask as f32,
            };
            texels::set(to, std::array::from_fn(value), out);
        }
    }
}
