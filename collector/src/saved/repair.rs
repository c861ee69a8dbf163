//! Puts back what people and their tools leave out of saved objects: namespaces, UIDs, and ReplicaSets.

use std::collections::BTreeMap;

use adsum_model::Text;
use serde_json::{Value, json};

use crate::objects::{EVENTS, ObjectRef, PODS, REPLICA_SETS, ResourceCatalog, drop_nulls};

type Objects<Source> = BTreeMap<ObjectRef, (Source, Value)>;

pub(super) fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn synthetic_uid(ObjectRef { resource, namespace, name }: &ObjectRef) -> String {
    format!("{resource}/{namespace}/{name}")
}

/// The object that an owner reference, or an Event's subject, names.
fn named(catalog: &ResourceCatalog, reference: &Value, namespace: &Text) -> Option<ObjectRef> {
    let resource = catalog.of_object(text(reference, "/apiVersion"), text(reference, "/kind"))?;
    Some(ObjectRef::new(resource, namespace, &text(reference, "/name").into()))
}

/// Every object here has metadata with a name, so that much can be indexed without a panic.
pub(super) fn repair<Source: Clone>(catalog: &ResourceCatalog, objects: &mut Objects<Source>) {
    add_replica_sets(catalog, objects);
    let uid_of = |object| text(object, "/metadata/uid").to_owned();
    let uids = BTreeMap::from_iter(objects.iter().map(|(it, (_, object))| (it.clone(), uid_of(object))));
    // A reference is followed by name only where one side has no UID. Different UIDs mean different objects.
    let link = |reference: &mut Value, namespace: &Text| {
        let known = named(catalog, reference, namespace).and_then(|object_ref| uids.get_key_value(&object_ref));
        let Some((object_ref, uid)) = known else { return };
        if uid.is_empty() {
            reference["uid"] = synthetic_uid(object_ref).into();
        } else if text(reference, "/uid").is_empty() {
            reference["uid"] = uid.as_str().into();
        }
    };
    for (object_ref @ ObjectRef { resource, namespace, .. }, (_, object)) in objects.iter_mut() {
        drop_nulls(object);
        // A manifest that was never applied has been seen by no controller.
        let unapplied = object.get("status").and_then(Value::as_object).is_none_or(|status| status.is_empty());
        // Some tools write an empty list as an empty map.
        if let Some(status) = object.get_mut("status").and_then(Value::as_object_mut) {
            status.retain(|_, field| field.as_object().is_none_or(|fields| !fields.is_empty()));
        }
        let metadata = &mut object["metadata"];
        metadata["namespace"] = namespace.as_str().into();
        if uids[object_ref].is_empty() {
            metadata["uid"] = synthetic_uid(object_ref).into();
        }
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
                link(owner, namespace);
                if alone && owner["controller"].is_null() {
                    owner["controller"] = true.into();
                }
            }
        }
        if let Some(subject) = object.get_mut("involvedObject").filter(|it| *resource == *EVENTS && it.is_object()) {
            link(subject, namespace);
        }
    }
}

/// `kubectl get deployments,pods` leaves out what joins the two. A ReplicaSet is named after its owner and its hash.
fn add_replica_sets<Source: Clone>(catalog: &ResourceCatalog, objects: &mut Objects<Source>) {
    let mut by_owner: BTreeMap<ObjectRef, BTreeMap<Text, Vec<&Value>>> = BTreeMap::new();
    for (ObjectRef { namespace, .. }, (_, pod)) in objects.iter().filter(|(it, _)| it.resource == *PODS) {
        let set = named(catalog, &pod["metadata"]["ownerReferences"][0], namespace);
        let missing = set.filter(|it| it.resource == *REPLICA_SETS && !objects.contains_key(it));
        let Some(ObjectRef { name: set, .. }) = missing else { continue };
        let by_argo = pod["metadata"]["labels"].get("rollouts-pod-template-hash").is_some();
        let owner = catalog.of_object("", if by_argo { "Rollout" } else { "Deployment" }).zip(set.rsplit_once('-'));
        if let Some(owner) = owner.map(|(resource, (name, _))| ObjectRef::new(resource, namespace, &name.into())) {
            by_owner.entry(owner).or_default().entry(set).or_default().push(pod);
        }
    }
    let mut made = Objects::new();
    for (object_ref @ ObjectRef { resource, namespace, name: owner_name }, sets) in &by_owner {
        let Some((source, owner)) = objects.get(object_ref) else { continue };
        let wanted = wanted_set(owner, sets);
        for (name, pods) in sets {
            let of_a_pod = json!({"metadata": pods[0]["metadata"], "spec": pods[0]["spec"]});
            let is_borrowed = matches!(text(owner, "/spec/workloadRef/kind"), "PodTemplate" | "ReplicaSet");
            let (annotations, template) = match wanted == Some(name) {
                true if is_borrowed => (&owner["metadata"]["annotations"], of_a_pod),
                true => (&owner["metadata"]["annotations"], owner["spec"]["template"].clone()),
                false => (&Value::Null, of_a_pod),
            };
            let metadata = json!({
                "name": name, "uid": pods[0]["metadata"]["ownerReferences"][0]["uid"], "annotations": annotations,
                "labels": pods[0]["metadata"]["labels"], "ownerReferences": [{"kind": resource.kind, "name": owner_name}],
            });
            let set = json!({"metadata": metadata, "spec": {"template": template}});
            made.insert(ObjectRef::new(&REPLICA_SETS, namespace, name), (source.clone(), set));
        }
    }
    objects.append(&mut made);
}

/// The controller names the set that it is working on. Where it does not, that is the newest with the wanted images.
fn wanted_set<'a>(owner: &Value, sets: &'a BTreeMap<Text, Vec<&Value>>) -> Option<&'a Text> {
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
    let runs =
        |pod: &Value, wanted: &Value| list(pod, "/spec/containers").iter().any(|it| it["image"] == wanted["image"]);
    let wanted = list(owner, "/spec/template/spec/containers");
    let fitting = sets.iter().filter(|(_, pods)| wanted.iter().all(|it| runs(pods[0], it)));
    let is_ready =
        |pod: &&Value| list(pod, "/status/conditions").iter().any(|it| it["type"] == "Ready" && it["status"] == "True");
    // In doubt it is one that is not ready, so that old pods never make a new version so.
    let likeliest = fitting.max_by_key(|(_, pods)| {
        let made = pods.iter().map(|pod| text(pod, "/metadata/creationTimestamp")).min();
        (pods.len() as u64 == updated, made, !pods.iter().all(is_ready))
    });
    likeliest.map(|(name, _)| name)
}

fn list<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
