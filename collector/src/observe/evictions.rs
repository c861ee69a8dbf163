//! Replicas that their nodes evicted or turned away: once, or again and again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use adsum_model::{Problem, Reason, Text, Timestamp};

use crate::context::{Author, WorkloadContext};
use crate::diagnosis::Finding;
use crate::kinds::{VersionPods, VersionSet};
use crate::objects::{EventCause, EvictionKind, PodEntry, Quoted};

/// Evictions recur once there have been this many rounds of them, each within [`LONGEST_GAP`] of the one before.
const ROUNDS: usize = 3;
/// Evictions closer together than this are one round, as when a node runs short and sheds several pods.
const SHORTEST_GAP: Duration = Duration::from_secs(60);
const LONGEST_GAP: Duration = Duration::from_secs(3_600);
/// Evictions count as over after twice the longest gap between their rounds, and no sooner than this.
const LEAST_QUIET: Duration = Duration::from_secs(300);

/// Evicted pods linger beside their replacements, so a single round matters only while replicas are short.
pub(super) fn single(ctx: &WorkloadContext<'_>, versions: &VersionSet<'_>) -> Option<Problem> {
    let VersionPods { evicted, pods, .. } = &versions.wanted;
    let short = Some(pods.iter().filter(|(meta, pod)| pod.ready && !meta.deleted).count() as u32) < versions.desired;
    let (made, latest) = evicted.iter().max_by_key(|(meta, _)| (meta.created, &meta.name)).filter(|_| short)?;
    let subject =
        if evicted.len() == 1 { "1 replica was".to_owned() } else { format!("{} replicas were", evicted.len()) };
    let why = &latest.eviction.as_ref()?.why;
    if latest.is_rejected() && pods.iter().all(|(meta, pod)| !pod.ready || meta.created <= made.created) {
        return Some(Finding::rejected_by_node(why).with_replica(made).into_problem(ctx));
    }
    Some(Problem::new(Reason::EVICTED, format!("{subject} evicted: {}", quote(ctx, why)), false))
}

pub(super) fn recurring(ctx: &WorkloadContext<'_>, versions: &VersionSet<'_>) -> Option<Problem> {
    let mut evictions = Vec::from_iter(all(ctx, &versions.wanted).into_values().filter(|_| versions.batch.is_none()));
    evictions.sort_by(|a, b| b.cmp(a));
    let &(latest, why) = evictions.first()?;
    let mut rounds = vec![latest];
    for &(at, _) in &evictions {
        if rounds.len() < ROUNDS && rounds.last().is_some_and(|next| next.since(at) >= SHORTEST_GAP) {
            rounds.push(at);
        }
    }
    let gap = rounds.windows(2).map(|pair| pair[0].since(pair[1])).max().filter(|gap| *gap <= LONGEST_GAP)?;
    (rounds.len() == ROUNDS && !ctx.has_passed(latest + LEAST_QUIET.max(gap * 2))).then(|| {
        let message = format!("replicas are evicted again and again: {}", quote(ctx, why));
        Problem::new(Reason::EVICTED, message, true)
    })
}

/// When and why each pod was evicted, by its UID. StatefulSets and DaemonSets delete such pods, and leave only Events.
fn all<'a>(ctx: &WorkloadContext<'a>, wanted: &VersionPods<'a>) -> BTreeMap<&'a Text, (Timestamp, &'a Quoted)> {
    let ended = |(meta, pod): &PodEntry<'a>| {
        let eviction = pod.eviction.as_ref().filter(|it| it.kind == EvictionKind::Pressure)?;
        let at = pod.containers.iter().filter_map(|it| it.latest_exit()?.finished).max();
        Some((&meta.uid, (at.max(pod.readiness_changed).or(meta.created)?, &eviction.why)))
    };
    let lingering = wanted.evicted.iter().filter_map(ended);

    let since = wanted.created.max(ctx.workload.template_edited);
    let names = wanted.pods.iter().chain(&wanted.evicted).map(|(meta, _)| meta.name.as_str());
    let stems: BTreeSet<&str> = names.filter_map(|name| Some(&name[..=name.rfind('-')?])).collect();
    let events = stems.into_iter().flat_map(|stem| ctx.index.events_about_pods(&ctx.object.meta.namespace, stem));
    let reported = events.filter(|event| Some(event.last_seen) >= since).filter_map(|event| match &event.cause {
        EventCause::Eviction(why) => Some((&event.about, (event.last_seen, why))),
        _ => None,
    });
    reported.chain(lingering).collect()
}

fn quote(ctx: &WorkloadContext<'_>, why: &Quoted) -> String {
    ctx.quote(&why.part(|why| why.trim_end_matches('.')), Author::Cluster)
}
