//! Benchmarks of the release binary, over its real protocols. docs/performance.md has the method and the figures.

mod alerts;
mod causes;
mod collector;
mod console;
mod exec;
mod fleet;
mod questions;
mod timed;

use clap::Parser;

#[derive(Parser)]
enum Benchmark {
    /// An aggregator under scripted collectors, with tokens and the durable store
    Fleet {
        #[arg(long, default_value_t = 100_000)]
        records: usize,
        #[arg(long, default_value_t = 1_000)]
        locations: usize,
        /// On PostgreSQL; needs what `tests/postgres install` installs
        #[arg(long)]
        postgres: bool,
    },
    /// The cost of judging alerts for such a fleet
    Alerts {
        #[arg(long, default_value_t = 100_000)]
        records: usize,
        #[arg(long, default_value_t = 1_000)]
        locations: usize,
    },
    /// The console in Chromium, while such a fleet changes; needs what `tests/console install` installs
    Console {
        #[arg(long, default_value_t = 100_000)]
        records: usize,
        #[arg(long, default_value_t = 100)]
        locations: usize,
        /// Changes a second
        #[arg(long, default_value_t = 1_000)]
        rate: usize,
    },
    /// A collector against a real API server; needs what `tests/cluster install` installs
    Collector {
        #[arg(long, default_value_t = 20_000)]
        pods: usize,
    },
    /// How soon a cause is shown once its evidence is in a real API server; needs the same
    Causes {
        #[arg(long, default_value_t = 20)]
        rounds: usize,
    },
    /// Copies through `adsum exec` beside `kubectl exec`, on a real pod; needs the same
    Exec {
        #[arg(long, default_value_t = 200)]
        megabytes: usize,
        #[arg(long, default_value_t = 7)]
        rounds: usize,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    match Benchmark::parse() {
        Benchmark::Fleet { records, locations, postgres } => fleet::run(locations, records / locations, postgres).await,
        Benchmark::Alerts { records, locations } => alerts::run(locations, records / locations).await,
        Benchmark::Console { records, locations, rate } => console::run(locations, records / locations, rate).await,
        Benchmark::Collector { pods } => collector::run(pods),
        Benchmark::Causes { rounds } => causes::run(rounds),
        Benchmark::Exec { megabytes, rounds } => exec::run(megabytes, rounds),
    }
}

fn figure(what: &str, value: String) {
    println!("{what:<57} {value}");
}
