//! Ogg with Vorbis, Opus or FLAC. Each link of a chain is a part.
//!
//! Time is counted from the packets themselves. Encoders leave out the pages' granule positions or get
//! them wrong, so those only tell how much to trim at either end.

mod pages;

use std::sync::Arc;

use hitchless_core::{Error, OpenFile, Result};
use pages::{Item, Packets, Page, Pages};

use super::marks::{Mark, Marks};
use super::{Survey, unread};
use crate::cut_off;
use crate::sound::OPENING;
use crate::sound::codecs::{Headers, OggCodec};
use crate::sound::speakers;
use crate::sound::track::{Coding, Part, PartReader, Step};
use crate::sound::window::Window;

const LOST_HEADERS: &str = "a link of the Ogg has lost its headers, and is left out";

pub(super) async fn survey(survey: &mut Survey<'_>, start: u64) -> Result<Vec<Part>> {
    let mut pages = Pages(start..survey.window.file_size());
    let (mut parts, mut link) = (Vec::new(), None::<Link>);
    // The streams of one link all begin before any of them goes on.
    let (mut is_among_first_pages, mut ends_inside_a_page, mut other) = (false, false, None);
    while let Some(item) = pages.next(&mut survey.window)? {
        survey.ctx.checkpoint().await;
        let Item::Page(page) = item else {
            ends_inside_a_page |= matches!(item, Item::CutPage);
            continue;
        };
        ends_inside_a_page = false;
        let begins_a_link = page.is_first && !is_among_first_pages;
        is_among_first_pages = page.is_first;
        if begins_a_link && let Some(ended) = link.take() {
            parts.extend(ended.finish(survey, page.offset));
        }
        if page.is_first {
            match Headers::begin(&page.body) {
                Some(headers) if link.is_none() => link = Some(Link::new(page.serial, headers)),
                _ => other = other.or(stream_name(&page.body)),
            }
        }
        match &mut link {
            Some(link) if link.serial == page.serial => link.add(survey, page).await?,
            Some(link) if !link.has_ended => {}
            _ if page.is_last && other.is_none() => survey.ctx.warn(LOST_HEADERS),
            _ => {}
        }
    }
    if ends_inside_a_page && link.as_ref().is_none_or(|link| !link.has_ended) {
        return Err(cut_off("it ends inside a page"));
    }
    let has_begun = link.is_some();
    let has_lost_headers = link.as_ref().is_some_and(|link| link.has_lost_headers);
    parts.extend(link.and_then(|link| link.finish(survey, pages.0.end)));
    match (parts.is_empty(), other) {
        (true, _) if has_lost_headers => {
            return Err(Error::malformed("bad Ogg: a page of its headers is damaged"));
        }
        (true, _) if has_begun => return Err(cut_off("it ends in its headers")),
        (true, Some(name)) => return Err(unread(format_args!("an Ogg with {name}"))),
        (true, None) => return Err(Error::malformed("bad Ogg: its first page is damaged")),
        (false, Some(name)) => survey.ctx.warn(format!("a further stream, {name}, is left out")),
        (false, None) => {}
    }
    Ok(parts)
}

/// What a stream with this first packet is; `None` for a skeleton, which only describes the others.
fn stream_name(packet: &[u8]) -> Option<&'static str> {
    let known: [(&[u8], &str); 5] = [
        (b"\x01vorbis", "Vorbis"),
        (b"OpusHead", "Opus"),
        (b"\x7fFLAC", "FLAC"),
        (b"Speex", "Speex"),
        (b"\x80theora", "Theora video"),
    ];
    let name = known.iter().find(|(magic, _)| packet.starts_with(magic)).map(|(_, name)| *name);
    (!packet.starts_with(b"fishead")).then(|| name.unwrap_or("an unknown codec"))
}

/// The survey of one stream.
struct Link {
    serial: u32,
    headers: Headers,
    /// There is one once the headers are whole.
    codec: Option<Box<dyn OggCodec>>,
    packets: Packets,
    marks: Marks,
    /// The frames in its packets so far.
    counted: i64,
    /// How far the granule positions are ahead of `counted`, as the first of them shows.
    lead: Option<i64>,
    /// The count at which the sound ends, were the latest page the last.
    end: i64,
    has_ended: bool,
    has_lost_headers: bool,
}

impl Link {
    fn new(serial: u32, headers: Headers) -> Self {
        Self {
            serial,
            headers,
            codec: None,
            packets: Packets::default(),
            marks: Marks::default(),
            counted: 0,
            lead: None,
            end: 0,
            has_ended: false,
            has_lost_headers: false,
        }
    }

    async fn add(&mut self, survey: &mut Survey<'_>, page: Page) -> Result<()> {
        let Page { offset, granule, is_last, .. } = page;
        if self.packets.feed(page) {
            self.has_lost_headers |= self.codec.is_none();
            survey.ctx.warn("damaged or missing pages of the Ogg are left out");
        }
        if self.has_lost_headers {
            self.packets = Packets::default();
            return Ok(());
        }
        let before = self.counted;
        let mut has_built_codec = false;
        while let Some(packet) = self.packets.next() {
            let Some(codec) = &mut self.codec else {
                if self.headers.add(packet.bytes) {
                    survey.ctx.indivisible(OPENING).await;
                    (self.codec, has_built_codec) = (Some(self.headers.codec()?), true);
                }
                continue;
            };
            let Some(frames) = codec.frames_in(packet.bytes) else { continue };
            // Sound should begin on a page of its own. Where it does not, the headers are passed over.
            if let Some(offset) = packet.entry.or(has_built_codec.then_some(offset)) {
                let lost = if codec.loses_first_packet() { frames } else { 0 };
                self.marks.offer(Mark { frame: self.counted + lost, offset });
            }
            self.counted += frames;
        }
        self.has_ended |= is_last;
        if self.counted > before {
            self.end = self.counted;
            if let Some(granule) = granule {
                // On a page that is both first and last, a short position trims the end.
                let lead = granule - self.counted;
                let lead = *self.lead.get_or_insert(if is_last { lead.max(0) } else { lead });
                self.end = (granule - lead).clamp(before, self.counted);
            }
        }
        Ok(())
    }

    /// `None` if the headers never became whole.
    fn finish(self, survey: &mut Survey<'_>, end_offset: u64) -> Option<Part> {
        if self.has_lost_headers {
            survey.ctx.warn(LOST_HEADERS);
        } else if !self.has_ended {
            survey.ctx.warn("the Ogg has no intact end mark, so it may be cut off");
        }
        let codec = self.codec?;
        let skipped = codec.delay() + (-self.lead.unwrap_or(0)).max(0);
        let Self { serial, headers, marks, .. } = self;
        Some(Part {
            sample_rate: codec.sample_rate(),
            channels: codec.channels(),
            speakers: speakers::usual(codec.channels()),
            frames: (self.end - skipped).max(0) as u64,
            coding: Box::new(Arc::new(Stream { serial, headers, marks, skipped, end_offset })),
        })
    }
}

struct Stream {
    serial: u32,
    headers: Headers,
    marks: Marks,
    /// The frames before frame 0.
    skipped: i64,
    end_offset: u64,
}

impl Coding for Arc<Stream> {
    fn open(&self, file: Arc<dyn OpenFile>) -> Result<Box<dyn PartReader>> {
        Ok(Box::new(Reader {
            stream: self.clone(),
            window: Window::new(file),
            pages: Pages(0..self.end_offset),
            packets: Packets::default(),
            codec: self.headers.codec()?,
        }))
    }
}

struct Reader {
    stream: Arc<Stream>,
    window: Window,
    pages: Pages,
    packets: Packets,
    codec: Box<dyn OggCodec>,
}

impl PartReader for Reader {
    fn seek(&mut self, frame: u64) -> Result<i64> {
        let Stream { marks, skipped, .. } = &*self.stream;
        let mark = marks.before(frame as i64 + skipped - self.codec.run_up());
        (self.pages.0.start, self.packets) = (mark.offset, Packets::default());
        self.codec.reset();
        Ok(mark.frame - skipped)
    }

    fn next(&mut self, samples: &mut Vec<f32>) -> Result<Step> {
        samples.clear();
        if let Some(packet) = self.packets.next() {
            return Ok(self.codec.decode(packet.bytes, samples));
        }
        match self.pages.next(&mut self.window)? {
            Some(Item::Page(page)) if page.serial == self.stream.serial => {
                self.packets.feed(page);
            }
            Some(_) => {}
            None => return Ok(Step::End),
        }
        Ok(Step::Sound)
    }
}
