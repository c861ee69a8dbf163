//! How far the database has come, and whether an aggregator is running on it.

use std::time::Duration;

use adsum_model::Timestamp;
use tokio_postgres::Row;

use super::connection::Connection;
use super::error::Result;
use super::schema;
use crate::state::Cursor;

/// A running aggregator commits every second. With no commit for this long, none is running.
pub(super) const DESERTED_AFTER: Duration = Duration::from_secs(10);
/// Every format has these columns, since a restore reads them before it migrates.
pub(super) const HEAD: &str = "head.format, head.number, head.mark, head.time,
    (extract(epoch FROM head.committed) * 1000)::bigint, (extract(epoch FROM clock_timestamp()) * 1000)::bigint";

/// The one row of `adsum_store`.
pub(super) struct StoreHead {
    pub(super) cursor: Cursor,
    /// The time that aggregators go by: the server's, unless that was set back under running ones.
    pub(super) time: Timestamp,
    /// No aggregator has committed within [`DESERTED_AFTER`].
    pub(super) deserted: bool,
}

impl StoreHead {
    /// From a row that begins with [`HEAD`].
    pub(super) fn read(row: &Row) -> Result<Self> {
        schema::check_format(row.try_get(0)?)?;
        let time = |column: usize| row.try_get(column).map(Timestamp::from_millis);
        let aggregator_time = time(3)?;
        let committed = time(4)?;
        let now = time(5)?;
        let deserted = now < committed || now.since(committed) >= DESERTED_AFTER;
        // Less the millisecond that rounding can add, which each commit would otherwise pass on to the next.
        let carried = aggregator_time + now.since(committed) - Duration::from_millis(1);
        let time = if deserted { now } else { now.max(carried) };
        let cursor = Cursor { number: unsigned(row, "number")?, mark: unsigned(row, "mark")? };
        Ok(Self { cursor, time, deserted })
    }

    pub(super) async fn query(connection: &Connection) -> Result<Self> {
        Self::read(&connection.query_head(&format!("SELECT {HEAD} FROM adsum_store AS head"), &[]).await?)
    }
}

pub(super) fn unsigned(row: &Row, column: &str) -> Result<u64> {
    Ok(row.try_get::<_, i64>(column)?.cast_unsigned())
}
