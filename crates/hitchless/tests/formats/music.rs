//! Music beside loads, shutdowns and trouble with its file.

use std::fs::{self, File};
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use hitchless::testkit::{Sim, VirtualClock};
use hitchless::*;

use crate::allocations::allocator_calls;
use crate::fixtures::pump_until;
use crate::sounds::{numbers, play, ramp};

/// Many times what a stream decodes ahead.
const LONG: u32 = 600_000;

fn start(streamer: &Streamer, path: &str) -> MusicStream {
    streamer.assets().load::<Music>(path).wait().unwrap().stream(streamer.assets())
}

fn with_a_ramp() -> MemorySource {
    let source = MemorySource::new();
    source.insert("a.wav", ramp(LONG)).unwrap();
    source
}

/// Whether `samples` are those of a ramp, from the frame `from` on.
fn is_ramp(samples: Vec<f32>, from: u32) -> bool {
    numbers(samples).into_iter().zip(from..).all(|(sample, frame)| sample == frame % 30_000)
}

/// Reads a mono stream into `out` with no pump, until that is full or the stream ends or stalls.
fn listen(stream: &mut MusicStream, out: &mut [f32]) -> usize {
    let mut heard = 0;
    for _ in 0..10_000 {
        heard += stream.read(&mut out[heard..]);
        if heard == out.len() || stream.control().is_finished() {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    heard
}

/// Makes the file of one asset by calling a function for each piece.
struct Generated<F> {
    size: u64,
    read_at: Arc<F>,
}

impl<F: Fn(u64, &mut [u8]) -> io::Result<()> + Send + Sync + 'static> Generated<F> {
    fn music(size: u64, read_at: F) -> Music {
        let streamer = builder().source(Self { size, read_at: Arc::new(read_at) }).build();
        (*streamer.assets().load::<Music>("a").wait().unwrap()).clone()
    }
}

impl<F: Fn(u64, &mut [u8]) -> io::Result<()> + Send + Sync + 'static> Source for Generated<F> {
    async fn read(&self, _: &AssetPath, _: &ReadContext<'_>) -> Result<Bytes> {
        Err(Error::new(ErrorKind::Io, "this file is only read in pieces"))
    }

    fn open(&self, _: &AssetPath) -> Option<Arc<dyn OpenFile>> {
        Some(Arc::new(Self { size: self.size, read_at: self.read_at.clone() }))
    }
}

impl<F: Fn(u64, &mut [u8]) -> io::Result<()> + Send + Sync + 'static> OpenFile for Generated<F> {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        (self.read_at)(offset, buffer)
    }
}

#[test]
fn music_plays_while_a_thread_waits_for_a_batch_that_takes_every_worker() {
    /// Works until it is told to stop.
    struct Busy {
        has_begun: Arc<Barrier>,
        may_end: Arc<AtomicBool>,
        has_checkpoints: bool,
    }

    impl Loader for Busy {
        type Asset = String;

        fn extensions(&self) -> &[&str] {
            &["busy"]
        }

        async fn load(&self, ctx: &LoadContext, (): &()) -> Result<String> {
            self.has_begun.wait();
            while !self.may_end.load(SeqCst) {
                std::thread::sleep(Duration::from_micros(100));
                if self.has_checkpoints {
                    ctx.checkpoint().await;
                }
            }
            Ok(String::new())
        }
    }

    let cores = std::thread::available_parallelism().unwrap().get();
    for (has_checkpoints, workers) in [(true, 1), (false, 1), (false, cores)] {
        let has_begun = Arc::new(Barrier::new(workers + 1));
        let may_end = Arc::new(AtomicBool::new(false));
        let busy = Busy { has_begun: has_begun.clone(), may_end: may_end.clone(), has_checkpoints };
        let streamer = builder().source(with_a_ramp()).loader(busy).workers(workers).build();
        let mut stream = start(&streamer, "a.wav");
        let audio = std::thread::spawn(move || {
            has_begun.wait();
            let heard = listen(&mut stream, &mut vec![0.0; LONG as usize]);
            may_end.store(true, SeqCst);
            heard
        });
        streamer
            .assets()
            .preload((0..workers).map(|number| format!("{number}.busy")))
            .wait()
            .unwrap();
        assert_eq!(audio.join().unwrap(), LONG as usize, "with checkpoints: {has_checkpoints}");
    }
}

#[test]
fn music_plays_on_from_where_it_is_when_the_pool_shuts_down_and_starts() {
    let mut streamer = builder().source(with_a_ramp()).workers(1).build();
    let mut stream = start(&streamer, "a.wav");
    let mut heard = play(&mut streamer, &mut stream, 100_000);
    streamer.assets().tasks().shut_down(Shutdown::Cancel).unwrap();
    heard.extend(play(&mut streamer, &mut stream, 200_000));
    streamer.assets().tasks().start(1);
    heard.extend(play(&mut streamer, &mut stream, LONG as usize));
    assert_eq!((heard.len(), stream.control().error()), (LONG as usize, None));
    assert!(is_ramp(heard, 0));
}

#[test]
fn music_ends_with_an_error_when_its_streamer_is_dropped() {
    let mut streamer = builder().source(with_a_ramp()).workers(1).build();
    let assets = streamer.assets().clone();
    let mut playing = start(&streamer, "a.wav");
    let mut played_out = start(&streamer, "a.wav");
    play(&mut streamer, &mut playing, 100);
    play(&mut streamer, &mut played_out, LONG as usize + 1);
    drop(streamer);
    let too_late = playing.music().stream(&assets);
    for mut stream in [playing, too_late] {
        listen(&mut stream, &mut vec![0.0; LONG as usize]);
        assert!(stream.control().is_finished());
        let error = stream.control().error().unwrap();
        assert_eq!((error.kind(), error.path()), (ErrorKind::ShutDown, "a.wav"));
    }
    assert_eq!(played_out.control().error(), None);
}

#[test]
fn a_panic_while_music_is_decoded_ends_it_with_an_error() {
    let file = Bytes::from(ramp(LONG));
    let music = Generated::music(file.size(), move |offset, buffer: &mut [u8]| {
        assert!(!(400_000..500_000).contains(&offset), "a made-up fault");
        file.read_at(offset, buffer)
    });
    let mut streamer = builder().workers(1).build();
    let mut stream = music.stream(streamer.assets());
    play(&mut streamer, &mut stream, LONG as usize);
    assert_eq!(stream.control().error().unwrap().kind(), ErrorKind::Panicked);
}

#[test]
fn the_audio_thread_neither_allocates_nor_frees_and_the_memory_is_still_freed() {
    for workers in [0, 1] {
        let mut streamer = builder().workers(workers).build();
        let file = Arc::new(Bytes::from(ramp(LONG)));
        let is_kept = Arc::downgrade(&file);
        let music =
            Generated::music(file.size(), move |at, buffer: &mut [u8]| file.read_at(at, buffer));
        let [mut whole, mut stopped, unread] = [(); 3].map(|()| music.stream(streamer.assets()));
        drop(music);
        let mut out = vec![0.0; LONG as usize + 1];
        let audio = std::thread::spawn(move || {
            allocator_calls(|| {
                drop(unread);
                assert_eq!(listen(&mut stopped, &mut out[..100]), 100);
                stopped.control().stop();
                assert_eq!(listen(&mut whole, &mut out), LONG as usize);
                assert_eq!(whole.control().position(), u64::from(LONG));
                drop((whole, stopped));
            })
        });
        pump_until(&mut streamer, |_| audio.is_finished());
        assert_eq!(audio.join().unwrap(), 0);
        pump_until(&mut streamer, |_| is_kept.strong_count() == 0);
    }
}

#[test]
#[cfg(unix)]
fn music_needs_no_descriptor_of_its_own_and_outlasts_a_time_without_one() {
    if !crate::fixtures::is_alone("ulimit -n 64") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let first = folder.path().join("0.wav");
    fs::write(&first, ramp(LONG)).unwrap();
    for n in 1..100 {
        fs::hard_link(&first, folder.path().join(format!("{n}.wav"))).unwrap();
    }
    let mut streamer = from_folder(folder.path()).workers(1).build();
    let mut streams: Vec<_> = (0..100).map(|n| start(&streamer, &format!("{n}.wav"))).collect();
    for stream in &mut streams {
        assert_eq!(play(&mut streamer, stream, 10).len(), 10);
    }

    let stream = &mut streams[0];
    let taken: Vec<File> = std::iter::from_fn(|| File::open(&first).ok()).collect();
    let mut heard = vec![0.0; LONG as usize];
    let mut len = 0;
    for _ in 0..100 {
        len += stream.read(&mut heard[len..]);
        std::thread::sleep(Duration::from_millis(1));
    }
    drop(taken);
    len += listen(stream, &mut heard[len..]);
    assert_eq!((len, stream.control().error()), (LONG as usize - 10, None));
    assert!(is_ramp(heard[..len].to_vec(), 10));
}

#[test]
fn music_loses_no_frame_whichever_read_of_its_file_fails_for_the_moment() {
    let file = Bytes::from(ramp(LONG));
    let reads_left = Arc::new(AtomicU64::new(u64::MAX));
    let countdown = reads_left.clone();
    let music = Generated::music(file.size(), move |offset, buffer: &mut [u8]| {
        match countdown.fetch_sub(1, SeqCst) {
            0 => Err(io::ErrorKind::ResourceBusy.into()),
            _ => file.read_at(offset, buffer),
        }
    });
    for good_reads in 0..15 {
        reads_left.store(good_reads, SeqCst);
        let mut sim = Sim::new(1, builder().workers(0));
        let mut stream = music.stream(sim.assets());
        stream.control().seek(300_000);
        let heard = play(&mut sim.streamer, &mut stream, LONG as usize);
        assert_eq!((heard.len(), stream.control().error()), (300_000, None), "{good_reads}");
        assert!(is_ramp(heard, 300_000) && reads_left.load(SeqCst) > good_reads);
    }
}

#[test]
fn music_whose_file_is_replaced_by_one_of_equal_size_ends_before_it_plays_any_of_that() {
    let mut silence = ramp(LONG);
    silence[44..].fill(0);
    for by_rename in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.wav");
        fs::write(&path, ramp(LONG)).unwrap();
        make_old(&path);
        let mut streamer = from_folder(folder.path()).build();
        let mut stream = start(&streamer, "a.wav");
        let mut heard = play(&mut streamer, &mut stream, 100);
        if by_rename {
            fs::write(path.with_extension("new"), &silence).unwrap();
            fs::rename(path.with_extension("new"), &path).unwrap();
        } else {
            overwrite(&path, &silence);
        }
        heard.extend(play(&mut streamer, &mut stream, LONG as usize));
        assert!(is_ramp(heard, 0));
        let error = stream.control().error().unwrap();
        assert_eq!(error.to_string(), "a.wav: the file has changed while it was in use");
    }
}

#[test]
#[cfg(unix)]
fn music_plays_on_when_its_file_gets_another_link() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.wav");
    fs::write(&path, ramp(LONG)).unwrap();
    let mut streamer = from_folder(folder.path()).build();
    let mut stream = start(&streamer, "a.wav");
    let mut heard = play(&mut streamer, &mut stream, 100);
    fs::hard_link(&path, path.with_extension("backup")).unwrap();
    heard.extend(play(&mut streamer, &mut stream, LONG as usize));
    assert_eq!((heard.len(), stream.control().error()), (LONG as usize, None));
}

/// Dates a file back, so that a later write shows however coarse the file system's clock is.
pub(crate) fn make_old(path: &std::path::Path) {
    let yesterday = std::time::SystemTime::now() - Duration::from_secs(86_400);
    File::options().write(true).open(path).unwrap().set_modified(yesterday).unwrap();
}

/// Writes over a file, which is never shorter meanwhile.
pub(crate) fn overwrite(path: &std::path::Path, content: &[u8]) {
    io::Write::write_all(&mut File::options().write(true).open(path).unwrap(), content).unwrap();
}

#[test]
fn a_seek_in_an_hour_of_mp3_is_exact_and_is_cut_into_short_steps() {
    // Silent packets of 1152 frames, at 128 kbit/s and 48 kHz.
    const PACKETS: u64 = 150_000;
    const PACKET_BYTES: u64 = 384;
    let mut sim = Sim::new(1, builder().workers(0));
    let clock: VirtualClock = sim.clock.clone();
    let music = Generated::music(PACKETS * PACKET_BYTES, move |offset, buffer: &mut [u8]| {
        // Reading the whole hour takes 14 ms.
        clock.advance(Duration::from_nanos(buffer.len() as u64 / 4));
        for (byte, at) in buffer.iter_mut().zip(offset..) {
            *byte = *[0xff, 0xfb, 0x94].get((at % PACKET_BYTES) as usize).unwrap_or(&0);
        }
        Ok(())
    });
    let mut stream = music.stream(sim.assets());
    for frames_left in [1000, 0, 30_001, 29_999] {
        stream.control().seek(PACKETS * 1152 - frames_left);
        let heard = play(&mut sim.streamer, &mut stream, 100_000);
        assert_eq!((heard.len() as u64, stream.control().error()), (2 * frames_left, None));
    }
    let stats = sim.streamer.stats();
    assert!(stats.overruns == 0 && stats.worst_pump > Duration::ZERO, "{stats:?}");
}
