//! What StatefulSets and DaemonSets share: they own their pods, and label each with its revision.

use std::collections::BTreeMap;

use adsum_model::Text;
use adsum_model::observation::Hold;
use adsum_model::reason::Reason;
use serde::Deserialize;

use super::{Cohort, Family, Lineup, Owned};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Strategy {
    #[serde(rename = "type")]
    name: Text,
    rolling_update: Option<RollingUpdate>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct RollingUpdate {
    partition: u32,
}

impl Strategy {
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
        let (desired, updated) = (lineup.desired?, lineup.wanted.active().filter(|(_, pod)| pod.ready).count());
        (updated >= desired.saturating_sub(partition) as usize).then(|| Hold {
            reason: Reason::PARTITIONED,
            message: format!("held at partition {partition}: {updated} of {desired} updated").into(),
        })
    }
}

/// The hash of the newest revision that holds the wanted template.
pub(super) fn hash_of_template(family: &Family<'_>, owned: &Owned<'_>) -> Option<Text> {
    let revisions = owned.revisions.iter().map(|(_, revision)| revision);
    let matching = revisions.filter(|revision| revision.template.digest == family.workload.template.digest);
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
    let oldest = |pods: &[(&crate::objects::Meta, _)]| pods.iter().filter_map(|(meta, _)| meta.created).min();
    unrecorded.sort_by_key(|(hash, pods)| (Some(*hash) == wanted_hash, oldest(pods)));
    let mut revision = cohorts.iter().map(|(_, cohort)| cohort.revision).max().unwrap_or(0);
    for (hash, pods) in unrecorded {
        revision = revision.saturating_add(1);
        cohorts.push((hash, Cohort { name: hash.clone(), revision, created: oldest(&pods), template: None, pods }));
    }

    let wanted = cohorts.iter().position(|(hash, _)| Some(*hash) == wanted_hash);
    Lineup::new(family, cohorts.into_iter().map(|(_, cohort)| cohort).collect(), wanted)
}
