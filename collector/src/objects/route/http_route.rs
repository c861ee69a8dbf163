//! HTTPRoutes and GRPCRoutes, and what each of their parents says of them.

use adsum_model::Text;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::rules::{
    Admission, ParentRef, ParentStatus, PathMatch, RefPurpose, Route, RouteRule, RuleRef, Unresolved, ValueField,
    check_size, plain_path,
};
use crate::objects::raw::{Condition, List, RawObject, ReadResult, parse};
use crate::objects::service::{PortName, exact_host, wildcard_host};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    hostnames: List<Text>,
    parent_refs: List<ParentRef>,
    rules: List<SpecRule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SpecRule {
    matches: List<Match>,
    backend_refs: List<Backend>,
    filters: List<Filter>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Filter {
    request_mirror: Option<Mirror>,
    extension_ref: Option<Backend>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Mirror {
    backend_ref: Backend,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Match {
    path: ValueField,
    /// A word in an HTTPRoute, and an object in a GRPCRoute.
    method: Option<serde_json::Value>,
    headers: List<IgnoredAny>,
    query_params: List<IgnoredAny>,
}

impl Match {
    fn path_match(&self) -> Option<PathMatch> {
        let is_plain = self.headers.is_empty()
            && self.query_params.is_empty()
            && self.method.as_ref().is_none_or(|it| it == "GET");
        let ValueField { form, value } = &self.path;
        let is_exact = form == "Exact" || (form == "RegularExpression" && !value.ends_with(".*"));
        if is_exact { PathMatch::exact(value) } else { PathMatch::prefix(value) }.filter(|_| is_plain)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Backend {
    kind: Option<Text>,
    namespace: Option<Text>,
    name: Text,
    port: Option<PortName>,
    weight: Option<u32>,
    filters: List<Filter>,
}

impl Backend {
    fn is_service(&self) -> bool {
        self.kind.as_ref().is_none_or(|kind| kind == "Service")
    }
}

impl SpecRule {
    fn references(&self) -> impl Iterator<Item = (RefPurpose, &Backend)> {
        let filters = || self.filters.iter().chain(self.backend_refs.iter().flat_map(|backend| &*backend.filters));
        let mirrors = filters().filter_map(|it| Some((RefPurpose::Mirror, &it.request_mirror.as_ref()?.backend_ref)));
        let extensions = filters().filter_map(|it| Some((RefPurpose::Filter, it.extension_ref.as_ref()?)));
        self.backend_refs.iter().map(|backend| (RefPurpose::Backend, backend)).chain(mirrors).chain(extensions)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    parents: List<RawParentStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawParentStatus {
    parent_ref: ParentRef,
    controller_name: Text,
    conditions: List<Condition>,
}

/// Controllers leave answers behind for earlier generations, and for parents that are no longer asked.
fn status_for(parent: &ParentRef, answers: &[RawParentStatus], namespace: &Text, generation: u64) -> ParentStatus {
    let own = || answers.iter().filter(|answer| parent.is_answered_by(&answer.parent_ref, namespace));
    let all: Vec<&Condition> = own().flat_map(|answer| &*answer.conditions).collect();
    let generation = all.iter().filter_map(|it| it.observed_generation).fold(generation, u64::max);
    let current = || all.iter().filter(|it| it.observed_generation.is_none_or(|seen| seen == generation));
    let find = |subject: &str, status: &str| current().find(|it| it.subject == subject && it.status == status);
    if let Some(refusal) = find("Accepted", "False").filter(|it| it.reason != "Pending") {
        return ParentStatus::Rejected(refusal.reason_and_message());
    }
    // A Service has no endpoints whenever its workload starts or rests, and its slices say more about that.
    if let Some(refusal) = find("ResolvedRefs", "False").filter(|it| it.reason != "EndpointsNotFound") {
        return ParentStatus::Unresolved(Unresolved {
            reason: refusal.reason.clone(),
            why: refusal.reason_and_message(),
            since: refusal.last_transition_time,
            mirror_breaks_rule: own().any(|answer| answer.controller_name.contains("envoyproxy.io")),
        });
    }
    match find("PartiallyInvalid", "True") {
        _ if all.is_empty() => ParentStatus::Unanswered,
        _ if find("Accepted", "True").is_none() => ParentStatus::Awaited("has not been accepted by its gateway"),
        _ if find("Programmed", "False").is_some() => ParentStatus::Awaited("has not been programmed by its gateway"),
        Some(dropped) => ParentStatus::Partly(dropped.reason_and_message()),
        None => ParentStatus::Admitted,
    }
}

pub(in crate::objects) fn read_grpc(json: &str) -> ReadResult<Option<Box<Route>>> {
    let (metadata, mut route) = read(json)?;
    // A check speaks no gRPC.
    route.iter_mut().for_each(|route| route.forget_paths());
    Ok((metadata, route))
}

pub(in crate::objects) fn read(json: &str) -> ReadResult<Option<Box<Route>>> {
    let RawObject { mut metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
    let namespace = metadata.namespace.clone();
    // A mesh's routes have a Service for a parent, and take no requests from outside.
    let gateways = spec.parent_refs.0.into_iter().filter(|it| it.kind.as_ref().is_none_or(|kind| kind != "Service"));
    let answered = |parent: ParentRef| {
        let parent_status = status_for(&parent, &status.parents, &namespace, metadata.generation);
        (parent, parent_status)
    };
    let parents: Vec<_> = gateways.map(answered).collect();
    if parents.is_empty() {
        return Ok((metadata, None));
    }

    let any_host = [Text::default()];
    let hosts = if spec.hostnames.is_empty() { &any_host[..] } else { &spec.hostnames };
    let per_host: usize = spec.rules.iter().map(|it| it.matches.len().max(1) * it.backend_refs.len()).sum();
    check_size(per_host.saturating_mul(hosts.len() * parents.len()))?;
    let mut rules = Vec::new();
    let mut references = Vec::new();
    for (number, rule @ SpecRule { matches, backend_refs, .. }) in spec.rules.iter().enumerate() {
        references.extend(rule.references().map(|(purpose, named)| RuleRef {
            rule: number,
            purpose,
            is_service: named.is_service(),
            namespace: named.namespace.clone().unwrap_or_else(|| namespace.clone()),
            name: named.name.clone(),
            subset: None,
            port: named.port.clone(),
        }));
        let path =
            matches.iter().map(|it| plain_path(&it.path.value)).min_by_key(|path| path.len()).unwrap_or_default();
        let any = matches.is_empty().then(PathMatch::default);
        let matches: Box<[_]> = matches.iter().filter_map(Match::path_match).chain(any).collect();
        for backend in backend_refs.iter().filter(|it| it.is_service()) {
            let takes_a_check = |host: &Text| backend.weight != Some(0) && !host.contains('*');
            rules.extend(hosts.iter().map(|host| RouteRule {
                number,
                host: exact_host(host),
                wildcard: wildcard_host(host),
                path: path.clone(),
                matches: if takes_a_check(host) { matches.clone() } else { Box::default() },
                secure: false,
                secret: None,
                namespace: backend.namespace.clone().unwrap_or_else(|| namespace.clone()),
                service: backend.name.clone(),
                subset: None,
                port: backend.port.clone(),
            }));
        }
    }
    let route = Route { references, ..Route::new(rules, Admission::ByParents(parents), &mut metadata) };
    Ok((metadata, Some(route.into())))
}
