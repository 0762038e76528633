//! Sounds that real encoders write, sample by sample against other decoders.

use hitchless::*;

use crate::sounds::play;
use crate::tools::Workshop;

/// Writes `in.wav`: a tone and some noise that differ in each channel, with clicks that make an encoder
/// use short blocks.
fn source(shop: &Workshop, channels: usize, rate: u32, frames: usize) {
    let mut rng = fastrand::Rng::with_seed(frames as u64);
    let sample = |index: usize| {
        let (frame, channel) = (index / channels, index % channels);
        let tone = (frame as f32 * (0.011 + 0.009 * channel as f32)).sin();
        0.3 * tone + (rng.f32() - 0.5) * if frame % 7001 < 40 { 0.6 } else { 0.02 }
    };
    let samples: Vec<f32> = (0..frames * channels).map(sample).collect();
    shop.write("in.f32", bytemuck::cast_slice(&samples));
    shop.run(&format!("sox -t f32 -r {rate} -c {channels} in.f32 -b 16 in.wav"));
}

/// Decodes `name` as a sound and as music, checks that they agree from anywhere, and gives the sound.
fn decode(shop: &Workshop, name: &str) -> (Sound, Vec<String>) {
    let mut streamer = shop.builder().workers(0).build();
    let (sound, music) =
        (streamer.assets().load::<Sound>(name), streamer.assets().load::<Music>(name));
    let (whole, mut stream) =
        (sound.wait().unwrap(), music.wait().unwrap().stream(streamer.assets()));
    assert_eq!(
        (sound.warnings(), Some(whole.frames() as u64)),
        (music.warnings(), stream.music().frames)
    );
    for from in [whole.frames() * 5 / 6, 0, whole.frames() / 2, whole.frames().saturating_sub(9)] {
        stream.control().seek(from as u64);
        let expected = &whole.samples[from * whole.channels..];
        let expected = &expected[..expected.len().min(3000 * whole.channels)];
        let error = difference(&play(&mut streamer, &mut stream, 3000), expected);
        assert!(
            error < if name.ends_with("opus") { 0.01 } else { 1e-5 },
            "{name} from {from}: {error}"
        );
    }
    ((*whole).clone(), sound.warnings().into_iter().map(|warning| warning.message).collect())
}

fn difference(ours: &[f32], theirs: &[f32]) -> f32 {
    let worst = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
    if ours.len() == theirs.len() { worst } else { f32::INFINITY }
}

/// Encodes `in.wav` with each line, and compares with what `reference` prints as floats. `$F` is the
/// encoded file.
fn sweep(shop: &Workshop, ending: &str, encoders: &[&str], reference: &str, tolerance: f32) {
    let name = format!("out.{ending}");
    for encoder in encoders {
        let printed = shop.run(&format!("F={name}; rm -f $F; {encoder}; {reference}"));
        let theirs: Vec<f32> = bytemuck::pod_collect_to_vec(&printed);
        let (sound, warnings) = decode(shop, &name);
        let (error, counts) =
            (difference(&sound.samples, &theirs), [sound.samples.len(), theirs.len()]);
        assert!(error <= tolerance, "{encoder} with {sound:?}: off by {error}, samples {counts:?}");
        assert!(warnings.is_empty(), "{encoder}: {warnings:?}");
    }
}

const FFMPEG: &str = "ffmpeg -i $F -f f32le -";
const SHAPES: [(usize, u32, usize); 5] = [
    (1, 8000, 700),
    (2, 44_100, 70_001),
    (3, 22_050, 9000),
    (6, 48_000, 30_000),
    (8, 32_000, 5555),
];

#[test]
#[ignore = "needs encoders"]
fn vorbis_has_the_samples_of_libvorbis() {
    let shop = Workshop::new();
    let libvorbis = "oggdec -Q -o ref.wav $F; sox ref.wav -t f32 -";
    for (channels, rate, frames) in SHAPES {
        source(&shop, channels, rate, frames);
        let encoders =
            ["oggenc -Q -q -1 -o $F in.wav", "oggenc -Q -o $F in.wav", "ffmpeg -i in.wav -q 9 $F"];
        let order =
            ["1", "1 2", "1 3 2", "", "", "1 3 2 6 4 5", "", "1 3 2 8 6 7 4 5"][channels - 1];
        let in_order = format!(
            "oggdec -QR -o - $F | sox -t s16 -r {rate} -c {channels} - -t f32 - remix {order}"
        );
        sweep(&shop, "ogg", &encoders, &in_order, 1e-4);
    }
    source(&shop, 2, 44_100, 50_000);
    let encoders = [
        "ffmpeg -i in.wav -c:a vorbis -strict -2 $F",
        "ffmpeg -i in.wav -page_duration 1 $F",
        "oggenc -Q -s 1 -o a.ogg in.wav; oggenc -Q -s 2 -q 8 -o b.ogg in.wav; cat a.ogg b.ogg > $F",
        "oggenc -Q -o a.ogg in.wav; vcut a.ogg b.ogg $F 20000 >/dev/null",
        "oggenc -Q -c A=$(head -c 99999 /dev/zero | tr '\\0' a) -o $F in.wav",
    ];
    sweep(&shop, "ogg", &encoders, libvorbis, 1e-4);
}

#[test]
#[ignore = "needs encoders"]
fn opus_has_the_samples_of_libopus() {
    let shop = Workshop::new();
    let libopus =
        "opusdec --quiet --float --rate 48000 --force-wav $F ref.wav; ffmpeg -i ref.wav -f f32le -";
    for (channels, rate, frames) in SHAPES {
        source(&shop, channels, rate, frames);
        let encoders = ["opusenc --quiet in.wav $F", "ffmpeg -i in.wav -c:a libopus $F"];
        sweep(&shop, "opus", &encoders[..if channels == 3 { 1 } else { 2 }], libopus, 1e-4);
    }
    source(&shop, 2, 48_000, 100_000);
    let encoders = [
        "opusenc --quiet --speech --bitrate 10 --framesize 60 in.wav $F",
        "opusenc --quiet --speech --bitrate 32 in.wav $F",
        "opusenc --quiet --bitrate 256 --framesize 2.5 in.wav $F",
        "ffmpeg -i in.wav -c:a opus -strict -2 $F",
        "ffmpeg -i in.wav -c:a libopus -bsf:a opus_metadata=gain=-1536 $F",
        "opusenc --quiet in.wav a.opus; opusenc --quiet --bitrate 40 in.wav b.opus; cat a.opus b.opus > $F",
    ];
    sweep(&shop, "opus", &encoders, libopus, 1e-4);
}

#[test]
#[ignore = "needs encoders"]
fn mp3_has_the_samples_of_ffmpeg() {
    let shop = Workshop::new();
    for (channels, rate, frames) in [(1, 8000, 9000), (2, 22_050, 30_000), (2, 44_100, 90_001)] {
        source(&shop, channels, rate, frames);
        let encoders = [
            "lame --quiet -V 7 --tt Title --add-id3v2 in.wav $F",
            "lame --quiet -t -b 32 --resample 32 in.wav $F",
            "lame --quiet -t -p in.wav $F",
            "ffmpeg -i in.wav $F",
        ];
        sweep(&shop, "mp3", &encoders, FFMPEG, 1e-4);
        sweep(&shop, "wav", &["ffmpeg -i in.wav -c:a libmp3lame $F"], FFMPEG, 1e-4);
    }
}

#[test]
#[ignore = "needs encoders"]
fn wav_and_flac_have_the_samples_of_ffmpeg() {
    let shop = Workshop::new();
    for (channels, rate, frames) in [SHAPES[0], SHAPES[1], SHAPES[3]] {
        source(&shop, channels, rate, frames);
        let codings = ["u8", "s24le", "s32le", "f32le", "f64le", "alaw", "mulaw"];
        let encoders = codings.map(|coding| format!("ffmpeg -i in.wav -c:a pcm_{coding} $F"));
        sweep(&shop, "wav", &encoders.each_ref().map(String::as_str), FFMPEG, 1e-7);
        let encoders = [
            "ffmpeg -i in.wav -rf64 always $F",
            "ffmpeg -i in.wav -f wav - > $F",
            "sox in.wav -b 24 $F",
        ];
        sweep(&shop, "wav", &encoders, FFMPEG, 0.0);
        let encoders = [
            "flac -s -8 -b 1000 --channel-map=none -o $F in.wav",
            "ffmpeg -i in.wav -f flac - > $F",
        ];
        sweep(&shop, "flac", &encoders, FFMPEG, 0.0);
        let encoders = [
            "flac -s --ogg -b 200 --channel-map=none -o $F in.wav",
            "ffmpeg -i in.wav -c:a flac $F",
        ];
        sweep(&shop, "oga", &encoders, FFMPEG, 0.0);
    }
}

#[test]
#[ignore = "needs encoders"]
fn adpcm_has_the_samples_of_ffmpeg_and_ends_where_its_source_does() {
    let shop = Workshop::new();
    for (channels, rate, frames) in [SHAPES[0], SHAPES[1]] {
        source(&shop, channels, rate, frames);
        let reference = format!("ffmpeg -i $F -af atrim=end_sample={frames} -f f32le -");
        let encoders = ["sox in.wav -e ima-adpcm $F", "sox in.wav -e ms-adpcm $F"];
        sweep(&shop, "wav", &encoders, &reference, 1e-4);
    }
}

#[test]
#[ignore = "needs encoders"]
fn what_is_left_out_of_a_sound_is_told_of_alike_by_sound_and_music() {
    let shop = Workshop::new();
    source(&shop, 2, 44_100, 150_000);
    shop.run("oggenc -Q -s 1 -o a.ogg in.wav; lame --quiet in.wav a.mp3; flac -s -o a.flac in.wav");
    let (ogg, page) =
        (shop.read("a.ogg"), |at: &usize| shop.read("a.ogg")[*at..].starts_with(b"OggS"));
    let last_page = (0..ogg.len()).rev().find(page).unwrap();
    shop.write("lost-end.ogg", &ogg[..last_page]);
    for ending in ["ogg", "mp3", "flac"] {
        let mut file = shop.read(&format!("a.{ending}"));
        let middle = file.len() / 2;
        file[middle..middle + 900].fill(0x55);
        shop.write(&format!("damaged.{ending}"), &file);
    }
    shop.run(
        "oggenc -Q -s 2 --resample 22050 -o slow.ogg in.wav; cat a.ogg slow.ogg > rates.ogg
         oggenc -Q -s 3 --downmix -o mono.ogg in.wav; cat mono.ogg a.ogg > widens.ogg
         ffmpeg -f lavfi -i testsrc=d=1:s=32x32 -i in.wav -c:v libtheora -c:a libvorbis video.ogg
         cat a.mp3 a.mp3 > twice.mp3
         lame --quiet -t -b 128 --resample 48 in.wav bare.mp3
         ffmpeg -i in.wav -f flac - > piped.flac
         ffmpeg -ss 1 -i a.flac -c copy later.flac",
    );
    let change = |from: &str, to: &str, change: &dyn Fn(&mut Vec<u8>)| {
        let mut file = shop.read(from);
        change(&mut file);
        shop.write(to, &file);
    };
    change("bare.mp3", "zeroed.mp3", &|file| file[384 * 20..384 * 30].fill(0));
    change("bare.mp3", "zero-end.mp3", &|file| file[384 * 70..].fill(0));
    change("bare.mp3", "third.mp3", &|file| file[384 * 2] = 0x55);
    change("a.flac", "newline.flac", &|file| file.push(b'\n'));
    change("piped.flac", "tagged.flac", &|file| file.extend(b"APETAGEX and so on"));
    change("piped.flac", "half.flac", &|file| file.truncate(file.len() / 2));
    change("in.wav", "no-size.wav", &|file| file[40..44].fill(0));
    change("in.wav", "stale.wav", &|file| file[40..44].copy_from_slice(&4000_u32.to_le_bytes()));
    change("in.wav", "joined.wav", &|file| file.extend(file.clone()));
    change("widens.ogg", "first-lost.ogg", &|file| file[30] ^= 1);
    change("widens.ogg", "second-lost.ogg", &|file| {
        let at = file.len() - ogg.len() + 200;
        file[at] ^= 1;
    });
    for (name, words, frames) in [
        ("lost-end.ogg", "no intact end mark", 100_000..150_000),
        ("damaged.ogg", "damaged or missing pages", 100_000..150_000),
        ("damaged.mp3", "damaged stretch", 140_000..150_000),
        ("damaged.flac", "replaced by silence", 150_000..150_001),
        ("rates.ogg", "at 22050 Hz is left out", 150_000..150_001),
        ("video.ogg", "Theora video", 150_000..150_001),
        ("widens.ogg", "", 300_000..300_001),
        ("twice.mp3", "", 300_000..300_001),
        ("zeroed.mp3", "damaged stretch", 150_000..156_000),
        ("zero-end.mp3", "damaged stretch", 80_000..81_000),
        ("third.mp3", "damaged stretch", 160_000..165_000),
        ("newline.flac", "", 150_000..150_001),
        ("tagged.flac", "", 150_000..150_001),
        ("half.flac", "cut off", 60_000..80_000),
        ("later.flac", "", 105_000..111_000),
        ("no-size.wav", "", 150_000..150_001),
        ("stale.wav", "left out", 1000..1001),
        ("joined.wav", "left out", 150_000..150_001),
        ("first-lost.ogg", "lost its headers", 150_000..150_001),
        ("second-lost.ogg", "lost its headers", 150_000..150_001),
    ] {
        let (sound, warnings) = decode(&shop, name);
        assert_eq!(sound.channels, if name == "second-lost.ogg" { 1 } else { 2 });
        assert!(frames.contains(&sound.frames()), "{name}: {sound:?}");
        assert!(
            warnings.concat().contains(words) && warnings.is_empty() == words.is_empty(),
            "{name}: {warnings:?}"
        );
    }
}

#[test]
#[ignore = "needs encoders"]
fn a_coding_that_is_not_read_is_named() {
    let shop = Workshop::new();
    source(&shop, 1, 8000, 8000);
    for (arguments, name) in [
        ("-f aiff", "AIFF"),
        ("-f ipod", "M4A"),
        ("-c:a libspeex -f ogg", "Speex"),
        ("-c:a libgsm_ms -f wav", "GSM"),
        ("-ar 32000 -f mp2", "Layer II"),
        ("-ac 4 -c:a libopus -mapping_family 255 -f ogg", "mapping family 255"),
    ] {
        shop.run(&format!("ffmpeg -i in.wav {arguments} a.ogg"));
        let error = shop.builder().build().assets().load::<Sound>("a.ogg").wait().unwrap_err();
        assert!(error.kind() == ErrorKind::Unsupported && error.cause().contains(name), "{error}");
    }
}
