//! What judging alerts costs an aggregator whose records do not change.

use std::time::{Duration, Instant};

use adsum_tests::background::block_on;
use serde_json::Value;

use crate::figures::Figures;
use crate::fleet::{Aggregator, Build, Size, Store, share_of_a_core};
use crate::load::{Order, Pace, Pattern};

const WATCHED_FOR: Duration = Duration::from_secs(30);
const FAILING_WORKLOADS: usize = 10;

pub fn run(figures: &mut Figures, size: Size) {
    figures.begin("Alerts");
    let aggregator = Aggregator::start(&Build::current(), Store::Sqlite, "--alert-on failed,down");
    let load = aggregator.fill(size);
    figures.note("a usual day", share_of_a_core(WATCHED_FOR, || aggregator.cpu()), "% of a core");

    let pattern = Pattern::Failures(0);
    let locations = size.locations;
    load.carry_out(Order { pattern, per_message: FAILING_WORKLOADS, locations, messages: 1, pace: Pace::Acknowledged });
    let what = format!("{} more records failed", load.counters.updates.get());
    figures.note(&what, share_of_a_core(WATCHED_FOR, || aggregator.cpu()), "% of a core");

    let admin = aggregator.admin();
    let asked = Instant::now();
    let list: Value = block_on(admin.get("/v1/alerts", &())).unwrap();
    figures.note("listing the alerts then", asked.elapsed().as_secs_f64() * 1_000.0, "ms");
    assert!(!list["held"].as_array().unwrap().is_empty());
}
