//! Caps on how many of something each key has at once, and the quotas of websockets that are made of them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::secrets::TokenHash;

pub(crate) struct KeyedLimit<K> {
    pub(crate) max: u32,
    counts: Arc<Mutex<HashMap<K, u32>>>,
}

/// Counts against its key until it is dropped.
pub(crate) struct KeyedPermit<K: Eq + Hash> {
    counts: Arc<Mutex<HashMap<K, u32>>>,
    key: K,
}

impl<K: Clone + Eq + Hash> KeyedLimit<K> {
    pub(crate) fn new(max: u32) -> Self {
        Self { max, counts: Arc::default() }
    }

    pub(crate) fn try_acquire(&self, key: K) -> Option<KeyedPermit<K>> {
        let mut counts = self.counts.lock();
        if counts.get(&key).copied().unwrap_or(0) >= self.max {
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

/// Room for websockets of one kind, of which each token gets only a share.
pub(crate) struct Quota {
    /// What is counted, in the plural.
    what: &'static str,
    in_all: KeyedLimit<()>,
    per_token: KeyedLimit<TokenHash>,
    /// What a token at its limit can do.
    remedy: &'static str,
}

pub(crate) type QuotaPermit = (KeyedPermit<TokenHash>, KeyedPermit<()>);

impl Quota {
    pub(crate) fn new(what: &'static str, in_all: u32, per_token: u32, remedy: &'static str) -> Self {
        Self { what, in_all: KeyedLimit::new(in_all), per_token: KeyedLimit::new(per_token), remedy }
    }

    pub(crate) fn take(&self, token: TokenHash) -> Result<QuotaPermit, String> {
        let Self { what, in_all, per_token, remedy } = self;
        let token_is_full = || format!("this token is at its limit of {} {what}; {remedy}", per_token.max);
        let all_are_full = || format!("the aggregator is at its limit of {} {what}; try later", in_all.max);
        Ok((per_token.try_acquire(token).ok_or_else(token_is_full)?, in_all.try_acquire(()).ok_or_else(all_are_full)?))
    }

    pub(crate) fn in_use(&self) -> u32 {
        self.in_all.total()
    }

    pub(crate) fn tokens_in_use(&self) -> Vec<TokenHash> {
        self.per_token.counts.lock().keys().copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_meets_its_own_limit_before_everyones() {
        let quota = Quota::new("streams", 3, 2, "close some");
        let mut open = Vec::from([1, 1, 2].map(|token| quota.take([token; 32]).unwrap()));
        assert_eq!(quota.take([1; 32]).err().unwrap(), "this token is at its limit of 2 streams; close some");
        assert_eq!(quota.take([2; 32]).err().unwrap(), "the aggregator is at its limit of 3 streams; try later");
        open.remove(0);
        assert!(quota.take([1; 32]).is_ok());
    }
}
