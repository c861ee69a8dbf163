//! Puts a backup in place of all that a database holds, in one transaction.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_postgres::types::Type;

use super::address::Database;
use super::connection::{Connection, texts};
use super::error::{DatabaseError, Result};
use super::head::{DESERTED_AFTER, StoreHead};
use super::load::LOCK_FOR_LONG;
use super::write::Statements;
use super::{failure, records, schema};
use crate::store::record_log::pages_of_rows;
use crate::store::rows::{Restored, Row, RowReceiver, revoked_tokens};

const ROWS_AT_ONCE: usize = 1_000;
const LOOK_EVERY: Duration = Duration::from_millis(500);
const EMPTY: &str = "TRUNCATE adsum_changes, adsum_documents, adsum_record_log, adsum_history, adsum_audit";
/// An audit entry's id is the number of its change, so later ones must come after all that are there. The new mark
/// tells an aggregator that was only frozen to load the store again.
const FINISH: &str = "
    UPDATE adsum_store SET number = greatest(number, (SELECT max(id) FROM adsum_audit)) + 1, mark = $1, time = 0,
        committed = 'epoch', webhook_key = coalesce($2, webhook_key)";

pub(in crate::store) async fn import(
    database: &Database,
    rows: RowReceiver,
    may_replace: bool,
) -> Result<Restored, String> {
    let importing = async {
        let connection = Connection::open(database).await?;
        if schema::stored_format(&connection).await? == 0 {
            schema::bring_up_to_date(&connection).await?;
        }
        let holds_a_store = !connection.query("SELECT FROM adsum_store WHERE number > 0", &[]).await?.is_empty();
        if holds_a_store && !may_replace {
            let cause = "it holds a store".to_owned();
            return Err(DatabaseError { cause, hint: "pass --replace to put the backup in its place" });
        }
        lock_once_unused(&connection).await?;
        // Only under the lock, so that a restore that is refused or fails leaves an older release its store.
        schema::migrate(&connection).await?;
        replace(&connection, rows, holds_a_store).await
    };
    importing.await.map_err(|error| failure(database, error).to_string())
}

/// An aggregator that was killed looks like a running one for a few seconds.
async fn lock_once_unused(connection: &Connection) -> Result<()> {
    let give_up = Instant::now() + DESERTED_AFTER + 4 * LOOK_EVERY;
    loop {
        connection.run(LOCK_FOR_LONG).await?;
        if StoreHead::query(connection).await?.deserted
            || connection.query("SELECT FROM adsum_documents WHERE kind = 'aggregator'", &[]).await?.is_empty()
        {
            return Ok(());
        }
        connection.run("ROLLBACK").await?;
        if Instant::now() >= give_up {
            return Err(DatabaseError {
                cause: "an aggregator is running on it".into(),
                hint: "stop every aggregator first",
            });
        }
        sleep(LOOK_EVERY).await;
    }
}

async fn replace(connection: &Connection, mut rows: RowReceiver, holds_a_store: bool) -> Result<Restored> {
    let tokens = connection.query("SELECT key, document FROM adsum_documents WHERE kind = 'token'", &[]).await?;
    let revoked = revoked_tokens(tokens.iter().map(|row| texts(row, 0)).collect::<Result<_>>()?);
    let carried_over = holds_a_store.then(|| revoked.as_ref().map(Vec::len).map_err(Clone::clone));
    let revoked = Vec::from_iter(revoked.into_iter().flatten().map(Row::Document));
    connection.run(EMPTY).await?;

    let mut webhook_key = None;
    let mut waiting = Vec::new();
    let changed = |cause| DatabaseError { cause, hint: "the backup has changed while it was read" };
    while let Some(row) = Row::checked(rows.recv().await).map_err(changed)? {
        match row {
            Row::WebhookKey(key) => webhook_key = Some(key),
            row => waiting.push(row),
        }
        if waiting.len() == ROWS_AT_ONCE {
            write(connection, &std::mem::take(&mut waiting)).await?;
        }
    }
    write(connection, &waiting).await?;
    write(connection, &revoked).await?;
    records::recount(connection).await?;
    connection.query(FINISH, &[(&rand::random::<i64>(), Type::INT8), (&webhook_key, Type::TEXT)]).await?;
    connection.run("COMMIT").await?;
    Ok(Restored {
        revoked_tokens: carried_over,
        has_webhook_key: webhook_key.is_some() || holds_a_store,
        replaced: None,
    })
}

async fn write(connection: &Connection, rows: &[Row]) -> Result<()> {
    let of_records = rows.iter().filter_map(|row| if let Row::Record(record) = row { Some(record) } else { None });
    records::append(connection, &pages_of_rows(of_records)?).await?;
    Statements::restoring(rows).run(connection).await
}
