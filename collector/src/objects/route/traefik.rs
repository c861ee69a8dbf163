//! Traefik's IngressRoutes. They have no status, so only their Services and the checks say whether they work.

use adsum_model::Text;
use serde::Deserialize;

use super::rules::{Admission, MissingBackend, Route, RouteRule, RuleRef, check_size};
use super::traefik_rule::{Alternative, alternatives};
use crate::objects::raw::{List, RawObject, ReadResult, parse};
use crate::objects::service::PortName;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    entry_points: List<Text>,
    routes: List<SpecRoute>,
    tls: Option<Tls>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tls {
    secret_name: Option<Text>,
    cert_resolver: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SpecRoute {
    #[serde(rename = "match")]
    rule: String,
    services: List<Backend>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Backend {
    kind: Option<Text>,
    namespace: Option<Text>,
    name: Text,
    port: Option<PortName>,
    weight: Option<u32>,
}

/// Whether one of these entry points is, by its name, on port 80 or 443.
pub(super) fn has_usual_port<'a>(mut entry_points: impl Iterator<Item = &'a str>) -> bool {
    entry_points.any(|name| ["web", "websecure", "http", "https"].contains(&name.trim()))
}

pub(in crate::objects) fn read(json: &str) -> ReadResult<Route> {
    let RawObject { mut metadata, spec, .. } = parse::<RawObject<Spec>>(json)?;
    // Traefik's chart turns TLS on for all that use this entry point.
    let secure = spec.tls.is_some() || *spec.entry_points == ["websecure"];
    let Tls { secret_name: secret, cert_resolver } = spec.tls.unwrap_or_default();
    let mut rules = Vec::new();
    let mut references = Vec::new();
    for (number, SpecRoute { rule, services }) in spec.routes.iter().enumerate() {
        let alternatives = alternatives(rule);
        check_size(rules.len() + alternatives.len() * services.len())?;
        // A name with `@` is of another provider's service.
        let is_service =
            |it: &&Backend| it.kind.as_ref().is_none_or(|kind| kind == "Service") && !it.name.contains('@');
        for backend in services.iter().filter(is_service) {
            let namespace = backend.namespace.as_ref().unwrap_or(&metadata.namespace);
            references.push(RuleRef::of_backend(number, namespace.clone(), backend.name.clone()));
            rules.extend(alternatives.iter().map(|Alternative { host, path, is_conditional }| {
                let path = path.clone().unwrap_or_default();
                RouteRule {
                    number,
                    host: host.clone(),
                    wildcard: None,
                    path: path.path.clone(),
                    matches: (!is_conditional && backend.weight != Some(0)).then_some(path).into_iter().collect(),
                    secure,
                    secret: secret.clone(),
                    namespace: namespace.clone(),
                    service: backend.name.clone(),
                    subset: None,
                    port: backend.port.clone(),
                }
            }));
        }
    }
    let is_port_unknown = !spec.entry_points.is_empty() && !has_usual_port(spec.entry_points.iter().map(Text::as_str));
    let route = Route {
        references,
        is_port_unknown,
        missing_backend: MissingBackend::BreaksItsRule,
        is_certified_elsewhere: cert_resolver.is_some(),
        ..Route::new(rules, Admission::Unreported, &mut metadata)
    };
    Ok((metadata, route))
}
