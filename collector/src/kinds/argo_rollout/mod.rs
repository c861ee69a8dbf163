//! Argo's Rollouts: a version is a ReplicaSet, and is not done until the controller has promoted it.

mod schema;
mod staleness;

use std::sync::LazyLock;
use std::time::Duration;

use adsum_model::{Hold, Kind, Problem, Reason, Strategy, Text, VersionRole, scrub};
use serde_json::Value;

use self::schema::{BlueGreenStatus, Rollout, Spec, Status, Step};
use super::definition::{KindDefinition, WorkloadKind};
use super::deployment::DEPLOYMENTS;
use super::version_set::{ControllerCounts, VersionSet};
use super::{deployment, refusals};
use crate::context::{Author, ClusterSnapshot, WorkloadContext};
use crate::objects::{
    Body, CreateFailure, EventCause, Explanation, KindDetails, Object, PODS, Quoted, REPLICA_SETS, RawObject,
    ReadResult, ReplicaCounts, Resource, ResourceSpec, Workload, fingerprint, parse,
};

static ROLLOUTS: LazyLock<Resource> = LazyLock::new(|| {
    ResourceSpec::new("argoproj.io/v1alpha1", "rollouts", "Rollout")
        .custom()
        .workloads(Kind::ROLLOUT, &[&REPLICA_SETS, &PODS])
        .build()
});

/// An Event that keeps being earned is written at least this often.
const EVENT_INTERVAL: Duration = Duration::from_secs(360);

/// While a Deployment that `workloadRef` names still wants pods, as in a migration, it keeps its record.
fn is_template_source(snapshot: &ClusterSnapshot<'_>, other: &Object) -> bool {
    matches!(&other.body, Body::Workload(workload) if workload.scaled_to_zero)
        && snapshot.index.referring_to(&other.object_ref()).any(|referrer| referrer.resource == *ROLLOUTS)
}

fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

pub(super) fn definition() -> KindDefinition {
    KindDefinition { absorbs: is_template_source, ..KindDefinition::new(&ROLLOUTS, read) }
}

fn read(json: &str) -> ReadResult<Workload<Rollout>> {
    let RawObject { mut metadata, spec, mut status } = parse::<RawObject<Spec, Status>>(json)?;
    if let Some(source) = spec.workload_ref.filter(|source| source.kind == "Deployment") {
        metadata.refer_to(&DEPLOYMENTS, None, source.name);
    }
    // An analysis quotes its provider's errors, which may hold a token.
    for message in status.conditions.0.iter_mut().map(|it| &mut it.message).chain([&mut status.message]) {
        *message = message.part(|message| {
            let own = message.split("Error Message:").next().unwrap_or_default();
            own.strip_suffix(": \"").unwrap_or(own)
        });
    }
    if status.stable.is_empty() {
        status.stable = status.canary.stable.clone();
    }
    let seen = &status.observed_generation;
    let observed = number(seen).map_or(seen.is_string(), |seen| seen >= metadata.generation);
    let wanted_hash = Some(status.current_pod_hash.clone()).filter(|hash| observed && !hash.is_empty());
    let canary = spec.strategy.canary.as_ref();
    let blue_green = spec.strategy.blue_green.as_ref();
    let service =
        blue_green.and_then(|it| it.active_service.clone()).or(canary.and_then(|it| it.stable_service.clone()));
    let rollout = Rollout {
        desired: spec.replicas.unwrap_or(1),
        paused: spec.paused,
        observed,
        source_generation: metadata.annotations.workload_generation.as_ref().and_then(|it| it.parse().ok()),
        revision: metadata.annotations.revision(),
        fingerprint: fingerprint(json)?,
        strategy: spec.strategy,
        status,
    };
    // `workloadRef` may name a PodTemplate or a ReplicaSet, and neither is kept.
    let is_current = rollout.has_seen(rollout.source_generation) && rollout.set_refusal().is_none();
    let template_copy_hash = is_current.then(|| rollout.status.current_pod_hash.clone());
    let workload = Workload::new(&metadata, spec.template, spec.min_ready_seconds, rollout);
    let workload =
        Workload { wanted_hash, service, template_copy_hash, ..workload.with_deadline(spec.progress_deadline_seconds) };
    Ok((metadata, workload))
}

impl KindDetails for Rollout {}

impl WorkloadKind for Rollout {
    fn versions<'a>(&self, ctx: &WorkloadContext<'a>) -> Result<VersionSet<'a>, Text> {
        let status = &self.status;
        let source_generation =
            ctx.index.template_source(ctx.object).map(|it| it.generation).or(self.source_generation);
        let sets = ctx.owned(ctx.object)?.revisions;
        let generations_seen = self.observed && self.has_seen(source_generation);
        let template_seen = self.has_seen(source_generation) && !self.has_stale_hash(ctx, &sets);
        let observed = self.observed && template_seen;
        // An edit that only scales leaves all that the status says of the rollout true.
        let current = observed || (template_seen && ctx.workload.wanted_hash.is_some());
        let Status { replicas: active, ready_replicas: ready, available_replicas: available, .. } = *status;
        let all = ReplicaCounts { active, ready, available };
        let reported = ControllerCounts { observed: current, all, updated: status.updated_replicas };

        let wanted = match ctx.workload.wanted_hash.as_ref().filter(|_| template_seen) {
            Some(hash) => sets.iter().position(|(_, set)| set.hash == *hash),
            None => sets.iter().position(|(_, set)| {
                let copy = set.template_copy.as_ref().map(|copy| copy.template.digest);
                set.template.digest == ctx.template.digest || copy == Some(ctx.template.digest)
            }),
        };
        let versions = VersionSet::new(ctx, deployment::pods_by_set(ctx, &sets)?, wanted);
        let mut versions = versions.with_counts(ctx, Some(self.desired), reported);
        if sets.is_empty() && status.replicas > 0 {
            versions = versions.without_pods(reported);
        }
        versions.controller.observed = observed;
        if wanted.is_none() && current && !status.current_pod_hash.is_empty() {
            versions.wanted.hash = status.current_pod_hash.clone();
            versions.wanted.name = scrub(&format!("{}-{}", ctx.object.meta.name, status.current_pod_hash));
            versions.wanted.revision = versions.wanted.revision.max(self.revision);
        }

        let promoted = self.is_promoted(&versions.wanted.hash);
        let half_rolled = versions.outdated() > 0 && versions.wanted.is_short_of(self.desired);
        versions.paused = self.paused;
        versions.strategy = self.reported_strategy(current, promoted);
        self.assign_roles(&mut versions, promoted);
        if current && !promoted {
            (versions.hold, versions.pending) = match self.promotion_hold(ctx, versions.strategy.as_ref()) {
                hold if hold.reason == Reason::AWAITING_STEP => (None, Some(hold)),
                hold => (Some(hold), None),
            };
        } else if current && (self.says_paused() || (self.paused && half_rolled)) {
            versions.hold = Some(Hold { reason: Reason::PAUSED, message: "rollout paused".into() });
        }
        // Argo calls the first version stable from its start, and each later one only once it has been complete.
        let was_complete =
            status.phase == "Healthy" || (versions.wanted.revision > 1 && versions.wanted.hash == status.stable);
        versions.controller.rolled_out = promoted
            && template_seen
            && ((was_complete && versions.wanted.ready_count() > 0)
                || deployment::rolled_out(&status.conditions, &versions, ctx));

        let refusal = wanted.and_then(|position| refusals::of_replica_set(ctx, sets[position], &versions.wanted));
        let refusal = refusal.or_else(|| self.own_refusal(&versions).filter(|_| generations_seen));
        // Argo's deadline runs on while it waits out scaleDownDelaySeconds.
        let is_done = promoted && !versions.counts_only && versions.wanted.ready_count() >= self.desired;
        versions.problem = self
            .invalid_or_aborted(ctx)
            .filter(|stop| current || (generations_seen && stop.reason == Reason::INVALID_SPEC))
            .or_else(|| refusal.map(|why| versions.refused(ctx, &why, !promoted)))
            .or_else(|| deployment::timed_out(&status.conditions, &versions, ctx.workload.deadline))
            .or_else(|| {
                self.degradation(ctx).filter(|it| current && !(is_done && it.reason == Reason::DEADLINE_EXCEEDED))
            });
        versions.notes.extend(routing_error(ctx));
        Ok(versions)
    }
}

/// The controller stops at this error before it writes a status, so only an Event reports it.
fn routing_error(ctx: &WorkloadContext<'_>) -> Option<Text> {
    ctx.index.events_for(&ctx.object.resource, &ctx.object.meta).find_map(|event| match &event.cause {
        EventCause::TrafficRouting(why) if !ctx.has_passed(event.last_seen + EVENT_INTERVAL) => {
            Some(format!("its controller cannot route its traffic: {}", ctx.quote(why, Author::Cluster)).into())
        }
        _ => None,
    })
}

impl Rollout {
    /// Whether the controller has acted on this generation of its `workloadRef`.
    fn has_seen(&self, source_generation: Option<u64>) -> bool {
        number(&self.status.workload_observed_generation).is_none_or(|seen| Some(seen) >= source_generation)
    }

    /// The ReplicaSet itself was refused, or it is not to be seen and its pods were.
    fn own_refusal(&self, versions: &VersionSet<'_>) -> Option<CreateFailure> {
        let failure = self.status.conditions.with_status("ReplicaFailure", "True");
        let of_pods = failure.filter(|it| it.reason == "FailedCreate" && versions.counts_only);
        self.set_refusal().filter(|_| versions.wanted.created.is_none()).or(of_pods.map(CreateFailure::of))
    }

    fn steps(&self) -> &[Step] {
        self.strategy.canary.as_ref().map_or(&[], |canary| &canary.steps)
    }

    fn step_index(&self) -> usize {
        usize::from(self.status.current_step_index.unwrap_or(0)).min(self.steps().len())
    }

    fn says_paused(&self) -> bool {
        !self.status.pause_conditions.is_empty() || (self.status.phase == "Paused" && !self.paused)
    }

    /// A Rollout's phase goes back to Progressing whenever it is scaled, so only Healthy proves anything.
    fn is_promoted(&self, hash: &Text) -> bool {
        let Status { stable, blue_green, phase, abort, .. } = &self.status;
        let active = self.strategy.blue_green.is_none() || blue_green.active_selector == *hash;
        let settled = if stable.is_empty() { self.step_index() == self.steps().len() } else { stable == hash };
        !abort
            && !hash.is_empty()
            && self.status.pause_conditions.is_empty()
            && (phase == "Healthy" || (active && settled))
            || (phase == "Healthy" && self.status.current_pod_hash.is_empty())
    }

    /// The percentage that the router was given, or else that of the last step to set one.
    fn weight(&self) -> u8 {
        let steps = self.steps();
        let index = self.step_index();
        let planned =
            steps.get(..=index).map_or(100, |so_far| so_far.iter().rev().find_map(|it| it.set_weight).unwrap_or(0));
        let weight = self.status.canary.weights.as_ref().map_or(planned, |weights| weights.canary.weight);
        if self.status.abort { 0 } else { weight.min(100) as u8 }
    }

    fn reported_strategy(&self, observed: bool, promoted: bool) -> Option<Strategy> {
        if self.strategy.canary.is_none() {
            return self.strategy.blue_green.as_ref().map(|_| Strategy::named("BlueGreen"));
        }
        let steps = u16::try_from(self.steps().len()).ok().filter(|steps| *steps > 0);
        let (step, weight) = match (promoted, observed) {
            (true, _) => (steps, 100),
            (false, true) => (u16::try_from(self.step_index()).ok(), self.weight()),
            (false, false) => (Some(0), 0),
        };
        Some(Strategy { step: steps.and(step), steps, weight: steps.map(|_| weight), ..Strategy::named("Canary") })
    }

    fn assign_roles(&self, versions: &mut VersionSet<'_>, promoted: bool) {
        let Status { stable, blue_green: BlueGreenStatus { active_selector }, .. } = &self.status;
        let stable = if stable.is_empty() { active_selector } else { stable };
        let (unpromoted, share) = match &self.strategy.blue_green {
            Some(_) => (VersionRole::Preview, Some(if *active_selector == versions.wanted.hash { 100 } else { 0 })),
            None => {
                let weight = versions.strategy.as_ref().and_then(|strategy| strategy.weight);
                (VersionRole::Canary, weight.map(|weight| if versions.wanted.ready_count() > 0 { weight } else { 0 }))
            }
        };
        versions.wanted.role = Some(if promoted { VersionRole::Stable } else { unpromoted });
        if !promoted {
            versions.wanted.traffic = share;
            // Counts alone do not say which set the earlier replicas are of.
            let is_stable = |hash: &Text| hash == stable || hash.is_empty();
            for version in versions.previous.iter_mut().filter(|version| is_stable(&version.hash)) {
                version.role = Some(VersionRole::Stable);
                version.traffic = share.map(|share| 100 - share);
            }
        }
    }

    /// What a version that is not promoted waits for.
    fn promotion_hold(&self, ctx: &WorkloadContext<'_>, strategy: Option<&Strategy>) -> Hold {
        let paused_for = |word: &str| self.status.pause_conditions.iter().any(|pause| pause.reason.starts_with(word));
        let pause = self.steps().get(self.step_index()).and_then(|step| step.pause.as_ref());
        let duration = pause.and_then(|pause| pause.duration.as_ref()).map(|it| match it.as_str() {
            Some(text) if text.parse::<u64>().is_err() => ctx.quote(&Quoted::new(text), Author::Controller),
            _ => format!("{}s", number(it).unwrap_or(0)),
        });
        let promotion = self.strategy.blue_green.as_ref().filter(|it| it.auto_promotion_enabled != Some(false));
        let promotion = promotion.map(|it| format!("{}s", it.auto_promotion_seconds)).filter(|it| it != "0s");
        let switched = self.strategy.blue_green.is_some()
            && self.status.blue_green.active_selector == self.status.current_pod_hash;
        let (reason, what) = match duration.or(promotion) {
            _ if self.paused => (Reason::PAUSED, ": rollout paused".to_owned()),
            _ if paused_for("Inconclusive") => {
                (Reason::AWAITING_PROMOTION, ": paused, as its analysis is inconclusive".into())
            }
            Some(duration) if self.says_paused() => (Reason::AWAITING_STEP, format!(": paused for {duration}")),
            None if self.says_paused() => (Reason::AWAITING_PROMOTION, ": paused until it is promoted".into()),
            _ if switched => (Reason::AWAITING_STEP, ": active, but not yet stable".into()),
            _ if self.steps().is_empty() => (Reason::AWAITING_STEP, ": not yet promoted".into()),
            _ => (Reason::AWAITING_STEP, String::new()),
        };
        let stage = match strategy {
            Some(&Strategy { step: Some(done), steps: Some(steps), weight: Some(weight), .. }) => {
                format!("canary at step {done} of {steps} with a weight of {weight}%")
            }
            _ if self.strategy.blue_green.is_some() => "preview".to_owned(),
            _ => "canary".to_owned(),
        };
        Hold { reason, message: format!("{stage}{what}").into() }
    }

    fn invalid_or_aborted(&self, ctx: &WorkloadContext<'_>) -> Option<Problem> {
        let Status { conditions, message, abort, .. } = &self.status;
        if let Some(invalid) = conditions.with_status("InvalidSpec", "True") {
            let why = ctx.quote(&invalid.message.without_rejected_value(), Author::Controller);
            return Some(Problem::new(Reason::INVALID_SPEC, format!("the controller rejects the spec: {why}"), true));
        }
        let aborted = conditions.find("Progressing").filter(|it| it.reason == "RolloutAborted");
        let aborted = aborted.filter(|_| *abort || self.status.phase.is_empty());
        (*abort || aborted.is_some()).then(|| {
            let why = aborted.map_or(message, |it| &it.message).part(|why| why.trim_start_matches("RolloutAborted: "));
            let message = ctx.explain(&Explanation::new("rollout aborted", &why), Author::Controller);
            Problem::new(Reason::ABORTED, message, true)
        })
    }

    /// A deadline is judged by its condition, which says whose it is.
    fn degradation(&self, ctx: &WorkloadContext<'_>) -> Option<Problem> {
        let Status { phase, message, .. } = &self.status;
        let text = message.unredacted();
        let elsewhere = text.contains("ReplicaSet \"") && !text.contains(self.status.current_pod_hash.as_str());
        let reason = match text.split(':').next() {
            Some("InvalidSpec") => Reason::INVALID_SPEC,
            Some("ProgressDeadlineExceeded") => Reason::DEADLINE_EXCEEDED,
            Some("RolloutAborted") => Reason::ABORTED,
            _ => Reason::CONTROLLER_FAILURE,
        };
        (phase == "Degraded" && !elsewhere).then(|| {
            let author = if reason == Reason::DEADLINE_EXCEEDED { Author::Cluster } else { Author::Controller };
            let why = ctx.quote(&message.without_rejected_value(), author);
            Problem::new(reason, format!("its controller calls it degraded: {why}"), true)
        })
    }
}
