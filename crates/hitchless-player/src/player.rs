//! The player, and the order of one frame. Nothing here blocks unless async loading is off.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use glam::{DVec3, Vec3};
use hitchless::kira_0_12::KiraLoader;
use hitchless::scene::{SceneEvent, Scenes, Viewer};
use hitchless::wgpu_29::attach;
use hitchless::{
    Assets, Budget, Builder, Error, ErrorKind, EventKind, ModelLoader, Stats, Streamer, Warning,
};

use crate::audio::Audio;
use crate::gpu::Gpu;
use crate::input::{Input, Inputs};
use crate::launch::Launch;
use crate::overlay::{FrameTime, Overlay, draw_legend};
use crate::render::{PartsLoader, Renderer};
use crate::script_file::ScriptLoader;
use crate::stage::Stage;
use crate::ui::Ui;
use crate::zone_map::{ZoneState, draw_zones, nearest_zones};

/// Adds the loaders of what only the player's components name: scripts, and sounds for kira.
pub fn add_loaders(builder: Builder) -> Builder {
    builder.loader(KiraLoader::new()).loader(ScriptLoader { is_for_player: true })
}

/// Lets a tool load the same kinds of files for any engine: a script is only read.
pub fn add_plain_loaders(builder: Builder) -> Builder {
    builder.loader(ScriptLoader { is_for_player: false })
}

/// How a [`Player`] starts.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// A scene or a model to show, in place of the project's start scene.
    pub scene: Option<String>,
    /// Whether there is no `hitchless.toml` to read.
    pub without_project: bool,
    /// Whether async loading starts off, whatever the project says.
    pub blocking: bool,
    /// Whether the overlay starts open.
    pub overlay: bool,
    /// Whether edges are smoothed. Default: unless the GPU is a software one.
    pub antialias: Option<bool>,
}

/// Runs a project's scenes. Give it input, and call [`frame`](Self::frame).
pub struct Player {
    #[cfg(not(target_family = "wasm"))]
    pub(crate) scripts: crate::scripts::Scripts,
    pub(crate) scenes: Rc<RefCell<Scenes>>,
    pub(crate) stage: Rc<RefCell<Stage>>,
    pub(crate) renderer: Renderer,
    pub(crate) ui: Ui,
    pub(crate) audio: Audio,
    pub(crate) streamer: Rc<RefCell<Streamer>>,
    pub(crate) assets: Assets,
    gpu: Gpu,
    launch: Launch,
    /// Whether the project's `async_loading` is overruled.
    blocking: bool,
    inputs: Inputs,
    overlay: Overlay,
    errors: Vec<String>,
    warnings: Vec<String>,
    /// A zone's scene comes again and again, and warns once.
    warned: HashSet<String>,
    last_start: Option<Duration>,
    /// Where the camera was, from the first origin.
    last_eye: Option<DVec3>,
}

impl Player {
    /// A player that reads through `builder`'s source and draws to textures of `format`, which is
    /// not sRGB.
    pub fn new(
        builder: Builder,
        gpu: &Gpu,
        format: wgpu::TextureFormat,
        options: Options,
    ) -> Result<Self, String> {
        let builder = add_loaders(builder).loader(PartsLoader(ModelLoader::new()));
        let streamer = attach(builder, &gpu.device, &gpu.queue).build();
        let assets = streamer.assets().clone();
        let renderer =
            Renderer::new(gpu, &assets, format, options.antialias.unwrap_or(!gpu.is_software()));
        let mut scenes = Scenes::new(&assets);
        scenes.set_model_settings(renderer.model_settings());
        let (streamer, scenes) = (Rc::new(RefCell::new(streamer)), Rc::new(RefCell::new(scenes)));
        let (stage, mut overlay) =
            (Rc::new(RefCell::new(Stage::new(&assets, gpu))), Overlay::default());
        overlay.is_open = options.overlay;
        Ok(Self {
            #[cfg(not(target_family = "wasm"))]
            scripts: crate::scripts::Scripts::new(&streamer, &scenes, &stage)
                .map_err(|error| error.to_string())?,
            launch: Launch::new(&assets, options.scene, !options.without_project),
            blocking: options.blocking,
            ui: Ui::new(gpu, format),
            audio: Audio::new(),
            gpu: gpu.clone(),
            inputs: Inputs::default(),
            errors: Vec::new(),
            warnings: Vec::new(),
            warned: HashSet::new(),
            last_start: None,
            last_eye: None,
            scenes,
            stage,
            renderer,
            streamer,
            assets,
            overlay,
        })
    }

    /// Takes an input, for the next frame.
    pub fn input(&mut self, input: Input) {
        self.inputs.push(input);
    }

    /// Does a frame's loading and nothing else, as while nothing can be seen.
    pub fn pump(&mut self) {
        self.advance_launch();
        self.scenes
            .borrow_mut()
            .pump(&mut self.streamer.borrow_mut(), &mut *self.stage.borrow_mut());
        self.take_events();
    }

    /// Runs one frame, and submits the drawing of it to `target`.
    pub fn frame(&mut self, target: &wgpu::TextureView) {
        let now = self.assets.now();
        let whole = self.last_start.replace(now).map(|last| now - last);
        if let Some(whole) = whole {
            let streamer = self.streamer.borrow();
            self.overlay.note_frame(
                FrameTime { whole, pump: streamer.stats().last_pump },
                streamer.stats().gpu_bytes,
                streamer.overrun(),
            );
        }
        let seconds = whole.unwrap_or_default().as_secs_f32().clamp(1e-4, 0.25);
        self.overlay.is_open ^= self.inputs.was_pressed("F1");
        self.renderer.shows_levels ^= self.inputs.was_pressed("F3");
        if self.inputs.was_pressed("F2") {
            self.blocking = self.is_async();
            set_async(&self.assets, (!self.blocking).then(|| self.launch.budget()));
        }

        self.pump();
        #[cfg(not(target_family = "wasm"))]
        for error in self.scripts.update(&self.scenes, &self.inputs, &self.ui.clicked, seconds) {
            self.report(error);
        }
        self.stage.borrow_mut().advance(seconds);
        self.stage.borrow_mut().report_moves(&mut self.scenes.borrow_mut());
        let errors = self.audio.update(&mut self.stage.borrow_mut(), &self.assets);
        errors.into_iter().for_each(|error| self.report(error));

        let (stage, scenes) = (&*self.stage.borrow(), &mut *self.scenes.borrow_mut());
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let camera = self.renderer.draw((&mut encoder, target), (stage, scenes), &self.inputs);
        // With no camera, the zones at the origin load, and all is wanted whole.
        let (eye, fov) = camera.unwrap_or((Vec3::ZERO, 1.0));
        let height = camera.map_or(f32::INFINITY, |_| target.texture().height() as f32);
        let fixed = DVec3::from(scenes.origin()) + eye.as_dvec3();
        let way = (fixed - self.last_eye.replace(fixed).unwrap_or(fixed)).as_vec3();
        // A jump, as to a new scene's camera, is no motion to look ahead along.
        let velocity = Some(way / seconds).filter(|velocity| velocity.length() < 500.0);
        let viewer = Viewer::new(eye.into()).with_velocity(velocity.unwrap_or_default().into());
        scenes.set_viewers(&[viewer]);
        scenes.set_screen(height, fov);
        let (stats, is_async) = (self.stats(), self.is_async());
        let zones = if self.overlay.is_open { nearest_zones(scenes, eye) } else { Vec::new() };
        self.ui.draw((&mut encoder, target), (stage, scenes), &self.inputs, |ui| {
            self.overlay.draw(ui, &stats, is_async, now);
            draw_zones(ui, &zones, eye);
            if self.renderer.shows_levels {
                draw_legend(ui);
            }
        });
        self.gpu.queue.submit([encoder.finish()]);
        self.inputs.new.clear();
    }

    fn is_async(&self) -> bool {
        self.assets.async_loading() && self.assets.budget() != Budget::UNLIMITED
    }

    fn advance_launch(&mut self) {
        if !self.renderer.is_warm() {
            return;
        }
        let configure = || {
            if self.blocking {
                set_async(&self.assets, None);
            }
        };
        let has_failed = self.has_failed();
        let outcome = self.launch.advance(&self.assets, &mut self.scenes.borrow_mut(), configure);
        if let Some(outcome) = outcome {
            if has_failed {
                self.overlay.clear_errors();
            }
            self.warn(outcome.warnings);
            outcome.errors.into_iter().for_each(|error| self.report(error));
        } else if has_failed {
            self.overlay.keep_errors(self.assets.now());
        }
    }

    fn take_events(&mut self) {
        let mut errors = Vec::new();
        for event in self.streamer.borrow().events() {
            self.stage.borrow_mut().catalog.note(event);
            if event.kind != EventKind::Ready {
                self.ui.forget(event.id);
            }
            // A script's own failure is told when it is to start, and a `require` may be guarded.
            let is_of_script = event.kind == EventKind::Failed && event.path.ends_with(".lua");
            let error = event.error.iter().filter(|error| error.kind() != ErrorKind::Cancelled);
            errors.extend(error.filter(|_| !is_of_script).map(Error::to_string));
        }
        #[cfg_attr(target_family = "wasm", allow(unused_mut))]
        let mut scenes = self.scenes.borrow_mut();
        for event in scenes.events() {
            match event {
                SceneEvent::Failed { error, .. } => errors.push(error.to_string()),
                SceneEvent::Stalled { waiting_for: names, .. } => {
                    errors.push(format!("still waiting for {}", names.join(", ")))
                }
                _ => {}
            }
        }
        #[cfg(not(target_family = "wasm"))]
        {
            let rebuilt = scenes.rebuild_edited_scene_files(self.streamer.borrow().events());
            self.scripts.hear(scenes.events(), rebuilt);
        }
        let revealed = std::mem::take(&mut self.stage.borrow_mut().revealed);
        let files = revealed.into_iter().filter_map(|group| scenes.scene_of(group));
        let warnings: Vec<_> = files.flat_map(|scene| scene.warnings()).collect();
        drop(scenes);
        self.warn(warnings);
        errors.into_iter().for_each(|error| self.report(error));
    }

    fn report(&mut self, error: impl ToString) {
        let text = error.to_string();
        if self.overlay.note_error(&text, self.assets.now()) {
            self.errors.push(text);
        }
    }

    fn warn(&mut self, warnings: impl IntoIterator<Item = Warning>) {
        let texts = warnings.into_iter().map(|warning| warning.to_string());
        self.warnings.extend(texts.filter(|text| self.warned.insert(text.clone())));
    }

    /// The warnings of the project and of its scenes since the last call, each once.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// The errors since the last call, which are also shown on the screen. The game goes on.
    pub fn take_errors(&mut self) -> Vec<String> {
        std::mem::take(&mut self.errors)
    }

    /// Whether it has tried to start, and has no scene and none coming.
    pub fn has_failed(&self) -> bool {
        self.launch.has_failed(&self.scenes.borrow())
    }

    /// The project's name, once that is known.
    pub fn name(&self) -> Option<String> {
        self.launch.name()
    }

    /// The scene that is running.
    pub fn scene(&self) -> Option<String> {
        self.scenes.borrow().current_scene().map(|(_, name)| name.to_owned())
    }

    /// The texts of the UI in the last frame, each with its middle in pixels.
    pub fn texts(&self) -> &[(String, [f32; 2])] {
        &self.ui.texts
    }

    /// The values of the UI's bars in the last frame.
    pub fn bars(&self) -> &[f32] {
        &self.ui.bars
    }

    /// The zones on the overlay's map, nearest first.
    pub fn zones(&self) -> Vec<ZoneState> {
        let scenes = self.scenes.borrow();
        nearest_zones(
            &scenes,
            (self.last_eye.unwrap_or_default() - DVec3::from(scenes.origin())).as_vec3(),
        )
    }

    /// What the frame before the last took.
    pub fn frame_time(&self) -> Option<FrameTime> {
        self.overlay.frames.back().copied()
    }

    /// The library's figures.
    pub fn stats(&self) -> Stats {
        self.streamer.borrow().stats()
    }

    /// For loads and settings of the caller's own.
    pub fn assets(&self) -> &Assets {
        &self.assets
    }
}

/// With no budget, async loading is off. A browser cannot block, so there it is only the budget that goes.
fn set_async(assets: &Assets, budget: Option<Budget>) {
    assets.set_async_loading(budget.is_some() || cfg!(target_family = "wasm"));
    assets.set_budget(budget.unwrap_or(Budget::UNLIMITED));
}
