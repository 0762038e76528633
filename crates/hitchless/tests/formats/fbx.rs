//! FBX and OBJ. The corpus has scenes that their exporters wrote both ways.

use std::sync::Arc;

use glam::{Mat4, Quat, Vec3};
use hitchless::model::{AlphaMode, LightKind, Projection, Property, TextureSlot, Transform};
use hitchless::*;

use crate::fixtures::{corpus, data, in_memory, png, red_png, vectors};

fn kept() -> ModelSettings {
    ModelSettings::default().with_meshes(MeshSettings::default().with_keep_data(true))
}

fn real(name: &str) -> (Arc<Model>, Vec<Warning>) {
    let streamer = from_folder(corpus().join("fbx")).build();
    let handle = streamer.assets().request(name).settings(kept()).load();
    (handle.wait().unwrap(), handle.warnings())
}

/// Each node's place in the world, at rest or at a time of an animation.
fn pose(model: &Model, moment: Option<(&str, f32)>) -> Vec<Mat4> {
    let mut local: Vec<Transform> = model.nodes.iter().map(|node| node.transform).collect();
    if let Some((name, time)) = moment {
        for channel in &model.animations.iter().find(|it| it.name.contains(name)).unwrap().channels
        {
            let (times, width) = (&channel.times, channel.values.len() / channel.times.len());
            let next = times.partition_point(|&key| key <= time).min(times.len() - 1);
            let last = next.saturating_sub(1);
            let share =
                ((time - times[last]) / (times[next] - times[last]).max(1e-9)).clamp(0.0, 1.0);
            let [a, b] = [last, next].map(|key| &channel.values[key * width..]);
            let (node, vector) =
                (&mut local[channel.node], || Vec3::from_slice(a).lerp(Vec3::from_slice(b), share));
            match channel.property {
                Property::Position => node.position = vector().into(),
                Property::Scale => node.scale = vector().into(),
                _ => node.rotation = Quat::from_slice(a).slerp(Quat::from_slice(b), share).into(),
            }
        }
    }
    let mut world = vec![Mat4::IDENTITY; local.len()];
    for (_, index) in model.placed_nodes() {
        let above = model.nodes[index].parent.map_or(Mat4::IDENTITY, |parent| world[parent]);
        world[index] = above * Mat4::from_cols_array_2d(&local[index].matrix());
    }
    world
}

/// Every vertex in the world, skinned as glTF says.
fn points(model: &Model, moment: Option<(&str, f32)>) -> Vec<Vec3> {
    let (world, mut all) = (pose(model, moment), Vec::new());
    for (index, node) in model.nodes.iter().enumerate() {
        for primitive in node.mesh.iter().flat_map(|&mesh| &model.meshes[mesh].primitives) {
            let data = primitive.mesh.data.as_ref().unwrap();
            let skinned = |skin: usize, vertex: usize| {
                let skin = &model.skins[skin];
                let sets = (0..2).filter(|&set| data.get(&Attribute::Joints(set)).is_some());
                let pairs = sets.flat_map(|set| {
                    let [joints, weights] = [Attribute::Joints(set), Attribute::Weights(set)]
                        .map(|it| vectors::<4>(data, it)[vertex]);
                    joints.map(|joint| joint as usize).into_iter().zip(weights)
                });
                let bind =
                    |joint: usize| Mat4::from_cols_array_2d(&skin.inverse_bind_matrices[joint]);
                pairs
                    .map(|(joint, weight)| world[skin.joints[joint]] * bind(joint) * weight)
                    .sum::<Mat4>()
            };
            all.extend(data.positions().iter().enumerate().map(|(vertex, &position)| {
                node.skin
                    .map_or(world[index], |skin| skinned(skin, vertex))
                    .transform_point3(position.into())
            }));
        }
    }
    all
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn an_fbx_has_the_positions_of_its_obj_twin_in_metres_with_y_up() {
    let (metres, centimetres) = (Mat4::IDENTITY, Mat4::from_scale(Vec3::splat(0.01)));
    let z_up = Mat4::from_rotation_x(-std::f32::consts::FRAC_PI_2);
    let mut misses = Vec::new();
    for (fbx, obj, of_obj, moment) in [
        (
            "blender_282_suzanne_and_transform_7400_binary",
            "blender_282_suzanne_and_transform",
            metres,
            None,
        ),
        ("blender_293_instancing_7400_binary", "blender_293_instancing", metres, None),
        ("blender_340_z_up_7400_binary", "blender_340_z_up", metres, None),
        (
            "max_geometry_transform_7700_binary",
            "max_geometry_transform",
            z_up * Mat4::from_scale(Vec3::splat(0.0254)),
            None,
        ),
        ("maya_pivots_7500_ascii", "maya_pivots", centimetres, None),
        (
            "blender_279_sausage_7400_binary",
            "blender_279_sausage_spin_15",
            metres,
            Some(("Spin", 15.0 / 24.0)),
        ),
        (
            "maya_game_sausage_7500_binary_wiggle",
            "maya_game_sausage_wiggle_10",
            centimetres,
            Some(("wiggle", 9.0 / 24.0)),
        ),
    ] {
        let [(fbx_model, _), (obj_model, _)] =
            [format!("{fbx}.fbx"), format!("{obj}.obj")].map(|it| real(&it));
        let ours = points(&fbx_model, moment);
        let twin: Vec<Vec3> =
            points(&obj_model, None).into_iter().map(|it| of_obj.transform_point3(it)).collect();
        let size = twin.iter().map(|point| point.length()).fold(0.0, f32::max);
        let farthest = |from: &[Vec3], to: &[Vec3]| {
            let nearest = |point: &Vec3| {
                to.iter().map(|other| point.distance_squared(*other)).fold(f32::MAX, f32::min)
            };
            from.iter().step_by(1 + from.len() / 500).map(nearest).fold(0.0, f32::max).sqrt()
        };
        // That twin lacks one of the two meshes.
        let of_ours = if obj.ends_with("z_up") { &ours[..twin.len()] } else { &ours };
        let error = farthest(of_ours, &twin).max(farthest(&twin, &ours)) / size;
        println!("{fbx}: off by {error} of its size");
        misses.extend(
            (error >= 1e-4 || ours.is_empty())
                .then(|| format!("{fbx}: {error}; {} and {}", ours[0], twin[0])),
        );
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn an_fbx_has_its_pictures_blend_shapes_sets_cameras_and_lights() {
    let (model, _) = real("blender_293_embedded_textures_7400_binary.fbx");
    assert!(model.materials[0].textures().count() >= 3, "{:?}", model.materials[0]);
    assert!(model.materials[0].textures().all(|slot| slot.texture.get().is_some()));

    let (model, _) = real("maya_blend_shape_cube_7700_binary.fbx");
    let (mesh, channel) = (&model.meshes[0], &model.animations[0].channels[0]);
    assert_eq!(
        (mesh.primitives[0].targets.len(), mesh.extras["targetNames"].as_array().unwrap().len()),
        (2, 2)
    );
    let farthest =
        mesh.primitives[0].targets[0].offsets[0].1.iter().fold(0.0, |most, it| it.abs().max(most));
    assert!((0.001..0.01).contains(&farthest), "{farthest}");
    assert!(
        channel.property == Property::Weights && channel.values.len() == 2 * channel.times.len()
    );
    assert!(
        channel.values.iter().any(|&weight| weight > 0.99)
            && channel.values.iter().all(|&it| it < 1.01)
    );

    let (model, _) = real("maya_uv_and_color_sets_7500_binary.fbx");
    assert!(
        [Attribute::TexCoord(1), Attribute::Color(1)]
            .iter()
            .all(|it| data(&model).get(it).is_some())
    );

    let (model, _) = real("maya_camera_light_axes_y_up_7700_binary.fbx");
    let world = pose(&model, None);
    let forward = |has: fn(&model::Node) -> bool| {
        world[model.nodes.iter().position(has).unwrap()].transform_vector3(Vec3::NEG_Z).normalize()
    };
    // Both are unturned in Maya, where they look along -Z too.
    assert!(
        [forward(|it| it.camera.is_some()), forward(|it| it.light.is_some())]
            .iter()
            .all(|it| it.z < -0.999),
        "{world:?}"
    );
    let camera = &model.cameras[0];
    assert!(
        matches!(camera.projection, Projection::Perspective { y_fov: 0.3..1.0, .. })
            && camera.near < 0.002,
        "{camera:?}"
    );
    assert_eq!(model.lights[0].kind, LightKind::Directional);

    let (model, _) = real("max_unicode_7500_binary.fbx");
    assert!(model.nodes.iter().any(|node| node.name.contains("βカ")), "{:?}", model.nodes);
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn an_l_shaped_face_is_cut_into_triangles_that_face_one_way_and_lines_and_points_are_kept() {
    let (model, _) = real("maya_ngon_l_7700_ascii.fbx");
    let (mesh, normal) = (data(&model), Vec3::from(vectors(data(&model), Attribute::Normal)[0]));
    for triangle in mesh.indices.as_ref().unwrap().chunks(3) {
        let [a, b, c] =
            [0, 1, 2].map(|corner| Vec3::from(mesh.positions()[triangle[corner] as usize]));
        assert!((b - a).cross(c - a).dot(normal) > 0.0);
    }
    let (model, _) = real("blender_340_line_point_0_obj.obj");
    let topologies: Vec<_> = model.meshes[0].primitives.iter().map(|it| it.mesh.topology).collect();
    assert!(topologies.starts_with(&[Topology::Triangles, Topology::Lines]), "{topologies:?}");
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn a_model_that_is_cut_off_or_damaged_never_panics_and_a_cut_fbx_says_so() {
    let mut rng = fastrand::Rng::with_seed(5);
    let outcome = |name: &str, bytes: &[u8]| {
        let source = MemorySource::new();
        source.insert(name, bytes).unwrap();
        let limits = Limits::default().with_decoded_bytes(64 << 20);
        let streamer = builder().source(source).limits(limits).workers(0).build();
        let model = streamer.assets().request::<Model>(name).settings(kept()).load().wait();
        model.map(|model| (points(&model, None), model.animations.clone()))
    };
    for entry in std::fs::read_dir(corpus().join("fbx")).unwrap() {
        let path = entry.unwrap().path();
        let (name, file) =
            (path.file_name().unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
        if name.ends_with(".mtl") || file.len() > 110_000 {
            continue;
        }
        let whole = outcome(name, &file).unwrap();
        for len in (1..file.len()).step_by(file.len() / 23).filter(|_| name.ends_with(".fbx")) {
            match outcome(name, &file[..len]) {
                Ok(part) => assert!(part == whole, "{name} at {len} of {}", file.len()),
                Err(error) => {
                    assert!(error.cause().contains("cut off") || len < 20, "at {len}: {error}")
                }
            }
        }
        for _ in 0..60 {
            let mut damaged = file.clone();
            damaged[rng.usize(..file.len())] = rng.u8(..);
            let error = outcome(name, &damaged).err();
            assert_ne!(error.as_ref().map(Error::kind), Some(ErrorKind::Panicked), "{error:?}");
        }
    }
}

const QUAD: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl skin\nf 1/1 2/2 3/3 4/4\n";

/// The material of `props/a.obj`, whose library has these lines, and all that its load has found.
fn material(lines: &str, files: &[(&str, &[u8])]) -> (model::Material, Vec<String>) {
    let (obj, mtl) = (format!("mtllib my lib.mtl\n{QUAD}"), format!("newmtl skin\n{lines}\n"));
    let streamer = in_memory(
        &[&[("props/a.obj", obj.as_bytes()), ("props/my lib.mtl", mtl.as_bytes())], files].concat(),
    );
    let handle = streamer.assets().load::<Model>("props/a.obj");
    let material = handle.wait().unwrap().materials[0].clone();
    let found = handle.problems().into_iter().map(|it| it.to_string());
    (material, found.chain(handle.warnings().into_iter().map(|it| it.message)).collect())
}

fn first_texel(slot: &Option<TextureSlot>) -> Vec<u8> {
    slot.as_ref().unwrap().texture.get().unwrap().data().unwrap()[..4].to_vec()
}

#[test]
fn a_picture_is_found_by_its_name_and_never_outside_the_root() {
    let red = red_png();
    for (written, real) in [
        (r"C:\Users\kim\Desktop\rock face.png", "props/rock face.png"),
        ("/home/kim/art/maps/rock.png", "props/maps/rock.png"),
        ("../../../../rock.png", "props/textures/rock.png"),
        (r"..\shared\rock.png", "shared/rock.png"),
    ] {
        let (material, found) =
            material(&format!("Kd 0 0 0\nmap_Kd {written}"), &[(real, &red), ("rock.png", b"")]);
        assert_eq!((material.base_color_texture.unwrap().texture.path(), found), (real, vec![]));
        assert_eq!(material.base_color, [1.0; 4]);
    }
    let (_, found) = material("map_Kd /etc/rock.png", &[("etc/rock.png", &red)]);
    assert_eq!(found, ["props/rock.png: no such file (asked for by props/a.obj)"]);
}

#[test]
fn separate_maps_are_packed_as_gltf_has_them_and_one_that_has_no_use_is_told_of() {
    let grey = |side: u32, value: u8| png(side, side, move |_, _| [value, value, value, 255]);
    let files = [
        ("props/c.png", &red_png()[..]),
        ("props/40.png", &grey(2, 40)),
        ("props/200.png", &grey(8, 200)),
    ];
    let (packed, found) =
        material("map_Kd c.png\nmap_d 40.png\nmap_Pr 200.png\nmap_Pm -s 2 4 40.png", &files);
    assert_eq!(
        (first_texel(&packed.base_color_texture), packed.alpha_mode),
        (vec![255, 0, 0, 40], AlphaMode::Blend)
    );
    assert_eq!(first_texel(&packed.metallic_roughness_texture), [255, 200, 40, 255]);
    assert!(found.len() == 1 && found[0].contains("lie differently"), "{found:?}");

    let (phong, found) = material("Kd 0.5 0.25 0\nTr 0.25\nmap_Ns 200.png\nmap_Ks c.png", &files);
    assert_eq!((phong.base_color, phong.metallic), ([0.5, 0.25, 0.0, 0.75], 0.0));
    assert_eq!(first_texel(&phong.metallic_roughness_texture)[1], 55);
    assert_eq!(
        found,
        ["the material \"skin\" has the texture \"c.png\" for Ks, which is left out"]
    );

    let slot = material("map_Kd -s 2 4 -o 0.5 0.25 c.png", &files).0.base_color_texture.unwrap();
    assert_eq!((slot.transform.scale, slot.transform.offset), ([2.0, 4.0], [0.5, -3.25]));
}

#[test]
fn an_obj_loads_as_editors_save_it_and_a_bad_one_names_its_cause() {
    let load = |bytes: &[u8]| {
        let streamer = in_memory(&[("a.obj", bytes)]);
        let handle = streamer.assets().request::<Model>("a.obj").settings(kept()).load();
        handle.wait().map(|model| (data(&model).clone(), handle.warnings()))
    };
    let (plain, _) = load(QUAD.as_bytes()).unwrap();
    assert_eq!(
        (plain.positions().len(), vectors(&plain, Attribute::TexCoord(0))[0]),
        (4, [0.0, 1.0])
    );
    let wide: Vec<u8> =
        format!("\u{feff}{QUAD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        QUAD.replace('\n', "\r\n").as_bytes(),
        format!("\u{feff}{QUAD}").as_bytes(),
        QUAD.trim_end().as_bytes(),
        &wide,
    ] {
        assert_eq!(load(saved).unwrap(), (plain.clone(), vec![]));
    }
    let (_, warnings) = load(format!("mtllib gone.mtl\n{QUAD}").as_bytes()).unwrap();
    assert!(warnings[0].message.contains("gone.mtl: no such file"));
    for (text, words) in [
        ("", "empty"),
        ("<html>", "HTML"),
        ("v 0 0 0\n", "no faces"),
        ("v 0 0 0\nf 1 2 9\n", "not there"),
        ("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1//1 2//2 3//3\n", "not there"),
    ] {
        assert!(load(text.as_bytes()).unwrap_err().cause().contains(words), "{text}");
    }
}

/// A text FBX with these objects and connections.
fn text_fbx(objects: &str, connections: &str) -> (Arc<Model>, Vec<Warning>) {
    let file = format!(
        "; FBX 7.4.0 project file\nFBXHeaderExtension: {{\nFBXVersion: 7400\n}}\n\
         Objects: {{\n{objects}\n}}\nConnections: {{\n{connections}\n}}\n"
    );
    let streamer = in_memory(&[("a.fbx", file.as_bytes()), ("a.png", &red_png())]);
    let handle = streamer.assets().load::<Model>("a.fbx");
    (handle.wait().unwrap(), handle.warnings())
}

#[test]
fn a_long_spin_keeps_its_direction_and_a_take_its_start_before_zero() {
    for start in [0_i64, -4, 3] {
        let [from, to] = [start, start + 10].map(|seconds| seconds * 46_186_158_000);
        let objects = format!(
            r#"Model: 1, "Model::propeller", "Null" {{
            }}
            AnimationStack: 2, "AnimStack::spin", "" {{
                Properties70: {{
                    P: "LocalStart", "KTime", "Time", "",{from}
                    P: "LocalStop", "KTime", "Time", "",{to}
                }}
            }}
            AnimationLayer: 3, "AnimLayer::base", "" {{
            }}
            AnimationCurveNode: 4, "AnimCurveNode::R", "" {{
            }}
            AnimationCurve: 5, "AnimCurve::", "" {{
                KeyTime: *2 {{ a: {from},{to} }}
                KeyValueFloat: *2 {{ a: 0,4100 }}
                KeyAttrFlags: *1 {{ a: 4 }}
                KeyAttrDataFloat: *4 {{ a: 0,0,0,0 }}
                KeyAttrRefCount: *1 {{ a: 2 }}
            }}"#
        );
        let connections = "C: \"OO\",1,0\nC: \"OO\",3,2\nC: \"OO\",4,3\n\
                           C: \"OP\",4,1,\"Lcl Rotation\"\nC: \"OP\",5,4,\"d|Y\"";
        let (model, _) = text_fbx(&objects, connections);
        let node = model.nodes.iter().position(|node| node.name == "propeller").unwrap();
        for time in [0.1, 2.45, 9.8] {
            let turned = pose(&model, Some(("spin", time)))[node].transform_vector3(Vec3::X);
            let expected = Quat::from_rotation_y((410.0 * time).to_radians()) * Vec3::X;
            assert!(turned.normalize().distance(expected) < 0.01, "{time} s after {start}");
        }
    }
}

#[test]
fn a_texture_finds_its_coordinates_in_the_meshes_that_use_its_material() {
    let mesh = |id: u32, sets: &[&str]| {
        let layers = sets.iter().enumerate().map(|(index, name)| {
            format!(
                "LayerElementUV: {index} {{\nName: \"{name}\"\nMappingInformationType: \"AllSame\"\n\
                 ReferenceInformationType: \"Direct\"\nUV: *2 {{ a: 0,0 }}\n}}\n"
            )
        });
        format!(
            "Geometry: {id}, \"Geometry::\", \"Mesh\" {{\nVertices: *9 {{ a: 0,0,0,1,0,0,0,1,0 }}\n\
             PolygonVertexIndex: *3 {{ a: 0,1,-3 }}\n{}}}\n\
             Model: 1{id}, \"Model::\", \"Mesh\" {{\n}}\nMaterial: 2{id}, \"Material::\", \"\" {{\n}}\n",
            layers.collect::<String>()
        )
    };
    let texture = "Texture: 9, \"Texture::\", \"\" {\nRelativeFilename: \"a.png\"\n\
                   Properties70: {\nP: \"UVSet\", \"KString\", \"\", \"\", \"detail\"\n}\n}";
    let connections = [1, 2].map(|id| {
        format!(
            "C: \"OO\",1{id},0\nC: \"OO\",{id},1{id}\nC: \"OO\",2{id},1{id}\n\
             C: \"OP\",9,2{id},\"DiffuseColor\"\n"
        )
    });
    let objects = mesh(1, &["map1", "detail"]) + &mesh(2, &["detail"]) + texture;
    let (model, _) = text_fbx(&objects, &connections.concat());
    let sets = model.materials.iter().map(|it| it.base_color_texture.as_ref().unwrap().tex_coord);
    assert_eq!(sets.collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn a_map_is_found_after_its_options_and_beside_its_own_library() {
    let red = red_png();
    let files = [("props/my 2 rocks.png", &red[..])];
    for options in ["-bm 1.000000", "-s 2 2 -clamp on", "-mm 0 1 -o 1"] {
        let (material, found) = material(&format!("map_Bump {options} my 2 rocks.png"), &files);
        assert_eq!((first_texel(&material.normal_texture), found), (vec![255, 0, 0, 255], vec![]));
    }
    let obj = format!("mtllib A/a.mtl\nmtllib B/b.mtl\n{QUAD}");
    let streamer = in_memory(&[
        ("a.obj", obj.as_bytes()),
        ("A/a.mtl", b"newmtl\nnewmtl other\nmap_Kd y.png"),
        ("B/b.mtl", b"newmtl skin\nmap_Kd y.png"),
        ("A/y.png", &red),
        ("B/y.png", &red),
    ]);
    let model = streamer.assets().load::<Model>("a.obj").wait().unwrap();
    let skin = model.materials.iter().find(|material| material.name == "skin").unwrap();
    assert_eq!(skin.base_color_texture.as_ref().unwrap().texture.path(), "B/y.png");
}

#[test]
fn a_grey_bump_map_is_heights_and_becomes_normals_that_lean_downhill() {
    // At the first texel the ground rises to the right, and towards the bottom of the picture.
    let heights = png(100, 4, |x, y| [[255; 4], [0, 0, 0, 255]][usize::from(x + y != 1)]);
    let (material, found) = material("bump h.png", &[("props/h.png", &heights)]);
    let expected =
        [-0.5, 0.5, 1.0].map(|part: f32| (127.5 + 127.5 * part / 1.5_f32.sqrt()).round() as u8);
    assert_eq!((&first_texel(&material.normal_texture)[..3], found), (&expected[..], vec![]));
}

#[test]
fn a_missing_or_unused_map_is_told_of_and_costs_no_other() {
    let files = [("props/c.png", &red_png()[..])];
    let (kept, found) = material("map_Kd c.png\nmap_d gone.png", &files);
    assert_eq!(first_texel(&kept.base_color_texture), [255, 0, 0, 255]);
    assert!(found.len() == 1 && found[0].contains("gone.png: no such file"), "{found:?}");
    for line in ["refl -type sphere c.png", "decal c.png", "map_Ks c.png"] {
        let (_, found) = material(&format!("map_Kd c.png\n{line}"), &files);
        assert!(found.len() == 1 && found[0].contains("left out"), "{line}: {found:?}");
    }
}
