//! A read that belongs to no one load, such as that of an index or of a part of a pack.

use std::sync::Arc;
use std::task::Poll;

use once_cell::race::OnceBox;

use super::context::LoadContext;
use super::read::ReadContext;
use crate::base::error::Result;
use crate::graph::attempt::Attempt;
use crate::work::job::{BoxFuture, Job};

/// It runs at the priority of the most urgent load that has waited for it. Dropping it cancels it.
pub struct SharedRead<T> {
    job: Arc<Job>,
    /// It is known to no slot, and holds the priority and those who wait.
    attempt: Arc<Attempt>,
    result: Arc<OnceBox<Result<T>>>,
}

impl<T: Send + Sync + 'static> SharedRead<T> {
    /// Starts `read` beside the load of `ctx`, with a context of its own.
    pub fn start(
        ctx: &ReadContext<'_>,
        read: impl for<'a> FnOnce(&'a ReadContext<'a>) -> BoxFuture<'a, Result<T>> + Send + 'static,
    ) -> Self {
        let (load, attempt) = (ctx.load(), ctx.load().attempt().detached());
        let order = load.job().spec().order;
        let own =
            LoadContext::new(load.loads(), attempt.clone(), order, load.scope(), Arc::default());
        let shared = Self { job: own.job().clone(), attempt, result: Arc::default() };
        let (result, attempt) = (shared.result.clone(), shared.attempt.clone());
        shared.job.start(async move {
            let outcome = own.attend(async { read(&ReadContext::new(&own, true)).await }).await;
            // First, so that it no longer counts as pending by the time that a load ends.
            drop(own);
            drop(result.set(Box::new(outcome)));
            attempt.waiters().wake_all();
        });
        shared
    }

    /// Whether the load of `ctx` can count on it. It has not failed; and it has ended, or it runs on
    /// that load's own threads. Another streamer may never be pumped again.
    pub fn is_of_use_to(&self, ctx: &ReadContext<'_>) -> bool {
        self.result.get().map_or_else(|| self.job.runs_beside(ctx.load().job()), Result::is_ok)
    }

    /// Waits for the result.
    pub async fn wait(&self, ctx: &ReadContext<'_>) -> Result<&T> {
        std::future::poll_fn(|cx| {
            if self.result.get().is_none() {
                self.attempt.raise_priority(ctx.load().job().priority());
                self.attempt.waiters().register(cx.waker());
            }
            let result = self.result.get().map(|result| result.as_ref().map_err(Clone::clone));
            result.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

impl<T> Drop for SharedRead<T> {
    fn drop(&mut self) {
        self.job.cancel();
    }
}
