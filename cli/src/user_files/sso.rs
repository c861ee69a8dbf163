//! A profile whose token is an issuer's, and is renewed as it is used.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use adsum_model::Timestamp;
use adsum_model::api::{SsoGrant, SsoProof, SsoTokens};
use adsum_transport::{EndpointError, TokenRenewer, TokenSource};
use anyhow::{Context, bail};
use futures::future::BoxFuture;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::{Profile, Profiles};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SavedSignIn {
    issuer: String,
    refresh_token: Option<String>,
    /// Halfway through the token's life, so that a shell which is opened with it does not end at once.
    renew_at: Timestamp,
}

impl Profile {
    pub(crate) fn take_tokens(&mut self, issuer: String, tokens: SsoTokens) {
        let renew_at = Timestamp::from(SystemTime::now()) + Duration::from_secs(tokens.expires_in_seconds / 2);
        let refresh_token = tokens.refresh_token.or_else(|| self.sso.take()?.refresh_token);
        self.token = tokens.id_token;
        self.sso = Some(SavedSignIn { issuer, refresh_token, renew_at });
    }

    fn is_due(&self, refused: Option<&SecretString>) -> bool {
        let is_old =
            self.sso.as_ref().is_some_and(|it| it.refresh_token.is_some() && it.renew_at <= SystemTime::now().into());
        is_old || refused.is_some_and(|it| it.expose_secret() == self.token)
    }
}

#[derive(Debug)]
struct Renewer {
    name: String,
    endpoint: String,
}

pub(super) fn renewing(profile: &Profile) -> TokenSource {
    TokenSource::Renewed(Arc::new(Renewer { name: profile.name.clone(), endpoint: profile.endpoint.clone() }))
}

impl Renewer {
    /// The file is read each time, since another command may have renewed the token.
    fn saved(&self, profiles: &Profiles) -> anyhow::Result<Profile> {
        let saved = profiles.saved.get(&self.name).filter(|it| it.endpoint == self.endpoint);
        saved.cloned().with_context(|| format!("the profile {} has been logged out", self.name))
    }

    async fn renew(&self, refused: Option<&SecretString>) -> anyhow::Result<String> {
        let _lock = tokio::task::spawn_blocking(Profiles::lock).await??;
        let mut profiles = Profiles::read()?;
        let mut profile = self.saved(&profiles)?;
        let Some(SavedSignIn { issuer, refresh_token, .. }) = profile.sso.clone().filter(|_| profile.is_due(refused))
        else {
            return Ok(profile.token);
        };
        let again = format!("sign in again with `adsum login {} --sso --profile {}`", self.endpoint, self.name);
        let Some(token) = refresh_token else {
            bail!("the sign-in has ended, and its issuer does not renew it; {again}")
        };
        let proof = SsoProof { issuer: issuer.clone(), grant: SsoGrant::Refresh { token } };
        match profile.open_with(TokenSource::Anonymous)?.post("/v1/sso/token", &proof).await {
            Err(EndpointError::Refused(why)) if why.is_final() => {
                bail!("the sign-in has ended ({}); {again}", why.message)
            }
            tokens => profile.take_tokens(issuer, tokens?),
        }
        profiles.saved.insert(self.name.clone(), profile.clone());
        profiles.write().map(|_| profile.token)
    }

    async fn current(&self, refused: Option<&SecretString>) -> anyhow::Result<String> {
        let profile = self.saved(&Profiles::read()?)?;
        match refused {
            _ if !profile.is_due(refused) => Ok(profile.token),
            // The old token may still be good while the issuer is away.
            None => Ok(self.renew(None).await.unwrap_or(profile.token)),
            Some(_) => self.renew(refused).await,
        }
    }
}

impl TokenRenewer for Renewer {
    fn token<'a>(&'a self, refused: Option<&'a SecretString>) -> BoxFuture<'a, Result<SecretString, EndpointError>> {
        Box::pin(async move {
            let unusable = |error: anyhow::Error| EndpointError::Setting(error.to_string());
            Ok(self.current(refused).await.map_err(|error| error.downcast().unwrap_or_else(unusable))?.into())
        })
    }
}
