//! From the paths that were given to the files that are read.

use std::collections::HashSet;
use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const MAX_BYTES: u64 = 1 << 30;
const EXTENSIONS: [&str; 4] = ["json", "jsonl", "yaml", "yml"];

pub(super) struct Source {
    pub(super) name: String,
    pub(super) bytes: Vec<u8>,
    pub(super) saved: SystemTime,
}

/// A folder gives its JSON and YAML files, at any depth and in the order of their names.
pub(super) fn find(paths: &[PathBuf]) -> Vec<Result<PathBuf, String>> {
    let mut found = Vec::new();
    let mut visited = HashSet::new();
    for path in paths {
        let before = found.len();
        if is_standard_input(path) || !path.is_dir() {
            found.push(Ok(path.clone()));
        } else if walk(path, &mut visited, &mut found) && found.len() == before {
            found.push(Err(format!("{}: holds no .json, .yaml or .yml file", path.display())));
        }
    }
    found
}

/// Says whether the folder was a new one. Links can lead in a circle.
fn walk(folder: &Path, visited: &mut HashSet<PathBuf>, found: &mut Vec<Result<PathBuf, String>>) -> bool {
    if !visited.insert(folder.canonicalize().unwrap_or_else(|_| folder.to_owned())) {
        return false;
    }
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.unwrap_or_else(|error| {
        found.push(Err(format!("{}: {error}", folder.display())));
        Vec::new()
    });
    paths.sort();
    paths.retain(|path| !path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".")));
    for path in paths {
        let listed = path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)));
        if path.is_dir() {
            walk(&path, visited, found);
        } else if listed && (path.is_file() || !path.exists()) {
            found.push(Ok(path));
        }
    }
    true
}

fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// `is_named` says that the path was given itself, and not found in a folder.
pub(super) fn read(path: &Path, is_named: bool) -> Result<Source, String> {
    let name = if is_standard_input(path) { "standard input".to_owned() } else { path.display().to_string() };
    let (input, metadata): (Box<dyn Read>, _) = if !is_standard_input(path) {
        let file = File::open(path).map_err(|error| format!("{name}: {error}"))?;
        let metadata = file.metadata().ok().filter(|it| it.is_file());
        (Box::new(file), metadata)
    } else if std::io::stdin().is_terminal() {
        return Err(format!("{name}: is a terminal; pipe the objects into it, as from `kubectl get ... -o json`"));
    } else {
        (Box::new(std::io::stdin()), None)
    };
    let mut bytes = Vec::with_capacity(metadata.as_ref().map_or(0, |it| it.len().min(MAX_BYTES)) as usize);
    input.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| format!("{name}: {error}"))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("{name}: is larger than 1 GiB; save one namespace at a time"));
    }
    // A failed command leaves an empty file. In a folder, an empty file may be unrelated.
    if bytes.trim_ascii().is_empty() && is_named {
        return Err(format!("{name}: is empty; check the command that saved it"));
    }
    Ok(Source { name, bytes, saved: metadata.and_then(|it| it.modified().ok()).unwrap_or_else(SystemTime::now) })
}
