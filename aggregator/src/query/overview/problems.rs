//! What is wrong with workloads, by state and cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use adsum_model::api::{AffectedWorkload, StateOrMissing, WorkloadProblem};
use adsum_model::{Judgement, Reason, RolloutTimeline, State, Text, WorkloadKey};

use super::{MAX_CAUSES, MAX_LOCATIONS, MAX_WORKLOADS};
use crate::grouping::{by_key, grouped};
use crate::query::causes;
use crate::query::matrix::LocatedWorkload;

/// By state, reason, and whether it is an outage. A missing workload has no reason.
#[derive(Default)]
pub(super) struct Problems(BTreeMap<(StateOrMissing, Option<Text>, bool), WorkloadProblem>);

impl Problems {
    pub(super) fn add<'a>(&mut self, key: &WorkloadKey, troubled: impl Iterator<Item = &'a LocatedWorkload<'a>>) {
        let is_outage = |it: &LocatedWorkload<'_>| it.state == StateOrMissing::Of(State::Down) || it.serves_nothing();
        for ((state, reason, outage), alike) in by_key(troubled.map(|it| ((it.state, reason(it), is_outage(it)), it))) {
            let problem = self.0.entry((state, reason, outage)).or_insert_with_key(|(_, reason, _)| WorkloadProblem {
                state,
                cause: reason.clone().map_or("expected, and not reported".into(), |it| Reason(it).in_words()),
                reason: reason.clone().map(Reason),
                outage,
                records: 0,
                not_serving: 0,
                workloads: Vec::new(),
                workload_count: 0,
            });
            let not_serving = count_not_serving(&alike);
            problem.records += alike.len();
            problem.not_serving += not_serving;
            problem.workload_count += 1;
            let rank = |it: &AffectedWorkload| (it.not_serving, it.location_count);
            if problem.workloads.get(MAX_WORKLOADS - 1).is_none_or(|last| rank(last) < (not_serving, alike.len())) {
                let lines = grouped(alike.into_iter().map(|it| (line_key(it), it)));
                problem.workloads.extend(lines.iter().map(|(_, same)| affected(key, same)));
                problem.workloads.sort_by_key(|it| Reverse(rank(it)));
                problem.workloads.truncate(MAX_WORKLOADS);
            }
        }
    }

    /// The first few, and how many there are. The history does not say since when a certificate has been expiring.
    pub(super) fn finish(mut self, is_past: bool) -> (Vec<WorkloadProblem>, usize) {
        self.0.retain(|(state, ..), _| !is_past || !matches!(state, StateOrMissing::Of(state) if state.is_settled()));
        let count = self.0.len();
        let mut problems = Vec::from_iter(self.0.into_values());
        problems.sort_by_key(|it| (!it.outage, it.state.urgency(), Reverse(it.records)));
        problems.truncate(MAX_CAUSES);
        (problems, count)
    }
}

fn count_not_serving(located: &[&LocatedWorkload<'_>]) -> usize {
    located.iter().filter(|it| it.serves_nothing()).count()
}

/// Locations share a line only if one message is true of them all.
fn line_key(located: &LocatedWorkload<'_>) -> (String, bool) {
    located.judged().map_or_else(|| (message(located), false), |it| (causes::grouping_key(it), it.serves_nothing))
}

/// What follows the cause, such as the version that still serves, is left out unless all say the same.
fn common_message(alike: &[&LocatedWorkload<'_>]) -> String {
    let Some(first) = alike.first() else { return String::new() };
    if let Some(warning) = first.certificate_warning() {
        return warning.message();
    }
    let rest = |it: &Judgement| it.verdict.message.replacen(&causes::message(it), "", 1);
    let differs = |own: &&Judgement| alike.iter().filter_map(|it| it.judged()).any(|other| rest(other) != rest(own));
    first.judged().filter(differs).map_or_else(|| message(first), causes::message)
}

fn reason(located: &LocatedWorkload<'_>) -> Option<Text> {
    located.entry.map(|_| located.reason().cloned().unwrap_or(Reason::UNREADABLE).0)
}

pub(super) fn message(located: &LocatedWorkload<'_>) -> String {
    let text =
        located.entry.and_then(|it| it.unreadable.as_deref().or(it.judged.as_ref().map(|it| &*it.verdict.message)));
    text.map(ToString::to_string).unwrap_or_default()
}

fn affected(key: &WorkloadKey, alike: &[&LocatedWorkload<'_>]) -> AffectedWorkload {
    let readable =
        alike.iter().filter(|it| !it.is_settled()).filter_map(|it| it.entry).filter(|entry| entry.unreadable.is_none());
    let timelines = readable.map(|entry| &entry.timeline);
    let since = |it: &RolloutTimeline| it.outage_since.unwrap_or(it.trouble_since);
    AffectedWorkload {
        workload: key.qualified_name(),
        locations: alike.iter().take(MAX_LOCATIONS).map(|it| it.location.clone()).collect(),
        location_count: alike.len(),
        not_serving: count_not_serving(alike),
        message: common_message(alike),
        began_unseen: timelines.clone().any(|it| it.found_in_trouble && since(it) == it.trouble_since),
        since: timelines.map(since).min(),
    }
}
