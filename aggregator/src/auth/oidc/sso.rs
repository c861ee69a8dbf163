//! The steps of a person's sign-in at an issuer. Anyone may ask for them, so only a few reach the issuers at once.

use adsum_model::api::{Authorization, DeviceAuthorization, NewAuthorization, SsoProof, SsoProvider, SsoTokens};
use adsum_model::excerpt;
use tokio::sync::Semaphore;

use super::client::{Client, SsoError};
use super::{Issuers, Oidc, OidcError};
use crate::clock::Clock;
use crate::state::{Claims, StoredToken};

const STEPS_AT_ONCE: usize = 16;

pub(super) struct SsoSteps(Semaphore);

impl Default for SsoSteps {
    fn default() -> Self {
        Self(Semaphore::new(STEPS_AT_ONCE))
    }
}

async fn client<'a>(issuers: &'a Issuers, url: &str) -> Result<Client<'a>, SsoError> {
    let issuer = issuers.iter().find(|it| it.url == url).and_then(|it| Some((&it.keys.source, it.client.as_ref()?)));
    let (source, registration) = issuer.ok_or_else(|| SsoError::NoClient(excerpt(url)))?;
    Client::discover(source, registration).await
}

impl Oidc {
    pub(crate) fn providers(&self) -> Vec<SsoProvider> {
        let issuers = self.issuers.read();
        let named = issuers.iter().filter_map(|it| Some((it.url.clone(), it.client.as_ref()?.name.clone())));
        named.map(|(issuer, name)| SsoProvider { issuer, name }).collect()
    }

    pub(crate) async fn authorize(&self, request: NewAuthorization) -> Result<Authorization, SsoError> {
        let _turn = self.steps.0.acquire().await;
        let issuers = self.issuers.read().clone();
        client(&issuers, &request.issuer).await?.authorize(request.redirect_uri)
    }

    pub(crate) async fn authorize_device(&self, issuer: &str) -> Result<DeviceAuthorization, SsoError> {
        let _turn = self.steps.0.acquire().await;
        let issuers = self.issuers.read().clone();
        client(&issuers, issuer).await?.authorize_device().await
    }

    /// Nobody gets an issuer's tokens through the aggregator whom its rules do not let in.
    pub(crate) async fn exchange(
        &self,
        proof: SsoProof,
        clock: &dyn Clock,
    ) -> Result<(SsoTokens, StoredToken), OidcError> {
        let _turn = self.steps.0.acquire().await;
        let issuers = self.issuers.read().clone();
        let (id_token, refresh_token) = client(&issuers, &proof.issuer).await?.exchange(proof.grant).await?;
        let claims = Claims::said_by(&id_token).filter(|claims| claims.issuer() == proof.issuer);
        let token = self.verify(clock, &id_token, &claims.ok_or(OidcError::Claim("iss".into()))?).await?;
        let expires_in_seconds = token.expires().unwrap_or_default().since(clock.now()).as_secs();
        Ok((SsoTokens { id_token, expires_in_seconds, refresh_token }, token))
    }
}
