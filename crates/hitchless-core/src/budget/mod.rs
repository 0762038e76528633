//! The frame budget: what it is, how steps are predicted, and how a frame is shared out.

pub(crate) mod cost;
pub(crate) mod frame;
pub(crate) mod work;

use std::time::Duration;

/// What the library may spend on the engine thread in one frame.
///
/// ```
/// # let streamer = hitchless_core::Streamer::builder().build();
/// # let assets = streamer.assets();
/// // A loading screen has little else to do in its frames.
/// assets.set_budget(hitchless_core::Budget::from_millis(12.0));
/// assert_eq!(assets.budget().time().as_millis(), 12);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    time: Duration,
    bytes: u64,
}

impl Budget {
    /// No limit on time or bytes: a pump does all that can be done now.
    pub const UNLIMITED: Self = Self { time: Duration::MAX, bytes: u64::MAX };

    /// A budget of `time` a frame, with a byte cap of 4 MiB for each millisecond. Even a budget of
    /// zero lets one step through in each frame.
    pub fn new(time: Duration) -> Self {
        Self { time, bytes: (time.as_secs_f64() * 1000.0 * f64::from(4 << 20)).round() as u64 }
    }

    /// Like [`Budget::new`]. Infinity is [`Budget::UNLIMITED`]; NaN and negatives are zero.
    pub fn from_millis(millis: f64) -> Self {
        Duration::try_from_secs_f64(millis.max(0.0) / 1000.0).map_or(Self::UNLIMITED, Self::new)
    }

    /// Sets the most bytes handed to the GPU in a frame, whose copying CPU time does not show.
    #[must_use]
    pub fn with_byte_cap(self, bytes: u64) -> Self {
        Self { bytes, ..self }
    }

    /// The time for one frame.
    pub fn time(self) -> Duration {
        self.time
    }

    /// The most bytes handed to the GPU in one frame.
    pub fn byte_cap(self) -> u64 {
        self.bytes
    }
}

impl Default for Budget {
    /// 4 ms and 16 MiB.
    fn default() -> Self {
        Self::new(Duration::from_millis(4))
    }
}
