//! What an admin changes by hand: labels, environments, and who is on the roster.

use std::time::Duration;

use adsum_model::api::{IssuedToken, Relabelling, Retirement, TransitionDetail, TransitionEvent};
use adsum_model::labels::InvalidLabel;
use adsum_model::spelling::{nearest, suggesting};
use adsum_model::{Access, Grant, Labels, LocationName, Role, Selector, Text, Timestamp};

use super::MAX_ENVIRONMENTS;
use crate::auth::tokens;
use crate::selection::locations_near;
use crate::state::{Change, FleetConfig, Location, StoredEnvironment, StoredToken, View};

/// Why the fleet was not changed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FleetError {
    #[error(
        "{0} already has a token or a collector; give another cluster another name, or pass --rotate for a new token"
    )]
    Claimed(LocationName),
    #[error("there is no location {0}{hint}", hint = suggesting(.1).unwrap_or("; `adsum locations` lists them".into()))]
    NoLocation(LocationName, Vec<String>),
    #[error("there is no environment {0}{hint}", hint = suggesting(.1).unwrap_or("; `adsum env list` shows them".into()))]
    NoEnvironment(Text, Vec<String>),
    #[error("the fleet file declares {0}; change it there")]
    Declared(String),
    #[error(transparent)]
    Label(#[from] InvalidLabel),
    #[error("there can be {MAX_ENVIRONMENTS} environments; delete one first")]
    TooManyEnvironments,
}

impl FleetError {
    /// It suggests only what the token may see.
    pub(crate) fn no_location(view: &View, access: &Access, name: &LocationName) -> Self {
        Self::NoLocation(name.clone(), locations_near(view, access, name.as_str()))
    }
}

pub(crate) type Decision<T> = Result<(Vec<Change>, T), FleetError>;

/// A location with other labels. One that the fleet file declares can only be given those that it has.
fn relabelled(location: &Location, change: &Relabelling) -> Result<Change, FleetError> {
    let mut changed = location.clone();
    change.remove.iter().for_each(|key| changed.labels.remove(key));
    change.set.iter().try_for_each(|(key, value)| changed.labels.set(key, value))?;
    if location.declared && changed.labels != location.labels {
        return Err(FleetError::Declared(format!("the labels of {}", location.name)));
    }
    Ok(Change::Location(changed.into()))
}

pub(crate) fn relabel(view: &View, name: &LocationName, change: &Relabelling) -> Decision<()> {
    let location = view.location(name).ok_or_else(|| FleetError::NoLocation(name.clone(), Vec::new()))?;
    Ok((vec![relabelled(location, change)?], ()))
}

pub(crate) fn retire(view: &View, name: &LocationName, now: Timestamp) -> Decision<Retirement> {
    if view.location(name).ok_or_else(|| FleetError::NoLocation(name.clone(), Vec::new()))?.declared {
        let what = format!("{name}, and would bring it back. Give it `retired: true`, or remove it");
        return Err(FleetError::Declared(what));
    }
    let revoked: Vec<Change> = tokens_of(view, name).map(|token| Change::Token(token.revoked(now).into())).collect();
    let retirement = Retirement { name: name.clone(), records: view.entries(name).len(), tokens: revoked.len() };
    Ok((revoked.into_iter().chain(removal(view, name, now)).collect(), retirement))
}

/// The tokens, of any role, that reach this location and no other. They must not reach a later one of its name.
pub(super) fn tokens_of<'a>(view: &'a View, name: &'a LocationName) -> impl Iterator<Item = &'a StoredToken> {
    view.tokens()
        .filter(move |it| it.token.revoked_at.is_none() && it.token.grant.locations == std::slice::from_ref(name))
}

pub(super) fn removal(view: &View, name: &LocationName, now: Timestamp) -> Vec<Change> {
    let retired = TransitionDetail::of_location(TransitionEvent::Retired, "");
    let syncs = view.syncs_in(name).map(|sync| Change::deleting(sync));
    let snapshot = view.location(name).map(|location| Change::snapshot(location, view.entries(name), now));
    syncs
        .chain(snapshot)
        .chain([Change::LocationRetired(name.clone()), Change::transition(name, None, now, retired)])
        .collect()
}

/// Defines an environment or, with no selector, deletes it. Returns the selector that it has, or had.
pub(crate) fn define(view: &View, name: &Text, selector: Option<Selector>) -> Decision<Selector> {
    let mut config: FleetConfig = view.fleet_config().clone();
    let before = config.environments.remove(name);
    if before.as_ref().is_some_and(|before| before.declared) {
        return Err(FleetError::Declared(format!("the environment {name}")));
    }
    if let Some(selector) = selector.clone() {
        if config.environments.len() >= MAX_ENVIRONMENTS {
            return Err(FleetError::TooManyEnvironments);
        }
        config.environments.insert(name.clone(), StoredEnvironment { selector, declared: false });
    }
    let unknown = || FleetError::NoEnvironment(name.clone(), nearest(name, config.environments.keys()));
    let selector = selector.or(before.map(|it| it.selector)).ok_or_else(unknown)?;
    Ok((vec![Change::FleetConfig(config.into())], selector))
}

/// Makes everything that a fleet file declared as if an admin had made it.
pub(crate) fn undeclare_all(view: &View) -> Vec<Change> {
    let mut environments = view.fleet_config().environments.clone();
    environments.values_mut().for_each(|it| it.declared = false);
    let config = FleetConfig { environments, ..FleetConfig::default() };
    let locations = view.locations().filter(|it| it.declared).map(|it| undeclared(it));
    let tokens =
        view.tokens().filter(|it| it.token.declared).map(|it| Change::Token(it.clone().declared(false).into()));
    locations.chain(tokens).chain([Change::FleetConfig(config.into())]).collect()
}

pub(super) fn undeclared(location: &Location) -> Change {
    let mut location = location.clone();
    location.declared = false;
    Change::Location(location.into())
}

/// Refuses a name that is in use, since two clusters under one name would overwrite each other's records.
pub(crate) fn check_unclaimed(view: &View, name: &LocationName) -> Result<(), FleetError> {
    let has_token = tokens_of(view, name).any(|it| it.token.grant.role == Role::Collector);
    let is_claimed = has_token || view.location(name).is_some_and(|location| location.links > 0);
    if is_claimed { Err(FleetError::Claimed(name.clone())) } else { Ok(()) }
}

/// A collector's token also puts its location on the roster, so that one which never reports is seen to be missing.
pub(crate) fn issue_token(
    view: &View,
    grant: Grant,
    name: &str,
    labels: Labels,
    ttl: Option<Duration>,
    now: Timestamp,
) -> Decision<IssuedToken> {
    let mut changes = Vec::new();
    if let Some(name) = grant.locations.first().filter(|_| grant.role == Role::Collector) {
        if view.fleet_config().retired.contains(name) {
            return Err(FleetError::Declared(format!("{name} retired")));
        }
        changes.push(relabelled(&view.location_or_new(name, now), &Relabelling { set: labels, remove: Vec::new() })?);
    }
    let (stored, issued) = tokens::mint(grant, name, ttl, now);
    changes.push(Change::Token(stored.into()));
    Ok((changes, issued))
}
