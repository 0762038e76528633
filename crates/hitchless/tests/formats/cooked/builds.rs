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

#[test]
fn a_folder_of_content_is_refused_as_the_place_of_a_build() {
    let project = Project::of(&[("data/items.json", b"[]")]);
    let failure = Cook::new(project.root(), project.root().join("data")).run(["."]).unwrap_err();
    assert!(failure.to_string().contains("items.json"), "{failure}");
    assert_eq!(project.cook().files.len(), 1);
}

#[test]
fn a_missing_file_that_appears_in_another_letter_case_is_cooked_in_once() {
    let model = b"mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3";
    let project = Project::of(&[("a.obj", model)]);
    let cooked_files = || project.cooker().run(["a.obj"]).unwrap().cooked_files;
    assert_eq!(cooked_files(), 1);
    project.write("A.MTL", "newmtl m\nKd 1 0 0");
    assert_eq!([cooked_files(), cooked_files()], [1, 0]);
}

#[test]
fn one_scene_brings_the_loading_scene_and_a_warning_of_the_start_scene() {
    let settings = b"start_scene = 'menu.scene.json'\nloading_scene = 'wait.scene.json'";
    let project = Project::of(&[("hitchless.toml", settings)]);
    ["a", "menu", "wait"].iter().for_each(|it| project.write(&format!("{it}.scene.json"), "{}"));
    let report = project.cooker().run(["a.scene.json"]).unwrap();
    assert!(report.files.iter().any(|(path, _)| path == "wait.scene.json"));
    assert!(matches!(&report.warnings[..], [it] if it.contains("menu.scene.json")), "{report:?}");
}

#[test]
#[cfg(unix)]
fn skip_takes_any_spelling_and_files_that_cannot_be_read() {
    let project = Project::of(&[("a.dat", b"a"), ("É.txt", b""), ("de\u{301}cor/b.dat", b"")]);
    project.write("back\\slash.psd", "");
    std::os::unix::fs::symlink("gone", project.root().join("link.psd")).unwrap();
    let failure = project.cooker().run(["."]).unwrap_err();
    assert!(failure.errors.len() == 2 && failure.to_string().contains("backslash"), "{failure}");
    project.write(
        "hitchless.toml",
        "[[cook]]\nfiles = ['*.psd', 'é.txt']\nskip = true\n[[cook]]\nfiles = 'décor'\nskip = true",
    );
    let report = project.cook();
    assert!(report.files.len() == 2 && report.warnings.is_empty(), "{report:?}");
}

#[test]
fn damage_to_earlier_builds_is_told_once_and_stops_no_cook_or_prune() {
    let project = Project::of(&[]);
    let cook = |text: &str| {
        project.write("a.dat", text);
        project.cook()
    };
    cook("first");
    std::fs::remove_dir_all(project.build().join("packs")).unwrap();
    let second = cook("second");
    assert_eq!((second.warnings.len(), cook("third").warnings.len()), (1, 0));
    std::fs::remove_file(project.build().join(format!("indexes/{}.hlindex", second.build)))
        .unwrap();
    assert_eq!(hitchless_cook::prune(project.build(), 3).unwrap().kept_builds, 1);
    std::fs::write(project.build().join("hitchless.build"), "").unwrap();
    assert_eq!((cook("fourth").warnings.len(), cook("fourth").warnings.len()), (1, 0));
}
