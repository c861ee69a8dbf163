//! Workloads against locations or environments.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::{IntoParams, ToSchema};

use super::{CauseDetail, Unseen};
use crate::names::{Kind, LocationName};
use crate::serde_support::is_default;
use crate::text::Text;
use crate::time::Timestamp;
use crate::verdict::State;

/// The column of the locations that are in no environment.
pub const NO_ENVIRONMENT: &str = "(none)";

/// What the columns are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    /// Locations.
    #[default]
    Location,
    /// Environments.
    #[serde(alias = "env")]
    Environment,
}

/// What a matrix is narrowed to, beyond the usual filter.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MatrixQuery {
    /// What the columns are.
    #[serde(default)]
    #[param(inline, required = false)]
    pub by: Axis,
    /// Only where a workload is in one of these states, or `missing`, separated by commas.
    pub state: Option<String>,
    /// Only where this image runs or is wanted: `NAME`, `NAME:TAG` or `NAME@sha256:DIGEST`.
    pub image: Option<String>,
    /// Only workloads with drift.
    pub drift: Option<bool>,
    /// The fleet as it was known at this time, in RFC 3339, and not as it is.
    #[param(value_type = Option<String>, format = DateTime)]
    pub at: Option<Timestamp>,
    /// The most workload names in the page: 100 unless given, and at most 1,000.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

/// A record's state, or `missing` for a workload that is expected and was not reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Text", into = "&'static str")]
#[expect(missing_docs, reason = "the names say it")]
pub enum StateOrMissing {
    Of(State),
    Missing,
}

crate::serde_support::string_schema!(
    StateOrMissing,
    "A record's state, or `missing` for a workload that is expected and was not reported."
);

#[expect(missing_docs, reason = "the names say it")]
impl StateOrMissing {
    /// Every one, the worst first. What cannot be seen comes before all that is fine.
    pub const BY_URGENCY: [Self; 10] = [
        Self::Of(State::Down),
        Self::Of(State::Failed),
        Self::Of(State::Degraded),
        Self::Missing,
        Self::Of(State::Unknown),
        Self::Of(State::Paused),
        Self::Of(State::Deploying),
        Self::Of(State::Suspended),
        Self::Of(State::Idle),
        Self::Of(State::Ready),
    ];

    /// Its position in [`Self::BY_URGENCY`].
    pub fn urgency(self) -> usize {
        Self::BY_URGENCY.iter().position(|other| *other == self).unwrap_or_default()
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Of(state) => state.as_str(),
            Self::Missing => "missing",
        }
    }

    pub fn named(word: &str) -> Option<Self> {
        Self::BY_URGENCY.into_iter().find(|state| state.as_str() == word)
    }
}

impl From<Text> for StateOrMissing {
    fn from(word: Text) -> Self {
        Self::named(&word).unwrap_or(Self::Of(State::Unknown))
    }
}

impl From<StateOrMissing> for &'static str {
    fn from(state: StateOrMissing) -> Self {
        state.as_str()
    }
}

/// How a location differs from those that should match it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DriftKind {
    /// It wants an older version than most of its environment does.
    Behind,
    /// It wants a newer one.
    Ahead,
    /// One tag has another digest here than elsewhere.
    Digest,
    /// Its template was edited, and its version kept its label.
    Edited,
    /// One from a newer release.
    #[serde(other)]
    Other,
}

/// Locations that have drifted in the same way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    /// How.
    pub kind: DriftKind,
    /// The same in words.
    pub message: String,
    /// Which.
    pub locations: Vec<LocationName>,
}

/// One workload in one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MatrixCell {
    /// Its state; in an environment, the worst, which may be another version's. The row's `groups` say whose.
    pub state: StateOrMissing,
    /// The wanted version; in an environment, the most common. While `unknown` it is the last one seen.
    #[schema(value_type = String)]
    pub version: Text,
    /// What to call that version, if another in the row has the same label.
    #[serde(rename = "displayName", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub display_name: Option<Text>,
    /// Other versions that have pods, or that are wanted elsewhere in the environment.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(value_type = Vec<String>)]
    pub others: Vec<Text>,
    /// Only in an environment: its locations, by state.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(value_type = BTreeMap<String, u32>)]
    pub states: BTreeMap<StateOrMissing, u32>,
    /// Only with `image`: the images that fit.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(value_type = Vec<String>)]
    pub images: Vec<Text>,
    /// The drift that concerns it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub drift: Vec<DriftKind>,
    /// Only if it is `unknown` somewhere for want of a proof: the oldest proof.
    #[serde(rename = "confirmedAt", skip_serializing_if = "Option::is_none")]
    pub confirmed_at: Option<Timestamp>,
}

/// The locations of an environment that want one version of a workload, and are in one state.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MatrixGroup {
    /// The version's label, with whatever tells it from another of that label. Empty where it is missing.
    #[schema(value_type = String)]
    pub version: Text,
    /// The state.
    pub state: StateOrMissing,
    /// How many locations.
    pub count: u32,
    /// The drift that concerns them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub drift: Vec<DriftKind>,
    /// Only if they are `unknown` for want of a proof: the oldest proof.
    pub confirmed_at: Option<Timestamp>,
}

/// One workload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MatrixRow {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub workload: String,
    /// Its kind; empty if no location has reported it.
    pub workload_kind: Kind,
    /// By column. A column has none if the workload is not known to be there, or does not pass the filters.
    #[schema(value_type = BTreeMap<String, MatrixCell>)]
    pub cells: BTreeMap<Text, MatrixCell>,
    /// For each environment whose locations differ in version or state: which version is in which, the worst first.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(value_type = BTreeMap<String, Vec<MatrixGroup>>)]
    pub groups: BTreeMap<Text, Vec<MatrixGroup>>,
    /// By column: how many locations have no record of it and cannot be seen, so may run it all the same.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(value_type = BTreeMap<String, u32>)]
    pub unseen: BTreeMap<Text, u32>,
    /// Only with `state`: what its locations say that are neither at rest nor unseen, the most common first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub causes: Vec<CauseDetail>,
    /// Where it differs.
    pub drift: Vec<Drift>,
}

/// A location or an environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MatrixColumn {
    /// Its name.
    pub name: String,
    /// How many locations it has.
    pub locations: u32,
    /// How many of them cannot be seen, in whole or in part.
    pub unseen: u32,
}

/// The columns to draw when cells are filtered: those that have a cell, and then those that cannot be seen and so may.
pub fn narrow_columns(columns: Vec<MatrixColumn>, has_cell: impl Fn(&str) -> bool) -> Vec<MatrixColumn> {
    let (mut shown, others): (Vec<_>, Vec<_>) = columns.into_iter().partition(|it| has_cell(&it.name));
    shown.extend(others.into_iter().filter(|it| it.unseen > 0));
    shown
}

/// A page of the matrix.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Matrix {
    /// What the columns are.
    pub by: Axis,
    /// By name, with locations that never connected last. They are the same on every page.
    pub columns: Vec<MatrixColumn>,
    /// The rows, by namespace, name and kind.
    pub items: Vec<MatrixRow>,
    /// The time that this is as of: `at`, or else the aggregator's.
    pub time: Timestamp,
    /// Pass this as `after` for the next page. A page that has it may be short, or empty.
    pub next: Option<String>,
    /// Locations whose records may be missing or out of date.
    pub unseen: Vec<Unseen>,
}
