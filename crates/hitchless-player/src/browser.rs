//! Runs in a canvas.

use std::cell::RefCell;
use std::rc::Rc;

use hitchless::Builder;
use wasm_bindgen::convert::FromWasmAbi;
use wasm_bindgen::prelude::*;
use web_sys::{EventTarget, HtmlCanvasElement, KeyboardEvent, PointerEvent, WheelEvent};
use wgpu::CurrentSurfaceTexture::{Suboptimal, Success};

use crate::{Gpu, Input, Options, Player};

/// A canvas with a device that draws to it.
pub struct Canvas {
    element: HtmlCanvasElement,
    surface: wgpu::Surface<'static>,
    gpu: Gpu,
}

fn listen<E: FromWasmAbi + 'static>(
    target: &EventTarget,
    name: &str,
    player: &Rc<RefCell<Player>>,
    read: impl Fn(E) -> Vec<Input> + 'static,
) {
    let player = player.clone();
    let listener = Closure::<dyn Fn(E)>::new(move |event| {
        read(event).into_iter().for_each(|input| player.borrow_mut().input(input))
    });
    drop(target.add_event_listener_with_callback(name, listener.into_js_value().unchecked_ref()));
}

impl Canvas {
    /// On WebGPU if the browser has it and `webgl` is false, and else on WebGL2.
    pub async fn new(element: HtmlCanvasElement, webgl: bool) -> Result<Self, String> {
        let mut desc = wgpu::InstanceDescriptor::new_with_display_handle(Box::new(WebDisplay));
        desc.backends = if !webgl && wgpu::util::is_browser_webgpu_supported().await {
            wgpu::Backends::BROWSER_WEBGPU
        } else {
            wgpu::Backends::GL
        };
        let instance = wgpu::Instance::new(desc);
        let surface = instance
            .create_surface(wgpu::SurfaceTarget::Canvas(element.clone()))
            .map_err(|error| error.to_string())?;
        Ok(Self { gpu: Gpu::new(&instance, Some(&surface)).await?, surface, element })
    }

    /// Its device.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Runs a player for as long as the page is open. Errors also go to the console.
    pub fn play(self, builder: Builder, options: Options) -> Result<Rc<RefCell<Player>>, String> {
        let Self { element, surface, gpu } = self;
        let mut config = gpu.configure(&surface, [1, 1])?;
        let player = Rc::new(RefCell::new(Player::new(builder, &gpu, config.format, options)?));
        let window = web_sys::window().ok_or("there is no page")?;
        for (name, is_down) in [("keydown", true), ("keyup", false)] {
            listen(&window, name, &player, move |event: KeyboardEvent| {
                ["F1", "F2", "F3"].contains(&&*event.code()).then(|| event.prevent_default());
                vec![Input::Key(event.code(), is_down)]
            });
        }
        for (name, button) in
            [("pointermove", None), ("pointerdown", Some(true)), ("pointerup", Some(false))]
        {
            let canvas = element.clone();
            listen(&element, name, &player, move |event: PointerEvent| {
                let scale = canvas.width() as f32 / canvas.client_width().max(1) as f32;
                let place = Input::Pointer(
                    [event.offset_x(), event.offset_y()].map(|at| at as f32 * scale),
                );
                [place].into_iter().chain(button.map(Input::Button)).collect()
            });
        }
        listen(&element, "wheel", &player, |event: WheelEvent| {
            vec![Input::Wheel(-event.delta_y().signum() as f32)]
        });
        // On WebGL2, wgpu does not hear of a lost context.
        let assets = player.borrow().assets().clone();
        listen(&element, "webglcontextlost", &player, move |_: JsValue| {
            assets.note_device_lost();
            Vec::new()
        });

        let shared = player.clone();
        hitchless::web::each_frame(move |is_visible| {
            let (mut player, most) =
                (shared.borrow_mut(), gpu.device.limits().max_texture_dimension_2d);
            let size = [element.client_width(), element.client_height()].map(|side| {
                ((f64::from(side) * window.device_pixel_ratio()) as u32).clamp(1, most)
            });
            if size != [config.width, config.height] {
                [config.width, config.height] = size;
                surface.configure(&gpu.device, &config);
            }
            if let Some(Success(frame) | Suboptimal(frame)) =
                is_visible.then(|| surface.get_current_texture())
            {
                player.frame(&frame.texture.create_view(&Default::default()));
                frame.present();
            } else {
                player.pump();
                gpu.queue.submit([]);
            }
            for text in player.take_warnings().into_iter().chain(player.take_errors()) {
                web_sys::console::warn_2(&"%s".into(), &text.into());
            }
            true
        });
        Ok(player)
    }
}

/// WebGL2 wants a display, though a page has only one.
#[derive(Debug)]
struct WebDisplay;

impl wgpu::rwh::HasDisplayHandle for WebDisplay {
    fn display_handle(&self) -> Result<wgpu::rwh::DisplayHandle<'_>, wgpu::rwh::HandleError> {
        Ok(wgpu::rwh::DisplayHandle::web())
    }
}
