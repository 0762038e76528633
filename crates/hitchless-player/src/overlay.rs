//! The graphs of frame times and GPU memory, the library's figures, and the latest errors.

use std::collections::VecDeque;
use std::time::Duration;

use egui::{Align2, Color32, FontId, Painter, Rect, pos2, vec2};
use hitchless::{Overrun, Stats};

use crate::render::LEVEL_COLORS;

const FRAMES_SHOWN: usize = 160;
pub(crate) const BACKDROP: Color32 = Color32::from_black_alpha(190);
const NOTICE_TIME: Duration = Duration::from_secs(8);

/// What one frame took.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FrameTime {
    /// From its start to that of the next.
    pub whole: Duration,
    /// In the library's pump, by the wall clock.
    pub pump: Duration,
}

#[derive(Default)]
pub(crate) struct Overlay {
    pub(crate) is_open: bool,
    pub(crate) frames: VecDeque<FrameTime>,
    /// In each of those frames.
    gpu_bytes: VecDeque<u64>,
    overruns: VecDeque<String>,
    /// Each with when it was last given.
    notices: Vec<(String, Duration)>,
}

fn push_keeping<T>(list: &mut VecDeque<T>, item: T, most: usize) {
    list.push_back(item);
    list.drain(..list.len().saturating_sub(most));
}

fn millis(time: Duration) -> f32 {
    time.as_secs_f32() * 1000.0
}

impl Overlay {
    pub(crate) fn note_frame(
        &mut self,
        time: FrameTime,
        gpu_bytes: u64,
        overrun: Option<&Overrun>,
    ) {
        push_keeping(&mut self.frames, time, FRAMES_SHOWN);
        push_keeping(&mut self.gpu_bytes, gpu_bytes, FRAMES_SHOWN);
        if let Some(Overrun { asset, step, actual, .. }) = overrun {
            let name = asset
                .split('#')
                .next()
                .and_then(|file| file.rsplit('/').next())
                .unwrap_or_default();
            push_keeping(
                &mut self.overruns,
                format!("{:5.1} ms {step:?} {name}", millis(*actual)),
                3,
            );
        }
    }

    /// False if the same is being shown already, perhaps without what has asked for the file.
    pub(crate) fn note_error(&mut self, text: &str, now: Duration) -> bool {
        let fault = |text: &str| text.split(" (asked for by ").next().map(String::from);
        let known = self
            .notices
            .iter_mut()
            .find(|(old, _)| fault(old) == fault(text))
            .map(|(_, at)| *at = now);
        self.notices.extend(known.is_none().then(|| (text.to_owned(), now)));
        known.is_none()
    }

    /// Starts the time of each error anew.
    pub(crate) fn keep_errors(&mut self, now: Duration) {
        self.notices.iter_mut().for_each(|(_, at)| *at = now);
    }

    pub(crate) fn clear_errors(&mut self) {
        self.notices.clear();
    }

    pub(crate) fn draw(&mut self, ui: &egui::Ui, stats: &Stats, is_async: bool, now: Duration) {
        let (painter, screen, font) =
            (ui.painter(), ui.ctx().content_rect(), FontId::monospace(15.0));
        self.notices.retain(|(_, at)| now.saturating_sub(*at) < NOTICE_TIME);
        if !self.notices.is_empty() {
            let lines: Vec<_> =
                self.notices.iter().take(6).map(|(text, _)| text.as_str()).collect();
            let text =
                painter.layout(lines.join("\n"), font, Color32::LIGHT_RED, screen.width() - 32.0);
            let rect = Align2::LEFT_BOTTOM
                .anchor_size(screen.left_bottom() + vec2(16.0, -16.0), text.size());
            painter.rect_filled(rect.expand(8.0), 4.0, BACKDROP);
            painter.galley(rect.min, text, Color32::WHITE);
        }
        if self.is_open {
            self.draw_frame_times(painter, stats, is_async);
            self.draw_memory(painter, stats);
        }
    }

    fn draw_frame_times(&self, painter: &Painter, stats: &Stats, is_async: bool) {
        let worst = |of: fn(&FrameTime) -> Duration| {
            millis(self.frames.iter().map(of).max().unwrap_or_default())
        };
        let mut lines = vec![
            format!(
                "worst frame {:.0} ms, pump {:.1} ms",
                worst(|it| it.whole),
                worst(|it| it.pump)
            ),
            format!(
                "assets {}, jobs {}, workers {}",
                stats.pending, stats.queued_jobs, stats.busy_workers
            ),
            format!("F2: async loading is {}", if is_async { "on" } else { "OFF" }),
        ];
        lines.extend(self.overruns.iter().cloned());
        let graph = draw_panel(painter, 0, &lines);
        let full_height = worst(|it| it.whole).clamp(50.0, 250.0);
        let shares = |of: fn(&FrameTime) -> Duration| {
            self.frames.iter().map(move |frame| millis(of(frame)) / full_height)
        };
        draw_bars(painter, graph, shares(|it| it.whole), Color32::from_rgb(90, 170, 220));
        draw_bars(painter, graph, shares(|it| it.pump), Color32::from_rgb(255, 190, 60));
    }

    fn draw_memory(&self, painter: &Painter, stats: &Stats) {
        let mib = |bytes: u64| bytes as f32 / (1 << 20) as f32;
        let budget = stats.gpu_budget.map(|bytes| format!(" of {:.0}", mib(bytes)));
        let lines = [
            format!("GPU {:.1}{} MiB", mib(stats.gpu_bytes), budget.unwrap_or_default()),
            format!("peak {:.1}, blurred assets {}", mib(stats.peak_gpu_bytes), stats.blurred),
            format!(
                "cache {:.0}, coming {:.0}",
                mib(stats.cached_bytes),
                mib(stats.in_flight_bytes)
            ),
            "F3: tint by resident level".into(),
        ];
        let graph = draw_panel(painter, 1, &lines);
        let most = self.gpu_bytes.iter().copied().chain(stats.gpu_budget).max();
        let full_height = 1.1 * mib(most.unwrap_or_default()).max(1.0);
        let shares = self.gpu_bytes.iter().map(|&bytes| mib(bytes) / full_height);
        draw_bars(painter, graph, shares, Color32::from_rgb(110, 200, 130));
        if let Some(budget) = stats.gpu_budget {
            let y = graph.bottom() - graph.height() * mib(budget) / full_height;
            painter.hline(graph.x_range(), y, (2.0, Color32::LIGHT_RED));
        }
    }
}

/// Draws the panel of this index from the left, and returns the place of its graph.
fn draw_panel(painter: &Painter, index: u8, lines: &[String]) -> Rect {
    let text = painter.layout(lines.join("\n"), FontId::monospace(15.0), Color32::WHITE, 320.0);
    let graph = Rect::from_min_size(pos2(20.0 + 344.0 * f32::from(index), 20.0), vec2(320.0, 70.0));
    let whole = graph.with_max_y(graph.bottom() + 6.0 + text.size().y);
    painter.rect_filled(whole.expand(8.0), 6.0, BACKDROP);
    painter.galley(graph.left_bottom() + vec2(0.0, 6.0), text, Color32::WHITE);
    graph
}

/// One bar for each frame, with this share of the graph's height.
fn draw_bars(painter: &Painter, graph: Rect, shares: impl Iterator<Item = f32>, color: Color32) {
    for (index, share) in shares.enumerate() {
        let foot = graph.left_bottom() + vec2(2.0 * index as f32, 0.0);
        let size = vec2(2.0, graph.height() * share.min(1.0));
        painter.rect_filled(Align2::LEFT_BOTTOM.anchor_size(foot, size), 0.0, color);
    }
}

/// Says which tint stands for which level.
pub(crate) fn draw_legend(ui: &egui::Ui) {
    let (painter, font) = (ui.painter(), FontId::monospace(15.0));
    let start = ui.ctx().content_rect().left_center() + vec2(12.0, -90.0);
    for (level, [r, g, b]) in LEVEL_COLORS.into_iter().enumerate() {
        let row = Rect::from_min_size(start + vec2(0.0, 30.0 * level as f32), vec2(100.0, 28.0));
        let label =
            format!("level {level}{}", if level + 1 < LEVEL_COLORS.len() { "" } else { "+" });
        painter.rect_filled(row, 4.0, Color32::from_rgb(r, g, b));
        painter.text(row.center(), Align2::CENTER_CENTER, label, font.clone(), Color32::BLACK);
    }
}
