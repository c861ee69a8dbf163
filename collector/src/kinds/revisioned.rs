//! What StatefulSets and DaemonSets share: they own their pods, and label each with its revision.

use std::collections::BTreeMap;
use std::time::Duration;

use adsum_model::{Hold, Reason, Text, observation};
use serde::Deserialize;
use serde_json::Value;

use super::refusals::latest_create_failure;
use super::version_set::{ControllerCounts, VersionPods, VersionSet};
use crate::context::{OwnedObjects, WorkloadContext};
use crate::objects::{EVENTS, ObjectMeta, Pod, Template};

/// A controller that is rolling out makes its next pod sooner than this, once the last one's grace has passed.
const ROLLOUT_STEP_GAP: Duration = Duration::from_secs(60);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    /// A DaemonSet has no such field.
    pub(super) replicas: Option<u32>,
    pub(super) min_ready_seconds: u32,
    pub(super) update_strategy: UpdateStrategy,
    pub(super) template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct UpdateStrategy {
    #[serde(rename = "type")]
    name: Text,
    rolling_update: Option<RollingUpdate>,
}

#[derive(Default, Deserialize)]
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

impl UpdateStrategy {
    pub(super) fn reported(&self) -> observation::Strategy {
        observation::Strategy::named(if self.name.is_empty() { "RollingUpdate" } else { &self.name })
    }

    /// How many of this many replicas may be unavailable before the update waits; absent if it does not go by that.
    pub(super) fn max_unavailable(&self, replicas: u32) -> Option<u32> {
        let amount = |value: &Value| hundredths(value, replicas).map(|amount| amount.div_ceil(100));
        let update = self.rolling_update.as_ref();
        let surges = update.and_then(|it| amount(&it.max_surge)).is_some_and(|surge| surge > 0);
        (self.name != "OnDelete" && !surges)
            .then(|| update.and_then(|it| amount(&it.max_unavailable)).unwrap_or(1).max(1))
    }

    /// Like [`Self::max_unavailable`] for a Deployment, which has another default and rounds down.
    pub(super) fn deployment_max_unavailable(&self, replicas: u32) -> u32 {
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
    pub(super) fn hold(&self, versions: &VersionSet<'_>) -> Option<Hold> {
        let outdated = versions.outdated();
        if outdated == 0 {
            return None;
        }
        if self.name == "OnDelete" {
            let pods_await = if outdated == 1 { "pod awaits" } else { "pods await" };
            let message = format!("{outdated} {pods_await} manual deletion").into();
            return Some(Hold { reason: Reason::ON_DELETE, message });
        }
        let partition =
            self.rolling_update.as_ref().map(|update| update.partition).filter(|partition| *partition > 0)?;
        let desired = versions.desired?;
        let updated = versions.wanted.ready_count();
        (updated >= desired.saturating_sub(partition)).then(|| Hold {
            reason: Reason::PARTITIONED,
            message: format!("held at partition {partition}: {updated} of {desired} updated").into(),
        })
    }
}

/// The hash of the newest revision that holds the wanted template.
pub(super) fn hash_of_template(ctx: &WorkloadContext<'_>, owned: &OwnedObjects<'_>) -> Option<Text> {
    let revisions = owned.revisions.iter().map(|(_, revision)| revision);
    let matching = revisions.filter(|revision| revision.template.digest == ctx.template.digest);
    matching.max_by_key(|revision| revision.number).map(|revision| revision.hash.clone())
}

pub(super) fn versions<'a>(
    ctx: &WorkloadContext<'a>,
    owned: OwnedObjects<'a>,
    wanted_hash: Option<&Text>,
    reported: ControllerCounts,
) -> VersionSet<'a> {
    let mut by_hash: BTreeMap<&Text, Vec<_>> = BTreeMap::new();
    for (meta, pod) in owned.pods {
        by_hash.entry(&pod.revision_hash).or_default().push((meta, pod));
    }
    let mut by_version: Vec<(&Text, VersionPods<'a>)> = Vec::new();
    for (object, revision) in owned.revisions {
        let pods = by_hash.remove(&revision.hash).unwrap_or_default();
        by_version.push((&revision.hash, VersionPods::of(object, revision, pods)));
    }

    // Where revisions cannot be seen, the pods are all that there is to number versions by.
    let mut unrecorded: Vec<_> = by_hash.into_iter().collect();
    let oldest = |pods: &[(&ObjectMeta, _)]| pods.iter().filter_map(|(meta, _)| meta.created).min();
    unrecorded.sort_by_key(|(hash, pods)| (Some(*hash) == wanted_hash, oldest(pods)));
    let mut revision = by_version.iter().map(|(_, version)| version.revision).max().unwrap_or(0);
    for (hash, pods) in unrecorded {
        revision = revision.saturating_add(1);
        let version =
            VersionPods { name: hash.clone(), revision, created: oldest(&pods), ..VersionPods::with_pods(pods) };
        by_version.push((hash, version));
    }

    let named = by_version.iter().position(|(hash, _)| Some(*hash) == wanted_hash);
    // Saved objects may lack both the revisions and the labels. The newest pods that fit the controller's count do.
    let fits = |version: &VersionPods<'_>| {
        let runs = |pod: &Pod| {
            ctx.template.containers.iter().all(|own| pod.containers.iter().any(|it| it.spec.image == own.image))
        };
        version.template.is_none()
            && version.active_count() <= reported.updated
            && version.pods.iter().all(|(_, pod)| runs(pod))
    };
    let guessed = || by_version.iter().rposition(|(hash, it)| fits(it) && (hash.is_empty() || wanted_hash.is_none()));
    let unfound = named.is_none_or(|position| by_version[position].1.pods.is_empty()) && reported.updated > 0;
    let wanted = (unfound && reported.observed && ctx.snapshot.is_saved()).then(guessed).flatten().or(named);
    let versions = VersionSet::new(ctx, by_version.into_iter().map(|(_, version)| version).collect(), wanted);
    VersionSet { replaces_in_place: true, ..versions }
}

/// Whether the wanted version had been fully rolled out before its present shortfall, for kinds whose status does not
/// record that. It had if each unready pod was once ready, or was created after a longer pause than a rollout makes.
pub(super) fn was_rolled_out(ctx: &WorkloadContext<'_>, versions: &VersionSet<'_>) -> bool {
    if !versions.previous.is_empty() {
        return false;
    }
    let step_gap = ROLLOUT_STEP_GAP + ctx.workload.min_ready + Duration::from_secs(ctx.template.grace_seconds.into());
    let mut pods = [&versions.wanted.pods[..], &versions.held].concat();
    pods.sort_by_key(|(meta, _)| meta.created);
    let mut last_step = None;
    for (meta, pod) in &pods {
        if last_step.is_some_and(|step| meta.created > Some(step + step_gap)) {
            return true;
        }
        if !pod.ready && !pod.was_ready {
            return false;
        }
        last_step = last_step.max(pod.ready_since()).max(meta.created);
    }
    if Some(pods.len() as u32) >= versions.desired {
        return pods.iter().any(|(meta, pod)| pod.was_ready || meta.deleted);
    }
    // A pod that is missing long after the last step was lost, unless it has been refused ever since. Saved objects
    // seldom include Events, and there a later edit, or nodes that come and go, are the likelier cause.
    let likely_lost = ctx.snapshot.is_saved() && (versions.per_node || ctx.workload.generation > 1);
    let would_show = likely_lost || ctx.sees(&EVENTS);
    let unrefused = would_show && latest_create_failure(ctx.index, ctx.object, &pods, None).is_none();
    unrefused && last_step.is_some_and(|step| step + step_gap < ctx.now)
}
