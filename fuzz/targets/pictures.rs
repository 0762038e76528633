//! Every kind of picture, as a texture and as a heightmap.
#![no_main]

use hitchless::{Terrain, Texture};
use hitchless_fuzz::{ends, streamer_of};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The other kinds are told by their first bytes.
    let streamer = streamer_of(&[("a.tga", input), ("a.r16", input)]);
    ends(&streamer.assets().load::<Texture>("a.tga"));
    if input.len() < 1024 {
        ends(&streamer.assets().load::<Terrain>("a.r16"));
    }
});
