//! Loads, as components, resources and events.

use std::time::Duration;

use bevy::prelude::*;
use hitchless::Priority;
use hitchless::scene::{LoadOptions, Stage, StreamingZone};
use hitchless_bevy::*;
use serde_json::json;

use crate::game::Game;

const LOADED: &str = "loaded with 0 problems";

/// So that 35 of each fit a frame's 3.5 ms.
fn slow_game() -> Game {
    let mut game = Game::headless();
    let mut costs = game.world().resource_mut::<LaterCosts>();
    [costs.spawn, costs.toggle, costs.despawn] = [Duration::from_micros(100); 3];
    game
}

#[test]
fn a_model_comes_and_goes_a_budget_at_a_time_as_a_scene_or_in_one() {
    for path in ["crowd.glb", "one.scene.json"] {
        let mut game = slow_game();
        game.model("crowd.glb", 200);
        game.file("one.scene.json", json!({"entities": [{"model": "crowd.glb"}]}));
        let owner = game.spawn((StreamedScene::new(path), Transform::from_xyz(5.0, 0.0, 0.0)));
        let (mut before, mut bar) = ([1, 0], 0.0);
        let mut watch = |game: &mut Game| {
            let now = [game.count::<Transform>(), game.visible()];
            assert!(now.iter().zip(before).all(|(a, b)| a.abs_diff(b) <= 40), "{before:?} {now:?}");
            before = now;
            now
        };
        game.until(|game| {
            let [_, visible] = watch(game);
            assert!(visible == 0 || game.count::<Mesh3d>() == 200, "it showed before it was whole");
            assert!(game.progress(owner).fraction >= bar);
            bar = game.progress(owner).fraction;
            bar == 1.0
        });
        assert_eq!((game.visible(), game.heard(owner)), (200, vec![LOADED.into()]));
        let top = game.find("top").unwrap();
        assert_eq!(game.world().get::<GlobalTransform>(top).unwrap().translation().x, 5.0);
        assert_eq!(game.world().get::<Extras>(top).unwrap().0["team"].as_f64(), Some(2.0));

        game.world().despawn(owner);
        game.frames(1);
        assert_eq!(game.world().get::<GlobalTransform>(top).unwrap().translation().x, 5.0);
        game.until(|game| watch(game) == [0, 0]);
        game.until(|game| game.count::<SceneGroup>() == 0);
        game.hitchless().clear_cache();
        game.until(|game| game.world().resource::<Assets<Mesh>>().is_empty());
        game.until(|game| game.world().resource::<Assets<StandardMaterial>>().is_empty());
    }
}

#[test]
fn a_held_scene_waits_dormant_and_removing_the_request_takes_it_down() {
    let mut game = Game::headless();
    game.model("a.glb", 3);
    let owner = game.spawn((StreamedScene::new("a.glb"), HoldActivation));
    game.until(|game| game.progress(owner).stage == Stage::Ready);
    game.frames(5);
    assert_eq!(
        (game.count::<Mesh3d>(), game.visible(), game.progress(owner).fraction),
        (3, 0, 0.9)
    );

    game.world().entity_mut(owner).remove::<HoldActivation>();
    game.frames(1);
    assert_eq!((game.visible(), game.heard(owner)), (3, vec!["ready".into(), LOADED.into()]));

    game.world().entity_mut(owner).remove::<StreamedScene>();
    game.frames(1);
    assert_eq!(
        (game.count::<Transform>(), game.world().get::<Children>(owner).is_none()),
        (1, true)
    );
}

#[test]
fn despawning_the_request_or_its_children_at_any_frame_leaves_nothing() {
    for (frames, whole) in (0..24).step_by(3).flat_map(|frames| [(frames, true), (frames, false)]) {
        let mut game = slow_game();
        game.model("crowd.glb", 150);
        let owner = game.spawn(StreamedScene::new("crowd.glb"));
        game.frames(frames);
        if !whole {
            game.world().entity_mut(owner).despawn_related::<Children>();
            game.frames(2);
        }
        game.world().despawn(owner);
        game.frames(1);
        game.until(|game| game.world().non_send::<hitchless::scene::Scenes>().is_idle());
        assert_eq!((game.count::<Name>(), game.hitchless().pending()), (0, 0), "after {frames}");
    }
}

#[test]
fn a_raised_priority_overtakes() {
    let mut game = slow_game();
    game.model("crowd.glb", 200);
    let [first, second] = [0; 2].map(|_| game.spawn(StreamedScene::new("crowd.glb")));
    game.until(|game| game.count::<Mesh3d>() > 0);
    game.world().entity_mut(second).insert(LoadPriority(Priority::HIGH));
    game.until(|game| game.progress(second).stage == Stage::Done);
    assert!(game.progress(first).fraction < 0.9);
}

#[test]
fn the_loading_screen_covers_the_whole_swap_and_additions_outlive_it() {
    let mut game = slow_game();
    for (path, triangles) in [("old.glb", 50), ("new.glb", 100), ("player.glb", 1)] {
        game.model(path, triangles);
    }
    let screen = game.spawn(LoadingScreen);
    game.load(StreamedScene::new("player.glb"));
    let old = game.load(StreamedScene::change_to("old.glb"));
    let is_up = |game: &mut Game| game.world().get::<InheritedVisibility>(screen).unwrap().get();
    assert!(!is_up(&mut game));

    game.world().resource_mut::<LoadingSettings>().hold = true;
    let new = game.spawn(StreamedScene::behind_loading_screen("new.glb"));
    game.until(|game| {
        assert!(game.visible() == 51 || is_up(game), "the swap could be seen");
        game.progress(new).stage == Stage::Done
    });
    game.until(|game| game.heard(old) == [LOADED, "unloaded"]);
    let loading = *game.world().resource::<Loading>();
    assert_eq!((is_up(&mut game), loading.is_up, loading.progress), (true, true, 1.0));

    game.world().resource_mut::<LoadingSettings>().hold = false;
    game.frames(2);
    assert_eq!((is_up(&mut game), game.visible(), game.count::<Mesh3d>()), (false, 101, 101));
}

#[test]
fn a_failed_change_names_its_file_and_leaves_the_running_scene() {
    let mut game = Game::headless();
    game.model("old.glb", 2);
    let owner = game.load(StreamedScene::change_to("old.glb"));
    game.world().entity_mut(owner).insert(StreamedScene::change_to("odl.glb"));
    game.until(|game| game.progress(owner).stage == Stage::Failed);
    assert!(game.heard(owner)[1].contains("odl.glb"), "{:?}", game.heard(owner));
    assert_eq!(game.visible(), 2);

    game.world().entity_mut(owner).remove::<StreamedScene>();
    game.frames(2);
    assert_eq!(game.count::<Mesh3d>(), 0);
}

#[test]
fn a_missing_model_gets_a_marker_and_late_ones_appear_in_a_scene_that_is_shown_at_once() {
    let mut game = Game::headless();
    game.model("a.glb", 3);
    std::fs::write(game.root.join("flat.r16"), [0; 2 * 17 * 17]).unwrap();
    game.file("red.material.json", json!({"base_color": [1, 0, 0, 1]}));
    let entities = json!([
        {"model": "a.glb", "material": "red.material.json", "scale": [-1, 1, 1]}, {"model": "gone.glb"},
        {"terrain": {"heightmap": "flat.r16", "chunk_cells": 8}},
    ]);
    game.file("a.scene.json", json!({"entities": entities}));
    let at_once = LoadOptions::default().with_show_at_once(true);
    let owner = game.load(StreamedScene::new("a.scene.json").with_options(at_once));
    assert_eq!((game.heard(owner), game.visible()), (vec!["loaded with 1 problems".into()], 8));
    let materials = game.world().resource::<Assets<StandardMaterial>>();
    let red = materials.iter().find(|(_, it)| it.base_color == LinearRgba::RED.into()).unwrap().1;
    assert_eq!(red.cull_mode, Some(bevy::render::render_resource::Face::Front));
}

#[derive(Component, Reflect, Default, Debug, PartialEq)]
#[reflect(Component, Default)]
struct Spawner {
    every: f32,
    most: u32,
    offset: Vec3,
    what: String,
    icon: Option<Handle<Image>>,
    mood: Mood,
    waves: Waves,
    boss: Option<Health>,
}

#[derive(Reflect, Debug, PartialEq)]
struct Waves(Vec<u8>);

impl Default for Waves {
    fn default() -> Self {
        Self(vec![1, 2, 3])
    }
}

#[derive(Reflect, Default, Debug, PartialEq)]
enum Mood {
    #[default]
    Calm,
    Angry,
}

#[derive(Component, Reflect, Debug, PartialEq)]
#[reflect(Component)]
struct Health {
    points: u8,
}

fn game_with(components: serde_json::Value) -> Game {
    let mut game = Game::headless();
    game.app.register_type::<Spawner>().register_type::<Health>();
    game.file("crate.prefab.json", json!({}));
    game.file("a.scene.json", json!({"entities": [{"name": "nest", "components": components}]}));
    game
}

#[test]
fn a_component_keeps_all_64_bits_of_a_whole_number() {
    #[derive(Component, Reflect, Debug, PartialEq)]
    #[reflect(Component)]
    struct Identity {
        hash: u64,
        seed: i64,
    }

    let identity = Identity { hash: u64::MAX - 1, seed: i64::MIN + 1 };
    let mut game = game_with(json!({"Identity": {"hash": identity.hash, "seed": identity.seed}}));
    game.app.register_type::<Identity>();
    game.spawn(StreamedScene::new("a.scene.json"));
    game.until(|game| game.count::<Identity>() == 1);
    let nest = game.find("nest").unwrap();
    assert_eq!(game.world().get::<Identity>(nest), Some(&identity));
}

#[test]
fn components_are_built_by_reflection_and_are_there_only_while_the_scene_is_shown() {
    let spawner = json!({
        "every": 2, "offset": [1, 2.5, 3], "what": {"$asset": "crate.prefab.json"}, "mood": "Angry", "icon": "icon.png",
        "waves": [9],
    });
    let mut game = game_with(json!({"Spawner": spawner, "Health": {"points": 7}, "Unheard": 1}));
    let owner = game.spawn((StreamedScene::new("a.scene.json"), HoldActivation));
    game.until(|game| game.progress(owner).stage == Stage::Ready);
    assert_eq!(game.count::<Spawner>(), 0);

    game.world().entity_mut(owner).remove::<HoldActivation>();
    game.frames(1);
    let nest = game.find("nest").unwrap();
    let icon = game.world().get::<Spawner>(nest).unwrap().icon.clone();
    assert!(icon.as_ref().is_some_and(Handle::is_strong));
    let (offset, what) = (vec3(1.0, 2.5, 3.0), "crate.prefab.json".into());
    let wanted = Spawner {
        every: 2.0,
        most: 0,
        offset,
        what,
        icon,
        mood: Mood::Angry,
        waves: Waves(vec![9]),
        boss: None,
    };
    assert_eq!(game.world().get(nest), Some(&wanted));
    assert_eq!(game.world().get::<Health>(nest).unwrap().points, 7);

    game.world().resource_mut::<LaterCosts>().toggle = Duration::from_secs(1);
    game.world().despawn(owner);
    game.until(|game| game.count::<Spawner>() == 0);
    assert!(game.find("nest").is_some());
}

#[test]
fn a_component_that_does_not_fit_its_type_fails_the_load_by_name() {
    let cases = [
        (json!({"Health": {"points": 700}}), "700"),
        (json!({"Health": {}}), "fields are missing"),
        (json!({"Spawner": {"boss": {}}}), "Health lacks"),
        (json!({"Spawner": {"evry": 1}}), "evry"),
        (json!({"Mood": "Calm"}), "reflect(Component)"),
    ];
    for (components, cause) in cases {
        let mut game = game_with(components);
        let owner = game.load(StreamedScene::new("a.scene.json"));
        let heard = &game.heard(owner)[0];
        assert!(["a.scene.json", "\"nest\"", cause].iter().all(|it| heard.contains(it)), "{heard}");
    }
}

#[test]
fn a_preloaded_scene_is_there_in_a_frame() {
    let mut game = Game::headless();
    game.model("a.glb", 3);
    let [preload, twin] = [0; 2].map(|_| game.spawn(Preload::new("a.glb")));
    game.until(|game| game.progress(preload).stage == Stage::Done);
    game.world().despawn(twin);
    game.hitchless().clear_cache();
    game.frames(3);
    assert_eq!((game.world().resource::<Assets<Mesh>>().len(), game.count::<Mesh3d>()), (1, 0));

    std::fs::remove_file(game.root.join("a.glb")).unwrap();
    game.spawn(StreamedScene::new("a.glb"));
    assert_eq!(game.until(|game| game.visible() == 3), 1);
}

#[test]
fn zones_follow_the_viewer() {
    let mut game = Game::headless();
    game.model("a.glb", 3);
    let zone = game.spawn(Zone(StreamingZone::new("a.glb", [[100.0; 3], [110.0; 3]], 10.0)));
    let viewer = game.spawn(StreamingViewer);
    let visit = |game: &mut Game, place| {
        game.world().entity_mut(viewer).insert(Transform::from_translation(Vec3::splat(place)));
        game.frames(8);
        game.count::<Mesh3d>()
    };
    assert_eq!([0.0, 99.0, 300.0, 105.0].map(|place| visit(&mut game, place)), [0, 3, 0, 3]);
    game.world().despawn(zone);
    assert_eq!(visit(&mut game, 105.0), 0);
}

#[test]
fn a_zone_follows_its_entity_and_the_origin() {
    for is_in_a_file in [false, true] {
        let mut game = Game::headless();
        game.model("a.glb", 1);
        let ship = if is_in_a_file {
            let zone = json!({"StreamingZone": {"scene": "a.glb", "load_distance": 10}});
            game.file(
                "sea.scene.json",
                json!({"entities": [{"name": "ship", "components": zone}]}),
            );
            game.load(StreamedScene::new("sea.scene.json"));
            game.find("ship").unwrap()
        } else {
            game.spawn(Zone(StreamingZone::new("a.glb", [[0.0; 3]; 2], 10.0)))
        };
        let viewer = game.spawn(StreamingViewer);
        let mut deck_at = |origin: f64, [ship_x, viewer_x]: [f32; 2]| {
            game.world().write_message(MoveOrigin(bevy::math::DVec3::X * origin));
            game.world().entity_mut(ship).insert(Transform::from_xyz(ship_x, 0.0, 0.0));
            game.world().entity_mut(viewer).insert(Transform::from_xyz(viewer_x, 0.0, 0.0));
            game.frames(10);
            let deck = game.find("top")?;
            Some(game.world().get::<GlobalTransform>(deck)?.translation().x)
        };
        assert_eq!(deck_at(0.0, [500.0, 0.0]), None);
        assert_eq!(deck_at(0.0, [500.0, 500.0]), Some(500.0));
        assert_eq!(deck_at(0.0, [504.0, 500.0]), Some(504.0));
        assert_eq!(deck_at(500.0, [4.0, 0.0]), Some(4.0));
    }
}

#[test]
fn the_loading_screen_goes_only_when_the_zone_at_the_viewer_is_there() {
    for (skip_zones, is_there) in [(false, true), (true, false)] {
        let mut game = slow_game();
        game.model("a.glb", 200);
        let zone = json!({"components": {"StreamingZone": {"scene": "a.glb"}}});
        game.file("world.scene.json", json!({"entities": [zone]}));
        game.world().resource_mut::<LoadingSettings>().skip_zones = skip_zones;
        game.spawn(StreamingViewer);
        game.load(StreamedScene::behind_loading_screen("world.scene.json"));
        game.until(|game| !game.world().resource::<Loading>().is_up);
        assert_eq!(game.visible() == 200, is_there);
    }
}

#[test]
fn a_marked_camera_gets_the_fog_and_ambient_light_of_the_running_scene() {
    let mut game = Game::headless();
    let environment = json!({"ambient": [1, 0, 0], "fog": {"color": [1, 1, 1], "density": 0.5}});
    game.file("foggy.scene.json", json!({"environment": environment}));
    game.file("clear.scene.json", json!({}));
    let camera = game.spawn(UseSceneEnvironment);
    game.load(StreamedScene::change_to("foggy.scene.json"));
    assert_eq!(game.world().get::<AmbientLight>(camera).unwrap().color, LinearRgba::RED.into());
    let fog = &game.world().get::<DistanceFog>(camera).unwrap().falloff;
    assert!(matches!(fog, FogFalloff::Exponential { density: 0.5 }));
    game.load(StreamedScene::change_to("clear.scene.json"));
    assert_eq!(game.count::<DistanceFog>(), 0);
}

#[test]
fn a_post_reaches_the_world_and_its_panic_leaves_the_world_in_place() {
    let mut game = Game::headless();
    let hitchless = game.hitchless();
    std::thread::spawn(move || hitchless.post(|world| _ = world.spawn(Name::new("posted"))))
        .join()
        .unwrap();
    game.hitchless().post(|_| panic!("in a post"));
    let frame = std::panic::AssertUnwindSafe(|| game.frames(1));
    assert!(std::panic::catch_unwind(frame).is_err());
    assert!(game.find("posted").is_some());
}

#[test]
fn nodes_nested_past_the_limit_are_refused() {
    let mut game = Game::headless();
    let mut nodes: Vec<_> = (1..=2000).map(|child| json!({"children": [child]})).collect();
    nodes.push(json!({}));
    game.file("deep.gltf", json!({"asset": {"version": "2.0"}, "nodes": nodes}));
    let owner = game.load(StreamedScene::new("deep.gltf"));
    assert!(game.heard(owner)[0].contains("`nesting` of 1024"), "{:?}", game.heard(owner));
}

#[test]
fn what_the_game_hides_takes_out_or_despawns_is_left_that_way() {
    let mut game = slow_game();
    game.model("a.glb", 3);
    game.model("crowd.glb", 100);
    let entities = ["wall", "sword", "marker"].map(|name| json!({"name": name, "model": "a.glb"}));
    let crowd = [json!({"model": "crowd.glb"})];
    let entities = [&entities[..], &crowd].concat();
    game.file("a.scene.json", json!({"entities": entities}));
    game.app.add_observer(|it: On<Add, Name>, names: Query<&Name>, mut commands: Commands| {
        if ["marker", "GltfNode50"].contains(&names.get(it.entity).unwrap().as_str()) {
            commands.entity(it.entity).despawn();
        }
    });
    let owner = game.spawn((StreamedScene::new("a.scene.json"), HoldActivation));
    game.until(|game| game.progress(owner).stage == Stage::Ready);
    let [wall, sword] = ["wall", "sword"].map(|name| game.find(name).unwrap());
    game.world().entity_mut(wall).insert(Visibility::Hidden);
    game.world().entity_mut(owner).remove::<HoldActivation>();
    game.until(|game| game.progress(owner).stage == Stage::Done);
    assert_eq!((game.count::<Mesh3d>(), game.visible()), (105, 102));

    game.world().entity_mut(sword).remove::<ChildOf>();
    game.world().despawn(owner);
    game.until(|game| game.count::<SceneGroup>() == 0);
    assert_eq!((game.count::<Mesh3d>(), game.visible()), (3, 3));
}

#[test]
fn a_large_model_stops_growing_when_it_is_cancelled() {
    let mut game = slow_game();
    game.model("crowd.glb", 500);
    game.file("one.scene.json", json!({"entities": [{"model": "crowd.glb"}]}));
    let owner = game.spawn(StreamedScene::new("one.scene.json"));
    game.until(|game| game.count::<Name>() > 50);
    game.world().despawn(owner);
    assert!(game.until(|game| game.count::<Name>() == 0) <= 4);
}
