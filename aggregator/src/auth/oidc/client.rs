//! The aggregator as an issuer's OAuth client. It keeps nothing between steps, so each may reach another aggregator.

use std::time::Duration;

use adsum_model::api::{Authorization, DeviceAuthorization, SsoGrant};
use adsum_model::{Text, excerpt, root_cause, scrub};
use adsum_transport::{TokenSource, body_within};
use futures::future::BoxFuture;
use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse, BasicTokenType,
};
use oauth2::{
    AsyncHttpClient, AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, DeviceAuthorizationUrl,
    ErrorResponse, ExtraTokenFields, HttpRequest, HttpResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    RefreshToken, RequestTokenError, Scope, StandardDeviceAuthorizationResponse, StandardRevocableToken,
    StandardTokenResponse, TokenResponse, TokenUrl,
};
use reqwest::Url;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::mpsc;

use super::keys::{Discovery, MAX_BYTES, Source, protected_url};

/// Asked for beside `openid`, as far as the issuer knows them.
const USUAL_SCOPES: [&str; 4] = ["email", "profile", "groups", OFFLINE];
/// The scope that gives a refresh token.
const OFFLINE: &str = "offline_access";

/// What the issuer knows the aggregator by.
pub(super) struct Registration {
    pub(super) id: String,
    pub(super) secret: Option<TokenSource>,
    /// What people call the issuer.
    pub(super) name: String,
    pub(super) scopes: Option<Vec<String>>,
}

/// Why a step of a sign-in failed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SsoError {
    #[error("nobody can sign in at {0:?}; an admin can give that issuer a clientId in --oidc-file")]
    NoClient(Text),
    #[error("the issuer cannot be used: {0}")]
    Unusable(Text),
    #[error("the issuer refused: {0}")]
    Refused(Text),
    #[error("nobody has approved the code yet")]
    Pending { slow_down: bool },
    #[error("the redirect URI is not a URL")]
    Redirect,
}

fn unusable(why: impl ToString) -> SsoError {
    SsoError::Unusable(scrub(&why.to_string()))
}

impl<Refusal: ErrorResponse> From<RequestTokenError<SsoError, Refusal>> for SsoError {
    fn from(error: RequestTokenError<Self, Refusal>) -> Self {
        match error {
            RequestTokenError::Request(error) => error,
            RequestTokenError::ServerResponse(refusal) => Self::Refused(scrub(&refusal.to_string())),
            RequestTokenError::Parse(..) => unusable("its answer is not one of OAuth's"),
            RequestTokenError::Other(why) => unusable(why),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct IdToken {
    id_token: Option<String>,
}

impl ExtraTokenFields for IdToken {}

type Tokens = StandardTokenResponse<IdToken, BasicTokenType>;
type OAuth = oauth2::Client<
    BasicErrorResponse,
    Tokens,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
>;

/// The library's own client is for an earlier `reqwest`, and reads an answer of any length.
struct Http(reqwest::Client);

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = SsoError;
    type Future = BoxFuture<'c, Result<HttpResponse, SsoError>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let request = reqwest::Request::try_from(request).map_err(unusable)?;
            let url = excerpt(request.url().as_str());
            let failed = |error: reqwest::Error| unusable(format!("cannot reach {url}: {}", root_cause(&error)));
            let response = self.0.execute(request).await.map_err(failed)?;
            let mut answer = HttpResponse::default();
            *answer.status_mut() = response.status();
            *answer.headers_mut() = response.headers().clone();
            let body = body_within(response, MAX_BYTES).await.map_err(failed)?;
            *answer.body_mut() = body.ok_or_else(|| unusable(format!("the answer of {url} is larger than 1 MiB")))?;
            Ok(answer)
        })
    }
}

pub(super) struct Client<'a> {
    source: &'a Source,
    discovery: Discovery,
    oauth: OAuth,
    scopes: Vec<Scope>,
}

fn endpoint(url: &Option<String>, lacking: &str) -> Result<Url, SsoError> {
    protected_url(url.as_ref().ok_or_else(|| unusable(format!("it offers no {lacking}")))?).map_err(unusable)
}

fn redirect(uri: String) -> Result<RedirectUrl, SsoError> {
    RedirectUrl::new(uri).map_err(|_| SsoError::Redirect)
}

impl<'a> Client<'a> {
    pub(super) async fn discover(source: &'a Source, registration: &Registration) -> Result<Self, SsoError> {
        let discovery = source.discover().await.map_err(unusable)?;
        let lists = |list: &Option<Vec<String>>, word: &str| list.as_ref().map(|all| all.iter().any(|it| it == word));
        let mut oauth = OAuth::new(ClientId::new(registration.id.clone()));
        if let Some(secret) = &registration.secret {
            // Its own error would name a path on the aggregator.
            let secret = secret.read().map_err(|_| unusable("the aggregator cannot read its clientSecretFile"))?;
            oauth = oauth.set_client_secret(ClientSecret::new(secret.expose_secret().to_owned()));
        }
        if lists(&discovery.token_endpoint_auth_methods_supported, "client_secret_basic") == Some(false) {
            oauth = oauth.set_auth_type(AuthType::RequestBody);
        }
        let usual = USUAL_SCOPES.into_iter().filter(|scope| lists(&discovery.scopes_supported, scope) == Some(true));
        let mut scopes = registration.scopes.clone().unwrap_or_else(|| usual.map(String::from).collect());
        scopes.retain(|scope| scope != "openid");
        scopes.insert(0, "openid".to_owned());
        Ok(Self { source, discovery, oauth, scopes: scopes.into_iter().map(Scope::new).collect() })
    }

    fn http(&self, url: &Url) -> Result<Http, SsoError> {
        self.source.client(url).map(Http).map_err(unusable)
    }

    pub(super) fn authorize(self, redirect_uri: String) -> Result<Authorization, SsoError> {
        let url = AuthUrl::from_url(endpoint(&self.discovery.authorization_endpoint, "sign-in in a browser")?);
        let oauth = self.oauth.set_auth_uri(url).set_redirect_uri(redirect(redirect_uri)?);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut request = oauth.authorize_url(CsrfToken::new_random).set_pkce_challenge(challenge);
        // OpenID Connect has an issuer ignore that scope otherwise.
        if self.scopes.iter().any(|scope| scope.as_str() == OFFLINE) {
            request = request.add_extra_param("prompt", "consent");
        }
        let (url, state) = request.add_scopes(self.scopes).url();
        Ok(Authorization { url: url.into(), state: state.into_secret(), verifier: verifier.into_secret() })
    }

    pub(super) async fn authorize_device(&self) -> Result<DeviceAuthorization, SsoError> {
        let url = endpoint(&self.discovery.device_authorization_endpoint, "sign-in by device code")?;
        let oauth = self.oauth.clone().set_device_authorization_url(DeviceAuthorizationUrl::from_url(url.clone()));
        let http = self.http(&url)?;
        let begun: StandardDeviceAuthorizationResponse =
            oauth.exchange_device_code().add_scopes(self.scopes.clone()).request_async(&http).await?;
        Ok(DeviceAuthorization {
            url: begun.verification_uri_complete().map_or(&**begun.verification_uri(), |it| it.secret()).clone(),
            user_code: begun.user_code().secret().clone(),
            device_code: begun.device_code().secret().clone(),
            interval_seconds: begun.interval().as_secs(),
            expires_in_seconds: begun.expires_in().as_secs(),
        })
    }

    /// Returns the ID token, which has yet to be verified, and any refresh token.
    pub(super) async fn exchange(&self, grant: SsoGrant) -> Result<(String, Option<String>), SsoError> {
        let url = endpoint(&self.discovery.token_endpoint, "token endpoint")?;
        let oauth = self.oauth.clone().set_token_uri(TokenUrl::from_url(url.clone()));
        let http = self.http(&url)?;
        let tokens = match grant {
            SsoGrant::Code { code, verifier, redirect_uri } => {
                let oauth = oauth.set_redirect_uri(redirect(redirect_uri)?);
                let request = oauth.exchange_code(AuthorizationCode::new(code));
                request.set_pkce_verifier(PkceCodeVerifier::new(verifier)).request_async(&http).await?
            }
            SsoGrant::Refresh { token } => {
                oauth.exchange_refresh_token(&RefreshToken::new(token)).request_async(&http).await?
            }
            SsoGrant::Device { code } => {
                let begun = json!({"device_code": code, "user_code": "", "verification_uri": url, "expires_in": 60});
                let begun: StandardDeviceAuthorizationResponse = serde_json::from_value(begun).map_err(unusable)?;
                // The library would wait and ask again. That is left to the caller, so that no request stays open.
                let (waits, mut waiting) = mpsc::channel::<Duration>(1);
                let wait = move |interval| {
                    let _ = waits.try_send(interval);
                    std::future::pending()
                };
                tokio::select! {
                    tokens = oauth.exchange_device_access_token(&begun).request_async(&http, wait, None) => tokens?,
                    interval = waiting.recv() => return Err(SsoError::Pending { slow_down: interval > Some(begun.interval()) }),
                }
            }
        };
        let id_token = tokens.extra_fields().id_token.clone().ok_or_else(|| unusable("it gave no ID token"))?;
        Ok((id_token, tokens.refresh_token().map(|it| it.secret().clone())))
    }
}
