//! Checks a live record against the gate's terms.

use std::time::Duration;

use super::evidence::{LiveRecord, LocationEvidence};
use super::terms::{DEFAULT_HOLD, GateTerms};
use crate::api::GateOutcome::{Failed, Installed, Passed, Pending, Unknown};
use crate::api::{AWAITING_TARGET, GateOutcome, HOLDING, NO_RUN_DUE, TARGET_REPLACED};
use crate::observation::{Batch, RunStatus};
use crate::reason::Reason;
use crate::record::Judgement;
use crate::text::{Text, count};
use crate::time::{Timestamp, short_age};
use crate::verdict::State;

/// An outcome, its code and its message.
pub(super) type Assessment = (GateOutcome, Text, String);

pub(super) fn assessment(outcome: GateOutcome, code: &str, message: impl Into<String>) -> Assessment {
    (outcome, code.into(), message.into())
}

fn installed(message: &str) -> Assessment {
    assessment(Installed, "Installed", message)
}

pub(super) struct RolloutCheck<'a> {
    pub(super) evidence: &'a LocationEvidence<'a>,
    pub(super) terms: &'a GateTerms,
    pub(super) record: LiveRecord<'a>,
    pub(super) now: Timestamp,
}

impl RolloutCheck<'_> {
    pub(super) fn assess(&self) -> Assessment {
        let Judgement { observation, verdict, memo, .. } = self.record.judged;
        let lacking = self.evidence.missing_target(self.terms, observation);
        let replaced = self.evidence.pinned().is_some_and(|pinned| pinned != observation.template);
        if replaced && ((self.terms.target.current && !self.follows_its_pods()) || lacking.is_some()) {
            return self.replaced();
        }
        if let Some(lacking) = lacking {
            let cause = self.evidence.held_up.map(|cause| format!("; {cause}")).unwrap_or_default();
            return assessment(Pending, AWAITING_TARGET, format!("waiting for {lacking}{cause}"));
        }
        let waiting = |reason: &Reason, otherwise: &str| {
            assessment(Pending, &reason.0, if verdict.message.is_empty() { otherwise } else { &verdict.message })
        };
        let not_allowed =
            |what: &str| assessment(Pending, &verdict.reason.0, format!("{what}, and idle locations are not allowed"));
        match verdict.state {
            _ if let Some(batch) = observation.unscheduled().filter(|_| verdict.state != State::Unknown) => {
                self.unscheduled(batch)
            }
            _ if self.record.judged.awaits_a_run() => self.awaiting_run(),
            State::Suspended if observation.batch.is_some() && self.terms.is_one_of_several => installed("suspended"),
            State::Suspended if observation.batch.is_some() => self.suspended_cron_job(),
            State::Unknown => assessment(Unknown, &verdict.reason.0, verdict.message.as_str()),
            state if state.is_trouble() => self.troubled(),
            State::Idle | State::Suspended if self.terms.allow_idle => self.check_hold(),
            State::Idle => not_allowed(&verdict.message),
            State::Suspended => not_allowed("suspended"),
            State::Ready if let Some((reason, message)) = memo.awaited(observation) => {
                assessment(Pending, &reason.0, message)
            }
            State::Ready if self.record.judged.is_fully_up() => self.check_hold(),
            State::Ready if !observation.controller.observed => {
                waiting(&Reason::AWAITING_CONTROLLER, "waiting for the controller to pick up the change")
            }
            State::Ready => waiting(&Reason::ROLLING_OUT, "not every replica is up"),
            state => waiting(&verdict.reason, state.as_str()),
        }
    }

    /// An edit to an owner that is not read shows only when a pod is replaced. So what its pods run when the wait begins
    /// is not pinned, and they must stay up for a while during the wait.
    fn follows_its_pods(&self) -> bool {
        let observation = &self.record.judged.observation;
        self.terms.target.current && observation.pods_only && observation.count_unknown
    }

    /// How long something has held while it was waited for, up to a proof.
    fn lasted(&self, since: Timestamp, proof: Timestamp) -> Duration {
        proof.since(since.max(self.now - self.terms.waited.unwrap_or(Duration::MAX)))
    }

    pub(super) fn failing(&self, since: Timestamp, code: &str, message: &str) -> Assessment {
        let patience = self.terms.patience;
        match self.lasted(since.max(self.record.live_since), self.now) >= patience {
            true => assessment(Failed, code, message),
            false => assessment(Pending, code, format!("failing, with {} to heal: {message}", short_age(patience))),
        }
    }

    /// A named target may come back, as when two tools fight over a workload. One that had failed is not waited for.
    fn replaced(&self) -> Assessment {
        let LiveRecord { judged, timeline, .. } = self.record;
        let cause = timeline.abandoned.as_ref().map(|cause| format!(", after it failed: {cause}")).unwrap_or_default();
        let successor = judged.observation.name_of(&judged.observation.wanted);
        let message = format!("the version that was waited for has been replaced by {successor}{cause}");
        match self.terms.target.current || !cause.is_empty() {
            true => assessment(Failed, TARGET_REPLACED, message),
            false => self.failing(timeline.version_since, TARGET_REPLACED, &message),
        }
    }

    pub(super) fn troubled(&self) -> Assessment {
        let Judgement { observation, verdict, .. } = self.record.judged;
        let wanted = &observation.wanted;
        let code = verdict.reason.0.as_str();
        if verdict.reason.cannot_heal() && observation.controller.observed {
            return assessment(Failed, code, verdict.message.as_str());
        }
        // A crash counts against a replica for longer than the patience lasts, so it could never be seen to heal.
        let crashed = verdict.reason.is_crash();
        let back_up =
            crashed && wanted.looping > 0 && wanted.replicas.to_vec().iter().all(|it| it.ready || it.restarts == 0);
        if back_up && !self.terms.patience.is_zero() {
            return assessment(Pending, code, format!("up again, and must stay so: {}", verdict.message));
        }
        self.failing(self.record.timeline.trouble_since, code, &verdict.message)
    }

    /// A cron workload has the target, and no run of it has ended.
    fn awaiting_run(&self) -> Assessment {
        let Judgement { observation, verdict, memo, .. } = self.record.judged;
        let pending = |message: String| assessment(Pending, &Reason::AWAITING_RUN.0, message);
        let unfinished = || memo.runs().map(|kept| &kept.run).filter(|run| !run.status.is_finished());
        if let Some(run) = unfinished().find(|run| run.template == Some(observation.template)) {
            return pending(format!("waiting for run {} to end: {}", run.name, verdict.message));
        }
        if self.terms.is_one_of_several {
            return installed("no run of it is due yet");
        }
        if verdict.state == State::Idle && self.terms.allow_idle && !self.terms.until_done {
            return self.check_hold();
        }
        let Some(next) = self.evidence.confirmed().and_then(|it| it.next_run) else {
            return pending(verdict.message.to_string());
        };
        let next = next.in_ms.map(Duration::from_millis);
        let when = next
            .map_or("its schedule never comes".to_owned(), |next| format!("the next is due in {}", short_age(next)));
        // Under Forbid, a run that was skipped starts as soon as the one before it ends.
        let may_catch_up = verdict.state == State::Idle
            && unfinished().any(|run| !run.manual)
            && observation.batch.as_deref().is_some_and(Batch::forbids_overlap);
        let left = self.terms.timeout.map(|timeout| timeout.saturating_sub(self.terms.waited.unwrap_or_default()));
        if may_catch_up || left.is_none_or(|left| next.is_some_and(|next| next <= left)) {
            return pending(format!("{}; {when}", verdict.message));
        }
        let accept = match (verdict.state, self.terms.until_done) {
            (State::Idle, false) => ", or pass --allow-idle to accept it untried",
            (State::Idle, true) => ", or pass --allow-idle without --until done to accept it untried",
            _ => "",
        };
        let message = format!(
            "{}, and no run is due before the timeout: {when}. Start one with `kubectl create job --from` and wait again{accept}",
            verdict.message
        );
        assessment(Pending, NO_RUN_DUE, message)
    }

    /// No run will come by itself.
    fn suspended_cron_job(&self) -> Assessment {
        let Judgement { observation, memo, .. } = self.record.judged;
        let runs = || memo.runs().map(|kept| &kept.run).filter(|run| run.template == Some(observation.template));
        let has_succeeded = runs().any(|run| run.status == RunStatus::Successful);
        if self.terms.allow_idle && (has_succeeded || !self.terms.until_done) {
            return self.check_hold();
        }
        let is_running = runs().any(|run| !run.status.is_finished());
        let code = if is_running || self.terms.timeout.is_none() { Reason::AWAITING_RUN.0 } else { NO_RUN_DUE.into() };
        let accept =
            if self.terms.until_done && !has_succeeded { "--allow-idle without --until done" } else { "--allow-idle" };
        assessment(Pending, &code, format!("it is suspended, so no run is due; pass {accept} to accept that"))
    }

    /// How long the newest replica has been up. A node's clock may run ahead, so what was watched counts too.
    fn up_for(&self, proof: Timestamp) -> Duration {
        let LiveRecord { timeline, watched_since, .. } = self.record;
        match self.evidence.confirmed().and_then(|it| it.up_ms) {
            Some(up_ms) => Duration::from_millis(up_ms).max(proof.since(timeline.steady_since.max(watched_since))),
            None => proof.since(timeline.unchanged_since()),
        }
    }

    /// The target is up, or may be idle.
    pub(super) fn check_hold(&self) -> Assessment {
        let Judgement { observation, verdict, .. } = self.record.judged;
        let old = observation.previous.iter().map(|it| it.active.saturating_add(it.terminating));
        let left = old.fold(0, u32::saturating_add);
        if self.terms.until_done && left > 0 {
            return assessment(Pending, "OldReplicas", format!("{} of other versions left", count(left, "replica")));
        }
        // Until the collector has been asked, assume that its answer will prove the record current as of now.
        let proof = self.evidence.reread_at().unwrap_or(self.now);
        let held = self.lasted(self.record.timeline.steady_since.max(self.record.watched_since), proof);
        let (held, hold) = match self.terms.hold {
            Some(hold) => (held, hold),
            None if self.follows_its_pods() => (held, DEFAULT_HOLD),
            None if verdict.state == State::Ready && observation.batch.is_none() => (self.up_for(proof), DEFAULT_HOLD),
            None => (held, Duration::ZERO),
        };
        if held < hold {
            let held = held.as_secs();
            let hold = hold.as_secs();
            return assessment(Pending, HOLDING, format!("up for {held}s of the {hold}s that it must hold"));
        }
        assessment(Passed, &verdict.reason.0, verdict.message.as_str())
    }
}
