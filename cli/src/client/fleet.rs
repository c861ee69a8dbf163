//! `adsum fleet`: making a fleet file, and checking one.

use std::path::PathBuf;

use adsum_aggregator::FleetFile;
use adsum_model::api::FleetExport;

use crate::connection::Connection;
use crate::output;

#[derive(clap::Subcommand)]
#[command(after_help = "Examples:
  adsum fleet export > fleet.yaml
  adsum fleet check fleet.yaml
  adsum aggregator --fleet-file fleet.yaml
  adsum fleet release")]
pub(crate) enum Action {
    /// Print the roster, its collectors' token hashes and the environments as a fleet file
    Export(Connection),
    /// Go back to managing the fleet by hand, with its tokens kept. First start the aggregator without --fleet-file
    Release(Connection),
    /// Check a fleet file, with no aggregator
    Check {
        /// The file
        file: PathBuf,
    },
}

pub(crate) async fn run(action: Action) -> anyhow::Result<()> {
    let text = match action {
        Action::Export(connection) => connection.for_client()?.get::<FleetExport>("/v1/exports/fleet", &()).await?.yaml,
        Action::Release(connection) => {
            connection.for_client()?.post::<FleetExport>("/v1/fleet/release", &()).await?;
            "The fleet is now managed by hand, and no workload is expected.\n".to_owned()
        }
        Action::Check { file } => format!("{} declares {}.\n", file.display(), FleetFile::read(&file)?.summary()),
    };
    output::write_answer(&text)
}
