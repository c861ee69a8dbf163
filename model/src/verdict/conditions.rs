//! The steps on the way to ready, each with the time at which it last changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::observation::Observation;
use crate::time::Timestamp;

/// Whether a condition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Truth {
    /// It does.
    True,
    /// It does not.
    False,
    /// It cannot be seen.
    Unknown,
}

/// One piece of evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// What it is about.
    #[serde(rename = "type")]
    pub subject: String,
    /// Whether it holds.
    pub status: Truth,
    /// A stable code for why.
    pub reason: String,
    /// When `status` last changed, by the aggregator's clock.
    pub last_transition_time: Timestamp,
}

struct Step {
    subject: &'static str,
    if_true: &'static str,
    if_false: &'static str,
    holds: fn(&Observation) -> Option<bool>,
}

const STEPS: [Step; 3] = [
    Step {
        subject: "Observed",
        if_true: "ControllerCurrent",
        if_false: "AwaitingController",
        holds: |observation| Some(observation.controller.observed),
    },
    Step {
        subject: "Created",
        if_true: "AllCreated",
        if_false: "ReplicasMissing",
        holds: |observation| Some(observation.wanted.active >= observation.desired?),
    },
    Step {
        subject: "ReplicasReady",
        if_true: "AllReady",
        if_false: "ReplicasNotReady",
        holds: |observation| Some(observation.wanted.available >= observation.desired?),
    },
];

/// An array in memory, and stored by subject so that a later release can add steps.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "BTreeMap<crate::Text, (Truth, i64)>")]
pub(super) struct Steps([(Truth, Timestamp); STEPS.len()]);

impl Steps {
    pub(super) fn of(observation: &Observation, before: Option<&Self>, now: Timestamp) -> Self {
        Self(std::array::from_fn(|index| {
            let truth = match (STEPS[index].holds)(observation) {
                Some(true) => Truth::True,
                Some(false) => Truth::False,
                None => Truth::Unknown,
            };
            before.map(|before| before.0[index]).filter(|(was, _)| *was == truth).unwrap_or((truth, now))
        }))
    }

    pub(super) fn conditions(&self) -> impl Iterator<Item = Condition> {
        STEPS.iter().zip(self.0).map(|(step, (status, since))| {
            let reason = match status {
                Truth::True => step.if_true,
                Truth::False => step.if_false,
                Truth::Unknown => "NotSeen",
            };
            Condition { subject: step.subject.into(), status, reason: reason.into(), last_transition_time: since }
        })
    }
}

impl Serialize for Steps {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let steps = STEPS.iter().zip(self.0);
        serializer.collect_map(steps.map(|(step, (truth, since))| (step.subject, (truth, since.millis()))))
    }
}

impl From<BTreeMap<crate::Text, (Truth, i64)>> for Steps {
    fn from(stored: BTreeMap<crate::Text, (Truth, i64)>) -> Self {
        Self(std::array::from_fn(|index| {
            let (truth, since) = stored.get(STEPS[index].subject).copied().unwrap_or((Truth::Unknown, 0));
            (truth, Timestamp::from_millis(since))
        }))
    }
}
