//! The one error type, and warnings.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Askers beyond this many are left out, so that a failure deep in a graph costs constant time
/// at each level.
const LONGEST_CHAIN: usize = 32;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no such file, or no such part in it.
    NotFound,
    /// The path is absolute, a URL, leaves the root, or could mean more than one file.
    BadPath,
    /// The source could not deliver the file.
    Io,
    /// The file ends too early.
    CutOff,
    /// The content breaks the rules of its format.
    Malformed,
    /// The content needs something that no loader here has.
    Unsupported,
    /// The content is past one of the [`Limits`](crate::Limits), or one of the device's.
    TooLarge,
    /// The asset depends on itself.
    Cycle,
    /// The uploader failed.
    Upload,
    /// A loader, source, uploader or task panicked.
    Panicked,
    /// The work was cancelled.
    Cancelled,
    /// The streamer or the pool was shut down first.
    ShutDown,
    /// The call is not allowed on this thread, or not inside a pump.
    WrongThread,
    /// Anything else.
    Other,
    /// The GPU device is lost. See [`Streamer::replace_uploader`](crate::Streamer::replace_uploader).
    DeviceLost,
    /// It does not fit the GPU budget, even at its coarsest. An uploader gives this when the driver has
    /// no memory left.
    OutOfGpuMemory,
}

impl ErrorKind {
    /// A stable name in snake case, for logs and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotFound => "not_found",
            Self::BadPath => "bad_path",
            Self::Io => "io",
            Self::CutOff => "cut_off",
            Self::Malformed => "malformed",
            Self::Unsupported => "unsupported",
            Self::TooLarge => "too_large",
            Self::Cycle => "cycle",
            Self::Upload => "upload",
            Self::Panicked => "panicked",
            Self::Cancelled => "cancelled",
            Self::ShutDown => "shut_down",
            Self::WrongThread => "wrong_thread",
            Self::Other => "other",
            Self::DeviceLost => "device_lost",
            Self::OutOfGpuMemory => "out_of_gpu_memory",
        }
    }
}

/// Why something failed: the kind, the asset, the assets that asked for it, and the cause.
///
/// ```
/// use hitchless_core::{Error, ErrorKind};
///
/// let error = Error::malformed("expected a number").in_file("docks.map").at(3, 14);
/// assert_eq!(error.kind(), ErrorKind::Malformed);
/// assert_eq!(error.to_string(), "docks.map:3:14: expected a number");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Arc<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    path: Option<Arc<str>>,
    position: Option<(u32, u32)>,
    chain: Vec<Arc<str>>,
    cause: Arc<str>,
}

impl Error {
    /// A new error. A loader or source need not name its file: the library adds that.
    pub fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        let cause = cause.to_string().into();
        Self(Arc::new(Details { kind, path: None, position: None, chain: Vec::new(), cause }))
    }

    /// Short for an error of the kind [`ErrorKind::Malformed`].
    pub fn malformed(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Malformed, cause)
    }

    /// Names the file that is at fault, unless one is named already.
    #[must_use]
    pub fn in_file(mut self, path: &str) -> Self {
        if self.0.path.is_none() {
            Arc::make_mut(&mut self.0).path = Some(path.into());
        }
        self
    }

    /// Says where in the file the fault is. Lines and columns count from 1; the column 0 stands for none.
    #[must_use]
    pub fn at(mut self, line: u32, column: u32) -> Self {
        Arc::make_mut(&mut self.0).position = Some((line, column));
        self
    }

    /// Says where the file at fault is named, as the nearest of those that asked for it.
    #[must_use]
    #[doc(hidden)]
    pub fn named_at(mut self, file: &str, line: u32, column: u32) -> Self {
        let chain = &mut Arc::make_mut(&mut self.0).chain;
        chain.retain(|asker| &**asker != file);
        chain.insert(0, place(file, line, column).into());
        self
    }

    /// The line and column of the fault, in a text file.
    pub fn position(&self) -> Option<(u32, u32)> {
        self.0.position
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The asset at fault, as `path` or `path#part`. Empty if the error is about no asset.
    pub fn path(&self) -> &str {
        self.0.path.as_deref().unwrap_or_default()
    }

    /// The assets that asked for the one at fault, nearest first, up to 32 of them.
    pub fn chain(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.chain.iter().map(|path| &**path)
    }

    /// The cause in words, without the path.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// This error as `asset` sees it: its own if no file is named yet, else one that it asked for.
    #[doc(hidden)]
    #[must_use]
    pub fn seen_from(self, asset: &Arc<str>) -> Self {
        let mut error = self.in_file(asset);
        let nearest = error.0.chain.last().or(error.0.path.as_ref());
        // One that is named with a line and column is the same asker.
        let is_nearest = nearest
            .and_then(|name| name.strip_prefix(&**asset))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(':'));
        if !is_nearest && !asset.is_empty() && error.0.chain.len() < LONGEST_CHAIN {
            Arc::make_mut(&mut error.0).chain.push(asset.clone());
        }
        error
    }

    pub(crate) fn from_panic(who: &str, payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Self::new(ErrorKind::Panicked, format_args!("{who} panicked: {text}"))
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the load was cancelled")
    }

    #[doc(hidden)]
    pub fn device_lost() -> Self {
        Self::new(ErrorKind::DeviceLost, "the GPU device is lost")
    }

    pub(crate) fn shut_down() -> Self {
        Self::new(ErrorKind::ShutDown, "shut down before the work was done")
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind as Io;
        match error.kind() {
            Io::NotFound | Io::NotADirectory | Io::InvalidFilename => {
                Self::new(ErrorKind::NotFound, "no such file")
            }
            Io::UnexpectedEof => Self::new(ErrorKind::CutOff, "the file is cut off"),
            _ => Self::new(ErrorKind::Io, error),
        }
    }
}

fn place(file: &str, line: u32, column: u32) -> String {
    if column == 0 { format!("{file}:{line}") } else { format!("{file}:{line}:{column}") }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path().is_empty() {
            match self.position() {
                Some((line, column)) => write!(f, "{}: ", place(self.path(), line, column))?,
                None => write!(f, "{}: ", self.path())?,
            }
        }
        f.write_str(self.cause())?;
        if !self.0.chain.is_empty() {
            write!(f, " (asked for by {})", self.0.chain.join(", from "))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

/// Something that the author should know about an asset that loaded all the same.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// What sort of thing was noticed.
    pub kind: WarningKind,
    /// The asset that it is about.
    pub path: String,
    /// What was noticed.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

/// What sort of thing a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// A path's letter case differs from the file's, so it fails where files cannot be listed.
    LetterCase,
    /// Something in a file.
    Content,
}
