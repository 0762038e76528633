//! What reaches the screen, beside what Bevy's own loader puts there.

use std::path::{Path, PathBuf};

use bevy::camera::primitives::Aabb;
use bevy::prelude::*;
use bevy::render::render_resource::TextureFormat;
use hitchless::{ModelSettings, Streamer, Texture, TextureSettings, Usage};
use hitchless_bevy::*;

use crate::game::Game;
use crate::screen::{differing, read_back, rendering_game, save, shoot};

#[test]
fn an_image_goes_up_in_slices_and_comes_down_again_with_pipelined_rendering_on_or_off() {
    let folder = tempfile::tempdir().unwrap();
    let pixels: Vec<u8> =
        (0..256 * 256 * 4_u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    save(&folder.path().join("noise.png"), 256, pixels.clone());
    for pipelined in [false, true] {
        let mut game = rendering_game(folder.path(), pipelined);
        let hitchless = game.hitchless();
        hitchless.set_budget(hitchless::Budget::default().with_byte_cap(16 << 10));
        let settings = TextureSettings::default().with_usage(Usage::COPY_SRC);
        let texture = hitchless.request::<Texture>("noise.png").settings(settings).load();
        let image = hitchless.image_of(&texture);
        assert_eq!(image, hitchless.image_of(&texture));
        drop(texture);
        let frames = game.until(|game| game.world().resource::<Assets<Image>>().contains(&image));
        assert!(frames > 20, "341 KiB went up in {frames} frames");
        assert!(read_back(&mut game, &image) == pixels);

        // The render thread waits for the game, so this has to upload by itself.
        assert!(hitchless.load::<Texture>("noise.png").wait().unwrap().is_uploaded());

        drop(image);
        game.until(|game| {
            hitchless.clear_cache();
            game.world().non_send::<Streamer>().stats().gpu_bytes == 0
        });
    }
}

#[test]
fn a_cooked_build_gives_blocks_and_a_model_whose_hidden_node_stays_hidden() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crates/hitchless/tests/stored");
    let mut game = rendering_game(&stored.join("pack-1"), true);
    let crane = game.load(StreamedScene::new("crane.glb"));
    game.frames(2);
    assert_eq!(game.heard(crane), ["loaded with 0 problems"]);

    let world = game.world();
    let mut materials = world.query::<&MeshMaterial3d<StandardMaterial>>();
    let material = materials.iter(world).next().unwrap();
    let material = world.resource::<Assets<StandardMaterial>>().get(material).unwrap();
    let color =
        world.resource::<Assets<Image>>().get(material.base_color_texture.as_ref().unwrap());
    assert_eq!(color.unwrap().texture_descriptor.format, TextureFormat::Bc7RgbaUnormSrgb);

    let arm = game.find("arm").unwrap();
    let world = game.world();
    let is_hidden = |it: &Entity| !world.get::<InheritedVisibility>(*it).unwrap().get();
    assert_eq!(world.get::<Children>(arm).unwrap().iter().filter(is_hidden).count(), 1);
}

/// Points the camera at all that is there, and poses it a third of a second into its first animation.
fn stage(game: &mut Game, camera: Entity, clip: Option<Handle<AnimationClip>>) {
    game.frames(2);
    let world = game.world();
    for (entity, mut other) in world.query::<(Entity, &mut Camera)>().iter_mut(world) {
        other.is_active = entity == camera;
    }
    let Some((graph, node)) = clip.map(AnimationGraph::from_clip) else { return };
    let graph = AnimationGraphHandle(world.add_asset(graph));
    let players: Vec<_> =
        world.query_filtered::<Entity, With<AnimationPlayer>>().iter(world).collect();
    assert!(!players.is_empty());
    for player in players {
        let mut player = world.entity_mut(player);
        player
            .insert(graph.clone())
            .get_mut::<AnimationPlayer>()
            .unwrap()
            .play(node)
            .seek_to(0.33)
            .pause();
    }
}

fn aim(game: &mut Game, camera: Entity) {
    let world = game.world();
    let mut meshes = world.query_filtered::<(&Aabb, &GlobalTransform), With<Mesh3d>>();
    let corners = meshes
        .iter(world)
        .flat_map(|(it, place)| [it.min(), it.max()].map(|at| place.transform_point(at.into())));
    let [low, high] =
        corners.fold([Vec3::MAX, Vec3::MIN], |[low, high], at| [low.min(at), high.max(at)]);
    let (middle, size) = (low.midpoint(high), low.distance(high));
    let place = Transform::from_translation(middle + size * vec3(0.4, 0.4, 1.0))
        .looking_at(middle, Vec3::Y);
    let lens = PerspectiveProjection { near: size / 100.0, far: size * 10.0, ..default() };
    world.entity_mut(camera).insert((place, Projection::Perspective(lens)));
}

fn names(game: &mut Game, below: Entity) -> Vec<String> {
    let world = game.world();
    let mut children = world.query::<&Children>();
    let children = children.query(world);
    // Both have one entity above the nodes, which they name differently.
    let named = children.iter_descendants(below).skip(1).filter_map(|it| world.get::<Name>(it));
    let mut names: Vec<_> =
        named.map(ToString::to_string).filter(|name| !name.is_empty()).collect();
    names.sort();
    names
}

const MODELS: [&str; 15] = [
    "conformance/khronos/BoxVertexColors/glTF-Binary/BoxVertexColors.glb",
    "conformance/khronos/TextureSettingsTest/glTF-Binary/TextureSettingsTest.glb",
    "conformance/khronos/TextureTransformTest/glTF/TextureTransformTest.gltf",
    "conformance/khronos/MultiUVTest/glTF/MultiUVTest.gltf",
    "conformance/khronos/NegativeScaleTest/glTF-Binary/NegativeScaleTest.glb",
    "conformance/khronos/EmissiveStrengthTest/glTF-Binary/EmissiveStrengthTest.glb",
    "conformance/khronos/UnlitTest/glTF-Binary/UnlitTest.glb",
    "conformance/khronos/LightsPunctualLamp/glTF/LightsPunctualLamp.gltf",
    "conformance/khronos/InterpolationTest/glTF-Binary/InterpolationTest.glb",
    "conformance/khronos/Fox/glTF-Binary/Fox.glb",
    "conformance/khronos/CesiumMan/glTF-Binary/CesiumMan.glb",
    "conformance/khronos/AnimatedMorphCube/glTF-Binary/AnimatedMorphCube.glb",
    "conformance/asset-generator/Animation_SamplerType/Animation_SamplerType_02.gltf",
    "conformance/asset-generator/Animation_Skin/Animation_Skin_03.gltf",
    "heavy/ToyCar/ToyCar.gltf",
];

/// Set `HITCHLESS_PICTURES` to a folder to see each pair, Bevy's above.
#[test]
#[ignore = "needs the corpus"]
fn models_look_and_move_as_they_do_through_the_loader_of_bevy() {
    let corpus = PathBuf::from(std::env::var_os("HITCHLESS_CORPUS").unwrap());
    let mut game = rendering_game(&corpus, true);
    // Bevy makes no mips.
    let settings =
        ModelSettings::default().with_textures(TextureSettings::default().with_mips(false));
    game.world().non_send_mut::<hitchless::scene::Scenes>().set_model_settings(settings);
    let (camera, target) = crate::screen::camera(&mut game);
    game.spawn((
        DirectionalLight { illuminance: 3000.0, ..default() },
        Transform::default().looking_to(-Vec3::ONE, Vec3::Y),
    ));
    let empty = shoot(&mut game, &target);

    let mut unlike = Vec::new();
    for path in MODELS {
        let gltf: Handle<Gltf> = game.world().load_asset(path);
        game.until(|game| {
            let state = game.world().resource::<AssetServer>().load_state(&gltf);
            assert!(!state.is_failed(), "{state:?}");
            state.is_loaded()
        });
        let loaded = game.world().resource::<Assets<Gltf>>().get(&gltf).unwrap();
        let scene = loaded.default_scene.clone().unwrap_or(loaded.scenes[0].clone());
        let clip = loaded.animations.first().cloned();
        game.until(|game| {
            game.world().resource::<AssetServer>().is_loaded_with_dependencies(&scene)
        });
        let theirs = game.spawn(WorldAssetRoot(scene));
        stage(&mut game, camera, clip);
        aim(&mut game, camera);
        let (wanted, wanted_names) = (shoot(&mut game, &target), names(&mut game, theirs));
        game.world().despawn(theirs);

        let ours = game.load(StreamedScene::new(path));
        let mut clips = game.world().query::<&ModelAnimations>();
        let clip =
            clips.iter(game.world()).flat_map(|it| it.iter().map(|(_, clip)| clip.clone())).next();
        stage(&mut game, camera, clip);
        let got = shoot(&mut game, &target);
        assert_eq!(names(&mut game, ours), wanted_names, "{path}");
        game.world().despawn(ours);

        let (covered, wrong) = (differing(&wanted, &empty), differing(&wanted, &got));
        unlike.extend((covered < 300 || wrong * 200 > covered).then_some((path, wrong, covered)));
        crate::screen::show(
            Path::new(path).file_stem().unwrap().to_str().unwrap(),
            &[&wanted, &got],
        );
    }
    assert_eq!(unlike, []);
}
