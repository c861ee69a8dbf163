//! Traefik's IngressRoutes. They have no status, so only their Services and the checks say whether they work.

use adsum_model::Text;
use serde::Deserialize;

use super::rules::{Admission, PathMatch, Route, RouteRule};
use crate::objects::raw::{List, RawObject, ReadResult, parse};
use crate::objects::service::{PortName, exact_host};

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

/// What a rule such as ``Host(`a`) && PathPrefix(`/b`)`` asks of a request.
#[derive(Default)]
struct Matchers {
    hosts: Vec<Text>,
    paths: Vec<PathMatch>,
    /// It asks for more than a host and a path, or pairs certain hosts with certain paths.
    is_conditional: bool,
}

fn matchers(rule: &str) -> Matchers {
    let mut found = Matchers::default();
    let (mut matcher, mut is_negated) = ("", false);
    let pieces = Vec::from_iter(rule.split(['`', '"']));
    for pair in pieces.chunks_exact(2) {
        let (syntax, argument) = (pair[0].trim_end(), pair[1]);
        // After a comma, Traefik 2 takes more arguments for the same matcher.
        if let Some(call) = syntax.strip_suffix('(').map(str::trim_end) {
            matcher = call.rsplit(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
            is_negated = call.contains('!');
            let is_host_after_a_path = matcher == "Host" && !found.paths.is_empty() && !found.hosts.is_empty();
            found.is_conditional |= is_host_after_a_path;
        }
        match matcher {
            _ if is_negated => found.is_conditional = true,
            "Host" | "HostHeader" => found.hosts.extend(exact_host(argument)),
            "PathPrefix" => found.paths.extend(PathMatch::prefix(argument)),
            "Path" => found.paths.extend(PathMatch::exact(argument)),
            _ => found.is_conditional = true,
        }
    }
    if !rule.contains("Path") {
        found.paths.extend(PathMatch::prefix("/"));
    }
    found
}

/// Whether one of these entry points is, by its name, on port 80 or 443.
pub(super) fn has_usual_port<'a>(mut entry_points: impl Iterator<Item = &'a str>) -> bool {
    entry_points.any(|name| ["web", "websecure", "http", "https"].contains(&name.trim()))
}

pub(in crate::objects) fn read(json: &str) -> ReadResult<Route> {
    let RawObject { mut metadata, spec, .. } = parse::<RawObject<Spec>>(json)?;
    // Traefik's chart turns TLS on for all that use this entry point.
    let secure = spec.tls.is_some() || *spec.entry_points == ["websecure"];
    let secret = spec.tls.and_then(|tls| tls.secret_name);
    let mut rules = Vec::new();
    for (number, SpecRoute { rule, services }) in spec.routes.iter().enumerate() {
        let Matchers { hosts, paths, is_conditional } = matchers(rule);
        let hosts = if hosts.is_empty() { vec![None] } else { hosts.into_iter().map(Some).collect() };
        // A name with `@` is of another provider's service.
        let is_service =
            |it: &&Backend| it.kind.as_ref().is_none_or(|kind| kind == "Service") && !it.name.contains('@');
        for backend in services.iter().filter(is_service) {
            let takes_a_check = !is_conditional && backend.weight != Some(0);
            rules.extend(hosts.iter().map(|host| RouteRule {
                number,
                host: host.clone(),
                wildcard: None,
                path: paths.first().map(|it| it.path.clone()).unwrap_or_default(),
                matches: if takes_a_check { paths.clone().into() } else { Box::default() },
                secure,
                secret: secret.clone(),
                namespace: backend.namespace.clone().unwrap_or_else(|| metadata.namespace.clone()),
                service: backend.name.clone(),
                port: backend.port.clone(),
            }));
        }
    }
    let is_port_unknown = !spec.entry_points.is_empty() && !has_usual_port(spec.entry_points.iter().map(Text::as_str));
    let route = Route { is_port_unknown, ..Route::new(rules, Admission::Unreported, &mut metadata) };
    Ok((metadata, route))
}
