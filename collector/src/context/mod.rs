//! The read-only input of an observation: the cluster at one moment, and one workload in it.

mod redaction;
mod snapshot;
mod workload;

pub(crate) use self::redaction::Author;
pub(crate) use self::snapshot::ClusterSnapshot;
pub(crate) use self::workload::{OwnedObjects, WorkloadContext};
