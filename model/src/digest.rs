//! Short fingerprints, for telling whether two things are the same without holding both.

use derive_more::Display;
use serde::{Deserialize, Deserializer};
use serde_with::SerializeDisplay;
use sha2::{Digest as _, Sha256};

/// The first 64 bits of a SHA-256, written as 16 hex digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, SerializeDisplay)]
#[display("{_0:016x}")]
pub struct Digest(pub u64);

#[expect(missing_docs, reason = "the names say it")]
impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).iter().take(8).fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
    }

    pub fn of_pair(key: &str, value: &str) -> Self {
        Self::of(format!("{key}={value}").as_bytes())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::serde_support::parse_with(deserializer, "16 hex digits", |text| {
            u64::from_str_radix(text, 16).ok().map(Self)
        })
    }
}
