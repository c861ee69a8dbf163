//! What is wrong in the fleet and what has lately changed: the first question of someone on call.

use std::sync::Arc;

use adsum_model::api::{Filter, FleetStatus, Overview, RecentChanges};

use super::error::QueryResult;
use super::matrix::MatrixFilter;
use super::reader::Reader;
use super::scan::scan;
use super::{alerts, overview, recent_changes};
use crate::selection::Selection;
use crate::tasks::off_the_async_threads;

pub(crate) async fn read(reader: Reader, filter: &Filter) -> QueryResult<FleetStatus> {
    let selection = reader.select_resolved(filter)?;
    let shared = Arc::new((reader, selection));
    let in_memory = off_the_async_threads({
        let shared = shared.clone();
        move || from_view(&shared.0, &shared.1)
    });
    let (status, changes) = tokio::join!(in_memory, recent_changes::read(&shared.0, &shared.1));
    Ok(FleetStatus { changes, ..status })
}

fn from_view(reader: &Reader, selection: &Selection) -> FleetStatus {
    let overview = match selection.workload().is_some() || selection.selects_by_membership() {
        true => scan(&reader.shared, selection, &MatrixFilter::default()).overview,
        false => selection.read(&reader.shared, overview::of_namespaces),
    };
    let faults = if reader.shared.is_past { Vec::new() } else { own_faults(reader) };
    selection.read(&reader.shared, |selected| FleetStatus {
        all_clear: is_all_clear(&overview, &faults),
        unseen: if selection.release().is_some() { selected.unseen() } else { selected.unseen_by_a_search() },
        suggestions: if overview.states.is_empty() { selected.suggestions() } else { Vec::new() },
        time: selected.now,
        changes: RecentChanges::default(),
        overview,
        faults,
    })
}

pub(super) fn is_all_clear(overview: &Overview, faults: &[String]) -> bool {
    let Overview { states, trouble_count, concern_count, delivery_count, .. } = overview;
    !states.is_empty() && trouble_count + concern_count + delivery_count + faults.len() == 0
}

/// What is wrong with the aggregator itself.
pub(super) fn own_faults(reader: &Reader) -> Vec<String> {
    let Reader { shared, sources, .. } = reader;
    let store = sources.store_health.borrow().failure.as_ref().map(ToString::to_string);
    let mut faults = Vec::from_iter(store.or_else(|| alerts::stall(shared, sources.alerting.last_evaluation().at)));
    let refused = |why| format!("the fleet file was refused, and the last good one is in force: {why}");
    faults.extend(reader.fleet_file_error().map(refused));
    let receivers = alerts::receivers(reader, &shared.read()).into_iter().flatten();
    faults.extend(receivers.filter_map(|it| Some(format!("alerts are not reaching {}: {}", it.name, it.error?))));
    faults
}
