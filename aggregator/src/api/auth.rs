//! Who is calling. A handler names the role that it needs by the extractor that it takes.

use std::sync::Arc;

use adsum_model::access::{Grant, Role};
use adsum_model::api::Token;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use tokio_util::sync::CancellationToken;

use super::address::Sender;
use super::browser;
use super::error::ApiError;
use crate::limits::TooManyGuesses;
use crate::sign_ins::{self, Form};
use crate::tokens::StoredToken;
use crate::{Core, tokens};

pub(super) struct Caller {
    pub(super) grant: Grant,
    pub(super) hash: tokens::TokenHash,
    /// Fires when the token is revoked, or the browser that it came from is signed out.
    pub(super) ended: CancellationToken,
}

impl Caller {
    pub(super) fn token(&self, core: &Core) -> Result<Token, ApiError> {
        core.view.read().token(&self.hash).map(|stored| stored.token.clone()).ok_or_else(ApiError::revoked)
    }
}

/// The token that a secret is, even if it has been revoked.
pub(super) fn identify(core: &Core, secret: &str, Sender(from): Sender) -> Result<Option<StoredToken>, TooManyGuesses> {
    let found = core.view.read().token(&tokens::hash(secret.trim())).cloned();
    core.guesses.note(from, secret.trim(), found.is_some(), core.clock.now()).map(|()| found)
}

fn bearer_secret(parts: &Parts) -> Result<&str, ApiError> {
    let header = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, secret)| secret).ok_or_else(|| {
        let message = "this route needs a token; send it as `Authorization: Bearer TOKEN`";
        ApiError::new(StatusCode::UNAUTHORIZED, "token_missing", message)
    })
}

fn bearer(parts: &Parts, core: &Core) -> Result<StoredToken, ApiError> {
    identify(core, bearer_secret(parts)?, Sender::of(parts, core))?.ok_or_else(|| {
        let message = "this aggregator does not know the token; check ADSUM_TOKEN or --token-file";
        ApiError::new(StatusCode::UNAUTHORIZED, "token_unknown", message)
    })
}

/// A cookie is taken only where the console needs it, so that a stolen one can make no token and no further sign-in.
fn bearer_or_cookie(parts: &Parts, core: &Core) -> Result<StoredToken, ApiError> {
    let signed_in = || {
        let (view, now) = (core.view.read(), core.clock.now());
        browser::cookies(&parts.headers).find_map(|secret| sign_ins::token_behind(&view, secret, Form::Cookie, now))
    };
    // A proxy that signs people in may add a header of its own, which is no token of ours.
    bearer(parts, core).or_else(|error| {
        let token = (parts.method == Method::GET).then(signed_in).flatten().ok_or(error)?;
        browser::check_origin(parts, core).map(|()| token)
    })
}

fn authenticate(parts: &Parts, core: &Core, needed: Role) -> Result<Caller, ApiError> {
    let stored = if needed == Role::Reader { bearer_or_cookie(parts, core) } else { bearer(parts, core) }?;
    if stored.token.revoked_at.is_some() {
        return Err(ApiError::revoked());
    }
    let role = stored.token.grant.role;
    // Nobody but a location's own collector reports for it, not even an admin.
    if role < needed || (needed == Role::Collector && role != needed) {
        let (role, needed) = (role.as_str(), needed.as_str());
        let fix = format!("make one with `adsum token create --role {needed}`");
        return Err(ApiError::forbidden(format!("the token has the role {role}, and this needs {needed}; {fix}")));
    }
    Ok(Caller { grant: stored.token.grant, hash: stored.hash, ended: stored.ended })
}

macro_rules! roles {
    ($($role:ident),*) => {$(
        pub(super) struct $role(pub(super) Caller);

        impl FromRequestParts<Arc<Core>> for $role {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, core: &Arc<Core>) -> Result<Self, ApiError> {
                authenticate(parts, core, Role::$role).map(Self)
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
        bearer_or_cookie(parts, core).map(Self)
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
