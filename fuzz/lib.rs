//! What the fuzz targets share: a streamer without threads, under small limits.

use hitchless::{AnyHandle, Limits, MemorySource, Source, Streamer};

/// Ends the first file of an input, and starts the second.
const SEPARATOR: &[u8] = b"\n--second file--\n";

/// The folder of the stored build.
pub const STORED_BUILD: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/hitchless/tests/stored/pack-1");
/// A path and a label of each kind of form in it.
pub const STORED_FORMS: [(&str, &str); 3] =
    [("crane.glb", "model"), ("docks.scene.json", "scene"), ("red.png", "coverage")];

/// The two files in `input`. The second is empty if there is no separator.
pub fn split(input: &[u8]) -> (&[u8], &[u8]) {
    match input.windows(SEPARATOR.len()).position(|window| window == SEPARATOR) {
        Some(at) => (&input[..at], &input[at + SEPARATOR.len()..]),
        None => (input, &[]),
    }
}

/// A streamer whose limits are so small that a slow or large run is a finding.
pub fn streamer(source: impl Source) -> Streamer {
    let limits = Limits::default()
        .with_file_bytes(1 << 20)
        .with_picture_side(512)
        .with_decoded_bytes(16 << 20)
        .with_elements(1 << 16)
        .with_entities(1 << 12);
    hitchless::builder().source(source).workers(0).limits(limits).build()
}

/// A [`streamer`] on these files.
pub fn streamer_of(files: &[(&str, &[u8])]) -> Streamer {
    let source = MemorySource::new();
    for (path, bytes) in files {
        source.insert(path, *bytes).unwrap();
    }
    streamer(source)
}

/// Checks that the load ends, and that a failure gives its cause.
pub fn ends(handle: &AnyHandle) {
    if let Err(error) = handle.wait() {
        assert!(!error.cause().is_empty(), "{error:?}");
    }
    assert!(handle.is_done() && handle.progress() == 1.0);
}

/// Mutates text. Every other time it changes one whole number, which keeps the syntax and so reaches
/// the checks behind it.
pub fn mutate_text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    const EDGES: &str = "0 1 2 3 4 5 6 7 8 12 16 255 256 257 5120 5121 5122 5123 5125 5126 65535 65536 \
        2147483647 4294967295 4294967296 9223372036854775807 18446744073709551615 -1 0.5 1e-45 3e38 \
        -3e38 1e308 null true [] {} \"\"";
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let text = split(&data[..size]).0;
    let is_number = |byte: &&u8| b"0123456789.-e".contains(byte);
    let starts: Vec<usize> = (1..text.len())
        .filter(|&at| text[at].is_ascii_digit() && b" :,[-".contains(&text[at - 1]))
        .collect();
    let edge = rng.choice(EDGES.split(' ').collect::<Vec<_>>()).unwrap_or_default();
    if let Some(start) = rng.choice(starts).filter(|_| rng.bool()) {
        let end = start + text[start..].iter().take_while(is_number).count();
        let changed = [&data[..start], edge.as_bytes(), &data[end..size]].concat();
        if changed.len() <= max_size {
            data[..changed.len()].copy_from_slice(&changed);
            return changed.len();
        }
    }
    libfuzzer_sys::fuzzer_mutate(data, size, max_size)
}
