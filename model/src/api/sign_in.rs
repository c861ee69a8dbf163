//! Signing in.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::SsoProof;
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
    /// Where each of its roles holds, from the lowest. A request may reach wherever one with a high enough role does.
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
    /// What an issuer has sent the browser back with.
    Sso(SsoProof),
    /// With `true`: the cookies of an earlier sign-in through an issuer, whose token is about to expire.
    Renew(bool),
}

/// Unlike the enum's own JSON, this may have a null or a field that is not known.
#[derive(Deserialize)]
struct SignInFields {
    token: Option<String>,
    code: Option<String>,
    sso: Option<SsoProof>,
    renew: Option<bool>,
}

impl TryFrom<SignInFields> for SignInRequest {
    type Error = &'static str;

    fn try_from(fields: SignInFields) -> Result<Self, Self::Error> {
        let SignInFields { token, code, sso, renew } = fields;
        let all = [token.map(Self::Token), code.map(Self::Code), sso.map(Self::Sso), renew.map(Self::Renew)];
        let mut given = all.into_iter().flatten();
        given.next().filter(|_| given.next().is_none()).ok_or("expected one of `token`, `code`, `sso` and `renew`")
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
