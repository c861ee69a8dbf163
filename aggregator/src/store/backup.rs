//! Taking a backup of a running store, checking one, and putting one into a store.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use adsum_model::{LocationName, json_error};

use super::encoding::{DocumentKind, load_document};
use super::rows::{self, Backup, RecordRow, Restored, Row, RowReceiver};
use super::{Reader, Storage, StoreReader, archive, postgres, sqlite};
use crate::state::View;
use crate::tasks::off_the_async_threads;

impl StoreReader {
    /// Writes all of the store as of one moment. A failure to read it is written too, where a check of the backup finds it.
    pub(crate) async fn back_up(&self, to: impl Write + Send + 'static) -> io::Result<()> {
        let rows = match &self.reader {
            Reader::Sqlite(reader) => {
                let path = reader.path.clone();
                rows::from_blocking(move |each| sqlite::export_store(&path, each))
            }
            Reader::Postgres(reader) => postgres::export((*reader.database).clone()),
        };
        off_the_async_threads(move || archive::write(rows, to)).await
    }
}

/// A backup is either what an aggregator has sent, or a copy of its SQLite file.
fn read(path: &Path) -> RowReceiver {
    let path = path.to_owned();
    rows::from_blocking(move |each| {
        let mut start = Vec::new();
        let mut file = File::open(&path).map_err(|error| error.to_string())?;
        (&mut file).take(16).read_to_end(&mut start).map_err(|error| error.to_string())?;
        match &start[..] {
            [] => Err("it is empty".to_owned()),
            start if start.starts_with(&archive::MAGIC) => archive::read(start.chain(file), each),
            start if start.starts_with(b"SQLite") => sqlite::export_copy(&path, each),
            start if start.starts_with(b"PGDMP") => Err("it is from pg_dump, so give it to pg_restore".to_owned()),
            _ => Err("it is not a backup of adsum".to_owned()),
        }
    })
}

/// Reads all of a backup, and fails unless an aggregator could start on it.
pub async fn check_backup(path: &Path) -> Result<Backup, String> {
    let mut rows = read(path);
    let mut backup = Backup::default();
    let mut view = View::default();
    while let Some(row) = Row::checked(rows.recv().await)? {
        match row {
            Row::Document([kind, key, json]) => {
                load_document(&mut view, &kind, &key, &json)
                    .map_err(|it| format!("a {kind} is damaged: {}", json_error(&it)))?;
                backup.locations += u32::from(DocumentKind::named(&kind) == DocumentKind::Location);
            }
            Row::Record(RecordRow([location, ..], ..)) => {
                location.parse::<LocationName>().map_err(|_| "a record's location is misnamed")?;
                backup.records += 1;
            }
            Row::DamagedPages(count) => backup.damaged_pages += count,
            _ => {}
        }
    }
    let oldest = view.tokens().map(|it| &it.token).min_by_key(|it| (it.created, &it.id));
    backup.origin = oldest.map(|it| it.id.to_string()).unwrap_or_default();
    Ok(backup)
}

/// Puts a backup that has passed [`check_backup`] into a store that no aggregator uses. It changes nothing if it fails.
pub async fn restore(path: &Path, into: Storage, may_replace: bool) -> Result<Restored, String> {
    match into {
        Storage::Folder(folder) => {
            let path = path.to_owned();
            off_the_async_threads(move || sqlite::import(&folder, &path, || read(&path), may_replace)).await
        }
        Storage::Database(database) => postgres::import(&database, read(path), may_replace).await,
    }
}
