//! Heightmaps and height functions.

use std::collections::HashMap;

use hitchless::scene::hecs_0_11::{Ground, HecsHost};
use hitchless::*;

use crate::fixtures::{in_memory, load, vectors};

fn kept() -> TerrainSettings {
    TerrainSettings::default().with_meshes(MeshSettings::default().with_keep_data(true))
}

fn grey_png(depth: png::BitDepth, bytes: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 2);
    encoder.set_depth(depth);
    encoder.write_header().unwrap().write_image_data(bytes).unwrap();
    file
}

#[test]
fn every_kind_of_heightmap_gives_the_same_ground() {
    for (path, bytes) in [
        ("a.png", grey_png(png::BitDepth::Eight, &[0, 51, 102, 255])),
        ("a.png", grey_png(png::BitDepth::Sixteen, &[0, 0, 51, 51, 102, 102, 255, 255])),
        ("a.r16", vec![0, 0, 51, 51, 102, 102, 255, 255]),
    ] {
        let terrain = load::<Terrain>(path, &bytes, kept().with_size([4.0, 10.0, 2.0])).unwrap();
        let positions = terrain.chunks[0].data.as_ref().unwrap().positions();
        assert_eq!(positions, [[-2., 0., -1.], [2., 2., -1.], [-2., 4., 1.], [2., 10., 1.]]);
        assert_eq!(
            [terrain.height_at(0., -1.), terrain.height_at(0., 0.), terrain.height_at(9., 9.)],
            [1., 3., 10.]
        );
    }
    for (path, bytes) in [
        ("a.png", grey_png(png::BitDepth::Sixteen, &[0, 1, 0, 0, 0, 0, 0, 0])),
        ("a.r16", vec![1, 0, 0, 0, 0, 0, 0, 0]),
    ] {
        assert_eq!(
            load::<Terrain>(path, &bytes, kept().with_size([1.0, 65535.0, 1.0]))
                .unwrap()
                .height_at(-1., -1.),
            1.0
        );
    }
}

#[test]
fn chunks_meet_with_no_seam_and_their_normals_follow_the_slope() {
    let settings = kept()
        .with_size([40.0, 1.0, 20.0])
        .with_chunk_cells(8)
        .with_function([41, 21], |x, z| (x / 5.0).sin() + z / 4.0);
    let streamer = builder().build();
    let terrain =
        streamer.assets().request::<Terrain>("hills").settings(settings).load().wait().unwrap();
    let (mut seen, mut triangles) = (HashMap::new(), 0);
    for data in terrain.chunks.iter().map(|chunk| chunk.data.as_ref().unwrap()) {
        for (&[x, y, z], &normal) in
            data.positions().iter().zip(vectors::<3>(data, Attribute::Normal))
        {
            assert_eq!(*seen.entry([x, z].map(f32::to_bits)).or_insert((y, normal)), (y, normal));
            let slopes =
                [-normal[0] / normal[1] - (x / 5.0).cos() / 5.0, -normal[2] / normal[1] - 0.25];
            assert!(slopes.iter().all(|off| off.abs() < 0.02), "{x} {z} {slopes:?}");
        }
        for corners in data.indices.as_ref().unwrap().chunks(3) {
            let [a, b, c] = [0, 1, 2].map(|n| data.positions()[corners[n] as usize]);
            assert!(
                (b[2] - a[2]) * (c[0] - a[0]) > (b[0] - a[0]) * (c[2] - a[2]),
                "a triangle faces down"
            );
            triangles += 1;
        }
    }
    assert_eq!((terrain.chunks.len(), seen.len(), triangles), (15, 41 * 21, 2 * 40 * 20));
}

#[test]
fn an_impossible_terrain_names_its_cause() {
    for (bytes, settings, words) in [
        (vec![0; 12], kept(), "needs its columns set"),
        (vec![0; 2], kept(), "too few"),
        (vec![0; 8], kept().with_size([0.0; 3]), "size"),
        (vec![], kept().with_function([2, 2], |_, _| f32::NAN), "no number"),
        (vec![], kept().with_function([100_000; 2], |_, _| 0.0), "limit elements"),
    ] {
        let error = load::<Terrain>("a.r16", &bytes, settings).unwrap_err();
        assert!(error.cause().contains(words), "{error}");
    }
}

#[test]
fn a_scene_file_places_a_terrain() {
    let scene = br#"{"entities": [{"terrain": {"heightmap": "a.r16", "columns": 3, "size": [2, 7, 1]}, "components": {"Wet": true}}]}"#;
    let streamer = in_memory(&[("a.scene.json", scene), ("a.r16", &[255; 12])]);
    let (mut scenes, mut host) =
        (scene::Scenes::new(streamer.assets()), HecsHost::new(streamer.assets()));
    let group = scenes.load(&mut host, "a.scene.json").group();
    let entity = host.entity(scene::EntityId { group, index: 0 }).unwrap();
    let terrain = entity.get::<&Ground>().unwrap().terrain.get().unwrap();
    assert_eq!((terrain.samples(), terrain.height_at(0.0, 0.0)), ([3, 2], 7.0));
}

#[test]
fn neighbouring_tiles_agree_on_the_normals_of_their_shared_edge() {
    // A smooth ridge runs along the edge between two tiles of 8 x 8 cells.
    let worst_degrees = |apron: usize| {
        let [left, right] = [(-8.0, 4.0), (0.0, -4.0)].map(|(start, edge): (f32, f32)| {
            let height = |column: usize| ((start + column as f32 - apron as f32) / 4.0).cos();
            let side = 9 + 2 * apron;
            let samples = (0..side * side).map(|at| (32_000.0 * (1.0 + height(at % side))) as u16);
            let bytes: Vec<u8> = samples.flat_map(u16::to_le_bytes).collect();
            let settings = kept().with_size([8.0, 20.0, 8.0]).with_apron(apron == 1);
            let terrain = load::<Terrain>("a.r16", &bytes, settings).unwrap();
            let data = terrain.chunks[0].data.as_ref().unwrap();
            let vertices = data.positions().iter().zip(vectors::<3>(data, Attribute::Normal));
            let on_edge = vertices.filter(|(position, _)| position[0] == edge);
            on_edge.map(|(_, normal)| normal[0].asin().to_degrees()).collect::<Vec<_>>()
        });
        assert_eq!([left.len(), right.len()], [9; 2]);
        left.iter().zip(right).map(|(left, right)| (left - right).abs()).fold(0.0, f32::max)
    };
    assert!(worst_degrees(0) < 1.5, "{}", worst_degrees(0));
    assert_eq!(worst_degrees(1), 0.0);
}
