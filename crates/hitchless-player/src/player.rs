//! The player, and the order of one frame. Nothing here blocks unless async loading is off.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use glam::{DVec3, Vec3};
use hitchless::kira_0_12::KiraLoader;
use hitchless::scene::{Project, SceneEvent, SceneLoad, Scenes, Viewer, is_scene_file};
use hitchless::wgpu_29::attach;
use hitchless::{
    Assets, Budget, Builder, Error, EventKind, Handle, ModelLoader, Stats, Streamer, Warning,
};

use crate::audio::Audio;
use crate::components::ScriptLoader;
use crate::gpu::Gpu;
use crate::input::{Input, Inputs};
use crate::overlay::{FrameTime, Overlay, draw_legend};
use crate::render::{PartsLoader, Renderer};
use crate::stage::Stage;
use crate::ui::Ui;

/// Adds the loaders of what only the player's components name: scripts, and sounds for kira.
pub fn add_loaders(builder: Builder) -> Builder {
    builder.loader(KiraLoader::new()).loader(ScriptLoader)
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
    /// Until the first scene is asked for.
    options: Option<Options>,
    project: Option<Handle<Project>>,
    first_load: Option<SceneLoad>,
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
            project: (!options.without_project).then(|| assets.load(Project::FILE)),
            options: Some(options),
            ui: Ui::new(gpu, format),
            audio: Audio::new(),
            gpu: gpu.clone(),
            first_load: None,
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
        self.start_when_ready();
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
            self.set_async(!self.is_async());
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
        self.ui.draw((&mut encoder, target), (stage, scenes), &self.inputs, |ui| {
            self.overlay.draw(ui, &stats, is_async, now);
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

    /// A browser cannot block, so there it is the budget that goes.
    fn set_async(&self, on: bool) {
        self.assets.set_async_loading(on || cfg!(target_family = "wasm"));
        let own =
            self.project.as_ref().and_then(|project| project.get()?.budget).unwrap_or_default();
        self.assets.set_budget(if on { own } else { Budget::UNLIMITED });
    }

    fn start_when_ready(&mut self) {
        let is_ready = self.project.as_ref().is_none_or(|project| project.is_done())
            && self.renderer.is_warm();
        let Some(options) = self.options.take_if(|_| is_ready) else { return };
        let project = self.project.clone();
        self.warn(project.iter().flat_map(|project| project.warnings()));
        project.iter().filter_map(|project| project.error()).for_each(|error| self.report(error));
        let project = project.and_then(|project| project.get());
        project
            .iter()
            .for_each(|project| project.apply(&self.assets, &mut self.scenes.borrow_mut()));
        if options.blocking {
            self.set_async(false);
        }
        match (options.scene.or(project.as_ref().and_then(|it| it.start_scene.clone())), project) {
            (Some(scene), _) => {
                self.first_load = Some(self.scenes.borrow_mut().load_async(scene.as_str()))
            }
            (None, Some(_)) => {
                self.report(Error::malformed("it names no scene").in_file(Project::FILE))
            }
            (None, None) => {}
        }
    }

    fn take_events(&mut self) {
        let (mut errors, mut is_edited) = (Vec::new(), false);
        for event in self.streamer.borrow().events() {
            self.stage.borrow_mut().catalog.note(event);
            if event.kind != EventKind::Ready {
                self.ui.forget(event.id);
            }
            is_edited |= event.kind == EventKind::Reloaded && is_scene_file(&event.path);
            errors.extend(
                event
                    .error
                    .iter()
                    .filter(|e| e.kind() != hitchless::ErrorKind::Cancelled && e.chain().len() == 0)
                    .map(Error::to_string),
            );
        }
        let mut scenes = self.scenes.borrow_mut();
        for event in scenes.events() {
            match event {
                SceneEvent::Failed { error, .. }
                    if !errors.iter().any(|known| error.to_string().starts_with(known)) =>
                {
                    errors.push(error.to_string())
                }
                SceneEvent::Stalled { waiting_for: names, .. } => {
                    errors.push(format!("still waiting for {}", names.join(", ")))
                }
                _ => {}
            }
        }
        let current = scenes
            .current_scene()
            .map(|(_, name)| name)
            .or(self.first_load.as_ref().map(SceneLoad::scene));
        if let Some(name) = current.filter(|_| is_edited && !scenes.is_loading()).map(String::from)
        {
            scenes.load_async(name.as_str());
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
        let scenes = self.scenes.borrow();
        self.options.is_none() && scenes.current_scene().is_none() && !scenes.is_loading()
    }

    /// The project's name, once that is known.
    pub fn name(&self) -> Option<String> {
        self.project.as_ref()?.get()?.name.clone()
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
