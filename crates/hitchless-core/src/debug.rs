//! `Debug` for the types whose insides say nothing to a user, so that a game's own types can derive it.

use crate::testkit::{GatedSource, RecordingUploader, Sim, VirtualClock};
use crate::*;

/// Implements `Debug` as a type's name alone.
#[doc(hidden)]
#[macro_export]
macro_rules! __opaque_debug {
    ($($name:ident $(<$($parameter:tt $(: $bound:path)?),*>)?),* $(,)?) => {$(
        impl $(<$($parameter $(: $bound)?),*>)? std::fmt::Debug for $name $(<$($parameter),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

__opaque_debug! {
    Assets, AsyncScope, BuildGuard, Builder, BytesMut, Child<T>, Dispatcher, Findings, LentWork, LoadContext,
    Picture<'a>, Pinned, ProgressTracker, ReadContext<'a>, Reply<T>, Request<'a, T: Asset>, Streamer, Task<T>,
    TaskContext, TaskPool, Turn, Turns, UploadPump, Watch,
    GatedSource, RecordingUploader, Sim, VirtualClock,
}
