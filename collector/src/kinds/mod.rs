//! What differs between kinds of workload: which version is wanted, whose pods are whose, and what holds a rollout.
//! Each kind has one file, and `observe` does the rest alike for all.

mod argo_rollout;
mod containers;
mod cron_job;
mod daemon_set;
mod definition;
mod deployment;
mod knative_service;
mod refusals;
mod registry;
mod revisioned;
mod stateful_set;
mod version_set;

pub(crate) use self::containers::{MAX_IMAGE_IDS, count_containers};
#[cfg(test)]
pub(crate) use self::definition::{KindDefinition, WorkloadKind};
pub use self::registry::Registry;
pub(crate) use self::version_set::{OwnRoute, VersionPods, VersionSet};
