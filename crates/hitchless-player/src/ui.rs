//! Draws the UI components with egui, and finds the buttons that are pressed.

use std::collections::HashMap;

use egui::{Align2, Color32, FontId, Pos2, Rect, RichText, Sense, TextureId, Vec2};
use hitchless::scene::{EntityId, Scenes};
use hitchless::wgpu_29::TextureExt;
use hitchless::{AssetId, Handle, Texture, TextureKind};
use wgpu::TextureUsages;

use crate::components::{Component, Kind, Widget};
use crate::gpu::Gpu;
use crate::input::{Input, Inputs};
use crate::stage::Stage;

const HEIGHT_IN_POINTS: f32 = 720.0;

pub(crate) struct Ui {
    context: egui::Context,
    painter: egui_wgpu::Renderer,
    pictures: Pictures,
    pointer: Pos2,
    /// Those of the last frame: each text with its middle in pixels, and each bar's value.
    pub(crate) texts: Vec<(String, [f32; 2])>,
    pub(crate) bars: Vec<f32>,
    pub(crate) clicked: Vec<EntityId>,
}

/// Egui takes only premultiplied bytes, so a picture of any format is drawn into those once.
struct Pictures {
    gpu: Gpu,
    blitter: wgpu::util::TextureBlitter,
    known: HashMap<AssetId, TextureId>,
}

impl Pictures {
    const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;

    fn get(
        &mut self,
        handle: &Handle<Texture>,
        painter: &mut egui_wgpu::Renderer,
    ) -> Option<TextureId> {
        if let Some(known) = self.known.get(&handle.id()) {
            return Some(*known);
        }
        let texture = handle.get().filter(|texture| texture.desc().kind == TextureKind::Flat)?;
        let view = self.convert(texture.view()?, [texture.desc().width, texture.desc().height]);
        let id = painter.register_native_texture(&self.gpu.device, &view, wgpu::FilterMode::Linear);
        Some(*self.known.entry(handle.id()).or_insert(id))
    }

    fn convert(&self, source: &wgpu::TextureView, size: [u32; 2]) -> wgpu::TextureView {
        let drawn = self.gpu.texture(
            size,
            Self::FORMAT,
            TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
            [1, 1],
        );
        let bytes = self.gpu.texture(
            size,
            Self::FORMAT.remove_srgb_suffix(),
            TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST,
            [1, 1],
        );
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        self.blitter.copy(&self.gpu.device, &mut encoder, source, &drawn);
        // By way of a buffer, since WebGL2 copies nothing from an sRGB texture to a plain one.
        let row = (4 * size[0]).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = self.gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(row) * u64::from(size[1]),
            usage: wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row), ..Default::default() };
        let (between, extent) =
            (wgpu::TexelCopyBufferInfo { buffer: &buffer, layout }, bytes.texture().size());
        encoder.copy_texture_to_buffer(drawn.texture().as_image_copy(), between, extent);
        encoder.copy_buffer_to_texture(between, bytes.texture().as_image_copy(), extent);
        self.gpu.queue.submit([encoder.finish()]);
        bytes
    }
}

impl Ui {
    pub(crate) fn new(gpu: &Gpu, format: wgpu::TextureFormat) -> Self {
        let blitter = wgpu::util::TextureBlitterBuilder::new(&gpu.device, Pictures::FORMAT)
            .blend_state(wgpu::BlendState::ALPHA_BLENDING);
        let pictures =
            Pictures { gpu: gpu.clone(), blitter: blitter.build(), known: HashMap::new() };
        let options = egui_wgpu::RendererOptions { dithering: false, ..Default::default() };
        let (context, pointer, texts, bars, clicked) = Default::default();
        Self {
            context,
            painter: egui_wgpu::Renderer::new(&gpu.device, format, options),
            pictures,
            pointer,
            texts,
            bars,
            clicked,
        }
    }

    pub(crate) fn forget(&mut self, asset: AssetId) {
        self.pictures.known.remove(&asset).iter().for_each(|id| self.painter.free_texture(id));
    }

    /// `on_top` draws over the scenes' own UI.
    pub(crate) fn draw(
        &mut self,
        (encoder, target): (&mut wgpu::CommandEncoder, &wgpu::TextureView),
        (stage, scenes): (&Stage, &mut Scenes),
        inputs: &Inputs,
        mut on_top: impl FnMut(&mut egui::Ui),
    ) {
        let size_in_pixels = [target.texture().width(), target.texture().height()];
        let scale = (size_in_pixels[1] as f32 / HEIGHT_IN_POINTS).clamp(0.1, 4.0);
        let screen = Rect::from_min_size(
            Pos2::ZERO,
            Vec2::from(size_in_pixels.map(|side| side as f32)) / scale,
        );
        let mut raw = egui::RawInput { screen_rect: Some(screen), ..Default::default() };
        raw.viewports.entry(raw.viewport_id).or_default().native_pixels_per_point = Some(scale);
        raw.events.extend(inputs.new.iter().filter_map(|input| match *input {
            Input::Pointer(at) => {
                self.pointer = Pos2::from(at) / scale;
                Some(egui::Event::PointerMoved(self.pointer))
            }
            Input::Button(pressed) => Some(egui::Event::PointerButton {
                pos: self.pointer,
                button: egui::PointerButton::Primary,
                pressed,
                modifiers: Default::default(),
            }),
            _ => None,
        }));
        self.clicked.clear();
        let output = self.context.clone().run_ui(raw, |ui| {
            (self.texts, self.bars) = Default::default();
            for (id, entity, component) in stage.components() {
                if let Component::Widget(widget) = component {
                    let mut ui = ui.new_child(egui::UiBuilder::new().id_salt((
                        id,
                        self.bars.len(),
                        self.texts.len(),
                    )));
                    ui.set_opacity(entity.opacity);
                    self.widget(&mut ui, (id, widget), scenes, inputs);
                }
            }
            on_top(ui);
        });

        let Gpu { device, queue, .. } = &self.pictures.gpu;
        let (meshes, screen) = (
            self.context.tessellate(output.shapes, scale),
            egui_wgpu::ScreenDescriptor { size_in_pixels, pixels_per_point: scale },
        );
        output
            .textures_delta
            .set
            .iter()
            .for_each(|(id, image)| self.painter.update_texture(device, queue, *id, image));
        self.painter.update_buffers(device, queue, encoder, &meshes, &screen);
        let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
        let color = wgpu::RenderPassColorAttachment {
            view: target,
            depth_slice: None,
            resolve_target: None,
            ops,
        };
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            ..Default::default()
        });
        self.painter.render(&mut pass.forget_lifetime(), &meshes, &screen);
        output.textures_delta.free.iter().for_each(|id| self.painter.free_texture(id));
    }

    fn widget(
        &mut self,
        ui: &mut egui::Ui,
        (id, widget): (EntityId, &Widget),
        scenes: &mut Scenes,
        inputs: &Inputs,
    ) {
        let screen = ui.ctx().content_rect();
        let place = |size: Vec2| {
            Rect::from_min_size(
                Pos2::from(widget.offset) + (screen.size() - size) * Vec2::from(widget.anchor),
                size,
            )
        };
        let mut rect = place(widget.size.map_or(screen.size(), Vec2::from));
        let [r, g, b, a] = widget.color.map(|part| (255.0 * part + 0.5) as u8);
        let color = Color32::from_rgba_unmultiplied(r, g, b, a);
        match &widget.kind {
            Kind::Text { font_size } => {
                let text = ui.painter().layout(
                    widget.text.clone(),
                    FontId::proportional(*font_size),
                    color,
                    rect.width(),
                );
                rect = place(text.size());
                ui.painter().galley_with_override_text_color(
                    rect.min + Vec2::splat(1.5),
                    text.clone(),
                    Color32::from_black_alpha(a / 2),
                );
                ui.painter().galley(rect.min, text, color);
            }
            Kind::Image(None) => drop(ui.painter().rect_filled(rect, 0.0, color)),
            Kind::Image(Some(picture)) => {
                let whole = Rect::from_min_size(Pos2::ZERO, Vec2::splat(1.0));
                self.pictures
                    .get(picture, &mut self.painter)
                    .map(|texture| ui.painter().image(texture, rect, whole, color));
            }
            Kind::Button { key, scene } => {
                let is_live = scenes.gets_input(id.group, false);
                let label = RichText::new(&widget.text)
                    .size((0.42 * rect.height()).clamp(1.0, 200.0))
                    .color(Color32::WHITE);
                let button = egui::Button::new(label)
                    .fill(color)
                    .corner_radius(8.0)
                    .sense(if is_live { Sense::CLICK } else { Sense::hover() });
                let is_pressed = ui.put(rect, button).clicked()
                    || key.as_ref().is_some_and(|key| inputs.was_pressed(key));
                if is_live && is_pressed && !self.clicked.contains(&id) {
                    self.clicked.push(id);
                    scenes.scene_loader(id).iter_mut().for_each(|loader| loader.activate());
                    scene.iter().for_each(|scene| {
                        drop(scenes.load_covered_async(scene.as_str(), Default::default()))
                    });
                }
            }
            Kind::Bar { is_bound } => {
                let progress = scenes.scene_loader(id).map(|loader| loader.progress());
                let value = if *is_bound {
                    progress.unwrap_or(scenes.loading_progress()) as f32
                } else {
                    widget.value
                };
                let filled = Align2::LEFT_TOP
                    .anchor_size(rect.min, rect.size() * Vec2::new(value.clamp(0.0, 1.0), 1.0));
                ui.painter().rect_filled(
                    rect,
                    4.0,
                    Color32::from_rgba_unmultiplied(90, 100, 115, 140),
                );
                ui.painter().rect_filled(filled, 4.0, color);
                self.bars.push(value);
            }
        }
        self.texts.extend(
            (!widget.text.is_empty())
                .then(|| (widget.text.clone(), (rect.center() * ui.pixels_per_point()).into())),
        );
    }
}
