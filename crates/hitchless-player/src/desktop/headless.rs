//! Runs at 60 Hz into a texture, and saves screenshots.

use std::path::Path;
use std::time::Instant;

use hitchless::Builder;
use wgpu::TextureUsages;

use super::{PERIOD, Report, Run, Session};
use crate::Gpu;

impl Run {
    /// Runs with no window, until `frames` have been shown or else the tour has ended.
    pub fn headless(self, builder: Builder, say: &dyn Fn(&str)) -> Result<Report, String> {
        let (gpu, format) = (Gpu::open()?, wgpu::TextureFormat::Rgba8Unorm);
        let target =
            gpu.texture(self.size_on(&gpu), format, TextureUsages::RENDER_ATTACHMENT, [1, 1]);
        let mut session = Session::new(builder, gpu, format, self, say)?;
        loop {
            let start = Instant::now();
            let has_enough = session.frame(&target, || {})?;
            let is_over = session.run.frames.is_none()
                && session.run.tour.is_over()
                && session.frames_shown > 0;
            let has_failed = session.player.has_failed();
            if has_failed && session.report.errors.is_empty() {
                let cause = "no scene is left, and none is coming that has been activated";
                session.note_error(cause.into());
            }
            if has_enough || is_over || has_failed {
                return session.finish(target.texture().size());
            }
            std::thread::sleep(PERIOD.saturating_sub(start.elapsed()));
        }
    }
}

impl Session<'_> {
    /// Runs one more frame, into a texture that can be read.
    pub(super) fn save_screenshot(
        &mut self,
        path: &Path,
        size: wgpu::Extent3d,
    ) -> Result<(), String> {
        self.gpu.clone().guard(|| self.draw_and_save(path, size))
    }

    fn draw_and_save(&mut self, path: &Path, size: wgpu::Extent3d) -> Result<(), String> {
        let Gpu { device, queue, .. } = &self.gpu;
        let target = self.gpu.texture(
            [size.width, size.height],
            self.format,
            TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
            [1, 1],
        );
        self.player.frame(&target);
        self.is_timed = false;
        let padded = (4 * size.width).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = &self.gpu.buffer(
            padded as usize * size.height as usize,
            wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        );
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(padded), ..Default::default() };
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(
            target.texture().as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer, layout },
            size,
        );
        encoder.map_buffer_on_submit(buffer, wgpu::MapMode::Read, .., |_| {});
        queue.submit([encoder.finish()]);
        self.gpu.finish()?;

        let (rows, is_bgra) =
            (buffer.get_mapped_range(..), self.format == wgpu::TextureFormat::Bgra8Unorm);
        let texels =
            rows.chunks(padded as usize).flat_map(|row| &row.as_chunks().0[..size.width as usize]);
        let pixels: Vec<u8> =
            texels.flat_map(|&[r, g, b, _]| if is_bgra { [b, g, r] } else { [r, g, b] }).collect();
        let write = || -> std::io::Result<()> {
            let mut file = Vec::new();
            let mut encoder = png::Encoder::new(&mut file, size.width, size.height);
            encoder.set_color(png::ColorType::Rgb);
            encoder.write_header()?.write_image_data(&pixels)?;
            std::fs::write(path, file)
        };
        write().map_err(|error| format!("{}: {error}", path.display()))
    }
}
