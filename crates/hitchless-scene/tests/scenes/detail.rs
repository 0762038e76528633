//! The detail that scenes want, by where the viewers are.

use hitchless_core::{Handle, Texture, Want};
use hitchless_scene::*;
use serde_json::json;

use crate::game::Game;

/// `wall.scene.json` has a wall of 2 m at each x, with a picture of 512 x 512 of its own. A metre at a
/// distance of one metre covers 1000 pixels.
fn walls(places: &[f32]) -> Game {
    let mut game = Game::new();
    game.sim.assets().start_streaming();
    game.scenes.set_screen(2000.0, std::f32::consts::FRAC_PI_2);
    let mut picture = Vec::new();
    let mut writer = png::Encoder::new(&mut picture, 512, 512).write_header().unwrap();
    writer.write_image_data(&vec![9; 512 * 512]).and(writer.finish()).unwrap();
    let numbers = [0.0_f32, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0];
    game.sim.source.insert("wall.bin", numbers.map(f32::to_le_bytes).concat());
    let wall = |(number, x): (usize, &f32)| {
        game.sim.source.insert(&format!("{number}.png"), picture.clone());
        game.file(&format!("{number}.gltf"), json!({
            "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
            "accessors": [
                {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"},
                {"bufferView": 0, "byteOffset": 36, "componentType": 5126, "count": 3, "type": "VEC2"},
            ],
            "bufferViews": [{"buffer": 0, "byteLength": 60}], "buffers": [{"uri": "wall.bin", "byteLength": 60}],
            "materials": [{"emissiveTexture": {"index": 0}}], "textures": [{"source": 0}],
            "images": [{"uri": format!("{number}.png")}],
        }));
        json!({"model": format!("{number}.gltf"), "position": [x, 0, 0]})
    };
    let entities: Vec<_> = places.iter().enumerate().map(wall).collect();
    game.file("wall.scene.json", json!({"entities": entities}));
    game
}

/// The resident level of each wall's picture.
fn levels(game: &Game) -> Vec<u32> {
    let mut holders = game.sim.streamer.gpu_holders(99);
    holders.sort_by(|a, b| a.path.cmp(&b.path));
    holders.iter().filter_map(|it| Some(it.detail?.resident)).collect()
}

fn seen_from(game: &mut Game, places: &[f32]) -> Vec<u32> {
    let viewers: Vec<_> = places.iter().map(|&x| Viewer::new([x, 0.0, 0.0])).collect();
    game.scenes.set_viewers(&viewers);
    assert!(!game.scenes.is_sharp());
    game.until(|game| game.scenes.is_sharp());
    levels(game)
}

#[test]
fn a_texture_gets_as_many_texels_as_it_covers_pixels_for_the_nearest_viewer() {
    let mut game = walls(&[3.0, 10.0, 20.0, 100.0]);
    game.scenes.set_viewers(&[Viewer::new([1000.0, 0.0, 0.0])]);
    game.enter("wall.scene.json");
    assert_eq!(levels(&game), [3; 4]);
    assert_eq!(seen_from(&mut game, &[0.0]), [0, 1, 2, 3]);
    assert_eq!(seen_from(&mut game, &[99.0]), [3, 3, 3, 0]);
    assert_eq!(seen_from(&mut game, &[0.0, 99.0]), [0, 1, 2, 0]);
    assert_eq!(seen_from(&mut game, &[]), [0; 4]);
}

#[test]
fn detail_follows_an_entity_that_moves_and_what_the_game_itself_wants() {
    let mut game = walls(&[100.0, 100.0]);
    game.scenes.set_viewers(&[Viewer::new([0.0; 3])]);
    let group = game.enter("wall.scene.json").group();
    let mut place = Transform::default();
    place.position[0] = 3.0;
    game.scenes.move_entity(&mut game.host, EntityId { group, index: 0 }, place.matrix());
    game.until(|game| game.scenes.is_sharp());
    assert_eq!(levels(&game), [0, 3]);

    let poster = game.sim.assets().load::<hitchless_formats::Model>("1.gltf");
    poster.set_want(Want::level(1));
    game.frames(20);
    let picture = &poster.get().unwrap().materials[0].emissive_texture;
    assert_eq!(
        Handle::<Texture>::from(&picture.as_ref().unwrap().texture).get().unwrap().desc().width,
        256
    );
}

#[test]
fn a_loading_screen_can_wait_until_the_first_view_is_sharp() {
    for (wait, level) in [(false, 3), (true, 0)] {
        let mut game = walls(&[3.0]);
        game.file("screen.scene.json", json!({"entities": [{"name": "screen"}]}));
        game.scenes.set_loading_scene("screen.scene.json");
        game.scenes.set_wait_for_detail(wait);
        game.scenes.set_viewers(&[Viewer::new([0.0; 3])]);
        let load = game.scenes.load_scene(&mut game.host, "wall.scene.json");
        game.until(|game| !levels(game).is_empty());
        game.sim.source.hold("0.png");
        game.frames(30);
        assert!(load.is_done());
        assert_eq!((game.scenes.is_loading(), game.scenes.loading_progress() < 1.0), (wait, wait));
        game.sim.source.release("0.png");
        game.until(|game| game.scenes.loading_progress() == 1.0);
        assert_eq!(game.scenes.is_loading(), wait, "the full bar is seen");
        game.until(|game| !game.scenes.is_loading());
        assert_eq!(levels(&game), [level]);
    }
}

#[test]
fn what_never_stops_moving_holds_up_neither_a_loading_screen_nor_a_sharp_view() {
    for (stride, ends_sharp) in [(0.01, true), (3.0, false)] {
        let mut game = walls(&[3.0]);
        game.file("screen.scene.json", json!({}));
        game.scenes.set_loading_scene("screen.scene.json");
        game.scenes.set_wait_for_detail(true);
        let wall = EntityId {
            group: game.scenes.load_scene(&mut game.host, "wall.scene.json").group(),
            index: 0,
        };
        for frame in 0..60 {
            let x = stride * (frame % 2) as f32;
            game.scenes.set_viewers(&[Viewer::new([-x, 0.0, 0.0])]);
            let place = Transform { position: [3.0 + x, 0.0, 0.0], ..Transform::default() };
            game.scenes.move_entity(&mut game.host, wall, place.matrix());
            game.frames(1);
        }
        assert!(!game.scenes.is_loading() && (game.scenes.is_sharp() || !ends_sharp), "{stride}");
    }
}

#[test]
fn a_game_that_spawns_in_every_frame_does_not_hold_up_the_loading_screen() {
    let mut game = walls(&[3.0]);
    game.file("screen.scene.json", json!({}));
    game.scenes.set_loading_scene("screen.scene.json");
    game.scenes.set_wait_for_detail(true);
    game.scenes.load_scene(&mut game.host, "wall.scene.json");
    for frame in 0..40 {
        game.scenes.spawn("0.gltf", Transform::default());
        game.scenes.set_screen(1000.0 + frame as f32, 1.0);
        game.frames(1);
    }
    assert_eq!((game.scenes.is_loading(), levels(&game)), (false, vec![0]));
}

#[test]
fn with_no_viewers_a_scene_that_is_not_shown_yet_stays_coarse() {
    let mut game = walls(&[3.0]);
    let load = game
        .scenes
        .load_async_with("wall.scene.json", LoadOptions::default().with_allow_activation(false));
    game.frames(30);
    assert_eq!(levels(&game), [3]);
    load.activate();
    game.frames(30);
    assert_eq!(levels(&game), [0]);
}
