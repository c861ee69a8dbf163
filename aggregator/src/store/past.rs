//! Reads the history by time: how far back it reaches, and what its rows keep of a past moment.

use std::collections::{BTreeMap, HashMap};

use adsum_model::api::TransitionEvent;
use adsum_model::{Kind, LocationName, Timestamp, WorkloadKey};
use serde::Deserialize;

use super::logs::{RawRow, SNAPSHOT};
use super::{Reader, StoreReader};
use crate::state::{Before, Location, PastRecord};

const ROWS_PER_READ: usize = 20_000;

/// What the first row after some time says of the moment before it, for each location and record that has such a row.
#[derive(Default)]
pub(crate) struct Undone {
    pub(crate) locations: BTreeMap<LocationName, Location>,
    pub(crate) records: HashMap<(LocationName, WorkloadKey), Earlier>,
}

pub(crate) enum Earlier {
    Absent,
    Record(Box<PastRecord>),
    /// The first release's rows keep nothing, nor does a damaged one.
    NotKept,
}

/// As much of the column `step` as it takes to undo its row.
#[derive(Default, Deserialize)]
struct Step {
    event: TransitionEvent,
    before: Option<Before>,
}

impl Undone {
    fn add(&mut self, RawRow { location, namespace, name, kind, step, .. }: RawRow) {
        let Ok(location) = LocationName::try_from(location) else { return };
        let read = || serde_json::from_str::<Step>(&step).unwrap_or_default();
        if name == SNAPSHOT {
            if let Some(Before::Location(snapshot, records)) = read().before {
                for (key, record) in records {
                    self.records.entry((location.clone(), key)).or_insert(Earlier::Record(record.into()));
                }
                self.locations.entry(location).or_insert(*snapshot);
            }
        } else if !name.is_empty()
            && let std::collections::hash_map::Entry::Vacant(slot) =
                self.records.entry((location, WorkloadKey { namespace, name, kind: Kind(kind) }))
        {
            slot.insert(match read() {
                Step { before: Some(Before::Record(record)), .. } => Earlier::Record(record),
                Step { before: Some(Before::Absent), .. } | Step { event: TransitionEvent::Seen, before: None } => {
                    Earlier::Absent
                }
                Step { event, .. } if event.is_of_alerts() || event == TransitionEvent::Scaled => return,
                _ => Earlier::NotKept,
            });
        }
    }
}

impl StoreReader {
    async fn rows_from(&self, id: i64, limit: usize) -> Result<Vec<RawRow>, String> {
        match &self.reader {
            Reader::Sqlite(reader) => reader.rows_from(id, limit).await,
            Reader::Postgres(reader) => reader.rows_from(id, limit).await,
        }
    }

    async fn next_id(&self) -> Result<i64, String> {
        match &self.reader {
            Reader::Sqlite(reader) => Ok(reader.next_id()),
            Reader::Postgres(reader) => reader.next_id().await,
        }
    }

    /// The least id of the rows that are later than `time`. Rows are in the order of their times, which have no index.
    pub(crate) async fn first_id_after(&self, time: Timestamp) -> Result<i64, String> {
        let mut range = 0..self.next_id().await?;
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            match self.rows_from(middle, 1).await?.first().filter(|row| row.time <= time) {
                Some(row) => range.start = row.id + 1,
                None => range.end = middle,
            }
        }
        Ok(range.start)
    }

    /// Rows from before this time may have been dropped, for their age or their number.
    pub(crate) async fn kept_since(&self, now: Timestamp) -> Result<Timestamp, String> {
        let least = self.next_id().await? - i64::from(self.retention.count);
        let oldest = if least > 1 { self.rows_from(least, 1).await?.first().map(|row| row.time) } else { None };
        Ok((now - self.retention.age).max(oldest.unwrap_or_default()))
    }

    pub(crate) async fn undo_to(&self, time: Timestamp) -> Result<Undone, String> {
        let mut undone = Undone::default();
        let mut rows = self.rows_from(self.first_id_after(time).await?, ROWS_PER_READ).await?;
        loop {
            let next = rows.get(ROWS_PER_READ - 1).map(|last| last.id + 1);
            let parsing = tokio::task::spawn_blocking(move || {
                rows.into_iter().filter(|row| row.time > time).for_each(|row| undone.add(row));
                undone
            });
            let more = match next {
                Some(id) => Some(self.rows_from(id, ROWS_PER_READ).await?),
                None => None,
            };
            undone = parsing.await.map_err(|error| error.to_string())?;
            let Some(more) = more else { return Ok(undone) };
            rows = more;
        }
    }
}
