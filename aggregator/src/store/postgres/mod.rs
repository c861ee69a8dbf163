//! The shared store: PostgreSQL, written by any number of aggregators, one batch at a time.
//!
//! A batch locks the one row of `adsum_store`, reads the batches that it has missed from `adsum_changes`, is decided,
//! and is appended there. So numbers commit in order, and every aggregator's view goes through the same changes.
//!
//! Each batch has a random mark, and names that of the one before. An aggregator that cannot find the batch which
//! follows its own last one has fallen behind what is kept, or the database was restored. It then loads all again.

mod address;
mod changes;
mod connection;
mod error;
mod export;
mod head;
mod import;
mod load;
mod reader;
mod records;
mod schema;
mod write;

use std::sync::Arc;
use std::time::{Duration, Instant};

use adsum_model::Timestamp;
use futures::future::{try_join, try_join3};
use parking_lot::RwLock;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

pub use self::address::{Database, InvalidDatabase};
pub(crate) use self::changes::decode_batch;
use self::connection::Connection;
use self::error::{DatabaseError, Result};
pub(super) use self::export::export;
use self::head::{HEAD, StoreHead, unsigned};
pub(super) use self::import::import;
pub(super) use self::reader::Reader;
use self::write::Statements;
use super::encoding::Batch;
use super::error::StoreError;
use super::logs::{Retention, TRIM_EVERY};
use super::record_log::{self, Page, count_items};
use crate::clock::Clock;
use crate::state::{Change, Cursor, View};

const BATCHES_PER_READ: u32 = 16;
/// More changes than this are not applied while others wait for the lock, unless they keep coming.
const MAX_CHANGES_UNDER_LOCK: u64 = 5_000;
/// After a failure to connect, whatever is asked fails at once for this long.
const RECONNECT_AFTER: Duration = Duration::from_millis(250);
const TRIM_CHANGES_EVERY: Duration = Duration::from_secs(5);

/// An aggregator that freezes while it holds the lock loses it before the others give up waiting. Nothing is
/// acknowledged that a crash of the server could lose.
const LOCK: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '5s';
    SET LOCAL lock_timeout = '8s';
    SET LOCAL statement_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
    SELECT FROM adsum_store FOR UPDATE";
/// No timeout ends a transaction whose client was cut off in the middle of a statement, so its successor does.
const END_STUCK_TRANSACTION: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE relation = to_regclass('adsum_store') AND mode = 'RowShareLock' AND datname = current_database()
        AND usename = current_user AND application_name = current_setting('application_name')
        AND wait_event_type = 'Client' AND state_change < now() - interval '5 seconds'";
const APPEND: &str = "
    WITH head AS (UPDATE adsum_store SET number = $2, mark = $4, time = $5, items = $6, committed = clock_timestamp())
    INSERT INTO adsum_changes SELECT $1, $3, $4, clock_timestamp(), $7, $8 FROM pg_notify('adsum', $2::text)";

/// Whether catching up ends with the lock held, ready for a commit.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lock {
    Take,
    Skip,
}

/// Where the view stands after some batches have been applied.
#[derive(PartialEq)]
enum Progress {
    UpToDate,
    Behind,
    /// The view cannot be brought up to date by batches.
    NeedsReload,
}

pub(crate) struct Postgres {
    database: Database,
    clock: Arc<dyn Clock>,
    pub(super) retention: Retention,
    connection: Option<Connection>,
    /// When it last failed to connect, and why.
    refused: Option<(Instant, DatabaseError)>,
    /// The last change in the view.
    applied: Cursor,
    /// How many items the log of records has. Catching up reads it, and comes before every commit.
    items: u64,
    trimmed: Timestamp,
    changes_trimmed: Instant,
    /// No aggregator had committed for a while, when the store was last read.
    pub(crate) was_deserted: bool,
    pub(crate) webhook_key: String,
}

impl Postgres {
    pub(super) async fn open(
        database: Database,
        retention: Retention,
        clock: Arc<dyn Clock>,
    ) -> Result<(Self, View), StoreError> {
        let opening = async {
            let connection = Connection::open(&database).await?;
            let webhook_key = schema::bring_up_to_date(&connection).await?;
            load::load(&connection).await.map(|loaded| (webhook_key, loaded))
        };
        let (webhook_key, (head, view)) = opening.await.map_err(|error| failure(&database, error))?;
        clock.agree(head.time);
        let store = Self {
            database,
            clock,
            retention,
            connection: None,
            refused: None,
            applied: head.cursor,
            items: 0,
            trimmed: Timestamp::default(),
            changes_trimmed: Instant::now(),
            was_deserted: head.deserted,
            webhook_key,
        };
        Ok((store, view))
    }

    pub(super) fn reader(&self) -> Reader {
        Reader::new(&self.database)
    }

    pub(super) fn disconnect(&mut self) {
        self.connection = None;
    }

    /// A notification is only a wake-up: none comes while disconnected, or through a pooler.
    pub(super) async fn notified(&mut self) {
        if let Some(Connection { announced, .. }) = &mut self.connection {
            while announced.changed().await.is_ok() {
                if *announced.borrow_and_update() > self.applied.number {
                    return;
                }
            }
        }
        std::future::pending().await
    }

    pub(super) async fn rollback(&mut self) {
        if let Some(connection) = self.connection.take() {
            self.connection = connection.run("ROLLBACK").await.ok().map(|()| connection);
        }
    }

    /// A connection is kept only if all went well on it.
    pub(super) async fn catch_up(&mut self, view: &RwLock<View>, lock: Lock) -> Result<(), StoreError> {
        let following = async {
            if let Some(connection) = self.connection.take() {
                match self.follow(&connection, view, lock).await {
                    // The server may have closed it long ago, and be back.
                    Err(_) if connection.client.is_closed() => {}
                    outcome => return outcome.map(|()| connection),
                }
            }
            let connection = self.connect().await?;
            self.follow(&connection, view, lock).await.map(|()| connection)
        };
        self.connection = Some(following.await.map_err(|error| failure(&self.database, error))?);
        Ok(())
    }

    async fn connect(&mut self) -> Result<Connection> {
        if let Some((_, error)) = self.refused.as_ref().filter(|(time, _)| time.elapsed() < RECONNECT_AFTER) {
            return Err(error.clone());
        }
        let connecting = async {
            let connection = Connection::open(&self.database).await?;
            // Both may be forbidden, and neither is needed while all is well.
            let _ = tokio::join!(connection.run("LISTEN adsum"), connection.run(END_STUCK_TRANSACTION));
            Ok(connection)
        };
        connecting.await.inspect_err(|error: &DatabaseError| self.refused = Some((Instant::now(), error.clone())))
    }

    /// Applies all batches up to the present.
    async fn follow(&mut self, connection: &Connection, view: &RwLock<View>, lock: Lock) -> Result<()> {
        let wants_lock = lock == Lock::Take;
        let mut goal = None;
        let mut locked = false;
        let mut has_unlocked_once = false;
        let query = format!(
            "SELECT {HEAD}, head.items, batch.first, batch.follows, batch.mark AS leaves, batch.changes, batch.pages
             FROM adsum_store AS head
             LEFT JOIN (SELECT * FROM adsum_changes WHERE first > $1 ORDER BY first LIMIT {BATCHES_PER_READ}) AS batch
             ON true ORDER BY batch.first"
        );
        loop {
            let after = self.applied.number.cast_signed();
            let values = [(&after as _, Type::INT8)];
            let rows = if wants_lock && !locked && goal.is_none() {
                locked = true;
                // The second sees what was committed while the first waited.
                try_join(connection.run(LOCK), connection.query(&query, &values)).await?.1
            } else {
                connection.query(&query, &values).await?
            };
            let first_row = rows.first().ok_or_else(DatabaseError::empty_store_table)?;
            let head = StoreHead::read(first_row)?;
            self.clock.agree(head.time);
            self.was_deserted = head.deserted;
            self.items = unsigned(first_row, "items")?;
            let is_far_behind = head.cursor.number.saturating_sub(self.applied.number) > MAX_CHANGES_UNDER_LOCK;
            if locked && is_far_behind && !std::mem::replace(&mut has_unlocked_once, true) {
                locked = connection.run("ROLLBACK").await.map(|()| false)?;
            }
            let progress = self.apply(&rows, &head, view)?;
            if progress == Progress::NeedsReload {
                if std::mem::take(&mut locked) {
                    connection.run("ROLLBACK").await?;
                }
                self.reload(connection, view).await?;
            }
            // Others may commit without end, and what they had when this began is enough.
            let is_caught_up =
                progress != Progress::Behind || *goal.get_or_insert(head.cursor.number) <= self.applied.number;
            if is_caught_up && locked == wants_lock {
                return Ok(());
            }
            goal.take_if(|_| is_caught_up);
        }
    }

    fn apply(&mut self, rows: &[Row], head: &StoreHead, view: &RwLock<View>) -> Result<Progress> {
        let before = self.applied;
        for row in rows {
            let Some(documents) = row.try_get::<_, Option<&[u8]>>("changes")? else { break };
            let first = self.applied.number + 1;
            if (unsigned(row, "first")?, unsigned(row, "follows")?) != (first, self.applied.mark) {
                return Ok(Progress::NeedsReload);
            }
            let pages: Vec<&[u8]> = row.try_get("pages")?;
            let Some(changes) = decode_batch(first, documents, &pages) else { return Ok(Progress::NeedsReload) };
            self.applied =
                Cursor { mark: unsigned(row, "leaves")?, number: self.applied.number + changes.len() as u64 };
            view.write().apply(self.applied, changes);
        }
        Ok(match self.applied {
            applied if applied == head.cursor => Progress::UpToDate,
            applied if applied == before || applied.number >= head.cursor.number => Progress::NeedsReload,
            _ => Progress::Behind,
        })
    }

    async fn reload(&mut self, connection: &Connection, view: &RwLock<View>) -> Result<()> {
        tracing::warn!("the store was restored, or this aggregator has fallen too far behind; loading it again");
        let (head, loaded) = load::load(connection).await?;
        // Freeing a million records takes a while, so the lock is let go first.
        let earlier = view.write().replace_with(loaded);
        drop(earlier);
        self.applied = head.cursor;
        Ok(())
    }

    pub(super) async fn commit(
        &mut self,
        changes: &[Change],
        view: &RwLock<View>,
        now: Timestamp,
    ) -> Result<Cursor, StoreError> {
        self.write(changes, view, now).await.map_err(|error| failure(&self.database, error))
    }

    /// The connection is kept only if all went well on it.
    async fn write(&mut self, changes: &[Change], view: &RwLock<View>, now: Timestamp) -> Result<Cursor> {
        let not_begun = || DatabaseError { cause: "the connection was lost".into(), hint: "try again" };
        let connection = self.connection.take().ok_or_else(not_begun)?;
        let before = self.applied;
        let batch = Batch::encode(changes)?;
        let added = record_log::pages_of_batch(before.number + 1, changes, &view.read())?;
        let (items, mut pages) = self.clear_log(&connection, &added, view).await?;
        let mut statements = Statements::default();
        statements.add_documents(&batch);
        statements.add_history(&batch.history);
        statements.add_audit(before.number + 1, &batch.audit);
        let due = now.since(self.trimmed) >= TRIM_EVERY;
        if due || !batch.history.is_empty() {
            statements.trim_history(self.retention, now);
        }
        if due {
            statements.trim_audit(self.retention, now);
        }
        if self.changes_trimmed.elapsed() >= TRIM_CHANGES_EVERY {
            statements.trim_changes(before.number);
            self.changes_trimmed = Instant::now();
        }
        let last = Cursor { mark: rand::random(), number: before.number + changes.len() as u64 };
        let items = items + count_items(&pages) + count_items(&added);
        let numbers = [before.number + 1, last.number, before.mark, last.mark, now.millis().cast_unsigned(), items];
        let numbers = numbers.map(u64::cast_signed);
        let documents = changes::encode_documents(&batch)?;
        let copied = pages.len();
        pages.extend(added);
        let added = Vec::from_iter(pages[copied..].iter().map(|page| &page.bytes));
        let mut values = Vec::from_iter(numbers.iter().map(|it| (it as _, Type::INT8)));
        values.extend([(&documents as _, Type::BYTEA), (&added as _, Type::BYTEA_ARRAY)]);
        let appending = records::append(&connection, &pages);
        try_join3(connection.query(APPEND, &values), appending, statements.run(&connection)).await?;
        connection.run("COMMIT").await?;
        self.trimmed = if due { now } else { self.trimmed };
        self.applied = last;
        self.connection = Some(connection);
        Ok(last)
    }

    /// Takes pages from the start of the log. Returns how many items that leaves, and the pages to append again.
    async fn clear_log(
        &self,
        connection: &Connection,
        added: &[Page],
        view: &RwLock<View>,
    ) -> Result<(u64, Vec<Page>)> {
        let wanted = record_log::items_to_clear(self.items, added, &view.read());
        let cleared = records::take_oldest(connection, wanted).await?;
        if let Some(copies) = record_log::still_current(&cleared, &view.read())? {
            return Ok((self.items.saturating_sub(count_items(&cleared)), copies));
        }
        tracing::error!("{}", record_log::REWRITING);
        let fleet = view.read().copy_of_the_fleet();
        Ok((records::rewrite(connection, &fleet).await?, Vec::new()))
    }
}

fn failure(database: &Database, DatabaseError { cause, hint }: DatabaseError) -> StoreError {
    StoreError::Postgres { address: database.address(), cause, hint }
}
