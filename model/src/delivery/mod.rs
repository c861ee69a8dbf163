//! How far a release has got in a location, from its commit to serving.
//!
//! Each [`Criterion`] names something to look for. [`TargetSearch`] learns from all locations what those mean,
//! and then gives each release's [`Progress`]. The gate, `where` and the list of releases all rest on that.

mod charts;
mod commit;
mod criterion;
mod evidence;
mod hooks;
mod progress;
mod search;
mod stage;
mod steps;
mod sync;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

pub use self::commit::{Commit, InvalidCommit};
pub use self::criterion::Criterion;
pub use self::evidence::{MemberEvidence, ReleaseEvidence, SyncEvidence};
pub(crate) use self::hooks::{Hook, SAME_RELEASE};
pub(crate) use self::progress::Arrival;
pub use self::progress::Progress;
pub use self::search::TargetSearch;
pub use self::steps::add_sync_steps;
pub(crate) use self::sync::Obstacle;
