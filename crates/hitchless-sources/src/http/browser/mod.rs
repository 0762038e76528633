//! Downloads with `fetch`, on the browser's main thread.

mod queue;

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use gloo_timers::future::sleep;
use hitchless_core::{Error, ErrorKind, ReadContext, Result};
use js_sys::{Promise, Uint8Array};
use queue::Place;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    AbortController, Headers, ReadableStreamDefaultReader, ReadableStreamReadResult, RequestCache,
    RequestInit, Response,
};

use super::link::{Kind, Order};
use super::options::HttpOptions;
use super::policy::{SILENCE, Setback};

pub(super) struct Client(HttpOptions);

impl From<JsValue> for Setback {
    fn from(error: JsValue) -> Self {
        let message = error.dyn_ref::<js_sys::Error>().map(|error| String::from(error.message()));
        // It may quote the URL, whose query may be a secret.
        let message = message.unwrap_or_default();
        let before_query = message.split('?').next().unwrap_or_default();
        Self::passing(format_args!("the request failed: {before_query}"))
    }
}

/// Ends the request, however its try ends.
struct Request(AbortController);

impl Drop for Request {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// What `work` gives; `None` after `patience`; an error once the load is cancelled.
async fn within<T>(
    order: &Order,
    patience: Duration,
    work: impl Future<Output = T>,
) -> Result<Option<T>> {
    let (mut work, mut timer) =
        (pin!(work), pin!(sleep(patience.min(Duration::from_secs(1 << 20)))));
    std::future::poll_fn(|cx| {
        order.check_wanted(cx.waker())?;
        match work.as_mut().poll(cx) {
            Poll::Ready(done) => Poll::Ready(Ok(Some(done))),
            Poll::Pending => timer.as_mut().poll(cx).map(|()| Ok(None)),
        }
    })
    .await
}

impl Client {
    pub(super) fn new(_: &str, options: HttpOptions) -> Result<Self> {
        Ok(Self(options))
    }

    #[cfg(feature = "pack")]
    pub(super) fn options(&self) -> &HttpOptions {
        &self.0
    }

    pub(super) async fn start(self: Arc<Self>, order: Order, ctx: &ReadContext<'_>) -> Result<()> {
        ctx.on_main_thread(move || {
            spawn_local(async move {
                let result = self.download(&order).await;
                order.finish(result);
            });
        })
        .await
    }

    async fn download(&self, order: &Order) -> Result<Vec<u8>> {
        let mut retries = 0;
        loop {
            let had_reserved = order.reserved();
            let setback = match self.attempt(order).await {
                Ok(bytes) => return Ok(bytes),
                Err(Setback::Final(error)) => return Err(error),
                Err(passing) => passing,
            };
            // The server may have given up while the try waited for room, so that try is free.
            if order.reserved() > had_reserved {
                continue;
            }
            within(order, setback.delay(retries, &self.0)?, std::future::pending::<()>()).await?;
            retries += 1;
        }
    }

    async fn settle<T: JsCast>(&self, order: &Order, promise: Promise) -> Result<T, Setback> {
        let outcome = within(order, self.0.timeout, JsFuture::from(promise)).await?;
        Ok(outcome.ok_or_else(|| Setback::passing(SILENCE))??.unchecked_into())
    }

    async fn attempt(&self, order: &Order) -> Result<Vec<u8>, Setback> {
        let (request, headers, init) =
            (Request(AbortController::new()?), Headers::new()?, RequestInit::new());
        for (name, value) in &self.0.headers {
            let invalid = |_| {
                Error::new(ErrorKind::BadPath, format_args!("the header {name:?} is not valid"))
            };
            headers.append(name, value).map_err(invalid)?;
        }
        if let Some(range) = order.kind.range() {
            headers.append("range", &range)?;
        }
        init.set_cache(match order.kind {
            Kind::ChangingFile => RequestCache::NoCache,
            // With its own cache in use, Chromium runs the ranges of one URL one at a time.
            Kind::Immutable(Some(_)) => RequestCache::NoStore,
            Kind::File | Kind::Immutable(None) => RequestCache::Default,
        });
        init.set_headers(&headers);
        init.set_signal(Some(&request.0.signal()));
        let window = web_sys::window()
            .ok_or_else(|| Error::new(ErrorKind::Io, "there is no page to fetch from"))?;
        let place = Place::new();
        let mut answer = JsFuture::from(window.fetch_with_str_and_init(&order.url, &init));
        let response: Response = loop {
            match within(order, self.0.timeout, &mut answer).await? {
                Some(response) => break response?.unchecked_into(),
                None if place.may_have_waited() => {}
                None => return Err(Setback::passing(SILENCE)),
            }
        };
        place.note_answer();
        let header = |name| response.headers().get(name).ok().flatten();
        let is_range = order.kind.range().is_some() && matches!(response.status(), 206 | 416);
        // A range of a compressed copy is of no use, and the reader then asks for the whole.
        if is_range && (response.status() == 416 || header("content-encoding").is_some()) {
            return Ok(Vec::new());
        }
        if !is_range && !matches!(response.status(), 200 | 203) {
            let seconds = |text: String| {
                text.parse()
                    .unwrap_or_else(|_| (js_sys::Date::parse(&text) - js_sys::Date::now()) / 1000.0)
            };
            let wait = header("retry-after")
                .and_then(|text| Duration::try_from_secs_f64(seconds(text)).ok());
            return Err(Setback::of_status(response.status(), wait));
        }
        // The length of what is compressed on its way is not the file's.
        let size = header("content-length")
            .and_then(|text| text.parse().ok())
            .filter(|_| header("content-encoding").is_none());
        let mut bytes = Vec::new();
        order.expect(&mut bytes, size.unwrap_or(0), 0).await?;
        let Some(body) = response.body() else { return Ok(bytes) };
        let reader: ReadableStreamDefaultReader = body.get_reader().unchecked_into();
        loop {
            let piece: ReadableStreamReadResult = self.settle(order, reader.read()).await?;
            place.note_answer();
            let Ok(piece) = piece.get_value().dyn_into::<Uint8Array>() else { return Ok(bytes) };
            let (start, len) = (bytes.len(), piece.length() as usize);
            let received = start as u64 + len as u64;
            order.report(received, size.filter(|&size| size >= received))?;
            order.grow(&mut bytes, len, 0).await?;
            bytes.resize(start + len, 0);
            piece.copy_to(&mut bytes[start..]);
        }
    }
}
