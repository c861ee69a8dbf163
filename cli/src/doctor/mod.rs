//! `adsum doctor`: each step on the way to an aggregator, and to a collector's cluster, tried by itself.

mod aggregator;
mod cluster;
mod findings;

use adsum_model::{LocationName, Role};

use self::findings::{Findings, Step};
use crate::connection::Connection;
use crate::output::{self, Format};
use crate::servers::collector::ClusterFlags;

#[derive(clap::Args)]
#[command(after_help = "It reads the variables of `adsum collector`, so in a collector's pod it needs no flag.

Examples:
  adsum doctor
  adsum doctor --location eu-1 --endpoint https://adsum.example.com --token-file eu-1.token
  kubectl -n adsum exec deploy/adsum-collector -- adsum doctor")]
pub(crate) struct Arguments {
    /// Check as this location's collector: that the token is its own, and its rights in the cluster
    #[arg(long, env = "ADSUM_LOCATION", value_name = "NAME")]
    location: Option<LocationName>,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    cluster_flags: ClusterFlags,
    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { location, output: format, cluster_flags, connection } = arguments;
    let mut findings = Findings::default();
    let token = aggregator::examine(connection, location.as_ref(), &mut findings).await;
    let of_token = token.filter(|it| it.grant.role == Role::Collector).and_then(|mut it| it.grant.locations.pop());
    match location.or(of_token) {
        None if !cluster_flags.names_a_cluster() => {
            findings.skip(Step::Cluster, "only a collector needs one; to check it, pass --location");
            findings.skip(Step::Rbac, "only a collector needs it");
        }
        location => cluster::examine(&cluster_flags, location, &mut findings).await,
    }
    let findings = findings.completed();
    output::print_list(format, &findings, || findings::table(&findings))?;
    Ok(findings::verdict(&findings)?)
}
