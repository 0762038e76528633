//! Runs the player on a desktop, in a window or without one, and records how that went.

mod headless;
mod tour;
mod window;

use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use hitchless::{Builder, Watch};

pub use self::tour::{Mark, Tour};
use crate::{FrameTime, Gpu, Options, Player};

const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 60);

/// One run of the player.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Run {
    /// How the player starts.
    pub options: Options,
    /// In pixels. Default: 1280 x 720, or half that on a software GPU.
    pub size: Option<[u32; 2]>,
    /// Input to play. Without a window the run ends with it.
    pub tour: Tour,
    /// Ends the run after this many frames, counted from when the first scene is shown.
    pub frames: Option<usize>,
    /// A PNG to write of the last frame.
    pub screenshot: Option<PathBuf>,
    /// Whether the report is to have each frame's [`work`](Report::work).
    pub is_traced: bool,
}

/// How a run went.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The GPU's name.
    pub adapter: String,
    /// From when the first scene was shown, without those that took a screenshot.
    pub frames: Vec<FrameTime>,
    /// When the work of each frame began and ended, from the very first, if the run is traced.
    pub work: Vec<Range<Instant>>,
    /// Those of the tour.
    pub marks: Vec<Mark>,
    /// How often something in view was left out because it was not ready.
    pub left_out: usize,
    /// The most that textures and meshes have taken on the GPU.
    pub peak_gpu_bytes: u64,
    /// All that was shown as an error.
    pub errors: Vec<String>,
    /// Those of the project and of its scenes.
    pub warnings: Vec<String>,
}

struct Session<'a> {
    player: Player,
    gpu: Gpu,
    format: wgpu::TextureFormat,
    run: Run,
    report: Report,
    frames_shown: usize,
    /// Whether the frame before is one to count.
    is_timed: bool,
    /// Takes a line for each error and warning, as it happens.
    say: &'a dyn Fn(&str),
    watch: Option<Watch>,
}

impl<'a> Session<'a> {
    fn new(
        builder: Builder,
        gpu: Gpu,
        format: wgpu::TextureFormat,
        run: Run,
        say: &'a dyn Fn(&str),
    ) -> Result<Self, String> {
        gpu.silence_panics_once_lost();
        let player = gpu.guard(|| Player::new(builder, &gpu, format, run.options.clone()))?;
        let watch =
            player.assets().watch().inspect_err(|error| say(&format!("warning: {error}"))).ok();
        let report = Report { adapter: gpu.name(), ..Report::default() };
        Ok(Self { player, gpu, format, run, report, frames_shown: 0, is_timed: false, say, watch })
    }

    /// Runs a frame, and `present`s it. Returns whether the run's own length has been reached, or a step has failed.
    fn frame(
        &mut self,
        target: &wgpu::TextureView,
        present: impl FnOnce(),
    ) -> Result<bool, String> {
        let start = Instant::now();
        self.gpu.guard(|| {
            self.player.frame(target);
            present();
            Ok(())
        })?;
        self.report.work.extend(self.run.is_traced.then(|| start..Instant::now()));
        self.report.frames.extend(self.player.frame_time().filter(|_| self.is_timed));
        let mut rest = Duration::ZERO;
        if self.gpu.is_software() {
            // It draws on every core, and would leave the workers none.
            self.gpu.finish()?;
            rest = (start.elapsed() / 2).min(2 * PERIOD);
        }
        std::thread::sleep(rest);
        self.is_timed = self.player.scene().is_some();
        self.frames_shown += usize::from(self.is_timed || self.frames_shown > 0);
        let of_watch =
            self.watch.iter().flat_map(Watch::take_errors).map(|error| error.to_string());
        for warning in self.player.take_warnings().into_iter().chain(of_watch) {
            (self.say)(&format!("warning: {warning}"));
            self.report.warnings.push(warning);
        }
        for error in self.player.take_errors() {
            self.note_error(error);
        }
        match self.run.tour.advance(&mut self.player, &mut self.report.marks) {
            Ok(Some(path)) => self.save_screenshot(&path, target.texture().size())?,
            Ok(None) => {}
            Err(error) => {
                self.note_error(error);
                return Ok(true);
            }
        }
        let has_enough = self.run.frames.is_some_and(|most| self.frames_shown >= most);
        if let Some(step) = self.run.tour.owed().filter(|_| has_enough) {
            self.note_error(format!("the frames ran out before the step {step}"));
        }
        Ok(has_enough)
    }

    fn note_error(&mut self, error: String) {
        (self.say)(&format!("error: {error}"));
        self.report.errors.push(error);
    }

    fn finish(mut self, size: wgpu::Extent3d) -> Result<Report, String> {
        self.run.screenshot.take().map_or(Ok(()), |path| self.save_screenshot(&path, size))?;
        let peak_gpu_bytes = self.player.stats().peak_gpu_bytes;
        Ok(Report { left_out: self.player.renderer.left_out, peak_gpu_bytes, ..self.report })
    }
}

impl Run {
    fn size_on(&self, gpu: &Gpu) -> [u32; 2] {
        let size = self.size.unwrap_or(if gpu.is_software() { [640, 360] } else { [1280, 720] });
        size.map(|side| side.clamp(1, gpu.device.limits().max_texture_dimension_2d))
    }
}
