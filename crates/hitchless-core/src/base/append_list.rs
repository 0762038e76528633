//! A list that any thread can add to and read, without a lock.

use once_cell::race::OnceBox;

use super::work_count::count_work;

/// It takes one word until its first item comes, since most assets leave most of their lists empty.
pub(crate) struct AppendList<T>(OnceBox<boxcar::Vec<T>>);

impl<T> Default for AppendList<T> {
    fn default() -> Self {
        Self(OnceBox::new())
    }
}

impl<T> AppendList<T> {
    /// Returns the item's index.
    pub(crate) fn push(&self, item: T) -> usize {
        self.0.get_or_init(Box::default).push(item)
    }

    pub(crate) fn get(&self, index: usize) -> Option<&T> {
        count_work(1);
        self.0.get()?.get(index)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.get().map_or(0, boxcar::Vec::count)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        (0..).map_while(|index| self.get(index))
    }
}
