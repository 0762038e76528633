//! Finds the frames of an MP3 among its tags and junk.

use std::io;
use std::ops::Range;

use crate::sound::containers::id3_len;
use crate::sound::window::Window;

/// How many bytes one step searches for a frame.
const SEARCH_STEP: usize = 4096;
/// After junk, this many headers must follow one another before the first is believed.
const CHAIN: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) layer: u8,
    pub(super) sample_rate: u32,
    pub(super) channels: usize,
    /// The frames of sound that it holds.
    pub(super) frames: u64,
    /// The bytes of the whole frame.
    pub(super) len: usize,
    /// Where its side information ends.
    pub(super) body: usize,
}

impl Header {
    /// Reads a header of Layer II or III that gives its bit rate.
    fn parse(bytes: &[u8]) -> Option<Self> {
        const LAYER_2: [u32; 14] = [32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384];
        const LAYER_3: [u32; 14] = [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
        const LOW_RATES: [u32; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
        let &[0xff, kind @ 0xe0..=0xff, rates, mode] = bytes.first_chunk()? else { return None };
        let halvings = [Some(2), None, Some(1), Some(0)][usize::from(kind >> 3 & 3)]?;
        let (layer, is_mpeg_1) = (4 - (kind >> 1 & 3), halvings == 0);
        let (kilobits, frames) = match (layer, is_mpeg_1) {
            (2, true) => (LAYER_2, 1152),
            (3, true) => (LAYER_3, 1152),
            (2, false) => (LOW_RATES, 1152),
            (3, false) => (LOW_RATES, 576),
            _ => return None,
        };
        let kilobits = kilobits.get(usize::from(rates >> 4).checked_sub(1)?)?;
        let sample_rate = [44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? >> halvings;
        let channels = if mode >> 6 == 3 { 1 } else { 2 };
        Some(Self {
            layer,
            sample_rate,
            channels,
            frames: frames.into(),
            len: (frames * 125 * kilobits / sample_rate) as usize + usize::from(rates >> 1 & 1),
            body: 4 + if is_mpeg_1 { [17, 32] } else { [9, 17] }[channels - 1],
        })
    }
}

pub(super) fn begins_with_header(bytes: &[u8]) -> bool {
    Header::parse(bytes).is_some()
}

/// What lies at a place in the file.
pub(super) enum Item {
    Frame(u64, Header),
    /// A frame that the end of the file cuts short.
    CutFrame,
    Tag,
    Zeros(u64),
    Junk(u64),
}

pub(super) struct Frames {
    rest: Range<u64>,
    /// The frame that ends where `rest` begins, if one does.
    previous: Option<Header>,
}

impl Frames {
    pub(super) fn new(rest: Range<u64>) -> Self {
        Self { rest, previous: None }
    }

    /// Goes on at `offset`, where an earlier walk has found a frame.
    pub(super) fn jump(&mut self, window: &mut Window, offset: u64) -> io::Result<()> {
        self.rest.start = offset;
        self.previous = Header::parse(window.get(offset, 4)?);
        Ok(())
    }

    pub(super) fn next(&mut self, window: &mut Window) -> io::Result<Option<Item>> {
        let Range { start, end } = self.rest;
        if start >= end {
            return Ok(None);
        }
        let head = window.get(start, 32)?;
        let (tag, previous) = (tag_len(head), self.previous.take());
        if let Some(header) = Header::parse(head)
            && (previous.is_some_and(|previous| is_alike(previous, header))
                || self.begins_a_chain(window, start)?)
        {
            self.rest.start += header.len as u64;
            self.previous = Some(header);
            let is_whole = self.rest.start <= end;
            return Ok(Some(if is_whole { Item::Frame(start, header) } else { Item::CutFrame }));
        }
        if let Some(len) = tag {
            self.rest.start += len;
            return Ok(Some(Item::Tag));
        }
        let junk = window.get(start, (end - start).min(SEARCH_STEP as u64) as usize)?;
        let may_begin_something = |byte: &u8| b"\xffITA".contains(byte);
        let len = 1 + junk[1..].iter().position(may_begin_something).unwrap_or(junk.len() - 1);
        self.rest.start += len as u64;
        let is_zeros = junk[..len].iter().all(|&byte| byte == 0);
        Ok(Some(if is_zeros { Item::Zeros(len as u64) } else { Item::Junk(len as u64) }))
    }

    fn begins_a_chain(&self, window: &mut Window, mut at: u64) -> io::Result<bool> {
        let mut previous = None;
        for _ in 0..CHAIN {
            let head = window.get(at, 32)?;
            if previous.is_some() && (at == self.rest.end || tag_len(head).is_some()) {
                break;
            }
            match Header::parse(head) {
                Some(header) if previous.is_none_or(|previous| is_alike(previous, header)) => {
                    (at, previous) = (at + header.len as u64, Some(header));
                }
                _ => return Ok(false),
            }
            // Two headers and the end of the file are a cut-off sound.
            if at > self.rest.end {
                return Ok(at - previous.map_or(0, |last| last.len as u64) > self.rest.start);
            }
        }
        Ok(true)
    }
}

fn is_alike(one: Header, other: Header) -> bool {
    (one.layer, one.sample_rate) == (other.layer, other.sample_rate)
}

/// The length of the ID3 or APE tag with which `bytes` begin.
fn tag_len(bytes: &[u8]) -> Option<u64> {
    if let Some(ape) = bytes.strip_prefix(b"APETAGEX") {
        let is_header = ape.get(15)? & 0x20 != 0;
        let items_and_footer = u32::from_le_bytes(*ape.get(4..)?.first_chunk()?);
        return Some(32 + if is_header { items_and_footer.into() } else { 0 });
    }
    if bytes.starts_with(b"TAG") { Some(128) } else { id3_len(bytes) }
}

/// What an encoder says of its stream, in a first frame that holds no sound.
#[derive(Clone, Copy, Default)]
pub(super) struct Info {
    /// The number of frames that follow.
    pub(super) count: Option<u64>,
    /// The frames of sound to drop at the start, and at the end.
    pub(super) delay: u64,
    pub(super) padding: u64,
}

impl Info {
    pub(super) fn parse(header: Header, frame: &[u8]) -> Option<Self> {
        /// Every decoder is this late.
        const DECODER_DELAY: u64 = 529;
        let number = |bytes: &[u8]| Some(u64::from(u32::from_be_bytes(*bytes.first_chunk()?)));
        if let Some(fields) = frame.get(36..)?.strip_prefix(b"VBRI") {
            let count = number(fields.get(10..)?).map(|with_this| with_this.saturating_sub(1));
            return Some(Self { count, ..Self::default() });
        }
        let (name, rest) = frame.get(header.body..)?.split_first_chunk()?;
        if name != b"Xing" && name != b"Info" {
            return None;
        }
        let flags = number(rest)?;
        let count = rest.get(4..).and_then(number).filter(|&count| flags & 1 == 1 && count > 0);
        let present = [4, 4, 100, 4].into_iter().enumerate().filter(|(n, _)| flags >> n & 1 == 1);
        let lame = rest.get(4 + present.map(|(_, len)| len).sum::<usize>()..).unwrap_or_default();
        let is_lame = [b"LAME", b"Lavf", b"Lavc"].iter().any(|name| lame.starts_with(*name));
        Some(match lame.get(20..).and_then(number).filter(|_| is_lame) {
            Some(both) => Self {
                count,
                delay: (both >> 12 & 0xfff) + DECODER_DELAY,
                padding: (both & 0xfff).saturating_sub(DECODER_DELAY),
            },
            None => Self { count, ..Self::default() },
        })
    }
}
