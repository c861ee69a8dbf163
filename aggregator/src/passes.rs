//! A note, good for a minute, that a token was found able to do one thing. Any aggregator honours it.

use std::time::Duration;

use adsum_model::digest::Digest;
use adsum_model::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Core;
use crate::change::Change;
use crate::tokens::{self, TokenHash, random_hex};
use crate::view::View;
use crate::writer::{Lane, Unavailable};

const LIFE: Duration = Duration::from_secs(60);
const MAX_OF_A_TOKEN: usize = 256;

/// This is a stored format: a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pass {
    token: Digest,
    purpose: Digest,
    expires: Timestamp,
}

impl Pass {
    pub(crate) fn serves(&self, token: &TokenHash, purpose: Digest, now: Timestamp) -> bool {
        (self.token, self.purpose) == (Digest::of(token), purpose) && now < self.expires
    }
}

/// Returns its secret, or nothing if the token has too many.
pub(crate) async fn issue(core: &Core, token: &TokenHash, purpose: Digest) -> Result<Option<String>, Unavailable> {
    let (token, secret) = (Digest::of(token), random_hex::<32>());
    let decide = move |view: &View, now| {
        let (good, expired): (Vec<_>, Vec<_>) = view.passes.iter().partition(|(_, pass)| now < pass.expires);
        if good.iter().filter(|(_, pass)| pass.token == token).count() >= MAX_OF_A_TOKEN {
            return (Vec::new(), None);
        }
        let new = Change::Pass(tokens::hash(&secret), Some(Pass { token, purpose, expires: now + LIFE }.into()));
        (expired.into_iter().map(|(hash, _)| Change::Pass(*hash, None)).chain([new]).collect(), Some(secret))
    };
    core.writer.submit(Lane::Alone, decide).await
}
