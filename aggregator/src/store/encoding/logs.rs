//! Rows of the history and of the audit log, which are searched in the store and not held in memory.

use adsum_model::api::{AuditEntry, AuditOutcome, Transition, TransitionDetail, TransitionEvent};
use adsum_model::names::{InvalidName, Kind};
use adsum_model::time::Timestamp;

use crate::state::HistoryEntry;

pub(in crate::store) struct HistoryRow<'a> {
    pub(in crate::store) time: Timestamp,
    pub(in crate::store) location: &'a str,
    /// This and the next two are empty for a transition of the location itself.
    pub(in crate::store) namespace: &'a str,
    pub(in crate::store) name: &'a str,
    pub(in crate::store) kind: &'a str,
    /// As JSON.
    pub(in crate::store) detail: String,
    pub(in crate::store) is_first_report: bool,
}

impl<'a> HistoryRow<'a> {
    pub(super) fn encode(HistoryEntry { location, key, time, detail }: &'a HistoryEntry) -> serde_json::Result<Self> {
        let [namespace, name, kind] = key.as_ref().map_or([""; 3], |key| [&key.namespace, &key.name, &key.kind.0]);
        let is_first_report = detail.event == TransitionEvent::Seen;
        let detail = serde_json::to_string(detail)?;
        Ok(Self { time: *time, location: location.as_str(), namespace, name, kind, detail, is_first_report })
    }
}

pub(in crate::store) fn decode_transition(
    time: i64,
    [location, namespace, name, kind, detail]: [&str; 5],
) -> Result<Transition, InvalidName> {
    let filled = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    // One damaged row must not hide the rest.
    let unreadable = |_| TransitionDetail::of_location(TransitionEvent::Other, "the stored transition is damaged");
    Ok(Transition {
        time: Timestamp::from_millis(time),
        location: location.parse()?,
        namespace: filled(namespace),
        workload: filled(name),
        workload_kind: filled(kind).map(|kind| Kind(kind.into())),
        detail: serde_json::from_str(detail).unwrap_or_else(unreadable),
    })
}

pub(in crate::store) struct AuditRow<'a> {
    /// Of its change in the batch.
    pub(in crate::store) position: usize,
    pub(in crate::store) entry: &'a AuditEntry,
    pub(in crate::store) is_refused: bool,
    pub(in crate::store) json: String,
}

impl<'a> AuditRow<'a> {
    pub(super) fn encode(position: usize, entry: &'a AuditEntry) -> serde_json::Result<Self> {
        let is_refused = entry.outcome == AuditOutcome::Refused;
        Ok(Self { position, entry, is_refused, json: serde_json::to_string(entry)? })
    }
}
