//! Managing tokens. An admin with limits sees and makes only tokens within them.

use std::time::Duration;

use adsum_model::api::{IssuedToken, NewToken, Token, TokenList};
use adsum_model::{Grant, Role, names, scrub};
use axum::Json;
use axum::http::StatusCode;

use super::auth::{Admin, AnyRole};
use super::error::ApiError;
use super::extract::{InPath, JsonBody, JsonResult, Part};
use super::sockets::Sockets;
use crate::auth::Auth;
use crate::fleet::admin;
use crate::query::Reader;
use crate::writer::{Isolation, Writer};

const MAX_TTL: Duration = Duration::from_hours(10 * 366 * 24);

/// Tokens, revoked and expired ones included
#[utoipa::path(
    get, path = "/v1/tokens", operation_id = "listTokens", tag = "tokens",
    responses((status = OK, description = "The tokens, without their secrets", body = TokenList), ApiError)
)]
pub(super) async fn list(Admin(caller): Admin, auth: Part<Auth>, sockets: Part<Sockets>) -> Json<TokenList> {
    auth.note_open(sockets.tokens_in_use());
    let access = caller.token.access();
    let mut items = auth.tokens();
    items.retain(|token| access.contains(&token.grant));
    items.sort_by(|a, b| (a.created, &a.id).cmp(&(b.created, &b.id)));
    Json(TokenList { items, time: auth.now() })
}

/// The token that asks
#[utoipa::path(
    get, path = "/v1/tokens/self", operation_id = "getOwnToken", tag = "tokens",
    responses((status = OK, description = "The token, without its secret", body = Token), ApiError)
)]
pub(super) async fn own(reader: Reader) -> Json<Token> {
    Json(reader.caller.token)
}

/// The token that asks, even a collector's
#[utoipa::path(
    get, path = "/v1/whoami", operation_id = "whoAmI", tag = "tokens",
    responses((status = OK, description = "The token, without its secret", body = Token), ApiError)
)]
pub(super) async fn whoami(AnyRole(stored): AnyRole) -> Json<Token> {
    Json(stored.token)
}

/// Make a token
#[utoipa::path(
    post, path = "/v1/tokens", operation_id = "createToken", tag = "tokens", request_body = NewToken,
    responses((status = CREATED, description = "The token, with its secret", body = IssuedToken), ApiError)
)]
pub(super) async fn create(
    Admin(caller): Admin,
    writer: Part<Writer>,
    body: JsonBody<NewToken>,
) -> Result<(StatusCode, Json<IssuedToken>), ApiError> {
    let Json(NewToken { role, locations, namespaces, name, labels, first, ttl_seconds }) = body?;
    let ttl = ttl_seconds.map(Duration::from_secs);
    if ttl.is_some_and(|ttl| ttl.is_zero() || ttl > MAX_TTL) {
        return Err(ApiError::bad_request("a token lasts from one second to ten years, or until it is revoked"));
    }
    let grant = Grant { role, locations, namespaces };
    grant.namespaces.iter().try_for_each(|namespace| names::namespace(namespace).map(drop))?;
    if grant.role == Role::Collector && grant.locations.len() != 1 {
        return Err(ApiError::bad_request("a collector's token is for exactly one location; pass --location NAME"));
    }
    if grant.role == Role::Collector && !grant.namespaces.is_empty() {
        return Err(ApiError::bad_request(
            "a collector's token has no namespaces; pass --namespace to `adsum collector` instead",
        ));
    }
    if grant.role != Role::Collector && !labels.is_empty() {
        return Err(ApiError::bad_request("labels are a location's, and come only with its collector's token"));
    }
    if !caller.token.access().contains(&grant) {
        return Err(ApiError::forbidden(
            "the new token would reach more than yours does; limit it to your locations and namespaces",
        ));
    }
    let issuing = writer.attempt(Isolation::Exclusive, move |view, now| {
        if let Some(location) = grant.locations.first().filter(|_| first && grant.role == Role::Collector) {
            admin::check_unclaimed(view, location)?;
        }
        admin::issue_token(view, grant, &scrub(&name), labels, ttl, now)
    });
    Ok((StatusCode::CREATED, Json(issuing.await??)))
}

/// Revoke a token
///
/// Its open streams and links end at once.
#[utoipa::path(
    delete, path = "/v1/tokens/{id}", operation_id = "revokeToken", tag = "tokens",
    params(("id" = String, Path, description = "The token's id")),
    responses((status = OK, description = "The token", body = Token), ApiError)
)]
pub(super) async fn revoke(Admin(caller): Admin, auth: Part<Auth>, InPath(id): InPath<String>) -> JsonResult<Token> {
    // The id is not repeated back, since a secret is what people paste by mistake.
    let missing = || ApiError::not_found("no token has that id; `adsum token list` shows the ids");
    auth.revoke(id, caller.token.access()).await?.map(Json).ok_or_else(missing)
}
