//! Tokens. Only a hash of each secret is kept.

use adsum_model::access::{Grant, Role};
use adsum_model::api::{IssuedToken, Token};
use adsum_model::time::Timestamp;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use crate::Core;
use crate::change::Change;
use crate::roster::Location;
use crate::writer::{Lane, Unavailable};

/// A plain SHA-256. The secrets that are issued hold 256 random bits, so a slow hash would add nothing.
pub(crate) type TokenHash = [u8; 32];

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
}

impl StoredToken {
    fn new(secret: &str, grant: Grant, name: &str, created: Timestamp) -> Self {
        let token = Token {
            id: random_hex::<{ Token::ID_LENGTH / 2 }>(),
            name: name.to_owned(),
            grant,
            created,
            revoked_at: None,
        };
        Self { hash: hash(secret), token, given_at_start: false, ended: CancellationToken::new() }
    }

    pub(crate) fn is_full_admin(&self) -> bool {
        self.token.revoked_at.is_none() && self.token.grant == Grant::unlimited(Role::Admin)
    }
}

fn random_hex<const BYTES: usize>() -> String {
    rand::random::<[u8; BYTES]>().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A collector's token also puts its location on the roster, so that one which never reports is seen to be missing.
pub(crate) async fn issue(core: &Core, grant: Grant, name: &str) -> Result<IssuedToken, Unavailable> {
    let secret = format!("adsum_{}", random_hex::<32>());
    let stored = StoredToken::new(&secret, grant, name, core.clock.now());
    let token = stored.token.clone();
    let decision = core.writer.submit(Lane::Alone, |view, _| {
        let grant = &stored.token.grant;
        let enrolled =
            grant.locations.iter().filter(|name| grant.role == Role::Collector && view.location(name).is_none());
        let mut changes: Vec<_> = enrolled.map(|name| Change::Location(Location::new(name.clone()).into())).collect();
        changes.push(Change::Token(stored.into()));
        (changes, ())
    });
    decision.await.map(|()| IssuedToken { token, secret })
}

pub(crate) async fn issue_first(core: &Core) -> Result<SecretString, Unavailable> {
    Ok(issue(core, Grant::unlimited(Role::Admin), "made at start").await?.secret.into())
}

pub(crate) async fn adopt(core: &Core, secret: &str) -> Result<(), Unavailable> {
    let given = StoredToken {
        given_at_start: true,
        ..StoredToken::new(secret, Grant::unlimited(Role::Admin), "ADSUM_TOKEN", core.clock.now())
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
    decision.await
}

/// Revokes a token, if it exists within the limits of `by`.
pub(crate) async fn revoke(core: &Core, id: String, by: Grant) -> Result<Option<Token>, Unavailable> {
    let decision = core.writer.submit(Lane::Alone, move |view, now| {
        let Some(found) = view.tokens().find(|stored| stored.token.id == id && by.contains(&stored.token.grant)) else {
            return (Vec::new(), None);
        };
        let mut revoked = found.clone();
        revoked.token.revoked_at.get_or_insert(now);
        let token = revoked.token.clone();
        (vec![Change::Token(revoked.into())], Some(token))
    });
    decision.await
}
