//! A cap on how many of something each key has at once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;

pub(crate) struct KeyedLimit<K> {
    pub(crate) most: u32,
    counts: Arc<Mutex<HashMap<K, u32>>>,
}

/// Counts against its key until it is dropped.
pub(crate) struct KeyedPermit<K: Eq + Hash> {
    counts: Arc<Mutex<HashMap<K, u32>>>,
    key: K,
}

impl<K: Clone + Eq + Hash> KeyedLimit<K> {
    pub(crate) fn new(most: u32) -> Self {
        Self { most, counts: Arc::default() }
    }

    pub(crate) fn try_acquire(&self, key: K) -> Option<KeyedPermit<K>> {
        let mut counts = self.counts.lock();
        if counts.get(&key).copied().unwrap_or(0) >= self.most {
            return None;
        }
        *counts.entry(key.clone()).or_default() += 1;
        Some(KeyedPermit { counts: self.counts.clone(), key })
    }

    pub(crate) fn total(&self) -> u32 {
        self.counts.lock().values().sum()
    }
}

impl<K: Eq + Hash> Drop for KeyedPermit<K> {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        match counts.get_mut(&self.key) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(counts.remove(&self.key)),
        }
    }
}
