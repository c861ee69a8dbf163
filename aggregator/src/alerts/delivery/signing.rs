//! Signs webhooks, by the Standard Webhooks specification.

use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::receiver_url::InvalidReceiver;
use crate::secrets::{SIGNING_KEY_PREFIX as PREFIX, new_signing_key};

const KEY_BYTES: std::ops::RangeInclusive<usize> = 24..=64;

/// The keys that webhooks are signed with. There are several only while one takes over from another.
#[derive(Default)]
pub struct SigningKeys(pub(super) Vec<hmac::Key>);

impl SigningKeys {
    /// Reads keys that are separated by white space. `origin` says where they came from, for an error.
    pub fn parse(text: &str, origin: &str) -> Result<Self, InvalidReceiver> {
        let key = |word: &str| {
            let bytes = BASE64_STANDARD.decode(word.strip_prefix(PREFIX)?).ok()?;
            KEY_BYTES.contains(&bytes.len()).then(|| hmac::Key::new(hmac::HMAC_SHA256, &bytes))
        };
        let keys = text.trim_start_matches('\u{feff}').split_whitespace().map(key).collect::<Option<Vec<_>>>();
        keys.filter(|keys| !keys.is_empty()).map(Self).ok_or_else(|| {
            InvalidReceiver(format!(
                "{origin} must hold {PREFIX} and then 24 to 64 bytes in base64; \
                 `echo {PREFIX}$(openssl rand -base64 32)` makes such a key"
            ))
        })
    }

    /// Reads a file of keys.
    pub fn from_file(path: &Path) -> Result<Self, InvalidReceiver> {
        if path.to_string_lossy().starts_with(PREFIX) {
            return Err(InvalidReceiver(
                "--alert-key-file takes a file; give the key itself as ADSUM_ALERT_KEY".into(),
            ));
        }
        let origin = format!("the key file {}", path.display());
        let bytes = std::fs::read(path).map_err(|error| InvalidReceiver(format!("cannot read {origin}: {error}")))?;
        Self::parse(&String::from_utf8_lossy(&bytes), &origin)
    }

    /// Reads a file of keys, and first creates it with a new key if it does not exist.
    pub fn from_own_file(path: &Path) -> Result<Self, InvalidReceiver> {
        if !path.exists() {
            let cannot = |error| InvalidReceiver(format!("cannot write {}: {error}; check --data-dir", path.display()));
            write_new_key(path).map_err(cannot)?;
        }
        Self::from_file(path)
    }

    /// The value of `webhook-signature`.
    pub(super) fn sign(&self, id: &str, seconds: i64, body: &str) -> String {
        let content = format!("{id}.{seconds}.{body}");
        let signature = |key| format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(key, content.as_bytes())));
        Vec::from_iter(self.0.iter().map(signature)).join(" ")
    }
}

/// Writes under another name and then renames, so that a crash leaves no empty key file.
fn write_new_key(path: &Path) -> std::io::Result<()> {
    path.parent().map(|folder| std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)).transpose()?;
    let partial = path.with_extension("writing");
    let mut file = std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&partial)?;
    writeln!(file, "{}", new_signing_key())?;
    file.sync_all()?;
    std::fs::rename(partial, path)
}
