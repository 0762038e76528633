//! Real content on a real device. The program's tests compare it with the expected tables.

use hitchless::*;
use sha2::{Digest, Sha256};

use crate::fixtures::{Device, corpus, load, rows, vectors};
use crate::geometry::agreement_with_mikktspace;
use crate::gpu::{Gpu, readable};

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn every_picture_reads_back_from_the_device_as_decoded_and_with_its_expected_hash() {
    let Some(gpu) = Gpu::open() else { return };
    let streamer = gpu.streamer(from_folder(corpus()).cache_limit(0));
    let (mut hashed, mut packed) = (0, 0);
    for row in rows("expected-images.tsv").iter().filter(|row| row[1] != "error") {
        let settings = readable().textures.with_keep_data(true);
        let texture =
            streamer.assets().request::<Texture>(&row[0]).settings(settings).load().wait().unwrap();
        let (desc, bytes) = (texture.desc(), gpu.read_texture(&texture));
        assert_eq!([desc.width, desc.height].map(|side| side.to_string()), row[1..3], "{}", row[0]);
        assert!(bytes == texture.data().unwrap(), "{}", row[0]);
        if row[3].len() == 64 {
            let digest = Sha256::digest(&bytes[desc.level_range(0)]);
            assert_eq!(
                digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
                row[3],
                "{}",
                row[0]
            );
            hashed += 1;
        }
        packed += usize::from(matches!(desc.format, TextureFormat::Blocks(..)));
    }
    assert!(hashed > 190 && packed > 30, "{hashed} {packed}");
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn a_small_file_of_any_kind_that_is_cut_off_says_so_or_has_lost_nothing() {
    let mut refused = 0;
    for row in ["expected-images.tsv", "expected-audio.tsv"].map(rows).concat() {
        let (path, bytes) = (&row[0], std::fs::read(corpus().join(&row[0])).unwrap());
        if bytes.len() > 300_000
            || row[1] == "error"
            || path.ends_with(".png")
            || path.ends_with(".jpg")
        {
            continue;
        }
        let content =
            |bytes: &[u8]| match row[4].contains(['=', 'g']) {
                true => load::<Texture>(path, bytes, Default::default())
                    .map(|t| t.data().unwrap().to_vec()),
                false => load::<Sound>(path, bytes, ())
                    .map(|s| bytemuck::cast_slice(&s.samples).to_vec()),
            };
        let whole = content(&bytes).unwrap();
        for len in [3, 20, bytes.len() / 3, bytes.len() * 3 / 4]
            .into_iter()
            .filter(|&len| len < bytes.len())
        {
            match content(&bytes[..len]) {
                Ok(same) => assert!(same == whole, "{path} at {len}"),
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::CutOff, "at {len}: {error}");
                    refused += 1;
                }
            }
        }
    }
    assert!(refused > 500, "{refused}");
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn no_damaged_byte_makes_a_loader_panic() {
    let (mut rng, mut panics, mut tried) = (fastrand::Rng::with_seed(7), Vec::new(), 0);
    let source = MemorySource::new();
    let limits = Limits::default().with_decoded_bytes(16 << 20);
    let streamer = builder().source(source.clone()).limits(limits).cache_limit(0).build();
    for row in ["expected.tsv", "expected-images.tsv", "expected-audio.tsv"].map(rows).concat() {
        let bytes = std::fs::read(corpus().join(&row[0])).unwrap();
        let is_binary = !row[0].ends_with(".gltf") && !row[0].ends_with(".png");
        for _ in 0..if bytes.len() < 40_000 && is_binary { 12 } else { 0 } {
            let (mut damaged, reach) = (bytes.clone(), if rng.bool() { 200 } else { usize::MAX });
            damaged[rng.usize(..bytes.len().min(reach))] = rng.u8(..);
            let path = format!("{tried}/{}", row[0]);
            source.insert(&path, damaged).unwrap();
            panics.extend(
                streamer
                    .assets()
                    .load_any(&path)
                    .wait()
                    .err()
                    .filter(|e| e.kind() == ErrorKind::Panicked),
            );
            source.remove(&path);
            tried += 1;
        }
    }
    assert!(tried > 1500 && panics.is_empty(), "{panics:#?}");
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn every_model_that_loads_reads_back_from_the_device_as_decoded() {
    let Some(gpu) = Gpu::open() else { return };
    let [streamer, reference] = [
        gpu.streamer(from_folder(corpus()).cache_limit(1 << 26)),
        from_folder(corpus())
            .uploader(Device(|device| device.bc = true))
            .cache_limit(1 << 26)
            .build(),
    ];
    let mut checked = 0;
    for row in rows("expected.tsv") {
        let on_device = streamer.assets().request::<Model>(&row[0]).settings(readable()).load();
        match (reference.assets().load::<Model>(&row[0]).wait(), on_device.wait()) {
            (Ok(in_memory), Ok(on_device)) => {
                gpu.assert_holds(&on_device, &in_memory);
                checked += 1;
            }
            (in_memory, on_device) => assert_eq!(in_memory.err(), on_device.err()),
        }
    }
    assert!(checked + 2 == rows("expected.tsv").len());
}

fn geometry(path: &str, edit: impl Fn(String) -> String) -> Vec<std::sync::Arc<MeshData>> {
    let (source, file) = (MemorySource::new(), corpus().join(path));
    source.insert("a.gltf", edit(std::fs::read_to_string(&file).unwrap())).unwrap();
    let bin = file.with_extension("bin");
    source
        .insert(bin.file_name().unwrap().to_str().unwrap(), std::fs::read(&bin).unwrap())
        .unwrap();
    let settings =
        ModelSettings::default().with_meshes(MeshSettings::default().with_keep_data(true));
    let model = builder()
        .source(source)
        .build()
        .assets()
        .request::<Model>("a.gltf")
        .settings(settings)
        .load()
        .wait()
        .unwrap();
    model
        .meshes
        .iter()
        .flat_map(|group| &group.primitives)
        .filter_map(|p| p.mesh.data.clone())
        .collect()
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn tangents_of_real_models_agree_with_mikktspace() {
    let (mut agreeing, mut corners) = (0, 0);
    for path in ["heavy/ToyCar/ToyCar.gltf", "heavy/StainedGlassLamp/StainedGlassLamp.gltf"] {
        for data in geometry(path, |text| text)
            .iter()
            .filter(|data| data.get(&Attribute::Tangent).is_some())
        {
            let (same, all) = agreement_with_mikktspace(data);
            (agreeing, corners) = (agreeing + same, corners + all);
        }
    }
    println!("{agreeing} of {corners} corners agree");
    assert!(corners > 300_000 && agreeing * 1000 >= corners * 995);
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn made_tangents_have_the_handedness_of_those_that_an_exporter_stored() {
    let path = "heavy/WaterBottle/WaterBottle.gltf";
    let (stored, made) = (
        geometry(path, |text| text),
        geometry(path, |text| text.replace("\"TANGENT\"", "\"_OLD\"")),
    );
    let pairs = vectors::<4>(&stored[0], Attribute::Tangent)
        .iter()
        .zip(vectors::<4>(&made[0], Attribute::Tangent));
    let alike = pairs
        .filter(|(a, b)| a[3] == b[3] && a[0] * b[0] + a[1] * b[1] + a[2] * b[2] > 0.9)
        .count();
    assert!(alike * 100 >= stored[0].positions().len() * 95, "{alike}");
}
