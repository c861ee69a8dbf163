//! Istio's VirtualServices, and the Gateways that give them a scheme and a port. Neither says whether it works.

use adsum_model::Text;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::gateway::{Gateway, Listener};
use super::rules::{Admission, ParentRef, ParentStatus, PathMatch, Route, RouteRule, plain_path};
use crate::objects::raw::{List, RawObject, ReadResult, parse};
use crate::objects::resource::{ObjectRef, SECRETS};
use crate::objects::service::{PortName, exact_host, wildcard_host};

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
    authority: Option<IgnoredAny>,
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
    port: Option<Port>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Port {
    number: u16,
    protocol: Text,
}

impl Match {
    fn is_for_a_gateway(&self) -> bool {
        self.gateways.is_empty() || self.gateways.iter().any(|gateway| gateway != "mesh")
    }

    fn written_path(&self) -> &str {
        self.uri
            .as_ref()
            .and_then(|it| it.exact.as_ref().or(it.prefix.as_ref()).or(it.regex.as_ref()))
            .map_or("", |it| it)
    }

    fn path_match(&self) -> Option<PathMatch> {
        let is_plain = [self.authority, self.headers, self.method, self.query_params].iter().all(Option::is_none);
        let is_prefix = self.uri.as_ref().is_none_or(|it| it.prefix.is_some() || self.written_path().ends_with(".*"));
        let path = self.written_path();
        if is_prefix { PathMatch::prefix(path) } else { PathMatch::exact(path) }.filter(|_| is_plain)
    }
}

impl Destination {
    /// Its Service's name, and namespace if that is given. Any other host is outside the cluster.
    fn service(&self) -> Option<(&str, Option<&str>)> {
        match Vec::from_iter(self.host.splitn(4, '.'))[..] {
            [name] => Some((name, None)),
            [name, namespace, "svc", ..] => Some((name, Some(namespace))),
            _ => None,
        }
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
    let outside = spec.hosts.iter().filter(|host| *host == "*" || (host.contains('.') && !host.contains(".svc")));
    let hosts = Vec::from_iter(outside);
    let mut rules = Vec::new();
    for (number, SpecRule { matches, route }) in spec.http.iter().chain(&*spec.tls).enumerate() {
        let any = [Match::default()];
        let matches = Vec::from_iter(if matches.is_empty() { &any[..] } else { matches }.iter());
        let matches = Vec::from_iter(matches.into_iter().filter(|it| it.is_for_a_gateway()));
        let Some(path) = matches.iter().map(|it| plain_path(it.written_path())).min_by_key(Text::len) else { continue };
        for WeightedDestination { destination, weight } in route.iter() {
            let Some((service, namespace)) = destination.service() else { continue };
            let takes_requests = route.len() == 1 || *weight > Some(0);
            rules.extend(hosts.iter().map(|host| {
                RouteRule {
                    number,
                    host: exact_host(host),
                    wildcard: wildcard_host(host),
                    path: path.clone(),
                    matches: matches
                        .iter()
                        .filter(|_| takes_requests && !host.starts_with("*."))
                        .filter_map(|it| it.path_match())
                        .collect(),
                    secure: false,
                    secret: None,
                    namespace: namespace.map_or_else(|| metadata.namespace.clone(), Text::from),
                    service: service.into(),
                    port: destination.port.as_ref().map(|port| PortName::Number(port.number)),
                }
            }));
        }
    }
    let route = Route::new(rules, Admission::ByParents(parents), &mut metadata);
    Ok((metadata, Some(route.into())))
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
