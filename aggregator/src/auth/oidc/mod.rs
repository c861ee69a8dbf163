//! Sign-in with an OpenID Connect issuer's tokens.
//!
//! An issuer's `keys` prove a token's claims, and the `rules` of the `file` turn those into grants. What comes out stands in
//! for one of our own tokens, so handlers serve the two alike. Only a browser's sign-in stores anything, which is the claims.
//! People get their tokens in the steps of `sso`, with the aggregator as the issuer's `client`.

mod client;
mod file;
mod keys;
mod rules;
mod sso;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::{Grant, Role, Text, Timestamp, excerpt};
use adsum_transport::Reloading;
use axum::http::HeaderName;
use futures::StreamExt;
use parking_lot::{Mutex, RwLock};
use tokio_util::sync::CancellationToken;

pub(crate) use self::client::SsoError;
pub(crate) use self::file::parse as parse_file;
use self::rules::Issuer;
use self::sso::SsoSteps;
use crate::clock::Clock;
use crate::files::WatchedFiles;
use crate::secrets::{self, TokenHash};
use crate::state::{Claims, SignIn, StoredToken};
use crate::tasks::Tasks;

const SWEEP_EVERY: Duration = Duration::from_millis(500);
const MAX_ADMITTED: usize = 16_384;
const FETCHES_AT_ONCE: usize = 8;

/// Why a token lets nobody in. Whoever sent it is told, so none of these quotes a rule's values.
#[derive(Debug, thiserror::Error)]
pub(crate) enum OidcError {
    #[error("this aggregator takes no tokens of the issuer {0:?}; an admin can add it to --oidc-file")]
    Issuer(Text),
    #[error("the token cannot be checked, since the keys of its issuer cannot be had: {0}")]
    Unreachable(String),
    #[error("the token is not its issuer's: {0}")]
    Signature(String),
    #[error("the token has no usable claim `{0}`")]
    Claim(Text),
    #[error("the token expired at {}; get a new one", .0.to_seconds())]
    Expired(Timestamp),
    #[error("the token is not valid before {}; check the clocks of its issuer and of the aggregator", .0.to_seconds())]
    Early(Timestamp),
    #[error("the token is for the audience {0:?}, which this aggregator does not take; ask its issuer for another")]
    Audience(Text),
    #[error("{name} is signed in, but no rule gives a role. Tell an admin that the token has {claims}")]
    NoRule { name: String, claims: Text },
    #[error(transparent)]
    Sso(#[from] SsoError),
}

type Issuers = Arc<Vec<Issuer>>;
type Admission = Result<StoredToken, OidcError>;

/// A token that was let in, and may have something open.
struct Admitted {
    token: StoredToken,
    judged_by: Issuers,
}

#[derive(Default)]
pub(crate) struct Oidc {
    issuers: RwLock<Issuers>,
    /// By the hash of the secret that was shown.
    admitted: Mutex<HashMap<TokenHash, Admitted>>,
    steps: SsoSteps,
}

fn issuer_of<'a>(issuers: &'a Issuers, claims: &Claims) -> Result<&'a Issuer, OidcError> {
    issuers.iter().find(|it| it.url == claims.issuer()).ok_or_else(|| OidcError::Issuer(excerpt(claims.issuer())))
}

impl Oidc {
    /// The headers in which a proxy may pass a token, beside `Authorization`.
    pub(crate) fn headers(&self) -> Vec<HeaderName> {
        self.issuers.read().iter().filter_map(|issuer| issuer.header.clone()).collect()
    }

    pub(crate) fn has_full_admin(&self) -> bool {
        let issuers = self.issuers.read();
        issuers.iter().flat_map(|it| &it.rules).any(|rule| rule.grant == Grant::unlimited(Role::Admin))
    }

    /// `claims` are those that `secret` says it has.
    pub(crate) async fn verify(&self, clock: &dyn Clock, secret: &str, claims: &Claims) -> Admission {
        let issuers = self.issuers.read().clone();
        issuer_of(&issuers, claims)?.keys.check(secret, clock).await?;
        self.admit(secrets::hash(secret), claims, &CancellationToken::new(), clock.now())
    }

    /// For claims that are proven. What they open ends when they no longer give the same, or with `within`.
    pub(crate) fn admit(
        &self,
        shown: TokenHash,
        claims: &Claims,
        within: &CancellationToken,
        now: Timestamp,
    ) -> Admission {
        let issuers = self.issuers.read().clone();
        let issuer = issuer_of(&issuers, claims)?;
        let token = StoredToken { ended: within.child_token(), ..issuer.judge(claims, now)? };
        let admitted = &mut *self.admitted.lock();
        // A browser's sign-in that was renewed has a later expiry, and what it has opened goes on.
        let grants = |it: &StoredToken| it.token.identity.as_ref().map(|identity| identity.grants.clone());
        let is_same = |it: &&mut Admitted| grants(&it.token) == grants(&token) && !it.token.ended.is_cancelled();
        if let Some(known) = admitted.get_mut(&shown).filter(is_same) {
            known.token = StoredToken { ended: known.token.ended.clone(), ..token };
            return Ok(known.token.clone());
        }
        let mut ending = Some(shown);
        if admitted.len() >= MAX_ADMITTED && !admitted.contains_key(&shown) {
            // Whoever fills the table gives up their own first.
            let rank = |it: &Admitted| (it.token.hash != token.hash, it.token.expires());
            ending = admitted.iter().min_by_key(|(_, it)| rank(it)).map(|(hash, _)| *hash);
        }
        ending.and_then(|hash| admitted.remove(&hash)).iter().for_each(|it| it.token.ended.cancel());
        admitted.insert(shown, Admitted { token: token.clone(), judged_by: issuers });
        Ok(token)
    }

    /// Takes note of a sign-in's renewal, which may have gone through another aggregator.
    pub(crate) fn follow_renewal(&self, sign_in: &SignIn, now: Timestamp) {
        let Some(claims) = &sign_in.claims else { return };
        if self.admitted.lock().get(&sign_in.hash).is_some_and(|it| it.token.expires() != claims.time("exp")) {
            let _ = self.admit(sign_in.hash, claims, &sign_in.ended, now);
        }
    }

    /// An edit must not lock out those whose issuer is away just then.
    fn with_known_keys(&self, mut read: Vec<Issuer>) -> Issuers {
        let before = self.issuers.read().clone();
        for issuer in &mut read {
            if let Some(same) = before.iter().find(|it| it.keys.has_same_source(&issuer.keys)) {
                issuer.keys = same.keys.clone();
            }
        }
        read.into()
    }

    async fn keep_sweeping(self: Arc<Self>, clock: Arc<dyn Clock>) {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            let now = clock.now();
            let issuers = self.issuers.read().clone();
            let has_ended = |_: &TokenHash, Admitted { token, judged_by }: &mut Admitted| {
                let is_judged = Arc::ptr_eq(&std::mem::replace(judged_by, issuers.clone()), &issuers);
                let again = |claims| issuer_of(&issuers, claims).ok()?.judge(claims, now).ok()?.token.identity;
                token.has_expired(now) || (!is_judged && token.claims.as_ref().and_then(again) != token.token.identity)
            };
            self.admitted.lock().extract_if(has_ended).for_each(|(_, it)| it.token.ended.cancel());
        }
    }

    /// Puts a file in force, and again whenever it changes.
    pub(crate) fn follow(
        self: &Arc<Self>,
        path: PathBuf,
        clock: Arc<dyn Clock>,
        watched: WatchedFiles,
        tasks: &Tasks,
    ) -> Result<(), String> {
        let oidc = self.clone();
        let file =
            Arc::new(Reloading::new([path.clone()], move || file::read(&path).map(|read| oidc.with_known_keys(read)))?);
        self.put_in_force(file.last_good(), clock.clone(), tasks);
        let oidc = self.clone();
        let spawner = tasks.clone();
        tasks.spawn(self.clone().keep_sweeping(clock.clone()));
        tasks.spawn(async move {
            loop {
                oidc.put_in_force(watched.next("oidc-file", &file).await, clock.clone(), &spawner);
            }
        });
        Ok(())
    }

    /// The keys are fetched at once, so that the log tells of a wrong address before anyone tries to sign in.
    fn put_in_force(&self, issuers: Issuers, clock: Arc<dyn Clock>, tasks: &Tasks) {
        *self.issuers.write() = issuers.clone();
        tasks.spawn(async move {
            let fetch = |at: usize| issuers[at].keys.fetch_first(&*clock);
            futures::stream::iter(0..issuers.len()).map(fetch).buffer_unordered(FETCHES_AT_ONCE).count().await;
        });
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::json;

    use super::*;

    const FILE: &str = "issuers:
- issuer: https://sso.test
  audience: adsum
  rules:
  - {claims: {groups: shop}, role: reader, locations: [oslo], namespaces: [shop]}
";

    fn issuers() -> Issuers {
        parse_file(FILE.as_bytes(), Path::new("/none")).unwrap().into()
    }

    fn claims(subject: &str, expires: usize, groups: &[&str]) -> Claims {
        let claims =
            json!({"iss": "https://sso.test", "aud": "adsum", "sub": subject, "exp": expires, "groups": groups});
        serde_json::from_value(claims).unwrap()
    }

    #[test]
    fn a_full_table_ends_the_bearers_own_token_or_else_the_next_to_expire() {
        let oidc = Oidc { issuers: issuers().into(), ..Oidc::default() };
        let admit = |subject, expires: usize| {
            let shown = secrets::hash(&expires.to_string());
            let claims = claims(subject, expires, &["shop"]);
            oidc.admit(shown, &claims, &CancellationToken::new(), Timestamp::from_millis(0)).unwrap().ended
        };
        let mut open = vec![admit("person", 1)];
        open.extend((2..=MAX_ADMITTED).map(|expires| admit("pipeline", expires)));
        let ended = || Vec::from_iter((0..open.len()).filter(|at| open[*at].is_cancelled()));

        admit("pipeline", MAX_ADMITTED);
        assert!(ended().is_empty(), "a token that is shown again takes no room");
        admit("pipeline", MAX_ADMITTED + 1);
        assert_eq!(ended(), [1]);
        admit("newcomer", MAX_ADMITTED + 2);
        assert_eq!(ended(), [0, 1]);
        assert_eq!(oidc.admitted.lock().len(), MAX_ADMITTED);
    }
}
