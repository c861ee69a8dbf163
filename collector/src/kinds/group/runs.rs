//! The runs of a group: Jobs, pods that run to completion, and custom resources that stand for a run.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use adsum_model::observation::HISTORY_LIMITS;
use adsum_model::{Batch, Kind, Problem, Reason, Run, RunStatus, Text};

use super::custom;
use super::members::Members;
use super::replicas::digest;
use crate::context::WorkloadContext;
use crate::index::Member;
use crate::kinds::job::{self, OwnedJob};
use crate::kinds::version_set::{VersionPods, VersionSet};
use crate::objects::{Body, Job, JobEnd, Naming, Object, PODS, Pod, PodEntry, Template};

/// So many of the newest unfinished runs are listed, and as many of those that have been held up the longest.
const LISTED_UNFINISHED: usize = 10;
/// A pod's containers may be the steps of a pipeline, each of which takes as long as it likes.
const NO_LIMIT: Duration = Duration::from_hours(24 * 365);

/// Each run has its own arguments, which make no new version.
pub(super) fn by_images(template: &Template) -> Template {
    Template { digest: digest(&template.version, template.containers.iter()), ..template.clone() }
}

fn template_of(members: &Members<'_>, run: &Object) -> Template {
    let template = run.template().cloned().unwrap_or_default();
    if members.kind == Kind::JOB && !members.is_generated { template } else { by_images(&template) }
}

pub(super) fn template(members: &Members<'_>) -> Template {
    let with_pods = members.objects().find(|it| it.as_custom().is_none());
    template_of(members, with_pods.unwrap_or(members.newest()))
}

fn pods_of<'a>(ctx: &WorkloadContext<'a>, member: &'a Member) -> Result<Vec<PodEntry<'a>>, Text> {
    let own = member.object.as_pod().map(|pod| (&member.object.meta, pod));
    Ok(own.into_iter().chain(ctx.owned(&member.object)?.pods).collect())
}

/// A pod that was deleted while it ran has no outcome, whatever its containers then exit with.
fn as_job(object: &Object, pod: &Pod) -> Job {
    let time = pod.containers.iter().filter_map(|it| it.latest_exit()?.finished).max();
    let end = JobEnd { time, failure: pod.failed.then(Text::default) };
    let template = object.template().cloned().unwrap_or_default();
    Job { template, end: (pod.finished && !object.meta.deleted).then_some(end), ..Job::default() }
}

fn summarise<'a>(ctx: &WorkloadContext<'a>, members: &Members<'a>, member: &'a Member) -> Result<Run, Text> {
    let Member { object, gone, .. } = member;
    let of_pod = object.as_pod().map(|pod| as_job(object, pod));
    let (job, limit) = match (&object.body, &of_pod) {
        (Body::Job(job), _) => (job.as_ref(), None),
        (_, Some(job)) => (job, Some(NO_LIMIT)),
        _ => return Ok(custom::as_run(ctx, member)),
    };
    let owned = OwnedJob { object, job, pods: pods_of(ctx, member)?, gone: *gone };
    // Searching a text for the values of a thousand other runs would be slow.
    let quoted_from = ctx.index.owned_by(object).filter(|it| it.template().is_some()).chain([&**object]);
    let mut own = WorkloadContext::new(ctx.snapshot, ctx.object)?;
    own.quoted_from = quoted_from.chain(members.resource.map(|(resource, _)| resource)).collect();
    let run = ctx.within(own, |own| job::summarise(own, &owned, limit));
    let has_own_name = object.meta.membership.as_ref().is_some_and(|it| it.naming == Naming::Own);
    let stands_alone = members.is_generated && has_own_name && of_pod.is_none() && !gone;
    Ok(Run {
        template: Some(template_of(members, object).digest),
        since_edit: false,
        manual: false,
        stands_alone,
        ..run
    })
}

fn has_ended(member: &Member) -> bool {
    member.gone || member.object.has_failed().is_some()
}

/// The runs that are listed, newest first, with how many unfinished ones are not.
fn listed<'a>(ctx: &WorkloadContext<'a>, members: &Members<'a>) -> Result<(Batch, Vec<&'a Member>), Text> {
    // A custom resource is a run by itself only until it has a pod to speak for it.
    let pods = members.runs.iter().filter(|it| it.object.as_pod().is_some());
    let with_pods = HashSet::<&Text>::from_iter(pods.filter_map(|it| Some(&it.object.meta.membership.as_ref()?.uid)));
    let runs = members
        .runs
        .iter()
        .copied()
        .filter(|it| it.object.as_custom().is_none() || !with_pods.contains(&it.object.meta.uid));
    let (ended, unfinished): (Vec<_>, Vec<_>) = runs.partition(|it| has_ended(it));
    let (newest, older) = unfinished.split_at(unfinished.len().min(LISTED_UNFINISHED));
    let is_held_up = |it: &&&'a Member| pods_of(ctx, it).is_ok_and(|pods| !pods.iter().any(|(_, pod)| pod.ready));
    let under_way =
        Vec::from_iter(newest.iter().chain(older.iter().rev().filter(is_held_up).take(LISTED_UNFINISHED)).copied());
    let runs = under_way.iter().chain(&ended).map(|it| summarise(ctx, members, it));
    let mut runs = runs.collect::<Result<Vec<_>, _>>()?;
    runs.sort_by_cached_key(|run| Reverse((run.started, run.finished, run.name.clone())));
    let unlisted = (unfinished.len() - under_way.len()) as u32;
    let mut batch = Batch { runs, unlisted, may_serve: members.kind != Kind::JOB, ..Batch::default() };
    let last_success = batch.runs.iter().find(|run| run.status == RunStatus::Successful);
    let decisive = [batch.open_failure(), batch.deciding(), last_success].map(|run| run.map(|run| run.uid.clone()));
    let mut finished = 0;
    batch.runs.retain(|run| {
        finished += u32::from(run.status.is_finished());
        !run.status.is_finished()
            || finished <= u32::from(*HISTORY_LIMITS.end())
            || decisive.contains(&Some(run.uid.clone()))
    });
    Ok((batch, under_way))
}

fn unfinished_pods<'a>(ctx: &WorkloadContext<'a>, runs: Vec<&'a Member>) -> Vec<PodEntry<'a>> {
    runs.into_iter().filter_map(|it| pods_of(ctx, it).ok()).flatten().filter(|(_, pod)| !pod.finished).collect()
}

/// For a group that has nothing but runs.
pub(super) fn versions<'a>(ctx: &WorkloadContext<'a>, members: &Members<'a>) -> Result<VersionSet<'a>, Text> {
    let (batch, under_way) = listed(ctx, members)?;
    let wanted = VersionPods {
        name: ctx.object.meta.name.clone(),
        pods: unfinished_pods(ctx, under_way),
        ..VersionPods::default()
    };
    let mut versions = VersionSet::new(ctx, vec![wanted], Some(0));
    versions.controller.observed = true;
    versions.pods_only = members.objects().all(|it| it.as_pod().is_some());
    if members.kind == Kind::JOB && batch.runs.iter().any(|run| run.status == RunStatus::Active) && !ctx.sees(&PODS) {
        versions.notes.push(Text::new_static("no pods seen: it may be stuck"));
    }
    versions.batch = Some(batch);
    Ok(versions)
}

/// What is wrong with a run, in the name of the workload that it serves.
pub(crate) fn failure_of(run: &Run) -> Problem {
    let problem = run.cause.as_deref().or(run.ending.as_deref());
    let verb = if run.status.is_finished() { "failed" } else { "is stuck" };
    let said = problem.map(|problem| format!(": {}", problem.message)).unwrap_or_default();
    let reason = problem.map_or(Reason::RUN_FAILED, |problem| problem.reason.clone());
    Problem::new(reason, format!("run {} {verb}{said}", run.name), true)
}

/// A run that has failed beside replicas that work, such as last night's backup, is named and changes no state.
pub(super) fn add_beside_replicas<'a>(
    ctx: &WorkloadContext<'a>,
    members: &Members<'a>,
    versions: &mut VersionSet<'a>,
) -> Result<(), Text> {
    let (mut batch, under_way) = listed(ctx, members)?;
    batch.runs.retain(|run| members.runs.iter().any(|it| it.object.meta.uid == run.uid && !it.gone));
    match batch.open_failure() {
        Some(run) if run.status.is_finished() && versions.desired.is_some() => {
            versions.notes.push(failure_of(run).message)
        }
        failure => versions.problem = versions.problem.take().or(failure.map(failure_of)),
    }
    if versions.desired.is_none() {
        versions.wanted.pods.extend(unfinished_pods(ctx, under_way));
    }
    Ok(())
}
