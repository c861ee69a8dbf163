//! One record as the aggregator keeps it, and its join with its location's freshness.

use std::borrow::Cow;
use std::sync::Arc;

use adsum_model::verdict::KeptCheck;
use adsum_model::{
    Digest, Freshness, FreshnessProof, Judgement, Record, RecordIdentity, ReleaseRef, RolloutTimeline, State, Text,
    Timestamp, WorkloadKey,
};

use super::location::{FreshnessBasis, Location, STILL_READING};

/// What is kept of one record. Its freshness is not here but in its location.
#[derive(Clone, Debug)]
pub(crate) struct RecordEntry {
    pub(crate) key: WorkloadKey,
    /// Which cluster reported it, counting from the first that had the location's name.
    pub(crate) incarnation: u32,
    /// The digest of its last report.
    pub(crate) digest: Digest,
    pub(crate) modified: Timestamp,
    /// The number of the change that made it; set by the view.
    pub(crate) number: u64,
    /// The last observation that could be read.
    pub(crate) judged: Option<Judgement>,
    /// Why the latest observation could not be read.
    pub(crate) unreadable: Option<Box<str>>,
    pub(crate) timeline: RolloutTimeline,
}

// This is held a million times, and with its `Arc`'s two counts it fills one of the allocator's size classes.
const _: () = assert!(size_of::<RecordEntry>() <= 896 - 16);

impl RecordEntry {
    pub(crate) fn images(&self) -> impl Iterator<Item = &Text> {
        let containers =
            self.judged.iter().flat_map(|it| it.observation.versions()).flat_map(|it| it.containers.iter());
        containers.flat_map(|container| std::iter::once(&container.image).chain(&container.running_image))
    }

    pub(crate) fn system(&self) -> Option<&Text> {
        self.judged.as_ref()?.observation.system()
    }

    /// The release that its labels and annotations name.
    pub(crate) fn release(&self) -> Option<&ReleaseRef> {
        Some(&self.judged.as_ref()?.observation.release()?.of)
    }

    pub(crate) fn has_checks(&self) -> bool {
        self.judged.as_ref().is_some_and(|judged| !judged.memo.checks().is_empty())
    }

    pub(crate) fn troubled_certificate(&self) -> Option<&KeptCheck> {
        self.judged.as_ref()?.troubled_certificate()
    }

    /// Its state while it is live.
    pub(crate) fn state(&self) -> State {
        self.judged.as_ref().filter(|_| self.unreadable.is_none()).map_or(State::Unknown, |judged| judged.verdict.state)
    }

    /// Its state in an answer that also counts records which have expired, or were never proved.
    pub(crate) fn state_under(&self, proof: Option<FreshnessProof<'_>>) -> State {
        self.state().under(proof)
    }

    /// Since when it has had its state and its template. A record that has not said so has not changed since it was stored.
    pub(crate) fn state_since(&self) -> Timestamp {
        Some(self.timeline.state_since).filter(|since| *since != Timestamp::default()).unwrap_or(self.modified)
    }

    /// Since when it has been `deploying` or `paused`, or its rollout has been going on.
    pub(crate) fn under_way_since(&self) -> Timestamp {
        if self.timeline.left.is_settled() { self.state_since() } else { self.timeline.version_since }
    }

    /// Its freshness proof, if it is `unknown` for want of a proof and not merely unreadable.
    pub(crate) fn missing_proof<'a>(&self, proof: Option<FreshnessProof<'a>>) -> Option<FreshnessProof<'a>> {
        proof.filter(|it| it.freshness != Freshness::Live && self.state_under(proof) == State::Unknown)
    }
}

/// An entry with its location as it was at the same moment: all that a record is made from.
#[derive(Clone)]
pub(crate) struct LocatedEntry {
    pub(crate) location: Arc<Location>,
    pub(crate) entry: Arc<RecordEntry>,
}

impl LocatedEntry {
    /// Its freshness proof, if the record is listed: a heartbeat has covered it, and it has not expired.
    pub(crate) fn listed(&self, basis: FreshnessBasis<'_>) -> Option<FreshnessProof<'_>> {
        listed(&self.location, &self.entry, basis)
    }

    pub(crate) fn has_expired(&self, basis: FreshnessBasis<'_>) -> bool {
        freshness_proof(&self.location, &self.entry, basis).is_some_and(|it| it.freshness == Freshness::Expired)
    }

    pub(crate) fn subject<'a>(&'a self, org: &'a str) -> RecordIdentity<'a> {
        RecordIdentity { org, location: &self.location.name, key: &self.entry.key, modified: self.entry.modified }
    }

    pub(crate) fn record(&self, org: &str, basis: FreshnessBasis<'_>) -> Option<Record> {
        let RecordEntry { judged, unreadable, timeline, .. } = &*self.entry;
        let mut record = self.subject(org).record(judged.as_ref(), unreadable.as_deref(), self.listed(basis)?);
        judged.iter().for_each(|judged| timeline.correct_origin(&mut record, &judged.observation));
        Some(record)
    }
}

pub(crate) fn listed<'a>(
    location: &'a Location,
    entry: &RecordEntry,
    basis: FreshnessBasis<'_>,
) -> Option<FreshnessProof<'a>> {
    freshness_proof(location, entry, basis).filter(|proof| proof.freshness != Freshness::Expired)
}

pub(crate) fn freshness_proof<'a>(
    location: &'a Location,
    entry: &RecordEntry,
    basis: FreshnessBasis<'_>,
) -> Option<FreshnessProof<'a>> {
    location.freshness_proof(entry.incarnation, &entry.key.kind, &entry.key.namespace, basis)
}

/// Why what a location reported, with this proof, cannot be acted on.
pub(crate) fn why_not_current<'a>(
    proof: Option<FreshnessProof<'a>>,
    is_of_this_cluster: bool,
    unreadable: Option<&'a str>,
) -> Option<Cow<'a, str>> {
    match proof {
        Some(it) if it.freshness == Freshness::Live && is_of_this_cluster => unreadable.map(Cow::Borrowed),
        Some(it) if it.freshness == Freshness::Live => Some(it.obstacle.into()),
        Some(it) => Some(format!("{}: {}", it.freshness.as_str(), it.obstacle).into()),
        None => Some(STILL_READING.into()),
    }
}
