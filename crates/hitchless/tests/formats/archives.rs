//! Zip archives and overlays.

use std::io::Write;

use hitchless::*;
use rawzip::CompressionMethod;

use crate::fixtures::{Gltf, red_png};
use crate::music::{make_old, overwrite};
use crate::sounds::{play, ramp};

pub(crate) fn zip(method: CompressionMethod, files: &[(&[u8], &[u8])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = rawzip::ZipArchiveWriter::new(&mut bytes);
    for (name, content) in files {
        let (mut entry, config) = archive
            .new_file(rawzip::path::EntryPath::verbatim(*name))
            .compression_method(method)
            .start()
            .unwrap();
        let mut counted = config.wrap(Vec::new());
        counted.write_all(content).unwrap();
        let mut packed = flate2::write::DeflateEncoder::new(Vec::new(), Default::default());
        packed.write_all(content).unwrap();
        let packed = packed.finish().unwrap();
        entry
            .write_all(if method == CompressionMethod::DEFLATE { &packed } else { content })
            .unwrap();
        entry.finish(counted.finish().unwrap().1).unwrap();
    }
    archive.finish().unwrap();
    bytes
}

pub(crate) fn open(bytes: &[u8]) -> Result<ZipSource> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    ZipSource::new(file.path())
}

fn text(source: impl Source, path: &str) -> Result<String> {
    let streamer = builder()
        .source(source)
        .loader_fn(&["txt"], |bytes| Ok(String::from_utf8_lossy(bytes).into_owned()))
        .build();
    streamer.assets().load::<String>(path).wait().map(|text| (*text).clone())
}

#[test]
fn a_model_loads_from_an_archive_with_names_as_other_systems_write_them() {
    let gltf = Gltf::textured("CAF%C3%89.png").text();
    for (method, picture) in [
        (CompressionMethod::STORE, &b"m\\caf\x82.png"[..]),
        (CompressionMethod::DEFLATE, "./m/cafe\u{301}.png".as_bytes()),
    ] {
        let archive = open(&zip(
            method,
            &[(b"m/a.gltf", gltf.as_bytes()), (picture, &red_png()), (b"../out.png", b"")],
        ))
        .unwrap();
        assert_eq!(archive.paths().collect::<Vec<_>>(), ["m/a.gltf", "m/caf\u{e9}.png"]);
        let streamer = builder().source(archive).build();
        let model = streamer.assets().request::<Model>("m/a.gltf").strict().load();
        assert_eq!(
            model.wait().unwrap().images[0].texture.as_ref().unwrap().get().unwrap().desc().width,
            2
        );
        assert_eq!(model.warnings()[0].kind, WarningKind::LetterCase);
    }
}

#[test]
fn a_damaged_archive_says_what_is_wrong() {
    let good = zip(CompressionMethod::STORE, &[(b"a.txt", b"precious")]);
    assert!(open(&good[..good.len() - 30]).err().unwrap().cause().contains("cut off"));
    let find = |what: &[u8]| good.windows(what.len()).position(|bytes| bytes == what).unwrap();
    let record = find(b"PK\x01\x02");
    for (at, byte, words) in [
        (find(b"precious"), b'P', "checksum"),
        (record + 8, 1, "encrypted"),
        (record + 10, 14, "packed with"),
        (record + 27, 0x70, "impossible"),
        (record + 27, 0xf0, "file_bytes"),
    ] {
        let mut bad = good.clone();
        bad[at] = byte;
        let error = text(open(&bad).unwrap(), "a.txt").unwrap_err().to_string();
        assert!(error.starts_with("a.txt: ") && error.contains(words), "{error}");
    }
}

#[test]
fn a_later_source_wins_and_the_rest_shows_through() {
    let (base, patch) = (
        open(&zip(CompressionMethod::DEFLATE, &[(b"a.txt", b"old"), (b"b.txt", b"kept")])).unwrap(),
        MemorySource::new(),
    );
    patch.insert("a.txt", "new").unwrap();
    let both = OverlaySource::new().with(base).with(patch);
    assert_eq!(
        ["a.txt", "b.txt", "B.TXT"].map(|path| text(both.clone(), path).unwrap()),
        ["new", "kept", "kept"]
    );
    assert_eq!(text(both, "c.txt").unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn music_streams_from_the_winning_archive_in_place_if_it_is_stored() {
    let of = |method, frames| open(&zip(method, &[(b"a.wav", &ramp(frames))])).unwrap();
    for (method, in_memory) in
        [(CompressionMethod::STORE, 0), (CompressionMethod::DEFLATE, 200_044)]
    {
        let both = OverlaySource::new()
            .with(of(CompressionMethod::STORE, 90_000))
            .with(of(method, 100_000));
        let mut streamer = builder().source(both).workers(0).build();
        let music = streamer.assets().load::<Music>("a.wav");
        let mut stream = music.wait().unwrap().stream(streamer.assets());
        assert_eq!(
            (play(&mut streamer, &mut stream, 200_000).len(), music.memory_bytes()),
            (100_000, in_memory)
        );
    }
}

#[test]
fn music_ends_before_it_plays_any_of_an_archive_that_is_written_over_its_own() {
    let mut sound = ramp(600_000);
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&zip(CompressionMethod::STORE, &[(b"a.wav", &sound)])).unwrap();
    make_old(file.path());
    let mut streamer = builder().source(ZipSource::new(file.path()).unwrap()).build();
    let music = streamer.assets().load::<Music>("a.wav").wait().unwrap();
    let mut stream = music.stream(streamer.assets());
    sound[44..].fill(0xff);
    overwrite(file.path(), &zip(CompressionMethod::STORE, &[(b"a.wav", &sound)]));
    assert!(play(&mut streamer, &mut stream, 600_000).iter().all(|&sample| sample >= 0.0));
    assert!(stream.control().error().unwrap().cause().contains("has changed"));
}

#[test]
fn a_top_folder_is_named_by_the_error_and_can_be_made_the_root() {
    let files: [(&[u8], &[u8]); 2] =
        [(b"My Game/art/a.png", &red_png()), (b"__MACOSX/._a.png", b"")];
    let archive = open(&zip(CompressionMethod::STORE, &files)).unwrap();
    let error = builder().source(archive.clone()).build().assets().load_any("art/a.png").wait();
    assert!(error.unwrap_err().cause().ends_with("\"My Game/art/a.png\""));
    let streamer = builder().source(archive.with_top_folder_as_root()).build();
    for path in ["art/a.png", "Art/A.png", "My Game/art/a.png"] {
        streamer.assets().load_any(path).wait().unwrap();
    }
}
