//! A cooked model, scene or other file gives what the raw one does.

use hitchless::scene::testkit::RecordingHost;
use hitchless::scene::{Scene, Scenes};
use hitchless::testkit::VirtualClock;
use hitchless::*;
use hitchless_cook::Cook;

use super::{Project, describe, noise, photo, reading_bytes, texture, with_bc};
use crate::fixtures::{Gltf, corpus, data, png, red_png, rows};

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn every_model_of_the_corpus_is_the_same_when_it_is_cooked() {
    let project = Project::of(&[("hitchless.toml", b"[[cook]]\nfiles = '*'\nmax_size = 16")]);
    let raw = from_folder(corpus()).cache_limit(0).build();
    let fbx = std::fs::read_dir(corpus().join("fbx")).unwrap();
    let fbx = fbx.map(|entry| format!("fbx/{}", entry.unwrap().file_name().display()));
    let paths = rows("expected.tsv").into_iter().map(|row| row[0].clone()).chain(fbx);
    let small =
        ModelSettings::default().with_textures(TextureSettings::default().with_max_size(16));
    let load = |streamer: &Streamer, path: &str| {
        let handle = streamer.assets().request::<Model>(path).settings(small.clone()).load();
        handle.wait().ok().filter(|_| handle.problems().is_empty()).map(|model| describe(&model))
    };
    let is_light = |path: &String| !path.starts_with("heavy/") && !path.contains("BasisU");
    let models: Vec<(String, String)> =
        paths.filter(is_light).filter_map(|path| Some((load(&raw, &path)?, path))).collect();
    assert!(models.len() > 200, "{}", models.len());
    let cook = Cook::new(corpus(), project.build()).with_root(project.root());
    cook.run(models.iter().map(|(_, path)| path)).unwrap();
    let cooked = from_folder(project.build()).cache_limit(0).build();
    for (expected, path) in &models {
        assert!(load(&cooked, path).as_ref() == Some(expected), "{path}");
    }
}

#[test]
fn a_cooked_mesh_takes_any_layout_and_keeps_its_data() {
    let model = Gltf::textured("a.png").with("JOINTS_0", &[[0.0, 1.0, 2.0, 300.0]; 3]);
    let project = Project::of(&[("a.glb", &model.glb()), ("a.png", &red_png())]);
    project.cook();
    let plain = MeshSettings::default;
    let wanted =
        [Attribute::Tangent, Attribute::Position, Attribute::Color(0), Attribute::Joints(0)];
    for meshes in [
        plain(),
        plain().with_interleaved(false),
        plain().with_index_format(IndexFormat::U32),
        plain().with_attributes(wanted).with_index_format(IndexFormat::U16),
    ] {
        let settings = ModelSettings::default().with_meshes(meshes.clone());
        let [raw, cooked] = [project.raw(), project.cooked()].map(|streamer| {
            describe(
                &streamer
                    .assets()
                    .request("a.glb")
                    .settings(settings.clone())
                    .load()
                    .wait()
                    .unwrap(),
            )
        });
        assert_eq!(raw, cooked, "{meshes:?}");
    }
    let settings = ModelSettings::default().with_meshes(plain().with_upload(false));
    let [raw, cooked] = [project.raw(), project.cooked()].map(|streamer| {
        let mut kept = data(
            &streamer.assets().request("a.glb").settings(settings.clone()).load().wait().unwrap(),
        )
        .clone();
        kept.attributes.sort_by(|one, other| one.0.cmp(&other.0));
        kept
    });
    assert_eq!(raw, cooked);
}

#[test]
fn a_scene_brings_all_that_it_names_and_is_built_as_from_text() {
    let scene = br#"{"environment": {"sky": "sky.png"}, "preload": ["save.dat"], "entities": [
        {"name": "a", "position": [1, 2, 3], "model": "Models/A.gltf", "children": [{"prefab": "b.prefab.json"}]},
        {"terrain": {"heightmap": "hill.png", "chunk_cells": 8}, "material": "grass.material.json"},
        {"components": {"Script": {"file": "door.lua", "id": 18446744073709551615, "says": "no.such"},
            "SceneLoader": {"scene": "next", "load_on_start": false}}}]}"#;
    let model = Gltf::textured("a.png");
    let project = Project::of(&[
        ("a.scene.json", scene),
        ("b.prefab.json", br#"{"entities": [{"name": "b", "prefab": "models/a.gltf"}]}"#),
        ("c.scene.json", b"{}"),
        ("grass.material.json", br#"{"base_color_texture": "hill.png"}"#),
        ("hitchless.toml", b"[scenes]\nnext = 'c.scene.json'"),
        ("models/a.gltf", model.text_beside("a.bin").as_bytes()),
        ("models/a.bin", &model.binary),
        ("models/a.png", &red_png()),
        ("hill.png", &png(64, 64, |x, y| [(x * y / 16) as u8; 4])),
        ("sky.png", &photo(1, 64, 32)),
        ("door.lua", b"print(1)"),
        ("save.dat", &noise(1, 200_000)),
        ("unused.png", &red_png()),
    ]);
    let report = project.cooker().run(["a.scene.json"]).unwrap();
    let mut files: Vec<&str> = report.files.iter().map(|(path, _)| path.as_str()).collect();
    files.sort();
    let expected = "a.scene.json b.prefab.json c.scene.json door.lua grass.material.json hill.png hitchless.toml \
                    models/a.gltf models/a.png save.dat sky.png";
    assert_eq!(files.join(" "), expected);

    let [raw, cooked] = [project.root(), project.build()].map(|root| {
        let mut streamer = with_bc(reading_bytes(from_folder(root)));
        let assets = streamer.assets().clone();
        let (mut scenes, mut host) =
            (Scenes::new(&assets), RecordingHost::new(&VirtualClock::new()));
        let load = scenes.load(&mut host, "a.scene.json");
        scenes.pump(&mut streamer, &mut host);
        assert_eq!((load.error(), load.problems()), (None, vec![]));
        let entities: Vec<String> = host.shown().map(|entity| format!("{entity:?}")).collect();
        let named = assets.load::<Scene>("a.scene.json").wait().unwrap().named().len();
        let height = assets.load::<Terrain>("hill.png").wait().unwrap().height_at(7.3, 9.1);
        (
            entities,
            named,
            height,
            assets.load::<Vec<u8>>("save.dat").wait().unwrap(),
            // The model's own paths were set right by the cooker.
            load.warnings()[0].clone(),
        )
    });
    assert!(raw == cooked && raw.0.len() == 6, "{:?}\n{:?}", (raw.0, raw.4), (cooked.0, cooked.4));
}

#[test]
fn music_is_read_in_pieces_from_a_build() {
    let samples = noise(2, 600_000);
    let head = [
        &b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x80\x3e\0\0\x02\0\x10\0data"[..],
        &600_000_u32.to_le_bytes(),
    ];
    let project = Project::of(&[("a.wav", &[&head.concat()[..], &samples].concat())]);
    project.cook();
    let mut streamer = from_folder(project.build()).workers(0).build();
    let sound = streamer.assets().load::<Sound>("a.wav").wait().unwrap();
    let music = streamer.assets().load::<Music>("a.wav");
    let mut stream = music.wait().unwrap().stream(streamer.assets());
    stream.control().seek(250_000);
    assert!(
        crate::sounds::play(&mut streamer, &mut stream, 40_000) == sound.samples[250_000..290_000]
    );
    assert!(AnyHandle::from(music).memory_bytes() < 100_000);
}

#[test]
fn a_file_that_is_only_there_cooked_is_never_given_as_its_bytes() {
    let project = Project::of(&[("a.glb", &Gltf::triangle().glb())]);
    let bytes = || {
        reading_bytes(from_folder(project.build())).build().assets().load::<Vec<u8>>("a.glb").wait()
    };
    project.cook();
    assert!(bytes().unwrap_err().to_string().contains("a.glb: the build has only the cooked form"));
    project.write("hitchless.toml", "[[cook]]\nfiles = '*.glb'\nkeep_source = true");
    project.cook();
    assert_eq!(*bytes().unwrap(), Gltf::triangle().glb());
    assert!(project.cooked().assets().load::<Model>("a.glb").wait().is_ok());

    let missing = project.cooked().assets().load::<Model>("b.glb").wait().unwrap_err();
    assert!(missing.cause().ends_with("did you mean \"a.glb\"?"), "{missing}");
    let unwrapped = builder().source(FolderSource::new(project.build())).build();
    assert!(
        unwrapped
            .assets()
            .load::<Model>("a.glb")
            .wait()
            .unwrap_err()
            .cause()
            .contains("PackSource")
    );
}

#[test]
fn a_folder_of_mods_lies_over_a_build_and_is_reloaded() {
    let project =
        Project::of(&[("a.glb", &Gltf::textured("a.png").glb()), ("a.png", &photo(1, 64, 64))]);
    project.cook();
    let mods = MemorySource::new();
    mods.insert("b.glb", Gltf::textured("a.png").glb()).unwrap();
    let source = OverlaySource::new()
        .with(PackSource::new(FolderSource::new(project.build())))
        .with(mods.clone());
    let mut streamer = with_bc(builder().source(source));
    let models = ["a.glb", "b.glb"].map(|path| streamer.assets().load::<Model>(path));
    let sides = || {
        let side = |model: &Handle<Model>| {
            model.wait().unwrap().images[0].texture.as_ref().unwrap().get().unwrap().desc().width
        };
        models.each_ref().map(side)
    };
    assert_eq!(sides(), [64, 64]);
    mods.insert("a.png", red_png()).unwrap();
    streamer.assets().reload("a.png");
    crate::fixtures::pump_until(&mut streamer, |_| sides() == [2, 2]);
    assert_eq!(
        texture(&streamer, "a.png", TextureSettings::default()).data().unwrap()[..4],
        [255, 0, 0, 255]
    );
}

#[test]
fn a_build_loads_in_a_scope_with_no_workers_and_from_memory() {
    let project =
        Project::of(&[("a.glb", &Gltf::textured("a.png").glb()), ("a.png", &photo(1, 64, 64))]);
    project.cook();
    let memory = MemorySource::new();
    for (path, bytes) in super::files_in(&project.build()) {
        memory.insert(path.to_str().unwrap(), bytes).unwrap();
    }
    // The first is never pumped, and must hold up no other that shares the source.
    let source = PackSource::new(memory);
    let [mut stalled, other] =
        [(); 2].map(|()| builder().source(source.clone()).workers(0).build());
    let waiting = stalled.assets().load::<Model>("a.glb");
    stalled.assets().set_budget(Budget::new(std::time::Duration::from_nanos(1)));
    stalled.pump();
    assert!(!waiting.is_done());
    let assets = other.assets().clone();
    std::thread::spawn(move || drop(assets.scope().load::<Model>("a.glb").unwrap()))
        .join()
        .unwrap();
    assert!(other.assets().load::<Texture>("a.png").wait().is_ok() && waiting.wait().is_ok());
}

/// A model of the game's own format, which is the length of its file.
struct OwnMesh(usize);

impl Asset for OwnMesh {
    type Settings = ();
}

struct OwnMeshLoader;

impl Loader for OwnMeshLoader {
    type Asset = OwnMesh;

    fn extensions(&self) -> &[&str] {
        &["mesh"]
    }

    fn makes_custom_models(&self) -> bool {
        true
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<OwnMesh> {
        Ok(OwnMesh(ctx.read().await?.len()))
    }
}

#[test]
#[cfg(feature = "hecs-0_11")]
fn a_model_of_an_unknown_extension_is_cooked_if_it_is_a_gltf_and_else_reaches_the_games_loader() {
    use hitchless::scene::hecs_0_11::{CustomModel, HecsHost};
    let project = Project::of(&[
        ("a.scene.json", br#"{"entities": [{"model": "rock.mesh"}, {"model": "hero.vrm"}]}"#),
        ("rock.mesh", b"rock"),
        ("hero.vrm", &Gltf::textured("a.png").glb()),
        ("a.png", &red_png()),
    ]);
    let warnings = project.cooker().run(["a.scene.json"]).unwrap().warnings;
    assert!(warnings.len() == 1 && warnings[0].starts_with("rock.mesh: "), "{warnings:?}");

    let streamer = from_folder(project.build()).loader(OwnMeshLoader).build();
    let (mut scenes, mut host) = (Scenes::new(streamer.assets()), HecsHost::new(streamer.assets()));
    let load = scenes.load(&mut host, "a.scene.json");
    assert_eq!((load.error(), load.problems()), (None, vec![]));
    let rock = host.entity(scene::EntityId { group: load.group(), index: 0 }).unwrap();
    let asset = rock.get::<&CustomModel>().unwrap().asset.typed::<OwnMesh>().unwrap();
    assert_eq!(asset.get().unwrap().0, 4);
}
