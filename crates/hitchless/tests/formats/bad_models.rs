use hitchless::*;
use serde_json::{Value as Json, json};

use crate::fixtures::{Gltf, data_uri, in_memory, red_png};
use crate::gpu::Gpu;
use crate::models::animated;

#[test]
fn a_broken_model_is_refused_with_the_place_and_the_cause() {
    let cases = [
        ("/asset/version", json!("1.0"), "it needs glTF 1.0; only 2.0 is read"),
        ("/asset/minVersion", json!("2.1"), "it needs glTF 2.1"),
        ("/asset", json!({}), "this is no glTF"),
        ("/extensionsRequired", json!(["ACME_magic"]), "it requires the extension ACME_magic"),
        ("/nodes/0/mesh", json!(4), "nodes[0]: there is no meshes[4]; the file has 1"),
        ("/nodes/0/mesh", json!(-1), "expected a whole number from 0 to 4294967295 at line"),
        ("/nodes/2/children", json!([1]), "is its own ancestor"),
        ("/nodes/0/children", json!([2]), "nodes[2] is a child of both nodes[0] and nodes[1]"),
        (
            "/accessors/1/count",
            json!(4_000_000_000_u32),
            "accessors[1]: its 4000000000 elements do not fit in bufferViews[1]",
        ),
        (
            "/accessors/1",
            json!({"componentType": 5125, "count": 4_000_000_000_u32, "type": "SCALAR"}),
            "past the limit elements",
        ),
        ("/accessors/0/type", json!("VEC2"), "it is a VEC2, and this use needs 3 values"),
        ("/accessors/1/componentType", json!(5126), "indices must be unsigned integers"),
        ("/accessors/2/count", json!(2), "meshes[0]: primitives[0]: NORMAL has 2 of 3 vertices"),
        ("/bufferViews/0/byteOffset", json!(9999), "bufferViews[0] lies outside its buffer"),
        ("/bufferViews/0/byteStride", json!(4), "its 12-byte elements have a stride of 4"),
        ("/meshes/0/primitives/0/mode", json!(7), "7 is no mode"),
        (
            "/skins/0/joints",
            json!([0, 1, 2]),
            "skins[0]: it has fewer inverse bind matrices than joints",
        ),
        (
            "/animations/0/samplers/1/interpolation",
            json!("STEP"),
            "animations[0]: channels[1]: its 2 keys of 1 values have 6",
        ),
    ];
    for (pointer, value, words) in cases {
        let error = animated().set(pointer, value).load().unwrap_err();
        assert!(error.path() == "a.glb" && error.cause().contains(words), "{pointer}: {error}");
    }
    let error = Gltf::triangle().indexed(&[0, 1, 3]).load().unwrap_err();
    assert!(error.cause().ends_with("an index is 3, and there are only 3 vertices"));
}

#[test]
fn a_primitive_with_nothing_to_draw_is_left_out_with_a_warning() {
    for gltf in [
        Gltf::triangle().set("/meshes/0/primitives/0/attributes", json!({})),
        Gltf::triangle().indexed(&[]),
    ] {
        let streamer = in_memory(&[("a.glb", &gltf.glb())]);
        let model = streamer.assets().load::<Model>("a.glb");
        assert!(model.wait().unwrap().meshes[0].primitives.is_empty());
        assert_eq!(model.warnings()[0].message, "meshes[0]: primitives[0] has nothing to draw");
    }
}

#[test]
fn a_model_cut_off_at_any_byte_says_so() {
    let gltf = Gltf::triangle();
    let (glb, text, beside) = (gltf.glb(), gltf.text().into_bytes(), gltf.text_beside("a.bin"));
    for (name, file, asked) in
        [("a.glb", &glb, "a.glb"), ("a.gltf", &text, "a.gltf"), ("a.bin", &gltf.binary, "b.gltf")]
    {
        for len in 1..file.len() {
            let streamer = in_memory(&[(name, &file[..len]), ("b.gltf", beside.as_bytes())]);
            let error = streamer.assets().load::<Model>(asked).wait().unwrap_err();
            assert_eq!((error.kind(), error.path()), (ErrorKind::CutOff, name), "{len}: {error}");
        }
    }
}

fn pointers(json: &Json, at: &str, all: &mut Vec<String>) {
    let members: Vec<(String, &Json)> = match json {
        Json::Array(items) => {
            items.iter().enumerate().map(|(i, item)| (i.to_string(), item)).collect()
        }
        Json::Object(members) => members.iter().map(|(key, item)| (key.clone(), item)).collect(),
        _ => Vec::new(),
    };
    for (key, member) in members {
        all.push(format!("{at}/{key}"));
        pointers(member, &format!("{at}/{key}"), all);
    }
}

#[test]
fn no_value_anywhere_in_a_model_causes_a_panic_or_an_error_of_the_device() {
    let Some(gpu) = Gpu::open() else { return };
    let source = MemorySource::new();
    let streamer = gpu.streamer(builder().source(source.clone()));
    let bumpy = Gltf::textured(&data_uri(&red_png()))
        .set("/materials/0/normalTexture", json!({"index": 0}));
    let odd = [
        json!(0),
        json!(1),
        json!(2),
        json!(6),
        json!(5121),
        json!(u32::MAX),
        json!(1e30),
        json!(null),
        json!(""),
        json!([]),
        json!({}),
    ];
    let mut paths = Vec::new();
    for gltf in [animated(), bumpy.set("/meshes/0/primitives/0/mode", 4)] {
        let mut all = Vec::new();
        pointers(&gltf.json, "", &mut all);
        for (pointer, value) in
            all.iter().flat_map(|pointer| odd.iter().map(move |value| (pointer, value)))
        {
            paths.push(format!("{}{pointer}={value}.glb", paths.len()));
            source
                .insert(&paths[paths.len() - 1], gltf.clone().set(pointer, value.clone()).glb())
                .unwrap();
        }
    }
    let batch = streamer.assets().preload(&paths);
    assert!(batch.wait().is_err());
    gpu.finish();
    for error in batch.failures().iter().chain(&batch.problems()) {
        assert!(!matches!(error.kind(), ErrorKind::Panicked | ErrorKind::Upload), "{error}");
    }
    assert!(batch.loaded() > 200 && batch.failed() > 200, "{batch:?}");
}
