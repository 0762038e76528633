use std::sync::Arc;

use hitchless::*;

use crate::fixtures::{in_memory, png};

fn load(name: &str, file: &[u8]) -> Result<Arc<Texture>> {
    in_memory(&[(name, file)]).assets().load_any(name).typed().unwrap().wait()
}

fn gradient(x: u32, y: u32) -> [u8; 4] {
    [(x * 4) as u8, (y * 5) as u8, 90, 255]
}

fn jpeg(
    color: jpeg_encoder::ColorType,
    sampling: jpeg_encoder::SamplingFactor,
    progressive: bool,
) -> Vec<u8> {
    use jpeg_encoder::ColorType::{Luma, Rgb};
    let samples = |i: u32| match (color, gradient(i % 53, i / 53)) {
        (Luma, [r, ..]) => vec![r],
        (Rgb, [r, g, b, _]) => vec![r, g, b],
        (_, [r, g, b, _]) => vec![255 - r, 255 - g, 255 - b, 0],
    };
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 98);
    encoder.set_sampling_factor(sampling);
    encoder.set_progressive(progressive);
    encoder.encode(&(0..53 * 45).flat_map(samples).collect::<Vec<u8>>(), 53, 45, color).unwrap();
    file
}

fn plain_jpeg(progressive: bool) -> Vec<u8> {
    jpeg(jpeg_encoder::ColorType::Rgb, jpeg_encoder::SamplingFactor::F_2_2, progressive)
}

#[test]
fn a_picture_alone_is_srgb_with_a_full_chain_whatever_its_name() {
    for (name, file) in
        [("ROCK.PNG", png(53, 45, gradient)), ("really-a-jpeg.png", plain_jpeg(false))]
    {
        let desc = *load(name, &file).unwrap().desc();
        assert_eq!(desc, TextureDesc::new(53, 45, TextureFormat::Rgba8Srgb).with_levels(6));
    }
}

#[test]
fn every_kind_of_jpeg_gives_its_colours() {
    use jpeg_encoder::ColorType::{Cmyk, CmykAsYcck, Luma, Rgb};
    use jpeg_encoder::SamplingFactor as F;
    for color in [Luma, Rgb, Cmyk, CmykAsYcck] {
        for (sampling, progressive) in [
            (F::F_1_1, false),
            (F::F_2_2, false),
            (F::F_2_1, false),
            (F::F_1_1, true),
            (F::F_2_2, true),
        ] {
            let texture = load("a.jpg", &jpeg(color, sampling, progressive)).unwrap();
            for (i, got) in (0..53 * 45).zip(texture.data().unwrap().as_chunks::<4>().0) {
                let [r, g, b, a] = gradient(i % 53, i / 53);
                let meant = if color == Luma { [r, r, r, a] } else { [r, g, b, a] };
                let close = got[3] == 255 && (0..3).all(|c| got[c].abs_diff(meant[c]) <= 10);
                assert!(
                    close,
                    "{color:?} {sampling:?} {progressive}: pixel {i} is {got:?}, not {meant:?}"
                );
            }
        }
    }
}

#[test]
fn a_picture_cut_off_at_any_byte_says_so_or_has_lost_no_pixel() {
    for file in [png(20, 20, gradient), plain_jpeg(false), plain_jpeg(true)] {
        let whole = load("a.png", &file).unwrap();
        for len in 1..file.len() {
            match load("a.png", &file[..len]) {
                Ok(texture) => assert!(texture.data() == whole.data(), "{len} of {}", file.len()),
                Err(error) => {
                    assert_eq!(
                        (error.kind(), error.path()),
                        (ErrorKind::CutOff, "a.png"),
                        "{len}: {error}"
                    );
                    assert!(error.cause().contains("cut off"));
                }
            }
        }
    }
}

#[test]
fn a_jpeg_that_has_lost_pixels_before_its_end_mark_says_so() {
    let file = plain_jpeg(false);
    let whole = load("a.jpg", &file).unwrap();
    let mut warned = 0;
    for len in 1..file.len() - 1 {
        let streamer = in_memory(&[("a.jpg", &[&file[..len], b"\xff\xd9"].concat())]);
        let handle = streamer.assets().load::<Texture>("a.jpg");
        if let Ok(texture) = handle.wait() {
            let is_whole = texture.data() == whole.data();
            assert!(is_whole || handle.warnings().len() == 1, "{len} of {}", file.len());
            assert!(len < file.len() - 2 || handle.warnings().is_empty());
            warned += handle.warnings().len();
        }
    }
    assert!(warned > 100, "{warned}");
}

#[test]
fn a_picture_with_damaged_bytes_never_panics() {
    let mut rng = fastrand::Rng::with_seed(5);
    for file in [png(20, 20, gradient), plain_jpeg(false), plain_jpeg(true)] {
        for _ in 0..300 {
            let mut damaged = file.clone();
            damaged[rng.usize(..file.len())] = rng.u8(..);
            let kind = load("a.png", &damaged).err().map(|error| error.kind());
            assert_ne!(kind, Some(ErrorKind::Panicked));
        }
    }
}

#[test]
fn a_tiny_file_that_claims_a_huge_picture_is_refused_from_its_header() {
    for (side, kind, words) in
        [(60_000, ErrorKind::TooLarge, "picture_side"), (30_000, ErrorKind::CutOff, "cannot hold")]
    {
        let mut file = Vec::new();
        let mut writer = png::Encoder::new(&mut file, side, side).write_header().unwrap();
        writer.write_chunk(png::chunk::IDAT, &[0x78, 1, 0]).unwrap();
        drop(writer);
        let error = load("a.png", &file).unwrap_err();
        assert!(error.kind() == kind && error.cause().contains(words), "{error}");
    }
}

/// A PNG whose stored rows are these bytes, filter types included, in chunks of any size.
fn png_of_rows(size: [usize; 2], color: png::ColorType, stored: &[u8], chunk: usize) -> Vec<u8> {
    let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packed, stored).unwrap();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size[0] as u32, size[1] as u32);
    encoder.set_color(color);
    let mut writer = encoder.write_header().unwrap();
    for data in packed.finish().unwrap().chunks(chunk) {
        writer.write_chunk(png::chunk::IDAT, data).unwrap();
    }
    drop(writer);
    file
}

#[test]
fn any_mix_of_png_filters_at_any_size_gives_the_pixels_that_the_png_crate_gives() {
    let mut rng = fastrand::Rng::with_seed(8);
    let small = (1..36).flat_map(|width| [1, 7, 8, 9, 19].map(|height| [width, height]));
    for (n, [width, height]) in small.chain([[700, 301], [9001, 21], [3, 30_000]]).enumerate() {
        for color in [png::ColorType::Rgb, png::ColorType::Rgba] {
            let stride = 1 + width * color.samples();
            // Small differences make ties, and repeats for inflating to look back on.
            let most = [255, 2][n % 2];
            let byte = |at: usize| rng.u8(..=if at.is_multiple_of(stride) { 4 } else { most });
            let stored: Vec<u8> = (0..stride * height).map(byte).collect();
            let file = png_of_rows([width, height], color, &stored, rng.usize(1..5000));

            let mut wanted = vec![0; 4 * width * height];
            let mut decoder = png::Decoder::new(std::io::Cursor::new(&file));
            decoder.set_transformations(png::Transformations::ALPHA);
            decoder.read_info().unwrap().next_frame(&mut wanted).unwrap();
            let texture = load("a.png", &file).unwrap();
            assert!(texture.data().unwrap().starts_with(&wanted), "{width} x {height}, {color:?}");
        }
    }
}

#[test]
fn a_png_with_too_few_rows_or_an_unknown_filter_is_refused_and_one_with_too_many_is_not() {
    let with = |stored: &[u8]| load("a.png", &png_of_rows([1, 2], png::ColorType::Rgb, stored, 99));
    assert_eq!(with(&[0; 7]).unwrap_err().kind(), ErrorKind::CutOff);
    assert_eq!(with(&[0, 0, 0, 0, 5, 0, 0, 0]).unwrap_err().kind(), ErrorKind::Malformed);
    assert_eq!(with(&[1; 1 << 20]).unwrap().data().unwrap()[..8], [1, 1, 1, 255, 1, 1, 1, 255]);
}
