//! Flux's Kustomization and HelmRelease.

use adsum_model::release::{Revision, SyncDrift, SyncPhase};
use adsum_model::{Digest, ReleaseName, SyncStatus, Text, WorkloadKey, excerpt};
use serde::Deserialize;
use serde_json::Value;

use super::message::Messages;
use super::source::{SourceRef, revision};
use super::{SyncObject, commit_of, workload_key};
use crate::objects::raw::{Condition, List, Named, RawMetadata, RawObject, ReadResult, parse};
use crate::objects::release::tracked_by;

const WITHOUT_SOURCE: [&str; 4] = ["ArtifactFailed", "SourceNotReady", "InvalidChartReference", "AccessDenied"];
/// Helm's words for a hook that failed.
const HOOK_FAILURES: [&str; 5] =
    ["hooks failed", "failed pre-install", "failed post-install", "pre-rollback", "post-rollback"];
/// So many digits of a commit follow the version of a chart that is built anew for each commit.
const BUILD_DIGITS: usize = 12;

/// The fields of both kinds.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    suspend: bool,
    kube_config: Option<KubeConfig>,
    source_ref: SourceRef,
    chart: Option<ChartTemplate>,
    chart_ref: Option<SourceRef>,
    release_name: Option<Text>,
    target_namespace: Option<Text>,
    values: Value,
    post_renderers: Value,
    post_build: Value,
    patches: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct KubeConfig {
    secret_ref: Named,
    config_map_ref: Named,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChartTemplate {
    spec: ChartSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ChartSpec {
    chart: Text,
    source_ref: SourceRef,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: List<Condition>,
    observed_generation: Option<i64>,
    last_attempted_revision: Option<Text>,
    last_attempted_revision_digest: Option<Text>,
    last_applied_revision: Option<Text>,
    last_applied_origin_revision: Option<Text>,
    history: List<Snapshot>,
    inventory: Option<Inventory>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Snapshot {
    name: Text,
    namespace: Text,
    status: Text,
    chart_version: Text,
    oci_digest: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Inventory {
    entries: List<InventoryEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct InventoryEntry {
    id: String,
}

impl InventoryEntry {
    fn workload(&self) -> Option<WorkloadKey> {
        let [namespace, name, group, kind] = Vec::from_iter(self.id.split('_')).try_into().ok()?;
        workload_key(group, kind, namespace, name)
    }
}

impl Status {
    /// The phase, and the condition that explains it.
    fn phase(&self) -> (SyncPhase, Option<&Condition>) {
        let Some(ready) = self.conditions.find("Ready") else { return (SyncPhase::Idle, None) };
        // After a rollback, `Ready` tells of that and not of what failed.
        let failure = self.conditions.with_status("Released", "False").unwrap_or(ready);
        match (ready.status.as_str(), ready.reason.as_str()) {
            ("True", _) => (SyncPhase::Idle, None),
            ("Unknown", _) | ("False", "Progressing") => (SyncPhase::Applying, None),
            ("False", "DependencyNotReady") => (SyncPhase::Waiting, Some(ready)),
            ("False", reason) if WITHOUT_SOURCE.contains(&reason) => (SyncPhase::NoSource, Some(ready)),
            ("False", _) if HOOK_FAILURES.iter().any(|it| failure.message.unredacted().contains(it)) => {
                (SyncPhase::HookFailed, Some(failure))
            }
            ("False", _) => (SyncPhase::Failed, Some(failure)),
            _ => (SyncPhase::Unknown, Some(ready)),
        }
    }
}

/// What the two kinds have in common. `public` are further names that a message may keep.
fn common(metadata: &RawMetadata, spec: &Spec, status: &Status, public: &[&str]) -> SyncObject {
    let inventory =
        status.inventory.as_ref().map(|it| Vec::from_iter(it.entries.iter().filter_map(InventoryEntry::workload)));
    let revisions = status.last_attempted_revision.iter().chain(&status.last_applied_revision);
    let names = inventory.iter().flatten().flat_map(|key| [&key.namespace, &key.name]);
    let names = names.chain(revisions).chain([&metadata.namespace, &metadata.name]).map(Text::as_str);
    let values = [&spec.values, &spec.post_renderers, &spec.post_build["substitute"], &spec.patches];
    let messages = Messages::new(values, names.chain(public.iter().copied()));
    let (phase, explanation) = status.phase();
    let said = explanation.map_or("", |it| it.message.unredacted());
    // The status's own generation moves only once an attempt has succeeded. Suspending is an edit too.
    let ready = status.conditions.find("Ready");
    let own = status.observed_generation.and_then(|it| u64::try_from(it).ok());
    let observed = ready.and_then(|it| it.observed_generation).max(own);
    let is_behind = observed.is_some_and(|it| it.saturating_add(spec.suspend.into()) < metadata.generation);
    let kube_config =
        spec.kube_config.as_ref().and_then(|it| it.secret_ref.name.as_ref().or(it.config_map_ref.name.as_ref()));
    let drifted = status.conditions.with_status("Drifted", "True");
    let drift = drifted.map(|it| {
        let objects = messages.clean(it.message.unredacted());
        SyncDrift {
            workloads: ["Deployment/", "StatefulSet/", "DaemonSet/"].iter().any(|it| objects.contains(it)),
            objects,
        }
    });
    let status = SyncStatus {
        destination: kube_config.map(|name| excerpt(name)),
        parent: tracked_by(metadata),
        phase,
        message: messages.clean(said),
        outdated: ready.is_none() || is_behind,
        suspended: spec.suspend,
        drift,
        inventory: inventory.clone(),
        ..SyncStatus::default()
    };
    SyncObject { status, said: Digest::of(said.as_bytes()), ..SyncObject::default() }
}

pub(super) fn read_kustomization(json: &str) -> ReadResult<SyncObject> {
    let RawObject { mut metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
    let mut sync = common(&metadata, &spec, &status, &[&spec.source_ref.name]);
    let is_ready = status.conditions.with_status("Ready", "True").is_some();
    let Status { last_attempted_revision: tried, last_applied_revision: applied, .. } = status;
    let revision = |name: &Text| {
        let origin = status.last_applied_origin_revision.as_deref().filter(|_| applied.as_ref() == Some(name));
        revision(&spec.source_ref.kind, name, origin)
    };
    sync.status.tried = tried.as_ref().map(revision);
    sync.status.applied = applied.as_ref().map(revision).or(is_ready.then(Revision::default));
    sync.is_reconciling = sync.status.phase == SyncPhase::Applying;
    // It applies the same revision again in every interval.
    let has_succeeded = status.observed_generation.is_some_and(|it| it >= metadata.generation.cast_signed());
    if sync.is_reconciling && has_succeeded && applied.is_some() && tried == applied {
        sync.status.phase = SyncPhase::Idle;
    }
    sync.artifacts = [tried, applied];
    sync.sources.extend(spec.source_ref.refer(&mut metadata));
    Ok((metadata, sync))
}

/// The revision that a chart's version stands for. Where the chart is in Git, its build may name the commit.
pub(crate) fn of_chart_version(version: &str, is_in_git: bool) -> Revision {
    let build = version.split_once('+').and_then(|(_, build)| build.split('.').next());
    let commit = build.filter(|build| is_in_git && build.len() == BUILD_DIGITS).and_then(commit_of);
    Revision { commits: Vec::from_iter(commit), chart_versions: vec![excerpt(version)], digest: None }
}

pub(super) fn read_helm_release(json: &str) -> ReadResult<SyncObject> {
    let RawObject { mut metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
    let template = spec.chart.as_ref().map(|chart| &chart.spec);
    let target = spec.target_namespace.as_ref().filter(|it| !it.is_empty());
    let name = spec
        .release_name
        .clone()
        .unwrap_or_else(|| target.map_or(metadata.name.clone(), |target| format!("{target}-{}", metadata.name).into()));
    let newest = status.history.first().and_then(|it| ReleaseName::new(&it.namespace, &it.name));
    let helm = newest.or_else(|| ReleaseName::new(target.unwrap_or(&metadata.namespace), &name));
    let public = [name.as_str(), template.map_or("", |it| &it.chart), target.map_or("", |it| it)];
    let mut sync = common(&metadata, &spec, &status, &public);

    let is_ready = status.conditions.with_status("Ready", "True").is_some();
    let tried = status.last_attempted_revision.as_ref().map(|it| (it, status.last_attempted_revision_digest.as_ref()));
    let deployed =
        status.history.iter().find(|it| it.status == "deployed").map(|it| (&it.chart_version, it.oci_digest.as_ref()));
    let applied =
        deployed.or(status.last_applied_revision.as_ref().map(|it| (it, None))).or(tried.filter(|_| is_ready));
    let is_in_git = template.is_some_and(|it| it.source_ref.kind == "GitRepository");
    let [tried_revision, applied_revision] =
        [tried, applied].map(|it| it.map(|(it, _)| of_chart_version(it, is_in_git)));
    sync.status.tried = tried_revision;
    sync.status.applied = applied_revision.or(is_ready.then(Revision::default));
    sync.status.helm = helm;
    sync.artifacts = [tried, applied].map(|it| it.map(|(version, digest)| digest.unwrap_or(version).clone()));

    let made = template.map(|it| SourceRef {
        kind: "HelmChart".into(),
        namespace: it.source_ref.namespace.clone(),
        name: format!("{}-{}", metadata.namespace, metadata.name).into(),
    });
    let sources = spec.chart_ref.iter().chain(&made).chain(template.map(|it| &it.source_ref));
    sync.sources.extend(sources.filter_map(|source| source.refer(&mut metadata)));
    Ok((metadata, sync))
}
