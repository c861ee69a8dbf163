//! `adsum collector`, and the part of `adsum up` that is the same.

use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use adsum_collector::checks::{Hickory, IpNet, Network, TcpConnector};
use adsum_collector::cluster::{Kubeconfig, Kubernetes};
use adsum_collector::{ComparisonKey, DryRun, Registry, Settings};
use adsum_model::{LocationName, Text, count, encoding, first_few, names, parse_duration};
use anyhow::{Context, ensure};
use clap::builder::BoolishValueParser;

use super::{LogFlags, address, listen, open_files};
use crate::connection::EndpointFlags;
use crate::exit::Exit;
use crate::kinds::KindFlags;
use crate::output::{self, say};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The location to report for; it must be the token's
    #[arg(long, env = "ADSUM_LOCATION", value_name = "NAME", required_unless_present = "dry_run")]
    location: Option<LocationName>,
    /// Print each message that would leave the cluster as a line of JSON, send none, and stop
    #[arg(long, env = "ADSUM_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
    /// Serve /metrics and /healthz here, over plain HTTP and to anyone [default: no port]
    #[arg(long, env = "ADSUM_METRICS_LISTEN", value_name = "ADDR", value_parser = address)]
    metrics_listen: Option<SocketAddr>,
    #[command(flatten)]
    cluster_flags: ClusterFlags,
    #[command(flatten)]
    connection: EndpointFlags,
    #[command(flatten)]
    logging: LogFlags,
}

/// One cluster, and how it is watched.
#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterFlags {
    /// The kubeconfig context to use [default: the current one]
    #[arg(long, env = "ADSUM_CONTEXT", value_name = "NAME")]
    context: Option<String>,
    #[command(flatten)]
    watching: WatchFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct WatchFlags {
    /// The kubeconfig to use [default: KUBECONFIG, or ~/.kube/config]
    #[arg(long, env = "ADSUM_KUBECONFIG", value_name = "FILE")]
    pub(super) kubeconfig: Option<PathBuf>,
    /// Watch only this namespace; may be repeated [default: all]
    #[arg(short, long, env = "ADSUM_NAMESPACE", value_name = "NS", value_delimiter = ',', value_parser = names::namespace)]
    pub(super) namespace: Vec<Text>,
    #[command(flatten)]
    pub(super) kinds: KindFlags,
    /// The cluster's DNS suffix, for Service endpoints
    #[arg(long, env = "ADSUM_CLUSTER_DOMAIN", value_name = "DOMAIN", default_value = Settings::DEFAULT_CLUSTER_DOMAIN)]
    cluster_domain: Text,
    /// Check host names with this DNS server; may be repeated [default: the system's]
    #[arg(long, env = "ADSUM_DNS_SERVER", value_name = "IP[:PORT]", value_delimiter = ',', value_parser = dns_server)]
    dns_server: Vec<SocketAddr>,
    /// How long a route may wait for its address, DNS record and certificate
    #[arg(long, env = "ADSUM_ENDPOINT_WAIT", value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    endpoint_wait: Duration,
    /// Ask no DNS server, connect to no host, and let no route or host affect a state
    #[arg(long, env = "ADSUM_NO_ENDPOINT_CHECKS", value_parser = BoolishValueParser::new())]
    no_endpoint_checks: bool,
    /// Make the requests that workloads ask for with the annotation adsum/check
    #[arg(long, env = "ADSUM_ALLOW_CHECKS", value_parser = BoolishValueParser::new())]
    allow_checks: bool,
    /// Let checks connect to any host in this private or loopback network; may be repeated
    #[arg(long, env = "ADSUM_CHECK_NETWORK", value_name = "CIDR", value_delimiter = ',', value_parser = network)]
    check_network: Vec<IpNet>,
    /// Let termination messages and the output of exec probes leave the cluster; they may hold secrets
    #[arg(long, env = "ADSUM_PROGRAM_OUTPUT", value_parser = BoolishValueParser::new())]
    program_output: bool,
    /// A file with a key that all collectors have and the aggregator does not, by which hidden values can be compared
    #[arg(long, env = "ADSUM_COMPARISON_KEY_FILE", value_name = "FILE", value_parser = comparison_key)]
    comparison_key_file: Option<ComparisonKey>,
    /// Let operators run commands in the workloads' pods, and reach their ports
    #[arg(long, env = "ADSUM_ALLOW_EXEC", value_parser = BoolishValueParser::new())]
    allow_exec: bool,
    /// Let operators read the logs of the workloads' pods
    #[arg(long, env = "ADSUM_ALLOW_LOGS", value_parser = BoolishValueParser::new())]
    allow_logs: bool,
    /// How long a kubeconfig's credential plugin may take
    #[arg(long, env = "ADSUM_CREDENTIAL_TIMEOUT", value_name = "TIME", default_value = "15s", value_parser = parse_duration)]
    credential_timeout: Duration,
}

fn dns_server(text: &str) -> Result<SocketAddr, &'static str> {
    let on_the_usual_port = |_| text.parse::<IpAddr>().map(|ip| SocketAddr::new(ip, 53));
    text.parse().or_else(on_the_usual_port).map_err(|_| "write an address, such as 10.0.0.2 or 10.0.0.2:5353")
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let one_address = |_| text.trim().parse::<IpAddr>().map(IpNet::from);
    text.trim().parse().or_else(one_address).map_err(|_| "write a network, such as 10.20.0.0/16 or 127.0.0.1")
}

fn comparison_key(path: &str) -> Result<ComparisonKey, String> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    ComparisonKey::new(&encoding::decode(&bytes).unwrap_or_default()).map_err(|error| error.to_string())
}

impl WatchFlags {
    pub(super) fn settings(&self, location: LocationName) -> Settings {
        Settings {
            namespaces: self.namespace.clone(),
            cluster_domain: self.cluster_domain.clone(),
            endpoint_checks: !self.no_endpoint_checks,
            endpoint_wait: self.endpoint_wait,
            network: if self.no_endpoint_checks { Network::default() } else { self.network() },
            allow_checks: self.allow_checks,
            program_output: self.program_output,
            comparison_key: self.comparison_key_file.clone(),
            allow_exec: self.allow_exec,
            allow_logs: self.allow_logs,
            ..Settings::new(location)
        }
    }

    fn network(&self) -> Network {
        Network {
            resolver: Some(Arc::new(Hickory::new(&self.dns_server))),
            connector: Some(Arc::new(TcpConnector::default())),
            allowed: self.check_network.clone(),
        }
    }

    pub(super) fn cluster(&self, kubeconfig: &Kubeconfig, context: String) -> Kubernetes {
        Kubernetes::context(kubeconfig, context, self.credential_timeout)
    }
}

impl ClusterFlags {
    pub(crate) fn names_a_cluster(&self) -> bool {
        self.context.is_some() || self.watching.kubeconfig.is_some()
    }

    pub(crate) fn cluster(&self) -> anyhow::Result<Kubernetes> {
        let kubeconfig = Kubeconfig::find(self.watching.kubeconfig.as_deref())?;
        if kubeconfig.contexts().is_empty() {
            let in_cluster = Kubernetes::in_cluster().filter(|_| !self.names_a_cluster());
            return in_cluster.context("found no kubeconfig with a context; pass --kubeconfig, or run this in a pod");
        }
        Ok(self.watching.cluster(&kubeconfig, kubeconfig.choose(self.context.as_deref())?))
    }

    pub(crate) fn kinds(&self) -> anyhow::Result<Registry> {
        self.watching.kinds.registry()
    }

    /// A dry run or a check needs no location.
    pub(crate) fn settings(&self, location: Option<LocationName>) -> Settings {
        self.watching.settings(location.unwrap_or_else(|| "unnamed".parse().expect("that is a valid name")))
    }
}

async fn print_dry_run(settings: Settings, kinds: &Registry, cluster: Kubernetes) -> anyhow::Result<()> {
    let show = |message: &str| writeln!(std::io::stdout(), "{}", output::escaped(message));
    let logs = settings.allow_logs;
    let exec = settings.allow_exec;
    let DryRun { workloads, obstacles } = adsum_collector::dry_run(&settings, kinds, Arc::new(cluster), show).await?;
    ensure!(obstacles.is_empty(), "more would leave than this shows: {}", first_few(obstacles));
    let on_request = [(true, "lists of replicas"), (logs, "pods' logs"), (exec, "whatever a command or a port gives")];
    output::note(format!(
        "Nothing was sent. These lines, on {}, are what a collector sends as it starts. It then sends each change in the \
         same form, and on request {}.",
        count(workloads as u32, "workload"),
        first_few(on_request.into_iter().filter_map(|(is_on, what)| is_on.then_some(what)))
    ));
    Ok(())
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { location, dry_run, metrics_listen, cluster_flags, connection, logging } = arguments;
    ensure!(dry_run || location.is_some(), Exit::usage("no location was given; pass --location"));
    logging.start();
    let kinds = cluster_flags.kinds()?;
    let cluster = cluster_flags.cluster()?;
    let settings = cluster_flags.settings(location);
    open_files::raise_for_watches(&kinds, &settings.namespaces, 1)?;
    if dry_run {
        return print_dry_run(settings, &kinds, cluster).await;
    }
    let aggregator = connection.for_collector()?;
    let metrics = metrics_listen.map(|address| listen(address, "--metrics-listen")).transpose()?;
    if let Some(listener) = &metrics {
        say(format!("Serving metrics on http://{}/metrics", listener.local_addr()?));
    }
    let settings = Settings { metrics: metrics.map(Arc::new), ..settings };
    tokio::select! {
        () = adsum_collector::run(settings, kinds, Arc::new(cluster), aggregator) => Ok(()),
        interrupted = crate::signals::interrupted() => Ok(interrupted?),
    }
}
