//! Reads of the archive, on a small pool of connections.

use std::sync::atomic::Ordering;

use adsum_model::api::{AuditEntry, Transition};
use adsum_model::names::LocationName;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};

use super::connection::{Connection, Fault, Value, in_time};
use super::{Database, storable};
use crate::store::archive::{self, AuditSearch, Found, READERS, Search, Window};

pub(in crate::store) struct Reader {
    database: Box<Database>,
    turns: Semaphore,
    idle: Mutex<Vec<Connection>>,
}

/// The terms of a `WHERE`, and the lists of names that they refer to.
struct Terms {
    terms: Vec<String>,
    lists: Vec<Vec<String>>,
}

impl Terms {
    fn new(window: Window, floor: i64) -> Self {
        let terms = vec![format!("id < {} AND id > {floor} AND time >= {}", window.before, window.since.millis())];
        Self { terms, lists: Vec::new() }
    }

    /// That a column has one of some values. With only one, an index also gives the order.
    fn among<S: AsRef<str>>(&mut self, column: &str, values: &[S]) -> String {
        self.lists.push(values.iter().map(|it| storable(it.as_ref())).collect());
        let list = self.lists.len();
        if values.len() == 1 { format!("{column} = (${list})[1]") } else { format!("{column} = ANY (${list})") }
    }

    fn narrow<S: AsRef<str>>(&mut self, column: &str, values: Option<Vec<S>>) {
        let term = values.map(|values| self.among(column, &values));
        self.terms.extend(term);
    }
}

fn names(locations: &[LocationName]) -> Vec<&str> {
    locations.iter().map(LocationName::as_str).collect()
}

impl Reader {
    pub(super) fn new(database: &Database) -> Self {
        Self { database: database.clone().into(), turns: Semaphore::new(READERS), idle: Mutex::default() }
    }

    /// A connection is kept only once it has answered: one that has not may be dead, or still at work.
    async fn query(&self, query: &str, values: &[Value<'_>]) -> Result<Vec<Row>, Fault> {
        let _turn = in_time(async { Ok::<_, Fault>(self.turns.acquire().await) }).await?;
        let connection = match self.take_idle() {
            Some(connection) => connection,
            None => Connection::open(&self.database).await?,
        };
        let rows = connection.query(query, values).await?;
        self.idle.lock().push(connection);
        Ok(rows)
    }

    /// Those to a host that has since been given up are dropped.
    fn take_idle(&self) -> Option<Connection> {
        let serving = self.database.serving.load(Ordering::Relaxed);
        let mut idle = self.idle.lock();
        idle.retain(|connection| connection.server == serving && !connection.client.is_closed());
        idle.pop()
    }

    pub(in crate::store) async fn history(&self, search: Search, window: Window, floor: i64) -> Found<Transition> {
        let mut terms = Terms::new(window, floor);
        terms.narrow("name", search.name.map(|name| vec![name]));
        terms.narrow("namespace", search.namespaces);
        terms.narrow("location", search.locations.as_deref().map(names));
        if let Some((namespace, name, places)) = search.where_it_ran {
            let runs = terms.among("location", &names(&places));
            let ran = [terms.among("ran.namespace", &[namespace]), terms.among("ran.name", &[name])].join(" AND ");
            terms
                .terms
                .push(format!("({runs} OR location IN (SELECT location FROM adsum_history AS ran WHERE {ran}))"));
        }
        let read = |row: &Row| {
            let columns = [row.try_get(2)?, row.try_get(3)?, row.try_get(4)?, row.try_get(5)?, row.try_get(6)?];
            archive::transition(row.try_get(1)?, columns).map_err(|error| Fault::damaged(&error.to_string()))
        };
        self.newest("time, location, namespace, name, kind, step FROM adsum_history", terms, window, read).await
    }

    pub(in crate::store) async fn audit(&self, search: AuditSearch, window: Window) -> Found<AuditEntry> {
        let mut terms = Terms::new(window, 0);
        terms.narrow("token", search.token.map(|token| vec![token]));
        terms.narrow("name", search.name.map(|name| vec![name]));
        terms.narrow("namespace", search.namespaces);
        terms.narrow("location", search.locations.as_deref().map(names));
        self.newest("entry FROM adsum_audit", terms, window, |row| Ok(serde_json::from_str(row.try_get(1)?)?)).await
    }

    async fn newest<T>(
        &self,
        what: &str,
        terms: Terms,
        window: Window,
        read: fn(&Row) -> Result<T, Fault>,
    ) -> Found<T> {
        let query =
            format!("SELECT id, {what} WHERE {} ORDER BY id DESC LIMIT {}", terms.terms.join(" AND "), window.limit);
        let values: Vec<Value<'_>> =
            terms.lists.iter().map(|it| (it as &(dyn ToSql + Sync), Type::TEXT_ARRAY)).collect();
        let finding = async {
            let rows = self.query(&query, &values).await?;
            rows.iter().map(|row| Ok((row.try_get(0)?, read(row)?))).collect::<Result<_, Fault>>()
        };
        finding.await.map_err(|fault| fault.cause)
    }
}
