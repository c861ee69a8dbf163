//! Gateways: the scheme and port that they give a route, and whether they carry requests.

use adsum_model::{Text, Timestamp, scrub};
use serde::Deserialize;

use super::rules::{ParentRef, ValueField};
use crate::objects::raw::{Condition, List, RawMetadata, RawObject, ReadResult, parse};
use crate::objects::resource::{ObjectRef, SECRETS};
use crate::objects::service::{exact_host, wildcard_host};

pub(crate) struct Gateway {
    pub(crate) listeners: Vec<Listener>,
    pub(crate) address: Option<Text>,
    pub(crate) fault: Option<GatewayFault>,
}

impl Gateway {
    /// It also makes the object refer to its Secrets and its address.
    pub(super) fn new(
        listeners: Vec<Listener>,
        address: Option<Text>,
        fault: Option<GatewayFault>,
        metadata: &mut RawMetadata,
    ) -> Self {
        metadata.refers_to.extend(listeners.iter().flat_map(|listener| &listener.secrets).cloned());
        address.iter().for_each(|address| metadata.refer_to_host(address));
        Self { listeners, address, fault }
    }
}

/// Why a Gateway, or one of its listeners, does not say that it works.
pub(crate) struct GatewayFault {
    /// This completes "gateway NAME ...".
    pub(crate) what: Text,
    pub(crate) since: Option<Timestamp>,
    /// No request gets through. One that only lacks an address may still take them on its nodes' ports.
    pub(crate) blocks: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Listener {
    pub(crate) name: Text,
    pub(crate) hostname: Text,
    pub(crate) port: u16,
    pub(crate) protocol: Text,
    pub(super) tls: Option<ListenerTls>,
    /// A server of Istio's may take routes from one namespace alone.
    #[serde(skip)]
    pub(crate) only_namespace: Option<Text>,
    /// The Secrets with its certificates.
    #[serde(skip)]
    pub(crate) secrets: Vec<ObjectRef>,
    #[serde(skip)]
    pub(crate) fault: Option<GatewayFault>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ListenerTls {
    certificate_refs: List<SecretRef>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SecretRef {
    namespace: Option<Text>,
    name: Text,
}

impl Listener {
    /// Whether it takes a route that asks for `parent` and has this host.
    pub(crate) fn takes(&self, parent: &ParentRef, host: Option<&Text>) -> bool {
        let fits = |host: &Text| match self.hostname.strip_prefix('*') {
            Some(suffix) => host.ends_with(suffix),
            None => self.hostname.is_empty() || self.hostname == *host,
        };
        self.protocol.starts_with("HTTP")
            && parent.section_name.as_ref().is_none_or(|section| *section == self.name)
            && parent.port.is_none_or(|port| port == self.port)
            && host.is_none_or(fits)
    }

    pub(crate) fn is_secure(&self) -> bool {
        self.protocol == "HTTPS"
    }

    pub(crate) fn host(&self) -> Option<Text> {
        exact_host(&self.hostname)
    }

    pub(crate) fn wildcard(&self) -> Option<Text> {
        wildcard_host(&self.hostname)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    listeners: List<Listener>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    addresses: List<ValueField>,
    conditions: List<Condition>,
    listeners: List<ListenerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListenerStatus {
    name: Text,
    conditions: List<Condition>,
}

/// An answer to an earlier generation stands until the next, since the proxies go on as they were.
fn fault(conditions: &List<Condition>) -> Option<GatewayFault> {
    let with = |subject, status| conditions.with_status(subject, status);
    let programmed = with("Programmed", "True").is_some();
    // A Gateway's other listeners go on working, and each has conditions of its own.
    let refused = with("Accepted", "False").filter(|it| !programmed || it.reason != "ListenersNotValid");
    let (what, condition) = [
        ("is not accepted", refused),
        ("is in conflict", with("Conflicted", "True")),
        ("is not programmed", with("ResolvedRefs", "False").filter(|_| !programmed)),
        ("is not programmed", with("Programmed", "False").or(with("Programmed", "Unknown"))),
    ]
    .into_iter()
    .find_map(|(what, condition)| Some((what, condition?)))?;
    let undecided = condition.status == "Unknown" || ["Pending", "AddressNotAssigned"].contains(&&*condition.reason);
    Some(GatewayFault {
        what: scrub(format!("{what}: {}", condition.reason_and_message()).trim_end_matches([':', ' '])),
        since: condition.last_transition_time,
        blocks: !undecided,
    })
}

pub(in crate::objects) fn read(json: &str) -> ReadResult<Gateway> {
    let RawObject { mut metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
    let List(mut listeners) = spec.listeners;
    for listener in &mut listeners {
        let secret =
            |it: &SecretRef| ObjectRef::new(&SECRETS, it.namespace.as_ref().unwrap_or(&metadata.namespace), &it.name);
        listener.secrets = listener.tls.take().unwrap_or_default().certificate_refs.iter().map(secret).collect();
        listener.fault =
            status.listeners.iter().find(|it| it.name == listener.name).and_then(|it| fault(&it.conditions));
    }
    let address = status.addresses.first().map(|address| scrub(&address.value));
    let gateway = Gateway::new(listeners, address, fault(&status.conditions), &mut metadata);
    Ok((metadata, gateway))
}
