//! Real content on a real device. The program's tests compare it with the expected tables.

use std::path::PathBuf;

use hitchless::*;
use sha2::{Digest, Sha256};

use crate::fixtures::vectors;
use crate::geometry::agreement_with_mikktspace;
use crate::gpu::{Gpu, readable};

fn root() -> PathBuf {
    std::env::var_os("HITCHLESS_CORPUS").expect("HITCHLESS_CORPUS is not set").into()
}

fn rows(table: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(root().join(table)).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect()
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn every_png_reads_back_from_the_device_with_its_expected_hash() {
    let Some(gpu) = Gpu::open() else { return };
    let streamer = gpu.streamer(from_folder(root()).cache_limit(0));
    let hashed = rows("expected-images.tsv")
        .into_iter()
        .filter(|row| row[0].ends_with(".png") && row[3].len() == 64);
    let checked = hashed.map(|row| {
        let texture = streamer
            .assets()
            .request::<Texture>(&row[0])
            .settings(readable().textures.with_mips(false))
            .load();
        let digest = Sha256::digest(gpu.read_texture(&texture.wait().unwrap()));
        assert_eq!(
            digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
            row[3],
            "{}",
            row[0]
        );
    });
    assert!(checked.count() > 150);
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn every_model_that_loads_reads_back_from_the_device_as_decoded() {
    let Some(gpu) = Gpu::open() else { return };
    let [streamer, reference] = [
        gpu.streamer(from_folder(root()).cache_limit(1 << 26)),
        from_folder(root()).cache_limit(1 << 26).build(),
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
    assert!(checked > 350);
}

fn geometry(path: &str, edit: impl Fn(String) -> String) -> Vec<std::sync::Arc<MeshData>> {
    let (source, file) = (MemorySource::new(), root().join(path));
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
