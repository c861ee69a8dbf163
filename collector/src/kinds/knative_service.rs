//! Knative's Services: a version is a Revision, which has a Deployment of its own and a share of the traffic.

use std::sync::LazyLock;
use std::time::Duration;

use adsum_model::{
    Controller, Hold, Kind, Problem, Reason, Strategy, Text, Timestamp, parse_duration, scrub, short_age,
};
use serde::Deserialize;

use super::definition::{KindDefinition, WorkloadKind};
use super::deployment::DEPLOYMENTS;
use super::refusals::{self, pods_refused};
use super::version_set::{OwnRoute, VersionPods, VersionSet};
use crate::context::{Author, ClusterSnapshot, WorkloadContext};
use crate::objects::{
    Body, Condition, Explanation, KindDetails, List, Object, PODS, ProgramOutput, Quoted, REPLICA_SETS, RawObject,
    ReadResult, ReplicaCounts, Resource, ResourceReader, ResourceSpec, Revision, RevisionFailure, Template, Workload,
    parse,
};

static KNATIVE_SERVICES: LazyLock<Resource> = LazyLock::new(|| {
    ResourceSpec::new("serving.knative.dev/v1", "services", "Service")
        .custom()
        .workloads(Kind::KNATIVE_SERVICE, &[&DEPLOYMENTS, &REPLICA_SETS, &PODS])
        .build()
});
static REVISIONS: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("serving.knative.dev/v1", "revisions", "Revision").custom().build());

/// The cluster's own `rollout-duration` is in a ConfigMap, which is not read.
const LONGEST_ROLLOUT: Duration = Duration::from_secs(86_400);

/// A Revision that belongs to no Service leaves its Deployment a record.
fn runs_a_revision(snapshot: &ClusterSnapshot<'_>, other: &Object) -> bool {
    other.meta.owner.as_ref().is_some_and(|owner| owner.resource == *REVISIONS)
        && [&KNATIVE_SERVICES, &REVISIONS].into_iter().all(|resource| snapshot.sees(resource, &other.meta.namespace))
        && snapshot.index.owner_of(other).is_none_or(|revision| !revision.meta.refers_to.is_empty())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: u64,
    latest_created_revision_name: Text,
    latest_ready_revision_name: Text,
    url: Option<Text>,
    traffic: List<TrafficTarget>,
    conditions: List<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TrafficTarget {
    revision_name: Text,
    percent: Option<u8>,
}

struct KnativeService {
    observed: bool,
    has_own_deadline: bool,
    /// How long it takes to move the traffic to a new Revision.
    rollout_duration: Duration,
    status: Status,
    /// What the failed container wrote.
    output: Option<ProgramOutput>,
}

pub(super) fn definition() -> KindDefinition {
    let mut definition = KindDefinition::new(&KNATIVE_SERVICES, read);
    definition.readers.push(ResourceReader::new(&REVISIONS, read_revision, Body::from));
    KindDefinition { absorbs: runs_a_revision, ..definition }
}

fn read(json: &str) -> ReadResult<Workload<KnativeService>> {
    let RawObject { metadata, spec, mut status } = parse::<RawObject<Spec, Status>>(json)?;
    let observed = status.observed_generation >= metadata.generation && !status.conditions.is_empty();
    let wanted_hash = Some(status.latest_created_revision_name.clone()).filter(|name| observed && !name.is_empty());
    let output = take_output(&mut status.conditions.0);
    let deadline = annotated_deadline(json);
    let annotated = metadata.annotations.rollout_duration.as_ref().and_then(|written| parse_duration(written).ok());
    let rollout_duration = annotated.unwrap_or(LONGEST_ROLLOUT).min(LONGEST_ROLLOUT);
    let service = KnativeService { observed, has_own_deadline: deadline.is_some(), rollout_duration, status, output };
    let workload = Workload { wanted_hash, ..Workload::new(&metadata, spec.template, 0, service) };
    Ok((metadata, workload.with_deadline(deadline)))
}

/// A template's own progress deadline, in seconds.
fn annotated_deadline(json: &str) -> Option<u32> {
    let whole: serde_json::Value = parse(json).ok()?;
    let written =
        whole["spec"]["template"]["metadata"]["annotations"]["serving.knative.dev/progress-deadline"].as_str()?;
    u32::try_from(parse_duration(written).ok()?.as_secs()).ok()
}

/// Knative quotes a failed container's termination message, which is by default the end of its log.
fn take_output(conditions: &mut [Condition]) -> Option<ProgramOutput> {
    let mut output = None;
    for condition in conditions {
        if let Some((before, written)) = condition.message.unredacted().split_once("Container failed with") {
            output = ProgramOutput::of(written.trim_start_matches(':'));
            condition.message = Quoted::new(&format!("{before}Container failed"));
        }
    }
    output
}

fn problem_in(ctx: &WorkloadContext<'_>, condition: &Condition) -> Problem {
    let says = |words: &str| condition.message.unredacted().to_lowercase().contains(words);
    let unfetched = says("unable to fetch image");
    let reason = match condition.subject.as_str() {
        "RoutesReady" => Reason::ROUTE_REJECTED,
        _ if says("container failed") => Reason::CONTAINER_EXITED,
        _ if unfetched && ["manifest_unknown", "name_unknown", "not found"].into_iter().any(says) => {
            Reason::IMAGE_NOT_FOUND
        }
        _ if unfetched && ["unauthorized", "denied"].into_iter().any(says) => Reason::IMAGE_PULL_DENIED,
        _ if unfetched => Reason::IMAGE_PULL_FAILED,
        _ if ["Unschedulable", "SchedulingGated", "SchedulerError"].contains(&condition.reason.as_str())
            || ["nodes are available", "no nodes available", "scheduling gates"].into_iter().any(says) =>
        {
            Reason::UNSCHEDULABLE
        }
        _ if says("initial scale was never achieved") || condition.reason == "TimedOut" => Reason::DEADLINE_EXCEEDED,
        _ => Reason::CONTROLLER_FAILURE,
    };
    // Knative fails a Revision the moment that its pod finds no node, and takes that back when one is added.
    let definite = reason != Reason::UNSCHEDULABLE;
    let of_cluster =
        [Reason::IMAGE_PULL_DENIED, Reason::IMAGE_PULL_FAILED, Reason::UNSCHEDULABLE, Reason::DEADLINE_EXCEEDED];
    let author = match &reason {
        reason if *reason == Reason::CONTAINER_EXITED => Author::Program,
        reason if of_cluster.contains(reason) => Author::Cluster,
        _ => Author::Controller,
    };
    Problem::new(reason, ctx.explain(&explanation(condition), author), definite)
}

fn read_revision(json: &str) -> ReadResult<Revision> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        actual_replicas: Option<u32>,
        desired_replicas: Option<u32>,
        conditions: List<Condition>,
    }
    let RawObject { mut metadata, mut status, .. } = parse::<RawObject<serde::de::IgnoredAny, Status>>(json)?;
    if let Some(service) = metadata.labels.get("serving.knative.dev/service").cloned() {
        metadata.refer_to(&KNATIVE_SERVICES, None, service);
    }
    take_output(&mut status.conditions.0);
    // A Knative Service stays ready when its Revision can no longer scale up from zero.
    let failing = |it: &&Condition| it.status == "False" && (it.subject == "Ready" || it.reason == "TimedOut");
    let failure = status.conditions.iter().filter(failing).min_by_key(|it| it.subject != "Ready");
    let gave_up = status.conditions.with_status("Active", "False").is_some();
    let failure = failure.map(|condition| RevisionFailure { condition: condition.clone(), is_final: gave_up });
    let asleep = status.conditions.find("Active").is_some_and(|it| it.reason == "NoTraffic");
    let ready = status.actual_replicas.or(asleep.then_some(0));
    let number = metadata.labels.get("serving.knative.dev/configurationGeneration").and_then(|it| it.parse().ok());
    let revision = Revision {
        number: number.unwrap_or_else(|| number_in(&metadata.name)),
        hash: metadata.name.clone(),
        // A Revision's spec is a pod's, so the whole of it reads as a template.
        template: parse(json)?,
        desired: status.desired_replicas.or(ready),
        counts: ready.map(|ready| ReplicaCounts { active: ready, ready, available: ready }),
        failure: failure.map(Box::new),
        ..Revision::default()
    };
    Ok((metadata, revision))
}

/// Unless told otherwise, Knative ends a Revision's name with its number.
fn number_in(name: &str) -> u64 {
    name.rsplit('-').next().and_then(|number| number.parse().ok()).unwrap_or(0)
}

/// What a Revision wants, and what stops it.
#[derive(Clone, Default)]
struct RevisionTarget {
    desired: Option<u32>,
    problem: Option<Problem>,
}

/// A Revision's own counts stand in until its Deployment is seen.
fn revision_pods<'a>(
    ctx: &WorkloadContext<'a>,
    object: &'a Object,
    revision: &'a Revision,
) -> Result<(VersionPods<'a>, RevisionTarget), Text> {
    let mut pods = Vec::new();
    let mut sets = Vec::new();
    for deployment in ctx.index.owned_by(object) {
        sets.extend(ctx.owned(deployment)?.revisions);
    }
    for (set, _) in &sets {
        pods.extend(ctx.owned(set)?.pods);
    }
    let by_sets = sets.iter().filter_map(|(_, set)| set.desired).max();
    let by_pods = !pods.is_empty() || (!sets.is_empty() && !ctx.snapshot.is_saved());
    let counts = revision.counts.filter(|_| !by_pods);
    let version = VersionPods { counts, ..VersionPods::of(object, revision, pods) };
    let refusal = sets.iter().find_map(|set| refusals::of_replica_set(ctx, *set, &version));
    let refused = refusal.map(|it| pods_refused(ctx, &it, true));
    let failed = revision.failure.as_ref().map(|failure| {
        let problem = problem_in(ctx, &failure.condition);
        Problem { definite: problem.definite || failure.is_final, ..problem }
    });
    Ok((version, RevisionTarget { desired: by_sets.or(revision.desired), problem: refused.or(failed) }))
}

impl KindDetails for KnativeService {}

impl WorkloadKind for KnativeService {
    /// Knative writes the cluster's `progress-deadline` into each Revision's Deployment.
    fn configured_deadline(&self, ctx: &WorkloadContext<'_>) -> Option<Duration> {
        let name = ctx.workload.wanted_hash.as_ref().filter(|_| !self.has_own_deadline)?;
        let revision = ctx.index.get(&REVISIONS, &ctx.object.meta.namespace, name)?;
        ctx.index.owned_by(revision).find_map(Object::as_workload).map(|deployment| deployment.deadline)
    }

    fn versions<'a>(&self, ctx: &WorkloadContext<'a>) -> Result<VersionSet<'a>, Text> {
        let status = &self.status;
        let mut found = Vec::new();
        for object in ctx.index.referring_to(&ctx.object.object_ref()) {
            // A Revision that is older than the Service was left by an earlier Service of this name.
            let is_older = object.meta.created.is_some_and(|it| Some(it) < ctx.object.meta.created);
            if let Some(revision) = object.as_revision().filter(|_| !is_older) {
                found.push(revision_pods(ctx, object, revision)?);
            }
        }
        let named = status.traffic.iter().map(|share| &share.revision_name).chain(&ctx.workload.wanted_hash);
        for name in named.filter(|name| !name.is_empty()) {
            if !found.iter().any(|(version, _)| version.name == *name) {
                let revision = number_in(name);
                let name = scrub(name);
                let version = VersionPods { hash: name.clone(), name, revision, ..VersionPods::default() };
                found.push((version, RevisionTarget::default()));
            }
        }
        for (version, _) in &mut found {
            let own = status.traffic.iter().filter(|share| share.revision_name == version.name);
            version.traffic = Some(own.filter_map(|share| share.percent).fold(0, u8::saturating_add).min(100));
        }

        // Knative has been seen to advance observedGeneration while all else still spoke of the last Revision.
        let holds_template = |version: &VersionPods<'_>| {
            let imageless = |template: &Template| template.containers.is_empty();
            let same = |own: &Template| imageless(own) || imageless(ctx.template) || own.has_images_of(ctx.template);
            !ctx.workload.is_superseded(&version.hash) && version.template.is_none_or(same)
        };
        let wanted =
            found.iter().position(|(it, _)| ctx.workload.wanted_hash.as_ref() == Some(&it.hash) && holds_template(it));
        let observed = self.observed && (wanted.is_some() || status.latest_created_revision_name.is_empty());
        let RevisionTarget { desired, problem } = wanted.map(|position| found[position].1.clone()).unwrap_or_default();
        let mut versions = VersionSet::new(ctx, found.into_iter().map(|(version, _)| version).collect(), wanted);

        if observed && wanted.is_none() {
            versions.wanted.name = ctx.object.meta.name.clone();
        }
        let caught_up = status.latest_ready_revision_name == status.latest_created_revision_name;
        let done = observed && caught_up && status.conditions.with_status("Ready", "True").is_some();
        let share = versions.wanted.traffic.filter(|_| !status.traffic.is_empty());
        let unrouted = done && share == Some(0);
        let replicas = desired.unwrap_or(0);
        let rolled_out = done && (desired.is_none() || versions.wanted.ready_count() > 0);
        let problems =
            [self.failure(ctx).filter(|_| observed), problem, self.late_route(ctx).filter(|_| observed && caught_up)];
        versions.problem = problems.into_iter().flatten().min_by_key(|problem| !problem.definite);
        // Zero replicas are rest only for a Revision that is ready to be woken.
        let at_rest = caught_up && wanted.is_some() && versions.problem.is_none() && share != Some(0);
        versions.desired = desired.map(|desired| if at_rest { desired } else { desired.max(1) });
        versions.controller =
            Controller { observed, updated: replicas, ready: replicas, rolled_out, ..versions.controller };
        versions.on_demand = true;
        versions.counts_only = observed && (versions.wanted.counts.is_some() || desired.is_none());
        versions.strategy = Some(Strategy { weight: share, ..Strategy::named("TrafficSplit") });
        if unrouted {
            let message = format!("revision {} is ready, and is given no traffic", versions.wanted.name).into();
            versions.hold = Some(Hold { reason: Reason::AWAITING_PROMOTION, message });
        } else if observed && !done {
            versions.pending = Some(Hold { reason: Reason::AWAITING_STEP, message: self.awaited(ctx, caught_up) });
        } else if let Some(share @ ..100) = share.filter(|_| done) {
            versions.notes.push(format!("revision {} has {share}% of traffic", versions.wanted.name).into());
        }
        let routes = status.conditions.find("RoutesReady").filter(|_| observed);
        versions.route = Some(OwnRoute {
            url: status.url.clone(),
            routed: routes.filter(|it| it.status != "Unknown").map(|it| it.status == "True").or(done.then_some(true)),
            fault: routes.filter(|it| it.status == "False").map(|it| problem_in(ctx, it)),
        });
        Ok(versions)
    }
}

fn is_past_deadline(ctx: &WorkloadContext<'_>, since: Option<Timestamp>) -> bool {
    since.is_some_and(|since| ctx.has_passed(since + ctx.deadline))
}

fn explanation(Condition { reason, message, .. }: &Condition) -> Explanation {
    let summary = if reason.is_empty() && !message.unredacted().is_empty() { "Knative says" } else { reason };
    Explanation::new(summary, &message.without_rejected_value())
}

impl KnativeService {
    fn failure(&self, ctx: &WorkloadContext<'_>) -> Option<Problem> {
        let subjects = ["ConfigurationsReady", "RoutesReady", "Ready"];
        let condition = subjects.into_iter().find_map(|it| self.status.conditions.with_status(it, "False"))?;
        let problem = problem_in(ctx, condition);
        let output = ctx.allowed_output(self.output.as_ref());
        let author = if problem.reason == Reason::CONTAINER_EXITED { Author::Program } else { Author::Unknown };
        let output = output.map(|output| format!(": {}", ctx.quote(output, author))).unwrap_or_default();
        let definite = problem.definite || is_past_deadline(ctx, condition.last_transition_time);
        Some(Problem { message: format!("{}{output}", problem.message).into(), definite, ..problem })
    }

    /// Knative gives a Route no deadline, whether it waits for its Ingress, its load balancer or its certificate.
    fn late_route(&self, ctx: &WorkloadContext<'_>) -> Option<Problem> {
        let conditions = &self.status.conditions;
        let routes = conditions.find("RoutesReady").or(conditions.find("Ready"))?;
        let planned = if routes.reason == "RolloutInProgress" { self.rollout_duration } else { Duration::ZERO };
        // The condition has been Unknown for as long as the Revision took to come up.
        let revised = conditions.find("ConfigurationsReady").and_then(|it| it.last_transition_time);
        let since = routes.last_transition_time.max(revised).map(|since| since + planned);
        (routes.status == "Unknown" && is_past_deadline(ctx, since)).then(|| {
            let why = ctx.quote(&explanation(routes).into_quoted(), Author::Controller);
            let message = format!("its route is not ready after {}: {why}", short_age(planned + ctx.deadline));
            Problem::new(Reason::AWAITING_ADDRESS, message.trim_end_matches([':', ' ']), true)
        })
    }

    fn awaited(&self, ctx: &WorkloadContext<'_>, caught_up: bool) -> Text {
        let unknown = self.status.conditions.with_status("Ready", "Unknown");
        let text = unknown.map(|it| Text::from(ctx.explain(&explanation(it), Author::Controller)));
        text.filter(|text| !text.is_empty()).unwrap_or_else(|| match caught_up {
            true => Text::new_static("waiting for Knative to route to it"),
            false => scrub(&format!("waiting for revision {}", self.status.latest_created_revision_name)),
        })
    }
}
