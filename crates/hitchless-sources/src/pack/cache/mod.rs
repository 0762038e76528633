//! Keeps downloaded parts of packs, and the index, from one run of a game to the next.
//!
//! A part is named by the hash of its pack and by its range. A pack never changes, so the server is
//! never asked about it again. Whoever reads a part checks it. A cache that cannot be used is no error.

#[cfg(target_family = "wasm")]
mod browser;
#[cfg(not(target_family = "wasm"))]
mod disk;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

#[cfg(target_family = "wasm")]
use browser::Storage;
#[cfg(not(target_family = "wasm"))]
use disk::Storage;
use hitchless_core::__private::lock;
use hitchless_core::{Bytes, ReadContext};

use super::format::Hash;

pub(super) struct Cache {
    storage: Storage,
    /// The name under which the root's index is kept.
    index_name: String,
    /// The ranges that it has of each pack, as last seen.
    parts: Mutex<BTreeMap<Hash, Vec<Range<u64>>>>,
}

fn name_of(pack: Hash, range: &Range<u64>) -> String {
    format!("{pack}-{}-{}", range.start, range.end)
}

fn parse_name(name: &str) -> Option<(Hash, Range<u64>)> {
    let (pack, (start, end)) =
        name.split_once('-').and_then(|(pack, rest)| Some((pack, rest.split_once('-')?)))?;
    Some((Hash::parse(pack)?, start.parse().ok()?..end.parse().ok()?))
}

impl Cache {
    /// `root` tells the build from others that share the folder.
    pub(super) fn new(folder: PathBuf, limit: u64, root: &str) -> Self {
        let index_name = format!("index-{}", Hash::of(root.as_bytes()));
        Self { storage: Storage::new(folder, limit), index_name, parts: Mutex::default() }
    }

    pub(super) fn limit(&self) -> u64 {
        self.storage.limit()
    }

    /// Looks again at what it has, since parts are evicted unseen.
    pub(super) async fn refresh(&self, ctx: &ReadContext<'_>) {
        let mut parts = BTreeMap::<Hash, Vec<Range<u64>>>::new();
        for (pack, range) in
            self.storage.names(ctx).await.iter().filter_map(|name| parse_name(name))
        {
            parts.entry(pack).or_default().push(range);
        }
        *lock(&self.parts) = parts;
    }

    /// The range of a part that holds all of `wanted`.
    pub(super) fn entry_with(&self, pack: Hash, wanted: &Range<u64>) -> Option<Range<u64>> {
        let parts = lock(&self.parts);
        parts
            .get(&pack)?
            .iter()
            .find(|part| part.start <= wanted.start && wanted.end <= part.end)
            .cloned()
    }

    pub(super) async fn get(
        &self,
        pack: Hash,
        wanted: Range<u64>,
        ctx: &ReadContext<'_>,
    ) -> Option<Bytes> {
        let part = self.entry_with(pack, &wanted)?;
        let within = wanted.start - part.start..wanted.end - part.start;
        let bytes = self.storage.read(&name_of(pack, &part), within, ctx).await;
        if bytes.is_none() {
            self.remove(pack, wanted, ctx).await;
        }
        bytes
    }

    pub(super) async fn put(&self, pack: Hash, offset: u64, bytes: &Bytes, ctx: &ReadContext<'_>) {
        let range = offset..offset + bytes.len() as u64;
        if self.storage.write(&name_of(pack, &range), bytes, ctx).await {
            lock(&self.parts).entry(pack).or_default().push(range);
        }
    }

    /// Removes the part that holds `wanted`.
    pub(super) async fn remove(&self, pack: Hash, wanted: Range<u64>, ctx: &ReadContext<'_>) {
        if let Some(part) = self.entry_with(pack, &wanted) {
            lock(&self.parts).entry(pack).or_default().retain(|other| *other != part);
            self.storage.remove(&name_of(pack, &part), ctx).await;
        }
    }

    /// The index that was last kept, with the hash that it should have.
    pub(super) async fn index(&self, ctx: &ReadContext<'_>) -> Option<(Hash, Bytes)> {
        let bytes = self.storage.read_lasting(&self.index_name, ctx).await?;
        Some((Hash(*bytes.first_chunk()?), bytes.slice(size_of::<Hash>()..bytes.len())?))
    }

    pub(super) async fn keep_index(&self, hash: Hash, index: &[u8], ctx: &ReadContext<'_>) {
        self.storage.write_lasting(&self.index_name, &[&hash.0, index].concat().into(), ctx).await;
    }
}
