//! Reads all of a database that is in use, as of one moment, on a connection of its own.

use futures::TryStreamExt;

use super::address::Database;
use super::connection::{Connection, texts};
use super::error::Result;
use super::load::BEGIN_READ_ONLY;
use super::records;
use crate::store::record_log::LogReader;
use crate::store::rows::{self, Row, RowReceiver, RowSender};

type Read = fn(&tokio_postgres::Row) -> Result<Option<Row>>;

const TABLES: [(&str, Read); 4] = [
    ("webhook_key FROM adsum_store", |row| Ok(row.try_get::<_, Option<_>>(0)?.map(Row::WebhookKey))),
    ("kind, key, document FROM adsum_documents", |row| Ok(Row::document(texts(row, 0)?))),
    ("id, time, location, namespace, name, kind, step FROM adsum_history ORDER BY id", |row| {
        Ok(Some(Row::History(row.try_get(0)?, row.try_get(1)?, texts(row, 2)?)))
    }),
    ("id, time, refused, open, attempt, token, location, namespace, name, entry FROM adsum_audit ORDER BY id", |row| {
        Ok(Some(Row::Audit(row.try_get(0)?, row.try_get(1)?, texts(row, 4)?, [row.try_get(2)?, row.try_get(3)?])))
    }),
];

pub(in crate::store) fn export(database: Database) -> RowReceiver {
    let (sender, receiver) = rows::channel();
    tokio::spawn(async move {
        let outcome = send_all(&database, &sender).await;
        let why = |error: super::DatabaseError| format!("the aggregator cannot read its store ({})", error.cause);
        let _ = sender.send(Row::last(outcome.map_err(why))).await;
    });
    receiver
}

async fn send_all(database: &Database, to: &RowSender) -> Result<()> {
    let connection = Connection::open(database).await?;
    connection.run(BEGIN_READ_ONLY).await?;
    for (what, read) in TABLES {
        let mut rows = std::pin::pin!(connection.rows(&format!("SELECT {what}")).await?);
        while let Some(row) = rows.try_next().await? {
            let Some(row) = read(&row)? else { continue };
            if to.send(row).await.is_err() {
                return Ok(());
            }
        }
    }
    let mut reader = LogReader::default();
    let mut pages = std::pin::pin!(records::newest_first(&connection).await?);
    while let Some(page) = pages.try_next().await? {
        for row in reader.rows(&page)? {
            if to.send(Row::Record(row)).await.is_err() {
                return Ok(());
            }
        }
    }
    let _ = to.send(Row::DamagedPages(reader.summary.damaged_pages)).await;
    connection.run("COMMIT").await
}
