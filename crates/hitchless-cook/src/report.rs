//! What a cook tells of a build, or of why there is none.

use std::collections::BTreeMap;
use std::fmt;

use hitchless::Error;
use serde::Serialize;

/// What a cook has made.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The hash that names the build's index.
    pub build: String,
    /// The sizes of each kind of file.
    pub kinds: BTreeMap<Kind, Sizes>,
    /// The bytes of the index, and of each chunk once.
    pub build_bytes: u64,
    /// What a player downloads who has all of the build before, or else what a new player does.
    pub download_bytes: u64,
    /// Whether there was a build before.
    pub is_update: bool,
    /// How many files were cooked now, and not taken from an earlier cook.
    pub cooked_files: usize,
    /// Each file with its bytes in the build, largest first.
    pub files: Vec<(String, u64)>,
    /// Each picture that has become blocks, worst first.
    pub pictures: Vec<PictureQuality>,
    /// What the author should know, each beginning with a path.
    pub warnings: Vec<String>,
}

/// What a file has become.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// A picture with mips.
    Pictures,
    /// A model, with its buffers and the pictures inside it.
    Models,
    /// A scene or a prefab.
    Scenes,
    /// It is in the build as it was.
    Unchanged,
}

/// The sizes of some files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Sizes {
    /// Their number.
    pub files: usize,
    /// Their bytes before cooking.
    pub source_bytes: u64,
    /// Their bytes in the build. What files share is counted for the first.
    pub cooked_bytes: u64,
}

/// How close a picture in blocks is to its source.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PictureQuality {
    /// Its path, or `model#part`.
    pub path: String,
    /// The PSNR of its top level in decibels, over red, green, blue and any alpha. An exact one has 99.
    pub psnr: f64,
}

/// All that kept a cook from making a build. The earlier build is as it was.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// At least one.
    pub errors: Vec<Error>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { errors: vec![error] }
    }
}

/// One error a line.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.errors.iter().map(Error::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Failure {}
