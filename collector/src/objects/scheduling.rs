//! What a pod that has no node yet is waiting for. Few pods are in that state, so only they are read this closely.

use adsum_model::{Text, excerpt, scrub};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::quoted::Quoted;
use super::raw::{Condition, List, RawObject, parse};

/// What the scheduler's plugins add after the cause, about making room for the pod.
const PREEMPTION_SUFFIXES: [&str; 4] =
    [" preemption:", " no new claims to deallocate", " still not schedulable", ". not found"];

pub(crate) struct Scheduling {
    /// The scheduler's explanation; absent if no scheduler has given one.
    pub(crate) refusal: Option<Quoted>,
    pub(crate) scheduler: Text,
    pub(crate) gates: Box<[Text]>,
    /// The one node that it may run on, as a DaemonSet's pod has.
    pub(crate) only_node: Option<Text>,
    pub(crate) claims: Box<[Text]>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    scheduler_name: Option<Text>,
    scheduling_gates: List<Named>,
    volumes: List<Volume>,
    affinity: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    #[serde(alias = "claimName")]
    name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    name: Text,
    persistent_volume_claim: Option<Named>,
    ephemeral: Option<IgnoredAny>,
}

impl Scheduling {
    pub(super) fn read(pod: &str, refused: Option<&Condition>) -> Result<Self, Text> {
        let RawObject { metadata, spec, .. } = parse::<RawObject<Spec>>(pod)?;
        let claim = |volume: &Volume| match (&volume.persistent_volume_claim, &volume.ephemeral) {
            (Some(claim), _) => Some(scrub(&claim.name)),
            (None, Some(_)) => Some(scrub(&format!("{}-{}", metadata.name, volume.name))),
            (None, None) => None,
        };
        Ok(Self {
            refusal: refused.map(refusal),
            scheduler: excerpt(spec.scheduler_name.as_deref().unwrap_or("default-scheduler")),
            gates: spec.scheduling_gates.iter().map(|gate| excerpt(&gate.name)).collect(),
            only_node: only_node(&spec.affinity),
            claims: spec.volumes.iter().filter_map(claim).collect(),
        })
    }
}

fn refusal(condition: &Condition) -> Quoted {
    let message = condition.message.unredacted();
    let end = PREEMPTION_SUFFIXES.iter().filter_map(|words| message.find(words)).min().unwrap_or(message.len());
    let why = Some(message[..end].trim_end_matches('.')).filter(|why| !why.is_empty()).unwrap_or(&condition.reason);
    let preempts = message.contains("terminating pod on the nominated node");
    let and_preempts = if preempts { ", and a pod that was preempted for it has yet to stop" } else { "" };
    Quoted::new(&format!("{why}{and_preempts}"))
}

fn only_node(affinity: &serde_json::Value) -> Option<Text> {
    let terms = affinity.pointer("/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms")?;
    let field =
        terms.pointer("/0/matchFields/0").filter(|it| it["key"] == "metadata.name" && it["operator"] == "In")?;
    let same_in_all = terms.as_array()?.iter().all(|term| term["matchFields"][0] == *field);
    field["values"][0].as_str().filter(|_| same_in_all).map(scrub)
}
