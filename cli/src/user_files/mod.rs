//! This user's files: the default data folders, the saved profiles, and the profile that `adsum up` saves for clients.

mod sso;

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use adsum_model::json_error;
use adsum_model::spelling::{nearest, suggesting};
use adsum_transport::{Endpoint, EndpointError, EndpointSettings, TokenSource};
use anyhow::{Context, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use self::sso::SavedSignIn;

fn folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let set = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(set.or_else(|| Some(std::env::home_dir()?.join(under_home)))?.join("adsum"))
}

pub(crate) fn data_dir(command: &str) -> anyhow::Result<PathBuf> {
    Ok(folder("XDG_DATA_HOME", ".local/share").context("there is no home folder; pass --data-dir")?.join(command))
}

fn config_folder() -> Option<PathBuf> {
    folder("XDG_CONFIG_HOME", ".config")
}

fn read<T: DeserializeOwned>(name: &str) -> anyhow::Result<Option<T>> {
    let Some(path) = config_folder().map(|folder| folder.join(name)) else { return Ok(None) };
    let text = match std::fs::read(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        Err(error) => Err(error.to_string()),
        Ok(bytes) => adsum_model::encoding::decode(&bytes).map(String::from).map_err(|(_, fault)| fault),
    };
    let parsed = text.and_then(|text| serde_json::from_str(&text).map_err(|error| json_error(&error).into()));
    parsed.map_err(|why| anyhow!("cannot read {}: {why}; mend it, or remove it", path.display()))
}

/// Only this user can read the file, since it holds tokens.
fn write(name: &str, value: &impl Serialize) -> anyhow::Result<PathBuf> {
    let folder = config_folder().context("there is no home folder")?;
    let path = folder.join(name);
    let write = || {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        // A temporary file has mode 0600 from the start, whatever the old one had.
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&serde_json::to_vec_pretty(value)?)?;
        file.persist(&path).map_err(std::io::Error::from)
    };
    write().map_err(|error| anyhow!("cannot write {}: {error}", path.display()))?;
    Ok(path)
}

/// An aggregator, and the credential for it. This is a stored format: a new field needs a default.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Profile {
    /// Its key among the saved ones.
    #[serde(skip)]
    pub(crate) name: String,
    pub(crate) endpoint: String,
    /// Empty if there is a command.
    pub(crate) token: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) token_command: Option<String>,
    /// Present if the token is an issuer's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sso: Option<SavedSignIn>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ca_file: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) allow_plaintext: bool,
}

impl Profile {
    const UP_FILE: &str = "up.json";

    /// Where the latest `adsum up` listens, and its admin token.
    pub(crate) fn of_up() -> Option<Self> {
        read(Self::UP_FILE).ok()?
    }

    pub(crate) fn write_for_up(&self) -> anyhow::Result<PathBuf> {
        write(Self::UP_FILE, self)
    }

    pub(crate) fn token_source(&self) -> TokenSource {
        match (&self.token_command, &self.sso) {
            (Some(line), _) => TokenSource::command(line),
            (None, Some(_)) => sso::renewing(self),
            (None, None) => TokenSource::Value(self.token.as_str().into()),
        }
    }

    pub(crate) fn open(self) -> Result<Endpoint, EndpointError> {
        self.open_with(self.token_source())
    }

    pub(crate) fn open_with(&self, token: TokenSource) -> Result<Endpoint, EndpointError> {
        let Self { endpoint: url, ca_file, allow_plaintext, .. } = self.clone();
        Endpoint::new(EndpointSettings { url, token, ca_file, allow_plaintext })
    }
}

/// What `adsum login` has saved.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Profiles {
    /// With none, `adsum up` is asked.
    pub(crate) current: Option<String>,
    #[serde(rename = "profiles")]
    pub(crate) saved: BTreeMap<String, Profile>,
}

impl Profiles {
    /// The name that stands for `adsum up`.
    pub(crate) const UP: &str = "up";
    const FILE: &str = "profiles.json";

    pub(crate) fn read() -> anyhow::Result<Self> {
        let mut profiles: Self = read(Self::FILE)?.unwrap_or_default();
        profiles.saved.iter_mut().for_each(|(name, profile)| profile.name.clone_from(name));
        Ok(profiles)
    }

    /// Keeps other commands from changing the profiles until the file is dropped. A refresh token may be good only once.
    pub(crate) fn lock() -> anyhow::Result<File> {
        let folder = config_folder().context("there is no home folder")?;
        let lock = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            let file = File::create(folder.join("profiles.lock"))?;
            file.lock().map(|()| file)
        };
        lock().map_err(|error| anyhow!("cannot write in {}: {error}", folder.display()))
    }

    pub(crate) fn write(&self) -> anyhow::Result<PathBuf> {
        write(Self::FILE, self)
    }

    pub(crate) fn named(&self, name: &str) -> anyhow::Result<Profile> {
        let found = if name == Self::UP { Profile::of_up() } else { self.saved.get(name).cloned() };
        found.ok_or_else(|| self.unknown(name))
    }

    pub(crate) fn unknown(&self, name: &str) -> anyhow::Error {
        let hint = suggesting(&nearest(name, self.names().iter().filter(|it| *it != name)));
        anyhow!("there is no profile {name:?}{}", hint.as_deref().unwrap_or("; `adsum profile list` shows them"))
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.saved.keys().cloned().chain(Profile::of_up().map(|_| Self::UP.to_owned())).collect()
    }

    /// The one in use or, given an address, one that is for that address. It comes with its name.
    pub(crate) fn for_address(&self, url: Option<&str>) -> anyhow::Result<Option<(String, Profile)>> {
        let current = self.current.clone().map(|name| self.named(&name).map(|it| (name, it))).transpose()?;
        let of_up = Profile::of_up().map(|it| (Self::UP.to_owned(), it));
        let mut all = current.into_iter().chain(of_up).chain(self.saved.clone().into_iter().filter(|_| url.is_some()));
        Ok(all.find(|(_, profile)| url.is_none_or(|url| adsum_transport::same_address(url, &profile.endpoint))))
    }
}
