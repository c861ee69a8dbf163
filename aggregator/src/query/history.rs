//! The stored transitions of a workload, of a location, or of the fleet.

use adsum_model::api::{History, Transition};
use adsum_model::names::{LocationName, WorkloadRef};
use adsum_model::version_names::name_versions;

use crate::selection::Selection;
use crate::state::{SharedView, View};
use crate::store::{HistoryFilter, PageBounds, StoreReader};

/// A workload's history includes its locations' silences, since they are the gaps in it.
fn searches(view: &View, selection: &Selection, workload: Option<&WorkloadRef>) -> Vec<HistoryFilter> {
    let locations: Option<Vec<LocationName>> = selection.location_names().map(Iterator::collect);
    let mut search = HistoryFilter { name: None, namespaces: selection.namespaces(), locations, where_it_ran: None };
    let Some(workload) = workload else {
        search.namespaces.iter_mut().for_each(|names| names.push(String::new()));
        return vec![search];
    };
    let silences = workload.namespace.clone().map(|namespace| {
        let places =
            view.in_each_location(workload, |name| selection.has_location(name)).filter(|(_, entry)| entry.is_some());
        let places = places.map(|(location, _)| location.name.clone()).collect();
        let where_it_ran = Some((namespace, workload.name.clone(), places));
        HistoryFilter { name: Some("".into()), namespaces: Some(vec![String::new()]), where_it_ran, ..search.clone() }
    });
    std::iter::once(HistoryFilter { name: Some(workload.name.clone()), ..search }).chain(silences).collect()
}

pub(crate) async fn answer(
    shared: &SharedView,
    store_reader: &StoreReader,
    selection: &Selection,
    workload: Option<&WorkloadRef>,
    window: PageBounds,
) -> Result<History, String> {
    let searches = searches(&shared.read(), selection, workload);
    let (rows, next) = store_reader.history(searches, window).await?;

    let (view, time) = (shared.read(), shared.now());
    let is_of_its_system =
        |it: &Transition| selection.system().is_none_or(|only| it.detail.system.as_deref() == Some(only));
    let is_shown = |it: &Transition| match it.key() {
        Some(key) => selection.has_workload(&key) && is_of_its_system(it),
        None => selection.lists_location(&view, &it.location),
    };
    let shown = rows.into_iter().filter(is_shown);
    let mut items: Vec<Transition> = shown.collect();
    // A location's trouble may name another namespace.
    for own in items.iter_mut().filter(|it| it.workload.is_none() && !selection.sees_all_namespaces()) {
        own.detail.message.clear();
    }
    name_versions(&mut items);
    let suggestions = if items.is_empty() { selection.suggestions(&view, shared.policy.at(time)) } else { Vec::new() };
    Ok(History { items, time, next, unseen: selection.unseen(&view, &shared.policy, time), suggestions })
}
