//! OpenShift's Routes, and whether a router has admitted each.

use adsum_model::{Text, scrub};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::rules::{Admission, PathMatch, Route, RouteRule, TargetPorts, plain_path};
use crate::objects::raw::{Condition, List, Named, RawObject, ReadResult, parse};
use crate::objects::service::{PortName, exact_host};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    host: Text,
    path: String,
    to: Backend,
    alternate_backends: List<Backend>,
    port: Option<Port>,
    tls: Option<Tls>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Backend {
    name: Text,
    weight: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Port {
    target_port: PortName,
}

/// It may also hold a private key, which is not read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tls {
    termination: Text,
    certificate: Option<IgnoredAny>,
    external_certificate: Option<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    ingress: List<Router>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Router {
    host: Text,
    router_name: Text,
    router_canonical_hostname: Text,
    conditions: List<Condition>,
}

pub(in crate::objects) fn read(json: &str) -> ReadResult<Route> {
    let RawObject { mut metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
    // An answer for an earlier host stays until its router has seen the new one.
    let routers =
        || status.ingress.iter().filter(|it| spec.host.is_empty() || it.host.is_empty() || it.host == spec.host);
    let answer =
        |wanted| routers().find_map(|router| Some((router, router.conditions.with_status("Admitted", wanted)?)));
    let admitting = answer("True").map(|(router, _)| router);
    let admission = match (admitting, answer("False")) {
        (Some(_), _) => Admission::Admitted,
        (None, Some((router, refusal))) => {
            let why = format!("router {}: {}", router.router_name, refusal.reason_and_message());
            Admission::Rejected(scrub(why.trim_end_matches([':', ' '])))
        }
        (None, None) => Admission::Awaited,
    };
    // With only a subdomain in the spec, the router makes up the host.
    let host = exact_host(&spec.host).or_else(|| exact_host(&admitting?.host));
    let rule = |backend: &Backend| RouteRule {
        number: 0,
        host: host.clone(),
        wildcard: None,
        path: plain_path(&spec.path),
        matches: PathMatch::prefix(&spec.path).filter(|_| backend.weight != Some(0)).into_iter().collect(),
        secure: spec.tls.is_some(),
        secret: spec.tls.as_ref().and_then(|tls| tls.external_certificate.as_ref()?.name.clone()),
        namespace: metadata.namespace.clone(),
        service: backend.name.clone(),
        subset: None,
        port: spec.port.as_ref().map(|port| port.target_port.clone()),
    };
    let rules = std::iter::once(&spec.to).chain(&*spec.alternate_backends).map(rule).collect();
    let address = admitting.and_then(|router| exact_host(&router.router_canonical_hostname));
    let uses_the_routers =
        |tls: &Tls| tls.termination != "passthrough" && tls.certificate.is_none() && tls.external_certificate.is_none();
    let is_certified_elsewhere = spec.tls.as_ref().is_some_and(uses_the_routers);
    let route = Route {
        address,
        is_certified_elsewhere,
        target_ports: TargetPorts::Required,
        ..Route::new(rules, admission, &mut metadata)
    };
    Ok((metadata, route))
}
