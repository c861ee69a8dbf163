//! Tokens. Only a hash of each secret is kept.

use adsum_model::access::{Grant, Role};
use adsum_model::api::{IssuedToken, Relabelling, Token};
use adsum_model::labels::Labels;
use adsum_model::time::Timestamp;
use secrecy::SecretString;

use crate::Core;
use crate::fleet::admin::{self, Declined};
use crate::secrets::{SECRET_PREFIX, hash, random_hex, written};
use crate::state::{Change, StoredToken, View};
use crate::writer::{Lane, Unavailable};

/// A token of fewer characters could be guessed.
const SHORTEST_GOOD_TOKEN: usize = 16;
/// The likely fix for a token that has too little.
pub(crate) fn how_to_get(token: &Token, role: Role) -> String {
    match token.identity {
        Some(_) => "ask an admin for a rule that gives it".to_owned(),
        None => format!("make one with `adsum token create --role {}`", role.as_str()),
    }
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
