//! Every benchmark that has a goal, with the baselines, in one run.

use std::path::Path;
use std::time::Duration;

use crate::figures::{Figures, print, rounded};
use crate::fleet::{Size, Store};
use crate::{churn, collector, hub, latency, on_call, plot, scale};

enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

pub fn run(figures: &mut Figures, largest: Size, pods: usize, churning: Duration, picture: &Path) {
    let sizes = [100, 10, 1].map(|part| largest.records / part);
    hub::run(figures);
    for store in [Store::Sqlite, Store::Postgres] {
        sizes.into_iter().for_each(|records| scale::run(figures, store, Size { records, ..largest }));
    }
    latency::run(figures, largest);
    collector::run(figures, pods);
    churn::run(figures, Store::Sqlite, largest, churning);
    on_call::run(figures, Store::Sqlite, largest);

    plot::draw(figures, &sizes, picture).unwrap();
    figures.begin("Goals");
    for (what, value, bound) in goals(figures, sizes) {
        let (is_met, side, limit) = match bound {
            Bound::AtLeast(least) => (value >= least, "least", least),
            Bound::AtMost(most) => (value <= most, "most", most),
        };
        let outcome = if is_met { "met" } else { "MISSED" };
        print(what, format!("{:>8}  {outcome:<6}  at {side} {limit}", rounded(value)));
    }
}

fn goals(figures: &Figures, [_, middle, largest]: [usize; 3]) -> Vec<(&'static str, f64, Bound)> {
    use Bound::{AtLeast, AtMost};
    let [middle, largest] = [middle, largest].map(|records| scale::scope(Store::Sqlite, records));
    let [hub, middle, fleet, latency, collector, churn, on_call] =
        [hub::SCOPE, &middle, &largest, latency::SCOPE, collector::SCOPE, churn::SCOPE, on_call::SCOPE]
            .map(|scope| move |what: &str| figures.get(scope, what));
    let worse = |what: &str| fleet(what).max(churn(what));
    let at_rest = latency("at rest, adsum, median") / latency("at rest, kubectl, median");
    vec![
        ("Updates a CPU second, times the hub's", fleet("rollouts") / hub("rollouts"), AtLeast(100.0)),
        ("The same, ten to a message", fleet("rollouts, ten to a message") / hub("rollouts"), AtLeast(100.0)),
        ("CPU an update, times that in a tenth of the fleet", middle("rollouts") / fleet("rollouts"), AtMost(1.25)),
        ("Memory a record, times the hub's", fleet("memory a record") / hub("memory a record"), AtMost(0.1)),
        ("Peak memory, MiB", fleet("peak").max(churn("memory")), AtMost(2_560.0)),
        ("Write to line, times kubectl's median", at_rest, AtMost(2.0)),
        ("Write to line beside updates, p99 in ms", latency("beside updates, adsum, p99"), AtMost(100.0)),
        ("The same beside 1,000 streams", latency("beside streams, adsum, p99"), AtMost(100.0)),
        ("Updates a second beside those streams", latency("beside streams, rate"), AtLeast(4_950.0)),
        ("Collector's peak memory, MiB", collector("peak after listing again"), AtMost(64.0)),
        ("Collector at rest, % of a core", collector("at rest"), AtMost(1.0)),
        (
            "Its first report, times kubectl's list",
            collector("first report") / collector("kubectl's list"),
            AtMost(3.0),
        ),
        ("One workload over 100 locations, ms", fleet("records of a workload, in one ring, median"), AtMost(10.0)),
        ("A page of the matrix, ms", fleet("matrix, a page, median"), AtMost(100.0)),
        ("status, ms", on_call("status, median"), AtMost(100.0)),
        ("status --at, with 2% changed since, ms", on_call("status --at, 2% changed since, median"), AtMost(1_000.0)),
        ("The same, with 20%", on_call("status --at, 20% changed since, median"), AtMost(1_000.0)),
        ("Serving after a restart, s", worse("serving after kill -9"), AtMost(10.0)),
        ("All collectors back, s", worse("all collectors back"), AtMost(60.0)),
        ("Reports that they send again", worse("reports sent again"), AtMost(0.0)),
        ("Aggregator at rest, % of a core", fleet("at rest"), AtMost(2.0)),
        ("A link at rest, bytes a minute", collector("on the wire at rest"), AtMost(1_024.0)),
        (
            "Memory's growth in the last quarter of the churn, %",
            churn("memory, growth in the last quarter"),
            AtMost(1.0),
        ),
        ("The same, of the disk", churn("disk, growth in the last quarter"), AtMost(1.0)),
    ]
}
