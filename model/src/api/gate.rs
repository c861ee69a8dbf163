//! What the gate is asked, and what it answers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use utoipa::{IntoParams, ToSchema};

use super::{Filter, UnknownName, Unseen};
use crate::digest::Digest;
use crate::names::{Kind, LocationName};
use crate::time::Timestamp;

/// The gate's parameters. An unknown one is refused, since a misspelt condition would be no condition.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GateQuery {
    /// `NAMESPACE/NAME` or `NAMESPACE/KIND:NAME`. The namespace may be left out where only one has the name.
    /// Several are separated by commas.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[param(required = false)]
    pub workload: String,
    /// In place of `workload`: the members of this release, as `NAMESPACE/NAME`.
    pub release: Option<String>,
    /// In place of `workload`: those with this `app.kubernetes.io/part-of`.
    pub system: Option<String>,
    /// The workload's namespace.
    pub namespace: Option<String>,
    /// These locations, separated by commas. Each must have the workload.
    pub location: Option<String>,
    /// The locations that this selector picks.
    pub selector: Option<String>,
    /// The locations of this environment.
    pub env: Option<String>,
    /// Target: the template has these images, separated by commas, each with a digest or a tag other than `latest`.
    pub image: Option<String>,
    /// Target: the version's label, or its first image's tag.
    pub version: Option<String>,
    /// Target: the template has this annotation, as `KEY=VALUE`.
    pub annotation: Option<String>,
    /// Target: the release is at this version of its chart.
    pub chart_version: Option<String>,
    /// Target: the release's GitOps tool has applied this commit, or the workloads are annotated with it.
    pub commit: Option<String>,
    /// Commits that contain `commit`, separated by commas.
    pub later: Option<String>,
    /// Commits of the same repository that do not.
    pub earlier: Option<String>,
    /// Target: whatever each cluster holds when it is asked afresh.
    pub current: Option<bool>,
    /// `ready`, unless `done`: then no other version may have a pod left.
    pub until: Option<String>,
    /// How long every replica must have stayed up, such as `60s`. Unless it is given, a new replica must have been up for 15s.
    pub hold: Option<String>,
    /// How long a failure is given to heal: 20s unless given.
    pub patience: Option<String>,
    /// How long the caller has been waiting. `hold` and `patience` are counted from no earlier than that.
    pub waited: Option<String>,
    /// How long the caller will wait in all. The verdict is `unknown` if a CronJob has no run due within that.
    pub timeout: Option<String>,
    /// How many locations may be unknown, as a count or a percentage: 0 unless given.
    pub max_unknown: Option<String>,
    /// How many may have failed.
    pub max_failed: Option<String>,
    /// An idle or suspended location passes once it has the target, as does a CronJob that has yet to start a run of it.
    pub allow_idle: Option<bool>,
    /// Every selected location must have the workload, as it must anyway in a first release.
    pub everywhere: Option<bool>,
}

/// The code of a location that has yet to get the target.
pub const AWAITING_TARGET: &str = "AwaitingTarget";
/// The code of a location whose CronJob has no run due before the caller's timeout.
pub const NO_RUN_DUE: &str = "NoRunDue";
/// The code of a location that had the target, and now has another version.
pub const TARGET_REPLACED: &str = "Replaced";
/// The code of a location where the target is up, and has yet to stay so for long enough.
pub(crate) const HOLDING: &str = "Holding";
/// The code of a location whose collector has not confirmed its record.
pub(crate) const NO_ANSWER: &str = "NoAnswer";

impl GateQuery {
    /// The part that selects records, but for the workloads.
    pub fn filter(&self) -> Filter {
        let Self { namespace, location, selector, env, system, release, .. } = self.clone();
        Filter { workload: None, namespace, location, selector, env, system, release }
    }
}

/// What a caller that asks again hands back, and what does not fit in a query.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pins {
    /// Each location's last `pin`.
    #[serde(default)]
    pub pins: BTreeMap<LocationName, String>,
    /// In place of `workload`: those of a manifest, each with its own target.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workloads: Vec<ManifestWorkload>,
}

/// A workload as a manifest has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ManifestWorkload {
    /// `[NAMESPACE/]KIND:NAME`.
    pub workload: String,
    /// Its `app.kubernetes.io/instance`, which helps to find a namespace that was left out.
    pub instance: Option<String>,
    /// Its template's images.
    pub images: Vec<String>,
    /// Its template's annotations. Each key has the first 16 hex digits of the SHA-256 of `KEY=VALUE`.
    #[schema(value_type = BTreeMap<String, String>)]
    pub annotations: BTreeMap<String, Digest>,
    /// It is a hook, which need not be there.
    pub hook: bool,
}

/// What the gate says of the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum GateVerdict {
    /// The target is up wherever it must be.
    Passed,
    /// Too many locations have failed.
    Failed,
    /// Some location is not there yet.
    Pending,
    /// Too many locations cannot be seen, none is selected, or no run of a CronJob is due in time.
    #[serde(other)]
    Unknown,
}

/// What the gate says of one location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum GateOutcome {
    /// The target has failed there, or was replaced.
    Failed,
    /// It must have the workload, and has not.
    Missing,
    /// It is not there yet.
    Pending,
    /// The target is up there.
    Passed,
    /// Only for one of several workloads: it has the target, and is not due to run.
    Installed,
    /// It does not have the workload, and need not.
    Absent,
    /// It cannot be seen.
    #[serde(other)]
    Unknown,
}

impl GateOutcome {
    /// The word, as in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// One location at the gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GateLocation {
    /// Its name.
    pub name: LocationName,
    /// Its outcome.
    pub outcome: GateOutcome,
    /// A stable code for why: a record's reason, or one of the gate's own.
    pub code: String,
    /// Why, in words.
    pub message: String,
    /// The kind of workload that the name means there; empty if it has no record.
    pub kind: Kind,
    /// Its wanted version; empty if it has no record.
    pub version: String,
    /// That version's ready replicas.
    pub ready: u32,
    /// How many are wanted.
    pub desired: u32,
    /// Opaque. What a caller that asks again hands back for this location; empty if there is nothing.
    pub pin: String,
    /// In a gate on several workloads: each of them, and what else is in the way. The location's outcome is the worst of
    /// theirs, its version is the release's, and its replicas are all of theirs.
    #[serde(default)]
    pub members: Vec<GateMember>,
}

/// One of several workloads in one location, or the release itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GateMember {
    /// `NAMESPACE/[KIND:]NAME`, or `release NAMESPACE/NAME`.
    pub workload: String,
    /// Its outcome.
    pub outcome: GateOutcome,
    /// A stable code for why.
    pub code: String,
    /// Why, in words.
    pub message: String,
    /// Its wanted version; empty if it has no record.
    pub version: String,
    /// That version's ready replicas.
    pub ready: u32,
    /// How many are wanted.
    pub desired: u32,
}

/// Locations, by outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GateCounts {
    /// The target is up.
    pub passed: u32,
    /// Not there yet.
    pub pending: u32,
    /// Failed.
    pub failed: u32,
    /// Not seen.
    pub unknown: u32,
    /// Without a workload that it must have.
    pub missing: u32,
    /// Without a workload that it need not have.
    pub absent: u32,
}

/// The gate's answer. Every key is always there, and none is null.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    /// Whether `verdict` is `passed`.
    pub passed: bool,
    /// The verdict.
    pub verdict: GateVerdict,
    /// Why, in words.
    pub reason: String,
    /// Some location is selected, and none is unknown.
    pub fresh: bool,
    /// The age of the oldest proof that the answer rests on; 0 if there is none.
    pub age_seconds: u64,
    /// The workload, or a name for all of them.
    pub workload: String,
    /// Its locations, counted.
    pub counts: GateCounts,
    /// Every selected location, by name.
    pub locations: Vec<GateLocation>,
    /// Those that are unknown.
    pub unseen: Vec<Unseen>,
    /// With `commit`: the first 100 other commits that locations have, for the caller to sort into `later` and `earlier`.
    #[serde(default)]
    pub other_commits: Vec<String>,
    /// The names in the question that select nothing so far. They may be mistyped, or yet to be deployed.
    #[serde(default)]
    pub unknown_names: Vec<UnknownName>,
    /// The aggregator's time.
    pub time: Timestamp,
}
