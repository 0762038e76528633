//! One build over another: what is cooked again, what is added, and what a failure leaves.

use std::sync::{Arc, Mutex};

use hitchless::*;
use hitchless_cook::{Cook, prune};

use super::{Project, files_in, noise, photo, photo_texel, reading_bytes};
use crate::fixtures::{Gltf, png, red_png};

fn game() -> Project {
    let model = Gltf::textured("a.png");
    Project::of(&[
        ("a.scene.json", br#"{"entities": [{"model": "a.gltf"}]}"#),
        ("a.gltf", model.text_beside("a.bin").as_bytes()),
        ("a.bin", &model.binary),
        ("a.png", &photo(1, 1024, 512)),
        ("b.dat", &noise(1, 100_000)),
    ])
}

#[test]
fn a_cook_gives_the_same_bytes_every_time_and_repeats_no_work() {
    let (project, other) = (game(), game());
    let seen = Arc::new(Mutex::new(Vec::new()));
    let noted = seen.clone();
    let cook = project
        .cooker()
        .with_progress(move |it| noted.lock().unwrap().push((it.done_bytes, it.total_bytes)));
    let (first, files) = (cook.run(["."]).unwrap(), files_in(&project.build()));
    assert!(
        seen.lock().unwrap().iter().all(|(done, total)| done <= total)
            && seen.lock().unwrap().len() == 4
    );
    other.cook();
    assert!(files == files_in(&other.build()));
    assert_eq!(
        (first.cooked_files, first.is_update, first.download_bytes),
        (4, false, first.build_bytes)
    );

    let again = project.cook();
    assert_eq!((again.cooked_files, again.download_bytes, again.pictures), (0, 0, first.pictures));
    assert!(files == files_in(&project.build()));

    project.write("a.bin", [0; 100]);
    assert_eq!(project.cook().cooked_files, 1, "a model is cooked again for its buffer");
    project.write("hitchless.toml", "[[cook]]\nfiles = 'a.png'\nmax_size = 64");
    assert_eq!(project.cook().cooked_files, 2, "a picture is cooked again for its rule");
}

#[test]
fn a_small_edit_adds_a_small_pack_and_a_running_game_keeps_its_build() {
    let project = game();
    let first = project.cook();
    let before = files_in(&project.build());
    let running = reading_bytes(from_folder(project.build())).build();
    running.assets().load::<Model>("a.gltf").wait().unwrap();

    let edited = |x: u32, y: u32| {
        photo_texel(if (300..332).contains(&x) && (200..232).contains(&y) { 9 } else { 1 }, x, y)
    };
    project.write("a.png", png(1024, 512, edited));
    project.write("b.dat", "new");
    let second = project.cook();
    let after = files_in(&project.build());
    let is_kept = |(path, bytes): (&std::path::PathBuf, &Vec<u8>)| {
        path.parent().unwrap().as_os_str().is_empty() || after[path] == *bytes
    };
    assert!(before.iter().all(is_kept));
    let added: usize =
        after.iter().filter(|(path, _)| !before.contains_key(*path)).map(|(_, it)| it.len()).sum();
    assert_eq!(added as u64, second.download_bytes + pack_format::PACK_HEADER.len() as u64);
    assert!(second.download_bytes < first.download_bytes / 2, "{second:?}");

    let saved =
        |streamer: &Streamer| streamer.assets().load::<Vec<u8>>("b.dat").wait().unwrap().len();
    let restarted = || reading_bytes(from_folder(project.build())).build();
    assert_eq!((saved(&running), saved(&restarted())), (100_000, 3));

    project.write("a.png", red_png());
    project.cook();
    std::fs::write(project.build().join("packs/notes.txt"), "mine").unwrap();
    let [all, two, one] = [3, 2, 1].map(|keep| prune(project.build(), keep).unwrap());
    assert_eq!(
        [all, two, one].map(|it| (it.kept_builds, it.deleted_files)),
        [(3, 0), (2, 1), (1, 1)]
    );
    project.cooker().run(["b.dat"]).unwrap();
    assert!(prune(project.build(), 1).unwrap().deleted_bytes > first.download_bytes / 2);
    assert!(saved(&restarted()) == 3 && project.build().join("packs/notes.txt").exists());
}

#[test]
fn a_failed_cook_names_every_fault_and_leaves_the_last_build() {
    let project = game();
    project.cook();
    let good = files_in(&project.build());
    project.write("a.scene.json", "{\"entities\": [{\"model\": \"a.gltf\"},\n{\"model\": \"a.glt\"}, {\"prefab\": \"b.prefab.json\"}]}");
    project.write("b.prefab.json", r#"{"entities": [{"prefab": "a.scene.json"}]}"#);
    project.write("a.png", &red_png()[..40]);
    project.write("c.glb", Gltf::textured("gone.png").glb());
    project.write("d.ogg", "OggS");
    project.write("e.wgsl", "fn {");
    project.write("hitchless.toml", "[scenes]\nlost = 'lost.scene.json'");
    let failure = project.cooker().run([".", "../f.png"]).unwrap_err();
    let mut named: Vec<&str> = failure.errors.iter().map(Error::path).collect();
    named.sort();
    assert_eq!(
        named,
        [
            "../f.png",
            "a.glt",
            "a.png",
            "b.prefab.json",
            "d.ogg",
            "e.wgsl",
            "gone.png",
            "lost.scene.json"
        ]
    );
    for words in [
        "did you mean \"a.gltf\"? (asked for by a.scene.json:2:11)",
        "gone.png: no such file (asked for by c.glb)",
    ] {
        assert!(failure.to_string().contains(words), "{failure}");
    }
    assert!(good == files_in(&project.build()));
}

#[test]
fn a_cook_mends_a_damaged_pack_and_keeps_out_of_its_own_folder() {
    let project = game();
    let out = project.root().join("out");
    let cook = || Cook::new(project.root(), &out).run(["."]);
    let (first, good) = (cook().unwrap(), files_in(&out));
    let pack = good.keys().find(|path| path.starts_with("packs")).unwrap();
    std::fs::write(out.join(pack), "damaged").unwrap();
    let second = cook().unwrap();
    assert!(
        second.files == first.files
            && second.warnings[0].contains("damaged")
            && good == files_in(&out)
    );

    let lock = std::fs::File::open(out.join("cook.lock")).unwrap();
    lock.lock().unwrap();
    assert!(cook().unwrap_err().to_string().contains("another cook"));
    for (root, words) in
        [(project.root(), "a folder of its own"), (out, "the root is a cooked build")]
    {
        assert!(
            Cook::new(root, project.root()).run(["."]).unwrap_err().to_string().contains(words)
        );
    }
}
