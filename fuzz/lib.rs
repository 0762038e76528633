//! What the fuzz targets share: a streamer without threads, under small limits.

use hitchless::{AnyHandle, Limits, MemorySource, Source, Streamer};

/// Ends the first file of an input, and starts the second.
const SEPARATOR: &[u8] = b"\n--second file--\n";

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
