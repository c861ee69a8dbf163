//! `adsum backup`: a copy of a store, taken while it is in use.

mod dated;
pub(crate) mod restore;

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use adsum_aggregator::{Backup, KEY_FILE, check_backup, copy_store, has_store};
use adsum_model::count;
use adsum_transport::Endpoint;
use anyhow::{anyhow, ensure};
use tempfile::NamedTempFile;

use crate::connection::Connection;
use crate::exit::Exit;
use crate::output;
use crate::user_files::{self, Profile, Profiles};

#[derive(clap::Args)]
#[command(after_help = "It asks the aggregator, which needs an admin's token and works on either store.
Beside an aggregator that has a data folder, it can copy the store from there, with no token.

Examples:
  adsum backup fleet.backup
  adsum backup - --profile prod > fleet.backup
  adsum backup /backups --keep 7
  adsum backup --data-dir /var/lib/adsum /backups/adsum.db")]
pub(crate) struct Arguments {
    /// The file to write, or - for standard output. One that exists is replaced once the backup is whole
    file: PathBuf,
    /// Take FILE as a folder, name the backup there by its time, and keep this many of its store's newest
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    keep: Option<u32>,
    /// Copy from this data folder [default, with no aggregator to ask: that of `adsum aggregator` or `adsum up`]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

enum Source {
    Aggregator(Box<Endpoint>),
    Folder(PathBuf),
}

fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

fn contents(Backup { locations, records, .. }: &Backup) -> String {
    format!("{} of {}", count(*records, "record"), count(*locations, "location"))
}

/// Any data folder counts, since the aggregator that is asked may be on this machine.
fn belongs_to_a_store(file: &Path) -> bool {
    let own = ["adsum.db", "adsum.db-wal", "adsum.db-shm", "lock", KEY_FILE];
    own.iter().any(|name| file.ends_with(name)) && file.with_file_name("lock").exists()
}

impl Source {
    /// A flag comes before a variable, and that before a saved profile.
    fn choose(data_dir: Option<PathBuf>, connection: Connection) -> anyhow::Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let is_named = connection.profile_name().is_some() || connection.address.url().is_some();
        let is_flag = connection.profile_name().map(Into::into) != variable("ADSUM_PROFILE")
            || connection.address.url().map(Into::into) != variable("ADSUM_ENDPOINT");
        let named_folder = data_dir.or_else(|| variable("ADSUM_DATA_DIR").filter(|_| !is_flag).map(PathBuf::from));
        let folder = match named_folder {
            Some(folder) => folder,
            None if is_named || Profiles::read()?.current.is_some() => {
                return Ok(Self::Aggregator(connection.for_client()?.into()));
            }
            None => {
                let usual = [user_files::data_dir("aggregator")?, user_files::data_dir("up")?];
                match usual.iter().find(|folder| has_store(folder)) {
                    Some(folder) => folder.clone(),
                    None if Profile::of_up().is_some() || connection.address.token()?.is_some() => {
                        return Ok(Self::Aggregator(connection.for_client()?.into()));
                    }
                    None => usual[0].clone(),
                }
            }
        };
        // A store that was left in the data folder would pass for the one in use.
        ensure!(
            variable("ADSUM_DATABASE_URL").is_none(),
            "ADSUM_DATABASE_URL is set, so no data folder has the store; pass --endpoint, and an admin's token"
        );
        ensure!(
            has_store(&folder),
            "{} holds no store; run `adsum login`, or pass the aggregator's --data-dir",
            folder.display()
        );
        Ok(Self::Folder(folder))
    }

    fn name(&self) -> String {
        match self {
            Self::Aggregator(endpoint) => endpoint.url().to_owned(),
            Self::Folder(folder) => folder.display().to_string(),
        }
    }

    /// The file is deleted when it is dropped, and only its owner can read it.
    async fn copy_into(&self, folder: &Path) -> anyhow::Result<(NamedTempFile, Backup)> {
        let mut file = NamedTempFile::with_suffix_in(".partial", folder)?;
        match self {
            Self::Aggregator(endpoint) => {
                endpoint.download("/v1/backup", |bytes| anyhow::Ok(file.write_all(bytes)?)).await?
            }
            Self::Folder(folder) => copy_store(folder, file.path())?,
        }
        file.as_file().sync_all()?;
        let backup = check_backup(file.path()).await.map_err(|why| anyhow!(why))?;
        Ok((file, backup))
    }
}

pub(crate) async fn run(Arguments { file, keep, data_dir, connection }: Arguments) -> anyhow::Result<()> {
    let is_piped = is_standard_stream(&file);
    ensure!(
        !(is_piped && std::io::stdout().is_terminal()),
        Exit::usage("a backup is not text; name a file, or redirect the output")
    );
    ensure!(
        keep.is_none() || file.is_dir(),
        Exit::usage(format!("--keep needs a folder, and {} is none", file.display()))
    );
    ensure!(keep.is_some() || !file.is_dir(), "{} is a folder; name a file in it, or pass --keep", file.display());
    let source = Source::choose(data_dir, connection)?;
    let folder = match keep {
        _ if is_piped => std::env::temp_dir(),
        Some(_) => file.clone(),
        None => std::path::absolute(&file)?.with_file_name(""),
    };
    ensure!(!belongs_to_a_store(&file), "{} belongs to the store itself; name another file", file.display());

    let name = |file: &Path| if is_piped { "standard output".to_owned() } else { file.display().to_string() };
    let failed = |why: anyhow::Error| anyhow!("cannot copy {} to {}: {why}", source.name(), name(&file));
    let (copy, backup) = tokio::select! {
        copied = source.copy_into(&folder) => copied.map_err(failed)?,
        _ = crate::signals::interrupted() => return Err(failed(anyhow!("it was interrupted"))),
    };
    let file = if keep.is_some() { dated::next_in(&folder, &backup.origin) } else { file.clone() };
    let size = copy.as_file().metadata()?.len().div_ceil(1_024);
    let said = format!("Copied {} from {} to {} ({size} KiB).", contents(&backup), source.name(), name(&file));
    if is_piped {
        // Half a backup is a failure, so this is no plain broken pipe.
        std::io::copy(&mut copy.reopen()?, &mut std::io::stdout())
            .and_then(|_| std::io::stdout().flush())
            .map_err(|it| failed(it.into()))?;
        output::note(said);
    } else {
        copy.persist(&file).map_err(|error| failed(error.error.into()))?;
        File::open(&folder)?.sync_all()?;
        output::say(said);
    }
    ensure!(
        backup.damaged_pages == 0,
        "the store has {} of records, and so has the copy; check the disk. The copy can be restored, and collectors then send their records again",
        count(backup.damaged_pages, "damaged page")
    );
    Ok(keep.map_or(Ok(()), |keep| dated::delete_all_but(keep, &folder, &backup.origin))?)
}
