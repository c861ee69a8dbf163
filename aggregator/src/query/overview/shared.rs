//! The nodes, zones and registries on which many workloads fail.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use adsum_model::api::{SharedCause, SharedKind};
use adsum_model::separation::{FALSE_CLAIM_RATE, TraitCounts};
use adsum_model::{Container, ImageReference, Judgement, LocationName, Reason, Replica, Text, WorkloadKey};

use super::{MAX_LOCATIONS, MAX_WORKLOADS};
use crate::grouping::by_key;
use crate::selection::SelectedView;
use crate::state::RecordEntry;

/// Fewer are quicker to read one by one.
const MANY: usize = 3;
/// The most nodes and zones of one location that are tested, since each test may look at all of its replicas.
const MAX_CANDIDATES: usize = 8;
const MAX_SHARED: usize = 10;

/// The live records in trouble.
pub(super) type Troubled = HashMap<LocationName, Vec<Arc<RecordEntry>>>;

/// A node or a zone.
type FailureDomain = (SharedKind, Text);

pub(super) fn causes(selected: SelectedView<'_>, troubled: &Troubled) -> Vec<SharedCause> {
    let crowded = Vec::from_iter(troubled.iter().filter(|(_, entries)| entries.len() >= MANY));
    let allowed = FALSE_CLAIM_RATE / crowded.len() as f64;
    let of_domains =
        crowded.iter().flat_map(|(location, entries)| failing_domains(selected, location, entries, allowed));
    let mut causes = Vec::from_iter(of_domains.chain(registries(troubled)));
    causes.sort_by_cached_key(|it| (Reverse(it.workload_count), it.message.clone()));
    causes.truncate(MAX_SHARED);
    causes
}

fn cause(
    kind: SharedKind,
    name: &str,
    message: String,
    mut failing: Vec<(&LocationName, &WorkloadKey)>,
) -> SharedCause {
    failing.sort();
    let mut seen = HashSet::new();
    let workloads = Vec::from_iter(failing.iter().map(|(_, key)| *key).filter(|key| seen.insert(*key)));
    failing.dedup_by_key(|(location, _)| *location);
    SharedCause {
        kind,
        name: name.into(),
        message: format!("{} workloads {message}", workloads.len()),
        locations: failing.iter().take(MAX_LOCATIONS).map(|(location, _)| (*location).clone()).collect(),
        workloads: workloads.iter().take(MAX_WORKLOADS).map(|key| key.qualified_name()).collect(),
        workload_count: workloads.len(),
    }
}

fn replicas(entry: &RecordEntry) -> Vec<Replica> {
    let versions = entry.judged.iter().flat_map(|judged| judged.observation.versions());
    versions.flat_map(|version| version.replicas.to_vec()).filter(|replica| !replica.terminating).collect()
}

fn domain_name(replica: &Replica, kind: SharedKind) -> Option<&Text> {
    if kind == SharedKind::Node { &replica.node } else { &replica.zone }.as_ref()
}

fn domains_of(replica: &Replica) -> impl Iterator<Item = FailureDomain> {
    [SharedKind::Node, SharedKind::Zone]
        .into_iter()
        .filter_map(move |kind| Some((kind, domain_name(replica, kind)?.clone())))
}

/// Whether a workload fails on some of its replicas, works on them, or shows neither.
fn fails<'a>(entry: &RecordEntry, replicas: impl Iterator<Item = &'a Replica>) -> Option<bool> {
    let all_ready = replicas.map(|replica| replica.ready).reduce(|one, other| one && other)?;
    (all_ready || entry.state().is_trouble()).then_some(!all_ready)
}

/// A domain in which many workloads fail, with how all workloads fare there and elsewhere.
struct Candidate<'a> {
    domain: FailureDomain,
    failing: Vec<&'a RecordEntry>,
    counts: TraitCounts,
}

impl Candidate<'_> {
    fn add(&mut self, entry: &RecordEntry, replicas: &[Replica]) {
        let (kind, name) = &self.domain;
        let counts = &mut self.counts;
        for is_there in [true, false] {
            let placed =
                replicas.iter().filter(|it| domain_name(it, *kind).is_some_and(|own| (own == name) == is_there));
            let (all, there) = match fails(entry, placed) {
                Some(true) => (&mut counts.failing, &mut counts.failing_with),
                Some(false) => (&mut counts.others, &mut counts.others_with),
                None => continue,
            };
            *all += 1;
            *there += u32::from(is_there);
        }
    }
}

/// The domains with the most failing workloads, yet to be counted.
fn candidates(troubled: &[Arc<RecordEntry>]) -> Vec<Candidate<'_>> {
    let mut failing = HashMap::<FailureDomain, Vec<&RecordEntry>>::new();
    for entry in troubled {
        for domain in replicas(entry).iter().filter(|replica| !replica.ready).flat_map(domains_of) {
            let known = failing.entry(domain).or_default();
            known.extend((known.last().is_none_or(|last| last.key != entry.key)).then_some(&**entry));
        }
    }
    let mut crowded = Vec::from_iter(failing.into_iter().filter(|(_, entries)| entries.len() >= MANY));
    crowded.sort_by_key(|(domain, entries)| (Reverse(entries.len()), domain.clone()));
    let counts = TraitCounts { failing: 0, failing_with: 0, others: 0, others_with: 0 };
    crowded.into_iter().take(MAX_CANDIDATES).map(|(domain, failing)| Candidate { domain, failing, counts }).collect()
}

/// Counts all candidates in one pass, since replicas are stored compressed. It drops those in which more workloads work
/// than fail, which usually ends the pass early. If any is left, it returns all the domains that there are.
fn tally<'a>(
    entries: impl Iterator<Item = &'a Arc<RecordEntry>>,
    candidates: &mut Vec<Candidate<'_>>,
) -> HashSet<FailureDomain> {
    let mut decoded = Vec::new();
    for entry in entries {
        if candidates.is_empty() {
            return HashSet::new();
        }
        let replicas = replicas(entry);
        candidates.iter_mut().for_each(|candidate| candidate.add(entry, &replicas));
        candidates.retain(|candidate| candidate.counts.others_with as usize <= candidate.failing.len());
        decoded.push(replicas);
    }
    decoded.iter().flatten().flat_map(domains_of).collect()
}

/// `allowed` is the chance at which a domain is still named. A zone is not named beside its node, or a node beside its zone.
fn failing_domains(
    selected: SelectedView<'_>,
    location: &LocationName,
    troubled: &[Arc<RecordEntry>],
    allowed: f64,
) -> Vec<SharedCause> {
    let mut candidates = candidates(troubled);
    let all = selected.view.entries(location).filter(|entry| selected.selection.has_entry(location, entry));
    let domains = tally(all, &mut candidates);
    let tested = candidates.into_iter().filter_map(|Candidate { domain, failing, counts }| {
        let is_dead =
            |entry: &&RecordEntry| entry.judged.as_ref().is_some_and(|it| it.verdict.reason == Reason::NODE_NOT_READY);
        let works_elsewhere = counts.others - counts.others_with > counts.failing - counts.failing_with;
        let chance = counts.chance() * domains.iter().filter(|(kind, _)| *kind == domain.0).count() as f64;
        let is_named_by_all = domain.0 == SharedKind::Node && failing.iter().all(is_dead);
        (is_named_by_all || (works_elsewhere && chance <= allowed)).then_some((chance, domain, counts, failing))
    });
    let mut tested = Vec::from_iter(tested);
    tested.sort_by(|one, other| one.0.total_cmp(&other.0).then(one.1.cmp(&other.1)));
    let mut explained = HashMap::new();
    let mut causes = Vec::new();
    for (_, (kind, name), counts, entries) in tested {
        let unexplained = entries.iter().copied().filter(|entry| *explained.entry(&entry.key).or_insert(kind) == kind);
        if unexplained.count() >= MANY {
            let place = if kind == SharedKind::Node { "on node" } else { "in zone" };
            let work = match counts.others_with {
                0 => "none works".to_owned(),
                1 => "1 works".to_owned(),
                several => format!("{several} work"),
            };
            let message = format!("fail {place} {name} in {location}, and {work} there");
            causes.push(cause(kind, &name, message, entries.iter().map(|entry| (location, &entry.key)).collect()));
        }
    }
    causes
}

fn registry(container: &Container) -> &str {
    let repository = ImageReference::of(container.running_image.as_ref().unwrap_or(&container.image)).repository;
    let host = repository.split_once('/').map(|(host, _)| host);
    host.filter(|host| host.contains(['.', ':']) || *host == "localhost").unwrap_or("docker.io")
}

/// The registry that it cannot pull from. An image that is not found, where an earlier one was, is its own mistake.
fn failing_registry(Judgement { observation, verdict, memo, .. }: &Judgement) -> Option<&str> {
    let of_registry = [Reason::IMAGE_PULL_DENIED, Reason::IMAGE_PULL_FAILED, Reason::IMAGE_PULL_BACK_OFF];
    let is_not_found = verdict.reason == Reason::IMAGE_NOT_FOUND;
    if !is_not_found && !of_registry.contains(&verdict.reason) {
        return None;
    }
    let named = memo.problem(observation).and_then(|problem| problem.container.clone());
    let containers =
        observation.wanted.containers.iter().filter(|it| named.as_ref().is_none_or(|name| it.name == *name));
    let only = BTreeSet::from_iter(containers.map(registry));
    let registry_of_all = only.first().filter(|_| only.len() == 1)?;
    let mut earlier =
        observation.previous.iter().filter(|version| version.serves()).flat_map(|version| version.containers.iter());
    (!is_not_found || !earlier.any(|it| registry(it) == *registry_of_all)).then_some(registry_of_all)
}

fn registries(troubled: &Troubled) -> impl Iterator<Item = SharedCause> {
    let all = troubled.iter().flat_map(|(location, entries)| entries.iter().map(move |entry| (location, entry)));
    let failing: BTreeMap<_, _> =
        by_key(all.filter_map(|(location, it)| Some((failing_registry(it.judged.as_ref()?)?, (location, &it.key)))));
    let causes = failing
        .into_iter()
        .map(|(name, failing)| cause(SharedKind::Registry, name, format!("cannot pull from {name}"), failing));
    causes.filter(|cause| cause.workload_count >= MANY)
}
