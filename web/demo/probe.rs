//! Loads files with no player around them, for the tests and the benchmark.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_channel::oneshot;
use hitchless::wgpu_29::{TextureExt, WgpuUploader};
use hitchless::{
    Assets, Budget, Error, Handle, HttpOptions, HttpSource, PackSource, Streamer, Texture,
    TextureSettings, Usage,
};
use hitchless_player::{Canvas, Gpu};
use serde_json::json;
use wasm_bindgen::prelude::*;
use web_sys::HtmlCanvasElement;

/// A streamer on a device, which is pumped in every frame.
#[wasm_bindgen]
pub struct Probe {
    assets: Assets,
    gpu: Rc<RefCell<Gpu>>,
    streamer: Rc<RefCell<Streamer>>,
}

/// A picture that a page holds on to.
#[wasm_bindgen]
pub struct Kept(Handle<Texture>);

#[wasm_bindgen]
impl Kept {
    /// Whether it can be drawn with.
    pub fn is_uploaded(&self) -> bool {
        self.0.get().is_some_and(|texture| texture.is_uploaded())
    }
}

/// Ends after the first frame in which `is_done`.
async fn until(mut is_done: impl FnMut() -> bool + 'static) {
    let (tell, done) = oneshot::channel();
    let mut tell = Some(tell);
    hitchless::web::each_frame(move |_| {
        tell.take_if(|_| is_done()).map(|tell| tell.send(())).is_none()
    });
    let _ = done.await;
}

#[wasm_bindgen]
impl Probe {
    /// Reads from the URL `root`.
    pub async fn open(
        canvas: HtmlCanvasElement,
        root: String,
        webgl: bool,
        budget_ms: f64,
        timeout_ms: u32,
        is_cooked: bool,
    ) -> Result<Self, String> {
        console_error_panic_hook::set_once();
        let gpu = Canvas::new(canvas, webgl).await?.gpu().clone();
        let options = HttpOptions::default().with_retries(2, Duration::from_millis(10));
        let options = options.with_timeout(Duration::from_millis(timeout_ms.into()));
        let source = HttpSource::with_options(&root, options).map_err(|error| error.to_string())?;
        let builder = hitchless::builder().budget(Budget::from_millis(budget_ms)).cache_limit(0);
        let builder = if is_cooked {
            builder.source(PackSource::new(source))
        } else {
            builder.source(source)
        };
        let streamer = Rc::new(RefCell::new(
            builder.uploader(WgpuUploader::new(&gpu.device, &gpu.queue)).build(),
        ));
        let (assets, gpu) = (streamer.borrow().assets().clone(), Rc::new(RefCell::new(gpu)));
        let (pumped, current) = (streamer.clone(), gpu.clone());
        hitchless::web::each_frame(move |_| {
            pumped.borrow_mut().pump();
            if !pumped.borrow().stats().is_device_lost {
                current.borrow().queue.submit([]);
            }
            true
        });
        Ok(Self { assets, gpu, streamer })
    }

    /// Loads `paths` until they have ended or progress has reached `enough`, drops them, and reports
    /// as JSON.
    pub async fn load(&self, paths: Vec<String>, enough: f64) -> String {
        let (batch, frames) =
            (Rc::new(self.assets.preload(paths)), Rc::new(RefCell::new(Vec::new())));
        let (watched, noted, streamer) = (batch.clone(), frames.clone(), self.streamer.clone());
        until(move || {
            let streamer = streamer.borrow();
            let overrun = streamer.overrun().map(|it| format!("{} {}", it.step.name(), it.asset));
            noted.borrow_mut().push(json!({"pump_ms": streamer.stats().last_pump.as_secs_f64() * 1000.0, "progress": watched.progress(), "overrun": overrun}));
            watched.progress() >= enough
        })
        .await;
        if batch.is_done() && !self.streamer.borrow().stats().is_device_lost {
            let (tell, done) = oneshot::channel();
            self.gpu.borrow().queue.on_submitted_work_done(move || _ = tell.send(()));
            let _ = done.await;
        }
        let errors: Vec<_> =
            batch.failures().iter().chain(&batch.problems()).map(Error::to_string).collect();
        let format = |handle: &hitchless::AnyHandle| {
            Some(format!("{:?}", handle.typed::<Texture>()?.get()?.desc().format))
        };
        let formats: Vec<_> = batch.handles().iter().map(format).collect();
        json!({"frames": *frames.borrow(), "errors": errors, "formats": formats, "workers": self.assets.workers()}).to_string()
    }

    /// The bytes that `paths` still need from the server, after fetching them if `fetch` says so.
    pub async fn missing(&self, paths: Vec<String>, fetch: bool) -> Result<f64, JsError> {
        let download =
            if fetch { self.assets.download(paths) } else { self.assets.download_size(paths) };
        Ok(download.await?.missing_bytes as f64)
    }

    /// Level 0 of an RGBA8 picture, read back from the device.
    pub async fn pixels(&self, path: String) -> Result<Vec<u8>, JsError> {
        let settings = TextureSettings::default().with_usage(Usage::COPY_SRC);
        let texture = self.assets.request::<Texture>(&path).settings(settings).load().await?;
        let object = texture.wgpu().ok_or_else(|| JsError::new("not uploaded"))?;
        let Gpu { device, queue, .. } = self.gpu.borrow().clone();
        let (row, usage) =
            (4 * object.width(), wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
        let padded = row.next_multiple_of(256);
        let buffer = &device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (padded * object.height()).into(),
            usage,
            mapped_at_creation: false,
        });
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(padded), ..Default::default() };
        let (mut encoder, (tell, mapped)) =
            (device.create_command_encoder(&Default::default()), oneshot::channel());
        encoder.copy_texture_to_buffer(
            object.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer, layout },
            object.size(),
        );
        queue.submit([encoder.finish()]);
        buffer.map_async(wgpu::MapMode::Read, .., move |outcome| _ = tell.send(outcome));
        mapped.await??;
        let rows = buffer.get_mapped_range(..);
        Ok(rows
            .chunks(padded as usize)
            .flat_map(|padded| &padded[..row as usize])
            .copied()
            .collect())
    }

    /// Says that the device is lost, as a page on WebGL2 must.
    pub fn note_device_lost(&self) {
        self.assets.note_device_lost();
    }

    /// Loads a picture and keeps it.
    pub async fn keep(&self, path: String) -> Result<Kept, JsError> {
        let handle = self.assets.load(&path);
        handle.clone().await?;
        Ok(Kept(handle))
    }

    /// Goes on with a new device on `canvas`, and ends when all that is kept has come back.
    pub async fn replace_device(
        &self,
        canvas: HtmlCanvasElement,
        webgl: bool,
    ) -> Result<(), String> {
        let gpu = Canvas::new(canvas, webgl).await?.gpu().clone();
        self.streamer.borrow_mut().replace_uploader(WgpuUploader::new(&gpu.device, &gpu.queue));
        self.gpu.replace(gpu);
        let assets = self.assets.clone();
        until(move || assets.pending() == 0).await;
        Ok(())
    }

    /// The errors of the calls that would block.
    pub fn block(&self, path: &str) -> Vec<String> {
        let errors = [
            self.assets.load_any(path).wait().err(),
            self.assets.scope().load::<Texture>(path).err(),
        ];
        self.streamer.borrow_mut().flush();
        errors.iter().flatten().map(Error::to_string).collect()
    }
}
