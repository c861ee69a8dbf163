//! What goes wrong with either store.

use std::io;
use std::path::PathBuf;

use adsum_model::text::root_cause;

use crate::alerts::InvalidReceiver;

/// Why the store cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The folder cannot be made or written to.
    #[error("cannot use the data folder {}: {cause}; check --data-dir and its permissions", .path.display())]
    Folder {
        /// The folder.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The store cannot be written to.
    #[error("cannot open {}: {cause}; it must belong to the user that adsum runs as", .path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// Another process has it.
    #[error("the data folder {} is locked by another adsum; stop that one, or pass another --data-dir", .0.display())]
    Locked(PathBuf),
    /// A later release wrote it.
    #[error(
        "{} is from a newer release of adsum (format {found}; this one reads up to {known}); \
         upgrade, or restore the copy that was taken beside it before its migration",
        .path.display()
    )]
    TooNew {
        /// The file.
        path: PathBuf,
        /// Its format.
        found: u32,
        /// The latest that this release knows.
        known: u32,
    },
    /// SQLite failed.
    #[error("cannot use {}: {source}; check the disk, or move the file away to start with an empty store", .path.display())]
    Database {
        /// The file.
        path: PathBuf,
        /// Why.
        source: rusqlite::Error,
    },
    /// PostgreSQL failed, or cannot be reached.
    #[error("cannot use PostgreSQL at {address}: {cause}; {hint}")]
    Postgres {
        /// Its host, port and database.
        address: String,
        /// Why.
        cause: String,
        /// The likely fix.
        hint: &'static str,
    },
    /// The stored key for webhooks has been spoilt.
    #[error(transparent)]
    Key(InvalidReceiver),
    /// The system has no thread or descriptor to spare.
    #[error("cannot start the store's thread: {0}")]
    Thread(io::Error),
}

impl StoreError {
    /// What any client may be told: no path and no address.
    pub(crate) fn in_public(&self) -> String {
        match self {
            Self::Postgres { cause, hint, .. } => format!("({cause}); {hint}"),
            _ => format!("({}); check its data folder and free disk space", root_cause(self)),
        }
    }
}
