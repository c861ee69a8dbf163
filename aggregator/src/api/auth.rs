//! Who is calling. A handler names the role that it needs by the extractor that it takes.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::access::Role;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use tokio::time::timeout;

use super::address::Sender;
use super::browser;
use super::error::ApiError;
use crate::auth::{sign_ins, tokens};
use crate::state::{Claims, Form, StoredToken};
use crate::{Core, secrets};

/// How long a shared store is waited for before a token is called unknown.
const NEW_TOKEN_DEADLINE: Duration = Duration::from_secs(3);

/// The token that a secret is, even if it has been revoked.
pub(super) async fn identify(core: &Core, secret: &str, Sender(from): Sender) -> Result<Option<StoredToken>, ApiError> {
    let secret = secret.trim();
    let look_up = || core.view.read().token(&secrets::hash(secret)).cloned();
    let mut found = look_up();
    // A signature cannot be guessed, so these count as no guess, and an expired one is always told so.
    if let Some(claims) = found.is_none().then(|| Claims::said_by(secret)).flatten() {
        let verified = core.oidc.verify(&*core.clock, secret, &claims).await;
        return Ok(Some(verified.inspect_err(|why| tracing::debug!(%from, "a sign-in was refused: {why}"))?));
    }
    // A request waits only briefly for what other aggregators have committed, and this token may be among that.
    if found.is_none() && core.own.is_shared {
        let _ = timeout(NEW_TOKEN_DEADLINE, core.writer.catch_up()).await;
        found = look_up();
    }
    Ok(core.guesses.note(from, secret, found.is_some(), core.clock.now()).map(|()| found)?)
}

fn bearer_secret(parts: &Parts) -> Result<&str, ApiError> {
    let header = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, secret)| secret).ok_or_else(|| {
        let message = "this route needs a token; send it as `Authorization: Bearer TOKEN`";
        ApiError::new(StatusCode::UNAUTHORIZED, "token_missing", message)
    })
}

async fn bearer(parts: &Parts, core: &Core) -> Result<StoredToken, ApiError> {
    let from_proxy = || core.oidc.headers().iter().find_map(|name| parts.headers.get(name)?.to_str().ok());
    let secret = bearer_secret(parts)
        .or_else(|missing| from_proxy().map(|it| it.trim_start_matches("Bearer ")).ok_or(missing))?;
    let token = identify(core, secret, Sender::of(parts, core)).await?.ok_or_else(|| {
        let message = "this aggregator does not know the token; check ADSUM_TOKEN or --token-file";
        ApiError::new(StatusCode::UNAUTHORIZED, "token_unknown", message)
    })?;
    // A proxy adds an issuer's token to whatever a browser sends, also at the bidding of another site's page.
    if token.claims.is_some() {
        browser::check_any_page(parts, core)?;
    }
    Ok(token)
}

/// A cookie is taken only where the console needs it, so that a stolen one can make no token and no further sign-in.
async fn bearer_or_cookie(parts: &Parts, core: &Core) -> Result<StoredToken, ApiError> {
    let signed_in = || {
        let (view, now) = (core.view.read(), core.clock.now());
        let behind = |secret| sign_ins::token_behind(&view, &core.oidc, secret, Form::Cookie, now);
        browser::cookies(&parts.headers).find_map(behind)
    };
    // A proxy that signs people in may add a header of its own, which is no token of ours.
    bearer(parts, core).await.or_else(|error| {
        let token = (parts.method == Method::GET).then(signed_in).flatten().ok_or(error)?;
        browser::check_origin(parts, core).map(|()| token)
    })
}

fn unless_revoked(stored: StoredToken) -> Result<StoredToken, ApiError> {
    if stored.token.revoked_at.is_some() { Err(ApiError::revoked()) } else { Ok(stored) }
}

async fn authenticate(parts: &Parts, core: &Core, needed: Role) -> Result<StoredToken, ApiError> {
    let stored = if needed == Role::Reader { bearer_or_cookie(parts, core).await } else { bearer(parts, core).await };
    let mut stored = unless_revoked(stored?)?;
    if !stored.token.act_as(needed) {
        let (role, fix) = (stored.token.grant.role.as_str(), tokens::how_to_get(&stored.token, needed));
        return Err(ApiError::forbidden(format!(
            "the token has the role {role}, and this needs {}; {fix}",
            needed.as_str()
        )));
    }
    Ok(stored)
}

macro_rules! roles {
    ($($role:ident),*) => {$(
        /// The token's `ended` also fires when the browser that it came from is signed out.
        pub(super) struct $role(pub(super) StoredToken);

        impl FromRequestParts<Arc<Core>> for $role {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, core: &Arc<Core>) -> Result<Self, ApiError> {
                authenticate(parts, core, Role::$role).await.map(Self)
            }
        }
    )*};
}

roles!(Collector, Reader, Operator, Admin);

/// Any known token, even a revoked one. It is only for sessions, which audit an attempt before they refuse it.
pub(super) struct Anyone(pub(super) StoredToken);

impl FromRequestParts<Arc<Core>> for Anyone {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, core: &Arc<Core>) -> Result<Self, ApiError> {
        bearer_or_cookie(parts, core).await.map(Self)
    }
}

/// A good token of any role, which is told only of itself.
pub(super) struct AnyRole(pub(super) StoredToken);

impl FromRequestParts<Arc<Core>> for AnyRole {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, core: &Arc<Core>) -> Result<Self, ApiError> {
        unless_revoked(bearer_or_cookie(parts, core).await?).map(Self)
    }
}

/// Another aggregator of the same store. No token will do, since what it may ask has been authorised and audited already.
pub(super) struct OtherAggregator;

impl FromRequestParts<Arc<Core>> for OtherAggregator {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, core: &Arc<Core>) -> Result<Self, ApiError> {
        let admitted = core.view.read().peers.admit(bearer_secret(parts)?);
        let message = "this route is only for the aggregators that share this one's database";
        admitted.then_some(Self).ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, "token_unknown", message))
    }
}
