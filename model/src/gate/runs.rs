//! The gate on a Job, or on pods that run to completion. Only a run that has completed passes.

use super::rollout::{Assessment, RolloutCheck, assessment};
use crate::api::GateOutcome::{Failed, Passed, Pending};
use crate::observation::{Batch, RunStatus};
use crate::reason::Reason;
use crate::record::Judgement;
use crate::text::after_colon;
use crate::verdict::KeptRun;

impl RolloutCheck<'_> {
    pub(super) fn unscheduled(&self, batch: &Batch) -> Assessment {
        let Judgement { verdict, memo, .. } = self.record.judged;
        if let Some(name) = self.record.run {
            let named = memo.runs().find(|kept| kept.run.name == name);
            let completed = || assessment(Passed, &Reason::COMPLETED.0, format!("run {name} completed"));
            return named.and_then(|kept| self.short_of_success(kept)).unwrap_or_else(completed);
        }
        let unfinished = || memo.runs().filter(|kept| !kept.run.status.is_finished());
        match memo.runs().take(1).chain(unfinished()).find_map(|kept| self.short_of_success(kept)) {
            Some(assessment) => assessment,
            None if verdict.state.is_trouble() => self.troubled(),
            None if batch.runs.is_empty() => assessment(Pending, &verdict.reason.0, "it has no run"),
            None => self.check_hold(),
        }
    }

    fn short_of_success(&self, kept: &KeptRun) -> Option<Assessment> {
        let name = &kept.run.name;
        let cause = after_colon(&kept.message());
        let Reason(code) = kept.reason().unwrap_or(Reason::RUNNING);
        Some(match kept.run.status {
            RunStatus::Successful => return None,
            RunStatus::Failed | RunStatus::Removed => assessment(Failed, &code, format!("run {name} failed{cause}")),
            _ if kept.run.counts_as_failed() => {
                self.failing(self.record.timeline.trouble_since, &code, &format!("run {name} is stuck{cause}"))
            }
            _ => assessment(Pending, &Reason::RUNNING.0, format!("waiting for run {name} to complete{cause}")),
        })
    }
}
