//! Reads all of the database, as of one moment, into a new view.

use futures::TryStreamExt;
use tokio_postgres::types::Type;

use super::connection::Connection;
use super::error::Result;
use super::head::StoreHead;
use super::records;
use super::write::Statements;
use crate::state::View;
use crate::store::encoding::{Batch, LOAD_ORDER, load_document};
use crate::store::record_log;

pub(super) const BEGIN_READ_ONLY: &str =
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = 0";
/// For a restore or a repair. Other aggregators wait, and the new mark then makes them load the store again. The
/// changed `application_name` keeps them from ending the transaction as stuck.
pub(super) const LOCK_FOR_LONG: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL application_name = 'adsum, replacing the store';
    SET LOCAL idle_in_transaction_session_timeout = '2min';
    SET LOCAL synchronous_commit = on;
    SET LOCAL statement_timeout = 0;
    SELECT FROM adsum_store FOR UPDATE";

pub(super) async fn load(connection: &Connection) -> Result<(StoreHead, View)> {
    connection.run(BEGIN_READ_ONLY).await?;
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
