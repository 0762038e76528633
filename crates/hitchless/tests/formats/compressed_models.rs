//! The glTF extensions for compression, instancing and variants.

use std::sync::Arc;

use hitchless::*;
use serde_json::json;

use crate::fixtures::{Gltf, corpus};

#[test]
fn instances_keep_their_places_and_must_agree_in_number() {
    let mut gltf = Gltf::triangle();
    let (places, scales) = (
        gltf.accessor(5126, &[[1_f32, 2., 3.], [4., 5., 6.]]),
        gltf.accessor(5126, &[[2_f32; 3]; 2]),
    );
    let with = |scale| {
        let instancing = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": places, "SCALE": scale}}});
        gltf.clone()
            .set("/nodes/0/extensions", instancing)
            .set("/extensionsRequired", json!(["EXT_mesh_gpu_instancing"]))
            .load()
    };
    let expected =
        model::Transform { position: [4., 5., 6.], scale: [2.; 3], ..Default::default() };
    assert_eq!(with(scales).unwrap().nodes[0].instances[1..], [expected]);
    assert_eq!(with(0).unwrap_err().cause(), "nodes[0]: TRANSLATION has 2 of 3 instances");
}

#[test]
fn variants_are_named_and_their_indices_checked() {
    let with = |variant: usize| {
        let mappings = json!({"KHR_materials_variants": {"mappings": [{"material": 1, "variants": [variant]}]}});
        Gltf::triangle()
            .set("/materials", json!([{}, {}]))
            .set("/extensions", json!({"KHR_materials_variants": {"variants": [{"name": "day"}, {"name": "night"}]}}))
            .set("/meshes/0/primitives/0/extensions", mappings)
            .load()
    };
    let model = with(1).unwrap();
    assert_eq!(model.variants, ["day", "night"]);
    assert_eq!(model.meshes[0].primitives[0].variants, [(1, 1)].into());
    assert!(with(2).unwrap_err().cause().contains("there is no variants[2]"));
}

#[test]
fn counts_that_no_data_backs_are_refused_by_their_limit() {
    let zeros = json!({"componentType": 5126, "count": 300_000_000, "type": "VEC3"});
    let error = Gltf::triangle().set("/accessors/0", zeros).load().unwrap_err();
    assert!(
        error.kind() == ErrorKind::TooLarge && error.cause().contains("limit elements"),
        "{error}"
    );

    let packed = json!({"buffer": 0, "byteLength": 36, "byteStride": 12, "count": 100_000_000, "mode": "ATTRIBUTES"});
    let error = Gltf::triangle()
        .set("/bufferViews/0/extensions", json!({"EXT_meshopt_compression": packed}))
        .load()
        .unwrap_err();
    assert!(error.cause().contains("36 bytes cannot hold"), "{error}");
}

/// The middle of each triangle, with its texture coordinates, and the size of the model.
fn triangles(path: &str) -> (Vec<[f32; 5]>, f32) {
    let settings =
        ModelSettings::default().with_meshes(MeshSettings::default().with_keep_data(true));
    let streamer = from_folder(corpus().join("conformance")).build();
    let model: Arc<Model> =
        streamer.assets().request(path).settings(settings).load().wait().unwrap();
    let mut all = Vec::new();
    let placed = model.nodes.iter().filter_map(|node| Some((node, &model.meshes[node.mesh?])));
    for (node, primitive) in
        placed.flat_map(|(node, group)| group.primitives.iter().map(move |p| (node, p)))
    {
        let chain = std::iter::successors(Some(node), |node| Some(&model.nodes[node.parent?]));
        let in_world = |point: [f32; 3]| {
            chain.clone().map(|node| node.transform.matrix()).fold(point, |p, m| {
                std::array::from_fn(|axis| {
                    m[0][axis] * p[0] + m[1][axis] * p[1] + m[2][axis] * p[2] + m[3][axis]
                })
            })
        };
        let data = primitive.mesh.data.as_ref().unwrap();
        let slot = primitive.material.and_then(|index| model.materials[index].textures().next());
        let corners =
            data.indices.clone().unwrap_or_else(|| (0..primitive.mesh.vertex_count).collect());
        all.extend(corners.chunks(3).map(|triangle| {
            let value = |at: usize, axis: usize| match axis {
                0..3 => in_world(data.positions()[at])[axis],
                _ => slot.map_or(0.0, |slot| {
                    let uv = data.get(&Attribute::TexCoord(slot.tex_coord)).unwrap();
                    uv[2 * at + axis - 3] * slot.transform.scale[axis - 3]
                        + slot.transform.offset[axis - 3]
                }),
            };
            std::array::from_fn(|axis| {
                triangle.iter().map(|&at| value(at as usize, axis)).sum::<f32>() / 3.0
            })
        }));
    }
    // Quantized positions are scaled back by a node or a skin, so each model is fitted to a unit box.
    let range = |axis: usize| {
        all.iter().fold((f32::MAX, f32::MIN), |(low, high), t: &[f32; 5]| {
            (low.min(t[axis]), high.max(t[axis]))
        })
    };
    let ranges: [_; 5] = std::array::from_fn(range);
    let fit = |t: &[f32; 5]| {
        std::array::from_fn(|axis| {
            (t[axis] - ranges[axis].0) / (ranges[axis].1 - ranges[axis].0).max(1e-6)
        })
    };
    (all.iter().map(fit).collect(), ranges[0].1 - ranges[0].0)
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn compressed_models_equal_their_twins_within_quantization() {
    for (packed, plain) in TWINS {
        let ((ours, size), (theirs, _)) = (triangles(packed), triangles(plain));
        assert!(ours.len() == theirs.len() && size > 0.0, "{packed}");
        let distance = |a: &[f32; 5], b: &[f32; 5]| {
            a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
        };
        let nearest = |a| theirs.iter().map(|b| distance(a, b)).fold(f32::MAX, f32::min);
        let worst = ours.iter().map(nearest).fold(0.0, f32::max);
        assert!(worst < 0.005, "{packed} is off by {worst}");
    }
}

const TWINS: [(&str, &str); 8] = [
    ("khronos/Box/glTF-Draco/Box.gltf", "khronos/Box/glTF/Box.gltf"),
    ("khronos/CesiumMan/glTF-Draco/CesiumMan.gltf", "khronos/CesiumMan/glTF/CesiumMan.gltf"),
    (
        "khronos/RiggedSimple/glTF-Draco/RiggedSimple.gltf",
        "khronos/RiggedSimple/glTF/RiggedSimple.gltf",
    ),
    (
        "khronos/AnimatedMorphCube/glTF-Quantized/AnimatedMorphCube.gltf",
        "khronos/AnimatedMorphCube/glTF/AnimatedMorphCube.gltf",
    ),
    ("meshopt/BoxMeshopt.glb", "khronos/Box/glTF/Box.gltf"),
    ("meshopt/BoxMeshopt.gltf", "khronos/Box/glTF/Box.gltf"),
    ("meshopt/Fox-meshopt.glb", "khronos/Fox/glTF/Fox.gltf"),
    (
        "meshopt/MorphStressTest-meshopt.glb",
        "khronos/MorphStressTest/glTF-Binary/MorphStressTest.glb",
    ),
];
