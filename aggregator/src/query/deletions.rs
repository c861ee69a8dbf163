//! Where a workload was lately deleted. Its record is gone at once, so only the history can tell.

use std::collections::BTreeSet;
use std::time::Duration;

use adsum_model::api::{Deletion, TransitionEvent};
use adsum_model::names::{LocationName, WorkloadRef};

use crate::selection::Selection;
use crate::state::SharedView;
use crate::store::{HistoryFilter, PageBounds, StoreReader};

const LATELY: Duration = Duration::from_hours(24);
const PAGE: usize = 1_000;
const MAX_PAGES: usize = 50;
/// The rest of an answer is in memory, and must not wait for a store that is away.
const PATIENCE: Duration = Duration::from_secs(2);

/// By location; nothing if the history cannot be read.
pub(crate) async fn recent(
    shared: &SharedView,
    store_reader: &StoreReader,
    selection: &Selection,
    workload: &WorkloadRef,
) -> Option<Vec<Deletion>> {
    let lacking: BTreeSet<LocationName> = {
        let view = shared.read();
        let places = view.in_each_location(workload, |name| selection.has_location(name));
        places.filter(|(_, entry)| entry.is_none()).map(|(location, _)| location.name.clone()).collect()
    };
    tokio::time::timeout(PATIENCE, search(shared, store_reader, selection, workload, lacking)).await.ok()?
}

async fn search(
    shared: &SharedView,
    store_reader: &StoreReader,
    selection: &Selection,
    workload: &WorkloadRef,
    mut lacking: BTreeSet<LocationName>,
) -> Option<Vec<Deletion>> {
    let since = shared.now() - LATELY.min(store_reader.retention.age);
    let (mut found, mut before) = (Vec::new(), Some(i64::MAX));
    for _ in 0..MAX_PAGES {
        let Some(window) =
            before.filter(|_| !lacking.is_empty()).map(|before| PageBounds { before, since, limit: PAGE })
        else {
            found.sort_by(|one: &Deletion, other| one.location.cmp(&other.location));
            return Some(found);
        };
        let search = HistoryFilter {
            name: Some(workload.name.clone()),
            namespaces: selection.namespaces(),
            locations: Some(lacking.iter().cloned().collect()),
            where_it_ran: None,
        };
        let (transitions, next) = store_reader.history(vec![search], window).await.ok()?;
        for it in transitions.into_iter().filter(|it| it.key().is_some_and(|key| selection.has_workload(&key))) {
            let is_its_last = lacking.remove(&it.location);
            let is_of_its_system = selection.system().is_none_or(|only| it.detail.system.as_deref() == Some(only));
            if is_its_last && is_of_its_system && it.detail.event == TransitionEvent::Deleted {
                found.push(Deletion { location: it.location, time: it.time });
            }
        }
        before = next.and_then(|next| next.parse().ok());
    }
    None
}
