//! One workload in each location that has it, had it, or should.

use std::collections::BTreeSet;
use std::sync::Arc;

use adsum_model::api::{StateOrMissing, WorkloadLocation, WorkloadPage};
use adsum_model::names::WorkloadRef;
use adsum_model::verdict::State;

use super::paged;
use crate::selection::Selection;
use crate::state::{LocatedEntry, Location, RecordEntry, SharedView, View, freshness_proof, serves_nothing};

const PAGE: usize = 25;

type Found<'a> = (StateOrMissing, &'a Arc<Location>, Option<&'a Arc<RecordEntry>>);

pub(super) fn whereabouts(
    shared: &SharedView,
    view: &View,
    selection: &Selection,
    workload: &WorkloadRef,
    focus: Option<&str>,
    page: usize,
) -> WorkloadPage {
    let basis = shared.policy.at(shared.now());
    let missing: BTreeSet<_> = selection.missing(view).into_iter().map(|it| it.location).collect();
    let mut found: Vec<Found<'_>> = Vec::new();
    for (location, entry) in view.worst_in_each_location(workload, |name| selection.has_location(name)) {
        if let Some(entry) = entry.filter(|entry| selection.has_entry(entry)) {
            found.push((
                StateOrMissing::Of(entry.state_under(freshness_proof(location, entry, basis))),
                location,
                Some(entry),
            ));
        } else if missing.contains(&location.name) {
            found.push((StateOrMissing::Missing, location, None));
        }
    }
    found.sort_by_cached_key(|(state, _, entry)| {
        let is_in_trouble = matches!(state, StateOrMissing::Of(state) if state.is_trouble());
        let is_out = is_in_trouble && entry.and_then(|it| it.judged.as_ref()).is_some_and(serves_nothing);
        (!is_out && *state != StateOrMissing::Of(State::Down), state.urgency())
    });

    let place = |(state, location, entry): &Found<'_>| {
        let located = entry.map(|entry| LocatedEntry { location: Arc::clone(location), entry: entry.clone() });
        WorkloadLocation {
            location: location.name.clone(),
            environments: view.fleet_config().environments_of(location).map(ToString::to_string).collect(),
            allows: location.allows(),
            state: *state,
            record: located.and_then(|it| it.record(&shared.org, basis)).map(Box::new),
            confirmed_at: entry.and_then(|it| it.missing_proof(freshness_proof(location, it, basis))?.confirmed_at),
        }
    };
    let (paging, range) = paged(found.len(), PAGE, page);
    let focused = match focus {
        Some(name) => found.iter().find(|(_, location, _)| location.name.as_str() == name),
        None => found.get(range.start),
    };
    WorkloadPage { paging, focus: focused.map(place), places: found[range].iter().map(place).map(in_brief).collect() }
}

fn in_brief(mut place: WorkloadLocation) -> WorkloadLocation {
    for version in place.record.iter_mut().flat_map(|record| &mut record.status.versions) {
        version.replicas.clear();
        version.containers.clear();
    }
    place
}
