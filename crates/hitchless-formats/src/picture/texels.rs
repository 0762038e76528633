//! Reads and writes single texels of the uncompressed formats, as floats.

use std::sync::LazyLock;

use half::f16;
use hitchless_core::TextureFormat;

pub(crate) fn to_light(srgb: f32) -> f32 {
    if srgb <= 0.04045 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
}

pub(super) fn to_srgb(light: f32) -> f32 {
    if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 }
}

/// Light that is too bright for a half float is clamped, and what is no number is dark.
pub(super) fn to_half(value: f32) -> [u8; 2] {
    let finite = if value.is_nan() { 0.0 } else { value.clamp(-65504.0, 65504.0) };
    f16::from_f32(finite).to_le_bytes()
}

pub(super) fn is_half(format: TextureFormat) -> bool {
    matches!(format, TextureFormat::R16Float | TextureFormat::Rgba16Float)
}

/// The values in `texel` as they are stored, so sRGB is not undone. Whole numbers go from 0 to 1.
pub(super) fn get(format: TextureFormat, texel: &[u8]) -> [f32; 4] {
    let mut values = [0.0, 0.0, 0.0, 1.0];
    let pairs = values.iter_mut().zip(texel.as_chunks().0);
    if is_half(format) {
        pairs.for_each(|(value, &bytes)| *value = f16::from_le_bytes(bytes).to_f32());
    } else if format == TextureFormat::Rgba16 {
        pairs.for_each(|(value, &bytes)| *value = f32::from(u16::from_le_bytes(bytes)) / 65535.0);
    } else {
        values.iter_mut().zip(texel).for_each(|(value, &byte)| *value = f32::from(byte) / 255.0);
    }
    values
}

/// Like [`get`], but gives sRGB as light.
pub(super) fn get_linear(format: TextureFormat, texel: &[u8]) -> [f32; 4] {
    static LIGHT: LazyLock<[f32; 256]> =
        LazyLock::new(|| std::array::from_fn(|code| to_light(code as f32 / 255.0)));
    let (TextureFormat::Rgba8Srgb, &[r, g, b, alpha]) = (format, texel) else {
        return get(format, texel);
    };
    let light = &*LIGHT;
    let [r, g, b] = [r, g, b].map(|code| light[usize::from(code)]);
    [r, g, b, f32::from(alpha) / 255.0]
}

/// The reverse of [`get`]. It writes as many values as `texel` has room for.
pub(super) fn set(format: TextureFormat, values: [f32; 4], texel: &mut [u8]) {
    let pairs = texel.as_chunks_mut().0.iter_mut().zip(values);
    if is_half(format) {
        pairs.for_each(|(bytes, value)| *bytes = to_half(value));
    } else if format == TextureFormat::Rgba16 {
        pairs.for_each(|(bytes, value)| *bytes = ((65535.0 * value + 0.5) as u16).to_le_bytes());
    } else {
        texel.iter_mut().zip(values).for_each(|(byte, value)| *byte = (255.0 * value + 0.5) as u8);
    }
}

/// Divides colour by alpha. Light that has no alpha, such as a flame's, is kept.
pub(super) fn straighten([r, g, b, alpha]: [f32; 4], is_srgb_light: bool) -> [f32; 4] {
    let divide = |part: f32| match alpha > 0.0 && alpha < 1.0 {
        true if is_srgb_light => to_srgb(to_light(part) / alpha),
        true => part / alpha,
        false => part,
    };
    [divide(r), divide(g), divide(b), alpha]
}
