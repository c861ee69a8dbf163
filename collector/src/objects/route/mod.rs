//! Ingresses and HTTPRoutes, read into one shape: which host and path lead to which Service, and whether that works.

pub(super) mod gateway;
pub(super) mod http_route;
pub(super) mod ingress;

use std::fmt;

use adsum_model::Text;
use adsum_model::text::scrub;
use adsum_model::time::Timestamp;
use serde::Deserialize;

use super::resource::SERVICES;
use super::{Body, Condition, RawMetadata, ReadResult, ServicePort, nullable};

#[derive(Debug)]
pub(crate) struct Route {
    pub(crate) rules: Vec<RouteRule>,
    /// Where its load balancer is, for an Ingress.
    pub(crate) address: Option<Text>,
    /// The listeners that an HTTPRoute asks for, each with its answer. An Ingress has none.
    pub(crate) parents: Vec<(http_route::ParentRef, http_route::ParentStatus)>,
    /// All that the rules of an HTTPRoute refer to.
    pub(crate) references: Vec<http_route::RuleRef>,
    pub(crate) target_ports: TargetPorts,
    /// What the waits for its address and its DNS record are counted from.
    pub(crate) changed: Option<Timestamp>,
}

#[derive(Debug)]
pub(crate) struct RouteRule {
    /// Its place among the rules of an HTTPRoute.
    pub(crate) number: usize,
    /// Absent for any host, and for a wildcard.
    pub(crate) host: Option<Text>,
    pub(crate) path: Text,
    pub(crate) secure: bool,
    pub(crate) namespace: Text,
    pub(crate) service: Text,
    pub(crate) port: Option<PortName>,
}

/// Whether a route's controller lets it name a Service's port by its `targetPort`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TargetPorts {
    Accepted,
    Refused,
    /// Its class does not say which controller it has.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub(crate) enum PortName {
    Number(u16),
    Name(Text),
}

impl PortName {
    pub(crate) fn is_target_of(&self, port: &ServicePort) -> bool {
        port.target_port.as_ref() == Some(self)
    }

    pub(crate) fn names(&self, port: &ServicePort) -> bool {
        match self {
            Self::Number(number) => port.port == *number,
            Self::Name(name) => port.name == *name,
        }
    }
}

impl fmt::Display for PortName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => scrub(name).fmt(f),
        }
    }
}

/// The status of an Ingress, and of a Service.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LoadBalancerStatus {
    #[serde(deserialize_with = "nullable")]
    load_balancer: LoadBalancer,
    #[serde(deserialize_with = "nullable")]
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoadBalancer {
    #[serde(deserialize_with = "nullable")]
    ingress: Vec<Address>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    ip: Text,
    hostname: Text,
}

impl LoadBalancerStatus {
    /// Cilium says in a condition why it gives no address. Other controllers say so in Events.
    pub(super) fn refusal(&self) -> Option<Text> {
        let refuses = |it: &&Condition| it.subject.ends_with("IPAMRequestSatisfied") && it.status == "False";
        self.conditions.iter().find(refuses).map(|it| scrub(&it.words()))
    }

    /// Some controllers write an entry with nothing in it, to say that they are done. That is an empty address.
    pub(super) fn address(&self) -> Option<Text> {
        let each =
            self.load_balancer.ingress.iter().map(|it| if it.hostname.is_empty() { &it.ip } else { &it.hostname });
        each.min_by_key(|address| address.is_empty()).map(|address| scrub(address))
    }
}

/// Whether a Warning of this reason says why a Service or an Ingress gets no address.
pub(super) fn refuses_a_load_balancer(reason: &str) -> bool {
    // MetalLB's, AWS's two, and Google's two for an Ingress. Cloud providers' own all have the word in them.
    const REASONS: [&str; 5] = ["AllocationFailed", "FailedBuildModel", "FailedDeployModel", "Sync", "Translate"];
    REASONS.contains(&reason) || reason.contains("LoadBalancer")
}

fn exact_host(host: &str) -> Option<Text> {
    (!host.is_empty() && !host.contains('*')).then(|| scrub(host))
}

/// The first name that external-dns is asked to publish, under its present prefix or its earlier one.
pub(super) fn external_host(metadata: &RawMetadata) -> Option<Text> {
    let lists = [&metadata.annotations.external_hosts, &metadata.annotations.alpha_external_hosts];
    let mut hosts = lists.into_iter().flatten().flat_map(|list| list.split(','));
    hosts.find_map(|host| exact_host(host.trim().trim_end_matches('.')))
}

/// As much of a path as a person can follow: a pattern is cut back to its last whole segment.
fn plain_path(path: &str) -> Text {
    let pattern = path.find(|c: char| !c.is_ascii_alphanumeric() && !"/-_.~%".contains(c));
    let plain = &path[..pattern.unwrap_or(path.len())];
    let whole = if path[plain.len()..].starts_with("(/") || pattern.is_none() {
        plain
    } else {
        plain.rsplit_once('/').map_or("", |(whole, _)| whole)
    };
    if whole.starts_with('/') && whole != "/" { scrub(whole) } else { Text::default() }
}

fn body(mut metadata: RawMetadata, route: Route) -> ReadResult {
    for rule in &route.rules {
        metadata.refer_to(&SERVICES, Some(rule.namespace.clone()), rule.service.clone());
    }
    Ok((metadata, Body::Route(route.into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_cut_back_to_what_can_be_followed() {
        let paths = ["/", "", "/shop", "/shop/", "/*", "/api(/|$)(.*)", "/api/v[0-9]+", "/a/.*"];
        assert_eq!(paths.map(plain_path), ["", "", "/shop", "/shop/", "", "/api", "/api", "/a"]);
    }
}
