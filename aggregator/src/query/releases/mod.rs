//! Releases: their members joined with what their GitOps tools say, which may be in another location.

mod assemble;
pub(crate) mod commit;
mod gather;
pub(crate) mod list;
mod problems;
mod sync;

use adsum_model::LocationName;
use adsum_model::api::{Stage, StageGroup};
use adsum_model::delivery::TargetSearch;

pub(super) use self::gather::Gathered;
pub(super) use self::problems::delivery_problems;
pub(crate) use self::sync::with_sync_steps;
use crate::grouping::grouped;

/// What keeps a newer version from the selected workloads, in each location where something does.
pub(super) fn delivery_faults(gathered: Option<Gathered<'_>>) -> Vec<(LocationName, Stage, String)> {
    let releases = gathered.as_ref().map(Gathered::releases).unwrap_or_default();
    let search = TargetSearch::new(&releases, &[]);
    let fault =
        |release| search.progress(release).delivery_fault().map(|(stage, why)| (release.location.clone(), stage, why));
    releases.iter().filter(|release| release.id.is_some()).filter_map(fault).collect()
}

/// Locations by stage and cause: those that are stuck before those that are on their way, and then the largest group first.
pub(super) fn stage_groups(stages: impl IntoIterator<Item = (LocationName, Stage, String)>) -> Vec<StageGroup> {
    let by_cause = grouped(stages.into_iter().map(|(location, stage, message)| ((stage, message), location)));
    let mut groups = Vec::from_iter(by_cause.into_iter().map(|((stage, message), locations)| StageGroup {
        stage,
        message,
        locations,
    }));
    groups.sort_by_key(|group| group.stage >= Stage::Applying);
    groups
}
