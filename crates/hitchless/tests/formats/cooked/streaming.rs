//! Streaming from real files, raw and cooked, onto a real device.

use hitchless::*;

use super::{Project, files_in, photo};
use crate::fixtures::{Gltf, pump_until};
use crate::gpu::{Gpu, readable};

fn want(streamer: &mut Streamer, handle: &AnyHandle, want: Want) {
    handle.set_want(want);
    streamer.assets().note_camera_cut();
    pump_until(streamer, |it| handle.is_done() && it.assets().is_sharp());
}

/// Rolling ground of 100 x 100 m, in 2 x 64 x 64 triangles.
pub(super) fn hills() -> Gltf {
    let point = |at: u32| {
        let [x, z] = [at % 65, at / 65].map(|step| step as f32 * 100.0 / 64.0);
        [x, 3.0 * (x / 9.0).sin() * (z / 13.0).cos(), z]
    };
    let cells = (0..65 * 64).filter(|at| at % 65 < 64);
    let indices = cells.flat_map(|at| [at, at + 65, at + 1, at + 1, at + 65, at + 66]);
    Gltf::of(&(0..65 * 65).map(point).collect::<Vec<_>>())
        .with("NORMAL", &[[0.0, 1.0, 0.0]; 65 * 65])
        .indexed(&indices.collect::<Vec<_>>())
}

#[test]
fn each_resident_level_reads_back_as_that_level_of_the_whole_texture() {
    let Some(gpu) = Gpu::open() else { return };
    let mut inside = Gltf::textured("");
    let view = inside.view(&photo(2, 512, 256));
    let inside =
        inside.set("/images/0", serde_json::json!({"bufferView": view, "mimeType": "image/png"}));
    let mut jpeg = Vec::new();
    let texels: Vec<u8> =
        (0..512 * 512).flat_map(|at| super::photo_texel(3, at % 512, at / 512)).collect();
    jpeg_encoder::Encoder::new(&mut jpeg, 90)
        .encode(&texels, 512, 512, jpeg_encoder::ColorType::Rgba)
        .unwrap();
    let project = Project::of(&[
        ("a.png", &photo(1, 512, 512)),
        ("a.glb", &Gltf::textured("a.png").glb()),
        ("inside.glb", &inside.glb()),
        ("b.jpg", &jpeg),
        ("b.glb", &Gltf::textured("b.jpg").glb()),
        ("odd.png", &photo(4, 601, 333)),
        ("odd.glb", &Gltf::textured("odd.png").glb()),
    ]);
    project.cook();
    for root in [project.root(), project.build()] {
        let plain = gpu.streamer(from_folder(&root));
        let mut streamer = gpu.streamer(from_folder(&root).streaming());
        for path in ["a.glb", "inside.glb", "b.glb", "odd.glb"] {
            let [whole, streamed] = [&plain, &streamer]
                .map(|it| it.assets().request::<Model>(path).settings(readable()).load());
            let picture = |model: &Handle<Model>| model.wait().unwrap().images[0].texture.clone();
            let whole = picture(&whole).unwrap().get().unwrap();
            let bytes = gpu.read_texture(&whole);
            for level in [3, 1, 0, 2] {
                want(&mut streamer, &streamed.clone().into(), Want::level(level));
                let texture = picture(&streamed).unwrap().get().unwrap();
                assert_eq!(texture.desc(), &whole.desc().from_level(level), "{root:?} {path}");
                let expected = &bytes[whole.desc().level_range(level).start..];
                assert!(gpu.read_texture(&texture) == expected, "{root:?} {path} {level}");
            }
        }
    }
}

#[test]
fn the_cooker_makes_levels_of_a_mesh_that_stray_by_less_than_a_pixel_where_they_are_chosen() {
    let Some(gpu) = Gpu::open() else { return };
    let project = Project::of(&[("hills.glb", &hills().glb())]);
    project.cook();
    let mut streamer = gpu.streamer(from_folder(project.build()).streaming());
    let meshes = readable()
        .meshes
        .with_attributes([Attribute::Position])
        .with_index_format(IndexFormat::U32);
    let model = streamer
        .assets()
        .request::<Model>("hills.glb")
        .settings(readable().with_meshes(meshes))
        .load();
    let mut counts = Vec::new();
    for pixels in [0.0, 3.0, 10.0, 30.0, 1e6] {
        want(&mut streamer, &model.clone().into(), Want::pixels_per_unit(pixels));
        let mesh = model.get().unwrap().meshes[0].primitives[0].mesh.clone();
        let corners: Vec<[f32; 3]> = bytemuck::pod_collect_to_vec(&gpu.read_buffer(&mesh.vertices));
        let indices: Vec<u32> =
            bytemuck::pod_collect_to_vec(&gpu.read_buffer(&mesh.indices.unwrap().buffer));
        let strays = indices.as_chunks::<3>().0.iter().map(|triangle| {
            let [x, y, z] = [0, 1, 2].map(|axis| {
                triangle.iter().map(|&at| corners[at as usize][axis]).sum::<f32>() / 3.0
            });
            (y - 3.0 * (x / 9.0).sin() * (z / 13.0).cos()).abs()
        });
        // The error that the cooker notes is a mean over an area, so the mean is what it promises.
        let mean = strays.sum::<f32>() / (indices.len() / 3) as f32;
        assert!(pixels > 100.0 || mean * pixels < 1.0, "{mean} m at {pixels} pixels a metre");
        counts.push(indices.len() / 3);
    }
    assert!(counts.is_sorted() && counts[0] < 1500 && counts[4] == 8192, "{counts:?}");
    assert!(counts[1..4].iter().any(|count| (counts[0] + 1..8192).contains(count)), "{counts:?}");
}

#[cfg(feature = "http")]
#[test]
fn only_the_levels_that_are_wanted_are_read_of_a_pack() {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    let project =
        Project::of(&[("a.png", &photo(1, 2048, 2048)), ("a.glb", &Gltf::textured("a.png").glb())]);
    project.cook();
    let all: usize = files_in(&project.build()).values().map(Vec::len).sum();
    let (build, sent) = (project.build(), Arc::new(AtomicU64::new(0)));
    let counted = sent.clone();
    let server = crate::server::Server::new(move |_, head, to| {
        let mut answer = std::io::Cursor::new(Vec::new());
        crate::server::send_file(&mut answer, head, &build);
        counted.fetch_add(answer.position(), SeqCst);
        drop(to.write_all(answer.get_ref()));
    });
    let device = crate::fixtures::Device(|it| (it.bc, it.in_memory) = (true, false));
    let source = PackSource::new(HttpSource::new(&server.url).unwrap());
    let mut streamer = builder().source(source).uploader(device).streaming().build();
    let model = streamer.assets().load_any("a.glb");
    let shares = [Want::COARSEST, Want::level(2), Want::WHOLE].map(|wanted| {
        want(&mut streamer, &model, wanted);
        sent.swap(0, SeqCst) as f64 / all as f64
    });
    assert!(shares[0] < 0.05 && shares[1] < 0.1 && shares[2] > 0.8, "{shares:?}");
}
