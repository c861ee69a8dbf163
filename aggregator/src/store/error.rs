//! What goes wrong with either store.

use std::io;
use std::path::PathBuf;

use adsum_model::root_cause;

const FREE_SPACE: &str = "free some space or enlarge the disk, and leave the store's own files where they are";

pub(super) fn is_out_of_space(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

fn hint(cause: &io::Error, otherwise: &'static str) -> &'static str {
    if is_out_of_space(cause) { FREE_SPACE } else { otherwise }
}

pub(super) type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Why the store cannot be used.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it all")]
pub enum StoreError {
    #[error("cannot use the data folder {}: {cause}; {}", .path.display(), hint(.cause, "check --data-dir and its permissions"))]
    Folder { path: PathBuf, cause: io::Error },
    #[error("cannot open {}: {cause}; {}", .path.display(), hint(.cause, "it must be a file of the user that adsum runs as"))]
    File { path: PathBuf, cause: io::Error },
    #[error("the data folder {} is locked by another adsum; stop that one, or pass another --data-dir", .0.display())]
    Locked(PathBuf),
    #[error(
        "{} is from a newer release of adsum (format {found}; this one reads up to {known}); \
         upgrade, or restore the copy that was taken beside it before its migration",
        .path.display()
    )]
    TooNew { path: PathBuf, found: u32, known: u32 },
    #[error(
        "{} has format {found}, which no release of adsum wrote (the first wrote format {oldest}); \
         move the file away to start with an empty store",
        .path.display()
    )]
    TooOld { path: PathBuf, found: u32, oldest: u32 },
    #[error("cannot write to {}: its disk is full; {FREE_SPACE}", .0.display())]
    Full(PathBuf),
    #[error(
        "{} {problem}, and was left as it is; restore a backup, or move the file away with any adsum.db-wal, the log of \
         its latest commits, to start with an empty store",
        .path.display()
    )]
    Damaged { path: PathBuf, problem: String },
    /// A backup was put beside the log of the store that it replaced.
    #[error(
        "{} is a backup, and adsum.db-wal is the log of the store that it replaced; move that log and adsum.db-shm away",
        .0.display()
    )]
    ForeignLog(PathBuf),
    #[error("cannot use {}: {source}; check its disk, its free space and its permissions", .path.display())]
    Database { path: PathBuf, source: rusqlite::Error },
    #[error("cannot use PostgreSQL at {address}: {cause}; {hint}")]
    Postgres { address: String, cause: String, hint: &'static str },
    /// The stored key for webhooks is not valid.
    #[error("{0}")]
    Key(String),
    /// The system has no thread or descriptor to spare.
    #[error("cannot start the store's thread: {0}")]
    Thread(io::Error),
}

impl StoreError {
    /// What any client may be told: no path and no address.
    pub(crate) fn public_message(&self) -> String {
        match self {
            Self::Postgres { cause, hint, .. } => format!("({cause}); {hint}"),
            Self::Full(_) => "(its disk is full); free some disk space".to_owned(),
            Self::Damaged { problem, .. } => format!("(it {problem}); check its disk, and restore a backup"),
            _ => format!("({}); check its data folder and free disk space", root_cause(self)),
        }
    }
}
