//! StatefulSets: the controller names the wanted revision. Its `currentRevision` can lag for good, and is not used.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use serde::Deserialize;

use super::revisioned::{self, Strategy};
use super::{Cohort, Family, Lineup, Workload, WorkloadKind, problem};
use crate::objects::{Body, Parts, Read, Template};

/// How long the controller is given to replace an unready pod of another version by itself.
const REPLACEMENT_ALLOWANCE: Duration = Duration::from_secs(30);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    replicas: Option<u32>,
    min_ready_seconds: u32,
    update_strategy: Strategy,
    template: Template,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: u64,
    update_revision: Option<Text>,
    updated_replicas: u32,
    ready_replicas: u32,
}

#[derive(Debug)]
struct StatefulSet {
    desired: u32,
    observed: bool,
    strategy: Strategy,
    status: Status,
}

pub(crate) fn read(json: &str) -> Read {
    let Parts { metadata, spec, status } = serde_json::from_str::<Parts<Spec, Status>>(json)?;
    let observed = status.observed_generation >= metadata.generation;
    let wanted_hash = status.update_revision.clone().filter(|_| observed);
    let set = StatefulSet { desired: spec.replicas.unwrap_or(1), observed, strategy: spec.update_strategy, status };
    let workload = Workload { wanted_hash, ..Workload::new(&metadata, spec.template, spec.min_ready_seconds, set) };
    Ok((metadata, Body::Workload(workload.into())))
}

impl WorkloadKind for StatefulSet {
    fn line_up<'a>(&self, family: &Family<'a>) -> Result<Lineup<'a>, Text> {
        let owned = family.owned(family.object)?;
        let wanted = family.workload.wanted_hash.clone().or_else(|| revisioned::hash_of_template(family, &owned));
        let Status { updated_replicas, ready_replicas, .. } = self.status;
        let lineup = revisioned::line_up(family, owned, wanted.as_ref());
        let lineup = lineup.counted(Some(self.desired), self.observed, updated_replicas, ready_replicas);
        let problem = abandoned(&lineup, family).filter(|_| self.strategy.replaces_every_pod());
        Ok(Lineup { hold: self.strategy.hold(&lineup), problem, ..lineup })
    }
}

/// The controller waits for every pod to be ready before it replaces one, even for one that a rollback left behind.
fn abandoned(lineup: &Lineup<'_>, family: &Family<'_>) -> Option<Problem> {
    let unready = lineup.previous.iter().flat_map(Cohort::active).filter(|(_, pod)| !pod.ready);
    let (pod, _) = unready.min_by_key(|(meta, _)| &meta.name)?;
    let nothing_else = lineup.stopping().is_none() && lineup.wanted.active().all(|(_, pod)| pod.ready);
    let allowance = REPLACEMENT_ALLOWANCE + family.workload.min_ready;
    (nothing_else && lineup.controller.observed && lineup.has_stood_still(family, allowance)).then(|| {
        let what = "is not ready on an abandoned version, and blocks the update until it is deleted";
        problem(Reason::BLOCKED, format!("replica {} {what}", pod.name), true)
    })
}
