//! A sound file as the demuxers are to see it: with the marks of its writers smoothed over.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use hitchless_core::{Error, ErrorKind, OpenFile, Result};
use symphonia::core::checksum::Crc32;
use symphonia::core::io::{MediaSource, Monitor};

use crate::cut_off;

pub(super) struct SoundFile {
    file: Arc<dyn OpenFile>,
    /// Without an ID3v1 tag at its end.
    size: u64,
    /// Its first bytes, mended.
    head: Vec<u8>,
    position: u64,
    /// Whether it is an Ogg whose last page is damaged, or does not say that it is the last.
    pub(super) is_open_ended: bool,
    /// In an Ogg of one stream, the timestamp at which its last page ends.
    pub(super) last_granule: Option<i64>,
}

fn find(bytes: &[u8], magic: &[u8]) -> Option<usize> {
    bytes.windows(magic.len()).rposition(|window| window == magic)
}

impl SoundFile {
    pub(super) fn new(file: Arc<dyn OpenFile>) -> Result<Self> {
        const LONGEST_PAGE: u64 = 27 + 255 + 255 * 255;
        const SERIAL: std::ops::Range<usize> = 14..18;
        let mut size = file.size();
        let (mut head, mut tail) =
            (vec![0; size.min(4096) as usize], vec![0; size.min(LONGEST_PAGE) as usize]);
        file.read_at(0, &mut head)?;
        file.read_at(size - tail.len() as u64, &mut tail)?;
        let begins_as = |magic: &&[u8]| magic.iter().zip(&head).all(|(a, b)| a == b);
        if size < 40 && [&b"RIFF"[..], b"OggS", b"fLaC", b"ID3", b"\xff"].iter().any(begins_as) {
            return Err(cut_off("it ends in its header"));
        }
        let (mut is_open_ended, mut last_granule) = (false, None);
        if head.starts_with(b"RIFF") {
            mend_wav_sizes(&mut head, size);
        } else if head.starts_with(b"OggS") {
            if find(&head, b"OpusHead").is_some() {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "this is Opus; of Ogg, only Vorbis is read",
                ));
            }
            let page = &tail[find(&tail, b"OggS\0").unwrap_or(tail.len())..];
            let segments = page.get(26).and_then(|&count| page.get(27..27 + usize::from(count)));
            let len =
                segments.map(|all| 27 + all.iter().map(|&len| 1 + usize::from(len)).sum::<usize>());
            if !page.is_empty() && len.is_none_or(|len| len > page.len()) {
                return Err(cut_off("it ends inside a page"));
            }
            is_open_ended = len.is_some_and(|len| page[5] & 4 == 0 || !is_intact(&page[..len]));
            if !is_open_ended && page.get(SERIAL) == head.get(SERIAL) {
                last_granule = page[6..].first_chunk().copied().map(i64::from_le_bytes);
            }
        } else if tail.last_chunk::<128>().is_some_and(|tag| tag.starts_with(b"TAG")) {
            size -= 128;
        }
        Ok(Self { file, size, head, position: 0, is_open_ended, last_granule })
    }
}

/// Whether an Ogg page has its checksum.
fn is_intact(page: &[u8]) -> bool {
    let mut checksum = Crc32::new(0);
    [&page[..22], &[0; 4], &page[26..]].iter().for_each(|part| checksum.process_buf_bytes(part));
    checksum.crc().to_le_bytes() == page[22..26]
}

/// A writer that cannot go back leaves 0 or a huge number where the sizes belong.
fn mend_wav_sizes(head: &mut [u8], size: u64) {
    let mut at = 12;
    while let Some((name, len)) =
        head.get(at..).and_then(|rest| Some((rest.get(..4)?, rest.get(4..)?.first_chunk()?)))
    {
        let (len, rest) = (u32::from_le_bytes(*len), size - at as u64 - 8);
        if name != b"data" {
            at = at.saturating_add(8).saturating_add(len as usize).saturating_add(len as usize % 2);
            continue;
        }
        let says_it_is_whole = head[4..8] == ((size - 8) as u32).to_le_bytes();
        if (len == 0 && !says_it_is_whole) || (len >= 0x7fff_0000 && u64::from(len) > rest) {
            head[4..8].copy_from_slice(&((size - 8) as u32).to_le_bytes());
            head[at + 4..at + 8].copy_from_slice(&(rest as u32).to_le_bytes());
        }
        return;
    }
}

impl Read for SoundFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.size.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        self.file.read_at(self.position, &mut buffer[..len])?;
        let mended = self.head.iter().skip(self.position.min(4096) as usize);
        buffer[..len].iter_mut().zip(mended).for_each(|(byte, mended)| *byte = *mended);
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for SoundFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::End(offset) => self.size.saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}

impl MediaSource for SoundFile {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.size)
    }
}
