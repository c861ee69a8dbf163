//! Releases: what one Helm release, Argo CD Application, or Flux Kustomization or HelmRelease delivers.
//!
//! A workload's metadata says which release it is a member of. A GitOps tool also keeps a [`SyncStatus`] for each.
//! Both are wire and stored formats: a new field needs a default.

mod chart;
mod sync;

use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay, skip_serializing_none};
use utoipa::ToSchema;

pub use self::chart::Chart;
pub(crate) use self::sync::short_commit;
pub use self::sync::{Revision, Source, SyncDrift, SyncMemo, SyncPhase, SyncStatus};
use crate::names::{Kind, is_label, is_word};
use crate::serde_support::is_default;
use crate::text::{Text, excerpt};

/// Where an Application is taken to be if it cannot be seen.
const ARGO_CD_NAMESPACE: &str = "argocd";

/// Text that cannot mean a release.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a release: write NAMESPACE/NAME, as `adsum releases` shows it")]
pub struct InvalidRelease(Text);

/// The namespace and name of a Helm release, or of a GitOps tool's object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, SerializeDisplay, DeserializeFromStr)]
#[display("{namespace}/{name}")]
#[expect(missing_docs, reason = "the names say it")]
pub struct ReleaseName {
    pub namespace: Text,
    pub name: Text,
}

impl ReleaseName {
    /// Nothing if a release cannot have these parts.
    pub fn new(namespace: &str, name: &str) -> Option<Self> {
        (is_label(namespace) && is_word(name)).then(|| Self { namespace: namespace.into(), name: name.into() })
    }
}

impl FromStr for ReleaseName {
    type Err = InvalidRelease;

    fn from_str(text: &str) -> Result<Self, InvalidRelease> {
        let name = text.split_once('/').and_then(|(namespace, name)| Self::new(namespace, name));
        name.ok_or_else(|| InvalidRelease(excerpt(text)))
    }
}

/// What delivers a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, Display)]
pub enum Tool {
    /// Helm by itself.
    Helm,
    /// An Application of Argo CD's.
    Application,
    /// A Kustomization of Flux's.
    Kustomization,
    /// A HelmRelease of Flux's.
    HelmRelease,
    /// One that this release of adsum does not know.
    #[serde(other)]
    Other,
}

impl Tool {
    /// The kinds under which a [`SyncStatus`] is reported. They have their group, so that no workload's kind is the same.
    const SYNC_KINDS: [(Self, &str); 3] = [
        (Self::Application, "Application.argoproj.io"),
        (Self::Kustomization, "Kustomization.kustomize.toolkit.fluxcd.io"),
        (Self::HelmRelease, "HelmRelease.helm.toolkit.fluxcd.io"),
    ];

    /// The tool whose objects have this kind, if a report of that kind is a [`SyncStatus`].
    pub fn of_sync_kind(kind: &Kind) -> Option<Self> {
        Self::SYNC_KINDS.into_iter().find(|(_, name)| kind.0 == *name).map(|(tool, _)| tool)
    }

    /// The program that people know it by.
    pub fn program(self) -> &'static str {
        match self {
            Self::Helm => "Helm",
            Self::Application => "Argo CD",
            Self::Kustomization | Self::HelmRelease => "Flux",
            Self::Other => "its delivery tool",
        }
    }
}

/// The release that an object's labels and annotations name.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReleaseRef {
    /// What wrote them.
    pub tool: Tool,
    /// Absent for an Application in Argo CD's own namespace, which its workloads do not name.
    #[schema(value_type = Option<String>)]
    pub namespace: Option<Text>,
    /// The release's name.
    #[schema(value_type = String)]
    pub name: Text,
    /// Only `app.kubernetes.io/instance` says so. Charts write that label, and so may Argo CD, and so may anyone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_label: bool,
    /// The Helm release that a GitOps tool made for it. Its hooks know no other name.
    #[schema(value_type = Option<String>)]
    pub helm: Option<ReleaseName>,
}

impl ReleaseRef {
    /// The release's name as far as this alone can tell; nothing if there may be no such release.
    pub fn presumed_name(&self) -> Option<ReleaseName> {
        let namespace = self.namespace.clone().unwrap_or(Text::new_static(ARGO_CD_NAMESPACE));
        (!self.by_label || self.tool == Tool::Helm).then(|| ReleaseName { namespace, name: self.name.clone() })
    }

    /// The name that Helm has for the release, if Helm has a part in it.
    pub fn helm_name(&self) -> Option<ReleaseName> {
        if self.tool == Tool::Helm { self.presumed_name() } else { self.helm.clone() }
    }

    /// Its Helm release's name and its own, without their namespaces.
    pub fn bare_names(&self) -> impl Iterator<Item = &Text> {
        self.helm.iter().map(|it| &it.name).chain([&self.name])
    }

    /// Whether it may mean this object of a GitOps tool.
    pub fn may_mean(&self, tool: Tool, name: &ReleaseName) -> bool {
        let in_its_namespace = self.namespace.as_ref().is_none_or(|it| *it == name.namespace);
        let is_tracked_by_label = self.by_label && self.tool == Tool::Helm && tool == Tool::Application;
        self.name == name.name && (is_tracked_by_label || (self.tool == tool && in_its_namespace))
    }
}

/// Whether a hook with these events, as Helm or Argo CD writes them, runs on an attempt to deliver. Tests and clean-ups do not.
pub fn is_delivery_hook(events: &str) -> bool {
    let is_delivery = |event: &str| {
        ["PreSync", "Sync", "PostSync"].contains(&event)
            || ["-install", "-upgrade", "-rollback"].iter().any(|end| event.ends_with(end))
    };
    events.split(',').map(str::trim).any(is_delivery)
}

/// A workload's place in a release.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub struct ReleaseMembership {
    pub of: ReleaseRef,
    /// Its `helm.sh/chart` label.
    pub chart: Option<Text>,
    /// It runs before, during or after each attempt to deliver the release.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hook: bool,
    /// It is a hook that runs only before anything is applied.
    #[serde(default, skip_serializing_if = "is_default")]
    pub comes_first: bool,
    /// A later release may have dropped it, and left it in the cluster.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kept: bool,
}
