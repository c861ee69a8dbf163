//! The releases that a GitOps tool cannot fetch or apply. Their workloads may all be ready, on an old version.

use std::collections::BTreeSet;

use adsum_model::SyncStatus;
use adsum_model::api::DeliveryProblem;
use adsum_model::delivery::TargetSearch;

use super::gather::{Gathered, Lookup};
use crate::grouping::grouped;
use crate::selection::{SelectedView, sees_sync};
use crate::state::SyncEntry;

/// So many are put together. The rest are only counted, since a repository that is down holds up thousands.
const MAX_NAMES: usize = 50;

fn has_a_fault(status: &SyncStatus) -> bool {
    status.fetch_fault().is_some() || status.phase.has_failed()
}

/// The names of the releases whose objects have a fault, and deliver to what is selected.
fn names_with_a_fault(SelectedView { view, selection, .. }: SelectedView<'_>) -> BTreeSet<Lookup> {
    let is_selected = |sync: &SyncEntry| {
        sees_sync(selection.access(), sync)
            && sync.status.namespaces().chain([&sync.name.namespace]).any(|it| selection.may_have_namespace(it))
            && selection.release().is_none_or(|only| only.has_sync(sync.tool(), &sync.name))
            && view.destination_of(sync).is_some_and(|location| selection.has_location(location))
    };
    let faulty = view.all_syncs().filter(|sync| has_a_fault(&sync.status) && is_selected(sync));
    faulty.map(|sync| Lookup::of_sync(sync)).collect()
}

/// At most `limit`, the most widespread first, and how many there are.
pub(crate) fn delivery_problems(
    selected: SelectedView<'_>,
    limit: usize,
    max_locations: usize,
) -> (Vec<DeliveryProblem>, usize) {
    let SelectedView { selection, policy, .. } = selected;
    let names = if selected.is_past { BTreeSet::new() } else { names_with_a_fault(selected) };
    let (gathered, uncounted) = match selection.workload().is_some() || selection.system().is_some() {
        _ if names.is_empty() => return (Vec::new(), 0),
        true => (Gathered::with(selection, policy, selected, None), 0),
        false => (
            Gathered::of_names(selected, &names.iter().take(MAX_NAMES).cloned().collect()),
            names.len().saturating_sub(MAX_NAMES),
        ),
    };
    let releases = gathered.releases();
    let search = TargetSearch::new(&releases, &[]);
    let faulty = releases.iter().filter(|release| release.syncs.first().is_some_and(|sync| has_a_fault(&sync.status)));
    let alike = grouped(faulty.filter_map(|release| {
        let (stage, message) = search.progress(release).delivery_fault()?;
        Some(((release.id.as_ref()?.0.to_string(), stage, message), release.location))
    }));
    let count = alike.len() + uncounted;
    let problems = alike.into_iter().take(limit).map(|((release, stage, message), all)| {
        let locations = all.iter().take(max_locations).copied().cloned().collect();
        DeliveryProblem { release, stage, message, locations, location_count: all.len() }
    });
    (problems.collect(), count)
}
