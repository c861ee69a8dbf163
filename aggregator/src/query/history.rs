//! The stored transitions of a workload, of a location, or of the fleet.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use adsum_model::api::{Filter, History, Transition, TransitionDetail, TransitionEvent};
use adsum_model::{LocationName, Timestamp, WorkloadKey, WorkloadRef, name_versions};

use super::error::{QueryError, QueryResult};
use super::reader::Reader;
use crate::selection::{SelectedView, Selection};
use crate::state::{View, namespaced_name};
use crate::store::{HistoryFilter, PageBounds};

/// For an answer whose rest is in memory, and must not wait for a store that is down.
pub(super) const DEADLINE: Duration = Duration::from_secs(2);
/// How many of a workload's later transitions are read, to tell where it existed at the time of a page.
const MAX_LATER_ROWS: usize = 10_000;

/// Labels and environments also pick the locations that they picked at `time`, which may have been retired since.
pub(crate) async fn select(reader: &Reader, filter: &Filter, time: Option<Timestamp>) -> QueryResult<Selection> {
    let mut selection = reader.select_resolved(filter)?;
    if let Some(time) = time.filter(|time| *time < reader.shared.now() && selection.selects_by_labels()) {
        selection.add_locations_of(&reader.at(Some(time)).await?.shared.read())?;
    }
    Ok(selection)
}

/// The selection's workload, if it has one, must have been resolved, as by [`Reader::select_resolved`].
pub(crate) async fn read(reader: &Reader, selection: &Selection, bounds: PageBounds) -> QueryResult<History> {
    let Reader { shared, sources, .. } = reader;
    let filters = store_filters(&shared.read(), selection);
    let since = bounds.since.max(sources.clock.now() - sources.store.retention.age);
    let own = filters.first().filter(|_| selection.workload().is_some()).cloned();
    let (mut items, next) =
        sources.store.history(filters, PageBounds { since, ..bounds }).await.map_err(QueryError::HistoryUnreadable)?;

    let later = match own.zip(items.first()).filter(|_| bounds.before != i64::MAX || bounds.until.is_some()) {
        Some((own, newest)) => {
            let since = newest.time + Duration::from_millis(1);
            let bounds = PageBounds { before: i64::MAX, since, until: None, limit: MAX_LATER_ROWS };
            sources.store.history(vec![own], bounds).await.map_err(QueryError::HistoryUnreadable)?.0
        }
        None => Vec::new(),
    };
    let kept_since = match bounds.until.is_some() {
        true => Some(sources.store.kept_since(sources.clock.now()).await.map_err(QueryError::HistoryUnreadable)?),
        false => None,
    };
    let view = shared.read();
    let selected = SelectedView::new(shared, &view, selection);
    items.retain(|it| match it.key() {
        Some(key) => selection.has_workload(&it.location, &key) && is_selected_member(selection, it),
        // That a location's alert fired may show that another namespace could not be seen.
        None if it.detail.event == TransitionEvent::AlertFired || it.detail.event == TransitionEvent::AlertResolved => {
            selection.access().sees_all_of(&it.location) && selection.lists_location(&view, &it.location)
        }
        None => selection.lists_location(&view, &it.location),
    });
    if let Some(workload) = selection.workload() {
        drop_what_came_before(&mut items, &later, &workload, &view);
    }
    date_silences(&mut items, shared.policy.thresholds.silent_after());
    // The message of a location's own transition may name another namespace.
    for own in items.iter_mut().filter(|it| it.workload.is_none() && !selection.access().sees_all_of(&it.location)) {
        own.detail.message.clear();
    }
    for Transition { detail, .. } in &mut items {
        detail.comment.take_if(|_| !selection.access().is_unlimited());
        if let Some(change) = detail.change.as_ref().filter(|_| detail.event != TransitionEvent::Seen) {
            detail.message = change.to_string();
        }
    }
    name_versions(&mut items);
    let suggestions = if items.is_empty() { selected.suggestions() } else { Vec::new() };
    // A location that has been retired is not unseen.
    let mut unseen = selected.unseen();
    unseen.retain(|it| view.location(&it.location).is_some() || items.iter().all(|row| row.location != it.location));
    Ok(History {
        items,
        time: selected.now,
        next,
        kept_since: kept_since.filter(|kept| *kept > bounds.since),
        unseen,
        suggestions,
    })
}

/// Leaves out each location's own transitions from before it had the workload. Both lists are newest first.
fn drop_what_came_before(items: &mut Vec<Transition>, later: &[Transition], workload: &WorkloadRef, view: &View) {
    // For each location, the kinds of that name that it had. One with none has not had the workload yet.
    let mut kinds: HashMap<LocationName, HashSet<WorkloadKey>> = HashMap::new();
    for (key, entries) in view.kinds_of(&namespaced_name(workload)).filter(|(key, _)| workload.fits(key)) {
        entries.iter().for_each(|(location, _)| _ = kinds.entry(location.clone()).or_default().insert(key.clone()));
    }
    let mut go_back_past = |row: &Transition| {
        let Some(key) = row.key() else { return kinds.get(&row.location).is_none_or(|had| !had.is_empty()) };
        if workload.fits(&key) && !row.detail.event.is_of_alerts() {
            let had = kinds.entry(row.location.clone()).or_default();
            _ = if row.detail.is_first() { had.remove(&key) } else { had.insert(key) };
        }
        true
    };
    later.iter().for_each(|row| _ = go_back_past(row));
    items.retain(go_back_past);
}

/// Rows are stored in the order of their times, so a silence is stored when it is noticed. After the aggregator's own
/// downtime that is far later than it began.
fn date_silences(items: &mut [Transition], silent_after: Duration) {
    for position in (0..items.len()).rev() {
        let Some(last_proof) = items[position].detail.last_proof else { continue };
        let time = items[position].time.min(last_proof + silent_after);
        items[position].time = time;
        let newer = items[position + 1..].iter().take_while(|it| it.time > time).count();
        items[position..=position + newer].rotate_left(1);
    }
}

/// Whether a workload was in the selected system and release at the time.
pub(super) fn is_selected_member(selection: &Selection, transition: &Transition) -> bool {
    let TransitionDetail { system, member_of, .. } = &transition.detail;
    transition.key().is_some_and(|key| selection.has_member(&key, system.as_deref(), member_of.as_ref()))
}

/// A workload's history includes its locations' own transitions, since those explain the gaps in it.
fn store_filters(view: &View, selection: &Selection) -> Vec<HistoryFilter> {
    let locations = selection.location_names().map(Iterator::collect);
    let mut filter = HistoryFilter { name: None, namespaces: selection.namespaces(), locations, where_it_ran: None };
    let Some(workload) = selection.workload() else {
        filter.namespaces.iter_mut().for_each(|names| names.push(String::new()));
        return vec![filter];
    };
    let of_locations = workload.namespace.clone().map(|namespace| {
        let entries = view.in_each_location(&workload, |name| selection.has_location(name));
        let running = entries.filter_map(|(location, entry)| entry.map(|_| location.name.clone())).collect();
        let where_it_ran = Some((namespace, workload.name.clone(), running));
        HistoryFilter { name: Some("".into()), namespaces: Some(vec![String::new()]), where_it_ran, ..filter.clone() }
    });
    std::iter::once(HistoryFilter { name: Some(workload.name.clone()), ..filter }).chain(of_locations).collect()
}
