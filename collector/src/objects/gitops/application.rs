//! Argo CD's Application.

use adsum_model::delivery::Commit;
use adsum_model::release::{Revision, Source, SyncDrift, SyncPhase};
use adsum_model::{Digest, SyncStatus, Text, Timestamp, WorkloadKey, excerpt, first_few, scrub};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::message::Messages;
use super::{SyncObject, address, of_digest, workload_key};
use crate::objects::raw::{List, RawObject, ReadResult, nullable, parse};
use crate::objects::release::{tracked_by, tracked_by_label};

/// What Argo CD calls the cluster that it runs in.
const OWN_CLUSTER: [&str; 3] = ["in-cluster", "https://kubernetes.default.svc", "https://kubernetes.default.svc:443"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(flatten)]
    sources: Sources,
    destination: Destination,
    #[serde(deserialize_with = "nullable")]
    sync_policy: SyncPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Sources {
    source: Option<AppSource>,
    sources: List<AppSource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AppSource {
    #[serde(rename = "repoURL")]
    repo_url: String,
    target_revision: Text,
    chart: Text,
    helm: Value,
    kustomize: Value,
    plugin: Value,
    directory: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Destination {
    name: Text,
    server: Text,
    namespace: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SyncPolicy {
    automated: Option<Automated>,
}

#[derive(Deserialize)]
struct Automated {
    enabled: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    sync: Comparison,
    conditions: List<AppCondition>,
    operation_state: Option<Operation>,
    history: List<PastSync>,
    resources: List<Resource>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Revisions {
    revision: Option<Text>,
    revisions: List<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Comparison {
    status: Text,
    #[serde(flatten)]
    revisions: Revisions,
    compared_to: Sources,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AppCondition {
    #[serde(rename = "type")]
    subject: Text,
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Operation {
    operation: Request,
    phase: Text,
    message: String,
    retry_count: u32,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    sync_result: SyncResult,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    sync: SyncRequest,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SyncRequest {
    #[serde(flatten)]
    revisions: Revisions,
    dry_run: bool,
    resources: List<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SyncResult {
    #[serde(flatten)]
    revisions: Revisions,
    resources: List<Resource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PastSync {
    #[serde(flatten)]
    revisions: Revisions,
    deployed_at: Option<Timestamp>,
}

/// An object of the Application, as it stands or as a sync left it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    group: Text,
    kind: Text,
    namespace: Text,
    name: Text,
    status: Text,
    message: String,
    hook: bool,
    hook_type: Text,
    hook_phase: Text,
    requires_pruning: bool,
}

impl Sources {
    fn all(&self) -> &[AppSource] {
        if self.sources.is_empty() { self.source.as_slice() } else { &self.sources }
    }

    /// What a comparison is of.
    fn wanted(&self) -> Vec<(&Text, &Text, &Value)> {
        let named = self.all().iter().filter(|source| !source.repo_url.is_empty());
        named.map(|source| (&source.target_revision, &source.chart, &source.helm)).collect()
    }
}

impl Revisions {
    /// After an error there may be a branch's name in place of its commit, and so no revision.
    fn of(&self, sources: &[AppSource]) -> Option<Revision> {
        let written = if self.revisions.is_empty() { self.revision.as_slice() } else { &self.revisions };
        let mut revision = Revision::default();
        for (position, name) in written.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            if name.starts_with("sha256:") {
                revision.digest = of_digest(name).digest;
            } else if Commit::is_hash(name) {
                revision.commits.push(name.clone());
            } else if sources.get(position).is_some_and(|source| !source.chart.is_empty()) {
                revision.chart_versions.push(excerpt(name));
            }
        }
        (revision != Revision::default()).then_some(revision)
    }
}

impl Resource {
    fn workload(&self) -> Option<WorkloadKey> {
        workload_key(&self.group, &self.kind, &self.namespace, &self.name)
    }
}

impl Operation {
    /// Its phase, and the words for that.
    fn phase(&self) -> (SyncPhase, String) {
        let results = || self.sync_result.resources.iter();
        let hook =
            results().find(|it| !it.hook_type.is_empty() && ["Failed", "Error"].contains(&it.hook_phase.as_str()));
        match (self.phase.as_str(), hook) {
            ("Succeeded", _) => (SyncPhase::Idle, String::new()),
            ("Running" | "Failed" | "Error", Some(Resource { kind, name, message, .. })) => {
                (SyncPhase::HookFailed, format!("{} {name} failed: {message}", kind.to_ascii_lowercase()))
            }
            ("Running", None) if self.retry_count == 0 => (SyncPhase::Applying, self.message.clone()),
            ("Running" | "Failed" | "Error" | "Terminating", _) => (SyncPhase::Failed, self.message.clone()),
            (other, _) => (SyncPhase::Unknown, format!("its operation is {other}")),
        }
    }
}

impl Status {
    fn error(&self, fits: impl Fn(&AppCondition) -> bool) -> Option<&str> {
        self.conditions.iter().find(|it| fits(it)).map(|it| it.message.as_str())
    }

    /// What the objects that differ from the source are.
    fn drift(&self) -> Option<SyncDrift> {
        let changed =
            || self.resources.iter().filter(|it| it.status == "OutOfSync" && !it.requires_pruning && !it.hook);
        changed().next()?;
        let objects = scrub(&first_few(changed().map(|it| format!("{} {}", it.kind, it.name))));
        Some(SyncDrift { objects, workloads: changed().any(|it| it.workload().is_some()) })
    }
}

impl AppCondition {
    /// One condition is for the repository and for the destination alike.
    fn is_about_the_repository(&self) -> bool {
        self.subject == "ComparisonError" && !self.message.contains("live state")
    }
}

pub(super) fn read(json: &str) -> ReadResult<SyncObject> {
    let RawObject { metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
    let sources = spec.sources.all();
    let is_synced = status.sync.status == "Synced";
    let wanted = status.sync.revisions.of(sources);
    let operation = status.operation_state.as_ref().filter(|it| !it.operation.sync.dry_run);
    let tried = operation
        .and_then(|it| it.sync_result.revisions.of(sources).or_else(|| it.operation.sync.revisions.of(sources)));
    let is_complete = |it: &&Operation| it.phase == "Succeeded" && it.operation.sync.resources.is_empty();
    let last_sync = (operation.filter(is_complete).and_then(|it| Some((it.finished_at, tried.clone()?))))
        .or_else(|| status.history.last().and_then(|it| Some((it.deployed_at, it.revisions.of(sources)?))));
    // A failure at a revision that has since been put right needs no new sync, and stays.
    let operation = operation.filter(|it| !is_synced || tried == wanted || it.phase == "Running");
    let cannot_sync = status.error(|it| {
        ["ComparisonError", "InvalidSpecError", "UnknownError"].contains(&it.subject.as_str())
            && !it.is_about_the_repository()
    });
    let cannot_fetch = status.error(AppCondition::is_about_the_repository);
    let (phase, said) = match (cannot_sync, operation.map(Operation::phase)) {
        (Some(error), _) => (SyncPhase::NoSource, error.to_owned()),
        (None, Some((phase, said))) if phase != SyncPhase::Idle => (phase, said),
        _ if let Some(error) = status.error(|it| it.subject == "SyncError") => (SyncPhase::Waiting, error.to_owned()),
        _ if status.sync.status == "Unknown" && cannot_fetch.is_none() => (SyncPhase::Unknown, String::new()),
        _ => (SyncPhase::Idle, String::new()),
    };

    let repositories = Vec::from_iter(sources.iter().map(|source| address(&source.repo_url)));
    let objects = status.resources.iter().chain(operation.iter().flat_map(|it| it.sync_result.resources.iter()));
    let names = objects.flat_map(|it| [&it.namespace, &it.name]).chain(&repositories);
    let names = names.chain(sources.iter().map(|it| &it.chart)).chain([&metadata.name, &spec.destination.namespace]);
    let compared = status.sync.compared_to.all();
    let values = sources.iter().chain(compared).flat_map(|it| [&it.helm, &it.kustomize, &it.plugin, &it.directory]);
    let messages = Messages::new(values, names.map(Text::as_str));
    let kept = status.resources.iter().filter(|it| !it.hook && !it.requires_pruning);
    let destination = if spec.destination.name.is_empty() { &spec.destination.server } else { &spec.destination.name };
    let compared_to = status.sync.compared_to.wanted();
    let sync = SyncStatus {
        destination: Some(scrub(destination.trim_end_matches('/'))).filter(|it| !OWN_CLUSTER.contains(&it.as_str())),
        namespace: Some(excerpt(&spec.destination.namespace)).filter(|it| !it.is_empty()),
        helm: None,
        parent: tracked_by(&metadata).or_else(|| tracked_by_label(&metadata)),
        set: metadata.owner_references.iter().find(|it| it.kind == "ApplicationSet").map(|it| it.name.clone()),
        source: Some(Source {
            git: sources.iter().any(|it| it.chart.is_empty() && !it.repo_url.starts_with("oci://")),
            repositories: repositories.clone(),
            wanted: wanted.clone(),
            fault: cannot_fetch.map(|error| messages.clean(error)),
            ..Source::default()
        }),
        applied: wanted.filter(|_| is_synced).or_else(|| last_sync.clone().map(|(_, revision)| revision)),
        tried: tried.filter(|_| operation.is_some()),
        tried_at: operation.and_then(|it| it.started_at),
        phase,
        message: messages.clean(&said),
        outdated: status.sync.status.is_empty() || (!compared_to.is_empty() && compared_to != spec.sources.wanted()),
        suspended: metadata.annotations.argo_skip_reconcile.as_deref() == Some("true"),
        manual: spec.sync_policy.automated.as_ref().is_none_or(|it| it.enabled == Some(false)),
        drift: status.drift(),
        inventory: (!status.resources.is_empty()).then(|| kept.filter_map(Resource::workload).collect()),
    };
    let said = Digest::of_pair(&said, cannot_fetch.unwrap_or_default());
    Ok((metadata, SyncObject { status: sync, said, last_sync, is_out_of_sync: !is_synced, ..SyncObject::default() }))
}
