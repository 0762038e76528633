//! Meshes, pipelines, levels and devices, by what is drawn.

use bevy::mesh::VertexAttributeValues;
use bevy::prelude::*;
use bevy::render::error_handler::{RenderErrorHandler, RenderErrorPolicy};
use bevy::render::renderer::RenderDevice;
use hitchless::{Budget, Streamer};
use hitchless_bevy::*;
use serde_json::json;

use crate::game::Game;
use crate::gltf::{Gltf, save_picture};
use crate::screen::{
    SIDE, camera, differing, read_back, rendering_app, rendering_game, save, shoot, show,
};

const RED: [u8; 4] = [255, 0, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];

/// The share of the picture that has this colour.
fn share(picture: &[u8], color: [u8; 4]) -> f64 {
    1.0 - differing(picture, &color.repeat(picture.len() / 4)) as f64 / f64::from(SIDE * SIDE)
}

fn is_filled(picture: &[u8], color: [u8; 4]) -> bool {
    (0.84..0.88).contains(&share(picture, color))
}

#[test]
fn a_large_mesh_goes_up_in_slices_and_is_then_an_ordinary_one() {
    let folder = tempfile::tempdir().unwrap();
    save_picture(folder.path().join("red.png"), 2, RED);
    // The first has 16-bit indices, and the second has not.
    for (pipelined, cells, least_frames) in [(false, 101, 12), (true, 256, 100)] {
        Gltf::square(cells).with_picture("red.png").save(folder.path().join("a.glb"));
        let mut game = rendering_game(folder.path(), pipelined);
        game.hitchless().set_budget(Budget::default().with_byte_cap(32 << 10));
        let model = game.hitchless().load::<hitchless::Model>("a.glb");
        game.until(|_| model.partial().is_some());
        let owner = game.spawn(StreamedScene::new("a.glb"));
        let frames = game.until(|game| !game.heard(owner).is_empty());
        assert!(frames > least_frames, "{frames}");
        let (_, target) = camera(&mut game);
        assert!(is_filled(&shoot(&mut game, &target), RED));

        let mesh = game.only::<Mesh3d, Mesh>();
        let mut meshes = game.world().resource_mut::<Assets<Mesh>>();
        meshes.get_mut(&mesh).unwrap().scale_by(Vec3::splat(0.5));
        assert!((0.2..0.23).contains(&share(&shoot(&mut game, &target), RED)));
    }
}

#[test]
fn a_large_mesh_that_the_game_changes_as_it_arrives_is_drawn_changed() {
    let folder = tempfile::tempdir().unwrap();
    Gltf::square(64).save(folder.path().join("a.glb"));
    let mut game = rendering_game(folder.path(), false);
    let (_, target) = camera(&mut game);
    game.app.add_observer(
        |it: On<Add, Mesh3d>, drawn: Query<&Mesh3d>, mut meshes: ResMut<Assets<Mesh>>| {
            let mut mesh = meshes.get_mut(drawn.get(it.entity).unwrap()).unwrap();
            let blue =
                VertexAttributeValues::Float32x4(vec![[0.0, 0.0, 1.0, 1.0]; mesh.count_vertices()]);
            mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, blue);
        },
    );
    game.load(StreamedScene::new("a.glb"));
    assert!(is_filled(&shoot(&mut game, &target), BLUE));
}

#[test]
fn a_scene_is_drawn_whole_in_the_frame_in_which_it_is_loaded() {
    let folder = tempfile::tempdir().unwrap();
    save_picture(folder.path().join("red.png"), 2, RED);
    Gltf::square(64).with_picture("red.png").save(folder.path().join("a.glb"));
    // Mirrored, it needs another pipeline than its model's.
    let scene = json!({"entities": [{"model": "a.glb", "scale": [-1, 1, 1]}]});
    std::fs::write(folder.path().join("a.scene.json"), scene.to_string()).unwrap();
    for pipelined in [false, true] {
        let app = rendering_app(folder.path(), pipelined, true);
        let mut game = Game::new(app, folder.path(), hitchless::builder().workers(2));
        let (camera, target) = camera(&mut game);
        let owner = game.spawn(StreamedScene::new("a.scene.json"));
        game.until(|game| {
            // The pipelines are compiled on other threads, which need time.
            std::thread::sleep(std::time::Duration::from_millis(2));
            !game.heard(owner).is_empty()
        });
        game.world().get_mut::<Camera>(camera).unwrap().is_active = false;
        assert!(is_filled(&read_back(&mut game, &target), RED));
        game.until(|game| game.count::<Mesh3d>() == 1);
    }
}

#[test]
fn textures_sharpen_towards_the_camera_and_share_the_budget_with_meshes() {
    const BUDGET: u64 = 5 << 18;
    let folder = tempfile::tempdir().unwrap();
    // Its coarsest level is grey, and the budget holds only one that is sharp enough.
    let stripes =
        (0..512 * 512).flat_map(|at| if at / 4 % 2 == 0 { [255; 4] } else { [0, 0, 0, 255] });
    let stripes: Vec<u8> = stripes.collect();
    let mut entities = Vec::new();
    for index in 0..3 {
        save(&folder.path().join(format!("{index}.png")), 512, stripes.clone());
        Gltf::square(64)
            .with_picture(&format!("{index}.png"))
            .save(folder.path().join(format!("{index}.glb")));
        entities.push(json!({"name": index.to_string(), "model": format!("{index}.glb"), "position": [100 * index, 0, 0]}));
    }
    std::fs::write(folder.path().join("a.scene.json"), json!({"entities": entities}).to_string())
        .unwrap();
    let app = rendering_app(folder.path(), true, false);
    let mut game =
        Game::new(app, folder.path(), hitchless::builder().workers(2).gpu_budget(BUDGET));
    let (camera, target) = camera(&mut game);
    game.load(StreamedScene::new("a.scene.json"));

    let sharpest = |game: &mut Game, wanted: &str| {
        // Detail is kept for two seconds after it was last wanted.
        for _ in 0..6 {
            game.clock.advance(std::time::Duration::from_millis(500));
            game.frames(5);
        }
        game.until(|game| game.world().non_send::<hitchless::scene::Scenes>().is_sharp());
        let picture = shoot(game, &target);
        show(&format!("streamed-{wanted}"), &[&picture]);
        let bright = picture.chunks(4).filter(|pixel| pixel[0] > 220).count();
        assert!(bright > 4000, "{bright}");
        assert_eq!(&*game.world().non_send::<Streamer>().gpu_holders(1)[0].path, wanted);
    };
    sharpest(&mut game, "0.png");
    game.world().get_mut::<Transform>(camera).unwrap().translation.x = 200.0;
    sharpest(&mut game, "2.png");
    for (name, x) in [("2", 0.0), ("1", 200.0)] {
        let entity = game.find(name).unwrap();
        game.world().get_mut::<Transform>(entity).unwrap().translation.x = x;
    }
    sharpest(&mut game, "1.png");
    let stats = game.world().non_send::<Streamer>().stats();
    assert!(stats.peak_gpu_bytes <= BUDGET && stats.gpu_bytes > 3 * 65 * 65 * 32, "{stats:?}");

    Gltf::square(256).save(folder.path().join("huge.glb"));
    let owner = game.load(StreamedScene::new("huge.glb"));
    assert!(game.heard(owner)[0].contains("of the budget of"), "{:?}", game.heard(owner));
}

#[test]
fn a_reloaded_picture_and_a_new_device_reach_the_same_entities() {
    let folder = tempfile::tempdir().unwrap();
    Gltf::square(64).with_picture("paint.png").save(folder.path().join("a.glb"));
    let mut game = rendering_game(folder.path(), true);
    let (_, target) = camera(&mut game);
    game.load(StreamedScene::new("a.glb"));
    let square = game.find("square");
    // At first the picture is missing.
    assert!(is_filled(&shoot(&mut game, &target), [255; 4]));
    for color in [RED, BLUE] {
        save_picture(folder.path().join("paint.png"), 2, color);
        game.hitchless().reload("paint.png");
        (0..1000).find(|_| is_filled(&shoot(&mut game, &target), color)).unwrap();
    }

    // Bevy would go on using the buffers of these read-backs, unless they have expired.
    game.frames(30);
    game.world()
        .insert_resource(RenderErrorHandler(|_, _, _| RenderErrorPolicy::Recover(default())));
    let old = game.world().resource::<RenderDevice>().clone();
    // Bevy takes any error as a reason to recover, and this buffer has no use.
    drop(old.create_buffer(&bevy::render::render_resource::BufferDescriptor {
        label: None,
        size: 4,
        usage: bevy::render::render_resource::BufferUsages::empty(),
        mapped_at_creation: false,
    }));
    let devices = game.world().resource_ref::<RenderDevice>().last_changed();
    game.until(|game| game.world().resource_ref::<RenderDevice>().last_changed() != devices);
    (0..1000).find(|_| is_filled(&shoot(&mut game, &target), BLUE)).unwrap();
    assert_eq!(game.find("square"), square);

    Gltf::square(80).save(folder.path().join("b.glb"));
    let owner = game.spawn((StreamedScene::new("b.glb"), Transform::from_xyz(0.0, 0.0, 0.01)));
    game.until(|game| !game.heard(owner).is_empty());
    assert!(share(&shoot(&mut game, &target), [255; 4]) > 0.8);
}
