//! What StatefulSets and DaemonSets share: they own their pods, and label each with its revision.

use std::collections::BTreeMap;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::{self, Hold};
use adsum_model::reason::Reason;
use serde::Deserialize;
use serde_json::Value;

use super::family::Owned;
use super::{Cohort, Family, Lineup};
use crate::objects::{Meta, Pod};

/// A controller that is rolling out makes its next pod sooner than this, once the last one's grace has passed.
const LULL: Duration = Duration::from_secs(60);

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Strategy {
    #[serde(rename = "type")]
    name: Text,
    rolling_update: Option<RollingUpdate>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RollingUpdate {
    partition: u32,
    max_unavailable: Value,
    max_surge: Value,
}

impl Strategy {
    pub(super) fn shown(&self) -> observation::Strategy {
        observation::Strategy::named(if self.name.is_empty() { "RollingUpdate" } else { &self.name })
    }

    /// How many of this many replicas may be unavailable before the update waits; absent if it does not go by that.
    pub(super) fn budget(&self, replicas: u32) -> Option<u32> {
        let amount = |value: &Value| match value.as_str() {
            Some(share) => Some(replicas.saturating_mul(share.strip_suffix('%')?.parse().ok()?).div_ceil(100)),
            None => u32::try_from(value.as_u64()?).ok(),
        };
        let update = self.rolling_update.as_ref();
        let surges = update.and_then(|it| amount(&it.max_surge)).is_some_and(|surge| surge > 0);
        (self.name != "OnDelete" && !surges)
            .then(|| update.and_then(|it| amount(&it.max_unavailable)).unwrap_or(1).max(1))
    }

    pub(super) fn replaces_every_pod(&self) -> bool {
        self.name != "OnDelete" && self.rolling_update.as_ref().is_none_or(|update| update.partition == 0)
    }

    /// Why the pods of other versions will stay until a person acts.
    pub(super) fn hold(&self, lineup: &Lineup<'_>) -> Option<Hold> {
        let outdated = lineup.outdated();
        if outdated == 0 {
            return None;
        }
        if self.name == "OnDelete" {
            let pods_await = if outdated == 1 { "pod awaits" } else { "pods await" };
            return Some(Hold {
                reason: Reason::ON_DELETE,
                message: format!("{outdated} {pods_await} manual deletion").into(),
            });
        }
        let partition =
            self.rolling_update.as_ref().map(|update| update.partition).filter(|partition| *partition > 0)?;
        let (desired, updated) = (lineup.desired?, lineup.wanted.ready_count());
        (updated >= desired.saturating_sub(partition)).then(|| Hold {
            reason: Reason::PARTITIONED,
            message: format!("held at partition {partition}: {updated} of {desired} updated").into(),
        })
    }
}

/// The hash of the newest revision that holds the wanted template.
pub(super) fn hash_of_template(family: &Family<'_>, owned: &Owned<'_>) -> Option<Text> {
    let revisions = owned.revisions.iter().map(|(_, revision)| revision);
    let matching = revisions.filter(|revision| revision.template.digest == family.template.digest);
    matching.max_by_key(|revision| revision.number).map(|revision| revision.hash.clone())
}

pub(super) fn line_up<'a>(family: &Family<'a>, owned: Owned<'a>, wanted_hash: Option<&Text>) -> Lineup<'a> {
    let mut by_hash: BTreeMap<&Text, Vec<_>> = BTreeMap::new();
    for (meta, pod) in owned.pods {
        by_hash.entry(&pod.revision_hash).or_default().push((meta, pod));
    }
    let mut cohorts: Vec<(&Text, Cohort<'a>)> = Vec::new();
    for (object, revision) in owned.revisions {
        let pods = by_hash.remove(&revision.hash).unwrap_or_default();
        cohorts.push((&revision.hash, Cohort::of(object, revision, pods)));
    }

    // Where revisions cannot be seen, the pods are all that there is to number versions by.
    let mut unrecorded: Vec<_> = by_hash.into_iter().collect();
    let oldest = |pods: &[(&Meta, _)]| pods.iter().filter_map(|(meta, _)| meta.created).min();
    unrecorded.sort_by_key(|(hash, pods)| (Some(*hash) == wanted_hash, oldest(pods)));
    let mut revision = cohorts.iter().map(|(_, cohort)| cohort.revision).max().unwrap_or(0);
    for (hash, pods) in unrecorded {
        revision = revision.saturating_add(1);
        cohorts
            .push((hash, Cohort { name: hash.clone(), revision, created: oldest(&pods), ..Cohort::with_pods(pods) }));
    }

    let wanted = cohorts.iter().position(|(hash, _)| Some(*hash) == wanted_hash);
    Lineup::new(family, cohorts.into_iter().map(|(_, cohort)| cohort).collect(), wanted)
}

/// Whether the wanted version had been whole before its present shortfall, which no status of these kinds records.
/// It had if each unready pod was once ready, or was made after a lull such as no rollout has.
pub(super) fn had_settled(family: &Family<'_>, lineup: &Lineup<'_>) -> bool {
    let lull = LULL + family.workload.min_ready + Duration::from_secs(family.template.grace_seconds.into());
    let mut pods: Vec<(&Meta, &Pod)> = lineup.wanted.active().collect();
    pods.sort_by_key(|(meta, _)| meta.created);
    let came_up = |pod: &Pod| pod.ready || (pod.was_ready && pod.containers.iter().all(|it| it.restarts == 0));
    let mut last_step = None;
    for (meta, pod) in &pods {
        if last_step.is_some_and(|step| meta.created > Some(step + lull)) {
            return lineup.previous.is_empty();
        }
        if !came_up(pod) {
            return false;
        }
        last_step = last_step.max(pod.readiness_changed.filter(|_| pod.ready)).max(meta.created);
    }
    lineup.previous.is_empty() && Some(pods.len() as u32) >= lineup.desired && pods.iter().any(|(_, pod)| pod.was_ready)
}
