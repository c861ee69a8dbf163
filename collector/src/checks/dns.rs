//! Whether a host name has an address.

use std::fmt::Debug;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use adsum_model::{Dns, Text};
use futures::future::BoxFuture;
use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::{Name, RecordType};

use super::scheduler::{Check, Outcome, Policy};
use crate::watch::ClusterCache;

/// Something that finds the addresses of a host name.
pub trait Resolver: Debug + Send + Sync {
    /// At least one address, or else [`Dns::Missing`] or [`Dns::NoAnswer`], under a deadline of its own.
    fn look_up<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<Vec<IpAddr>, Dns>>;
}

pub(super) struct DnsCheck(pub(super) Arc<dyn Resolver>);

impl Check for DnsCheck {
    type Target = Text;
    type Answer = Dns;
    const POLICY: Policy = Policy {
        confirmations: 1,
        steady_after: 1,
        intervals: 4,
        retry_delay: Duration::from_secs(5),
        spacing: Duration::from_millis(200),
    };

    async fn run(&self, host: &Text, _: &ClusterCache) -> (Outcome, Dns) {
        match self.0.look_up(host).await {
            Ok(_) => (Outcome::Passed, Dns::Resolves),
            Err(Dns::NoAnswer) => (Outcome::Inconclusive, Dns::NoAnswer),
            Err(answer) => (Outcome::Failed, answer),
        }
    }
}

const TIMEOUT: Duration = Duration::from_secs(2);
/// Covers one lookup, with all of its servers and attempts.
const DEADLINE: Duration = Duration::from_secs(8);

/// Asks DNS servers, and keeps no answer: a "no such name" of our own keeping would outlast the real one.
#[derive(Debug)]
pub struct Hickory(Option<TokioResolver>);

impl Hickory {
    /// Asks these servers, or with none the system's. If the system names none, every lookup gets no answer.
    pub fn new(servers: &[SocketAddr]) -> Self {
        let server = |address: &SocketAddr| {
            let mut server = NameServerConfig::udp_and_tcp(address.ip());
            server.connections.iter_mut().for_each(|connection| connection.port = address.port());
            server
        };
        let given = ResolverConfig::from_name_servers(servers.iter().map(server).collect());
        let builder = match servers {
            [] => TokioResolver::builder_tokio(),
            _ => Ok(TokioResolver::builder_with_config(given, TokioRuntimeProvider::default())),
        };
        let built = builder.and_then(|mut builder| {
            let options = builder.options_mut();
            options.timeout = TIMEOUT;
            options.cache_size = 0;
            options.positive_max_ttl = Some(Duration::ZERO);
            options.negative_max_ttl = Some(Duration::ZERO);
            if !servers.is_empty() {
                options.use_hosts_file = ResolveHosts::Never;
            }
            builder.build()
        });
        Self(built.inspect_err(|error| tracing::warn!("cannot check host names: {error}; pass --dns-server")).ok())
    }

    async fn ask(&self, name: Name, kind: RecordType) -> Result<Vec<IpAddr>, Dns> {
        let resolver = self.0.as_ref().ok_or(Dns::NoAnswer)?;
        match tokio::time::timeout(DEADLINE, resolver.lookup(name, kind)).await {
            Ok(Ok(found)) => {
                let addresses = Vec::from_iter(found.answers().iter().filter_map(|record| record.data.ip_addr()));
                // An alias that leads nowhere is no address.
                Some(addresses).filter(|it| !it.is_empty()).ok_or(Dns::Missing)
            }
            Ok(Err(error)) if error.is_no_records_found() => Err(Dns::Missing),
            _ => Err(Dns::NoAnswer),
        }
    }
}

impl Resolver for Hickory {
    fn look_up<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<Vec<IpAddr>, Dns>> {
        Box::pin(async move {
            // With the dot, no search domain is tried. A wildcard under one would make any name resolve.
            let name = Name::from_ascii(format!("{host}.")).map_err(|_| Dns::Missing)?;
            // The two are asked apart, since the library's own pairing gives only one of their errors.
            match self.ask(name.clone(), RecordType::A).await {
                Err(Dns::Missing) => self.ask(name, RecordType::AAAA).await,
                answer => answer,
            }
        })
    }
}
