//! Tells the history of alerts and silences, so that a post-mortem finds them in one timeline with their causes.

use std::collections::{HashMap, HashSet};

use adsum_model::api::{AlertKind, TransitionDetail, TransitionEvent};
use adsum_model::{LocationName, Timestamp, WorkloadKey};

use super::silences;
use crate::state::alerts::{AlertChange, AlertMember, LeaveReason, StoredAlert, StoredSilence};
use crate::state::{Change, View, expected_key};

/// A workload has an alert for each reason, but is no longer failed or down only once: when it leaves the last.
type Trouble<'a> = (&'a WorkloadKey, AlertKind, &'a LocationName);

/// Changes, and the entries that tell of them.
pub(super) fn with_entries(view: &View, changes: Vec<AlertChange>, now: Timestamp) -> Vec<Change> {
    let mut not_to_resolve = open_after(view, &changes);
    let entries = Vec::from_iter(changes.iter().flat_map(|change| entries(view, change, &mut not_to_resolve, now)));
    entries.into_iter().chain(changes.into_iter().map(Change::from)).collect()
}

fn open_after<'a>(view: &'a View, changes: &'a [AlertChange]) -> HashSet<Trouble<'a>> {
    let changed = changes.iter().filter_map(|it| if let AlertChange::Alert(alert) = it { Some(alert) } else { None });
    let changed: HashMap<_, _> = changed.map(|it| (&it.id, it)).collect();
    let workloads: HashSet<_> = changed.values().filter_map(|it| it.condition.workload()).collect();
    let unchanged = view.alerts.open.values().filter(|it| !changed.contains_key(&it.id));
    let of_workloads = unchanged.chain(changed.values().copied()).filter_map(|it| Some((it.condition.workload()?, it)));
    let related = of_workloads.filter(|(key, _)| workloads.contains(key));
    related.flat_map(|(key, it)| it.affected().map(move |(location, _)| (key, it.kind, location))).collect()
}

fn entries<'a>(
    view: &View,
    change: &'a AlertChange,
    not_to_resolve: &mut HashSet<Trouble<'a>>,
    now: Timestamp,
) -> Vec<Change> {
    match change {
        AlertChange::Alert(alert) => of_alert(view, alert, not_to_resolve, now),
        AlertChange::Silence(silence) => {
            let detail = TransitionDetail {
                until: Some(silence.until),
                comment: Some(silence.comment.to_string()).filter(|comment| !comment.is_empty()),
                ..TransitionDetail::of_location(TransitionEvent::Silenced, &format!("by {}", silence.by))
            };
            of_silence(view, silence, &detail, now)
        }
        AlertChange::SilenceEnded(id) => view.alerts.silences.get(id).map_or_else(Vec::new, |silence| {
            let message = if now < silence.until { "early" } else { "" };
            of_silence(view, silence, &TransitionDetail::of_location(TransitionEvent::SilenceEnded, message), now)
        }),
        AlertChange::AlertDeleted(_) | AlertChange::Delivery(_) | AlertChange::DeliveryEnded(..) => Vec::new(),
    }
}

fn of_silence(view: &View, silence: &StoredSilence, detail: &TransitionDetail, now: Timestamp) -> Vec<Change> {
    let covered = view.locations().filter(|location| silence.covers(view.fleet_config(), location));
    let in_location = |name: &LocationName| match &silence.workload {
        None => Some(Change::transition(name, None, now, detail.clone())),
        Some(workload) => {
            let missing = || view.missing_in(name).iter().map(expected_key).find(|key| silences::names(workload, key));
            let key = view.resolve(name, workload).map(|it| it.key.clone()).or_else(missing)?;
            Some(of_record(view, name, Some(&key), detail.clone(), now))
        }
    };
    covered.filter_map(|location| in_location(&location.name)).collect()
}

/// The entry has its workload's system and release, so that a history that is filtered by those finds it.
fn of_record(
    view: &View,
    location: &LocationName,
    key: Option<&WorkloadKey>,
    detail: TransitionDetail,
    now: Timestamp,
) -> Change {
    let record = key.and_then(|key| view.entry(location, key));
    let system = record.and_then(|it| it.system()).map(ToString::to_string);
    let member_of = record.and_then(|it| it.release()).cloned();
    Change::transition(location, key, now, TransitionDetail { system, member_of, ..detail })
}

/// An entry for each location that has joined or left an alert since it was stored.
fn of_alert<'a>(
    view: &View,
    alert: &'a StoredAlert,
    not_to_resolve: &mut HashSet<Trouble<'a>>,
    now: Timestamp,
) -> Vec<Change> {
    let stored = view.alerts.open.get(&alert.id).or(view.alerts.resolved.get(&alert.id));
    let key = alert.condition.workload();
    let entry = |(location, member): (&'a LocationName, &AlertMember)| {
        let was_affected = stored.and_then(|it| it.members.get(location)).is_some_and(|it| it.left.is_none());
        let kind = member.detail.kind.as_str();
        let (event, message) = match (was_affected, member.left) {
            (false, None) => (TransitionEvent::AlertFired, format!("{kind}: {}", member.detail.cause)),
            (true, Some((LeaveReason::Recovered, _))) if alert.kind == AlertKind::Certificate => {
                (TransitionEvent::AlertResolved, "no longer needs a certificate".to_owned())
            }
            (true, Some((LeaveReason::Recovered, _))) => {
                let how = member.ended_by.as_ref().map(|words| format!(": it {words}")).unwrap_or_default();
                (TransitionEvent::AlertResolved, format!("no longer {kind}{how}"))
            }
            (true, Some((LeaveReason::Removed, _))) => {
                (TransitionEvent::AlertResolved, "the workload is gone".to_owned())
            }
            _ => return None,
        };
        let is_the_end = event == TransitionEvent::AlertResolved;
        if is_the_end && key.is_some_and(|key| !not_to_resolve.insert((key, alert.kind, location))) {
            return None;
        }
        Some(of_record(view, location, key, TransitionDetail::of_location(event, &message), now))
    };
    alert.members.iter().filter_map(entry).collect()
}
