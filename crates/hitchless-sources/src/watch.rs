//! Watches a folder, and reports each file once its saving has gone quiet.

use std::path::Path;
use std::time::Duration;

use hitchless_core::{ChangeListener, Error, ErrorKind, Result, Watch};
use notify::event::{ModifyKind, RenameMode};
use notify::{Event, EventHandler, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use notify_debouncer_mini::{
    Config, DebounceEventResult, DebouncedEventBatch, DebouncedEventKind, new_debouncer_opt, notify,
};

/// One save is often several writes, or a write and a rename.
const QUIET: Duration = Duration::from_millis(50);

pub(crate) fn watch(root: &Path, listener: ChangeListener) -> Result<Watch> {
    let name = root.to_string_lossy();
    let failed = |error: notify::Error| {
        Error::new(ErrorKind::Io, format_args!("it cannot be watched: {error}")).in_file(&name)
    };
    // Some systems report the real path, whatever they were given.
    let real = root.canonicalize().map_err(|error| Error::from(error).in_file(&name))?;
    let root = real.clone();
    let on_events = move |batch: DebounceEventResult| {
        let Ok(DebouncedEventBatch::Events(events)) = batch else { return };
        // The other kind is for a file that is still being written.
        for event in events.iter().filter(|event| event.kind == DebouncedEventKind::Any) {
            report(&root, &event.path, &listener);
        }
    };
    let config = Config::default().with_timeout(QUIET).with_batch_mode(false);
    let mut debouncer = new_debouncer_opt::<_, SaveWatcher>(config, on_events).map_err(failed)?;
    debouncer.watcher().watch(&real, RecursiveMode::Recursive).map_err(failed)?;
    Ok(Watch::new(debouncer))
}

/// Reports a file, or all below a folder: those of one that is moved in have no event of their own.
fn report(root: &Path, saved: &Path, listener: &ChangeListener) {
    for entry in walkdir::WalkDir::new(saved).into_iter().flatten() {
        if !entry.file_type().is_dir()
            && let Some(path) = entry.path().strip_prefix(root).ok().and_then(Path::to_str)
        {
            listener(path);
        }
    }
}

/// Passes on saves only. The debouncer keeps no event's kind, so after it a folder that is new looks
/// like one whose date has changed, as it does whenever a file in it is saved by renaming.
struct SaveWatcher(RecommendedWatcher);

impl Watcher for SaveWatcher {
    fn new<F: EventHandler>(mut handler: F, config: notify::Config) -> notify::Result<Self> {
        let filter = move |event: notify::Result<Event>| {
            if event.as_ref().is_ok_and(is_save) {
                handler.handle_event(event);
            }
        };
        RecommendedWatcher::new(filter, config).map(Self)
    }

    fn watch(&mut self, path: &Path, mode: RecursiveMode) -> notify::Result<()> {
        self.0.watch(path, mode)
    }

    fn unwatch(&mut self, path: &Path) -> notify::Result<()> {
        self.0.unwatch(path)
    }

    fn kind() -> notify::WatcherKind {
        RecommendedWatcher::kind()
    }
}

fn is_save(event: &Event) -> bool {
    match event.kind {
        EventKind::Modify(ModifyKind::Name(RenameMode::From)) => false,
        EventKind::Create(_) | EventKind::Modify(ModifyKind::Name(_)) => true,
        EventKind::Modify(_) => event.paths.iter().any(|path| path.is_file()),
        _ => false,
    }
}
