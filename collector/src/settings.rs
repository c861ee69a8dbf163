//! A collector's configuration.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::{LocationName, Text};
use tokio::net::TcpListener;

use crate::checks::Network;
use crate::comparison_key::ComparisonKey;

/// How a collector watches and reports.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The location that it reports for.
    pub location: LocationName,
    /// The namespaces that it watches; all if empty.
    pub namespaces: Vec<Text>,
    /// The cluster's DNS suffix, for Service endpoints.
    pub cluster_domain: Text,
    /// Whether routes and host names count towards a workload's state.
    pub endpoint_checks: bool,
    /// How long a route may wait for its address, DNS record and certificate, unless the workload's deadline is shorter.
    pub endpoint_wait: Duration,
    /// How hosts are checked.
    pub network: Network,
    /// Whether the requests that `adsum/check` describes are made.
    pub allow_checks: bool,
    /// Whether termination messages and the output of exec probes may leave the cluster.
    pub program_output: bool,
    /// Without it, nothing leaves the cluster by which a hidden value could be compared with another cluster's.
    pub comparison_key: Option<ComparisonKey>,
    /// Whether commands may be run in pods, and their ports reached.
    pub allow_exec: bool,
    /// Whether pods' logs may leave the cluster.
    pub allow_logs: bool,
    /// The cluster is a recording.
    pub sample: bool,
    /// Where it serves its metrics. Without this it listens on no port.
    pub metrics: Option<Arc<TcpListener>>,
}

impl Settings {
    /// The usual DNS suffix.
    pub const DEFAULT_CLUSTER_DOMAIN: &str = "cluster.local";

    /// For all namespaces of a real cluster.
    pub fn new(location: LocationName) -> Self {
        Self {
            location,
            namespaces: Vec::new(),
            cluster_domain: Self::DEFAULT_CLUSTER_DOMAIN.into(),
            endpoint_checks: true,
            endpoint_wait: Duration::from_secs(300),
            network: Network::default(),
            allow_checks: false,
            program_output: false,
            comparison_key: None,
            allow_exec: false,
            allow_logs: false,
            sample: false,
            metrics: None,
        }
    }
}
