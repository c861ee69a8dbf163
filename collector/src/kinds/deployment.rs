//! Deployments: a version is a ReplicaSet.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::{Hold, Problem};
use adsum_model::reason::Reason;
use adsum_model::time::short_age;
use serde::Deserialize;

use super::{Cohort, DEFAULT_DEADLINE, Family, Lineup, Workload, WorkloadKind, problem};
use crate::objects::{Body, Condition, Parts, Read, Refusal, Template, nullable, without_values};

/// For quota to be counted again once a pod has gone.
const QUOTA_SLACK: Duration = Duration::from_secs(15);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    replicas: Option<u32>,
    paused: bool,
    min_ready_seconds: u32,
    progress_deadline_seconds: Option<u32>,
    strategy: Strategy,
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Strategy {
    #[serde(rename = "type")]
    name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: u64,
    updated_replicas: u32,
    ready_replicas: u32,
    #[serde(deserialize_with = "nullable")]
    conditions: Vec<Condition>,
}

#[derive(Debug)]
struct Deployment {
    desired: u32,
    paused: bool,
    recreates: bool,
    observed: bool,
    updated: u32,
    ready: u32,
    progressing: Option<Condition>,
}

pub(crate) fn read(json: &str) -> Read {
    let Parts { metadata, spec, status } = serde_json::from_str::<Parts<Spec, Status>>(json)?;
    let deployment = Deployment {
        desired: spec.replicas.unwrap_or(1),
        paused: spec.paused,
        recreates: spec.strategy.name == "Recreate",
        observed: status.observed_generation >= metadata.generation,
        updated: status.updated_replicas,
        ready: status.ready_replicas,
        progressing: status.conditions.into_iter().find(|condition| condition.subject == "Progressing"),
    };
    let deadline =
        spec.progress_deadline_seconds.map_or(DEFAULT_DEADLINE, |seconds| Duration::from_secs(seconds.into()));
    let workload = Workload { deadline, ..Workload::new(&metadata, spec.template, spec.min_ready_seconds, deployment) };
    Ok((metadata, Body::Workload(workload.into())))
}

impl WorkloadKind for Deployment {
    fn line_up<'a>(&self, family: &Family<'a>) -> Result<Lineup<'a>, Text> {
        let mut sets = family.owned(family.object)?.revisions;
        // Of several sets with the wanted template, the controller takes the oldest.
        sets.sort_by_key(|(object, _)| (object.meta.created, &object.meta.name));
        let wanted = sets.iter().position(|(_, set)| set.template.digest == family.workload.template.digest);
        let cohorts = sets.iter().map(|(object, set)| Ok(Cohort::of(object, set, family.owned(object)?.pods)));
        let cohorts = cohorts.collect::<Result<_, Text>>()?;

        let mut lineup =
            Lineup::new(family, cohorts, wanted).counted(Some(self.desired), self.observed, self.updated, self.ready);
        lineup.paused = self.paused;
        if self.paused && (wanted.is_none() || lineup.outdated() > 0) {
            lineup.hold = Some(Hold { reason: Reason::PAUSED, message: "rollout paused".into() });
        }
        lineup.controller.rolled_out = self.rolled_out(&lineup.wanted, family);
        let refusal = match wanted {
            Some(position) => {
                let lacking = |it: &&Refusal| lineup.wanted.is_short_of(it.replicas);
                sets[position].1.refusal.as_ref().filter(lacking).map(|it| it.why.clone())
            }
            None => self.latest("ReplicaSetCreateError").filter(|_| !self.paused).map(|it| without_values(&it.message)),
        };
        lineup.problem = refusal
            .and_then(|why| self.refused(&why, &lineup, family))
            .or_else(|| self.awaiting_old_pod(&lineup, family))
            .or_else(|| self.timed_out(&lineup.wanted, family));
        Ok(lineup)
    }
}

impl Deployment {
    fn latest(&self, reason: &str) -> Option<&Condition> {
        self.progressing.as_ref().filter(|condition| condition.reason == reason)
    }

    /// The Progressing condition outlives the rollout that it speaks of, so it counts only if it names the wanted set.
    fn progress(&self, wanted: &Cohort<'_>, reason: &str) -> Option<&Condition> {
        let about_it = |condition: &&Condition| condition.message.split('"').nth(1) == Some(wanted.name.as_str());
        self.latest(reason).filter(about_it)
    }

    /// The controller also calls a rollout at zero replicas complete, so some pod must be too old to be just starting.
    fn rolled_out(&self, wanted: &Cohort<'_>, family: &Family<'_>) -> bool {
        self.progress(wanted, "NewReplicaSetAvailable").is_some_and(|complete| {
            let old_enough = complete.last_update_time.max(Some(family.time.now - family.workload.deadline));
            wanted.active().any(|(meta, _)| meta.created <= old_enough)
        })
    }

    fn refused(&self, why: &str, lineup: &Lineup<'_>, family: &Family<'_>) -> Option<Problem> {
        lineup.wanted.is_short_of(self.desired).then(|| {
            let passing = why.contains("exceeded quota") && self.frees_quota(lineup, family);
            problem(Reason::PODS_REFUSED, format!("pods are refused: {why}"), !passing)
        })
    }

    /// A refusal outlasts the outgoing pod by up to as long again, since the ReplicaSet doubles its wait each time.
    fn frees_quota(&self, lineup: &Lineup<'_>, family: &Family<'_>) -> bool {
        let replacing = lineup.wanted.revision > 1 && self.progress(&lineup.wanted, "NewReplicaSetAvailable").is_none();
        let made_room = replacing && lineup.wanted.active().count() + lineup.outdated() < self.desired as usize;
        let grace = Duration::from_secs(family.workload.template.grace_seconds.into());
        let retried = |change| family.time.ended(change + grace * 2 + QUOTA_SLACK);
        lineup.stopping().is_some() || (made_room && !family.workload.last_change.is_none_or(retried))
    }

    /// The controller never calls this wait late, however long it takes.
    fn awaiting_old_pod(&self, lineup: &Lineup<'_>, family: &Family<'_>) -> Option<Problem> {
        let replacing = self.recreates && self.desired > 0 && lineup.wanted.pods.is_empty() && lineup.hold.is_none();
        lineup.stopping().filter(|_| replacing).map(|pod| {
            let late = self.observed && lineup.has_stood_still(family, family.workload.deadline);
            problem(Reason::BLOCKED, format!("waiting for old replica {} to stop", pod.name), late)
        })
    }

    fn timed_out(&self, wanted: &Cohort<'_>, family: &Family<'_>) -> Option<Problem> {
        let short = wanted.active().filter(|(_, pod)| pod.ready).count() < self.desired as usize;
        self.progress(wanted, "ProgressDeadlineExceeded").filter(|_| short).map(|_| {
            problem(Reason::DEADLINE_EXCEEDED, format!("no progress for {}", short_age(family.workload.deadline)), true)
        })
    }
}
