//! The routes that lead to a workload's Services, or were meant to.

use std::collections::HashMap;

use adsum_model::{AddressNeed, Problem, Reason, Text};

use super::candidate::{Access, EndpointCandidate};
use super::gateways::Attachment;
use super::rule::MatchedRule;
use super::services::{BackingService, load_balancer_failure};
use super::{gateways, urls};
use crate::checks::{Destination, TlsHost};
use crate::context::WorkloadContext;
use crate::objects::{
    Admission, Body, ObjectRef, PortName, ROUTES, SECRETS, SERVICES, SelectorMatch, Service, TargetPorts,
};

/// The endpoints that routes give to one Service.
pub(super) fn to(backing: &BackingService<'_>) -> Vec<EndpointCandidate> {
    let ctx = backing.ctx;
    let service = &backing.object.meta.name;
    let mut candidates = Vec::new();
    let mut uses_a_gateway = HashMap::new();
    for it in MatchedRule::leading_to(ctx, &backing.object.object_ref()).filter(|it| !it.passes_by(ctx)) {
        let found = it.port_in(backing.service);
        let port = found.ok().flatten().map(|(port, _)| port);
        if port.is_some_and(|port| !backing.ports.iter().any(|own| std::ptr::eq(*own, port))) {
            continue;
        }
        let attachments = gateways::attachments(ctx, it);
        // A host that no gateway has is meant for the sidecars, provided that the route has another for the gateways.
        if it.route.is_also_in_mesh
            && attachments.iter().all(Attachment::lacks_listener)
            && *uses_a_gateway.entry(&it.object.meta.uid).or_insert_with(|| gateways::takes_a_host(ctx, it.object))
        {
            continue;
        }
        let via = it.display_name();
        let candidate_for = |attachment: Option<&Attachment<'_>>| {
            let mut candidate = backing.candidate(via.clone(), it.url(attachment).or(backing.internal().url), port);
            candidate.since = it.route.changed;
            candidate.created = it.object.meta.created;
            candidate.access = it.access(attachment);
            candidate.access.destination = backing.if_own(candidate.access.destination.take());
            it.add_missing_backend(ctx, &mut candidate);
            match found {
                Err(port) => {
                    let is_target =
                        it.route.target_ports == TargetPorts::Required && matches!(port, PortName::Number(_));
                    let noun = if is_target { "target port" } else { "port" };
                    let message = format!("{via} routes to {noun} {port}, which service {service} lacks");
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
        if it.route.parents().is_empty() {
            let mut candidate = candidate_for(None);
            match &it.route.admission {
                // Some controllers never write an address.
                Admission::ByAddress if it.route.address.is_none() => {
                    candidate.await_address(
                        "has no address",
                        load_balancer_failure(ctx, it.object),
                        AddressNeed::Optional,
                    );
                }
                Admission::Awaited => candidate.await_controller(ctx, "has not been admitted by a router"),
                Admission::Rejected(why) => {
                    candidate.fault =
                        Some(Problem::new(Reason::ROUTE_REJECTED, format!("{via} is rejected by {why}"), true));
                }
                _ => {}
            }
            candidates.push(candidate);
        }
        for attachment in attachments {
            let mut candidate = candidate_for(Some(&attachment));
            if found.is_ok() {
                attachment.add_faults(backing, &mut candidate);
            }
            candidates.push(candidate);
        }
    }
    candidates
}

/// A route to a Service that is missing or selects nothing, where that Service or the route has the workload's name.
pub(super) fn broken_route(ctx: &WorkloadContext<'_>, has_pods: bool, has_service: bool) -> Option<EndpointCandidate> {
    let index = ctx.index;
    let own = &ctx.object.meta;
    let fault_of = |object_ref: &ObjectRef| {
        let selects_some = |service: &Service| {
            service.is_alias()
                || index.templates(&own.namespace).any(|template| service.selects(template) != SelectorMatch::No)
                || ctx.index.slices_of(object_ref).any(|slice| !slice.pods.is_empty())
        };
        match index.at(object_ref).map(|object| &object.body) {
            _ if object_ref.namespace != own.namespace => None,
            None if ctx.sees(&SERVICES) => Some("does not exist"),
            Some(Body::Service(service)) if has_pods && !selects_some(service) => Some("selects no pod"),
            _ => None,
        }
    };
    let service = ObjectRef::new(&SERVICES, &own.namespace, ctx.workload.service.as_ref().unwrap_or(&own.name));
    let by_service = MatchedRule::leading_to(ctx, &service).min_by_key(|it| it.object.object_ref());
    // An Ingress rule with no port names an action of AWS's controller, and no Service.
    let with_port = |route| {
        MatchedRule::all_of(route)
            .filter(|it| it.rule.port.is_some() || !matches!(it.route.admission, Admission::ByAddress))
    };
    let same_name = ROUTES.iter().filter_map(|it| index.get(it, &own.namespace, &own.name));
    // A route of the same name may be another workload's if it leads anywhere, or if this workload has no Service.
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

/// Why one of the routes in the workload's namespace cannot be read. It may lead to the workload.
pub(super) fn unreadable(ctx: &WorkloadContext<'_>) -> Option<Text> {
    let routes = ctx.index.referring_to(&ObjectRef::of_unreadable_routes(&ctx.object.meta.namespace));
    routes.filter_map(|it| if let Body::Unreadable(why) = &it.body { Some(why) } else { None }).min().cloned()
}

impl MatchedRule<'_> {
    fn access(&self, attachment: Option<&Attachment<'_>>) -> Access {
        let Self { object, route, rule } = self;
        let is_named = rule.host.is_some() || attachment.is_some_and(Attachment::names_a_host);
        let address = attachment.map_or(route.address.as_ref(), Attachment::address).filter(|it| !it.is_empty());
        let own_secret = rule.secret.iter().map(|name| ObjectRef::new(&SECRETS, &object.meta.namespace, name));
        let (is_secure, _, port) = attachment.map_or((rule.secure, None, None), Attachment::origin);
        let wildcard = rule.wildcard.clone().or_else(|| attachment?.wildcard()).filter(|_| is_secure && !is_named);
        Access {
            is_named,
            wildcard: wildcard.map(|host| TlsHost { host, port: port.unwrap_or(443) }),
            is_port_unknown: route.is_port_unknown,
            is_certified_elsewhere: route.is_certified_elsewhere,
            is_shared: false,
            secrets: attachment.map_or_else(|| own_secret.collect(), Attachment::secrets),
            destination: address.cloned().map(Destination::Route).or(is_named.then_some(Destination::Host)),
            paths: if attachment.is_none_or(Attachment::takes_a_check) { rule.matches.clone() } else { Box::default() },
            service: Some(self.service()),
        }
    }

    fn url(&self, attachment: Option<&Attachment<'_>>) -> Option<Text> {
        let (secure, host, port) =
            attachment.map_or((self.rule.secure, self.route.address.clone(), None), Attachment::origin);
        let host = self.rule.host.clone().or(host).filter(|host| !host.is_empty())?;
        Some(urls::join(if secure { "https" } else { "http" }, &host, port, &self.rule.path))
    }
}
