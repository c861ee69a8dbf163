//! One workload's row: its cells, its drift, and where it may be unseen.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use adsum_model::Text;
use adsum_model::api::{Axis, Drift, DriftKind, MatrixCell, MatrixGroup, MatrixRow, StateOrMissing};
use adsum_model::drift::{self, LocatedObservation};
use adsum_model::names::{LocationName, WorkloadKey};
use adsum_model::observation::Observation;
use adsum_model::version_names::VersionNames;

use super::{Sheet, Spot, by_standing};
use crate::grouping::grouped;

type Marks<'a> = HashMap<&'a LocationName, Vec<DriftKind>>;

impl Sheet<'_> {
    fn images<'a>(&self, spot: &Spot<'a>) -> impl Iterator<Item = &'a Text> {
        let versions =
            spot.observation.filter(|_| self.asked.image.is_some()).into_iter().flat_map(Observation::versions);
        versions.flat_map(|version| &version.containers).filter_map(|it| self.asked.image.as_ref()?.found_in(it))
    }

    /// Its cells are made of the spots that pass the filters and are `kept`.
    pub(crate) fn row(
        &self,
        key: &WorkloadKey,
        spots: &[Spot<'_>],
        kept: impl Fn(&Spot<'_>) -> bool,
    ) -> Option<MatrixRow> {
        let passes = |spot: &&Spot<'_>| {
            spot.is_selected()
                && kept(spot)
                && self.wants(spot.standing)
                && (self.asked.image.is_none() || self.images(spot).next().is_some())
        };
        let shown: Vec<&Spot<'_>> = spots.iter().filter(passes).collect();
        if shown.is_empty() {
            return None;
        }
        let drift = self.drift_in(spots, &shown);
        if self.asked.only_drift && drift.is_empty() {
            return None;
        }
        let mut marks = Marks::new();
        for Drift { kind, locations, .. } in &drift {
            locations.iter().for_each(|location| marks.entry(location).or_default().push(*kind));
        }
        let mut placed: Vec<(&Text, &Spot<'_>)> =
            shown.iter().flat_map(|spot| spot.seat.columns.iter().map(move |it| (it, *spot))).collect();
        placed.retain(|(column, _)| self.asked.has_column(column));
        placed.sort_by_key(|(column, _)| *column);
        let unseen = self.unseen(key, spots);
        let names = VersionNames::among(spots.iter().filter_map(|spot| spot.observation));
        let columns = || placed.chunk_by(|(one, _), (other, _)| one == other);
        let cells = columns().map(|it| (it[0].0.clone(), self.cell(it, &marks, &names))).collect();
        let groups = columns().filter(|it| it.len() > 1).map(|it| (it[0].0.clone(), groups(it, &marks, &names)));
        Some(MatrixRow {
            namespace: key.namespace.to_string(),
            workload: key.name.to_string(),
            workload_kind: key.kind.clone(),
            cells,
            groups: groups.filter(|(_, groups)| groups.len() > 1).collect(),
            unseen,
            drift,
        })
    }

    /// For each column, how many of its locations may have a workload though nothing is known of it there.
    fn unseen(&self, key: &WorkloadKey, spots: &[Spot<'_>]) -> BTreeMap<Text, u32> {
        let mut counts = BTreeMap::new();
        let known: HashSet<&LocationName> = spots.iter().filter(|it| it.seat.doubtful).map(|it| it.location).collect();
        for (name, seat) in self.seats.iter().filter(|(name, seat)| seat.doubtful && !known.contains(name)) {
            let unreadable = self.view.entry(name, key).is_some_and(|entry| entry.judged.is_none());
            if unreadable || seat.location.unseen(|it| it == key.namespace, self.policy, self.now).is_some() {
                seat.columns.iter().for_each(|column| *counts.entry(column.clone()).or_default() += 1);
            }
        }
        counts.retain(|column, _| self.asked.has_column(column));
        counts
    }

    /// The drift that concerns some of a workload's spots.
    pub(crate) fn drift_in(&self, spots: &[Spot<'_>], shown: &[&Spot<'_>]) -> Vec<Drift> {
        let mut drift = self.drift(spots);
        if !drift.is_empty() {
            let names: BTreeSet<&LocationName> = shown.iter().map(|spot| spot.location).collect();
            drift.iter_mut().for_each(|it| it.locations.retain(|location| names.contains(location)));
            drift.retain(|it| !it.locations.is_empty());
        }
        drift
    }

    /// Versions are compared within each environment, and among the selected locations that are in none.
    fn drift(&self, spots: &[Spot<'_>]) -> Vec<Drift> {
        let sightings = || spots.iter().filter_map(|spot| Some((spot.seat, spot.sighting?)));
        let mut groups: BTreeMap<&str, Vec<LocatedObservation<'_>>> = BTreeMap::new();
        for (seat, sighting) in sightings() {
            let names = seat.environments.iter().map(|name| name.as_str());
            for name in names.chain(seat.environments.is_empty().then_some("the rest")) {
                groups.entry(name).or_default().push(sighting);
            }
        }
        let of_versions = groups.into_iter().flat_map(|(name, group)| drift::of_versions(name, group));
        of_versions.chain(drift::of_digests(sightings().map(|(_, sighting)| sighting))).collect()
    }

    fn cell(&self, column: &[(&Text, &Spot<'_>)], marks: &Marks<'_>, names: &VersionNames<'_>) -> MatrixCell {
        let spots = || column.iter().map(|(_, spot)| *spot);
        let observations = || spots().filter_map(|spot| spot.observation);
        let wanted = |it: &Observation| (names.of(it, &it.wanted), it.wanted.label.clone());
        let most_common = match column {
            [(_, only)] => only.observation.map(wanted),
            _ => grouped(observations().map(|it| (wanted(it), ()))).into_iter().next().map(|(named, _)| named),
        };
        let (name, version) = most_common.unwrap_or_default();
        let all = observations().flat_map(|it| it.versions().map(move |version| names.of(it, version)));
        MatrixCell {
            state: spots().map(|spot| spot.standing).min_by_key(|it| it.urgency()).unwrap_or(StateOrMissing::Missing),
            others: distinct(all.filter(|other| *other != name)),
            display_name: (name != version).then_some(name),
            version,
            states: by_standing(spots().filter(|_| self.asked.by == Axis::Environment)),
            images: distinct(spots().flat_map(|spot| self.images(spot)).cloned()),
            drift: distinct(spots().filter_map(|spot| marks.get(spot.location)).flatten().copied()),
            confirmed_at: spots().filter_map(|spot| spot.lapse?.confirmed_at).min(),
        }
    }
}

fn groups(column: &[(&Text, &Spot<'_>)], marks: &Marks<'_>, names: &VersionNames<'_>) -> Vec<MatrixGroup> {
    let version = |spot: &Spot<'_>| spot.observation.map(|it| names.of(it, &it.wanted)).unwrap_or_default();
    let alike = grouped(column.iter().map(|(_, spot)| ((version(spot), spot.standing), *spot)));
    let mut groups = Vec::from_iter(alike.into_iter().map(|((version, state), spots)| MatrixGroup {
        version,
        state,
        count: spots.len() as u32,
        drift: distinct(spots.iter().filter_map(|spot| marks.get(spot.location)).flatten().copied()),
        confirmed_at: spots.iter().filter_map(|spot| spot.lapse?.confirmed_at).min(),
    }));
    groups.sort_by_key(|group| group.state.urgency());
    groups
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort();
    items.dedup();
    items
}
