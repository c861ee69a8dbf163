//! Transitions. They are too many to hold in memory, so they are read from the store.

use std::sync::Arc;

use adsum_model::Timestamp;
use adsum_model::api::Transition;
use parking_lot::RwLock;
use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use super::columns::{damaged, text, texts, to_json};
use super::history_index::HistoryIndex;
use crate::store::logs::{HistoryRow, RawRow, Retention, decode_transition};

pub(super) struct History {
    pub(super) index: Arc<RwLock<HistoryIndex>>,
    /// Rows that later ones of their workload have evicted. The next batch deletes them.
    evicted: Vec<i64>,
    retention: Retention,
}

impl History {
    pub(super) fn load(database: &Connection, retention: Retention) -> Result<Self> {
        let mut index = HistoryIndex::new();
        let mut evicted = Vec::new();
        // The table is many times as large as this index, which only grows at its end.
        let names = "SELECT id, location, namespace, name FROM history INDEXED BY history_names ORDER BY id";
        let mut query = database.prepare(names)?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            evicted.extend(index.add(row.get(0)?, text(row, 1)?, text(row, 2)?, text(row, 3)?));
        }
        Ok(Self { index: Arc::new(index.into()), evicted, retention })
    }

    /// Adds a batch's rows and deletes those beyond the retention. Returns the least id that is kept.
    pub(super) fn write(&self, database: &Connection, rows: &[HistoryRow<'_>], now: Timestamp) -> Result<i64> {
        let mut insert = database.prepare_cached("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        let mut next = self.index.read().next_id();
        for HistoryRow { time, location, namespace, name, kind, detail, .. } in rows {
            insert.execute(params![next, time.millis(), location, namespace, name, kind, detail])?;
            next += 1;
        }
        for id in &self.evicted {
            database.prepare_cached("DELETE FROM history WHERE id = ?")?.execute([id])?;
        }
        // Rows are in the order of their times, so both limits cut off the table's start.
        let mut first = database.prepare_cached("SELECT id FROM history WHERE id >= ? AND time >= ? ORDER BY id")?;
        let limits = [next - i64::from(self.retention.count), (now - self.retention.age).millis()];
        let least = first.query_row(limits, |row| row.get(0)).optional()?.unwrap_or(next);
        database.prepare_cached("DELETE FROM history WHERE id < ?")?.execute([least])?;
        Ok(least)
    }

    /// To be called once what [`write`](Self::write) wrote is committed.
    pub(super) fn update_index(&mut self, rows: &[HistoryRow<'_>], least: i64) {
        let mut index = self.index.write();
        self.evicted.clear();
        for (id, row) in (index.next_id()..).zip(rows) {
            self.evicted.extend(index.add(id, row.location, row.namespace, row.name));
        }
        index.forget_before(least);
    }
}

/// Those of these rows that are still there, and no older than `since`.
pub(super) fn read(database: &Connection, ids: &[i64], since: Timestamp) -> Result<Vec<(i64, Transition)>> {
    let query = "SELECT id, time, location, namespace, name, kind, step FROM history
                 WHERE id IN (SELECT value FROM json_each(?)) AND time >= ?";
    let read = |row: &Row<'_>| Ok((row.get(0)?, decode_transition(row.get(1)?, texts(row, 2)?).map_err(damaged)?));
    database.prepare(query)?.query_map((to_json(&ids)?, since.millis()), read)?.collect()
}

pub(super) fn rows_from(database: &Connection, id: i64, limit: usize) -> Result<Vec<RawRow>> {
    let query = "SELECT id, time, location, namespace, name, kind, step FROM history WHERE id >= ? ORDER BY id LIMIT ?";
    database
        .prepare(query)?
        .query_map([id, limit as i64], |row| Ok(RawRow::new(row.get(0)?, row.get(1)?, texts(row, 2)?)))?
        .collect()
}
