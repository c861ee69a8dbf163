//! `adsum backup`: a copy of the embedded store, taken while it is in use.

use std::io::Write;
use std::path::PathBuf;

use adsum_aggregator::{Backup, back_up};
use adsum_model::count;
use anyhow::{anyhow, ensure};

use crate::user_files;

#[derive(clap::Args)]
#[command(after_help = "It runs beside the aggregator, and needs no token. PostgreSQL is backed up with pg_dump.

Examples:
  adsum backup adsum-backup.db
  adsum backup --data-dir /var/lib/adsum /backups/adsum.db")]
pub(crate) struct Arguments {
    /// The file to write. One that exists is replaced once the copy is whole
    file: PathBuf,
    /// The aggregator's data folder [default: that of `adsum aggregator`, or else of `adsum up`]
    #[arg(long, env = "ADSUM_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

pub(crate) fn run(Arguments { file, data_dir }: Arguments) -> anyhow::Result<()> {
    // A store that was left in the data folder would pass for the one in use.
    ensure!(
        std::env::var_os("ADSUM_DATABASE_URL").is_none(),
        "ADSUM_DATABASE_URL is set, and PostgreSQL is backed up with pg_dump; unset it to copy a data folder's store"
    );
    let folder = match data_dir {
        Some(given) => given,
        None => {
            let usual = [user_files::data_dir("aggregator")?, user_files::data_dir("up")?];
            usual.iter().find(|folder| folder.is_dir()).unwrap_or(&usual[0]).clone()
        }
    };
    let Backup { locations, records, damaged_pages, bytes } = back_up(&folder, &file).map_err(|why| anyhow!(why))?;
    let held = format!("{} of {}", count(records, "record"), count(locations, "location"));
    let size = bytes.div_ceil(1_024);
    writeln!(std::io::stdout(), "Copied {held} from {} to {} ({size} KiB).", folder.display(), file.display())?;
    ensure!(
        damaged_pages == 0,
        "the store has {} of records, and so has the copy; check the disk. The copy can be restored, and collectors then send their records again",
        count(damaged_pages, "damaged page")
    );
    Ok(())
}
