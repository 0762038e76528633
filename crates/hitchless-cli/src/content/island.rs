//! The island: its ground, its sky, and what stands on it.

use std::f32::consts::TAU;
use std::io;

use glam::{Vec2, Vec3};
use serde_json::{Value, json};

use super::Files;
use super::paint::{grid, noise, png, png_of, ramp, random};

pub(super) const DISTRICTS: u32 = 6;
/// As the island's scene file has them.
const SIZE: f32 = 480.0;
const PEAK: f32 = 80.0;
const SEA: f32 = 6.0;
const SAMPLES: usize = 97;

/// In metres, across the unit square.
fn height(u: f32, v: f32) -> f32 {
    let out = Vec2::new(u - 0.5, v - 0.5).length() * 2.0;
    let coast = 1.0 - ramp(0.6, 0.92, out + 0.2 * (noise(1, 7, u, v) - 0.5));
    let mountain = (1.0 - ramp(0.0, 0.42, out))
        * (36.0 + 22.0 * noise(2, 12, u, v) + 8.0 * noise(3, 30, u, v));
    coast * (9.0 + 5.0 * noise(4, 10, u, v)) + mountain
}

fn ground_at(at: Vec2) -> f32 {
    height(at.x / SIZE + 0.5, at.y / SIZE + 0.5)
}

pub(super) fn ground(side: usize) -> io::Result<Files> {
    let stretch = SAMPLES as f32 / (SAMPLES - 1) as f32;
    let heights = grid([SAMPLES; 2], |u, v| {
        ((height(u * stretch, v * stretch) / PEAK * 65535.0) as u16).to_be_bytes()
    });
    let colors = grid([side; 2], |u, v| {
        let (y, patches) = (height(u, v), noise(5, 60, u, v));
        let bands = [
            (SEA + 1.0, SEA + 2.5, [0.36, 0.54, 0.24]),
            (20.0, 32.0, [0.47, 0.44, 0.4]),
            (50.0, 56.0, [0.95, 0.96, 1.0]),
        ];
        let color = bands.iter().fold(Vec3::new(0.87, 0.8, 0.6), |below, &(from, to, color)| {
            below.lerp(color.into(), ramp(from, to, y + 0.12 * y * (patches - 0.5)))
        });
        color * (0.84 + 0.1 * patches + 0.06 * noise(6, 400, u, v))
    });
    let heightmap = png_of(
        [SAMPLES; 2],
        (png::ColorType::Grayscale, png::BitDepth::Sixteen),
        &heights.flatten().collect::<Vec<_>>(),
    )?;
    Ok(vec![
        ("textures/heights.png".into(), heightmap),
        ("textures/ground.png".into(), png([side; 2], colors)?),
    ])
}

pub(super) fn sky(side: usize) -> io::Result<Files> {
    let size = [side, side / 2];
    let colors = grid(size, |u, v| {
        let clear =
            Vec3::new(0.24, 0.47, 0.82).lerp(Vec3::new(0.72, 0.83, 0.94), ramp(0.2, 0.52, v));
        let billows = [(12, 0.6), (30, 0.28), (80, 0.12)]
            .iter()
            .map(|&(cells, share)| share * noise(9, cells, u, 2.0 * v));
        clear.lerp(Vec3::splat(0.97), ramp(0.52, 0.75, billows.sum()) * ramp(0.1, 0.25, v))
    });
    Ok(vec![("textures/sky.png".into(), png(size, colors)?)])
}

/// A scene for each district, and a prefab with their zones and the rocks.
pub(super) fn districts() -> Files {
    let round = |value: f32| (f64::from(value) * 100.0).round() / 100.0;
    let thing = |model: &str, at: Vec2, origin: Vec2, seed: u32, scale: f32| {
        let (sin, cos) = (random(seed) * TAU).sin_cos();
        let position = [at.x - origin.x, ground_at(at), at.y - origin.y].map(round);
        json!({"model": format!("models/{model}.glb"), "position": position, "rotation": [0.0, round(sin), 0.0, round(cos)], "scale": ([round(scale); 3])})
    };
    let file = |path: String, entities: Vec<Value>| {
        let lines: Vec<_> = entities.iter().map(Value::to_string).collect();
        (
            path,
            format!("{{ \"version\": 1, \"entities\": [\n  {}\n] }}\n", lines.join(",\n  "))
                .into_bytes(),
        )
    };
    let (mut files, mut island) = (Files::new(), Vec::new());
    for district in 0..DISTRICTS {
        let angle = district as f32 / DISTRICTS as f32 * TAU;
        let (middle, path) =
            (125.0 * Vec2::from_angle(angle), format!("scenes/district-{district}.scene.json"));
        // A sunflower's pattern spreads them evenly: houses in the middle, and trees around.
        let spread = (0..70).map(|n| {
            (
                n,
                middle
                    + (n.min(12) as f32 * 52.0 + n.max(12) as f32 * 40.0 - 440.0).sqrt()
                        * Vec2::from_angle(2.4 * n as f32),
            )
        });
        let things =
            spread.filter(|(_, at)| (SEA + 1.5..30.0).contains(&ground_at(*at))).map(|(n, at)| {
                let (model, seed) = (
                    if n < 12 { format!("house-{district}") } else { "tree".into() },
                    100 * district + n,
                );
                thing(&model, at, middle, seed, 0.8 + 0.45 * random(seed + 999))
            });
        files.push(file(path.clone(), things.collect()));
        let zone = json!({"scene": path, "bounds": {"min": [-40, 0, -40], "max": [40, 40, 40]}, "load_distance": 95, "unload_distance": 115});
        island.push(json!({"position": [round(middle.x), 0, round(middle.y)], "components": {"StreamingZone": zone}}));
        let between = 150.0 * Vec2::from_angle(angle + 0.5);
        island.push(thing(
            &format!("rock-{district}"),
            between,
            Vec2::ZERO,
            district,
            6.0 + 4.0 * random(district),
        ));
    }
    files.push(file("districts.prefab.json".into(), island));
    files
}
