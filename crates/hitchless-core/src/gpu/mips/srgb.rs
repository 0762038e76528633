//! Tables between sRGB bytes and linear light.

use std::sync::LazyLock;

/// Light is kept in 16 bits. The way back looks up its top 13, which is fine enough to tell the
/// two darkest bytes apart.
pub(super) const LIGHT_SHIFT: u32 = 3;
const STEPS: usize = 1 << (16 - LIGHT_SHIFT);

pub(super) struct Tables {
    pub(super) to_light: [u32; 256],
    /// Three bytes longer than needed, so that a 4-byte gather at the last step stays inside.
    pub(super) to_byte: [u8; STEPS + 3],
}

pub(super) static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let light = |byte: f64| {
        let v = byte / 255.0;
        65535.0 * if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) }
    };
    let upper_edges: [f64; 255] = std::array::from_fn(|byte| light(byte as f64 + 0.5));
    Tables {
        to_light: std::array::from_fn(|byte| light(byte as f64).round() as u32),
        to_byte: std::array::from_fn(|step| {
            let middle = (step as f64 + 0.5) * f64::from(1 << LIGHT_SHIFT);
            upper_edges.partition_point(|&edge| edge < middle) as u8
        }),
    }
});

impl Tables {
    pub(super) fn light(&self, byte: u8) -> u32 {
        self.to_light[usize::from(byte)]
    }

    pub(super) fn byte(&self, light: u32) -> u8 {
        self.to_byte[(light >> LIGHT_SHIFT).min(STEPS as u32 - 1) as usize]
    }
}
