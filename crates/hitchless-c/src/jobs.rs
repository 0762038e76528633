//! The engine's job system, which lends its threads in place of the library's workers.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use hitchless::LentWork;

use crate::boundary::*;
use crate::handles::hl_job;
use crate::owner::{Call, Owner};
use crate::table::{self, EndedBy};

/// The engine's job system. At most as many jobs are out at once as hl_set_workers says.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_job_system {
    pub size: u32,
    pub user: *mut c_void,
    /// Queues a job for hl_job_run, without running it or blocking. It is called on any thread, also from
    /// inside a job or another call.
    pub submit: Option<extern "C" fn(user: *mut c_void, job: hl_job)>,
}

impl Sized32 for hl_job_system {}

/// The lock is taken once, by whoever has ended the handle.
struct Job(Mutex<Option<LentWork>>);

impl hl_job_system {
    pub(crate) fn submitter(
        self,
        owner: &Arc<Owner>,
    ) -> Outcome<impl Fn(LentWork) + Send + Sync + use<>> {
        let submit = self.submit.ok_or_else(|| bad_argument("job_system", "has no `submit`"))?;
        let (user, owner) = (User::new(self.user, None), owner.clone());
        Ok(move |work| {
            // A thread that has finished a download may come here, and a destruction must wait for it too.
            let _call = Call::begin();
            owner.enter();
            if owner.is_closed() {
                return;
            }
            let job = hl_job { id: table::new_id() };
            table::insert_as(job.id, &owner, EndedBy::OwnCall, Job(Mutex::new(Some(work))));
            guarded(|| submit(user.get(), job));
        })
    }
}

/// Reads and decodes until nothing is queued, or for about 2 ms; a step that cannot be cut takes longer. Decoders
/// want a thread's stack, not a small fiber's. The handle is then gone. A job whose streamer has been destroyed
/// need not be run, and gives HL_ERROR_BAD_HANDLE. Any thread; not in a callback.
#[unsafe(no_mangle)]
pub extern "C" fn hl_job_run(job: hl_job) -> hl_status {
    call(|| {
        let job = table::take::<Job>(job.id)?;
        if let Some(work) = job.0.try_lock().ok().and_then(|mut work| work.take()) {
            work.run();
        }
        Ok(())
    })
}
