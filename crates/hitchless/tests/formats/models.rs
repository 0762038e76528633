use hitchless::model::*;
use hitchless::testkit::{Recorded, Sim};
use hitchless::*;
use serde_json::json;

use crate::fixtures::{Gltf, data, data_uri, in_memory, red_png, vectors};

#[test]
fn gltf_glb_and_data_uris_give_the_same_model() {
    let mut embedded = Gltf::textured("");
    let view = embedded.view(&red_png());
    let embedded =
        embedded.set("/images/0", json!({"bufferView": view, "mimeType": "image/jpeg"})).glb();
    let wrapped: String = data_uri(&red_png()).replace("AAAA", "AA\r\nAA");
    let (inline, loose) = (Gltf::textured(&wrapped).text(), Gltf::textured("a.png"));
    let beside = loose.text_beside("a.bin");
    let streamer = in_memory(&[
        ("a.glb", &embedded),
        ("b.gltf", inline.as_bytes()),
        ("c.gltf", beside.as_bytes()),
        ("a.bin", &loose.binary),
        ("a.png", &red_png()),
    ]);
    let contents = ["a.glb", "b.gltf", "c.gltf"].map(|path| {
        let model = streamer.assets().load::<Model>(path).wait().unwrap();
        let texture =
            model.materials[0].base_color_texture.as_ref().unwrap().texture.get().unwrap();
        assert_eq!(texture.data().unwrap(), [255, 0, 0, 255].repeat(5));
        model.meshes[0].primitives[0].mesh.vertices.data().unwrap().to_vec()
    });
    assert!(
        contents[0].len() == 3 * 32 && contents[0] == contents[1] && contents[1] == contents[2]
    );
}

#[test]
fn interleaved_normalised_and_sparse_accessors_give_their_values() {
    let mut gltf = Gltf::of(&[[1.0; 3], [2.0; 3], [3.0; 3]]).set("/meshes/0/primitives/0/mode", 0);
    let packed = gltf.view(&[0, 255, 51, 9, 0x80, 0x7f, 9, 9].repeat(3));
    let (places, values) = (gltf.view(&[2]), gltf.view(bytemuck::cast_slice(&[7.0_f32, 8.0, 9.0])));
    let sparse = json!({"count": 1, "indices": {"bufferView": places, "componentType": 5121}, "values": {"bufferView": values}});
    gltf.json["accessors"].as_array_mut().unwrap().extend([
        json!({"bufferView": packed, "componentType": 5121, "normalized": true, "count": 3, "type": "VEC3"}),
        json!({"bufferView": packed, "byteOffset": 4, "componentType": 5120, "normalized": true, "count": 3, "type": "VEC2"}),
        json!({"componentType": 5126, "count": 3, "type": "VEC3", "sparse": sparse}),
    ]);
    let model = gltf
        .set(&format!("/bufferViews/{packed}/byteStride"), 8)
        .set("/accessors/0/sparse", sparse)
        .set(
            "/meshes/0/primitives/0/attributes",
            json!({"POSITION": 0, "COLOR_0": 1, "TEXCOORD_1": 2, "_WIND": 3}),
        )
        .load()
        .unwrap();
    assert_eq!(data(&model).positions(), [[1.0; 3], [2.0; 3], [7.0, 8.0, 9.0]]);
    assert_eq!(vectors(data(&model), Attribute::Color(0)), [[0.0, 1.0, 0.2, 1.0]; 3]);
    assert_eq!(vectors(data(&model), Attribute::TexCoord(1)), [[-1.0, 1.0]; 3]);
    assert_eq!(
        vectors(data(&model), Attribute::Custom("_WIND".into(), 3)),
        [[0.0; 3], [0.0; 3], [7.0, 8.0, 9.0]]
    );
}

#[test]
fn a_material_keeps_its_values_and_each_picture_takes_the_colour_space_of_its_use() {
    let transform = json!({"KHR_texture_transform": {"offset": [0.5, 0], "rotation": 1, "scale": [2, 3], "texCoord": 1}});
    let material = json!({
        "name": "cloth", "doubleSided": true, "alphaMode": "MASK", "alphaCutoff": 0.25, "emissiveFactor": [1, 0.5, 0],
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "extensions": transform}, "roughnessFactor": 0.5},
        "normalTexture": {"index": 0, "scale": 2}, "occlusionTexture": {"index": 0, "strength": 0.5},
        "extensions": {
            "KHR_materials_unlit": {},
            "KHR_materials_sheen": {"sheenRoughnessFactor": 0.75, "sheenColorTexture": {"index": 0}, "sheenRoughnessTexture": {"index": 0}},
        },
    });
    let model = Gltf::textured(&data_uri(&red_png()))
        .set("/materials/0", material)
        .set("/textures/0/sampler", 0)
        .set(
            "/samplers",
            json!([{"magFilter": 9728, "minFilter": 9985, "wrapS": 33071, "wrapT": 33648}]),
        )
        .load()
        .unwrap();
    let m = &model.materials[0];
    assert_eq!(
        (m.name.as_str(), m.double_sided, m.unlit, m.alpha_mode),
        ("cloth", true, true, AlphaMode::Mask(0.25))
    );
    assert_eq!(
        (m.metallic, m.roughness, m.normal_scale, m.occlusion_strength, m.emissive),
        (1.0, 0.5, 2.0, 0.5, [1.0, 0.5, 0.0])
    );
    assert_eq!(m.extensions["KHR_materials_sheen"]["sheenRoughnessFactor"].as_f64(), Some(0.75));

    let base = m.base_color_texture.as_ref().unwrap();
    assert_eq!(
        (base.tex_coord, base.transform),
        (1, UvTransform { offset: [0.5, 0.0], rotation: 1.0, scale: [2.0, 3.0] })
    );
    let Sampler { mag_filter, min_filter, mip_filter, wrap, .. } = base.sampler;
    assert_eq!(
        (mag_filter, min_filter, mip_filter, wrap),
        (Filter::Nearest, Filter::Linear, Some(Filter::Nearest), [Wrap::Clamp, Wrap::Mirror])
    );
    let is_srgb =
        |slot: &TextureSlot| slot.texture.get().unwrap().desc().format == TextureFormat::Rgba8Srgb;
    assert_eq!(m.textures().map(is_srgb).collect::<Vec<_>>(), [true, false, false, true, false]);
    assert_eq!(
        m.textures().map(|slot| slot.texture.id()).collect::<std::collections::HashSet<_>>().len(),
        3,
        "as colour with and without coverage, and as data"
    );
}

#[test]
fn nodes_scenes_cameras_and_lights_are_plain_data() {
    let matrix =
        [[0.0, -2.0, 0.0, 0.0], [-3.0, 0.0, 0.0, 0.0], [0.0, 0.0, 4.0, 0.0], [5.0, 6.0, 7.0, 1.0]];
    let flattened = [[0.0; 4], [0.0, 0.0, 2.0, 0.0], [0.0, -3.0, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0]];
    let model = Gltf::triangle()
        .set("/nodes", json!([
            {"children": [1], "matrix": matrix.as_flattened(), "camera": 1, "extras": {"hp": 3}},
            {"mesh": 0, "translation": [1, 2, 3], "extensions": {"KHR_lights_punctual": {"light": 0}}},
            {"matrix": flattened.as_flattened()},
        ]))
        .set("/scenes", json!([{"nodes": [0]}, {"name": "other", "nodes": [2]}]))
        .set("/scene", 1)
        .set("/cameras", json!([
            {"type": "perspective", "perspective": {"yfov": 0.5, "znear": 0.25}},
            {"type": "orthographic", "orthographic": {"xmag": 2, "ymag": 1, "znear": 0, "zfar": 9}},
        ]))
        .set("/extensions", json!({"KHR_lights_punctual": {"lights": [{"type": "spot", "intensity": 8, "spot": {"outerConeAngle": 0.5}}]}}))
        .load()
        .unwrap();
    for (node, meant) in [(0, matrix), (2, flattened)] {
        let again = model.nodes[node].transform.matrix();
        assert!(
            again
                .as_flattened()
                .iter()
                .zip(meant.as_flattened())
                .all(|(a, b)| (a - b).abs() < 1e-5),
            "{again:?}"
        );
    }
    let child = &model.nodes[1];
    assert_eq!(
        (child.parent, child.mesh, child.light, child.transform.position),
        (Some(0), Some(0), Some(0), [1.0, 2.0, 3.0])
    );
    assert_eq!((model.nodes[0].camera, model.nodes[0].extras["hp"].as_f64()), (Some(1), Some(3.0)));
    assert_eq!(
        (model.default_scene, model.scenes[1].name.as_str(), &model.scenes[1].roots),
        (Some(1), "other", &vec![2])
    );
    assert_eq!(
        (model.cameras[0].projection, model.cameras[0].far),
        (Projection::Perspective { y_fov: 0.5, aspect_ratio: None }, None)
    );
    assert_eq!(
        model.cameras[1].projection,
        Projection::Orthographic { half_width: 2.0, half_height: 1.0 }
    );
    assert_eq!(
        (model.lights[0].kind, model.lights[0].intensity),
        (LightKind::Spot { inner_angle: 0.0, outer_angle: 0.5 }, 8.0)
    );
}

pub(crate) fn animated() -> Gltf {
    let mut gltf = Gltf::triangle()
        .with("NORMAL", &[[0.0, 0.0, 1.0]; 3])
        .with("WEIGHTS_0", &[[1.0, 0.0, 0.0, 0.0]; 3]);
    let joints = gltf.accessor(5121, &[[1_u8, 0, 0, 0]; 3]);
    let offsets = gltf.accessor(5126, &[[0.0_f32, 0.0, 2.0]; 3]);
    let matrices = gltf.accessor(5126, &[std::array::from_fn::<f32, 16, _>(|i| i as f32); 2]);
    let times = gltf.accessor(5126, &[[0.0_f32], [1.5]]);
    let turns = gltf.accessor(5122, &[[0_i16, 0, 0, 32767]; 2]);
    let weights = gltf.accessor(5126, &[[0.5_f32]; 6]);
    gltf.set("/meshes/0/primitives/0/attributes/JOINTS_0", joints)
        .set(&format!("/accessors/{turns}/normalized"), true)
        .set("/meshes/0/primitives/0/targets", json!([{"POSITION": offsets, "TANGENT": offsets}]))
        .set("/meshes/0/weights", json!([0.25]))
        .set("/meshes/0/name", "body")
        .set("/nodes", json!([{"mesh": 0, "skin": 0}, {"children": [2]}, {}]))
        .set("/skins", json!([{"joints": [1, 2], "inverseBindMatrices": matrices, "skeleton": 1}]))
        .set("/animations", json!([{
            "name": "wave",
            "samplers": [{"input": times, "output": turns}, {"input": times, "output": weights, "interpolation": "CUBICSPLINE"}],
            "channels": [
                {"sampler": 0, "target": {"node": 2, "path": "rotation"}},
                {"sampler": 1, "target": {"node": 0, "path": "weights"}},
                {"sampler": 0, "target": {"path": "pointer"}},
            ],
        }]))
}

#[test]
fn skins_morph_targets_and_animations_are_plain_data() {
    let model = animated().load().unwrap();
    assert_eq!(vectors(data(&model), Attribute::Joints(0)), [[1.0, 0.0, 0.0, 0.0]; 3]);
    let skin = &model.skins[0];
    assert_eq!(
        (&skin.joints, skin.skeleton, skin.inverse_bind_matrices[1][3]),
        (&vec![1, 2], Some(1), [12.0, 13.0, 14.0, 15.0])
    );
    let offsets = [
        (Attribute::Position, [0.0, 0.0, 2.0].repeat(3)),
        (Attribute::Tangent, [0.0, 0.0, 2.0, 0.0].repeat(3)),
    ];
    assert_eq!(
        (&model.meshes[0].primitives[0].targets[0].offsets[..], &model.meshes[0].weights[..]),
        (&offsets[..], &[0.25][..])
    );

    let wave = &model.animations[0];
    let [turn, morph] = &wave.channels[..] else { panic!("{wave:?}") };
    assert_eq!(
        (wave.duration, turn.node, turn.property, turn.interpolation),
        (1.5, 2, Property::Rotation, Interpolation::Linear)
    );
    assert_eq!((&turn.times[..], &turn.values[4..]), (&[0.0, 1.5][..], &[0.0, 0.0, 0.0, 1.0][..]));
    assert_eq!(
        (morph.property, morph.interpolation, morph.values.len()),
        (Property::Weights, Interpolation::CubicSpline, 6)
    );
}

#[test]
fn a_mesh_can_be_drawn_with_a_placeholder_before_its_texture_comes_or_when_it_is_missing() {
    for arrives in [true, false] {
        let mut sim = Sim::new(0, builder());
        sim.source.insert("a.glb", Gltf::textured("a.png").glb());
        if arrives {
            sim.source.insert("a.png", red_png());
        }
        sim.source.hold("a.png");
        let handle = sim.assets().load::<Model>("a.glb");
        sim.frames(2);
        let model = handle.partial().unwrap();
        assert!(!handle.is_done() && model.meshes[0].primitives[0].mesh.is_uploaded());
        let slot = model.materials[0].base_color_texture.as_ref().unwrap();
        let texel = |sim: &mut Sim| {
            slot.texture_or_placeholder(&mut sim.streamer).unwrap().gpu::<Recorded>().unwrap().bytes
                [..4]
                .to_vec()
        };
        assert_eq!(texel(&mut sim), [255; 4]);

        sim.source.release("a.png");
        sim.run_until_idle();
        assert_eq!(texel(&mut sim), if arrives { [255, 0, 0, 255] } else { [255; 4] });
        assert_eq!((handle.is_ready(), handle.problems().len()), (true, usize::from(!arrives)));
    }
}

#[test]
fn parts_are_found_by_name_and_keep_their_file_decoded() {
    let mut sim = Sim::new(0, builder());
    let textured = Gltf::textured(&data_uri(&red_png()))
        .set("/images/0/name", "paint")
        .set("/materials/0/name", "red");
    sim.source.insert("a.glb", animated().glb());
    sim.source.insert("b.glb", textured.glb());
    let assets = sim.assets().clone();
    let body = assets.request::<MeshGroup>("a.glb").part("body").load();
    assert!(body.wait().unwrap().primitives[0].mesh.is_uploaded());
    assets.clear_cache();
    sim.run_until_idle();
    assert_eq!(
        assets.request::<Animation>("a.glb").part("wave").load().wait().unwrap().duration,
        1.5
    );
    assert_eq!(assets.request::<Animation>("a.glb").part("0").load().wait().unwrap().name, "wave");
    assert!(assets.load::<Model>("a.glb").is_ready());
    assert_eq!(sim.source.reads("a.glb"), 1);

    assert_eq!(assets.request::<Material>("b.glb").part("red").load().wait().unwrap().name, "red");
    assert!(assets.request::<Texture>("b.glb").part("paint").load().wait().unwrap().is_uploaded());
    let error = assets.request::<MeshGroup>("a.glb").part("tail").load().wait().unwrap_err();
    assert_eq!(
        error.to_string(),
        "a.glb#tail: the model has no such mesh; it has 1, named [\"body\"]"
    );
}

#[test]
fn a_model_s_texture_settings_reach_its_pictures() {
    let streamer = in_memory(&[("a.glb", &Gltf::textured("a.png").glb()), ("a.png", &red_png())]);
    let settings =
        ModelSettings::default().with_textures(TextureSettings::default().with_mips(false));
    let model =
        streamer.assets().request::<Model>("a.glb").settings(settings).load().wait().unwrap();
    assert_eq!(model.images[0].texture.as_ref().unwrap().get().unwrap().desc().levels, 1);
}

#[test]
fn a_specular_glossiness_material_becomes_metallic_roughness() {
    let load = |glossy: serde_json::Value| {
        let material =
            serde_json::json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": glossy}});
        let gltf = Gltf::textured("a.png").set("/materials/0", material).text();
        let picture = crate::fixtures::red_png();
        let streamer =
            crate::fixtures::in_memory(&[("a.gltf", gltf.as_bytes()), ("a.png", &picture)]);
        let model = streamer.assets().load::<Model>("a.gltf");
        (model.wait().unwrap().materials[0].clone(), model.warnings())
    };
    // Each is a known material as a specular-glossiness exporter would write it.
    for (color, metallic) in [([0.8, 0.1, 0.1], 0.0), ([1.0, 0.77, 0.34], 1.0), ([0.6; 3], 0.5_f32)]
    {
        let specular = color.map(|part: f32| 0.04 * (1.0 - metallic) + part * metallic);
        let unreflected = (1.0 - specular.into_iter().fold(0.0, f32::max)).max(1e-6);
        let [r, g, b] = color.map(|part| part * (1.0 - metallic) * 0.96 / unreflected);
        let (material, warnings) = load(serde_json::json!({
            "diffuseFactor": [r, g, b, 0.5], "specularFactor": specular, "glossinessFactor": 0.75,
            "diffuseTexture": {"index": 0},
        }));
        let found = [&material.base_color[..], &[material.metallic, material.roughness]].concat();
        let expected = [&color[..], &[0.5, metallic, 0.25]].concat();
        assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 0.01), "{found:?}");
        assert!(material.base_color_texture.is_some() && warnings.is_empty());
    }
    // Red and wholly glossy, with no diffuse light, is a polished red metal.
    let (material, warnings) = load(serde_json::json!({
        "diffuseFactor": [0, 0, 0, 1], "specularGlossinessTexture": {"index": 0}, "glossinessFactor": 0.8,
    }));
    let texels = [material.base_color_texture, material.metallic_roughness_texture]
        .map(|slot| slot.unwrap().texture.get().unwrap().data().unwrap()[..4].to_vec());
    assert_eq!((texels, warnings), ([vec![255, 0, 0, 255], vec![255, 51, 255, 255]], vec![]));
    assert_eq!((material.base_color, material.metallic, material.roughness), ([1.0; 4], 1.0, 1.0));
}

#[test]
fn a_missing_optional_picture_gives_way_to_the_plain_one_and_the_two_are_shared() {
    let better = serde_json::json!({"MSFT_texture_dds": {"source": 1}});
    let gltf = Gltf::textured("a.png")
        .set("/textures/0/extensions", better)
        .set("/images", serde_json::json!([{"uri": "a.png"}, {"uri": "a.dds"}]))
        .text();
    let files = [
        ("a.gltf", gltf.as_bytes()),
        ("b.gltf", gltf.as_bytes()),
        ("a.png", &crate::fixtures::red_png()),
    ];
    let streamer = crate::fixtures::in_memory(&files);
    let handles = ["a.gltf", "b.gltf"].map(|path| streamer.assets().load::<Model>(path));
    let [a, b] = handles
        .each_ref()
        .map(|it| it.wait().unwrap().materials[0].base_color_texture.clone().unwrap());
    assert_eq!(a.texture.get().unwrap().data().unwrap()[..4], [255, 0, 0, 255]);
    assert_eq!((a.texture.id(), handles[0].problems()), (b.texture.id(), vec![]));
    assert!(
        handles[0].warnings()[0]
            .message
            .starts_with("a.png is used in place of a.dds: no such file")
    );
}

#[test]
fn a_pointer_to_a_node_s_transform_is_a_plain_channel_and_an_unknown_extension_is_told_of() {
    let mut gltf = Gltf::triangle();
    let (input, output) =
        (gltf.accessor(5126, &[[0.0_f32], [3.0]]), gltf.accessor(5126, &[[1.0_f32; 3]; 2]));
    let target = serde_json::json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": "/nodes/0/scale"}}});
    let animation = serde_json::json!({"samplers": [{"input": input, "output": output}], "channels": [{"sampler": 0, "target": target}]});
    let gltf = gltf.set("/animations", serde_json::json!([animation]));
    let gltf =
        gltf.set("/extensionsUsed", serde_json::json!(["KHR_animation_pointer", "CESIUM_RTC"]));
    let streamer = crate::fixtures::in_memory(&[("a.glb", &gltf.glb())]);
    let handle = streamer.assets().load::<Model>("a.glb");
    let animation = handle.wait().unwrap().animations[0].clone();
    assert_eq!(
        (animation.channels[0].property, animation.pointers.len()),
        (model::Property::Scale, 0)
    );
    assert_eq!(handle.warnings()[0].message, "the extension CESIUM_RTC is not applied");
}

#[test]
fn a_scene_host_gets_a_hidden_node_and_its_descendants_with_nothing_to_draw() {
    use hitchless::scene::Scenes;
    use hitchless::scene::hecs_0_11::{Drawable, HecsHost};
    let hidden = serde_json::json!({"KHR_node_visibility": {"visible": false}});
    let nodes = serde_json::json!([{"mesh": 0, "children": [1]}, {"mesh": 0, "children": [2], "extensions": hidden}, {"mesh": 0}]);
    let streamer =
        crate::fixtures::in_memory(&[("a.glb", &Gltf::triangle().set("/nodes", nodes).glb())]);
    let (mut scenes, mut host) = (Scenes::new(streamer.assets()), HecsHost::new(streamer.assets()));
    scenes.load(&mut host, "a.glb");
    let count =
        |(_, world): (_, &scene::hecs_0_11::hecs::World)| world.query::<&Drawable>().iter().count();
    assert_eq!((host.entity_count(), host.worlds().map(count).sum::<usize>()), (3, 1));
}
