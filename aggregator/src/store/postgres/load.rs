//! Reads how far the database has come, and all of it, as of one moment, into a new view.

use std::time::Duration;

use adsum_model::Timestamp;
use futures::TryStreamExt;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::connection::Connection;
use super::error::Result;
use super::write::Statements;
use super::{records, schema};
use crate::state::{Cursor, View};
use crate::store::encoding::{Batch, LOAD_ORDER, load_document};
use crate::store::record_log;

/// A running aggregator commits every second. With no commit for this long, none is running.
pub(super) const DESERTED_AFTER: Duration = Duration::from_secs(10);
pub(super) const SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = 0";
pub(super) const HEAD: &str = "head.format, head.number, head.mark, head.time,
    (extract(epoch FROM head.committed) * 1000)::bigint, (extract(epoch FROM clock_timestamp()) * 1000)::bigint, head.items";
/// For what takes the place of everything. The others wait, and the new mark then makes them load the store again.
/// Its own name keeps them from ending it as stuck.
pub(super) const LOCK_FOR_LONG: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL application_name = 'adsum, replacing the store';
    SET LOCAL idle_in_transaction_session_timeout = '2min';
    SET LOCAL synchronous_commit = on;
    SET LOCAL statement_timeout = 0;
    SELECT FROM adsum_store FOR UPDATE";

/// The one row of `adsum_store`.
pub(super) struct StoreHead {
    pub(super) cursor: Cursor,
    /// The time that aggregators go by: the server's, unless that was set back under running ones.
    pub(super) time: Timestamp,
    pub(super) deserted: bool,
    /// How many the log of records has.
    pub(super) items: u64,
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
        let cursor = Cursor { number: unsigned(row, 1)?, mark: unsigned(row, 2)? };
        Ok(Self { cursor, time, deserted, items: unsigned(row, 6)? })
    }

    pub(super) async fn query(connection: &Connection) -> Result<Self> {
        Self::read(&connection.query_head(&format!("SELECT {HEAD} FROM adsum_store AS head"), &[]).await?)
    }
}

pub(super) fn unsigned(row: &Row, column: usize) -> Result<u64> {
    Ok(row.try_get::<_, i64>(column)?.cast_unsigned())
}

pub(super) async fn load(connection: &Connection) -> Result<(StoreHead, View)> {
    connection.run(SNAPSHOT).await?;
    let (head, view, damaged_pages) = read_all(connection).await?;
    connection.run("COMMIT").await?;
    if damaged_pages == 0 {
        return Ok((head, view));
    }
    drop(view);
    tracing::error!(damaged_pages, "{}", record_log::REPAIRING);
    repair(connection).await
}

/// Also returns how many pages of records are damaged.
async fn read_all(connection: &Connection) -> Result<(StoreHead, View, u32)> {
    let head = StoreHead::query(connection).await?;
    let mut view = View::default();
    view.start_at(head.cursor);
    let documents = format!("SELECT kind, key, document FROM adsum_documents ORDER BY {LOAD_ORDER}");
    let mut rows = std::pin::pin!(connection.rows(&documents).await?);
    while let Some(row) = rows.try_next().await? {
        load_document(&mut view, row.try_get(0)?, row.try_get(1)?, row.try_get(2)?)?;
    }
    let (view, log) = records::load(connection, view).await?;
    Ok((head, view, log.damaged_pages))
}

/// Writes a damaged log again from what can be read.
async fn repair(connection: &Connection) -> Result<(StoreHead, View)> {
    connection.run(LOCK_FOR_LONG).await?;
    let (_, mut view, _) = read_all(connection).await?;
    let unproven = record_log::withdraw_proofs(&view);
    let mut statements = Statements::default();
    statements.add_documents(&Batch::encode(&unproven)?);
    statements.run(connection).await?;
    let items = records::rewrite(connection, &view).await?.cast_signed();
    let finish = "UPDATE adsum_store SET number = number + 1, mark = $1, items = $2";
    connection.query(finish, &[(&rand::random::<i64>(), Type::INT8), (&items, Type::INT8)]).await?;
    let head = StoreHead::query(connection).await?;
    connection.run("COMMIT").await?;
    unproven.into_iter().for_each(|change| view.restore(change));
    view.start_at(head.cursor);
    Ok((head, view))
}
