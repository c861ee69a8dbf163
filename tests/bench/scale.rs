//! The aggregator at one size: memory per record, CPU per update, reads, rest, and a restart.
//!
//! Memory per record includes the fixed cost of the links, which is most of it at 10,000 records.

use std::time::{Duration, Instant};

use crate::figures::Figures;
use crate::fleet::{Aggregator, Build, Size, Store, share_of_a_core, wait_until};
use crate::load::{Load, Order, Pace, Pattern, workload};
use crate::streams::Streams;
use crate::{latency, questions};

const UPDATES: usize = 200_000;
/// Four beats of each link.
const AT_REST: Duration = Duration::from_secs(60);
/// A stream of more records takes longer to read its snapshot than this benchmark is worth.
const MOST_FOLLOWED: usize = 100_000;

pub fn scope(store: Store, Size { records, locations }: Size) -> String {
    format!("{store:?}, {records} records in {locations} locations")
}

pub fn run(figures: &mut Figures, build: &Build, store: Store, size: Size) {
    figures.begin(&build.scope(&scope(store, size)));
    let mut aggregator = Aggregator::start(build, store, "");
    let endpoints = aggregator.enrol(size.locations);
    let empty = aggregator.resident();
    let started = Instant::now();
    let load = Load::start(endpoints, size);
    figures.note("first report", started.elapsed().as_secs_f64(), "s");
    figures.note("resident", aggregator.resident(), "MiB");
    figures.note("memory a record", (aggregator.resident() - empty) * 1_024.0 / size.records as f64, "KiB");

    // From here on the log of records is being cleared too, which is part of what an update costs.
    let locations = size.locations;
    let messages = (size.records / locations).div_ceil(40) * 4;
    load.carry_out(Order {
        pattern: Pattern::Rollouts,
        per_message: 10,
        locations,
        messages,
        pace: Pace::Acknowledged,
    });
    updates(figures, &aggregator, &load, size);
    figures.note("peak", aggregator.peak(), "MiB");
    figures.note("disk", aggregator.disk(), "MiB");
    questions::run(figures, &aggregator, &load, size);
    aggregator.vacuum();
    figures.note("at rest", share_of_a_core(AT_REST, || aggregator.cpu()), "% of a core");
    restart(figures, &mut aggregator, &load, size);
}

fn updates(figures: &mut Figures, aggregator: &Aggregator, load: &Load, size: Size) {
    let one_workload = Streams::reading(aggregator, vec![vec![("workload", workload::name(0))]]);
    for (what, pattern, per_message) in [
        ("rollouts", Pattern::Rollouts, 1),
        ("rollouts, ten to a message", Pattern::Rollouts, 10),
        ("new versions", Pattern::Versions, 1),
    ] {
        let locations = size.locations;
        let messages = (UPDATES / size.locations / per_message).max(4);
        let started = Instant::now();
        let before = load.counters.updates.get();
        let cpu_before = aggregator.cpu();
        load.carry_out(Order { pattern, per_message, locations, messages, pace: Pace::Acknowledged });
        let updates = (load.counters.updates.get() - before) as f64;
        let cpu = aggregator.cpu() - cpu_before;
        figures.note(what, updates / cpu.as_secs_f64(), "updates a CPU second");
        figures.note(&format!("{what}, rate"), updates / started.elapsed().as_secs_f64(), "updates a second");
    }
    one_workload.changes.reach(1);
    if size.records <= MOST_FOLLOWED {
        let everything = Streams::reading(aggregator, vec![Vec::new()]);
        let before = load.counters.updates.get();
        let cpu_before = aggregator.cpu();
        load.beside(Pattern::Rollouts, latency::RATE, || load.counters.updates.reach(before + UPDATES / 4));
        let updates = load.counters.updates.get() - before;
        everything.changes.reach(updates);
        let cpu = aggregator.cpu() - cpu_before;
        figures.note("rollouts, all streamed", updates as f64 / cpu.as_secs_f64(), "updates a CPU second");
    }
}

pub fn restart(figures: &mut Figures, aggregator: &mut Aggregator, load: &Load, size: Size) {
    let links = load.counters.links.get();
    let differences = load.counters.differences.get();
    assert!(links.is_multiple_of(size.locations), "a link was lost");
    let started = Instant::now();
    aggregator.restart();
    // It names no workload, since the churn renames them.
    let one_record = "/v1/deployments?location=location-0&limit=1";
    // Asking more often would take a core from it.
    let ask = || {
        std::thread::sleep(Duration::from_millis(50).max(started.elapsed() / 50));
        aggregator.get(one_record)
    };
    wait_until(|| !ask().is_empty());
    figures.note("first answer after kill -9", started.elapsed().as_secs_f64(), "s");
    wait_until(|| ask().contains("replicas"));
    figures.note("all records after kill -9", started.elapsed().as_secs_f64(), "s");
    assert_eq!(aggregator.records("location-"), Some(size.total()));
    figures.note("peak after kill -9", aggregator.peak(), "MiB");
    load.counters.links.reach(links + size.locations);
    figures.note("all collectors back", started.elapsed().as_secs_f64(), "s");
    figures.note("reports sent again", (load.counters.differences.get() - differences) as f64, "");
}
