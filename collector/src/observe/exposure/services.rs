//! A workload's Services, and the load balancers in front of them.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::{AddressNeed, Problem};
use adsum_model::reason::Reason;
use adsum_model::text::scrub;
use adsum_model::time::Timestamp;

use super::candidate::EndpointCandidate;
use super::{routes, urls};
use crate::kinds::{VersionSet, WorkloadContext};
use crate::objects::resource::{ENDPOINT_SLICES, NODES, PODS, SERVICES};
use crate::objects::{
    Body, EndpointSlice, EventCause, Object, ObjectRef, PortName, SelectorMatch, Service, ServicePort,
};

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
    ready_slices: Option<Vec<&'a EndpointSlice>>,
    /// Its selector takes the wanted version's pods, and they have no container that the template lacks.
    pods_match_template: bool,
    /// Since when a pod that its selector takes has been fit for its slices.
    listable_since: Option<Timestamp>,
}

pub(super) fn all<'a>(ctx: &'a WorkloadContext<'a>, versions: &VersionSet<'_>, serves: bool) -> Vec<EndpointCandidate> {
    let namespace = &ctx.object.meta.namespace;
    let pods: HashSet<&Text> = versions.all().flat_map(|it| &it.pods).map(|(meta, _)| &meta.name).collect();
    let wanted = || versions.wanted.active().map(|(_, pod)| pod);
    let uninjected =
        wanted().next().is_some() && wanted().all(|pod| pod.containers.len() == ctx.template.containers.len());
    let has_node = |pod| ctx.node_of(pod).is_some() || !ctx.snapshot.sees(&NODES, namespace);
    let listable = versions.wanted.active().filter(|(meta, pod)| ctx.serves(meta, pod) && pod.has_ip && has_node(pod));
    let listable_since = listable.filter_map(|(_, pod)| pod.readiness_changed).min();
    let mut candidates = Vec::new();
    let by_label = Service::selector_refs(namespace, ctx.template).flat_map(|label| ctx.index.referring_to(&label));
    let by_name = ctx.workload.service.as_ref().and_then(|name| ctx.index.get(&SERVICES, namespace, name));
    let services: BTreeMap<&Text, &Object> =
        by_label.chain(by_name).map(|object| (&object.meta.name, object)).collect();
    for object in services.into_values() {
        let Body::Service(service) = &object.body else { continue };
        let named = ctx.workload.service.as_ref() == Some(&object.meta.name);
        let by_selector = service.selects(ctx.template);
        let selection = if named { SelectorMatch::Yes } else { by_selector };
        if selection == SelectorMatch::No {
            continue;
        }
        let object_ref = object.object_ref();
        let slices = || slices_of(ctx, &object_ref);
        if selection == SelectorMatch::Maybe && !slices().flat_map(|it| &it.pods).any(|(pod, _)| pods.contains(pod)) {
            continue;
        }
        let ports =
            Vec::from_iter(service.ports.iter().filter(|port| !serves_another_workload(ctx, object, port, &pods)));
        if ports.is_empty() && !service.ports.is_empty() {
            continue;
        }
        let has_ready_pod = |slice: &&EndpointSlice| slice.pods.iter().any(|(pod, ready)| *ready && pods.contains(pod));
        let seen = ctx.snapshot.sees(&ENDPOINT_SLICES, namespace) && !versions.counts_only;
        let pods_match_template = uninjected && selection == SelectorMatch::Yes;
        let listable_since = listable_since.filter(|_| by_selector == SelectorMatch::Yes);
        let listable_since = listable_since.and(listable_since.max(service.changed));
        let backing = BackingService {
            ctx,
            object,
            service,
            ports,
            pods_match_template,
            listable_since,
            ready_slices: seen.then(|| slices().filter(has_ready_pod).collect()),
        };

        let first = candidates.len();
        candidates.push(backing.internal());
        candidates.extend(backing.load_balancer());
        candidates.extend(routes::to(&backing));
        for candidate in &mut candidates[first..] {
            candidate.secondary = ctx.workload.service.is_some() && !named;
            candidate.service_rank = (service.is_headless(), object.meta.name != ctx.object.meta.name);
        }
    }
    // Without a template, nothing says which Services select it.
    if serves && candidates.iter().all(|candidate| candidate.internal) && !ctx.template.containers.is_empty() {
        candidates.extend(routes::broken_route(ctx, !pods.is_empty(), !candidates.is_empty()));
    }
    candidates
}

/// Kubernetes sends no request to a pod that lacks the port which a Service targets by name. That is no fault where
/// another workload has the port, as when a worker shares the labels of a web server.
fn serves_another_workload(
    ctx: &WorkloadContext<'_>,
    object: &Object,
    port: &ServicePort,
    pods: &HashSet<&Text>,
) -> bool {
    let (Body::Service(service), Some(PortName::Name(target))) = (&object.body, &port.target_port) else {
        return false;
    };
    if ctx.template.port_names.contains(target) || ctx.workload.service.as_ref() == Some(&object.meta.name) {
        return false;
    }
    let object_ref = object.object_ref();
    let listed = || slices_of(ctx, &object_ref).filter(|it| it.ports.contains(&port.name)).flat_map(|it| &it.pods);
    let has_port = |other: &Object| {
        let Body::Workload(workload) = &other.body else { return false };
        let template = workload.template_in(ctx.index, other);
        template.port_names.contains(target) && service.selects(template) == SelectorMatch::Yes
    };
    !listed().any(|(pod, _)| pods.contains(pod))
        && (listed().any(|(pod, _)| is_of_another(ctx, pod))
            || ctx.index.workloads(Some(&object.meta.namespace)).any(has_port))
}

/// A slice goes on listing the workload's own pods for a moment after they have gone.
fn is_of_another(ctx: &WorkloadContext<'_>, pod: &Text) -> bool {
    ctx.index.get(&PODS, &ctx.object.meta.namespace, pod).is_some() || !pod.starts_with(&*ctx.object.meta.name)
}

/// Why the newest Warning about a Service or an Ingress says that it has no load balancer.
pub(super) fn load_balancer_failure(ctx: &WorkloadContext<'_>, object: &Object) -> Option<Text> {
    let events = ctx.index.events_for(&object.object_ref(), &object.meta.uid);
    events
        .into_iter()
        .find_map(|it| if let EventCause::LoadBalancer(why) = &it.cause { Some(why.clone()) } else { None })
}

pub(super) fn slices_of<'a>(ctx: &WorkloadContext<'a>, service: &ObjectRef) -> impl Iterator<Item = &'a EndpointSlice> {
    ctx.index
        .referring_to(service)
        .filter_map(|it| if let Body::EndpointSlice(slice) = &it.body { Some(slice) } else { None })
}

impl BackingService<'_> {
    fn main_port(&self) -> Option<&ServicePort> {
        self.ports.iter().copied().min_by_key(|port| !urls::scheme(port).starts_with("http"))
    }

    pub(super) fn candidate(&self, via: String, url: Option<Text>, port: Option<&ServicePort>) -> EndpointCandidate {
        let has_port = |slice: &&EndpointSlice| port.is_none_or(|port| slice.ports.contains(&port.name));
        let routed = self.ready_slices.as_ref().map(|ready_slices| ready_slices.iter().any(has_port));
        // Kubernetes leaves a port out of a slice when the pods have none of the name that it targets.
        let left_out =
            routed == Some(false) && self.ready_slices.as_ref().is_some_and(|ready_slices| !ready_slices.is_empty());
        let fault = port.and_then(|ServicePort { port, target_port, .. }| {
            let Some(PortName::Name(target)) = target_port else { return None };
            let lacking =
                if self.pods_match_template { !self.ctx.template.port_names.contains(target) } else { left_out };
            let service = &self.object.meta.name;
            let message =
                format!("port {port} of service {service} targets port {}, which the pods lack", scrub(target));
            lacking.then(|| Problem::new(Reason::PORT_MISSING, message, true))
        });
        let unlisted =
            self.listable_since.filter(|_| self.ready_slices.as_ref().is_some_and(Vec::is_empty)).map(|since| {
                let message = format!("service {} lists none of the ready replicas", self.object.meta.name);
                Problem::new(Reason::NO_ENDPOINTS, message, self.ctx.time.has_passed(since + SLICE_UPDATE_TIMEOUT))
            });
        EndpointCandidate { via: via.into(), url, routed, fault: fault.or(unlisted), ..EndpointCandidate::default() }
    }

    pub(super) fn internal(&self) -> EndpointCandidate {
        let (own, port) = (&self.object.meta, self.main_port());
        let host = format!("{}.{}.svc.{}", own.name, own.namespace, self.ctx.snapshot.settings.cluster_domain);
        let url = match port {
            Some(port) => format!("{}://{host}:{}", urls::scheme(port), port.port),
            None => format!("tcp://{host}"),
        };
        // A Service may select pods that serve only some of its ports, so alone it is no definite fault.
        EndpointCandidate {
            internal: true,
            fault: None,
            ..self.candidate(format!("service {}", own.name), Some(url.into()), port)
        }
    }

    fn load_balancer(&self) -> Option<EndpointCandidate> {
        let (balancer, port, name) = (self.service.balancer.as_ref()?, self.main_port(), &self.object.meta.name);
        let host = balancer.host.as_ref().or(balancer.address.as_ref()).filter(|host| !host.is_empty());
        let url = host.map(|host| urls::join(port.map_or("tcp", urls::scheme), host, port.map(|it| it.port), ""));
        let mut candidate = self.candidate(format!("service {name}"), url.or(self.internal().url), port);
        if balancer.address.is_none() {
            let why = balancer.refusal.clone().or_else(|| load_balancer_failure(self.ctx, self.object));
            candidate.await_address("has no address", why, AddressNeed::Expected);
        }
        Some(EndpointCandidate { since: self.service.changed, created: self.object.meta.created, ..candidate })
    }
}
