//! One connection, on which nothing is waited for without a deadline.
//!
//! Statements are unnamed and settings last one transaction, so a pooler in between changes nothing but the wake-ups.

use tokio::sync::watch;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Row};
use tokio_util::task::AbortOnDropHandle;

use super::address::Database;
use super::error::{DatabaseError, Result, with_deadline};
use super::hosts;

pub(super) type Value<'a> = (&'a (dyn ToSql + Sync), Type);

/// Dropping a connection closes it, which rolls back any transaction.
pub(super) struct Connection {
    pub(super) client: Client,
    /// The index of its host in the URL.
    pub(super) server: usize,
    /// The number of the last change that any aggregator has announced.
    pub(super) announced: watch::Receiver<u64>,
    _driver: AbortOnDropHandle<()>,
}

impl Connection {
    pub(super) async fn open(database: &Database) -> Result<Self> {
        let (server, (client, mut socket)) = hosts::connect(database).await?;
        let (announce, announced) = watch::channel(0);
        let driver = tokio::spawn(async move {
            while let Some(Ok(message)) = std::future::poll_fn(|context| socket.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message {
                    announce.send_replace(notification.payload().parse().unwrap_or(u64::MAX));
                }
            }
        });
        Ok(Self { client, server, announced, _driver: AbortOnDropHandle::new(driver) })
    }

    pub(super) async fn run(&self, statements: &str) -> Result<()> {
        with_deadline(self.client.batch_execute(statements)).await
    }

    pub(super) async fn query(&self, statement: &str, values: &[Value<'_>]) -> Result<Vec<Row>> {
        with_deadline(self.client.query_typed(statement, values)).await
    }

    /// For a statement that reads the one row of `adsum_store`.
    pub(super) async fn query_head(&self, statement: &str, values: &[Value<'_>]) -> Result<Row> {
        self.query(statement, values).await?.pop().ok_or_else(DatabaseError::empty_store_table)
    }
}

/// PostgreSQL's text cannot hold a zero byte.
pub(super) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}
