//! A chime and some music, as WAV files.

use std::f32::consts::TAU;

use super::Files;

const RATE: u32 = 22_050;

/// Each note is semitones above A, and begins `beat` seconds after the one before.
fn wav(notes: &[i8], beat: f32, tail: f32) -> Vec<u8> {
    let frames = ((notes.len() as f32 * beat + tail) * RATE as f32) as u32;
    let samples = (0..frames).flat_map(|frame| {
        let ringing = (0..)
            .zip(notes)
            .map(|(index, &note)| (frame as f32 / RATE as f32 - index as f32 * beat, note));
        let level = ringing.filter(|(age, _)| (0.0..2.0).contains(age)).map(|(age, note)| {
            (age * TAU * 440.0 * (f32::from(note) / 12.0).exp2()).sin()
                * (-4.0 * age).exp()
                * (age * 200.0).min(1.0)
        });
        ((7000.0 * level.sum::<f32>()) as i16).to_le_bytes()
    });
    let [riff, rate, byte_rate, data] =
        [36 + 2 * frames, RATE, 2 * RATE, 2 * frames].map(u32::to_le_bytes);
    let header = [
        b"RIFF",
        &riff[..],
        b"WAVEfmt \x10\0\0\0\x01\0\x01\0",
        &rate,
        &byte_rate,
        b"\x02\0\x10\0data",
        &data,
    ];
    header.concat().into_iter().chain(samples).collect()
}

pub(super) fn all() -> Files {
    let tune = [-9, -2, 3, 7, -12, -5, 0, 3, -16, -9, -4, 0, -14, -7, -2, 2];
    vec![
        ("sounds/chime.wav".into(), wav(&[15, 19, 22, 27], 0.08, 1.2)),
        ("sounds/music.wav".into(), wav(&tune, 0.5, 1.0)),
    ]
}
