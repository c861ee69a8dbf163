//! The steps of a sign-in at an issuer. They need no token, since they are how one is got.

use adsum_model::api::{
    Authorization, DeviceAuthorization, NewAuthorization, NewDeviceAuthorization, SsoProof, SsoProviderList, SsoTokens,
};
use axum::Json;

use super::error::ApiError;
use super::extract::{JsonBody, JsonResult, Part};
use crate::auth::Auth;

/// The issuers at which people can sign in
#[utoipa::path(
    get, path = "/v1/sso", operation_id = "listSsoProviders", tag = "sign-in", security(()),
    responses((status = OK, description = "The issuers", body = SsoProviderList), ApiError)
)]
pub(super) async fn providers(auth: Part<Auth>) -> Json<SsoProviderList> {
    Json(SsoProviderList { items: auth.oidc.providers() })
}

/// Begin a sign-in in a browser
///
/// It is an authorization code flow with PKCE.
#[utoipa::path(
    post, path = "/v1/sso/authorize", operation_id = "authorize", tag = "sign-in", security(()), request_body = NewAuthorization,
    responses((status = OK, description = "Where to send the browser", body = Authorization), ApiError)
)]
pub(super) async fn authorize(auth: Part<Auth>, body: JsonBody<NewAuthorization>) -> JsonResult<Authorization> {
    Ok(Json(auth.oidc.authorize(body?.0).await?))
}

/// Begin a sign-in on another device
#[utoipa::path(
    post, path = "/v1/sso/device", operation_id = "authorizeDevice", tag = "sign-in", security(()), request_body = NewDeviceAuthorization,
    responses((status = OK, description = "The codes", body = DeviceAuthorization), ApiError)
)]
pub(super) async fn device(
    auth: Part<Auth>,
    body: JsonBody<NewDeviceAuthorization>,
) -> JsonResult<DeviceAuthorization> {
    Ok(Json(auth.oidc.authorize_device(&body?.issuer).await?))
}

/// Trade a grant for the issuer's tokens
///
/// Until a device code is approved, the answer is the error `authorization_pending` or `slow_down`.
#[utoipa::path(
    post, path = "/v1/sso/token", operation_id = "exchangeGrant", tag = "sign-in", security(()), request_body = SsoProof,
    responses((status = OK, description = "The tokens", body = SsoTokens), ApiError)
)]
pub(super) async fn token(auth: Part<Auth>, body: JsonBody<SsoProof>) -> JsonResult<SsoTokens> {
    // The parser's own words could quote a secret.
    let Json(proof) = body.map_err(|_| ApiError::bad_request("send a JSON object with `issuer` and `grant`"))?;
    Ok(Json(auth.exchange(proof).await?.0))
}
