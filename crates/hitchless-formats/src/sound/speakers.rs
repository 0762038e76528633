//! Which speaker each channel is for, as the bits of a WAV's channel mask.

/// The speakers that WAV, FLAC, Vorbis and Opus give this many channels; none past eight.
pub(super) fn usual(channels: usize) -> u32 {
    [0, 0x4, 0x3, 0x7, 0x33, 0x37, 0x3f, 0x70f, 0x63f].get(channels).copied().unwrap_or(0)
}

/// The mask that a file gives, if it names one speaker for each channel.
#[cfg(any(feature = "wav", feature = "flac"))]
pub(super) fn stated(mask: u32, channels: usize) -> u32 {
    if mask.count_ones() as usize == channels { mask } else { usual(channels) }
}

/// For each channel in the order of WAV, its place in the order of Vorbis and Opus.
#[cfg(feature = "ogg")]
pub(super) fn from_vorbis_order(channels: usize) -> Vec<usize> {
    match channels {
        3 => vec![0, 2, 1],
        5 => vec![0, 2, 1, 3, 4],
        6 => vec![0, 2, 1, 5, 3, 4],
        7 => vec![0, 2, 1, 6, 5, 3, 4],
        8 => vec![0, 2, 1, 7, 5, 6, 3, 4],
        _ => (0..channels).collect(),
    }
}

/// How much of each channel goes left and right in a stereo mix, after ITU-R BS.775, which drops the
/// low-frequency channel. Channels that have no speakers go left and right in turn.
#[cfg(feature = "kira-0_12")]
pub(super) fn stereo_gains(speakers: u32, channels: usize) -> Vec<[f32; 2]> {
    const HALF_POWER: f32 = std::f32::consts::FRAC_1_SQRT_2;
    match channels {
        1 => return vec![[1.0; 2]],
        2 => return vec![[1.0, 0.0], [0.0, 1.0]],
        _ => {}
    }
    let mut bits = (0..u32::BITS).filter(|bit| speakers >> bit & 1 == 1);
    let gains = |channel: usize| match bits.next() {
        Some(0) => [1.0, 0.0],
        Some(1) => [0.0, 1.0],
        Some(3) => [0.0; 2],
        Some(4 | 6 | 9 | 12 | 15) => [HALF_POWER, 0.0],
        Some(5 | 7 | 10 | 14 | 17) => [0.0, HALF_POWER],
        Some(_) => [HALF_POWER; 2],
        None => [[HALF_POWER, 0.0], [0.0, HALF_POWER]][channel % 2],
    };
    (0..channels).map(gains).collect()
}
