//! Paths: none leaves the root, and each has one spelling.
#![no_main]

use hitchless::AssetPath;

fn check(path: &AssetPath) {
    let text = path.as_str();
    let is_plain = |segment: &str| !matches!(segment, "" | "." | "..");
    assert!(text.is_empty() || text.split('/').all(is_plain), "{text:?}");
    assert!(!text.contains(['\\', '\0']), "{text:?}");
    assert_eq!(AssetPath::new(text).ok().as_ref(), Some(path));
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (file, relative) = input.split_once('\n').unwrap_or((input, ""));
    if let Ok(file) = AssetPath::new(file) {
        check(&file);
        AssetPath::new(&file.sibling(relative)).iter().for_each(check);
    }
});
