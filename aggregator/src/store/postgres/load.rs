//! The whole database, as of one moment, into a new view.

use adsum_model::names::{Kind, WorkloadKey};
use futures::TryStreamExt;
use serde_json::value::RawValue;
use tokio_postgres::Row;

use super::connection::{Connection, Value};
use super::error::{DatabaseError, Result, with_deadline};
use super::head::{HEAD, StoreHead};
use crate::state::View;
use crate::store::encoding::{EncodedRecord, LOAD_ORDER, load_document};

pub(super) async fn load(connection: &Connection) -> Result<(StoreHead, View)> {
    connection.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = 0").await?;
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
    let record = match serde_json::from_str::<EncodedRecord<&RawValue>>(text(4)?) {
        Ok(ref record) => record.with_observation(row.try_get(5)?).decode(key, |_| None),
        Err(_) => EncodedRecord::default().decode(key, |_| None),
    };
    view.restore_record(&location, record.into());
    Ok(())
}
