//! A build as users have shipped it with version 1 of the format. It must open whole for good.

use std::path::PathBuf;

use hitchless::scene::Scenes;
use hitchless::scene::testkit::RecordingHost;
use hitchless::testkit::VirtualClock;
use hitchless::*;
use hitchless_cook::{Cook, Target};
use serde_json::json;

use super::{Project, describe, distance, files_in, photo, texture, with_bc};
use crate::fixtures::{Device, Gltf, data_uri};
use crate::stored::{additions_are_whole, folder, is_whole};

pub(super) const PATHS: [&str; 3] = ["docks.scene.json", "crane.glb", "red.png"];

pub(super) fn fixture() -> PathBuf {
    folder("pack-1")
}

/// A model with something in every part.
fn crane() -> Gltf {
    let mut model =
        Gltf::textured(&data_uri(&photo(1, 32, 16))).with("_HEAT", &[[1.0], [2.0], [3.0]]);
    let times = model.accessor(5126, &[[0.0_f32], [1.5]]);
    let places = model.accessor(5126, &[[0.0_f32; 3], [1.0, 2.0, 3.0]]);
    let offsets = model.accessor(5126, &[[0.0_f32, 0.0, 0.5]; 3]);
    let pointer = json!({"KHR_animation_pointer": {"pointer": "/materials/0/emissiveFactor"}});
    model
        .set("/extras", json!({"id": u64::MAX, "tags": ["a", -9_007_199_254_740_993_i64, 0.5, true, null]}))
        .set("/meshes/0/primitives/0/targets", json!([{"POSITION": offsets}]))
        .set("/meshes/0/primitives/0/extensions", json!({"KHR_materials_variants": {"mappings": [{"material": 0, "variants": [0]}]}}))
        .set("/materials/0/alphaMode", "MASK")
        .set("/materials/0/normalTexture", json!({"index": 0, "extensions": {"KHR_texture_transform": {"scale": [2, 3]}}}))
        .set("/materials/0/extensions", json!({"KHR_materials_sheen": {"sheenColorTexture": {"index": 0}}}))
        .set("/textures/0/sampler", 0)
        .set("/samplers", json!([{"wrapS": 33071, "wrapT": 33648, "minFilter": 9986}]))
        .set("/nodes", json!([
            {"name": "arm", "mesh": 0, "children": [1, 2], "translation": [1, 2, 3], "weights": [0.25],
                "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": places}}}},
            {"camera": 0, "extensions": {"KHR_node_visibility": {"visible": false}}},
            {"extensions": {"KHR_lights_punctual": {"light": 0}}},
        ]))
        .set("/skins", json!([{"joints": [1, 2], "skeleton": 0}]))
        .set("/cameras", json!([{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.5}}]))
        .set("/extensions", json!({
            "KHR_lights_punctual": {"lights": [{"type": "spot", "spot": {}, "range": 9}]},
            "KHR_materials_variants": {"variants": [{"name": "rusty"}]},
        }))
        .set("/animations", json!([{"samplers": [{"input": times, "output": places}], "channels": [
            {"sampler": 0, "target": {"node": 1, "path": "translation"}},
            {"sampler": 0, "target": {"path": "pointer", "extensions": pointer}},
        ]}]))
}

/// What the stored build was cooked from, for the web.
fn sources() -> Project {
    let project = Project::of(&[
        ("crane.glb", &crane().glb()),
        ("crate.glb", &Gltf::triangle().glb()),
        ("hills.glb", &super::streaming::hills().glb()),
        ("red.png", &photo(2, 16, 16)),
        ("quay.r16", &[255; 2 * 17 * 9]),
        ("rust.wgsl", b"@compute @workgroup_size(1) fn main() {}"),
    ]);
    for (path, bytes) in files_in(&folder("1")) {
        project.write(path.to_str().unwrap(), bytes);
    }
    project
}

#[test]
fn a_build_of_version_1_opens_whole_and_so_does_one_of_today() {
    let project = sources();
    project.cooker().with_target(Target::Web).run(["."]).unwrap();
    is_whole(from_folder(fixture()).build());
    let [raw, stored, today] = [project.root(), fixture(), project.build()].map(|root| {
        let streamer = from_folder(root).build();
        let (assets, mut host) = (streamer.assets(), RecordingHost::new(&VirtualClock::new()));
        let load = Scenes::new(assets).load(&mut host, "docks.scene.json");
        assert_eq!((load.error(), load.problems()), (None, vec![]));
        let entities: Vec<String> = host.shown().map(|entity| format!("{entity:?}")).collect();
        let model = assets.load::<Model>("crane.glb").wait().unwrap();
        let settings = assets.load::<scene::Project>("hitchless.toml").wait().unwrap();
        let inside = model.materials[0].textures().map(|slot| slot.texture.get().unwrap());
        let pictures: Vec<_> =
            inside.chain([texture(&streamer, "red.png", Default::default())]).collect();
        ((entities, describe(&model), settings), pictures)
    });
    for (content, pictures) in [stored, today] {
        assert_eq!(content, raw.0);
        assert!(
            pictures.len() == 4
                && pictures.iter().zip(&raw.1).all(|(one, other)| distance(one, other) < 5.0)
        );
    }
    let triangles = |builder: Builder| {
        let model = builder.build().assets().load::<Model>("hills.glb").wait().unwrap();
        model.meshes[0].primitives[0].mesh.indices.as_ref().unwrap().count / 3
    };
    assert_eq!(triangles(from_folder(fixture())), 8192);
    assert!(triangles(from_folder(fixture()).streaming()) < 1500);
    let devices: [fn(&mut Capabilities); 2] = [|it| it.bc = true, |it| it.astc = true];
    for (device, blocks) in devices.into_iter().zip([BlockFormat::Bc7, BlockFormat::Astc(4, 4)]) {
        let streamer = from_folder(fixture()).uploader(Device(device)).build();
        let format = texture(&streamer, "red.png", Default::default()).desc().format;
        assert_eq!(format, TextureFormat::Blocks(blocks, ColorSpace::Srgb));
    }
}

#[test]
fn the_additions_open_whole_from_their_stored_build_and_from_one_of_today() {
    let today = tempfile::tempdir().unwrap();
    let report = Cook::new(folder("1-additions"), today.path()).run(["."]).unwrap();
    assert_eq!(report.warnings, [""; 0]);
    let original = std::fs::read(folder("1-additions").join("banner.png")).unwrap();
    for build in [folder("pack-1-additions"), today.path().into()] {
        additions_are_whole(from_folder(&build).build());
        let streamer = with_bc(from_folder(&build).loader_fn(&[], |bytes| Ok(bytes.to_vec())));
        let banner = *texture(&streamer, "banner.png", Default::default()).desc();
        let blocks = TextureFormat::Blocks(BlockFormat::Bc7, ColorSpace::Srgb);
        assert_eq!((banner.width, banner.format), (8, blocks));
        let bytes = |path| streamer.assets().load::<Vec<u8>>(path).wait();
        assert_eq!(*bytes("banner.png").unwrap(), original);
        assert_eq!(bytes("notes.txt").unwrap_err().kind(), ErrorKind::NotFound);
    }
}
