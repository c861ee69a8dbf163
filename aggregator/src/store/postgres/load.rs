//! Reads how far the database has come, and all of it, as of one moment, into a new view.

use std::time::Duration;

use adsum_model::{Kind, Timestamp, WorkloadKey};
use futures::TryStreamExt;
use tokio_postgres::Row;

use super::connection::{Connection, Value};
use super::error::{DatabaseError, Result, with_deadline};
use super::schema;
use crate::state::{Cursor, View};
use crate::store::encoding::{LOAD_ORDER, decode_record, load_document};

/// A running aggregator commits every second. With no commit for this long, none is running.
pub(super) const DESERTED_AFTER: Duration = Duration::from_secs(10);
pub(super) const SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = 0";
pub(super) const HEAD: &str = "head.format, head.number, head.mark, head.time,
    (extract(epoch FROM head.committed) * 1000)::bigint, (extract(epoch FROM clock_timestamp()) * 1000)::bigint";

/// The one row of `adsum_store`.
pub(super) struct StoreHead {
    pub(super) cursor: Cursor,
    /// The time that aggregators go by: the server's, unless that was set back under running ones.
    pub(super) time: Timestamp,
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
        Ok(Self { cursor: Cursor { number: unsigned(row, 1)?, mark: unsigned(row, 2)? }, time, deserted })
    }
}

pub(super) fn unsigned(row: &Row, column: usize) -> Result<u64> {
    Ok(row.try_get::<_, i64>(column)?.cast_unsigned())
}

pub(super) async fn load(connection: &Connection) -> Result<(StoreHead, View)> {
    connection.run(SNAPSHOT).await?;
    let head = StoreHead::read(&connection.query_head(&format!("SELECT {HEAD} FROM adsum_store AS head"), &[]).await?)?;
    let mut view = View::default();
    view.start_at(head.cursor);
    let documents = format!("SELECT kind, key, document FROM adsum_documents ORDER BY {LOAD_ORDER}");
    let load = |row: &Row| Ok(load_document(&mut view, row.try_get(0)?, row.try_get(1)?, row.try_get(2)?)?);
    for_each_row(connection, &documents, load).await?;
    let records = "SELECT location, namespace, name, kind, record, observation FROM adsum_records";
    for_each_row(connection, records, |row| load_record(&mut view, row)).await?;
    connection.run("COMMIT").await?;
    Ok((head, view))
}

async fn for_each_row(connection: &Connection, query: &str, mut each: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let none: [Value<'_>; 0] = [];
    let mut rows = std::pin::pin!(with_deadline(connection.client.query_typed_raw(query, none)).await?);
    while let Some(row) = with_deadline(rows.try_next()).await? {
        each(&row)?;
    }
    Ok(())
}

fn load_record(view: &mut View, row: &Row) -> Result<()> {
    let text = |column: usize| row.try_get::<_, &str>(column);
    let location = text(0)?.parse().map_err(|_| DatabaseError::damaged("a record's location is misnamed"))?;
    let key = WorkloadKey::new(text(1)?, text(2)?, Kind(text(3)?.into()));
    view.restore_record(&location, decode_record(key, text(4)?, row.try_get(5)?, |_| None).into());
    Ok(())
}
