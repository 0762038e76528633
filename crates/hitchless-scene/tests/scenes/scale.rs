//! No step's cost grows with a scene, or with the number of groups, loads or zones.

use std::ops::Range;
use std::time::Duration;

use hitchless_core::Result;
use hitchless_core::testkit::{VirtualClock, work_done};
use hitchless_scene::testkit::RecordingHost;
use hitchless_scene::*;
use serde_json::json;

use crate::game::{FRAME, Game, MOST_WORK};

/// Enough that one look at each is far too much for a step.
const MANY: usize = 3 * MOST_WORK as usize;

/// `NAME.scene.json`, which names the models of these numbers. Each waits for `shared.png`.
fn crowd(game: &Game, name: &str, numbers: Range<usize>) {
    game.picture("shared.png");
    let model = json!({
        "asset": {"version": "2.0"}, "materials": [{"emissiveTexture": {"index": 0}}],
        "textures": [{"source": 0}], "images": [{"uri": "shared.png"}],
    });
    let entity = |n| {
        game.file(&format!("{n}.gltf"), model.clone());
        json!({"model": format!("{n}.gltf")})
    };
    let entities: Vec<_> = numbers.map(entity).collect();
    game.file(&format!("{name}.scene.json"), json!({"entities": entities}));
}

fn assert_all_steps_were_light(game: &mut Game) {
    game.settle();
    println!("heaviest step: {}", game.sim.heaviest_step());
    assert!(game.sim.heaviest_step() <= MOST_WORK, "{}", game.sim.heaviest_step());
}

#[test]
fn a_large_load_is_cancelled_in_light_steps_and_still_tells_its_problems() {
    let mut game = Game::new();
    crowd(&game, "a", 0..MANY);
    game.sim.source.insert("7.gltf", "[");
    game.sim.source.hold("shared.png");
    let load = game.scenes.load_async("a.scene.json");
    game.frames(20);
    load.cancel();
    game.until(|_| load.is_done());
    assert_all_steps_were_light(&mut game);
    assert_eq!((load.assets_loaded(), load.asset_count()), (1, MANY));
    let [problem] = &load.problems()[..] else { panic!("{:?}", load.problems()) };
    assert!(problem.to_string().contains("asked for by a.scene.json:1:"), "{problem}");
}

#[test]
fn a_large_load_with_a_problem_ends_in_light_steps() {
    for strict in [false, true] {
        let mut game = Game::new();
        crowd(&game, "a", 0..MANY);
        game.sim.source.insert("7.gltf", "[");
        let options = LoadOptions::default().with_strict(strict);
        let load = game.scenes.load_async_with("a.scene.json", options);
        assert_all_steps_were_light(&mut game);
        assert_eq!((load.stage() == Stage::Failed, load.problems().len()), (strict, 1));
    }
}

#[test]
fn the_counts_of_a_large_load_are_read_without_a_walk() {
    let mut game = Game::new();
    crowd(&game, "a", 0..MANY);
    game.sim.source.hold("7.gltf");
    let load = game.scenes.load_async("a.scene.json");
    game.frames(20);
    let before = work_done();
    assert_eq!((load.assets_loaded(), load.asset_count()), (MANY - 1, MANY));
    assert!(work_done() - before < 100);
}

#[test]
fn a_large_stalled_load_finds_what_it_waits_for_in_light_steps() {
    let mut game = Game::new();
    crowd(&game, "a", 0..MANY);
    game.sim.source.hold("shared.png");
    game.scenes.load_async("a.scene.json");
    game.frames(20);
    game.sim.clock.advance(Duration::from_secs(5));
    game.until(|game| !game.events.is_empty());
    assert!(matches!(&game.events[..], [SceneEvent::Stalled { waiting_for, .. }]
        if waiting_for == &["shared.png"]));
}

#[test]
fn two_large_scenes_are_compared_in_light_steps_and_what_they_share_is_read_once() {
    let mut game = Game::new();
    game.sim.assets().set_cache_limit(0);
    crowd(&game, "old", 0..MANY);
    crowd(&game, "new", 10..MANY + 10);
    game.enter("old.scene.json");
    let options = LoadOptions::default().with_unload_first(true);
    let load = game.scenes.load_async_with("new.scene.json", options);
    game.until(|_| load.is_done());
    assert_all_steps_were_light(&mut game);
    assert_eq!((load.stage(), game.host.alive()), (Stage::Done, MANY));
    assert!((0..MANY + 10).all(|n| game.sim.source.reads(&format!("{n}.gltf")) == 1));
}

#[test]
fn a_change_that_keeps_many_assets_is_cancelled_in_light_steps() {
    let mut game = Game::new();
    game.sim.assets().set_cache_limit(0);
    crowd(&game, "old", 0..MANY);
    crowd(&game, "new", 0..MANY + 1);
    game.enter("old.scene.json");
    game.sim.source.hold(&format!("{MANY}.gltf"));
    let options = LoadOptions::default().with_unload_first(true);
    let load = game.scenes.load_async_with("new.scene.json", options);
    game.until(|_| load.stage() == Stage::Loading);
    load.cancel();
    assert_all_steps_were_light(&mut game);
    assert_eq!(game.sim.uploader.live_objects(), 0);
}

/// A recording host for which hiding a group takes 5 µs.
struct SlowToHide(RecordingHost, VirtualClock);

impl SceneHost for SlowToHide {
    fn begin(&mut self, group: Group, info: &GroupInfo<'_>) {
        self.0.begin(group, info);
    }

    fn spawn(&mut self, entity: &EntityView<'_>) -> Result<()> {
        self.0.spawn(entity)
    }

    fn reveal(&mut self, group: Group) {
        self.0.reveal(group);
    }

    fn hide(&mut self, group: Group) {
        self.1.advance(Duration::from_micros(5));
        self.0.hide(group);
    }

    fn despawn(&mut self, group: Group, indices: Range<u32>) {
        self.0.despawn(group, indices);
    }

    fn end(&mut self, group: Group) {
        self.0.end(group);
    }

    fn on_scene_loaded(&mut self, _: &mut Scenes, _: Group) {
        assert!(self.0.shown().all(|entity| entity.name != "prop"));
    }
}

#[test]
fn a_change_takes_out_many_groups_within_the_budget_and_behind_the_loading_screen() {
    for unload_first in [false, true] {
        let mut game = Game::new();
        for name in ["prop", "late", "player", "screen", "new"] {
            game.level(name, 0);
        }
        game.scenes.set_loading_scene("screen.scene.json");
        for _ in 0..MANY {
            game.scenes.load_additive_async("prop.scene.json");
        }
        let persistent = LoadOptions::default().with_persistent(true);
        game.scenes.load_additive_async_with("player.scene.json", persistent);
        game.settle();
        game.sim.source.hold("late.png");
        let late: Vec<_> =
            (0..MANY).map(|_| game.scenes.load_additive_async("late.scene.json")).collect();

        let recorded = std::mem::replace(&mut game.host, RecordingHost::new(&game.sim.clock));
        let mut host = SlowToHide(recorded, game.sim.clock.clone());
        let options = LoadOptions::default().with_unload_first(unload_first);
        let load = game.scenes.load_covered_async("new.scene.json", options);
        while !load.is_done() {
            game.sim.work(usize::MAX);
            game.scenes.pump(&mut game.sim.streamer, &mut host);
            assert_eq!(game.sim.streamer.overrun(), None);
            game.sim.clock.advance(FRAME);
        }
        game.host = host.0;
        assert_eq!(game.names(), ["player", "screen", "new"]);
        assert!(late.iter().all(|load| load.stage() == Stage::Cancelled));
        assert_all_steps_were_light(&mut game);
        assert_eq!(game.host.open_groups(), 2);
    }
}

#[test]
fn many_zones_around_one_viewer_are_surveyed_in_light_steps() {
    let mut game = Game::new();
    game.level("tile", 0);
    let zones = MOST_WORK as usize + 500;
    for n in 0..zones {
        game.scenes.add_zone(StreamingZone::new("tile.scene.json", [[n as f32, 0.0, 0.0]; 2], 1e4));
    }
    game.scenes.set_viewers(&[Viewer::new([0.0; 3])]);
    game.until(|game| game.host.shown().count() == zones);
    game.scenes.set_viewers(&[]);
    game.until(|game| game.host.open_groups() == 0);
    assert_all_steps_were_light(&mut game);
}

#[test]
fn a_long_circle_of_scenes_that_add_each_other_is_stopped_in_light_steps() {
    let mut game = Game::new();
    let scenes = MOST_WORK as usize + 100;
    for n in 0..scenes {
        let loader = json!({"scene": format!("{}.scene.json", (n + 1) % scenes), "additive": true});
        let entity = json!({"components": {"SceneLoader": loader}});
        game.file(&format!("{n}.scene.json"), json!({"entities": [entity]}));
    }
    game.scenes.load_async("0.scene.json");
    assert_all_steps_were_light(&mut game);
    let Some(SceneEvent::Failed { error, .. }) = game.events.last() else { panic!() };
    assert!(error.cause().starts_with("it adds itself without end"), "{error}");
    assert!(game.host.alive() < 3 * scenes);
}
