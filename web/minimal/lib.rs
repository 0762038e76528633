//! Loads a glTF with PNG textures onto WebGPU, and does nothing else.
#![cfg(target_family = "wasm")]

use hitchless::wgpu_29::WgpuUploader;
use hitchless::{HttpSource, Model};
use wasm_bindgen::prelude::*;

/// Gives the number of meshes in the model at `path`, below the URL `root`.
#[wasm_bindgen]
pub async fn load(root: String, path: String) -> Result<usize, JsError> {
    let adapter = wgpu::Instance::default().request_adapter(&Default::default()).await?;
    let (device, queue) = adapter.request_device(&Default::default()).await?;
    let mut streamer = hitchless::builder()
        .source(HttpSource::new(&root)?)
        .uploader(WgpuUploader::new(&device, &queue))
        .build();
    let model = streamer.assets().load::<Model>(&path);
    hitchless::web::each_frame(move |_| {
        streamer.pump();
        queue.submit([]);
        true
    });
    Ok(model.await?.meshes.len())
}
