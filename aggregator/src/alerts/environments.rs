//! Which locations may share an alert. Receivers route by environment, so an alert that spans two pages for only one.

use std::cell::OnceCell;
use std::collections::HashMap;

use adsum_model::names::LocationName;

use crate::state::alerts::StoredAlert;
use crate::state::{Location, View};

/// Labels that name an environment, with or without a `DOMAIN/`. Many fleets have these and define no environment.
const KEYS: [&str; 3] = ["env", "environment", "stage"];

/// The defined environments that pick a location, and its labels that name one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Environment<'a> {
    defined: Vec<&'a str>,
    labelled: Vec<(&'a str, &'a str)>,
}

/// Each location's environment, worked out when the first is asked for.
pub(super) struct Environments<'a> {
    view: &'a View,
    by_location: OnceCell<HashMap<&'a LocationName, Environment<'a>>>,
}

impl<'a> Environments<'a> {
    pub(super) fn new(view: &'a View) -> Self {
        Self { view, by_location: OnceCell::new() }
    }

    /// Nothing for a location that is not on the roster.
    pub(super) fn of(&self, name: &LocationName) -> Option<&Environment<'a>> {
        let names_one = |key: &str| KEYS.contains(&key.rsplit_once('/').map_or(key, |(_, name)| name));
        let environment = |location: &'a Location| Environment {
            defined: self.view.fleet_config().environments_of(location).map(|name| name.as_str()).collect(),
            labelled: location.labels.iter().filter(|(key, _)| names_one(key)).collect(),
        };
        let all = || self.view.locations().map(|it| (&it.name, environment(it))).collect();
        self.by_location.get_or_init(all).get(name)
    }

    /// The location whose environment is the episode's: the first that has its labels, and is still affected if any is.
    pub(super) fn representative(&self, episode: &StoredAlert) -> Option<&'a Location> {
        let present = episode.members.iter().filter_map(|(name, member)| Some((self.view.location(name)?, member)));
        let first = present.min_by_key(|(it, member)| (!episode.labels_match(it), member.left.is_some(), member.since));
        first.map(|(location, _)| location.as_ref())
    }

    /// The affected locations that do not belong in an episode, as after a change of labels or of environments.
    pub(super) fn misplaced<'e>(&self, episode: &'e StoredAlert) -> Vec<&'e LocationName> {
        let Some(representative) = self.representative(episode).filter(|_| episode.members.len() > 1) else {
            return Vec::new();
        };
        // Labels that all of its locations have lost tell none of them apart.
        let labels_count = episode.labels_match(representative);
        let differs = |it: &Location| {
            self.of(&it.name) != self.of(&representative.name) || (labels_count && !episode.labels_match(it))
        };
        let names = episode.affected().map(|(name, _)| name);
        names.filter(|name| self.view.location(name).is_some_and(|it| differs(it))).collect()
    }
}
