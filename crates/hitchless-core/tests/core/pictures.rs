//! Mips and texture settings, against a plain floating-point filter.

use std::sync::Arc;

use hitchless_core::testkit::Sim;
use hitchless_core::*;

/// Two bytes of width, then RGBA.
struct RawLoader;

impl Loader for RawLoader {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &["raw"]
    }

    async fn load(&self, ctx: &LoadContext, settings: &TextureSettings) -> Result<Texture> {
        let bytes = ctx.read().await?;
        let width = u32::from(u16::from_le_bytes([bytes[0], bytes[1]]));
        let rows = bytes[2..].chunks(width as usize * 4);
        let mut picture = ctx.picture(width, rows.len() as u32, settings).await?;
        for row in rows {
            picture.push_row(row).await?;
        }
        picture.finish().await
    }
}

fn load(
    width: u16,
    pixels: &[[u8; 4]],
    settings: TextureSettings,
    device_side: u32,
) -> (Arc<Texture>, Vec<Warning>) {
    let sim = Sim::with(0, |_, _, uploader| {
        let mut capabilities = Capabilities::default();
        capabilities.max_texture_side = device_side;
        uploader.set_capabilities(capabilities);
        Streamer::builder().loader(RawLoader)
    });
    sim.source.insert("a.raw", [&width.to_le_bytes(), pixels.as_flattened()].concat());
    let handle = sim.assets().request("a.raw").settings(settings.with_keep_data(true)).load();
    (handle.wait().unwrap(), handle.warnings())
}

fn level(texture: &Texture, level: u32) -> &[[u8; 4]] {
    texture.data().unwrap()[texture.desc().level_range(level)].as_chunks().0
}

fn last_level(width: u16, pixels: &[[u8; 4]], space: ColorSpace) -> [u8; 4] {
    let (texture, _) =
        load(width, pixels, TextureSettings::default().with_color_space(space), u32::MAX);
    level(&texture, texture.desc().levels - 1)[0]
}

/// The area-weighted mean of the texels under one of the next level.
fn reference(
    above: &[[u8; 4]],
    from: (u32, u32),
    to: (u32, u32),
    (x, y): (u32, u32),
    srgb: bool,
) -> [f64; 4] {
    let cover = |at: u32, texel: u32, from: u32, to: u32| {
        let scale = f64::from(from) / f64::from(to);
        (f64::from(texel + 1).min(f64::from(at + 1) * scale)
            - f64::from(texel).max(f64::from(at) * scale))
        .max(0.0)
            / scale
    };
    let light = |v: f64| if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) };
    let shown =
        |v: f64| if v <= 0.003_130_8 { v * 12.92 } else { 1.055 * v.powf(1.0 / 2.4) - 0.055 };
    let (mut sum, mut weights) = ([0.0; 4], 0.0);
    for (u, v) in (2 * x..from.0.min(2 * x + 3))
        .flat_map(|u| (2 * y..from.1.min(2 * y + 3)).map(move |v| (u, v)))
    {
        let area = cover(x, u, from.0, to.0) * cover(y, v, from.1, to.1);
        let texel = above[(v * from.0 + u) as usize].map(|byte| f64::from(byte) / 255.0);
        let weight = if srgb { area * (texel[3] + 1e-9) } else { area };
        (0..3).for_each(|c| sum[c] += weight * if srgb { light(texel[c]) } else { texel[c] });
        sum[3] += area * texel[3];
        weights += weight;
    }
    std::array::from_fn(|c| {
        255.0
            * if c == 3 {
                sum[3]
            } else if srgb {
                shown(sum[c] / weights)
            } else {
                sum[c] / weights
            }
    })
}

#[test]
fn every_level_of_every_shape_matches_the_reference_filter() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (width, height) in
        [(1, 1), (1, 9), (7, 1), (2, 2), (64, 64), (70, 38), (37, 51), (100, 3), (600, 90)]
    {
        for (space, alphas) in [
            (ColorSpace::Linear, 0..=255),
            (ColorSpace::Srgb, 255..=255),
            (ColorSpace::Srgb, 0..=255),
            (ColorSpace::Srgb, 0..=1),
        ] {
            let pixel = |_| [rng.u8(..), rng.u8(..30), rng.u8(200..), rng.u8(alphas.clone())];
            let pixels: Vec<[u8; 4]> = (0..u32::from(width) * height).map(pixel).collect();
            let (texture, _) =
                load(width, &pixels, TextureSettings::default().with_color_space(space), u32::MAX);
            let desc = texture.desc();
            assert_eq!(
                (level(&texture, 0), desc.level_size(desc.levels - 1)),
                (&pixels[..], (1, 1))
            );
            for index in 1..desc.levels {
                let (from, to) = (desc.level_size(index - 1), desc.level_size(index));
                for (at, made) in (0..).zip(level(&texture, index)) {
                    let place = (at % to.0, at / to.0);
                    let exact = reference(
                        level(&texture, index - 1),
                        from,
                        to,
                        place,
                        space == ColorSpace::Srgb,
                    );
                    let close = (0..4).all(|c| (f64::from(made[c]) - exact[c]).abs() < 0.8);
                    assert!(
                        close,
                        "{width} x {height} {space:?} level {index} at {place:?}: {made:?}, not {exact:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn black_and_white_average_as_light_in_srgb_and_as_numbers_in_linear() {
    let stripes = [[0, 0, 0, 255], [255; 4]].repeat(32 * 64);
    assert_eq!(last_level(64, &stripes, ColorSpace::Srgb), [188, 188, 188, 255]);
    assert_eq!(last_level(64, &stripes, ColorSpace::Linear), [127, 127, 127, 255]);
}

#[test]
fn hidden_colour_does_not_bleed_into_a_cut_out() {
    let leaves = [[0, 200, 0, 255], [255, 0, 255, 0]].repeat(32 * 64);
    assert_eq!(last_level(64, &leaves, ColorSpace::Srgb), [0, 200, 0, 128]);
}

#[test]
fn a_flat_colour_stays_exactly_itself() {
    for (value, width) in (0..=255).flat_map(|value| [(value, 4), (value, 5)]) {
        let flat = vec![[value; 4]; usize::from(width) * 4];
        assert_eq!(last_level(width, &flat, ColorSpace::Srgb), [value; 4]);
    }
}

#[test]
fn a_largest_size_drops_the_top_levels_and_only_the_device_s_warns() {
    let pixels: Vec<[u8; 4]> = (0..100 * 40_u32).map(|n| (n * 7919).to_le_bytes()).collect();
    let default = TextureSettings::default();
    let (full, _) = load(100, &pixels, default, u32::MAX);
    assert_eq!((full.desc().format, full.desc().levels), (TextureFormat::Rgba8Srgb, 7));

    let (asked, warnings) =
        load(100, &pixels, default.with_max_size(30).with_mips(false), u32::MAX);
    assert_eq!((asked.desc().level_size(0), asked.desc().levels, warnings.len()), ((25, 10), 1, 0));
    assert_eq!(level(&asked, 0), level(&full, 2));

    let (forced, warnings) = load(100, &pixels, default, 64);
    assert_eq!((level(&forced, 0), forced.desc().levels), (level(&full, 1), 6));
    assert_eq!(warnings[0].message, "100 x 40 is too large for the device; using 50 x 20");
}

#[test]
fn a_large_picture_is_uploaded_in_bands_while_it_is_decoded_and_comes_out_the_same() {
    for (width, height, mips) in [(1024, 2048, true), (1001, 1503, true), (1000, 1501, false)] {
        let pixels: Vec<[u8; 4]> = (0..u32::from(width) * height)
            .map(|n| n.wrapping_mul(2_654_435_761).to_le_bytes())
            .collect();
        let settings = TextureSettings::default().with_mips(mips);
        let (whole, _) = load(width, &pixels, settings, u32::MAX);
        for failing in [false, true] {
            let mut sim = Sim::new(0, Streamer::builder().loader(RawLoader).workers(1));
            sim.source.insert("a.raw", [&width.to_le_bytes(), pixels.as_flattened()].concat());
            let handle = sim.assets().request::<Texture>("a.raw").settings(settings).load();
            while sim.uploader.calls().is_empty() {
                sim.work(1);
                sim.streamer.pump();
            }
            assert_eq!(handle.state(), State::Decoding);
            if failing {
                sim.uploader.fail_once(Step::Write, "a.raw");
            }
            sim.run_until_idle();
            assert_eq!(sim.uploader.live_objects(), usize::from(!failing));
            match handle.wait() {
                Ok(banded) => assert!(
                    banded.gpu::<testkit::Recorded>().unwrap().bytes == whole.data().unwrap()
                ),
                Err(error) => assert!(failing && error.cause() == "write failed"),
            }
        }
    }
}
