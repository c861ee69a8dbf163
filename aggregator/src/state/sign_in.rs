//! What stands in for a token in a browser: a link's code, good once, and the cookie that it is traded for.

use std::time::Duration;

use adsum_model::time::Timestamp;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::claims::Claims;
use crate::secrets::TokenHash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Form {
    Link,
    Cookie,
}

impl Form {
    pub(crate) fn lifetime(self) -> Duration {
        match self {
            Self::Link => Duration::from_hours(1),
            Self::Cookie => Duration::from_hours(7 * 24),
        }
    }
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
    pub(crate) form: Form,
    pub(crate) expires: Timestamp,
    /// Of an issuer's token, which is not stored itself. They are judged again at each use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) claims: Option<Claims>,
    /// Ends what was opened with it. The view makes it a child of its token's.
    #[serde(skip)]
    pub(crate) ended: CancellationToken,
}
