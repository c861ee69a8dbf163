//! Making and revoking our own tokens.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{IssuedToken, Token};
use adsum_model::{Access, Grant, Role, Timestamp};
use adsum_transport::{EndpointError, Reloading, TokenSource};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::sleep;

use super::Auth;
use crate::files::WatchedFiles;
use crate::secrets::{SECRET_PREFIX, hash, random_hex, written};
use crate::state::{Change, StoredToken, View};
use crate::writer::{Isolation, STORE_RETRY, Unavailable};

/// A token of fewer characters could be guessed.
const MIN_GOOD_TOKEN_LENGTH: usize = 16;

/// The likely fix for a token that has too little.
pub(crate) fn how_to_get(token: &Token, role: Role) -> String {
    match token.identity {
        Some(_) => "ask an admin for a rule that gives it".to_owned(),
        None => format!("make one with `adsum token create --role {}`", role.as_str()),
    }
}

pub(crate) fn mint(grant: Grant, name: &str, ttl: Option<Duration>, now: Timestamp) -> (StoredToken, IssuedToken) {
    let secret = format!("{SECRET_PREFIX}{}", random_hex::<32>());
    let mut stored = StoredToken::new(hash(&secret), grant, name, now);
    stored.token.expires = ttl.map(|ttl| now + ttl);
    let issued = IssuedToken { token: stored.token.clone(), hash: written(&stored.hash), secret };
    (stored, issued)
}

impl Auth {
    pub(crate) async fn issue_admin_token(&self) -> Result<SecretString, Unavailable> {
        let (stored, issued) = mint(Grant::unlimited(Role::Admin), "first-admin", None, self.shared.now());
        self.writer.commit(Isolation::Exclusive, |_, _| vec![Change::Token(stored.into())]).await?;
        Ok(issued.secret.into())
    }

    pub(crate) async fn adopt_admin_token(&self, secret: &str) -> Result<(), Unavailable> {
        let mut given = StoredToken::new(hash(secret), Grant::unlimited(Role::Admin), "ADSUM_TOKEN", self.shared.now());
        given.given_at_start = true;
        let decide = |view: &View, now| {
            // A revoked one is kept, so that giving it again does not bring it back.
            let replaced =
                view.tokens().filter(|it| it.given_at_start && it.is_full_admin(now) && it.hash != given.hash);
            let mut changes: Vec<_> = replaced.map(|it| Change::TokenDeleted(it.hash)).collect();
            changes.extend(view.token(&given.hash).is_none().then(|| Change::Token(given.into())));
            changes
        };
        self.writer.commit(Isolation::Exclusive, decide).await?;
        if !self.stored_token(secret).is_some_and(|it| it.is_full_admin(self.shared.now())) {
            tracing::warn!("ADSUM_TOKEN was revoked, or has another role, and stays so; give a new one");
        } else if secret.len() < MIN_GOOD_TOKEN_LENGTH {
            tracing::warn!("ADSUM_TOKEN is short enough to guess; `openssl rand -hex 32` makes a good one");
        }
        Ok(())
    }

    /// Each new token in the file replaces the one before, as at a start.
    pub(crate) fn follow_admin_token(
        self: Arc<Self>,
        path: PathBuf,
        watched: WatchedFiles,
    ) -> Result<impl Future<Output = ()>, EndpointError> {
        let source = TokenSource::File(path.clone());
        let file = Arc::new(Reloading::new([path], move || source.read())?);
        Ok(async move {
            loop {
                let token = watched.next("token-file", &file).await;
                while self.adopt_admin_token(token.expose_secret()).await.is_err() {
                    sleep(STORE_RETRY).await;
                }
            }
        })
    }

    /// Revokes a token, if it exists within the limits of `by`.
    pub(crate) async fn revoke(&self, id: String, by: Access) -> Result<Option<Token>, Unavailable> {
        let decide = move |view: &View, now| {
            let found = view.tokens().find(|it| it.token.id == id && by.contains(&it.token.grant));
            let Some(revoked) = found.map(|it| it.revoked(now)) else { return (Vec::new(), None) };
            (vec![Change::Token(revoked.clone().into())], Some(revoked.token))
        };
        self.writer.submit(Isolation::Exclusive, decide).await
    }
}
