//! What a row of the history keeps of the moment before it.
//!
//! The fleet at a past time is the present one, with the first later row of each record and location undone. So no
//! earlier row is needed, and a workload that had not changed for longer than the history is kept is still known.
//! Each part says since when it held, and is not believed for an earlier time: a row between may have been dropped.
//!
//! These are stored formats: a new field needs a default.

use adsum_model::record::PastJudgement;
use adsum_model::{Digest, RolloutTimeline, State, Timestamp, WorkloadKey};
use serde::{Deserialize, Serialize};

use super::entry::RecordEntry;
use super::location::Location;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Before {
    /// The workload had no record.
    Absent,
    Record(Box<PastRecord>),
    /// With the records that go with this change, and get no row of their own.
    Location(Box<Location>, Vec<(WorkloadKey, PastRecord)>),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct PastRecord {
    /// In milliseconds since 1970, which take half the room: its state's, its version's and its trouble's.
    since: [i64; 3],
    /// The settled state that its version had left.
    #[serde(skip_serializing_if = "Option::is_none")]
    left: Option<State>,
    incarnation: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    judged: Option<PastJudgement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unreadable: Option<Box<str>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    found_in_trouble: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    outage_since: Option<Timestamp>,
}

impl From<&RecordEntry> for PastRecord {
    fn from(entry: &RecordEntry) -> Self {
        let RolloutTimeline { version_since, trouble_since, found_in_trouble, outage_since, left, .. } = entry.timeline;
        Self {
            since: [entry.state_since(), version_since, trouble_since].map(Timestamp::millis),
            found_in_trouble,
            outage_since,
            left: Some(left).filter(|state| state.is_settled()),
            incarnation: entry.incarnation,
            judged: entry.judged.as_ref().map(PastJudgement::from),
            unreadable: entry.unreadable.clone(),
        }
    }
}

impl PastRecord {
    /// For a record of which a row says only that it changed.
    pub(crate) fn not_kept(incarnation: u32) -> Self {
        Self { since: [i64::MAX, 0, 0], incarnation, ..Self::default() }
    }

    /// The record at a time before the row that has this. It is unknown if this does not reach back so far.
    pub(crate) fn at(self, key: WorkloadKey, time: Timestamp) -> RecordEntry {
        let [since, version_since, trouble_since] = self.since.map(Timestamp::from_millis);
        let (judged, unreadable) = match since <= time {
            true => (self.judged, self.unreadable),
            false => (Some(self.judged.unwrap_or_default().not_kept()), None),
        };
        let mut timeline = RolloutTimeline::default();
        timeline.version_since = version_since.min(time);
        timeline.trouble_since = trouble_since.min(time);
        timeline.found_in_trouble = self.found_in_trouble;
        timeline.outage_since = self.outage_since.filter(|since| *since <= time);
        timeline.left = self.left.unwrap_or_default();
        let judged = judged.map(Into::into);
        let Self { incarnation, .. } = self;
        RecordEntry {
            key,
            incarnation,
            digest: Digest::default(),
            modified: since.min(time),
            number: 0,
            judged,
            unreadable,
            timeline,
        }
    }
}
