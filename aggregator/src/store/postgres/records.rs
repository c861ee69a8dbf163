//! The log of records, in its table. `adsum_store` has the number of its items.

use futures::{Stream, TryStreamExt};
use tokio::sync::mpsc;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::connection::Connection;
use super::error::{DatabaseError, Result};
use crate::state::View;
use crate::store::record_log::{self, LogSummary, Page, count_items};

/// It uses no sequence, since logical replication leaves those behind.
const APPEND: &str = "
    INSERT INTO adsum_record_log SELECT (SELECT coalesce(max(id), 0) FROM adsum_record_log) + place, items, page
    FROM unnest($1, $2) WITH ORDINALITY AS new (items, page, place)";
/// The oldest pages that have at least `$1` items between them. It finds each by the index.
const TAKE_OLDEST: &str = "
    WITH RECURSIVE oldest (id, items) AS (
        VALUES (0::bigint, 0::bigint) UNION ALL
        SELECT next.id, oldest.items + next.items FROM oldest, LATERAL (
            SELECT id, items FROM adsum_record_log WHERE id > oldest.id ORDER BY id LIMIT 1) AS next
        WHERE oldest.items < $1)
    DELETE FROM adsum_record_log WHERE id = ANY (ARRAY(SELECT id FROM oldest WHERE items > 0)) RETURNING items, page";
const DELETE_SOME: &str =
    "DELETE FROM adsum_record_log WHERE id = ANY (ARRAY(SELECT id FROM adsum_record_log LIMIT 1000)) RETURNING id";
const PAGES_ON_THE_WAY: usize = 64;

fn page(row: &Row) -> Result<Page> {
    Ok(Page { items: row.try_get::<_, i32>(0)?.cast_unsigned(), bytes: row.try_get(1)? })
}

/// Returns how many items it has added.
pub(super) async fn append(connection: &Connection, pages: &[Page]) -> Result<u64> {
    if !pages.is_empty() {
        let (items, bytes): (Vec<_>, Vec<_>) = pages.iter().map(|it| (it.items.cast_signed(), &it.bytes)).unzip();
        connection.query(APPEND, &[(&items, Type::INT4_ARRAY), (&bytes, Type::BYTEA_ARRAY)]).await?;
    }
    Ok(count_items(pages))
}

/// Brings the number in `adsum_store` up to date, after pages were appended outside a batch.
pub(super) async fn recount(connection: &Connection) -> Result<()> {
    connection.run("UPDATE adsum_store SET items = (SELECT coalesce(sum(items), 0) FROM adsum_record_log)").await
}

pub(super) async fn take_oldest(connection: &Connection, items: u64) -> Result<Vec<Page>> {
    if items == 0 {
        return Ok(Vec::new());
    }
    let rows = connection.query(TAKE_OLDEST, &[(&items.cast_signed(), Type::INT8)]).await?;
    rows.iter().map(page).collect()
}

/// Replaces the whole log with the view's records, and returns how many items it then has.
pub(super) async fn rewrite(connection: &Connection, view: &View) -> Result<u64> {
    // After a `TRUNCATE`, an aggregator or a backup that had begun to read would find no record.
    while !connection.query(DELETE_SOME, &[]).await?.is_empty() {}
    let mut items = 0;
    for location in view.locations() {
        items += append(connection, &record_log::pages_of_location(&location.name, view)?).await?;
    }
    Ok(items)
}

pub(super) async fn newest_first(connection: &Connection) -> Result<impl Stream<Item = Result<Page>>> {
    let rows = connection.rows("SELECT items, page FROM adsum_record_log ORDER BY id DESC").await?;
    Ok(rows.and_then(async |row| page(&row)))
}

pub(super) async fn load(connection: &Connection, mut view: View) -> Result<(View, LogSummary)> {
    let (sender, mut receiver) = mpsc::channel(PAGES_ON_THE_WAY);
    let loading = tokio::task::spawn_blocking(move || {
        record_log::load(|| Ok::<_, DatabaseError>(receiver.blocking_recv()), &mut view).map(|log| (view, log))
    });
    let mut pages = std::pin::pin!(newest_first(connection).await?);
    while let Some(page) = pages.try_next().await? {
        let _ = sender.send(page).await;
    }
    drop(sender);
    loading.await.map_err(|error| DatabaseError::damaged(&error.to_string()))?
}
