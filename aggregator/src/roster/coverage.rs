//! The proof for one scope of one location, and how it ages.

use adsum_model::Text;
use adsum_model::freshness::{Freshness, Thresholds};
use adsum_model::names::Scope;
use adsum_model::time::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    pub(crate) thresholds: Thresholds,
    /// When this aggregator started.
    pub(crate) started: Timestamp,
}

/// Which freshness is wanted.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub(super) policy: &'a Policy,
    at: Option<Timestamp>,
}

impl Policy {
    /// The freshness by the clock. Lists use it, so they stay honest even if nothing can be committed.
    pub(crate) fn at(&self, now: Timestamp) -> Reading<'_> {
        Reading { policy: self, at: Some(now) }
    }

    /// The freshness as last committed. Streams use it, so every difference is a numbered change.
    pub(crate) fn as_announced(&self) -> Reading<'_> {
        Reading { policy: self, at: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Coverage {
    pub(super) incarnation: u32,
    pub(super) scope: Scope,
    /// The last heartbeat spoke of it.
    pub(super) watched: bool,
    /// It is being read for the first time. Its records stay out of sight rather than flash up as unknown.
    #[serde(default)]
    pub(super) first_reading: bool,
    pub(super) confirmed: Option<Timestamp>,
    /// What its age is counted from until there is a proof.
    first_seen: Timestamp,
    pub(super) obstacle: Option<Text>,
    pub(super) announced: Freshness,
    pub(super) live_since: Timestamp,
    /// Since when every change has been reported as it happened. A gap too short to turn it silent ends this too.
    #[serde(default)]
    pub(super) unbroken_since: Option<Timestamp>,
}

impl Coverage {
    pub(super) fn new(incarnation: u32, scope: Scope, now: Timestamp) -> Self {
        let announced = Freshness::Silent;
        Self {
            incarnation,
            scope,
            watched: true,
            first_reading: false,
            confirmed: None,
            first_seen: now,
            obstacle: None,
            announced,
            live_since: now,
            unbroken_since: None,
        }
    }

    /// What its age is counted from.
    pub(super) fn proven_or_first_seen(&self) -> Timestamp {
        self.confirmed.unwrap_or(self.first_seen)
    }

    pub(super) fn freshness(&self, Reading { policy, at }: Reading<'_>) -> Freshness {
        let Some(now) = at else { return self.announced };
        let in_grace = now < policy.started + policy.thresholds.startup_grace();
        match policy.thresholds.at(now.since(self.proven_or_first_seen())) {
            Freshness::Live if self.confirmed.is_none() => Freshness::Silent,
            // The silence may be the aggregator's own downtime.
            Freshness::Expired if in_grace && self.announced != Freshness::Expired => Freshness::Stale,
            freshness => freshness,
        }
    }

    pub(super) fn silent_since(&self, policy: &Policy) -> Timestamp {
        self.confirmed.map_or(self.first_seen, |confirmed| confirmed + policy.thresholds.silent_after())
    }

    pub(super) fn announce(&mut self, policy: &Policy, now: Timestamp) {
        let before = self.announced;
        self.announced = self.freshness(policy.at(now));
        self.unbroken_since.take_if(|_| self.announced != Freshness::Live);
        if self.announced == Freshness::Live && before != Freshness::Live {
            self.live_since = now;
        }
    }

    /// Expired, and no collector will speak of it again.
    pub(super) fn is_spent(&self) -> bool {
        !self.watched && self.announced == Freshness::Expired
    }
}
