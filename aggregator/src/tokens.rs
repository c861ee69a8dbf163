//! Tokens. Only a hash of each secret is kept.

use adsum_model::access::{Grant, Role};
use adsum_model::api::{IssuedToken, Relabelling, Token};
use adsum_model::labels::Labels;
use adsum_model::link::Refusal;
use adsum_model::names::LocationName;
use adsum_model::session::code;
use adsum_model::text::hex;
use adsum_model::time::Timestamp;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use crate::Core;
use crate::change::Change;
use crate::fleet::admin::{self, Declined};
use crate::oidc::Claims;
use crate::view::View;
use crate::writer::{Lane, Unavailable};

/// A plain SHA-256. The secrets that are issued hold 256 random bits, so a slow hash would add nothing.
pub(crate) type TokenHash = [u8; 32];

/// A token of fewer characters could be guessed.
const SHORTEST_GOOD_TOKEN: usize = 16;
pub(crate) const SECRET_PREFIX: &str = "adsum_";
pub(crate) const HASH_PREFIX: &str = "sha256:";
pub(crate) const REVOKED: &str = "the token was revoked; ask an admin for a new one";

/// A hash as a fleet file has it.
pub(crate) fn written(hash: &TokenHash) -> String {
    format!("{HASH_PREFIX}{}", hex(hash))
}

pub(crate) fn hash(secret: &str) -> TokenHash {
    Sha256::digest(secret).into()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredToken {
    /// The row's key.
    #[serde(skip)]
    pub(crate) hash: TokenHash,
    pub(crate) token: Token,
    /// It came from `ADSUM_TOKEN`.
    pub(crate) given_at_start: bool,
    /// Ends what was opened with it. Every copy of a token shares this.
    #[serde(skip)]
    pub(crate) ended: CancellationToken,
    /// Only an issuer's token has them, and that is never stored.
    #[serde(skip)]
    pub(crate) claims: Option<Claims>,
    /// Only if a sign-in stands in for it.
    #[serde(skip)]
    pub(crate) sign_in: Option<SignInEnds>,
}

/// The ways in which a sign-in can end, to tell afterwards which it was.
#[derive(Clone, Debug)]
pub(crate) struct SignInEnds {
    pub(crate) own: CancellationToken,
    /// That of the token behind it, if that is one of ours.
    pub(crate) token: Option<CancellationToken>,
    pub(crate) expires: Timestamp,
}

impl StoredToken {
    fn new(hash: TokenHash, grant: Grant, name: &str, created: Timestamp) -> Self {
        let token = Token {
            id: random_hex::<{ Token::ID_LENGTH / 2 }>(),
            name: name.to_owned(),
            grant,
            created,
            revoked_at: None,
            declared: false,
            identity: None,
        };
        Self { hash, token, given_at_start: false, ended: CancellationToken::new(), claims: None, sign_in: None }
    }

    pub(crate) fn of_collector(hash: TokenHash, location: &LocationName, now: Timestamp) -> Self {
        Self::new(hash, Grant { locations: vec![location.clone()], ..Grant::unlimited(Role::Collector) }, "", now)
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

    /// Why `ended` has fired.
    pub(crate) fn why_ended(&self, now: Timestamp) -> Refusal {
        let is_revoked = |it: &SignInEnds| it.token.as_ref().is_some_and(CancellationToken::is_cancelled);
        let has_expired = self.expires().is_some_and(|end| end <= now);
        match self.sign_in.as_ref().filter(|it| it.own.is_cancelled() && !is_revoked(it) && !has_expired) {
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

/// The likely fix for a token that has too little.
pub(crate) fn how_to_get(token: &Token, role: Role) -> String {
    match token.identity {
        Some(_) => "ask an admin for a rule that gives it".to_owned(),
        None => format!("make one with `adsum token create --role {}`", role.as_str()),
    }
}

pub(crate) fn random_hex<const BYTES: usize>() -> String {
    hex(&rand::random::<[u8; BYTES]>())
}

fn mint(grant: Grant, name: &str, now: Timestamp) -> (StoredToken, IssuedToken) {
    let secret = format!("{SECRET_PREFIX}{}", random_hex::<32>());
    let stored = StoredToken::new(hash(&secret), grant, name, now);
    let issued = IssuedToken { token: stored.token.clone(), hash: written(&stored.hash), secret };
    (stored, issued)
}

/// A collector's token also puts its location on the roster, so that one which never reports is seen to be missing.
pub(crate) fn issue(
    view: &View,
    grant: Grant,
    name: &str,
    labels: Labels,
    now: Timestamp,
) -> admin::Decision<IssuedToken> {
    let mut changes = Vec::new();
    if let Some(name) = grant.locations.first().filter(|_| grant.role == Role::Collector) {
        if view.plan().retired.contains(name) {
            return Err(Declined::Declared(format!("{name} retired")));
        }
        let location = view.location_or_new(name, now);
        let labelled = admin::relabelled(&location, &Relabelling { set: labels, remove: Vec::new() })?;
        changes.push(Change::Location(labelled.into()));
    }
    let (stored, issued) = mint(grant, name, now);
    changes.push(Change::Token(stored.into()));
    Ok((changes, issued))
}

pub(crate) async fn issue_first(core: &Core) -> Result<SecretString, Unavailable> {
    let (stored, issued) = mint(Grant::unlimited(Role::Admin), "made at start", core.clock.now());
    core.writer.submit(Lane::Alone, |_, _| (vec![Change::Token(stored.into())], issued.secret.into())).await
}

pub(crate) async fn adopt(core: &Core, secret: &str) -> Result<(), Unavailable> {
    let given = StoredToken {
        given_at_start: true,
        ..StoredToken::new(hash(secret), Grant::unlimited(Role::Admin), "ADSUM_TOKEN", core.clock.now())
    };
    let decision = core.writer.submit(Lane::Alone, |view, _| {
        // A revoked one is kept, so that giving it again does not bring it back.
        let replaced = view.tokens().filter(|old| old.given_at_start && old.is_full_admin() && old.hash != given.hash);
        let mut changes: Vec<_> = replaced.map(|old| Change::TokenDeleted(old.hash)).collect();
        if view.token(&given.hash).is_none() {
            changes.push(Change::Token(given.into()));
        }
        (changes, ())
    });
    decision.await?;
    if !core.view.read().token(&hash(secret)).is_some_and(StoredToken::is_full_admin) {
        tracing::warn!("ADSUM_TOKEN was revoked, or has another role, and stays so; give a new one");
    } else if secret.len() < SHORTEST_GOOD_TOKEN {
        tracing::warn!("ADSUM_TOKEN is short enough to guess; `openssl rand -hex 32` makes a good one");
    }
    Ok(())
}

/// Revokes a token, if it exists within the limits of `by`.
pub(crate) async fn revoke(core: &Core, id: String, by: Grant) -> Result<Option<Token>, Unavailable> {
    let decision = core.writer.submit(Lane::Alone, move |view, now| {
        let Some(found) = view.tokens().find(|stored| stored.token.id == id && by.contains(&stored.token.grant)) else {
            return (Vec::new(), None);
        };
        let revoked = found.revoked(now);
        let token = revoked.token.clone();
        (vec![Change::Token(revoked.into())], Some(token))
    });
    decision.await
}
