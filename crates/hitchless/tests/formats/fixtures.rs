//! Small files made in code.

use std::sync::Arc;

use base64::Engine;
use hitchless::*;
use serde_json::{Value as Json, json};

pub(crate) fn png(width: u32, height: u32, pixel: impl Fn(u32, u32) -> [u8; 4]) -> Vec<u8> {
    let pixels: Vec<u8> = (0..width * height).flat_map(|i| pixel(i % width, i / width)).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    file
}

pub(crate) fn red_png() -> Vec<u8> {
    png(2, 2, |_, _| [255, 0, 0, 255])
}

pub(crate) fn data_uri(bytes: &[u8]) -> String {
    format!(
        "data:application/octet-stream;base64,{}",
        base64::prelude::BASE64_STANDARD.encode(bytes)
    )
}

/// A glTF that is being put together.
#[derive(Clone)]
pub(crate) struct Gltf {
    pub(crate) json: Json,
    pub(crate) binary: Vec<u8>,
}

impl Gltf {
    /// One primitive of these positions, in one node and one scene.
    pub(crate) fn of(positions: &[[f32; 3]]) -> Self {
        let json = json!({
            "asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {}}]}], "accessors": [], "bufferViews": [],
        });
        Self { json, binary: Vec::new() }.with("POSITION", positions)
    }

    pub(crate) fn triangle() -> Self {
        Self::of(&[[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]).indexed(&[0, 1, 2])
    }

    /// A triangle whose base colour is the picture at `uri`.
    pub(crate) fn textured(uri: &str) -> Self {
        Self::triangle()
            .with("TEXCOORD_0", &[[0.0, 1.0], [1.0, 1.0], [0.0, 0.0]])
            .set("/meshes/0/primitives/0/material", 0)
            .set(
                "/materials",
                json!([{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]),
            )
            .set("/textures", json!([{"source": 0}]))
            .set("/images", json!([{"uri": uri}]))
    }

    /// Sets the value at a JSON pointer, whose last key may be new.
    pub(crate) fn set(mut self, pointer: &str, value: impl Into<Json>) -> Self {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let parent = self.json.pointer_mut(parent).unwrap();
        *(if parent.is_array() {
            &mut parent[key.parse::<usize>().unwrap()]
        } else {
            &mut parent[key]
        }) = value.into();
        self
    }

    fn push(&mut self, list: &str, item: Json) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    pub(crate) fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len()});
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    pub(crate) fn accessor<T: bytemuck::Pod, const N: usize>(
        &mut self,
        component: u32,
        values: &[[T; N]],
    ) -> usize {
        let view = self.view(bytemuck::cast_slice(values.as_flattened()));
        let kind = if N == 16 { "MAT4" } else { ["SCALAR", "VEC2", "VEC3", "VEC4"][N - 1] };
        self.push("accessors", json!({"bufferView": view, "componentType": component, "count": values.len(), "type": kind}))
    }

    pub(crate) fn with<const N: usize>(mut self, name: &str, values: &[[f32; N]]) -> Self {
        let accessor = self.accessor(5126, values);
        self.set(&format!("/meshes/0/primitives/0/attributes/{name}"), accessor)
    }

    pub(crate) fn indexed(mut self, indices: &[u32]) -> Self {
        let accessor = self.accessor::<u32, 1>(5125, indices.as_chunks().0);
        self.set("/meshes/0/primitives/0/indices", accessor)
    }

    fn with_buffer(&self, mut buffer: Json) -> String {
        buffer["byteLength"] = self.binary.len().into();
        serde_json::to_string_pretty(&self.clone().set("/buffers", json!([buffer])).json).unwrap()
    }

    /// As a .gltf whose buffer is at `uri`.
    pub(crate) fn text_beside(&self, uri: &str) -> String {
        self.with_buffer(json!({"uri": uri}))
    }

    /// As a .gltf with its buffer inside.
    pub(crate) fn text(&self) -> String {
        self.text_beside(&data_uri(&self.binary))
    }

    pub(crate) fn glb(&self) -> Vec<u8> {
        let mut json = self.with_buffer(json!({})).into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');
        let word = |n: usize| (n as u32).to_le_bytes();
        let header = [
            *b"glTF",
            word(2),
            word(28 + json.len() + self.binary.len()),
            word(json.len()),
            *b"JSON",
        ];
        [header.as_flattened(), &json, &word(self.binary.len()), b"BIN\0", &self.binary].concat()
    }

    pub(crate) fn load(&self) -> Result<Arc<Model>> {
        self.load_with(MeshSettings::default())
    }

    pub(crate) fn load_with(&self, meshes: MeshSettings) -> Result<Arc<Model>> {
        let settings = ModelSettings::default().with_meshes(meshes.with_keep_data(true));
        in_memory(&[("a.glb", &self.glb())])
            .assets()
            .request("a.glb")
            .settings(settings)
            .load()
            .wait()
    }
}

pub(crate) fn in_memory(files: &[(&str, &[u8])]) -> Streamer {
    let source = MemorySource::new();
    files.iter().for_each(|&(path, bytes)| source.insert(path, bytes).unwrap());
    builder().source(source).workers(0).build()
}

/// The geometry of a model's first primitive.
pub(crate) fn data(model: &Model) -> &MeshData {
    model.meshes[0].primitives[0].mesh.data.as_ref().unwrap()
}

pub(crate) fn vectors<const N: usize>(data: &MeshData, attribute: Attribute) -> &[[f32; N]] {
    data.get(&attribute).unwrap().as_chunks().0
}

pub(crate) fn corpus() -> std::path::PathBuf {
    std::env::var_os("HITCHLESS_CORPUS").expect("HITCHLESS_CORPUS is not set").into()
}

pub(crate) fn rows(table: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(corpus().join(table)).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect()
}

/// Loads a file of this name and content.
pub(crate) fn load<T: Asset>(path: &str, bytes: &[u8], settings: T::Settings) -> Result<Arc<T>> {
    in_memory(&[(path, bytes)]).assets().request(path).settings(settings).load().wait()
}

/// Pumps until `done`, for what other threads or the system bring about.
pub(crate) fn pump_until(streamer: &mut Streamer, mut done: impl FnMut(&Streamer) -> bool) {
    for _ in 0..60_000 {
        streamer.pump();
        if done(streamer) {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    panic!("it never came about");
}

/// A device that has only the block formats which it is told, and keeps its data in memory.
pub(crate) struct Device(pub(crate) fn(&mut Capabilities));

impl Uploader for Device {
    type Texture = ();
    type Buffer = ();

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = MemoryUploader::new().capabilities();
        self.0(&mut capabilities);
        capabilities
    }

    fn create_texture(&mut self, _: &str, _: &TextureDesc) -> Result<()> {
        Ok(())
    }

    fn write_texture(&mut self, (): &mut (), _: &TextureRegion, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn create_buffer(&mut self, _: &str, _: &BufferDesc) -> Result<()> {
        Ok(())
    }

    fn write_buffer(&mut self, (): &mut (), _: u64, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// For a test of what belongs to a whole process. If this is not yet a process of the test's own, it
/// runs the test in one, after the shell command `setup`, and returns false.
#[cfg(unix)]
pub(crate) fn is_alone(setup: &str) -> bool {
    if std::env::var_os("HITCHLESS_TEST_IS_ALONE").is_some() {
        return true;
    }
    let child = std::process::Command::new("sh")
        .args(["-c", &format!("{setup} && exec \"$0\" --exact --nocapture \"$1\"")])
        .arg(std::env::current_exe().unwrap())
        .arg(std::thread::current().name().unwrap())
        .env("HITCHLESS_TEST_IS_ALONE", "1")
        .output()
        .unwrap();
    let [report, errors] = [&child.stdout, &child.stderr].map(|it| String::from_utf8_lossy(it));
    println!("{report}");
    assert!(report.contains("1 passed"), "{errors}");
    false
}
