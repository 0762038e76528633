//! Watches a folder, and reports each file once its saving has gone quiet.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::time::Duration;

use hitchless_core::{ChangeListener, Error, ErrorKind, Result, Watch};
use notify::event::{ModifyKind, RenameMode};
use notify::{Event, EventHandler, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use notify_debouncer_mini::{
    Config, DebounceEventResult, DebouncedEventBatch, DebouncedEventKind, Debouncer,
    new_debouncer_opt, notify,
};
use walkdir::WalkDir;

/// One save is often several writes, or a write and a rename.
const QUIET: Duration = Duration::from_millis(50);
/// No system tells of a new folder in the root's place, so it is looked for this often.
const LOOK_AT_ROOT: Duration = Duration::from_millis(250);
/// Errors past this many are dropped until the game takes some.
const ERRORS_KEPT: usize = 16;

enum Message {
    Batch(DebounceEventResult),
    Stop,
}

struct StopOnDrop(Sender<Message>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        drop(self.0.send(Message::Stop));
    }
}

pub(crate) fn watch(root: &Path, listener: ChangeListener) -> Result<Watch> {
    let ((sender, messages), (errors, reported)) = (channel(), sync_channel(ERRORS_KEPT));
    let mut folder =
        Folder { root: root.into(), listener, sender: sender.clone(), errors, watched: None };
    folder.watched = Some(folder.set_up()?);
    std::thread::Builder::new()
        .name("hitchless-watch".into())
        .spawn(move || folder.run(&messages))?;
    Ok(Watch::new(StopOnDrop(sender)).with_errors(move || reported.try_recv().ok()))
}

struct Folder {
    root: PathBuf,
    listener: ChangeListener,
    sender: Sender<Message>,
    errors: SyncSender<Error>,
    /// `None` while the root is gone or cannot be watched.
    watched: Option<Watched>,
}

struct Watched {
    _debouncer: Debouncer<SaveWatcher>,
    /// It is kept open, so that a new folder cannot get the same identity.
    root: same_file::Handle,
    /// The real paths of the root and of what its links lead to, each with its paths from the root.
    places: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
}

impl Folder {
    fn error(&self, cause: impl Display) -> Error {
        Error::new(ErrorKind::Io, cause).in_file(&self.root.to_string_lossy())
    }

    fn set_up(&self) -> Result<Watched> {
        let unread = |error| Error::from(error).in_file(&self.root.to_string_lossy());
        let failed = |error| self.error(format_args!("it cannot be watched: {error}"));
        let root = same_file::Handle::from_path(&self.root).map_err(unread)?;
        // Some systems report the real path, whatever they were given.
        let real = self.root.canonicalize().map_err(unread)?;
        let sender = self.sender.clone();
        let config = Config::default().with_timeout(QUIET).with_batch_mode(false);
        let pass_on = move |batch| drop(sender.send(Message::Batch(batch)));
        let mut debouncer = new_debouncer_opt::<_, SaveWatcher>(config, pass_on).map_err(failed)?;
        debouncer.watcher().watch(&real, RecursiveMode::Recursive).map_err(failed)?;

        let mut places = BTreeMap::from([(real.clone(), BTreeSet::from([PathBuf::new()]))]);
        for (link, target) in self.walk(Path::new("")).filter_map(|it| Some((it.path, it.target?)))
        {
            places.entry(target).or_default().insert(link);
        }
        // A folder comes before all that is in it. A target is replaced in the folder that it lies in.
        let outside = || places.keys().filter(|target| !target.starts_with(&real));
        let mut folders: BTreeMap<&Path, _> =
            outside().filter_map(|it| Some((it.parent()?, RecursiveMode::NonRecursive))).collect();
        folders
            .extend(outside().filter(|it| it.is_dir()).map(|it| (&**it, RecursiveMode::Recursive)));
        let mut whole = None;
        for (folder, mode) in folders {
            if whole.is_none_or(|whole| !folder.starts_with(whole)) {
                whole = (mode == RecursiveMode::Recursive).then_some(folder);
                if let Err(error) = debouncer.watcher().watch(folder, mode) {
                    drop(self.errors.try_send(failed(error)));
                }
            }
        }
        Ok(Watched { _debouncer: debouncer, root, places })
    }

    fn run(mut self, messages: &Receiver<Message>) {
        loop {
            match messages.recv_timeout(LOOK_AT_ROOT) {
                Ok(Message::Batch(batch)) => self.hear(batch),
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {}
            }
            let root = same_file::Handle::from_path(&self.root).ok();
            if root.as_ref() != self.watched.as_ref().map(|watched| &watched.root) {
                self.start_again();
            }
        }
    }

    fn hear(&mut self, batch: DebounceEventResult) {
        match batch {
            Ok(DebouncedEventBatch::Events(events)) => {
                // The other kind is for a file that is still being written.
                let saves = events.iter().filter(|event| event.kind == DebouncedEventKind::Any);
                let mut saved = Vec::new();
                // What a new link leads to is watched before it is read, so that no save falls between.
                if saves.filter(|event| self.find_saved(&event.path, &mut saved)).count() > 0 {
                    self.watch_anew();
                }
                saved.iter().for_each(|entry| self.report(entry));
            }
            // The system's queue has overflowed, and new folders may have gone unwatched too.
            Ok(_) => self.start_again(),
            Err(error) => {
                drop(
                    self.errors.try_send(self.error(format_args!("saves may go unseen: {error}"))),
                );
            }
        }
    }

    /// The old watch ends only once the new one has begun. A failure is told once, and `run` tries again.
    fn watch_anew(&mut self) {
        let outcome = self.set_up();
        if let (Err(error), Some(_)) = (&outcome, &self.watched) {
            let cause =
                if error.kind() == ErrorKind::NotFound { "it is gone" } else { error.cause() };
            let cause = format_args!("{cause}; all its files reload once it can be watched again");
            drop(self.errors.try_send(self.error(cause)));
        }
        self.watched = outcome.ok();
    }

    /// After a gap, in which any file may have changed.
    fn start_again(&mut self) {
        self.watch_anew();
        if self.watched.is_some() {
            self.walk(Path::new("")).for_each(|entry| self.report(&entry));
        }
    }

    /// Lists a file under each of its names, or all below a folder: those of one that is moved in have no
    /// event of their own. Returns whether a link leads to something that is not watched.
    fn find_saved(&self, saved: &Path, found: &mut Vec<Entry>) -> bool {
        let Some(Watched { places, .. }) = &self.watched else { return false };
        let mut has_new_links = places.contains_key(saved) && saved.is_dir();
        for (real, names) in saved.ancestors().filter_map(|real| places.get_key_value(real)) {
            let below = saved.strip_prefix(real).into_iter().flat_map(Path::components);
            for name in names {
                for entry in self.walk(&name.components().chain(below.clone()).collect::<PathBuf>())
                {
                    let is_known =
                        |target| places.get(target).is_some_and(|it| it.contains(&entry.path));
                    has_new_links |= entry.target.as_ref().is_some_and(|target| !is_known(target));
                    found.push(entry);
                }
            }
        }
        has_new_links
    }

    fn report(&self, entry: &Entry) {
        if let Some(path) = entry.path.to_str().filter(|_| entry.is_file) {
            (self.listener)(path);
        }
    }

    /// What is at `path` and below it, through links.
    fn walk(&self, path: &Path) -> impl Iterator<Item = Entry> + use<'_> {
        WalkDir::new(self.root.join(path)).follow_links(true).into_iter().filter_map(|found| {
            let (path, is_file, is_link) = match &found {
                Ok(entry) => (entry.path(), entry.file_type().is_file(), entry.path_is_symlink()),
                // A link may lead to what is yet to be made.
                Err(error) => {
                    (error.path().filter(|_| error.loop_ancestor().is_none())?, false, true)
                }
            };
            let path_from_root = path.strip_prefix(&self.root).ok()?.to_owned();
            let is_link = is_link && path != self.root && path.is_symlink();
            Some(Entry {
                path: path_from_root,
                is_file,
                target: is_link.then(|| target_of(path)).flatten(),
            })
        })
    }
}

struct Entry {
    /// From the root.
    path: PathBuf,
    is_file: bool,
    /// If it is a link, the real path that it leads to.
    target: Option<PathBuf>,
}

fn target_of(link: &Path) -> Option<PathBuf> {
    link.canonicalize().ok().or_else(|| {
        let missing = link.parent()?.join(link.read_link().ok()?);
        Some(missing.parent()?.canonicalize().ok()?.join(missing.file_name()?))
    })
}

/// Passes on saves only. The debouncer keeps no event's kind, so after it a folder that is new looks
/// like one whose date has changed, as it does whenever a file in it is saved by renaming.
struct SaveWatcher(RecommendedWatcher);

impl Watcher for SaveWatcher {
    fn new<F: EventHandler>(mut handler: F, config: notify::Config) -> notify::Result<Self> {
        let filter = move |event: notify::Result<Event>| {
            if event.as_ref().map_or(true, |event| event.need_rescan() || is_save(event)) {
                handler.handle_event(event);
            }
        };
        // It would know a folder under only one of its names, so links are followed here.
        RecommendedWatcher::new(filter, config.with_follow_symlinks(false)).map(Self)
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
