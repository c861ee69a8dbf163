//! What goes wrong with PostgreSQL, and the likely fix for each.

use std::time::Duration;

use adsum_model::{json_error, root_cause, scrub};
use tokio::time::timeout;
use tokio_postgres::error::SqlState;

/// For each round trip.
const DEADLINE: Duration = Duration::from_secs(10);
pub(super) const CHECK_SERVER: &str = "check that PostgreSQL runs, and can be reached";

pub(super) type Result<T, E = DatabaseError> = std::result::Result<T, E>;

/// Why PostgreSQL did not do something.
#[derive(Clone, Debug)]
pub(super) struct DatabaseError {
    pub(super) cause: String,
    pub(super) hint: &'static str,
}

impl From<tokio_postgres::Error> for DatabaseError {
    fn from(error: tokio_postgres::Error) -> Self {
        let cause = error.as_db_error().map_or_else(|| root_cause(&error), |it| it.message().to_owned());
        // PgBouncer gives all its errors one code.
        let code = error.code().map(|code| match *code {
            SqlState::PROTOCOL_VIOLATION if cause.ends_with("does not exist") => &SqlState::INVALID_CATALOG_NAME,
            SqlState::PROTOCOL_VIOLATION if cause.contains("authentication") => &SqlState::INVALID_PASSWORD,
            _ => code,
        });
        let hint = match code {
            Some(&SqlState::INVALID_CATALOG_NAME) => "create it, with the user as its owner",
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => "make the user the owner of the database",
            Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => "name the primary, and check its free disk space",
            Some(&SqlState::LOCK_NOT_AVAILABLE) => "pg_stat_activity shows who holds the lock on adsum_store",
            Some(&SqlState::UNDEFINED_TABLE | &SqlState::UNDEFINED_COLUMN) => {
                "finish restoring the database, or restart the aggregator"
            }
            Some(&SqlState::TOO_MANY_CONNECTIONS) => "raise max_connections; each aggregator needs five",
            Some(&SqlState::PROTOCOL_VIOLATION) => "check the log of any pooler, and that it reaches PostgreSQL",
            Some(code) if code.code().starts_with("28") => {
                "check the user, the password, and pg_hba.conf or any pooler's users"
            }
            Some(code) if code.code().starts_with("57P") => CHECK_SERVER,
            Some(_) => "check PostgreSQL's log and free disk space",
            None if cause.contains("password") => "give it in the URL, or as PGPASSWORD",
            None if cause.contains("not valid for name") => "use a name that its certificate lists",
            None if cause.contains("CaUsedAsEndEntity") => "issue it a certificate with basicConstraints=CA:FALSE",
            None if cause.contains("certificate") => "if a private CA signed its certificate, add sslrootcert=FILE",
            None if cause.contains("support TLS") => {
                "turn on its ssl, or add sslmode=disable on a network that you trust"
            }
            None => CHECK_SERVER,
        };
        Self { cause: scrub(&cause).into(), hint }
    }
}

impl From<serde_json::Error> for DatabaseError {
    fn from(error: serde_json::Error) -> Self {
        Self::damaged(&json_error(&error))
    }
}

impl From<std::io::Error> for DatabaseError {
    fn from(error: std::io::Error) -> Self {
        Self::damaged(&error.to_string())
    }
}

impl DatabaseError {
    pub(super) fn unreachable(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), hint: CHECK_SERVER }
    }

    pub(super) fn empty_store_table() -> Self {
        Self { cause: "the table adsum_store is empty".into(), hint: "finish restoring the database" }
    }

    pub(super) fn damaged(why: &str) -> Self {
        Self { cause: format!("a stored row is damaged: {why}"), hint: "upgrade adsum, or restore a backup" }
    }
}

pub(super) async fn with_deadline<T, E: Into<DatabaseError>>(work: impl Future<Output = Result<T, E>>) -> Result<T> {
    let late = |_| DatabaseError::unreachable(format!("PostgreSQL did not answer within {} s", DEADLINE.as_secs()));
    timeout(DEADLINE, work).await.map_err(late)?.map_err(Into::into)
}
