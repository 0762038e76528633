//! Rocks, houses, and the small things.

use std::f32::consts::{PI, TAU};
use std::io;

use glam::Vec3;
use serde_json::json;

use super::Files;
use super::model::Model;
use super::paint::{noise, ramp, random, surface};

fn tint(seed: u32) -> Vec3 {
    Vec3::from([0, 1, 2].map(|channel| random(3 * seed + channel)))
}

/// A bumpy ball with `segments` quads around it.
pub(super) fn rock(seed: u32, side: usize, segments: u32) -> io::Result<Model> {
    let (columns, rows) = (segments + 1, segments / 2 + 1);
    let vertex = |index: u32| {
        let (u, v) = (
            (index % columns) as f32 / segments as f32,
            (index / columns) as f32 / (rows - 1) as f32,
        );
        let ((ring, y), (sin, cos)) = ((v * PI).sin_cos(), (u * TAU).sin_cos());
        let (radius, x, z) = (0.85 + 0.4 * ring * noise(seed, 6, u, v), ring * sin, ring * cos);
        [x * radius, y * radius, z * radius, x, y, z, u, v, 1.0, 1.0, 1.0]
    };
    let corners = (0..columns * (rows - 1)).filter(|index| index % columns < segments);
    let color = 0.62 + 0.14 * tint(seed);
    let pictures = surface(side, |u, v| {
        let height = 0.75 * noise(seed, 16, u, v) + 0.25 * noise(seed, 96, u, v);
        (color * (0.55 + 0.45 * height), height)
    })?;
    Ok(Model {
        vertices: (0..columns * rows).map(vertex).collect(),
        indices: corners
            .flat_map(|i| [i, i + columns, i + 1, i + 1, i + columns, i + columns + 1])
            .collect(),
        pictures: Some(pictures),
        ..Model::new(0.8)
    })
}

/// Its texture has the roof in its top quarter and a wall below.
pub(super) fn house(seed: u32, side: usize) -> io::Result<Model> {
    let (plaster, tiles) =
        (0.7 + 0.28 * tint(seed + 20), Vec3::new(0.6, 0.27, 0.18) + 0.16 * tint(seed + 40));
    let pictures = surface(side, |u, v| {
        let grain = noise(seed, 200, u, v);
        if v < 0.25 {
            let row = (v * 40.0).fract();
            return (tiles * (0.7 + 0.25 * row + 0.1 * grain), 0.2 * row);
        }
        let (x, y) = (((u * 3.0).fract() - 0.5).abs(), (((v - 0.25) * 4.0).fract() - 0.5).abs());
        let wall = ramp(0.2, 0.24, x.max(y * 0.85)).max(ramp(0.78, 0.79, v));
        (
            Vec3::new(0.12, 0.2, 0.3).lerp(plaster * (0.92 + 0.08 * grain), wall),
            0.3 * wall + 0.03 * grain,
        )
    })?;
    let walls = Model::new(0.9).turned(4, &[[4.5, -3.0, 1.0], [4.5, 6.0, 0.26]], [1.0; 3]);
    Ok(Model {
        pictures: Some(pictures),
        ..walls.turned(4, &[[5.3, 5.8, 0.24], [0.0, 9.5, 0.0]], [1.0; 3])
    })
}

pub(super) fn small() -> Files {
    let flat = |outline: &[[f32; 2]]| {
        outline.iter().map(|&[radius, y]| [radius, y, 0.0]).collect::<Vec<_>>()
    };
    let tree = Model::new(1.0)
        .turned(4, &flat(&[[0.4, -1.0], [0.3, 2.0]]), [0.15, 0.08, 0.04])
        .turned(6, &flat(&[[2.4, 1.6], [1.0, 4.2], [1.8, 4.0], [0.0, 8.0]]), [0.04, 0.17, 0.05]);
    let mut crystal = Model::new(0.2).turned(
        6,
        &flat(&[[0.0, -1.6], [0.8, -0.3], [0.8, 0.5], [0.0, 1.6]]),
        [0.1, 0.6, 0.9],
    );
    crystal.material["emissiveFactor"] = json!([0.03, 0.3, 0.5]);
    let mut sea =
        Model::new(0.25).turned(16, &flat(&[[4000.0, 0.0], [300.0, 0.0], [0.0, 0.0]]), [1.0; 3]);
    sea.material["pbrMetallicRoughness"]["baseColorFactor"] = json!([0.02, 0.17, 0.3, 1.0]);
    let pillar = Model::new(0.6).turned(
        10,
        &flat(&[[1.3, 0.0], [1.3, 0.6], [0.9, 0.8], [0.8, 5.0], [1.3, 5.4], [0.0, 5.4]]),
        [0.5, 0.45, 0.38],
    );
    let floor = Model::new(0.45).turned(
        32,
        &flat(&[[90.0, -0.8], [17.0, -0.8], [17.0, 0.0], [3.0, 0.0], [3.0, 0.8], [0.0, 0.8]]),
        [0.16, 0.15, 0.17],
    );
    let all =
        [("tree", tree), ("crystal", crystal), ("sea", sea), ("pillar", pillar), ("floor", floor)];
    all.into_iter().flat_map(|(name, model)| model.save(&format!("models/{name}.glb"))).collect()
}
