//! Signing a browser in and out.

use std::time::Duration;

use adsum_model::api::{SignInLink, SignInRequest, Token};
use axum::Json;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};

use super::address::{BaseUrl, ClientAddress};
use super::browser::{OwnOrigin, cookies};
use super::error::ApiError;
use super::extract::{JsonBody, Part};
use crate::auth::Auth;
use crate::auth::sign_ins::{self, SignInCredential, SignInError};
use crate::query::Reader;
use crate::secrets;
use crate::state::SharedView;

type SetCookie = [(HeaderName, String); 1];

/// Make a link that signs a browser in
///
/// It is good once, for an hour at most, and gives what the token that asks allows.
#[utoipa::path(
    post, path = "/v1/sign-in/links", operation_id = "createSignInLink", tag = "console",
    responses((status = CREATED, description = "The link", body = SignInLink), ApiError)
)]
pub(super) async fn link(
    reader: Reader,
    auth: Part<Auth>,
    BaseUrl(base): BaseUrl,
) -> Result<(StatusCode, Json<SignInLink>), ApiError> {
    let issued = auth.issue_link(reader.caller).await??;
    Ok((StatusCode::CREATED, Json(SignInLink { url: sign_ins::link(&base, &issued.secret), expires: issued.expires })))
}

/// Trade a token, or a link's code, for a cookie
///
/// `Origin` must be the aggregator's own. The cookie lasts seven days at most, and is taken only by `GET` routes that need no admin.
#[utoipa::path(
    post, path = "/v1/sign-in", operation_id = "signIn", tag = "console", security(()), request_body = SignInRequest,
    responses((status = OK, description = "The token that the cookie stands for", body = Token), ApiError)
)]
pub(super) async fn sign_in(
    origin: OwnOrigin,
    shared: Part<SharedView>,
    auth: Part<Auth>,
    client: ClientAddress,
    headers: HeaderMap,
    body: JsonBody<SignInRequest>,
) -> Result<(SetCookie, Json<Token>), ApiError> {
    // The parser's own words could quote the secret.
    let credential = match body {
        Ok(Json(SignInRequest::Token(token))) => {
            SignInCredential::Token(auth.identify(&token, client.0).await?.ok_or(SignInError::UnknownToken)?.into())
        }
        Ok(Json(SignInRequest::Code(code))) => SignInCredential::Code(code),
        _ => return Err(ApiError::bad_request("send a JSON object with either `token` or `code`")),
    };
    let issued = auth.issue_cookie(credential, cookies(&headers).map(secrets::hash).collect()).await??;
    // Rounded up, since the store's own time is the one that counts.
    let lifetime = issued.expires.since(shared.now()) + Duration::from_millis(999);
    Ok(([(header::SET_COOKIE, origin.cookie(&issued.secret, lifetime))], Json(issued.token.token)))
}

/// Give up the cookie
///
/// The streams and sessions that were opened with it end at once.
#[utoipa::path(
    delete, path = "/v1/sign-in", operation_id = "signOut", tag = "console", security(()),
    responses((status = NO_CONTENT, description = "The browser is signed out"), ApiError)
)]
pub(super) async fn sign_out(
    origin: OwnOrigin,
    auth: Part<Auth>,
    headers: HeaderMap,
) -> Result<(StatusCode, SetCookie), ApiError> {
    auth.sign_out(cookies(&headers).map(secrets::hash).collect()).await?;
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, origin.cookie("", Duration::ZERO))]))
}
