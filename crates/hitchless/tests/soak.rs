//! Random play on real threads, from raw files and from packs, over a source that fails, stalls and damages what it
//! reads. The game may be busy, its GPU budget and its wants change, and its device fills up and is lost.
//!
//! It is a program of its own, since it counts all memory. `HITCHLESS_SOAK_SECONDS` makes it go on
//! for that long, and `HITCHLESS_SOAK_SEED` sets the first seed.
#![cfg(all(feature = "formats", feature = "pack", feature = "scene"))]

#[allow(dead_code)]
#[path = "formats/fixtures.rs"]
mod fixtures;

use std::alloc::{GlobalAlloc, Layout, System};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use fastrand::Rng;
use fixtures::{Gltf, png};
use hitchless::scene::testkit::RecordingHost;
use hitchless::scene::{LoadOptions, SceneLoad, Scenes, Viewer};
use hitchless::testkit::VirtualClock;
use hitchless::*;
use serde_json::json;

static HEAP: AtomicIsize = AtomicIsize::new(0);

struct Counting;

#[allow(unsafe_code)]
// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.fetch_add(layout.size() as isize, SeqCst);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size() as isize, SeqCst);
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Faults {
    rng: Mutex<Rng>,
    are_on: AtomicBool,
    stalled: Mutex<Vec<(Arc<AtomicBool>, Waker)>>,
    objects: Arc<AtomicIsize>,
}

impl Faults {
    fn one_in(&self, many: u32) -> bool {
        self.are_on.load(SeqCst) && self.rng.lock().unwrap().u32(..many) == 0
    }

    fn release(&self) {
        for (released, waker) in std::mem::take(&mut *self.stalled.lock().unwrap()) {
            released.store(true, SeqCst);
            waker.wake();
        }
    }

    fn maybe_fail(&self, many: u32, kind: ErrorKind) -> Result<()> {
        if self.one_in(many) { Err(Error::new(kind, "a made-up fault")) } else { Ok(()) }
    }
}

struct Flaky(MemorySource, Arc<Faults>);

impl Flaky {
    async fn spoil(&self, read: impl Future<Output = Result<Bytes>>) -> Result<Bytes> {
        let faults = &self.1;
        if faults.one_in(6) {
            let released = Arc::new(AtomicBool::new(false));
            std::future::poll_fn(|cx| {
                if released.load(SeqCst) {
                    return Poll::Ready(());
                }
                faults.stalled.lock().unwrap().push((released.clone(), cx.waker().clone()));
                Poll::Pending
            })
            .await;
        }
        faults.maybe_fail(15, ErrorKind::Io)?;
        let mut bytes = read.await?.to_vec();
        let at = faults.rng.lock().unwrap().usize(..bytes.len());
        if faults.one_in(15) {
            bytes.truncate(at);
        } else if faults.one_in(15) {
            bytes[at] ^= 4;
        }
        Ok(bytes.into())
    }
}

impl Source for Flaky {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        self.spoil(self.0.read(path, ctx)).await
    }

    async fn read_range(
        &self,
        path: &AssetPath,
        range: Range<u64>,
        ctx: &ReadContext<'_>,
    ) -> Result<Bytes> {
        self.spoil(self.0.read_range(path, range, ctx)).await
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        self.0.size(path)
    }
}

/// Counts itself while it exists.
struct Object(Arc<AtomicIsize>);

impl Drop for Object {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

#[derive(Clone)]
struct Device {
    faults: Arc<Faults>,
    is_lost: Arc<AtomicBool>,
    has_blocks: bool,
}

impl Device {
    fn new(faults: &Arc<Faults>, rng: &mut Rng) -> Self {
        Self { faults: faults.clone(), is_lost: Arc::default(), has_blocks: rng.bool() }
    }

    fn work(&self, fails_one_in: u32) -> Result<()> {
        if self.is_lost.load(SeqCst) {
            return Err(Error::new(ErrorKind::DeviceLost, "a made-up loss"));
        }
        self.faults.maybe_fail(fails_one_in, ErrorKind::Upload)
    }

    fn create(&self) -> Result<Object> {
        self.work(40)?;
        self.faults.maybe_fail(150, ErrorKind::OutOfGpuMemory)?;
        self.faults.objects.fetch_add(1, SeqCst);
        Ok(Object(self.faults.objects.clone()))
    }
}

impl Uploader for Device {
    type Texture = Object;
    type Buffer = Object;

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.bc = self.has_blocks;
        capabilities
    }

    fn create_texture(&mut self, _: &str, _: &TextureDesc) -> Result<Object> {
        self.create()
    }

    fn texture_factory(&self) -> Option<TextureFactory<Object>> {
        let device = self.clone();
        Some(Box::new(move |_, _| device.create()))
    }

    fn write_texture(&mut self, _: &mut Object, _: &TextureRegion, _: &[u8]) -> Result<()> {
        self.work(200)
    }

    fn create_buffer(&mut self, _: &str, _: &BufferDesc) -> Result<Object> {
        self.create()
    }

    fn write_buffer(&mut self, _: &mut Object, _: u64, _: &[u8]) -> Result<()> {
        self.work(200)
    }
}

const KINDS: usize = 4;

/// The raw files, a build of them, and their paths.
fn content() -> ([MemorySource; 2], Vec<String>) {
    let (folder, mut paths) = (tempfile::tempdir().unwrap(), vec!["absent.png".to_owned()]);
    let (raw, build) = (folder.path().join("raw"), folder.path().join("build"));
    std::fs::create_dir(&raw).unwrap();
    for n in 0..KINDS {
        let (side, next) = ([2, 60, 300, 1024][n], (n + 1) % KINDS);
        let model = Gltf::textured(&format!("{}.png", n / 2 * 3));
        let entities = json!([{"model": format!("{n}.glb")}, {"prefab": format!("{next}.gltf")}]);
        let scene = json!({
            "preload": [format!("{next}.png"), format!("{}.scene.json", n / 2 * 2)],
            "entities": vec![json!({"children": entities}); 1 + 60 * n],
        });
        let files = [
            ("png", png(side, side, |x, y| [x as u8, y as u8, 0, 255])),
            ("glb", model.glb()),
            ("gltf", model.text_beside(&format!("{n}.bin")).into_bytes()),
            ("bin", model.binary),
            ("scene.json", scene.to_string().into_bytes()),
        ];
        for (ending, bytes) in files {
            paths.push(format!("{n}.{ending}"));
            std::fs::write(raw.join(paths.last().unwrap()), bytes).unwrap();
        }
    }
    hitchless_cook::Cook::new(&raw, &build).run(["."]).unwrap();
    ([in_memory(&raw, &["."]), in_memory(&build, &[".", "packs", "indexes"])], paths)
}

fn in_memory(root: &Path, folders: &[&str]) -> MemorySource {
    let source = MemorySource::new();
    for folder in folders {
        for file in
            std::fs::read_dir(root.join(folder)).unwrap().flatten().filter(|it| it.path().is_file())
        {
            let path = format!("{folder}/{}", file.file_name().display());
            source.insert(&path, std::fs::read(file.path()).unwrap()).unwrap();
        }
    }
    source
}

/// A request, how often it has been told of its end, and its last progress.
struct Held(AnyHandle, Arc<AtomicUsize>, f64);

/// Loads, changes priorities, cancels and reloads, on any thread.
struct Loader {
    assets: Assets,
    rng: Rng,
    held: Vec<Held>,
}

impl Loader {
    fn act(&mut self, paths: &[String]) {
        let Self { assets, rng, held } = self;
        let path = &paths[rng.usize(..paths.len())];
        let handle = match rng.u32(..12) {
            0..4 if held.len() < 12 => assets.load_any(path),
            4 => return drop(assets.preload(&paths[..rng.usize(..6)])),
            5 if rng.u32(..4) == 0 => return assets.reload(path),
            6 => return held.iter().for_each(|it| it.0.set_priority(Priority(rng.i16(..)))),
            7..10 if !held.is_empty() => return drop(held.swap_remove(rng.usize(..held.len()))),
            10 if !held.is_empty() => {
                let wants = [
                    Want::WHOLE,
                    Want::COARSEST,
                    Want::level(rng.u32(..6)),
                    Want::pixels_per_unit(500.0 * rng.f32()),
                ];
                return held[rng.usize(..held.len())].0.set_want(wants[rng.usize(..4)]);
            }
            _ => return self.watch(),
        };
        let ends = Arc::new(AtomicUsize::new(0));
        let told = ends.clone();
        handle.on_done(move |_| assert_eq!(told.fetch_add(1, SeqCst), 0, "it ended twice"));
        held.push(Held(handle, ends, 0.0));
    }

    fn watch(&mut self) {
        for Held(handle, _, before) in &mut self.held {
            let now = handle.progress();
            assert!(
                now >= *before,
                "the progress of {} fell from {before} to {now}",
                handle.path()
            );
            *before = now;
            let error = handle.error();
            assert_ne!(error.as_ref().map(Error::kind), Some(ErrorKind::Panicked), "{error:?}");
        }
    }
}

/// Waits for other threads. The limit only turns a hang into a failure.
fn until(what: &str, mut done: impl FnMut() -> bool) {
    for _ in 0..200_000 {
        if done() {
            return;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    panic!("it never came about that {what}");
}

fn play(seed: u64, files: &[MemorySource; 2], paths: &[String]) {
    let mut rng = Rng::with_seed(seed);
    let (stalled, objects) = Default::default();
    let faults =
        Arc::new(Faults { rng: Mutex::new(rng.fork()), are_on: true.into(), stalled, objects });
    let mut device = Device::new(&faults, &mut rng);
    let (streams, is_busy) = (rng.bool(), rng.u32(..4) == 0);
    let mut streamer = if streams { builder().gpu_budget(32 << 20) } else { builder() }
        .source(PackSource::new(Flaky(files[rng.usize(..2)].clone(), faults.clone())))
        .uploader(device.clone())
        .workers(rng.usize(..4))
        .in_flight_limit(1 << rng.u32(16..26))
        .cache_limit(1 << rng.u32(..24))
        .build();
    let assets = streamer.assets().clone();
    let (mut scenes, mut host) =
        (Scenes::new(&assets), RecordingHost::new(&VirtualClock::default()));
    host.put_off = rng.u32(..3);
    scenes.set_loading_scene("0.scene.json");
    let mut loaders =
        [0; 2].map(|_| Loader { assets: assets.clone(), rng: rng.fork(), held: Vec::new() });
    let (mut loads, stop) = (Vec::<SceneLoad>::new(), AtomicBool::new(false));

    let [own, other] = &mut loaders;
    let mut streamer = std::thread::scope(|threads| {
        threads.spawn(|| {
            while !stop.load(SeqCst) {
                other.act(paths);
                std::thread::sleep(Duration::from_micros(100));
            }
        });
        for _ in 0..if is_busy { 2 } else { 0 } {
            threads.spawn(|| {
                while !stop.load(SeqCst) {
                    std::hint::spin_loop();
                }
            });
        }
        let frames = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for _ in 0..rng.usize(20..300) {
                own.act(paths);
                let scene = format!("{}.scene.json", rng.usize(..=KINDS));
                let options = LoadOptions::default()
                    .with_strict(rng.u32(..4) == 0)
                    .with_unload_first(rng.u32(..4) == 0)
                    .with_show_at_once(rng.u32(..4) == 0);
                match rng.u32(..60) {
                    0 => loads.push(scenes.load_async_with(scene.as_str(), options)),
                    1 => loads.push(scenes.load_covered_async(scene.as_str(), options)),
                    2 | 3 => loads.push(scenes.load_additive_async_with(scene.as_str(), options)),
                    4 if !loads.is_empty() => loads[rng.usize(..loads.len())].cancel(),
                    5 if !loads.is_empty() => {
                        _ = scenes.unload(loads[rng.usize(..loads.len())].group())
                    }
                    6 => scenes.preload_scene(scene.as_str()).unwrap(),
                    7 => scenes.cancel_preload(scene.as_str()),
                    8 | 9 => assets.set_workers(rng.usize(..5)),
                    10 => assets.set_budget(Budget::from_millis(rng.f64() * 2.2 - 0.2)),
                    11 => assets.clear_cache(),
                    12..20 => faults.release(),
                    20 | 21 if streams => {
                        assets.set_gpu_budget(rng.bool().then(|| 1 << rng.u32(17..25)))
                    }
                    22 => scenes.set_viewers(&[Viewer::new([100.0 * rng.f32(), 0.0, 0.0])]),
                    23 if rng.u32(..3) == 0 => device.is_lost.store(true, SeqCst),
                    24..28 if device.is_lost.load(SeqCst) => {
                        device = Device::new(&faults, &mut rng);
                        streamer.replace_uploader(device.clone());
                    }
                    _ if is_busy => {
                        let until = Instant::now() + Duration::from_micros(rng.u64(..1000));
                        while Instant::now() < until {}
                    }
                    _ => std::thread::sleep(Duration::from_micros(rng.u64(..300))),
                }
                scenes.pump(&mut streamer, &mut host);
            }
        }));
        // Half of the runs shut down in the middle of it all, with reads still stalled.
        let streamer = rng.bool().then_some(streamer);
        stop.store(true, SeqCst);
        frames.unwrap();
        streamer
    });

    if let Some(streamer) = &mut streamer {
        faults.are_on.store(false, SeqCst);
        if device.is_lost.load(SeqCst) {
            streamer.replace_uploader(Device::new(&faults, &mut rng));
        }
        let mut settle = |scenes: &mut Scenes, host: &mut RecordingHost| {
            until("all was idle", || {
                faults.release();
                scenes.pump(streamer, host);
                scenes.is_idle() && streamer.is_idle()
            });
            streamer.stats()
        };
        settle(&mut scenes, &mut host);
        assert!(loads.iter().all(SceneLoad::is_done));
        for Held(handle, ends, _) in loaders.iter_mut().flat_map(|it| it.held.drain(..)) {
            assert!(handle.is_done() && ends.load(SeqCst) == 1, "{} has not ended", handle.path());
        }
        scenes.clear_loading_scene();
        (0..=KINDS).for_each(|n| scenes.cancel_preload(format!("{n}.scene.json").as_str()));
        scenes.groups().collect::<Vec<_>>().into_iter().for_each(|it| _ = scenes.unload(it));
        settle(&mut scenes, &mut host);
        assets.clear_cache();
        let stats = settle(&mut scenes, &mut host);
        let left =
            [stats.gpu_bytes, stats.in_flight_bytes, stats.cached_bytes, host.open_groups() as u64];
        assert_eq!((left, faults.objects.load(SeqCst)), ([0; 4], 0));
        // None of the faults has left a mark.
        assets.set_gpu_budget(None);
        let again = assets.load_any("3.scene.json");
        assert_eq!((again.wait(), again.problems()), (Ok(()), vec![]));
    }
    drop((streamer, scenes));
    assert!(loads.iter().all(SceneLoad::is_done));
    assert!(loaders.iter().flat_map(|it| &it.held).all(|it| it.0.is_done()));
    drop((loaders, loads, host, assets));
    until("every GPU object was dropped", || {
        faults.release();
        faults.objects.load(SeqCst) == 0
    });
}

#[test]
fn random_play_never_hangs_or_panics_ends_every_request_once_and_leaks_nothing() {
    let number = |name| std::env::var(name).map_or(0, |text: String| text.parse::<u64>().unwrap());
    let (first, time) =
        (number("HITCHLESS_SOAK_SEED"), Duration::from_secs(number("HITCHLESS_SOAK_SECONDS")));
    let (start, (files, paths)) = (Instant::now(), content());
    // Tables and the like, which are made once.
    const MADE_ONCE: isize = 16 << 10;
    let before = HEAP.load(SeqCst);
    for seed in (first..).take_while(|seed| seed - first < 40 || start.elapsed() < time) {
        let outcome = std::panic::catch_unwind(|| {
            play(seed, &files, &paths);
            until("all memory was freed", || {
                // The tables without locks free their entries when they are next used.
                crossbeam_epoch::pin().flush();
                HEAP.load(SeqCst) <= before + MADE_ONCE
            });
        });
        assert!(
            outcome.is_ok(),
            "with the seed {seed}; {} bytes are left",
            HEAP.load(SeqCst) - before
        );
    }
}
