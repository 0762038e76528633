//! The places from which a part can be decoded, for formats that have no index of their own.

/// The least number of frames from one mark to the next.
const SPACING: i64 = 8192;

#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    /// The frame at which the samples begin when decoding starts here, the encoder's delay included.
    pub(super) frame: i64,
    pub(super) offset: u64,
}

/// In the order of the file.
#[derive(Default)]
pub(super) struct Marks(Vec<Mark>);

impl Marks {
    /// Keeps `mark` unless it is close to the last.
    pub(super) fn offer(&mut self, mark: Mark) {
        if self.0.last().is_none_or(|last| mark.frame - last.frame >= SPACING) {
            self.0.push(mark);
        }
    }

    /// The last mark that is not after `frame`, or else the first.
    pub(super) fn before(&self, frame: i64) -> Mark {
        let index = self.0.partition_point(|mark| mark.frame <= frame).saturating_sub(1);
        self.0.get(index).copied().unwrap_or_default()
    }
}
