//! Reads of the history and the audit log, on a small pool of connections.

use std::sync::atomic::Ordering;

use adsum_model::LocationName;
use adsum_model::api::{AuditEntry, Transition};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::address::Database;
use super::connection::{Connection, Value, storable, texts};
use super::error::{DatabaseError, Result, with_deadline};
use crate::store::logs::{
    AuditFilter, HistoryFilter, MAX_READERS, PageBounds, RawRow, Rows, SNAPSHOT, decode_transition,
};

pub(crate) struct Reader {
    pub(in crate::store) database: Box<Database>,
    permits: Semaphore,
    idle: Mutex<Vec<Connection>>,
}

/// The conditions of a `WHERE`, and the lists of names that they refer to.
struct Conditions {
    sql: Vec<String>,
    lists: Vec<Vec<String>>,
    limit: usize,
}

impl Conditions {
    fn new(bounds: PageBounds, floor: i64) -> Self {
        // Until a table has statistics, each needless condition makes a sort of all its rows look cheaper.
        let mut sql = vec![format!("id > {floor}")];
        sql.extend((bounds.before < i64::MAX).then(|| format!("id < {}", bounds.before)));
        sql.extend((bounds.since.millis() > 0).then(|| format!("time >= {}", bounds.since.millis())));
        Self { sql, lists: Vec::new(), limit: bounds.limit }
    }

    /// That a column has one of some values. With only one, an index also gives the order.
    fn among<S: AsRef<str>>(&mut self, column: &str, values: &[S]) -> String {
        self.lists.push(values.iter().map(|it| storable(it.as_ref())).collect());
        let list = self.lists.len();
        if values.len() == 1 { format!("{column} = (${list})[1]") } else { format!("{column} = ANY (${list})") }
    }

    fn narrow<S: AsRef<str>>(&mut self, column: &str, values: Option<Vec<S>>) {
        let condition = values.map(|values| self.among(column, &values));
        self.sql.extend(condition);
    }
}

fn names(locations: &[LocationName]) -> Vec<&str> {
    locations.iter().map(LocationName::as_str).collect()
}

impl Reader {
    pub(super) fn new(database: &Database) -> Self {
        Self { database: database.clone().into(), permits: Semaphore::new(MAX_READERS), idle: Mutex::default() }
    }

    /// A connection is kept only once it has answered: one that has not may be dead, or still at work.
    async fn query(&self, query: &str, values: &[Value<'_>]) -> Result<Vec<Row>> {
        let _permit = with_deadline(async { Ok::<_, DatabaseError>(self.permits.acquire().await) }).await?;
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

    pub(crate) async fn history(&self, filter: HistoryFilter, bounds: PageBounds, floor: i64) -> Rows<Transition> {
        let mut conditions = Conditions::new(bounds, floor);
        conditions.sql.extend(filter.name.is_none().then(|| format!("name <> '{SNAPSHOT}'")));
        conditions.narrow("name", filter.name.map(|name| vec![name]));
        conditions.narrow("namespace", filter.namespaces);
        conditions.narrow("location", filter.locations.as_deref().map(names));
        if let Some((namespace, name, current)) = filter.where_it_ran {
            let runs = conditions.among("location", &names(&current));
            let namespace = conditions.among("ran.namespace", &[namespace]);
            let name = conditions.among("ran.name", &[name]);
            let ran = format!("SELECT location FROM adsum_history AS ran WHERE {namespace} AND {name}");
            conditions.sql.push(format!("({runs} OR location IN ({ran}))"));
        }
        let read = |row: &Row| {
            decode_transition(row.try_get(1)?, texts(row, 2)?)
                .map_err(|error| DatabaseError::damaged(&error.to_string()))
        };
        self.newest("time, location, namespace, name, kind, step FROM adsum_history", conditions, read).await
    }

    pub(in crate::store) async fn rows_from(&self, id: i64, limit: usize) -> std::result::Result<Vec<RawRow>, String> {
        let columns = "id, time, location, namespace, name, kind, step";
        let query = format!("SELECT {columns} FROM adsum_history WHERE id >= {id} ORDER BY id LIMIT {limit}");
        self.all(&query, &[], |row| Ok(RawRow::new(row.try_get(0)?, row.try_get(1)?, texts(row, 2)?))).await
    }

    pub(crate) async fn next_id(&self) -> std::result::Result<i64, String> {
        let query = "SELECT coalesce(max(id), 0) + 1 FROM adsum_history";
        Ok(self.all(query, &[], |row| Ok(row.try_get(0)?)).await?.pop().unwrap_or(1))
    }

    pub(crate) async fn audit(&self, filter: AuditFilter, bounds: PageBounds) -> Rows<AuditEntry> {
        let mut conditions = Conditions::new(bounds, 0);
        conditions.narrow("token", filter.token.map(|token| vec![token]));
        conditions.narrow("name", filter.name.map(|name| vec![name]));
        conditions.narrow("namespace", filter.namespaces);
        conditions.narrow("location", filter.locations.as_deref().map(names));
        self.newest("entry FROM adsum_audit", conditions, |row| Ok(serde_json::from_str(row.try_get(1)?)?)).await
    }

    async fn newest<T>(&self, what: &str, conditions: Conditions, read: fn(&Row) -> Result<T>) -> Rows<T> {
        let Conditions { sql, lists, limit } = conditions;
        let query = format!("SELECT id, {what} WHERE {} ORDER BY id DESC LIMIT {limit}", sql.join(" AND "));
        let values: Vec<Value<'_>> = lists.iter().map(|it| (it as _, Type::TEXT_ARRAY)).collect();
        self.all(&query, &values, |row| Ok((row.try_get(0)?, read(row)?))).await
    }

    async fn all<T>(
        &self,
        query: &str,
        values: &[Value<'_>],
        read: impl Fn(&Row) -> Result<T>,
    ) -> std::result::Result<Vec<T>, String> {
        let rows = self.query(query, values).await;
        rows.and_then(|rows| rows.iter().map(read).collect()).map_err(|error| error.cause)
    }
}
