//! Who is calling: one of our own `tokens`, an issuer's (`oidc`), or a browser that has signed in.

pub(crate) mod failed_sign_ins;
pub(crate) mod last_use;
pub(crate) mod oidc;
pub(crate) mod sign_ins;
pub(crate) mod tokens;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::Timestamp;
use adsum_model::api::{SsoProof, SsoTokens};
use tokio::time::timeout;

use self::failed_sign_ins::{FailedSignIns, Throttled};
use self::last_use::LastUses;
use self::oidc::{Oidc, OidcError};
use crate::limits::Limits;
use crate::secrets;
use crate::state::{Claims, Form, SharedView, StoredToken};
use crate::writer::Writer;

/// How long a shared store is waited for before a token is called unknown.
const NEW_TOKEN_DEADLINE: Duration = Duration::from_secs(3);

/// Why a secret was not looked up, or lets nobody in.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AuthError {
    #[error(transparent)]
    Oidc(#[from] OidcError),
    #[error(transparent)]
    Throttled(#[from] Throttled),
}

pub(crate) struct Auth {
    shared: Arc<SharedView>,
    writer: Arc<Writer>,
    pub(crate) oidc: Arc<Oidc>,
    failed_sign_ins: FailedSignIns,
    last_uses: LastUses,
    is_store_shared: bool,
}

impl Auth {
    pub(crate) fn new(shared: Arc<SharedView>, writer: Arc<Writer>, limits: Limits, is_store_shared: bool) -> Self {
        let failed_sign_ins = FailedSignIns::new(limits.failed_sign_ins);
        Self { shared, writer, oidc: Arc::default(), failed_sign_ins, last_uses: LastUses::default(), is_store_shared }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.shared.now()
    }

    /// The token of our own that a secret is, even if it has been revoked.
    pub(crate) fn stored_token(&self, secret: &str) -> Option<StoredToken> {
        self.shared.read().token(&secrets::hash(secret)).cloned()
    }

    /// The token that a client's secret is, ours or an issuer's, even if it has been revoked or has expired.
    pub(crate) async fn identify(&self, secret: &str, from: IpAddr) -> Result<Option<StoredToken>, AuthError> {
        let secret = secret.trim();
        let mut found = self.stored_token(secret);
        // A signature cannot be guessed, so these count as no guess, and an expired one is always told so.
        if let Some(claims) = found.is_none().then(|| Claims::said_by(secret)).flatten() {
            let verified = self.oidc.verify(&*self.shared.clock, secret, &claims).await;
            return Ok(Some(verified.inspect_err(|why| tracing::debug!(%from, "a sign-in was refused: {why}"))?));
        }
        // A request waits only briefly for what other aggregators have committed, and this token may be among that.
        if found.is_none() && self.is_store_shared {
            let _ = timeout(NEW_TOKEN_DEADLINE, self.writer.catch_up()).await;
            found = self.stored_token(secret);
        }
        self.failed_sign_ins.note(from, secret, found.is_some(), self.shared.now())?;
        Ok(found.inspect(|token| self.note_use(token)))
    }

    /// Trades what an issuer has granted for its tokens, and for what they allow here.
    pub(crate) async fn exchange(&self, proof: SsoProof) -> Result<(SsoTokens, StoredToken), OidcError> {
        self.oidc.exchange(proof, &*self.shared.clock).await
    }

    /// The token that a browser's cookie stands in for.
    pub(crate) fn token_of_cookie(&self, cookie: &str) -> Option<StoredToken> {
        let token = sign_ins::token_behind(&self.shared.read(), &self.oidc, cookie, Form::Cookie, self.shared.now());
        token.inspect(|token| self.note_use(token))
    }

    /// Whether a secret is that of another aggregator of the same store.
    pub(crate) fn is_peer(&self, secret: &str) -> bool {
        self.shared.read().peers.admit(secret)
    }

    /// Whether some token, ours or an issuer's, can manage all others.
    pub(crate) fn has_full_admin(&self) -> bool {
        self.oidc.has_full_admin() || self.shared.read().tokens().any(|it| it.is_full_admin(self.shared.now()))
    }
}
