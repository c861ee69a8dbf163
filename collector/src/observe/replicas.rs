//! A workload's pods one by one: for the full list of its replicas, and to choose one for a session.

use std::cmp::Reverse;
use std::collections::HashSet;

use adsum_model::api::{ReplicaList, VersionedReplica};
use adsum_model::{Problem, RunStatus, Text};

use super::version;
use crate::context::WorkloadContext;
use crate::diagnosis::{Finding, diagnose};
use crate::kinds::{VersionPods, VersionSet};
use crate::objects::{Body, ObjectMeta, Pod};

/// The answer to a request must fit one message.
const MAX_REPLICAS_IN_REPLY: usize = 2_500;
const MAX_REPLY_BYTES: usize = adsum_model::link::MAX_MESSAGE_BYTES * 3 / 4;

/// A pod that is the workload's by its chain of owners.
pub(crate) struct WorkloadPod<'a> {
    pub(crate) meta: &'a ObjectMeta,
    pub(crate) pod: &'a Pod,
    /// Its version's name.
    pub(crate) version: Text,
    pub(crate) label: Text,
    pub(crate) wanted: bool,
    pub(crate) ready: bool,
    /// A container is between two crashes, so being ready says little.
    pub(crate) looping: bool,
    pub(crate) problem: Option<Problem>,
}

/// The replicas by version and name, with the wanted version first. Then the pods of runs that have ended.
pub(crate) fn workload_pods<'a>(ctx: &WorkloadContext<'a>, versions: &VersionSet<'a>) -> Vec<WorkloadPod<'a>> {
    let mut replicas = Vec::new();
    for (position, version) in std::iter::once(&versions.wanted).chain(&versions.previous).enumerate() {
        let mut own = version.pods.clone();
        own.sort_by_key(|(meta, _)| &meta.name);
        replicas.extend(own.into_iter().map(|(meta, pod)| {
            let finding = match ctx.is_on_dead_node(pod) {
                _ if meta.deleted || versions.batch.is_some() => None,
                true => Some(Finding::dead_node(ctx, meta, pod)),
                false => diagnose(ctx, meta, pod),
            };
            WorkloadPod {
                meta,
                pod,
                version: version.name.clone(),
                label: version::label(version, Some(pod)),
                wanted: position == 0,
                ready: ctx.serves(meta, pod),
                looping: finding.as_ref().is_some_and(|it| it.looping),
                problem: finding.map(|it| it.into_problem(ctx)),
            }
        }));
    }
    let in_a_version = HashSet::<&Text>::from_iter(versions.pods().map(|(meta, _)| &meta.uid));
    replicas.extend(versions.run_pods.iter().filter(|(meta, _)| !in_a_version.contains(&meta.uid)).map(
        |&(meta, pod)| {
            let version = meta.owner.as_ref().map_or(&meta.name, |owner| &owner.name).clone();
            let label = version::label(&VersionPods::default(), Some(pod));
            WorkloadPod { meta, pod, version, label, wanted: false, ready: false, looping: false, problem: None }
        },
    ));
    if versions.batch.is_some() {
        add_runs(ctx, versions, &mut replicas);
    }
    replicas
}

/// A run's failure is its pod's problem until a later run succeeds.
fn add_runs<'a>(ctx: &WorkloadContext<'a>, versions: &VersionSet<'a>, replicas: &mut Vec<WorkloadPod<'a>>) {
    for object in ctx.index.owned_by(ctx.object) {
        let Body::Job(job) = &object.body else { continue };
        let pods = ctx.index.owned_by(object).filter_map(|it| Some((&it.meta, it.as_pod()?)));
        replicas.extend(pods.filter(|(_, pod)| pod.finished).map(|(meta, pod)| WorkloadPod {
            meta,
            pod,
            version: object.meta.name.clone(),
            label: job.template.version.clone(),
            wanted: job.template.digest == ctx.template.digest,
            ready: false,
            looping: false,
            problem: None,
        }));
    }
    replicas.sort_by_key(|replica| (Reverse(replica.meta.created), &replica.meta.name));
    let runs = versions.batch.iter().flat_map(|batch| &batch.runs);
    for run in runs.take_while(|run| run.status != RunStatus::Successful) {
        if let Some(replica) = replicas.iter_mut().find(|replica| Some(&replica.meta.name) == run.replica.as_ref()) {
            let problem = run.cause.as_deref().or(run.ending.as_deref()).cloned();
            replica.problem = problem.map(|problem| Problem { definite: run.counts_as_failed(), ..problem });
        }
    }
}

/// A workload's replicas, beyond the few that an observation names.
pub(crate) fn list_replicas<'a>(ctx: &WorkloadContext<'a>, versions: &VersionSet<'a>) -> ReplicaList {
    let mut replicas = workload_pods(ctx, versions);
    replicas.retain(|replica| !replica.pod.finished);
    replicas.sort_by_key(|replica| !replica.wanted);
    let total = replicas.len();
    let mut bytes = 0;
    let listed = replicas.into_iter().take(MAX_REPLICAS_IN_REPLY).map(|replica| VersionedReplica {
        replica: version::replica(ctx, replica.meta, replica.pod),
        version: replica.version.into(),
        label: replica.label.into(),
        wanted: replica.wanted,
        created: replica.meta.created,
        message: replica.problem.map(|problem| problem.message.into()).unwrap_or_default(),
    });
    let fits = |replica: &VersionedReplica| {
        bytes += serde_json::to_vec(replica).map_or(0, |json| json.len());
        bytes <= MAX_REPLY_BYTES
    };
    ReplicaList { items: listed.take_while(fits).collect(), total }
}
