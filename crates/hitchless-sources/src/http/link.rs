//! What a download and the loader that waits for it share.

use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use hitchless_core::__private::lock;
use hitchless_core::{Bytes, Error, ErrorKind, ReadContext, Result, Turn};

#[derive(Default)]
struct State {
    progress: Option<(u64, Option<u64>)>,
    result: Option<Result<Vec<u8>>>,
    loader: Option<Waker>,
    download: Option<Waker>,
    is_abandoned: bool,
}

/// The download's end.
pub(super) struct Order {
    pub(super) url: String,
    /// It may be a secret, and may change.
    pub(super) query: String,
    limit: u64,
    state: Arc<Mutex<State>>,
    /// Kept here, so that a download that a cancelled load leaves behind still counts.
    _turn: Turn,
}

/// The loader's end. Dropping it abandons the download.
pub(super) struct Delivery(Arc<Mutex<State>>);

impl Order {
    pub(super) fn new(url: String, query: String, limit: u64, turn: Turn) -> (Self, Delivery) {
        let state = Arc::<Mutex<State>>::default();
        (Self { url, query, limit, state: state.clone(), _turn: turn }, Delivery(state))
    }

    fn tell(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.state);
        change(&mut state);
        let waker = state.loader.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }

    /// The most bytes that a file may have.
    pub(super) fn limit(&self) -> u64 {
        self.limit
    }

    pub(super) fn check_size(&self, size: u64) -> Result<()> {
        let cause = || format!("the file's size is past the limit file_bytes of {}", self.limit());
        if size > self.limit { Err(Error::new(ErrorKind::TooLarge, cause())) } else { Ok(()) }
    }

    /// It is an error if that is too many, or if no loader waits any more.
    pub(super) fn report(&self, received: u64, size: Option<u64>) -> Result<()> {
        self.check_size(received)?;
        self.tell(|state| state.progress = Some((received, size)));
        self.check_wanted(Waker::noop())
    }

    /// An error once no loader waits; until then `waker` is to be woken by that.
    pub(super) fn check_wanted(&self, waker: &Waker) -> Result<()> {
        let mut state = lock(&self.state);
        state.download = Some(waker.clone());
        if state.is_abandoned { Err(Error::new(ErrorKind::Cancelled, "cancelled")) } else { Ok(()) }
    }

    pub(super) fn finish(self, result: Result<Vec<u8>>) {
        self.tell(|state| state.result = Some(result));
    }
}

impl Delivery {
    pub(super) async fn wait(self, ctx: &ReadContext<'_>) -> Result<Bytes> {
        std::future::poll_fn(|cx| {
            let mut state = lock(&self.0);
            let (progress, result) = (state.progress.take(), state.result.take());
            state.loader = Some(cx.waker().clone());
            drop(state);
            progress.map_or(Ok(()), |(received, size)| ctx.progress(received, size))?;
            result.map_or(Poll::Pending, |result| Poll::Ready(result.map(Bytes::from)))
        })
        .await
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        let mut state = lock(&self.0);
        state.is_abandoned = true;
        let waker = state.download.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }
}
