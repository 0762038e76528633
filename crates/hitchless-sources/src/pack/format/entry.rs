//! The entry file: the one file of a build that changes, and is replaced last.

use std::fmt;

use hitchless_core::{Error, Result};

use super::{ENTRY, Hash, VERSION, other_version};

/// The builds that a folder holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The hash of each one's index, newest first. There is at least one.
    pub indexes: Vec<Hash>,
}

impl Entry {
    /// Reads it, with any kind of line ends, since a transfer may have changed those.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let damaged =
            || Error::malformed(format_args!("the build's {ENTRY} is damaged or cut off"));
        let text = str::from_utf8(bytes).map_err(|_| damaged())?;
        let words = text.trim_start_matches('\u{feff}').strip_prefix("hitchless build ");
        let mut words = words.ok_or_else(damaged)?.split_whitespace();
        let version = words.next().and_then(|word| word.parse().ok()).ok_or_else(damaged)?;
        if version != VERSION {
            return Err(other_version(format_args!("the build's {ENTRY}"), version));
        }
        let indexes: Option<Vec<Hash>> = words.map(Hash::parse).collect();
        Ok(Self { indexes: indexes.filter(|all| !all.is_empty()).ok_or_else(damaged)? })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "hitchless build {VERSION}")?;
        self.indexes.iter().try_for_each(|index| writeln!(f, "{index}"))
    }
}
