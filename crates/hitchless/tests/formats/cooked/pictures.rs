//! What becomes of a picture, by its use, the rules and the device.

use hitchless::*;
use hitchless_cook::Target;
use serde_json::json;

use super::{Project, distance, photo, photo_texel, texture};
use crate::fixtures::{Device, Gltf, data_uri, png, pump_until};
use crate::gpu::Gpu;

const BC7: TextureFormat = TextureFormat::Blocks(BlockFormat::Bc7, ColorSpace::Srgb);
const BC7_DATA: TextureFormat = TextureFormat::Blocks(BlockFormat::Bc7, ColorSpace::Linear);

fn colour() -> TextureSettings {
    TextureSettings::default().with_alpha_as_coverage(false)
}

/// A project whose one material has `a.png` as its base colour.
fn material_with(picture: &[u8], more: &str) -> Project {
    let material = format!(r#"{{"base_color_texture": "a.png" {more}}}"#);
    let project = Project::of(&[("a.material.json", material.as_bytes()), ("a.png", picture)]);
    project.cook();
    project
}

#[test]
fn the_use_in_a_material_decides_also_inside_a_model() {
    let model = Gltf::textured(&data_uri(&photo(1, 64, 32)))
        .set("/materials/0/normalTexture", json!({"index": 0}))
        .set("/materials/0/emissiveTexture", json!({"index": 1}))
        .set("/materials/0/occlusionTexture", json!({"index": 2}))
        .set("/textures", json!([{"source": 0}, {"source": 0}, {"source": 1}]));
    let model = model.clone().set("/images", json!([model.json["images"][0], {"uri": "odd.png"}]));
    let sharp = Gltf::textured("b.png")
        .set("/textures/0/sampler", 0)
        .set("/samplers", json!([{"magFilter": 9728}]));
    let project = Project::of(&[
        ("a.glb", &model.glb()),
        ("b.glb", &sharp.glb()),
        ("b.png", &photo(2, 64, 64)),
        ("odd.png", &photo(3, 130, 130)),
    ]);
    let report = project.cook();
    let formats = |path: &str| {
        let streamer = project.cooked();
        let model = streamer.assets().load::<Model>(path).wait().unwrap();
        let descs = model.materials[0].textures().map(|slot| *slot.texture.get().unwrap().desc());
        descs.map(|desc| (desc.format, desc.levels)).collect::<Vec<_>>()
    };
    assert_eq!(formats("a.glb"), [(BC7, 7), (BC7_DATA, 7), (TextureFormat::Rgba8, 8), (BC7, 7)]);
    assert_eq!(formats("b.glb"), [(TextureFormat::Rgba8Srgb, 7)]);
    assert!(
        report.warnings.len() == 1
            && report.warnings[0].starts_with("odd.png: it takes four times")
    );
    assert!(report.pictures.len() == 1 && report.pictures[0].psnr > 40.0, "{:?}", report.pictures);
}

#[test]
fn every_device_and_every_setting_gets_the_right_picture_from_every_target() {
    let project = material_with(&photo(1, 96, 64), "");
    let devices: [fn(&mut Capabilities); 3] = [|_| {}, |it| it.bc = true, |it| it.astc = true];
    let astc = TextureFormat::Blocks(BlockFormat::Astc(4, 4), ColorSpace::Srgb);
    let plain = TextureFormat::Rgba8Srgb;
    for (target, expected) in [
        (Target::Desktop, [plain, BC7, plain]),
        (Target::Mobile, [plain, plain, astc]),
        (Target::Web, [plain, BC7, astc]),
    ] {
        project.cooker().with_target(target).run(["."]).unwrap();
        for (device, format) in devices.into_iter().zip(expected) {
            let (raw, cooked) =
                (project.raw(), from_folder(project.build()).uploader(Device(device)).build());
            for settings in [colour(), TextureSettings::default()] {
                assert_eq!(texture(&cooked, "a.png", settings).desc().format, format);
            }
            for settings in [
                colour().with_keep_data(true),
                colour().with_keep_data(true).with_max_size(24).with_mips(false),
                colour().with_color_space(ColorSpace::Linear),
                colour().with_usage(Usage::RENDER_TARGET),
                colour().with_max_size(3),
            ] {
                let [raw, cooked] =
                    [&raw, &cooked].map(|streamer| texture(streamer, "a.png", settings));
                let distance = distance(&raw, &cooked);
                assert!(distance < 3.0, "{target:?} with {settings:?}: {distance}");
            }
        }
    }
}

#[test]
fn a_cut_out_keeps_its_coverage_down_the_mips() {
    let leaves = png(256, 256, |x, y| {
        let [r, g, b, _] = photo_texel(1, x, y);
        let wave = (x as f32 * 0.9 + (y as f32 * 0.13).sin() * 3.0).sin()
            * (y as f32 * 0.31 + x as f32 * 0.02).sin();
        [r, g, b, if wave > 0.3 { 255 } else { 0 }]
    });
    let project = material_with(&leaves, r#", "alpha_mode": "mask", "alpha_cutoff": 0.6"#);
    let [raw, cooked] = [project.raw(), project.cooked()].map(|streamer| {
        let texture = texture(&streamer, "a.png", TextureSettings::default().with_keep_data(true));
        [0, 2, 3, 4].map(|level| {
            let texels =
                texture.data().unwrap()[texture.desc().level_range(level)].as_chunks::<4>().0;
            texels.iter().filter(|texel| texel[3] >= 153).count() as f64 / texels.len() as f64
        })
    });
    assert!(raw[2] < raw[0] / 4.0, "it does not thin out by itself: {raw:?}");
    assert!(
        cooked.iter().all(|share| (share - raw[0]).abs() < 0.06),
        "{cooked:?} against {}",
        raw[0]
    );
}

#[test]
fn a_picture_of_unknown_use_stays_exact_unless_a_rule_says_otherwise() {
    let rules = "[[cook]]\nfiles = 'sprites'\nuse = 'color'\n\
                 [[cook]]\nfiles = ['sprites/big*.PNG', 'small.png']\nmax_size = 40\n\
                 [[cook]]\nfiles = 'lut.png'\nlossless = true\n\
                 [[cook]]\nfiles = '*.psd'\nskip = true\n\
                 [[cook]]\nfiles = 'sprites/rough.png'\nquality = 'low'\n\
                 [[cook]]\nfiles = 'nothing/**'\nlossless = true";
    let picture = photo(1, 128, 64);
    let project = Project::of(&[
        ("hitchless.toml", rules.as_bytes()),
        ("a.material.json", br#"{"normal_texture": "lut.png", "base_color_texture": "both.png"}"#),
        ("a.scene.json", br#"{"entities": [{"components": {"Image": {"$asset": "both.png"}}}]}"#),
        ("art.psd", b"8BPS"),
    ]);
    let names = [
        "ui.png",
        "lut.png",
        "both.png",
        "small.png",
        "sprites/a.png",
        "sprites/big 1.png",
        "sprites/rough.png",
    ];
    names.iter().for_each(|name| project.write(name, &picture));
    let report = project.cook();
    assert_eq!(report.warnings, ["hitchless.toml: the rule for [\"nothing/**\"] matches no file"]);
    assert!(report.files.iter().all(|(path, _)| path != "art.psd"));
    let psnr = |path: &str| report.pictures.iter().find(|it| it.path == path).unwrap().psnr;
    assert!(psnr("sprites/rough.png") < psnr("sprites/a.png"));

    let (raw, cooked, plain) = (project.raw(), project.cooked(), TextureSettings::default());
    for (name, most) in [("ui.png", 128), ("lut.png", 128), ("both.png", 128), ("small.png", 32)] {
        let expected = texture(&raw, name, plain.with_max_size(most));
        assert_eq!(distance(&texture(&cooked, name, plain), &expected), 0.0, "{name}");
    }
    for (name, settings, width) in [
        ("both.png", colour(), 128),
        ("sprites/a.png", plain, 128),
        ("sprites/big 1.png", plain, 32),
    ] {
        let desc = *texture(&cooked, name, settings).desc();
        assert_eq!((desc.format, desc.width), (BC7, width), "{name}");
    }
}

#[test]
fn a_wrong_rule_is_named_with_its_line() {
    for (rule, words) in [
        ("files = 'a'\nmax_sise = 4", "hitchless.toml:3:1: unknown field `max_sise`"),
        ("files = 'a'\nquality = 'best'", "hitchless.toml:3:11: unknown variant `best`"),
        ("files = 'a'\nmax_size = 0", "hitchless.toml:3:12"),
        ("files = 'a[b'", "hitchless.toml:2:9: unclosed character class"),
        ("lossless = true", "missing field `files`"),
    ] {
        let project =
            Project::of(&[("hitchless.toml", format!("\u{feff}[[cook]]\r\n{rule}").as_bytes())]);
        let failure = project.cooker().run(["."]).unwrap_err().to_string();
        assert!(failure.contains(words), "{failure}");
    }
}

#[test]
fn the_gpu_gets_every_block_through_staging_memory_within_any_byte_cap() {
    let Some(gpu) = Gpu::open() else { return };
    // Its rows are no multiple of 256 bytes.
    let project = material_with(&photo(1, 1000, 600), "");
    for (byte_cap, settings) in [
        (16 << 20, colour()),
        (100_000, colour()),
        (700_000, colour().with_mips(false)),
        (16 << 20, colour().with_max_size(500)),
    ] {
        let expected = texture(&project.cooked(), "a.png", settings);
        let budget = Budget::UNLIMITED.with_byte_cap(byte_cap);
        let mut streamer = gpu.streamer(from_folder(project.build()).budget(budget).workers(2));
        let handle = streamer
            .assets()
            .request::<Texture>("a.png")
            .settings(settings.with_usage(Usage::COPY_SRC))
            .load();
        let mut frames = 0;
        pump_until(&mut streamer, |_| {
            frames += 1;
            handle.is_done()
        });
        assert!(frames >= expected.desc().byte_len() / byte_cap);
        assert!(
            gpu.read_texture(&handle.wait().unwrap()) == expected.data().unwrap(),
            "{settings:?}"
        );
        assert_eq!(expected.desc().format, BC7);
    }
}

#[test]
fn a_load_that_is_dropped_at_any_frame_leaves_nothing_on_the_gpu() {
    let Some(gpu) = Gpu::open() else { return };
    let project = material_with(&photo(1, 1024, 512), "");
    let budget = Budget::UNLIMITED.with_byte_cap(200_000);
    let mut streamer = gpu.streamer(from_folder(project.build()).budget(budget).cache_limit(0));
    for share in [0.0, 0.5, 0.82, 0.9, 0.97, 1.0] {
        let handle = streamer.assets().load::<Texture>("a.png");
        pump_until(&mut streamer, |_| handle.progress() >= share);
        drop(handle);
        pump_until(&mut streamer, |streamer| streamer.is_idle());
        gpu.finish();
        assert_eq!(streamer.stats().gpu_bytes, 0);
    }
}

#[test]
fn an_opaque_picture_stays_exact_if_any_of_its_uses_has_the_nearest_filter() {
    let sharp = Gltf::textured("a.png")
        .set("/materials/0/alphaMode", "BLEND")
        .set("/textures/0/sampler", 0)
        .set("/samplers", serde_json::json!([{"magFilter": 9728}]));
    let project = Project::of(&[
        ("a.glb", &Gltf::textured("a.png").glb()),
        ("b.glb", &sharp.glb()),
        ("a.png", &photo(1, 64, 64)),
    ]);
    assert_eq!(project.cook().pictures.len(), 0);
}
