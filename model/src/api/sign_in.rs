//! Signing in.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Grant;
use crate::time::Timestamp;

/// Whom an OpenID Connect issuer vouches for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    /// The issuer's URL.
    pub issuer: String,
    /// Its `sub` claim, which is the one name that the issuer never gives to another.
    pub subject: String,
    /// When its token expires.
    pub expires: Timestamp,
    /// Where each of its roles holds, from the lowest. A request is served under the first that is enough.
    pub grants: Vec<Grant>,
}

/// What a browser offers for a cookie.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase", try_from = "SignInFields")]
pub enum SignInRequest {
    /// A token's secret.
    Token(String),
    /// What follows `#sign-in=` in a link.
    Code(String),
}

/// Unlike the enum's own JSON, this may have a null or a field that is not known.
#[derive(Deserialize)]
struct SignInFields {
    token: Option<String>,
    code: Option<String>,
}

impl TryFrom<SignInFields> for SignInRequest {
    type Error = &'static str;

    fn try_from(fields: SignInFields) -> Result<Self, Self::Error> {
        fields.token.map(Self::Token).xor(fields.code.map(Self::Code)).ok_or("expected either `token` or `code`")
    }
}

/// A link that opens the console, signed in.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SignInLink {
    /// The link. It is good once.
    pub url: String,
    /// When it stops being good.
    pub expires: Timestamp,
}
