//! Fitting in with Bevy's own asset system: sources, labels, load states and glTF components.

use std::path::Path;

use bevy::asset::io::memory::{Dir, MemoryAssetReader};
use bevy::asset::io::{AssetSourceBuilder, AssetSourceId};
use bevy::gltf::*;
use bevy::mesh::{MeshVertexAttribute, UvChannel, VertexAttributeValues, VertexFormat};
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_asset_loader::prelude::*;
use hitchless::Model;
use hitchless_bevy::*;
use serde_json::json;

use crate::game::Game;
use crate::gltf::{Gltf, save_picture};

const LOADED: &str = "loaded with 0 problems";

fn in_memory(files: &Dir) -> AssetSourceBuilder {
    let root = files.clone();
    AssetSourceBuilder::new(move || Box::new(MemoryAssetReader { root: root.clone() }))
}

#[test]
fn files_and_cooked_builds_come_from_the_sources_that_the_game_has_given_bevy() {
    let (main, mods) = (Dir::default(), Dir::default());
    let build =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crates/hitchless/tests/stored/pack-1");
    let mut folders = vec![build.clone()];
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            match std::fs::read(&path) {
                Ok(bytes) => main.insert_asset(path.strip_prefix(&build).unwrap(), bytes),
                Err(_) => folders.push(path),
            }
        }
    }
    let sources = |app: &mut App| {
        app.register_asset_source(AssetSourceId::Default, in_memory(&main));
        app.register_asset_source("mods", in_memory(&mods));
    };
    let mut game = Game::headless_with(false, sources, |_| {});
    save_picture(game.root.join("cloth.png"), 2, [255, 0, 0, 255]);
    mods.insert_asset(
        Path::new("flags/cloth.png"),
        std::fs::read(game.root.join("cloth.png")).unwrap(),
    );
    mods.insert_asset(Path::new("flags/flag.glb"), Gltf::square(1).with_picture("cloth.png").glb());

    for path in ["crane.glb", "mods://flags/flag.glb#Scene0"] {
        let owner = game.load(StreamedScene::new(path));
        assert_eq!(game.heard(owner), [LOADED], "{path}");
    }
    // The folder is not the game's source any more.
    for path in ["cloth.png", "mod://flags/cloth.png"] {
        let image = game.hitchless().image(path);
        let error = game.wait_for(&image).unwrap();
        assert!(error.contains("cloth.png: no such file"), "{error}");
    }
}

#[test]
fn bevy_s_own_folder_is_read_directly_so_that_a_wrong_name_gets_a_hint() {
    let mut game = Game::headless();
    game.model("crane.glb", 1);
    let owner = game.load(StreamedScene::new("carne.glb"));
    assert!(
        game.heard(owner)[0].contains("did you mean \"crane.glb\"?"),
        "{:?}",
        game.heard(owner)
    );
}

fn two_scenes() -> Gltf {
    let mut gltf = Gltf::square(1).with_picture("red.png").with_animation("wave", 2.0);
    gltf.json["nodes"] = json!([{"name": "sun", "mesh": 0}, {"name": "moon", "mesh": 0}]);
    gltf.json["scenes"] = json!([{"name": "day", "nodes": [0]}, {"name": "night", "nodes": [1]}]);
    gltf
}

#[test]
fn labels_give_parts_that_the_server_tracks_from_one_read_and_with_nothing_spawned() {
    let mut game = Game::headless();
    two_scenes().save(game.root.join("sky.glb"));
    save_picture(game.root.join("red.png"), 2, [255, 0, 0, 255]);
    let hitchless = game.hitchless();
    let clip = hitchless.load_asset::<AnimationClip>("sky.glb#Animation0");
    assert!(game.world().resource::<AssetServer>().load_state(&clip).is_loading());
    assert_eq!((game.wait_for(&clip), game.asset(&clip).duration()), (None, 2.0));
    assert_eq!(clip, hitchless.load_asset("sky.glb#Animation0"));
    assert!(game.world().resource::<Assets<Mesh>>().is_empty());

    std::fs::remove_file(game.root.join("sky.glb")).unwrap();
    let mesh = hitchless.load_asset::<Mesh>("sky.glb#Mesh0/Primitive0");
    assert_eq!((game.wait_for(&mesh), game.asset(&mesh).count_vertices()), (None, 4));
    for label in ["Material0/std", "Material0", "Material/paint"] {
        let material = hitchless.load_asset::<StandardMaterial>(&format!("sky.glb#{label}"));
        assert_eq!(game.wait_for(&material), None);
        assert!(game.asset(&material).base_color_texture.is_some());
    }
    let contents = hitchless.load_asset::<Contents>("sky.glb");
    assert_eq!((game.wait_for(&contents), game.count::<Transform>()), (None, 0));
    let all = game.asset(&contents).clone();
    assert_eq!(game.asset(&all.named_animations["wave"]).duration(), 2.0);
    assert!(game.asset(&all.named_materials["paint"]).unlit);

    let night = all.named_scenes["night"].clone();
    for scene in [night, "sky.glb#Scene1".into(), "sky.glb#Scene/night".into()] {
        let owner = game.load(StreamedScene::new(scene));
        assert_eq!(
            (game.find("moon").is_some(), game.find("sun"), game.visible()),
            (true, None, 1)
        );
        game.world().despawn(owner);
        game.until(|game| game.count::<Name>() == 0);
    }
    drop((clip, mesh, contents, all));
    game.until(|game| {
        hitchless.clear_cache();
        let world = game.world();
        world.resource::<Assets<Mesh>>().is_empty() && world.resource::<Assets<Image>>().is_empty()
    });
}

#[test]
fn a_wrong_label_or_type_fails_the_handle_and_says_why() {
    let mut game = Game::headless();
    two_scenes().save(game.root.join("sky.glb"));
    for (path, cause) in [
        ("sky.glb#Animation1", "no animation \"1\" among its 1"),
        ("sky.glb#Animation/wvae", "did you mean \"wave\"?"),
        ("sky.glb#Scene7", "no scene \"7\""),
        ("sky.glb#Node0", "not one that Hitchless has"),
        ("sky.glb#Material0", "was asked for as"),
        ("gone.glb#Animation0", "no such file"),
        ("../sky.glb#Animation0", "out of the asset root"),
    ] {
        let clip = game.hitchless().load_asset::<AnimationClip>(path);
        let error = game.wait_for(&clip).unwrap();
        assert!(error.contains(cause) && error.contains(".glb"), "{path}: {error}");
    }
}

#[test]
fn what_bevy_has_loaded_is_not_loaded_again() {
    let images = |app: &mut App| {
        app.init_asset::<Image>().register_asset_loader(bevy::image::ImageLoader::new(default()));
    };
    let mut game = Game::headless_with(false, |_| {}, images);
    save_picture(game.root.join("red.png"), 2, [255, 0, 0, 255]);
    let theirs: Handle<Image> = game.world().load_asset("red.png");
    assert_eq!((game.hitchless().image("red.png"), game.hitchless().pending()), (theirs, 0));
}

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Loading,
    Playing,
    Broken,
}

fn next_screen(game: &mut Game) -> Screen {
    let screen = |game: &mut Game| *game.world().resource::<State<Screen>>().get();
    game.until(|game| screen(game) != Screen::Loading);
    screen(game)
}

#[derive(Resource)]
struct Art {
    wave: Handle<AnimationClip>,
}

impl AssetCollection for Art {
    fn load(world: &mut World) -> Vec<UntypedHandle> {
        vec![Self::create(world).wave.untyped()]
    }

    fn create(world: &mut World) -> Self {
        Self { wave: world.resource::<Hitchless>().load_asset("sky.glb#Animation/wave") }
    }
}

#[test]
fn bevy_asset_loader_waits_for_our_handles_and_hears_of_their_failure() {
    for (is_there, screen) in [(true, Screen::Playing), (false, Screen::Broken)] {
        let states = |app: &mut App| {
            let loading = LoadingState::new(Screen::Loading)
                .continue_to_state(Screen::Playing)
                .on_failure_continue_to_state(Screen::Broken);
            app.add_plugins(StatesPlugin).init_state::<Screen>();
            app.add_loading_state(loading.load_collection::<Art>());
        };
        let mut game = Game::headless_with(false, |_| {}, states);
        if is_there {
            two_scenes().save(game.root.join("sky.glb"));
        }
        assert_eq!(next_screen(&mut game), screen);
        let art = game.app.world().get_resource::<Art>();
        assert_eq!(art.map(|art| game.asset(&art.wave).duration()), is_there.then_some(2.0));
    }
}

#[test]
fn a_state_moves_on_when_its_loads_are_done_or_one_has_failed() {
    for (picture, screen) in [("red.png", Screen::Playing), ("gone.png", Screen::Broken)] {
        let states = |app: &mut App| _ = app.add_plugins(StatesPlugin).init_state::<Screen>();
        let mut game = Game::headless_with(false, |_| {}, states);
        game.model("crowd.glb", 20_000);
        save_picture(game.root.join("red.png"), 2, [255, 0, 0, 255]);
        let (level, image) =
            (game.spawn(StreamedScene::new("crowd.glb")), game.hitchless().image(picture));
        let wait =
            WhenLoaded::go_to(Screen::Playing).scene(level).asset(&image).or_else(Screen::Broken);
        let wait = game.spawn(wait);
        assert_eq!(next_screen(&mut game), screen);
        let is_whole = game.progress(wait).fraction == 1.0 && game.visible() == 20_000;
        assert_eq!((is_whole, game.count::<WhenLoaded>()), (screen == Screen::Playing, 0));
    }
}

#[test]
fn names_and_extras_arrive_as_bevy_s_components_when_the_scene_is_shown() {
    let mut game = Game::headless();
    let mut gltf = Gltf::square(1);
    gltf.json["scenes"][0] = json!({"name": "yard", "nodes": [0], "extras": {"of": "scene"}});
    gltf.json["nodes"][0]["extras"] = json!({"of": "node", "id": u64::MAX});
    gltf.json["meshes"][0]["extras"] = json!({"of": "mesh"});
    gltf.json["meshes"][0]["primitives"][0]["extras"] = json!({"of": "primitive"});
    gltf.material()["extras"] = json!({"of": "material"});
    gltf.save(game.root.join("yard.glb"));
    let owner = game.spawn((StreamedScene::new("yard.glb"), HoldActivation));
    game.until(|game| !game.heard(owner).is_empty());
    assert_eq!(game.count::<GltfExtras>(), 0);
    game.world().entity_mut(owner).remove::<HoldActivation>();
    game.frames(1);

    let [top, node, mesh] =
        ["yard.glb", "square", "sheet.paint"].map(|name| game.find(name).unwrap());
    let [top, node, mesh] = game.app.world().entity([top, node, mesh]);
    let found = [
        &top.get::<GltfSceneName>().unwrap().0,
        &top.get::<GltfSceneExtras>().unwrap().value,
        &node.get::<GltfExtras>().unwrap().value,
        &mesh.get::<GltfExtras>().unwrap().value,
        &mesh.get::<GltfMeshName>().unwrap().0,
        &mesh.get::<GltfMeshExtras>().unwrap().value,
        &mesh.get::<GltfMaterialName>().unwrap().0,
        &mesh.get::<GltfMaterialExtras>().unwrap().value,
    ];
    let of = |what: &str| json!({"of": what}).to_string();
    let of_node = json!({"id": u64::MAX, "of": "node"}).to_string();
    let wanted = [
        "yard",
        &of("scene"),
        &of_node,
        &of("primitive"),
        "sheet",
        &of("mesh"),
        "paint",
        &of("material"),
    ];
    assert_eq!(found, wanted);

    let registry = game.app.world().resource::<AppTypeRegistry>().read();
    for (name, entity) in
        [("StreamedScene", owner), ("LoadProgress", owner), ("SceneEntity", node.id())]
    {
        let kind =
            registry.get_with_short_type_path(name).unwrap().data::<ReflectComponent>().unwrap();
        assert!(kind.reflect(game.app.world().entity(entity)).is_some(), "{name}");
    }
}

/// Loads it, and returns its mesh, its material and its warnings.
fn draw(game: &mut Game, gltf: &Gltf) -> (Mesh, StandardMaterial, String) {
    gltf.save(game.root.join("a.glb"));
    save_picture(game.root.join("red.png"), 2, [255, 0, 0, 255]);
    let owner = game.load(StreamedScene::new("a.glb"));
    assert_eq!(game.heard(owner), [LOADED]);
    let (mesh, material) = (game.only::<Mesh3d, _>(), game.only::<MeshMaterial3d<_>, _>());
    let warnings = game.hitchless().load::<Model>("a.glb").warnings();
    let warnings = warnings.iter().map(|it| format!("{it}\n")).collect();
    (game.asset(&mesh).clone(), StandardMaterial::clone(game.asset(&material)), warnings)
}

#[test]
fn each_texture_is_mapped_by_its_own_transform_or_the_model_warns() {
    let moved = |offset: f32, scale: f32| {
        let transform = json!({"offset": [offset, 0], "scale": [scale, scale]});
        json!({"index": 0, "extensions": {"KHR_texture_transform": transform}})
    };
    // gltfpack gives all the same transform, and a material need not have a base colour.
    for (emissive, occlusion, third) in [
        ((0.5, 16.0), (0.5, 16.0), false),
        ((0.0, 2.0), (3.0, 4.0), false),
        ((0.0, 0.0), (3.0, 4.0), false),
        ((0.0, 2.0), (3.0, 4.0), true),
    ] {
        let mut gltf = Gltf::square(1).with_picture("red.png");
        *gltf.material() = json!({
            "emissiveTexture": moved(emissive.0, emissive.1), "occlusionTexture": moved(occlusion.0, occlusion.1),
        });
        if third {
            gltf.material()["pbrMetallicRoughness"] = json!({"baseColorTexture": {"index": 0}});
        }
        let (mesh, material, warnings) = draw(&mut Game::headless(), &gltf);
        assert_eq!(warnings.contains("mapped in more ways"), third, "{warnings}");
        let last_corner = |channel: &UvChannel| {
            let set = if *channel == UvChannel::Uv0 {
                Mesh::ATTRIBUTE_UV_0
            } else {
                Mesh::ATTRIBUTE_UV_1
            };
            let Some(VertexAttributeValues::Float32x2(uvs)) = mesh.attribute(set) else { panic!() };
            material.uv_transform.transform_point2(uvs[3].into())
        };
        assert_eq!(
            last_corner(&material.emissive_channel),
            vec2(emissive.0 + emissive.1, emissive.1)
        );
        let wanted = vec2(occlusion.0 + occlusion.1, occlusion.1);
        assert_eq!(last_corner(&material.occlusion_channel) == wanted, !third);
    }
}

#[test]
fn eight_joints_become_the_four_strongest_with_weights_that_add_up() {
    let mut gltf = Gltf::square(1);
    for (set, joints, weights) in
        [(0, [0_u8, 1, 2, 3], [0.05, 0.3, 0.05, 0.1]), (1, [4, 5, 6, 7], [0.2, 0.2, 0.05, 0.05])]
    {
        let (joints, weights) =
            (gltf.accessor(&joints.repeat(4), 4, 5121, 4), gltf.floats(&[weights; 4]));
        gltf.set_attribute(&format!("JOINTS_{set}"), joints);
        gltf.set_attribute(&format!("WEIGHTS_{set}"), weights);
    }
    gltf.json["nodes"] = [vec![json!({"mesh": 0, "skin": 0})], vec![json!({}); 8]].concat().into();
    gltf.json["skins"] = json!([{"joints": (1..9).collect::<Vec<_>>()}]);
    gltf.json["scenes"][0]["nodes"] = (0..9).collect();
    let (mesh, _, warnings) = draw(&mut Game::headless(), &gltf);
    let joints = VertexAttributeValues::Uint16x4(vec![[1, 4, 5, 3]; 4]);
    assert_eq!(mesh.attribute(Mesh::ATTRIBUTE_JOINT_INDEX), Some(&joints));
    let weights: &[f32] =
        bytemuck::cast_slice(mesh.attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT).unwrap().get_bytes());
    assert!(
        Vec4::from_slice(weights).abs_diff_eq(vec4(0.375, 0.25, 0.25, 0.125), 1e-6),
        "{weights:?}"
    );
    assert!(
        warnings.contains("the mesh \"sheet\": Bevy moves a vertex by four joints"),
        "{warnings}"
    );
}

#[test]
fn an_attribute_that_bevy_s_loader_is_told_of_is_kept_and_all_that_is_left_out_warns() {
    const HEAT: MeshVertexAttribute = MeshVertexAttribute::new("Heat", 77, VertexFormat::Float32);
    let with_heat = |app: &mut App| {
        _ = app.add_plugins(GltfPlugin::default().add_custom_vertex_attribute("HEAT", HEAT))
    };
    let mut gltf = Gltf::square(1).with_picture("red.png");
    let (heat, colors) = (gltf.floats(&[[1.0], [2.0], [3.0], [4.0]]), gltf.floats(&[[1.0; 4]; 4]));
    for (name, accessor) in
        [("_HEAT", heat), ("_WIND", heat), ("COLOR_0", colors), ("COLOR_1", colors)]
    {
        gltf.set_attribute(name, accessor);
    }
    gltf.material()["occlusionTexture"] = json!({"index": 0, "strength": 0.5});
    gltf.material()["extensions"]["KHR_materials_sheen"] = json!({"sheenColorFactor": [1, 1, 1]});
    let (mesh, _, warnings) = draw(&mut Game::headless_with(false, |_| {}, with_heat), &gltf);
    assert_eq!(
        mesh.attribute(HEAT),
        Some(&VertexAttributeValues::Float32(vec![1.0, 2.0, 3.0, 4.0]))
    );
    let wanted = [
        "add_custom_vertex_attribute(\"WIND\"",
        "COLOR_1",
        "KHR_materials_sheen",
        "occlusion at full",
    ];
    assert!(
        wanted.iter().all(|it| warnings.contains(it)) && warnings.lines().count() == 4,
        "{warnings}"
    );
}
