//! One fault is one alert, although it shows both in a custom resource and in a workload that it has made.

use std::collections::HashSet;

use adsum_model::api::AlertKind;
use adsum_model::{LocationName, WorkloadKey};

use super::problems::DetectedProblem;
use crate::state::View;
use crate::state::alerts::AlertCondition;

type Troubles<'a> = HashSet<(&'a WorkloadKey, &'a LocationName, AlertKind)>;

fn trouble(problem: &DetectedProblem) -> Option<(&WorkloadKey, &LocationName, AlertKind)> {
    let AlertCondition::Workload { key, kind, .. } = &problem.condition else { return None };
    Some((key, &problem.location.name, *kind))
}

/// A part is nearer to the cause, so it alerts in its owner's place, unless the owner already has.
pub(super) fn without_duplicates(
    view: &View,
    problems: Vec<DetectedProblem>,
    fired: &Troubles<'_>,
) -> Vec<DetectedProblem> {
    let present: Troubles<'_> = problems.iter().filter_map(trouble).collect();
    let is_duplicate = |problem: &DetectedProblem| {
        let (key, location, kind) = trouble(problem)?;
        let observation = &view.entry(location, key)?.judged.as_ref()?.observation;
        let covers = |troubles: &Troubles<'_>, other: &WorkloadKey| {
            [kind, AlertKind::Down].iter().any(|kind| troubles.contains(&(other, location, *kind)))
        };
        let owner = observation.owner().map(|it| it.in_namespace(&key.namespace));
        let mut parts = observation.parts().iter().map(|it| it.in_namespace(&key.namespace));
        let is_covered = owner.is_some_and(|it| covers(fired, &it)) || parts.any(|it| covers(&present, &it));
        Some(is_covered && !fired.contains(&(key, location, kind)))
    };
    let duplicates = Vec::from_iter(problems.iter().map(|problem| is_duplicate(problem) == Some(true)));
    problems.into_iter().zip(duplicates).filter(|(_, is_duplicate)| !is_duplicate).map(|(problem, _)| problem).collect()
}
