//! Zip archives: the index, and the first files in them.
#![no_main]

use hitchless::{Texture, ZipSource};
use hitchless_fuzz::{ends, streamer};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    if let Ok(archive) = ZipSource::new(&file) {
        let streamer = streamer(archive.clone());
        for path in archive.paths().take(4).chain(["a/missing.png"]) {
            ends(&streamer.assets().load::<Texture>(path));
        }
    }
});
