//! A note that a token was found able to do one thing.

use adsum_model::digest::Digest;
use adsum_model::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::secrets::TokenHash;

/// This is a stored format: a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pass {
    pub(crate) token: Digest,
    pub(crate) purpose: Digest,
    pub(crate) expires: Timestamp,
}

impl Pass {
    pub(crate) fn serves(&self, token: &TokenHash, purpose: Digest, now: Timestamp) -> bool {
        (self.token, self.purpose) == (Digest::of(token), purpose) && now < self.expires
    }
}
