//! Evidence that takes IO, gathered beside the watches.
//!
//! No observation waits for a check. It uses the last [`Answers`], and returns [`CheckRequests`] for what it wants
//! checked. When an answer changes, the workloads that asked for it are observed again.

mod connector;
mod dns;
mod guard;
mod handshake;
mod queue;
mod recorded;
mod request;
mod results;
mod scheduler;

use std::sync::Arc;

use adsum_model::{Dns, Text, WorkloadKey};
use futures::future::OptionFuture;
pub use ipnet::IpNet;

pub use self::connector::{ConnectError, Connector, ResponseHead, TcpConnector};
use self::dns::DnsCheck;
pub use self::dns::{Hickory, Resolver};
use self::guard::Guard;
use self::handshake::HandshakeCheck;
pub(crate) use self::handshake::{Handshake, ServedCertificate, TlsHost};
use self::request::RequestCheck;
pub(crate) use self::request::{CheckAnnotation, Destination, Failure, PlannedRequest, Reply, port};
use self::scheduler::Scheduler;
use crate::watch::ClusterCache;

/// What checks reach the network through.
#[derive(Clone, Debug, Default)]
pub struct Network {
    /// Without it, nothing is checked.
    pub resolver: Option<Arc<dyn Resolver>>,
    /// Without it, only names are.
    pub connector: Option<Arc<dyn Connector>>,
    /// Private and loopback addresses that any host may lead to.
    pub allowed: Vec<IpNet>,
}

/// What one observation wants checked.
#[derive(Default)]
pub(crate) struct CheckRequests {
    pub(crate) dns: Vec<Text>,
    pub(crate) handshakes: Vec<TlsHost>,
    pub(crate) requests: Vec<PlannedRequest>,
}

/// Each kind of check, unless it is turned off.
#[derive(Default)]
pub(crate) struct Checks {
    dns: Option<Scheduler<DnsCheck>>,
    connecting: Option<(Scheduler<HandshakeCheck>, Scheduler<RequestCheck>)>,
}

impl Checks {
    pub(crate) fn new(network: &Network) -> Self {
        let Network { resolver, connector, allowed } = network.clone();
        let connecting = resolver.clone().zip(connector).map(|(resolver, connector)| {
            let handshake = HandshakeCheck(Arc::new(Guard { resolver, allowed }), connector);
            (Scheduler::new(handshake.clone()), Scheduler::new(RequestCheck(handshake)))
        });
        Self { dns: resolver.map(DnsCheck).map(Scheduler::new), connecting }
    }

    pub(crate) fn answers(&self) -> Answers<'_> {
        Answers(self)
    }

    /// Replaces what is checked for a workload. Hold the cache's lock from the observation until this returns.
    pub(crate) fn request(&self, key: &WorkloadKey, wanted: CheckRequests) {
        if let Some(dns) = &self.dns {
            dns.set_targets(key, wanted.dns);
        }
        if let Some((handshakes, requests)) = &self.connecting {
            handshakes.set_targets(key, wanted.handshakes);
            requests.set_targets(key, wanted.requests);
        }
    }

    pub(crate) async fn run(&self, cache: &ClusterCache) {
        let dns = OptionFuture::from(self.dns.as_ref().map(|dns| dns.run(cache)));
        let connecting =
            self.connecting.as_ref().map(|(one, other)| futures::future::join(one.run(cache), other.run(cache)));
        tokio::join!(dns, OptionFuture::from(connecting));
    }
}

/// Read-only access to what the checks last found.
#[derive(Clone, Copy)]
pub(crate) struct Answers<'a>(&'a Checks);

impl Answers<'_> {
    pub(crate) fn dns(self, host: &Text) -> Dns {
        self.0.dns.as_ref().map_or(Dns::Unchecked, |dns| dns.answer(host).unwrap_or(Dns::Pending))
    }

    /// Whether handshakes and requests are made at all.
    pub(crate) fn connects(self) -> bool {
        self.0.connecting.is_some()
    }

    pub(crate) fn handshake(self, host: &TlsHost) -> Option<Handshake> {
        self.0.connecting.as_ref()?.0.answer(host)
    }

    pub(crate) fn reply(self, request: &PlannedRequest) -> Option<Reply> {
        self.0.connecting.as_ref()?.1.answer(request)
    }

    pub(crate) fn is_provisional(self, request: &PlannedRequest) -> bool {
        self.0.connecting.as_ref().is_some_and(|(_, requests)| requests.is_provisional(request))
    }
}
