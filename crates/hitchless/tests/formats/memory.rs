//! Files that ask for more memory than there is, and many that ask for little.
#![cfg(target_os = "linux")]

use hitchless::*;
use serde_json::json;

use crate::fixtures::{Gltf, is_alone, png};
use crate::samples;
use crate::textures::ktx2;

/// A figure of this process, in bytes.
fn status(name: &str) -> u64 {
    let text = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = text.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    1024 * line.trim_matches(|it: char| !it.is_ascii_digit()).parse::<u64>().unwrap()
}

fn patched(mut file: Vec<u8>, patches: &[(usize, &[u8])]) -> Vec<u8> {
    patches.iter().for_each(|(at, bytes)| file[*at..][..bytes.len()].copy_from_slice(bytes));
    file
}

/// Small files, within the default limits, each of which needs more than a gigabyte.
fn greedy_files() -> Vec<(&'static str, Vec<u8>)> {
    let zeros = |count: u32| json!({"componentType": 5126, "type": "VEC3", "count": count});
    let instanced = json!({"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 1}}});
    let instanced = Gltf::triangle()
        .set("/nodes/0/extensions", instanced)
        .set("/meshes/0/primitives/0/indices", json!(null));
    let draco =
        json!({"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {"POSITION": 0}}});
    let draco = Gltf::triangle().set("/meshes/0/primitives/0/extensions", draco);

    let mut jpeg = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut jpeg, 90);
    encoder.set_progressive(true);
    encoder.encode(&[0; 192], 8, 8, jpeg_encoder::ColorType::Rgb).unwrap();
    let frame = jpeg.windows(2).position(|mark| mark == [0xff, 0xc2]).unwrap();
    let lossless_webp =
        b"RIFF\x1a\0\0\0WEBPVP8L\x0d\0\0\0\x2f\xfe\xbf\xff\x1f\x07\x10\x11\x11\x88\x88\xfe\x07\0";
    let tiff = samples::bytes("tiff.tif");
    let entry = |tag: u16| {
        tiff.windows(4).position(|it| it == [tag as u8, (tag >> 8) as u8, 3, 0]).unwrap() + 8
    };
    let side = 20_000_u16.to_le_bytes();
    let mut flat_png = Vec::new();
    let mut encoder = png::Encoder::new(&mut flat_png, 6000, 6000);
    encoder.set_depth(png::BitDepth::One);
    encoder.write_header().unwrap().write_image_data(&vec![0; 750 * 6000]).unwrap();
    vec![
        ("vertices.glb", Gltf::triangle().set("/accessors/0", zeros(120_000_000)).glb()),
        ("instances.glb", instanced.set("/accessors/1", zeros(22_000_000)).glb()),
        ("draco.glb", draco.set("/accessors/0", zeros(100_000_000)).glb()),
        ("progressive.jpg", patched(jpeg, &[(frame + 5, &[0x36, 0, 0x36, 0])])),
        ("lossless.webp", lossless_webp.to_vec()),
        (
            "strip.tif",
            patched(tiff.clone(), &[(entry(256), &side), (entry(257), &side), (entry(278), &side)]),
        ),
        ("blocks.ktx2", ktx2(131, [20_000, 20_000, 0, 0, 1], &[&[0; 8]])),
        ("light.hdr", b"#?RADIANCE\n\n-Y 12000 +X 12000\n\0\0\0\0".to_vec()),
        ("ground.r16", flat_png),
    ]
}

fn all_fail(limits: Limits) {
    let source = MemorySource::new();
    let streamer = builder().source(source.clone()).limits(limits).workers(1).build();
    for (name, bytes) in greedy_files() {
        assert!(bytes.len() < 50_000, "{name}");
        source.insert(name, bytes).unwrap();
        let error = streamer.assets().load_any(name).wait().unwrap_err();
        println!("{error}; peak {} MiB", status("VmHWM") >> 20);
        assert!(matches!(error.kind(), ErrorKind::TooLarge | ErrorKind::CutOff), "{error}");
    }
    source.insert("small.png", png(4, 4, |_, _| [9; 4])).unwrap();
    streamer.assets().load_any("small.png").wait().unwrap();
}

#[test]
fn a_file_for_which_there_is_no_memory_fails_alone() {
    if is_alone("ulimit -v 1048576") {
        all_fail(Limits::default());
    }
}

#[test]
fn a_file_past_the_limit_is_refused_before_its_memory_is_taken() {
    if is_alone("true") {
        all_fail(Limits::default().with_decoded_bytes(256 << 20));
        assert!(status("VmHWM") < 64 << 20);
    }
}

#[test]
fn small_files_from_a_zip_take_as_little_memory_deflated_as_stored() {
    if !is_alone("true") {
        return;
    }
    let names: Vec<String> = (0..5000).map(|number| format!("{number}.txt")).collect();
    let content = b"a line of dialogue\n".repeat(20);
    let files: Vec<_> = names.iter().map(|name| (name.as_bytes(), &content[..])).collect();
    let archive =
        crate::archives::open(&crate::archives::zip(rawzip::CompressionMethod::DEFLATE, &files));
    let streamer =
        builder().source(archive.unwrap()).loader_fn(&["txt"], |it| Ok(it.to_vec())).build();
    let before = status("VmRSS");
    let batch = streamer.assets().preload(&names);
    batch.wait().unwrap();
    let each = status("VmRSS").saturating_sub(before) / 5000;
    println!("{each} bytes for each file");
    assert!(each < 5000);
}
