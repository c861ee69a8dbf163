//! `adsum restore`.

use std::fs::File;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use adsum_aggregator::{Database, KEY_FILE, Restored, Storage, check_backup, restore};
use adsum_model::count;
use anyhow::{anyhow, ensure};
use tempfile::NamedTempFile;

use super::{contents, dated, is_standard_stream};
use crate::exit::Exit;
use crate::output::{note, say};

/// The URL is taken as a plain string and checked afterwards, since the parser quotes a value that it refuses.
#[derive(clap::Args)]
#[command(after_help = "Stop every aggregator of the store first. A backup of either store can go into either.

Examples:
  adsum restore fleet.backup --data-dir data
  adsum restore fleet.backup --database-url postgres://adsum@db.example.com/adsum --replace
  adsum restore /backups --check")]
pub(crate) struct Arguments {
    /// The backup, - for standard input, or a folder of `adsum backup --keep` for its newest
    #[arg(required_unless_present = "idle")]
    file: Option<PathBuf>,
    /// Restore into this data folder [default: ADSUM_DATA_DIR]
    #[arg(long, value_name = "DIR", conflicts_with = "database_url")]
    data_dir: Option<PathBuf>,
    /// Restore into this PostgreSQL database [default: ADSUM_DATABASE_URL]
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
    /// Replace a store that is there. The tokens that it knows to be revoked stay so
    #[arg(long, alias = "force")]
    replace: bool,
    /// Only check the backup
    #[arg(long)]
    check: bool,
    /// Do nothing until stopped. The chart runs this in the aggregator's place, for `kubectl exec` to restore in
    #[arg(long, exclusive = true)]
    idle: bool,
}

/// A flag comes before a variable. As for an aggregator, a database comes before a folder.
fn storage(data_dir: Option<PathBuf>, database_url: Option<String>) -> Result<Storage, Exit> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let Some(url) = database_url.or_else(|| variable("ADSUM_DATABASE_URL").filter(|_| data_dir.is_none())) else {
        let folder = data_dir.or_else(|| variable("ADSUM_DATA_DIR").map(PathBuf::from));
        return folder
            .map(Storage::Folder)
            .ok_or(Exit::usage("say where to restore, with --data-dir or --database-url"));
    };
    Ok(Storage::Database(Database::new(&url, variable("PGPASSWORD").as_deref()).map_err(Exit::usage)?.into()))
}

/// A backup is read twice, and a pipe can be read only once.
fn spooled(pipe: &Path) -> anyhow::Result<NamedTempFile> {
    let mut copy = NamedTempFile::new()?;
    if is_standard_stream(pipe) {
        ensure!(!std::io::stdin().is_terminal(), Exit::usage("give the backup on standard input, or name its file"));
        std::io::copy(&mut std::io::stdin(), &mut copy)?;
    } else {
        std::io::copy(&mut File::open(pipe)?, &mut copy)?;
    }
    Ok(copy)
}

pub(crate) async fn run(
    Arguments { file, data_dir, database_url, replace, check, idle: _ }: Arguments,
) -> anyhow::Result<()> {
    let Some(mut file) = file else {
        say("No aggregator runs here. Run `adsum restore` in this container, and then switch the restore off.");
        return Ok(crate::signals::interrupted().await?);
    };
    let storage = (!check).then(|| storage(data_dir, database_url)).transpose()?;
    if file.is_dir() {
        file = dated::newest_in(&file)?;
    }
    let name = if is_standard_stream(&file) { "standard input".to_owned() } else { file.display().to_string() };
    let unusable = |why: &dyn std::fmt::Display| anyhow!("cannot restore {name}: {why}");
    let copy = (is_standard_stream(&file) || !file.is_file())
        .then(|| spooled(&file))
        .transpose()
        .map_err(|it| unusable(&it))?;
    let path = copy.as_ref().map_or(&*file, NamedTempFile::path);
    let backup = check_backup(path).await.map_err(|why| unusable(&why))?;
    let Some(storage) = storage else {
        say(format!("The backup {name} is whole, and holds {}.", contents(&backup)));
        return Ok(());
    };
    let into = match &storage {
        Storage::Folder(folder) => folder.display().to_string(),
        Storage::Database(database) => format!("PostgreSQL at {}", database.address()),
    };
    let Restored { revoked_tokens, has_webhook_key, replaced } =
        restore(path, storage, replace).await.map_err(|why| anyhow!(why))?;
    say(format!("Restored {} from {name} into {into}.", contents(&backup)));
    replaced.iter().for_each(|path| note(format!("The store that it replaced is now {}.", path.display())));
    let revived = "Tokens that were revoked after the backup work again";
    match revoked_tokens {
        None => note(format!("{revived}, so look through `adsum token list`.")),
        Some(Err(why)) => note(format!("{revived}, since the replaced store cannot be read: {why}")),
        Some(Ok(0)) => {}
        Some(Ok(kept)) => note(format!("Kept {} revoked.", count(kept as u32, "token"))),
    }
    if !has_webhook_key {
        note(format!(
            "The backup has no webhook key. If receivers check signatures, give the aggregator its {KEY_FILE}."
        ));
    }
    Ok(())
}
