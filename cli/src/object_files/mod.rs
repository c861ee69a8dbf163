//! Kubernetes objects from files, folders and standard input, as kubectl and Helm write them.

mod documents;
mod lists;
mod sources;

use std::path::PathBuf;
use std::time::SystemTime;

use adsum_collector::saved::SavedJson;

use self::sources::Source;

/// What reading has come to.
#[derive(Default)]
pub(crate) struct Reading {
    /// Each starts with its file, and its line if it has one.
    pub(crate) faults: Vec<String>,
    /// When the newest file was saved.
    pub(crate) newest: Option<SystemTime>,
}

/// Gives `take` each object, with its file and line.
pub(crate) fn read(files: &[PathBuf], mut take: impl FnMut(String, SavedJson)) -> Reading {
    let mut reading = Reading::default();
    for path in sources::find(files) {
        let Source { name, bytes, saved } = match path.and_then(|path| sources::read(&path, files.contains(&path))) {
            Ok(source) => source,
            Err(fault) => {
                reading.faults.push(fault);
                continue;
            }
        };
        reading.newest = reading.newest.max(Some(saved));
        let objects = documents::objects(&bytes);
        drop(bytes);
        for document in objects {
            match document {
                Ok((line, object)) => take(format!("{name}:{line}"), object),
                Err((line, why)) => reading.faults.push(format!("{name}:{line}: {why}")),
            }
        }
    }
    reading
}
