//! What StatefulSets and DaemonSets share: they own their pods, and label each with its revision.

use std::collections::BTreeMap;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::{self, Hold};
use adsum_model::reason::Reason;
use serde::Deserialize;
use serde_json::Value;

use super::family::Owned;
use super::lineup::Tally;
use super::{Cohort, Family, Lineup, refusal};
use crate::objects::resource::EVENTS;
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

/// A number or a percentage of replicas, times 100.
fn hundredths(value: &Value, replicas: u32) -> Option<u32> {
    match value.as_str() {
        Some(share) => Some(replicas.saturating_mul(share.strip_suffix('%')?.parse().ok()?)),
        None => Some(u32::try_from(value.as_u64()?).ok()?.saturating_mul(100)),
    }
}

impl Strategy {
    pub(super) fn shown(&self) -> observation::Strategy {
        observation::Strategy::named(if self.name.is_empty() { "RollingUpdate" } else { &self.name })
    }

    /// How many of this many replicas may be unavailable before the update waits; absent if it does not go by that.
    pub(super) fn budget(&self, replicas: u32) -> Option<u32> {
        let amount = |value: &Value| hundredths(value, replicas).map(|amount| amount.div_ceil(100));
        let update = self.rolling_update.as_ref();
        let surges = update.and_then(|it| amount(&it.max_surge)).is_some_and(|surge| surge > 0);
        (self.name != "OnDelete" && !surges)
            .then(|| update.and_then(|it| amount(&it.max_unavailable)).unwrap_or(1).max(1))
    }

    /// The same for a Deployment, which has another default and rounds down.
    pub(super) fn deployments_budget(&self, replicas: u32) -> u32 {
        let update = self.rolling_update.as_ref();
        let amount = |value: Option<&Value>| {
            value.and_then(|it| hundredths(it, replicas)).unwrap_or(replicas.saturating_mul(25))
        };
        let surges = amount(update.map(|it| &it.max_surge)) > 0;
        (amount(update.map(|it| &it.max_unavailable)) / 100).max(u32::from(!surges))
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

pub(super) fn line_up<'a>(
    family: &Family<'a>,
    owned: Owned<'a>,
    wanted_hash: Option<&Text>,
    tally: Tally,
) -> Lineup<'a> {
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

    let named = cohorts.iter().position(|(hash, _)| Some(*hash) == wanted_hash);
    // Saved objects may lack both the revisions and the labels. The newest pods that fit the controller's count do.
    let fits = |cohort: &Cohort<'_>| {
        let runs = |pod: &Pod| {
            family.template.containers.iter().all(|own| pod.containers.iter().any(|it| it.spec.image == own.image))
        };
        cohort.template.is_none()
            && cohort.active_count() <= tally.updated
            && cohort.pods.iter().all(|(_, pod)| runs(pod))
    };
    let guessed = || cohorts.iter().rposition(|(hash, it)| fits(it) && (hash.is_empty() || wanted_hash.is_none()));
    let unfound = named.is_none_or(|position| cohorts[position].1.pods.is_empty()) && tally.updated > 0;
    let wanted = (unfound && tally.observed && family.outlook.is_saved()).then(guessed).flatten().or(named);
    let lineup = Lineup::new(family, cohorts.into_iter().map(|(_, cohort)| cohort).collect(), wanted);
    Lineup { replaces_in_place: true, ..lineup }
}

/// Whether the wanted version had been whole before its present shortfall, where no status records that. It had if
/// each unready pod was once ready, or was made after a lull such as no rollout has.
pub(super) fn had_settled(family: &Family<'_>, lineup: &Lineup<'_>) -> bool {
    if !lineup.previous.is_empty() {
        return false;
    }
    let lull = LULL + family.workload.min_ready + Duration::from_secs(family.template.grace_seconds.into());
    let mut pods = [&lineup.wanted.pods[..], &lineup.held].concat();
    pods.sort_by_key(|(meta, _)| meta.created);
    let mut last_step = None;
    for (meta, pod) in &pods {
        if last_step.is_some_and(|step| meta.created > Some(step + lull)) {
            return true;
        }
        if !pod.ready && !pod.was_ready {
            return false;
        }
        last_step = last_step.max(pod.readiness_changed.filter(|_| pod.ready)).max(meta.created);
    }
    if Some(pods.len() as u32) >= lineup.desired {
        return pods.iter().any(|(meta, pod)| pod.was_ready || meta.deleted);
    }
    // A pod that is missing long after the last step was lost, unless it has been refused ever since. Saved objects
    // seldom include Events, and there a later edit, or nodes that come and go, are the likelier cause.
    let likely_lost = family.outlook.is_saved() && (lineup.per_node || family.workload.generation > 1);
    let would_show = likely_lost || family.outlook.sees(&EVENTS, &family.object.meta.namespace);
    let unrefused = would_show && refusal(family.index, family.object, &pods, None).is_none();
    unrefused && last_step.is_some_and(|step| step + lull < family.time.now)
}
