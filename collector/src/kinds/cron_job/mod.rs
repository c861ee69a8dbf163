//! CronJobs: their status records no failure, so the Jobs and their pods are what is read.

mod calendar;
mod details;
mod managed_fields;
mod timing;

use std::cmp::Reverse;
use std::time::Duration;

use adsum_model::observation::{DEFAULT_HISTORY_LIMIT, HISTORY_LIMITS};
use adsum_model::{Batch, Digest, Kind, Problem, Reason, Run, RunStatus, Schedule, Text, scrub};
use serde::Deserialize;

use self::details::{CronJob, Edit, Status};
use self::managed_fields::last_schedule_write;
use self::timing::Timing;
use super::definition::{KindDefinition, WorkloadKind};
use super::job::{self, OwnedJob};
use super::refusals::latest_create_failure;
use super::version_set::{VersionPods, VersionSet};
use crate::context::{Author, WorkloadContext};
use crate::objects::{Body, JOBS, PODS, RawObject, ReadResult, ResourceSpec, Template, Workload, parse};

/// Under `Allow`, runs that hang pile up without end.
const MAX_UNFINISHED_RUNS: usize = 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    schedule: String,
    time_zone: Option<String>,
    concurrency_policy: Option<Text>,
    suspend: Option<bool>,
    starting_deadline_seconds: Option<u64>,
    successful_jobs_history_limit: Option<u32>,
    job_template: RawObject<JobSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct JobSpec {
    ttl_seconds_after_finished: Option<u32>,
    template: Template,
}

pub(super) fn definition() -> KindDefinition {
    let spec = ResourceSpec::new("batch/v1", "cronjobs", "CronJob").workloads(Kind::CRON_JOB, &[&JOBS, &PODS]);
    KindDefinition::new(&spec.build(), read)
}

fn read(json: &str) -> ReadResult<Workload<CronJob>> {
    let RawObject { metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
    let fewest = i64::from(*HISTORY_LIMITS.start());
    let most = i64::from(*HISTORY_LIMITS.end());
    let limit = metadata.annotations.history_limit.as_ref().map(|limit| limit.trim().parse::<i64>().ok());
    let job = spec.job_template.spec;
    let suspended = spec.suspend == Some(true);
    let cron = CronJob {
        digest: Digest::of(format!("{:?}", (&spec.schedule, &spec.time_zone, suspended)).as_bytes()),
        last_edit: match metadata.generation {
            1 => Edit::None,
            _ => Edit::Earlier { at: last_schedule_write(json), template: job.template.digest },
        },
        first_seen_run: status.last_schedule_time,
        pattern: spec.schedule.as_str().into(),
        starting_deadline: spec.starting_deadline_seconds.map(Duration::from_secs),
        status_written: metadata.last_status_write(),
        schedule: Schedule {
            cron: scrub(&spec.schedule),
            time_zone: spec.time_zone.as_deref().map(scrub),
            concurrency_policy: spec.concurrency_policy.unwrap_or(Text::new_static("Allow")),
            history_limit: limit.flatten().map_or(DEFAULT_HISTORY_LIMIT, |limit| limit.clamp(fewest, most) as u8),
            last_schedule_time: status.last_schedule_time,
        },
        records_success: spec.successful_jobs_history_limit != Some(0) && job.ttl_seconds_after_finished != Some(0),
        bad_limit: limit.is_some_and(|limit| !limit.is_some_and(|limit| (fewest..=most).contains(&limit))),
        status,
    };
    let workload = Workload { suspended, ..Workload::new(&metadata, job.template, 0, cron) };
    Ok((metadata, workload))
}

impl WorkloadKind for CronJob {
    fn versions<'a>(&self, ctx: &WorkloadContext<'a>) -> Result<VersionSet<'a>, Text> {
        let present = ctx.index.owned_by(ctx.object).map(|job| (job, false));
        let mut jobs = Vec::new();
        for (object, gone) in present.chain(ctx.index.deleted_children(ctx.object).map(|job| (job, true))) {
            match &object.body {
                Body::Job(job) => jobs.push(OwnedJob { object, job, pods: ctx.owned(object)?.pods, gone }),
                Body::Unreadable(why) => return Err(why.clone()),
                _ => {}
            }
        }
        jobs.sort_by_key(|&OwnedJob { object, job, .. }| {
            Reverse((object.meta.created, job.end.as_ref().map(|it| it.time), &object.meta.name))
        });

        // The wanted version comes first, and an earlier one is named after its newest unfinished Job.
        let wanted = VersionPods { name: ctx.object.meta.name.clone(), ..VersionPods::default() };
        let mut by_version = vec![(Some(ctx.template.digest), wanted)];
        let mut batch = Batch { schedule: Some(self.schedule.clone()), ..Batch::default() };
        let mut finished = 0;
        let mut unfinished = 0;
        let usual_limit = timing::usual_limit(&jobs);
        for owned @ OwnedJob { job, pods, .. } in &jobs {
            let run = job::summarise(ctx, owned, usual_limit);
            if !run.status.is_finished() {
                let position =
                    by_version.iter().position(|(template, _)| *template == run.template).unwrap_or_else(|| {
                        let name = run.name.clone();
                        let version = VersionPods { name, template: Some(&job.template), ..VersionPods::default() };
                        by_version.push((run.template, version));
                        by_version.len() - 1
                    });
                by_version[position].1.pods.extend(pods.iter().filter(|(_, pod)| !pod.finished));
            }
            let (taken, room) = match run.status.is_finished() {
                true => (&mut finished, usize::from(self.schedule.history_limit)),
                false => (&mut unfinished, MAX_UNFINISHED_RUNS),
            };
            *taken += 1;
            if *taken <= room {
                batch.runs.push(run);
            }
        }
        batch.unlisted = unfinished.saturating_sub(MAX_UNFINISHED_RUNS) as u32;

        let counts_only = ctx.snapshot.is_saved() && jobs.is_empty() && !ctx.sees(&JOBS);
        if jobs.iter().all(|it| it.job.manual || it.object.meta.created < self.status.last_schedule_time) {
            let run = self.last_scheduled_run(ctx, counts_only);
            batch.runs.extend(run.filter(|run| jobs.iter().all(|it| it.object.meta.name != run.name)));
            batch.runs.sort_by_key(|run| Reverse(run.started));
        }

        let mut versions = VersionSet::new(ctx, by_version.into_iter().map(|(_, version)| version).collect(), Some(0));
        versions.controller.observed = true;
        versions.counts_only = counts_only;
        let made = jobs.iter().filter_map(|it| it.object.meta.created).max();
        let since = [made, self.status.last_schedule_time, ctx.workload.template_edited].into_iter().flatten().max();
        let refusal = latest_create_failure(ctx.index, ctx.object, &[], since.map(|it| it + Duration::from_secs(1)));
        let message = refusal.map(|it| format!("its Jobs are refused: {}", ctx.quote(&it.why, Author::Controller)));
        versions.problem = message.map(|message| Problem::new(Reason::PODS_REFUSED, message, true));
        if unfinished > 0 && !ctx.sees(&PODS) {
            versions.notes.push(Text::new_static("no pods seen: its unfinished runs may be stuck"));
        }
        if !ctx.workload.suspended && !ctx.object.meta.deleted {
            let fault = match Timing::new(self, ctx, &jobs) {
                Ok(timing) => {
                    versions.next_run = Some(timing.next_run());
                    timing.fault(&batch.runs)
                }
                Err(why) => timing::rejection(ctx, self.status.last_schedule_time.unwrap_or_default()).or_else(|| {
                    let message = format!("{why}, so a missed run cannot be told");
                    Some(Problem::new(Reason::SCHEDULE_UNREADABLE, message, false))
                }),
            };
            batch.fault = fault.map(Box::new);
        }
        versions.batch = Some(batch);
        if self.bad_limit {
            let kept = self.schedule.history_limit;
            versions.notes.push(format!("adsum/history-limit must be from 1 to 10, so {kept} is used").into());
        }
        Ok(versions)
    }
}

impl CronJob {
    /// The last scheduled run as the CronJob's status describes it, for when its Job is not in the index.
    fn last_scheduled_run(&self, ctx: &WorkloadContext<'_>, counts_only: bool) -> Option<Run> {
        let Status { active, last_schedule_time, last_successful_time } = &self.status;
        let started = (*last_schedule_time)?;
        // The controller names a Job after the minute for which it is scheduled.
        let name = Text::from(format!("{}-{}", ctx.object.meta.name, started.millis() / 60_000));
        let since_edit = ctx.workload.last_edit.map(|edit| edit < started);
        // Saved objects leave no later chance to learn its version.
        let of_wanted = counts_only && since_edit != Some(false);
        let run = Run {
            name,
            template: of_wanted.then_some(ctx.template.digest),
            since_edit: since_edit == Some(true),
            label: if of_wanted || since_edit == Some(true) { ctx.template.version.clone() } else { Text::default() },
            started,
            ..Run::default()
        };
        Some(if counts_only && !active.is_empty() {
            Run { name: active.last().map_or(run.name.clone(), |it| scrub(&it.name)), status: RunStatus::Active, ..run }
        } else if active.iter().any(|job| job.name == run.name) {
            // The Job exists, and its watch has yet to deliver it.
            return None;
        } else if *last_successful_time >= Some(started) {
            Run { status: RunStatus::Successful, finished: *last_successful_time, ..run }
        } else if counts_only && self.records_success {
            let ending = Problem::new(Reason::RUN_FAILED, "it has ended, and is not recorded as a success", true);
            Run { status: RunStatus::Failed, ending: Some(ending.into()), ..run }
        } else {
            run.with_outcome_unknown()
        })
    }
}
