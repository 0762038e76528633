//! glTF and GLB: the container, accessors, checks and compression. The second file is `a.bin`.
#![no_main]

use hitchless::Model;
use hitchless_fuzz::{ends, mutate_text, split, streamer_of};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (model, buffer) = split(input);
    let streamer = streamer_of(&[("a.gltf", model), ("a.bin", buffer)]);
    ends(&streamer.assets().load::<Model>("a.gltf"));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_text(data, size, max_size, seed)
});
