//! Makes a data folder's store from a backup. The new file has another name until it is whole.

use std::error::Error;
use std::io::{self, Write};
use std::path::Path;

use adsum_model::root_cause;
use rusqlite::Connection;
use tempfile::NamedTempFile;

use super::error::failure;
use super::export::{has_store, key_of_copy, open_to_read, read_key, vacuum_into};
use super::file::{self, FILE};
use super::lock::FolderLock;
use super::{KEY_FILE, migrations, records};
use crate::store::error::StoreError;
use crate::store::record_log::PageWriter;
use crate::store::rows::{Restored, Row, RowReceiver, revoked_tokens};

/// `read` gives the rows of the file `backup`.
pub(in crate::store) fn import(
    folder: &Path,
    backup: &Path,
    read: impl FnOnce() -> RowReceiver,
    may_replace: bool,
) -> Result<Restored, String> {
    let _lock = FolderLock::take(folder).map_err(|error| error.to_string())?;
    let mut restored = Restored::default();
    let mut revoked = Vec::new();
    // One restore that goes wrong is often followed by another, which must not take away the first store.
    let mut names = (1..).map(|number| format!("{FILE}.replaced-{number}"));
    let is_free = |copy: &Path| !copy.exists() && !key_of_copy(copy).exists();
    let replaced = names.find(|name| is_free(&folder.join(name))).unwrap_or_default();
    if has_store(folder) {
        if !may_replace {
            return Err(format!("{} holds a store; pass --replace to put the backup in its place", folder.display()));
        }
        match tokens(&folder.join(FILE)).map_err(|error| root_cause(&error)).and_then(revoked_tokens) {
            Ok(tokens) => {
                restored.revoked_tokens = Some(Ok(tokens.len()));
                revoked = tokens;
            }
            Err(why) => restored.revoked_tokens = Some(Err(why)),
        }
        restored.replaced = Some(folder.join(&replaced));
    }
    let write = || {
        let new = NamedTempFile::with_prefix_in("restoring-", folder)?;
        let key = match copy_if_oldest(backup, new.path())? {
            true => {
                revoke_in_oldest(new.path(), &revoked)?;
                read_key(&key_of_copy(backup))?
            }
            false => write(new.path(), read(), &revoked)?,
        };
        new.as_file().sync_all()?;
        let key = key.map(|key| write_key(folder, &key, &replaced)).transpose()?;
        put_in_place(new, folder, &replaced)?;
        Ok(key.map_or(Ok(()), |key| key.persist(folder.join(KEY_FILE)).map(drop))?)
    };
    write().map_err(|why: Box<dyn Error>| format!("cannot restore into {}: {why}", folder.display()))?;
    restored.has_webhook_key = folder.join(KEY_FILE).exists();
    Ok(restored)
}

/// The key and the JSON of each token, in any format.
fn tokens(path: &Path) -> Result<Vec<[String; 2]>, StoreError> {
    let store = open_to_read(path)?;
    let query = match migrations::stored_format(&store, path)? {
        Some(migrations::OLDEST) => "SELECT lower(hex(hash)), token FROM tokens",
        _ => "SELECT key, document FROM documents WHERE kind = 'token'",
    };
    let read = || store.prepare(query)?.query_map([], |row| Ok([row.get(0)?, row.get(1)?]))?.collect::<Result<_, _>>();
    read().map_err(failure(path))
}

/// A copy that the first release can open stays so, since restoring it is the way back to that release.
fn copy_if_oldest(backup: &Path, to: &Path) -> Result<bool, StoreError> {
    let is_oldest = |copy: &Connection| matches!(migrations::stored_format(copy, backup), Ok(Some(migrations::OLDEST)));
    let copy = open_to_read(backup).ok().filter(is_oldest);
    copy.map_or(Ok(false), |copy| vacuum_into(&copy, backup, to).map(|()| true))
}

/// That release could not read a token of the role `logs`, and no copy of its store has one.
fn revoke_in_oldest(path: &Path, revoked: &[[String; 3]]) -> rusqlite::Result<()> {
    let database = Connection::open(path)?;
    let replace = "REPLACE INTO tokens SELECT unhex(?1), ?2 WHERE ?2 ->> '$.token.role' != 'logs'";
    revoked.iter().try_for_each(|[_, key, json]| database.execute(replace, [key, json]).map(drop))?;
    database.execute_batch("DELETE FROM sign_ins")
}

/// Returns the key that signs webhooks, if the backup has one.
fn write(path: &Path, rows: RowReceiver, revoked: &[[String; 3]]) -> Result<Option<String>, Box<dyn Error>> {
    let mut database = Connection::open(path)?;
    migrations::bring_up_to_date(&mut database, path)?;
    let transaction = database.transaction()?;
    let key = fill(&transaction, rows)?;
    revoked.iter().try_for_each(|token| put_document(&transaction, token))?;
    transaction.commit()?;
    Ok(key)
}

/// The file to put in place once the store is. The key that it will replace is kept beside the replaced store.
fn write_key(folder: &Path, key: &str, replaced: &str) -> io::Result<NamedTempFile> {
    if folder.join(KEY_FILE).exists() {
        std::fs::copy(folder.join(KEY_FILE), key_of_copy(&folder.join(replaced)))?;
    }
    let mut file = NamedTempFile::new_in(folder)?;
    writeln!(file, "{key}")?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn put_document(database: &Connection, document: &[String; 3]) -> rusqlite::Result<()> {
    database.prepare_cached("REPLACE INTO documents VALUES (?, ?, ?)")?.execute(document.each_ref()).map(drop)
}

fn fill(database: &Connection, mut rows: RowReceiver) -> Result<Option<String>, Box<dyn Error>> {
    let mut history = database.prepare("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    let mut audit = database.prepare("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut pages = PageWriter::default();
    let mut webhook_key = None;
    while let Some(row) = Row::checked(rows.blocking_recv())? {
        match row {
            Row::WebhookKey(key) => webhook_key = Some(key),
            Row::Document(document) => put_document(database, &document)?,
            Row::Record(row) => {
                pages.put_row(&row)?;
                records::append(database, &pages.take_full())?;
            }
            Row::History(id, time, [location, namespace, name, kind, step]) => {
                history.execute((id, time, location, namespace, name, kind, step))?;
            }
            Row::Audit(id, time, [attempt, token, location, namespace, name, entry], [refused, open]) => {
                audit.execute((id, attempt, time, token, location, namespace, name, refused, open, entry))?;
            }
            Row::DamagedPages(_) | Row::End | Row::Failed(_) => {}
        }
    }
    records::append(database, &pages.finish()?)?;
    Ok(webhook_key)
}

/// There is a store at every moment. After a crash that leaves the new one beside the old one's log, no aggregator starts.
fn put_in_place(new: NamedTempFile, folder: &Path, replaced: &str) -> io::Result<()> {
    let if_there = |outcome: io::Result<()>| {
        outcome.or_else(|it| if it.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(it) })
    };
    let [store, replaced] = [FILE, replaced].map(|name| move |suffix: &str| folder.join(format!("{name}{suffix}")));
    ["-wal", "-shm"].into_iter().try_for_each(|suffix| if_there(std::fs::remove_file(replaced(suffix))))?;
    if_there(
        std::fs::hard_link(store(""), replaced("")).or_else(|_| std::fs::copy(store(""), replaced("")).map(drop)),
    )?;
    file::rename(&new.into_temp_path().keep()?, &store(""))?;
    ["-wal", "-shm"].into_iter().try_for_each(|suffix| if_there(file::rename(&store(suffix), &replaced(suffix))))
}
