//! A frame loop that goes on in a hidden tab.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use wasm_bindgen::prelude::*;
use web_sys::{Blob, BlobPropertyBag, Url, Window, Worker};

/// A hidden tab gets no animation frames, and its own timers about once a second. A worker's are not
/// held back.
const TICKER: &str = "setInterval(() => postMessage(0), 16)";

/// Calls `frame` with `true` for each animation frame, and with `false` about as often while the tab
/// is hidden, until it returns `false`. Pump and submit in both; draw only in the first.
pub fn each_frame(frame: impl FnMut(bool) -> bool + 'static) {
    let Some(window) = web_sys::window() else { return };
    let looped = Rc::new(Loop {
        window,
        frame: RefCell::new(Some(Box::new(frame))),
        ticker: OnceCell::new(),
        timer: Cell::new(None),
    });
    let hidden = looped.clone();
    let tick = Closure::<dyn Fn()>::new(move || {
        if hidden.window.document().is_some_and(|document| document.hidden()) {
            hidden.run(false);
        }
    });
    let tick: js_sys::Function = tick.into_js_value().unchecked_into();
    let (refused, own_tick) = (looped.clone(), tick.clone());
    let use_own_timer = move || {
        let timer =
            refused.window.set_interval_with_callback_and_timeout_and_arguments_0(&own_tick, 16);
        refused.timer.set(timer.ok());
    };
    // Where a page's policy forbids the worker, some browsers throw and others send an error event.
    match ticker() {
        Ok(worker) => {
            worker.set_onmessage(Some(&tick));
            worker.set_onerror(Some(Closure::once_into_js(use_own_timer).unchecked_ref()));
            looped.ticker.get_or_init(|| worker);
        }
        Err(_) => use_own_timer(),
    }
    looped.request_frame();
}

fn ticker() -> Result<Worker, JsValue> {
    let kind = BlobPropertyBag::new();
    kind.set_type("text/javascript");
    let script =
        Blob::new_with_str_sequence_and_options(&js_sys::Array::of1(&TICKER.into()), &kind)?;
    Worker::new(&Url::create_object_url_with_blob(&script)?)
}

type Frame = Box<dyn FnMut(bool) -> bool>;

struct Loop {
    window: Window,
    frame: RefCell<Option<Frame>>,
    ticker: OnceCell<Worker>,
    /// The page's own timer, if it may not have that worker.
    timer: Cell<Option<i32>>,
}

impl Loop {
    fn run(&self, is_visible: bool) -> bool {
        let mut frame = self.frame.borrow_mut();
        *frame = frame.take().and_then(|mut frame| frame(is_visible).then_some(frame));
        if frame.is_none() {
            if let Some(worker) = self.ticker.get() {
                worker.terminate();
            }
            if let Some(timer) = self.timer.take() {
                self.window.clear_interval_with_handle(timer);
            }
        }
        frame.is_some()
    }

    fn request_frame(self: Rc<Self>) {
        let window = self.window.clone();
        let callback = Closure::once_into_js(move || {
            if self.run(true) {
                self.request_frame();
            }
        });
        drop(window.request_animation_frame(callback.unchecked_ref()));
    }
}
