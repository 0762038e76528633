//! A host that panics.

use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use hitchless_core::{ErrorKind, Result};
use hitchless_scene::testkit::RecordingHost;
use hitchless_scene::*;

use crate::game::Game;

/// A recording host that panics in one kind of call. Except in `spawn`, it does its work first.
struct Panicking {
    inner: RecordingHost,
    call: &'static str,
    /// How many such calls go well before the first panic, and how many panics follow.
    after: Cell<usize>,
    times: Cell<usize>,
}

impl Panicking {
    fn passes(&self, call: &str) {
        if call != self.call || self.times.get() == 0 {
            return;
        }
        if self.after.get() > 0 {
            return self.after.set(self.after.get() - 1);
        }
        self.times.set(self.times.get() - 1);
        // Unlike `panic!`, this prints nothing.
        resume_unwind(Box::new("out of order"));
    }
}

impl SceneHost for Panicking {
    fn begin(&mut self, group: Group, info: &GroupInfo<'_>) {
        self.inner.begin(group, info);
        self.passes("begin");
    }

    fn spawn(&mut self, entity: &EntityView<'_>) -> Result<()> {
        self.passes("spawn");
        self.inner.spawn(entity)
    }

    fn reveal(&mut self, group: Group) {
        self.inner.reveal(group);
        self.passes("reveal");
    }

    fn hide(&mut self, group: Group) {
        self.inner.hide(group);
        self.passes("hide");
    }

    fn despawn(&mut self, group: Group, indices: Range<u32>) {
        self.inner.despawn(group, indices);
        self.passes("despawn");
    }

    fn end(&mut self, group: Group) {
        self.inner.end(group);
        self.passes("end");
    }

    fn is_behind(&self) -> bool {
        self.passes("is_behind");
        self.inner.is_behind() || (self.call == "catch_up" && self.times.get() > 1)
    }

    fn catch_up(&mut self) {
        if self.inner.is_behind() {
            self.inner.catch_up();
        }
        self.passes("catch_up");
    }

    fn set_environment(&mut self, _: &Environment) {
        self.passes("set_environment");
    }

    fn on_scene_loaded(&mut self, _: &mut Scenes, _: Group) {
        self.passes("on_scene_loaded");
    }
}

/// In `old.scene.json`, with a host that is about to panic. Each level has three entities.
fn about_to_panic(call: &'static str, after: usize, times: usize) -> (Game, Panicking) {
    let mut game = Game::new();
    for name in ["old", "new", "last"] {
        game.level(name, 2);
    }
    game.enter("old.scene.json");
    let inner = std::mem::replace(&mut game.host, RecordingHost::new(&game.sim.clock));
    (game, Panicking { inner, call, after: Cell::new(after), times: Cell::new(times) })
}

/// Runs twenty frames, and returns how many of them ended in the host's panic.
fn run(game: &mut Game, host: &mut Panicking) -> usize {
    let mut panics = 0;
    for _ in 0..20 {
        game.sim.work(usize::MAX);
        let pump = AssertUnwindSafe(|| game.scenes.pump(&mut game.sim.streamer, host));
        if let Err(panic) = catch_unwind(pump) {
            assert_eq!(panic.downcast_ref(), Some(&"out of order"), "in {}", host.call);
            panics += 1;
        }
        game.events.extend_from_slice(game.scenes.events());
    }
    panics
}

fn assert_usable(game: &mut Game, host: &mut Panicking) {
    let last = game.scenes.load_async("last.scene.json");
    assert_eq!((run(game, host), last.stage()), (0, Stage::Done), "after {}", host.call);
    assert_eq!((host.inner.alive(), host.inner.open_groups()), (3, 1), "after {}", host.call);
    assert!(game.scenes.is_idle());
}

#[test]
fn a_panic_on_any_entity_fails_its_load_and_leaves_the_running_scene() {
    for entity in 0..3 {
        let (mut game, mut host) = about_to_panic("spawn", entity, 1);
        let load = game.scenes.load_async("new.scene.json");
        assert_eq!((run(&mut game, &mut host), load.stage()), (1, Stage::Failed));
        let error = load.error().unwrap();
        assert_eq!(error.kind(), ErrorKind::Panicked);
        assert_eq!(error.to_string(), "new.scene.json: the host panicked in `spawn`: out of order");
        assert!(game.heard_of_failure(&load));
        assert_eq!(host.inner.shown().next().unwrap().name, "old");
        assert_usable(&mut game, &mut host);
    }
}

#[test]
fn a_panic_in_any_call_fails_only_the_load_that_the_call_was_for() {
    for (call, stage) in [
        ("begin", Stage::Failed),
        ("set_environment", Stage::Failed),
        ("reveal", Stage::Failed),
        ("catch_up", Stage::Failed),
        ("is_behind", Stage::Done),
        ("hide", Stage::Done),
        ("despawn", Stage::Done),
        ("end", Stage::Done),
        ("on_scene_loaded", Stage::Done),
    ] {
        let (mut game, mut host) = about_to_panic(call, 0, 1);
        host.inner.put_off = u32::from(call == "catch_up");
        let load = game.scenes.load_async("new.scene.json");
        assert_eq!((run(&mut game, &mut host), load.stage()), (1, stage), "in {call}");
        assert_eq!(game.heard_of_failure(&load), stage == Stage::Failed, "in {call}");
        assert_usable(&mut game, &mut host);
    }
}

#[test]
fn every_load_ends_though_a_call_panics_each_time() {
    for call in ["begin", "spawn", "reveal", "hide", "despawn", "end", "is_behind", "catch_up"] {
        let (mut game, mut host) = about_to_panic(call, 0, usize::MAX);
        let loads = [
            game.scenes.load_async("new.scene.json"),
            game.scenes.load_additive_async("last.scene.json"),
        ];
        assert!(run(&mut game, &mut host) > 0, "in {call}");
        assert!(loads.iter().all(SceneLoad::is_done) && game.scenes.is_idle(), "in {call}");
    }
}

#[test]
fn a_panic_in_a_blocking_load_comes_out_of_it_once_the_load_has_failed() {
    let (mut game, mut host) = about_to_panic("spawn", 2, 1);
    let load = AssertUnwindSafe(|| game.scenes.load(&mut host, "new.scene.json"));
    assert!(catch_unwind(load).is_err());
    assert!(!game.scenes.is_loading());
    assert_usable(&mut game, &mut host);
}
