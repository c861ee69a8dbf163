//! A pod template: what tells one version from another.

use adsum_model::{Digest, Text, scrub};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::fields::LocalFields;
use super::literals::Literals;
use super::origin::TemplateMetadata;
use super::quantity::{Quantity, parse_quantity};
use super::raw::{Labels, List, Named, RawObject, nullable};

#[derive(Clone, Default)]
pub(crate) struct Template {
    /// Taken over the whole template, before all but the fields below is dropped. It covers hidden values, so it leaves
    /// the cluster only under a key.
    pub(crate) digest: Digest,
    pub(crate) labels: Box<[(Text, Text)]>,
    pub(crate) version: Text,
    pub(crate) containers: Box<[ContainerSpec]>,
    /// The names of its containers' ports.
    pub(crate) port_names: Box<[Text]>,
    /// How long a pod may take to stop.
    pub(crate) grace_seconds: u32,
    /// Absent if its labels and annotations say nothing.
    pub(crate) metadata: Option<Box<TemplateMetadata>>,
    pub(crate) literals: Literals,
    pub(crate) fields: LocalFields,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum ContainerRole {
    /// Runs to completion before the others start.
    Init,
    /// An init container that always restarts. It keeps running, and is stopped when the others are done.
    Sidecar,
    #[default]
    Main,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct ContainerSpec {
    pub(crate) name: Text,
    pub(crate) image: Text,
    pub(crate) role: ContainerRole,
    pub(crate) millicores: u32,
    pub(crate) millicore_limit: u32,
    pub(crate) mebibytes: u32,
    pub(crate) memory_limit_mebibytes: u32,
    /// How long its own probe settings let it take to become ready; absent if it has no such probe.
    pub(crate) probe_seconds: Option<u32>,
    pub(crate) has_readiness_probe: bool,
    pub(crate) has_liveness_probe: bool,
    pub(crate) has_post_start_hook: bool,
}

impl ContainerSpec {
    /// Whether its name is that of a container which serves another.
    pub(crate) fn is_named_as_sidecar(&self) -> bool {
        ["sidecar", "proxy", "envoy", "cloudsql", "fluent", "vault-agent"].iter().any(|word| self.name.contains(word))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PodSpec {
    containers: List<Container>,
    init_containers: List<Container>,
    pub(super) node_name: Option<Text>,
    pub(super) restart_policy: Text,
    pub(super) readiness_gates: List<ReadinessGate>,
    termination_grace_period_seconds: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ReadinessGate {
    pub(super) condition_type: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: Text,
    image: String,
    restart_policy: Text,
    ports: List<Named>,
    #[serde(deserialize_with = "nullable")]
    resources: ResourceRequirements,
    readiness_probe: Option<Probe>,
    startup_probe: Option<Probe>,
    liveness_probe: Option<de::IgnoredAny>,
    #[serde(deserialize_with = "nullable")]
    lifecycle: Lifecycle,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Lifecycle {
    post_start: Option<de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResourceRequirements {
    requests: ResourceList,
    limits: ResourceList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResourceList {
    cpu: Quantity,
    memory: Quantity,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Probe {
    initial_delay_seconds: u32,
    period_seconds: Option<u32>,
    failure_threshold: Option<u32>,
    success_threshold: Option<u32>,
}

impl Probe {
    fn seconds(&self) -> u32 {
        let rounds = self.failure_threshold.unwrap_or(3).max(self.success_threshold.unwrap_or(1));
        self.initial_delay_seconds.saturating_add(self.period_seconds.unwrap_or(10).saturating_mul(rounds))
    }
}

impl PodSpec {
    pub(super) fn grace_seconds(&self) -> u32 {
        self.termination_grace_period_seconds.map_or(30, |seconds| seconds.clamp(0, 86_400) as u32)
    }

    /// The ordinary containers, then the init containers.
    pub(super) fn containers(&self) -> impl Iterator<Item = ContainerSpec> {
        let ordinary = self.containers.iter().map(|container| (container, ContainerRole::Main));
        let init = self.init_containers.iter().map(|container| {
            (container, if container.restart_policy == "Always" { ContainerRole::Sidecar } else { ContainerRole::Init })
        });
        ordinary.chain(init).map(|(container, role)| {
            let probes = [&container.startup_probe, &container.readiness_probe].into_iter().flatten();
            ContainerSpec {
                name: container.name.clone(),
                image: scrub(without_login(&container.image)),
                role,
                millicores: container.resources.requests.cpu.millicores(),
                millicore_limit: container.resources.limits.cpu.millicores(),
                mebibytes: container.resources.requests.memory.mebibytes(),
                memory_limit_mebibytes: container.resources.limits.memory.mebibytes(),
                has_readiness_probe: container.readiness_probe.is_some(),
                has_liveness_probe: container.liveness_probe.is_some(),
                has_post_start_hook: container.lifecycle.post_start.is_some(),
                probe_seconds: probes.map(Probe::seconds).reduce(u32::saturating_add),
            }
        })
    }
}

/// `user:password@host/app` is no valid image, but people try it. A digest's `@` has no `/` after it.
pub(super) fn without_login(image: &str) -> &str {
    let at = image.rfind('/').and_then(|slash| image[..slash].rfind('@'));
    at.map_or(image, |at| &image[at + 1..])
}

pub(super) fn declared_version(labels: &Labels) -> Option<Text> {
    labels.get("app.kubernetes.io/version").filter(|label| !label.is_empty()).cloned()
}

/// What people call a version: its label, or else its first image's tag or digest.
pub(crate) fn version_label(declared: Option<Text>, first: Option<&ContainerSpec>) -> Text {
    let from_image = |container: &ContainerSpec| {
        let (named, digest) = container.image.split_once('@').unwrap_or((&container.image, ""));
        match named.rsplit('/').next().and_then(|last| last.split_once(':')) {
            Some((_, tag)) => tag.into(),
            None if digest.is_empty() => "latest".into(),
            None => digest.trim_start_matches("sha256:").chars().take(12).collect(),
        }
    };
    declared.or_else(|| first.map(from_image)).unwrap_or_default()
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut whole = Value::deserialize(deserializer)?;
        drop_nulls(&mut whole);
        drop_controller_labels(&mut whole);
        whole.sort_all_objects();
        let RawObject { metadata, spec, .. } = RawObject::<PodSpec>::deserialize(&whole).map_err(de::Error::custom)?;
        let containers: Box<[ContainerSpec]> = spec.containers().collect();
        let ports = spec.containers.iter().chain(&*spec.init_containers).flat_map(|container| &*container.ports);
        normalize_quantities(&mut whole);
        Ok(Self {
            digest: Digest::of(whole.to_string().as_bytes()),
            version: version_label(declared_version(&metadata.labels), containers.first()),
            metadata: TemplateMetadata::of(&metadata, &whole["metadata"]["annotations"]),
            labels: metadata.labels.into_iter().collect(),
            containers,
            port_names: ports.filter_map(|port| port.name.clone()).collect(),
            grace_seconds: spec.grace_seconds(),
            literals: Literals::of(&whole),
            fields: LocalFields::of(&whole),
        })
    }
}

impl Template {
    /// Gives up its own copy of what it has in common with another.
    pub(super) fn share(&mut self, other: &Self) {
        self.literals.share(&other.literals);
        self.fields.share(&other.fields);
        let alike = self.containers.iter_mut().zip(&other.containers).filter(|(own, other)| own == other);
        alike.for_each(|(own, other)| *own = other.clone());
    }

    pub(crate) fn has_images_of(&self, other: &Self) -> bool {
        self.containers.iter().map(|it| &it.image).eq(other.containers.iter().map(|it| &it.image))
    }
}

/// Drops what controllers add to their copies of a template.
fn drop_controller_labels(template: &mut Value) {
    const LABELS: [&str; 6] = [
        "pod-template-hash",
        "rollouts-pod-template-hash",
        "controller-uid",
        "job-name",
        "batch.kubernetes.io/controller-uid",
        "batch.kubernetes.io/job-name",
    ];
    if let Some(labels) = template.pointer_mut("/metadata/labels").and_then(Value::as_object_mut) {
        labels.retain(|key, _| !LABELS.contains(&key.as_str()));
    }
    for parent in ["/metadata", ""] {
        if let Some(fields) = template.pointer_mut(parent).and_then(Value::as_object_mut) {
            fields.retain(|name, field| name != "$patch" && field.as_object().is_none_or(|it| !it.is_empty()));
        }
    }
}

/// Kubernetes releases differ in writing nulls such as `creationTimestamp`, which must not make a new version.
pub(crate) fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Controllers compare quantities by value, so `64Mi` and `67108864` are the same version.
fn normalize_quantities(value: &mut Value) {
    let normalize = |amount: &mut Value| *amount = amount.as_str().map(parse_quantity).or(amount.as_f64()).into();
    match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                match (name.as_str(), field) {
                    ("requests" | "limits" | "overhead", Value::Object(amounts)) => {
                        amounts.values_mut().for_each(normalize)
                    }
                    ("emptyDir", field) => field.get_mut("sizeLimit").into_iter().for_each(normalize),
                    ("resourceFieldRef", field) => field.get_mut("divisor").into_iter().for_each(normalize),
                    (_, field) => normalize_quantities(field),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(normalize_quantities),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn template(metadata: Value, container: Value) -> Template {
        serde_json::from_value(json!({"metadata": metadata, "spec": {"containers": [container]}})).unwrap()
    }

    #[test]
    fn a_controllers_copy_is_the_same_version_and_any_edit_is_not() {
        let own = template(json!({"labels": {"app": "a"}}), json!({"image": "a:1"}));
        let copy = json!({"labels": {"app": "a", "pod-template-hash": "5d"}, "creationTimestamp": null});
        assert_eq!(template(copy, json!({"image": "a:1"})).digest, own.digest);
        let edited = json!({"image": "a:1", "env": [{"name": "A", "value": "b"}]});
        assert_ne!(template(json!({"labels": {"app": "a"}}), edited).digest, own.digest);
    }

    #[test]
    fn a_quantity_in_another_notation_is_the_same_version() {
        let digest = |memory: &str| template(json!({}), json!({"resources": {"limits": {"memory": memory}}})).digest;
        assert_eq!(digest("64Mi"), digest("67108864"));
        assert_ne!(digest("64Mi"), digest("67108865"));
    }

    #[test]
    fn an_image_loses_a_login_and_keeps_its_digest() {
        assert_eq!(["me:p@ss@host/a:1", "host/a@sha256:ab"].map(without_login), ["host/a:1", "host/a@sha256:ab"]);
    }

    #[test]
    fn a_version_is_called_by_its_label_tag_or_digest() {
        let called = |image: &str| template(json!({}), json!({"image": image})).version;
        assert_eq!(
            ["host:5000/a:1.2", "host:5000/a", "a:1@sha256:ab", "a@sha256:0123456789abcdef"].map(called),
            ["1.2", "latest", "1", "0123456789ab"]
        );
        let labelled = template(json!({"labels": {"app.kubernetes.io/version": "2.4.0"}}), json!({"image": "a:1"}));
        assert_eq!(labelled.version, "2.4.0");
    }
}
