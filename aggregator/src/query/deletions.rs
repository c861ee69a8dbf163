//! Where a workload was lately deleted. Its record is gone at once, so only the history can tell.

use std::collections::BTreeSet;
use std::time::Duration;

use adsum_model::api::{Deletion, TransitionEvent};
use adsum_model::{LocationName, WorkloadRef};

use super::history::{DEADLINE, is_selected_member};
use super::reader::Reader;
use crate::selection::Selection;
use crate::store::{HistoryFilter, PageBounds};

const MAX_AGE: Duration = Duration::from_hours(24);
const PAGE: usize = 1_000;
const MAX_PAGES: usize = 50;

/// The deletions, sorted by location, or `None` if the history cannot be read.
pub(super) async fn recent(reader: &Reader, selection: &Selection, workload: &WorkloadRef) -> Option<Vec<Deletion>> {
    let store = &reader.sources.store;
    let mut lacking: BTreeSet<LocationName> = {
        let view = reader.shared.read();
        let entries = view.in_each_location(workload, |name| selection.has_location(name));
        entries.filter(|(_, entry)| entry.is_none()).map(|(location, _)| location.name.clone()).collect()
    };
    let since = reader.shared.now() - MAX_AGE.min(store.retention.age);
    let deadline = tokio::time::Instant::now() + DEADLINE;
    let mut found: Vec<Deletion> = Vec::new();
    let mut next_page = Some(i64::MAX);
    for _ in 0..MAX_PAGES {
        let Some(before) = next_page.filter(|_| !lacking.is_empty()) else {
            found.sort_by(|one, other| one.location.cmp(&other.location));
            return Some(found);
        };
        let filter = HistoryFilter {
            name: Some(workload.name.clone()),
            namespaces: selection.namespaces(),
            locations: Some(lacking.iter().cloned().collect()),
            where_it_ran: None,
        };
        let reading = store.history(vec![filter], PageBounds { before, since, until: None, limit: PAGE });
        let (transitions, next) = tokio::time::timeout_at(deadline, reading).await.ok()?.ok()?;
        for it in transitions
            .into_iter()
            .filter(|it| !it.detail.event.is_of_alerts())
            .filter(|it| it.key().is_some_and(|key| selection.has_workload(&it.location, &key)))
        {
            let is_its_last = lacking.remove(&it.location);
            if is_its_last && is_selected_member(selection, &it) && it.detail.event == TransitionEvent::Deleted {
                found.push(Deletion { location: it.location, time: it.time });
            }
        }
        next_page = next.and_then(|next| next.parse().ok());
    }
    None
}
