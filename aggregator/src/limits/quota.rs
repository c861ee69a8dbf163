//! Room for websockets of one kind, of which each token gets only a share.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::secrets::TokenHash;

#[derive(Default)]
struct Taken {
    all: u32,
    by_token: HashMap<TokenHash, u32>,
}

pub(crate) struct Quota {
    /// What is counted, in the plural.
    what: &'static str,
    in_all: u32,
    per_token: u32,
    /// What a token at its limit can do.
    remedy: &'static str,
    taken: Arc<Mutex<Taken>>,
}

/// Dropping it gives it back.
pub(crate) struct QuotaPermit {
    taken: Arc<Mutex<Taken>>,
    token: TokenHash,
}

impl Quota {
    pub(crate) fn new(what: &'static str, in_all: u32, per_token: u32, remedy: &'static str) -> Self {
        Self { what, in_all, per_token, remedy, taken: Arc::default() }
    }

    pub(crate) fn take(&self, token: TokenHash) -> Result<QuotaPermit, String> {
        let (Self { what, in_all, per_token, remedy, .. }, mut taken) = (self, self.taken.lock());
        if taken.by_token.get(&token).unwrap_or(&0) >= per_token {
            return Err(format!("this token is at its limit of {per_token} {what}; {remedy}"));
        }
        if taken.all >= *in_all {
            return Err(format!("the aggregator is at its limit of {in_all} {what}; try later"));
        }
        taken.all += 1;
        *taken.by_token.entry(token).or_default() += 1;
        Ok(QuotaPermit { taken: self.taken.clone(), token })
    }

    pub(crate) fn in_use(&self) -> u32 {
        self.taken.lock().all
    }
}

impl Drop for QuotaPermit {
    fn drop(&mut self) {
        let mut taken = self.taken.lock();
        taken.all -= 1;
        if let Some(count @ 2..) = taken.by_token.remove(&self.token) {
            taken.by_token.insert(self.token, count - 1);
        }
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
