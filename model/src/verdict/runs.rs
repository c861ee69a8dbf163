//! The verdict on Jobs and pods that no schedule starts. The latest run with an outcome decides.

use super::cron::failure_of;
use super::run_history::{KeptRun, RunHistory};
use super::state::{State, Verdict};
use super::wording::{part_of, see_replica, sentence};
use crate::observation::{Batch, Observation, Problem, Run, RunStatus};
use crate::reason::Reason;
use crate::text::count;
use crate::time::short_age;

impl RunHistory {
    fn kept(&self, run: &Run) -> Option<&KeptRun> {
        self.runs.iter().find(|kept| (&kept.run.name, &kept.run.uid) == (&run.name, &run.uid))
    }

    pub(super) fn open_failure(&self, batch: &Batch) -> Option<Problem> {
        self.kept(batch.open_failure()?).map(failure_of)
    }

    pub(super) fn unscheduled_verdict(&self, observation: &Observation, batch: &Batch) -> Verdict {
        let deciding = batch.deciding();
        let under_way = self.under_way(batch);
        if let Some(failure) = self.open_failure(batch) {
            let state = if deciding.is_some_and(Run::counts_as_failed) { State::Failed } else { State::Degraded };
            let replica = see_replica(failure.replica.as_ref(), &failure.message);
            let clauses = [Some(failure.message.into()), replica, failures(batch), part_of(observation)];
            return Verdict { state, reason: failure.reason, message: sentence(observation, clauses) };
        }
        let newest = self.runs.first();
        let is_suspended = |kept: &KeptRun| kept.reason() == Some(Reason::SUSPENDED);
        let (state, reason) = match deciding {
            Some(_) => (State::Ready, Reason::COMPLETED),
            None if newest.is_some_and(is_suspended) => (State::Suspended, Reason::SUSPENDED),
            None if batch.may_serve && observation.wanted.ready > 0 => (State::Ready, Reason::RUNNING),
            None if under_way.is_some() => (State::Idle, Reason::RUNNING),
            None => (State::Idle, Reason::RUN_REMOVED),
        };
        let outcome = match deciding {
            Some(run) => Some(completed(run)),
            None => newest.filter(|_| under_way.is_none()).map(|it| format!("run {}: {}", it.run.name, it.message())),
        };
        Verdict { state, reason, message: sentence(observation, [outcome, under_way, failures(batch)]) }
    }

    /// The runs that have yet to end, with what is known to hold one of them up.
    fn under_way(&self, batch: &Batch) -> Option<String> {
        let unfinished = Vec::from_iter(self.runs.iter().filter(|kept| !kept.run.status.is_finished()));
        let KeptRun { run, .. } = unfinished.first()?;
        let subject = match batch.unlisted.saturating_add(unfinished.len() as u32) {
            1 if run.status == RunStatus::Pending => format!("run {} has yet to start", run.name),
            1 => format!("run {} is running", run.name),
            all => format!("{} are under way", count(all, "run")),
        };
        let detail = unfinished.iter().map(|kept| kept.message()).find(|message| !message.is_empty());
        Some(detail.map_or(subject.clone(), |detail| format!("{subject}: {detail}")))
    }
}

fn completed(run: &Run) -> String {
    let took = run.finished.map(|finished| format!(" in {}", short_age(finished.since(run.started))));
    format!("run {} completed{}", run.name, took.unwrap_or_default())
}

fn failures(batch: &Batch) -> Option<String> {
    let ended = batch.runs.iter().filter(|run| run.status.is_finished()).count();
    let failed = batch.runs.iter().filter(|run| run.status == RunStatus::Failed).count();
    (failed > 0 && ended > 1).then(|| format!("{failed} of the last {ended} runs failed"))
}
