//! The objects of Argo CD and Flux, reduced to revisions, phases and causes. No value of theirs is kept.

mod application;
mod flux;
mod message;
mod source;

use std::sync::LazyLock;

use adsum_model::delivery::Commit;
use adsum_model::release::Revision;
use adsum_model::{Digest, Kind, SyncStatus, Text, Timestamp, WorkloadKey, scrub};

pub(crate) use self::flux::of_chart_version;
pub(crate) use self::source::FluxSource;
use super::catalog::ResourceReader;
use super::object::Body;
use super::resource::{ObjectRef, Resource, ResourceSpec};

const SOURCES: &str = "source.toolkit.fluxcd.io";

static APPLICATIONS: LazyLock<Resource> = LazyLock::new(|| ResourceSpec::of_git_ops("argoproj.io", "Application"));
static KUSTOMIZATIONS: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::of_git_ops("kustomize.toolkit.fluxcd.io", "Kustomization"));
static HELM_RELEASES: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::of_git_ops("helm.toolkit.fluxcd.io", "HelmRelease"));
static FLUX_SOURCES: LazyLock<[Resource; 5]> = LazyLock::new(|| {
    ["GitRepository", "OCIRepository", "Bucket", "HelmRepository", "HelmChart"]
        .map(|it| ResourceSpec::of_git_ops(SOURCES, it))
});

pub(super) fn readers() -> impl Iterator<Item = ResourceReader> {
    let body = |sync: SyncObject| Body::Sync(sync.into());
    let syncs = [
        ResourceReader::new(&APPLICATIONS, application::read, body),
        ResourceReader::new(&KUSTOMIZATIONS, flux::read_kustomization, body),
        ResourceReader::new(&HELM_RELEASES, flux::read_helm_release, body),
    ];
    let source = |resource: &Resource| {
        let kind = resource.kind.clone();
        ResourceReader::new(resource, move |json| source::read(&kind, json), |it| Body::Source(it.into()))
    };
    syncs.into_iter().chain(FLUX_SOURCES.iter().map(source))
}

/// An Application, a Kustomization or a HelmRelease.
#[derive(Default)]
pub(crate) struct SyncObject {
    /// For Flux it lacks the source, which is another object.
    pub(crate) status: SyncStatus,
    /// Flux's source, and for a chart the repository that it comes from.
    pub(crate) sources: Vec<ObjectRef>,
    /// What Flux calls the artifacts that were tried and applied. Its source knows more of them than it does.
    pub(crate) artifacts: [Option<Text>; 2],
    /// Of its messages as they were written.
    said: Digest,
    /// An Application's last full sync, and whether it now differs from its source.
    last_sync: Option<(Option<Timestamp>, Revision)>,
    is_out_of_sync: bool,
    /// A Kustomization that is being reconciled says nothing of how that went the last time.
    is_reconciling: bool,
}

impl SyncObject {
    pub(super) fn carry_over(&mut self, before: &Self) {
        let status = &mut self.status;
        let earlier = &before.status;
        let is_retry = self.is_reconciling && earlier.phase.has_failed() && status.tried == earlier.tried;
        // A message may quote a value that has since been changed, and so is no longer known.
        if is_retry || (self.said == before.said && status.phase == earlier.phase) {
            status.phase = earlier.phase;
            status.message = earlier.message.clone();
            self.said = before.said;
            if let Some((source, earlier)) = status.source.as_mut().zip(earlier.source.as_ref()) {
                source.fault = earlier.fault.clone();
            }
        }
        // Argo CD keeps no history of a revision that changed nothing.
        if self.is_out_of_sync && self.last_sync == before.last_sync && earlier.applied.is_some() {
            status.applied = earlier.applied.clone();
        }
    }
}

/// The key of an object that a tool lists, if a record of that kind is sure to follow.
fn workload_key(group: &str, kind: &str, namespace: &str, name: &str) -> Option<WorkloadKey> {
    let kind = match (group, kind) {
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet") | ("batch", "CronJob") | ("argoproj.io", "Rollout") => {
            Kind(kind.into())
        }
        ("serving.knative.dev", "Service") => Kind::KNATIVE_SERVICE,
        _ => return None,
    };
    Some(WorkloadKey::new(namespace, name, kind)).filter(WorkloadKey::is_valid)
}

/// A URL without its credentials. `git@host:path` becomes `ssh://host/path`.
fn address(url: &str) -> Text {
    match url.rsplit_once('@').filter(|_| !url.contains("://")) {
        Some((_, rest)) => scrub(&format!("ssh://{}", rest.replacen(':', "/", 1))),
        None => scrub(url),
    }
}

/// The revision that an artifact's digest stands for.
fn of_digest(digest: &str) -> Revision {
    let digits = digest.rsplit(':').next().unwrap_or_default();
    Revision { digest: Some(scrub(&String::from_iter(digits.chars().take(12)))), ..Revision::default() }
}

/// The commit at the end of `main@sha1:HASH`, or of the older `main/HASH`.
fn commit_of(revision: &str) -> Option<Text> {
    revision.rsplit([':', '/']).next().filter(|it| Commit::is_hash(it)).map(Text::from)
}
