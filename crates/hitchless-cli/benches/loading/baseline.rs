//! What one thread needs just to decode the pictures of some models.

use std::io::Cursor;
use std::path::Path;
use std::time::Instant;

use serde_json::Value;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

/// The files of all their pictures, loose or inside a GLB.
pub(crate) fn pictures(root: &Path, models: &[&str]) -> Vec<Vec<u8>> {
    let mut all = Vec::new();
    for path in models.iter().map(|model| root.join(model)) {
        let file = std::fs::read(&path).unwrap();
        let (json, binary) = match file.strip_prefix(b"glTF") {
            Some(_) => {
                file[20..].split_at(u32::from_le_bytes(file[12..16].try_into().unwrap()) as usize)
            }
            None => (&file[..], &[][..]),
        };
        let json: Value = serde_json::from_slice(json).unwrap();
        let number = |value: &Value| value.as_u64().unwrap_or(0) as usize;
        all.extend(json["images"].as_array().unwrap().iter().map(
            |image| match image["uri"].as_str() {
                Some(uri) => std::fs::read(path.with_file_name(uri)).unwrap(),
                None => {
                    let view = &json["bufferViews"][number(&image["bufferView"])];
                    binary[8 + number(&view["byteOffset"])..][..number(&view["byteLength"])]
                        .to_vec()
                }
            },
        ));
    }
    all
}

/// With the same decoder crates, from memory into one reused buffer, and with no mips.
pub(crate) fn decode_ms(pictures: &[Vec<u8>]) -> f64 {
    let mut pixels = vec![1; 4 * 2048 * 2048];
    let start = Instant::now();
    for file in pictures {
        if file.starts_with(b"\x89PNG") {
            let mut decoder = png::Decoder::new(Cursor::new(file));
            decoder.set_transformations(png::Transformations::ALPHA);
            decoder.read_info().unwrap().next_frame(&mut pixels).unwrap();
        } else {
            let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::RGBA);
            zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(file), options)
                .decode_into(&mut pixels)
                .unwrap();
        }
        std::hint::black_box(&pixels);
    }
    start.elapsed().as_secs_f64() * 1000.0
}
