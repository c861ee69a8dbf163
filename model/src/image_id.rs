//! The digest of the image that a node runs.

use serde::{Deserialize, Serialize};

use crate::text::{from_hex, hex};

pub(crate) const SHA256: &str = "sha256:";
const LOCAL: &str = "local:";
/// As many digits of a digest as tools print.
pub(crate) const SHORT_DIGEST: usize = 12;

/// What a node says that it runs: `sha256:…` for a registry's digest, and `local:sha256:…` for the node's own id of an
/// image that has none. The two differ for one image, so only like compares with like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(into = "String")]
pub struct ImageId {
    local: bool,
    pub(crate) hash: [u8; 32],
}

crate::serde_support::string_schema!(
    ImageId,
    "`sha256:…` for a registry's digest, or `local:sha256:…` for a node's own id."
);

#[expect(missing_docs, reason = "the names say it")]
impl ImageId {
    /// Reads the `imageID` of a container's status.
    pub fn of_status(text: &str) -> Option<Self> {
        let (before, digits) = text.rsplit_once(SHA256)?;
        Some(Self { local: !before.ends_with('@'), hash: from_hex(digits)? })
    }

    pub fn is_local(&self) -> bool {
        self.local
    }

    pub fn short(&self) -> String {
        hex(&self.hash[..SHORT_DIGEST / 2])
    }
}

impl<'de> Deserialize<'de> for ImageId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::serde_support::parse_with(deserializer, "a SHA-256", |text| {
            let rest = text.strip_prefix(LOCAL);
            Some(Self { local: rest.is_some(), hash: from_hex(rest.unwrap_or(text).strip_prefix(SHA256)?)? })
        })
    }
}

impl From<ImageId> for String {
    fn from(id: ImageId) -> Self {
        format!("{}{SHA256}{}", if id.local { LOCAL } else { "" }, hex(&id.hash))
    }
}
