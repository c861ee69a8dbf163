//! The audit log. Like the history, it is read from the store and not held in memory.

use std::time::Duration;

use adsum_model::Timestamp;
use adsum_model::api::AuditEntry;
use rusqlite::{Connection, Result, named_params};

use super::columns::{damaged, text, to_json};
use crate::store::logs::{AuditFilter, AuditRow, MAX_REFUSALS_PER_TOKEN, PageBounds};

pub(super) fn put(database: &Connection, row: &AuditRow<'_>) -> Result<()> {
    let AuditEntry { id, time, token, location, namespace, workload, .. } = row.entry;
    let mut put = database.prepare_cached(
        "INSERT INTO audit (attempt, time, token, location, namespace, name, refused, open, entry)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET open = excluded.open, entry = excluded.entry",
    )?;
    let open = row.entry.is_open();
    put.execute((id, time.millis(), token, location.as_str(), namespace, workload, row.is_refused, open, &row.json))?;
    if row.is_refused {
        let trim = "DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE token = ? AND refused ORDER BY id DESC LIMIT -1 OFFSET ?)";
        database.prepare_cached(trim)?.execute((token, MAX_REFUSALS_PER_TOKEN))?;
    }
    Ok(())
}

/// Rows are very nearly in the order of their times, so only the table's start is looked at.
pub(super) fn trim(database: &Connection, age: Duration, now: Timestamp) -> Result<usize> {
    let mut trim = database.prepare_cached(
        "DELETE FROM audit WHERE NOT open AND id < coalesce(
            (SELECT id FROM audit WHERE time >= ? ORDER BY id LIMIT 1), (SELECT max(id) FROM audit) + 1)",
    )?;
    trim.execute([(now - age).millis()])
}

pub(super) fn read(database: &Connection, filter: &AuditFilter, bounds: PageBounds) -> Result<Vec<(i64, AuditEntry)>> {
    let mut query = database.prepare(
        "SELECT id, entry FROM audit WHERE id < :before AND time >= :since
             AND (:token IS NULL OR token = :token) AND (:name IS NULL OR name = :name)
             AND (:namespaces IS NULL OR namespace IN (SELECT value FROM json_each(:namespaces)))
             AND (:locations IS NULL OR location IN (SELECT value FROM json_each(:locations)))
             ORDER BY id DESC LIMIT :limit",
    )?;
    let values = named_params! {
        ":before": bounds.before,
        ":since": bounds.since.millis(),
        ":token": filter.token,
        ":name": filter.name,
        ":namespaces": filter.namespaces.as_ref().map(to_json).transpose()?,
        ":locations": filter.locations.as_ref().map(to_json).transpose()?,
        ":limit": bounds.limit as i64,
    };
    query.query_map(values, |row| Ok((row.get(0)?, serde_json::from_str(text(row, 1)?).map_err(damaged)?)))?.collect()
}
