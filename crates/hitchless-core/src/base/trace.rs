//! The hook for profilers.

use std::time::Duration;

/// A kind of work that the library does in one piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Step {
    /// A whole pump. It contains the other steps of the engine thread.
    Pump,
    /// Taking a result, finishing a request or tending the cache.
    Settle,
    /// A callback of the game.
    Callback,
    /// A closure that was posted to the engine thread.
    Post,
    /// A task of the game running from one checkpoint to the next.
    Task,
    /// A loader running from one checkpoint to the next.
    Decode,
    /// Creating a texture or buffer.
    Create,
    /// Writing one slice of a texture or buffer.
    Write,
    /// Sealing a texture or buffer.
    Seal,
    /// Destroying a texture or buffer.
    Destroy,
    /// Moving a scene load on, revealing a scene, or choosing zones.
    Scene,
    /// Building entities.
    Build,
    /// Taking entities down.
    TakeDown,
    /// Work that a scene host has put off.
    CatchUp,
    /// Giving memory back.
    Free,
    /// Planning which levels of detail are to be on the GPU.
    Plan,
}

impl Step {
    /// A stable name in lower case, for logs and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pump => "pump",
            Self::Settle => "settle",
            Self::Callback => "callback",
            Self::Post => "post",
            Self::Task => "task",
            Self::Decode => "decode",
            Self::Create => "create",
            Self::Write => "write",
            Self::Seal => "seal",
            Self::Destroy => "destroy",
            Self::Scene => "scene",
            Self::Build => "build",
            Self::TakeDown => "take_down",
            Self::CatchUp => "catch_up",
            Self::Free => "free",
            Self::Plan => "plan",
        }
    }
}

/// One piece of work that has just ended.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Span<'a> {
    /// What was done.
    pub step: Step,
    /// The asset that it was done for; empty if none.
    pub asset: &'a str,
    /// When it began, by the streamer's [`Clock`](crate::Clock).
    pub start: Duration,
    /// How long it took.
    pub duration: Duration,
}

/// Receives every [`Span`], on the thread that did the work. It must be quick.
pub trait Tracer: Send + Sync + 'static {
    /// Records one span.
    fn record(&self, span: &Span<'_>);
}

/// The clock and the tracer, which always travel together.
#[derive(Clone)]
pub(crate) struct Timer {
    pub(crate) clock: std::sync::Arc<dyn super::clock::Clock>,
    pub(crate) tracer: Option<std::sync::Arc<dyn Tracer>>,
}

impl Timer {
    pub(crate) fn now(&self) -> Duration {
        self.clock.now()
    }

    /// Ends a span that began at `start`, and returns its length.
    pub(crate) fn end(&self, step: Step, asset: &str, start: Duration) -> Duration {
        let duration = self.now().saturating_sub(start);
        if let Some(tracer) = &self.tracer {
            tracer.record(&Span { step, asset, start, duration });
        }
        duration
    }
}
