//! Primitive modes, normals and tangents.

use hitchless::*;
use serde_json::json;

use crate::fixtures::{Gltf, data, data_uri, red_png, vectors};

const SQUARE: [[f32; 3]; 4] = [[0.0; 3], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]];

#[test]
fn every_mode_becomes_one_that_all_graphics_apis_have() {
    let cases: [(Topology, &[u32]); 7] = [
        (Topology::Points, &[3, 2, 1, 0]),
        (Topology::Lines, &[3, 2, 1, 0]),
        (Topology::LineStrip, &[3, 2, 1, 0, 3]),
        (Topology::LineStrip, &[3, 2, 1, 0]),
        (Topology::Triangles, &[3, 2, 1, 0]),
        (Topology::TriangleStrip, &[3, 2, 1, 0]),
        (Topology::Triangles, &[2, 1, 3, 1, 0, 3]),
    ];
    for (mode, (topology, indices)) in cases.into_iter().enumerate() {
        let gltf = Gltf::of(&SQUARE).with("NORMAL", &[[0.0, 0.0, 1.0]; 4]).indexed(&[3, 2, 1, 0]);
        let model = gltf.set("/meshes/0/primitives/0/mode", mode).load().unwrap();
        assert_eq!(
            (data(&model).topology, data(&model).indices.as_deref()),
            (topology, Some(indices))
        );
        assert_eq!(model.meshes[0].primitives[0].stored_indices, 4);
    }
}

#[test]
fn a_strip_without_normals_gets_flat_ones_that_all_face_one_way_and_follow_its_morph_target() {
    let mut gltf = Gltf::of(&SQUARE).indexed(&[0, 1, 3, 2]).set("/meshes/0/primitives/0/mode", 5);
    let fold_up =
        gltf.accessor(5126, &[[0.0_f32; 3], [0.0; 3], [0.0, -1.0, 1.0], [0.0, -1.0, 1.0]]);
    let model =
        gltf.set("/meshes/0/primitives/0/targets", json!([{"POSITION": fold_up}])).load().unwrap();
    assert_eq!(vectors(data(&model), Attribute::Normal), [[0.0, 0.0, 1.0]; 6]);
    let primitive = &model.meshes[0].primitives[0];
    assert_eq!((primitive.stored_vertices, primitive.mesh.vertex_count), (4, 6));
    assert_eq!(primitive.targets[0].offsets[1], (Attribute::Normal, [0.0, -1.0, -1.0].repeat(6)));
}

#[test]
fn normals_and_tangents_are_made_only_where_the_material_or_the_engine_needs_them() {
    let plain = Gltf::textured(&data_uri(&red_png()));
    let made = |gltf: &Gltf, settings| {
        let model = gltf.load_with(settings).unwrap();
        [Attribute::Normal, Attribute::Tangent]
            .map(|attribute| data(&model).get(&attribute).is_some())
    };
    let only =
        |attribute| MeshSettings::default().with_attributes([Attribute::Position, attribute]);
    let bumpy = plain.clone().set("/materials/0/normalTexture", json!({"index": 0}));
    let unlit = bumpy.clone().set("/materials/0/extensions", json!({"KHR_materials_unlit": {}}));
    assert_eq!(made(&plain, MeshSettings::default()), [true, false]);
    assert_eq!(made(&bumpy, MeshSettings::default()), [true, true]);
    assert_eq!(made(&unlit, MeshSettings::default()), [false, false]);
    assert_eq!(made(&bumpy, only(Attribute::TexCoord(0))), [false, false]);
    assert_eq!(made(&plain, only(Attribute::Tangent)), [true, true]);
    // The picture's right is +X and its top is +Y.
    assert_eq!(
        vectors(data(&bumpy.load().unwrap()), Attribute::Tangent),
        [[1.0, 0.0, 0.0, 1.0]; 3]
    );
}

/// The reference implementation's tangent at each corner.
struct Reference<'a>(&'a MeshData, Vec<[f32; 4]>);

fn vertex_at(data: &MeshData, corner: usize) -> usize {
    data.indices.as_ref().map_or(corner, |indices| indices[corner] as usize)
}

impl bevy_mikktspace::Geometry for Reference<'_> {
    fn num_faces(&self) -> usize {
        self.1.len() / 3
    }

    fn num_vertices_of_face(&self, _: usize) -> usize {
        3
    }

    fn position(&self, face: usize, vert: usize) -> [f32; 3] {
        self.0.positions()[vertex_at(self.0, 3 * face + vert)]
    }

    fn normal(&self, face: usize, vert: usize) -> [f32; 3] {
        vectors(self.0, Attribute::Normal)[vertex_at(self.0, 3 * face + vert)]
    }

    fn tex_coord(&self, face: usize, vert: usize) -> [f32; 2] {
        // MikkTSpace has v growing upward.
        let [u, v] = vectors(self.0, Attribute::TexCoord(0))[vertex_at(self.0, 3 * face + vert)];
        [u, -v]
    }

    fn set_tangent(
        &mut self,
        space: Option<bevy_mikktspace::TangentSpace>,
        face: usize,
        vert: usize,
    ) {
        self.1[3 * face + vert] = space.unwrap_or_default().tangent_encoded();
    }
}

/// How many corners have the reference's tangent to a tenth of a degree, and how many there are.
/// A triangle with no area, in space or in the texture, has no tangent to compare.
pub(crate) fn agreement_with_mikktspace(data: &MeshData) -> (usize, usize) {
    let corners = data.indices.as_ref().map_or(data.positions().len(), Vec::len);
    let mut reference = Reference(data, vec![[0.0; 4]; corners]);
    bevy_mikktspace::generate_tangents(&mut reference).unwrap();
    let ours = vectors::<4>(data, Attribute::Tangent);
    let agrees = |(corner, theirs): &(usize, &[f32; 4])| {
        (0..4).all(|c| (ours[vertex_at(data, *corner)][c] - theirs[c]).abs() < 0.0015)
    };
    let has_area = |(corner, _): &(usize, &[f32; 4])| {
        let triangle = [0, 1, 2].map(|c| vertex_at(data, corner / 3 * 3 + c));
        let ([p, q, r], [a, b, c]) = (
            triangle.map(|v| data.positions()[v]),
            triangle.map(|v| vectors::<2>(data, Attribute::TexCoord(0))[v]),
        );
        p != q && q != r && r != p && (b[0] - a[0]) * (c[1] - a[1]) != (b[1] - a[1]) * (c[0] - a[0])
    };
    let compared = || reference.1.iter().enumerate().filter(has_area);
    (compared().filter(agrees).count(), compared().count())
}

#[test]
fn tangents_equal_mikktspace_on_a_bumpy_mirrored_surface_indexed_or_not() {
    let mut rng = fastrand::Rng::with_seed(9);
    let (mut positions, mut normals, mut uvs) = (Vec::new(), Vec::new(), Vec::new());
    for (x, y) in (0..121_u8).map(|i| (f32::from(i % 11), f32::from(i / 11))) {
        positions.push([x + 0.4 * rng.f32(), y + 0.4 * rng.f32(), rng.f32()]);
        let (sin, cos) = (0.5 * rng.f32()).sin_cos();
        normals.push([sin, 0.0, cos]);
        uvs.push([(x - 5.0).abs() + 0.1 * y, y + 0.2 * rng.f32()]);
    }
    let indices: Vec<u32> = (0..110)
        .filter(|i| i % 11 < 10)
        .flat_map(|i| [i, i + 1, i + 11, i + 1, i + 12, i + 11])
        .collect();
    fn spread<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
        indices.iter().map(|&index| values[index as usize]).collect()
    }
    let indexed =
        Gltf::of(&positions).with("NORMAL", &normals).with("TEXCOORD_0", &uvs).indexed(&indices);
    let loose = Gltf::of(&spread(&positions, &indices))
        .with("NORMAL", &spread(&normals, &indices))
        .with("TEXCOORD_0", &spread(&uvs, &indices));
    for (gltf, vertices) in [(indexed, 121 + 11), (loose, 600)] {
        let model =
            gltf.load_with(MeshSettings::default().with_attributes([Attribute::Tangent])).unwrap();
        assert_eq!(agreement_with_mikktspace(data(&model)), (600, 600));
        assert_eq!(data(&model).positions().len(), vertices, "only the mirror line is split");
    }
}

#[test]
fn a_triangle_with_no_area_still_gets_unit_normals_and_tangents() {
    let gltf = Gltf::of(&[[1.0; 3]; 3]).with("TEXCOORD_0", &[[0.0; 2]; 3]);
    let model =
        gltf.load_with(MeshSettings::default().with_attributes([Attribute::Tangent])).unwrap();
    assert_eq!(vectors(data(&model), Attribute::Normal), [[0.0, 0.0, 1.0]; 3]);
    assert!(
        vectors(data(&model), Attribute::Tangent)
            .iter()
            .all(|[x, y, z, _]| x.hypot(*y) == 1.0 && *z == 0.0)
    );
}
