//! Noise, and pictures as PNG and JPEG.

use std::io;

use glam::Vec3;

/// From 0 to 1.
pub(super) fn random(seed: u32) -> f32 {
    let mixed = seed.wrapping_add(17).wrapping_mul(0x9e37_79b1);
    ((mixed ^ (mixed >> 15)).wrapping_mul(0x85eb_ca6b) >> 8) as f32 / 16_777_216.0
}

/// 0 up to `from`, 1 from `to`, and smooth between.
pub(super) fn ramp(from: f32, to: f32, at: f32) -> f32 {
    let part = ((at - from) / (to - from)).clamp(0.0, 1.0);
    part * part * (3.0 - 2.0 * part)
}

/// Smooth noise from 0 to 1 that repeats every `cells` along both axes of the unit square.
pub(super) fn noise(seed: u32, cells: u32, u: f32, v: f32) -> f32 {
    let corner = |x: u32, y: u32| random((x % cells) + (y % cells) * 4099 + seed * 7919);
    let [(x, s), (y, t)] = [u, v].map(|at| {
        let cell = (at * cells as f32) as u32;
        (cell, ramp(0.0, 1.0, at * cells as f32 - cell as f32))
    });
    let row = |y| corner(x, y) + (corner(x + 1, y) - corner(x, y)) * s;
    row(y) + (row(y + 1) - row(y)) * t
}

/// What `at` gives across the unit square, row after row.
pub(super) fn grid<T>(
    [width, height]: [usize; 2],
    at: impl Fn(f32, f32) -> T,
) -> impl Iterator<Item = T> {
    (0..width * height).map(move |index| {
        at((index % width) as f32 / width as f32, (index / width) as f32 / height as f32)
    })
}

fn bytes(colors: impl Iterator<Item = Vec3>) -> Vec<u8> {
    colors
        .map(|color| color.to_array().map(|part| (255.0 * part) as u8))
        .collect::<Vec<_>>()
        .into_flattened()
}

pub(super) fn jpeg(
    [width, height]: [usize; 2],
    colors: impl Iterator<Item = Vec3>,
) -> io::Result<Vec<u8>> {
    let mut file = Vec::new();
    let encoder = jpeg_encoder::Encoder::new(&mut file, 90);
    encoder
        .encode(&bytes(colors), width as u16, height as u16, jpeg_encoder::ColorType::Rgb)
        .map_err(io::Error::other)?;
    Ok(file)
}

pub(super) fn png_of(
    [width, height]: [usize; 2],
    kind: (png::ColorType, png::BitDepth),
    samples: &[u8],
) -> io::Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(kind.0);
    encoder.set_depth(kind.1);
    encoder.set_compression(png::Compression::Fast);
    encoder.write_header()?.write_image_data(samples)?;
    Ok(file)
}

pub(super) fn png(size: [usize; 2], colors: impl Iterator<Item = Vec3>) -> io::Result<Vec<u8>> {
    png_of(size, (png::ColorType::Rgb, png::BitDepth::Eight), &bytes(colors))
}

/// A JPEG of the colours and a PNG normal map of the heights that `at` gives.
pub(super) fn surface(
    side: usize,
    at: impl Fn(f32, f32) -> (Vec3, f32),
) -> io::Result<[Vec<u8>; 2]> {
    let texels: Vec<_> = grid([side; 2], at).collect();
    let normals = (0..texels.len()).map(|index| {
        let slope = |step: usize| {
            side as f32 / 64.0 * (texels[(index + step) % texels.len()].1 - texels[index].1)
        };
        Vec3::new(-slope(1), slope(side), 1.0).normalize() / 2.0 + 0.5
    });
    Ok([jpeg([side; 2], texels.iter().map(|texel| texel.0))?, png([side; 2], normals)?])
}
