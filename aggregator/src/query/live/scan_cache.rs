//! One pass over every record that a console asks about. Consoles that ask alike share it.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use adsum_model::access::Grant;
use adsum_model::api::{Axis, Filter, MatrixColumn, Overview, StateOrMissing};
use adsum_model::names::WorkloadKey;
use adsum_model::time::Timestamp;

use super::overview::Tally;
use super::search::Search;
use crate::query::matrix::{Asked, Sheet};
use crate::selection::Selection;
use crate::state::{NamespacedName, SharedView, View};

/// The writer waits while the view is read, so a pass lets go of it after this many records.
const RECORDS_PER_LOCK: usize = 10_000;
/// A survey is used for this many times as long as it took, which bounds its share of a shared.
const REST_FACTOR: u32 = 10;
/// The same while nothing has been committed, when only the clock can have changed the answer.
const IDLE_REST_FACTOR: u32 = 100;
const MAX_AGE: Duration = Duration::from_secs(5);
const MAX_KEPT: usize = 64;

#[derive(Clone, PartialEq)]
pub(super) struct Question {
    pub(super) grant: Grant,
    pub(super) filter: Filter,
    pub(super) search: Search,
    /// All if empty.
    pub(super) standings: Vec<StateOrMissing>,
    pub(super) by: Axis,
    pub(super) drift: bool,
}

pub(super) struct Survey {
    pub(super) overview: Overview,
    pub(super) rows: Vec<WorkloadKey>,
    pub(super) columns: Vec<MatrixColumn>,
}

struct Kept {
    question: Question,
    survey: Survey,
    /// The number of the last change before it.
    position: u64,
    began: Timestamp,
    stopwatch: Instant,
    cost: Duration,
}

impl Kept {
    /// The clock may jump, as after a sleep, or stand still. Either way a survey grows old.
    fn is_good(&self, position: u64, now: Timestamp) -> bool {
        let factor = if position == self.position { IDLE_REST_FACTOR } else { REST_FACTOR };
        now.since(self.began).max(self.stopwatch.elapsed()) < MAX_AGE.min(self.cost * factor)
    }
}

/// The latest surveys, oldest first.
#[derive(Default)]
pub(crate) struct Surveys(Vec<Kept>);

impl Surveys {
    pub(super) fn answer(&mut self, shared: &SharedView, selection: &Selection, question: &Question) -> &Survey {
        let (position, began) = (shared.read().feed.latest(), shared.now());
        self.0.retain(|kept| kept.is_good(position, began));
        let found = self.0.iter().position(|kept| kept.question == *question).unwrap_or_else(|| {
            let stopwatch = Instant::now();
            let survey = survey(shared, selection, question);
            self.0.drain(..self.0.len().saturating_sub(MAX_KEPT - 1));
            let cost = stopwatch.elapsed();
            self.0.push(Kept { question: question.clone(), survey, position, began, stopwatch, cost });
            self.0.len() - 1
        });
        &self.0[found].survey
    }
}

fn survey(shared: &SharedView, selection: &Selection, question: &Question) -> Survey {
    let mut pass = Pass { question, tally: Tally::default(), rows: Vec::new(), columns: HashSet::new() };
    let (asked, mut from) = (Asked::everything(question.by), NamespacedName::default());
    loop {
        let (view, now) = (shared.read(), shared.now());
        let sheet = Sheet::new(&view, selection, &asked, &shared.policy, now);
        match pass.advance(&view, selection, &sheet, from) {
            Some(next) => from = next,
            None => {
                let columns = pass.columns(sheet.columns());
                let overview = pass.tally.finish(&view, selection, &shared.policy, now);
                return Survey { overview, rows: pass.rows, columns };
            }
        }
    }
}

struct Pass<'a> {
    question: &'a Question,
    tally: Tally,
    rows: Vec<WorkloadKey>,
    /// Only while narrowing: the columns with a record that fits.
    columns: HashSet<adsum_model::Text>,
}

impl Pass<'_> {
    fn narrows(&self) -> bool {
        !self.question.search.is_empty() || !self.question.standings.is_empty()
    }

    /// Returns the name to go on from, if it has not come to the end.
    fn advance(
        &mut self,
        view: &View,
        selection: &Selection,
        sheet: &Sheet<'_>,
        from: NamespacedName,
    ) -> Option<NamespacedName> {
        let Question { search, standings, drift, .. } = self.question;
        let mut visited = 0;
        for name in selection.names(from, |from| view.first_known(from)) {
            if visited >= RECORDS_PER_LOCK {
                return Some(name);
            }
            let (kinds, records) = sheet.spots(&name);
            visited += records + 1;
            for (key, spots) in kinds {
                let mut found = search.among(&key, &spots);
                self.tally.add(&key, &found);
                found.retain(|spot| standings.is_empty() || standings.contains(&spot.standing));
                if found.is_empty() || (*drift && sheet.drift_in(&spots, &found).is_empty()) {
                    continue;
                }
                self.rows.push(key);
                if self.narrows() {
                    self.columns.extend(found.iter().flat_map(|spot| spot.columns()).cloned());
                }
            }
        }
        None
    }

    fn columns(&self, all: Vec<MatrixColumn>) -> Vec<MatrixColumn> {
        let (mut fitting, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| !self.narrows() || self.columns.contains(it.name.as_str()));
        fitting.extend(others.into_iter().filter(|it| it.unseen > 0));
        fitting
    }
}
