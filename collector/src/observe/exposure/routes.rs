//! The Ingresses and HTTPRoutes that lead to a workload's Services, or were meant to.

use adsum_model::Text;
use adsum_model::observation::{AddressNeed, Problem};
use adsum_model::reason::Reason;

use super::candidate::EndpointCandidate;
use super::gateways::{self, Attachment};
use super::services::{BackingService, load_balancer_failure, slices_of};
use super::urls;
use crate::kinds::WorkloadContext;
use crate::objects::resource::{HTTP_ROUTES, INGRESSES, SERVICES};
use crate::objects::{
    Body, Object, ObjectRef, PortName, Route, RouteRule, SelectorMatch, Service, ServicePort, TargetPorts,
};

/// One rule of a route.
#[derive(Clone, Copy)]
pub(super) struct MatchedRule<'a> {
    pub(super) object: &'a Object,
    pub(super) route: &'a Route,
    pub(super) rule: &'a RouteRule,
}

impl<'a> MatchedRule<'a> {
    fn all_of(object: &'a Object) -> impl Iterator<Item = Self> {
        let route = if let Body::Route(route) = &object.body { Some(&**route) } else { None };
        route.into_iter().flat_map(move |route| route.rules.iter().map(move |rule| Self { object, route, rule }))
    }

    fn leading_to(ctx: &WorkloadContext<'a>, service: &ObjectRef) -> impl Iterator<Item = Self> {
        ctx.index.referring_to(service).flat_map(Self::all_of).filter(move |it| it.service() == *service)
    }

    fn service(&self) -> ObjectRef {
        (&SERVICES, self.rule.namespace.clone(), self.rule.service.clone())
    }

    /// Such as `ingress web`.
    fn display_name(&self) -> String {
        format!("{} {}", self.object.resource.kind.to_lowercase(), self.object.meta.name)
    }

    fn url(&self, attachment: Option<&Attachment<'_>>) -> Option<Text> {
        let (secure, host, port) =
            attachment.map_or((self.rule.secure, self.route.address.clone(), None), Attachment::origin);
        let host = self.rule.host.clone().or(host).filter(|host| !host.is_empty())?;
        Some(urls::join(if secure { "https" } else { "http" }, &host, port, &self.rule.path))
    }

    /// The port that it names, and whether it names it only by its target. The error is a port that the Service lacks.
    fn port_in<'s>(&self, service: &'s Service) -> Result<Option<(&'s ServicePort, bool)>, &'a PortName> {
        let Some(named) = &self.rule.port else { return Ok(None) };
        let lenient = self.route.target_ports != TargetPorts::Refused;
        let by_own = service.ports.iter().find(|port| named.names(port)).map(|port| (port, false));
        let by_target = || service.ports.iter().find(|port| lenient && named.is_target_of(port)).map(|it| (it, true));
        by_own.or_else(by_target).map(Some).ok_or(named)
    }
}

/// The ways in through the routes to one Service.
pub(super) fn to(backing: &BackingService<'_>) -> Vec<EndpointCandidate> {
    let (ctx, service) = (backing.ctx, &backing.object.meta.name);
    let mut candidates = Vec::new();
    for it in MatchedRule::leading_to(ctx, &backing.object.object_ref()) {
        let found = it.port_in(backing.service);
        let port = found.ok().flatten().map(|(port, _)| port);
        if port.is_some_and(|port| !backing.ports.iter().any(|own| std::ptr::eq(*own, port))) {
            continue;
        }
        let via = it.display_name();
        let candidate_for = |attachment: Option<&Attachment<'_>>| {
            let mut candidate = backing.candidate(via.clone(), it.url(attachment).or(backing.internal().url), port);
            (candidate.since, candidate.created) = (it.route.changed, it.object.meta.created);
            match found {
                Err(port) => {
                    let message = format!("{via} routes to port {port}, which service {service} lacks");
                    candidate.fault = Some(Problem::new(Reason::PORT_MISSING, message, true));
                }
                Ok(Some((_, true))) if it.route.target_ports == TargetPorts::Unknown => {
                    let note =
                        format!("{via} names a target port of service {service}, which only some controllers accept");
                    candidate.note = Some(note.into());
                }
                Ok(_) => {}
            }
            candidate
        };
        if it.route.parents.is_empty() {
            let mut candidate = candidate_for(None);
            if it.route.address.is_none() {
                // Some controllers never write an address.
                candidate.await_address("has no address", load_balancer_failure(ctx, it.object), AddressNeed::Optional);
            }
            candidates.push(candidate);
        }
        for attachment in gateways::attachments(ctx, it) {
            let mut candidate = candidate_for(Some(&attachment));
            if found.is_ok() {
                attachment.add_faults(backing, it, &mut candidate);
            }
            candidates.push(candidate);
        }
    }
    candidates
}

/// A route to a Service that is missing or selects nothing, where that Service or the route has the workload's name.
pub(super) fn broken_route(ctx: &WorkloadContext<'_>, has_pods: bool, has_service: bool) -> Option<EndpointCandidate> {
    let (index, own) = (ctx.index, &ctx.object.meta);
    let fault_of = |object_ref: &ObjectRef| {
        let selects_some = |service: &Service| {
            let selected = |it: &Object| matches!(&it.body, Body::Workload(own) if service.selects(own.template_in(index, it)) != SelectorMatch::No);
            service.is_alias()
                || index.workloads(Some(&own.namespace)).any(selected)
                || slices_of(ctx, object_ref).any(|slice| !slice.pods.is_empty())
        };
        match index.at(object_ref).map(|object| &object.body) {
            _ if object_ref.1 != own.namespace => None,
            None if ctx.snapshot.sees(&SERVICES, &own.namespace) => Some("does not exist"),
            Some(Body::Service(service)) if has_pods && !selects_some(service) => Some("selects no pod"),
            _ => None,
        }
    };
    let service = (&SERVICES, own.namespace.clone(), ctx.workload.service.clone().unwrap_or(own.name.clone()));
    let by_service = MatchedRule::leading_to(ctx, &service).min_by_key(|it| it.object.object_ref());
    // A rule with no port names an action of AWS's controller, and no Service.
    let with_port = |route| MatchedRule::all_of(route).filter(|it| it.rule.port.is_some());
    let same_name = [&INGRESSES, &HTTP_ROUTES].into_iter().filter_map(|it| index.get(it, &own.namespace, &own.name));
    // It may be another workload's if it leads anywhere at all, or if this one has no Service that it could mean.
    let by_route =
        same_name.filter(|route| has_service && with_port(*route).all(|it| fault_of(&it.service()).is_some()));
    let mut candidates = by_service.into_iter().chain(by_route.flat_map(with_port));
    let (it, what) = candidates.find_map(|it| Some((it, fault_of(&it.service())?)))?;
    let message = format!("{} routes to service {}, which {what}", it.display_name(), it.rule.service);
    let attachment = gateways::attachments(ctx, it).into_iter().min_by_key(|attachment| !attachment.origin().0);
    Some(EndpointCandidate {
        via: it.display_name().into(),
        url: it.url(attachment.as_ref()),
        routed: Some(false),
        fault: Some(Problem::new(Reason::NO_ENDPOINTS, message, true)),
        ..EndpointCandidate::default()
    })
}
