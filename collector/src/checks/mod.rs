//! Evidence that takes IO, gathered beside the watches.
//!
//! No observation waits for a check. It uses the last [`Answers`], and returns [`CheckRequests`] for what it wants
//! checked. When an answer changes, the workloads that asked for it are observed again.

mod dns;
mod scheduler;

use std::sync::Arc;

use adsum_model::{Dns, Text, WorkloadKey};

use self::dns::DnsCheck;
pub use self::dns::{Hickory, Resolver};
use self::scheduler::Scheduler;
use crate::watch::ClusterCache;

/// What one observation wants checked.
#[derive(Default)]
pub(crate) struct CheckRequests {
    pub(crate) dns: Vec<Text>,
}

/// Each kind of check, unless it is turned off.
#[derive(Default)]
pub(crate) struct Checks {
    dns: Option<Scheduler<DnsCheck>>,
}

impl Checks {
    pub(crate) fn new(resolver: Option<Arc<dyn Resolver>>) -> Self {
        Self { dns: resolver.map(DnsCheck).map(Scheduler::new) }
    }

    pub(crate) fn answers(&self) -> Answers<'_> {
        Answers(self)
    }

    /// Replaces what is checked for a workload. Hold the cache's lock from the observation until this returns.
    pub(crate) fn request(&self, key: &WorkloadKey, requests: CheckRequests) {
        if let Some(dns) = &self.dns {
            dns.set_targets(key, requests.dns);
        }
    }

    pub(crate) async fn run(&self, cache: &ClusterCache) {
        if let Some(dns) = &self.dns {
            dns.run(cache).await;
        }
    }
}

/// Read-only access to what the checks last found.
#[derive(Clone, Copy)]
pub(crate) struct Answers<'a>(&'a Checks);

impl Answers<'_> {
    pub(crate) fn dns(self, host: &Text) -> Dns {
        self.0.dns.as_ref().map_or(Dns::Unchecked, |dns| dns.answer(host).unwrap_or(Dns::Pending))
    }
}
