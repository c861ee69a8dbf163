//! A workload's runs, with what Kubernetes has since forgotten of them. A CronJob's are kept after their Jobs have gone.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::dropped_cause::had_the_event;
use crate::digest::Digest;
use crate::observation::{Batch, HISTORY_LIMITS, Observation, Problem, Run, RunStatus, Schedule};
use crate::reason::Reason;
use crate::text::count;
use crate::time::Timestamp;

/// A run, with the number that its version had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptRun {
    /// The run.
    pub run: Run,
    /// 0 if its version was never seen to be wanted.
    pub version: u64,
}

impl KeptRun {
    /// The code for what went wrong. A pod's cause says more than the limit that it ran into, unless that was time.
    pub fn reason(&self) -> Option<Reason> {
        let ending = self.run.ending.as_ref();
        let cause = self.run.cause.as_ref().filter(|cause| {
            cause.definite || ending.is_none_or(|it| [Reason::BACKOFF_LIMIT, Reason::RUN_FAILED].contains(&it.reason))
        });
        cause.or(ending).map(|problem| problem.reason.clone())
    }

    /// What went wrong, in words.
    pub fn message(&self) -> String {
        let run = &self.run;
        let attempts =
            (run.failed_attempts > 0 && run.ending.is_none()).then(|| count(run.failed_attempts, "failed attempt"));
        // That a bare pod has failed goes without saying, beside why it has.
        let is_pod = run.replica.as_ref() == Some(&run.name) && run.status == RunStatus::Failed;
        let ending = if is_pod && run.cause.is_some() { &None } else { &run.ending };
        let said = [ending, &run.cause].into_iter().flatten().map(|problem| problem.message.to_string());
        attempts.into_iter().chain(said).collect::<Vec<_>>().join(": ")
    }

    /// Whether it says that its version works, or that it does not.
    fn is_decisive(&self) -> bool {
        self.run.is_decisive()
    }

    fn order(&self) -> impl Ord + use<> {
        (self.run.started, self.run.finished, self.run.name.clone())
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RunHistory {
    pub(super) template: Digest,
    /// The generation at which the wanted template was first seen.
    pub(super) version: u64,
    /// Newest first.
    pub(super) runs: Vec<KeptRun>,
    /// The latest finished run that decides, which later runs of unknown outcome must not push out of the history.
    outcome: Option<KeptRun>,
    /// Why no Job can be made, with the start of the newest run at that time. Its Event lasts only an hour.
    pub(super) refusal: Option<(Problem, Option<Timestamp>)>,
    /// A missed run, with the schedule as it was then. A collector that restarts cannot tell what a later edit changed.
    pub(super) missed: Option<Box<(Problem, Schedule)>>,
}

/// A name can be used again for a run by hand, and a run known only from its CronJob's status has no UID.
fn is_same_run(one: &Run, other: &Run) -> bool {
    one.name == other.name && (one.uid == other.uid || one.uid.is_empty() || other.uid.is_empty())
}

/// Jobs and their pods go in any order, so what is seen later can say less.
fn merged(kept: &Run, seen: &Run) -> Run {
    let inferred = seen.uid.is_empty() && !kept.uid.is_empty();
    let settled = matches!(kept.status, RunStatus::Successful | RunStatus::Failed);
    if inferred && (settled || seen.status != RunStatus::Successful) {
        return job_deleted(kept.clone());
    }
    let mut run = seen.clone();
    if inferred {
        run = Run { status: seen.status, finished: seen.finished, ending: None, cause: None, ..kept.clone() };
    }
    // Its version was settled when it was first seen.
    if !kept.uid.is_empty() || seen.uid.is_empty() {
        run.template = kept.template.or(run.template);
    }
    // Only a pod that gets further shows that what kept it from starting is over.
    let still_unstarted = |cause: &Problem| match cause.reason == Reason::PODS_REFUSED {
        true => run.replica.is_none(),
        false => cause.definite && run.unstarted,
    };
    let ended_by_it = |cause: &Problem| run.status.is_finished() && cause.reason != Reason::SUSPENDED;
    let still_true = |cause: &Problem| cause.reason.is_crash() || still_unstarted(cause) || ended_by_it(cause);
    if run.cause.is_none() && run.status != RunStatus::Successful && kept.cause.as_deref().is_some_and(still_true) {
        run.cause = kept.cause.clone();
        run.containers = kept.containers.clone();
        run.replica = kept.replica.clone().or(run.replica);
    } else if run.replica.is_none() && kept.replica.is_some() {
        run.replica = kept.replica.clone();
        run.containers = kept.containers.clone();
    }
    // A pod that is only remembered is one that the collector no longer has.
    run.replica_gone = seen.replica_gone || run.replica != seen.replica;
    if let (Some(present), Some(earlier)) = (&mut run.cause, &kept.cause)
        && run.replica == kept.replica
        && had_the_event(earlier, present)
    {
        **present = Problem { definite: earlier.definite || present.definite, ..(**earlier).clone() };
    }
    run.failed_attempts = run.failed_attempts.max(kept.failed_attempts);
    run
}

/// A run whose Job is gone. If it had not been seen to end, nobody knows how it did.
fn job_deleted(mut run: Run) -> Run {
    run.replica_gone = run.replica.is_some();
    if run.status.is_finished() { run } else { run.with_outcome_unknown() }
}

impl Run {
    /// The same run, ended unseen.
    pub fn with_outcome_unknown(self) -> Self {
        let ending = Problem::new(Reason::OUTCOME_UNKNOWN, "outcome unknown, as its Job went unseen", false);
        Self { status: RunStatus::Removed, ending: Some(ending.into()), ..self }
    }
}

impl RunHistory {
    pub(super) fn of(observation: &Observation, batch: &Batch, before: Option<&Self>) -> Self {
        let template = observation.template;
        let same_version = before.filter(|before| before.template == template);
        let version = same_version.map_or(observation.generation, |before| before.version);
        let earlier = || before.iter().flat_map(|before| &before.runs);
        let number = |of: Option<Digest>| match before {
            _ if of == Some(template) => version,
            Some(before) if of == Some(before.template) => before.version,
            _ => earlier().find(|kept| of.is_some() && kept.run.template == of).map_or(0, |kept| kept.version),
        };

        let remembered = || earlier().chain(same_version.and_then(|before| before.outcome.as_ref()));
        let mut runs: Vec<KeptRun> = Vec::new();
        for seen in &batch.runs {
            let kept = remembered().find(|kept| is_same_run(&kept.run, seen));
            let mut run = kept.map_or_else(|| seen.clone(), |kept| merged(&kept.run, seen));
            // A webhook may change a Job's template. One made while the wanted template stood is of it all the same.
            let is_new = kept.is_none_or(|kept| kept.run.uid.is_empty() && !seen.uid.is_empty());
            let only_dated = before.is_none() && seen.template.is_none();
            if is_new && seen.since_edit && (same_version.is_some() || observation.generation == 1 || only_dated) {
                run.template = Some(template);
            }
            let known = kept.filter(|kept| kept.run.template == run.template && kept.version > 0);
            runs.push(KeptRun { version: known.map_or_else(|| number(run.template), |kept| kept.version), run });
        }
        let Some(schedule) = &batch.schedule else {
            return Self { template, version, runs, outcome: None, refusal: None, missed: None };
        };
        let gone = earlier().filter(|kept| !batch.runs.iter().any(|seen| is_same_run(&kept.run, seen)));
        let gone = gone.filter(|kept| kept.run.status.is_finished() || batch.unlisted == 0);
        runs.extend(gone.map(|kept| KeptRun { run: job_deleted(kept.run.clone()), version: kept.version }));
        runs.sort_by_cached_key(|kept| Reverse(kept.order()));

        let last_outcome = same_version.and_then(|before| before.outcome.as_ref());
        let last_outcome = last_outcome.filter(|last| !runs.iter().any(|kept| is_same_run(&kept.run, &last.run)));
        let finished = runs.iter().filter(|kept| kept.run.template == Some(template) && kept.run.status.is_finished());
        let outcome = finished.filter(|kept| kept.is_decisive()).chain(last_outcome).max_by_key(|kept| kept.order());
        let outcome = outcome.cloned();

        let mut room = schedule.history_limit.clamp(*HISTORY_LIMITS.start(), *HISTORY_LIMITS.end());
        runs.retain(|kept| !kept.run.status.is_finished() || room.checked_sub(1).inspect(|it| room = *it).is_some());
        let newest = runs.first().map(|kept| kept.run.started);
        let refusal = observation.wanted.problem.as_deref().filter(|it| it.definite).map(|it| (it.clone(), newest));
        let refusal = refusal.or_else(|| same_version?.refusal.clone().filter(|(_, then)| newest <= *then));
        let missed = batch.fault.as_deref().filter(|fault| fault.definite && fault.reason == Reason::RUN_MISSED);
        let missed = missed.map(|fault| (fault.clone(), schedule.clone()).into()).or_else(|| {
            let unchanged = !observation.suspended && newest <= earlier().next().map(|kept| kept.run.started);
            before?.missed.clone().filter(|missed| unchanged && missed.1 == *schedule)
        });
        Self { template, version, runs, outcome, refusal, missed }
    }

    pub(super) fn rename(&mut self, template: Digest) {
        let of_runs = self.runs.iter_mut().chain(&mut self.outcome).flat_map(|kept| &mut kept.run.template);
        of_runs.filter(|it| **it == self.template).for_each(|it| *it = template);
        self.template = template;
    }

    pub(super) fn of_wanted_version(&self) -> impl Iterator<Item = &KeptRun> {
        self.runs.iter().filter(|kept| kept.run.template == Some(self.template))
    }

    pub(super) fn has_run(&self) -> bool {
        self.outcome.is_some() || self.of_wanted_version().next().is_some()
    }

    /// Whether the wanted version's latest run with an outcome succeeded.
    pub(super) fn has_succeeded(&self) -> bool {
        self.outcome.as_ref().is_some_and(|kept| kept.run.status == RunStatus::Successful)
    }

    /// The wanted version's latest run that succeeded, failed or cannot start.
    pub(super) fn deciding(&self) -> Option<&KeptRun> {
        let stuck = self.of_wanted_version().filter(|kept| !kept.run.status.is_finished() && kept.is_decisive());
        stuck.chain(&self.outcome).max_by_key(|kept| kept.order())
    }
}
