//! Where a workload stands in each location: what a row, or any sum over the fleet, is made from.

use std::collections::BTreeMap;

use adsum_model::Text;
use adsum_model::api::StateOrMissing;
use adsum_model::drift::LocatedObservation;
use adsum_model::freshness::{Freshness, FreshnessProof};
use adsum_model::names::{Kind, LocationName, WorkloadKey};
use adsum_model::observation::Observation;
use adsum_model::verdict::State;

use super::{Seat, Sheet};
use crate::state::{LocationCursor, NamespacedName, RecordEntry, freshness_proof};

/// A workload in one location. If it is missing there, it has a standing and nothing more.
pub(crate) struct Spot<'a> {
    pub(crate) location: &'a LocationName,
    pub(super) seat: &'a Seat<'a>,
    pub(crate) standing: StateOrMissing,
    pub(crate) entry: Option<&'a RecordEntry>,
    /// Only while it is `unknown` for want of a proof.
    pub(crate) lapse: Option<FreshnessProof<'a>>,
    /// The last facts, however old.
    pub(crate) observation: Option<&'a Observation>,
    /// The same, if they are current.
    pub(super) sighting: Option<LocatedObservation<'a>>,
}

impl<'a> Spot<'a> {
    fn missing(seat: &'a Seat<'a>) -> Self {
        let (location, standing) = (&seat.location.name, StateOrMissing::Missing);
        Self { location, seat, standing, entry: None, lapse: None, observation: None, sighting: None }
    }

    /// The columns that it counts in.
    pub(crate) fn columns(&self) -> &'a [Text] {
        &self.seat.columns
    }

    pub(crate) fn is_selected(&self) -> bool {
        !self.columns().is_empty()
    }
}

pub(crate) fn by_standing<'a>(spots: impl IntoIterator<Item = &'a Spot<'a>>) -> BTreeMap<StateOrMissing, u32> {
    let mut counts = BTreeMap::new();
    spots.into_iter().for_each(|spot| *counts.entry(spot.standing).or_default() += 1);
    counts
}

impl Sheet<'_> {
    /// The spots of each kind that has a name, and how many records it looked at.
    pub(crate) fn spots(&self, name: &NamespacedName) -> (Vec<(WorkloadKey, Vec<Spot<'_>>)>, usize) {
        let (mut by_kind, mut visited): (BTreeMap<Kind, Vec<Spot<'_>>>, usize) = (BTreeMap::new(), 0);
        for (key, places) in self.view.kinds_of(name).filter(|(key, _)| self.selection.has_workload(key)) {
            let mut seats = LocationCursor::with(self.seats.iter());
            let seated = places.iter().filter_map(|(location, entry)| Some((seats.seek(location)?, entry)));
            let seated: Vec<_> = seated.collect();
            // Passing over a location costs a small part of looking at its record.
            visited += seated.len() + places.len().max(self.seats.len()) / 32;
            by_kind.insert(
                key.kind.clone(),
                seated.into_iter().filter_map(|(seat, entry)| self.spot(seat, entry)).collect(),
            );
        }
        let mut seats = LocationCursor::with(self.seats.iter());
        for lacking in self.view.missing_locations(name).chunk_by(|(one, _), (other, _)| one.name == other.name) {
            visited += 1;
            let Some(seat) = seats.seek(&lacking[0].0.name) else { continue };
            let location = &seat.location.name;
            for (_, workload) in lacking.iter().filter(|(_, it)| self.selection.would_have(self.view, location, it)) {
                let usual = by_kind
                    .iter()
                    .filter(|(_, spots)| !spots.is_empty())
                    .map(|(kind, _)| kind)
                    .min_by_key(|it| it.rank());
                let kind = workload.kind.as_deref().and_then(Kind::known).or(usual.cloned()).unwrap_or_default();
                by_kind.entry(kind).or_default().push(Spot::missing(seat));
            }
        }
        let key = |kind| WorkloadKey { namespace: name.0.clone(), name: name.1.clone(), kind };
        (by_kind.into_iter().map(|(kind, spots)| (key(kind), spots)).collect(), visited)
    }

    fn spot<'a>(&self, seat: &'a Seat<'a>, entry: &'a RecordEntry) -> Option<Spot<'a>> {
        let freshness_proof = freshness_proof(seat.location, entry, self.policy.at(self.now));
        let freshness = freshness_proof.filter(|_| self.selection.has_entry(entry))?.freshness;
        let state = entry.state_under(freshness_proof);
        let (location, observation) = (&seat.location.name, entry.judged.as_ref().map(|it| &it.observation));
        let current = observation.filter(|_| freshness == Freshness::Live && state != State::Unknown);
        let sighting = current.map(|observation| LocatedObservation {
            location,
            observation,
            since: entry.timeline.version_since,
        });
        Some(Spot {
            location,
            seat,
            standing: StateOrMissing::Of(state),
            entry: Some(entry),
            lapse: entry.missing_proof(freshness_proof),
            observation,
            sighting,
        })
    }
}
