//! A mesh with one material, and the glTF of it.

use std::f32::consts::TAU;

use glam::Vec3;
use serde_json::{Value, json};

use super::Files;
use super::glb::glb;

pub(super) struct Model {
    /// Position, normal, texture coordinates and colour.
    pub(super) vertices: Vec<[f32; 11]>,
    pub(super) indices: Vec<u32>,
    pub(super) material: Value,
    /// Its colours as a JPEG and its normals as a PNG.
    pub(super) pictures: Option<[Vec<u8>; 2]>,
}

impl Model {
    pub(super) fn new(roughness: f32) -> Self {
        let material =
            json!({"pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": roughness}});
        Self { vertices: Vec::new(), indices: Vec::new(), material, pictures: None }
    }

    /// Adds flat faces around the Y axis, through each radius and height of `outline` from the bottom
    /// up. Each face has the whole texture across, and the rows between its ends' third numbers.
    pub(super) fn turned(mut self, sides: u32, outline: &[[f32; 3]], [r, g, b]: [f32; 3]) -> Self {
        for (side, ends) in
            (0..sides).flat_map(|side| outline.windows(2).map(move |ends| (side, ends)))
        {
            let corners = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(right, top): (u32, usize)| {
                let ([radius, y, v], (sin, cos)) =
                    (ends[top], (((side + right) as f32 - 0.5) * TAU / sides as f32).sin_cos());
                (Vec3::new(radius * sin, y, radius * cos), [right as f32, v])
            });
            let n = (corners[2].0 - corners[0].0).cross(corners[3].0 - corners[1].0).normalize();
            self.indices
                .extend([0, 1, 2, 0, 2, 3].map(|corner| self.vertices.len() as u32 + corner));
            self.vertices.extend(
                corners.map(|(at, [u, v])| [at.x, at.y, at.z, n.x, n.y, n.z, u, v, r, g, b]),
            );
        }
        self
    }

    /// One GLB, or a glTF with its buffer and pictures beside it, as `path` ends.
    pub(super) fn save(mut self, path: &str) -> Files {
        let (stem, is_packed) =
            path.strip_suffix(".gltf").map_or((path, true), |stem| (stem, false));
        let (mut files, mut binary, mut views, mut images) =
            (Files::new(), Vec::new(), Vec::new(), Vec::new());
        let mut view = |bytes: &[u8]| {
            views.push(json!({"buffer": 0, "byteOffset": binary.len(), "byteLength": bytes.len()}));
            binary.extend_from_slice(bytes);
            binary.resize(binary.len().next_multiple_of(4), 0);
            views.len() - 1
        };
        view(bytemuck::cast_slice(&self.vertices));
        view(bytemuck::cast_slice(&self.indices));
        let kinds = [("color.jpg", "image/jpeg"), ("normal.png", "image/png")];
        for (bytes, (ending, mime_type)) in self.pictures.into_iter().flatten().zip(kinds) {
            if is_packed {
                images.push(json!({"bufferView": view(&bytes), "mimeType": mime_type}));
            } else {
                images.push(json!({"uri": format!("{stem}-{ending}")}));
                files.push((format!("{stem}-{ending}"), bytes));
            }
            self.material["pbrMetallicRoughness"]["baseColorTexture"] = json!({"index": 0});
            self.material["normalTexture"] = json!({"index": 1});
        }
        views[0]["byteStride"] = 44.into();

        let floats = |offset: u32, kind: &str| json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": self.vertices.len(), "type": kind});
        let bound = |pick: fn(f32, f32) -> f32| {
            [0, 1, 2].map(|axis| self.vertices.iter().map(|v| v[axis]).reduce(pick))
        };
        let attributes = json!({"POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2, "COLOR_0": 3});
        let mut gltf = json!({
            "asset": {"version": "2.0", "generator": "hitchless"},
            "scene": 0, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": attributes, "indices": 4, "material": 0}]}],
            "materials": [self.material],
            "accessors": [
                floats(0, "VEC3"), floats(12, "VEC3"), floats(24, "VEC2"), floats(32, "VEC3"),
                {"bufferView": 1, "componentType": 5125, "count": self.indices.len(), "type": "SCALAR"},
            ],
            "bufferViews": views,
            "buffers": [{"byteLength": binary.len()}],
        });
        gltf["accessors"][0]["min"] = json!(bound(f32::min));
        gltf["accessors"][0]["max"] = json!(bound(f32::max));
        if !images.is_empty() {
            (gltf["textures"], gltf["images"]) =
                (json!([{"source": 0}, {"source": 1}]), images.into());
        }
        if is_packed {
            files.push((path.to_owned(), glb(gltf.to_string(), &binary)));
        } else {
            gltf["buffers"][0]["uri"] = format!("{stem}.bin").into();
            files.extend([
                (format!("{stem}.bin"), binary),
                (path.to_owned(), format!("{gltf:#}").into()),
            ]);
        }
        files
    }
}
