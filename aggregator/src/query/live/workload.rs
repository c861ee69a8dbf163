//! A page of one workload's locations, the most urgent first.

use adsum_model::State;
use adsum_model::api::{StateOrMissing, WorkloadLocation, WorkloadPage};

use super::paging::page_range;
use super::progress;
use crate::query::records;
use crate::query::workload::LocationStatus;
use crate::selection::SelectedView;
use crate::state::LocatedEntry;

const PAGE: usize = 25;

pub(super) fn page(
    selected: SelectedView<'_>,
    mut statuses: Vec<LocationStatus<'_>>,
    focus: Option<&str>,
    page: usize,
) -> WorkloadPage {
    statuses.sort_by_cached_key(|it| (!is_outage(it), it.state.urgency()));
    let in_full = |&LocationStatus { location, state, entry, proof, .. }: &LocationStatus<'_>| {
        let located = entry.map(|entry| LocatedEntry { location: location.clone(), entry: entry.clone() });
        WorkloadLocation {
            location: location.name.clone(),
            environments: selected.view.fleet_config().environments_of(location).map(ToString::to_string).collect(),
            allows: location.allows(),
            state,
            record: located.and_then(|it| records::render(selected, &it)).map(Box::new),
            confirmed_at: entry.and_then(|it| it.missing_proof(proof)?.confirmed_at),
            obstacle: entry.and_then(|it| it.missing_proof(proof)).map(|it| it.obstacle.to_owned()),
        }
    };
    let (paging, range) = page_range(statuses.len(), PAGE, page);
    let focused = match focus {
        Some(name) => statuses.iter().find(|it| it.location.name.as_str() == name),
        None => statuses.get(range.start),
    };
    let places = statuses[range].iter().map(in_full).map(without_replicas).collect();
    let progress = progress::by_state(statuses.iter().map(|it| (it.state, it.entry.and_then(|it| it.judged.as_ref()))));
    WorkloadPage { paging, focus: focused.map(in_full), places, progress }
}

fn is_outage(status: &LocationStatus<'_>) -> bool {
    let StateOrMissing::Of(state) = status.state else { return false };
    let judged = status.entry.and_then(|it| it.judged.as_ref());
    state == State::Down || (state.is_trouble() && judged.is_some_and(|judged| judged.serves_nothing))
}

fn without_replicas(mut location: WorkloadLocation) -> WorkloadLocation {
    for version in location.record.iter_mut().flat_map(|record| &mut record.status.versions) {
        version.replicas.clear();
        version.containers.clear();
    }
    location
}
