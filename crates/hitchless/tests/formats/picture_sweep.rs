//! Pictures and archives that real programs write, texel by texel against ImageMagick and ffmpeg.

use hitchless::*;

use crate::tools::Workshop;

/// Writes `in.png`: smooth 16-bit colour and alpha, of a size that fills no block or tile.
fn source(shop: &Workshop) {
    let texel = |index: u32| {
        let (x, y) = (index % 75, index / 75);
        [870 * x + y, 1400 * y + x, 65_000 - 500 * (x + y), 30_000 + 450 * x].map(|it| it as u16)
    };
    let texels: Vec<u16> = (0..75 * 45).flat_map(texel).collect();
    shop.write("in.rgba", bytemuck::cast_slice(&texels));
    shop.run("magick -size 75x45 -depth 16 -endian LSB in.rgba in.png");
}

/// Level 0 as floats, and the warnings.
fn decode(shop: &Workshop, name: &str) -> Result<(Vec<f32>, Vec<Warning>)> {
    let settings =
        TextureSettings::default().with_color_space(ColorSpace::Linear).with_keep_16_bits(true);
    let streamer = shop.builder().build();
    let handle = streamer.assets().request::<Texture>(name).settings(settings).load();
    Ok((crate::channels::values(&*handle.wait()?), handle.warnings()))
}

/// Writes `in.png` as `$F` with each line, and compares with ImageMagick's reading of that.
fn sweep(shop: &Workshop, ending: &str, writers: &[impl AsRef<str>], steps_of_255: f32) {
    let name = format!("out.{ending}");
    let mut misses = Vec::new();
    for writer in writers.iter().map(AsRef::as_ref) {
        let reference = "magick $F[0] -colorspace sRGB -depth 16 -endian LSB rgba:-";
        let reference = match ending {
            "exr" | "hdr" => reference.replace("-colorspace", "-set colorspace"),
            _ => reference.to_owned(),
        };
        let theirs: Vec<u16> =
            bytemuck::pod_collect_to_vec(&shop.run(&format!("F={name}; {writer}; {reference}")));
        let miss = match decode(shop, &name) {
            Ok((ours, warnings)) if ours.len() == theirs.len() && warnings.is_empty() => {
                let errors =
                    ours.iter().zip(theirs).map(|(a, b)| (255.0 * a - f32::from(b) / 257.0).abs());
                Some(errors.fold(0.0, f32::max))
                    .filter(|&worst| worst > steps_of_255)
                    .map(|it| it.to_string())
            }
            other => Some(format!("{:?}", other.map(|(ours, warnings)| (ours.len(), warnings)))),
        };
        misses.extend(miss.map(|miss| format!("{writer}: {miss}")));
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

fn by_magick(options: &[&str]) -> Vec<String> {
    options.iter().map(|options| format!("magick in.png {options} $F")).collect()
}

#[test]
#[ignore = "needs encoders"]
fn tiff_has_the_texels_of_libtiff() {
    let shop = Workshop::new();
    source(&shop);
    let exact = by_magick(&[
        "-compress none",
        "-compress lzw -define tiff:endian=msb",
        "-depth 8 -compress zip -define tiff:rows-per-strip=7",
        "-depth 8 -compress rle -alpha off",
        "-depth 8 -compress lzw -define tiff:alpha=unspecified",
        "-compress zip -define tiff:tile-geometry=32x16",
        "-depth 8 -interlace plane -compress lzw",
        "-interlace plane -define tiff:tile-geometry=16x16",
        "-depth 8 -compress lzw -interlace plane -define tiff:tile-geometry=256x256",
        "-colorspace gray",
        "-colorspace gray -alpha off -depth 4",
        "-alpha off -monochrome -compress group4",
        "-alpha off -colorspace gray -depth 8 -define quantum:polarity=min-is-white",
        "-alpha off -colors 200 -depth 8 -type palette",
        "-alpha off -colors 13 -type palette",
        "-alpha off -depth 8 -colorspace cmyk",
        "-depth 32 -define quantum:format=floating-point -compress zip",
        "-depth 16 -define quantum:format=floating-point",
    ]);
    sweep(&shop, "tif", &exact, 0.6);
    let others = [
        "magick in.png TIFF64:$F",
        "magick in.png -depth 8 -define tiff:alpha=associated $F",
        "ffmpeg -i in.png -pix_fmt rgb48le -compression_algo deflate $F",
    ];
    sweep(&shop, "tif", &others, 1.1);
    let lossy = [
        "magick in.png -alpha off -depth 8 -compress jpeg $F",
        "magick in.png -alpha off -depth 8 a.tif; tiffcp -c jpeg -r 16 a.tif $F",
    ];
    sweep(&shop, "tif", &lossy, 4.0);

    for (options, words) in
        [("\\( +clone -flip \\)", "several pages"), ("-orient right-top", "orientation")]
    {
        shop.run(&format!("magick in.png {options} a.tif"));
        assert!(decode(&shop, "a.tif").unwrap().1[0].message.contains(words));
    }
    for (options, words) in
        [("-compress zstd", "zstd"), ("-alpha off -colorspace lab", "Lab colour")]
    {
        shop.run(&format!("magick in.png {options} a.tif"));
        assert!(decode(&shop, "a.tif").unwrap_err().cause().contains(words));
    }
}

#[test]
#[ignore = "needs encoders"]
fn the_lossless_kinds_have_the_texels_of_imagemagick() {
    let shop = Workshop::new();
    source(&shop);
    let deep = by_magick(&[
        "",
        "-interlace png",
        "-alpha off",
        "-colorspace gray",
        "-colorspace gray -alpha off",
    ]);
    sweep(&shop, "png", &deep, 0.01);
    let plain = [
        "-depth 8",
        "-depth 8 -alpha off",
        "-depth 8 -alpha off -colors 9",
        "-depth 8 -alpha off -colorspace gray",
    ];
    for ending in ["png", "bmp"] {
        sweep(&shop, ending, &by_magick(&plain), 0.01);
    }
    // This ImageMagick reads a TGA in the order of its rows, so both must start at the top.
    let from_top =
        plain.map(|options| format!("magick in.png {options} -orient top-left -compress rle $F"));
    sweep(&shop, "tga", &from_top, 0.01);
    sweep(&shop, "bmp", &by_magick(&["-define bmp:subtype=RGB565"]), 1.01);
    sweep(&shop, "webp", &by_magick(&["-define webp:lossless=true"]), 0.01);
    sweep(
        &shop,
        "dds",
        &by_magick(&["-define dds:compression=none", "-alpha off -define dds:compression=none"]),
        0.01,
    );
}

#[test]
#[ignore = "needs encoders"]
fn the_lossy_kinds_and_the_floats_have_the_texels_of_imagemagick() {
    let shop = Workshop::new();
    source(&shop);
    let jpegs = [
        "",
        "-sampling-factor 2x2",
        "-sampling-factor 2x1 -interlace jpeg",
        "-sampling-factor 1x2",
        "-colorspace gray",
        "-colorspace cmyk",
    ];
    sweep(&shop, "jpg", &by_magick(&jpegs), 4.0);
    sweep(&shop, "webp", &by_magick(&["", "-alpha off"]), 1.01);
    sweep(
        &shop,
        "dds",
        &by_magick(&["-alpha off -define dds:compression=dxt1", "-define dds:compression=dxt5"]),
        2.01,
    );
    sweep(&shop, "hdr", &by_magick(&["-alpha off"]), 1.01);
    let exrs = ["none", "rle", "zip", "piz", "pxr24", "b44"].map(|it| {
        format!("magick in.png -alpha off a.exr; exrmaketiled -t 32 32 -z {it} a.exr $F")
    });
    sweep(&shop, "exr", &exrs, 0.2);
}

#[test]
#[ignore = "needs encoders"]
fn a_jpeg_with_an_early_end_mark_and_an_animation_say_what_is_lost() {
    let shop = Workshop::new();
    source(&shop);
    for options in ["", "-interlace jpeg", "-define jpeg:optimize-coding=false -quality 30"] {
        shop.run(&format!("magick in.png {options} a.jpg"));
        let (file, whole) = (shop.read("a.jpg"), decode(&shop, "a.jpg").unwrap().0);
        for len in (200..file.len() - 2).step_by(3) {
            // In the last scan the rest may follow, as after damage.
            let rest = if len > file.len() * 19 / 20 { &file[len..] } else { &[] };
            shop.write("cut.jpg", &[&file[..len], b"\xff\xd9", rest].concat());
            let is_silently_wrong =
                |(ours, warnings): (Vec<f32>, Vec<_>)| ours != whole && warnings.is_empty();
            assert!(
                !decode(&shop, "cut.jpg").is_ok_and(is_silently_wrong),
                "{options}: {len} of {}",
                file.len()
            );
        }
    }
    shop.run("ffmpeg -f lavfi -i testsrc=d=0.2:s=32x32 -f apng a.png; magick in.png \\( +clone -flip \\) a.webp");
    for name in ["a.png", "a.webp"] {
        assert!(decode(&shop, name).unwrap().1[0].message.contains("only the first frame"));
    }
}

#[test]
#[ignore = "needs encoders"]
fn a_float_tiff_is_a_heightmap() {
    let shop = Workshop::new();
    source(&shop);
    shop.run("magick in.png -alpha off -depth 32 -define quantum:format=floating-point a.tif");
    let streamer = shop.builder().build();
    let [png, tiff] =
        ["in.png", "a.tif"].map(|name| streamer.assets().load::<Terrain>(name).wait().unwrap());
    assert!(
        (png.height_at(9.0, 3.0) - tiff.height_at(9.0, 3.0)).abs() < 1e-3
            && png.height_at(9.0, 3.0) > 50.0
    );
}

#[test]
#[ignore = "needs encoders"]
fn every_file_of_an_archive_by_7_zip_is_whole() {
    let shop = Workshop::new();
    let mut rng = fastrand::Rng::with_seed(3);
    // A repeat at a distance that only Deflate64 reaches, and a run that only it packs so tightly.
    let far: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(50_000).collect();
    let files =
        [("far.bin", far.repeat(9)), ("zeros.bin", vec![0; 3 << 20]), ("empty.bin", Vec::new())];
    files.iter().for_each(|(name, bytes)| shop.write(name, bytes));
    for method in ["Deflate64", "Deflate", "Copy"] {
        shop.run(&format!("rm -f a.zip; 7z a -tzip -mm={method} a.zip *.bin"));
        let streamer = builder().source(ZipSource::new(shop.path("a.zip")).unwrap());
        let streamer = streamer.loader_fn(&["bin"], |bytes| Ok(bytes.to_vec())).build();
        for (name, bytes) in &files {
            assert!(
                *streamer.assets().load::<Vec<u8>>(name).wait().unwrap() == *bytes,
                "{method} {name}"
            );
        }
    }
}
