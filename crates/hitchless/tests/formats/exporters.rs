//! glTF that breaks its specification in ways that common exporters do.

use std::sync::Arc;

use hitchless::*;
use serde_json::json;

use crate::fixtures::{Gltf, data, data_uri, in_memory, red_png, vectors};

/// The model with its geometry kept, and the text of its warnings.
fn load(gltf: &Gltf) -> (Arc<Model>, Vec<String>) {
    let streamer = in_memory(&[("a.glb", &gltf.glb())]);
    let settings =
        ModelSettings::default().with_meshes(MeshSettings::default().with_keep_data(true));
    let model = streamer.assets().request::<Model>("a.glb").settings(settings).load();
    (model.wait().unwrap(), model.warnings().into_iter().map(|warning| warning.message).collect())
}

#[test]
fn a_null_in_a_transform_is_zero() {
    let matrix = json!([null, null, null, 0, null, null, null, 0, null, null, null, 0, 1, 2, 3, 1]);
    for (key, numbers, position) in
        [("matrix", matrix, [1.0, 2.0, 3.0]), ("translation", json!([1, null, 3]), [1.0, 0.0, 3.0])]
    {
        let (model, warnings) = load(&Gltf::triangle().set(&format!("/nodes/0/{key}"), numbers));
        let transform = model.nodes[0].transform;
        assert_eq!((transform.position, transform.rotation), (position, [0.0, 0.0, 0.0, 1.0]));
        assert!(warnings.len() == 1 && warnings[0].contains("null"), "{warnings:?}");
    }
}

#[test]
fn the_texture_coordinates_minus_one_are_the_first() {
    let with = |set: i32| {
        let pointer = "/materials/0/pbrMetallicRoughness/baseColorTexture/texCoord";
        Gltf::textured(&data_uri(&red_png())).set(pointer, set)
    };
    let (model, warnings) = load(&with(-1));
    assert_eq!(model.materials[0].base_color_texture.as_ref().unwrap().tex_coord, 0);
    assert!(warnings.len() == 1 && warnings[0].contains("texCoord -1"), "{warnings:?}");
    assert!(with(-2).load().is_err() && with(256).load().is_err());
}

#[test]
fn texture_coordinates_in_threes_keep_the_first_two() {
    for third in [0.0, 0.5] {
        let stored = [[0.0, 1.0, 0.0], [0.25, 0.75, third], [1.0, 0.5, 0.0]];
        let (model, warnings) = load(&Gltf::triangle().with("TEXCOORD_0", &stored));
        assert_eq!(vectors(data(&model), Attribute::TexCoord(0)), stored.map(|[u, v, _]| [u, v]));
        assert_eq!(warnings.len(), usize::from(third != 0.0));
    }
}

#[test]
fn a_joint_that_the_skin_lacks_is_refused_unless_it_has_no_weight() {
    let skinned = |weight: f32| {
        let mut gltf = Gltf::triangle().with("WEIGHTS_0", &[[1.0 - weight, weight, 0.0, 0.0]; 3]);
        let joints = gltf.accessor(5121, &[[0_u8, 200, 0, 0]; 3]);
        gltf.set("/meshes/0/primitives/0/attributes/JOINTS_0", joints)
            .set("/nodes", json!([{"mesh": 0, "skin": 0}, {}]))
            .set("/skins", json!([{"joints": [1]}]))
    };
    let error = skinned(0.5).load().unwrap_err();
    assert!(error.cause().contains("the joint 200, and its skin has only 1"), "{error}");
    assert_eq!(vectors(data(&load(&skinned(0.0)).0), Attribute::Joints(0)), [[0.0; 4]; 3]);
}

#[test]
fn every_object_keeps_its_extras_and_a_channel_that_is_left_out_is_told_of() {
    let lights = json!([{"type": "point", "extras": "light"}]);
    let channels = json!([{"sampler": 0, "target": {"path": "pointer"}}]);
    let gltf = Gltf::triangle()
        .set("/meshes/0/primitives/0/extras", "primitive")
        .set("/skins", json!([{"joints": [0], "extras": "skin"}]))
        .set("/animations", json!([{"name": "fade", "channels": channels, "extras": "animation"}]))
        .set("/cameras", json!([{"type": "perspective", "perspective": {}, "extras": "camera"}]))
        .set("/extensions", json!({"KHR_lights_punctual": {"lights": lights}}));
    let (model, warnings) = load(&gltf);
    let extras = [
        &model.meshes[0].primitives[0].extras,
        &model.skins[0].extras,
        &model.animations[0].extras,
        &model.cameras[0].extras,
        &model.lights[0].extras,
    ];
    let expected = ["primitive", "skin", "animation", "camera", "light"];
    assert_eq!(extras.map(Value::as_str), expected.map(Some));
    assert!(
        warnings[0].starts_with("1 of the 1 channels of the animation \"fade\""),
        "{warnings:?}"
    );
}
