//! The engine's profiler, which is told of every piece of work.

use std::ffi::{c_char, c_void};

use hitchless::{Span, Tracer};

use crate::boundary::*;
use crate::names::FOR_GOOD;

/// One piece of work that has just ended, so that it began `nanoseconds` before now.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_span {
    pub size: u32,
    /// Such as "pump", "decode" or "write". The same name is always the same pointer, which lasts for good.
    pub step: *const c_char,
    /// The path of the asset that it was for; empty if none.
    pub asset: *const c_char,
    pub nanoseconds: u64,
}

impl Sized32 for hl_span {}

/// The engine's profiler.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_profiler {
    pub size: u32,
    pub user: *mut c_void,
    /// Called on the thread that did the work, and must be quick. A pump comes after the spans inside it.
    pub record: Option<extern "C" fn(user: *mut c_void, span: *const hl_span)>,
}

impl Sized32 for hl_profiler {}

pub(crate) struct EngineProfiler {
    user: User,
    record: extern "C" fn(*mut c_void, *const hl_span),
}

impl EngineProfiler {
    pub(crate) fn new(profiler: hl_profiler) -> Outcome<Self> {
        let record = profiler.record.ok_or_else(|| bad_argument("profiler", "has no `record`"))?;
        Ok(Self { user: User::new(profiler.user, None), record })
    }
}

impl Tracer for EngineProfiler {
    fn record(&self, span: &Span<'_>) {
        let asset = c_text(span.asset);
        let span = hl_span {
            step: FOR_GOOD.keep(span.step.name()),
            asset: asset.as_ptr(),
            nanoseconds: span.duration.as_nanos().try_into().unwrap_or(u64::MAX),
            ..hl_span::zeroed()
        };
        guarded(|| (self.record)(self.user.get(), &span));
    }
}
