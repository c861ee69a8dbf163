//! One Job, as a run.

use std::cmp::Reverse;
use std::time::Duration;

use adsum_model::{Problem, Reason, Run, RunStatus, Text, Timestamp, first_few};

use super::containers::count_containers;
use super::refusals::{QUOTA_RECOUNT, latest_create_failure, pods_refused};
use crate::context::{Author, WorkloadContext};
use crate::diagnosis::{Finding, PodContext, display_name, worst};
use crate::objects::{ContainerRole, ContainerState, Job, JobEnd, Object, PodContainer, PodEntry};

/// How long a sidecar may take to stop by itself.
const SIDECAR_STOP_ALLOWANCE: Duration = Duration::from_mins(2);
/// How long what may be a second worker is given at least, and with no success to go by.
const WORKER_ALLOWANCE: Duration = Duration::from_mins(10);
const NO_SUCCESS_ALLOWANCE: Duration = Duration::from_hours(1);

pub(super) struct OwnedJob<'a> {
    pub(super) object: &'a Object,
    pub(super) job: &'a Job,
    pub(super) pods: Vec<PodEntry<'a>>,
    /// The Job was deleted, and this is its last state.
    pub(super) gone: bool,
}

impl OwnedJob<'_> {
    pub(super) fn created(&self) -> Timestamp {
        self.object.meta.created.unwrap_or_default()
    }

    pub(super) fn is_running(&self) -> bool {
        self.job.end.is_none() && !self.gone && !self.object.meta.deleted
    }
}

/// `usual_limit` is how long a run may take, going by those that succeeded.
pub(super) fn summarise(ctx: &WorkloadContext<'_>, owned: &OwnedJob<'_>, usual_limit: Option<Duration>) -> Run {
    let &OwnedJob { object, job, ref pods, gone } = owned;
    let deleted = gone || object.meta.deleted;
    let end = job.end.as_ref().or(job.pending_end.as_ref().filter(|_| deleted));
    let former = ctx.index.deleted_children(object).filter_map(|it| Some((&it.meta, it.as_pod()?)));
    let mut all: Vec<PodEntry<'_>> = pods.iter().copied().chain(former).collect();
    all.sort_by_key(|(meta, _)| Reverse((meta.created, &meta.name)));

    let started = all.iter().any(|(_, pod)| pod.has_run()) || job.failed_pods > 0;
    let status = match end {
        Some(JobEnd { failure: None, .. }) => RunStatus::Successful,
        Some(_) => RunStatus::Failed,
        None if deleted => RunStatus::Removed,
        None if job.suspended => RunStatus::Pending,
        None if started || (all.is_empty() && job.active_pods > 0 && ctx.snapshot.is_saved()) => RunStatus::Active,
        None => RunStatus::Pending,
    };
    // A rejected pod says nothing once a later one has been taken.
    let taken = all.iter().position(|(_, pod)| !pod.is_rejected() && pod.set_up).unwrap_or(all.len());
    let current =
        all.iter().enumerate().filter(|(age, (_, pod))| !pod.is_rejected() || *age < taken).map(|(_, pod)| pod);
    let findings = current.filter_map(|&(meta, pod)| {
        let pod_ctx = PodContext::new(ctx, meta, pod);
        let own = pod_ctx.diagnose_run(status);
        let held = (status == RunStatus::Active).then(|| kept_running_by_sidecar(&pod_ctx, job, usual_limit)).flatten();
        Some((meta, pod, worst(held.into_iter().chain(own))?))
    });
    let worst_pod = findings.filter(|_| status != RunStatus::Successful).min_by_key(|(.., finding)| !finding.definite);
    let replica = worst_pod.as_ref().map(|&(meta, pod, _)| (meta, pod)).or(all.first().copied());
    let refused = || {
        let lacking = status != RunStatus::Successful && pods.iter().all(|(_, pod)| pod.finished);
        // The Job's own pods free quota as they end.
        let ended = all.iter().flat_map(|(_, pod)| &pod.containers).filter_map(|it| it.latest_exit()?.finished).max();
        let refusal = latest_create_failure(ctx.index, object, &all, ended.map(|ended| ended + QUOTA_RECOUNT * 2))
            .filter(|_| lacking)?;
        Some(pods_refused(ctx, &refusal, true))
    };
    let suspended = (job.suspended && !status.is_finished())
        .then(|| Problem::new(Reason::SUSPENDED, "its Job is suspended", false));
    let restarts = all.iter().flat_map(|(_, pod)| &pod.containers).filter(|it| it.spec.role != ContainerRole::Sidecar);
    let restarts = restarts.fold(0_u32, |sum, it| sum.saturating_add(it.restarts));

    Run {
        name: object.meta.name.clone(),
        uid: object.meta.uid.clone(),
        template: Some(job.template.digest),
        since_edit: ctx.workload.last_edit.is_some_and(|edit| object.meta.created > Some(edit)),
        label: job.template.version.clone(),
        status,
        started: object.meta.created.unwrap_or_default(),
        finished: end.and_then(|end| end.time),
        manual: job.manual,
        failed_attempts: job.failed_pods.max(restarts),
        stands_alone: false,
        unstarted: pods.iter().all(|(meta, pod)| meta.deleted || pod.finished || !pod.has_run()),
        replica: replica.map(|(meta, _)| meta.name.clone()),
        replica_gone: replica.is_some_and(|(meta, _)| gone || pods.iter().all(|(present, _)| present.uid != meta.uid)),
        containers: count_containers(ctx, Some(&job.template), None, replica.into_iter().map(|(_, pod)| pod)),
        ending: ending(status, end.and_then(|end| end.failure.as_ref())).map(Box::new),
        cause: suspended.or_else(refused).or(worst_pod.map(|(.., finding)| finding.into_problem(ctx))).map(Box::new),
    }
}

fn ending(status: RunStatus, failure: Option<&Text>) -> Option<Problem> {
    let (reason, message) = match failure.map(Text::as_str) {
        Some("BackoffLimitExceeded") => (Reason::BACKOFF_LIMIT, "backoff limit reached".to_owned()),
        Some("DeadlineExceeded") => (Reason::RUN_DEADLINE, "deadline exceeded".to_owned()),
        Some("") => (Reason::RUN_FAILED, "its pod failed".to_owned()),
        Some(other) => (Reason::RUN_FAILED, format!("its controller gave up ({other})")),
        None if status == RunStatus::Removed => (Reason::RUN_REMOVED, "deleted before it ended".to_owned()),
        None => return None,
    };
    Some(Problem::new(reason, message, status == RunStatus::Failed))
}

/// Diagnoses a run whose work has ended, and whose pod an ordinary container keeps running. Kubernetes stops only native
/// sidecars. Any other looks like a second worker, so it is given as long as one.
fn kept_running_by_sidecar(pod_ctx: &PodContext<'_>, job: &Job, usual_limit: Option<Duration>) -> Option<Finding> {
    let PodContext { ctx, meta, pod, .. } = *pod_ctx;
    if pod.finished || meta.deleted {
        return None;
    }
    let ordinary = || pod.containers.iter().filter(|it| it.spec.role == ContainerRole::Main);
    // If all have such names, as a report on a proxy might, the names say nothing.
    let names_tell =
        job.template.containers.iter().any(|own| own.role == ContainerRole::Main && !own.is_named_as_sidecar());
    let is_sidecar = |it: &PodContainer| {
        let declared = job.template.containers.iter().any(|own| own.name == it.spec.name);
        !declared || (names_tell && it.spec.is_named_as_sidecar())
    };
    let running = || ordinary().filter(|it| it.is_running());
    running().next()?;
    // A container that failed and has been restarted before will be restarted again.
    let ended = ordinary().filter(|it| !is_sidecar(it)).filter_map(|it| match &it.state {
        ContainerState::Ended(exit) if exit.code == 0 || it.restarts == 0 => Some((it, exit)),
        _ => None,
    });
    let (work, exit) = ended.max_by_key(|(_, exit)| (exit.code != 0, exit.finished))?;
    let certain = exit.code != 0 || ordinary().all(|it| is_sidecar(it) || matches!(it.state, ContainerState::Ended(_)));
    let allowance = match certain {
        true => SIDECAR_STOP_ALLOWANCE,
        false => usual_limit.map_or(NO_SUCCESS_ALLOWANCE, |limit| limit.max(WORKER_ALLOWANCE)),
    };
    let definite = ctx.has_passed(exit.finished? + allowance);
    let failure = (exit.code != 0).then(|| pod_ctx.exited(work, exit)).flatten();
    // Here the output of the work, and of its probe, loses the values in the template's scripts too.
    let strict = |it: Finding| Finding {
        message: ctx.quote_after_colon(it.message, Author::Unknown),
        quote: it.quote.map(|(output, _)| (output, Author::Unknown)),
        ..it
    };
    let failure = failure.map(|it| strict(it).into_problem(ctx).message.into());
    let ending = failure.unwrap_or_else(|| format!("{} has finished", display_name(work)));
    let message = format!("{ending}, but its pod is kept running by {}", first_few(running().map(|it| &it.spec.name)));
    Some(Finding::new(Reason::RUN_HELD_OPEN, message, definite).with_container(work))
}
