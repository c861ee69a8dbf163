//! What the aggregator keeps of a record.

use crate::observation::Observation;
use crate::reason::Reason;
use crate::time::Timestamp;
use crate::verdict::{Memo, State, Verdict, judge};

/// An observation with its verdict.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Judgement {
    pub observation: Observation,
    pub verdict: Verdict,
    pub memo: Memo,
    /// Replicas are wanted, and no request would be served.
    pub serves_nothing: bool,
}

fn serves_nothing(observation: &Observation, state: State, memo: &Memo) -> bool {
    if observation.desired.is_none() && (observation.operator.is_some() || observation.pods_only) {
        return state == State::Down;
    }
    let is_meant_to = observation.batch.is_none() && !matches!(state, State::Idle | State::Suspended);
    is_meant_to && !observation.versions().any(|version| memo.is_served_by(observation, version))
}

impl Judgement {
    /// Judges `observation`.
    pub fn new(observation: Observation, memo: Option<&Memo>, now: Timestamp) -> Self {
        let (verdict, memo) = judge(&observation, memo, now);
        Self { serves_nothing: serves_nothing(&observation, verdict.state, &memo), observation, verdict, memo }
    }

    /// Whether every wanted replica is up, by both the pods and the controller. `ready` outlasts a lost replica.
    pub fn is_fully_up(&self) -> bool {
        let Observation { wanted, controller, pending, batch, .. } = &self.observation;
        let counted = |required| controller.observed && wanted.available.min(controller.ready) >= required;
        self.verdict.state == State::Ready
            && pending.is_none()
            && (batch.is_some() || counted(self.observation.required().unwrap_or(0)))
    }

    /// Whether it is a cron workload whose wanted version has yet to show whether it works.
    pub fn awaits_a_run(&self) -> bool {
        self.verdict.reason == Reason::AWAITING_RUN
            || (self.verdict.state == State::Failed && self.memo.fails_by_earlier_runs(&self.observation))
    }
}
