//! Learns when in a frame the engine thread leaves its core idle.
//!
//! The game's own work may come before its pump or after it. So the idle time is taken to begin
//! that much after one pump, and to end that much before the next is due. A game that works for half
//! of its frame leaves none.

use std::ops::Range;
use std::time::Duration;

use crate::base::clock::{Clock, SystemClock, nanos};
use crate::base::sync::{AtomicU64, Relaxed};

/// For the last stretch to end in, before the engine thread wakes.
const MARGIN: Duration = Duration::from_micros(700);
/// With no pump for this long, the game is taken to have no frames to protect.
const LAPSE: Duration = Duration::from_millis(100);
/// A prediction is the worst of this many frames.
const FRAMES_REMEMBERED: usize = 3;

/// The next idle time, in nanoseconds by the system's clock, which is the one that schedules threads.
pub(crate) struct Pace {
    clock: SystemClock,
    idle_from: AtomicU64,
    idle_until: AtomicU64,
    /// From then on the core is idle whatever the other two say.
    lapses_at: AtomicU64,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            clock: SystemClock::new(),
            idle_from: AtomicU64::new(0),
            idle_until: AtomicU64::new(0),
            lapses_at: AtomicU64::new(0),
        }
    }
}

impl Pace {
    pub(super) fn now(&self) -> Duration {
        self.clock.now()
    }

    /// Whether work of this length, begun now, would end before the engine thread needs its core.
    pub(super) fn has_room_for(&self, stretch: Duration) -> bool {
        let now = nanos(self.now());
        now >= self.lapses_at.load(Relaxed)
            || (now >= self.idle_from.load(Relaxed)
                && now.saturating_add(nanos(stretch)) < self.idle_until.load(Relaxed))
    }

    /// Unless a pump brings it forward, and then wakes whoever waits.
    pub(super) fn time_to_next_room(&self) -> Duration {
        let now = nanos(self.now());
        let moments = [self.idle_from.load(Relaxed), self.lapses_at.load(Relaxed)];
        let next = moments.into_iter().filter(|&moment| moment > now).min();
        next.map_or(LAPSE, |moment| Duration::from_nanos(moment - now))
    }

    /// The engine thread waits for a load, and has no frame to keep.
    pub(crate) fn note_blocked(&self) {
        self.lapses_at.store(0, Relaxed);
    }

    /// The engine thread needs its core until further notice. Returns the time.
    pub(crate) fn note_busy(&self) -> Duration {
        let now = self.now();
        self.idle_until.store(0, Relaxed);
        self.lapses_at.store(nanos(now + LAPSE), Relaxed);
        now
    }
}

/// The engine thread's record of its last frames.
#[derive(Default)]
pub(crate) struct FrameHistory {
    pump_began: Duration,
    /// From the start of one pump to that of the next.
    periods: [Duration; FRAMES_REMEMBERED],
    /// The thread's CPU time between two pumps, which is measured only while there are jobs.
    game_work: [Option<Duration>; FRAMES_REMEMBERED],
    cpu_after_pump: Option<Duration>,
}

impl FrameHistory {
    pub(crate) fn begin_pump(&mut self, pace: &Pace) {
        let now = pace.note_busy();
        self.periods.rotate_right(1);
        self.periods[0] = now.saturating_sub(std::mem::replace(&mut self.pump_began, now));
        let before = self.cpu_after_pump.take();
        self.game_work.rotate_right(1);
        self.game_work[0] = before.and_then(|before| thread_cpu_time()?.checked_sub(before));
    }

    /// Predicts the idle time before the next pump. True if there is any.
    pub(crate) fn end_pump(&mut self, pace: &Pace) -> bool {
        self.cpu_after_pump = thread_cpu_time();
        let Some(idle) = self.idle_time(pace.now()) else { return false };
        pace.idle_from.store(nanos(idle.start), Relaxed);
        pace.idle_until.store(nanos(idle.end), Relaxed);
        true
    }

    fn idle_time(&self, pump_ended: Duration) -> Option<Range<Duration>> {
        let game_work = self.game_work.into_iter().flatten().max()?;
        let period = self.periods.into_iter().filter(|period| !period.is_zero()).min()?;
        let from = pump_ended + game_work;
        let until = (self.pump_began + period).saturating_sub(game_work + MARGIN);
        (from + MARGIN < until).then_some(from..until)
    }
}

fn thread_cpu_time() -> Option<Duration> {
    #[cfg(any(unix, windows))]
    return cpu_time::ThreadTime::try_now().ok().map(|time| time.as_duration());
    #[cfg(not(any(unix, windows)))]
    None
}

#[test]
fn the_idle_time_keeps_clear_of_the_game_s_worst_recent_frame() {
    let ms = Duration::from_millis;
    let idle_time = |game_work: [Option<u64>; 3]| {
        let (periods, game_work) = ([ms(30), ms(16), ms(17)], game_work.map(|work| work.map(ms)));
        FrameHistory { pump_began: ms(100), periods, game_work, cpu_after_pump: None }
            .idle_time(ms(104))
    };
    assert_eq!(idle_time([Some(1), Some(2), None]), Some(ms(106)..ms(114) - MARGIN));
    assert_eq!(idle_time([Some(1), Some(1), Some(10)]), None);
    assert_eq!(idle_time([None; 3]), None);
}
