//! Workloads against locations or environments, a page at a time.
//!
//! An index says which names can pass the filters. A page also ends once it has visited so many records, so that it
//! takes about the same time in any fleet.

mod row;
mod located;

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::Text;
use adsum_model::api::{Axis, Matrix, MatrixColumn, NO_ENVIRONMENT, StateOrMissing, Unseen};
use adsum_model::image::ImagePattern;
use adsum_model::names::LocationName;
use adsum_model::text::excerpt;
use adsum_model::time::Timestamp;
use adsum_model::verdict::State;

pub(crate) use self::located::{Spot, by_standing};
use crate::selection::{FilterError, Selection};
use crate::state::{Facet, FreshnessPolicy, Location, NamespacedName, View, next_name};

const RECORDS_PER_PAGE: usize = 5_000;

/// What a matrix is asked, checked.
pub(crate) struct Asked {
    pub(crate) by: Axis,
    /// All if empty.
    pub(crate) standings: Vec<StateOrMissing>,
    pub(crate) image: Option<ImagePattern>,
    pub(crate) only_drift: bool,
    /// Cells are made only for these; for all if absent.
    pub(crate) only_columns: Option<BTreeSet<Text>>,
    pub(crate) limit: usize,
    pub(crate) after: Option<NamespacedName>,
}

impl Asked {
    pub(crate) fn everything(by: Axis) -> Self {
        let (standings, limit) = (Vec::new(), usize::MAX);
        Self { by, standings, image: None, only_drift: false, only_columns: None, limit, after: None }
    }

    fn has_column(&self, name: &Text) -> bool {
        self.only_columns.as_ref().is_none_or(|only| only.contains(name))
    }
}

/// Each once, since the list is searched for every record.
pub(crate) fn standings<'a>(words: impl Iterator<Item = &'a str>) -> Result<Vec<StateOrMissing>, FilterError> {
    let named = words.map(|word| StateOrMissing::named(word).ok_or_else(|| FilterError::State(excerpt(word))));
    named.collect::<Result<BTreeSet<_>, _>>().map(Vec::from_iter)
}

/// What all rows of a page are made from.
pub(crate) struct Sheet<'a> {
    view: &'a View,
    selection: &'a Selection,
    asked: &'a Asked,
    policy: &'a FreshnessPolicy,
    now: Timestamp,
    /// The selected locations, and the rest of their environments, by name.
    seats: Vec<(LocationName, Seat<'a>)>,
    unseen: Vec<Unseen>,
}

/// What is worked out once for a location, and holds for every row.
struct Seat<'a> {
    location: &'a Location,
    environments: Vec<&'a Text>,
    /// The columns that it counts in. With none it is not selected, and only tells whether another is behind.
    columns: Vec<Text>,
    /// It is selected and cannot be seen, in whole or in part.
    doubtful: bool,
}

fn seats<'a>(view: &'a View, selection: &Selection, by: Axis, unseen: &[Unseen]) -> Vec<(LocationName, Seat<'a>)> {
    let seat = |location: &'a Location| {
        let of_it = view.fleet_config().environments_of(location);
        let environments: Vec<&Text> = of_it.filter(|name| selection.env().is_none_or(|only| only == *name)).collect();
        let columns = match by {
            _ if !selection.lists_location(view, &location.name) => Vec::new(),
            Axis::Location => vec![Text::from(&location.name)],
            Axis::Environment if environments.is_empty() => vec![NO_ENVIRONMENT.into()],
            Axis::Environment => environments.iter().copied().cloned().collect(),
        };
        let doubtful = !columns.is_empty() && unseen.binary_search_by(|it| it.location.cmp(&location.name)).is_ok();
        (location.name.clone(), Seat { location, environments, columns, doubtful })
    };
    let mut seats: Vec<_> = view.locations().filter(|it| selection.may_see(&it.name)).map(|it| seat(it)).collect();
    let selected = seats.iter().filter(|(_, seat)| !seat.columns.is_empty());
    let concerned: BTreeSet<&Text> = selected.flat_map(|(_, seat)| seat.environments.iter().copied()).collect();
    seats.retain(|(_, seat)| !seat.columns.is_empty() || seat.environments.iter().any(|it| concerned.contains(it)));
    seats
}

pub(crate) fn answer(
    view: &View,
    selection: &Selection,
    asked: &Asked,
    policy: &FreshnessPolicy,
    now: Timestamp,
) -> Matrix {
    let sheet = Sheet::new(view, selection, asked, policy, now);
    let (facets, with_expected) = (sheet.facets(), asked.image.is_none() && sheet.wants(StateOrMissing::Missing));
    let seek = |from: &NamespacedName| {
        let held = match &facets {
            Some(facets) => facets.iter().filter_map(|facet| view.first_with(*facet, from)).min(),
            None => view.first_reported(from),
        };
        held.into_iter().chain(with_expected.then(|| view.first_expected(from)).flatten()).min()
    };

    let mut names = selection.names(asked.after.as_ref().map(next_name).unwrap_or_default(), seek).peekable();
    let (mut items, mut shown, mut visited, mut next) = (Vec::new(), 0, 0, None);
    while let Some(name) = names.next() {
        let (kinds, records) = sheet.spots(&name);
        let rows: Vec<_> = kinds.iter().filter_map(|(key, spots)| sheet.row(key, spots, |_| true)).collect();
        (shown, visited) =
            (shown + usize::from(!rows.is_empty()), visited + records + 1 + rows.len() * sheet.unseen.len());
        items.extend(rows);
        if shown >= asked.limit || visited >= RECORDS_PER_PAGE {
            next = names.peek().map(|_| format!("{}:{}", name.0, name.1));
            break;
        }
    }
    Matrix { by: asked.by, columns: sheet.columns(), items, time: now, next, unseen: sheet.unseen }
}

impl<'a> Sheet<'a> {
    pub(crate) fn new(
        view: &'a View,
        selection: &'a Selection,
        asked: &'a Asked,
        policy: &'a FreshnessPolicy,
        now: Timestamp,
    ) -> Self {
        let unseen = selection.unseen_by_a_search(view, policy, now);
        Self { view, selection, asked, policy, now, seats: seats(view, selection, asked.by, &unseen), unseen }
    }

    fn wants(&self, standing: StateOrMissing) -> bool {
        self.asked.standings.is_empty() || self.asked.standings.contains(&standing)
    }

    /// A name that can pass the filters has one of these; nothing if any name can.
    fn facets(&self) -> Option<Vec<Facet>> {
        if let Some(image) = self.asked.image.as_ref().map(ImagePattern::parts) {
            // An image that is pinned by its digest may have no tag.
            return Some(vec![Facet::image(image.name(), image.tag.filter(|_| image.digest.is_none()))]);
        }
        if let Some(system) = self.selection.system() {
            return Some(vec![Facet::system(system)]);
        }
        // Any record turns unknown with its location.
        let by_clock = self.wants(StateOrMissing::Of(State::Unknown))
            && self.view.locations().any(|it| it.has_unproven_scope(self.policy.at(self.now)));
        let states = State::ALL.into_iter().filter(|state| self.wants(StateOrMissing::Of(*state)));
        (!self.asked.standings.is_empty() && !by_clock).then(|| states.map(Facet::state).collect())
    }

    pub(crate) fn columns(&self) -> Vec<MatrixColumn> {
        let mut columns: BTreeMap<(bool, &Text), (u32, u32)> = BTreeMap::new();
        for (_, seat) in &self.seats {
            for name in &seat.columns {
                let counts = columns.entry((name == NO_ENVIRONMENT, name)).or_default();
                *counts = (counts.0 + 1, counts.1 + u32::from(seat.doubtful));
            }
        }
        let column = |((_, name), (locations, unseen)): ((_, &Text), _)| MatrixColumn {
            name: name.to_string(),
            locations,
            unseen,
        };
        columns.into_iter().map(column).collect()
    }
}
