//! Finds the file that a path means when no file has exactly that name.

use std::collections::BTreeMap;
use std::sync::Arc;

use arc_swap::ArcSwapOption;
use unicode_normalization::UnicodeNormalization;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::AssetPath;
use crate::base::spelling::{fold, nearest};
use crate::base::sync::{AtomicUsize, Mutex, Relaxed};

/// A suggestion compares a name with a whole folder, so only so many are made for one listing.
const SUGGESTIONS: usize = 64;

/// Gives the names in a folder of the source, if it can tell.
type List<'a> = &'a dyn Fn(&AssetPath) -> Option<Vec<String>>;

/// Folders that have been listed since the streamer was last idle, so that many misses in one
/// folder cost one listing.
#[derive(Default)]
pub(crate) struct Lookup(ArcSwapOption<Listings>);

/// By folder. Only loaders take the lock: to forget them is to replace the whole.
type Listings = Mutex<BTreeMap<String, Arc<Listing>>>;

struct Listing {
    /// The real names, by their folded form.
    names: BTreeMap<String, Vec<String>>,
    suggested: AtomicUsize,
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

impl Lookup {
    /// Forgets the listings, and returns them if there were any.
    pub(crate) fn forget(&self) -> Option<impl Send + use<>> {
        if self.0.load().is_some() { self.0.swap(None) } else { None }
    }

    fn listing(&self, list: List<'_>, folder: &str) -> Option<Arc<Listing>> {
        let listings = self.0.load_full().unwrap_or_else(|| {
            let new = Arc::<Listings>::default();
            self.0.store(Some(new.clone()));
            new
        });
        if let Some(known) = listings.lock().get(folder) {
            return Some(known.clone());
        }
        let mut names = BTreeMap::<String, Vec<String>>::new();
        for name in list(&AssetPath::verbatim(folder))? {
            names.entry(fold(&name)).or_default().push(name);
        }
        names.values_mut().for_each(|same| same.sort_unstable());
        let listing = Arc::new(Listing { names, suggested: AtomicUsize::new(0) });
        let raced = listings.lock().insert(folder.to_owned(), listing.clone());
        drop(raced);
        Some(listing)
    }

    /// The path as the source spells it. `missing` is the source's own error for `path`.
    pub(crate) fn real_name(
        &self,
        list: List<'_>,
        path: &AssetPath,
        missing: Error,
    ) -> Result<AssetPath> {
        if path.as_str().contains(['\x07', '\x08', '\t', '\n', '\x0b', '\x0c', '\r']) {
            let hint = "a backslash in quotes has become a control character, so write / in paths";
            return Err(Error::new(missing.kind(), format_args!("{}; {hint}", missing.cause())));
        }
        let mut real = String::new();
        let mut segments = path.as_str().split('/');
        while let Some(wanted) = segments.next() {
            let Some(listing) = self.listing(list, &real) else { return Err(missing) };
            let same = listing.names.get(&fold(wanted)).map_or(&[][..], Vec::as_slice);
            let exact = same.iter().find(|name| name.nfc().eq(wanted.chars()));
            real = match (exact, same) {
                (Some(name), _) | (None, [name]) => join(&real, name),
                (None, []) => {
                    let Some(near) = listing.nearest(wanted) else { return Err(missing) };
                    let meant = segments.fold(join(&real, near), |all, next| join(&all, next));
                    let cause = format!("{}; did you mean \"{meant}\"?", missing.cause());
                    return Err(Error::new(ErrorKind::NotFound, cause));
                }
                (None, [first, second, ..]) => {
                    let (first, second) = (join(&real, first), join(&real, second));
                    let cause = format!(
                        "this could mean \"{first}\" or \"{second}\", which differ only in case"
                    );
                    return Err(Error::new(ErrorKind::BadPath, cause));
                }
            };
        }
        if real == path.as_str() { Err(missing) } else { Ok(AssetPath::verbatim(&real)) }
    }
}

impl Listing {
    fn nearest(&self, wanted: &str) -> Option<&str> {
        if self.suggested.fetch_add(1, Relaxed) >= SUGGESTIONS {
            return None;
        }
        let near = nearest(wanted, self.names.keys().map(String::as_str))?;
        self.names.get(near)?.first().map(String::as_str)
    }
}
