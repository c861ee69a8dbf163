//! A silence as it is stored.

use std::collections::BTreeSet;

use adsum_model::{LocationName, Selector, Text, Timestamp, WorkloadRef};
use serde::{Deserialize, Serialize};

use crate::state::{FleetConfig, Location};

/// It covers the locations that match all it gives. This is a stored format: a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredSilence {
    pub(crate) id: Text,
    /// It always has its namespace. Without a workload, all alerts of the locations are silenced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) workload: Option<WorkloadRef>,
    /// All if empty. A token with limits makes only silences that name its locations here.
    pub(crate) locations: BTreeSet<LocationName>,
    pub(crate) selector: Option<Selector>,
    pub(crate) env: Option<Text>,
    pub(crate) created: Timestamp,
    pub(crate) until: Timestamp,
    pub(crate) by: Text,
    pub(crate) comment: Text,
}

impl StoredSilence {
    pub(crate) fn covers(&self, config: &FleetConfig, location: &Location) -> bool {
        let is_in = |env: &Text| config.environments.get(env).is_some_and(|it| location.matches(&it.selector));
        (self.locations.is_empty() || self.locations.contains(&location.name))
            && self.selector.as_ref().is_none_or(|selector| location.matches(selector))
            && self.env.as_ref().is_none_or(is_in)
    }
}
