//! Every kind of sound, decoded whole and opened as music.
#![no_main]

use hitchless::{Music, Sound};
use hitchless_fuzz::{ends, streamer_of};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let streamer = streamer_of(&[("a.ogg", input)]);
    ends(&streamer.assets().load::<Sound>("a.ogg"));
    ends(&streamer.assets().load::<Music>("a.ogg"));
});
