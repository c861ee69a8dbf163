//! A workload's Services, and the load balancers in front of them.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::{AddressNeed, Problem};
use adsum_model::reason::Reason;
use adsum_model::text::scrub;
use adsum_model::time::Timestamp;

use super::ways::Way;
use super::{routes, urls};
use crate::kinds::{Family, Lineup};
use crate::objects::resource::{ENDPOINT_SLICES, NODES, PODS, SERVICES};
use crate::objects::{Body, Cause, Object, Place, Port, PortName, Selection, Service, Slice};

/// How long Kubernetes may take to put a ready pod in its Service's slices.
const LISTING: Duration = Duration::from_secs(30);

/// A Service that leads to the workload.
pub(super) struct Door<'a> {
    pub(super) family: &'a Family<'a>,
    pub(super) object: &'a Object,
    pub(super) service: &'a Service,
    /// The ports that lead to this workload, and not only to others that its selector takes.
    pub(super) ports: Vec<&'a Port>,
    /// Its slices in which one of the workload's pods is ready; absent if slices cannot be seen.
    open: Option<Vec<&'a Slice>>,
    /// Its selector takes the wanted version's pods, and they have no container that the template lacks.
    as_in_template: bool,
    /// Since when a pod that its selector takes has been fit for its slices.
    due_since: Option<Timestamp>,
}

pub(super) fn all<'a>(family: &'a Family<'a>, lineup: &Lineup<'_>, serves: bool) -> Vec<Way> {
    let namespace = &family.object.meta.namespace;
    let pods: HashSet<&Text> = lineup.cohorts().flat_map(|it| &it.pods).map(|(meta, _)| &meta.name).collect();
    let wanted = || lineup.wanted.active().map(|(_, pod)| pod);
    let uninjected =
        wanted().next().is_some() && wanted().all(|pod| pod.containers.len() == family.template.containers.len());
    let has_node = |pod| family.node_of(pod).is_some() || !family.outlook.sees(&NODES, namespace);
    let listable =
        lineup.wanted.active().filter(|(meta, pod)| family.serves(meta, pod) && pod.addressed && has_node(pod));
    let due_since = listable.filter_map(|(_, pod)| pod.readiness_changed).min();
    let mut ways = Vec::new();
    let by_label = Service::places_for(namespace, family.template).flat_map(|label| family.index.referring_to(&label));
    let by_name = family.workload.service.as_ref().and_then(|name| family.index.get(&SERVICES, namespace, name));
    let candidates: BTreeMap<&Text, &Object> =
        by_label.chain(by_name).map(|object| (&object.meta.name, object)).collect();
    for object in candidates.into_values() {
        let Body::Service(service) = &object.body else { continue };
        let named = family.workload.service.as_ref() == Some(&object.meta.name);
        let by_selector = service.selects(family.template);
        let selection = if named { Selection::Yes } else { by_selector };
        if selection == Selection::No {
            continue;
        }
        let place = object.place();
        let slices = || slices_of(family, &place);
        if selection == Selection::Maybe && !slices().flat_map(|it| &it.pods).any(|(pod, _)| pods.contains(pod)) {
            continue;
        }
        let ports = Vec::from_iter(service.ports.iter().filter(|port| !leads_elsewhere(family, object, port, &pods)));
        if ports.is_empty() && !service.ports.is_empty() {
            continue;
        }
        let is_open = |slice: &&Slice| slice.pods.iter().any(|(pod, ready)| *ready && pods.contains(pod));
        let seen = family.outlook.sees(&ENDPOINT_SLICES, namespace) && !lineup.counts_only;
        let as_in_template = uninjected && selection == Selection::Yes;
        let due_since = due_since.filter(|_| by_selector == Selection::Yes);
        let due_since = due_since.and(due_since.max(service.changed));
        let door = Door {
            family,
            object,
            service,
            ports,
            as_in_template,
            due_since,
            open: seen.then(|| slices().filter(is_open).collect()),
        };

        let first = ways.len();
        ways.push(door.inner());
        ways.extend(door.balanced());
        ways.extend(routes::to(&door));
        for way in &mut ways[first..] {
            way.side_door = family.workload.service.is_some() && !named;
            way.service_rank = (service.is_headless(), object.meta.name != family.object.meta.name);
        }
    }
    // Without a template, nothing says which Services select it.
    if serves && ways.iter().all(|way| way.inner) && !family.template.containers.is_empty() {
        ways.extend(routes::astray(family, !pods.is_empty(), !ways.is_empty()));
    }
    ways
}

/// Kubernetes sends no request to a pod that lacks the port which a Service targets by name. That is no fault where
/// another workload has the port, as when a worker shares the labels of a web server.
fn leads_elsewhere(family: &Family<'_>, object: &Object, port: &Port, pods: &HashSet<&Text>) -> bool {
    let (Body::Service(service), Some(PortName::Name(target))) = (&object.body, &port.target_port) else {
        return false;
    };
    if family.template.port_names.contains(target) || family.workload.service.as_ref() == Some(&object.meta.name) {
        return false;
    }
    let place = object.place();
    let listed = || slices_of(family, &place).filter(|it| it.ports.contains(&port.name)).flat_map(|it| &it.pods);
    let has_port = |other: &Object| {
        let Body::Workload(workload) = &other.body else { return false };
        let template = workload.template_in(family.index, other);
        template.port_names.contains(target) && service.selects(template) == Selection::Yes
    };
    !listed().any(|(pod, _)| pods.contains(pod))
        && (listed().any(|(pod, _)| is_of_another(family, pod))
            || family.index.workloads(Some(&object.meta.namespace)).any(has_port))
}

/// A slice goes on listing the workload's own pods for a moment after they have gone.
fn is_of_another(family: &Family<'_>, pod: &Text) -> bool {
    family.index.get(&PODS, &family.object.meta.namespace, pod).is_some() || !pod.starts_with(&*family.object.meta.name)
}

/// Why the newest Warning about a Service or an Ingress says that it has no load balancer.
pub(super) fn load_balancer_failure(family: &Family<'_>, object: &Object) -> Option<Text> {
    let warnings = family.index.warnings(&object.place(), &object.meta.uid);
    warnings.into_iter().find_map(|it| if let Cause::LoadBalancer(why) = &it.cause { Some(why.clone()) } else { None })
}

pub(super) fn slices_of<'a>(family: &Family<'a>, service: &Place) -> impl Iterator<Item = &'a Slice> {
    family
        .index
        .referring_to(service)
        .filter_map(|it| if let Body::Slice(slice) = &it.body { Some(slice) } else { None })
}

impl Door<'_> {
    fn main_port(&self) -> Option<&Port> {
        self.ports.iter().copied().min_by_key(|port| !urls::scheme(port).starts_with("http"))
    }

    pub(super) fn through(&self, via: String, url: Option<Text>, port: Option<&Port>) -> Way {
        let has_port = |slice: &&Slice| port.is_none_or(|port| slice.ports.contains(&port.name));
        let routed = self.open.as_ref().map(|open| open.iter().any(has_port));
        // Kubernetes leaves a port out of a slice when the pods have none of the name that it targets.
        let left_out = routed == Some(false) && self.open.as_ref().is_some_and(|open| !open.is_empty());
        let fault = port.and_then(|Port { port, target_port, .. }| {
            let Some(PortName::Name(target)) = target_port else { return None };
            let lacking =
                if self.as_in_template { !self.family.template.port_names.contains(target) } else { left_out };
            let service = &self.object.meta.name;
            let message =
                format!("port {port} of service {service} targets port {}, which the pods lack", scrub(target));
            lacking.then(|| Problem::new(Reason::PORT_MISSING, message, true))
        });
        let unlisted = self.due_since.filter(|_| self.open.as_ref().is_some_and(Vec::is_empty)).map(|since| {
            let message = format!("service {} lists none of the ready replicas", self.object.meta.name);
            Problem::new(Reason::NO_ENDPOINTS, message, self.family.time.ended(since + LISTING))
        });
        Way { via: via.into(), url, routed, fault: fault.or(unlisted), ..Way::default() }
    }

    pub(super) fn inner(&self) -> Way {
        let (own, port) = (&self.object.meta, self.main_port());
        let host = format!("{}.{}.svc.{}", own.name, own.namespace, self.family.outlook.settings.cluster_domain);
        let url = match port {
            Some(port) => format!("{}://{host}:{}", urls::scheme(port), port.port),
            None => format!("tcp://{host}"),
        };
        // A Service may select pods that serve only some of its ports, so alone it is no definite fault.
        Way { inner: true, fault: None, ..self.through(format!("service {}", own.name), Some(url.into()), port) }
    }

    fn balanced(&self) -> Option<Way> {
        let (balancer, port, name) = (self.service.balancer.as_ref()?, self.main_port(), &self.object.meta.name);
        let host = balancer.host.as_ref().or(balancer.address.as_ref()).filter(|host| !host.is_empty());
        let url = host.map(|host| urls::join(port.map_or("tcp", urls::scheme), host, port.map(|it| it.port), ""));
        let mut way = self.through(format!("service {name}"), url.or(self.inner().url), port);
        if balancer.address.is_none() {
            let why = balancer.refusal.clone().or_else(|| load_balancer_failure(self.family, self.object));
            way.await_address("has no address", why, AddressNeed::Expected);
        }
        Some(Way { since: self.service.changed, created: self.object.meta.created, ..way })
    }
}
