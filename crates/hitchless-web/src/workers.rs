//! Lends the page's Web Workers to streamers. `hitchless.js` starts them, before the game runs.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use hitchless_core::__private::lock;
use hitchless_core::{Builder, LentWork};
use wasm_bindgen::prelude::*;

static WORKERS: AtomicUsize = AtomicUsize::new(0);
static QUEUE: Mutex<VecDeque<LentWork>> = Mutex::new(VecDeque::new());
static ARRIVED: Condvar = Condvar::new();

/// Gives `builder` the page's workers, of which there are none in a build without threads.
/// `hitchless::builder` has them already.
pub fn with_workers(builder: Builder) -> Builder {
    match WORKERS.load(Ordering::SeqCst) {
        0 => builder.workers(0),
        count => builder.workers(count).job_system(|work| {
            lock(&QUEUE).push_back(work);
            ARRIVED.notify_one();
        }),
    }
}

/// A worker's whole life. It calls `ready` once it counts.
#[wasm_bindgen(js_name = hitchlessWork)]
#[allow(unreachable_pub, reason = "JavaScript calls it")]
pub fn work(ready: &js_sys::Function) {
    WORKERS.fetch_add(1, Ordering::SeqCst);
    drop(ready.call0(&JsValue::NULL));
    loop {
        let queue = ARRIVED.wait_while(lock(&QUEUE), |queue| queue.is_empty());
        let next = queue.unwrap_or_else(PoisonError::into_inner).pop_front();
        next.into_iter().for_each(LentWork::run);
    }
}
