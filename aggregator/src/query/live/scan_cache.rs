//! Recent scans of the fleet, which consoles that ask the same question share.

use std::time::{Duration, Instant};

use adsum_model::api::Filter;
use adsum_model::{Access, Timestamp};

use crate::query::matrix::MatrixFilter;
use crate::query::scan::{FleetScan, scan};
use crate::selection::Selection;
use crate::state::SharedView;

/// A scan is reused for this many times as long as it took, which bounds its share of a CPU core.
const REUSE_FACTOR: u32 = 10;
/// The same while nothing has been committed, when only the clock can have changed the answer.
const IDLE_REUSE_FACTOR: u32 = 100;
const MAX_AGE: Duration = Duration::from_secs(5);
const MAX_SCANS: usize = 64;

struct CachedScan {
    /// With the time, if that is a past one.
    key: (Access, Filter, MatrixFilter, Option<Timestamp>),
    scan: FleetScan,
    /// The number of the last change before it.
    position: u64,
    began: Timestamp,
    stopwatch: Instant,
    cost: Duration,
}

impl CachedScan {
    /// The aggregator's clock may jump, as after a sleep, or stand still. A scan must grow old in both cases.
    fn is_recent(&self, position: u64, now: Timestamp) -> bool {
        let factor = if position == self.position { IDLE_REUSE_FACTOR } else { REUSE_FACTOR };
        now.since(self.began).max(self.stopwatch.elapsed()) < MAX_AGE.min(self.cost * factor)
    }
}

/// The oldest scan is first.
#[derive(Default)]
pub(crate) struct ScanCache(Vec<CachedScan>);

impl ScanCache {
    /// `selection` must have been made from `filter`.
    pub(super) fn get_or_scan(
        &mut self,
        shared: &SharedView,
        selection: &Selection,
        filter: &Filter,
        matrix_filter: &MatrixFilter,
    ) -> &FleetScan {
        let position = shared.read().feed.latest();
        let began = shared.now();
        let key = (selection.access().clone(), filter.clone(), matrix_filter.clone(), shared.is_past.then_some(began));
        // Only a scan of the same time can be compared with this view's clock and changes.
        self.0.retain(|cached| {
            if cached.key.3 == key.3 { cached.is_recent(position, began) } else { cached.stopwatch.elapsed() < MAX_AGE }
        });
        let found = self.0.iter().position(|cached| cached.key == key).unwrap_or_else(|| {
            let stopwatch = Instant::now();
            let scan = scan(shared, selection, matrix_filter);
            self.0.drain(..self.0.len().saturating_sub(MAX_SCANS - 1));
            self.0.push(CachedScan { key, scan, position, began, stopwatch, cost: stopwatch.elapsed() });
            self.0.len() - 1
        });
        &self.0[found].scan
    }
}
