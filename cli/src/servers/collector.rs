//! `adsum collector`, and the part of `adsum up` that is the same.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use adsum_collector::Settings;
use adsum_collector::cluster::{Kubeconfig, Kubernetes};
use adsum_model::Text;
use adsum_model::names::{self, LocationName};
use anyhow::Context;

use super::{Logging, duration};
use crate::client::Connection;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The location to report for; it must be the token's
    #[arg(long, env = "ADSUM_LOCATION", value_name = "NAME")]
    location: LocationName,
    /// The kubeconfig context to use [default: the current one]
    #[arg(long, env = "ADSUM_CONTEXT", value_name = "NAME")]
    context: Option<String>,
    #[command(flatten)]
    watching: Watching,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    logging: Logging,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct Watching {
    /// The kubeconfig to use [default: KUBECONFIG, or ~/.kube/config]
    #[arg(long, env = "ADSUM_KUBECONFIG", value_name = "FILE")]
    pub(super) kubeconfig: Option<PathBuf>,
    /// Watch only this namespace; may be repeated [default: all]
    #[arg(short, long, env = "ADSUM_NAMESPACE", value_name = "NS", value_delimiter = ',', value_parser = names::namespace)]
    namespace: Vec<Text>,
    /// The cluster's DNS suffix, for Service endpoints
    #[arg(long, env = "ADSUM_CLUSTER_DOMAIN", value_name = "DOMAIN", default_value = Settings::DEFAULT_CLUSTER_DOMAIN)]
    cluster_domain: Text,
    /// How long a kubeconfig's credential plugin may take
    #[arg(long, env = "ADSUM_CREDENTIAL_TIMEOUT", value_name = "TIME", default_value = "15s", value_parser = duration)]
    credential_timeout: Duration,
}

impl Watching {
    pub(super) fn settings(&self, location: LocationName) -> Settings {
        Settings {
            namespaces: self.namespace.clone(),
            cluster_domain: self.cluster_domain.clone(),
            ..Settings::new(location)
        }
    }

    pub(super) fn cluster(&self, kubeconfig: &Kubeconfig, context: String) -> Kubernetes {
        Kubernetes::context(kubeconfig, context, self.credential_timeout)
    }
}

pub(crate) async fn run(
    Arguments { location, context, watching, connection, logging }: Arguments,
) -> anyhow::Result<()> {
    logging.start();
    let kubeconfig = Kubeconfig::find(watching.kubeconfig.as_deref())?;
    let cluster = if kubeconfig.contexts().is_empty() {
        let in_cluster = Kubernetes::in_cluster().filter(|_| watching.kubeconfig.is_none() && context.is_none());
        in_cluster.context("found no kubeconfig with a context; pass --kubeconfig, or run this in a pod")?
    } else {
        watching.cluster(&kubeconfig, kubeconfig.choose(context.as_deref())?)
    };
    let aggregator = connection.for_collector()?;
    tokio::select! {
        () = adsum_collector::run(watching.settings(location), Arc::new(cluster), aggregator) => Ok(()),
        interrupted = crate::interrupted() => Ok(interrupted?),
    }
}
