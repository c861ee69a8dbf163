//! Room for websockets of one kind, of which each token gets only a share.

use super::keyed::{KeyedLimit, KeyedPermit};
use crate::secrets::TokenHash;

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
        let token_is_full = || format!("this token is at its limit of {} {what}; {remedy}", per_token.most);
        let all_are_full = || format!("the aggregator is at its limit of {} {what}; try later", in_all.most);
        Ok((per_token.try_acquire(token).ok_or_else(token_is_full)?, in_all.try_acquire(()).ok_or_else(all_are_full)?))
    }

    pub(crate) fn in_use(&self) -> u32 {
        self.in_all.total()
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
