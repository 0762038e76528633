//! What a server's answers mean, and when to try again.

use std::time::Duration;

use hitchless_core::{Error, ErrorKind, Result};
use http::StatusCode;

use super::options::HttpOptions;

/// A server that asks for a longer wait than this is taken to have refused.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
pub(super) const SILENCE: &str = "the server did not answer in time";

const ANSWERED: &str = "the server answered";
const MAY_BE_MISSING: &str = "which some hosts also say of a missing file";

/// Whether the server has answered 404, 410 or 403.
pub(super) fn may_be_missing(error: &Error) -> bool {
    error.kind() == ErrorKind::NotFound || error.cause().ends_with(MAY_BE_MISSING)
}

/// Whether the server was reached, and has answered with the status of an error.
#[cfg(feature = "pack")]
pub(crate) fn is_refusal(error: &Error) -> bool {
    error.cause().starts_with(ANSWERED)
}

/// Why a try has failed.
pub(super) enum Setback {
    Final(Error),
    /// With the wait that the server asks for.
    Passing(Error, Duration),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl Setback {
    pub(super) fn passing(cause: impl std::fmt::Display) -> Self {
        Self::Passing(Error::new(ErrorKind::Io, cause), Duration::ZERO)
    }

    /// For an answer that is not the file.
    pub(super) fn of_status(status: u16, retry_after: Option<Duration>) -> Self {
        let name = StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
        let answer = format!("{ANSWERED} {status} {}", name.unwrap_or("and no file"));
        Self::Final(match status {
            408 | 425 | 429 | 500 | 502..=504 => {
                return Self::Passing(
                    Error::new(ErrorKind::Io, answer),
                    retry_after.unwrap_or_default(),
                );
            }
            404 | 410 => Error::new(ErrorKind::NotFound, format_args!("no such file: {answer}")),
            403 => Error::new(ErrorKind::Io, format_args!("{answer}, {MAY_BE_MISSING}")),
            _ => Error::new(ErrorKind::Io, answer),
        })
    }

    /// How long to wait before the next try, after `retries` of them; or the download's error.
    pub(super) fn delay(self, retries: u32, options: &HttpOptions) -> Result<Duration> {
        let (error, note) = match self {
            Self::Final(error) => return Err(error),
            Self::Passing(error, asked) if asked > LONGEST_WAIT => {
                (error, format!("it asks to be left alone for {} s", asked.as_secs()))
            }
            Self::Passing(error, _) if retries >= options.retries => {
                (error, format!("tries: {}", retries + 1))
            }
            Self::Passing(_, asked) => {
                // Up to half again, so that many downloads do not all come back at once.
                let factor = 2_f64.powi(retries.min(16) as i32) * (1.0 + fastrand::f64() / 2.0);
                return Ok(options
                    .first_delay
                    .min(LONGEST_WAIT)
                    .mul_f64(factor)
                    .min(LONGEST_WAIT)
                    .max(asked));
            }
        };
        Err(Error::new(error.kind(), format_args!("{} ({note})", error.cause())))
    }
}
