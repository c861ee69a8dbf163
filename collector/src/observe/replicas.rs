//! A workload's pods one by one: for the full list of its replicas, and to choose one for a session.

use std::cmp::Reverse;

use adsum_model::Text;
use adsum_model::api::{ReplicaList, VersionedReplica};
use adsum_model::observation::{Problem, RunStatus};

use super::diagnosis::{Diagnosis, diagnose};
use super::redaction::Redaction;
use super::{ClusterSnapshot, version};
use crate::kinds::{VersionSet, WorkloadContext};
use crate::objects::{Body, Object, ObjectMeta, Pod};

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
    /// It is between two crashes, so being ready says little.
    pub(crate) looping: bool,
    pub(crate) problem: Option<Problem>,
}

/// The replicas by version and name, with the wanted version first. Then the pods of runs that have ended.
pub(crate) fn members<'a>(ctx: &WorkloadContext<'a>) -> Result<Vec<WorkloadPod<'a>>, Text> {
    let versions = ctx.versions()?;
    let mut members = Vec::new();
    for (position, version) in std::iter::once(&versions.wanted).chain(&versions.previous).enumerate() {
        let mut pods = version.pods.clone();
        pods.sort_by_key(|(meta, _)| &meta.name);
        members.extend(pods.into_iter().map(|(meta, pod)| {
            let diagnosis = match ctx.is_on_dead_node(pod) {
                _ if meta.deleted || versions.cron.is_some() => None,
                true => Some(Diagnosis::on_dead_node(ctx, meta, pod, false)),
                false => diagnose(ctx, meta, pod),
            };
            WorkloadPod {
                meta,
                pod,
                version: version.name.clone(),
                label: version::label(version, Some(pod)),
                wanted: position == 0,
                ready: ctx.serves(meta, pod),
                looping: diagnosis.as_ref().is_some_and(|it| it.looping),
                problem: diagnosis.map(|it| it.problem),
            }
        }));
    }
    if versions.cron.is_some() {
        add_runs(ctx, &versions, &mut members);
    }
    let redaction = Redaction::new(ctx);
    members.iter_mut().filter_map(|member| member.problem.as_mut()).for_each(|problem| redaction.of_problem(problem));
    Ok(members)
}

/// A run's failure is its pod's problem until a later run succeeds.
fn add_runs<'a>(ctx: &WorkloadContext<'a>, versions: &VersionSet<'a>, members: &mut Vec<WorkloadPod<'a>>) {
    for object in ctx.index.owned_by(ctx.object) {
        let Body::Job(job) = &object.body else { continue };
        members.extend(ctx.index.owned_by(object).filter_map(|it| match &it.body {
            Body::Pod(pod) if pod.finished => Some(WorkloadPod {
                meta: &it.meta,
                pod,
                version: object.meta.name.clone(),
                label: job.template.version.clone(),
                wanted: job.template.digest == ctx.template.digest,
                ready: false,
                looping: false,
                problem: None,
            }),
            _ => None,
        }));
    }
    members.sort_by_key(|member| (Reverse(member.meta.created), &member.meta.name));
    let runs = versions.cron.iter().flat_map(|cron| &cron.runs);
    for run in runs.take_while(|run| run.status != RunStatus::Successful) {
        if let Some(member) = members.iter_mut().find(|member| Some(&member.meta.name) == run.replica.as_ref()) {
            let problem = run.cause.as_deref().or(run.ending.as_deref()).cloned();
            member.problem = problem.map(|problem| Problem { definite: run.counts_as_failed(), ..problem });
        }
    }
}

/// A workload's replicas, beyond the few that an observation names.
pub(crate) fn replicas(snapshot: &ClusterSnapshot<'_>, object: &Object) -> Result<ReplicaList, Text> {
    let ctx = WorkloadContext::of(snapshot, object)?;
    let mut members = members(&ctx)?;
    members.retain(|member| !member.pod.finished);
    members.sort_by_key(|member| !member.wanted);
    let (total, mut bytes) = (members.len(), 0);
    let listed = members.into_iter().take(MAX_REPLICAS_IN_REPLY).map(|member| VersionedReplica {
        replica: version::replica(&ctx, member.meta, member.pod),
        version: member.version.into(),
        label: member.label.into(),
        wanted: member.wanted,
        created: member.meta.created,
        message: member.problem.map(|problem| problem.message.into()).unwrap_or_default(),
    });
    let fits = |replica: &VersionedReplica| {
        bytes += serde_json::to_vec(replica).map_or(0, |json| json.len());
        bytes <= MAX_REPLY_BYTES
    };
    Ok(ReplicaList { items: listed.take_while(fits).collect(), total })
}
