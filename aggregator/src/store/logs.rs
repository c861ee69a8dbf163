//! The history and the audit log, which are searched in the store and not held in memory: how much is kept, their
//! rows, and what a read asks for.

use std::time::Duration;

use adsum_model::api::{AuditEntry, AuditOutcome, Transition, TransitionDetail, TransitionEvent};
use adsum_model::{InvalidName, Kind, LocationName, Text, Timestamp};
use serde::Serialize;

use crate::state::{Before, HistoryEntry};

/// How often old history and old audit entries are looked for, at least.
pub(super) const TRIM_EVERY: Duration = Duration::from_secs(60);
/// So that one workload or location which flaps cannot push out the history of all others.
pub(super) const MAX_TRANSITIONS_PER_WORKLOAD: u32 = 200;
/// Any token can be refused without end, and must not fill the disk that way. Granted entries go by age alone.
pub(super) const MAX_REFUSALS_PER_TOKEN: u32 = 1_000;

/// In place of a workload's name, marks a row that only keeps a location's past. No history shows such a row, and it
/// pushes out none of the location's own.
pub(super) const SNAPSHOT: &str = "~";

/// How much history is kept, and how much of the audit log.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Older transitions are dropped.
    pub age: Duration,
    /// So are the oldest of more than this many.
    pub count: u32,
    /// Older audit entries are dropped.
    pub audit_age: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        Self { age: Duration::from_hours(30 * 24), count: 1_000_000, audit_age: Duration::from_hours(400 * 24) }
    }
}

pub(super) struct HistoryRow<'a> {
    pub(super) time: Timestamp,
    pub(super) location: &'a str,
    /// This and the next two are empty for a transition of the location itself.
    pub(super) namespace: &'a str,
    pub(super) name: &'a str,
    pub(super) kind: &'a str,
    /// As JSON.
    pub(super) detail: String,
    pub(super) is_first_report: bool,
}

/// What the column `step` holds.
#[derive(Serialize)]
struct Step<'a> {
    #[serde(flatten)]
    detail: &'a TransitionDetail,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: &'a Option<Before>,
}

impl<'a> HistoryRow<'a> {
    pub(super) fn encode(
        HistoryEntry { location, key, time, detail, before }: &'a HistoryEntry,
    ) -> serde_json::Result<Self> {
        let of_location = ["", if before.is_some() { SNAPSHOT } else { "" }, ""];
        let [namespace, name, kind] = key.as_ref().map_or(of_location, |key| [&key.namespace, &key.name, &key.kind.0]);
        let is_first_report = detail.event == TransitionEvent::Seen;
        let detail = serde_json::to_string(&Step { detail, before })?;
        Ok(Self { time: *time, location: location.as_str(), namespace, name, kind, detail, is_first_report })
    }
}

/// A row of the history as it is read back, with its JSON unparsed.
pub(super) struct RawRow {
    pub(super) id: i64,
    pub(super) time: Timestamp,
    pub(super) location: Text,
    pub(super) namespace: Text,
    pub(super) name: Text,
    pub(super) kind: Text,
    pub(super) step: String,
}

impl RawRow {
    pub(super) fn new(id: i64, time: i64, [location, namespace, name, kind, step]: [&str; 5]) -> Self {
        let [location, namespace, name, kind] = [location, namespace, name, kind].map(Text::from);
        Self { id, time: Timestamp::from_millis(time), location, namespace, name, kind, step: step.into() }
    }
}

pub(super) fn decode_transition(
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

pub(super) struct AuditRow<'a> {
    /// Of its change in the batch.
    pub(super) position: usize,
    pub(super) entry: &'a AuditEntry,
    pub(super) is_refused: bool,
    pub(super) json: String,
}

impl<'a> AuditRow<'a> {
    pub(super) fn encode(position: usize, entry: &'a AuditEntry) -> serde_json::Result<Self> {
        let is_refused = entry.outcome == AuditOutcome::Refused;
        Ok(Self { position, entry, is_refused, json: serde_json::to_string(entry)? })
    }
}

/// The most reads that run at once.
pub(super) const MAX_READERS: usize = 4;

/// Where a page begins and ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PageBounds {
    /// Only rows with a lower id are read. `i64::MAX` gives the first page.
    pub(crate) before: i64,
    pub(crate) since: Timestamp,
    /// Only the history takes it.
    pub(crate) until: Option<Timestamp>,
    pub(crate) limit: usize,
}

impl PageBounds {
    /// The row after the last tells whether there is a next page.
    pub(super) fn and_one_more(self) -> Self {
        Self { limit: self.limit + 1, ..self }
    }

    pub(super) fn page<T>(self, mut rows: Vec<(i64, T)>) -> (Vec<T>, Option<String>) {
        rows.sort_by_key(|(id, _)| std::cmp::Reverse(*id));
        let next = rows.get(self.limit).map(|(id, _)| (id + 1).to_string());
        (rows.into_iter().take(self.limit).map(|(_, row)| row).collect(), next)
    }
}

/// Which transitions are wanted. A location's own have an empty namespace and name.
#[derive(Clone, Debug, Default)]
pub(crate) struct HistoryFilter {
    pub(crate) name: Option<Text>,
    pub(crate) namespaces: Option<Vec<String>>,
    pub(crate) locations: Option<Vec<LocationName>>,
    /// Only in the locations whose history has this namespace and name, or that are among these.
    pub(crate) where_it_ran: Option<(Text, Text, Vec<LocationName>)>,
}

/// Which audit entries are wanted. What is absent narrows nothing.
#[derive(Debug)]
pub(crate) struct AuditFilter {
    pub(crate) token: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) namespaces: Option<Vec<String>>,
    pub(crate) locations: Option<Vec<LocationName>>,
}

/// What was found, each with its row's id; or why nothing could be read.
pub(super) type Rows<T> = Result<Vec<(i64, T)>, String>;
