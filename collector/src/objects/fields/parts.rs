//! Divides a template into the parts that people name when they say what changed.

use adsum_model::excerpt;
use serde_json::Value;

/// Knative writes its own state into each copy of a template. Only `progress-deadline` and the like are a person's.
const CONTROLLERS_KEYS: [&str; 8] = [
    "serving.knative.dev/configuration",
    "serving.knative.dev/creator",
    "serving.knative.dev/lastPinned",
    "serving.knative.dev/route",
    "serving.knative.dev/routingState",
    "serving.knative.dev/service",
    "client.knative.dev/updateTimestamp",
    super::super::spec_values::LAST_APPLIED,
];

pub(super) struct Part<'a> {
    /// Empty for a part of the pod itself.
    pub(super) container: &'a str,
    pub(super) name: String,
    /// The key that it is found under, such as `env`.
    pub(super) kind: &'a str,
    pub(super) value: &'a Value,
}

pub(super) fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn name_of(item: &Value) -> &str {
    item["name"].as_str().unwrap_or_default()
}

/// Only the template's keys and the names in its lists are read, so this serves for the shape of `managedFields` too.
pub(super) fn of(template: &Value) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let spec = &template["spec"];
    for container in items(&spec["containers"]).chain(items(&spec["initContainers"])) {
        entries(container).for_each(|(key, value)| add(&mut parts, name_of(container), key, value));
    }
    entries(spec).for_each(|(key, value)| add(&mut parts, "", key, value));
    for (kind, list) in [("label", "labels"), ("annotation", "annotations")] {
        let written = entries(&template["metadata"][list])
            .filter(|(key, _)| !CONTROLLERS_KEYS.iter().any(|it| key.starts_with(it)));
        parts.extend(written.map(|(key, value)| {
            let name = format!("{kind} {}", excerpt(key));
            let kind = if name == adsum_model::template::VERSION_FIELD { "version" } else { kind };
            Part { container: "", name, kind, value }
        }));
    }
    parts
}

fn add<'a>(parts: &mut Vec<Part<'a>>, container: &'a str, key: &'a str, value: &'a Value) {
    let mut push = |name: String, kind, value| parts.push(Part { container, name, kind, value });
    match key {
        // `serviceAccount` repeats `serviceAccountName`.
        "name" | "containers" | "initContainers" | "serviceAccount" => {}
        "env" => items(value).for_each(|it| push(format!("env {}", excerpt(name_of(it))), key, it)),
        "volumes" => items(value).for_each(|it| push(format!("volume {}", excerpt(name_of(it))), key, it)),
        "resources" if !container.is_empty() => {
            for (list, word) in [("requests", "request"), ("limits", "limit")] {
                for (resource, amount) in entries(&value[list]) {
                    push(
                        format!("{} {word}", excerpt(resource)),
                        if resource == "cpu" { "cpu" } else { "amount" },
                        amount,
                    );
                }
            }
            value.get("claims").into_iter().for_each(|claims| push("resource claims".into(), key, claims));
        }
        _ => push(
            key.strip_suffix("Probe").map_or_else(|| excerpt(key).into(), |kind| format!("{kind} probe")),
            key,
            value,
        ),
    }
}
