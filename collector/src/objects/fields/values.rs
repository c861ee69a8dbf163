//! Which part of each field's value may leave the cluster. Whatever is not named here is hidden.

use serde_json::{Map, Value, json};

use super::parts::{entries, items};
use crate::objects::template::without_login;

/// Fields that hold only names, numbers and choices.
const SHOWN: [&str; 27] = [
    "activeDeadlineSeconds",
    "affinity",
    "automountServiceAccountToken",
    "containerConcurrency",
    "dnsPolicy",
    "enableServiceLinks",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "imagePullPolicy",
    "imagePullSecrets",
    "nodeName",
    "nodeSelector",
    "os",
    "ports",
    "priorityClassName",
    "resources",
    "restartPolicy",
    "runtimeClassName",
    "schedulerName",
    "schedulingGates",
    "serviceAccountName",
    "terminationGracePeriodSeconds",
    "timeoutSeconds",
    "tolerations",
    "topologySpreadConstraints",
    "version",
];
/// The keys of a volume, a mount, a reference or a security context that hold a name, a number or a choice.
const SHOWN_KEYS: [&str; 21] = [
    "add",
    "allowPrivilegeEscalation",
    "claimName",
    "drop",
    "fieldPath",
    "fsGroup",
    "key",
    "medium",
    "mountPath",
    "name",
    "optional",
    "privileged",
    "readOnly",
    "readOnlyRootFilesystem",
    "resource",
    "runAsGroup",
    "runAsNonRoot",
    "runAsUser",
    "secretName",
    "secretProviderClass",
    "sizeLimit",
];
/// A custom resource's template gets no defaults, and its copies do. Leaving them out makes the two alike.
const DEFAULTS: [(&str, &str); 14] = [
    ("apiVersion", "v1"),
    ("defaultMode", "420"),
    ("dnsPolicy", "ClusterFirst"),
    ("divisor", "0.0"),
    ("failureThreshold", "3"),
    ("imagePullPolicy", "IfNotPresent"),
    ("periodSeconds", "10"),
    ("protocol", "TCP"),
    ("schedulerName", "default-scheduler"),
    ("scheme", "HTTP"),
    ("successThreshold", "1"),
    ("terminationGracePeriodSeconds", "30"),
    ("terminationMessagePath", "/dev/termination-log"),
    ("terminationMessagePolicy", "File"),
];
const UNITS: [(&str, f64); 8] = [
    ("Ti", (1_u64 << 40) as f64),
    ("T", 1e12),
    ("Gi", (1_u64 << 30) as f64),
    ("G", 1e9),
    ("Mi", (1_u64 << 20) as f64),
    ("M", 1e6),
    ("Ki", 1_024.0),
    ("k", 1e3),
];

pub(super) struct Described {
    pub(super) shown: String,
    pub(super) hidden: Option<Value>,
}

/// Nothing for a field that has its default.
pub(super) fn describe(kind: &str, value: &Value) -> Option<Described> {
    let shown = |shown: String| Described { shown, hidden: None };
    let is_empty = value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty);
    Some(match kind {
        _ if is_empty || is_default(kind, value) => return None,
        "restartPolicy" if value == "Always" => return None,
        "image" => shown(without_login(value.as_str()?).to_owned()),
        "cpu" => shown(cores(value.as_f64()?)),
        "amount" => shown(amount(value.as_f64()?)),
        "env" => match value.get("valueFrom") {
            Some(source) => names_alone(source),
            None => {
                Described { shown: String::new(), hidden: Some(value["value"].as_str().unwrap_or_default().into()) }
            }
        },
        "volumes" => {
            names_alone(&entries(value).filter(|(key, _)| *key != "name").map(|(key, it)| (key, it.clone())).collect())
        }
        "envFrom" | "volumeMounts" | "securityContext" => names_alone(value),
        "readinessProbe" | "livenessProbe" | "startupProbe" => probe(value),
        _ if SHOWN.contains(&kind) => shown(words(value, &mut |_, _| true)),
        _ => Described { shown: String::new(), hidden: Some(value.clone()) },
    })
}

fn is_default(key: &str, value: &Value) -> bool {
    DEFAULTS.iter().any(|(name, default)| *name == key && scalar(value) == *default)
}

fn scalar(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn cores(amount: f64) -> String {
    if amount.fract() == 0.0 { amount.to_string() } else { format!("{}m", (amount * 1e3).round()) }
}

fn amount(amount: f64) -> String {
    let unit = UNITS.iter().find(|(_, size)| amount >= *size && amount % size == 0.0);
    unit.map_or_else(|| amount.to_string(), |(suffix, size)| format!("{}{suffix}", amount / size))
}

/// A value as text, such as `secret(secretName=db)`. `shows` is asked about each plain value, with its key.
fn words(value: &Value, shows: &mut impl FnMut(&str, &Value) -> bool) -> String {
    let mut entry = |(key, value): (&str, &Value)| match value {
        _ if is_default(key, value) => None,
        Value::Array(list) if !list.iter().any(Value::is_object) => {
            shows(key, value).then(|| format!("{key}={}", words(value, shows)))
        }
        Value::Object(_) | Value::Array(_) => Some(format!("{key}({})", words(value, shows)).replace("()", "")),
        Value::Number(size) if key == "sizeLimit" => Some(format!("{key}={}", amount(size.as_f64()?))),
        _ => shows(key, value).then(|| format!("{key}={}", scalar(value))),
    };
    match value {
        Value::Object(_) => Vec::from_iter(entries(value).filter_map(&mut entry)).join(" "),
        Value::Array(_) => Vec::from_iter(items(value).map(|item| words(item, shows))).join(", "),
        _ => scalar(value),
    }
}

/// A driver's options, or the annotations of a claim's template, may hold anything under keys of their own choice.
fn names_alone(value: &Value) -> Described {
    let mut hidden = Vec::new();
    let mut public = value.clone();
    for pointer in ["/flexVolume/options", "/csi/volumeAttributes", "/ephemeral/volumeClaimTemplate/metadata"] {
        if let Some(free) = public.pointer_mut(pointer) {
            let class = free.get("secretProviderClass").map(|it| json!({"secretProviderClass": it}));
            hidden.push(std::mem::replace(free, class.unwrap_or(json!({}))));
        }
    }
    let shown = words(&public, &mut |key, value| {
        let is_shown = SHOWN_KEYS.contains(&key);
        hidden.extend((!is_shown).then(|| json!([key, value])));
        is_shown
    });
    Described { shown, hidden: (!hidden.is_empty()).then(|| hidden.into()) }
}

/// Its command, its headers and its path's query are hidden.
fn probe(value: &Value) -> Described {
    let mut public = value.clone();
    let mut hidden = Vec::new();
    for (handler, key) in [("exec", "command"), ("httpGet", "httpHeaders")] {
        hidden.extend(public.get_mut(handler).and_then(|it| it.as_object_mut()?.remove(key)));
    }
    if let Some(path) = public.pointer_mut("/httpGet/path")
        && let Some((before, query)) = path.as_str().and_then(|it| it.split_once(['?', '#']))
    {
        hidden.push(query.into());
        *path = before.into();
    }
    let shown = words(&public, &mut |key, value| !(key == "timeoutSeconds" && value == 1));
    Described { shown, hidden: (!hidden.is_empty()).then(|| hidden.into()) }
}
