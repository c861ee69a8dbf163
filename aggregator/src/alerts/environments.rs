//! Which locations may share an alert. Receivers route by environment, so an alert that spanned two would reach the
//! people of only one.

use std::cell::OnceCell;
use std::collections::HashMap;

use adsum_model::LocationName;

use crate::state::alerts::StoredAlert;
use crate::state::{Location, View};

/// Labels that name an environment, with or without a `DOMAIN/`. Many fleets have these and define no environment.
const ENVIRONMENT_LABELS: [&str; 3] = ["env", "environment", "stage"];

/// The defined environments that select a location, and its labels that name one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EnvironmentKey<'a> {
    defined: Vec<&'a str>,
    labelled: Vec<(&'a str, &'a str)>,
}

/// Each location's environment, worked out when the first is asked for.
pub(super) struct Environments<'a> {
    view: &'a View,
    by_location: OnceCell<HashMap<&'a LocationName, EnvironmentKey<'a>>>,
}

impl<'a> Environments<'a> {
    pub(super) fn new(view: &'a View) -> Self {
        Self { view, by_location: OnceCell::new() }
    }

    /// Nothing for a location that is not on the roster.
    pub(super) fn of(&self, name: &LocationName) -> Option<&EnvironmentKey<'a>> {
        let names_one = |key: &str| ENVIRONMENT_LABELS.contains(&key.rsplit_once('/').map_or(key, |(_, name)| name));
        let environment = |location: &'a Location| EnvironmentKey {
            defined: self.view.fleet_config().environments_of(location).map(|name| name.as_str()).collect(),
            labelled: location.labels.iter().filter(|(key, _)| names_one(key)).collect(),
        };
        let all = || self.view.locations().map(|it| (&it.name, environment(it))).collect();
        self.by_location.get_or_init(all).get(name)
    }

    pub(super) fn are_same(&self, one: &Location, other: &Location) -> bool {
        self.of(&one.name) == self.of(&other.name)
    }

    /// The member whose environment counts as the alert's. One that still has the alert's labels is preferred, then
    /// one that is still affected, then the earliest.
    pub(super) fn representative(&self, alert: &StoredAlert) -> Option<&'a Location> {
        let present = alert.members.iter().filter_map(|(name, member)| Some((self.view.location(name)?, member)));
        let first = present.min_by_key(|(it, member)| (!alert.labels_match(it), member.left.is_some(), member.since));
        first.map(|(location, _)| location.as_ref())
    }

    /// The affected locations that no longer belong in an alert, as after a change of labels or of environments.
    pub(super) fn misplaced<'e>(&self, alert: &'e StoredAlert) -> Vec<&'e LocationName> {
        let Some(member) = self.representative(alert).filter(|_| alert.members.len() > 1) else { return Vec::new() };
        // If no member has the alert's labels any more, lacking them sets none apart.
        let labels_count = alert.labels_match(member);
        let differs = |it: &Location| !self.are_same(it, member) || (labels_count && !alert.labels_match(it));
        let names = alert.affected().map(|(name, _)| name);
        names.filter(|name| self.view.location(name).is_some_and(|it| differs(it))).collect()
    }
}
