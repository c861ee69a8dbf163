//! The Ingresses and HTTPRoutes that lead to a workload's Services, or were meant to.

use adsum_model::Text;
use adsum_model::observation::{AddressNeed, Problem};
use adsum_model::reason::Reason;

use super::doors::{Door, load_balancer_failure, slices_of};
use super::gateways::{self, Entry};
use super::urls;
use super::ways::Way;
use crate::kinds::Family;
use crate::objects::resource::{HTTP_ROUTES, INGRESSES, SERVICES};
use crate::objects::{Body, Object, Place, Port, PortName, Route, Rule, Selection, Service, TargetPorts};

/// One rule of a route.
#[derive(Clone, Copy)]
pub(super) struct RouteRule<'a> {
    pub(super) object: &'a Object,
    pub(super) route: &'a Route,
    pub(super) rule: &'a Rule,
}

impl<'a> RouteRule<'a> {
    fn all_of(object: &'a Object) -> impl Iterator<Item = Self> {
        let route = if let Body::Route(route) = &object.body { Some(&**route) } else { None };
        route.into_iter().flat_map(move |route| route.rules.iter().map(move |rule| Self { object, route, rule }))
    }

    fn leading_to(family: &Family<'a>, service: &Place) -> impl Iterator<Item = Self> {
        family.index.referring_to(service).flat_map(Self::all_of).filter(move |it| it.service() == *service)
    }

    fn service(&self) -> Place {
        (&SERVICES, self.rule.namespace.clone(), self.rule.service.clone())
    }

    /// Such as `ingress web`.
    fn title(&self) -> String {
        format!("{} {}", self.object.resource.kind.to_lowercase(), self.object.meta.name)
    }

    fn url(&self, entry: Option<&Entry<'_>>) -> Option<Text> {
        let (secure, host, port) = entry.map_or((self.rule.secure, self.route.address.clone(), None), Entry::origin);
        let host = self.rule.host.clone().or(host).filter(|host| !host.is_empty())?;
        Some(urls::join(if secure { "https" } else { "http" }, &host, port, &self.rule.path))
    }

    /// The port that it names, and whether it names it only by its target. The error is a port that the Service lacks.
    fn port_in<'s>(&self, service: &'s Service) -> Result<Option<(&'s Port, bool)>, &'a PortName> {
        let Some(named) = &self.rule.port else { return Ok(None) };
        let lenient = self.route.target_ports != TargetPorts::Refused;
        let by_own = service.ports.iter().find(|port| named.names(port)).map(|port| (port, false));
        let by_target = || service.ports.iter().find(|port| lenient && named.is_target_of(port)).map(|it| (it, true));
        by_own.or_else(by_target).map(Some).ok_or(named)
    }
}

/// The ways in through the routes to one Service.
pub(super) fn to(door: &Door<'_>) -> Vec<Way> {
    let (family, service) = (door.family, &door.object.meta.name);
    let mut ways = Vec::new();
    for it in RouteRule::leading_to(family, &door.object.place()) {
        let found = it.port_in(door.service);
        let port = found.ok().flatten().map(|(port, _)| port);
        if port.is_some_and(|port| !door.ports.iter().any(|own| std::ptr::eq(*own, port))) {
            continue;
        }
        let via = it.title();
        let way_through = |entry: Option<&Entry<'_>>| {
            let mut way = door.through(via.clone(), it.url(entry).or(door.inner().url), port);
            (way.since, way.created) = (it.route.changed, it.object.meta.created);
            match found {
                Err(port) => {
                    let message = format!("{via} routes to port {port}, which service {service} lacks");
                    way.fault = Some(Problem::new(Reason::PORT_MISSING, message, true));
                }
                Ok(Some((_, true))) if it.route.target_ports == TargetPorts::Unknown => {
                    let note =
                        format!("{via} names a target port of service {service}, which only some controllers accept");
                    way.note = Some(note.into());
                }
                Ok(_) => {}
            }
            way
        };
        if it.route.parents.is_empty() {
            let mut way = way_through(None);
            if it.route.address.is_none() {
                // Some controllers never write an address.
                way.await_address("has no address", load_balancer_failure(family, it.object), AddressNeed::Optional);
            }
            ways.push(way);
        }
        for entry in gateways::entries(family, it) {
            let mut way = way_through(Some(&entry));
            if found.is_ok() {
                entry.add_faults(door, it, &mut way);
            }
            ways.push(way);
        }
    }
    ways
}

/// A route to a Service that is missing or selects nothing, where that Service or the route has the workload's name.
pub(super) fn astray(family: &Family<'_>, has_pods: bool, has_service: bool) -> Option<Way> {
    let (index, own) = (family.index, &family.object.meta);
    let fault_of = |place: &Place| {
        let selects_some = |service: &Service| {
            let selected = |it: &Object| matches!(&it.body, Body::Workload(own) if service.selects(own.template_in(index, it)) != Selection::No);
            service.is_alias()
                || index.workloads(Some(&own.namespace)).any(selected)
                || slices_of(family, place).any(|slice| !slice.pods.is_empty())
        };
        match index.at(place).map(|object| &object.body) {
            _ if place.1 != own.namespace => None,
            None if family.outlook.sees(&SERVICES, &own.namespace) => Some("does not exist"),
            Some(Body::Service(service)) if has_pods && !selects_some(service) => Some("selects no pod"),
            _ => None,
        }
    };
    let service = (&SERVICES, own.namespace.clone(), family.workload.service.clone().unwrap_or(own.name.clone()));
    let by_service = RouteRule::leading_to(family, &service).min_by_key(|it| it.object.place());
    // A rule with no port names an action of AWS's controller, and no Service.
    let with_port = |route| RouteRule::all_of(route).filter(|it| it.rule.port.is_some());
    let namesakes = [&INGRESSES, &HTTP_ROUTES].into_iter().filter_map(|it| index.get(it, &own.namespace, &own.name));
    // It may be another workload's if it leads anywhere at all, or if this one has no Service that it could mean.
    let by_route =
        namesakes.filter(|route| has_service && with_port(*route).all(|it| fault_of(&it.service()).is_some()));
    let mut candidates = by_service.into_iter().chain(by_route.flat_map(with_port));
    let (it, what) = candidates.find_map(|it| Some((it, fault_of(&it.service())?)))?;
    let message = format!("{} routes to service {}, which {what}", it.title(), it.rule.service);
    let entry = gateways::entries(family, it).into_iter().min_by_key(|entry| !entry.origin().0);
    Some(Way {
        via: it.title().into(),
        url: it.url(entry.as_ref()),
        routed: Some(false),
        fault: Some(Problem::new(Reason::NO_ENDPOINTS, message, true)),
        ..Way::default()
    })
}
