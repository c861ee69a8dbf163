//! What people and pipelines have changed in the last hour, read from the history.

use std::cmp::Reverse;
use std::time::Duration;

use adsum_model::api::{RecentChange, RecentChanges, Transition, TransitionDetail, TransitionEvent};
use adsum_model::{Kind, LocationName, Timestamp};

use super::history::{self, DEADLINE};
use super::overview::MAX_LOCATIONS;
use super::reader::Reader;
use crate::grouping::by_key;
use crate::selection::Selection;
use crate::store::PageBounds;

const PERIOD: Duration = Duration::from_hours(1);
const MAX_ROWS: usize = 3_000;
const MAX_CHANGES: usize = 20;

pub(super) async fn read(reader: &Reader, selection: &Selection) -> RecentChanges {
    let now = reader.shared.now();
    let bounds = PageBounds {
        before: i64::MAX,
        since: now - PERIOD,
        until: reader.shared.is_past.then_some(now),
        limit: MAX_ROWS,
    };
    let history = match tokio::time::timeout(DEADLINE, history::read(reader, selection, bounds)).await {
        Ok(Ok(history)) if history.kept_since <= Some(now) => history,
        _ => return RecentChanges::default(),
    };
    let changes = history.items.iter().filter_map(|it| {
        let (event, message, time) = describe(it).filter(|(.., time)| *time >= bounds.since)?;
        Some(((it.key()?, message), (time, event, &it.location)))
    });
    let mut items = Vec::from_iter(by_key(changes).into_iter().filter_map(|((key, message), each)| {
        let &(time, event, _) = each.iter().max_by_key(|(time, ..)| *time)?;
        let mut locations = Vec::<LocationName>::from_iter(each.into_iter().map(|(.., location)| location.clone()));
        locations.sort();
        locations.dedup();
        let location_count = locations.len();
        locations.truncate(MAX_LOCATIONS);
        Some(RecentChange { workload: key.qualified_name(), event, message, locations, location_count, time })
    }));
    items.sort_by_key(|it| Reverse(it.time));
    let more = items.len() > MAX_CHANGES || history.next.is_some() || history.kept_since.is_some();
    items.truncate(MAX_CHANGES);
    RecentChanges { known: true, items, more }
}

/// The event, its words and its time. A change from before a location was first read is dated by Kubernetes.
fn describe(
    Transition { time, detail, workload_kind, .. }: &Transition,
) -> Option<(TransitionEvent, String, Timestamp)> {
    let TransitionDetail { event, version, change, scaling, message, .. } = detail;
    let label = version.as_ref().map_or("", |version| &version.label);
    let verb = if *workload_kind == Some(Kind::CRON_JOB) { "scheduled" } else { "started" };
    let of_version = || match change {
        Some(change) if change.from == label => change.to_string(),
        Some(change) => format!("{} → {label}: {change}", change.from),
        None => format!("{verb} {label}").trim_end().to_owned(),
    };
    Some(match event {
        TransitionEvent::Seen => (TransitionEvent::Started, of_version(), change.as_ref()?.time()?.min(*time)),
        TransitionEvent::Started => (*event, of_version(), *time),
        TransitionEvent::RolledBack => {
            let line = change.as_ref().map(|change| format!(": {change}")).unwrap_or_default();
            (*event, format!("rolled back to {label}{line}"), *time)
        }
        TransitionEvent::Scaled if scaling.is_some_and(|it| !it.automatic) => {
            (*event, format!("scaled {message}"), *time)
        }
        TransitionEvent::Deleted => (*event, "deleted".to_owned(), *time),
        _ => return None,
    })
}
