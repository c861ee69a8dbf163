//! A workload's Services, and the routes and load balancers in front of them.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use adsum_model::text::scrub;
use adsum_model::time::Timestamp;

use super::urls;
use super::ways::Way;
use crate::kinds::{Family, Lineup};
use crate::objects::resource::{ENDPOINT_SLICES, GATEWAYS, NODES, SERVICES};
use crate::objects::{
    Admission, Body, Gateway, Object, Parent, Place, Port, PortName, Route, Rule, Selection, Service, Slice,
};

/// How long Kubernetes may take to put a ready pod in its Service's slices.
const LISTING: Duration = Duration::from_secs(30);

/// A Service that leads to the workload.
struct Door<'a> {
    family: &'a Family<'a>,
    object: &'a Object,
    service: &'a Service,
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
        let is_open = |slice: &&Slice| slice.pods.iter().any(|(pod, ready)| *ready && pods.contains(pod));
        let seen = family.outlook.sees(&ENDPOINT_SLICES, namespace) && !lineup.counts_only;
        let as_in_template = uninjected && selection == Selection::Yes;
        let due_since = due_since.filter(|_| by_selector == Selection::Yes);
        let due_since = due_since.and(due_since.max(service.changed));
        let door = Door {
            family,
            object,
            service,
            as_in_template,
            due_since,
            open: seen.then(|| slices().filter(is_open).collect()),
        };

        let first = ways.len();
        ways.push(door.inner());
        ways.extend(door.balanced());
        ways.extend(rules_to(family, &place).map(|(object, route, rule)| door.routed(object, route, rule)));
        for way in &mut ways[first..] {
            way.side_door = family.workload.service.is_some() && !named;
            way.service_rank = (service.is_headless(), object.meta.name != family.object.meta.name);
        }
    }
    if serves && ways.iter().all(|way| way.inner) {
        ways.extend(astray(family, &pods));
    }
    ways
}

fn slices_of<'a>(family: &Family<'a>, service: &Place) -> impl Iterator<Item = &'a Slice> {
    family
        .index
        .referring_to(service)
        .filter_map(|it| if let Body::Slice(slice) = &it.body { Some(slice) } else { None })
}

/// The rules that lead to a Service, each with its route.
fn rules_to<'a>(family: &Family<'a>, service: &Place) -> impl Iterator<Item = (&'a Object, &'a Route, &'a Rule)> {
    let referrers = family.index.referring_to(service);
    let routes = referrers.filter_map(|it| if let Body::Route(route) = &it.body { Some((it, route)) } else { None });
    let rules = routes.flat_map(|(object, route)| route.rules.iter().map(move |rule| (object, &**route, rule)));
    let (_, namespace, name) = service;
    rules.filter(move |(.., rule)| rule.service == *name && rule.namespace == *namespace)
}

/// A route to a Service of the workload's own name that is missing, or whose selector takes nothing.
fn astray(family: &Family<'_>, pods: &HashSet<&Text>) -> Option<Way> {
    let (index, own) = (family.index, &family.object.meta);
    let place = (&SERVICES, own.namespace.clone(), family.workload.service.clone().unwrap_or(own.name.clone()));
    let (object, route, rule) = rules_to(family, &place).min_by_key(|(object, ..)| object.place())?;
    let selects_some = |service: &Service| {
        let selected = |it: &Object| matches!(&it.body, Body::Workload(own) if service.selects(own.template_in(index, it)) != Selection::No);
        index.workloads(Some(&own.namespace)).any(selected)
            || slices_of(family, &place).any(|slice| !slice.pods.is_empty())
    };
    let what = match index.at(&place).map(|object| &object.body) {
        None if family.outlook.sees(&SERVICES, &own.namespace) => "does not exist",
        Some(Body::Service(service)) if !pods.is_empty() && !selects_some(service) => "selects no pod",
        _ => return None,
    };
    let message = format!("{} routes to service {}, which {what}", title(object), place.2);
    let fault = Some(Problem::new(Reason::NO_ENDPOINTS, message, true));
    Some(Way {
        via: title(object).into(),
        url: url(family, object, route, rule),
        routed: Some(false),
        fault,
        ..Way::default()
    })
}

fn title(route: &Object) -> String {
    format!("{} {}", route.resource.kind.to_lowercase(), route.meta.name)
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
        let unlisted = self.due_since.filter(|_| self.open.as_ref().is_some_and(Vec::is_empty)).map(|since| {
            let message = format!("service {} lists none of the ready replicas", self.object.meta.name);
            Problem::new(Reason::NO_ENDPOINTS, message, self.family.time.ended(since + LISTING))
        });
        Way { via: via.into(), url, routed, fault: fault.or(unlisted), ..Way::default() }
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
        if balancer.address.is_none() && !way.is_broken() {
            way.fault = Some(awaited());
        }
        Some(Way { since: self.service.changed, ..way })
    }

    fn routed(&self, object: &Object, route: &Route, rule: &Rule) -> Way {
        let (via, own) = (title(object), &self.object.meta.name);
        let port =
            rule.port.as_ref().map(|named| self.service.ports.iter().find(|port| named.names(port)).ok_or(named));
        let url = url(self.family, object, route, rule).or(self.inner().url);
        let mut way = self.through(via.clone(), url, port.and_then(Result::ok));
        let rejected = |why: &Text| Problem::new(Reason::ROUTE_REJECTED, format!("{via} is rejected by {why}"), true);
        // A backend that is missing breaks only its own rule.
        let names_own = |why: &str| why.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word == own);
        let others = route.rules.iter().any(|it| it.service != *own);
        let of_another = matches!(&route.admission, Admission::Unresolved(why) if others && !names_own(why));
        way.fault = match (port, &route.admission) {
            (Some(Err(port)), _) => {
                let message = format!("{via} routes to port {port}, which service {} lacks", self.object.meta.name);
                Some(Problem::new(Reason::PORT_MISSING, message, true))
            }
            (_, Admission::Rejected(why) | Admission::Unresolved(why)) if !of_another => Some(rejected(why)),
            (_, Admission::Awaited(what)) => {
                let is_absent = |it: &&Parent| {
                    gateway(self.family, object, it).is_none()
                        && self.family.outlook.sees(&GATEWAYS, it.namespace_or(&object.meta.namespace))
                };
                let absent = route
                    .parents
                    .iter()
                    .find(is_absent)
                    .filter(|_| self.family.index.all(&GATEWAYS, None).next().is_some());
                let what = absent.map_or((*what).to_owned(), |it| {
                    format!("names gateway {}, which does not exist", scrub(&it.name))
                });
                way.fault.filter(|fault| fault.definite).or(Some(Problem::new(
                    Reason::AWAITING_ADDRESS,
                    format!("{via} {what}"),
                    false,
                )))
            }
            _ => way.fault,
        };
        way.aside = match &route.admission {
            Admission::Partly(why) => Some(rejected(why)),
            Admission::Unresolved(why) if of_another => {
                Some(Problem::new(Reason::ROUTE_REJECTED, format!("another rule of {via} is rejected by {why}"), true))
            }
            _ => None,
        };
        Way { since: route.changed, ..way }
    }
}

fn gateway<'a>(family: &Family<'a>, route: &Object, parent: &Parent) -> Option<&'a Gateway> {
    let namespace = parent.namespace_or(&route.meta.namespace);
    if let Body::Gateway(it) = &family.index.get(&GATEWAYS, namespace, &parent.name)?.body { Some(it) } else { None }
}

fn url(family: &Family<'_>, object: &Object, route: &Route, rule: &Rule) -> Option<Text> {
    let listeners =
        route.parents.iter().filter_map(|parent| Some((parent, gateway(family, object, parent)?))).flat_map(
            |(parent, it)| {
                it.listeners.iter().filter(move |own| own.takes(parent, rule.host.as_ref())).map(move |own| (it, own))
            },
        );
    let (secure, host, port) = match listeners.min_by_key(|(_, listener)| listener.protocol != "HTTPS") {
        Some((gateway, it)) => (it.protocol == "HTTPS", it.host().or(gateway.address.clone()), Some(it.port)),
        None => {
            // Where the Gateway cannot be seen, the listener's usual name or number is all there is to go by.
            let hints =
                |it: &Parent| it.port == Some(443) || it.section_name.as_ref().is_some_and(|it| it.contains("https"));
            (rule.secure || route.parents.iter().any(hints), route.address.clone(), None)
        }
    };
    let host = rule.host.clone().or(host).filter(|host| !host.is_empty())?;
    Some(urls::join(if secure { "https" } else { "http" }, &host, port, &rule.path))
}
