//! Finds the intact pages of an Ogg, and joins one stream's pages into packets.

use std::io;
use std::ops::Range;

use symphonia::core::checksum::Crc32;
use symphonia::core::io::Monitor;

use crate::sound::window::Window;

const HEADER: usize = 27;
/// How many bytes one step searches for a page.
const SEARCH_STEP: usize = 4096;

/// A page whose checksum is right.
#[derive(Default)]
pub(super) struct Page {
    pub(super) offset: u64,
    pub(super) serial: u32,
    pub(super) sequence: u32,
    /// The stream's time at the end of the last packet that ends here, if the page gives it.
    pub(super) granule: Option<i64>,
    pub(super) is_first: bool,
    pub(super) is_last: bool,
    is_continued: bool,
    /// The length of each segment. One of 255 does not end its packet.
    lacing: Vec<u8>,
    pub(super) body: Vec<u8>,
}

/// What lies at a place in the file.
pub(super) enum Item {
    Page(Page),
    /// What begins as a page does, but is longer than the rest of the file.
    CutPage,
    Junk,
}

/// The bytes that are yet to be walked.
pub(super) struct Pages(pub(super) Range<u64>);

impl Pages {
    pub(super) fn next(&mut self, window: &mut Window) -> io::Result<Option<Item>> {
        let offset = self.0.start;
        if self.0.is_empty() {
            return Ok(None);
        }
        let mut item = Item::Junk;
        let head = window.get(offset, HEADER + 255)?;
        if crate::has_signature(head, b"OggS\0") {
            let segments = head.get(HEADER - 1).map_or(0, |&count| usize::from(count));
            let lacing = head.iter().skip(HEADER).take(segments);
            let len = HEADER + segments + lacing.map(|&len| usize::from(len)).sum::<usize>();
            let bytes = window.get(offset, len)?;
            if bytes.len() < len {
                item = Item::CutPage;
            } else if let Some(page) = Page::check(offset, bytes) {
                self.0.start += len as u64;
                return Ok(Some(Item::Page(page)));
            }
        }
        let rest = window.get(offset + 1, SEARCH_STEP)?;
        let begins_a_page = |at: &usize| crate::has_signature(&rest[*at..], b"OggS");
        self.0.start += 1 + (0..rest.len()).find(begins_a_page).unwrap_or(rest.len()) as u64;
        Ok(Some(item))
    }
}

impl Page {
    fn check(offset: u64, bytes: &[u8]) -> Option<Self> {
        let word = |at: usize| bytes[at..].first_chunk().copied().map(u32::from_le_bytes);
        let mut checksum = Crc32::new(0);
        for part in [&bytes[..22], &[0; 4], &bytes[26..]] {
            checksum.process_buf_bytes(part);
        }
        if checksum.crc() != word(22)? {
            return None;
        }
        let (lacing, body) = bytes[HEADER..].split_at(bytes[HEADER - 1].into());
        let granule = i64::from_le_bytes(*bytes[6..].first_chunk()?);
        Some(Self {
            offset,
            serial: word(14)?,
            sequence: word(18)?,
            // -1 stands for none. The upper bound keeps sums of times from overflowing.
            granule: (0..1 << 61).contains(&granule).then_some(granule),
            is_continued: bytes[5] & 1 != 0,
            is_first: bytes[5] & 2 != 0,
            is_last: bytes[5] & 4 != 0,
            lacing: lacing.into(),
            body: body.into(),
        })
    }
}

/// The packets of one stream. One that has lost a part is left out.
#[derive(Default)]
pub(super) struct Packets {
    page: Page,
    next_sequence: Option<u32>,
    /// How many segments and bytes of the page are used.
    segments: usize,
    bytes: usize,
    packet: Vec<u8>,
    /// The offset of the page on which `packet` begins, and whether it is the first to begin there.
    /// `None` if its beginning is lost, or if it is yet to begin.
    origin: Option<(u64, bool)>,
    is_between_packets: bool,
    has_begun_a_packet: bool,
}

/// A whole packet.
pub(super) struct Packet<'a> {
    pub(super) bytes: &'a [u8],
    /// The offset from which a new [`Packets`] would give this packet first, if there is one.
    pub(super) entry: Option<u64>,
}

impl Packets {
    /// Takes the stream's next page. Returns whether pages are missing before it.
    pub(super) fn feed(&mut self, page: Page) -> bool {
        let is_after_gap = self.next_sequence.is_some_and(|next| next != page.sequence);
        if is_after_gap || !page.is_continued || self.is_between_packets {
            self.origin = None;
        }
        self.is_between_packets = !page.is_continued;
        self.next_sequence = Some(page.sequence.wrapping_add(1));
        (self.page, self.segments, self.bytes, self.has_begun_a_packet) = (page, 0, 0, false);
        is_after_gap
    }

    /// The next packet that ends on the page.
    pub(super) fn next(&mut self) -> Option<Packet<'_>> {
        loop {
            let len = usize::from(*self.page.lacing.get(self.segments)?);
            if self.is_between_packets {
                self.packet.clear();
                self.origin = Some((self.page.offset, !self.has_begun_a_packet));
                self.has_begun_a_packet = true;
            }
            if self.origin.is_some() {
                self.packet.extend_from_slice(&self.page.body[self.bytes..][..len]);
            }
            (self.segments, self.bytes) = (self.segments + 1, self.bytes + len);
            self.is_between_packets = len < 255;
            if let Some((offset, is_first)) = self.origin.take_if(|_| len < 255) {
                return Some(Packet { bytes: &self.packet, entry: is_first.then_some(offset) });
            }
        }
    }
}
