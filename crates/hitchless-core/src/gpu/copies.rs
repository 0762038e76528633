//! The copies from staging memory that the pump has recorded, and the textures that wait for them.
//!
//! They go to the GPU in one submit a frame, and no texture counts as uploaded before that.

use std::sync::Arc;

use super::backend::{Backend, Object, Shape, Slice};
use super::port::Port;
use super::resource::Resource;
use crate::base::error::Error;
use crate::base::trace::Step;
use crate::budget::cost::Cost;
use crate::budget::frame::{Frame, Offer, Permit};
use crate::graph::attempt::Attempt;
use crate::graph::message::Message;

/// The most copies and seals that one submit takes along, which bounds its step.
const MOST_IN_A_SUBMIT: usize = 128;
/// Staging memory is kept for this many frames without an upload.
const IDLE_FRAMES_TO_TRIM: u32 = 120;

#[derive(Default)]
pub(super) struct Copies {
    /// The attempt of each copy since the last submit.
    recorded: Vec<Arc<Attempt>>,
    /// Textures that are whole once those are submitted.
    unsealed: Vec<(Arc<Attempt>, Arc<Resource>, Object)>,
    recording: Cost,
    submitting: Cost,
    /// Counted down from the last submit.
    frames_to_trim: u32,
}

impl Copies {
    pub(super) fn are_unsubmitted(&self) -> bool {
        !self.recorded.is_empty()
    }

    /// Whether the submit must be the next step: it has enough, or would not fit the frame later.
    pub(super) fn are_due(&self, frame: &Frame<'_>) -> bool {
        self.recorded.len() + self.unsealed.len() >= MOST_IN_A_SUBMIT
            || frame.time_left() < self.submitting.predict(0).min(4 * frame.slice_time())
    }

    /// The next slice to copy of the `rest` bytes at `offset`, if this frame has room for it. A level is
    /// cut only if no frame could take it whole, since the GPU would first clear it.
    pub(super) fn admit(
        &self,
        frame: &Frame<'_>,
        shape: &Shape,
        offset: usize,
        rest: u64,
    ) -> Option<(Permit, Slice)> {
        let mut slice = shape.slice_at(offset, rest);
        if slice.len as u64 > frame.byte_cap() {
            slice = shape.slice_at(offset, frame.bytes_left());
        }
        let is_under_cap = slice.len as u64 <= frame.bytes_left() || frame.bytes_uploaded == 0;
        let has_room =
            is_under_cap && !frame.has_submitted && self.recorded.len() < MOST_IN_A_SUBMIT;
        Some((frame.admit(&self.recording, 0).filter(|_| has_room)?, slice))
    }

    /// Returns what learns the cost of that.
    pub(super) fn note_recorded(&mut self, attempt: &Arc<Attempt>) -> &mut Cost {
        self.recorded.push(attempt.clone());
        &mut self.recording
    }

    pub(super) fn seal_after_submit(
        &mut self,
        attempt: Arc<Attempt>,
        resource: Arc<Resource>,
        object: Object,
    ) {
        self.unsealed.push((attempt, resource, object));
    }

    pub(super) fn submit(
        &mut self,
        backend: &mut dyn Backend,
        port: &Port,
        frame: &mut Frame<'_>,
    ) -> Offer {
        // Its time was set aside. To put it off would only make it longer.
        let permit = frame.insist(&self.submitting);
        let submitted = port.guarded(|| backend.submit());
        for attempt in self.recorded.drain(..) {
            // One whose last piece is yet to come would not hear of it otherwise.
            if let Err(error) = &submitted {
                attempt.fail(error.clone());
            }
        }
        for (attempt, resource, mut object) in self.unsealed.drain(..) {
            let seal = |()| port.guarded(|| backend.seal(&mut object, &resource.shape));
            let result = submitted.clone().and_then(seal);
            match result {
                Ok(()) => drop(resource.object.set(object)),
                Err(_) => port.give_back(object, resource.shape),
            }
            attempt.tell(Message::Unblocked(attempt.id(), result));
        }
        (frame.has_submitted, self.frames_to_trim) = (true, IDLE_FRAMES_TO_TRIM);
        frame.learn(permit, &mut self.submitting, Step::Write, "");
        Offer::Stepped
    }

    /// Counts a frame with nothing to upload. True if the spare staging memory is now to go.
    pub(super) fn note_idle(&mut self, frame: &mut Frame<'_>) -> bool {
        let counts = self.frames_to_trim > 0 && !std::mem::replace(&mut frame.was_idle, true);
        self.frames_to_trim -= u32::from(counts);
        counts && self.frames_to_trim == 0
    }

    /// Fails all that waits for the submit, with `why`.
    pub(super) fn abandon(self, port: &Port, why: &Error) {
        for (attempt, resource, object) in self.unsealed {
            attempt.tell(Message::Unblocked(attempt.id(), Err(why.clone())));
            port.give_back(object, resource.shape);
        }
    }
}
