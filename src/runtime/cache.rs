//! A bounded, thread-safe cache that makes each value once, even when threads race for it.
#![forbid(unsafe_code)]

use std::{
    hash::Hash,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use quick_cache::{Equivalent, Lifecycle, OptionsBuilder, Weighter, sync};
use rustc_hash::FxBuildHasher;

use crate::error::Result;

/// Each entry may hold a memory map, and a process gets only some 65,000 of those.
const MOST_ENTRIES: usize = 8192;

/// What an [`Engine`](super::Engine)'s cache holds and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Lookups of an op, a plan or code that found it.
    pub hits: u64,
    /// Lookups that did not.
    pub misses: u64,
    /// Entries dropped to make room.
    pub evictions: u64,
    /// Misses that planned a graph for new layouts.
    pub plans: u64,
    /// Misses that compiled a loop nest.
    pub compiles: u64,
    /// Those that `Backend::Auto` left to the interpreter, as executable memory was refused after it had been granted.
    pub fallbacks: u64,
    /// Entries held now.
    pub entries: usize,
    /// Their size. Code counts again for each plan that keeps it alive.
    pub bytes: usize,
}

pub(super) struct Cache<K, V> {
    entries: sync::Cache<K, (Arc<V>, usize), Bytes, FxBuildHasher, Evictions>,
    evictions: Evictions,
    hits: AtomicU64,
    misses: AtomicU64,
}

#[derive(Clone)]
struct Bytes {
    least: usize,
}

impl<K, V> Weighter<K, (V, usize)> for Bytes {
    fn weight(&self, _: &K, &(_, bytes): &(V, usize)) -> u64 {
        bytes.max(self.least) as u64
    }
}

#[derive(Clone, Default)]
struct Evictions(Arc<AtomicU64>);

impl<K, V> Lifecycle<K, V> for Evictions {
    /// Evicted values, which are dropped once the lock is released.
    type RequestState = Vec<V>;

    fn on_evict(&self, evicted: &mut Vec<V>, _: K, value: V) {
        self.0.fetch_add(1, Relaxed);
        evicted.push(value);
    }
}

impl<K: Eq + Hash + Clone, V> Cache<K, V> {
    pub(super) fn new(bytes: usize) -> Self {
        let expected = (bytes >> 13).clamp(1, MOST_ENTRIES);
        let options =
            OptionsBuilder::new().shards(1).estimated_items_capacity(expected).weight_capacity(bytes as u64).build();
        let (weighter, evictions) = (Bytes { least: (bytes / MOST_ENTRIES).max(1) }, Evictions::default());
        let entries = sync::Cache::with_options(
            options.expect("both capacities are set"),
            weighter,
            FxBuildHasher,
            evictions.clone(),
        );
        Self { entries, evictions, hits: AtomicU64::new(0), misses: AtomicU64::new(0) }
    }

    /// Looks up a borrowed form of a key, which must hash as the key does.
    #[inline]
    pub(super) fn get(&self, key: &(impl Hash + Equivalent<K>)) -> Option<Arc<V>> {
        let (value, _) = self.entries.get(key)?;
        self.hits.fetch_add(1, Relaxed);
        Some(value)
    }

    /// `make` gives a value and the bytes that it keeps alive. Other threads that want it meanwhile wait.
    pub(super) fn get_or_make(&self, key: &K, make: impl FnOnce() -> Result<(V, usize)>) -> Result<Arc<V>> {
        let mut counter = &self.hits;
        let entry = self.entries.get_or_insert_with(key, || {
            counter = &self.misses;
            make().map(|(value, bytes)| (Arc::new(value), bytes))
        });
        counter.fetch_add(1, Relaxed);
        entry.map(|(value, _)| value)
    }

    pub(super) fn clear(&self) {
        self.entries.clear();
    }

    /// Adds this cache's figures to `stats`, and gives its misses.
    pub(super) fn count_into(&self, stats: &mut CacheStats) -> u64 {
        let misses = self.misses.load(Relaxed);
        stats.hits += self.hits.load(Relaxed);
        stats.misses += misses;
        stats.evictions += self.evictions.0.load(Relaxed);
        stats.entries += self.entries.len();
        stats.bytes += self.entries.weight() as usize;
        misses
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::Barrier, thread};

    use super::*;

    #[test]
    fn a_panic_while_making_a_value_leaves_it_to_the_next_thread() {
        let (cache, making) = (Cache::new(1 << 20), Barrier::new(2));
        let fail = || {
            making.wait();
            panic!("the compiler failed")
        };
        thread::scope(|scope| {
            let first = scope.spawn(|| cache.get_or_make(&1, fail));
            making.wait();
            assert_eq!(*cache.get_or_make(&1, || Ok((7, 1))).unwrap(), 7);
            assert!(first.join().is_err());
        });
        assert_eq!(cache.get(&1).as_deref(), Some(&7));
    }
}
