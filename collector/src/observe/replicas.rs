//! A workload's pods one by one: for the full list of its replicas, and to choose one for a session.

use std::cmp::Reverse;

use adsum_model::Text;
use adsum_model::api::{ReplicaList, VersionedReplica};
use adsum_model::observation::{Problem, RunStatus};

use super::diagnosis::{Diagnosis, diagnose};
use super::redaction::Redaction;
use super::{Outlook, version};
use crate::kinds::{Family, Lineup};
use crate::objects::{Body, Meta, Object, Pod};

/// The answer to a request must fit one message.
const MAX_REPLICAS_IN_REPLY: usize = 2_500;
const MAX_REPLY_BYTES: usize = adsum_model::link::MAX_MESSAGE_BYTES * 3 / 4;

/// A pod that is the workload's by its chain of owners.
pub(crate) struct Member<'a> {
    pub(crate) meta: &'a Meta,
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
pub(crate) fn members<'a>(family: &Family<'a>) -> Result<Vec<Member<'a>>, Text> {
    let lineup = family.line_up()?;
    let mut members = Vec::new();
    for (position, cohort) in std::iter::once(&lineup.wanted).chain(&lineup.previous).enumerate() {
        let mut pods = cohort.pods.clone();
        pods.sort_by_key(|(meta, _)| &meta.name);
        members.extend(pods.into_iter().map(|(meta, pod)| {
            let diagnosis = match family.is_stranded(pod) {
                _ if meta.deleted || lineup.cron.is_some() => None,
                true => Some(Diagnosis::stranded(family, meta, pod, false)),
                false => diagnose(family, meta, pod),
            };
            Member {
                meta,
                pod,
                version: cohort.name.clone(),
                label: version::label(cohort, Some(pod)),
                wanted: position == 0,
                ready: family.serves(meta, pod),
                looping: diagnosis.as_ref().is_some_and(|it| it.looping),
                problem: diagnosis.map(|it| it.problem),
            }
        }));
    }
    if lineup.cron.is_some() {
        add_runs(family, &lineup, &mut members);
    }
    let redaction = Redaction::new(family);
    members.iter_mut().filter_map(|member| member.problem.as_mut()).for_each(|problem| redaction.of_problem(problem));
    Ok(members)
}

/// A run's failure is its pod's problem until a later run succeeds.
fn add_runs<'a>(family: &Family<'a>, lineup: &Lineup<'a>, members: &mut Vec<Member<'a>>) {
    for object in family.index.owned_by(family.object) {
        let Body::Job(job) = &object.body else { continue };
        members.extend(family.index.owned_by(object).filter_map(|it| match &it.body {
            Body::Pod(pod) if pod.finished => Some(Member {
                meta: &it.meta,
                pod,
                version: object.meta.name.clone(),
                label: job.template.version.clone(),
                wanted: job.template.digest == family.template.digest,
                ready: false,
                looping: false,
                problem: None,
            }),
            _ => None,
        }));
    }
    members.sort_by_key(|member| (Reverse(member.meta.created), &member.meta.name));
    let runs = lineup.cron.iter().flat_map(|cron| &cron.runs);
    for run in runs.take_while(|run| run.status != RunStatus::Successful) {
        if let Some(member) = members.iter_mut().find(|member| Some(&member.meta.name) == run.replica.as_ref()) {
            let problem = run.cause.as_deref().or(run.ending.as_deref()).cloned();
            member.problem = problem.map(|problem| Problem { definite: run.counts_as_failed(), ..problem });
        }
    }
}

/// A workload's replicas, beyond the few that an observation names.
pub(crate) fn replicas(outlook: &Outlook<'_>, object: &Object) -> Result<ReplicaList, Text> {
    let family = Family::of(outlook, object)?;
    let mut members = members(&family)?;
    members.retain(|member| !member.pod.finished);
    members.sort_by_key(|member| !member.wanted);
    let (total, mut bytes) = (members.len(), 0);
    let listed = members.into_iter().take(MAX_REPLICAS_IN_REPLY).map(|member| VersionedReplica {
        replica: version::replica(&family, member.meta, member.pod),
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
