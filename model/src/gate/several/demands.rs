//! What every location must have, as the others show it. Helm keeps its own list in a Secret, which is not read.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::Subject;
use crate::delivery::{Arrival, MemberEvidence, Progress};
use crate::gate::terms::GateTerms;
use crate::names::{LocationName, WorkloadKey};
use crate::release::Chart;

pub(super) struct Demands<'a> {
    pub(super) subject: Subject,
    /// No location had an earlier version, so nothing tells one that has yet to be reached from one that never will be.
    pub(super) is_first_release: bool,
    /// Each member, with the chart that its release is at if that is what defines the target, and a location that has it.
    members: BTreeMap<(&'a WorkloadKey, Option<Chart<'a>>), &'a LocationName>,
    /// Locations may be at different releases, and each pass.
    by_chart: bool,
}

/// A Job may be deleted once it has ended, and what an operator makes is the operator's to decide.
pub(super) fn must_stay(member: &MemberEvidence<'_>) -> bool {
    member.observation().is_some_and(|it| it.unscheduled().is_none() && it.owner().is_none() && !it.pods_only)
}

fn had_earlier_version((member, arrival): &(&MemberEvidence<'_>, Arrival)) -> bool {
    let was_edited = member.observation().is_some_and(|it| it.generation > 1 && it.operator.is_none());
    arrival.awaited().is_some() || member.timeline.has_earlier_version() || was_edited
}

impl<'a> Demands<'a> {
    pub(super) fn of(subject: Subject, terms: &GateTerms, all: &BTreeMap<&'a LocationName, Vec<Progress<'a>>>) -> Self {
        let releases = || all.values().flatten();
        let by_chart = terms.target.criteria.is_empty();
        let mut members = BTreeMap::new();
        for progress in releases().filter(|it| subject != Subject::Named && it.release.unseen.is_none()) {
            let release = progress.release;
            let is_whole = subject == Subject::Release && progress.members.iter().all(|(_, it)| it.awaited().is_none());
            let chart = release.chart().filter(|_| by_chart && subject == Subject::Release);
            for (member, arrival) in progress.members.iter().filter(|(it, _)| must_stay(it)) {
                if (*arrival == Arrival::Arrived || is_whole) && !release.is_left_over(member) {
                    members.entry((member.key, chart)).or_insert(release.location);
                }
            }
        }
        let is_first_release = releases().any(|it| !it.members.is_empty())
            && releases().all(|it| it.release.syncs.is_empty() && !it.members.iter().any(had_earlier_version));
        Self { subject, is_first_release, members, by_chart }
    }

    /// The members that a location with these releases must have, each with a location that has it.
    pub(super) fn of_location(&self, releases: &[Progress<'_>]) -> Vec<(&'a WorkloadKey, &'a LocationName)> {
        // A GitOps tool says what each location is meant to have.
        if releases.iter().all(|it| it.release.inventory().is_some()) {
            return Vec::new();
        }
        let charts = BTreeSet::from_iter(releases.iter().filter(|_| self.by_chart).filter_map(|it| it.release.chart()));
        let applying = self.members.iter().filter(|((_, chart), _)| chart.is_none_or(|it| charts.contains(&it)));
        applying.map(|((key, _), location)| (*key, *location)).collect()
    }
}
