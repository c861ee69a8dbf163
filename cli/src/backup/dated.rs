//! A folder of backups that are named by their time.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::DateTime;

const NAME: &str = "adsum-%Y-%m-%dT%H-%M-%SZ.backup";

pub(super) fn next_in(folder: &Path) -> PathBuf {
    folder.join(Timestamp::now().strftime(NAME).to_string())
}

/// Newest first. Other files are not among them.
pub(super) fn all_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| DateTime::strptime(NAME, name.as_encoded_bytes()).is_ok());
    names.sort();
    Ok(names.into_iter().rev().map(|name| folder.join(name)).collect())
}

pub(super) fn delete_all_but(newest: u32, folder: &Path) -> io::Result<()> {
    all_in(folder)?.into_iter().skip(newest as usize).try_for_each(std::fs::remove_file)
}
