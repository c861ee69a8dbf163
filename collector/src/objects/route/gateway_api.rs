//! HTTPRoutes, and the Gateways that give them their scheme and port.

use adsum_model::Text;
use adsum_model::text::scrub;
use serde::Deserialize;

use super::{Admission, PortName, Route, Rule, body, exact_host, plain_path};
use crate::objects::resource::GATEWAYS;
use crate::objects::{Body, Condition, Parts, Read, nullable, parse};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Parent {
    kind: Option<Text>,
    namespace: Option<Text>,
    pub(crate) name: Text,
    pub(crate) section_name: Option<Text>,
    pub(crate) port: Option<u16>,
}

impl Parent {
    /// Its namespace, which is by default that of the route.
    pub(crate) fn namespace_or<'a>(&'a self, of_route: &'a Text) -> &'a Text {
        self.namespace.as_ref().unwrap_or(of_route)
    }

    /// Some controllers leave the section and the port out of their answer.
    fn is_answered_by(&self, answer: &Self, own_namespace: &Text) -> bool {
        self.namespace_or(own_namespace) == answer.namespace_or(own_namespace)
            && self.name == answer.name
            && (answer.section_name.is_none()
                || self.section_name.is_none()
                || answer.section_name == self.section_name)
            && (answer.port.is_none() || self.port.is_none() || answer.port == self.port)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(deserialize_with = "nullable")]
    hostnames: Vec<Text>,
    #[serde(deserialize_with = "nullable")]
    parent_refs: Vec<Parent>,
    #[serde(deserialize_with = "nullable")]
    rules: Vec<SpecRule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SpecRule {
    #[serde(deserialize_with = "nullable")]
    matches: Vec<Match>,
    #[serde(deserialize_with = "nullable")]
    backend_refs: Vec<Backend>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Match {
    path: Valued,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Valued {
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Backend {
    kind: Option<Text>,
    namespace: Option<Text>,
    name: Text,
    port: Option<PortName>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    #[serde(deserialize_with = "nullable")]
    parents: Vec<Answer>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Answer {
    parent_ref: Parent,
    #[serde(deserialize_with = "nullable")]
    conditions: Vec<Condition>,
}

/// Controllers leave answers behind for earlier generations, and for parents that are no longer asked.
fn admission_by(parent: &Parent, answers: &[Answer], namespace: &Text, generation: u64) -> Admission {
    let own = answers.iter().filter(|answer| parent.is_answered_by(&answer.parent_ref, namespace));
    let all: Vec<&Condition> = own.flat_map(|answer| &answer.conditions).collect();
    let generation = all.iter().filter_map(|it| it.observed_generation).fold(generation, u64::max);
    let current = || all.iter().filter(|it| it.observed_generation.is_none_or(|seen| seen == generation));
    let find = |subject: &str, status: &str| current().find(|it| it.subject == subject && it.status == status);
    match find("Accepted", "False").filter(|it| it.reason != "Pending").or_else(|| find("ResolvedRefs", "False")) {
        Some(refusal) => {
            let said = [refusal.reason.as_str(), &refusal.message].into_iter().filter(|part| !part.is_empty());
            let why = scrub(&format!("gateway {}: {}", parent.name, said.collect::<Vec<_>>().join(": ")));
            if refusal.subject == "Accepted" { Admission::Rejected(why) } else { Admission::Unresolved(why) }
        }
        None if find("Accepted", "True").is_none() => Admission::Awaited("has not been accepted by its gateway"),
        None if find("Programmed", "False").is_some() => Admission::Awaited("has not been programmed by its gateway"),
        None => Admission::Admitted,
    }
}

pub(in crate::objects) fn read_route(json: &str) -> Read {
    let Parts { mut metadata, spec, status } = parse::<Parts<Spec, Status>>(json)?;
    let namespace = metadata.namespace.clone();
    // A mesh's routes have a Service for a parent, and are no way in from outside.
    let gateways = spec.parent_refs.into_iter().filter(|it| it.kind.as_ref().is_none_or(|kind| kind != "Service"));
    let mut answered: Vec<(Admission, Parent)> =
        gateways.map(|it| (admission_by(&it, &status.parents, &namespace, metadata.generation), it)).collect();
    answered.sort_by_key(|(admission, _)| match admission {
        Admission::Admitted => 0,
        Admission::Awaited(_) => 2,
        _ => 1,
    });
    let (admissions, parents): (Vec<_>, Vec<_>) = answered.into_iter().unzip();
    let mut admissions = admissions.into_iter();
    let Some(best) = admissions.next() else { return Ok((metadata, Body::Irrelevant)) };
    let admission =
        match (best, admissions.find(|other| matches!(other, Admission::Rejected(_) | Admission::Unresolved(_)))) {
            (Admission::Admitted, Some(Admission::Rejected(why) | Admission::Unresolved(why))) => {
                Admission::Partly(why)
            }
            (best, _) => best,
        };

    let mut hosts: Vec<Option<Text>> = spec.hostnames.iter().map(|host| exact_host(host)).collect();
    hosts.resize(hosts.len().max(1), None);
    let mut rules = Vec::new();
    for SpecRule { matches, backend_refs } in &spec.rules {
        let path =
            matches.iter().map(|it| plain_path(&it.path.value)).min_by_key(|path| path.len()).unwrap_or_default();
        for backend in backend_refs.iter().filter(|it| it.kind.as_ref().is_none_or(|kind| kind == "Service")) {
            rules.extend(hosts.iter().map(|host| Rule {
                host: host.clone(),
                path: path.clone(),
                secure: false,
                namespace: backend.namespace.clone().unwrap_or_else(|| namespace.clone()),
                service: backend.name.clone(),
                port: backend.port.clone(),
            }));
        }
    }
    for parent in &parents {
        metadata.refer_to(&GATEWAYS, parent.namespace.clone(), parent.name.clone());
    }
    let changed = metadata.last_change_or_creation();
    body(metadata, Route { rules, admission, address: None, parents, changed })
}

#[derive(Debug)]
pub(crate) struct Gateway {
    pub(crate) listeners: Vec<Listener>,
    pub(crate) address: Option<Text>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Listener {
    pub(crate) name: Text,
    pub(crate) hostname: Text,
    pub(crate) port: u16,
    pub(crate) protocol: Text,
}

impl Listener {
    /// Whether it takes a route that asks for `parent` and has this host.
    pub(crate) fn takes(&self, parent: &Parent, host: Option<&Text>) -> bool {
        let fits = |host: &Text| match self.hostname.strip_prefix('*') {
            Some(suffix) => host.ends_with(suffix),
            None => self.hostname.is_empty() || self.hostname == *host,
        };
        self.protocol.starts_with("HTTP")
            && parent.section_name.as_ref().is_none_or(|section| *section == self.name)
            && parent.port.is_none_or(|port| port == self.port)
            && host.is_none_or(fits)
    }

    pub(crate) fn host(&self) -> Option<Text> {
        exact_host(&self.hostname)
    }
}

pub(in crate::objects) fn read_gateway(json: &str) -> Read {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Spec {
        #[serde(deserialize_with = "nullable")]
        listeners: Vec<Listener>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        #[serde(deserialize_with = "nullable")]
        addresses: Vec<Valued>,
    }
    let Parts { metadata, spec, status } = parse::<Parts<Spec, Status>>(json)?;
    let address = status.addresses.first().map(|address| scrub(&address.value));
    Ok((metadata, Body::Gateway(Gateway { listeners: spec.listeners, address }.into())))
}
