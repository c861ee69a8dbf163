//! This user's files: the default data folders, and the note that `adsum up` leaves for clients.

use std::fs::DirBuilder;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};

fn folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let set = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(set.or_else(|| Some(std::env::home_dir()?.join(under_home)))?.join("adsum"))
}

pub(crate) fn data_dir(command: &str) -> anyhow::Result<PathBuf> {
    Ok(folder("XDG_DATA_HOME", ".local/share").context("there is no home folder; pass --data-dir")?.join(command))
}

/// Where the latest `adsum up` listens, and its admin token.
#[derive(Serialize, Deserialize)]
pub(crate) struct LocalServer {
    pub(crate) endpoint: String,
    pub(crate) token: String,
}

impl LocalServer {
    const FILE: &str = "up.json";

    fn folder() -> Option<PathBuf> {
        folder("XDG_CONFIG_HOME", ".config")
    }

    pub(crate) fn read() -> Option<Self> {
        serde_json::from_slice(&std::fs::read(Self::folder()?.join(Self::FILE)).ok()?).ok()
    }

    pub(crate) fn write(&self) -> anyhow::Result<PathBuf> {
        let folder = Self::folder().context("there is no home folder")?;
        let path = folder.join(Self::FILE);
        let write = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            // A temporary file has mode 0600 from the start, whatever the old one had.
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(&serde_json::to_vec(self)?)?;
            file.persist(&path).map_err(std::io::Error::from)
        };
        write().map_err(|error| anyhow!("cannot write {}: {error}", path.display()))?;
        Ok(path)
    }
}
