//! Generates sample content: rocks with large textures, as GLB and glTF, PNG and JPEG.

use std::f32::consts::{PI, TAU};
use std::fs;
use std::io;
use std::path::Path;

use serde_json::json;

use crate::glb::glb;

const ROCKS: u32 = 6;
const SIDE: usize = 2048;
/// Quads around a rock, and twice those from pole to pole.
const SEGMENTS: u32 = 192;

/// Writes the files into `root`, and returns the paths of the models.
pub(crate) fn generate(root: &Path) -> io::Result<Vec<String>> {
    fs::create_dir_all(root)?;
    if fs::read_dir(root)?.next().is_some() {
        return Err(io::Error::other("the folder is not empty, and nothing is overwritten"));
    }
    std::thread::scope(|scope| {
        let rocks: Vec<_> = (0..ROCKS).map(|seed| scope.spawn(move || rock(root, seed))).collect();
        rocks
            .into_iter()
            .map(|rock| rock.join().map_err(|_| io::Error::other("it panicked"))?)
            .collect()
    })
}

/// Smooth noise from 0 to 1 that repeats every `cells` along both axes of the unit square.
fn noise(seed: u32, cells: u32, u: f32, v: f32) -> f32 {
    let corner = |x: u32, y: u32| {
        let mixed = ((x % cells) + (y % cells) * 4099 + seed * 7919).wrapping_mul(0x9e37_79b1);
        ((mixed ^ (mixed >> 15)).wrapping_mul(0x85eb_ca6b) >> 8) as f32 / 16_777_216.0
    };
    let [(x, s), (y, t)] = [u, v].map(|at| {
        let (cell, part) = ((at * cells as f32) as u32, at * cells as f32);
        let part = part - cell as f32;
        (cell, part * part * (3.0 - 2.0 * part))
    });
    let row = |y| corner(x, y) + (corner(x + 1, y) - corner(x, y)) * s;
    row(y) + (row(y + 1) - row(y)) * t
}

/// The colour as a JPEG and the normal map as a PNG.
fn pictures(seed: u32) -> io::Result<[Vec<u8>; 2]> {
    let height = |index: usize| {
        let (u, v) = ((index % SIDE) as f32 / SIDE as f32, (index / SIDE) as f32 / SIDE as f32);
        0.7 * noise(seed, 16, u, v) + 0.3 * noise(seed, 128, u, v)
    };
    let heights: Vec<f32> = (0..SIDE * SIDE).map(height).collect();
    let tint = [0, 1, 2].map(|channel| 150.0 + 80.0 * noise(seed + channel, 1, 0.0, 0.0));
    let color: Vec<u8> =
        heights.iter().flat_map(|h| tint.map(|c| (c * (0.4 + 0.6 * h)) as u8)).collect();
    let normal = |index: usize| {
        let slope = |step: usize| 16.0 * (heights[(index + step) % heights.len()] - heights[index]);
        let (x, y) = (-slope(1), slope(SIDE));
        [x, y, 1.0].map(|part| (127.5 + 127.5 * part / (x * x + y * y + 1.0).sqrt()) as u8)
    };
    let normals: Vec<u8> = (0..heights.len()).flat_map(normal).collect();

    let (mut jpeg, mut png) = (Vec::new(), Vec::new());
    jpeg_encoder::Encoder::new(&mut jpeg, 90)
        .encode(&color, SIDE as u16, SIDE as u16, jpeg_encoder::ColorType::Rgb)
        .map_err(io::Error::other)?;
    let mut encoder = png::Encoder::new(&mut png, SIDE as u32, SIDE as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.write_header()?.write_image_data(&normals)?;
    Ok([jpeg, png])
}

/// A bumpy ball: position, normal and texture coordinates of each vertex, and the indices.
fn ball(seed: u32) -> (Vec<[f32; 8]>, Vec<u32>) {
    let (columns, rows) = (SEGMENTS + 1, SEGMENTS / 2 + 1);
    let vertex = |index: u32| {
        let (u, v) = (
            (index % columns) as f32 / SEGMENTS as f32,
            (index / columns) as f32 / (rows - 1) as f32,
        );
        let ((ring, y), (sin, cos)) = ((v * PI).sin_cos(), (u * TAU).sin_cos());
        let radius = 1.0 + 0.2 * ring * noise(seed, 6, u, v);
        let (x, z) = (ring * sin, ring * cos);
        [x * radius, y * radius, z * radius, x, y, z, u, v]
    };
    let corners = (0..columns * (rows - 1)).filter(|index| index % columns < SEGMENTS);
    let indices =
        corners.flat_map(|i| [i, i + columns, i + 1, i + 1, i + columns, i + columns + 1]);
    ((0..columns * rows).map(vertex).collect(), indices.collect())
}

/// Even rocks are one GLB each; odd ones a glTF with its buffer and pictures beside it.
fn rock(root: &Path, seed: u32) -> io::Result<String> {
    let (name, packed) = (format!("rock-{seed}"), seed.is_multiple_of(2));
    let (vertices, indices) = ball(seed);
    let (mut binary, mut views) = (Vec::new(), Vec::new());
    let mut view = |bytes: &[u8]| {
        views.push(json!({"buffer": 0, "byteOffset": binary.len(), "byteLength": bytes.len()}));
        binary.extend_from_slice(bytes);
        binary.resize(binary.len().next_multiple_of(4), 0);
        views.len() - 1
    };
    view(bytemuck::cast_slice(&vertices));
    view(bytemuck::cast_slice(&indices));
    let mut images = Vec::new();
    let kinds = [("color.jpg", "image/jpeg"), ("normal.png", "image/png")];
    for (bytes, (ending, mime_type)) in pictures(seed)?.iter().zip(kinds) {
        if packed {
            images.push(json!({"bufferView": view(bytes), "mimeType": mime_type}));
        } else {
            images.push(json!({"uri": format!("{name}-{ending}")}));
            fs::write(root.join(format!("{name}-{ending}")), bytes)?;
        }
    }
    views[0]["byteStride"] = 32.into();

    let floats = |offset: u32, kind: &str| json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": vertices.len(), "type": kind});
    let bound = |pick: fn(f32, f32) -> f32| {
        [0, 1, 2].map(|axis| vertices.iter().map(|v| v[axis]).fold(0.0, pick))
    };
    let mut gltf = json!({
        "asset": {"version": "2.0", "generator": "hitchless sample"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": name, "mesh": 0}],
        "meshes": [{"name": name, "primitives": [
            {"attributes": {"POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2}, "indices": 3, "material": 0},
        ]}],
        "materials": [{
            "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0},
            "normalTexture": {"index": 1},
        }],
        "textures": [{"source": 0}, {"source": 1}],
        "images": images,
        "accessors": [
            floats(0, "VEC3"), floats(12, "VEC3"), floats(24, "VEC2"),
            {"bufferView": 1, "componentType": 5125, "count": indices.len(), "type": "SCALAR"},
        ],
        "bufferViews": views,
        "buffers": [{"byteLength": binary.len()}],
    });
    gltf["accessors"][0]["min"] = json!(bound(f32::min));
    gltf["accessors"][0]["max"] = json!(bound(f32::max));

    let (path, bytes) = if packed {
        (format!("{name}.glb"), glb(gltf.to_string(), &binary))
    } else {
        gltf["buffers"][0]["uri"] = format!("{name}.bin").into();
        fs::write(root.join(format!("{name}.bin")), &binary)?;
        (format!("{name}.gltf"), serde_json::to_vec_pretty(&gltf)?)
    };
    fs::write(root.join(&path), bytes)?;
    Ok(path)
}
