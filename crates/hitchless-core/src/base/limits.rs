//! The sizes past which input is refused.

use super::error::{Error, ErrorKind, Result};

/// The sizes past which a file is refused, before any memory is taken for it.
///
/// ```
/// use hitchless_core::{Limits, Streamer};
///
/// // For content that players upload.
/// let limits = Limits::default().with_file_bytes(16 << 20).with_picture_side(2048);
/// let streamer = Streamer::builder().limits(limits).build();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The largest file. Default: 2 GiB.
    pub file_bytes: u64,
    /// The longest side of a picture or heightmap in pixels, and the most layers. Default: 32,768.
    pub picture_side: u32,
    /// The most that one asset may reserve for decoding, in all. Default: 4 GiB.
    pub decoded_bytes: u64,
    /// The most vertices, indices, keyframes or instances in one list. Default: 134,217,728.
    pub elements: u64,
    /// The most entities in a scene, with its prefabs expanded. Default: 16,777,216.
    pub entities: u64,
    /// The most levels of entities in a scene, prefabs included. Default: 1,024.
    pub nesting: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 2 << 30,
            picture_side: 32_768,
            decoded_bytes: 4 << 30,
            elements: 1 << 27,
            entities: 1 << 24,
            nesting: 1024,
        }
    }
}

impl Limits {
    /// Refuses `count` of `what` if that is past [`elements`](Self#structfield.elements).
    #[doc(hidden)]
    pub fn check_elements(&self, what: &str, count: u64) -> Result<()> {
        within(format_args!("the number of {what}"), count, "elements", self.elements)
    }

    /// Sets [`elements`](Self#structfield.elements).
    #[must_use]
    pub fn with_elements(self, elements: u64) -> Self {
        Self { elements, ..self }
    }

    /// Sets [`entities`](Self#structfield.entities).
    #[must_use]
    pub fn with_entities(self, entities: u64) -> Self {
        Self { entities, ..self }
    }

    /// Sets [`nesting`](Self#structfield.nesting).
    #[must_use]
    pub fn with_nesting(self, nesting: u32) -> Self {
        Self { nesting, ..self }
    }

    /// Sets [`file_bytes`](Self#structfield.file_bytes).
    #[must_use]
    pub fn with_file_bytes(self, file_bytes: u64) -> Self {
        Self { file_bytes, ..self }
    }

    /// Sets [`picture_side`](Self#structfield.picture_side).
    #[must_use]
    pub fn with_picture_side(self, picture_side: u32) -> Self {
        Self { picture_side, ..self }
    }

    /// Sets [`decoded_bytes`](Self#structfield.decoded_bytes).
    #[must_use]
    pub fn with_decoded_bytes(self, decoded_bytes: u64) -> Self {
        Self { decoded_bytes, ..self }
    }
}

/// Refuses `value` if it is above `limit`, naming both.
pub(crate) fn within(
    what: impl std::fmt::Display,
    value: u64,
    limit_name: &str,
    limit: u64,
) -> Result<()> {
    if value <= limit {
        return Ok(());
    }
    let cause = format!("{what} is {value}, past the limit {limit_name} of {limit}");
    Err(Error::new(ErrorKind::TooLarge, cause))
}
