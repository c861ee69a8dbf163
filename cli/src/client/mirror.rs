//! A client's copy of the records, kept equal to the aggregator's by applying its stream.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use adsum_model::api::{MissingWorkload, StreamMessage, Unseen};
use adsum_model::{Freshness, LocationName, Record, Timestamp, WorkloadKey};

pub(super) type RecordKey = (WorkloadKey, LocationName);
type Records = BTreeMap<RecordKey, Record>;

pub(super) fn record_key(record: &Record) -> RecordKey {
    (record.key(), record.name.clone())
}

#[derive(Default)]
pub(super) struct Mirror {
    pub(super) records: Records,
    /// A snapshot under way. It replaces the records only once it is whole.
    incoming: Option<Records>,
    pub(super) cursor: Option<String>,
    pub(super) unseen: Vec<Unseen>,
    pub(super) missing: Vec<MissingWorkload>,
    /// The aggregator's time, and when it was heard.
    clock: Option<(Timestamp, Instant)>,
    silent_after: Duration,
    /// The records that fell silent here and not at the aggregator: since when, and what they give as the cause.
    aged: BTreeMap<RecordKey, (Timestamp, &'static str)>,
}

impl Mirror {
    /// The aggregator's time, so that ages do not depend on this machine's clock.
    pub(super) fn now(&self) -> Timestamp {
        self.clock.map_or_else(|| SystemTime::now().into(), |(time, heard)| time + heard.elapsed())
    }

    /// Applies a message, and returns the records that it changed or removed.
    pub(super) fn apply(&mut self, message: StreamMessage) -> Vec<Record> {
        match message {
            StreamMessage::Reset { .. } => {
                self.incoming = Some(Records::new());
                self.cursor = None;
            }
            StreamMessage::Snapshot { record } => {
                self.incoming.get_or_insert_default().insert(record_key(&record), *record);
            }
            StreamMessage::Synced { cursor } => {
                self.cursor = Some(cursor);
                return self.incoming.take().map(|snapshot| self.replace(snapshot)).unwrap_or_default();
            }
            StreamMessage::Change { cursor, record } => {
                self.cursor = Some(cursor);
                let known = match record.removed {
                    true => self.records.remove(&record_key(&record)).is_some(),
                    false => self.records.insert(record_key(&record), (*record).clone()).is_some(),
                };
                return if known || !record.removed { vec![*record] } else { Vec::new() };
            }
            StreamMessage::Heartbeat { cursor, time, silent_after_ms, confirmed, unseen, missing } => {
                self.missing = missing;
                self.silent_after = Duration::from_millis(silent_after_ms);
                self.cursor = Some(cursor);
                self.clock = Some((time, Instant::now()));
                self.unseen = unseen;
                for record in self.records.values_mut().filter(|record| record.status.freshness == Freshness::Live) {
                    record.status.confirmed_at = record.status.confirmed_at.max(confirmed.get(&record.name).copied());
                }
            }
            StreamMessage::Error(_) | StreamMessage::Other => {}
        }
        Vec::new()
    }

    /// While the stream is down: turns silent each record whose last proof is now too old. Returns those, and any
    /// that it turned silent for another cause.
    pub(super) fn age(&mut self, cause: &'static str) -> Vec<Record> {
        let now = self.now();
        let mut changed = Vec::new();
        for (key, record) in &mut self.records {
            let since = match self.aged.get(key) {
                Some(&(since, given)) if given != cause => since,
                None if record.status.freshness == Freshness::Live => {
                    record.status.confirmed_at.map_or(now, |confirmed| confirmed + self.silent_after)
                }
                _ => continue,
            };
            if since <= now {
                record.mark_silent(since, cause);
                self.aged.insert(key.clone(), (since, cause));
                changed.push(record.clone());
                // No change would undo this, so only a new snapshot can.
                self.cursor = None;
            }
        }
        changed
    }

    fn replace(&mut self, snapshot: Records) -> Vec<Record> {
        self.aged.clear();
        let mut before = std::mem::replace(&mut self.records, snapshot);
        let differs = |(key, now): &(_, &Record)| {
            before.remove(*key).is_none_or(|mut was| {
                was.status.confirmed_at = now.status.confirmed_at;
                was != **now
            })
        };
        let changed: Vec<Record> = self.records.iter().filter(differs).map(|(_, record)| record.clone()).collect();
        changed.into_iter().chain(before.into_values().map(Record::into_removal)).collect()
    }
}
