//! Changes to how the fleet is meant to be: its roster, its environments, and which workloads are expected where.
//!
//! An admin shapes it through the API, or a fleet file does. Either way it is committed like any other change, so the
//! last good file outlives a restart.

pub(crate) mod admin;
mod export;
mod file;
mod import;
mod reload;

pub(crate) use self::export::export;
pub use self::file::{FleetFile, FleetFileError};
pub(crate) use self::import::import;
pub(crate) use self::reload::{FleetFileFollower, FleetFileStatus};

const MAX_ENVIRONMENTS: usize = 256;
