//! The shape that all kinds of route are read into.

use adsum_model::{Text, Timestamp, scrub};
use serde::Deserialize;

use crate::objects::raw::RawMetadata;
use crate::objects::resource::{GATEWAYS, ISTIO_GATEWAYS, ObjectRef, Resource, SECRETS, SERVICES};
use crate::objects::service::PortName;

/// A route's hosts, matches, backends and parents multiply, so that a small object could fill the memory.
const MAX_COMBINATIONS: usize = 20_000;

pub(super) fn check_size(combinations: usize) -> Result<(), Text> {
    if combinations > MAX_COMBINATIONS {
        return Err(format!("it has more than {MAX_COMBINATIONS} combinations of host, match and backend").into());
    }
    Ok(())
}

pub(crate) struct Route {
    pub(crate) rules: Vec<RouteRule>,
    /// Positions in `rules`, in the order of their Services. Each of a thousand workloads looks for its own.
    pub(super) by_service: Box<[usize]>,
    /// Positions in `rules` and in their `matches`, in the order of the paths.
    pub(super) by_path: Box<[(usize, usize)]>,
    /// Where its controller says that its requests enter, unless it has parents that do.
    pub(crate) address: Option<Text>,
    pub(crate) admission: Admission,
    /// What its rules need in order to work, in the order of the rules. An Ingress and a Route have none.
    pub(crate) references: Vec<RuleRef>,
    pub(crate) target_ports: TargetPorts,
    /// It is served on a port that only its controller's own settings give.
    pub(crate) is_port_unknown: bool,
    /// Its controller has a certificate for it, which is none of cert-manager's.
    pub(crate) is_certified_elsewhere: bool,
    /// Istio's sidecars use it too, so some of its hosts may be meant for them alone.
    pub(crate) is_also_in_mesh: bool,
    pub(crate) missing_backend: MissingBackend,
    /// When the route last changed. The waits for its address and its DNS record start then.
    pub(crate) changed: Option<Timestamp>,
}

/// How it is known whether a controller has taken a route.
pub(crate) enum Admission {
    /// An Ingress gets an address.
    ByAddress,
    /// The listeners that it asks for, each with its answer.
    ByParents(Vec<(ParentRef, ParentStatus)>),
    /// What OpenShift's routers say.
    Admitted,
    Awaited,
    Rejected(Text),
    Unreported,
}

/// What a rule does when one of its several Services does not exist.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MissingBackend {
    /// The others take its share, or the route's status tells.
    NeedsNoCheck,
    LosesItsShare,
    BreaksItsRule,
}

pub(crate) struct RouteRule {
    /// The rule's index in its route.
    pub(crate) number: usize,
    /// Absent for any host, and for a wildcard.
    pub(crate) host: Option<Text>,
    /// Such as `*.example.com`.
    pub(crate) wildcard: Option<Text>,
    pub(crate) path: Text,
    /// The paths at which it takes a plain GET for its host. It has none if it asks for more, such as a header.
    pub(crate) matches: Box<[PathMatch]>,
    pub(crate) secure: bool,
    /// The Secret with its certificate, in the route's namespace.
    pub(crate) secret: Option<Text>,
    pub(crate) namespace: Text,
    pub(crate) service: Text,
    /// The part of that Service's pods which a DestinationRule gives this name.
    pub(crate) subset: Option<Text>,
    pub(crate) port: Option<PortName>,
}

impl RouteRule {
    fn backend(&self) -> (&Text, &Text) {
        (&self.namespace, &self.service)
    }
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PathMatch {
    /// It is empty for the root.
    pub(crate) path: Text,
    pub(crate) is_exact: bool,
}

impl PathMatch {
    /// Nothing for a pattern that asks for more than its start, such as `/v[0-9]+`.
    pub(crate) fn prefix(written: &str) -> Option<Self> {
        let path = plain_path(written);
        let rest = written.trim_start_matches('^').strip_prefix(path.as_str())?;
        (!rest.contains(|c: char| c.is_alphanumeric())).then_some(Self { path, is_exact: false })
    }

    pub(super) fn exact(written: &str) -> Option<Self> {
        let path = plain_path(written);
        (path == written || written == "/").then_some(Self { path, is_exact: true })
    }

    pub(crate) fn encloses(&self, other: &Self) -> bool {
        self == other || self.takes(&format!("{}/", other.path))
    }

    pub(crate) fn takes(&self, path: &str) -> bool {
        match self.is_exact {
            true => path == self.path || (path == "/" && self.path.is_empty()),
            false => {
                let rest = path.strip_prefix(self.path.trim_end_matches('/'));
                rest.is_some_and(|rest| rest.starts_with('/') || path == self.path)
            }
        }
    }
}

/// Whether a route's controller lets it name a Service's port by its `targetPort`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TargetPorts {
    Accepted,
    Refused,
    /// OpenShift takes a number for the pods' port, and a name for the Service's.
    Required,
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
    /// It also makes the object refer to its Services, hosts, Secrets and parents.
    pub(super) fn new(rules: Vec<RouteRule>, admission: Admission, metadata: &mut RawMetadata) -> Self {
        let changed = metadata.last_change_or_creation();
        let mut by_service = Box::from_iter(0..rules.len());
        by_service.sort_by_key(|at| rules[*at].backend());
        let matches = rules.iter().enumerate().flat_map(|(at, rule)| (0..rule.matches.len()).map(move |it| (at, it)));
        let mut by_path = Box::from_iter(matches);
        by_path.sort_by_key(|(rule, at)| &rules[*rule].matches[*at].path);
        let route = Self {
            rules,
            by_service,
            by_path,
            address: None,
            admission,
            references: Vec::new(),
            target_ports: TargetPorts::Refused,
            is_port_unknown: false,
            is_certified_elsewhere: false,
            is_also_in_mesh: false,
            missing_backend: MissingBackend::NeedsNoCheck,
            changed,
        };
        for rule in &route.rules {
            metadata.refer_to(&SERVICES, Some(rule.namespace.clone()), rule.service.clone());
            rule.host.iter().chain(&rule.wildcard).for_each(|host| metadata.refer_to_host(host));
            rule.secret.iter().for_each(|secret| metadata.refer_to(&SECRETS, None, secret.clone()));
        }
        for (parent, _) in route.parents() {
            metadata.refer_to(parent.resource(), parent.namespace.clone(), parent.name.clone());
        }
        route
    }

    /// The rules that lead to a Service, in their order.
    pub(crate) fn rules_to(&self, service: &ObjectRef) -> impl Iterator<Item = &RouteRule> {
        let wanted = (&service.namespace, &service.name);
        let first = self.by_service.partition_point(|at| self.rules[*at].backend() < wanted);
        self.by_service[first..].iter().map(|at| &self.rules[*at]).take_while(move |rule| rule.backend() == wanted)
    }

    /// The matches whose paths begin so, each with its rule.
    pub(crate) fn matches_from(&self, start: &str) -> impl Iterator<Item = (&RouteRule, &PathMatch)> {
        let at = |&(rule, at): &(usize, usize)| (&self.rules[rule], &self.rules[rule].matches[at]);
        let first = self.by_path.partition_point(|it| at(it).1.path.as_str() < start);
        self.by_path[first..].iter().map(at).take_while(move |(_, it)| it.path.starts_with(start))
    }

    /// For a route whose paths say nothing of where a request goes.
    pub(super) fn forget_paths(&mut self) {
        self.by_path = Box::default();
        self.rules.iter_mut().for_each(|rule| rule.matches = Box::default());
    }

    /// Each host and path at which it takes a plain GET. No path ends in a slash.
    pub(crate) fn paths(&self) -> impl Iterator<Item = (&Option<Text>, &str)> {
        self.rules.iter().flat_map(|rule| rule.matches.iter().map(|it| (&rule.host, it.path.trim_end_matches('/'))))
    }

    pub(crate) fn references_of(&self, rule: usize) -> impl Iterator<Item = &RuleRef> {
        let first = self.references.partition_point(|it| it.rule < rule);
        self.references[first..].iter().take_while(move |it| it.rule == rule)
    }

    pub(crate) fn parents(&self) -> &[(ParentRef, ParentStatus)] {
        if let Admission::ByParents(parents) = &self.admission { parents } else { &[] }
    }
}

/// What a parent says of the route's present spec.
pub(crate) enum ParentStatus {
    /// Nothing, of any generation.
    Unanswered,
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
    pub(crate) subset: Option<Text>,
    pub(crate) port: Option<PortName>,
}

impl RuleRef {
    pub(super) fn of_backend(rule: usize, namespace: Text, name: Text) -> Self {
        Self { rule, purpose: RefPurpose::Backend, is_service: true, namespace, name, subset: None, port: None }
    }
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
    #[serde(skip)]
    pub(crate) is_istio: bool,
}

impl ParentRef {
    pub(crate) fn resource(&self) -> &'static Resource {
        if self.is_istio { &ISTIO_GATEWAYS } else { &GATEWAYS }
    }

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
    #[serde(rename = "type")]
    pub(super) form: Text,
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
