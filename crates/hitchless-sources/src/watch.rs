//! Watches a folder, and reports each file once its saving has gone quiet.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use hitchless_core::{ChangeListener, Error, ErrorKind, Result, Watch};
use notify::event::{ModifyKind, RenameMode};
use notify::{Event, EventKind, RecursiveMode, Watcher};

/// One save is often several writes, or a write and a rename.
const QUIET: Duration = Duration::from_millis(50);

pub(crate) fn watch(root: &Path, listener: ChangeListener) -> Result<Watch> {
    let failed = |error: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Io, format_args!("it cannot be watched: {error}"))
            .in_file(&root.to_string_lossy())
    };
    // Some systems report the real path, whatever they were given.
    let real =
        root.canonicalize().map_err(|error| Error::from(error).in_file(&root.to_string_lossy()))?;
    let (sender, events) = channel();
    let mut watcher = notify::recommended_watcher(sender).map_err(|error| failed(&error))?;
    watcher.watch(&real, RecursiveMode::Recursive).map_err(|error| failed(&error))?;
    let thread = std::thread::Builder::new().name("hitchless-watch".into());
    thread.spawn(move || relay(&real, &events, &*listener)).map_err(|error| failed(&error))?;
    Ok(Watch::new(watcher))
}

/// Ends when the watcher is dropped.
fn relay(root: &Path, events: &Receiver<notify::Result<Event>>, listener: &dyn Fn(&str)) {
    let mut touched: BTreeMap<PathBuf, Instant> = BTreeMap::new();
    let mut next_look = Instant::now();
    loop {
        match events.recv_timeout(if touched.is_empty() { Duration::MAX } else { QUIET / 2 }) {
            Ok(Ok(event)) if is_save(event.kind) => {
                let paths = event.paths.into_iter();
                let is_new = matches!(
                    event.kind,
                    EventKind::Create(_) | EventKind::Modify(ModifyKind::Name(_))
                );
                touched.extend(
                    paths
                        .filter(|path| is_new || path.is_file())
                        .map(|path| (path, Instant::now())),
                );
            }
            Err(RecvTimeoutError::Disconnected) => return,
            _ => {}
        }
        if Instant::now() < next_look {
            continue;
        }
        next_look = Instant::now() + QUIET / 4;
        for (path, _) in touched.extract_if(.., |_, at| at.elapsed() >= QUIET) {
            // A folder that is moved in brings files that have no event of their own.
            let files = walkdir::WalkDir::new(path)
                .into_iter()
                .flatten()
                .filter(|entry| !entry.file_type().is_dir());
            for file in files {
                file.path()
                    .strip_prefix(root)
                    .ok()
                    .and_then(Path::to_str)
                    .into_iter()
                    .for_each(listener);
            }
        }
    }
}

fn is_save(kind: EventKind) -> bool {
    match kind {
        EventKind::Modify(ModifyKind::Name(RenameMode::From)) => false,
        _ => kind.is_create() || kind.is_modify(),
    }
}
