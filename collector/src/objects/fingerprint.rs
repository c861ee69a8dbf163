//! Digests of the fields of a pod template that a controller's copy must also have.
//!
//! A custom resource's template gets none of the defaults that a ReplicaSet's does, so their digests always differ.

use adsum_model::Digest;
use serde::Deserialize;
use serde_json::Value;

use super::quantity::parse_quantity;
use super::raw::{RawObject, parse};

/// Fields that Kubernetes keeps as written. Labels and affinity are left out, since Argo rewrites them.
const POD_FIELDS: [&str; 5] = ["nodeSelector", "securityContext", "serviceAccountName", "tolerations", "volumes"];
const CONTAINER_FIELDS: [&str; 13] = [
    "args",
    "command",
    "env",
    "envFrom",
    "lifecycle",
    "livenessProbe",
    "ports",
    "readinessProbe",
    "resources",
    "securityContext",
    "startupProbe",
    "volumeMounts",
    "workingDir",
];

/// A digest of each value with its path, sorted.
#[derive(Default)]
pub(crate) struct Fingerprint(Vec<u64>);

impl Fingerprint {
    pub(crate) fn is_within(&self, copy: &Self) -> bool {
        self.0.iter().all(|value| copy.0.binary_search(value).is_ok())
    }

    fn add(&mut self, path: &str, value: &Value) {
        let text = match value {
            Value::Object(fields) => return fields.iter().for_each(|(key, it)| self.add(&format!("{path}/{key}"), it)),
            Value::Array(items) if items.iter().all(Value::is_object) => {
                return items.iter().for_each(|item| self.add(&format!("{path}/{}", item["name"]), item));
            }
            // Go leaves these out, or fills in a default.
            _ if value.is_null() || *value == "" || *value == 0 || *value == false => return,
            Value::String(amount) if is_quantity(path) => parse_quantity(amount).to_string(),
            _ => value.as_f64().map_or_else(|| value.to_string(), |number| number.to_string()),
        };
        self.0.push(Digest::of_pair(path, &text).0);
    }
}

fn is_quantity(path: &str) -> bool {
    ["/requests/", "/limits/", "/sizeLimit", "/divisor"].iter().any(|part| path.contains(part))
}

/// The fingerprint of an object's `spec.template`.
pub(crate) fn fingerprint(json: &str) -> Result<Fingerprint, adsum_model::Text> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Spec {
        template: Value,
    }
    let template = parse::<RawObject<Spec>>(json)?.spec.template;
    let mut found = Fingerprint::default();
    found.add("annotations", &template["metadata"]["annotations"]);
    POD_FIELDS.iter().for_each(|field| found.add(field, &template["spec"][field]));
    for list in ["containers", "initContainers"] {
        for container in template["spec"][list].as_array().into_iter().flatten() {
            let path = |field| format!("{}/{field}", container["name"]);
            CONTAINER_FIELDS.iter().for_each(|field| found.add(&path(field), &container[field]));
        }
    }
    found.0.sort_unstable();
    found.0.shrink_to_fit();
    Ok(found)
}
