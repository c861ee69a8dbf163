//! Which record an object is in, where no built-in workload holds it.

use adsum_model::{Kind, Text, WorkloadKey, generated_names};
use serde::Deserialize;
use serde_json::{Value, json};

use super::object::Body;
use super::raw::{RawMetadata, TypedRef, parse};
use super::release::is_deleted_on_failure;
use super::resource::{PODS, Resource};
use super::spec_values::LAST_APPLIED;
use super::template::Template;
use super::workload::Workload;

/// A pod, a Job, a ReplicaSet or a custom resource, as a member of a group that has one record.
pub(crate) struct Membership {
    pub(crate) key: WorkloadKey,
    pub(crate) naming: Naming,
    /// The UID of what the record is named for, if that is one object.
    pub(crate) uid: Text,
    /// It is one run that ends, so it may be grouped with others of like names.
    pub(crate) is_run: bool,
    /// It is a hook that its tool deletes as soon as it has failed.
    pub(crate) is_deleted_on_failure: bool,
    /// What its metadata and its pod template say.
    pub(crate) declared: Workload<()>,
}

/// Where a record's name comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Naming {
    /// The object itself, so the record ends with it.
    Own,
    /// The object's owner, which may well make another.
    Owner,
    /// The object's `generateName`.
    Generated,
}

impl Membership {
    /// `owner` is the object that the record is to be named for, with its kind.
    pub(super) fn new(
        resource: &Resource,
        (metadata, body): (&RawMetadata, &Body),
        owner: Option<(Kind, &TypedRef)>,
        json: &str,
    ) -> Self {
        let key = |name: &str, kind| WorkloadKey::new(&metadata.namespace, name, kind);
        let own_kind = resource.custom_kind().unwrap_or_else(|| Kind(resource.kind.clone()));
        let of_owner = owner.map(|(kind, it)| (key(&it.name, kind), Naming::Owner, it.uid.clone()));
        let prefix = generated_names::of_prefix(&metadata.generate_name);
        let is_generated = !prefix.is_empty() && resource.rule.is_none() && own_kind != Kind::REPLICA_SET;
        let (key, naming, uid) = match (of_owner.filter(|(key, ..)| key.is_valid()), static_name(metadata)) {
            (Some(named), _) => named,
            (None, Some(name)) => (key(name, own_kind), Naming::Owner, Text::default()),
            (None, None) if is_generated => (key(prefix, own_kind), Naming::Generated, Text::default()),
            (None, None) => (key(&metadata.name, own_kind), Naming::Own, metadata.uid.clone()),
        };
        let is_run = match body {
            Body::Pod(pod) => pod.runs_to_completion,
            Body::Job(_) => true,
            _ => resource.rule.as_ref().is_some_and(|it| it.rule.runs),
        };
        let template = resource.rule.is_none().then(|| template(resource, json)).flatten().unwrap_or_default();
        let is_deleted_on_failure = is_deleted_on_failure(metadata);
        Self { key, naming, uid, is_run, is_deleted_on_failure, declared: Workload::new(metadata, template, 0, ()) }
    }
}

/// A kubelet puts its node's name after that of a static pod. Without it, the name is the same on every node.
fn static_name(metadata: &RawMetadata) -> Option<&str> {
    let node = metadata.owner_references.iter().find(|owner| owner.kind == "Node" && owner.api_version.len() <= 2)?;
    metadata.name.strip_suffix(node.name.as_str())?.strip_suffix('-').filter(|name| !name.is_empty())
}

fn template(resource: &Resource, json: &str) -> Option<Template> {
    let mut object: Value = parse(json).ok()?;
    if *resource != *PODS {
        return Template::deserialize(object.pointer("/spec/template")?).ok();
    }
    if let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.remove(LAST_APPLIED);
    }
    let metadata = json!({"labels": object["metadata"]["labels"], "annotations": object["metadata"]["annotations"]});
    let template = Template::deserialize(json!({"metadata": metadata, "spec": object["spec"]})).ok()?;
    // A pod's own spec has its node, its token's volume and the like, which differ from pod to pod.
    Some(Template { fields: Default::default(), ..template })
}
