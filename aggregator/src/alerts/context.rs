//! The inputs that evaluating and showing alerts have in common.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use adsum_model::{Freshness, LocationName, Text, Timestamp};

use super::rules::AlertRules;
use crate::state::alerts::{AlertCondition, StoredAlert};
use crate::state::{FreshnessPolicy, Location, RecordEntry, View, listed};

/// The view at one moment.
#[derive(Clone, Copy)]
pub(super) struct ViewAt<'a> {
    pub(super) view: &'a View,
    pub(super) policy: &'a FreshnessPolicy,
    pub(super) now: Timestamp,
}

impl ViewAt<'_> {
    pub(super) fn silent_after(&self) -> Duration {
        self.policy.thresholds.silent_after()
    }

    /// When a record was last proven, if it is live.
    pub(super) fn live_proof(&self, location: &Location, entry: &RecordEntry) -> Option<Timestamp> {
        listed(location, entry, self.policy.at(self.now)).filter(|it| it.freshness == Freshness::Live)?.confirmed_at
    }
}

pub(super) type ProblemKey<'a> = (&'a AlertCondition, &'a LocationName);

/// What each step of one evaluation reads.
#[derive(Clone, Copy)]
pub(super) struct EvaluationContext<'a> {
    pub(super) at: ViewAt<'a>,
    pub(super) rules: &'a AlertRules,
    /// Nothing fires before then, since a collector's absence may be due to the aggregator's own downtime.
    pub(super) grace_until: Timestamp,
    /// The problems that open alerts cover.
    pub(super) fired: &'a HashSet<ProblemKey<'a>>,
}

impl EvaluationContext<'_> {
    pub(super) fn fleet_threshold(&self) -> usize {
        self.rules.fleet_threshold(self.at.view.locations().count())
    }
}

/// The alerts that an evaluation has created or changed so far, by id.
pub(super) type UpdatedAlerts = BTreeMap<Text, StoredAlert>;
