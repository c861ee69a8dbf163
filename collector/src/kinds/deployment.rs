//! Deployments: a version is a ReplicaSet.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::{Hold, Problem, Strategy};
use adsum_model::reason::Reason;
use adsum_model::time::short_age;
use serde::Deserialize;

use super::lineup::Tally;
use super::{Cohort, Family, Lineup, Workload, WorkloadKind, refusals, revisioned};
use crate::objects::resource::{PODS, REPLICA_SETS};
use crate::objects::{
    Api, Body, Condition, Counts, Meta, Object, Parts, Pod, Read, Resource, Revision, Template, parse,
};
use crate::objects::{Refusal, nullable};

/// By counts alone, a start from zero looks like an outage. It is taken for a start for this long.
const START_FROM_ZERO: Duration = Duration::from_secs(60);

pub(super) static DEPLOYMENTS: Api =
    Api::new("apps/v1", "deployments", "Deployment", read).workloads("Deployment", &[&REPLICA_SETS, &PODS]);
pub(super) static RESOURCES: [Resource; 1] = [&DEPLOYMENTS];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    replicas: Option<u32>,
    paused: bool,
    min_ready_seconds: u32,
    progress_deadline_seconds: Option<u32>,
    strategy: revisioned::Strategy,
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: u64,
    replicas: u32,
    updated_replicas: u32,
    ready_replicas: u32,
    available_replicas: u32,
    #[serde(deserialize_with = "nullable")]
    conditions: Vec<Condition>,
}

#[derive(Debug)]
struct Deployment {
    desired: u32,
    paused: bool,
    strategy: Strategy,
    max_unavailable: u32,
    revision: u64,
    tally: Tally,
    conditions: Vec<Condition>,
}

fn read(json: &str) -> Read {
    let Parts { metadata, spec, mut status } = parse::<Parts<Spec, Status>>(json)?;
    status.conditions.iter_mut().filter(|it| it.subject == "Available").for_each(|it| it.message = String::new());
    status.conditions.shrink_to_fit();
    let deployment = Deployment {
        desired: spec.replicas.unwrap_or(1),
        paused: spec.paused,
        strategy: spec.strategy.shown(),
        max_unavailable: spec.strategy.deployments_budget(spec.replicas.unwrap_or(1)),
        revision: metadata.annotations.revision(),
        tally: Tally {
            observed: status.observed_generation >= metadata.generation,
            all: Counts { active: status.replicas, ready: status.ready_replicas, available: status.available_replicas },
            updated: status.updated_replicas,
        },
        conditions: status.conditions,
    };
    let workload = Workload::new(&metadata, spec.template, spec.min_ready_seconds, deployment);
    let workload =
        Workload { scaled_to_zero: spec.replicas == Some(0), ..workload.with_deadline(spec.progress_deadline_seconds) };
    Ok((metadata, Body::Workload(workload.into())))
}

/// A cohort for each ReplicaSet.
pub(super) fn cohorts<'a>(family: &Family<'a>, sets: &[(&'a Object, &'a Revision)]) -> Result<Vec<Cohort<'a>>, Text> {
    sets.iter().map(|(object, set)| Ok(Cohort::of(object, set, family.owned(object)?.pods))).collect()
}

/// The Progressing condition outlives the rollout that it speaks of, so it counts only if it names the wanted set.
pub(super) fn progress<'a>(conditions: &'a [Condition], wanted: &Cohort<'_>, reason: &str) -> Option<&'a Condition> {
    Condition::find(conditions, "Progressing").filter(|it| it.reason == reason && named_set(it) == Some(&wanted.name))
}

fn named_set(progressing: &Condition) -> Option<&str> {
    progressing
        .message
        .strip_prefix("ReplicaSet \"")
        .or(progressing.message.split_once("replica set \"").unzip().1)?
        .split('"')
        .next()
}

/// Without ReplicaSets to go by, the wanted one is that which the controller last spoke of.
pub(super) fn name_after_progress(lineup: &mut Lineup<'_>, conditions: &[Condition], revision: u64) {
    if lineup.counts_only && lineup.controller.observed && lineup.wanted.created.is_none() {
        let named = Condition::find(conditions, "Progressing").and_then(named_set);
        lineup.wanted.name = named.map_or(lineup.wanted.name.clone(), adsum_model::text::scrub);
        (lineup.wanted.revision, lineup.controller.revision) = (revision.max(1), revision.max(1));
    }
}

pub(super) fn timed_out(conditions: &[Condition], lineup: &Lineup<'_>, family: &Family<'_>) -> Option<Problem> {
    let short = Some(lineup.wanted.ready_count()) < lineup.desired;
    progress(conditions, &lineup.wanted, "ProgressDeadlineExceeded").filter(|_| short).map(|_| {
        Problem::new(
            Reason::DEADLINE_EXCEEDED,
            format!("no progress for {}", short_age(family.workload.deadline)),
            true,
        )
    })
}

/// The controller also calls a rollout at zero replicas complete, so some pod must be too old to be just starting.
pub(super) fn rolled_out(conditions: &[Condition], lineup: &Lineup<'_>, family: &Family<'_>) -> bool {
    progress(conditions, &lineup.wanted, "NewReplicaSetAvailable").is_some_and(|complete| {
        let old_enough = complete.last_update_time.max(Some(family.time.now - family.workload.deadline));
        // A start from zero passes through being unavailable.
        let served_on = Condition::find(conditions, "Available")
            .filter(|it| it.status == "True" && lineup.wanted.ready_count() > 0);
        let replaced =
            |made| served_on.is_some_and(|it| it.last_transition_time.is_some_and(|since| Some(since) < made));
        let ready_once = |(meta, pod): (&Meta, &Pod)| meta.created <= old_enough || pod.was_ready;
        match lineup.counts_only {
            true => lineup.wanted.ready_count() > 0,
            false => {
                lineup.wanted.active().any(ready_once)
                    || replaced(lineup.wanted.active().filter_map(|(meta, _)| meta.created).min())
            }
        }
    })
}

impl WorkloadKind for Deployment {
    fn line_up<'a>(&self, family: &Family<'a>) -> Result<Lineup<'a>, Text> {
        let sets = family.owned(family.object)?.revisions;
        let wanted = sets.iter().position(|(_, set)| set.template.digest == family.template.digest).or_else(|| {
            // Templates can differ in defaults alone, as between releases. The controller says which set it counts.
            let counted = self.tally.observed && self.tally.updated > 0;
            sets.iter()
                .position(|(_, it)| counted && it.number == self.revision && it.template.has_images_of(family.template))
        });
        let lineup = Lineup::new(family, cohorts(family, &sets)?, wanted);
        let mut lineup = lineup.counted(family, Some(self.desired), self.tally);
        name_after_progress(&mut lineup, &self.conditions, self.revision);
        lineup.strategy = Some(self.strategy.clone());
        lineup.paused = self.paused;
        // It does not wait for a pod that has ended.
        lineup.replaces_in_place =
            self.strategy.name == "Recreate" && lineup.wanted.pods.is_empty() && lineup.stopping().is_some();
        if self.paused && ((wanted.is_none() && lineup.wanted.is_short_of(1)) || lineup.outdated() > 0) {
            lineup.hold = Some(Hold { reason: Reason::PAUSED, message: "rollout paused".into() });
        }
        let outage = self.long_unavailable(&lineup, family);
        // Pausing and resuming overwrite the condition that says so.
        let untold =
            Condition::find(&self.conditions, "Progressing").is_none_or(|it| it.reason.starts_with("Deployment"));
        lineup.controller.rolled_out = outage.is_some()
            || rolled_out(&self.conditions, &lineup, family)
            || (untold && self.tally.observed && revisioned::had_settled(family, &lineup));
        let present = lineup.outdated().saturating_add(lineup.wanted.active_count());
        let spare = present.saturating_sub(self.desired.saturating_sub(self.max_unavailable));
        lineup.dispensable = if self.paused { 0 } else { spare.min(lineup.outdated()) };

        let refusal = match wanted {
            Some(position) => refusals::of_replica_set(family, sets[position], &lineup.wanted),
            None => self.own_refusal(&lineup),
        };
        let replacing = lineup.wanted.revision > 1
            && progress(&self.conditions, &lineup.wanted, "NewReplicaSetAvailable").is_none();
        lineup.problem = refusal
            .filter(|_| lineup.wanted.is_short_of(self.desired))
            .map(|why| lineup.refused(family, &why, replacing))
            .or_else(|| self.awaiting_old_pod(&lineup, family))
            .or_else(|| timed_out(&self.conditions, &lineup, family))
            .or(outage);
        Ok(lineup)
    }
}

impl Deployment {
    /// The ReplicaSet itself was refused, or it is not among the saved objects and its pods were.
    fn own_refusal(&self, lineup: &Lineup<'_>) -> Option<Refusal> {
        let refuses = |it: &&Condition| match it.reason.as_str() {
            "ReplicaSetCreateError" => !self.paused,
            "FailedCreate" => lineup.counts_only && self.tally.observed && it.status == "True",
            _ => false,
        };
        self.conditions.iter().find(refuses).map(Refusal::of)
    }

    /// The controller never calls this wait late, however long it takes.
    fn awaiting_old_pod(&self, lineup: &Lineup<'_>, family: &Family<'_>) -> Option<Problem> {
        let recreates = self.strategy.name == "Recreate";
        let replacing = recreates && self.desired > 0 && lineup.wanted.pods.is_empty() && lineup.hold.is_none();
        lineup.stopping().filter(|_| replacing).map(|pod| {
            let late = self.tally.observed && lineup.has_stood_still(family, family.workload.deadline);
            Problem::new(Reason::BLOCKED, format!("waiting for old replica {} to stop", pod.name), late)
        })
    }

    /// Once a rollout is complete the controller keeps no deadline, and without pods nothing else would.
    fn long_unavailable(&self, lineup: &Lineup<'_>, family: &Family<'_>) -> Option<Problem> {
        progress(&self.conditions, &lineup.wanted, "NewReplicaSetAvailable")?;
        let since = Condition::find(&self.conditions, "Available").and_then(|it| it.last_transition_time);
        let outage = lineup.counts_only && self.desired > 0 && self.tally.all.ready == 0;
        (outage && since.is_none_or(|since| family.time.ended(since + START_FROM_ZERO))).then(|| {
            Problem::new(Reason::NO_READY_REPLICAS, "no replica is ready, though the rollout had finished", true)
        })
    }
}
