//! Who is calling. A handler names the role that it needs by the extractor that it takes.

use std::sync::Arc;

use adsum_model::{Access, Role, Timestamp};
use axum::extract::{FromRef, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};

use super::address::ClientAddress;
use super::browser;
use super::error::ApiError;
use crate::auth::{Auth, tokens};
use crate::query::{Reader, Sources};
use crate::state::{SharedView, StoredToken};

fn bearer_secret(parts: &Parts) -> Result<&str, ApiError> {
    let header = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, secret)| secret).ok_or_else(|| {
        let message = "this route needs a token; send it as `Authorization: Bearer TOKEN`";
        ApiError::new(StatusCode::UNAUTHORIZED, "token_missing", message)
    })
}

async fn bearer(parts: &Parts, auth: &Auth) -> Result<StoredToken, ApiError> {
    let from_proxy = || auth.oidc.headers().iter().find_map(|name| parts.headers.get(name)?.to_str().ok());
    let secret = bearer_secret(parts)
        .or_else(|missing| from_proxy().map(|it| it.trim_start_matches("Bearer ")).ok_or(missing))?;
    let token = auth.identify(secret, ClientAddress::of(parts).0).await?.ok_or_else(|| {
        let message = "this aggregator does not know the token; check ADSUM_TOKEN or --token-file";
        ApiError::new(StatusCode::UNAUTHORIZED, "token_unknown", message)
    })?;
    // A proxy adds an issuer's token to whatever a browser sends, also at the bidding of another site's page.
    if token.claims.is_some() {
        browser::check_any_page(parts)?;
    }
    Ok(token)
}

/// A cookie is taken only where the console needs it, so that a stolen one can make no token and no further sign-in.
async fn bearer_or_cookie(parts: &Parts, auth: &Auth) -> Result<StoredToken, ApiError> {
    let signed_in = || browser::cookies(&parts.headers).find_map(|cookie| auth.token_of_cookie(cookie));
    // A proxy that signs people in may add a header of its own, which is no token of ours.
    bearer(parts, auth).await.or_else(|error| {
        let token = (parts.method == Method::GET).then(signed_in).flatten().ok_or(error)?;
        browser::check_origin(parts).map(|()| token)
    })
}

fn unless_ended(stored: StoredToken, now: Timestamp) -> Result<StoredToken, ApiError> {
    match stored.token.revoked_at {
        Some(_) => Err(ApiError::revoked()),
        None if stored.token.is_good(now) => Ok(stored),
        None => Err(ApiError::ended(stored.why_ended(now))),
    }
}

async fn authenticate(parts: &Parts, auth: &Auth, needed: Role) -> Result<StoredToken, ApiError> {
    let stored = if needed == Role::Reader { bearer_or_cookie(parts, auth).await } else { bearer(parts, auth).await };
    let mut stored = unless_ended(stored?, auth.now())?;
    if !stored.token.act_as(needed) {
        let role = stored.token.grant.role.as_str();
        let fix = tokens::how_to_get(&stored.token, needed);
        let needed = needed.as_str();
        return Err(ApiError::forbidden(format!("the token has the role {role}, and this needs {needed}; {fix}")));
    }
    Ok(stored)
}

/// No token will do for another aggregator, since what it asks has been authorised and audited already.
async fn other_aggregator(parts: &Parts, auth: &Auth) -> Result<(), ApiError> {
    let message = "this route is only for the aggregators that share this one's database";
    let is_peer = auth.is_peer(bearer_secret(parts)?);
    is_peer.then_some(()).ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, "token_unknown", message))
}

async fn any_role(parts: &Parts, auth: &Auth) -> Result<StoredToken, ApiError> {
    unless_ended(bearer_or_cookie(parts, auth).await?, auth.now())
}

/// For what concerns the whole fleet, which a role alone does not allow.
pub(super) fn require_unlimited(access: &Access) -> Result<(), ApiError> {
    let refusal = || ApiError::forbidden("this concerns the whole fleet, and the token has limits");
    access.is_unlimited().then_some(()).ok_or_else(refusal)
}

impl<S: Sync> FromRequestParts<S> for Reader
where
    Arc<Auth>: FromRef<S>,
    Arc<SharedView>: FromRef<S>,
    Arc<Sources>: FromRef<S>,
{
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let caller = authenticate(parts, &Arc::from_ref(state), Role::Reader).await?;
        Ok(Self::new(caller, Arc::from_ref(state), Arc::from_ref(state)))
    }
}

macro_rules! extractors {
    ($($(#[$doc:meta])* $name:ident($caller:ty) = $check:ident($($role:expr)?);)*) => {$(
        $(#[$doc])*
        pub(super) struct $name(pub(super) $caller);

        impl<S: Sync> FromRequestParts<S> for $name where Arc<Auth>: FromRef<S> {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
                $check(parts, &Arc::from_ref(state), $($role)?).await.map(Self)
            }
        }
    )*};
}

// A token's `ended` also fires when the browser that it came from is signed out.
extractors! {
    Collector(StoredToken) = authenticate(Role::Collector);
    Operator(StoredToken) = authenticate(Role::Operator);
    Admin(StoredToken) = authenticate(Role::Admin);
    /// A good token of any role, which is told only of itself.
    AnyRole(StoredToken) = any_role();
    /// Any known token, even a revoked or expired one. It is only for sessions, which audit an attempt before they refuse it.
    KnownToken(StoredToken) = bearer_or_cookie();
    OtherAggregator(()) = other_aggregator();
}
