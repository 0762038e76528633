//! Surveys a sound file. The content decides the format, not the file's name.

#[cfg(feature = "flac")]
mod flac;
#[cfg(any(feature = "mp3", feature = "ogg"))]
mod marks;
#[cfg(feature = "mp3")]
mod mpeg;
#[cfg(feature = "ogg")]
mod ogg;
#[cfg(feature = "wav")]
mod wav;

use std::sync::Arc;

use hitchless_core::{Error, ErrorKind, LoadContext, OpenFile, Result};

use super::track::Track;
use super::window::Window;
use crate::{cut_off, has_signature};

/// Each format's signature, in which `?` is any byte, and its name.
const SIGNATURES: [(&[u8], &str); 12] = [
    (b"RIFF????WAVE", "WAV"),
    (b"RF64????WAVE", "WAV"),
    (b"BW64????WAVE", "WAV"),
    (b"OggS", "Ogg"),
    (b"fLaC", "FLAC"),
    (b"RIFX????WAVE", "big-endian WAV"),
    (b"riff.\x91\xcf\x11", "Wave64"),
    (b"FORM????AIF", "AIFF"),
    (b"caff", "CAF"),
    (b"0&\xb2u\x8ef\xcf\x11", "WMA"),
    (b"\x1aE\xdf\xa3", "WebM or Matroska"),
    (b"????ftyp", "MP4 or M4A"),
];
/// No sound file is shorter.
const SHORTEST: u64 = 24;

/// A survey in progress.
struct Survey<'a> {
    ctx: &'a LoadContext,
    window: Window,
}

/// Reads the headers of `file` and walks over its packets, without decoding them.
pub(super) async fn survey(ctx: &LoadContext, file: Arc<dyn OpenFile>) -> Result<Arc<Track>> {
    let mut survey = Survey { ctx, window: Window::new(file.clone()) };
    let (mut start, size) = (0, survey.window.file_size());
    while let Some(len) = id3_len(survey.window.get(start, 10)?) {
        start += len;
        ctx.checkpoint().await;
    }
    let head = survey.window.get(start, 12)?;
    let format = SIGNATURES.iter().find(|(signature, _)| has_signature(head, signature));
    let may_be_mp3 = start > 0 || has_signature(head, b"ID3") || has_signature(head, b"\xff");
    if size < start + SHORTEST && (may_be_mp3 || format.is_some()) {
        return Err(cut_off("it ends in its header"));
    }
    let parts: Result<_> = match format.map(|(_, name)| *name) {
        #[cfg(feature = "wav")]
        Some("WAV") => Box::pin(wav::survey(&mut survey, start)).await,
        #[cfg(feature = "ogg")]
        Some("Ogg") => Box::pin(ogg::survey(&mut survey, start)).await,
        #[cfg(feature = "flac")]
        Some("FLAC") => Box::pin(flac::survey(&mut survey, file, start)).await,
        Some(name) => Err(unread(name)),
        #[cfg(feature = "mp3")]
        None => Box::pin(mpeg::survey(&mut survey, start..size)).await,
        #[cfg(not(feature = "mp3"))]
        None => Err(no_sound()),
    };
    Track::join(ctx, parts?).map(Arc::new)
}

/// The length of the ID3v2 tag with which `bytes` begin.
fn id3_len(bytes: &[u8]) -> Option<u64> {
    let &[b'I', b'D', b'3', 2..=4, _, flags, ref size @ ..] = bytes.first_chunk::<10>()? else {
        return None;
    };
    let footer = if flags & 0x10 == 0 { 0 } else { 10 };
    Some(10 + footer + size.iter().fold(0, |len, &byte| len << 7 | u64::from(byte & 0x7f)))
}

fn unread(format: impl std::fmt::Display) -> Error {
    let cause = format!("this sound is {format}, which this build cannot read");
    Error::new(ErrorKind::Unsupported, cause)
}

fn no_sound() -> Error {
    Error::malformed("this is not a sound of any format that this build reads")
}
