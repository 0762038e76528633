//! Streamed textures and the GPU budget, which is counted at the uploader.

use std::time::Duration;

use hitchless_core::testkit::{Recorded, Sim};
use hitchless_core::*;

use crate::script::{Script, events, sim_with};

const KIB: u64 = 1024;
const FRAME: Duration = Duration::from_millis(16);

/// The file is the side of a square texture, each of whose levels is filled with its number.
struct SquareLoader;

impl Loader for SquareLoader {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &["square"]
    }

    async fn load(&self, ctx: &LoadContext, settings: &TextureSettings) -> Result<Texture> {
        let side = str::from_utf8(&ctx.read().await?).unwrap().parse().unwrap();
        let whole = TextureDesc::new(side, side, TextureFormat::R8);
        let whole = whole.with_levels(whole.full_levels());
        let top = ctx.streamed_level(&whole, settings);
        let levels = (top..whole.levels).map(|it| vec![it as u8; whole.level_range(it).len()]);
        ctx.upload_texture(whole.from_level(top), levels.collect::<Vec<_>>().concat().into(), false)
    }
}

/// Has `count` textures of 512 x 512, named by number: 341 KiB whole, and 5.3 KiB at level 3, the coarsest.
pub(crate) fn gallery(seed: u64, builder: Builder, count: usize) -> Sim {
    let (sim, _) = sim_with(seed, builder.loader(SquareLoader), &[]);
    (0..count).for_each(|number| sim.source.insert(&format!("{number}.square"), "512"));
    sim
}

pub(crate) fn load(sim: &Sim, number: usize) -> Handle<Texture> {
    sim.assets().load(&format!("{number}.square"))
}

fn with_budget(bytes: u64, count: usize) -> (Sim, Vec<Handle<Texture>>) {
    let sim = gallery(0, Streamer::builder().workers(1).gpu_budget(bytes), count);
    let handles = (0..count).map(|number| load(&sim, number)).collect();
    (sim, handles)
}

/// The level that the uploader holds for a handle, by the bytes that were written.
pub(crate) fn level(handle: &Handle<Texture>) -> u8 {
    handle.get().unwrap().gpu::<Recorded>().unwrap().bytes[0]
}

fn play(sim: &mut Sim, frames: usize) {
    for _ in 0..frames {
        sim.frames(1);
        sim.clock.advance(FRAME);
    }
}

/// For longer than an old want counts.
pub(crate) fn settle(sim: &mut Sim) {
    play(sim, 200);
    assert!(sim.assets().is_sharp() && sim.streamer.is_idle(), "{:?}", sim.streamer.stats());
}

#[test]
fn nothing_streams_until_the_game_asks() {
    let mut sim = gallery(0, Streamer::builder().workers(1), 1);
    let wall = load(&sim, 0);
    wall.set_want(Want::COARSEST);
    sim.run_until_idle();
    assert_eq!((level(&wall), wall.detail()), (0, None));
}

#[test]
fn a_texture_is_ready_at_its_coarsest_and_an_event_tells_of_each_swap() {
    let mut sim = gallery(0, Streamer::builder().workers(1).streaming(), 1);
    let wall = load(&sim, 0);
    let mut seen = Vec::new();
    let wants = [Want::WHOLE, Want::pixels_per_unit(80.0), Want::level(1), Want::COARSEST];
    for want in wants {
        wall.set_want(want);
        for _ in 0..200 {
            play(&mut sim, 1);
            let told = [EventKind::Ready, EventKind::Swapped].map(|kind| events(&sim, kind));
            if told.concat() == ["0.square"] {
                seen.push(level(&wall));
            }
            assert_eq!(wall.is_ready().then(|| level(&wall)), seen.last().copied());
        }
        assert_eq!(wall.detail().map(|it| it.resident as u8), seen.last().copied());
    }
    assert_eq!((seen, sim.uploader.live_objects()), (vec![3, 0, 2, 1, 3], 1));
}

#[test]
fn an_asset_gets_the_most_that_any_request_wants() {
    let (mut sim, handles) = with_budget(400 * KIB, 1);
    let (far, near) = (&handles[0], load(&sim, 0));
    far.set_want(Want::level(2));
    near.set_want(Want::level(1));
    settle(&mut sim);
    assert_eq!(level(far), 1);
    drop(near);
    settle(&mut sim);
    assert_eq!(far.detail().unwrap().wanted, 2);
}

#[test]
fn what_matters_most_sharpens_first_and_keeps_most() {
    let (mut sim, handles) = with_budget(700 * KIB, 3);
    for (handle, importance) in handles.iter().zip([0.001, 1.0, 0.1]) {
        handle.set_want(Want::WHOLE.with_importance(importance));
    }
    let order = crate::script::events_until_idle(&mut sim, EventKind::Swapped);
    assert_eq!(order, ["1.square", "2.square", "0.square"]);
    assert_eq!(handles.iter().map(level).collect::<Vec<_>>(), [1, 0, 1]);
    let (stats, holders) = (sim.streamer.stats(), sim.streamer.gpu_holders(9));
    assert_eq!((stats.blurred, &*holders[0].path), (2, "1.square"));
    assert_eq!(holders.iter().map(|it| it.bytes).sum::<u64>(), sim.uploader.live_bytes());
}

#[test]
fn the_budget_is_never_passed_whatever_the_game_does() {
    for seed in 0..40 {
        let (mut rng, mut budget) = (fastrand::Rng::with_seed(seed), 1000 * KIB);
        let builder = Streamer::builder().workers([0, 1, 3][seed as usize % 3]);
        let mut sim = gallery(seed, builder.gpu_budget(budget), 12);
        let mut held = vec![None; 12];
        // What the game has kept of old versions, as its bind groups do.
        let mut kept = Vec::new();
        // A lowered budget takes some frames to reach. Until then, nothing may be added.
        let mut ceiling = budget;
        for _ in 0..300 {
            let number = rng.usize(..12);
            match (rng.u32(..20), &held[number]) {
                (0, _) => {
                    budget = rng.u64(200..2000) * KIB;
                    sim.assets().set_gpu_budget(Some(budget));
                }
                (1, _) => held[number] = None,
                (2, _) => sim.assets().reload(&format!("{number}.square")),
                (3, _) => sim.assets().note_camera_cut(),
                (4, _) => kept.clear(),
                (_, None) => held[number] = Some(load(&sim, number)),
                (5, Some(handle)) => kept.extend(handle.get()),
                (_, Some(handle)) => {
                    handle.set_want(Want::level(rng.u32(..4)).with_importance(rng.f32()))
                }
            }
            ceiling = budget.max(ceiling.min(sim.uploader.live_bytes()));
            sim.work(rng.usize(..6));
            sim.streamer.pump();
            sim.clock.advance(FRAME * rng.u32(1..10));
            assert!(sim.uploader.take_peak_bytes() <= ceiling, "seed {seed}");
        }
        kept.clear();
        held.iter().flatten().for_each(|handle| handle.set_want(Want::WHOLE));
        sim.clock.advance(Duration::from_secs(30));
        settle(&mut sim);
        assert!(sim.uploader.live_bytes() <= budget, "seed {seed}");
        assert_eq!(sim.streamer.stats().gpu_bytes, sim.uploader.live_bytes());
        drop(held);
        sim.assets().clear_cache();
        settle(&mut sim);
        assert_eq!(sim.uploader.live_objects(), 0);
    }
}

#[test]
fn a_budget_is_used_well_and_followed_up_and_down() {
    let (mut sim, _handles) = with_budget(1000 * KIB, 30);
    for budget in [1000, 4000, 500, 2000].map(|it| it * KIB) {
        sim.assets().set_gpu_budget(Some(budget));
        settle(&mut sim);
        let used = sim.uploader.live_bytes();
        assert!((budget * 6 / 10..=budget).contains(&used), "{used} of {budget}");
    }
}

#[test]
fn room_is_made_from_the_cache_before_detail_is_given_up() {
    let (mut sim, handles) = with_budget(1000 * KIB, 1);
    sim.source.insert("old.s", "buffer 400000");
    sim.source.insert("new.s", "buffer 400000");
    let old = sim.assets().load::<Script>("old.s");
    settle(&mut sim);
    drop(old);
    let new = sim.assets().load::<Script>("new.s");
    let evicted = crate::script::events_until_idle(&mut sim, EventKind::Evicted);
    assert_eq!((evicted, new.is_ready()), (vec!["old.s".to_owned()], true));
    assert_eq!((level(&handles[0]), sim.source.reads("0.square")), (0, 2));
}

#[test]
fn what_cannot_fit_at_its_coarsest_fails_and_names_the_largest_holders() {
    for is_blocking in [false, true] {
        let (mut sim, handles) = with_budget(1000 * KIB, 2);
        sim.source.insert("ship.s", "buffer 700000");
        sim.source.insert("dock.s", "buffer 500000");
        settle(&mut sim);
        let [ship, dock] = ["ship.s", "dock.s"].map(|path| {
            let handle = sim.assets().load::<Script>(path);
            if is_blocking {
                drop(handle.wait())
            } else {
                settle(&mut sim)
            }
            handle
        });
        let error = dock.error().unwrap();
        assert_eq!((error.kind(), error.path()), (ErrorKind::OutOfGpuMemory, "dock.s"));
        assert!(error.cause().contains("most of it by ship.s (684 KiB), "), "{error}");
        settle(&mut sim);
        assert!(ship.is_ready() && handles.iter().all(|it| level(it) < 3));
        assert!(sim.uploader.take_peak_bytes() <= 1000 * KIB);
    }
}

#[test]
fn when_the_driver_runs_out_the_budget_is_lowered_and_the_game_goes_on() {
    let mut sim = gallery(0, Streamer::builder().workers(1).streaming(), 10);
    sim.uploader.set_memory(Some(1500 * KIB));
    let handles: Vec<_> = (0..9).map(|number| load(&sim, number)).collect();
    settle(&mut sim);
    let late = load(&sim, 9);
    settle(&mut sim);
    assert!(sim.streamer.stats().gpu_budget.is_some_and(|it| it < 1500 * KIB));
    assert!(handles.iter().chain([&late]).all(|it| level(it) < 3));
}

#[test]
fn a_want_that_comes_and_goes_uploads_nothing_once_it_has_settled() {
    for budget in [None, Some(600 * KIB)] {
        let (mut sim, handles) = with_budget(0, 2);
        sim.assets().set_gpu_budget(budget);
        let pace = |sim: &mut Sim| {
            for pixels in [[250.0, 260.0], [260.0, 250.0]].repeat(10) {
                for (handle, pixels) in handles.iter().zip(pixels) {
                    handle.set_want(Want::pixels_per_unit(pixels));
                }
                play(sim, 45);
            }
            sim.uploader.calls().len()
        };
        assert_eq!(pace(&mut sim), pace(&mut sim));
        assert!(handles.iter().any(|it| level(it) == 0));
    }
}

#[test]
fn a_level_that_cannot_be_read_is_told_once_and_tried_again() {
    let (mut sim, handles) = with_budget(1000 * KIB, 1);
    handles[0].set_want(Want::COARSEST);
    settle(&mut sim);
    sim.source.fail("0.square", Error::new(ErrorKind::Io, "the disc is dirty"));
    handles[0].set_want(Want::WHOLE);
    let mut told = Vec::new();
    for _ in 0..300 {
        play(&mut sim, 1);
        told.extend(events(&sim, EventKind::ReloadFailed));
    }
    assert_eq!((told.len(), level(&handles[0]), sim.source.reads("0.square")), (1, 3, 4));
    sim.source.insert("0.square", "512");
    play(&mut sim, 300);
    assert_eq!(level(&handles[0]), 0);
}

#[test]
fn no_step_grows_with_the_number_of_streamed_textures() {
    let heaviest = |count: usize| {
        let (mut sim, handles) = with_budget(count as u64 * 8 * KIB, count);
        sim.run_until_idle();
        sim.assets().set_gpu_budget(Some(count as u64 * 6 * KIB));
        sim.run_until_idle();
        assert!(handles.iter().all(|it| it.is_ready()) && sim.streamer.stats().overruns == 0);
        sim.heaviest_step()
    };
    let (small, large) = (heaviest(500), heaviest(8000));
    assert!(large <= small + small / 4, "{small} units, then {large}");
}

#[test]
fn what_can_never_fit_fails_alone_and_blurs_nothing() {
    let (mut sim, handles) = with_budget(1000 * KIB, 1);
    sim.source.insert("giant.s", "buffer 2000000");
    settle(&mut sim);
    let giant = sim.assets().load::<Script>("giant.s");
    let swapped = crate::script::events_until_idle(&mut sim, EventKind::Swapped);
    assert_eq!((swapped.len(), level(&handles[0])), (0, 0));
    assert_eq!(giant.error().unwrap().kind(), ErrorKind::OutOfGpuMemory);

    sim.source.insert("crowd.s", "buffer 100000;".repeat(20));
    sim.source.insert("small.s", "buffer 100000");
    let [crowd, small] = ["crowd.s", "small.s"].map(|path| sim.assets().load::<Script>(path));
    settle(&mut sim);
    assert!(crowd.error().is_some() && small.is_ready(), "{:?}", small.error());
}
