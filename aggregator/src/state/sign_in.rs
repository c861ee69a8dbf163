//! Short-lived secrets that are issued to a token. Only a hash of each is kept.

use std::time::Duration;

use adsum_model::{Digest, Timestamp};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::claims::Claims;
use crate::secrets::TokenHash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "form", content = "purpose", rename_all = "lowercase")]
pub(crate) enum Form {
    /// The code in a link to the console. It is traded once for a cookie.
    Link,
    /// Stands in for the token in a browser.
    Cookie,
    /// Shows that the token was found able to do the one thing that has this digest. It is no good without the token.
    Ticket(Digest),
}

/// This is a stored format: a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SignIn {
    /// The row's key.
    #[serde(skip)]
    pub(crate) hash: TokenHash,
    #[serde(skip)]
    pub(crate) token_hash: TokenHash,
    /// A secret that is dropped and later given again is another token.
    pub(crate) token_id: String,
    #[serde(flatten)]
    pub(crate) form: Form,
    pub(crate) expires: Timestamp,
    /// Of an issuer's token, which is not stored itself. They are judged again at each use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) claims: Option<Claims>,
    /// Ends what was opened with it. The view makes it a child of its token's.
    #[serde(skip)]
    pub(crate) ended: CancellationToken,
}

impl SignIn {
    /// As it is made here, it has no token's id and no claims, and so signs nobody in. A ticket stays so.
    pub(crate) fn new(hash: TokenHash, token_hash: TokenHash, form: Form, now: Timestamp) -> Self {
        let expires = match form {
            Form::Link => now + Duration::from_hours(1),
            Form::Cookie => now + Duration::from_hours(7 * 24),
            Form::Ticket(_) => now + Duration::from_mins(1),
        };
        Self { hash, token_hash, token_id: String::new(), form, expires, claims: None, ended: CancellationToken::new() }
    }

    pub(crate) fn is_ticket_for(&self, token: &TokenHash, purpose: Digest, now: Timestamp) -> bool {
        self.token_hash == *token && self.form == Form::Ticket(purpose) && now < self.expires
    }
}
