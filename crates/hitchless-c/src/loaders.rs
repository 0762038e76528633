//! The engine's source and loaders.

use std::ffi::{c_char, c_void};
use std::sync::Mutex;

use futures_channel::oneshot;
use hitchless::__private::lock;
use hitchless::{
    Asset, AssetPath, Bytes, Error, ErrorKind, LoadContext, Loader, ReadContext, Result, Source,
};

use crate::boundary::*;
use crate::content::decoded;
use crate::table::{self, hl_asset, hl_load_context, hl_read};
use crate::uploader::attempt;

/// The engine's own files.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_source {
    pub size: u32,
    pub user: *mut c_void,
    /// Called on workers, up to 16 at once. It must lead to one hl_read_finish or hl_read_fail, then or later.
    pub read: Option<extern "C" fn(user: *mut c_void, path: *const c_char, read: hl_read)>,
}

impl Sized32 for hl_source {}

/// One of the engine's own formats.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_loader {
    pub size: u32,
    pub user: *mut c_void,
    /// Without the dot, such as "level" or "level.json".
    pub extension: *const c_char,
    /// Makes a value of a file, on a worker.
    pub load: Option<
        extern "C" fn(
            user: *mut c_void,
            context: hl_load_context,
            path: *const c_char,
            data: *const u8,
            size: usize,
            out: *mut *mut c_void,
        ) -> u32,
    >,
    /// Frees such a value, on any thread.
    pub destroy: Option<extern "C" fn(user: *mut c_void, value: *mut c_void)>,
}

impl Sized32 for hl_loader {}

type Answer = Mutex<Option<oneshot::Sender<Result<Bytes>>>>;

pub(crate) struct EngineSource(User, extern "C" fn(*mut c_void, *const c_char, hl_read));

impl EngineSource {
    pub(crate) fn new(source: &hl_source) -> Outcome<Self> {
        Ok(Self(
            User(source.user, None),
            source.read.ok_or_else(|| bad_argument("source", "has no `read`"))?,
        ))
    }
}

impl Source for EngineSource {
    async fn read(&self, path: &AssetPath, _: &ReadContext<'_>) -> Result<Bytes> {
        let (answer, answered) = oneshot::channel();
        let id = table::insert(0, Answer::new(Some(answer)));
        guarded(|| self.1(self.0.get(), c_text(path.as_str()).as_ptr(), hl_read { id }));
        answered
            .await
            .unwrap_or_else(|_| Err(Error::new(ErrorKind::Io, "the source gave no answer")))
    }
}

fn answer(read: hl_read, result: Result<Bytes>) -> Outcome {
    let sender = lock(&*table::take::<Answer>(read.id)?).take();
    // A load that has been cancelled meanwhile is no fault of the source.
    drop(sender.map(|sender| sender.send(result)));
    Ok(())
}

/// Ends a read with the file, which is copied. The handle is then gone. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_read_finish(read: hl_read, data: *const u8, size: usize) -> hl_status {
    call(|| answer(read, Ok(data.slice(size, "data")?.into())))
}

/// Ends a read with an hl_status and a message, which may be null. After HL_ERROR_NOT_FOUND the roots
/// are tried. The handle is then gone. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_read_fail(
    read: hl_read,
    status: u32,
    message: *const c_char,
) -> hl_status {
    call(|| answer(read, Err(error_of(status, message.text("message").unwrap_or_default()))))
}

/// A value of one of the engine's loaders, and that loader.
pub(crate) struct Custom(User, EngineLoader);

impl Drop for Custom {
    fn drop(&mut self) {
        let hl_loader { user, destroy, .. } = self.1.0;
        destroy.into_iter().for_each(|destroy| destroy(user, self.0.get()));
    }
}

impl Asset for Custom {
    type Settings = ();
}

pub(crate) struct EngineLoader(hl_loader, [&'static str; 1]);

// SAFETY: the header says that `load` is called on workers. `extension` is not read again.
unsafe impl Send for EngineLoader {}
// SAFETY: as above.
unsafe impl Sync for EngineLoader {}

impl EngineLoader {
    pub(crate) fn new(loader: &hl_loader) -> Outcome<Self> {
        loader.load.ok_or_else(|| bad_argument("loaders", "has one with no `load`"))?;
        // Each is kept once, for good.
        static EXTENSIONS: Mutex<Vec<&str>> = Mutex::new(Vec::new());
        let (wanted, mut known) = (loader.extension.text("extension")?, lock(&EXTENSIONS));
        let extension = known
            .iter()
            .copied()
            .find(|&it| it == wanted)
            .unwrap_or_else(|| *known.push_mut(wanted.to_owned().leak()));
        Ok(Self(*loader, [extension]))
    }
}

impl Loader for EngineLoader {
    type Asset = Custom;

    fn extensions(&self) -> &[&str] {
        &self.1
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<Custom> {
        let bytes = ctx.read().await?;
        ctx.checkpoint().await;
        let (id, path) =
            (table::insert(0, Mutex::<Vec<String>>::default()), c_text(ctx.path().as_str()));
        let mut value = std::ptr::null_mut();
        let outcome = attempt(self.0.load, |load| {
            load(
                self.0.user,
                hl_load_context { id },
                path.as_ptr(),
                bytes.as_ptr(),
                bytes.len(),
                &mut value,
            )
        });
        let named = table::take::<Mutex<Vec<String>>>(id).map(|named| lock(&named).clone());
        outcome?;
        named.iter().flatten().for_each(|path| drop(ctx.depend_any(&ctx.path().sibling(path))));
        Ok(Custom(User(value, None), Self(self.0, self.1)))
    }
}

/// Inside `load`: names a file, relative to the one being loaded, that must end loading before this
/// asset is ready. It gets the default settings; see hl_asset_get_dependency.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_load_context_depend(
    context: hl_load_context,
    path: *const c_char,
) -> hl_status {
    call(|| {
        lock(&*table::get::<Mutex<Vec<String>>>(context.id)?).push(path.text("path")?.to_owned());
        Ok(())
    })
}

/// Gives the value that one of the engine's loaders has made. It lasts while you hold the asset, until a
/// reload. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_custom(asset: hl_asset, out: *mut *mut c_void) -> hl_status {
    call(|| put(out, || Ok(decoded::<Custom>(asset)?.0.get())))
}
