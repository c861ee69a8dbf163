//! Tells the history of alerts and silences, so that a post-mortem finds them in one timeline with their causes.

use adsum_model::api::{AlertKind, TransitionDetail, TransitionEvent};
use adsum_model::{LocationName, Timestamp};

use crate::state::alerts::{AlertChange, AlertMember, LeaveReason, StoredAlert, StoredSilence};
use crate::state::{Change, View};

/// A change, and the entries that tell of it.
pub(super) fn with_entries(view: &View, change: AlertChange, now: Timestamp) -> Vec<Change> {
    let mut changes = match &change {
        AlertChange::Alert(alert) => of_alert(view, alert, now),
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
    };
    changes.push(change.into());
    changes
}

fn of_silence(view: &View, silence: &StoredSilence, detail: &TransitionDetail, now: Timestamp) -> Vec<Change> {
    let covered = view.locations().filter(|location| silence.covers(view.fleet_config(), location));
    covered.map(|location| Change::transition(&location.name, None, now, detail.clone())).collect()
}

/// An entry for each location that has joined or left an alert since it was stored.
fn of_alert(view: &View, alert: &StoredAlert, now: Timestamp) -> Vec<Change> {
    let stored = view.alerts.open.get(&alert.id).or(view.alerts.resolved.get(&alert.id));
    let key = alert.condition.workload();
    let entry = |(location, member): (&LocationName, &AlertMember)| {
        let was_affected = stored.and_then(|it| it.members.get(location)).is_some_and(|it| it.left.is_none());
        let kind = member.detail.kind.as_str();
        let (event, message) = match (was_affected, member.left) {
            (false, None) => (TransitionEvent::AlertFired, format!("{kind}: {}", member.detail.cause)),
            (true, Some((LeaveReason::Recovered, _))) if alert.kind == AlertKind::Certificate => {
                (TransitionEvent::AlertResolved, "no longer needs a certificate".to_owned())
            }
            (true, Some((LeaveReason::Recovered, _))) => (TransitionEvent::AlertResolved, format!("no longer {kind}")),
            (true, Some((LeaveReason::Removed, _))) => {
                (TransitionEvent::AlertResolved, "the workload is gone".to_owned())
            }
            _ => return None,
        };
        let record = key.and_then(|key| view.entry(location, key));
        let detail = TransitionDetail {
            system: record.and_then(|it| it.system()).map(ToString::to_string),
            member_of: record.and_then(|it| it.release()).cloned(),
            ..TransitionDetail::of_location(event, &message)
        };
        Some(Change::transition(location, key, now, detail))
    };
    alert.members.iter().filter_map(entry).collect()
}
