//! One URL that leads to a workload, and how it ranks among the others.

use std::time::Duration;

use adsum_model::{AddressNeed, Problem, Reason, Text, Timestamp};
use http::Uri;

use super::urls;
use crate::checks::{Destination, TlsHost, port};
use crate::context::WorkloadContext;
use crate::kinds::OwnRoute;
use crate::objects::{ObjectRef, PathMatch};
use crate::settings::Settings;

/// What the checks need to know of a route.
#[derive(Clone, Default)]
pub(super) struct Access {
    /// Its URL has a host that someone chose, and not just its address.
    pub(super) is_named: bool,
    /// If it has no host but a wildcard, and has TLS: that, and its port.
    pub(super) wildcard: Option<TlsHost>,
    pub(super) is_port_unknown: bool,
    pub(super) is_certified_elsewhere: bool,
    /// The Secrets that may hold its certificate.
    pub(super) secrets: Vec<ObjectRef>,
    /// Absent if no request may be made through it.
    pub(super) destination: Option<Destination>,
    pub(super) paths: Box<[PathMatch]>,
    pub(super) service: Option<ObjectRef>,
    /// That Service also leads to another workload's replicas.
    pub(super) is_shared: bool,
}

#[derive(Clone, Default)]
pub(super) struct EndpointCandidate {
    /// Such as `ingress web`.
    pub(super) via: Text,
    pub(super) url: Option<Text>,
    pub(super) routed: Option<bool>,
    pub(super) fault: Option<Problem>,
    /// A fault of a part of it, while the rest works.
    pub(super) partial_fault: Option<Problem>,
    /// When the waits for an address and a DNS record began.
    pub(super) since: Option<Timestamp>,
    /// When its route or load balancer was made.
    pub(super) created: Option<Timestamp>,
    /// Whether it is a fault to have no address when the wait ends.
    pub(super) address_need: AddressNeed,
    pub(super) has_gateway: bool,
    /// The Gateway that it names, in a cluster that has none at all.
    pub(super) absent_gateway: Option<Text>,
    /// A doubt about the route, for the record's notes.
    pub(super) note: Option<Text>,
    /// Reachable only inside the cluster.
    pub(super) internal: bool,
    /// Goes through another Service than the one that the workload's spec names, such as a preview's.
    pub(super) secondary: bool,
    /// Lower for a Service that has an address, and for one that bears the workload's name.
    pub(super) service_rank: (bool, bool),
    pub(super) access: Access,
}

impl EndpointCandidate {
    pub(super) fn of_controller(OwnRoute { url, routed, fault }: OwnRoute) -> Self {
        let url = url.and_then(|url| urls::checked(&url));
        // Knative hands out names under example.com until it is given a domain, and those have no TLS.
        let is_named = url.as_ref().is_some_and(|url| url.starts_with("https:"));
        let access = Access { is_named, ..Access::default() };
        Self { via: "its own route".into(), url, routed, fault, access, ..Self::default() }
    }

    pub(super) fn uri(&self) -> Option<Uri> {
        self.url.as_ref()?.parse().ok()
    }

    /// The host that it is checked under, which may be a wildcard.
    pub(super) fn named_host(&self) -> Option<Text> {
        self.access.wildcard.as_ref().map(|it| it.host.clone()).or_else(|| self.host().filter(|_| self.access.is_named))
    }

    /// Nothing if it has no TLS.
    pub(super) fn tls_port(&self) -> Option<u16> {
        self.access
            .wildcard
            .as_ref()
            .map(|it| it.port)
            .or_else(|| Some(port(&self.uri().filter(|_| self.is_secure())?)))
    }

    fn is_secure(&self) -> bool {
        self.url.as_ref().is_some_and(|url| url.starts_with("https:"))
    }

    pub(super) fn awaits_address(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.reason == Reason::AWAITING_ADDRESS)
    }

    pub(super) fn host(&self) -> Option<Text> {
        urls::host(self.url.as_ref()?)
    }

    /// Notes that it has no address, unless worse is known. A controller that says `why` leaves no doubt that it needs one.
    pub(super) fn await_address(&mut self, what: &str, why: Option<Text>, need: AddressNeed) {
        if !self.is_broken() {
            self.address_need = if why.is_some() { AddressNeed::Required } else { need };
            let why = why.map(|why| format!(": {why}")).unwrap_or_default();
            self.fault = Some(Problem::new(Reason::AWAITING_ADDRESS, format!("{} {what}{why}", self.via), false));
        }
    }

    /// Notes that no controller has ever taken it. Once the wait has ended, a host that resolves does not outweigh that.
    pub(super) fn await_controller(&mut self, ctx: &WorkloadContext<'_>, what: &str) {
        self.await_address(what, None, AddressNeed::Required);
        let is_overdue = self.is_overdue(ctx);
        self.fault.iter_mut().for_each(|fault| fault.definite |= is_overdue);
    }

    /// Whether it needs an address, and has had none for the whole wait.
    pub(super) fn is_overdue(&self, ctx: &WorkloadContext<'_>) -> bool {
        self.address_need != AddressNeed::Optional
            && self.since.is_some_and(|since| ctx.has_passed(since + endpoint_wait(ctx)))
    }

    /// A fault that is definite, or that has outlasted the wait.
    pub(super) fn lasting_fault(&self, ctx: &WorkloadContext<'_>) -> Option<Problem> {
        let fault = self.fault.as_ref().filter(|fault| fault.definite || self.is_overdue(ctx));
        fault.or(self.partial_fault.as_ref()).map(|fault| Problem { definite: true, ..fault.clone() })
    }

    pub(super) fn is_broken(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.definite)
    }

    /// The order among candidates that are otherwise alike. It is total, so the same objects always give the same URL.
    pub(super) fn rank(&self, settings: &Settings) -> impl Ord + use<> {
        let url = self.url.clone().unwrap_or_default();
        let named = self.host().is_some_and(|host| urls::is_public_name(&host, settings));
        let depth = url.matches('/').count();
        let order = (self.service_rank, !self.is_secure(), depth, self.via.clone());
        (!named, self.fault.is_some(), url.is_empty(), order, url)
    }
}

/// How long a route may take to get its address, and its host to resolve.
pub(super) fn endpoint_wait(ctx: &WorkloadContext<'_>) -> Duration {
    ctx.snapshot.settings.endpoint_wait.min(ctx.workload.deadline)
}
