//! What an operator says of its custom resource, and the workloads that it has made for it.

use derive_more::Display;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::names::{Kind, WorkloadKey};
use crate::serde_support::is_default;
use crate::text::Text;

/// A custom resource's status, as its kind's rule reads it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Operator {
    /// What the status amounts to.
    pub health: Health,
    /// The same in words.
    #[serde(skip_serializing_if = "is_default")]
    pub message: Text,
    /// The workloads that it has made. Each has a record of its own, which holds its pods.
    #[serde(skip_serializing_if = "is_default")]
    pub parts: Box<[RelatedWorkload]>,
}

/// What a custom resource's status amounts to, before its pods are considered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "each is the state of the same name")]
pub enum Health {
    Ready,
    /// It was a run, and ended well.
    Completed,
    Deploying,
    /// Not ready, for a cause that may or may not be a fault. It is one unless replicas are on their way.
    NotReady,
    Paused,
    Degraded,
    Failed,
    Down,
    Idle,
    Suspended,
    #[default]
    #[serde(other)]
    Unknown,
}

/// Another workload in the same namespace and location.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, Display)]
#[display("{kind} {name}")]
pub struct RelatedWorkload {
    /// Its kind.
    pub kind: Kind,
    /// Its name.
    #[schema(value_type = String)]
    pub name: Text,
}

impl RelatedWorkload {
    /// Its key.
    pub fn in_namespace(&self, namespace: &str) -> WorkloadKey {
        WorkloadKey::new(namespace, &self.name, self.kind.clone())
    }
}

impl From<&WorkloadKey> for RelatedWorkload {
    fn from(key: &WorkloadKey) -> Self {
        Self { kind: key.kind.clone(), name: key.name.clone() }
    }
}
