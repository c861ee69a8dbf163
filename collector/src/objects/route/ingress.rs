//! An Ingress, at `v1` or at the retired versions that saved files still hold.

use adsum_model::Text;
use serde::Deserialize;

use super::rules::{Admission, PathMatch, Route, RouteRule, TargetPorts, plain_path};
use super::traefik::has_usual_port;
use crate::objects::raw::{Annotations, List, RawMetadata, RawObject, ReadResult, nullable, parse};
use crate::objects::service::{LoadBalancerStatus, PortName, covers, exact_host, external_host, wildcard_host};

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
#[serde(default, rename_all = "camelCase")]
struct Path {
    path: String,
    path_type: Text,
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
#[serde(default, rename_all = "camelCase")]
struct Tls {
    hosts: List<Text>,
    secret_name: Option<Text>,
}

impl Tls {
    fn covers(&self, host: &str) -> bool {
        self.hosts.is_empty() || self.hosts.iter().any(|own| covers(own, host))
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

/// Some controllers take their certificate from an annotation, and need no `tls` in the spec.
fn is_secured_by_annotation(it: &Annotations) -> bool {
    [it.aws_certificate, it.google_managed_certificate, it.google_certificate].iter().any(Option::is_some)
        || it.aws_listeners.as_ref().is_some_and(|listeners| listeners.contains("HTTPS"))
        || [&it.traefik_tls, &it.nginx_forces_tls].iter().any(|it| it.as_deref() == Some("true"))
        || it.traefik_entry_points.as_deref() == Some("websecure")
}

pub(in crate::objects) fn read(json: &str) -> ReadResult<Route> {
    let RawObject { mut metadata, spec, status } = parse::<RawObject<Spec, LoadBalancerStatus>>(json)?;
    let published = external_host(&metadata);
    let rule = |host: &str, (path, path_type): (&str, &str), backend: &Backend| {
        let host = published.as_deref().filter(|_| host.is_empty()).unwrap_or(host);
        let (service, port) = match &backend.service {
            Some(ServiceBackend { name, port }) => (name, port.number.as_ref().or(port.name.as_ref())),
            None => (backend.service_name.as_ref()?, backend.service_port.as_ref()),
        };
        let tls = spec.tls.iter().filter(|tls| tls.covers(host)).min_by_key(|tls| tls.hosts.is_empty());
        let path_match = if path_type == "Exact" { PathMatch::exact(path) } else { PathMatch::prefix(path) };
        Some(RouteRule {
            number: 0,
            host: exact_host(host),
            wildcard: wildcard_host(host),
            path: plain_path(path),
            matches: path_match.filter(|_| !host.contains('*')).into_iter().collect(),
            secure: tls.is_some() || is_secured_by_annotation(&metadata.annotations),
            secret: tls.and_then(|tls| tls.secret_name.clone()),
            namespace: metadata.namespace.clone(),
            service: service.clone(),
            subset: None,
            // AWS's controller reads this name as "see my annotations".
            port: port.filter(|port| !matches!(port, PortName::Name(name) if name == "use-annotation")).cloned(),
        })
    };
    let mut rules = Vec::new();
    for HostRule { host, http } in spec.rules.iter() {
        rules.extend(http.paths.iter().filter_map(|it| rule(host, (&it.path, &it.path_type), &it.backend)));
        rules.extend(
            spec.default_backend.iter().filter(|_| http.paths.is_empty()).filter_map(|it| rule(host, ("", ""), it)),
        );
    }
    rules.extend(spec.default_backend.iter().filter_map(|backend| rule("", ("", ""), backend)));
    let address = status.address();
    address.iter().for_each(|address| metadata.refer_to_host(address));
    let target_ports = target_ports(&metadata, &spec);
    let is_port_unknown =
        metadata.annotations.traefik_entry_points.as_ref().is_some_and(|it| !has_usual_port(it.split(',')));
    let route = Route {
        address,
        target_ports,
        is_port_unknown,
        is_certified_elsewhere: spec.tls.is_empty(),
        ..Route::new(rules, Admission::ByAddress, &mut metadata)
    };
    Ok((metadata, route))
}
