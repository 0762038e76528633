//! Turns a host's panics into errors, so that none unwinds through a half-finished step.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use hitchless_core::{Error, ErrorKind, Result};

use super::host::SceneHost;

/// After this many panics in `is_behind` and `catch_up`, a host counts as caught up for the rest of
/// the pump. Otherwise one that always panics there would hold every load up for ever.
const MOST_PANICS_WHILE_BEHIND: u32 = 3;

/// The host's panics in one pump or one blocking load.
#[derive(Default)]
pub(super) struct Panics {
    first: Option<Box<dyn Any + Send>>,
    while_behind: u32,
}

impl Panics {
    fn catch<T>(&mut self, method: &str, call: impl FnOnce() -> T) -> Result<T> {
        catch_unwind(AssertUnwindSafe(call)).map_err(|panic| {
            let message = match panic.downcast_ref::<String>() {
                Some(message) => message,
                None => panic.downcast_ref::<&str>().copied().unwrap_or("no message"),
            };
            let cause = format!("the host panicked in `{method}`: {message}");
            self.first.get_or_insert(panic);
            Error::new(ErrorKind::Panicked, cause)
        })
    }

    pub(super) fn is_behind(&mut self, host: &dyn SceneHost) -> bool {
        while self.while_behind < MOST_PANICS_WHILE_BEHIND {
            match self.catch("is_behind", || host.is_behind()) {
                Ok(is_behind) => return is_behind,
                Err(_) => self.while_behind += 1,
            }
        }
        false
    }

    /// Passes the first panic on to the game, if there was one.
    pub(super) fn resume(self) {
        if let Some(panic) = self.first {
            resume_unwind(panic);
        }
    }
}

/// The only way in which the library calls a host.
pub(super) struct GuardedHost<'a> {
    host: &'a mut dyn SceneHost,
    panics: &'a mut Panics,
}

impl<'a> GuardedHost<'a> {
    pub(super) fn new(host: &'a mut dyn SceneHost, panics: &'a mut Panics) -> Self {
        Self { host, panics }
    }

    /// Calls the host's `method`. A panic is the error, with which the caller fails a load.
    pub(super) fn call<T>(
        &mut self,
        method: &str,
        call: impl FnOnce(&mut dyn SceneHost) -> T,
    ) -> Result<T> {
        self.panics.catch(method, || call(self.host))
    }

    /// Calls the host's `method` for a group whose load has ended, so that a panic fails nothing.
    pub(super) fn tell(&mut self, method: &str, call: impl FnOnce(&mut dyn SceneHost)) {
        drop(self.call(method, call));
    }

    pub(super) fn is_behind(&mut self) -> bool {
        self.panics.is_behind(self.host)
    }

    pub(super) fn catch_up(&mut self) -> Result<()> {
        let result = self.call("catch_up", |host| host.catch_up());
        self.panics.while_behind += u32::from(result.is_err());
        result
    }
}
