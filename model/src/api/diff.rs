//! What changed in a workload's pod template, and what differs between two places.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::Unseen;
use crate::names::LocationName;
use crate::template::TemplateChange;
use crate::time::Timestamp;

/// The answer of `/v1/diff`.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    /// The workload, with its namespace where that is known.
    pub workload: String,
    /// The wanted version against the one before, in each location. It is empty with `between`.
    pub changes: Vec<ChangeGroup>,
    /// Only with `between`.
    pub comparison: Option<Comparison>,
    /// Locations of which this may not be telling the truth. Their last reports are used.
    pub unseen: Vec<Unseen>,
    /// Near names, if the workload has no record.
    pub suggestions: Vec<String>,
    /// The aggregator's time.
    pub time: Timestamp,
}

/// Locations in which the same fields changed in the same way.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangeGroup {
    /// Where.
    pub locations: Vec<LocationName>,
    /// The label of the wanted version.
    pub version: String,
    /// The change in one line, or why it is not known.
    pub summary: String,
    /// When it was first made: as Kubernetes recorded it, or else as adsum learnt of it.
    pub time: Option<Timestamp>,
    /// Absent if it is not known. Its times are those of the first location.
    pub change: Option<TemplateChange>,
    /// The changes before it, back to the last version that worked: at most three, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<TemplateChange>,
}

/// The wanted templates of two locations or environments.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// The two, in the order in which they were named.
    pub sides: Vec<ComparedSide>,
    /// The fields that differ. Nothing is compared if a side has no location.
    pub differences: Vec<FieldDifference>,
    /// The fields whose hidden values may or may not be the same.
    pub not_compared: Vec<String>,
    /// Why that is, if there are any.
    pub why_not_compared: Option<String>,
}

/// A location or an environment.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComparedSide {
    /// Its name.
    pub name: String,
    /// Its locations whose templates were compared.
    pub locations: Vec<LocationName>,
    /// Those that have the workload, and reported no template: their collector is too old, or the kind has none.
    pub without_template: Vec<LocationName>,
}

/// One field that differs.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FieldDifference {
    /// Its name, with its container's if there are several. `version` and `replicas` are compared too.
    pub field: String,
    /// For each side, the values that it has, the most common first.
    pub values: Vec<Vec<FieldValue>>,
}

/// A value, and where a field has it.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FieldValue {
    /// Absent if the field is not set. Hidden values read `(hidden)`, with a number if they could be told apart.
    pub value: Option<String>,
    /// Where.
    pub locations: Vec<LocationName>,
    /// The field manager, if the field was edited by hand in any of them.
    pub edited_by: Option<String>,
}
