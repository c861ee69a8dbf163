//! Istio's VirtualServices, and the Gateways that give them a scheme and a port. Neither says whether it works.

use adsum_model::Text;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::gateway::{Gateway, Listener};
use super::rules::{
    Admission, MissingBackend, ParentRef, ParentStatus, PathMatch, Route, RouteRule, RuleRef, check_size, plain_path,
};
use crate::objects::raw::{List, RawObject, ReadResult, parse};
use crate::objects::resource::{ObjectRef, SECRETS};
use crate::objects::service::{PortName, covers, exact_host, wildcard_host};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    hosts: List<Text>,
    gateways: List<Text>,
    http: List<SpecRule>,
    tls: List<SpecRule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SpecRule {
    #[serde(rename = "match")]
    matches: List<Match>,
    route: List<WeightedDestination>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Match {
    uri: Option<StringMatch>,
    gateways: List<Text>,
    sni_hosts: List<Text>,
    authority: Option<StringMatch>,
    headers: Option<IgnoredAny>,
    method: Option<IgnoredAny>,
    query_params: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StringMatch {
    exact: Option<String>,
    prefix: Option<String>,
    regex: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WeightedDestination {
    destination: Destination,
    weight: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Destination {
    host: String,
    subset: Option<Text>,
    port: Option<Port>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Port {
    number: u16,
    protocol: Text,
}

impl Destination {
    /// The namespace and name of its Service.
    fn service(&self, own_namespace: &Text) -> Option<(Text, Text)> {
        let (name, namespace) = service_of(&self.host)?;
        Some((namespace.map_or_else(|| own_namespace.clone(), Text::from), name.into()))
    }
}

impl Match {
    fn is_for_a_gateway(&self) -> bool {
        self.gateways.is_empty() || self.gateways.iter().any(|gateway| gateway != "mesh")
    }

    fn takes_host(&self, host: &str) -> bool {
        let is_named = |StringMatch { exact, prefix, .. }: &StringMatch| {
            exact.as_ref().is_none_or(|it| it.split(':').next() == Some(host))
                && prefix.as_ref().is_none_or(|it| host.starts_with(it))
        };
        let is_sni = self.sni_hosts.is_empty() || self.sni_hosts.iter().any(|name| covers(name, host));
        host.starts_with('*') || (is_sni && self.authority.as_ref().is_none_or(is_named))
    }

    fn written_path(&self) -> &str {
        self.uri
            .as_ref()
            .and_then(|it| it.exact.as_ref().or(it.prefix.as_ref()).or(it.regex.as_ref()))
            .map_or("", |it| it)
    }

    fn path_match(&self) -> Option<PathMatch> {
        let is_plain = [self.headers, self.method, self.query_params].iter().all(Option::is_none)
            && self.authority.as_ref().is_none_or(|it| it.regex.is_none());
        let is_prefix = self.uri.as_ref().is_none_or(|it| it.prefix.is_some() || self.written_path().ends_with(".*"));
        let path = self.written_path();
        if is_prefix { PathMatch::prefix(path) } else { PathMatch::exact(path) }.filter(|_| is_plain)
    }
}

/// The Service that a host means, and its namespace if that is given. Any other host is outside the cluster.
pub(super) fn service_of(host: &str) -> Option<(&str, Option<&str>)> {
    match Vec::from_iter(host.splitn(4, '.'))[..] {
        [name] => Some((name, None)),
        [name, namespace, "svc", ..] => Some((name, Some(namespace))),
        _ => None,
    }
}

/// `NAME`, `NAMESPACE/NAME`, or the older `NAME.NAMESPACE.svc.cluster.local`.
fn parent(written: &str) -> ParentRef {
    let of_host = || written.split_once(".svc")?.0.split_once('.').map(|(name, namespace)| (namespace, name));
    let (namespace, name) = written.split_once('/').or_else(of_host).unwrap_or((".", written));
    let namespace = Some(namespace.into()).filter(|_| namespace != ".");
    ParentRef { namespace, name: name.into(), is_istio: true, ..ParentRef::default() }
}

pub(in crate::objects) fn read(json: &str) -> ReadResult<Option<Box<Route>>> {
    let RawObject { mut metadata, spec, .. } = parse::<RawObject<Spec>>(json)?;
    // Without a gateway it only routes within the mesh.
    let gateways = spec.gateways.iter().filter(|gateway| *gateway != "mesh");
    let parents = Vec::from_iter(gateways.map(|gateway| (parent(gateway), ParentStatus::Admitted)));
    if parents.is_empty() {
        return Ok((metadata, None));
    }
    let is_a_services = |host: &str| {
        service_of(host).is_some() || host.split_once('.').is_some_and(|(_, rest)| rest == metadata.namespace)
    };
    let hosts = Vec::from_iter(spec.hosts.iter().filter(|host| *host == "*" || !is_a_services(host)));
    let all_rules = spec.http.iter().chain(&*spec.tls).enumerate();
    let per_host: usize = all_rules.clone().map(|(_, it)| it.matches.len().max(1) * it.route.len().max(1)).sum();
    check_size(per_host.saturating_mul(hosts.len() * parents.len()))?;
    let references = all_rules.clone().flat_map(|(number, rule)| rule.references(number, &metadata.namespace));
    let for_each_host = all_rules.flat_map(|rule| hosts.iter().map(move |host| (rule, host)));
    let rules = for_each_host.flat_map(|((number, rule), host)| rule.for_host(number, host, &metadata.namespace));
    let route = Route {
        references: references.collect(),
        is_also_in_mesh: spec.gateways.iter().any(|gateway| gateway == "mesh"),
        missing_backend: MissingBackend::LosesItsShare,
        ..Route::new(rules.collect(), Admission::ByParents(parents), &mut metadata)
    };
    Ok((metadata, Some(route.into())))
}

impl SpecRule {
    fn has_share(&self, destination: &WeightedDestination) -> bool {
        self.route.len() == 1 || destination.weight > Some(0)
    }

    fn references(&self, number: usize, own_namespace: &Text) -> impl Iterator<Item = RuleRef> {
        self.route.iter().filter(|it| self.has_share(it)).filter_map(
            move |WeightedDestination { destination, .. }| {
                let (namespace, service) = destination.service(own_namespace)?;
                Some(RuleRef { subset: destination.subset.clone(), ..RuleRef::of_backend(number, namespace, service) })
            },
        )
    }

    /// One for each of its destinations, if it takes requests for the host at a gateway.
    fn for_host(&self, number: usize, host: &str, own_namespace: &Text) -> Vec<RouteRule> {
        let any = [Match::default()];
        let matches = if self.matches.is_empty() { &any[..] } else { &self.matches };
        let matches = Vec::from_iter(matches.iter().filter(|it| it.is_for_a_gateway() && it.takes_host(host)));
        let path = matches.iter().map(|it| plain_path(it.written_path())).min_by_key(Text::len);
        let rule = |weighted @ WeightedDestination { destination, .. }: &WeightedDestination| {
            let (namespace, service) = destination.service(own_namespace)?;
            let takes_a_check = self.has_share(weighted) && !host.starts_with("*.");
            Some(RouteRule {
                number,
                host: exact_host(host),
                wildcard: wildcard_host(host),
                path: path.clone()?,
                matches: matches.iter().filter(|_| takes_a_check).filter_map(|it| it.path_match()).collect(),
                secure: false,
                secret: None,
                namespace,
                service,
                subset: destination.subset.clone(),
                port: destination.port.as_ref().map(|port| PortName::Number(port.number)),
            })
        };
        self.route.iter().filter_map(rule).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GatewaySpec {
    servers: List<Server>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Server {
    port: Port,
    hosts: List<Text>,
    tls: Option<ServerTls>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServerTls {
    credential_name: Option<Text>,
}

pub(in crate::objects) fn read_gateway(json: &str) -> ReadResult<Gateway> {
    let RawObject { mut metadata, spec, .. } = parse::<RawObject<GatewaySpec>>(json)?;
    let mut listeners = Vec::new();
    for Server { port, hosts, tls } in spec.servers.iter() {
        let protocol = match port.protocol.to_ascii_uppercase().as_str() {
            "HTTPS" | "TLS" => "HTTPS",
            "HTTP" | "HTTP2" | "GRPC" | "GRPC-WEB" => "HTTP",
            _ => continue,
        };
        // The Secret is in the namespace of the gateway's pods, which this does not name.
        let secret = tls.as_ref().and_then(|tls| tls.credential_name.as_ref());
        let secrets = Vec::from_iter(secret.map(|name| ObjectRef::new(&SECRETS, &Text::default(), name)));
        listeners.extend(hosts.iter().map(|host| Listener {
            hostname: host.rsplit('/').next().filter(|host| *host != "*").unwrap_or_default().into(),
            only_namespace: match host.split_once('/') {
                Some(("*", _)) | None => None,
                Some((".", _)) => Some(metadata.namespace.clone()),
                Some((namespace, _)) => Some(namespace.into()),
            },
            // A server may name its pods' port, and Istio's own gateway has these behind the usual two.
            port: match port.number {
                8080 => 80,
                8443 => 443,
                number => number,
            },
            protocol: protocol.into(),
            secrets: secrets.clone(),
            ..Listener::default()
        }));
    }
    let gateway = Gateway::new(listeners, None, None, &mut metadata);
    Ok((metadata, gateway))
}
