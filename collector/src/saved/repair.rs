//! Puts back what people and their tools leave out of saved objects: namespaces, UIDs, and ReplicaSets.

use std::collections::BTreeMap;

use adsum_model::Text;
use serde_json::{Value, json};

use super::compressed::CompressedJson;
use crate::objects::{EVENTS, ObjectRef, PODS, REPLICA_SETS, Resource, ResourceCatalog, drop_nulls};

type Objects<Source> = BTreeMap<ObjectRef, SavedObject<Source>>;

/// An object as it was saved, and what is asked of it before it is read.
pub(super) struct SavedObject<Source> {
    pub(super) source: Source,
    pub(super) json: CompressedJson,
    pub(super) uid: Text,
    pub(super) resource_version: Option<u64>,
    /// Only for a pod.
    owner: Option<ObjectRef>,
}

impl<Source> SavedObject<Source> {
    /// `json` is `object`, compressed.
    pub(super) fn new(
        catalog: &ResourceCatalog,
        source: Source,
        object_ref: &ObjectRef,
        object: &Value,
        json: CompressedJson,
    ) -> Self {
        let owner = named(catalog, &object["metadata"]["ownerReferences"][0], &object_ref.namespace);
        Self {
            source,
            json,
            uid: text(object, "/metadata/uid").into(),
            resource_version: text(object, "/metadata/resourceVersion").parse().ok(),
            owner: owner.filter(|_| object_ref.resource == *PODS),
        }
    }

    pub(super) fn uid_or_synthetic(&self, ObjectRef { resource, namespace, name }: &ObjectRef) -> Text {
        if self.uid.is_empty() { format!("{resource}/{namespace}/{name}").into() } else { self.uid.clone() }
    }
}

pub(super) fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

pub(super) fn object_ref(resource: &Resource, object: &Value) -> ObjectRef {
    let namespace = match text(object, "/metadata/namespace") {
        _ if !resource.namespaced => "",
        "" => "default",
        given => given,
    };
    ObjectRef::new(resource, &namespace.into(), &text(object, "/metadata/name").into())
}

/// The object that an owner reference, or an Event's subject, names.
fn named(catalog: &ResourceCatalog, reference: &Value, namespace: &Text) -> Option<ObjectRef> {
    let resource = catalog.of_object(text(reference, "/apiVersion"), text(reference, "/kind"))?;
    Some(ObjectRef::new(resource, namespace, &text(reference, "/name").into()))
}

/// One of the objects, as an API server would have returned it.
pub(super) fn repaired<Source>(catalog: &ResourceCatalog, objects: &Objects<Source>, object_ref: &ObjectRef) -> Value {
    // A reference is followed by name only where one side has no UID. Different UIDs mean different objects.
    let link = |reference: &mut Value| {
        let known = named(catalog, reference, &object_ref.namespace).and_then(|it| objects.get_key_value(&it));
        if let Some((named, known)) = known.filter(|(_, it)| it.uid.is_empty() || text(reference, "/uid").is_empty()) {
            reference["uid"] = known.uid_or_synthetic(named).as_str().into();
        }
    };
    let saved = &objects[object_ref];
    let mut object = saved.json.value();
    drop_nulls(&mut object);
    // A manifest that was never applied has been seen by no controller.
    let unapplied = object.get("status").and_then(Value::as_object).is_none_or(|status| status.is_empty());
    // Some tools write an empty list as an empty map.
    if let Some(status) = object.get_mut("status").and_then(Value::as_object_mut) {
        status.retain(|_, field| field.as_object().is_none_or(|fields| !fields.is_empty()));
    }
    // Every object here has metadata with a name, so that much can be indexed without a panic.
    let metadata = &mut object["metadata"];
    metadata["namespace"] = object_ref.namespace.as_str().into();
    metadata["uid"] = saved.uid_or_synthetic(object_ref).as_str().into();
    if unapplied && metadata["generation"].is_null() {
        metadata["generation"] = 1.into();
    }
    if let Some(metadata) = metadata.as_object_mut() {
        metadata.remove("resourceVersion");
        let texts = metadata.iter_mut().filter(|(name, _)| ["labels", "annotations"].contains(&name.as_str()));
        for value in texts.filter_map(|(_, texts)| texts.as_object_mut()).flat_map(|texts| texts.values_mut()) {
            if value.is_number() || value.is_boolean() {
                *value = value.to_string().into();
            }
        }
    }
    if let Some(owners) = metadata.get_mut("ownerReferences").and_then(Value::as_array_mut) {
        let alone = owners.len() == 1;
        for owner in owners.iter_mut().filter(|owner| owner.is_object()) {
            link(owner);
            if alone && owner["controller"].is_null() {
                owner["controller"] = true.into();
            }
        }
    }
    if let Some(subject) =
        object.get_mut("involvedObject").filter(|it| object_ref.resource == *EVENTS && it.is_object())
    {
        link(subject);
    }
    object
}

/// What the pods of a ReplicaSet that was not saved say of it.
struct MissingSet<'a> {
    first_pod: &'a CompressedJson,
    pods: u64,
    created: Text,
    is_ready: bool,
}

/// `kubectl get deployments,pods` leaves out what joins the two. A ReplicaSet is named after its owner and its hash.
pub(super) fn add_replica_sets<Source: Clone>(catalog: &ResourceCatalog, objects: &mut Objects<Source>) {
    let mut by_owner: BTreeMap<ObjectRef, BTreeMap<Text, MissingSet<'_>>> = BTreeMap::new();
    for SavedObject { json, owner, .. } in objects.values() {
        let missing = owner.as_ref().filter(|it| it.resource == *REPLICA_SETS && !objects.contains_key(it));
        let Some(ObjectRef { name: set, namespace, .. }) = missing else { continue };
        let pod = json.value();
        let by_argo = pod["metadata"]["labels"].get("rollouts-pod-template-hash").is_some();
        let owner = catalog.of_object("", if by_argo { "Rollout" } else { "Deployment" }).zip(set.rsplit_once('-'));
        let Some((resource, (name, _))) = owner else { continue };
        let created = Text::from(text(&pod, "/metadata/creationTimestamp"));
        let sets = by_owner.entry(ObjectRef::new(resource, namespace, &name.into())).or_default();
        let first = MissingSet { first_pod: json, pods: 0, created: created.clone(), is_ready: true };
        let set = sets.entry(set.clone()).or_insert(first);
        set.pods += 1;
        set.created = created.min(set.created.clone());
        set.is_ready &=
            list(&pod, "/status/conditions").iter().any(|it| it["type"] == "Ready" && it["status"] == "True");
    }
    let mut made = Objects::new();
    for (object_ref @ ObjectRef { resource, namespace, name: owner_name }, sets) in &by_owner {
        let Some(SavedObject { source, json, .. }) = objects.get(object_ref) else { continue };
        let owner = &json.value();
        let wanted = wanted_set(owner, sets);
        for (name, set) in sets {
            let pod = set.first_pod.value();
            let of_a_pod = json!({"metadata": pod["metadata"], "spec": pod["spec"]});
            let is_borrowed = matches!(text(owner, "/spec/workloadRef/kind"), "PodTemplate" | "ReplicaSet");
            let (annotations, template) = match wanted == Some(name) {
                true if is_borrowed => (&owner["metadata"]["annotations"], of_a_pod),
                true => (&owner["metadata"]["annotations"], owner["spec"]["template"].clone()),
                false => (&Value::Null, of_a_pod),
            };
            let metadata = json!({
                "name": name, "uid": pod["metadata"]["ownerReferences"][0]["uid"], "annotations": annotations,
                "labels": pod["metadata"]["labels"], "ownerReferences": [{"kind": resource.kind, "name": owner_name}],
            });
            let set = json!({"metadata": metadata, "spec": {"template": template}});
            let set_ref = ObjectRef::new(&REPLICA_SETS, namespace, name);
            let saved = SavedObject::new(catalog, source.clone(), &set_ref, &set, CompressedJson::from(&set));
            made.insert(set_ref, saved);
        }
    }
    objects.append(&mut made);
}

/// The controller names the set that it is working on. Where it does not, that is the newest with the wanted images.
fn wanted_set<'a>(owner: &Value, sets: &'a BTreeMap<Text, MissingSet<'_>>) -> Option<&'a Text> {
    let number = |pointer| owner.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
    let hash = text(owner, "/status/currentPodHash");
    if !hash.is_empty() {
        return sets.keys().find(|name| name.ends_with(hash));
    }
    let updated = number("/status/updatedReplicas");
    if updated == 0 || number("/status/observedGeneration") < number("/metadata/generation") {
        return None;
    }
    let progressing = list(owner, "/status/conditions").iter().find(|it| it["type"] == "Progressing");
    if let Some(named) = progressing.and_then(|it| text(it, "/message").split('"').nth(1)) {
        return sets.keys().find(|name| *name == named);
    }
    let wanted = list(owner, "/spec/template/spec/containers");
    let runs_all = |pod: &Value| {
        wanted.iter().all(|wanted| list(pod, "/spec/containers").iter().any(|it| it["image"] == wanted["image"]))
    };
    let fitting = sets.iter().filter(|(_, set)| runs_all(&set.first_pod.value()));
    // In doubt it is one that is not ready, so that old pods never make a new version so.
    fitting.max_by_key(|(_, set)| (set.pods == updated, &set.created, !set.is_ready)).map(|(name, _)| name)
}

fn list<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
