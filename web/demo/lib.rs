//! The player in a page.
#![cfg(target_family = "wasm")]

mod probe;

use std::cell::RefCell;
use std::rc::Rc;

use hitchless::{HttpSource, PackSource};
use hitchless_player::{Canvas, Options, Player};
pub use probe::Probe;
use serde_json::json;
use wasm_bindgen::prelude::*;
use web_sys::HtmlCanvasElement;

/// A player that is running.
#[wasm_bindgen]
pub struct Game(Rc<RefCell<Player>>, String);

/// Plays the project at the URL `root`; or only `scene` there, which needs no project.
#[wasm_bindgen]
pub async fn play(
    canvas: HtmlCanvasElement,
    root: String,
    scene: Option<String>,
    webgl: bool,
) -> Result<Game, String> {
    console_error_panic_hook::set_once();
    let mut options = Options::default();
    (options.overlay, options.without_project, options.scene) =
        (scene.is_none(), scene.is_some(), scene);
    let source = HttpSource::new(&root).map_err(|error| error.to_string())?;
    let canvas = Canvas::new(canvas, webgl).await?;
    let backend = canvas.gpu().adapter.get_info().backend.to_string();
    Ok(Game(canvas.play(hitchless::builder().source(PackSource::new(source)), options)?, backend))
}

#[wasm_bindgen]
impl Game {
    /// What it shows, as JSON.
    pub fn state(&self) -> String {
        let player = self.0.borrow();
        let (workers, pending) = (player.assets().workers(), player.assets().pending());
        let stats = player.stats();
        let gpu = json!({"budget": stats.gpu_budget, "peak": stats.peak_gpu_bytes, "detail": stats.gpu_detail_bytes});
        json!({"backend": self.1, "workers": workers, "pending": pending, "scene": player.scene(), "texts": player.texts(), "bars": player.bars(), "gpu": gpu}).to_string()
    }
}
