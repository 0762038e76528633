//! Learns what a kind of step costs, so that it can be predicted before it starts.

use std::time::Duration;

/// A pessimistic running estimate: it jumps to a worse sample at once and comes down gradually.
#[derive(Clone, Copy)]
struct Estimate(f64);

impl Estimate {
    fn observe(&mut self, sample: f64) {
        // A sample far below the estimate means that the estimate came from an outlier, such as
        // the thread being descheduled, which should not slow many frames.
        let rate = if sample * 16.0 < self.0 { 0.5 } else { 0.1 };
        self.0 = sample.max(self.0 + (sample - self.0) * rate);
    }
}

/// The cost of one kind of step: a fixed part and a part for each byte.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    fixed_ns: Estimate,
    ns_per_byte: Estimate,
    /// The steps since the clock last moved during one, and their bytes.
    unseen: (u64, u64),
}

/// A step on no more than this many bytes is taken to show the fixed cost.
const NEGLIGIBLE_BYTES: u64 = 4096;

impl Default for Cost {
    /// Slow enough that the first slices are small on any device.
    fn default() -> Self {
        Self { fixed_ns: Estimate(20_000.0), ns_per_byte: Estimate(8.0), unseen: (0, 0) }
    }
}

impl Cost {
    /// For steps that are usually, but not always, independent of the bytes.
    pub(crate) fn mostly_fixed() -> Self {
        Self::starting_at(0.0)
    }

    pub(crate) fn starting_at(ns_per_byte: f64) -> Self {
        Self { ns_per_byte: Estimate(ns_per_byte), ..Self::default() }
    }

    pub(crate) fn predict(&self, bytes: u64) -> Duration {
        Duration::from_nanos((self.fixed_ns.0 + self.ns_per_byte.0 * bytes as f64) as u64)
    }

    /// How many bytes a step can take on in about `time`. The fixed part does not shrink a step:
    /// smaller steps would only pay it more often.
    pub(crate) fn bytes_in(&self, time: Duration) -> u64 {
        (time.as_nanos() as f64 / self.ns_per_byte.0.max(1e-3)) as u64
    }

    /// A browser's clock ticks only every 0.1 to 1 ms. Steps that it does not see share the time of
    /// the next one that it does, or count as free after many in a row.
    pub(crate) fn observe(&mut self, bytes: u64, took: Duration) {
        let (steps, bytes) = (self.unseen.0 + 1, self.unseen.1 + bytes);
        self.unseen = if took.is_zero() && steps < 16 { (steps, bytes) } else { (0, 0) };
        if self.unseen.0 > 0 {
            return;
        }
        let (ns, bytes) = (took.as_nanos() as f64 / steps as f64, bytes / steps);
        if bytes <= NEGLIGIBLE_BYTES {
            return self.fixed_ns.observe(ns);
        }
        // No step is quicker than its fixed part.
        self.fixed_ns.0 = self.fixed_ns.0.min(ns / 2.0);
        self.ns_per_byte.observe((ns - self.fixed_ns.0) / bytes as f64);
    }
}

#[test]
fn a_coarse_clock_makes_steps_no_larger_than_a_fine_one() {
    let bytes_in_a_frame = |tick_us: u64| {
        let mut cost = Cost::default();
        let reading = |step: u64| Duration::from_micros(step * 100 / tick_us * tick_us);
        (0..508).for_each(|step| cost.observe(100_000, reading(step + 1) - reading(step)));
        cost.bytes_in(Duration::from_millis(4)) as f64
    };
    let ratio = bytes_in_a_frame(1000) / bytes_in_a_frame(1);
    assert!((0.8..1.05).contains(&ratio), "{ratio}");
}
