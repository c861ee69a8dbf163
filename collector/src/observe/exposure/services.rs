//! A workload's Services, and the load balancers in front of them.

use std::time::Duration;

use adsum_model::{AddressNeed, Problem, Reason, Text, Timestamp, scrub};

use super::candidate::{Access, EndpointCandidate};
use super::urls;
use crate::checks::Destination;
use crate::context::WorkloadContext;
use crate::objects::{EndpointSlice, EventCause, Object, PathMatch, PortName, Service, ServicePort};

/// How long Kubernetes may take to put a ready pod in its Service's slices.
const SLICE_UPDATE_TIMEOUT: Duration = Duration::from_secs(30);

/// A Service that leads to the workload.
pub(super) struct BackingService<'a> {
    pub(super) ctx: &'a WorkloadContext<'a>,
    pub(super) object: &'a Object,
    pub(super) service: &'a Service,
    /// The ports that lead to this workload, and not only to others that its selector takes.
    pub(super) ports: Vec<&'a ServicePort>,
    /// Its slices in which one of the workload's pods is ready; absent if slices cannot be seen.
    pub(super) ready_slices: Option<Vec<&'a EndpointSlice>>,
    /// The selector matches the wanted version's pods, and they have no container that the template lacks.
    pub(super) pods_match_template: bool,
    /// Since when the Service's slices should have listed a ready pod.
    pub(super) listable_since: Option<Timestamp>,
}

/// Why a Service or an Ingress has no load balancer, from the newest Event that says so.
pub(super) fn load_balancer_failure(ctx: &WorkloadContext<'_>, object: &Object) -> Option<Text> {
    let mut events = ctx.index.events_for(&object.resource, &object.meta);
    events.find_map(|it| if let EventCause::LoadBalancer(why) = &it.cause { Some(why.clone()) } else { None })
}

impl BackingService<'_> {
    fn main_port(&self) -> Option<&ServicePort> {
        self.ports.iter().copied().min_by_key(|port| !urls::scheme(port).starts_with("http"))
    }

    pub(super) fn candidate(&self, via: String, url: Option<Text>, port: Option<&ServicePort>) -> EndpointCandidate {
        let slices = self.ready_slices.as_ref();
        let has_port = |slice: &&EndpointSlice| port.is_none_or(|port| slice.ports.contains(&port.name));
        let routed = slices.map(|slices| slices.iter().any(has_port));
        // Kubernetes leaves a port out of a slice when the pods have none of the name that it targets.
        let left_out = routed == Some(false) && slices.is_some_and(|slices| !slices.is_empty());
        let fault = port.and_then(|ServicePort { port, target_port, .. }| {
            let Some(PortName::Name(target)) = target_port else { return None };
            let lacking =
                if self.pods_match_template { !self.ctx.template.port_names.contains(target) } else { left_out };
            let service = &self.object.meta.name;
            let message =
                format!("port {port} of service {service} targets port {}, which the pods lack", scrub(target));
            lacking.then(|| Problem::new(Reason::PORT_MISSING, message, true))
        });
        let unlisted = self.listable_since.filter(|_| slices.is_some_and(Vec::is_empty)).map(|since| {
            let message = format!("service {} lists none of the ready replicas", self.object.meta.name);
            Problem::new(Reason::NO_ENDPOINTS, message, self.ctx.has_passed(since + SLICE_UPDATE_TIMEOUT))
        });
        let access = Access {
            service: Some(self.object.object_ref()),
            paths: [PathMatch::default()].into(),
            ..Access::default()
        };
        EndpointCandidate {
            via: via.into(),
            url,
            routed,
            fault: fault.or(unlisted),
            access,
            ..EndpointCandidate::default()
        }
    }

    /// A Service leads only to its pods if it has a selector. Otherwise whoever writes its slices says where it leads.
    pub(super) fn if_own(&self, destination: Option<Destination>) -> Option<Destination> {
        destination.filter(|_| self.service.has_selector() && !self.service.is_alias())
    }

    pub(super) fn internal(&self) -> EndpointCandidate {
        let own = &self.object.meta;
        let port = self.main_port();
        let host = format!("{}.{}.svc.{}", own.name, own.namespace, self.ctx.snapshot.settings.cluster_domain);
        let url = match port {
            Some(port) => format!("{}://{host}:{}", urls::scheme(port), port.port),
            None => format!("tcp://{host}"),
        };
        // A Service may select pods that serve only some of its ports, so alone it is no definite fault.
        let mut candidate = self.candidate(format!("service {}", own.name), Some(url.into()), port);
        candidate.access.destination = self.if_own(self.service.cluster_ip.parse().ok().map(Destination::Service));
        EndpointCandidate { internal: true, fault: None, ..candidate }
    }

    pub(super) fn load_balancer(&self) -> Option<EndpointCandidate> {
        let balancer = self.service.balancer.as_ref()?;
        let port = self.main_port();
        let name = &self.object.meta.name;
        let host = balancer.host.as_ref().or(balancer.address.as_ref()).filter(|host| !host.is_empty());
        let url = host.map(|host| urls::join(port.map_or("tcp", urls::scheme), host, port.map(|it| it.port), ""));
        let mut candidate = self.candidate(format!("service {name}"), url.or(self.internal().url), port);
        let assigned = balancer.address.clone().filter(|address| balancer.is_assigned && !address.is_empty());
        candidate.access.destination = self.if_own(assigned.map(Destination::Route));
        candidate.access.is_named = balancer.host.is_some();
        if balancer.address.is_none() {
            let why = balancer.refusal.clone().or_else(|| load_balancer_failure(self.ctx, self.object));
            candidate.await_address("has no address", why, AddressNeed::Expected);
        }
        Some(EndpointCandidate { since: self.service.changed, created: self.object.meta.created, ..candidate })
    }
}
