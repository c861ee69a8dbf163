//! What a Service or an Ingress says of its load balancer and its public name.

use adsum_model::Text;
use adsum_model::text::scrub;
use serde::Deserialize;

use super::condition::Condition;
use super::json::nullable;
use super::metadata::RawMetadata;

/// The status of an Ingress, and of a Service.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LoadBalancerStatus {
    #[serde(deserialize_with = "nullable")]
    load_balancer: LoadBalancer,
    #[serde(deserialize_with = "nullable")]
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoadBalancer {
    #[serde(deserialize_with = "nullable")]
    ingress: Vec<Address>,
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
        self.conditions.iter().find(refuses).map(|it| it.reason_and_message().unredacted().into())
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

/// The first name that external-dns is asked to publish, under its present prefix or its earlier one.
pub(super) fn external_host(metadata: &RawMetadata) -> Option<Text> {
    let lists = [&metadata.annotations.external_hosts, &metadata.annotations.alpha_external_hosts];
    let mut hosts = lists.into_iter().flatten().flat_map(|list| list.split(','));
    hosts.find_map(|host| exact_host(host.trim().trim_end_matches('.')))
}
