//! What differs between kinds of workload: which version is wanted, whose pods are whose, and what holds a rollout.
//! Each kind has one module, and `observe` does the rest alike for all.

mod argo_rollout;
mod containers;
mod cron_job;
mod daemon_set;
mod definition;
mod deployment;
mod flagger;
mod group;
mod job;
mod knative_service;
mod refusals;
mod registry;
mod revisioned;
mod stateful_set;
mod version_set;

pub(crate) use self::containers::{MAX_IMAGE_IDS, count_containers};
pub(crate) use self::group::failure_of;
pub(crate) use self::registry::Subject;
pub use self::registry::{AlreadyRead, Registry};
pub(crate) use self::version_set::{OwnRoute, VersionPods, VersionSet};
