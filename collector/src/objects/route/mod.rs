//! Ingresses and HTTPRoutes, read into one shape: which host and path lead to which Service, and whether that works.

pub(super) mod gateway_api;
pub(super) mod ingress;

use std::fmt;

use adsum_model::Text;
use adsum_model::text::scrub;
use adsum_model::time::Timestamp;
use serde::Deserialize;

use super::resource::SERVICES;
use super::{Body, Metadata, Port, Read, nullable};

#[derive(Debug)]
pub(crate) struct Route {
    pub(crate) rules: Vec<Rule>,
    pub(crate) admission: Admission,
    /// Where its load balancer is, for an Ingress.
    pub(crate) address: Option<Text>,
    /// The listeners that it asks for, for an HTTPRoute: those that took it first.
    pub(crate) parents: Vec<gateway_api::Parent>,
    /// What the waits for its address and its DNS record are counted from.
    pub(crate) changed: Option<Timestamp>,
}

#[derive(Debug)]
pub(crate) struct Rule {
    /// Absent for any host, and for a wildcard.
    pub(crate) host: Option<Text>,
    pub(crate) path: Text,
    pub(crate) secure: bool,
    pub(crate) namespace: Text,
    pub(crate) service: Text,
    pub(crate) port: Option<PortName>,
}

/// What the route's controller says of its present spec.
#[derive(Debug)]
pub(crate) enum Admission {
    /// Nothing yet. This completes "route NAME ...".
    Awaited(&'static str),
    Admitted,
    /// One parent took it, and another did not.
    Partly(Text),
    Rejected(Text),
    /// It was taken, but something that it refers to is missing or may not be used.
    Unresolved(Text),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub(crate) enum PortName {
    Number(u16),
    Name(Text),
}

impl PortName {
    pub(crate) fn names(&self, port: &Port) -> bool {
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
pub(super) struct Balanced {
    #[serde(deserialize_with = "nullable")]
    load_balancer: LoadBalancer,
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

impl Balanced {
    /// Some controllers write an entry with nothing in it, to say that they are done. That is an empty address.
    pub(super) fn address(&self) -> Option<Text> {
        let each =
            self.load_balancer.ingress.iter().map(|it| if it.hostname.is_empty() { &it.ip } else { &it.hostname });
        each.min_by_key(|address| address.is_empty()).map(|address| scrub(address))
    }
}

fn exact_host(host: &str) -> Option<Text> {
    (!host.is_empty() && !host.contains('*')).then(|| scrub(host))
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

fn body(mut metadata: Metadata, route: Route) -> Read {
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
