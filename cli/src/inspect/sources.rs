//! From the paths that were given to the files that are read.

use std::collections::HashSet;
use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const MAX_BYTES: u64 = 1 << 30;
const EXTENSIONS: [&str; 4] = ["json", "jsonl", "yaml", "yml"];

pub(super) enum Source {
    StandardInput,
    File(PathBuf),
}

/// A folder gives its JSON and YAML files, at any depth and in the order of their names.
pub(super) fn find(paths: &[PathBuf]) -> Vec<Result<Source, String>> {
    let mut found = Vec::new();
    let mut visited = HashSet::new();
    for path in paths {
        let before = found.len();
        if path.as_os_str() == "-" {
            found.push(Ok(Source::StandardInput));
        } else if !path.is_dir() {
            found.push(Ok(Source::File(path.clone())));
        } else if walk(path, &mut visited, &mut found) && found.len() == before {
            found.push(Err(format!("{}: holds no .json, .yaml or .yml file", path.display())));
        }
    }
    found
}

/// Says whether the folder was a new one. Links can lead in a circle.
fn walk(folder: &Path, visited: &mut HashSet<PathBuf>, found: &mut Vec<Result<Source, String>>) -> bool {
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
            found.push(Ok(Source::File(path)));
        }
    }
    true
}

impl Source {
    pub(super) fn name(&self) -> String {
        match self {
            Self::StandardInput => "standard input".to_owned(),
            Self::File(path) => path.display().to_string(),
        }
    }

    /// Whether it was given itself, and not found in a folder.
    pub(super) fn is_among(&self, paths: &[PathBuf]) -> bool {
        match self {
            Self::StandardInput => true,
            Self::File(path) => paths.contains(path),
        }
    }

    /// Its bytes, and when they were saved.
    pub(super) fn read(&self) -> Result<(Vec<u8>, SystemTime), String> {
        let fault = |why: &dyn std::fmt::Display| format!("{}: {why}", self.name());
        let (input, modified): (Box<dyn Read>, _) = match self {
            Self::StandardInput if std::io::stdin().is_terminal() => {
                return Err(fault(&"is a terminal; pipe `kubectl get ... -o json` into it"));
            }
            Self::StandardInput => (Box::new(std::io::stdin()), None),
            Self::File(path) => {
                let file = File::open(path).map_err(|error| fault(&error))?;
                let modified = file.metadata().ok().filter(|it| it.is_file()).and_then(|it| it.modified().ok());
                (Box::new(file), modified)
            }
        };
        let mut bytes = Vec::new();
        input.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| fault(&error))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(fault(&"is larger than 1 GiB; save one namespace at a time"));
        }
        Ok((bytes, modified.unwrap_or_else(SystemTime::now)))
    }
}
