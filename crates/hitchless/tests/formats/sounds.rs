//! Sounds, streamed music, and kira.

use hitchless::*;

use crate::fixtures::{corpus, in_memory, load, rows};

/// A mono 16-bit WAV whose samples count up.
pub(crate) fn ramp(frames: u32) -> Vec<u8> {
    let samples: Vec<u16> = (0..frames).map(|n| (n % 30_000) as u16).collect();
    let [riff, rate, byte_rate, data] =
        [36 + 2 * frames, 8000, 16_000, 2 * frames].map(u32::to_le_bytes);
    [
        b"RIFF",
        &riff[..],
        b"WAVEfmt \x10\0\0\0\x01\0\x01\0",
        &rate,
        &byte_rate,
        b"\x02\0\x10\0data",
        &data,
        bytemuck::cast_slice(&samples),
    ]
    .concat()
}

/// The next `frames`, or all that are left.
pub(crate) fn play(streamer: &mut Streamer, stream: &mut MusicStream, frames: usize) -> Vec<f32> {
    let channels = stream.music().channels;
    let (mut samples, mut read) = (vec![0.0; frames * channels], 0);
    for _ in 0..200_000 {
        read += channels * stream.read(&mut samples[read..]);
        if read == samples.len() || stream.control().is_finished() {
            samples.truncate(read);
            return samples;
        }
        streamer.pump();
        std::thread::sleep(std::time::Duration::from_micros(50));
    }
    panic!("the stream has stalled");
}

pub(crate) fn numbers(samples: Vec<f32>) -> Vec<u32> {
    samples.iter().map(|sample| (sample * 32768.0) as u32).collect()
}

#[test]
fn a_sound_is_its_samples_whatever_its_file_is_called() {
    let sound = load::<Sound>("a.ogg", &ramp(4000), ()).unwrap();
    assert_eq!((sound.channels, sound.duration().as_millis()), (1, 500));
    assert!(numbers(sound.samples.clone()).into_iter().eq(0..4000));
}

#[test]
fn a_bad_sound_names_its_cause() {
    for (bytes, words) in [
        (&ramp(4000)[..5000], "cut off"),
        (b"<html>gone</html>", "HTML"),
        (b"", "empty"),
        (&[7; 900], "not a sound"),
    ] {
        let error = load::<Sound>("a.wav", bytes, ()).unwrap_err().to_string();
        assert!(error.starts_with("a.wav: ") && error.contains(words), "{error}");
    }
    let source = MemorySource::new();
    source.insert("a.wav", ramp(4000)).unwrap();
    let streamer =
        builder().source(source).limits(Limits::default().with_decoded_bytes(10_000)).build();
    assert_eq!(streamer.assets().load_any("a.wav").wait().unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn music_seeks_loops_without_a_gap_and_ends() {
    let mut streamer = in_memory(&[("a.wav", &ramp(29_000))]);
    let mut stream =
        streamer.assets().load::<Music>("a.wav").wait().unwrap().stream(streamer.assets());
    let control = stream.control().clone();
    assert_eq!(numbers(play(&mut streamer, &mut stream, 3)), [0, 1, 2]);
    control.seek(20_000);
    assert_eq!(
        (numbers(play(&mut streamer, &mut stream, 2)), control.position()),
        (vec![20_000, 20_001], 20_002)
    );
    control.set_loop(Some(10..20_004));
    assert_eq!(numbers(play(&mut streamer, &mut stream, 4)), [20_002, 20_003, 10, 11]);
    control.set_loop(Some(0..u64::MAX));
    assert!(
        numbers(play(&mut streamer, &mut stream, 200_000))
            .into_iter()
            .eq((12..200_012).map(|n| n % 29_000))
    );
    control.set_loop(None);
    control.seek(28_998);
    assert_eq!(numbers(play(&mut streamer, &mut stream, 9)), [28_998, 28_999]);
    assert!(control.is_finished() && control.error().is_none());
    control.seek(5);
    assert_eq!(numbers(play(&mut streamer, &mut stream, 1)), [5]);
}

#[test]
fn music_in_a_folder_stays_there_and_a_fault_ends_it_by_name() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.wav"), ramp(2_000_000)).unwrap();
    let mut streamer = from_folder(folder.path()).workers(0).build();
    let music = streamer.assets().load::<Music>("a.wav");
    let mut stream = music.wait().unwrap().stream(streamer.assets());
    assert_eq!((play(&mut streamer, &mut stream, 100).len(), music.memory_bytes()), (100, 0));

    std::fs::remove_file(folder.path().join("a.wav")).unwrap();
    assert!(play(&mut streamer, &mut stream, 2_000_000).len() < 200_000);
    assert_eq!(stream.control().error().unwrap().to_string(), "a.wav: no such file");
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn real_music_gives_the_samples_of_the_whole_sound_from_wherever_it_starts() {
    let mut streamer = from_folder(corpus()).workers(0).cache_limit(0).build();
    let assets = streamer.assets().clone();
    for row in rows("expected-audio.tsv") {
        let sound = assets.load::<Sound>(&row[0]).wait().unwrap();
        let mut stream = assets.load::<Music>(&row[0]).wait().unwrap().stream(&assets);
        for from in
            [sound.frames() * 2 / 3, 0, sound.frames() / 7, sound.frames().saturating_sub(100)]
        {
            stream.control().seek(from as u64);
            let heard = play(&mut streamer, &mut stream, 5000);
            let expected = &sound.samples[from * sound.channels..];
            assert_eq!(
                heard.len(),
                expected.len().min(5000 * sound.channels),
                "{} from {from}",
                row[0]
            );
            assert!(
                heard.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5),
                "{} from {from}",
                row[0]
            );
        }
    }
}

#[cfg(feature = "kira-0_12")]
#[test]
fn kira_gets_preloaded_sounds_as_they_are_and_music_at_its_own_rate() {
    use kira_0_12::kira::sound::SoundData;
    use kira_0_12::kira::{Frame, info::MockInfoBuilder};
    let source = MemorySource::new();
    source.insert("a.wav", ramp(1000)).unwrap();
    let mut streamer =
        builder().source(source).loader(kira_0_12::KiraLoader::new()).workers(0).build();
    let assets = streamer.assets().clone();
    let batch = assets.preload(["a.wav"]);
    crate::fixtures::pump_until(&mut streamer, |_| batch.is_done());
    let sound = assets.load::<kira_0_12::KiraSound>("a.wav").get().unwrap();
    assert_eq!(sound.data.frames[512], Frame::from_mono(1.0 / 64.0));

    let (mut playing, _) =
        assets.load::<Music>("a.wav").wait().unwrap().stream(&assets).into_sound().unwrap();
    crate::fixtures::pump_until(&mut streamer, Streamer::is_idle);
    let mut out = [Frame::ZERO; 2100];
    playing.process(&mut out, 1.0 / 16_000.0, &MockInfoBuilder::new().build());
    let rise = (out[1500].left - out[500].left) * 32768.0;
    assert!((rise - 500.0).abs() < 0.1 && playing.finished(), "{rise}");
}

#[test]
fn a_wav_that_was_written_to_a_pipe_is_whole_and_one_that_lacks_a_frame_is_not() {
    for size in [0, 0x7fff_f000, u32::MAX] {
        let mut file = ramp(4000);
        file[4..8].copy_from_slice(&size.to_le_bytes());
        file[40..44].copy_from_slice(&size.to_le_bytes());
        assert_eq!(load::<Sound>("a.wav", &file, ()).unwrap().frames(), 4000);
    }
    assert_eq!(
        load::<Sound>("a.wav", &ramp(4000)[..8040], ()).unwrap_err().kind(),
        ErrorKind::CutOff
    );
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn tags_and_joins_lose_no_sound() {
    let read = |path: &str| std::fs::read(corpus().join("audio").join(path)).unwrap();
    let frames = |bytes: &[u8]| load::<Sound>("a.mp3", bytes, ()).unwrap().frames();
    assert_eq!(frames(&[&read("flac/target.flac")[..], b"TAG", &[0; 125]].concat()), 44_100);
    assert!(frames(&read("mp3/country.mp3").repeat(2)) >= 2 * 4_125_934);
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn an_ogg_with_a_damaged_page_says_so_or_has_lost_no_sound() {
    let outcome = |bytes: &[u8]| {
        let streamer = in_memory(&[("a.ogg", bytes)]);
        let handle = streamer.assets().load::<Sound>("a.ogg");
        handle.wait().ok().filter(|_| handle.warnings().is_empty()).map(|sound| sound.frames())
    };
    for row in rows("expected-audio.tsv").iter().filter(|row| row[0].ends_with(".ogg")) {
        let file = std::fs::read(corpus().join(&row[0])).unwrap();
        let whole = outcome(&file);
        assert!(whole.is_some(), "{}", row[0]);
        let pages = (0..file.len()).filter(|&at| file[at..].starts_with(b"OggS"));
        for page in pages.take(8) {
            let mut damaged = file.clone();
            damaged[page + 22] ^= 1;
            let frames = outcome(&damaged);
            assert!(
                frames.is_none() || frames == whole,
                "{} at {page}: {frames:?} of {whole:?}",
                row[0]
            );
        }
    }
}
