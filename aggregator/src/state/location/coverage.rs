//! The proof for one scope of one location, and how it ages.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use adsum_model::api::STORE_FAILS;
use adsum_model::{Freshness, Scope, Text, Thresholds, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub(crate) struct FreshnessPolicy {
    pub(crate) thresholds: Thresholds,
    /// When this aggregator started.
    pub(crate) started: Timestamp,
    /// Whether the store is refusing writes. The writer keeps this up to date.
    pub(crate) store_fails: Arc<AtomicBool>,
}

/// Whether freshness is worked out from the clock, or taken as it was last committed.
#[derive(Clone, Copy)]
pub(crate) struct FreshnessBasis<'a> {
    pub(super) policy: &'a FreshnessPolicy,
    at: Option<Timestamp>,
}

impl FreshnessPolicy {
    /// The freshness by the clock. Lists use it, so they stay honest even if nothing can be committed.
    pub(crate) fn at(&self, now: Timestamp) -> FreshnessBasis<'_> {
        FreshnessBasis { policy: self, at: Some(now) }
    }

    /// The freshness as last committed. Streams use it, so every difference is a numbered change.
    pub(crate) fn as_announced(&self) -> FreshnessBasis<'_> {
        FreshnessBasis { policy: self, at: None }
    }
}

impl FreshnessBasis<'_> {
    /// While nothing is committed, what the roster says of a link is old too, and no collector is to blame.
    pub(super) fn own_obstacle(&self) -> Option<&'static str> {
        (self.at.is_some() && self.policy.store_fails.load(Ordering::Relaxed)).then_some(STORE_FAILS)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Coverage {
    pub(super) incarnation: u32,
    pub(super) scope: Scope,
    /// The last heartbeat named this scope.
    pub(super) watched: bool,
    /// The collector is reading this scope for the first time. Its records are not listed yet, so that they do not flash up as unknown.
    pub(super) first_reading: bool,
    pub(super) confirmed: Option<Timestamp>,
    /// What its age is counted from until there is a proof.
    pub(super) first_seen: Timestamp,
    pub(super) obstacle: Option<Text>,
    pub(super) announced: Freshness,
    pub(super) live_since: Timestamp,
    /// Since when every change has been reported as it happened. A gap too short to turn it silent ends this too.
    pub(super) unbroken_since: Option<Timestamp>,
}

impl Coverage {
    pub(super) fn new(incarnation: u32, scope: Scope, now: Timestamp) -> Self {
        Self {
            incarnation,
            scope,
            watched: true,
            first_reading: false,
            confirmed: None,
            first_seen: now,
            obstacle: None,
            announced: Freshness::Silent,
            live_since: now,
            unbroken_since: None,
        }
    }

    /// What its age is counted from.
    pub(super) fn proven_or_first_seen(&self) -> Timestamp {
        self.confirmed.unwrap_or(self.first_seen)
    }

    /// The scope goes on ageing from the same time, but is no longer live.
    pub(super) fn withdraw_proof(&mut self) {
        self.first_seen = self.confirmed.take().unwrap_or(self.first_seen);
    }

    pub(super) fn freshness(&self, FreshnessBasis { policy, at }: FreshnessBasis<'_>) -> Freshness {
        let Some(now) = at else { return self.announced };
        let in_grace = now < policy.started + policy.thresholds.startup_grace();
        match policy.thresholds.at(now.since(self.proven_or_first_seen())) {
            Freshness::Live if self.confirmed.is_none() => Freshness::Silent,
            // The silence may be the aggregator's own downtime.
            Freshness::Expired if in_grace && self.announced != Freshness::Expired => Freshness::Stale,
            freshness => freshness,
        }
    }

    pub(super) fn silent_since(&self, policy: &FreshnessPolicy) -> Timestamp {
        self.confirmed.map_or(self.first_seen, |confirmed| confirmed + policy.thresholds.silent_after())
    }

    /// Freshness only ever gets worse here, or aggregators with different thresholds would keep overruling each other.
    pub(super) fn announce(&mut self, policy: &FreshnessPolicy, now: Timestamp) {
        self.set_announced(self.freshness(policy.at(now)).max(self.announced), now);
    }

    /// Unlike `announce`, this may make the scope fresher. It follows a new proof, or a restart.
    pub(super) fn announce_anew(&mut self, policy: &FreshnessPolicy, now: Timestamp) {
        self.set_announced(self.freshness(policy.at(now)), now);
    }

    fn set_announced(&mut self, freshness: Freshness, now: Timestamp) {
        let before = std::mem::replace(&mut self.announced, freshness);
        self.unbroken_since.take_if(|_| self.announced != Freshness::Live);
        if self.announced == Freshness::Live && before != Freshness::Live {
            self.live_since = now;
        }
    }

    /// Expired, and no collector will speak of it again.
    pub(super) fn is_expired_for_good(&self) -> bool {
        !self.watched && self.announced == Freshness::Expired
    }
}
