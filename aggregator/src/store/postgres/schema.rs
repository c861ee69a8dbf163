//! The database's formats. A released migration never changes; a new one is added at the end.

use tokio_postgres::types::Type;

use super::connection::{Connection, texts};
use super::error::{DatabaseError, Result};
use super::records;
use crate::secrets::new_signing_key;
use crate::store::record_log::pages_of_rows;
use crate::store::rows::RecordRow;

/// Format N is what the first N of these make.
const ALL: &[&str] = &[FIRST, LOG_OF_RECORDS];

/// `adsum_store` is the one row that each batch locks and takes its numbers from. `time` is the aggregators' time at
/// the last commit, and `committed` the server's. JSON is kept as text, since `jsonb` refuses some and reorders the rest.
const FIRST: &str = r#"
    CREATE TABLE adsum_store (
        only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
        format integer NOT NULL,
        number bigint NOT NULL,
        mark bigint NOT NULL,
        time bigint NOT NULL,
        committed timestamptz NOT NULL,
        webhook_key text
    );
    INSERT INTO adsum_store VALUES (true, 0, 0, 0, 0, 'epoch');
    CREATE TABLE adsum_changes (
        first bigint PRIMARY KEY,
        follows bigint NOT NULL,
        mark bigint NOT NULL,
        committed timestamptz NOT NULL,
        changes text NOT NULL
    );
    ALTER TABLE adsum_changes ALTER changes SET STORAGE EXTERNAL;
    CREATE TABLE adsum_documents (
        kind text COLLATE "C",
        key text COLLATE "C",
        document text NOT NULL,
        PRIMARY KEY (kind, key)
    );
    CREATE TABLE adsum_records (
        location text COLLATE "C",
        namespace text COLLATE "C",
        name text COLLATE "C",
        kind text COLLATE "C",
        record text NOT NULL,
        observation text,
        PRIMARY KEY (location, namespace, name, kind)
    ) WITH (fillfactor = 80, toast_tuple_target = 8000);
    CREATE TABLE adsum_history (
        id bigint PRIMARY KEY,
        time bigint NOT NULL,
        location text COLLATE "C" NOT NULL,
        namespace text COLLATE "C" NOT NULL,
        name text COLLATE "C" NOT NULL,
        kind text NOT NULL,
        step text NOT NULL
    );
    CREATE INDEX adsum_history_by_workload ON adsum_history (name, namespace, id);
    CREATE INDEX adsum_history_by_location ON adsum_history (location, namespace, name, id);
    CREATE TABLE adsum_audit (
        id bigint PRIMARY KEY,
        attempt text NOT NULL UNIQUE,
        time bigint NOT NULL,
        token text NOT NULL,
        location text NOT NULL,
        namespace text NOT NULL,
        name text NOT NULL,
        refused boolean NOT NULL,
        open boolean NOT NULL,
        entry text NOT NULL
    );
    CREATE INDEX adsum_audit_refusals ON adsum_audit (token, id) WHERE refused;
"#;

/// [`move_records`] completes it. What is compressed already is stored as it is. So is a location, which each
/// heartbeat writes again. A log is already there if `pg_restore --clean` has taken the database back to format 1.
const LOG_OF_RECORDS: &str = "
    ALTER TABLE adsum_store ADD items bigint NOT NULL DEFAULT 0;
    TRUNCATE adsum_changes;
    ALTER TABLE adsum_changes ALTER changes TYPE bytea USING NULL, ADD pages bytea[] NOT NULL;
    ALTER TABLE adsum_changes ALTER changes SET STORAGE EXTERNAL, ALTER pages SET STORAGE EXTERNAL;
    ALTER TABLE adsum_documents SET (fillfactor = 50, toast_tuple_target = 8000);
    DROP TABLE IF EXISTS adsum_record_log;
    CREATE TABLE adsum_record_log (
        id bigint PRIMARY KEY,
        items integer NOT NULL,
        page bytea NOT NULL
    );
    ALTER TABLE adsum_record_log ALTER page SET STORAGE EXTERNAL;
";

/// Format 1 had a row for each record.
async fn move_records(connection: &Connection) -> Result<()> {
    connection.run("DECLARE old CURSOR FOR SELECT * FROM adsum_records").await?;
    loop {
        let rows = connection.query("FETCH 1000 FROM old", &[]).await?;
        if rows.is_empty() {
            break;
        }
        let read = |row| Ok(RecordRow(texts(row, 0)?, row.try_get(4)?, row.try_get(5)?));
        records::append(connection, &pages_of_rows(&rows.iter().map(read).collect::<Result<Vec<_>>>()?)?).await?;
    }
    connection.run("CLOSE old; DROP TABLE adsum_records").await?;
    records::recount(connection).await
}

pub(super) fn check_format(found: i32) -> Result<usize> {
    let known = ALL.len();
    usize::try_from(found).ok().filter(|found| *found <= known).ok_or_else(|| DatabaseError {
        cause: format!("it is from a newer release of adsum (format {found}; this one reads up to {known})"),
        hint: "upgrade, or restore a backup from before its migration",
    })
}

/// Runs the migrations that the database lacks, all or none. Returns the key that signs webhooks where none is given.
pub(super) async fn bring_up_to_date(connection: &Connection) -> Result<String> {
    // The lock keeps aggregators that start together from making the tables twice. Its key spells `adsum`.
    let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s';
                 SELECT pg_advisory_xact_lock(418297116013)";
    connection.run(begin).await?;
    let look = "SELECT 1 FROM pg_settings WHERE name = 'server_encoding' AND setting IN ('UTF8', 'SQL_ASCII')";
    if connection.query(look, &[]).await?.is_empty() {
        let cause = "its encoding cannot hold all text".to_owned();
        return Err(DatabaseError { cause, hint: "create the database with ENCODING 'UTF8'" });
    }
    migrate(connection).await?;
    let key = connection.query_head("SELECT webhook_key FROM adsum_store", &[]).await?.try_get(0)?;
    connection.run("COMMIT").await.map(|()| key)
}

/// It is 0 for a database without tables.
pub(super) async fn stored_format(connection: &Connection) -> Result<i32> {
    match connection.query("SELECT 1 WHERE to_regclass('adsum_store') IS NOT NULL", &[]).await?.len() {
        0 => Ok(0),
        _ => Ok(connection.query_head("SELECT format FROM adsum_store", &[]).await?.try_get(0)?),
    }
}

/// In the caller's transaction.
pub(super) async fn migrate(connection: &Connection) -> Result<()> {
    let found = stored_format(connection).await?;
    let pending = &ALL[check_format(found)?..];
    if !pending.is_empty() {
        // The lock keeps the older release from committing meanwhile.
        let lock = if found > 0 { "LOCK adsum_store;" } else { "" };
        connection.client.batch_execute(&format!("{lock}{}", pending.concat())).await?;
        if pending.contains(&LOG_OF_RECORDS) {
            move_records(connection).await?;
        }
        let finish = "UPDATE adsum_store SET format = $1, webhook_key = coalesce(webhook_key, $2)";
        connection.query(finish, &[(&(ALL.len() as i32), Type::INT4), (&new_signing_key(), Type::TEXT)]).await?;
    }
    Ok(())
}
