//! A folder of backups that are named by their time and their store.
//!
//! An aggregator that has lost its disk starts an empty store, whose backups must not pass for those of the lost one.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::bail;
use jiff::Timestamp;
use jiff::civil::DateTime;

const TIME: &str = "adsum-%Y-%m-%dT%H-%M-%SZ";
const EXTENSION: &str = ".backup";

pub(super) fn next_in(folder: &Path, origin: &str) -> PathBuf {
    folder.join(format!("{}-{}{EXTENSION}", Timestamp::now().strftime(TIME), in_a_name(origin)))
}

fn in_a_name(origin: &str) -> String {
    origin.chars().filter(char::is_ascii_alphanumeric).collect()
}

/// The names of each store's backups, newest first. Other files are not among them.
fn by_origin(folder: &Path) -> io::Result<BTreeMap<String, Vec<String>>> {
    let mut names = folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for name in names.iter().rev().filter_map(|name| name.to_str()) {
        let parts = name.strip_suffix(EXTENSION).and_then(|stem| stem.rsplit_once('-'));
        if let Some((_, origin)) = parts.filter(|(time, _)| DateTime::strptime(TIME, time).is_ok()) {
            found.entry(origin.to_owned()).or_default().push(name.to_owned());
        }
    }
    Ok(found)
}

pub(super) fn newest_in(folder: &Path) -> anyhow::Result<PathBuf> {
    let mut newest = Vec::from_iter(by_origin(folder)?.into_values().map(|names| folder.join(&names[0])));
    newest.sort();
    match &newest[..] {
        [] => bail!("{} holds no backup of `adsum backup --keep`; name a file", folder.display()),
        [only] => Ok(only.clone()),
        all => bail!(
            "{} holds backups of {} stores, as after a lost disk; name one of their newest: {}",
            folder.display(),
            all.len(),
            Vec::from_iter(all.iter().map(|it| it.display().to_string())).join(", ")
        ),
    }
}

pub(super) fn delete_all_but(newest: u32, folder: &Path, origin: &str) -> io::Result<()> {
    let names = by_origin(folder)?.remove(&in_a_name(origin)).unwrap_or_default();
    names.iter().skip(newest as usize).try_for_each(|name| std::fs::remove_file(folder.join(name)))
}
