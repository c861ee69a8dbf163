//! Every benchmark that has a goal, with the baselines, in one run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crate::figures::{Figures, print, rounded};
use crate::fleet::{Build, Size, Store};
use crate::{churn, collector, events, hub, inspect, latency, on_call, scale};

const MANY_LOCATIONS: usize = 10_000;

enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

/// The first of `builds` is the present one.
pub fn run(figures: &mut Figures, builds: &[Build], size: Size, pods: usize, churning: Duration) {
    // A part that fails has said why, and must not cost the hours of the others.
    let mut failures = 0;
    let mut part = |run: &dyn Fn(&mut Figures)| {
        failures += usize::from(catch_unwind(AssertUnwindSafe(|| run(figures))).is_err());
    };
    let present = &builds[0];
    part(&hub::run);
    for store in [Store::Sqlite, Store::Postgres] {
        builds.iter().for_each(|build| part(&|it| scale::run(it, build, store, size)));
    }
    part(&|it| scale::run(it, present, Store::Sqlite, Size { locations: MANY_LOCATIONS, ..size }));
    builds.iter().for_each(|build| part(&|it| latency::run(it, build, size)));
    part(&|it| collector::run(it, builds, pods));
    part(&|it| collector::run_largest(it, builds));
    part(&|it| events::run(it, builds));
    builds.iter().for_each(|build| part(&|it| inspect::run(it, build)));
    part(&|it| churn::run(it, Store::Sqlite, size, churning));
    part(&|it| on_call::run(it, Store::Sqlite, size));
    assert_eq!(failures, 0, "some parts failed, so the goals cannot be judged");

    figures.begin("Goals");
    for (what, value, bound) in goals(figures, size, pods) {
        let (is_met, side, limit) = match bound {
            Bound::AtLeast(least) => (value >= least, "least", least),
            Bound::AtMost(most) => (value <= most, "most", most),
        };
        let outcome = if is_met { "met" } else { "MISSED" };
        print(what, format!("{:>8}  {outcome:<6}  at {side} {limit}", rounded(value)));
    }
}

fn goals(figures: &Figures, size: Size, pods: usize) -> Vec<(&'static str, f64, Bound)> {
    use Bound::{AtLeast, AtMost};
    let [sqlite, postgres] = [Store::Sqlite, Store::Postgres].map(|store| scale::scope(store, size));
    let collector = collector::scope(pods);
    let of = |scope| move |what: &str| figures.get(scope, what);
    let [sqlite, postgres, collector] = [&*sqlite, &postgres, &collector].map(of);
    let [hub, latency, events, inspect, churn, on_call] =
        [hub::SCOPE, latency::SCOPE, events::SCOPE, inspect::SCOPE, churn::SCOPE, on_call::SCOPE].map(of);
    let worse = |what: &str| sqlite(what).max(churn(what));
    let lag = |when: &str, rank: &str| {
        latency(&format!("{when}, adsum, {rank}")) / latency(&format!("{when}, kubectl, {rank}"))
    };
    let [few, many] = events::BACKENDS.map(|it| events(&format!("an Ingress with {it} backends")));
    let [short, long] = inspect::WATCHED.map(|it| inspect(&format!("watch log of {it} pods, time")));
    vec![
        ("Updates a CPU second, times the hub's", sqlite("rollouts") / hub("rollouts"), AtLeast(100.0)),
        ("The same, on PostgreSQL", postgres("rollouts") / hub("rollouts"), AtLeast(50.0)),
        ("Peak memory, MiB", sqlite("peak").max(churn("memory")), AtMost(1_024.0)),
        ("First answer after a restart, s", worse("first answer after kill -9"), AtMost(1.0)),
        ("All records after a restart, s", worse("all records after kill -9"), AtMost(5.0)),
        ("All collectors back, s", worse("all collectors back"), AtMost(60.0)),
        ("Reports that they send again", worse("reports sent again"), AtMost(0.0)),
        ("Aggregator at rest, % of a core", sqlite("at rest"), AtMost(2.0)),
        ("The same, with PostgreSQL", postgres("at rest"), AtMost(2.0)),
        ("PostgreSQL's disk, times SQLite's", postgres("disk") / sqlite("disk"), AtMost(2.0)),
        ("Write to line, times kubectl's median", lag("at rest", "median"), AtMost(2.0)),
        ("Beside 1,000 streams, times kubectl's p99", lag("beside streams", "p99"), AtMost(2.0)),
        ("Updates a second beside those streams", latency("beside streams, rate"), AtLeast(4_950.0)),
        ("One workload over 100 locations, ms", sqlite("records of a workload, in one ring, median"), AtMost(10.0)),
        ("A page of the matrix, ms", sqlite("matrix, a page, median"), AtMost(100.0)),
        ("status, ms", on_call("status, median"), AtMost(100.0)),
        ("status --at, with 2% changed since, ms", on_call("status --at, 2% changed since, median"), AtMost(1_000.0)),
        ("Collector's peak memory, MiB", collector("peak after listing again"), AtMost(64.0)),
        (
            "The same, with the most pods",
            figures.get(&collector::scope(collector::MOST_PODS), "peak after listing again"),
            AtMost(400.0),
        ),
        ("Collector at rest, % of a core", collector("at rest"), AtMost(1.0)),
        ("A link at rest, bytes a minute", collector("on the wire at rest"), AtMost(1_024.0)),
        ("100 pod events a second, % of a core", events("CPU"), AtMost(5.0)),
        ("An Ingress with ten times the backends, times the CPU", many / few, AtMost(12.0)),
        ("inspect on a dump, MiB", inspect("dump, peak"), AtMost(300.0)),
        ("inspect on ten times the watch log, times the time", long / short, AtMost(12.0)),
        ("Memory's growth late in the churn, %", churn("memory, growth in the last quarter"), AtMost(1.0)),
        ("The same, of the disk", churn("disk, growth in the last quarter"), AtMost(1.0)),
    ]
}
