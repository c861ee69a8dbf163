//! One rule of an Ingress or an HTTPRoute.

use crate::context::WorkloadContext;
use crate::objects::{
    Body, Object, ObjectRef, PortName, Route, RouteRule, SERVICES, Service, ServicePort, TargetPorts,
};

#[derive(Clone, Copy)]
pub(super) struct MatchedRule<'a> {
    pub(super) object: &'a Object,
    pub(super) route: &'a Route,
    pub(super) rule: &'a RouteRule,
}

impl<'a> MatchedRule<'a> {
    pub(super) fn all_of(object: &'a Object) -> impl Iterator<Item = Self> {
        let route = if let Body::Route(route) = &object.body { Some(&**route) } else { None };
        route.into_iter().flat_map(move |route| route.rules.iter().map(move |rule| Self { object, route, rule }))
    }

    pub(super) fn leading_to(ctx: &WorkloadContext<'a>, service: &ObjectRef) -> impl Iterator<Item = Self> {
        ctx.index.referring_to(service).flat_map(Self::all_of).filter(move |it| it.service() == *service)
    }

    pub(super) fn service(&self) -> ObjectRef {
        ObjectRef::new(&SERVICES, &self.rule.namespace, &self.rule.service)
    }

    /// Such as `ingress web`.
    pub(super) fn display_name(&self) -> String {
        format!("{} {}", self.object.resource.kind.to_lowercase(), self.object.meta.name)
    }

    /// The port that it names, and whether it names it only by its target. The error is a port that the Service lacks.
    pub(super) fn port_in<'s>(&self, service: &'s Service) -> Result<Option<(&'s ServicePort, bool)>, &'a PortName> {
        let Some(named) = &self.rule.port else { return Ok(None) };
        let lenient = self.route.target_ports != TargetPorts::Refused;
        let by_own = service.ports.iter().find(|port| named.names(port)).map(|port| (port, false));
        let by_target = || service.ports.iter().find(|port| lenient && named.is_target_of(port)).map(|it| (it, true));
        by_own.or_else(by_target).map(Some).ok_or(named)
    }
}
