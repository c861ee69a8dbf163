//! One rule of a route, and whether a reference that does not resolve harms its requests.

use crate::context::WorkloadContext;
use crate::objects::{
    Body, Object, ObjectRef, PortName, RefPurpose, Route, RouteRule, RuleRef, SERVICES, Service, ServicePort,
    TargetPorts, Unresolved,
};

#[derive(Clone, Copy)]
pub(super) struct MatchedRule<'a> {
    pub(super) object: &'a Object,
    pub(super) route: &'a Route,
    pub(super) rule: &'a RouteRule,
}

impl<'a> MatchedRule<'a> {
    pub(super) fn all_of(object: &'a Object) -> impl Iterator<Item = Self> {
        object
            .as_route()
            .into_iter()
            .flat_map(move |route| route.rules.iter().map(move |rule| Self { object, route, rule }))
    }

    pub(super) fn leading_to(ctx: &WorkloadContext<'a>, service: &ObjectRef) -> impl Iterator<Item = Self> {
        let routes = ctx.index.referring_to(service).filter_map(|object| Some((object, object.as_route()?)));
        routes.flat_map(|(object, route)| route.rules_to(service).map(move |rule| Self { object, route, rule }))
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
        if self.route.target_ports == TargetPorts::Required
            && let PortName::Number(_) = named
        {
            let is_target =
                |port: &&ServicePort| named.is_target_of(port) || (port.target_port.is_none() && named.names(port));
            // Only the pods know the number of a port that the Service targets by name.
            let may_be = service.ports.iter().any(|port| matches!(port.target_port, Some(PortName::Name(_))));
            let found = service.ports.iter().find(is_target).map(|port| (port, false));
            return if found.is_some() || may_be { Ok(found) } else { Err(named) };
        }
        let lenient = self.route.target_ports != TargetPorts::Refused;
        let by_own = service.ports.iter().find(|port| named.names(port)).map(|port| (port, false));
        let by_target = || service.ports.iter().find(|port| lenient && named.is_target_of(port)).map(|it| (it, true));
        by_own.or_else(by_target).map(Some).ok_or(named)
    }

    /// The condition covers the whole route, and each controller has its own words for which reference it means.
    pub(super) fn impact(self, ctx: &WorkloadContext<'_>, unresolved: &Unresolved) -> Impact {
        let Self { object, route, rule } = self;
        let why = unresolved.why.as_str();
        let is_own_service = |it: &RuleRef| it.is_service && it.namespace == rule.namespace && it.name == rule.service;
        let impact_of = |it: &RuleRef| match it.purpose {
            RefPurpose::Backend if is_own_service(it) && (it.rule == rule.number || it.port == rule.port) => {
                Impact::OwnRule
            }
            _ if it.rule != rule.number => Impact::OtherRule,
            RefPurpose::Backend => Impact::OtherBackend,
            RefPurpose::Mirror if !unresolved.mirror_breaks_rule => Impact::Mirror,
            RefPurpose::Mirror | RefPurpose::Filter => Impact::OwnRule,
        };
        let is_missing = |it: &RuleRef| match ctx.index.get(&SERVICES, &it.namespace, &it.name).map(|it| &it.body) {
            Some(Body::Service(service)) if it.is_service => {
                it.port.as_ref().is_some_and(|named| !service.ports.iter().any(|port| named.names(port)))
            }
            _ => true,
        };
        let fits_the_reason = |reference: &RuleRef| match unresolved.reason.as_str() {
            "RefNotPermitted" => reference.namespace != object.meta.namespace,
            "InvalidKind" => !reference.is_service,
            _ => is_missing(reference),
        };
        let worst =
            |suspect: &dyn Fn(&RuleRef) -> bool| route.references.iter().filter(|it| suspect(it)).map(impact_of).max();
        // A name that stands alone comes late, since `backend` and `service` are names as well as words.
        worst(&|reference| names_exactly(why, reference) && fits_the_reason(reference))
            .or_else(|| worst(&|reference| names_exactly(why, reference)))
            .or_else(|| worst(&fits_the_reason))
            .or_else(|| worst(&|reference| words(why).any(|word| word == reference.name)))
            .or_else(|| route.references.iter().map(impact_of).min())
            .unwrap_or(Impact::OwnRule)
    }
}

/// From the least to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Impact {
    OtherRule,
    Mirror,
    /// A share of the rule's requests.
    OtherBackend,
    OwnRule,
}

fn words(message: &str) -> impl Iterator<Item = &str> {
    message.split(|c: char| !c.is_alphanumeric() && !"-./".contains(c)).map(|word| word.trim_end_matches('.'))
}

/// As `NAMESPACE/NAME`, as the host `NAME.NAMESPACE`, or in quotes.
fn names_exactly(message: &str, RuleRef { namespace, name, .. }: &RuleRef) -> bool {
    let is_path = |word: &str| word.rsplit('/').take(2).eq([name.as_str(), namespace.as_str()]);
    let is_host = |word: &str| word.split('.').take(2).eq([name.as_str(), namespace.as_str()]);
    let is_quoted = |(at, _): (usize, &str)| !message[..at].trim_end().to_lowercase().ends_with("namespace");
    words(message).any(|word| is_path(word) || is_host(word))
        || message.match_indices(&format!("\"{name}\"")).any(is_quoted)
}
