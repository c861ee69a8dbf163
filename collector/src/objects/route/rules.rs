//! The shape that all kinds of route are read into.

use adsum_model::{Text, Timestamp, scrub};
use serde::Deserialize;

use crate::objects::raw::RawMetadata;
use crate::objects::resource::SERVICES;
use crate::objects::service::PortName;

pub(crate) struct Route {
    pub(crate) rules: Vec<RouteRule>,
    /// Where its load balancer is, for an Ingress.
    pub(crate) address: Option<Text>,
    /// The listeners that an HTTPRoute asks for, each with its answer. An Ingress has none.
    pub(crate) parents: Vec<(ParentRef, ParentStatus)>,
    /// All that the rules of an HTTPRoute refer to.
    pub(crate) references: Vec<RuleRef>,
    pub(crate) target_ports: TargetPorts,
    /// When the route last changed. The waits for its address and its DNS record start then.
    pub(crate) changed: Option<Timestamp>,
}

pub(crate) struct RouteRule {
    /// The rule's index in its HTTPRoute.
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
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TargetPorts {
    Accepted,
    Refused,
    /// The route's class does not say which controller it has.
    Unknown,
}

/// As much of a path as a person can follow: a pattern is cut back to its last whole segment.
pub(super) fn plain_path(path: &str) -> Text {
    let pattern = path.find(|c: char| !c.is_ascii_alphanumeric() && !"/-_.~%".contains(c));
    let plain = &path[..pattern.unwrap_or(path.len())];
    let ends_whole = path[plain.len()..].starts_with("(/") || pattern.is_none();
    let whole = if ends_whole { plain } else { plain.rsplit_once('/').map_or("", |(whole, _)| whole) };
    if whole.starts_with('/') && whole != "/" { scrub(whole) } else { Text::default() }
}

impl Route {
    pub(super) fn refer_to_services(&self, metadata: &mut RawMetadata) {
        for rule in &self.rules {
            metadata.refer_to(&SERVICES, Some(rule.namespace.clone()), rule.service.clone());
        }
    }
}

/// What a parent says of the route's present spec.
pub(crate) enum ParentStatus {
    /// Nothing yet. This completes "httproute NAME ...".
    Awaited(&'static str),
    Admitted,
    /// The parent accepted the route without some of its rules.
    Partly(Text),
    Rejected(Text),
    Unresolved(Unresolved),
}

/// The route was taken, but something that it refers to is missing or may not be used.
pub(crate) struct Unresolved {
    pub(crate) reason: Text,
    /// The reason and the message.
    pub(crate) why: Text,
    pub(crate) since: Option<Timestamp>,
    /// The Gateway API says to drop an unusable mirror, but Envoy Gateway answers the whole rule with 500.
    pub(crate) mirror_breaks_rule: bool,
}

/// An object that a rule names.
pub(crate) struct RuleRef {
    /// The rule's index in the route.
    pub(crate) rule: usize,
    pub(crate) purpose: RefPurpose,
    pub(crate) is_service: bool,
    pub(crate) namespace: Text,
    pub(crate) name: Text,
    pub(crate) port: Option<PortName>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RefPurpose {
    Backend,
    Mirror,
    Filter,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ParentRef {
    pub(super) kind: Option<Text>,
    pub(super) namespace: Option<Text>,
    pub(crate) name: Text,
    pub(crate) section_name: Option<Text>,
    pub(crate) port: Option<u16>,
}

impl ParentRef {
    /// Its namespace, which is by default that of the route.
    pub(crate) fn namespace_or<'a>(&'a self, of_route: &'a Text) -> &'a Text {
        self.namespace.as_ref().unwrap_or(of_route)
    }

    /// A parent may also be a ListenerSet, which is not watched.
    pub(crate) fn is_gateway(&self) -> bool {
        self.kind.as_ref().is_none_or(|kind| kind == "Gateway")
    }

    /// Some controllers leave the section and the port out of their answer.
    pub(super) fn is_answered_by(&self, answer: &Self, own_namespace: &Text) -> bool {
        self.namespace_or(own_namespace) == answer.namespace_or(own_namespace)
            && self.name == answer.name
            && answer.section_name.as_ref().zip(self.section_name.as_ref()).is_none_or(|(a, b)| a == b)
            && answer.port.zip(self.port).is_none_or(|(a, b)| a == b)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ValueField {
    pub(super) value: String,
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
