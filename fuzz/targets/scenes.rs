//! Scene, prefab, material and settings files. The second file is a prefab.
#![no_main]

use hitchless::scene::hecs_0_11::HecsHost;
use hitchless::scene::{Components, Project, Scenes, Viewer};
use hitchless_fuzz::{ends, mutate_text, split, streamer_of};

const DECLARED: &str = include_str!("../../crates/hitchless-player/src/components.toml");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (first, prefab) = split(input);
    let mut streamer = streamer_of(&[
        ("docks.scene.json", first),
        ("rust.material.json", first),
        (Project::FILE, first),
        ("lamp.prefab.json", prefab),
        ("quay.r16", &[255; 2 * 17 * 9]),
    ]);
    let assets = streamer.assets().clone();
    ends(&assets.load_any("rust.material.json"));
    ends(&assets.load::<Project>(Project::FILE));

    let (mut scenes, mut host) = (Scenes::new(&assets), HecsHost::new(&assets));
    scenes.set_components(Components::from_toml(DECLARED).unwrap());
    assets.set_async_loading(false);
    assert!(scenes.load(&mut host, "docks.scene.json").is_done());
    scenes.set_viewers(&[Viewer::default()]);
    for _ in 0..3 {
        scenes.pump(&mut streamer, &mut host);
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_text(data, size, max_size, seed)
});
