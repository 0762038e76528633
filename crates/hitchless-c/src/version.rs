//! The library's version.

/// The version of this header.
pub const HL_VERSION_MAJOR: u32 = 0;
pub const HL_VERSION_MINOR: u32 = 2;
pub const HL_VERSION_PATCH: u32 = 0;
/// The three as one number that grows, for `#if`: 1.2.3 would be 1002003.
pub const HL_VERSION: u32 =
    HL_VERSION_MAJOR * 1_000_000 + HL_VERSION_MINOR * 1000 + HL_VERSION_PATCH;

/// The HL_VERSION of the library that is linked. It must be at least that of the header. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_version() -> u32 {
    HL_VERSION
}

#[test]
fn the_version_is_the_crates() {
    let version = format!("{HL_VERSION_MAJOR}.{HL_VERSION_MINOR}.{HL_VERSION_PATCH}");
    assert_eq!(version, env!("CARGO_PKG_VERSION"));
}
