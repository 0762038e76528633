//! The C interface. It translates, and holds no policy.
//!
//! The safety contract of every function is in the header's first lines: a pointer is null or points
//! to what its type says, and a callback does not unwind.
#![allow(unsafe_code, non_camel_case_types, unreachable_pub, clippy::missing_safety_doc)]

mod assets;
mod batches;
mod boundary;
mod built_scenes;
mod content;
mod dispatcher;
mod downloads;
mod handles;
mod host;
mod jobs;
mod json;
mod loader_parts;
mod loaders;
mod lua;
#[cfg(test)]
mod model_coverage;
mod music;
mod names;
mod owner;
mod pool;
mod profiler;
mod progress;
mod requests;
mod roots;
mod scenes;
mod scopes;
mod source;
mod streamer;
mod streaming;
mod table;
mod uploader;
mod version;
mod zones;

#[test]
fn the_header_is_not_stale() {
    let folder = env!("CARGO_MANIFEST_DIR");
    let builder =
        cbindgen::Builder::new().with_config(cbindgen::Config::from_root_or_default(folder));
    let (mut fresh, path) = (Vec::new(), format!("{folder}/include/hitchless.h"));
    builder.with_src(format!("{folder}/src/lib.rs")).generate().unwrap().write(&mut fresh);
    if std::env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write(&path, &fresh).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == fresh, "run this test with UPDATE_HEADER=1");
}
