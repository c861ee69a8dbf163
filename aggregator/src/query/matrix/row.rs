//! One workload's row: which of its locations pass the filter, its cells, its drift, and where it may be unseen.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use adsum_model::api::{Axis, CauseDetail, Drift, DriftKind, MatrixCell, MatrixGroup, MatrixRow, StateOrMissing};
use adsum_model::drift::{self, LocatedObservation};
use adsum_model::edits::Edits;
use adsum_model::{LocationName, Observation, Text, Timestamp, VersionNames};

use super::builder::MatrixBuilder;
use super::located::{FleetWorkload, LocatedWorkload, count_by_state};
use crate::grouping::grouped;
use crate::query::causes;
use crate::selection::SelectedView;

const THE_REST: &str = "the rest";

/// A row that passes the filter, before its cells are made.
pub(crate) struct FilteredRow<'a> {
    workload: &'a FleetWorkload<'a>,
    shown: Vec<&'a LocatedWorkload<'a>>,
    /// Present if the filter had to work it out.
    drift: Option<Vec<Drift>>,
}

impl FilteredRow<'_> {
    /// The columns in which it has a cell. Some come more than once.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &Text> {
        self.shown.iter().flat_map(|it| &it.within.columns)
    }
}

/// What all cells of a row share.
struct RowContext<'a> {
    drift_kinds: HashMap<&'a LocationName, Vec<DriftKind>>,
    names: VersionNames<'a>,
}

impl MatrixBuilder<'_> {
    /// The selected locations of a workload that the filter's search finds.
    pub(crate) fn search<'a>(&self, workload: &'a FleetWorkload<'a>) -> Vec<&'a LocatedWorkload<'a>> {
        let mut found = Vec::from_iter(workload.selected());
        self.filter.search.narrow(&workload.key, &mut found);
        found
    }

    /// Applies the rest of the filter to what [`Self::search`] found. There is no row if nothing passes.
    pub(crate) fn filter<'a>(
        &self,
        workload: &'a FleetWorkload<'a>,
        mut found: Vec<&'a LocatedWorkload<'a>>,
    ) -> Option<FilteredRow<'a>> {
        let has_image = |it: &LocatedWorkload<'_>| self.filter.image.is_none() || self.images(it).next().is_some();
        found.retain(|it| self.filter.has_state(it.state) && has_image(it));
        if found.is_empty() {
            return None;
        }
        let drift = self.filter.only_drift.then(|| find_drift(workload, &found, self.selected.is_past));
        drift.as_ref().is_none_or(|it| !it.is_empty()).then_some(FilteredRow { workload, shown: found, drift })
    }

    /// Cells are made only for the columns that `has_column` accepts.
    pub(crate) fn render(&self, row: FilteredRow<'_>, has_column: impl Fn(&Text) -> bool) -> MatrixRow {
        let FilteredRow { workload, shown, drift } = row;
        let drift = drift.unwrap_or_else(|| find_drift(workload, &shown, self.selected.is_past));
        let names = VersionNames::among(workload.locations.iter().filter_map(|it| it.observation));
        let mut context = RowContext { drift_kinds: HashMap::new(), names };
        for Drift { kind, locations, .. } in &drift {
            locations.iter().for_each(|location| context.drift_kinds.entry(location).or_default().push(*kind));
        }
        let by_column = shown.iter().flat_map(|it| it.within.columns.iter().map(move |column| (column, *it)));
        let mut by_column = Vec::from_iter(by_column.filter(|(column, _)| has_column(column)));
        by_column.sort_by_key(|(column, _)| *column);
        let columns = || by_column.chunk_by(|(one, _), (other, _)| one == other);
        let cells = columns().map(|it| (it[0].0.clone(), self.cell(it, &context))).collect();
        let groups = columns().filter(|it| it.len() > 1).map(|it| (it[0].0.clone(), groups(it, &context)));
        let groups = groups.filter(|(_, groups)| groups.len() > 1).collect();
        let mut unseen = self.count_unseen(workload);
        unseen.retain(|column, _| has_column(column));
        let causes = if self.filter.states.is_empty() { Vec::new() } else { causes_of(&shown) };
        let namespace = workload.key.namespace.to_string();
        let workload_kind = workload.key.kind.clone();
        MatrixRow {
            namespace,
            workload: workload.key.name.to_string(),
            workload_kind,
            cells,
            groups,
            unseen,
            causes,
            drift,
        }
    }

    /// The images that fit the filter's pattern, if it has one.
    fn images<'a>(&self, located: &LocatedWorkload<'a>) -> impl Iterator<Item = &'a Text> {
        let observation = located.observation.filter(|_| self.filter.image.is_some());
        let containers = observation.into_iter().flat_map(Observation::versions).flat_map(|it| it.containers.iter());
        containers.filter_map(|it| self.filter.image.as_ref()?.found_in(it))
    }

    /// For each column, how many of its locations may have a workload though nothing is known of it there.
    fn count_unseen(&self, FleetWorkload { key, locations }: &FleetWorkload<'_>) -> BTreeMap<Text, u32> {
        let SelectedView { view, selection, policy, now, .. } = self.selected;
        let known: HashSet<_> = locations.iter().filter(|it| it.within.is_unseen).map(|it| it.location).collect();
        let mut counts = BTreeMap::new();
        let unseen = self.locations.iter().filter(|(name, it)| it.is_unseen && !known.contains(name));
        for (name, it) in unseen.filter(|(name, _)| selection.has_namespace(name, &key.namespace)) {
            let unreadable = view.entry(name, key).is_some_and(|entry| entry.judged.is_none());
            if unreadable || it.location.unseen(|namespace| namespace == key.namespace, policy, now).is_some() {
                it.columns.iter().for_each(|column| *counts.entry(column.clone()).or_default() += 1);
            }
        }
        counts
    }

    fn cell(&self, column: &[(&Text, &LocatedWorkload<'_>)], context: &RowContext<'_>) -> MatrixCell {
        let names = &context.names;
        let located = || column.iter().map(|(_, it)| *it);
        let observations = || located().filter_map(|it| it.observation);
        let wanted = |it: &Observation| (names.of(it, &it.wanted), it.wanted.label.clone());
        let most_common = match column {
            [(_, only)] => only.observation.map(wanted),
            _ => grouped(observations().map(|it| (wanted(it), ()))).into_iter().next().map(|(named, _)| named),
        };
        let (name, version) = most_common.unwrap_or_default();
        let all = observations().flat_map(|it| it.versions().map(move |version| names.of(it, version)));
        MatrixCell {
            state: located().map(|it| it.state).min_by_key(|it| it.urgency()).unwrap_or(StateOrMissing::Missing),
            others: distinct(all.filter(|other| *other != name)),
            display_name: (name != version).then_some(name),
            version,
            states: count_by_state(located().filter(|_| self.filter.by == Axis::Environment)),
            images: distinct(located().flat_map(|it| self.images(it)).cloned()),
            drift: distinct(located().filter_map(|it| context.drift_kinds.get(it.location)).flatten().copied()),
            confirmed_at: oldest_proof(located()),
        }
    }
}

/// The drift of the shown locations. Versions are compared within each environment, and among the selected locations
/// that are in none.
fn find_drift(workload: &FleetWorkload<'_>, shown: &[&LocatedWorkload<'_>], is_past: bool) -> Vec<Drift> {
    let located = || workload.locations.iter().filter_map(|it| Some((&it.within.environments, it.current?)));
    // A run is of whatever version it was started with, which is no version that a location should keep up with.
    let current = || located().filter(|(_, it)| it.observation.unscheduled().is_none());
    let mut groups: BTreeMap<&str, Vec<LocatedObservation<'_>>> = BTreeMap::new();
    for (environments, observation) in current() {
        for name in environments.iter().map(|it| it.as_str()).chain(environments.is_empty().then_some(THE_REST)) {
            groups.entry(name).or_default().push(observation);
        }
    }
    let mut drift =
        Vec::from_iter(groups.iter().flat_map(|(name, group)| drift::of_versions(name, group.iter().copied())));
    // The history keeps neither digests nor templates.
    if !is_past {
        let all = Vec::from_iter(current().map(|(_, it)| it));
        let mut edits = Edits::default();
        edits.add_by_hand(&all);
        // Locations in no environment are not declared to be alike.
        groups.iter().filter(|(name, _)| **name != THE_REST).for_each(|(_, group)| edits.add_within(group));
        drift.extend(drift::of_digests(all).into_iter().chain(edits.into_drift()));
    }
    if !drift.is_empty() {
        let names: BTreeSet<&LocationName> = shown.iter().map(|it| it.location).collect();
        drift.iter_mut().for_each(|it| it.locations.retain(|location| names.contains(location)));
        drift.retain(|it| !it.locations.is_empty());
    }
    drift
}

fn causes_of(shown: &[&LocatedWorkload<'_>]) -> Vec<CauseDetail> {
    let unsettled = shown.iter().filter(|it| !it.is_settled() && it.outdated_proof.is_none());
    let mut details = causes::details(unsettled.filter_map(|it| Some((it.location, it.judged()?))));
    details.retain(|detail| !detail.message.is_empty());
    details
}

fn groups(column: &[(&Text, &LocatedWorkload<'_>)], context: &RowContext<'_>) -> Vec<MatrixGroup> {
    let wanted = |it: &Observation| context.names.of(it, &it.wanted);
    let alike = grouped(column.iter().map(|(_, it)| ((it.observation.map(wanted).unwrap_or_default(), it.state), *it)));
    let mut groups = Vec::from_iter(alike.into_iter().map(|((version, state), located)| MatrixGroup {
        version,
        state,
        count: located.len() as u32,
        drift: distinct(located.iter().filter_map(|it| context.drift_kinds.get(it.location)).flatten().copied()),
        confirmed_at: oldest_proof(located.into_iter()),
    }));
    groups.sort_by_key(|group| group.state.urgency());
    groups
}

fn oldest_proof<'a>(located: impl Iterator<Item = &'a LocatedWorkload<'a>>) -> Option<Timestamp> {
    located.filter_map(|it| it.outdated_proof?.confirmed_at).min()
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort();
    items.dedup();
    items
}
