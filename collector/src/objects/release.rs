//! Which release an object's labels and annotations say that it is in.

use adsum_model::release::is_delivery_hook;
use adsum_model::{ReleaseMembership, ReleaseName, ReleaseRef, Text, Timestamp, Tool, excerpt};

use super::raw::RawMetadata;

/// A chart may put a label on a workload, on its pod template, or on both.
struct Labels<'a>(&'a RawMetadata, &'a [(Text, Text)]);

impl Labels<'_> {
    fn first(&self, keys: &[&str]) -> Option<&Text> {
        let of_template = |key: &&str| self.1.iter().find(|(other, _)| other == key).map(|(_, value)| value);
        let own = keys.iter().find_map(|key| self.0.labels.get(*key));
        own.or_else(|| keys.iter().find_map(of_template)).filter(|value| !value.is_empty())
    }
}

fn named(tool: Tool, ReleaseName { namespace, name }: ReleaseName) -> ReleaseRef {
    ReleaseRef { tool, namespace: Some(namespace), name, by_label: false, helm: None }
}

/// Argo CD writes `NAME` for an Application in its own namespace, and `NAMESPACE_NAME` for any other.
fn application(instance: &str) -> Option<ReleaseRef> {
    let (namespace, name) = instance.split_once('_').map_or((None, instance), |(namespace, it)| (Some(namespace), it));
    let checked = ReleaseName::new(namespace.unwrap_or("any"), name)?;
    Some(ReleaseRef { namespace: namespace.map(Text::from), ..named(Tool::Application, checked) })
}

/// The GitOps tool that has marked an object as its own. The nearer one comes first.
pub(super) fn tracked_by(RawMetadata { labels, annotations, .. }: &RawMetadata) -> Option<ReleaseRef> {
    let flux = |tool, group: &str| {
        let [namespace, name] = ["namespace", "name"].map(|it| labels.get(&*format!("{group}.toolkit.fluxcd.io/{it}")));
        Some(named(tool, ReleaseName::new(namespace?, name?)?))
    };
    let tracking_id = annotations.argo_tracking_id.as_ref().and_then(|id| id.split(':').next());
    let argo = || application(tracking_id.or(labels.get("argocd.argoproj.io/instance").map(Text::as_str))?);
    flux(Tool::HelmRelease, "helm").or_else(argo).or_else(|| flux(Tool::Kustomization, "kustomize"))
}

/// The Application that an object's `app.kubernetes.io/instance` names, if Argo CD tracks by that label.
pub(super) fn tracked_by_label(metadata: &RawMetadata) -> Option<ReleaseRef> {
    Some(ReleaseRef { by_label: true, ..application(metadata.labels.get("app.kubernetes.io/instance")?)? })
}

/// Whether the tool deletes this hook as soon as it has failed.
pub(super) fn is_deleted_on_failure(RawMetadata { annotations, .. }: &RawMetadata) -> bool {
    let mut policies = annotations.helm_hook_deletion.iter().chain(&annotations.argo_hook_deletion);
    policies.any(|policy| policy.contains("hook-failed") || policy.contains("HookFailed"))
}

fn comes_first(events: &str) -> bool {
    let mut on_delivery = events.split(',').map(str::trim).filter(|it| is_delivery_hook(it));
    on_delivery.all(|it| it == "PreSync" || it.starts_with("pre-"))
}

pub(super) fn membership(metadata: &RawMetadata, template_labels: &[(Text, Text)]) -> Option<ReleaseMembership> {
    let RawMetadata { annotations, namespace, .. } = metadata;
    let labels = Labels(metadata, template_labels);
    let helm = annotations
        .helm_release
        .as_ref()
        .and_then(|name| ReleaseName::new(annotations.helm_namespace.as_ref().unwrap_or(namespace), name));
    // Helm's hooks, and what `helm template` renders, have labels alone.
    let rendered = || {
        let is_helms = annotations.helm_hook.is_some()
            || labels.first(&["app.kubernetes.io/managed-by", "heritage"]).is_some_and(|it| it == "Helm");
        let name = ReleaseName::new(namespace, labels.first(&["app.kubernetes.io/instance", "release"])?)?;
        is_helms.then(|| ReleaseRef { by_label: true, ..named(Tool::Helm, name) })
    };
    let of = match tracked_by(metadata) {
        Some(tracked) => ReleaseRef { helm, ..tracked },
        None => helm.map(|it| named(Tool::Helm, it)).or_else(rendered).or_else(|| tracked_by_label(metadata))?,
    };
    // A Kustomization applies a hook as it does any other object.
    let events = annotations.argo_hook.as_ref().or(annotations.helm_hook.as_ref());
    let hook = events.filter(|_| of.tool != Tool::Kustomization).map(|events| is_delivery_hook(events));
    let is_delivered = is_delivered(metadata, hook.is_some());
    (hook != Some(false)).then(|| ReleaseMembership {
        of,
        chart: labels.first(&["helm.sh/chart", "chart"]).filter(|_| is_delivered).map(|it| excerpt(it)),
        hook: hook.is_some(),
        comes_first: events.is_some_and(|it| hook.is_some() && comes_first(it)),
        kept: annotations.helm_resource_policy.as_deref() == Some("keep"),
    })
}

/// An operator copies its resource's labels when it sees fit, and a program's own Jobs come at any time.
fn is_delivered(metadata: &RawMetadata, is_hook: bool) -> bool {
    metadata.owner_references.is_empty() && (metadata.generate_name.is_empty() || is_hook)
}

/// When its release's tool last changed it.
pub(super) fn applied(metadata: &RawMetadata, membership: &ReleaseMembership) -> Option<Timestamp> {
    metadata.last_delivery().or_else(|| metadata.last_edit()).filter(|_| is_delivered(metadata, membership.hook))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(labels: Value, annotations: Value) -> String {
        let metadata = json!({"namespace": "shop", "labels": labels, "annotations": annotations});
        let Some(ReleaseMembership { of, hook, .. }) = membership(&serde_json::from_value(metadata).unwrap(), &[])
        else {
            return "none".into();
        };
        let name = of.presumed_name().map_or(format!("perhaps {}", of.name), |it| it.to_string());
        let helm = of.helm.map(|it| format!(" as {it}")).unwrap_or_default();
        format!("{} {name}{helm}{}", of.tool, if hook { " hook" } else { "" })
    }

    #[test]
    fn a_hook_comes_first_only_if_it_always_does() {
        let events = ["pre-install, pre-upgrade,post-delete", "PreSync", "post-install,pre-upgrade", "Sync"];
        assert_eq!(events.map(comes_first), [true, true, false, false]);
    }

    #[test]
    fn each_tool_is_known_by_what_it_writes() {
        let instance = json!({"app.kubernetes.io/instance": "store"});
        let helm = json!({"meta.helm.sh/release-name": "store", "meta.helm.sh/release-namespace": "apps"});
        let tracked = |id: &str| json!({"argocd.argoproj.io/tracking-id": format!("{id}:apps/Deployment:shop/web")});
        let flux = |group: &str| {
            let key = |part| format!("{group}.toolkit.fluxcd.io/{part}");
            json!({key("name"): "all", key("namespace"): "flux-system"})
        };
        for (labels, annotations, expected) in [
            (instance.clone(), helm.clone(), "Helm apps/store"),
            (instance.clone(), json!({"helm.sh/hook": "pre-install, pre-upgrade"}), "Helm shop/store hook"),
            (instance.clone(), json!({"helm.sh/hook": "test"}), "none"),
            (json!({"release": "store", "heritage": "Helm"}), json!({}), "Helm shop/store"),
            (instance.clone(), json!({}), "Application perhaps store"),
            (instance.clone(), json!({"argocd.argoproj.io/hook": "SyncFail"}), "none"),
            (instance, tracked("shop-eu"), "Application argocd/shop-eu"),
            (json!({}), tracked("team_shop"), "Application team/shop"),
            (json!({}), tracked("a b"), "none"),
            (flux("helm"), helm, "HelmRelease flux-system/all as apps/store"),
            (flux("kustomize"), json!({"helm.sh/hook": "test"}), "Kustomization flux-system/all"),
            (json!({"app": "web"}), json!({}), "none"),
        ] {
            assert_eq!(read(labels, annotations), expected);
        }
    }
}
