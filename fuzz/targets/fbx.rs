//! FBX and OBJ. The second file is the OBJ's library, `a.mtl`.
#![no_main]

use hitchless::Model;
use hitchless_fuzz::{ends, mutate_text, split, streamer_of};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (model, library) = split(input);
    let streamer = streamer_of(&[("a.fbx", model), ("a.obj", model), ("a.mtl", library)]);
    let is_fbx = model.starts_with(b"Kaydara") || model.starts_with(b"; FBX");
    ends(&streamer.assets().load::<Model>(if is_fbx { "a.fbx" } else { "a.obj" }));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_text(data, size, max_size, seed)
});
