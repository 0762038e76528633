//! Runs in a window.

use std::sync::Arc;
use std::time::Instant;

use hitchless::Builder;
use wgpu::CurrentSurfaceTexture::{Suboptimal, Success};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{MouseButton, MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::window::{Window, WindowId};

use super::{PERIOD, Report, Run, Session};
use crate::{Gpu, Input};

struct App<'a> {
    /// Until the window is open.
    start: Option<(Builder, Run)>,
    open: Option<Open<'a>>,
    failure: Option<String>,
    say: &'a dyn Fn(&str),
}

struct Open<'a> {
    session: Session<'a>,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    is_stale: bool,
    name: Option<String>,
    window: Arc<Window>,
}

impl Run {
    /// Runs in a window until that is closed. `None` if there is no display.
    pub fn in_window(self, builder: Builder, say: &dyn Fn(&str)) -> Option<Result<Report, String>> {
        let mut app = App { start: Some((builder, self)), open: None, failure: None, say };
        let outcome = EventLoop::new().ok()?.run_app(&mut app).map_err(|error| error.to_string());
        Some(outcome.and(app.failure.map_or(Ok(()), Err)).and_then(|()| {
            let Open { session, config, .. } = app.open.ok_or("the window did not open")?;
            session.finish(wgpu::Extent3d {
                width: config.width,
                height: config.height,
                depth_or_array_layers: 1,
            })
        }))
    }
}

impl<'a> Open<'a> {
    fn new(
        events: &ActiveEventLoop,
        (builder, run): (Builder, Run),
        say: &'a dyn Fn(&str),
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let window =
            Arc::new(events.create_window(Window::default_attributes().with_title("Hitchless"))?);
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let surface = instance.create_surface(window.clone())?;
        let gpu = pollster::block_on(Gpu::new(&instance, Some(&surface)))?;
        let [width, height] = run.size_on(&gpu);
        let _ = window.request_inner_size(PhysicalSize::new(width, height));
        let config = gpu.configure(&surface, [width, height])?;
        let session = Session::new(builder, gpu, config.format, run, say)?;
        Ok(Self { session, surface, config, is_stale: false, name: None, window })
    }

    /// Returns whether the run is over.
    fn frame(&mut self) -> Result<bool, String> {
        let (start, size) = (Instant::now(), self.window.inner_size());
        let most = self.session.gpu.device.limits().max_texture_dimension_2d;
        let size = (size.width.clamp(1, most), size.height.clamp(1, most));
        if std::mem::take(&mut self.is_stale) || size != (self.config.width, self.config.height) {
            (self.config.width, self.config.height) = size;
            self.surface.configure(&self.session.gpu.device, &self.config);
        }
        let name = self.session.player.name();
        if name != self.name {
            self.window.set_title(name.as_deref().unwrap_or_default());
            self.name = name;
        }
        let (Success(frame) | Suboptimal(frame)) = self.surface.get_current_texture() else {
            // Loading goes on in a window that is hidden.
            self.is_stale = true;
            self.session.player.pump();
            self.session.gpu.queue.submit([]);
            std::thread::sleep(PERIOD);
            return Ok(false);
        };
        let is_over =
            self.session.frame(&frame.texture.create_view(&Default::default()), || frame.present());
        if self.session.gpu.is_software() {
            // It has no vertical sync to wait for.
            std::thread::sleep(PERIOD.saturating_sub(start.elapsed()));
        }
        is_over
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        match self.start.take().map(|start| Open::new(events, start, self.say)) {
            Some(Ok(open)) => self.open = Some(open),
            Some(Err(error)) => {
                self.failure = Some(error.to_string());
                events.exit();
            }
            None => {}
        }
    }

    fn about_to_wait(&mut self, _: &ActiveEventLoop) {
        self.open.iter().for_each(|open| open.window.request_redraw());
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(open) = &mut self.open else { return };
        let input = match event {
            WindowEvent::CloseRequested => return events.exit(),
            WindowEvent::KeyboardInput { event, .. } => match event.physical_key {
                PhysicalKey::Code(KeyCode::Escape) => return events.exit(),
                PhysicalKey::Code(code) => {
                    Input::Key(format!("{code:?}"), event.state.is_pressed())
                }
                PhysicalKey::Unidentified(_) => return,
            },
            WindowEvent::CursorMoved { position, .. } => Input::Pointer(position.into()),
            WindowEvent::MouseInput { state, button: MouseButton::Left, .. } => {
                Input::Button(state.is_pressed())
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, lines), .. } => {
                Input::Wheel(lines)
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(by), .. } => {
                Input::Wheel(by.y as f32 / 40.0)
            }
            WindowEvent::RedrawRequested => {
                let outcome = open.session.gpu.clone().guard(|| open.frame());
                if outcome != Ok(false) {
                    self.failure = outcome.err();
                    events.exit();
                }
                return;
            }
            _ => return,
        };
        open.session.player.input(input);
    }
}
