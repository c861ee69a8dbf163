//! An Ingress, at `v1` or at the retired versions that saved files still hold.

use adsum_model::Text;
use serde::Deserialize;

use super::rules::{Route, RouteRule, TargetPorts, plain_path};
use crate::objects::raw::{List, RawMetadata, RawObject, ReadResult, nullable, parse};
use crate::objects::service::{LoadBalancerStatus, PortName, exact_host, external_host};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    ingress_class_name: Option<Text>,
    #[serde(alias = "backend")]
    default_backend: Option<Backend>,
    rules: List<HostRule>,
    tls: List<Tls>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HostRule {
    host: Text,
    #[serde(deserialize_with = "nullable")]
    http: Http,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Http {
    paths: List<Path>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Path {
    path: String,
    backend: Backend,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Backend {
    service: Option<ServiceBackend>,
    service_name: Option<Text>,
    service_port: Option<PortName>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServiceBackend {
    name: Text,
    port: BackendPort,
}

#[derive(Default, Deserialize)]
struct BackendPort {
    number: Option<PortName>,
    name: Option<PortName>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tls {
    hosts: List<Text>,
}

impl Tls {
    fn covers(&self, host: &str) -> bool {
        let parent = host.split_once('.').map(|(_, parent)| parent);
        self.hosts.is_empty()
            || self.hosts.iter().any(|own| own == host || own.strip_prefix("*.").is_some_and(|it| Some(it) == parent))
    }
}

/// The API asks for a Service's own port, and ingress-nginx also takes its `targetPort`. A class can have any name, so
/// the program that writes the status counts too.
fn target_ports(metadata: &RawMetadata, spec: &Spec) -> TargetPorts {
    const STRICT: [&str; 14] = [
        "alb",
        "apisix",
        "aws",
        "azure",
        "cilium",
        "contour",
        "gce",
        "glbc",
        "istio",
        "kong",
        "ngrok",
        "openshift",
        "tailscale",
        "traefik",
    ];
    let class = spec.ingress_class_name.as_ref().or(metadata.annotations.ingress_class.as_ref());
    let names = || metadata.status_writers().chain(class);
    if names().any(|name| name.contains("nginx")) {
        TargetPorts::Accepted
    } else if class.is_none() || names().flat_map(|name| name.split(['-', '/', '.'])).any(|it| STRICT.contains(&it)) {
        TargetPorts::Refused
    } else {
        TargetPorts::Unknown
    }
}

pub(in crate::objects) fn read(json: &str) -> ReadResult<Route> {
    let RawObject { mut metadata, spec, status } = parse::<RawObject<Spec, LoadBalancerStatus>>(json)?;
    let published = external_host(&metadata);
    let rule = |host: &str, path: &str, backend: &Backend| {
        let host = published.as_deref().filter(|_| host.is_empty()).unwrap_or(host);
        let (service, port) = match &backend.service {
            Some(ServiceBackend { name, port }) => (name, port.number.as_ref().or(port.name.as_ref())),
            None => (backend.service_name.as_ref()?, backend.service_port.as_ref()),
        };
        Some(RouteRule {
            number: 0,
            host: exact_host(host),
            path: plain_path(path),
            secure: spec.tls.iter().any(|tls| tls.covers(host)),
            namespace: metadata.namespace.clone(),
            service: service.clone(),
            // AWS's controller reads this name as "see my annotations".
            port: port.filter(|port| !matches!(port, PortName::Name(name) if name == "use-annotation")).cloned(),
        })
    };
    let mut rules = Vec::new();
    for HostRule { host, http } in spec.rules.iter() {
        rules.extend(http.paths.iter().filter_map(|path| rule(host, &path.path, &path.backend)));
        rules.extend(spec.default_backend.iter().filter(|_| http.paths.is_empty()).filter_map(|it| rule(host, "", it)));
    }
    rules.extend(spec.default_backend.iter().filter_map(|backend| rule("", "", backend)));
    let route = Route {
        rules,
        address: status.address(),
        parents: Vec::new(),
        references: Vec::new(),
        target_ports: target_ports(&metadata, &spec),
        changed: metadata.last_change_or_creation(),
    };
    route.refer_to_services(&mut metadata);
    Ok((metadata, route))
}
