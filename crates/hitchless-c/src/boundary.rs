//! What every call does at the boundary: errors, panics, pointers, text and callbacks.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hitchless::{Error, ErrorKind};

use crate::owner::Call;

/// How a call or a load went.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_status {
    HL_OK,
    HL_ERROR_NOT_FOUND,
    HL_ERROR_BAD_PATH,
    HL_ERROR_IO,
    HL_ERROR_CUT_OFF,
    HL_ERROR_MALFORMED,
    HL_ERROR_UNSUPPORTED,
    HL_ERROR_TOO_LARGE,
    HL_ERROR_CYCLE,
    HL_ERROR_UPLOAD,
    HL_ERROR_PANICKED,
    HL_ERROR_CANCELLED,
    HL_ERROR_SHUT_DOWN,
    HL_ERROR_WRONG_THREAD,
    HL_ERROR_OTHER,
    /// The handle is 0, released, or of another kind.
    HL_ERROR_BAD_HANDLE,
    /// A pointer is null, a size is wrong, or a number is out of range.
    HL_ERROR_BAD_ARGUMENT,
    /// The asset is not decoded yet.
    HL_ERROR_NOT_READY,
    /// A posted function has failed. What was behind it is still queued.
    HL_ERROR_POST,
    /// The graphics device is gone. An uploader's callback may return it too. See hl_replace_uploader.
    HL_ERROR_DEVICE_LOST,
    /// It does not fit the GPU budget, or the driver has no memory left. An uploader's callback may
    /// return it too, upon which a game that streams goes on with less.
    HL_ERROR_OUT_OF_GPU_MEMORY,
}

use hl_status::*;

const KINDS: [(hl_status, ErrorKind); 16] = [
    (HL_ERROR_NOT_FOUND, ErrorKind::NotFound),
    (HL_ERROR_BAD_PATH, ErrorKind::BadPath),
    (HL_ERROR_IO, ErrorKind::Io),
    (HL_ERROR_CUT_OFF, ErrorKind::CutOff),
    (HL_ERROR_MALFORMED, ErrorKind::Malformed),
    (HL_ERROR_UNSUPPORTED, ErrorKind::Unsupported),
    (HL_ERROR_TOO_LARGE, ErrorKind::TooLarge),
    (HL_ERROR_CYCLE, ErrorKind::Cycle),
    (HL_ERROR_UPLOAD, ErrorKind::Upload),
    (HL_ERROR_PANICKED, ErrorKind::Panicked),
    (HL_ERROR_CANCELLED, ErrorKind::Cancelled),
    (HL_ERROR_SHUT_DOWN, ErrorKind::ShutDown),
    (HL_ERROR_WRONG_THREAD, ErrorKind::WrongThread),
    (HL_ERROR_OTHER, ErrorKind::Other),
    (HL_ERROR_DEVICE_LOST, ErrorKind::DeviceLost),
    (HL_ERROR_OUT_OF_GPU_MEMORY, ErrorKind::OutOfGpuMemory),
];

#[derive(Clone)]
pub(crate) struct Failure(pub(crate) hl_status, pub(crate) String);
pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let known = KINDS.iter().find(|(_, kind)| *kind == error.kind());
        Self(known.map_or(HL_ERROR_OTHER, |(status, _)| *status), error.to_string())
    }
}

pub(crate) fn bad_argument(name: &str, fault: &str) -> Failure {
    Failure(HL_ERROR_BAD_ARGUMENT, format!("`{name}` {fault}"))
}

/// For what needs a cargo feature that is off.
pub(crate) fn not_built(what: &str, feature: &str) -> Failure {
    Failure(
        HL_ERROR_UNSUPPORTED,
        format!("{what} needs a library built with the feature {feature}"),
    )
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
    /// What holds the text of the last call that gave any.
    static LENT: RefCell<Vec<Holder>> = RefCell::default();
    /// How many callbacks the thread is in, below which the library may hold its locks.
    static CALLBACKS: Cell<u32> = const { Cell::new(0) };
}

pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

type Holder = Arc<dyn Send + Sync>;

/// Keeps `holder` until the thread's next call that lends text. False if the thread is too near its end.
pub(crate) fn lend_from(holder: Holder) -> bool {
    LENT.try_with(|lent| lent.borrow_mut().push(holder)).is_ok()
}

/// Until the thread's next call that lends text.
pub(crate) fn lend(text: &str) -> *const c_char {
    let text = Arc::new(c_text(text));
    let pointer = text.as_ptr();
    if lend_from(text) { pointer } else { c"".as_ptr() }
}

/// Text that is kept alive.
pub struct hl_text {
    _holders: Vec<Holder>,
}

/// Keeps the text that this thread was last given by a call with an hl_..._info, an event or a state, until
/// hl_text_release. It keeps no asset or streamer alive. It gives null if there is none. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_text_keep() -> *mut hl_text {
    match LENT.try_with(|lent| lent.borrow().clone()) {
        Ok(holders) if !holders.is_empty() => {
            Box::into_raw(Box::new(hl_text { _holders: holders }))
        }
        _ => std::ptr::null_mut(),
    }
}

/// It does nothing for null. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_text_release(text: *mut hl_text) {
    if !text.is_null() {
        // SAFETY: it came from `hl_text_keep`, and the caller gives it up.
        drop(unsafe { Box::from_raw(text) });
    }
}

/// Runs the body of a call. A [`Failure`] may also be thrown, to leave a pump early.
pub(crate) fn call(body: impl FnOnce() -> Outcome) -> hl_status {
    let mut body = Some(body);
    run(&mut || body.take().map_or(Ok(()), |body| body()))
}

/// What [`call`] does. It is not generic, so that all functions of the interface share one copy.
#[inline(never)]
fn run(body: &mut dyn FnMut() -> Outcome) -> hl_status {
    let _call = Call::begin();
    // Kept until the end, since an argument may be text that the last call lent.
    let earlier = LENT.try_with(RefCell::take).unwrap_or_default();
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        let panicked = Failure(
            HL_ERROR_PANICKED,
            format!("the library panicked: {}", text.unwrap_or_default()),
        );
        Err(panic.downcast().map_or(panicked, |failure| *failure))
    });
    let _ = LENT.try_with(|lent| {
        if lent.borrow().is_empty() {
            lent.replace(earlier);
        }
    });
    let Err(Failure(status, text)) = outcome else { return HL_OK };
    let _ = LAST_ERROR.try_with(|last| last.replace(c_text(&text)));
    status
}

/// The message of this thread's last failure; never null. It lasts until the next. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// For a callback to return: notes `message`, which may be null, and gives `status` back. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_fail(status: u32, message: *const c_char) -> u32 {
    let message = c_text(message.text("message").unwrap_or_default());
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    status
}

pub(crate) fn error_of(status: u32, message: &str) -> Error {
    let kind = KINDS
        .iter()
        .find(|(known, _)| *known as u32 == status)
        .map_or(ErrorKind::Other, |(_, kind)| *kind);
    Error::new(
        kind,
        if message.is_empty() { "a callback of the engine has failed" } else { message },
    )
}

/// Runs a callback of the engine that returns a status.
pub(crate) fn fallible(callback: impl FnOnce() -> u32) -> hitchless::Result<()> {
    let before = LAST_ERROR.take();
    match callback() {
        0 if LAST_ERROR.with_borrow(|last| last.is_empty()) => {
            LAST_ERROR.set(before);
            Ok(())
        }
        0 => Ok(()),
        status => Err(LAST_ERROR.with_borrow(|last| error_of(status, &last.to_string_lossy()))),
    }
}

/// Runs a callback from which the engine thread's calls are refused.
pub(crate) fn guarded<T>(callback: impl FnOnce() -> T) -> T {
    CALLBACKS.set(CALLBACKS.get() + 1);
    let result = callback();
    CALLBACKS.set(CALLBACKS.get() - 1);
    result
}

pub(crate) fn is_in_callback() -> bool {
    CALLBACKS.get() > 0
}

/// The engine's pointer, with what frees it.
pub(crate) struct User {
    pointer: *mut c_void,
    destroy: Option<extern "C" fn(*mut c_void)>,
}

// SAFETY: the header says on which threads each callback is given its pointer.
unsafe impl Send for User {}
// SAFETY: as above; the library itself never reads through it.
unsafe impl Sync for User {}

impl User {
    pub(crate) fn new(pointer: *mut c_void, destroy: Option<extern "C" fn(*mut c_void)>) -> Self {
        Self { pointer, destroy }
    }

    pub(crate) fn get(&self) -> *mut c_void {
        self.pointer
    }
}

impl Drop for User {
    fn drop(&mut self) {
        if let Some(destroy) = self.destroy {
            guarded(|| destroy(self.pointer));
        }
    }
}

/// A struct that begins with its size as a `u32`, and is valid when all zero.
pub(crate) trait Sized32: Copy {
    fn zeroed() -> Self {
        // SAFETY: these structs hold only numbers, flags, pointers and optional functions.
        let mut value: Self = unsafe { std::mem::zeroed() };
        // SAFETY: each begins with its size.
        unsafe { (&raw mut value).cast::<u32>().write(size_of::<Self>() as u32) };
        value
    }
}

/// What the caller's contract makes of a pointer argument: null, or valid for the call.
pub(crate) trait Argument<T>: Copy {
    fn pointer(self) -> *const T;

    fn checked(self, name: &str) -> Outcome<*const T> {
        Some(self.pointer()).filter(|it| !it.is_null()).ok_or_else(|| bad_argument(name, "is null"))
    }

    fn slice<'a>(self, len: usize, name: &str) -> Outcome<&'a [T]> {
        if len > isize::MAX as usize / size_of::<T>().max(1) {
            return Err(bad_argument(name, "is too long"));
        }
        if len == 0 {
            return Ok(&[]);
        }
        // SAFETY: the caller gives `len` items there.
        Ok(unsafe { std::slice::from_raw_parts(self.checked(name)?, len) })
    }

    fn text<'a>(self, name: &str) -> Outcome<&'a str> {
        // SAFETY: the caller gives text that ends in a zero.
        let text = unsafe { CStr::from_ptr(self.checked(name)?.cast()) };
        text.to_str().map_err(|_| bad_argument(name, "is not UTF-8"))
    }

    fn optional_text<'a>(self, name: &str) -> Outcome<Option<&'a str>> {
        (!self.pointer().is_null()).then(|| self.text(name)).transpose()
    }

    fn size(self, name: &str) -> Outcome<usize> {
        // SAFETY: the struct begins with its size.
        match unsafe { self.checked(name)?.cast::<u32>().read() } as usize {
            size if (8..=size_of::<T>()).contains(&size) => Ok(size),
            _ => Err(bad_argument(name, "has a `size` that is not set, or is of a newer header")),
        }
    }

    /// As much as the caller's version of the struct has; for null, the defaults.
    fn options(self, name: &str) -> Outcome<T>
    where
        T: Sized32,
    {
        let mut value = T::zeroed();
        if !self.pointer().is_null() {
            // SAFETY: both have at least that many bytes.
            unsafe {
                self.pointer().cast::<u8>().copy_to((&raw mut value).cast(), self.size(name)?)
            };
        }
        Ok(value)
    }

    /// Like [`options`](Self::options), with `None` for null.
    fn optional(self, name: &str) -> Outcome<Option<T>>
    where
        T: Sized32,
    {
        (!self.pointer().is_null()).then(|| self.options(name)).transpose()
    }
}

impl<T> Argument<T> for *const T {
    fn pointer(self) -> *const T {
        self
    }
}

pub(crate) fn put<T>(out: *mut T, make: impl FnOnce() -> Outcome<T>) -> Outcome {
    out.cast_const().checked("out")?;
    // SAFETY: the caller gives room for one.
    make().map(|value| unsafe { out.write(value) })
}

/// Writes as much as the caller's version of the struct has.
pub(crate) fn fill<T: Sized32>(out: *mut T, make: impl FnOnce(&mut T) -> Outcome) -> Outcome {
    let (size, mut value) = (out.cast_const().size("out")?, T::zeroed());
    make(&mut value)?;
    // SAFETY: both have at least that many bytes, of which the first four are the size.
    unsafe { (&raw const value).cast::<u8>().add(4).copy_to(out.cast::<u8>().add(4), size - 4) };
    Ok(())
}

pub(crate) fn item<'a, T>(list: &'a [T], index: u32, name: &str) -> Outcome<&'a T> {
    list.get(index as usize)
        .ok_or_else(|| bad_argument(name, &format!("is {index}, of {}", list.len())))
}

/// The place of `value` in a list that is in the order of a C enum.
pub(crate) fn code<T: PartialEq>(list: &[T], value: &T) -> u32 {
    list.iter().position(|known| known == value).map_or(u32::MAX, |at| at as u32)
}
