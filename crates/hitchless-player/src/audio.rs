//! Plays the `Sound` components of what is shown.

use std::collections::BTreeMap;

use hitchless::scene::EntityId;
use hitchless::{Assets, Error, MusicControl};
use kira::track::{TrackBuilder, TrackHandle};
use kira::{AudioManager, AudioManagerSettings, Decibels};

use crate::components::{Clip, Component, Sound};
use crate::stage::Stage;

#[cfg(feature = "sound-output")]
type Output = kira::DefaultBackend;
/// It is mixed all the same, so that a build with no output shows the same load.
#[cfg(not(feature = "sound-output"))]
type Output = kira::backend::mock::MockBackend;

pub(crate) struct Audio {
    /// `None` if there is no sound card.
    mixer: Option<AudioManager<Output>>,
    /// Dropping a track ends its sound.
    playing: BTreeMap<EntityId, (TrackHandle, Option<MusicControl>)>,
    pub(crate) started: usize,
}

impl Audio {
    pub(crate) fn new() -> Self {
        #[allow(unused_mut, reason = "with an output")]
        let mut settings = AudioManagerSettings::<Output>::default();
        #[cfg(not(feature = "sound-output"))]
        {
            settings.backend_settings.sample_rate = 60 * settings.internal_buffer_size as u32;
        }
        Self { mixer: AudioManager::new(settings).ok(), playing: BTreeMap::new(), started: 0 }
    }

    pub(crate) fn update(&mut self, stage: &mut Stage, assets: &Assets) -> Vec<Error> {
        let mut errors = Vec::new();
        self.playing.retain(|id, (_, music)| {
            errors.extend(music.as_ref().and_then(MusicControl::error));
            stage.shown.contains_key(&id.group)
                && !music.as_ref().is_some_and(MusicControl::is_finished)
        });
        for (&group, cast) in &mut stage.shown {
            for (index, component) in &mut cast.components {
                let Component::Sound(sound @ Sound { wants_to_play: true, .. }) = component else {
                    continue;
                };
                let (is_done, error) = match &sound.clip {
                    Clip::Whole(clip) => (clip.is_done(), clip.error()),
                    Clip::Streamed(clip) => (clip.is_done(), clip.error()),
                };
                errors.extend(error);
                sound.wants_to_play = !is_done;
                if is_done && let Some(voice) = self.play(sound, assets) {
                    self.playing.insert(EntityId { group, index: *index }, voice);
                    self.started += 1;
                }
            }
        }
        #[cfg(not(feature = "sound-output"))]
        if let Some(mixer) = &mut self.mixer {
            mixer.backend_mut().on_start_processing();
            mixer.backend_mut().process();
        }
        errors
    }

    fn play(
        &mut self,
        sound: &Sound,
        assets: &Assets,
    ) -> Option<(TrackHandle, Option<MusicControl>)> {
        let volume = Decibels(20.0 * sound.volume.max(1e-6).log10());
        let mut track = self
            .mixer
            .as_mut()?
            .add_sub_track(TrackBuilder::new().volume(volume).sound_capacity(1))
            .ok()?;
        let music = match &sound.clip {
            Clip::Whole(clip) => {
                let data = clip.get()?.data.loop_region(sound.looped.then(|| (..).into()));
                track.play(data).ok().map(|_| None)?
            }
            Clip::Streamed(clip) => {
                let stream = clip.get()?.stream(assets);
                stream.control().set_loop(sound.looped.then_some(0..u64::MAX));
                Some(track.play(stream).ok()?)
            }
        };
        Some((track, music))
    }
}
