//! Benchmarks of the release binary, over its real protocols. docs/performance.md has the method and the figures.

mod alerts;
mod api_server;
mod causes;
mod churn;
mod collector;
mod console;
mod etcd;
mod events;
mod exec;
mod figures;
mod fleet;
mod goals;
mod hosts;
mod hub;
mod inspect;
mod latency;
mod load;
mod objects;
mod on_call;
mod questions;
mod runners;
mod runs;
mod scale;
mod shape;
mod stand_in;
mod streams;
mod timed;

use std::path::PathBuf;
use std::time::Duration;

use adsum_model::parse_duration;
use clap::{Parser, Subcommand};

use self::figures::Figures;
use self::fleet::{Build, Size, Store};

/// The load shares the cores with what it measures, and the C library's allocator took a tenth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What they need is installed by `tests/cluster install`, `tests/postgres install` and `tests/console install`.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// In the simulated fleet
    #[arg(long, global = true, default_value_t = 1_000_000)]
    records: usize,
    /// In the simulated fleet
    #[arg(long, global = true, default_value_t = 1_000)]
    locations: usize,
    /// In the collector's cluster
    #[arg(long, global = true, default_value_t = 20_000)]
    pods: usize,
    /// How long the churn lasts
    #[arg(long, global = true, default_value = "20m", value_parser = parse_duration)]
    churn: Duration,
    /// A release's binary, to measure beside this one
    #[arg(long, global = true, value_name = "FILE")]
    released: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Benchmark {
    /// The next nine in one run, `scale` on both stores, and whether each goal is met
    Goals,
    /// The baseline: records as custom resources in kube-apiserver and etcd
    Hub,
    /// An aggregator's CPU, memory, reads and restart
    Scale {
        #[arg(long, default_value = "sqlite")]
        store: Store,
    },
    /// From a pod's status write to a line of `--watch`, beside kubectl
    Latency,
    /// A collector against a real API server
    Collector,
    /// A collector's memory at the most pods that Kubernetes supports
    LargestCluster,
    /// A collector's CPU for changes to a large workload, and to an Ingress with many backends
    Events,
    /// `adsum inspect` on large files
    Inspect,
    /// Memory and disk over time
    Churn {
        #[arg(long, default_value = "sqlite")]
        store: Store,
    },
    /// `status` during an incident, and the fleet at a past time
    OnCall {
        #[arg(long, default_value = "sqlite")]
        store: Store,
    },
    /// Records, history and memory, while Jobs and pods with generated names come and go
    Runs {
        #[arg(long, default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(1_000..))]
        runs: u32,
        /// Runs an hour, if the API server can take so many. The records need two minutes of runs to level off
        #[arg(long, default_value_t = 200_000, value_parser = clap::value_parser!(u32).range(1..))]
        rate: u32,
    },
    /// A collector that checks many hosts
    Hosts {
        #[arg(long, default_value_t = 2_000)]
        hosts: usize,
    },
    /// The cost of judging alerts
    Alerts,
    /// The console in Chromium, while the fleet changes
    Console {
        /// Changes a second
        #[arg(long, default_value_t = 1_000)]
        rate: usize,
    },
    /// How soon a cause is shown once its evidence is in a real API server
    Causes {
        #[arg(long, default_value_t = 20)]
        rounds: usize,
    },
    /// Copies through `adsum exec` beside `kubectl exec`, on a real pod
    Exec {
        #[arg(long, default_value_t = 200)]
        megabytes: usize,
        #[arg(long, default_value_t = 7)]
        rounds: usize,
    },
}

fn main() {
    let Arguments { benchmark, records, locations, pods, churn, released } = Arguments::parse();
    let figures = &mut Figures::default();
    let size = Size { records, locations };
    let released = released.map(|path| Build { binary: path.canonicalize().unwrap(), is_released: true });
    let builds = &Vec::from_iter([Build::current()].into_iter().chain(released));
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    match benchmark {
        Benchmark::Goals => goals::run(figures, builds, size, pods, churn),
        Benchmark::Hub => hub::run(figures),
        Benchmark::Scale { store } => builds.iter().for_each(|build| scale::run(figures, build, store, size)),
        Benchmark::Latency => builds.iter().for_each(|build| latency::run(figures, build, size)),
        Benchmark::Collector => collector::run(figures, builds, pods),
        Benchmark::LargestCluster => collector::run_largest(figures, builds),
        Benchmark::Events => events::run(figures, builds),
        Benchmark::Inspect => builds.iter().for_each(|build| inspect::run(figures, build)),
        Benchmark::Churn { store } => churn::run(figures, store, size, churn),
        Benchmark::OnCall { store } => on_call::run(figures, store, size),
        Benchmark::Runs { runs, rate } => runs::run(figures, runs as usize, rate),
        Benchmark::Hosts { hosts } => hosts::run(figures, hosts),
        Benchmark::Alerts => alerts::run(figures, size),
        Benchmark::Console { rate } => console::run(size, rate),
        Benchmark::Causes { rounds } => causes::run(rounds),
        Benchmark::Exec { megabytes, rounds } => exec::run(megabytes, rounds),
    }
}
