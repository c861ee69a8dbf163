//! From proven claims to grants.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{Identity, Token};
use adsum_model::{Grant, Role, Timestamp, excerpt, first_few, hex, scrub};
use axum::http::HeaderName;
use wildmatch::WildMatch;

use super::OidcError;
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

/// A grant is some namespaces in some locations. Two that do not add up to one such leave the first as it is.
fn sum(mut first: Grant, second: Grant) -> Grant {
    fn same<T: Ord>(one: &[T], other: &[T]) -> bool {
        BTreeSet::from_iter(one) == BTreeSet::from_iter(other)
    }
    fn add<T: Ord>(to: &mut Vec<T>, more: Vec<T>) {
        *to = Vec::from_iter(BTreeSet::from_iter(to.drain(..).chain(more)));
    }
    if first.contains(&second) {
    } else if second.contains(&first) {
        return second;
    } else if same(&first.locations, &second.locations) {
        add(&mut first.namespaces, second.namespaces);
    } else if same(&first.namespaces, &second.namespaces) {
        add(&mut first.locations, second.locations);
    }
    first
}

/// Where each role holds, from the lowest. Its own rules come before those of higher roles, and one that a higher role
/// covers is left out.
fn grants(given: &[&Grant]) -> Vec<Grant> {
    let mut given = given.to_vec();
    given.sort_by_key(|it| it.role);
    let reach = |role| given.iter().filter(|it| it.role >= role).map(|it| Grant { role, ..(*it).clone() }).reduce(sum);
    let each = Vec::from_iter([Role::Reader, Role::Operator, Role::Admin].into_iter().filter_map(reach));
    let own = each.iter().filter(|it| !each.iter().any(|higher| higher.role > it.role && higher.contains(it)));
    given.iter().copied().find(|it| it.role == Role::Collector).into_iter().chain(own).cloned().collect()
}

impl Issuer {
    fn given_to(&self, claims: &Claims) -> Vec<&Grant> {
        self.rules.iter().filter(|rule| rule.fits(claims)).map(|rule| &rule.grant).collect()
    }

    /// Whether the rules that fit give more than their sum can hold.
    pub(super) fn gives_less_than_written(&self, claims: &Claims) -> bool {
        let given = self.given_to(claims);
        let sums = grants(&given);
        let holds = |part: &Grant, role| {
            sums.iter().find(|it| it.role >= role).is_some_and(|it| it.contains(&Grant { role, ..part.clone() }))
        };
        given.iter().any(|part| {
            [Role::Reader, Role::Operator, Role::Admin].into_iter().any(|role| role <= part.role && !holds(part, role))
        })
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
            ("reader oslo shop; reader rome bank", "reader oslo shop"),
            ("reader oslo *; reader * bank", "reader oslo *"),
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
