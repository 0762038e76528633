//! Plays sounds through kira from a pool of voices that is made before the game needs it.
//!
//! It mixes into kira's mock output, so that it runs without a sound card. For a real one, turn on
//! kira's `cpal` feature and use `DefaultBackend`.

use hitchless::kira_0_12::kira::backend::mock::{MockBackend, MockBackendSettings};
use hitchless::kira_0_12::kira::sound::PlaybackState;
use hitchless::kira_0_12::kira::sound::static_sound::StaticSoundHandle;
use hitchless::kira_0_12::kira::track::{TrackBuilder, TrackHandle};
use hitchless::kira_0_12::kira::{AudioManager, AudioManagerSettings, Tween};
use hitchless::kira_0_12::{KiraLoader, KiraSound};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Tracks and their buffers are allocated here, behind the loading screen, and never in play.
struct Voices {
    voices: Vec<(TrackHandle, Option<StaticSoundHandle>)>,
    next: usize,
}

impl Voices {
    fn new(audio: &mut AudioManager<MockBackend>, count: usize) -> Outcome<Self> {
        let voice = |_| Ok((audio.add_sub_track(TrackBuilder::new().sound_capacity(4))?, None));
        Ok(Self { voices: (0..count).map(voice).collect::<Outcome<_>>()?, next: 0 })
    }

    /// Takes the voice that was used longest ago.
    fn play(&mut self, sound: &KiraSound) -> Outcome<()> {
        self.next = (self.next + 1) % self.voices.len();
        let (track, playing) = &mut self.voices[self.next];
        playing.iter_mut().for_each(|old| old.stop(Tween::default()));
        *playing = Some(track.play(sound.data.clone())?);
        Ok(())
    }

    fn busy(&self) -> usize {
        let sounds = self.voices.iter().filter_map(|(_, playing)| playing.as_ref());
        sounds.filter(|sound| sound.state() == PlaybackState::Playing).count()
    }
}

/// Half a second of 441 Hz, as a WAV file.
fn beep() -> Vec<u8> {
    let samples: Vec<u8> = (0..22_050).map(|n| if n % 100 < 50 { 160 } else { 96 }).collect();
    let [riff, data, rate] = [36 + 22_050, 22_050, 44_100].map(u32::to_le_bytes);
    [
        b"RIFF",
        &riff[..],
        b"WAVEfmt \x10\0\0\0\x01\0\x01\0",
        &rate,
        &rate,
        b"\x01\0\x08\0data",
        &data,
        &samples,
    ]
    .concat()
}

fn main() -> Outcome<()> {
    let files = hitchless::MemorySource::new();
    files.insert("beep.wav", beep())?;
    let mut streamer = hitchless::builder().source(files).loader(KiraLoader::new()).build();
    let beep = streamer.assets().load::<KiraSound>("beep.wav");

    let backend_settings = MockBackendSettings { sample_rate: 48_000 };
    let settings = AudioManagerSettings { backend_settings, ..Default::default() };
    let mut audio = AudioManager::<MockBackend>::new(settings).map_err(|()| "no output")?;
    let mut voices = Voices::new(&mut audio, 8)?;
    beep.wait()?;

    for frame in 0..60 {
        streamer.pump();
        if let Some(beep) = beep.get().filter(|_| frame % 6 == 0) {
            voices.play(&beep)?;
            println!("frame {frame}: {} voices busy", voices.busy());
        }
        // A sound card would ask for a frame's worth by itself.
        audio.backend_mut().on_start_processing();
        (0..6).for_each(|_| audio.backend_mut().process());
    }
    Ok(())
}
