//! What the samples of a TIFF's pixel mean.

use tiff::tags::SampleFormat;

use crate::picture::texels;

pub(super) enum Colour {
    WhiteIsZero,
    BlackIsZero,
    Rgb,
    /// All the reds, then the greens, then the blues.
    Palette(Vec<u16>),
    Cmyk,
    YCbCr,
}

impl Colour {
    /// The number of samples before the extra ones.
    pub(super) fn samples(&self) -> usize {
        match self {
            Self::WhiteIsZero | Self::BlackIsZero | Self::Palette(_) => 1,
            Self::Rgb | Self::YCbCr => 3,
            Self::Cmyk => 4,
        }
    }

    /// `samples` are the pixel's own and then alpha, each from 0 to 1.
    pub(super) fn rgba(&self, samples: [f32; 5], is_premultiplied: bool) -> [f32; 4] {
        let [first, second, third, fourth, _] = samples;
        let [r, g, b] = match self {
            Self::WhiteIsZero => [1.0 - first; 3],
            Self::BlackIsZero => [first; 3],
            Self::Rgb => [first, second, third],
            Self::Palette(all) => {
                let len = all.len() / 3;
                let index = (first * (len - 1) as f32 + 0.5) as usize;
                [0, len, 2 * len].map(|start| f32::from(all[start + index]) / 65535.0)
            }
            Self::Cmyk => [first, second, third].map(|ink| (1.0 - ink) * (1.0 - fourth)),
            Self::YCbCr => {
                let (blue, red) = (second - 128.0 / 255.0, third - 128.0 / 255.0);
                [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue]
                    .map(|it| first + it)
            }
        };
        let values = [r, g, b, samples[self.samples()]];
        if is_premultiplied { texels::straighten(values, false) } else { values }
    }
}

/// Reads sample `index` of a row, in the machine's byte order.
pub(super) type ReadSample = fn(&[u8], usize) -> f32;

/// Whole numbers go up to 1. Signed ones, as in maps of elevation, go from -1.
pub(super) fn sample_reader(format: SampleFormat, bits: u8) -> Option<ReadSample> {
    fn at<const N: usize>(row: &[u8], index: usize) -> [u8; N] {
        row.as_chunks().0[index]
    }
    fn packed<const BITS: usize>(row: &[u8], index: usize) -> f32 {
        let most = (1 << BITS) - 1;
        f32::from(row[index * BITS / 8] >> (8 - BITS - index * BITS % 8) & most) / f32::from(most)
    }
    use SampleFormat::{IEEEFP, Int, Uint};
    Some(match (format, bits) {
        (Uint, 1) => packed::<1>,
        (Uint, 2) => packed::<2>,
        (Uint, 4) => packed::<4>,
        (Uint, 8) => |row, index| f32::from(row[index]) / 255.0,
        (Uint, 16) => |row, index| f32::from(u16::from_ne_bytes(at(row, index))) / 65535.0,
        (Uint, 32) => |row, index| u32::from_ne_bytes(at(row, index)) as f32 / u32::MAX as f32,
        (Int, 16) => |row, index| f32::from(i16::from_ne_bytes(at(row, index))) / 32767.0,
        (Int, 8) => |row, index| f32::from(row[index].cast_signed()) / 127.0,
        (Int, 32) => |row, index| i32::from_ne_bytes(at(row, index)) as f32 / i32::MAX as f32,
        (IEEEFP, 16) => |row, index| half::f16::from_ne_bytes(at(row, index)).to_f32(),
        (IEEEFP, 32) => |row, index| f32::from_ne_bytes(at(row, index)),
        (IEEEFP, 64) => |row, index| f64::from_ne_bytes(at(row, index)) as f32,
        _ => return None,
    })
}
