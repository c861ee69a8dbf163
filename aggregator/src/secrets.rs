//! Making secrets and ids, and the hashes under which secrets are kept.

use adsum_model::hex;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

pub(crate) const SECRET_PREFIX: &str = "adsum_";
pub(crate) const HASH_PREFIX: &str = "sha256:";
pub(crate) const SIGNING_KEY_PREFIX: &str = "whsec_";

/// A plain SHA-256. The secrets that are issued hold 256 random bits, so a slow hash would add nothing.
pub(crate) type TokenHash = [u8; 32];

/// A hash as a fleet file has it.
pub(crate) fn written(hash: &TokenHash) -> String {
    format!("{HASH_PREFIX}{}", hex(hash))
}

pub(crate) fn hash(secret: &str) -> TokenHash {
    Sha256::digest(secret).into()
}

pub(crate) fn random_hex<const BYTES: usize>() -> String {
    hex(&rand::random::<[u8; BYTES]>())
}

pub(crate) fn new_signing_key() -> String {
    format!("{SIGNING_KEY_PREFIX}{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))
}
