//! Reads through Bevy's asset sources, and hears of the files that are saved there.

use std::io::SeekFrom;
use std::ops::Range;
use std::path::Path;

use bevy::asset::io::{
    AssetReaderError, AssetSourceBuilders, AssetSourceEvent, AssetSourceId, AssetSources,
    ErasedAssetReader, Reader,
};
use bevy::asset::{AssetServerMode, AsyncReadExt, AsyncSeekExt};
use bevy::prelude::*;
use hitchless::{
    AssetPath, Bytes, Error, ErrorKind, FolderSource, OverlaySource, PackSource, ReadContext,
    Result, Source,
};

use crate::paths::SOURCE_MARK;

/// All of Bevy's sources as one. The default source may hold a cooked build.
pub(crate) fn of(server: &AssetServer) -> OverlaySource {
    let root = match plain_folder(server) {
        Some(folder) => OverlaySource::new().with(PackSource::new(FolderSource::new(folder))),
        None => OverlaySource::new().with(PackSource::new(DefaultSource(server.clone()))),
    };
    root.with(NamedSources(server.clone()))
}

/// The default source's folder, if that source is Bevy's own file reader. Workers then read the files
/// themselves: that reader passes each through threads that no budget holds back, and can neither list
/// a folder at once nor read a range without reading on.
fn plain_folder(server: &AssetServer) -> Option<std::path::PathBuf> {
    if cfg!(any(target_family = "wasm", target_os = "android")) {
        return None;
    }
    let mut usual = AssetSourceBuilders::default();
    usual.init_default_source("", None);
    let usual = (usual.get_mut(AssetSourceId::Default)?.reader)();
    let own = reader_of(server, &AssetSourceId::Default).ok()?;
    // Readers cannot be downcast. Two with the same table of methods behave alike.
    let [usual, table] = [&*usual, own].map(|it| std::ptr::from_ref(it).with_addr(0));
    if !std::ptr::eq(usual, table) {
        return None;
    }
    // It tells its folder only in an error.
    match bevy::tasks::block_on(own.read(Path::new("no such file"))) {
        Err(AssetReaderError::NotFound(path)) => Some(path.parent()?.to_owned()),
        _ => None,
    }
}

fn reader_of<'a>(
    server: &'a AssetServer,
    id: &AssetSourceId<'static>,
) -> Result<&'a dyn ErasedAssetReader> {
    let missing = |error: &dyn std::fmt::Display| Error::new(ErrorKind::NotFound, error);
    let source = server.get_source(id).map_err(|error| missing(&error))?;
    match server.mode() {
        AssetServerMode::Processed => source.processed_reader().map_err(|error| missing(&error)),
        AssetServerMode::Unprocessed => Ok(source.reader()),
    }
}

/// One read of a file, or of a range of it if the reader can seek.
struct Fetch {
    server: AssetServer,
    source: AssetSourceId<'static>,
    path: String,
    range: Option<Range<u64>>,
}

impl Fetch {
    async fn run(self, ctx: &ReadContext<'_>) -> Result<Bytes> {
        let most = ctx.limits().file_bytes.saturating_add(1);
        #[cfg(not(target_family = "wasm"))]
        let bytes = self.read(most).await?;
        // In a browser, Bevy's readers work only on the page's thread.
        #[cfg(target_family = "wasm")]
        let bytes = {
            let lost = || Error::new(ErrorKind::Cancelled, "Bevy has dropped the read");
            let (promise, outcome) = hitchless::__private::promise(lost);
            let start = move || {
                let read = async move { promise.keep(self.read(most).await) };
                bevy::tasks::IoTaskPool::get().spawn(read).detach();
            };
            ctx.on_main_thread(start).await?;
            outcome.await?
        };
        ctx.progress(bytes.len() as u64, Some(bytes.len() as u64))?;
        Ok(bytes.into())
    }

    async fn read(&self, mut most: u64) -> Result<Vec<u8>> {
        let opened = reader_of(&self.server, &self.source)?.read(Path::new(&self.path)).await;
        let mut file = opened.map_err(|error| match error {
            AssetReaderError::NotFound(_) => no_such_file(),
            other => Error::new(ErrorKind::Io, other),
        })?;
        if let Some(range) = &self.range
            && let Ok(file) = file.seekable()
        {
            file.seek(SeekFrom::Start(range.start)).await?;
            most = range.end - range.start;
        }
        let mut bytes = Vec::new();
        file.take(most).read_to_end(&mut bytes).await?;
        Ok(bytes)
    }
}

fn no_such_file() -> Error {
    Error::new(ErrorKind::NotFound, "no such file")
}

struct DefaultSource(AssetServer);

impl DefaultSource {
    fn fetch(&self, path: &AssetPath, range: Option<Range<u64>>) -> Fetch {
        Fetch {
            server: self.0.clone(),
            source: AssetSourceId::Default,
            path: path.to_string(),
            range,
        }
    }
}

impl Source for DefaultSource {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        self.fetch(path, None).run(ctx).await
    }

    /// In a browser Bevy downloads the whole file in any case, so all of it is handed on.
    #[cfg(not(target_family = "wasm"))]
    async fn read_range(
        &self,
        path: &AssetPath,
        range: Range<u64>,
        ctx: &ReadContext<'_>,
    ) -> Result<Bytes> {
        self.fetch(path, Some(range)).run(ctx).await
    }
}

struct NamedSources(AssetServer);

impl Source for NamedSources {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        let named = path.as_str().strip_prefix(SOURCE_MARK).and_then(|it| it.split_once('/'));
        let (name, path) = named.ok_or_else(no_such_file)?;
        let source = AssetSourceId::from(name.to_owned());
        Fetch { server: self.0.clone(), source, path: path.to_owned(), range: None }.run(ctx).await
    }

    /// It has nothing at the root, and so hides nothing of the default source.
    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        folder.as_str().is_empty().then(Vec::new)
    }
}

/// Watchers on Bevy's sources. The server's own give each event to one listener only.
#[derive(Resource)]
pub(crate) struct Watchers {
    sources: AssetSources,
    assets: hitchless::Assets,
}

impl Watchers {
    pub(crate) fn new(world: &mut World, assets: &hitchless::Assets) -> Self {
        let is_processed = world.resource::<AssetServer>().mode() == AssetServerMode::Processed;
        let mut builders = world.resource_mut::<AssetSourceBuilders>();
        Self {
            sources: builders.build_sources(!is_processed, is_processed),
            assets: assets.clone(),
        }
    }
}

pub(crate) fn reload_saved(watchers: Res<Watchers>) {
    for source in watchers.sources.iter() {
        let Some(events) = source.event_receiver().or(source.processed_event_receiver()) else {
            continue;
        };
        let folder = source.id().as_str().map(|name| format!("{SOURCE_MARK}{name}/"));
        while let Ok(event) = events.try_recv() {
            if let AssetSourceEvent::AddedAsset(path)
            | AssetSourceEvent::ModifiedAsset(path)
            | AssetSourceEvent::RenamedAsset { new: path, .. } = event
            {
                let folder = folder.as_deref().unwrap_or_default();
                watchers.assets.reload(&format!("{folder}{}", path.display()));
            }
        }
    }
}
