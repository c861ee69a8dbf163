//! One connection, on which nothing is waited for without a deadline.
//!
//! Statements are unnamed and settings last one transaction, so a pooler in between changes nothing but the wake-ups.

use std::net::IpAddr;
use std::sync::atomic::Ordering;
use std::time::Duration;

use adsum_model::scrub;
use futures::stream::{FuturesUnordered, try_unfold};
use futures::{Stream, StreamExt, TryStreamExt};
use tokio::net::lookup_host;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_postgres::config::Host;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Config, Row, Socket};
use tokio_util::task::AbortOnDropHandle;

use super::address::{Database, DatabaseTls, Server};
use super::error::{CHECK_SERVER, DatabaseError, Result, with_deadline};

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
        let (server, (client, mut socket)) = connect(database).await?;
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

    /// For a result of any length. Each row has a deadline of its own.
    pub(super) async fn rows(&self, query: &str) -> Result<impl Stream<Item = Result<Row>> + use<>> {
        let none: [Value<'_>; 0] = [];
        let rows = Box::pin(with_deadline(self.client.query_typed_raw(query, none)).await?);
        Ok(try_unfold(rows, async |mut rows| Ok(with_deadline(rows.try_next()).await?.map(|row| (row, rows)))))
    }

    /// For a statement that reads the one row of `adsum_store`.
    pub(super) async fn query_head(&self, statement: &str, values: &[Value<'_>]) -> Result<Row> {
        self.query(statement, values).await?.pop().ok_or_else(DatabaseError::empty_store_table)
    }
}

/// So many columns, from `first` on.
pub(super) fn texts<'a, T: From<&'a str>, const N: usize>(row: &'a Row, first: usize) -> Result<[T; N]> {
    let mut all = [""; N];
    for (column, each) in (first..).zip(&mut all) {
        *each = row.try_get(column)?;
    }
    Ok(all.map(T::from))
}

/// PostgreSQL's text cannot hold a zero byte.
pub(super) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// How long a host, or one of its addresses, is tried alone.
const HEAD_START: Duration = Duration::from_secs(2);

type Connected = (Client, tokio_postgres::Connection<Socket, <DatabaseTls as MakeTlsConnect<Socket>>::Stream>);

impl Server {
    async fn connect(&self, database: &Database) -> Result<Connected> {
        let addresses = match &self.host {
            Host::Tcp(name) if self.address.is_none() => {
                let found = lookup_host((name.as_str(), self.port)).await.map_err(DatabaseError::unreachable)?;
                found.map(|found| Some(found.ip())).collect()
            }
            _ => vec![self.address],
        };
        let attempt =
            |address| async move { Ok(self.config(&database.config, address).connect(database.tls.clone()).await?) };
        let first = first_success(addresses.into_iter().map(attempt).collect()).await;
        first.map(|(_, connected)| connected).map_err(|errors| most_informative(&errors))
    }

    /// The library cannot take a host out of a configuration, so all else is copied.
    fn config(&self, all: &Config, address: Option<IpAddr>) -> Config {
        let mut one = Config::new();
        match &self.host {
            Host::Tcp(name) => one.host(name),
            Host::Unix(folder) => one.host_path(folder),
        };
        one.port(self.port)
            .ssl_mode(all.get_ssl_mode())
            .ssl_negotiation(all.get_ssl_negotiation())
            .channel_binding(all.get_channel_binding())
            .target_session_attrs(all.get_target_session_attrs())
            .keepalives(all.get_keepalives())
            .keepalives_idle(all.get_keepalives_idle());
        address.map(|it| one.hostaddr(it));
        all.get_user().map(|it| one.user(it));
        all.get_password().map(|it| one.password(it));
        all.get_dbname().map(|it| one.dbname(it));
        all.get_options().map(|it| one.options(it));
        all.get_application_name().map(|it| one.application_name(it));
        all.get_connect_timeout().map(|it| one.connect_timeout(*it));
        all.get_tcp_user_timeout().map(|it| one.tcp_user_timeout(*it));
        all.get_keepalives_interval().map(|it| one.keepalives_interval(it));
        all.get_keepalives_retries().map(|it| one.keepalives_retries(it));
        one
    }
}

/// Begins with the host that served last, and returns the index of the one that answered. The client library tries
/// hosts in turn with no deadline, so one that accepts and never answers would block all after it.
async fn connect(database: &Database) -> Result<(usize, Connected)> {
    let servers = &database.servers;
    let first = database.serving.load(Ordering::Relaxed);
    let index = |turn: usize| (first + turn) % servers.len();
    let attempts = (0..servers.len()).map(|turn| with_deadline(servers[index(turn)].connect(database)));
    match first_success(attempts.collect()).await {
        Ok((turn, connected)) => {
            database.serving.store(index(turn), Ordering::Relaxed);
            Ok((index(turn), connected))
        }
        Err(errors) if errors.len() == 1 => Err(most_informative(&errors)),
        Err(mut errors) => {
            // Clients are told the cause too, so hosts are named by their position in the URL.
            errors.sort_by_key(|(turn, _)| index(*turn));
            let each = errors.iter().map(|(turn, error)| format!("host {}: {}", index(*turn) + 1, error.cause));
            Err(DatabaseError { cause: scrub(&Vec::from_iter(each).join("; ")).into(), ..most_informative(&errors) })
        }
    }
}

/// Starts each attempt when another has failed, or the last has had its head start. Outcomes come with their indexes.
async fn first_success<T>(
    attempts: Vec<impl Future<Output = Result<T>>>,
) -> Result<(usize, T), Vec<(usize, DatabaseError)>> {
    let mut waiting = attempts.into_iter().enumerate();
    let mut running = FuturesUnordered::new();
    let mut errors = Vec::new();
    loop {
        if let Some((index, attempt)) = waiting.next() {
            running.push(async move { (index, attempt.await) });
        }
        match timeout(HEAD_START, running.next()).await {
            Ok(Some((index, Ok(success)))) => return Ok((index, success)),
            Ok(Some((index, Err(error)))) => errors.push((index, error)),
            Ok(None) => return Err(errors),
            Err(_) => {}
        }
    }
}

/// A server that answered says more than one that could not be reached.
fn most_informative(errors: &[(usize, DatabaseError)]) -> DatabaseError {
    let found = errors.iter().map(|(_, error)| error).min_by_key(|error| error.hint == CHECK_SERVER);
    found.cloned().unwrap_or_else(|| DatabaseError::unreachable("its name has no address"))
}
