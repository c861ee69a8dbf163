//! Services, their load balancers, and the EndpointSlices that say where they really lead.

use adsum_model::{Text, Timestamp, scrub};
use derive_more::Display;
use serde::{Deserialize, Deserializer};

use super::raw::{Condition, Labels, List, Named, RawMetadata, RawObject, ReadResult, nullable, parse};
use super::resource::{ObjectRef, SERVICES};
use super::template::Template;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Service {
    #[serde(deserialize_with = "pairs")]
    selector: Box<[(Text, Text)]>,
    #[serde(rename = "clusterIP")]
    pub(crate) cluster_ip: Text,
    #[serde(rename = "externalIPs")]
    external_ips: List<Text>,
    #[serde(rename = "type")]
    service_type: Text,
    pub(crate) ports: List<ServicePort>,
    #[serde(skip)]
    pub(crate) balancer: Option<Box<ServiceLoadBalancer>>,
    #[serde(skip)]
    pub(crate) changed: Option<Timestamp>,
}

/// A map of one label takes ten times the room.
fn pairs<'de, D: Deserializer<'de>>(from: D) -> Result<Box<[(Text, Text)]>, D::Error> {
    nullable(from).map(|labels: Labels| labels.into_iter().collect())
}

/// What a Service of type LoadBalancer adds.
pub(crate) struct ServiceLoadBalancer {
    pub(crate) address: Option<Text>,
    /// A controller gave it that address. Anyone who can write a Service can give it an external IP.
    pub(crate) is_assigned: bool,
    /// The name that external-dns is asked to give it.
    pub(crate) host: Option<Text>,
    /// Why its status says that it gets no address.
    pub(crate) refusal: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ServicePort {
    pub(crate) name: Text,
    pub(crate) port: u16,
    pub(crate) protocol: Text,
    pub(crate) app_protocol: Text,
    pub(crate) target_port: Option<PortName>,
}

/// How a selector stands to a template.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SelectorMatch {
    Yes,
    /// The Service has no selector, or asks for labels that only the pods may have. Its EndpointSlices decide.
    Maybe,
    No,
}

/// A Service refers to each label that it asks for, by a name that no object can have.
fn label_name(key: &str, value: &str) -> Text {
    format!("{key}={value}").into()
}

impl Service {
    /// The references under which to find every Service that may select a template, including those with no selector.
    pub(crate) fn selector_refs(namespace: &Text, template: &Template) -> impl Iterator<Item = ObjectRef> {
        let labels = template.labels.iter().map(|(key, value)| label_name(key, value)).chain([label_name("", "")]);
        labels.map(move |label| ObjectRef::new(&SERVICES, namespace, &label))
    }

    pub(crate) fn selected_labels(&self) -> impl Iterator<Item = (&Text, &Text)> {
        self.selector.iter().map(|(key, value)| (key, value))
    }

    pub(crate) fn selects(&self, template: &Template) -> SelectorMatch {
        let mut matched = 0;
        for (key, value) in &self.selector {
            match template.labels.iter().find(|(own, _)| own == key) {
                Some((_, own)) if own == value => matched += 1,
                Some(_) => return SelectorMatch::No,
                None => {}
            }
        }
        match matched {
            0 if !self.selector.is_empty() => SelectorMatch::No,
            1.. if matched == self.selector.len() => SelectorMatch::Yes,
            _ => SelectorMatch::Maybe,
        }
    }

    /// Whether the Service is only another name for a host, and is not meant to select pods.
    pub(crate) fn is_alias(&self) -> bool {
        self.service_type == "ExternalName"
    }

    pub(crate) fn has_selector(&self) -> bool {
        !self.selector.is_empty()
    }

    /// Whether it leads to an ingress controller, as far as the labels that it selects can tell.
    pub(crate) fn is_of_a_gateway(&self) -> bool {
        let is_telling = |value: &Text| ["ingress", "istio", "traefik"].iter().any(|it| value.contains(it));
        self.selector.iter().any(|(_, value)| is_telling(value))
    }

    pub(crate) fn is_headless(&self) -> bool {
        self.cluster_ip == "None"
    }
}

pub(super) fn read(json: &str) -> ReadResult<Service> {
    let RawObject { mut metadata, spec: mut service, status } = parse::<RawObject<Service, LoadBalancerStatus>>(json)?;
    if service.service_type == "LoadBalancer" {
        let address = status.address().or_else(|| service.external_ips.first().map(|address| scrub(address)));
        let assigned = status.address().filter(|address| !address.is_empty());
        assigned.iter().filter(|_| service.is_of_a_gateway()).for_each(|address| metadata.refer_to_host(address));
        let host = external_host(&metadata);
        let refusal = status.refusal();
        service.balancer = Some(ServiceLoadBalancer { address, is_assigned: assigned.is_some(), host, refusal }.into());
    }
    if !service.is_headless() && !service.cluster_ip.is_empty() {
        metadata.refer_to_host(&service.cluster_ip);
    }
    let asked_for = service.selector.iter().map(|(key, value)| label_name(key, value));
    for label in asked_for.chain(service.selector.is_empty().then(|| label_name("", ""))) {
        metadata.refer_to(&SERVICES, None, label);
    }
    service.ports.0.shrink_to_fit();
    service.changed = metadata.last_change_or_creation();
    Ok((metadata, service))
}

pub(crate) struct EndpointSlice {
    /// The Service's names for the ports that these pods have.
    pub(crate) ports: Box<[Text]>,
    /// Each pod's name, and whether requests go to it.
    pub(crate) pods: Box<[(Text, bool)]>,
}

pub(super) fn read_slice(json: &str) -> ReadResult<EndpointSlice> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Whole {
        metadata: RawMetadata,
        ports: List<Named>,
        endpoints: List<Endpoint>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Endpoint {
        conditions: Conditions,
        target_ref: Option<Named>,
    }
    #[derive(Default, Deserialize)]
    struct Conditions {
        ready: Option<bool>,
    }
    let Whole { mut metadata, ports, endpoints } = parse(json)?;
    if let Some(service) = metadata.labels.get("kubernetes.io/service-name").cloned() {
        metadata.refer_to(&SERVICES, None, service);
    }
    let pods =
        endpoints.0.into_iter().filter_map(|it| Some((it.target_ref?.name?, it.conditions.ready != Some(false))));
    let ports = ports.0.into_iter().map(|port| port.name.unwrap_or_default()).collect();
    Ok((metadata, EndpointSlice { ports, pods: pods.collect() }))
}

#[derive(Clone, PartialEq, Deserialize, Display)]
#[serde(untagged)]
pub(crate) enum PortName {
    Number(u16),
    #[display("{}", scrub(_0))]
    Name(Text),
}

impl PortName {
    pub(crate) fn is_target_of(&self, port: &ServicePort) -> bool {
        port.target_port.as_ref() == Some(self)
    }

    pub(crate) fn names(&self, port: &ServicePort) -> bool {
        match self {
            Self::Number(number) => port.port == *number,
            Self::Name(name) => port.name == *name,
        }
    }
}

/// The status of an Ingress, and of a Service.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LoadBalancerStatus {
    #[serde(deserialize_with = "nullable")]
    load_balancer: LoadBalancer,
    conditions: List<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoadBalancer {
    ingress: List<Address>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    ip: Text,
    hostname: Text,
}

impl LoadBalancerStatus {
    /// Cilium says in a condition why it gives no address. Other controllers say so in Events.
    pub(super) fn refusal(&self) -> Option<Text> {
        let refuses = |it: &&Condition| it.subject.ends_with("IPAMRequestSatisfied") && it.status == "False";
        self.conditions.iter().find(refuses).map(Condition::reason_and_message)
    }

    /// Some controllers write an entry with nothing in it, to say that they are done. That is an empty address.
    pub(super) fn address(&self) -> Option<Text> {
        let each =
            self.load_balancer.ingress.iter().map(|it| if it.hostname.is_empty() { &it.ip } else { &it.hostname });
        each.min_by_key(|address| address.is_empty()).map(|address| scrub(address))
    }
}

pub(super) fn exact_host(host: &str) -> Option<Text> {
    (!host.is_empty() && !host.contains('*')).then(|| scrub(host))
}

pub(super) fn wildcard_host(host: &str) -> Option<Text> {
    host.strip_prefix("*.").and_then(exact_host).map(|parent| format!("*.{}", parent.to_ascii_lowercase()).into())
}

/// Whether a name in a certificate is good for a host. A wildcard stands for one label.
pub(crate) fn covers(name: &str, host: &str) -> bool {
    name == host
        || name.strip_prefix("*.").is_some_and(|it| host.split_once('.').is_some_and(|(_, parent)| it == parent))
}

/// The first name that external-dns is asked to publish, under its present prefix or its earlier one.
pub(super) fn external_host(metadata: &RawMetadata) -> Option<Text> {
    let lists = [&metadata.annotations.external_hosts, &metadata.annotations.alpha_external_hosts];
    let mut hosts = lists.into_iter().flatten().flat_map(|list| list.split(','));
    hosts.find_map(|host| exact_host(host.trim().trim_end_matches('.')))
}
