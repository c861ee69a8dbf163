//! A note, good for a minute, that a token was found able to do one thing. Any aggregator honours it.

use std::time::Duration;

use adsum_model::digest::Digest;

use super::Auth;
use crate::secrets::{self, TokenHash, random_hex};
use crate::state::{Change, Pass, View};
use crate::writer::{Isolation, Unavailable};

const LIFE: Duration = Duration::from_secs(60);
const MAX_OF_A_TOKEN: usize = 256;

impl Auth {
    /// Returns its secret, or nothing if the token has too many.
    pub(crate) async fn issue_pass(&self, token: &TokenHash, purpose: Digest) -> Result<Option<String>, Unavailable> {
        let (token, secret) = (Digest::of(token), random_hex::<32>());
        let decide = move |view: &View, now| {
            let (good, expired): (Vec<_>, Vec<_>) = view.passes.iter().partition(|(_, pass)| now < pass.expires);
            if good.iter().filter(|(_, pass)| pass.token == token).count() >= MAX_OF_A_TOKEN {
                return (Vec::new(), None);
            }
            let new = Change::Pass(secrets::hash(&secret), Some(Pass { token, purpose, expires: now + LIFE }.into()));
            (expired.into_iter().map(|(hash, _)| Change::Pass(*hash, None)).chain([new]).collect(), Some(secret))
        };
        self.writer.submit(Isolation::Exclusive, decide).await
    }
}
