//! The whole database, as of one moment, into a new view.

use adsum_model::names::{Kind, WorkloadKey};
use futures::TryStreamExt;
use tokio_postgres::Row;

use super::connection::{Connection, DatabaseError, Value, with_deadline};
use super::{HEAD, StoreHead, logged};
use crate::state::{Change, View};

pub(super) async fn load(connection: &Connection) -> Result<(StoreHead, View), DatabaseError> {
    connection.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = 0").await?;
    let head = StoreHead::read(&connection.query_head(&format!("SELECT {HEAD} FROM adsum_store AS head"), &[]).await?)?;
    let mut view = View::default();
    view.start_at(head.cursor);
    // Tokens come before their sign-ins, and locations before their records.
    let documents = "SELECT kind, key, document FROM adsum_documents ORDER BY kind <> 'token'";
    restore(connection, documents, &mut view, document).await?;
    let records = "SELECT location, namespace, name, kind, record, observation FROM adsum_records";
    restore(connection, records, &mut view, record).await?;
    connection.run("COMMIT").await?;
    Ok((head, view))
}

async fn restore(
    connection: &Connection,
    query: &str,
    view: &mut View,
    read: fn(&Row) -> Result<Change, DatabaseError>,
) -> Result<(), DatabaseError> {
    let none: [Value<'_>; 0] = [];
    let mut rows = std::pin::pin!(with_deadline(connection.client.query_typed_raw(query, none)).await?);
    while let Some(row) = with_deadline(rows.try_next()).await? {
        view.restore(read(&row)?);
    }
    Ok(())
}

fn document(row: &Row) -> Result<Change, DatabaseError> {
    Ok(logged::document(row.try_get(0)?, row.try_get(1)?, row.try_get(2)?)?)
}

fn record(row: &Row) -> Result<Change, DatabaseError> {
    let text = |column: usize| row.try_get::<_, &str>(column);
    let key = WorkloadKey::new(text(1)?, text(2)?, Kind(text(3)?.into()));
    let location = text(0)?.parse().map_err(|_| DatabaseError::damaged("a record's location is misnamed"))?;
    Ok(Change::Record { location, entry: logged::entry(key, text(4)?, row.try_get(5)?, |_| None).into(), json: None })
}
