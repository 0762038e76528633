//! Hot reload.

use hitchless::testkit::Sim;
use hitchless::*;

use crate::fixtures::{Gltf, data_uri, png};

fn grey(side: u32) -> Vec<u8> {
    png(side, side, |_, _| [128; 4])
}

/// Saves a file, and returns the news of its reload as `kind path`.
fn save(sim: &mut Sim, path: &str, content: impl Into<Bytes>) -> Vec<String> {
    sim.source.insert(path, content);
    sim.assets().reload(path);
    let (mut news, known) =
        (Vec::new(), [EventKind::Reloaded, EventKind::ReloadFailed, EventKind::Changed]);
    while !sim.streamer.is_idle() {
        sim.frames(1);
        let events = sim
            .streamer
            .events()
            .iter()
            .filter(|event| known.contains(&event.kind) && !event.path.contains('#'));
        news.extend(events.map(|e| {
            format!(
                "{:?} {}",
                e.kind,
                e.error.as_ref().map_or(e.path.to_string(), Error::to_string)
            )
        }));
    }
    news.sort();
    news.dedup();
    news
}

fn side_of_picture(model: &Handle<Model>) -> u32 {
    model.get().unwrap().images[0].texture.as_ref().unwrap().get().unwrap().desc().width
}

#[test]
fn a_saved_texture_is_swapped_in_and_all_above_it_are_told() {
    for workers in [0, 1, 4] {
        let mut sim = Sim::new(3, builder().workers(workers));
        sim.source.insert("a.png", grey(2));
        sim.source.insert("a.gltf", Gltf::textured("a.png").text());
        sim.source.insert("a.scene.json", r#"{"entities": [{"model": "a.gltf"}]}"#);
        let (_scene, model) = (sim.assets().load_any("a.scene.json"), sim.assets().load("a.gltf"));
        sim.run_until_idle();
        assert_eq!(
            save(&mut sim, "a.png", grey(4)),
            ["Changed a.gltf", "Changed a.scene.json", "Reloaded a.png"]
        );
        assert_eq!((side_of_picture(&model), sim.source.reads("a.gltf")), (4, 1));

        let news = save(&mut sim, "a.png", &grey(8)[..50]);
        assert!(
            news.len() == 1 && news[0].starts_with("ReloadFailed a.png: the file is cut off"),
            "{news:?}"
        );
        assert_eq!(side_of_picture(&model), 4);
    }
}

#[test]
fn a_model_is_reloaded_with_its_buffer_and_what_it_embeds_and_leaves_nothing_behind() {
    let mut sim = Sim::new(1, builder().cache_limit(0));
    let with = |picture: &[u8]| Gltf::textured(&data_uri(picture)).text_beside("a.bin");
    let mut binary = Gltf::textured("").binary;
    sim.source.insert("a.gltf", with(&grey(2)));
    sim.source.insert("a.bin", binary.clone());
    let model = sim.assets().load::<Model>("a.gltf");
    let part = sim.assets().request::<model::MeshGroup>("a.gltf").part("0").load();
    sim.run_until_idle();
    let before = sim.streamer.stats().gpu_bytes;

    assert_eq!(
        (save(&mut sim, "a.gltf", with(&grey(4))), side_of_picture(&model)),
        (vec!["Reloaded a.gltf".into()], 4)
    );
    assert!(
        save(&mut sim, "a.gltf", with(&grey(8)[..50]))[0]
            .starts_with("ReloadFailed a.gltf#images/0")
    );
    assert_eq!(side_of_picture(&model), 4);
    save(&mut sim, "a.gltf", with(&grey(2)));
    binary[12..16].copy_from_slice(&9_f32.to_le_bytes());
    save(&mut sim, "a.bin", binary);
    assert_eq!(part.get().unwrap().primitives[0].mesh.bounds[1][0], 9.0);
    assert_eq!(sim.streamer.stats().gpu_bytes, before);
    drop((model, part));
    sim.run_until_idle();
    assert_eq!(sim.streamer.stats().gpu_bytes, 0);
}

#[test]
fn a_file_that_was_missing_or_was_saved_while_it_loaded_ends_up_current() {
    let mut sim = Sim::new(1, builder());
    sim.source.insert("a.gltf", Gltf::textured("a.png").text());
    let model = sim.assets().load::<Model>("a.gltf");
    sim.run_until_idle();
    assert_eq!(model.problems().len(), 1);
    save(&mut sim, "a.png", grey(2));
    assert_eq!((side_of_picture(&model), model.problems().len()), (2, 0));

    sim.source.insert("b.png", grey(2));
    let texture = sim.assets().load::<Texture>("b.png");
    sim.work(usize::MAX);
    save(&mut sim, "b.png", grey(4));
    assert_eq!(texture.get().unwrap().desc().width, 4);
}

#[test]
fn a_part_whose_picture_is_saved_broken_and_then_whole_follows_both_saves() {
    let mut sim = Sim::new(1, builder());
    sim.source.insert("a.gltf", Gltf::textured("a.png").text());
    let _model = sim.assets().load::<Model>("a.gltf");
    let part = sim.assets().request::<Texture>("a.gltf").part("0").load();
    sim.run_until_idle();
    for (picture, state) in [(grey(2)[..50].to_vec(), State::Failed), (grey(2), State::Ready)] {
        sim.source.insert("a.png", picture);
        sim.assets().reload("a.png");
        assert!(sim.run_until_idle() < 20);
        assert_eq!(part.state(), state);
    }
}

#[test]
fn a_scene_follows_its_prefabs_unless_they_would_make_a_cycle() {
    let mut sim = Sim::new(1, builder());
    sim.source.insert("a.scene.json", r#"{"entities": [{"prefab": "a.prefab.json"}]}"#);
    sim.source.insert("a.prefab.json", "{}");
    let scene = sim.assets().load::<scene::Scene>("a.scene.json");
    sim.run_until_idle();
    let news = save(&mut sim, "a.prefab.json", r#"{"entities": [{}, {}]}"#);
    assert_eq!(
        (news, scene.get().unwrap().entities()),
        (vec!["Changed a.scene.json".into(), "Reloaded a.prefab.json".into()], 3)
    );
    let news = save(&mut sim, "a.prefab.json", r#"{"entities": [{"prefab": "a.scene.json"}]}"#);
    assert!(
        news.iter()
            .any(|line| line.starts_with("ReloadFailed") && line.contains("contains itself")),
        "{news:?}"
    );
    assert_eq!(scene.get().unwrap().entities(), 3);
    save(&mut sim, "a.prefab.json", "{}");
    assert_eq!(scene.get().unwrap().entities(), 1);
}

#[test]
fn a_prefab_may_be_saved_after_the_scene_that_names_it() {
    let mut sim = Sim::new(1, builder());
    sim.source.insert("a.scene.json", "{}");
    let scene = sim.assets().load::<scene::Scene>("a.scene.json");
    sim.run_until_idle();
    save(&mut sim, "a.scene.json", r#"{"entities": [{"prefab": "a.prefab.json"}]}"#);
    assert_eq!(scene.get().unwrap().entities(), 0);
    let news = save(&mut sim, "a.prefab.json", r#"{"entities": [{}]}"#);
    assert!(news.contains(&"Reloaded a.scene.json".into()), "{news:?}");
    assert_eq!(scene.get().unwrap().entities(), 2);
}

#[cfg(feature = "watch")]
#[test]
fn a_watched_folder_sees_saves_in_place_by_rename_and_in_new_folders() {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join(path);
    std::fs::write(at("a.png"), grey(1)).unwrap();
    let mut streamer =
        builder().source(OverlaySource::new().with(FolderSource::new(folder.path()))).build();
    let _watch = streamer.assets().watch().unwrap();
    let [early, late] = ["A.png", "new/b.png"].map(|path| streamer.assets().load::<Texture>(path));
    assert!(early.wait().is_ok() && late.wait().is_err());
    let mut expect = |texture: &Handle<Texture>, side| {
        crate::fixtures::pump_until(&mut streamer, |_| {
            texture.get().is_some_and(|t| t.desc().width == side)
        });
    };

    std::fs::write(at("a.png"), grey(2)).unwrap();
    expect(&early, 2);
    std::fs::write(at("a.png.tmp"), grey(3)).unwrap();
    std::fs::rename(at("a.png"), at("a.png~")).unwrap();
    std::fs::rename(at("a.png.tmp"), at("a.png")).unwrap();
    expect(&early, 3);
    std::fs::create_dir(at("new")).unwrap();
    std::fs::write(at("new/b.png"), grey(4)).unwrap();
    expect(&late, 4);
}

#[cfg(feature = "watch")]
#[test]
fn a_watched_folder_is_followed_when_a_build_script_remakes_or_swaps_it() {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join(path);
    let make = |name: &str, side| {
        std::fs::create_dir(at(name)).unwrap();
        std::fs::write(at(name).join("a.png"), grey(side)).unwrap();
    };
    make("assets", 1);
    let source = OverlaySource::new().with(FolderSource::new(at("assets")));
    let mut streamer = builder().source(source).build();
    let watch = streamer.assets().watch().unwrap();
    let texture = streamer.assets().load::<Texture>("a.png");
    let is = |side| texture.get().is_some_and(|it| it.desc().width == side);
    texture.wait().unwrap();

    std::fs::remove_dir_all(at("assets")).unwrap();
    crate::fixtures::pump_until(&mut streamer, |_| {
        watch.take_errors().iter().any(|error| error.cause().starts_with("it is gone"))
    });
    make("assets", 2);
    crate::fixtures::pump_until(&mut streamer, |_| is(2));
    make("next", 3);
    std::fs::rename(at("assets"), at("old")).unwrap();
    std::fs::rename(at("next"), at("assets")).unwrap();
    crate::fixtures::pump_until(&mut streamer, |_| is(3));
    std::fs::write(at("assets/a.png"), grey(4)).unwrap();
    crate::fixtures::pump_until(&mut streamer, |_| is(4));
}

#[cfg(all(feature = "watch", unix))]
#[test]
fn a_watched_folder_sees_saves_behind_its_links() {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join(path);
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(at(target), at(name)).unwrap();
    let saves = [
        ("art/one.png", "file.png"),
        ("art/deep/two.png", "linked/two.png"),
        ("assets/own/three.png", "alias/three.png"),
        ("assets/own/three.png", "own/three.png"),
        ("art/four.png", "late.png"),
    ];
    for (real, _) in saves {
        std::fs::create_dir_all(at(real).parent().unwrap()).unwrap();
        std::fs::write(at(real), grey(1)).unwrap();
    }
    link("art/one.png", "assets/file.png");
    link("art/deep", "assets/linked");
    link("assets/own", "assets/alias");
    link("assets", "assets/own/loop");
    let mut streamer = builder().source(FolderSource::new(at("assets"))).build();
    let _watch = streamer.assets().watch().unwrap();
    let textures = saves.map(|(_, path)| streamer.assets().load::<Texture>(path));
    assert!(textures[4].wait().is_err());
    link("art/four.png", "assets/late.png");
    crate::fixtures::pump_until(&mut streamer, |_| textures.iter().all(|it| it.is_ready()));
    for (side, ((real, _), texture)) in (2..).zip(saves.iter().zip(&textures)) {
        std::fs::write(at("saving"), grey(side)).unwrap();
        std::fs::rename(at("saving"), at(real)).unwrap();
        crate::fixtures::pump_until(&mut streamer, |_| texture.get().unwrap().desc().width == side);
    }
}
