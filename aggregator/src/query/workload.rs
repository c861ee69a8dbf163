//! One workload's state in each location, which both `why` and the console's page of a workload are made from.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use adsum_model::api::StateOrMissing;
use adsum_model::{FreshnessProof, WorkloadRef};

use crate::selection::SelectedView;
use crate::state::{Location, LocationCursor, RecordEntry, freshness_proof, namespaced_name};

pub(super) struct LocationStatus<'a> {
    pub(super) location: &'a Arc<Location>,
    pub(super) state: StateOrMissing,
    /// Absent if the state is `missing`.
    pub(super) entry: Option<&'a Arc<RecordEntry>>,
    pub(super) proof: Option<FreshnessProof<'a>>,
    /// A kind that is expected here was not reported, whether or not that is the worst state here.
    pub(super) lacks_expected: bool,
}

/// The selected locations that have the workload or should, by name. Where several kinds have its name, the one in the
/// worst state is taken, so that a healthy kind hides none that is failing, missing or unknown.
pub(super) fn by_location<'a>(selected: SelectedView<'a>, workload: &WorkloadRef) -> Vec<LocationStatus<'a>> {
    let SelectedView { view, selection, .. } = selected;
    let missing: BTreeSet<_> = selected.missing().into_iter().map(|it| it.location).collect();
    let kinds = view.kinds_of(&namespaced_name(workload)).filter(|(key, _)| workload.fits(key));
    let mut kinds = Vec::from_iter(kinds.map(|(_, entries)| LocationCursor::with(entries.iter())));
    let mut statuses = Vec::new();
    for location in view.locations().filter(|it| selection.has_location(&it.name)) {
        let lacks_expected = missing.contains(&location.name);
        let entries = kinds.iter_mut().filter_map(|kind| kind.seek(&location.name));
        let reported = entries.filter(|entry| selection.has_entry(&location.name, entry)).map(|entry| {
            let proof = freshness_proof(location, entry, selected.basis());
            let state = StateOrMissing::Of(entry.state_under(proof));
            LocationStatus { location, state, entry: Some(entry), proof, lacks_expected }
        });
        // What a replaced cluster left behind comes last.
        let worst = reported.min_by_key(|it| {
            (Reverse(it.entry.map(|it| it.incarnation)), it.state.urgency(), it.entry.map(|it| it.key.kind.rank()))
        });
        let expected =
            LocationStatus { location, state: StateOrMissing::Missing, entry: None, proof: None, lacks_expected };
        let candidates = worst.into_iter().chain(lacks_expected.then_some(expected));
        statuses.extend(candidates.min_by_key(|it| it.state.urgency()));
    }
    statuses
}
