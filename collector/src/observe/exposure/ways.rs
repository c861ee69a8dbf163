//! Every way that leads to a workload: its Services, and the routes and load balancers in front of them.

use std::collections::HashSet;

use adsum_model::Text;
use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use adsum_model::text::scrub;
use adsum_model::time::Timestamp;

use super::urls;
use crate::Settings;
use crate::kinds::{Family, Lineup, OwnRoute};
use crate::objects::resource::{ENDPOINT_SLICES, GATEWAYS, HTTP_ROUTES, INGRESSES, SERVICES};
use crate::objects::{
    Admission, Body, Gateway, Object, Parent, Port, PortName, Route, Rule, Selection, Service, Slice,
};

#[derive(Default)]
pub(super) struct Way {
    /// Such as `ingress web`.
    pub(super) via: Text,
    pub(super) url: Option<Text>,
    pub(super) routed: Option<bool>,
    pub(super) fault: Option<Problem>,
    /// A fault of a part of it, while the rest works.
    pub(super) aside: Option<Problem>,
    /// What the waits for its address and its DNS record are counted from.
    pub(super) since: Option<Timestamp>,
    /// It is open only inside the cluster.
    pub(super) inner: bool,
    /// It is through another Service than the one that the workload's spec names, such as a preview's.
    pub(super) side_door: bool,
    /// Lower for a Service that has an address, and for one that bears the workload's name.
    service_rank: (bool, bool),
}

impl Way {
    pub(super) fn of_controller(OwnRoute { url, routed, fault }: OwnRoute) -> Self {
        Self {
            via: "its own route".into(),
            url: url.and_then(|url| urls::checked(&url)),
            routed,
            fault,
            ..Self::default()
        }
    }

    pub(super) fn definite_fault(&self) -> Option<&Problem> {
        self.fault.as_ref().filter(|fault| fault.definite).or(self.aside.as_ref())
    }

    pub(super) fn is_broken(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.definite)
    }

    /// The order among ways that are otherwise alike. It is total, so the same objects always give the same URL.
    pub(super) fn rank(&self, settings: &Settings) -> impl Ord + use<> {
        let url = self.url.clone().unwrap_or_default();
        let named = urls::host(&url).is_some_and(|host| urls::is_public_name(&host, settings));
        let depth = url.matches('/').count();
        let order = (self.service_rank, !url.starts_with("https:"), depth, self.via.clone());
        (!named, self.fault.is_some(), url.is_empty(), order, url)
    }
}

/// A Service that leads to the workload.
struct Door<'a> {
    family: &'a Family<'a>,
    object: &'a Object,
    service: &'a Service,
    /// Its slices in which one of the workload's pods is ready; absent if slices cannot be seen.
    open: Option<Vec<&'a Slice>>,
    /// Its selector takes the wanted version's pods, and they have no container that the template lacks.
    as_in_template: bool,
}

pub(super) fn all<'a>(family: &'a Family<'a>, lineup: &Lineup<'_>) -> Vec<Way> {
    let namespace = &family.object.meta.namespace;
    let pods: HashSet<&Text> = lineup.cohorts().flat_map(|it| &it.pods).map(|(meta, _)| &meta.name).collect();
    let wanted = || lineup.wanted.active().map(|(_, pod)| pod);
    let uninjected =
        wanted().next().is_some() && wanted().all(|pod| pod.containers.len() == family.template.containers.len());
    let mut ways = Vec::new();
    for object in family.index.all(&SERVICES, Some(namespace)) {
        let Body::Service(service) = &object.body else { continue };
        let named = family.workload.service.as_ref() == Some(&object.meta.name);
        let selection = if named { Selection::Yes } else { service.selects(family.template) };
        if selection == Selection::No {
            continue;
        }
        let referrers = || family.index.referring_to(&object.place());
        let slices = || referrers().filter_map(|it| if let Body::Slice(slice) = &it.body { Some(slice) } else { None });
        if selection == Selection::Maybe && !slices().flat_map(|it| &it.pods).any(|(pod, _)| pods.contains(pod)) {
            continue;
        }
        let is_open = |slice: &&Slice| slice.pods.iter().any(|(pod, ready)| *ready && pods.contains(pod));
        let seen = family.outlook.sees(&ENDPOINT_SLICES, namespace) && !lineup.counts_only;
        let as_in_template = uninjected && selection == Selection::Yes;
        let door =
            Door { family, object, service, as_in_template, open: seen.then(|| slices().filter(is_open).collect()) };

        let first = ways.len();
        ways.push(door.inner());
        ways.extend(door.balanced());
        for referrer in referrers() {
            let Body::Route(route) = &referrer.body else { continue };
            let rules = route.rules.iter().filter(|it| it.service == object.meta.name && it.namespace == *namespace);
            ways.extend(rules.map(|rule| door.routed(referrer, route, rule)));
        }
        for way in &mut ways[first..] {
            way.side_door = family.workload.service.is_some() && !named;
            way.service_rank = (service.is_headless(), object.meta.name != family.object.meta.name);
        }
    }
    // With routes out of sight, a Service that works is not all that there may be to say.
    if !family.outlook.is_saved() && ![&INGRESSES, &HTTP_ROUTES].iter().all(|it| family.outlook.sees(it, namespace)) {
        ways.iter_mut().filter(|way| way.inner).for_each(|way| way.routed = way.routed.filter(|routed| !routed));
    }
    ways
}

impl Door<'_> {
    fn main_port(&self) -> Option<&Port> {
        self.service.ports.iter().min_by_key(|port| !urls::scheme(port).starts_with("http"))
    }

    fn through(&self, via: String, url: Option<Text>, port: Option<&Port>) -> Way {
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
        Way { via: via.into(), url, routed, fault, ..Way::default() }
    }

    fn inner(&self) -> Way {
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
        let awaited = || Problem::new(Reason::AWAITING_ADDRESS, format!("service {name} has no address"), false);
        way.fault = way.fault.or_else(|| balancer.address.is_none().then(awaited));
        Some(Way { since: balancer.changed, ..way })
    }

    fn routed(&self, object: &Object, route: &Route, rule: &Rule) -> Way {
        let via = format!("{} {}", object.resource.kind.to_lowercase(), object.meta.name);
        let port =
            rule.port.as_ref().map(|named| self.service.ports.iter().find(|port| named.names(port)).ok_or(named));
        let url = self.url(object, route, rule).or(self.inner().url);
        let mut way = self.through(via.clone(), url, port.and_then(Result::ok));
        let rejected = |why: &Text| Problem::new(Reason::ROUTE_REJECTED, format!("{via} is rejected by {why}"), true);
        way.fault = match (port, &route.admission) {
            (Some(Err(port)), _) => {
                let message = format!("{via} routes to port {port}, which service {} lacks", self.object.meta.name);
                Some(Problem::new(Reason::PORT_MISSING, message, true))
            }
            (_, Admission::Rejected(why)) => Some(rejected(why)),
            (_, Admission::Awaited(what)) => {
                way.fault.or(Some(Problem::new(Reason::AWAITING_ADDRESS, format!("{via} {what}"), false)))
            }
            _ => way.fault,
        };
        if let Admission::Partly(why) = &route.admission {
            way.aside = Some(rejected(why));
        }
        Way { since: route.changed, ..way }
    }

    fn url(&self, object: &Object, route: &Route, rule: &Rule) -> Option<Text> {
        let gateway = |parent: &Parent| -> Option<&Gateway> {
            let namespace = parent.namespace.as_ref().unwrap_or(&object.meta.namespace);
            if let Body::Gateway(it) = &self.family.index.get(&GATEWAYS, namespace, &parent.name)?.body {
                Some(it)
            } else {
                None
            }
        };
        let listeners =
            route.parents.iter().filter_map(|parent| Some((parent, gateway(parent)?))).flat_map(|(parent, it)| {
                it.listeners.iter().filter(move |own| own.takes(parent, rule.host.as_ref())).map(move |own| (it, own))
            });
        let (secure, host, port) = match listeners.min_by_key(|(_, listener)| listener.protocol != "HTTPS") {
            Some((gateway, it)) => (it.protocol == "HTTPS", it.host().or(gateway.address.clone()), Some(it.port)),
            None => {
                // Where the Gateway cannot be seen, the listener's usual name or number is all there is to go by.
                let hints = |it: &Parent| {
                    it.port == Some(443) || it.section_name.as_ref().is_some_and(|it| it.contains("https"))
                };
                (rule.secure || route.parents.iter().any(hints), route.address.clone(), None)
            }
        };
        let host = rule.host.clone().or(host).filter(|host| !host.is_empty())?;
        Some(urls::join(if secure { "https" } else { "http" }, &host, port, &rule.path))
    }
}
