//! A token as it is stored, and the claims of an issuer's. Only a hash of a token's secret is kept.

use std::sync::Arc;

use adsum_model::api::Token;
use adsum_model::link::Refusal;
use adsum_model::session::code;
use adsum_model::{Grant, Role, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::secrets::{TokenHash, random_hex};

pub(crate) const REVOKED: &str = "the token was revoked; ask an admin for a new one";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredToken {
    /// The row's key.
    #[serde(skip)]
    pub(crate) hash: TokenHash,
    pub(crate) token: Token,
    /// The token was given as `ADSUM_TOKEN` or `--token-file`.
    pub(crate) given_at_start: bool,
    /// Ends what was opened with it. Every copy of a token shares this.
    #[serde(skip)]
    pub(crate) ended: CancellationToken,
    /// Only an issuer's token has claims, and such a token is never stored.
    #[serde(skip)]
    pub(crate) claims: Option<Claims>,
    /// Present if a browser's sign-in stands in for the token.
    #[serde(skip)]
    pub(crate) sign_in: Option<SignInEnds>,
}

/// The ways in which a sign-in can end, to tell afterwards which it was.
#[derive(Clone, Debug)]
pub(crate) struct SignInEnds {
    pub(crate) own: CancellationToken,
    /// The signal of the token behind the sign-in, if that is one of ours.
    pub(crate) token: Option<CancellationToken>,
    pub(crate) expires: Timestamp,
}

impl StoredToken {
    pub(crate) fn new(hash: TokenHash, grant: Grant, name: &str, created: Timestamp) -> Self {
        let id = random_hex::<{ Token::ID_LENGTH / 2 }>();
        let token = Token {
            id,
            name: name.into(),
            grant,
            created,
            expires: None,
            last_used: None,
            revoked_at: None,
            declared: false,
            identity: None,
        };
        Self { hash, token, given_at_start: false, ended: CancellationToken::new(), claims: None, sign_in: None }
    }

    pub(crate) fn declared(mut self, declared: bool) -> Self {
        self.token.declared = declared;
        self
    }

    pub(crate) fn revoked(&self, now: Timestamp) -> Self {
        let mut revoked = self.clone();
        revoked.token.revoked_at.get_or_insert(now);
        revoked
    }

    pub(crate) fn expires(&self) -> Option<Timestamp> {
        self.token.identity.as_ref().map(|identity| identity.expires).or(self.token.expires)
    }

    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        self.expires().is_some_and(|end| end <= now)
    }

    /// Why `ended` has fired.
    pub(crate) fn why_ended(&self, now: Timestamp) -> Refusal {
        let is_revoked = |it: &SignInEnds| it.token.as_ref().is_some_and(CancellationToken::is_cancelled);
        let ends_with_token = |it: &SignInEnds| self.has_expired(now) && it.expires <= now;
        match self.sign_in.as_ref().filter(|it| it.own.is_cancelled() && !is_revoked(it) && !ends_with_token(it)) {
            Some(it) if it.expires <= now => Refusal::new(code::SIGNED_OUT, "the sign-in has expired; sign in again"),
            Some(_) => Refusal::new(code::SIGNED_OUT, "the browser was signed out"),
            None => expiry(&self.token, now).unwrap_or_else(|| Refusal::new(code::TOKEN_REVOKED, REVOKED)),
        }
    }

    pub(crate) fn is_full_admin(&self, now: Timestamp) -> bool {
        self.token.is_good(now) && self.token.grant == Grant::unlimited(Role::Admin)
    }
}

/// Why what a token opened has ended, unless that is because it was revoked.
pub(crate) fn expiry(token: &Token, now: Timestamp) -> Option<Refusal> {
    let why = match token.expires.filter(|end| *end <= now) {
        Some(end) => format!("the token expired at {}; ask an admin for a new one", end.to_seconds()),
        None if token.identity.is_none() => return None,
        None => "the token has expired, or the rules that let it in have changed; get a new one".to_owned(),
    };
    Some(Refusal::new(code::TOKEN_EXPIRED, why))
}

/// A token is sent in a header, and the usual proxies take none longer.
const MAX_TOKEN_BYTES: usize = 32 << 10;

/// What a token says of its bearer.
#[derive(Clone, Debug)]
pub(crate) struct Claims(Arc<Value>);

impl Serialize for Claims {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Claims {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Value::deserialize(from).map(|claims| Self(claims.into()))
    }
}

/// A number or a truth value is compared as it is written.
pub(crate) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

impl Claims {
    /// The claims as the secret states them, still unverified; `None` if it is no issuer's token at all.
    pub(crate) fn said_by(secret: &str) -> Option<Self> {
        let claims = jsonwebtoken::dangerous::insecure_decode_claims::<Self>(secret).ok();
        claims.filter(|it| secret.len() <= MAX_TOKEN_BYTES && !it.issuer().is_empty())
    }

    pub(crate) fn issuer(&self) -> &str {
        self.0["iss"].as_str().unwrap_or_default()
    }

    /// A name that starts with `/` leads into nested claims.
    pub(crate) fn values(&self, name: &str) -> Vec<String> {
        // Some issuers let anyone give any address.
        if name.trim_start_matches('/') == "email"
            && self.has("email_verified")
            && self.values("email_verified") != ["true"]
        {
            return Vec::new();
        }
        match if name.starts_with('/') { self.0.pointer(name) } else { self.0.get(name) } {
            Some(Value::Array(values)) => values.iter().filter_map(scalar).collect(),
            value => Vec::from_iter(value.and_then(scalar)),
        }
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.values(name).into_iter().next().filter(|text| !text.trim().is_empty())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        !self.0[name].is_null()
    }

    pub(crate) fn time(&self, name: &str) -> Option<Timestamp> {
        self.0[name].as_f64().map(|seconds| Timestamp::from_millis((seconds * 1_000.0) as i64))
    }
}
