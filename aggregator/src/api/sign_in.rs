//! Signing a browser in and out.

use std::time::Duration;

use adsum_model::api::{SignInLink, SignInRequest, SsoGrant, SsoProof, Token};
use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::AppendHeaders;

use super::address::{BaseUrl, ClientAddress};
use super::browser::{OwnOrigin, SetCookie, cookies};
use super::error::ApiError;
use super::extract::{JsonBody, Part};
use crate::auth::Auth;
use crate::auth::sign_ins::{self, SignInCredential, SignInError};
use crate::query::Reader;
use crate::secrets;

type SetCookies = AppendHeaders<Vec<SetCookie>>;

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

/// Trade a token, a link's code or an issuer's grant for a cookie
///
/// `Origin` must be the aggregator's own. The cookie lasts seven days at most, and is taken only by `GET` routes that need no admin.
#[utoipa::path(
    post, path = "/v1/sign-in", operation_id = "signIn", tag = "console", security(()), request_body = SignInRequest,
    responses((status = OK, description = "The token that the cookie stands for", body = Token), ApiError)
)]
pub(super) async fn sign_in(
    origin: OwnOrigin,
    auth: Part<Auth>,
    client: ClientAddress,
    headers: HeaderMap,
    body: JsonBody<SignInRequest>,
) -> Result<(SetCookies, Json<Token>), ApiError> {
    let mut refresh_token = None;
    // The parser's own words could quote the secret.
    let credential = match body {
        Ok(Json(SignInRequest::Token(token))) => {
            SignInCredential::Token(auth.identify(&token, client.0).await?.ok_or(SignInError::UnknownToken)?.into())
        }
        Ok(Json(SignInRequest::Code(code))) => SignInCredential::Code(code),
        Ok(Json(SignInRequest::Sso(proof))) => {
            let (tokens, token) = auth.exchange(proof).await?;
            refresh_token = tokens.refresh_token;
            if refresh_token.is_some() {
                SignInCredential::Renewable(token.into())
            } else {
                SignInCredential::Token(token.into())
            }
        }
        Ok(Json(SignInRequest::Renew(true))) => return renew(&origin, &auth, &headers).await,
        _ => return Err(ApiError::bad_request("send a JSON object with either `token`, `code`, `sso` or `renew`")),
    };
    let issued = auth.issue_cookie(credential, cookies(&headers).map(secrets::hash).collect()).await??;
    // Rounded up, since the store's own time is the one that counts.
    let lifetime = issued.expires.since(auth.now()) + Duration::from_millis(999);
    let refresh = refresh_token.map(|token| origin.refresh_cookie(&token, lifetime));
    let set =
        [origin.cookie(&issued.secret, lifetime)].into_iter().chain(refresh.or(forget_refresh(&origin, &headers)));
    Ok((AppendHeaders(set.collect()), Json(issued.token.token)))
}

fn forget_refresh(origin: &OwnOrigin, headers: &HeaderMap) -> Option<SetCookie> {
    origin.refresh_token(headers).map(|_| origin.refresh_cookie("", Duration::ZERO))
}

/// It takes both cookies, so a refresh token is of no use here once its browser has signed out.
async fn renew(origin: &OwnOrigin, auth: &Auth, headers: &HeaderMap) -> Result<(SetCookies, Json<Token>), ApiError> {
    let nothing = || ApiError::new(StatusCode::UNAUTHORIZED, "token_missing", "there is no sign-in to renew");
    let sign_in = auth.renewable(&Vec::from_iter(cookies(headers).map(secrets::hash))).ok_or_else(nothing)?;
    let issuer = sign_in.claims.as_ref().ok_or_else(nothing)?.issuer().to_owned();
    let grant = SsoGrant::Refresh { token: origin.refresh_token(headers).ok_or_else(nothing)? };
    let (tokens, token) = auth.exchange(SsoProof { issuer, grant }).await?;
    auth.renew(sign_in.hash, &token).await?.then_some(()).ok_or_else(nothing)?;
    let next = tokens.refresh_token.map(|it| origin.refresh_cookie(&it, sign_in.expires.since(auth.now())));
    Ok((AppendHeaders(Vec::from_iter(next)), Json(token.token)))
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
) -> Result<(StatusCode, SetCookies), ApiError> {
    auth.sign_out(cookies(&headers).map(secrets::hash).collect()).await?;
    let forgotten = [origin.cookie("", Duration::ZERO)].into_iter().chain(forget_refresh(&origin, &headers));
    Ok((StatusCode::NO_CONTENT, AppendHeaders(forgotten.collect())))
}
