//! A token as it is stored. Only a hash of its secret is kept.

use adsum_model::access::{Grant, Role};
use adsum_model::api::Token;
use adsum_model::link::Refusal;
use adsum_model::session::code;
use adsum_model::time::Timestamp;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::claims::Claims;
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
        let token = Token { id, name: name.into(), grant, created, revoked_at: None, declared: false, identity: None };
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
        self.token.identity.as_ref().map(|identity| identity.expires)
    }

    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        self.expires().is_some_and(|end| end <= now)
    }

    /// Why `ended` has fired.
    pub(crate) fn why_ended(&self, now: Timestamp) -> Refusal {
        let is_revoked = |it: &SignInEnds| it.token.as_ref().is_some_and(CancellationToken::is_cancelled);
        match self.sign_in.as_ref().filter(|it| it.own.is_cancelled() && !is_revoked(it) && !self.has_expired(now)) {
            Some(it) if it.expires <= now => Refusal::new(code::SIGNED_OUT, "the sign-in has expired; sign in again"),
            Some(_) => Refusal::new(code::SIGNED_OUT, "the browser was signed out"),
            None => expiry(&self.token).unwrap_or_else(|| Refusal::new(code::TOKEN_REVOKED, REVOKED)),
        }
    }

    pub(crate) fn is_full_admin(&self) -> bool {
        self.token.revoked_at.is_none() && self.token.grant == Grant::unlimited(Role::Admin)
    }
}

/// Why what an issuer's token opened has ended. Ours end only by being revoked.
pub(crate) fn expiry(token: &Token) -> Option<Refusal> {
    let why = "the token has expired, or the rules that let it in have changed; get a new one";
    token.identity.as_ref().map(|_| Refusal::new(code::TOKEN_EXPIRED, why))
}
