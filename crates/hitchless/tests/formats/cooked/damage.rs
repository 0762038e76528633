//! A build whose files are damaged, cut off, missing or of a later version.

use hitchless::pack_format::{ENTRY, Entry, Hash};
use hitchless::*;

use super::stored::{PATHS, fixture};
use super::{Project, files_in, noise, reading_bytes};

#[test]
fn each_fault_of_each_file_is_named_and_spoils_only_what_it_holds() {
    let project = Project::of(&[("a.dat", &noise(1, 1000)), ("b.dat", &noise(2, 1000))]);
    project.cook();
    let files = files_in(&project.build());
    let named =
        |start: &str| files.keys().find(|path| path.starts_with(start)).unwrap().to_str().unwrap();
    type Change = fn(&mut Vec<u8>);
    let faults: [(Change, ErrorKind, &str); 3] = [
        (|file| *file.iter_mut().nth_back(3).unwrap() ^= 0x40, ErrorKind::Malformed, "is damaged"),
        (|file| file.truncate(file.len() - 9), ErrorKind::CutOff, "cut off"),
        (
            |file| (file[8], *file.last_mut().unwrap()) = (2, 0),
            ErrorKind::Unsupported,
            "is of version 2",
        ),
    ];
    let load = |path: &str| {
        // What lies below must not be taken in its place.
        let below = MemorySource::new();
        below.insert(path, "older").unwrap();
        let source = OverlaySource::new()
            .with(below)
            .with(PackSource::new(FolderSource::new(project.build())));
        reading_bytes(builder().source(source)).build().assets().load::<Vec<u8>>(path).wait()
    };
    for name in [named("packs"), named("indexes")] {
        let (path, good) = (project.build().join(name), &files[std::path::Path::new(name)]);
        for (change, kind, words) in faults {
            let mut file = good.clone();
            change(&mut file);
            std::fs::write(&path, file).unwrap();
            let error = load("b.dat").unwrap_err();
            assert!(
                error.kind() == kind
                    && error.cause().contains(name)
                    && error.cause().contains(words),
                "{error:?}"
            );
            assert_eq!((error.path(), load("a.dat").is_ok()), ("b.dat", name.starts_with("packs")));
        }
        std::fs::remove_file(&path).unwrap();
        assert!(load("b.dat").unwrap_err().cause().contains(&format!("{name} is missing")));
        std::fs::write(&path, good).unwrap();
    }
    let entry = String::from_utf8(files[std::path::Path::new(ENTRY)].clone()).unwrap();
    for (text, words) in [
        (entry.replace("build 1", "build 2"), "is of version 2"),
        (entry[..30].into(), "cut off"),
        (String::new(), "cut off"),
    ] {
        std::fs::write(project.build().join(ENTRY), text).unwrap();
        let error = load("a.dat").unwrap_err();
        assert!(error.cause().contains(ENTRY) && error.cause().contains(words), "{error}");
    }
    std::fs::write(project.build().join(ENTRY), format!("\u{feff}{}", entry.replace('\n', "\r\n")))
        .unwrap();
    assert!(load("a.dat").is_ok());
}

#[test]
fn no_change_to_an_index_makes_a_load_panic_or_hang() {
    let (source, mut index) = (MemorySource::new(), Vec::new());
    for (path, bytes) in files_in(&fixture()) {
        if path.starts_with("indexes") {
            index.clone_from(&bytes);
        }
        source.insert(path.to_str().unwrap(), bytes).unwrap();
    }
    let (mut rng, mut loaded) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..600 {
        let mut changed = index.clone();
        let at = rng.usize(..index.len());
        changed[at] = if rng.bool() { rng.u8(..) } else { changed[at].wrapping_add(1) };
        // Its hash is right, as if someone had made it so.
        let hash = Hash::of(&changed);
        source.insert(&hash.index_path(), changed).unwrap();
        source.insert(ENTRY, Entry { indexes: vec![hash] }.to_string()).unwrap();
        let streamer = builder().source(PackSource::new(source.clone())).workers(0).build();
        let batch = streamer.assets().preload(PATHS);
        loaded += usize::from(batch.wait().is_ok());
        let errors = [batch.failures(), batch.problems()].concat();
        assert!(
            errors.iter().all(|error| error.kind() != ErrorKind::Panicked),
            "at {at}: {errors:?}"
        );
    }
    assert!((10..590).contains(&loaded), "{loaded}");
}
