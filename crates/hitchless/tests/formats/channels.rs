//! What the channels of a DDS or KTX2 mean: masks, swizzles, premultiplied alpha and pairs.

use hitchless::*;

use crate::fixtures::{corpus, load};
use crate::gpu::Gpu;
use crate::samples;
use crate::textures::{ktx2, on};

/// Level 0 of a texture with four channels.
pub(crate) fn values(texture: &Texture) -> Vec<f32> {
    let bytes = &texture.data().unwrap()[texture.desc().level_range(0)];
    let pairs = bytes.as_chunks().0.iter().copied();
    match texture.desc().format {
        TextureFormat::Rgba16Float => {
            pairs.map(|it| half::f16::from_le_bytes(it).to_f32()).collect()
        }
        TextureFormat::Rgba16 => {
            pairs.map(|it| f32::from(u16::from_le_bytes(it)) / 65535.0).collect()
        }
        _ => bytes.iter().map(|&byte| f32::from(byte) / 255.0).collect(),
    }
}

fn first_texel(texture: &Texture) -> [u8; 4] {
    let values = values(texture);
    std::array::from_fn(|channel| (255.0 * values[channel]).round() as u8)
}

fn linear() -> TextureSettings {
    TextureSettings::default().with_color_space(ColorSpace::Linear)
}

/// A flat KTX2 of one level, with one key and its value.
fn with_key(format: u32, side: u32, level: &[u8], pair: &str) -> Vec<u8> {
    let mut file = ktx2(format, [side, side, 0, 0, 1], &[level]);
    let place = [file.len() as u32, (4 + pair.len().next_multiple_of(4)) as u32];
    file[56..64].copy_from_slice(bytemuck::cast_slice(&place));
    file.extend((pair.len() as u32).to_le_bytes().iter().chain(pair.as_bytes()).chain(&[0; 8]));
    file
}

#[test]
fn a_dds_with_any_masks_gives_its_colour() {
    const RGB: u32 = 0x40;
    const GREY: u32 = 0x2_0000;
    for (flags, bits, masks, texel, expected) in [
        (RGB, 16, [0x7c00, 0x3e0, 0x1f, 0], 0x7c1f_u32, [255, 0, 255, 255]),
        (RGB, 16, [0xf00, 0xf0, 0xf, 0], 0x0f80, [255, 136, 0, 255]),
        (RGB, 8, [0xe0, 0x1c, 0x3, 0], 0x1d, [0, 255, 85, 255]),
        (RGB | 1, 16, [0xe0, 0x1c, 0x3, 0xff00], 0x40e0, [255, 0, 0, 64]),
        (GREY, 16, [0xffff, 0, 0, 0], 0x8080, [128, 128, 128, 255]),
        (GREY | 1, 8, [0xf, 0, 0, 0xf0], 0x3c, [204, 204, 204, 51]),
    ] {
        let mut file = samples::bytes("dds-x8b8g8r8.dds")[..128].to_vec();
        file[80..108]
            .copy_from_slice(bytemuck::cast_slice(&[&[flags, 0, bits][..], &masks].concat()));
        file.extend(texel.to_le_bytes()[..bits as usize / 8].repeat(16));
        assert_eq!(first_texel(&load("a.dds", &file, linear()).unwrap()), expected, "{masks:x?}");
    }
}

#[test]
fn the_packed_and_the_three_channel_formats_of_ktx2_give_their_colour() {
    for (format, texel, expected) in [
        (2, &0xf08f_u16.to_le_bytes()[..], [255, 0, 136, 255]),
        (5, &0x001f_u16.to_le_bytes(), [255, 0, 0, 255]),
        (6, &0x07c0_u16.to_le_bytes(), [0, 255, 0, 0]),
        (58, &0xfff0_0000_u32.to_le_bytes(), [255, 0, 0, 255]),
        (84, &[0xff, 0xff, 0x80, 0x80, 0, 0], [255, 128, 0, 255]),
        (90, &[0, 0x3c, 0, 0x34, 0, 0], [255, 64, 0, 255]),
    ] {
        let file = ktx2(format, [3, 5, 0, 0, 1], &[&texel.repeat(15)]);
        assert_eq!(first_texel(&on(|_| {}, &file, linear()).0), expected, "format {format}");
    }
}

#[test]
fn a_swizzle_is_applied_and_unpacks_blocks_only_if_it_changes_something() {
    const BC4: u32 = 139;
    let grey = [200, 200, 0, 0, 0, 0, 0, 0];
    let swizzled = |format, level: &[u8], letters: &str| {
        on(
            |device| device.bc = true,
            &with_key(format, 4, level, &format!("KTXswizzle\0{letters}\0")),
            linear(),
        )
        .0
    };
    assert_eq!(first_texel(&swizzled(37, &[1, 2, 3, 4].repeat(16), "abr1")), [4, 3, 1, 255]);
    assert_eq!(first_texel(&swizzled(16, &[9, 70].repeat(16), "rrrg")), [9, 9, 9, 70]);
    assert_eq!(first_texel(&swizzled(BC4, &grey, "rrr1")), [200, 200, 200, 255]);
    assert!(matches!(swizzled(BC4, &grey, "r001").desc().format, TextureFormat::Blocks(..)));

    let (_, warnings) = on(|_| {}, &with_key(BC4, 4, &grey, "KTXorientation\0ru\0"), linear());
    assert!(warnings[0].message.contains("KTXorientation"));
}

#[test]
fn bc1_without_alpha_is_opaque_on_a_device_that_has_only_the_kind_with_alpha() {
    let Some(gpu) = Gpu::open() else { return };
    let source = MemorySource::new();
    source.insert("a.ktx2", samples::bytes("ktx2-bc1-rgb.ktx2")).unwrap();
    source.insert("deep.png", samples::bytes("png16-texture.png")).unwrap();
    let streamer = gpu.streamer(builder().source(source));
    let texture = streamer.assets().load::<Texture>("a.ktx2").wait().unwrap();
    assert_eq!(gpu.texels(&texture), [0.0, 0.0, 0.0, 1.0].repeat(16));

    let settings = linear().with_keep_16_bits(true).with_keep_data(true);
    let deep =
        streamer.assets().request::<Texture>("deep.png").settings(settings).load().wait().unwrap();
    assert!(gpu.texels(&deep).iter().zip(values(&deep)).all(|(a, b)| (a - b).abs() < 1e-5));
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn a_basis_pair_becomes_two_channel_blocks_and_other_data_never_becomes_etc1() {
    let mut file =
        std::fs::read(corpus().join("images/ktx2/samples/color_grid_uastc_zstd.ktx2")).unwrap();
    let flat = linear().with_mips(false);
    assert_eq!(on(|device| device.etc2 = true, &file, flat).0.desc().format, TextureFormat::Rgba8);

    // Its descriptor now says linear, and that the channels are RRRG.
    let descriptor = u32::from_le_bytes(file[48..52].try_into().unwrap()) as usize;
    (file[descriptor + 14], file[descriptor + 31]) = (1, 5);
    let plain = values(&on(|_| {}, &file, flat).0);
    let devices: [fn(&mut Capabilities); 2] = [|it| it.bc = true, |it| it.etc2 = true];
    for (device, (blocks, code)) in
        devices.into_iter().zip([(BlockFormat::Bc5, 141), (BlockFormat::EacRg11, 155)])
    {
        let packed = on(device, &file, flat).0;
        assert_eq!(packed.desc().format, TextureFormat::Blocks(blocks, ColorSpace::Linear));
        // The transcoder's blocks judge our decoders.
        let again = with_key(code, 1024, packed.data().unwrap(), "KTXswizzle\0rg11\0");
        let unpacked = values(&on(|_| {}, &again, flat).0);
        let errors = plain
            .chunks(4)
            .zip(unpacked.chunks(4))
            .map(|(a, b)| (a[0] - b[0]).abs() + (a[1] - b[1]).abs());
        let mean = errors.sum::<f32>() / (1024.0 * 1024.0);
        assert!(mean < 0.007, "{blocks:?} is off by {mean}");
    }
}
