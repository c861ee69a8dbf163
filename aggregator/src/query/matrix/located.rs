//! A workload in one location, which is what cells and the overview's sums are made from.

use std::collections::BTreeMap;
use std::sync::Arc;

use adsum_model::api::StateOrMissing;
use adsum_model::drift::LocatedObservation;
use adsum_model::verdict::KeptCheck;
use adsum_model::{Freshness, FreshnessProof, Judgement, LocationName, Observation, Reason, State, Text, WorkloadKey};

use crate::query::search::Found;
use crate::state::{FreshnessBasis, Location, RecordEntry, freshness_proof};

/// What is worked out once for a location, and holds for every row.
pub(super) struct MatrixLocation<'a> {
    pub(super) location: &'a Location,
    pub(super) environments: Vec<&'a Text>,
    /// The columns that it counts in. With none it is not selected, and only serves to measure another's drift.
    pub(super) columns: Vec<Text>,
    /// It is selected and cannot be seen, in whole or in part.
    pub(super) is_unseen: bool,
    /// The words of the search that it has itself.
    pub(super) found: Found,
}

/// One workload of one kind, in each location that has it or should.
pub(crate) struct FleetWorkload<'a> {
    pub(crate) key: WorkloadKey,
    pub(super) locations: Vec<LocatedWorkload<'a>>,
}

impl<'a> FleetWorkload<'a> {
    /// Its selected locations, whatever the search.
    pub(crate) fn selected(&self) -> impl Iterator<Item = &LocatedWorkload<'a>> {
        self.locations.iter().filter(|it| !it.within.columns.is_empty())
    }
}

/// A workload in one location. If it is missing there, it has only a state.
pub(crate) struct LocatedWorkload<'a> {
    pub(crate) location: &'a LocationName,
    pub(super) within: &'a MatrixLocation<'a>,
    pub(crate) state: StateOrMissing,
    pub(crate) entry: Option<&'a Arc<RecordEntry>>,
    /// The last proof, if the state is `unknown` because that is too old.
    pub(crate) outdated_proof: Option<FreshnessProof<'a>>,
    /// The last observation, however old.
    pub(crate) observation: Option<&'a Observation>,
    /// The same, if it is current.
    pub(super) current: Option<LocatedObservation<'a>>,
}

impl<'a> LocatedWorkload<'a> {
    pub(super) fn missing(within: &'a MatrixLocation<'a>) -> Self {
        let location = &within.location.name;
        let state = StateOrMissing::Missing;
        Self { location, within, state, entry: None, outdated_proof: None, observation: None, current: None }
    }

    /// An entry is left out until a heartbeat has spoken of its scope.
    pub(super) fn reported(
        within: &'a MatrixLocation<'a>,
        entry: &'a Arc<RecordEntry>,
        basis: FreshnessBasis<'_>,
    ) -> Option<Self> {
        let proof = freshness_proof(within.location, entry, basis)?;
        let location = &within.location.name;
        let state = entry.state_under(Some(proof));
        let observation = entry.judged.as_ref().map(|it| &it.observation);
        let current = observation.filter(|_| proof.freshness == Freshness::Live && state != State::Unknown);
        let since = entry.timeline.version_since;
        Some(Self {
            location,
            within,
            state: StateOrMissing::Of(state),
            entry: Some(entry),
            outdated_proof: entry.missing_proof(Some(proof)),
            observation,
            current: current.map(|observation| LocatedObservation { location, observation, since }),
        })
    }

    /// Its last observation with its verdict, unless a later one could not be read.
    pub(crate) fn judged(&self) -> Option<&'a Judgement> {
        self.entry.filter(|entry| entry.unreadable.is_none())?.judged.as_ref()
    }

    pub(crate) fn is_settled(&self) -> bool {
        matches!(self.state, StateOrMissing::Of(state) if state.is_settled())
    }

    /// The problem with a certificate, if that is all that is wrong with it.
    pub(crate) fn certificate_warning(&self) -> Option<&'a KeptCheck> {
        self.judged().filter(|_| self.is_settled() && self.current.is_some())?.troubled_certificate()
    }

    pub(crate) fn serves_nothing(&self) -> bool {
        self.judged().is_some_and(|judged| judged.serves_nothing)
    }

    /// A pause with nothing serving will not end by itself, and so is an outage.
    pub(crate) fn is_rolling(&self) -> bool {
        self.state == StateOrMissing::Of(State::Deploying)
            || (self.state == StateOrMissing::Of(State::Paused) && !self.serves_nothing())
    }

    /// Whether the overview lists it as a problem of its own, and not of its location's. An outage is one until the
    /// rollout that mends it serves.
    pub(crate) fn needs_attention(&self) -> bool {
        let is_out = self.entry.is_some_and(|entry| entry.timeline.outage_since.is_some());
        (self.outdated_proof.is_none() && !self.is_settled() && (is_out || !self.is_rolling()))
            || self.certificate_warning().is_some()
    }

    /// That of its certificate if nothing else is wrong, and otherwise that of its last verdict.
    pub(crate) fn reason(&self) -> Option<&'a Reason> {
        let of_certificate = self.certificate_warning().and_then(KeptCheck::certificate_problem).map(|it| &it.reason);
        of_certificate.or(self.judged().map(|it| &it.verdict.reason))
    }
}

pub(crate) fn count_by_state<'a>(
    located: impl IntoIterator<Item = &'a LocatedWorkload<'a>>,
) -> BTreeMap<StateOrMissing, u32> {
    let mut counts = BTreeMap::new();
    located.into_iter().for_each(|it| *counts.entry(it.state).or_default() += 1);
    counts
}
