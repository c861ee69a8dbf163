//! A copy of a store that may be in use.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::file::{self, FILE};
use super::{migrations, records};
use crate::secrets::random_hex;

/// What a copy holds.
#[derive(Debug)]
#[expect(missing_docs, reason = "each field names what it counts")]
pub struct Backup {
    pub locations: u32,
    pub records: u32,
    /// Pages of records that cannot be read, in the store as in the copy.
    pub damaged_pages: u32,
    pub bytes: u64,
}

/// Copies the store in `folder` as of one moment, and holds up no aggregator. `to` is replaced only by a whole copy.
pub fn back_up(folder: &Path, to: &Path) -> Result<Backup, String> {
    let source = folder.join(FILE);
    if !source.is_file() {
        let fix = "pass the aggregator's --data-dir. PostgreSQL is backed up with pg_dump";
        return Err(format!("{} holds no store; {fix}", folder.display()));
    }
    file::check(&source).map_err(|error| error.to_string())?;
    if to.is_dir() {
        return Err(format!("{} is a folder; name a file in it", to.display()));
    }
    let name = to.file_name().unwrap_or_default().to_string_lossy();
    let beside = std::path::absolute(to).ok().and_then(|to| to.parent()?.canonicalize().ok());
    let is_its_own = [FILE, "adsum.db-wal", "adsum.db-shm", "lock", "webhook.key"].contains(&&*name);
    if is_its_own && beside == folder.canonicalize().ok() {
        return Err(format!("{} belongs to the store itself; name another file", to.display()));
    }
    let partial = to.with_file_name(format!("{name}.{}.partial", random_hex::<4>()));
    let copied = copy(&source, &partial, to).inspect_err(|_| drop(std::fs::remove_file(&partial)));
    copied.map_err(|why| format!("cannot copy {} to {}: {why}", source.display(), to.display()))
}

fn copy(source: &Path, partial: &Path, to: &Path) -> Result<Backup, Box<dyn std::error::Error>> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(partial)?;
    let read = |path| Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
    let destination = std::path::absolute(partial)?;
    let store = read(source)?;
    migrations::stored_format(&store, source)?;
    store.execute("VACUUM INTO ?1", [destination.to_str().ok_or("its name is not UTF-8")?])?;
    file.sync_all()?;
    let mut copy = read(&destination)?;
    // The store may still have format 6, under an aggregator of the first release.
    let rows = if copy.table_exists(None, "locations")? { "locations" } else { "documents WHERE kind = 'location'" };
    let locations = copy.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0))?;
    let (records, damaged_pages) = records::count(&mut copy)?;
    file::rename(partial, to)?;
    Ok(Backup { locations, records, damaged_pages, bytes: file.metadata()?.len() })
}
