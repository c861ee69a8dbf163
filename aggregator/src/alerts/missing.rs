//! Detects workloads that the fleet file expects in a location, and that are proven not to be there.

use std::collections::HashMap;

use adsum_model::api::AlertKind;
use adsum_model::{LocationName, Text, Timestamp, WorkloadKey};

use super::context::{EvaluationContext, ViewAt};
use super::problems::DetectedProblem;
use crate::state::alerts::{AlertCondition, ProblemDetail};
use crate::state::{Location, expected_key};

const KIND: AlertKind = AlertKind::Missing;
const REASON: Text = Text::new_static("Missing");

/// Since when each workload has been missing from each location.
#[derive(Default)]
pub(super) struct MissingWorkloads(HashMap<(WorkloadKey, LocationName), Timestamp>);

impl MissingWorkloads {
    /// A location that cannot be seen has an alert of its own, but a delay that has begun runs on meanwhile.
    pub(super) fn detect(&mut self, context: EvaluationContext<'_>) -> Vec<DetectedProblem> {
        let EvaluationContext { at: ViewAt { view, policy, now }, rules, .. } = context;
        let earlier = std::mem::take(&mut self.0);
        let mut problems = Vec::new();
        for location in view.locations() {
            let Some(delay) = rules.delay(KIND, location) else { continue };
            for key in view.missing_in(&location.name).iter().map(expected_key) {
                let is_proven = location.proves_absence_in(&key.namespace, policy, now);
                let id = (key.clone(), location.name.clone());
                let Some(since) = earlier.get(&id).copied().or(is_proven.then_some(now)) else { continue };
                self.0.insert(id, since);
                if is_proven {
                    let detail = ProblemDetail { kind: KIND, cause: cause(location, &key), namespaces: Vec::new() };
                    let condition = AlertCondition::Workload { key, kind: KIND, reason: REASON };
                    let problem = DetectedProblem::new(condition, location, detail, since);
                    problems.push(DetectedProblem { due: Some(since + delay), ..problem });
                }
            }
        }
        problems
    }
}

fn cause(location: &Location, key: &WorkloadKey) -> Text {
    Text::new_static(match location.may_watch(|namespace| namespace == key.namespace) {
        true => "the fleet file expects it, and the cluster does not have it",
        false => "the fleet file expects it, and the collector does not watch its namespace",
    })
}
