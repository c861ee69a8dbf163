//! Issues and ends a token's short-lived secrets: links to the console, cookies and tickets.
//!
//! None allows more than its token, nor works while that is expired.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::{Digest, Role, Timestamp, hex};

use super::Auth;
use super::oidc::Oidc;
use crate::secrets::{self, TokenHash};
use crate::state::{Change, Form, REVOKED, SignIn, SignInEnds, StoredToken, View};
use crate::writer::{Isolation, Unavailable};

/// A token may have this many links, and as many cookies. One more deletes its oldest.
const MAX_PER_TOKEN: usize = 1_000;
/// Past it, the token gets no more until some expire.
const MAX_TICKETS_PER_TOKEN: usize = 256;
const SECRET_BYTES: usize = 32;
const SWEEP_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct IssuedSignIn {
    pub(crate) secret: String,
    pub(crate) expires: Timestamp,
    pub(crate) token: StoredToken,
}

type Issuance = Result<Result<IssuedSignIn, SignInError>, Unavailable>;

/// What a browser offers for a cookie.
pub(crate) enum SignInCredential {
    Token(Box<StoredToken>),
    Code(String),
    /// An issuer's token that the browser can have renewed, so that the cookie may outlast it.
    Renewable(Box<StoredToken>),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SignInError {
    #[error("this aggregator does not know the token")]
    UnknownToken,
    #[error("{}", REVOKED)]
    Revoked,
    #[error("{}", .0.message)]
    Expired(Refusal),
    #[error("a collector's token reads nothing; make one with `adsum token create --role reader`")]
    Collector,
    #[error("the link has been used, or has expired; `adsum console` prints a new one")]
    SpentLink,
    #[error("the link is cut short or mistyped; copy all of it, or get a new one from `adsum console`")]
    MistypedLink,
}

/// A link's code ends in a check of the rest. Nothing is kept of a spent one, so only that tells it from a mistyped one.
fn with_check(random: &str) -> String {
    format!("{random}{}", hex(&secrets::hash(random)[..4]))
}

fn why_no_link(code: &str) -> SignInError {
    let is_whole = code.get(..2 * SECRET_BYTES).is_some_and(|random| with_check(random) == code);
    if is_whole { SignInError::SpentLink } else { SignInError::MistypedLink }
}

/// The token that a secret of this form stands in for, revoked or not. What is opened with it ends with the sign-in.
pub(super) fn token_behind(view: &View, oidc: &Oidc, secret: &str, form: Form, now: Timestamp) -> Option<StoredToken> {
    let sign_in = view.sign_in(&secrets::hash(secret)).filter(|it| it.form == form && now < it.expires)?;
    let ends = |token| Some(SignInEnds { own: sign_in.ended.clone(), token, expires: sign_in.expires });
    if let Some(claims) = &sign_in.claims {
        let token = oidc.admit(sign_in.hash, claims, &sign_in.ended, now).ok()?;
        return Some(StoredToken { sign_in: ends(None), ..token });
    }
    let token = view.token(&sign_in.token_hash).filter(|it| it.token.id == sign_in.token_id)?;
    Some(StoredToken { ended: sign_in.ended.clone(), sign_in: ends(Some(token.ended.clone())), ..token.clone() })
}

/// One of our own is looked up again, since it may have been revoked while it waited for the writer.
fn admitted(view: &View, token: &StoredToken, now: Timestamp) -> Result<StoredToken, SignInError> {
    let current = if token.claims.is_some() { Some(token) } else { view.token(&token.hash) };
    let mut token = current.ok_or(SignInError::UnknownToken)?.clone();
    if token.token.revoked_at.is_some() {
        return Err(SignInError::Revoked);
    }
    if token.has_expired(now) {
        return Err(SignInError::Expired(token.why_ended(now)));
    }
    if token.token.act_as(Role::Reader) { Ok(token) } else { Err(SignInError::Collector) }
}

impl SignInCredential {
    fn token(&self, view: &View, oidc: &Oidc, now: Timestamp) -> Result<StoredToken, SignInError> {
        match self {
            Self::Token(token) | Self::Renewable(token) => admitted(view, token, now),
            Self::Code(code) => {
                admitted(view, &token_behind(view, oidc, code, Form::Link, now).ok_or_else(|| why_no_link(code))?, now)
            }
        }
    }
}

fn issue(
    view: &View,
    token: StoredToken,
    form: Form,
    is_renewable: bool,
    now: Timestamp,
) -> (Vec<Change>, IssuedSignIn) {
    let random = secrets::random_hex::<SECRET_BYTES>();
    let secret = if form == Form::Link { with_check(&random) } else { random };
    let new = SignIn::new(secrets::hash(&secret), token.hash, form, now);
    let expires = token.expires().filter(|_| !is_renewable).map_or(new.expires, |own| own.min(new.expires));
    let new = SignIn { token_id: token.token.id.clone(), claims: token.claims.clone(), expires, ..new };
    let siblings: Vec<&SignIn> = view.sign_ins().filter(|it| it.token_hash == token.hash && it.form == form).collect();
    let oldest = siblings.iter().min_by_key(|it| it.expires).filter(|_| siblings.len() >= MAX_PER_TOKEN);
    let changes = oldest.map(|it| Change::SignInDeleted(it.hash)).into_iter().chain([Change::SignIn(new.into())]);
    (changes.collect(), IssuedSignIn { secret, expires, token })
}

/// The console's address, with a code in the part that a browser never sends.
pub(crate) fn link(base: &str, code: &str) -> String {
    format!("{}/#sign-in={code}", base.trim_end_matches('/'))
}

fn deletions(view: &View, hashes: impl IntoIterator<Item = TokenHash>) -> Vec<Change> {
    hashes.into_iter().filter(|hash| view.sign_in(hash).is_some()).map(Change::SignInDeleted).collect()
}

impl Auth {
    pub(crate) async fn issue_link(&self, token: StoredToken) -> Issuance {
        let decide = move |view: &View, now| Ok(issue(view, admitted(view, &token, now)?, Form::Link, false, now));
        self.writer.attempt(Isolation::Exclusive, decide).await
    }

    /// The cookies that the browser had are given up, so that it is never signed in as two.
    pub(crate) async fn issue_cookie(&self, credential: SignInCredential, earlier: Vec<TokenHash>) -> Issuance {
        // Anyone may ask, so a wrong guess must not take a turn at the writer.
        if let Err(refused) = credential.token(&self.shared.read(), &self.oidc, self.shared.now()) {
            return Ok(Err(refused));
        }
        let oidc = self.oidc.clone();
        let decide = move |view: &View, now| {
            let is_renewable = matches!(credential, SignInCredential::Renewable(_));
            let (mut changes, issued) =
                issue(view, credential.token(view, &oidc, now)?, Form::Cookie, is_renewable, now);
            let spent = if let SignInCredential::Code(code) = &credential { Some(secrets::hash(code)) } else { None };
            changes.extend(deletions(view, earlier.into_iter().chain(spent)));
            Ok((changes, issued))
        };
        self.writer.attempt(Isolation::Exclusive, decide).await
    }

    /// The sign-in through an issuer that one of a browser's cookies is, even if the issuer's token has expired.
    pub(crate) fn renewable(&self, cookies: &[TokenHash]) -> Option<SignIn> {
        let view = self.shared.read();
        let mut sign_ins = cookies.iter().filter_map(|hash| view.sign_in(hash));
        sign_ins.find(|it| it.form == Form::Cookie && it.claims.is_some() && self.now() < it.expires).cloned()
    }

    /// Gives a sign-in the claims of its bearer's next token. It fails if the browser has signed out meanwhile.
    pub(crate) async fn renew(&self, sign_in: TokenHash, token: &StoredToken) -> Result<bool, Unavailable> {
        let bearer = token.hash;
        let claims = token.claims.clone();
        let decide = move |view: &View, _| match view.sign_in(&sign_in).filter(|it| it.token_hash == bearer) {
            Some(before) => (vec![Change::SignIn(SignIn { claims, ..before.clone() }.into())], true),
            None => (Vec::new(), false),
        };
        self.writer.submit(Isolation::Exclusive, decide).await
    }

    /// Returns the ticket's secret, or nothing if the token has too many.
    pub(crate) async fn issue_ticket(&self, token: TokenHash, purpose: Digest) -> Result<Option<String>, Unavailable> {
        let decide = move |view: &View, now| {
            let tickets = view.sign_ins().filter(|it| it.token_hash == token && matches!(it.form, Form::Ticket(_)));
            if tickets.filter(|it| now < it.expires).count() >= MAX_TICKETS_PER_TOKEN {
                return (Vec::new(), None);
            }
            let secret = secrets::random_hex::<SECRET_BYTES>();
            let ticket = SignIn::new(secrets::hash(&secret), token, Form::Ticket(purpose), now);
            (vec![Change::SignIn(ticket.into())], Some(secret))
        };
        self.writer.submit(Isolation::Exclusive, decide).await
    }

    pub(crate) async fn sign_out(&self, hashes: Vec<TokenHash>) -> Result<(), Unavailable> {
        if hashes.iter().all(|hash| self.shared.read().sign_in(hash).is_none()) {
            return Ok(());
        }
        self.writer.commit(Isolation::Exclusive, |view, _| deletions(view, hashes)).await
    }

    /// Ends what was opened with the tokens and sign-ins that have expired, even while the store takes no writes.
    pub(crate) async fn expire_credentials(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            let now = self.shared.now();
            self.shared.read().tokens().filter(|it| it.has_expired(now)).for_each(|it| it.ended.cancel());
            self.shared.read().sign_ins().for_each(|it| self.oidc.follow_renewal(it, now));
            let expired: Vec<_> = self.shared.read().sign_ins().filter(|it| it.expires <= now).cloned().collect();
            expired.iter().for_each(|it| it.ended.cancel());
            // The writer reports a failure, and the next sweep tries again.
            let _ = self.sign_out(expired.iter().map(|it| it.hash).collect()).await;
        }
    }
}
