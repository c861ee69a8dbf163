//! Digests under a key, against which nobody who lacks the key can test a guess.

use adsum_model::Digest;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// The aggregator sees digests under the key, so it must be too long to guess.
const MIN_CHARS: usize = 32;

/// The key that collectors share, so that the aggregator can tell whether hidden values are the same in two clusters.
#[derive(Clone, derive_more::Debug)]
#[debug("ComparisonKey")]
pub struct ComparisonKey(Hmac<Sha256>);

/// Text that is no key.
#[derive(Debug, thiserror::Error)]
#[error("it must hold one word of at least {MIN_CHARS} random characters; make one with `openssl rand -hex 32`")]
pub struct InvalidComparisonKey;

fn mac(key: &str) -> Hmac<Sha256> {
    Hmac::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length")
}

fn digest(mut mac: Hmac<Sha256>, parts: &[&str]) -> Digest {
    parts.iter().for_each(|part| mac.update(format!("{part}\0").as_bytes()));
    Digest(mac.finalize().into_bytes().iter().take(8).fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
}

pub(crate) fn keyed_digest(key: &str, parts: &[&str]) -> Digest {
    digest(mac(key), parts)
}

impl ComparisonKey {
    /// White space around the key is no part of it, so a file gives the same key however it was saved.
    pub fn new(text: &str) -> Result<Self, InvalidComparisonKey> {
        let key = text.trim();
        let is_valid = key.len() >= MIN_CHARS && key.bytes().all(|byte| byte.is_ascii_graphic());
        is_valid.then(|| Self(mac(key))).ok_or(InvalidComparisonKey)
    }

    pub(crate) fn id(&self) -> Digest {
        self.digest(&["id"])
    }

    pub(crate) fn digest(&self, parts: &[&str]) -> Digest {
        digest(self.0.clone(), parts)
    }
}
