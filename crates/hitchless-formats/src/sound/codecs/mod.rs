//! Turns packets into samples. Each codec gives a packet's full length, in silence if it is damaged,
//! so that what follows keeps its time.

#[cfg(feature = "ogg")]
mod in_ogg;
#[cfg(all(feature = "ogg", feature = "flac"))]
mod ogg_flac;
#[cfg(feature = "opus")]
mod opus;
#[cfg(any(feature = "flac", feature = "mp3", feature = "wav"))]
mod symphonia;
#[cfg(feature = "ogg")]
mod vorbis;

#[cfg(any(feature = "flac", feature = "mp3", feature = "wav"))]
pub(super) use self::symphonia::Symphonia;
#[cfg(feature = "flac")]
pub(super) use self::symphonia::explain;
#[cfg(feature = "ogg")]
pub(super) use in_ogg::{Headers, OggCodec};
