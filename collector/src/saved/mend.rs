//! Puts back what people and their tools leave out of saved objects: namespaces, UIDs, and ReplicaSets.

use std::collections::BTreeMap;

use adsum_model::Text;
use serde_json::{Value, json};

use crate::objects::resource::{EVENTS, PODS, REPLICA_SETS};
use crate::objects::{Api, Place};

type Objects<Origin> = BTreeMap<Place, (Origin, Value)>;

fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn made_up_uid((resource, namespace, name): &Place) -> String {
    format!("{resource}/{namespace}/{name}")
}

/// The place that an owner reference, or an Event's subject, names.
fn named(reference: &Value, namespace: &Text) -> Option<Place> {
    let resource = Api::of_object(text(reference, "/apiVersion"), text(reference, "/kind"))?;
    Some((resource, namespace.clone(), text(reference, "/name").into()))
}

/// Every object here has metadata with a name, so that much can be indexed without a panic.
pub(super) fn mend<Origin: Clone>(objects: &mut Objects<Origin>) {
    add_replica_sets(objects);
    let uids: BTreeMap<Place, String> =
        objects.iter().map(|(place, (_, object))| (place.clone(), text(object, "/metadata/uid").to_owned())).collect();
    // A reference is followed by name only where one side has no UID. Two that differ tell of two objects.
    let link = |reference: &mut Value, namespace: &Text| {
        let Some((place, uid)) = named(reference, namespace).and_then(|place| uids.get_key_value(&place)) else {
            return;
        };
        if uid.is_empty() {
            reference["uid"] = made_up_uid(place).into();
        } else if text(reference, "/uid").is_empty() {
            reference["uid"] = uid.as_str().into();
        }
    };
    for (place @ (resource, namespace, _), (_, object)) in objects.iter_mut() {
        // A manifest that was never applied has been seen by no controller.
        let unapplied = object.get("status").and_then(Value::as_object).is_none_or(|status| status.is_empty());
        // Some tools write an empty list as an empty map.
        if let Some(status) = object.get_mut("status").and_then(Value::as_object_mut) {
            status.retain(|_, field| field.as_object().is_none_or(|fields| !fields.is_empty()));
        }
        let metadata = &mut object["metadata"];
        metadata["namespace"] = namespace.as_str().into();
        if uids[place].is_empty() {
            metadata["uid"] = made_up_uid(place).into();
        }
        if unapplied && metadata["generation"].is_null() {
            metadata["generation"] = 1.into();
        }
        if let Some(metadata) = metadata.as_object_mut() {
            metadata.retain(|name, field| !field.is_null() && name != "resourceVersion");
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
        if let Some(subject) = object.get_mut("involvedObject").filter(|it| *resource == &EVENTS && it.is_object()) {
            link(subject, namespace);
        }
    }
}

/// `kubectl get deployments,pods` leaves out what joins the two. A ReplicaSet is named after its owner and its hash.
fn add_replica_sets<Origin: Clone>(objects: &mut Objects<Origin>) {
    let mut sets = Objects::new();
    for ((_, namespace, _), (origin, pod)) in objects.iter().filter(|((resource, ..), _)| *resource == &PODS) {
        let reference = &pod["metadata"]["ownerReferences"][0];
        let Some(place) = named(reference, namespace).filter(|it| it.0 == &REPLICA_SETS && !objects.contains_key(it))
        else {
            continue;
        };
        let (owner_name, hash) = place.2.rsplit_once('-').unwrap_or_default();
        let by_argo = pod["metadata"]["labels"].get("rollouts-pod-template-hash").is_some();
        let kind = if by_argo { "Rollout" } else { "Deployment" };
        let owner = Api::of_object("", kind).and_then(|it| objects.get(&(it, namespace.clone(), owner_name.into())));
        let Some((_, owner)) = owner else { continue };
        let wanted =
            if by_argo { text(owner, "/status/currentPodHash") == hash } else { is_wanted(owner, &place.2, pod) };
        let (annotations, template) = match wanted {
            true => (&owner["metadata"]["annotations"], owner["spec"]["template"].clone()),
            false => (&Value::Null, json!({"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]})),
        };
        let metadata = json!({
            "name": place.2, "uid": reference["uid"], "annotations": annotations,
            "ownerReferences": [{"kind": kind, "name": owner_name}],
        });
        sets.entry(place).or_insert((origin.clone(), json!({"metadata": metadata, "spec": {"template": template}})));
    }
    objects.append(&mut sets);
}

/// The controller names the set that it is working on. Where it does not, the images have to do.
fn is_wanted(deployment: &Value, set: &str, pod: &Value) -> bool {
    let number = |pointer| deployment.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
    let list =
        |value: &'_ Value, pointer| value.pointer(pointer).and_then(Value::as_array).cloned().unwrap_or_default();
    let conditions = list(deployment, "/status/conditions");
    let progressing = conditions.iter().find(|it| it["type"] == "Progressing").map(|it| text(it, "/message"));
    let in_pod = list(pod, "/spec/containers");
    let same_images = list(deployment, "/spec/template/spec/containers")
        .iter()
        .all(|wanted| in_pod.iter().any(|it| it["name"] == wanted["name"] && it["image"] == wanted["image"]));
    match progressing.and_then(|message| message.split('"').nth(1)) {
        _ if number("/status/observedGeneration") < number("/metadata/generation") => false,
        Some(named) => named == set && number("/status/updatedReplicas") > 0,
        None => same_images && number("/status/updatedReplicas") > 0,
    }
}
