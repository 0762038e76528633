//! Writes small glTF files for the tests.

use std::path::Path;

use serde_json::{Value as Json, json};

pub(crate) struct Gltf {
    pub(crate) json: Json,
    bytes: Vec<u8>,
}

impl Gltf {
    /// One node, whose mesh is the square from -1 to 1 in `cells` by `cells` cells, with an unlit material.
    pub(crate) fn square(cells: u32) -> Self {
        let mut gltf = Self {
            json: json!({
                "asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}],
                "nodes": [{"name": "square", "mesh": 0}], "accessors": [], "bufferViews": [],
                "materials": [{"name": "paint", "extensions": {"KHR_materials_unlit": {}}}],
                "extensionsUsed": ["KHR_materials_unlit"],
            }),
            bytes: Vec::new(),
        };
        let side = cells + 1;
        let uvs =
            || (0..side * side).map(|at| [at % side, at / side].map(|it| it as f32 / cells as f32));
        let positions: Vec<_> = uvs().map(|[u, v]| [2.0 * u - 1.0, 1.0 - 2.0 * v, 0.0]).collect();
        let firsts = (0..cells * cells).map(|cell| cell + cell / cells);
        let indices: Vec<_> =
            firsts.flat_map(|at| [0, side, 1, 1, side, side + 1].map(|it| at + it)).collect();
        let (position, uv) = (gltf.floats(&positions), gltf.floats(&uvs().collect::<Vec<_>>()));
        gltf.json["accessors"][position]["min"] = json!([-1, -1, 0]);
        gltf.json["accessors"][position]["max"] = json!([1, 1, 0]);
        let normal = gltf.floats(&vec![[0.0, 0.0, 1.0]; positions.len()]);
        let indices = gltf.accessor(bytemuck::cast_slice(&indices), indices.len(), 5125, 1);
        let attributes = json!({"POSITION": position, "NORMAL": normal, "TEXCOORD_0": uv});
        gltf.json["meshes"] = json!([{"name": "sheet", "primitives": [{"attributes": attributes, "indices": indices, "material": 0}]}]);
        gltf
    }

    pub(crate) fn floats<const N: usize>(&mut self, values: &[[f32; N]]) -> usize {
        self.accessor(bytemuck::cast_slice(values.as_flattened()), values.len(), 5126, N)
    }

    pub(crate) fn accessor(
        &mut self,
        bytes: &[u8],
        count: usize,
        component: u32,
        width: usize,
    ) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.bytes.len(), "byteLength": bytes.len()});
        self.bytes.extend(bytes);
        let index = self.json["accessors"].as_array().unwrap().len();
        let kind = ["SCALAR", "VEC2", "VEC3", "VEC4"][width - 1];
        let accessor =
            json!({"bufferView": index, "componentType": component, "count": count, "type": kind});
        self.json["bufferViews"].as_array_mut().unwrap().push(view);
        self.json["accessors"].as_array_mut().unwrap().push(accessor);
        index
    }

    pub(crate) fn set_attribute(&mut self, name: &str, accessor: usize) {
        self.json["meshes"][0]["primitives"][0]["attributes"][name] = json!(accessor);
    }

    pub(crate) fn material(&mut self) -> &mut Json {
        &mut self.json["materials"][0]
    }

    /// Makes a picture texture 0, and the material's base colour.
    pub(crate) fn with_picture(mut self, path: &str) -> Self {
        (self.json["images"], self.json["textures"]) =
            (json!([{"uri": path}]), json!([{"source": 0}]));
        self.material()["pbrMetallicRoughness"] = json!({"baseColorTexture": {"index": 0}});
        self
    }

    /// With an animation of this name and length, which moves the node.
    pub(crate) fn with_animation(mut self, name: &str, seconds: f32) -> Self {
        let (input, output) =
            (self.floats(&[[0.0], [seconds]]), self.floats(&[[0.0; 3], [1.0; 3]]));
        let channels = json!([{"sampler": 0, "target": {"node": 0, "path": "translation"}}]);
        self.json["animations"] = json!([{"name": name, "samplers": [{"input": input, "output": output}], "channels": channels}]);
        self
    }

    pub(crate) fn glb(&self) -> Vec<u8> {
        let mut json = self.json.clone();
        json["buffers"] = json!([{"byteLength": self.bytes.len()}]);
        crate::glb::glb(json.to_string(), &self.bytes)
    }

    pub(crate) fn save(&self, path: impl AsRef<Path>) {
        std::fs::write(path, self.glb()).unwrap();
    }
}

/// A square picture of one colour.
pub(crate) fn save_picture(path: impl AsRef<Path>, side: u32, color: [u8; 4]) {
    crate::screen::save(path.as_ref(), side, color.repeat((side * side) as usize));
}
