//! Textures with stored levels, layers, blocks and floats.

use hitchless::*;

use crate::fixtures::{Device, corpus, load, rows};
use crate::gpu::Gpu;

const RGBA8: u32 = 37;
const BC1: u32 = 131;
/// A BC1 block that is all red.
const RED: [u8; 8] = [0, 0xf8, 0, 0xf8, 0, 0, 0, 0];

/// `shape` is width, height, depth, layers and faces.
pub(crate) fn ktx2(format: u32, shape: [u32; 5], levels: &[&[u8]]) -> Vec<u8> {
    let descriptor = 80 + 24 * levels.len() as u32;
    let header =
        [&[format, 1][..], &shape, &[levels.len() as u32, 0, descriptor, 4, 0, 0, 0, 0, 0, 0]]
            .concat();
    let mut offset = u64::from(descriptor) + 4;
    let index = levels.iter().map(|level| level.len() as u64).flat_map(|len| {
        offset += len;
        [offset - len, len, len]
    });
    let index: Vec<u64> = index.collect();
    [
        b"\xabKTX 20\xbb\r\n\x1a\n",
        bytemuck::cast_slice(&header),
        bytemuck::cast_slice(&index),
        &[4, 0, 0, 0],
        &levels.concat(),
    ]
    .concat()
}

pub(crate) fn on(
    device: fn(&mut Capabilities),
    file: &[u8],
    settings: TextureSettings,
) -> (std::sync::Arc<Texture>, Vec<Warning>) {
    let source = MemorySource::new();
    source.insert("a.ktx2", file).unwrap();
    let streamer = builder().source(source).uploader(Device(device)).build();
    let handle = streamer.assets().request("a.ktx2").settings(settings).load();
    (handle.wait().unwrap(), handle.warnings())
}

#[test]
fn blocks_stay_blocks_only_where_the_device_has_them_and_they_fill_the_texture() {
    let whole = ktx2(BC1, [8, 4, 0, 0, 1], &[&RED.repeat(2)]);
    let (kept, _) = on(|device| device.bc = true, &whole, Default::default());
    assert_eq!(kept.desc().format, TextureFormat::Blocks(BlockFormat::Bc1, ColorSpace::Srgb));
    assert_eq!(kept.data().unwrap(), RED.repeat(2));

    let ragged = ktx2(BC1, [7, 3, 0, 0, 1], &[&RED.repeat(2)]);
    let for_storage = TextureSettings::default().with_usage(Usage::STORAGE);
    for (unpacked, _) in [
        on(|_| {}, &whole, Default::default()),
        on(|d| d.bc = true, &ragged, Default::default()),
        on(|d| d.bc = true, &whole, for_storage),
    ] {
        assert_eq!(unpacked.desc().format, TextureFormat::Rgba8Srgb);
        assert!(unpacked.data().unwrap().chunks(4).all(|texel| texel == [255, 0, 0, 255]));
    }
}

#[test]
fn stored_mips_are_used_and_a_small_device_gets_the_first_that_fits() {
    let file = ktx2(RGBA8, [4, 4, 0, 0, 1], &[&[10; 64], &[20; 16], &[30; 4]]);
    let levels = |device, settings| on(device, &file, settings).0.data().unwrap().to_vec();
    assert_eq!(levels(|_| {}, Default::default()), [&[10; 64][..], &[20; 16], &[30; 4]].concat());
    assert_eq!(
        levels(|_| {}, TextureSettings::default().with_mips(false).with_max_size(2)),
        [20; 16]
    );
    let (small, warnings) = on(|device| device.max_texture_side = 2, &file, Default::default());
    assert_eq!(small.data().unwrap(), [&[20; 16][..], &[30; 4]].concat());
    assert!(warnings[0].message.contains("using 2 x 2"));
}

#[test]
fn missing_mips_are_made_for_each_face_and_through_a_volume() {
    let linear = TextureSettings::default().with_color_space(ColorSpace::Linear);
    let faces: Vec<u8> =
        (0..6).flat_map(|face| [[10 * face; 8], [10 * face + 2; 8]].concat()).collect();
    let (cube, _) = on(|_| {}, &ktx2(RGBA8, [2, 2, 0, 0, 6], &[&faces]), linear);
    assert_eq!((cube.desc().kind, cube.desc().levels), (TextureKind::Cube, 2));
    assert_eq!(cube.data().unwrap()[96..], [1, 11, 21, 31, 41, 51].map(|v| [v; 4]).concat());

    let (volume, _) = on(
        |_| {},
        &ktx2(RGBA8, [1, 1, 3, 0, 1], &[&[[30; 4], [60; 4], [120; 4]].concat()]),
        linear,
    );
    assert_eq!(
        (volume.desc().kind, &volume.data().unwrap()[12..]),
        (TextureKind::Volume, &[70; 4][..])
    );

    let dark_and_light = [[0, 0, 0, 255], [255; 4]].repeat(2).concat();
    let (array, _) =
        on(|_| {}, &ktx2(RGBA8, [2, 1, 0, 2, 1], &[&dark_and_light]), Default::default());
    assert_eq!(array.data().unwrap()[16..], [188, 188, 188, 255].repeat(2));
}

#[test]
fn an_impossible_or_absurd_shape_is_refused_before_any_memory_is_taken() {
    for (shape, levels, kind, words) in [
        ([60_000, 60_000, 0, 0, 1], 1, ErrorKind::TooLarge, "picture_side"),
        ([16_384, 16_384, 0, 2000, 1], 1, ErrorKind::TooLarge, "decoded_bytes"),
        ([4, 2, 0, 0, 6], 1, ErrorKind::Malformed, "Cube"),
        ([2, 2, 0, 0, 1], 5, ErrorKind::Malformed, "mip levels"),
        ([4, 4, 0, 0, 1], 1, ErrorKind::CutOff, "cut off"),
    ] {
        let error = load::<Texture>(
            "a.ktx2",
            &ktx2(RGBA8, shape, &vec![&[0_u8; 16][..]; levels]),
            Default::default(),
        )
        .unwrap_err();
        assert!(error.kind() == kind && error.cause().contains(words), "{error:?}");
    }
}

#[test]
fn an_hdr_keeps_light_above_one_in_each_of_its_codings() {
    let head = |order: &str| {
        format!("#?RADIANCE\r\nFORMAT=32-bit_rle_rgbe\r\n\r\n{order}Y 2 +X 8\n").into_bytes()
    };
    let (bright, dark) = ([128, 64, 0, 132], [0; 4]);
    let runs = |[r, g, b, e]: [u8; 4]| vec![2, 2, 0, 8, 136, r, 136, g, 136, b, 136, e];
    for file in [
        [head("-"), bright.repeat(8), dark.repeat(8)].concat(),
        [head("-"), runs(bright), runs(dark)].concat(),
        [head("+"), dark.into(), vec![1, 1, 1, 7], bright.into(), vec![1, 1, 1, 7]].concat(),
    ] {
        let texture = load::<Texture>("a.hdr", &file, Default::default()).unwrap();
        let halves = texture.data().unwrap().as_chunks().0.iter();
        let values: Vec<f32> =
            halves.map(|&bytes| half::f16::from_le_bytes(bytes).into()).collect();
        assert_eq!(
            (&values[28..36], &values[values.len() - 4..]),
            (&[8., 4., 0., 1., 0., 0., 0., 1.][..], &[4., 2., 0., 1.][..])
        );
    }
}

fn worst_difference(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs() / a.abs().max(1.0)).fold(0.0, f32::max)
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn unpacked_blocks_sample_as_the_device_would_sample_them() {
    let Some(gpu) = Gpu::open() else { return };
    let source = MemorySource::new();
    let streamer = gpu.streamer(builder().source(source.clone()));
    let files =
        rows("expected-images.tsv").into_iter().filter(|row| row[0].starts_with("images/dds/bc/"));
    let compared = files.map(|row| {
        let ragged = std::fs::read(corpus().join(&row[0])).unwrap();
        // The same blocks as a texture of one level that they fill.
        let mut whole = ragged.clone();
        (whole[12], whole[16], whole[28]) = (68, 132, 1);
        let [ragged, whole] = [("ragged", ragged), ("whole", whole)].map(|(name, bytes)| {
            let path = format!("{name}/{}", row[0]);
            source.insert(&path, bytes).unwrap();
            streamer.assets().load::<Texture>(&path).wait().unwrap()
        });
        assert!(
            matches!(whole.desc().format, TextureFormat::Blocks(..)) && ragged.desc().levels == 8
        );
        let cropped: Vec<f32> = gpu
            .texels(&whole)
            .chunks(4 * 132)
            .take(66)
            .flat_map(|row| row[..4 * 129].to_vec())
            .collect();
        let difference = worst_difference(&cropped, &gpu.texels(&ragged));
        assert!(difference < 0.03, "{}: {difference}", row[0]);
    });
    assert_eq!(compared.count(), 11);
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn basis_becomes_the_best_format_of_each_device_and_keeps_its_picture() {
    use BlockFormat::{Astc, Bc7, Etc2Rgb};
    let read = |name: &str| std::fs::read(corpus().join("images/ktx2/samples").join(name)).unwrap();
    let flat = TextureSettings::default().with_mips(false);
    let (original, _) = on(|_| {}, &read("color_grid_zstd.ktx2"), flat);
    let devices: [fn(&mut Capabilities); 5] = [
        |d| (d.bc, d.etc2, d.astc) = (true, true, true),
        |d| d.bc = true,
        |d| d.etc2 = true,
        |d| d.astc = true,
        |_| {},
    ];
    for (name, best) in
        [("color_grid_basis.ktx2", Etc2Rgb), ("color_grid_uastc_zstd.ktx2", Astc(4, 4))]
    {
        for (device, expected) in
            devices.into_iter().zip([Some(best), Some(Bc7), Some(Etc2Rgb), Some(Astc(4, 4)), None])
        {
            let (mut texture, _) = on(device, &read(name), flat);
            let format = expected.map_or(TextureFormat::Rgba8Srgb, |blocks| {
                TextureFormat::Blocks(blocks, ColorSpace::Srgb)
            });
            assert_eq!(texture.desc().format, format);
            // Another crate's decoders judge the transcoder's blocks.
            if let Some(blocks) = expected {
                let code = [(Bc7, 145), (Etc2Rgb, 147), (Astc(4, 4), 157)]
                    .iter()
                    .find(|(b, _)| *b == blocks)
                    .unwrap()
                    .1;
                texture = on(
                    |_| {},
                    &ktx2(code, [1024, 1024, 0, 0, 1], &[texture.data().unwrap()]),
                    flat,
                )
                .0;
            }
            let pairs = texture.data().unwrap().iter().zip(original.data().unwrap());
            let mean = pairs.map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / 4_194_304.0;
            assert!(mean < 4.0, "{name} as {format:?} is off by {mean}");
        }
    }
}

#[test]
fn a_bmp_s_rows_are_padded_whatever_their_depth() {
    let bmp = |bits: u32, palette: &[u8], rows: &[u8]| {
        let header = [0, 0, 54 + palette.len() as u32, 40, 1, 2, 1 | bits << 16, 0, 0, 0, 0, 0, 0];
        [b"BM", bytemuck::cast_slice(&header), palette, rows].concat()
    };
    let palette = [0, 0, 9, 0, 7, 0, 0, 0];
    for file in [
        bmp(1, &palette, &[128, 0, 0, 0, 0]),
        bmp(4, &palette, &[16, 0, 0, 0, 0]),
        bmp(24, &[], &[7, 0, 0, 0, 0, 0, 9, 0]),
    ] {
        assert_eq!(
            load::<Texture>("a.bmp", &file, Default::default()).unwrap().data().unwrap()[..8],
            [9, 0, 0, 255, 0, 0, 7, 255]
        );
    }
}

#[test]
fn a_descriptor_with_blocks_of_256_texels_is_refused_without_a_panic() {
    let mut file = ktx2(37, [1, 1, 0, 0, 1], &[&[0; 4]]);
    let (other, basic) = ([1, 0, 0, 0, 0, 0, 8, 0], [0, 0, 0, 0, 2, 0, 24, 0, 1, 1, 1, 0, 0, 255]);
    let descriptor = [file.len() as u32, 36];
    file[48..56].copy_from_slice(bytemuck::cast_slice(&descriptor));
    file.extend([&[36, 0, 0, 0][..], &other, &basic, &[0; 11]].concat());
    let error = crate::fixtures::load::<Texture>("a.ktx2", &file, Default::default()).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.cause().contains("256"), "{error}");
}
