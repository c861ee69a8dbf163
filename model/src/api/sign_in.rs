//! Signing a browser in.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::time::Timestamp;

/// What a browser offers for a cookie: exactly one of the two.
#[derive(Clone, Deserialize, ToSchema)]
pub struct SignInRequest {
    /// A token's secret.
    #[serde(default)]
    pub token: Option<String>,
    /// What follows `#sign-in=` in a link.
    #[serde(default)]
    pub code: Option<String>,
}

/// A link that opens the console, signed in.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SignInLink {
    /// The link. It is good once.
    pub url: String,
    /// When it stops being good.
    pub expires: Timestamp,
}
