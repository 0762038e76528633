//! Asset paths: one spelling for each file, and never one that leaves the root.

use std::fmt;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::error::{Error, ErrorKind, Result};

const LONGEST_PATH: usize = 4096;

/// A path below the asset root, with forward slashes and no `.` or `..`.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AssetPath(Arc<str>);

impl AssetPath {
    /// Normalises `text`: backslashes, `.`, `..`, doubled slashes, and Unicode to composed form.
    /// An absolute path, a URL and a path that leaves the root are refused. The root is `""`.
    pub fn new(text: &str) -> Result<Self> {
        let refuse = |why: &str| {
            let shown: String = text.chars().take(256).collect();
            Err(Error::new(ErrorKind::BadPath, why).in_file(&shown))
        };
        if let Err(why) = check(text) {
            return refuse(why);
        }
        let mut segments = Vec::new();
        for segment in text.split(['/', '\\']) {
            match segment {
                "" | "." => {}
                ".." if segments.pop().is_none() => {
                    return refuse("the path leads out of the asset root");
                }
                ".." => {}
                name => segments.push(name),
            }
        }
        let joined = segments.join("/");
        let path = if joined.is_ascii() { joined } else { joined.nfc().collect() };
        // Normalising can bring a drive letter to the front, and composing can add bytes.
        check(&path).map_or_else(refuse, |()| Ok(Self(path.into())))
    }

    /// A path in the very spelling that a source gave, or a refused one kept for its message.
    pub(crate) fn verbatim(text: &str) -> Self {
        Self(text.into())
    }

    /// The path as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn shared(&self) -> Arc<str> {
        self.0.clone()
    }

    /// The last segment.
    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Whether the name ends in a dot and `extension`, in any letter case.
    pub fn has_extension(&self, extension: &str) -> bool {
        let name = self.0.as_bytes();
        name.len().checked_sub(extension.len() + 1).is_some_and(|dot| {
            name[dot] == b'.' && name[dot + 1..].eq_ignore_ascii_case(extension.as_bytes())
        })
    }

    /// What `relative` means when this file says it, as text to pass to a load, which checks it.
    pub fn sibling(&self, relative: &str) -> String {
        match self.0.rsplit_once('/') {
            Some((folder, _)) if !is_rooted(relative) => format!("{folder}/{relative}"),
            _ => relative.to_owned(),
        }
    }
}

fn check(text: &str) -> Result<(), &'static str> {
    if text.len() > LONGEST_PATH {
        Err("the path is longer than the limit of 4096 bytes")
    } else if text.contains('\0') {
        Err("the path has a NUL character in it")
    } else if is_rooted(text) {
        Err("absolute paths and URLs are refused; use a path inside the asset root")
    } else {
        Ok(())
    }
}

/// Whether `text` starts with a slash, a drive letter or a URL scheme.
fn is_rooted(text: &str) -> bool {
    let scheme = |(head, tail): (&str, &str)| {
        head.starts_with(|c: char| c.is_ascii_alphabetic())
            && head.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
            && (head.len() == 1 || tail.starts_with(['/', '\\']))
    };
    text.starts_with(['/', '\\']) || text.split_once(':').is_some_and(scheme)
}

impl AsRef<str> for AssetPath {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for AssetPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for AssetPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
