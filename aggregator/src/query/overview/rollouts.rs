//! The rollouts under way.

use std::collections::HashSet;

use adsum_model::api::RolloutSummary;
use adsum_model::{Text, Timestamp, VersionNames, WorkloadKey};

use super::problems::message;
use crate::grouping::grouped;
use crate::query::matrix::{LocatedWorkload, MatrixBuilder, count_by_state};
use crate::state::name_of;

const MAX_ROLLOUTS: usize = 50;

#[derive(Default)]
pub(super) struct Rollouts {
    /// Each with the start of its oldest.
    workloads: Vec<(Timestamp, WorkloadKey)>,
    count: usize,
}

impl Rollouts {
    pub(super) fn add<'a>(&mut self, key: &WorkloadKey, rolling: impl Iterator<Item = &'a LocatedWorkload<'a>>) {
        let rolling = Vec::from_iter(rolling);
        let Some(since) = rolling.iter().filter_map(|it| Some(it.entry?.under_way_since())).min() else { return };
        let names = VersionNames::among(rolling.iter().filter_map(|it| it.observation));
        self.count += HashSet::<Text>::from_iter(rolling.iter().filter_map(|it| wanted_version(it, &names))).len();
        self.workloads.push((since, key.clone()));
    }

    /// The oldest, and how many there are.
    pub(super) fn finish(mut self, builder: &MatrixBuilder<'_>) -> (Vec<RolloutSummary>, usize) {
        self.workloads.sort();
        let mut rollouts = Vec::new();
        for (_, key) in self.workloads.iter().take(MAX_ROLLOUTS) {
            for workload in builder.workloads(&name_of(key)).0.iter().filter(|workload| workload.key == *key) {
                let all = builder.search(workload);
                let names = VersionNames::among(all.iter().filter_map(|it| it.observation));
                let rolling = all.iter().copied().filter(|it| it.is_rolling());
                let by_version = grouped(rolling.filter_map(|it| Some((wanted_version(it, &names)?, it))));
                rollouts.extend(by_version.into_iter().filter_map(|(_, alike)| rollout(key, &names, &alike, &all)));
            }
        }
        // One may have begun or ended since it was counted.
        let count = if self.workloads.len() > MAX_ROLLOUTS { self.count.max(rollouts.len()) } else { rollouts.len() };
        rollouts.sort_by_key(|it| it.since);
        rollouts.truncate(MAX_ROLLOUTS);
        (rollouts, count)
    }
}

/// The name has no revision, since those differ between the locations of one rollout.
fn wanted_version(located: &LocatedWorkload<'_>, names: &VersionNames<'_>) -> Option<Text> {
    Some(names.of_images(&located.observation?.wanted))
}

fn rollout(
    key: &WorkloadKey,
    names: &VersionNames<'_>,
    under_way: &[&LocatedWorkload<'_>],
    all: &[&LocatedWorkload<'_>],
) -> Option<RolloutSummary> {
    let started = under_way.iter().filter_map(|it| Some((it.entry?.under_way_since(), it)));
    let (since, oldest) = started.min_by_key(|(since, _)| *since)?;
    let observations = || under_way.iter().filter_map(|it| it.observation);
    let version = wanted_version(oldest, names)?;
    let states = count_by_state(all.iter().copied().filter(|it| wanted_version(it, names).as_ref() == Some(&version)));
    let alone = oldest.observation.filter(|_| states.values().sum::<u32>() == 1);
    Some(RolloutSummary {
        workload: key.qualified_name(),
        version: alone.map_or(version, |it| names.of(it, &it.wanted)).into(),
        states,
        ready: observations().map(|it| it.wanted.ready).fold(0, u32::saturating_add),
        desired: observations().filter(|it| !it.count_unknown).filter_map(|it| it.desired).fold(0, u32::saturating_add),
        location: oldest.location.clone(),
        message: message(oldest),
        since,
        from_zero: under_way.iter().filter_map(|it| it.entry).all(|it| it.timeline.starts_from_zero()),
    })
}
