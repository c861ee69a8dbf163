//! An issuer's public keys, and the check of a signature against them.
//!
//! They are fetched again when they have aged, and when a token names one that is not among them. Aged keys are never
//! used: the issuer may have withdrawn one because it was stolen.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::{Timestamp, excerpt, json_error, root_cause, scrub};
use adsum_transport::{Reloading, body_within, is_loopback};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation};
use reqwest::{Certificate, Client, Url};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::OidcError;
use crate::clock::Clock;
use crate::http_client;

const DEADLINE: Duration = Duration::from_secs(4);
/// Anyone can send a token that names an unknown key, and the issuer must not feel that.
const BETWEEN_FETCHES: Duration = Duration::from_secs(1);
pub(super) const MAX_BYTES: usize = 1 << 20;

/// Where the keys are found.
pub(super) struct Source {
    pub(super) issuer: String,
    /// Absent if the issuer's discovery document says.
    pub(super) keys_url: Option<String>,
    pub(super) ca: Option<(PathBuf, Reloading<Vec<Certificate>>)>,
    pub(super) trust_for: Duration,
}

/// What an issuer says of itself. One that only signs tokens, as Kubernetes does, has no endpoints.
#[derive(Deserialize)]
pub(super) struct Discovery {
    issuer: String,
    jwks_uri: String,
    pub(super) authorization_endpoint: Option<String>,
    pub(super) device_authorization_endpoint: Option<String>,
    pub(super) token_endpoint: Option<String>,
    pub(super) scopes_supported: Option<Vec<String>>,
    pub(super) token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

struct Key {
    id: Option<String>,
    key: DecodingKey,
}

type KeySet = Arc<[Key]>;

#[derive(Default)]
struct Fetches {
    last_began: Option<Instant>,
    /// With the moment at which it began.
    last_outcome: Option<(Instant, Result<KeySet, String>)>,
}

pub(super) struct Keys {
    pub(super) source: Source,
    good: parking_lot::Mutex<Option<(Timestamp, KeySet)>>,
    fetches: tokio::sync::Mutex<Fetches>,
}

/// Whoever can change the keys on their way can sign in as anyone.
pub(super) fn protected_url(text: &str) -> Result<Url, String> {
    let is_protected = |url: &Url| match url.scheme() {
        "http" => url.host_str().is_some_and(is_loopback),
        scheme => scheme == "https",
    };
    Url::parse(text).ok().filter(is_protected).ok_or_else(|| format!("{:?} is not an https:// URL", excerpt(text)))
}

impl Source {
    pub(super) fn client(&self, url: &Url) -> Result<Client, String> {
        // The keys may be on another host than the issuer, with a public certificate.
        let roots = self.ca.as_ref().map(|(_, roots)| roots.current()).unwrap_or_default();
        let client = http_client::client(url, &roots).timeout(DEADLINE);
        client.build().map_err(|error| format!("cannot set up TLS: {}", root_cause(&error)))
    }

    async fn get<T: DeserializeOwned>(&self, url: &str) -> Result<T, String> {
        let failed = |error: reqwest::Error| match root_cause(&error) {
            _ if error.is_timeout() => format!("{url} does not answer"),
            cause if cause.contains("UnknownIssuer") => format!("cannot reach {url}: {cause}; name its CA with caFile"),
            cause => format!("cannot reach {url}: {cause}"),
        };
        let address = protected_url(url)?;
        let response = self.client(&address)?.get(address).send().await.map_err(failed)?;
        if !response.status().is_success() {
            return Err(format!("{url} answered {}", response.status()));
        }
        let body = body_within(response, MAX_BYTES).await.map_err(failed)?;
        let body = body.ok_or_else(|| format!("the answer of {url} is larger than 1 MiB"))?;
        serde_json::from_slice(&body).map_err(|it| format!("the answer of {url} is unreadable: {}", json_error(&it)))
    }

    pub(super) async fn discover(&self) -> Result<Discovery, String> {
        let url = format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        match self.get::<Discovery>(&url).await? {
            found if found.issuer == self.issuer => Ok(found),
            Discovery { issuer, .. } => Err(format!("{url} calls its issuer {:?}; write it so", excerpt(&issuer))),
        }
    }

    async fn fetch(&self) -> Result<KeySet, String> {
        #[derive(Deserialize)]
        struct Published {
            keys: Vec<Value>,
        }
        let url = if let Some(url) = &self.keys_url { url.clone() } else { self.discover().await?.jwks_uri };
        // A key of a kind that is not known spoils no other. One that is a shared secret is, once published, no secret.
        let usable = |written| {
            let jwk: Jwk = serde_json::from_value(written).ok()?;
            let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
            let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
            signs.then_some(Key { id: jwk.common.key_id, key })
        };
        let keys: KeySet = self.get::<Published>(&url).await?.keys.into_iter().filter_map(usable).collect();
        if keys.is_empty() { Err(format!("{url} lists no public key for signatures")) } else { Ok(keys) }
    }
}

/// The claims are judged elsewhere, on the aggregator's clock.
fn check_against(keys: &[Key], token: &str, header: &Header) -> Result<(), OidcError> {
    let mut signature_alone = Validation::new(header.alg);
    signature_alone.required_spec_claims.clear();
    signature_alone.validate_exp = false;
    signature_alone.validate_aud = false;
    let named = Vec::from_iter(keys.iter().filter(|key| header.kid.is_none() || key.id == header.kid));
    let has_signed = |Key { key, .. }: &&Key| {
        key.family() == header.alg.family() && jsonwebtoken::decode::<IgnoredAny>(token, key, &signature_alone).is_ok()
    };
    match &header.kid {
        _ if named.iter().any(has_signed) => Ok(()),
        Some(id) if named.is_empty() => Err(OidcError::Signature(format!("the issuer has no key {:?}", excerpt(id)))),
        _ => Err(OidcError::Signature("its signature is wrong".to_owned())),
    }
}

impl Keys {
    pub(super) fn new(source: Source) -> Self {
        Self { source, good: Default::default(), fetches: Default::default() }
    }

    pub(super) fn has_same_source(&self, other: &Self) -> bool {
        let [own, other] = [self, other]
            .map(|Self { source: it, .. }| (&it.issuer, &it.keys_url, it.ca.as_ref().map(|ca| &ca.0), it.trust_for));
        own == other
    }

    pub(super) async fn fetch_first(&self, clock: &dyn Clock) {
        if self.good.lock().is_none() {
            let _ = self.fetch_again(clock).await;
        }
    }

    pub(super) async fn check(&self, token: &str, clock: &dyn Clock) -> Result<(), OidcError> {
        let header = jsonwebtoken::decode_header(token).ok().filter(|it| it.alg.family() != AlgorithmFamily::Hmac);
        let header = header.ok_or_else(|| {
            OidcError::Signature("it is not signed with RSA, with ECDSA on P-256 or P-384, or with Ed25519".to_owned())
        })?;
        let trusted = self.good.lock().clone().filter(|(at, _)| clock.now().since(*at) < self.source.trust_for);
        if trusted.is_some_and(|(_, keys)| check_against(&keys, token, &header).is_ok()) {
            return Ok(());
        }
        check_against(&self.fetch_again(clock).await.map_err(OidcError::Unreachable)?, token, &header)
    }

    /// The outcome of a fetch that begins after this call does. All who wait share it.
    async fn fetch_again(&self, clock: &dyn Clock) -> Result<KeySet, String> {
        let asked = Instant::now();
        let mut fetches = self.fetches.lock().await;
        if let Some((_, outcome)) = fetches.last_outcome.as_ref().filter(|(began, _)| *began >= asked) {
            return outcome.clone();
        }
        sleep_until(fetches.last_began.map_or(asked, |began| began + BETWEEN_FETCHES)).await;
        let began = *fetches.last_began.insert(Instant::now());
        let at = clock.now();
        let issuer = &self.source.issuer;
        let outcome = self.source.fetch().await.map_err(|why| String::from(scrub(&why)));
        let failure_before = fetches.last_outcome.replace((began, outcome.clone())).and_then(|(_, it)| it.err());
        match &outcome {
            Ok(keys) => {
                *self.good.lock() = Some((at, keys.clone()));
                failure_before.inspect(|_| tracing::info!(issuer, "has the keys of an issuer again"));
            }
            Err(why) if failure_before.as_ref() == Some(why) => {}
            Err(why) => tracing::warn!(issuer, "cannot get the keys of an issuer: {why}"),
        }
        outcome
    }
}
