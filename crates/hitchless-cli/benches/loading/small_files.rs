//! Folders of many small files that all differ.

use serde_json::json;
use tempfile::TempDir;

use crate::glb::glb;

fn folder(count: usize, extension: &str, file: impl Fn(usize) -> Vec<u8>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for number in 0..count {
        std::fs::write(folder.path().join(format!("{number}.{extension}")), file(number)).unwrap();
    }
    folder
}

/// A PNG of 32 x 32.
fn picture(number: usize) -> Vec<u8> {
    let texel = |at: usize| [number as u8, (number >> 8) as u8, (at * 7) as u8, 255];
    let (texels, mut file): (Vec<u8>, _) = ((0..32 * 32).flat_map(texel).collect(), Vec::new());
    let mut encoder = png::Encoder::new(&mut file, 32, 32);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(&texels).unwrap();
    file
}

/// A GLB of one triangle, perhaps with a picture inside.
fn model(number: usize, picture: Option<Vec<u8>>) -> Vec<u8> {
    let positions = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, number as f32];
    let mut binary = bytemuck::cast_slice(&positions).to_vec();
    let mut json = json!({
        "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
    });
    if let Some(picture) = picture {
        let coordinates =
            json!({"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC2"});
        json["accessors"].as_array_mut().unwrap().push(coordinates);
        let view = json!({"buffer": 0, "byteOffset": 36, "byteLength": picture.len()});
        json["bufferViews"].as_array_mut().unwrap().push(view);
        json["meshes"][0]["primitives"][0] =
            json!({"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0});
        json["materials"] = json!([{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]);
        json["textures"] = json!([{"source": 0}]);
        json["images"] = json!([{"bufferView": 1, "mimeType": "image/png"}]);
        binary.extend(picture);
    }
    json["buffers"] = json!([{"byteLength": binary.len()}]);
    glb(json.to_string(), &binary)
}

pub(crate) fn pictures(count: usize) -> TempDir {
    folder(count, "png", picture)
}

pub(crate) fn bare_models(count: usize) -> TempDir {
    folder(count, "glb", |number| model(number, None))
}

pub(crate) fn models_with_pictures(count: usize) -> TempDir {
    folder(count, "glb", |number| model(number, Some(picture(number))))
}
