//! How the fleet is meant to be: its environments, and which workloads are expected where.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::{LocationName, Selector, Text, WorkloadRef};
use serde::{Deserialize, Serialize};

use super::location::Location;

/// This is a stored format: a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FleetConfig {
    pub(crate) environments: BTreeMap<Text, StoredEnvironment>,
    pub(crate) expectations: Vec<Expectation>,
    /// The names that the fleet file keeps off the roster.
    pub(crate) retired: BTreeSet<LocationName>,
    /// The location that each name or URL stands for, where a GitOps tool delivers to another cluster.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) destinations: BTreeMap<Text, LocationName>,
    /// A fleet file has been in force.
    pub(crate) from_file: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredEnvironment {
    pub(crate) selector: Selector,
    /// The fleet file defines it.
    pub(crate) declared: bool,
}

/// Workloads, and where they must run. Whatever is given narrows that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Expectation {
    /// Each has its namespace.
    pub(crate) workloads: Vec<WorkloadRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) env: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) selector: Option<Selector>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) locations: Option<BTreeSet<LocationName>>,
}

impl FleetConfig {
    pub(crate) fn declares_anything(&self) -> bool {
        !(self.expectations.is_empty() && self.retired.is_empty() && self.destinations.is_empty())
            || self.environments.values().any(|it| it.declared)
    }

    pub(crate) fn without_expectations(&self) -> Self {
        Self { expectations: Vec::new(), ..self.clone() }
    }

    /// The names of the environments that select a location.
    pub(crate) fn environments_of<'a>(&'a self, location: &'a Location) -> impl Iterator<Item = &'a Text> {
        self.environments.iter().filter(|(_, it)| location.matches(&it.selector)).map(|(name, _)| name)
    }

    pub(crate) fn applies(&self, expectation: &Expectation, location: &Location) -> bool {
        let env = expectation.env.as_ref().and_then(|name| self.environments.get(name));
        expectation.locations.as_ref().is_none_or(|names| names.contains(&location.name))
            && env.map(|it| &it.selector).into_iter().chain(&expectation.selector).all(|it| location.matches(it))
    }
}
