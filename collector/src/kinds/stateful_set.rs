//! StatefulSets: the controller names the wanted revision. Its `currentRevision` can lag for good, so it
//! is believed only where it equals that.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use serde::Deserialize;

use super::lineup::Tally;
use super::revisioned::{self, Strategy};
use super::{Cohort, Family, Lineup, Workload, WorkloadKind};
use crate::objects::resource::PODS;
use crate::objects::{Api, Body, Counts, Parts, Read, Resource, Template, parse};
use crate::observe::is_starting;

static STATEFUL_SETS: Api = Api::new("apps/v1", "statefulsets", "StatefulSet", read).workloads("StatefulSet", &[&PODS]);
pub(super) static RESOURCES: [Resource; 1] = [&STATEFUL_SETS];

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
    current_revision: Option<Text>,
    replicas: u32,
    current_replicas: u32,
    updated_replicas: u32,
    ready_replicas: u32,
    available_replicas: Option<u32>,
}

#[derive(Debug)]
struct StatefulSet {
    desired: u32,
    strategy: Strategy,
    tally: Tally,
    /// The controller has finished with every earlier revision.
    caught_up: bool,
}

fn read(json: &str) -> Read {
    let Parts { metadata, spec, status } = parse::<Parts<Spec, Status>>(json)?;
    let observed = status.observed_generation >= metadata.generation;
    let caught_up = status.current_revision == status.update_revision;
    let available = status.available_replicas.unwrap_or(status.ready_replicas);
    let tally = Tally {
        observed,
        all: Counts { active: status.replicas, ready: status.ready_replicas, available },
        // Early releases counted a pod as updated only until the update was complete.
        updated: status.updated_replicas.max(if caught_up { status.current_replicas } else { 0 }),
    };
    let set = StatefulSet { desired: spec.replicas.unwrap_or(1), strategy: spec.update_strategy, tally, caught_up };
    let wanted_hash = status.update_revision.filter(|_| observed);
    let workload = Workload { wanted_hash, ..Workload::new(&metadata, spec.template, spec.min_ready_seconds, set) };
    Ok((metadata, Body::Workload(workload.into())))
}

impl WorkloadKind for StatefulSet {
    fn line_up<'a>(&self, family: &Family<'a>) -> Result<Lineup<'a>, Text> {
        let owned = family.owned(family.object)?;
        let wanted = family.workload.wanted_hash.clone().or_else(|| revisioned::hash_of_template(family, &owned));
        let mut lineup = revisioned::line_up(family, owned, wanted.as_ref(), self.tally).counted(
            family,
            Some(self.desired),
            self.tally,
        );
        if let Some(name) = wanted.filter(|_| lineup.counts_only) {
            lineup.wanted.name = name;
        }
        lineup.strategy = Some(self.strategy.shown());
        lineup.hold = self.strategy.hold(&lineup);
        lineup.controller.rolled_out =
            self.tally.observed && self.caught_up && revisioned::had_settled(family, &lineup);
        lineup.problem = lineup
            .refused_in_events(family, !self.caught_up)
            .or_else(|| abandoned(&lineup, family).filter(|_| self.strategy.replaces_every_pod()));
        Ok(lineup)
    }
}

/// The controller waits for every pod to be ready before it replaces one, even for one that a rollback left behind.
fn abandoned(lineup: &Lineup<'_>, family: &Family<'_>) -> Option<Problem> {
    let unready = lineup.previous.iter().flat_map(Cohort::active).filter(|(_, pod)| !pod.ready);
    let (pod, status) = unready.min_by_key(|(meta, _)| &meta.name)?;
    let nothing_else =
        lineup.stopping().is_none() && lineup.held.is_empty() && lineup.wanted.active().all(|(_, pod)| pod.ready);
    let allowance = REPLACEMENT_ALLOWANCE + family.workload.min_ready;
    // Saved objects lack the time of the last change, and then the pod's own stands in.
    let long_unready = || {
        family
            .time
            .ended(status.readiness_changed.max(pod.created).max(lineup.wanted.created).unwrap_or_default() + allowance)
    };
    (nothing_else && lineup.controller.observed).then(|| {
        if let Some(node) = status.node.as_ref().filter(|_| family.is_stranded(status)) {
            let message = format!("node {node} is not ready, and replica {} on it blocks the update", pod.name);
            return Problem::new(Reason::NODE_NOT_READY, message, family.is_long_stranded(status));
        }
        if is_starting(family, pod, status) {
            let message = format!("waiting for old replica {} to be ready, which it must be to be replaced", pod.name);
            return Problem::new(Reason::BLOCKED, message, false);
        }
        let what = "is not ready on an abandoned version, and blocks the update until it is deleted";
        let late = if family.workload.last_change.is_some() {
            lineup.has_stood_still(family, allowance)
        } else {
            long_unready()
        };
        Problem::new(Reason::BLOCKED, format!("replica {} {what}", pod.name), late)
    })
}
