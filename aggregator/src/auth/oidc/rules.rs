//! From proven claims to grants.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{Identity, Token};
use adsum_model::{Grant, Role, Timestamp, excerpt, first_few, hex, scrub};
use axum::http::HeaderName;
use wildmatch::WildMatch;

use super::OidcError;
use super::client::Registration;
use super::keys::Keys;
use crate::secrets;
use crate::state::{Claims, StoredToken};

/// A token that was made a moment ago, by a clock that is ahead, is let in. One that has expired never is.
const CLOCK_LEEWAY: Duration = Duration::from_secs(60);
const USUAL_NAMES: [&str; 3] = ["email", "preferred_username", "sub"];

pub(crate) struct Issuer {
    pub(super) url: String,
    pub(super) audiences: Vec<String>,
    pub(super) name_claim: Option<String>,
    pub(super) header: Option<HeaderName>,
    pub(super) keys: Arc<Keys>,
    pub(super) rules: Vec<Rule>,
    /// Present if people can sign in there.
    pub(super) client: Option<Registration>,
}

pub(super) struct Rule {
    /// Each claim must have a value that fits one of its patterns.
    pub(super) claims: Vec<(String, Vec<WildMatch>)>,
    pub(super) grant: Grant,
}

impl Rule {
    fn fits(&self, claims: &Claims) -> bool {
        let has = |(name, patterns): &(String, Vec<WildMatch>)| {
            claims.values(name).iter().any(|value| patterns.iter().any(|pattern| pattern.matches(value)))
        };
        self.claims.iter().all(has)
    }
}

/// One grant that reaches just what two do, if there is one.
fn sum(first: &Grant, second: &Grant) -> Option<Grant> {
    fn same<T: Ord>(one: &[T], other: &[T]) -> bool {
        BTreeSet::from_iter(one) == BTreeSet::from_iter(other)
    }
    fn both<T: Clone + Ord>(one: &[T], other: &[T]) -> Vec<T> {
        BTreeSet::from_iter(one.iter().chain(other)).into_iter().cloned().collect()
    }
    if first.contains(second) {
        Some(first.clone())
    } else if second.contains(first) {
        Some(second.clone())
    } else if same(&first.locations, &second.locations) {
        Some(Grant { namespaces: both(&first.namespaces, &second.namespaces), ..first.clone() })
    } else if same(&first.namespaces, &second.namespaces) {
        Some(Grant { locations: both(&first.locations, &second.locations), ..first.clone() })
    } else {
        None
    }
}

/// Adds a grant to others of its role, joining those that can be written as one.
fn add(mut grants: Vec<Grant>, mut new: Grant) -> Vec<Grant> {
    while let Some((position, joined)) = grants.iter().enumerate().find_map(|(at, it)| Some((at, sum(it, &new)?))) {
        grants.remove(position);
        new = joined;
    }
    grants.push(new);
    grants
}

/// Where each role holds, from the lowest. What a higher role covers is left out.
fn grants(given: &[&Grant]) -> Vec<Grant> {
    let reach = |role| {
        let enough = given.iter().filter(|it| it.role >= role);
        enough.map(|it| Grant { role, ..(*it).clone() }).fold(Vec::new(), add)
    };
    let each = Vec::from_iter(Role::READING.into_iter().flat_map(reach));
    let own = each.iter().filter(|it| !each.iter().any(|higher| higher.role > it.role && higher.contains(it)));
    given.iter().copied().find(|it| it.role == Role::Collector).into_iter().chain(own).cloned().collect()
}

impl Issuer {
    fn given_to(&self, claims: &Claims) -> Vec<&Grant> {
        self.rules.iter().filter(|rule| rule.fits(claims)).map(|rule| &rule.grant).collect()
    }

    pub(super) fn judge(&self, claims: &Claims, now: Timestamp) -> Result<StoredToken, OidcError> {
        let lacks = |name: &str| OidcError::Claim(name.into());
        let expires = claims.time("exp").ok_or_else(|| lacks("exp"))?;
        if expires <= now {
            return Err(OidcError::Expired(expires));
        }
        let begins = claims.has("nbf").then(|| claims.time("nbf").ok_or_else(|| lacks("nbf"))).transpose()?;
        if let Some(begins) = begins.filter(|begins| *begins > now + CLOCK_LEEWAY) {
            return Err(OidcError::Early(begins));
        }
        let audiences = claims.values("aud");
        if audiences.is_empty() {
            return Err(lacks("aud"));
        } else if !audiences.iter().any(|it| self.audiences.contains(it)) {
            return Err(OidcError::Audience(excerpt(&first_few(audiences))));
        }
        let subject = claims.text("sub").ok_or_else(|| lacks("sub"))?;
        let name = self.name_claim.iter().map(String::as_str).chain(USUAL_NAMES).find_map(|it| claims.text(it));
        let name = String::from(scrub(&name.unwrap_or_default()));

        let grants = grants(&self.given_to(claims));
        let Some(grant) = grants.first().cloned() else {
            return Err(OidcError::NoRule { name, claims: scrub(&self.describe_claims(claims)) });
        };
        // Caps and the audit log go by the person, who has a new token every few minutes.
        let hash = secrets::hash(&format!("{}\n{subject}", self.url));
        let mut stored = StoredToken::new(hash, grant, &name, claims.time("iat").unwrap_or(now));
        stored.token.id = hex(&hash[..Token::ID_LENGTH / 2]);
        let subject = scrub(&subject).into();
        stored.token.identity = Some(Identity { issuer: self.url.clone(), subject, expires, grants });
        Ok(StoredToken { claims: Some(claims.clone()), ..stored })
    }

    /// The token's own values of the claims that rules look at, which is what an admin needs to write one.
    fn describe_claims(&self, claims: &Claims) -> String {
        let names = BTreeSet::from_iter(self.rules.iter().flat_map(|rule| &rule.claims).map(|(name, _)| name));
        let (lacks, has): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| claims.values(name).is_empty());
        let has = has.into_iter().map(|name| format!("{name} [{}]", first_few(claims.values(name))));
        Vec::from_iter(has.chain((!lacks.is_empty()).then(|| format!("no {}", first_few(lacks))))).join("; ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each grant is `ROLE LOCATIONS NAMESPACES`, with `*` for no limit.
    fn added_up(written: &str) -> String {
        let names = |list: &str| Vec::from_iter(list.split(',').filter(|it| *it != "*").map(String::from));
        let read = |text: &str| {
            let [role, locations, namespaces] = Vec::from_iter(text.split(' '))[..] else { panic!("{text}") };
            let locations = names(locations).iter().map(|it| it.parse().unwrap()).collect();
            Grant { role: role.parse().unwrap(), locations, namespaces: names(namespaces) }
        };
        let list = |names: String| if names.is_empty() { "*".to_owned() } else { names.replace(' ', "") };
        let write = |it: Grant| {
            format!("{} {} {}", it.role.as_str(), list(first_few(it.locations)), list(first_few(it.namespaces)))
        };
        let given = Vec::from_iter(written.split("; ").map(read));
        Vec::from_iter(grants(&Vec::from_iter(&given)).into_iter().map(write)).join("; ")
    }

    #[test]
    fn rules_add_up_and_never_to_more_than_they_give() {
        for (given, expected) in [
            ("reader * shop; reader * bank", "reader * bank,shop"),
            ("reader oslo shop; reader rome shop", "reader oslo,rome shop"),
            ("reader oslo shop; reader * *", "reader * *"),
            ("reader * *; reader * shop", "reader * *"),
            ("reader oslo shop; reader rome bank", "reader oslo shop; reader rome bank"),
            ("reader oslo *; reader * bank", "reader oslo *; reader * bank"),
            ("reader oslo shop; reader rome bank; reader * *", "reader * *"),
            ("reader * *; logs * shop", "reader * *; logs * shop"),
            ("reader * *; operator * shop", "reader * *; operator * shop"),
            ("reader * shop; admin * *", "admin * *"),
            ("operator * shop; admin * bank", "operator * bank,shop; admin * bank"),
            ("reader oslo shop; operator rome bank", "reader oslo shop; operator rome bank"),
            ("operator rome bank; reader oslo shop", "reader oslo shop; operator rome bank"),
            ("collector oslo *; collector rome *; reader * shop", "collector oslo *; reader * shop"),
        ] {
            assert_eq!(added_up(given), expected, "{given}");
        }
    }
}
