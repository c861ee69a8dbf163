//! Whether memory and disk level off while a fleet keeps rolling out, deleting and creating workloads.

use std::time::{Duration, Instant};

use crate::figures::Figures;
use crate::fleet::{Aggregator, Build, Size, Store};
use crate::latency::RATE;
use crate::load::Pattern;
use crate::scale::restart;

pub const SCOPE: &str = "Churn";
const SAMPLES: u32 = 120;

pub fn run(figures: &mut Figures, store: Store, size: Size, lasting: Duration) {
    figures.begin(SCOPE);
    let mut aggregator = Aggregator::start(&Build::current(), store, "");
    let load = aggregator.fill(size);
    // What was loaded from the store must make room for what replaces it.
    aggregator.restart();
    load.counters.links.reach(2 * size.locations);
    let started = Instant::now();
    let sample = |number| {
        std::thread::sleep((lasting * number / SAMPLES).saturating_sub(started.elapsed()));
        [aggregator.resident(), aggregator.disk()]
    };
    let before = load.counters.updates.get();
    let cpu_before = aggregator.cpu();
    let (samples, rate) = load.beside(Pattern::Churn, RATE, || Vec::from_iter((0..=SAMPLES).map(sample)));
    figures.note("rate", rate, "updates a second");
    let updates = load.counters.updates.get() - before;
    let cpu = aggregator.cpu() - cpu_before;
    figures.note("CPU", updates as f64 / cpu.as_secs_f64(), "updates a CPU second");
    for (column, what) in ["memory", "disk"].into_iter().enumerate() {
        let highest = |part: &[[f64; 2]]| part.iter().map(|sizes| sizes[column]).fold(0.0, f64::max);
        let before = highest(&samples[..samples.len() * 3 / 4]);
        let peak = highest(&samples);
        figures.note(what, peak, "MiB");
        figures.note(&format!("{what}, growth in the last quarter"), 100.0 * (peak / before - 1.0), "%");
    }
    restart(figures, &mut aggregator, &load, size);
}
