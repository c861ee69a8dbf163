//! A cron workload's verdict. It is `ready` only once a run of its wanted version has succeeded.

use super::run_history::{KeptRun, RunHistory};
use super::state::{State, Verdict};
use super::wording::{see_replica, sentence};
use crate::observation::{Batch, Observation, Problem, RunStatus};
use crate::reason::Reason;
use crate::text::Text;

const BLOCKS: &str = "it blocks the schedule, as concurrencyPolicy is Forbid";

fn is_held_open(kept: &KeptRun) -> bool {
    kept.reason() == Some(Reason::RUN_HELD_OPEN)
}

/// Under `Forbid` the controller waits for its own runs, of any version.
fn blocks(kept: &KeptRun, batch: &Batch) -> bool {
    !kept.run.status.is_finished() && !kept.run.manual && batch.forbids_overlap()
}

fn unstarted_replica(KeptRun { run, .. }: &KeptRun) -> Option<&Text> {
    run.replica.as_ref().filter(|_| run.unstarted && !run.status.is_finished())
}

pub(super) fn failure_of(kept: &KeptRun) -> Problem {
    let verb = match kept.run.status {
        RunStatus::Failed => "failed",
        RunStatus::Removed if is_held_open(kept) => "never ended",
        RunStatus::Removed => "could not start",
        _ => "is stuck",
    };
    let message = format!("run {} {verb}: {}", kept.run.name, kept.message());
    Problem {
        container: kept.run.cause.as_ref().and_then(|cause| cause.container.clone()),
        replica: unstarted_replica(kept).cloned(),
        ..Problem::new(kept.reason().unwrap_or(Reason::RUN_FAILED), message, true)
    }
}

impl RunHistory {
    fn own_failure(&self) -> Option<Problem> {
        let refusal = self.refusal.as_ref().map(|(refusal, _)| refusal.clone());
        refusal.or_else(|| self.deciding().filter(|kept| kept.run.counts_as_failed()).map(failure_of))
    }

    /// A stuck run of any version that blocks the schedule, or is held open with no success since.
    fn stuck_run(&self, batch: &Batch) -> Option<&KeptRun> {
        let is_stuck = |kept: &&KeptRun| !kept.run.status.is_finished() && kept.run.counts_as_failed();
        let since_a_success = self.runs.iter().take_while(|kept| kept.run.status != RunStatus::Successful);
        let blocking = self.runs.iter().filter(is_stuck).find(|kept| blocks(kept, batch));
        blocking.or_else(|| since_a_success.filter(is_stuck).find(|kept| is_held_open(kept)))
    }

    fn schedule_fault<'a>(&'a self, batch: &'a Batch) -> Option<&'a Problem> {
        batch.fault.as_deref().or(self.missed.as_deref().map(|(missed, _)| missed))
    }

    pub(super) fn failure(&self, batch: &Batch) -> Option<Problem> {
        if batch.schedule.is_none() {
            return self.open_failure(batch);
        }
        (self.own_failure())
            .or_else(|| self.stuck_run(batch).map(failure_of))
            .or_else(|| self.schedule_fault(batch).filter(|fault| fault.definite).cloned())
    }

    /// Whether all that is wrong is how earlier versions' runs ended, which a run of the wanted one may put right.
    pub(super) fn fails_by_earlier_runs(&self, batch: &Batch) -> bool {
        let own = || self.of_wanted_version();
        let of_earlier_runs = |fault: &Problem| match &fault.reason {
            reason if *reason == Reason::RUNS_REPLACED => own().all(|kept| kept.run.status != RunStatus::Removed),
            reason if *reason == Reason::RUN_HANGING => own().nth(1).is_none(),
            _ => false,
        };
        batch.schedule.is_some()
            && self.own_failure().is_none()
            && self.failure(batch).is_some()
            && self.stuck_run(batch).is_none_or(|kept| !blocks(kept, batch))
            && self.schedule_fault(batch).is_none_or(of_earlier_runs)
    }

    /// What is worth saying of runs that do not decide the state.
    fn note_on_other_runs(&self) -> Option<String> {
        let mut unfinished = self.runs.iter().filter(|kept| !kept.run.status.is_finished());
        if let Some(kept) = unfinished.find(|kept| kept.run.cause.is_some() || kept.run.failed_attempts > 0) {
            let said = format!("run {} is {}, {}", kept.run.name, kept.run.status.as_str(), kept.message());
            let see = see_replica(unstarted_replica(kept), &said);
            return Some(see.map(|see| format!("{said}; {see}")).unwrap_or(said));
        }
        let last = self.runs.iter().find(|kept| kept.run.status.is_finished());
        last.filter(|kept| kept.run.status == RunStatus::Removed)
            .map(|kept| format!("run {}: {}", kept.run.name, kept.message()))
    }

    pub(super) fn scheduled_verdict(&self, observation: &Observation, batch: &Batch) -> Verdict {
        if observation.suspended {
            return Verdict { state: State::Suspended, reason: Reason::SUSPENDED, message: Text::default() };
        }
        let failure = self.failure(batch);
        let fault = self.schedule_fault(batch);
        let of_schedule = fault.filter(|fault| failure.as_ref() != Some(fault)).map(|fault| fault.message.to_string());
        if let Some(failure) = failure {
            let blocking =
                self.stuck_run(batch).filter(|kept| blocks(kept, batch)).map(|kept| match failure_of(kept) {
                    stuck if stuck == failure => BLOCKS.to_owned(),
                    stuck => format!("{}; {BLOCKS}", stuck.message),
                });
            let replica = see_replica(failure.replica.as_ref(), &failure.message);
            let message = sentence(observation, [Some(failure.message.into()), blocking, of_schedule, replica]);
            return Verdict { state: State::Failed, reason: failure.reason, message };
        }
        let untried = match self.has_run() {
            false => Some("no run of this version yet"),
            true => (!self.has_succeeded()).then_some("no run of this version has succeeded yet"),
        };
        let (state, reason) = match (fault, untried) {
            (Some(fault), _) => (State::Unknown, fault.reason.clone()),
            (None, Some(_)) => (State::Idle, Reason::AWAITING_RUN),
            (None, None) => (State::Ready, Reason::READY),
        };
        let message = sentence(observation, [of_schedule, untried.map(str::to_owned), self.note_on_other_runs()]);
        Verdict { state, reason, message }
    }
}
