//! How the fleet is laid out: labels, environments, the fleet file, and the roster for other tools.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Unseen;
use crate::labels::Labels;
use crate::names::LocationName;
use crate::time::Timestamp;

/// A change to a location's labels. Those that it does not name stay.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Relabelling {
    /// Labels to add or replace.
    pub set: Labels,
    /// Keys to take off.
    pub remove: Vec<String>,
}

/// What retiring a location removed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Retirement {
    /// The location.
    pub name: LocationName,
    /// How many records it had.
    pub records: usize,
    /// How many tokens were revoked.
    pub tokens: usize,
}

/// What an environment is to select.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEnvironment {
    /// A label selector as a string, or Ctrlplane's JSON conditions.
    pub selector: Value,
}

/// A named selector.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Environment {
    /// Its name.
    pub name: String,
    /// Its selector; JSON conditions as their text. Empty for a token that is limited to some locations.
    pub selector: String,
    /// The fleet file defines it.
    pub declared: bool,
    /// The locations that it selects now.
    pub locations: Vec<LocationName>,
}

/// The environments.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct EnvironmentList {
    /// Every one, by name.
    pub items: Vec<Environment>,
    /// Locations that cannot be seen.
    pub unseen: Vec<Unseen>,
}

/// A workload that the fleet file expects in a location that has not reported it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MissingWorkload {
    /// The location.
    pub location: LocationName,
    /// `NAMESPACE/NAME`, or `NAMESPACE/KIND:NAME`.
    pub workload: String,
}

/// The fleet as a fleet file would declare it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FleetExport {
    /// The file's text.
    pub yaml: String,
}

/// A location, as a Ctrlplane resource.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CtrlplaneResource {
    /// The location's name.
    pub identifier: LocationName,
    /// The same.
    pub name: LocationName,
    /// Always `kubernetes-cluster`.
    pub kind: String,
    /// The name of this schema.
    pub version: String,
    /// When it joined the roster.
    pub created_at: Timestamp,
    /// Always empty.
    pub config: BTreeMap<String, String>,
    /// Its labels, and `adsum/freshness`.
    pub metadata: BTreeMap<String, String>,
}

/// The body that Ctrlplane takes for a provider's whole set of resources.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CtrlplaneResourceSet {
    /// Every location on the roster, seen or not.
    pub resources: Vec<CtrlplaneResource>,
}
