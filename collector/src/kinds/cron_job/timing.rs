//! A CronJob's Jobs, held against its schedule: runs that were missed, that hang, or that are always replaced.

use std::time::Duration;

use adsum_model::{Problem, Reason, Run, Timestamp, short_age};

use super::calendar::{Calendar, CalendarError};
use super::details::{CronJob, Edit};
use crate::context::{Author, WorkloadContext};
use crate::kinds::job::OwnedJob;
use crate::objects::EventCause;

/// A run may start two intervals late, but this much at least and at most.
const MIN_SLACK: Duration = Duration::from_mins(2);
const MAX_SLACK: Duration = Duration::from_mins(10);
/// A run hangs once it has taken this many times as long as the longest that succeeded.
const HANG_FACTOR: u32 = 3;
/// The least that a run is given while no other is due.
const HANG_BEFORE_NEXT_RUN: Duration = Duration::from_hours(6);
/// With no success to go by, the least that a run is given if it blocks the schedule, and if it does not.
const NO_SUCCESS_BLOCKING_LIMIT: Duration = Duration::from_hours(1);
const NO_SUCCESS_LIMIT: Duration = Duration::from_hours(24);
/// The most of `activeDeadlineSeconds` that is waited for.
const LONGEST_DEADLINE: Duration = Duration::from_hours(24);
/// A Job that was made later than this after its time was catching up.
const ON_TIME: Duration = Duration::from_secs(30);
/// One replaced run may be an accident.
const REPLACED_IN_A_ROW: usize = 2;

pub(super) struct Timing<'a> {
    cron: &'a CronJob,
    ctx: &'a WorkloadContext<'a>,
    /// Newest first.
    jobs: &'a [OwnedJob<'a>],
    calendar: Calendar,
    /// No run is owed for a time before this.
    in_force_since: Timestamp,
    /// The schedule was edited at a time that is not known.
    undated: bool,
}

/// How long a run may take, going by those that succeeded.
pub(super) fn usual_limit(jobs: &[OwnedJob<'_>]) -> Option<Duration> {
    let took = |it: &OwnedJob<'_>| {
        let end = it.job.end.as_ref().filter(|end| end.failure.is_none())?;
        Some(end.time?.since(it.object.meta.created?))
    };
    jobs.iter().filter_map(took).max().map(|longest| longest * HANG_FACTOR)
}

impl<'a> Timing<'a> {
    pub(super) fn new(
        cron: &'a CronJob,
        ctx: &'a WorkloadContext<'a>,
        jobs: &'a [OwnedJob<'a>],
    ) -> Result<Self, CalendarError> {
        let unzoned = Calendar::new(&cron.pattern, cron.schedule.time_zone.as_deref())?;
        let last_run = cron.status.last_schedule_time;
        let zoned = last_run.and_then(|time| unzoned.with_a_run_at(time));
        let (edited, undated) = match &cron.last_edit {
            Edit::None => (None, false),
            Edit::Watched(at) => (Some(*at.get_or_init(|| ctx.now)), false),
            Edit::Earlier { at: None, .. } => (None, last_run.is_some() && zoned.is_none()),
            // An edit is put down to the template if that changed, and the runs before it fit the present schedule.
            Edit::Earlier { at: Some(at), template } => {
                let mut before = jobs.iter().filter(|it| !it.job.manual && it.created() < *at);
                let latest = before.next();
                // Replace leaves gaps between the Jobs that remain.
                let previous = before.next().filter(|_| cron.schedule.concurrency_policy != "Replace");
                let follows = |calendar: &Calendar| {
                    let due = previous.and_then(|it| calendar.expected_after(it.created()));
                    due.zip(latest)
                        .is_none_or(|(due, it)| it.created().since(due).max(due.since(it.created())) <= ON_TIME)
                };
                let explained =
                    latest.is_some_and(|it| it.job.template.digest != *template) && zoned.as_ref().is_some_and(follows);
                (Some(*at).filter(|_| !explained), false)
            }
        };
        Ok(Self {
            cron,
            ctx,
            jobs,
            calendar: zoned.filter(|_| edited < last_run).unwrap_or(unzoned),
            in_force_since: edited.max(ctx.object.meta.created).unwrap_or(ctx.now),
            undated,
        })
    }

    /// When the next run should start. One that is a little late, or whose Job is yet to be seen, is still to come.
    pub(super) fn next_run(&self) -> Option<Timestamp> {
        let now = self.ctx.now;
        if self.running().iter().any(|(.., job)| job.is_none()) {
            return Some(now);
        }
        let last = self.cron.status.last_schedule_time.unwrap_or_default().max(self.in_force_since);
        let next = self.calendar.expected_after(last).filter(|next| *next + self.slack(last) > now);
        next.or_else(|| self.calendar.expected_after(now))
    }

    pub(super) fn fault(&self, runs: &[Run]) -> Option<Problem> {
        // The controller calls a date that never comes invalid, but it is meant.
        if matches!(self.calendar, Calendar::Never) {
            return None;
        }
        rejection(self.ctx, self.last_start())
            .or_else(|| self.hanging(runs))
            .or_else(|| self.missed())
            .or_else(|| self.replaced())
    }

    fn scheduled(&self) -> impl Iterator<Item = &'a OwnedJob<'a>> + Clone + use<'a> {
        self.jobs.iter().filter(|it| !it.job.manual)
    }

    fn has_policy(&self, policy: &str) -> bool {
        self.cron.schedule.concurrency_policy == policy
    }

    /// A Job can be seen before its CronJob's status lists it.
    fn last_start(&self) -> Timestamp {
        let made = self.scheduled().next().map(OwnedJob::created);
        self.cron.status.last_schedule_time.max(made).unwrap_or_default().max(self.in_force_since)
    }

    /// `startingDeadlineSeconds` allows a late start, but only until the run after it is due.
    fn slack(&self, after: Timestamp) -> Duration {
        let interval = self.calendar.interval_after(after).unwrap_or_default();
        (interval * 2).clamp(MIN_SLACK, MAX_SLACK).max(self.cron.starting_deadline.unwrap_or_default().min(interval))
    }

    /// The time of the first run after this, once that is past by more than the slack.
    fn overdue(&self, after: Timestamp) -> Option<Timestamp> {
        self.calendar.due_after(after).filter(|due| self.ctx.has_passed(*due + self.slack(after)))
    }

    /// The name and start of each scheduled run that is under way, oldest first. Where no Job is seen, the status says.
    fn running(&self) -> Vec<(&'a str, Timestamp, Option<&'a OwnedJob<'a>>)> {
        let status = &self.cron.status;
        let seen = self.scheduled().filter(|it| it.is_running());
        let mut runs = Vec::from_iter(seen.map(|it| (it.object.meta.name.as_str(), it.created(), Some(it))));
        let unseen = status.active.iter().find(|active| self.jobs.iter().all(|it| it.object.meta.name != active.name));
        if let Some((active, started)) = unseen.zip(status.last_schedule_time).filter(|_| runs.is_empty()) {
            runs.push((&active.name, started, None));
        }
        runs.reverse();
        runs
    }

    /// Without `Forbid`, a run that hangs matters only until a later one ends.
    fn hanging(&self, runs: &[Run]) -> Option<Problem> {
        let blocks = self.has_policy("Forbid");
        let last_to_end = self.jobs.iter().find(|it| it.job.end.is_some()).map(OwnedJob::created);
        let matters = |&(_, started, job): &(&str, Timestamp, Option<&OwnedJob<'_>>)| {
            blocks
                || (self.has_policy("Allow") && Some(started) > last_to_end && job.is_some_and(|it| !it.job.suspended))
        };
        let (name, started, job) = self.running().into_iter().find(matters)?;
        if runs.iter().any(|run| run.name == name && run.counts_as_failed()) {
            return None;
        }
        let interval = self.calendar.interval_after(started)?;
        let untried = match blocks {
            true => NO_SUCCESS_BLOCKING_LIMIT.max(interval * 2),
            false => NO_SUCCESS_LIMIT.max(interval * HANG_FACTOR),
        };
        let deadline = job.and_then(|it| it.job.deadline).unwrap_or_default().min(LONGEST_DEADLINE);
        let usual = usual_limit(self.jobs);
        let limit = usual.unwrap_or(untried).max(deadline).max(self.ctx.deadline);
        let summary = format!("run {name} has not ended since {}", started.to_seconds());
        if self.overdue(started).is_none() {
            let far_too_long = (usual? * HANG_FACTOR).max(deadline).max(HANG_BEFORE_NEXT_RUN);
            let message = format!("{summary}, which is far longer than any that succeeded");
            let hangs = self.ctx.has_passed(started + far_too_long);
            return hangs.then(|| Problem::new(Reason::RUN_HANGING, message, true));
        }
        if !self.ctx.has_passed(started + limit) {
            return None;
        }
        let (reason, effect) = match blocks {
            true => (Reason::SCHEDULE_BLOCKED, "; it blocks the schedule, as concurrencyPolicy is Forbid"),
            false => (Reason::RUN_HANGING, ", nor has any later one"),
        };
        Some(Problem::new(reason, summary + effect, true))
    }

    /// Under `Forbid`, nothing is owed for the time that a run took.
    fn free_since(&self) -> Option<Timestamp> {
        let status = &self.cron.status;
        let latest = self.scheduled().next().filter(|it| Some(it.created()) >= status.last_schedule_time);
        match latest.and_then(|it| it.job.end.as_ref()) {
            Some(end) => end.time,
            None if !status.active.is_empty() => Some(self.ctx.now),
            None => status.last_schedule_time.and(self.cron.status_written.max(status.last_successful_time)),
        }
    }

    fn missed(&self) -> Option<Problem> {
        let last_start = self.last_start();
        let forbids = self.has_policy("Forbid");
        if forbids && !self.running().is_empty() {
            return None;
        }
        let since = self.free_since().filter(|_| forbids).unwrap_or_default().max(last_start);
        let due = self.calendar.due_after(since)?;
        let events = self.ctx.index.events_for(&self.ctx.object.resource, &self.ctx.object.meta);
        let warned = events.filter(|it| it.last_seen >= due).find_map(|it| match &it.cause {
            EventCause::NotStarted(why) => Some(why),
            _ => None,
        });
        if warned.is_none() {
            self.overdue(since)?;
        }
        let last = match self.cron.status.last_schedule_time {
            Some(last) => format!("none has started since {}", last.to_seconds()),
            None => "none has ever started".to_owned(),
        };
        let deadline = self.cron.starting_deadline.filter(|deadline| *deadline < MAX_SLACK);
        let why = match (warned, deadline) {
            _ if self.undated => ", unless its schedule was edited since, at a time that is not seen".to_owned(),
            (Some(why), _) => format!(": {why}"),
            (None, Some(deadline)) => format!("; startingDeadlineSeconds allows only {}", short_age(deadline)),
            (None, None) => String::new(),
        };
        let message = format!("missed a run that was due by {}, and {last}{why}", due.to_seconds());
        Some(Problem::new(Reason::RUN_MISSED, message, !self.undated))
    }

    fn replaced(&self) -> Option<Problem> {
        let status = &self.cron.status;
        if !self.has_policy("Replace") {
            return None;
        }
        let ended = self.jobs.iter().filter_map(|it| it.job.end.as_ref()?.time).max().max(status.last_successful_time);
        let since = ended.unwrap_or_default().max(self.in_force_since);
        let watched =
            self.scheduled().skip(1).filter(|it| !it.is_running() && it.job.end.is_none() && it.created() > since);
        // A run that was due and left no trace was replaced, unless the controller was away and is catching up.
        let first_seen = self.cron.first_seen_run;
        let caught_up = |time: Timestamp| {
            self.scheduled().filter(|it| it.created() >= time).last().is_some_and(|it| it.created() > time + ON_TIME)
        };
        let unended = self.scheduled().next().is_some_and(|it| it.job.end.is_none()) || !status.active.is_empty();
        let unwatched_until =
            first_seen.filter(|time| unended && self.cron.records_success && !self.undated && !caught_up(*time));
        let due = std::iter::successors(self.calendar.due_after(since), |time| self.calendar.due_after(*time));
        let unwatched = due.take(REPLACED_IN_A_ROW).filter(|time| Some(*time) < unwatched_until);
        (watched.count() + unwatched.count() >= REPLACED_IN_A_ROW).then(|| {
            let success = match status.last_successful_time {
                Some(time) => format!("none has succeeded since {}", time.to_seconds()),
                None => "none has succeeded".to_owned(),
            };
            let message = format!("each run is deleted before it ends, as concurrencyPolicy is Replace, and {success}");
            Problem::new(Reason::RUNS_REPLACED, message, true)
        })
    }
}

/// The controller's Event that it cannot use the schedule. Such Events stay after the schedule is fixed, so only those
/// from `since` on count.
pub(super) fn rejection(ctx: &WorkloadContext<'_>, since: Timestamp) -> Option<Problem> {
    let events = ctx.index.events_for(&ctx.object.resource, &ctx.object.meta);
    events.filter(|it| it.last_seen >= since).find_map(|it| match &it.cause {
        EventCause::Schedule(why) => {
            let message = format!("its controller starts no run: {}", ctx.quote(why, Author::Controller));
            Some(Problem::new(Reason::SCHEDULE_REJECTED, message, true))
        }
        _ => None,
    })
}
