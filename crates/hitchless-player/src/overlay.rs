//! The frame-time graph, the library's figures, and the latest errors.

use std::collections::VecDeque;
use std::time::Duration;

use egui::{Align2, Color32, FontId, Rect, pos2, vec2};
use hitchless::{Overrun, Stats};

const FRAMES_SHOWN: usize = 160;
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
    pub(crate) fn note_frame(&mut self, time: FrameTime, overrun: Option<&Overrun>) {
        push_keeping(&mut self.frames, time, FRAMES_SHOWN);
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

    /// False if the same is being shown already.
    pub(crate) fn note_error(&mut self, text: &str, now: Duration) -> bool {
        let known = self.notices.iter_mut().find(|(old, _)| old == text).map(|(_, at)| *at = now);
        self.notices.extend(known.is_none().then(|| (text.to_owned(), now)));
        known.is_none()
    }

    pub(crate) fn draw(&mut self, ui: &egui::Ui, stats: &Stats, is_async: bool, now: Duration) {
        let (painter, screen, font) =
            (ui.painter(), ui.ctx().content_rect(), FontId::monospace(15.0));
        let backdrop = Color32::from_black_alpha(190);
        self.notices.retain(|(_, at)| now.saturating_sub(*at) < NOTICE_TIME);
        if !self.notices.is_empty() {
            let lines: Vec<_> =
                self.notices.iter().take(6).map(|(text, _)| text.as_str()).collect();
            let text = painter.layout(
                lines.join("\n"),
                font.clone(),
                Color32::LIGHT_RED,
                screen.width() - 32.0,
            );
            let rect = Align2::LEFT_BOTTOM
                .anchor_size(screen.left_bottom() + vec2(16.0, -16.0), text.size());
            painter.rect_filled(rect.expand(8.0), 4.0, backdrop);
            painter.galley(rect.min, text, Color32::WHITE);
        }
        if !self.is_open {
            return;
        }

        let worst = |of: fn(&FrameTime) -> Duration| {
            millis(self.frames.iter().map(of).max().unwrap_or_default())
        };
        let mib = |bytes: u64| bytes >> 20;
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
            format!(
                "MiB: GPU {}, cache {}, coming {}",
                mib(stats.gpu_bytes),
                mib(stats.cached_bytes),
                mib(stats.in_flight_bytes)
            ),
            format!("F2: async loading is {}", if is_async { "on" } else { "OFF" }),
        ];
        lines.extend(self.overruns.iter().cloned());
        let text = painter.layout(lines.join("\n"), font, Color32::WHITE, 320.0);
        let graph = Rect::from_min_size(pos2(20.0, 20.0), vec2(320.0, 70.0));
        painter.rect_filled(
            graph.with_max_y(graph.bottom() + 6.0 + text.size().y).expand(8.0),
            6.0,
            backdrop,
        );
        let full_height = worst(|it| it.whole).clamp(50.0, 250.0);
        for (index, frame) in self.frames.iter().enumerate() {
            for (time, color) in [
                (frame.whole, Color32::from_rgb(90, 170, 220)),
                (frame.pump, Color32::from_rgb(255, 190, 60)),
            ] {
                let size = vec2(2.0, graph.height() * (millis(time) / full_height).min(1.0));
                painter.rect_filled(
                    Align2::LEFT_BOTTOM
                        .anchor_size(graph.left_bottom() + vec2(2.0 * index as f32, 0.0), size),
                    0.0,
                    color,
                );
            }
        }
        painter.galley(graph.left_bottom() + vec2(0.0, 6.0), text, Color32::WHITE);
    }
}
