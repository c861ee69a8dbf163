//! What a GitOps tool says of one release, in the same terms for Argo CD and for Flux.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{ReleaseName, ReleaseRef};
use crate::names::WorkloadKey;
use crate::serde_support::is_default;
use crate::text::Text;
use crate::time::Timestamp;

const SHORT_COMMIT: usize = 7;
/// How many revisions before the applied one are remembered.
const REMEMBERED_REVISIONS: usize = 5;

/// A commit as people quote it.
pub(crate) fn short_commit(commit: &str) -> &str {
    let is_hash = commit.bytes().all(|it| it.is_ascii_hexdigit());
    commit.get(..SHORT_COMMIT).filter(|_| is_hash).unwrap_or(commit)
}

/// One state of a release's sources. An Application may have several sources.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Revision {
    #[serde(skip_serializing_if = "is_default")]
    pub commits: Vec<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub chart_versions: Vec<Text>,
    /// The start of an artifact's digest.
    pub digest: Option<Text>,
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_in_version = |commit: &&str| self.chart_versions.iter().any(|version| version.contains(commit));
        let commits = self.commits.iter().map(|it| short_commit(it)).filter(|it| !is_in_version(it));
        let parts = Vec::from_iter(self.chart_versions.iter().map(Text::as_str).chain(commits));
        if parts.is_empty() {
            f.write_str(self.digest.as_deref().unwrap_or_default())
        } else {
            f.write_str(&parts.join(" "))
        }
    }
}

/// Where a release is fetched from, and what was last fetched.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// The namespaces of the objects that this is read from, besides the release's own.
    #[serde(skip_serializing_if = "is_default")]
    pub namespaces: Vec<Text>,
    /// Their URLs, without credentials.
    pub repositories: Vec<Text>,
    /// Its revisions are commits.
    #[serde(skip_serializing_if = "is_default")]
    pub git: bool,
    /// The newest revision that was fetched.
    pub wanted: Option<Revision>,
    /// Why no newer one can be.
    pub fault: Option<Text>,
    /// No newer one is looked for.
    #[serde(skip_serializing_if = "is_default")]
    pub suspended: bool,
}

/// What the tool is doing with the revision that it last tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SyncPhase {
    /// Nothing, and nothing is wrong.
    #[default]
    Idle,
    /// It has nothing to try, for want of a source or of a destination.
    NoSource,
    /// It waits for another release.
    Waiting,
    /// The attempt is under way.
    Applying,
    /// The attempt failed. The tool may be trying again.
    Failed,
    /// The same, because of a hook.
    HookFailed,
    /// Its status says something that is not understood.
    #[serde(other)]
    Unknown,
}

impl SyncPhase {
    /// Whether the last attempt failed.
    pub fn has_failed(self) -> bool {
        matches!(self, Self::Failed | Self::HookFailed)
    }
}

/// Objects that differ from the revision which was applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SyncDrift {
    /// The first few, or the tool's words.
    pub objects: Text,
    /// A workload is among them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub workloads: bool,
}

/// An Application, a Kustomization or a HelmRelease, with its source.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct SyncStatus {
    /// What the tool calls the cluster that it delivers to; absent if that is its own.
    pub destination: Option<Text>,
    /// Where it puts the objects that name no namespace.
    pub namespace: Option<Text>,
    /// The Helm release that it makes.
    pub helm: Option<ReleaseName>,
    /// The release that delivers this object itself.
    pub parent: Option<ReleaseRef>,
    /// The ApplicationSet that made it.
    pub set: Option<Text>,
    /// Absent if it cannot be seen.
    pub source: Option<Source>,
    pub tried: Option<Revision>,
    /// When that attempt began, by the tool's clock.
    pub tried_at: Option<Timestamp>,
    pub applied: Option<Revision>,
    pub phase: SyncPhase,
    /// The tool's words for the phase, without any value.
    #[serde(skip_serializing_if = "is_default")]
    pub message: Text,
    /// The status is of an earlier spec.
    #[serde(skip_serializing_if = "is_default")]
    pub outdated: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub suspended: bool,
    /// A person must start each sync.
    #[serde(skip_serializing_if = "is_default")]
    pub manual: bool,
    pub drift: Option<SyncDrift>,
    /// The Deployments and the like that the applied revision has; absent if the tool does not say.
    pub inventory: Option<Vec<WorkloadKey>>,
}

impl SyncStatus {
    /// The newest revision that was fetched.
    pub fn wanted(&self) -> Option<&Revision> {
        self.source.as_ref()?.wanted.as_ref()
    }

    /// Those that are wanted, tried and applied.
    pub fn revisions(&self) -> impl Iterator<Item = &Revision> {
        self.wanted().into_iter().chain(&self.tried).chain(&self.applied)
    }

    /// The namespaces that it is known to deliver to.
    pub fn namespaces(&self) -> impl Iterator<Item = &Text> {
        let listed = self.inventory.iter().flatten().map(|key| &key.namespace);
        self.namespace.iter().chain(self.helm.iter().map(|it| &it.namespace)).chain(listed)
    }

    /// Whether a workload in this namespace, which names the object, is of it. Releases anywhere may share a label.
    pub fn may_deliver(&self, of: &ReleaseRef, namespace: &Text) -> bool {
        !of.by_label || self.namespaces().any(|it| it == namespace)
    }

    /// Why nothing newer can be fetched.
    pub fn fetch_fault(&self) -> Option<&Text> {
        let own = Some(&self.message).filter(|_| self.phase == SyncPhase::NoSource);
        self.source.as_ref().and_then(|source| source.fault.as_ref()).or(own)
    }
}

/// What the aggregator remembers of a [`SyncStatus`]. Its times are by the aggregator's clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SyncMemo {
    /// When the source last changed.
    pub source_since: Timestamp,
    /// When the last attempt was seen to begin.
    pub tried_since: Timestamp,
    /// When the phase, or the revision that was applied, last changed.
    pub phase_since: Timestamp,
    /// The revisions that were applied before the present one, newest first.
    pub earlier: Vec<Revision>,
}

impl SyncMemo {
    /// For a status that has no past.
    pub fn first_seen(now: Timestamp) -> Self {
        Self { source_since: now, tried_since: now, phase_since: now, earlier: Vec::new() }
    }

    /// Takes in a new status.
    pub fn update(before: Option<(&Self, &SyncStatus)>, after: &SyncStatus, now: Timestamp) -> Self {
        let Some((memo, before)) = before else { return Self::first_seen(now) };
        let since = |has_changed, earlier| if has_changed { now } else { earlier };
        let begins = after.phase == SyncPhase::Applying && before.phase == SyncPhase::Idle;
        let replaced = before.applied.iter().filter(|_| before.applied != after.applied);
        Self {
            source_since: since(before.source != after.source, memo.source_since),
            tried_since: since(begins || before.tried != after.tried, memo.tried_since),
            phase_since: since(
                (before.phase, &before.tried, &before.applied) != (after.phase, &after.tried, &after.applied),
                memo.phase_since,
            ),
            earlier: replaced.chain(&memo.earlier).take(REMEMBERED_REVISIONS).cloned().collect(),
        }
    }
}
