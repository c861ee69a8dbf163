//! Pods that quota or admission refuses, and whether the rollout will make room for them by itself.

use std::time::Duration;

use adsum_model::{Problem, Reason, Text, Timestamp};

use super::version_set::{VersionPods, VersionSet};
use crate::context::{Author, WorkloadContext};
use crate::index::Index;
use crate::objects::{
    ContainerRole, ContainerSpec, CreateFailure, EventCause, Object, PodEntry, Revision, Template, parse_quantity,
};

/// How long Kubernetes may take to recount a quota after a pod has gone. A refusal within this time may still count
/// that pod.
pub(super) const QUOTA_RECOUNT: Duration = Duration::from_secs(2);

/// The latest refusal that an Event holds, unless a pod has been made since. Events outlive their causes.
pub(super) fn latest_create_failure(
    index: &Index,
    owner: &Object,
    pods: &[PodEntry<'_>],
    since: Option<Timestamp>,
) -> Option<CreateFailure> {
    let made = pods.iter().filter_map(|(meta, _)| meta.created).max().max(since);
    let exists = |name: &Text| pods.iter().any(|(meta, pod)| meta.name == *name && !meta.deleted && !pod.finished);
    index.events_for(&owner.resource, &owner.meta).find_map(|event| match &event.cause {
        EventCause::CreateFailure { why, pod }
            if Some(event.last_seen) >= made && !pod.as_ref().is_some_and(exists) =>
        {
            Some(CreateFailure { why: why.clone(), at: Some(event.last_seen) })
        }
        _ => None,
    })
}

/// Why a ReplicaSet lacks pods. Its condition keeps the first refusal's figures, and its Events have the latest.
pub(super) fn of_replica_set(
    ctx: &WorkloadContext<'_>,
    (object, set): (&Object, &Revision),
    own: &VersionPods<'_>,
) -> Option<CreateFailure> {
    let first = set.refusal.as_ref().filter(|_| set.desired.is_some_and(|desired| own.is_short_of(desired)))?;
    Some(latest_create_failure(ctx.index, object, &[], first.at).unwrap_or_else(|| first.clone()))
}

pub(super) fn pods_refused(ctx: &WorkloadContext<'_>, refusal: &CreateFailure, definite: bool) -> Problem {
    let message = format!("pods are refused: {}", ctx.quote(&refusal.why, Author::Controller));
    Problem::new(Reason::PODS_REFUSED, message, definite)
}

impl VersionSet<'_> {
    /// For a kind that owns its pods, and says only in Events that it cannot make them.
    pub(super) fn refused_in_events(&self, ctx: &WorkloadContext<'_>, replacing: bool) -> Option<Problem> {
        let pods: Vec<_> = self.pods().collect();
        let present = self.outdated().saturating_add(self.wanted.active_count());
        // A DaemonSet that surges has all its old pods while the new one is refused, and one that has never made a
        // pod may not have counted its nodes.
        let uncounted = self.per_node && ((self.outdated() > 0 && self.hold.is_none()) || present == 0);
        let missing = self.desired.is_none_or(|desired| present < desired) || uncounted;
        let since = self.wanted.created.max(ctx.workload.template_edited);
        let refusal = latest_create_failure(ctx.index, ctx.object, &pods, since).filter(|_| missing)?;
        Some(self.refused(ctx, &refusal, replacing))
    }

    /// `replacing` says that the pods which are missing were taken down by this rollout.
    pub(super) fn refused(&self, ctx: &WorkloadContext<'_>, refusal: &CreateFailure, replacing: bool) -> Problem {
        let transient =
            refusal.why.unredacted().contains("exceeded quota") && self.frees_quota(ctx, refusal, replacing);
        pods_refused(ctx, refusal, !transient)
    }

    /// Whether the pods that are going, or have gone since the refusal, make room. A refusal outlasts them by
    /// minutes, since controllers double their wait each time.
    fn frees_quota(&self, ctx: &WorkloadContext<'_>, refusal: &CreateFailure, replacing: bool) -> bool {
        let pod_deletions = || ctx.index.pod_deletions(ctx.object);
        let gone = match pod_deletions().next() {
            Some(_) => pod_deletions().filter(|time| still_counts(*time, ctx, refusal)).count() as u32,
            None if replacing => self.taken_down_since(ctx, refusal),
            None => 0,
        };
        let freed = gone.saturating_add(self.all_stopping().count() as u32).saturating_add(self.removable);
        let outgoing = self.previous.iter().find_map(|version| version.template).or_else(|| last_template(ctx));
        freed > 0 && fits(refusal.why.unredacted(), ctx.template, outgoing.unwrap_or(ctx.template), freed)
    }

    /// A guess at the pods that went before anyone watched. The last was gone a grace period after the last step.
    fn taken_down_since(&self, ctx: &WorkloadContext<'_>, refusal: &CreateFailure) -> u32 {
        let desired = self.desired.unwrap_or(0);
        let stopping = self.all_stopping().count() as u32;
        let present = self.wanted.active_count().saturating_add(self.outdated()).saturating_add(stopping);
        let some_went = self.wanted.ready_count() > 0 && self.outdated().saturating_add(stopping) < desired;
        let last_step = ctx.workload.last_change.or(self.wanted.last_ready().max(self.wanted.created));
        let last_gone = last_step.map(|step| step + Duration::from_secs(ctx.template.grace_seconds.into()));
        let counts = last_gone.is_some_and(|time| still_counts(time, ctx, refusal));
        if counts { desired.saturating_sub(present).max(u32::from(some_went)) } else { 0 }
    }
}

/// Whether a pod that went at this time may have made room that the refusal did not know of.
fn still_counts(gone: Timestamp, ctx: &WorkloadContext<'_>, refusal: &CreateFailure) -> bool {
    Some(gone + QUOTA_RECOUNT) >= refusal.at && !ctx.has_passed(gone + ctx.workload.deadline)
}

/// The newest template before the wanted one.
fn last_template<'a>(ctx: &WorkloadContext<'a>) -> Option<&'a Template> {
    let revisions = ctx.index.owned_by(ctx.object).filter_map(Object::as_revision);
    let revisions = revisions.filter(|revision| revision.template.digest != ctx.template.digest);
    revisions.max_by_key(|revision| revision.number).map(|revision| &revision.template)
}

/// Whether the refused pod would fit once this many outgoing ones are gone. If in doubt, it would.
fn fits(why: &str, wanted: &Template, outgoing: &Template, gone: u32) -> bool {
    let amounts = |heading: &str| {
        let list = why.split_once(heading).and_then(|(_, rest)| rest.split(", ").next()).unwrap_or_default();
        list.split(',').filter_map(|pair| pair.split_once('=')).map(|(name, amount)| (name, parse_quantity(amount)))
    };
    amounts("requested: ").all(|(name, requested)| {
        let of = |heading| amounts(heading).find(|(other, _)| *other == name).map(|(_, amount)| amount);
        // What defaults and injected containers add to the wanted template, they added to the outgoing one too.
        let freed = (requested - requested_by(wanted, name) + requested_by(outgoing, name)).max(0.0) * f64::from(gone);
        let known = requested_by(outgoing, name) > 0.0 || name.ends_with("pods");
        of("used: ").zip(of("limited: ")).is_none_or(|(used, limit)| {
            requested + if known { (used - freed).max(0.0) } else { 0.0 } <= limit * (1.0 + 1e-9)
        })
    })
}

/// How much of a quota's resource a template asks for; 0 for a resource that is not tracked.
fn requested_by(template: &Template, resource: &str) -> f64 {
    let mebibyte = f64::from(1 << 20);
    let amount = |it: &ContainerSpec| match resource {
        "cpu" | "requests.cpu" => f64::from(it.millicores) / 1e3,
        "memory" | "requests.memory" => f64::from(it.mebibytes) * mebibyte,
        "limits.cpu" => f64::from(it.millicore_limit) / 1e3,
        "limits.memory" => f64::from(it.memory_limit_mebibytes) * mebibyte,
        _ => 0.0,
    };
    template.containers.iter().filter(|it| it.role != ContainerRole::Init).map(amount).sum()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refusal_passes_only_if_the_outgoing_pods_free_enough() {
        let asking = |cpu: &str| -> Template {
            serde_json::from_value(json!({"spec": {"containers": [{"resources": {"requests": {"cpu": cpu}}}]}}))
                .unwrap()
        };
        let fits = |name: &str, amounts: [&str; 3], gone| {
            let [requested, used, limit] = amounts;
            let why = format!("quota: q, requested: {name}={requested}, used: {name}={used}, limited: {name}={limit}");
            fits(&why, &asking("300m"), &asking("100m"), gone)
        };
        assert_eq!([0, 1].map(|gone| fits("pods", ["1", "2", "2"], gone)), [false, true]);
        assert_eq!([1, 2].map(|gone| fits("requests.cpu", ["300m", "200m", "300m"], gone)), [false, true]);
        assert!(fits("requests.cpu", ["350m", "300m", "500m"], 1), "a sidecar's 50m leave with the old pod too");
        assert_eq!(["2", "9"].map(|asked| fits("limits.cpu", [asked, "3", "4"], 1)), [true, false]);
    }
}
