//! Walks the segments of a JPEG, for what the decoder does not tell.

use hitchless_core::LoadContext;

/// Bytes between checkpoints.
const STRETCH: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Outline {
    /// The offset of the end mark.
    pub(super) end: Option<usize>,
    /// For each component, its id and a bit for each coefficient whose last scan is yet to come.
    missing: Vec<(u8, u64)>,
    is_progressive: bool,
    /// Whether EXIF says to turn or mirror the picture.
    pub(super) is_turned: bool,
}

impl Outline {
    pub(super) async fn of(ctx: &LoadContext, bytes: &[u8]) -> Self {
        let (mut outline, mut at, mut next_checkpoint) = (Self::default(), 2, STRETCH);
        while let Some(rest) = bytes.get(at..).filter(|rest| !rest.is_empty()) {
            let rest = &rest[..rest.len().min(STRETCH)];
            at += memchr::memchr(0xff, rest).unwrap_or(rest.len());
            at += match bytes[at..] {
                [0xff, 0xd9, ..] => return Self { end: Some(at), ..outline },
                [0xff, kind @ (0xc0..=0xcf | 0xda..=0xfe), high, low, ref rest @ ..] => {
                    let len = usize::from(u16::from_be_bytes([high, low]));
                    outline.note(kind, &rest[..rest.len().min(len.saturating_sub(2))]);
                    2 + len
                }
                _ => 1,
            };
            if at >= next_checkpoint {
                next_checkpoint = at + STRETCH;
                ctx.checkpoint().await;
            }
        }
        outline
    }

    /// Whether every coefficient has had its last scan.
    pub(super) fn has_all_scans(&self) -> bool {
        self.missing.iter().all(|&(_, coefficients)| coefficients == 0)
    }

    fn note(&mut self, kind: u8, segment: &[u8]) {
        match (kind, segment) {
            (0xc0..=0xc2, [_, _, _, _, _, _, components @ ..]) => {
                self.is_progressive = kind == 0xc2;
                self.missing = components.chunks(3).take(4).map(|it| (it[0], u64::MAX)).collect();
            }
            (0xda, [_, components @ .., first, last, bits]) => {
                let band = (*first..=*last.min(&63)).fold(0, |band, index| band | 1 << index);
                let done = match self.is_progressive {
                    true if bits & 15 != 0 => 0,
                    true => band,
                    false => u64::MAX,
                };
                // Some writers give every component one id.
                let has_all = components.len() == 2 * self.missing.len();
                for (id, missing) in &mut self.missing {
                    if has_all || components.iter().step_by(2).any(|named| named == id) {
                        *missing &= !done;
                    }
                }
            }
            (0xe1, [b'E', b'x', b'i', b'f', 0, _, exif @ ..]) => {
                self.is_turned |= crate::picture::ifd::is_turned(exif);
            }
            _ => {}
        }
    }
}
