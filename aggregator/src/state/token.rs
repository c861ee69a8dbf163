//! A token as it is stored. Only a hash of its secret is kept.

use adsum_model::api::Token;
use adsum_model::link::Refusal;
use adsum_model::session::code;
use adsum_model::{Grant, Role, Timestamp};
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
