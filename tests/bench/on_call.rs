//! `status` during an incident, and the fleet at a time before it.

use std::time::{Duration, Instant};

use adsum_model::State;
use adsum_model::api::{FleetStatus, StateOrMissing};
use adsum_tests::background::block_on;
use serde_json::value::RawValue;

use crate::figures::Figures;
use crate::fleet::{Aggregator, Build, Size, Store};
use crate::load::workload::FAILING_TAG;
use crate::load::{Order, Pace, Pattern};

pub const SCOPE: &str = "On call";
const ROUNDS: usize = 51;
const PAST_ROUNDS: usize = 11;

pub fn run(figures: &mut Figures, store: Store, size: Size) {
    figures.begin(SCOPE);
    let aggregator = Aggregator::start(&Build::current(), store, "");
    let load = aggregator.fill(size);
    let order = |pattern, percent: usize, messages| {
        let per_message = (size.records / size.locations * percent).div_ceil(100);
        load.carry_out(Order { pattern, per_message, locations: size.locations, messages, pace: Pace::Acknowledged });
    };
    let usual = time_status(figures, &aggregator, "status, on a usual day");

    // One workload in a hundred fails everywhere, and as many records are part of the way through a rollout.
    order(Pattern::Failures(0), 1, 1);
    order(Pattern::Versions, 1, 1);
    let incident = time_status(figures, &aggregator, "status");
    assert!((failed(&incident) - failed(&usual)) * 200 > size.records);
    time_past(figures, &aggregator, "2% changed since", &usual);

    // Each rollout writes two entries of the history.
    order(Pattern::Rollouts, 1, 18 * 4);
    time_past(figures, &aggregator, "20% changed since", &usual);
    figures.note("peak", aggregator.peak(), "MiB");
}

fn failed(status: &FleetStatus) -> usize {
    status.overview.states[&StateOrMissing::Of(State::Failed)] as usize
}

fn time_status(figures: &mut Figures, aggregator: &Aggregator, what: &str) -> FleetStatus {
    let admin = aggregator.admin();
    let (times, mut answers): (_, Vec<FleetStatus>) = block_on(async {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let asked = Instant::now();
            let answer = admin.get("/v1/status", &()).await.unwrap();
            rounds.push((asked.elapsed(), answer));
        }
        rounds.into_iter().unzip()
    });
    figures.note_times(what, times);
    answers.pop().unwrap()
}

/// Each question is of another millisecond, so that none is answered from the last one's view.
fn time_past(figures: &mut Figures, aggregator: &Aggregator, what: &str, then: &FleetStatus) {
    let admin = aggregator.admin();
    let mut instants = (0..).map(|number| (then.time - Duration::from_millis(number)).to_string());
    for route in ["status", "matrix"] {
        let ask = |at: String| {
            let asked = Instant::now();
            let answer: Box<RawValue> = block_on(admin.get(&format!("/v1/{route}"), &[("at", at)])).unwrap();
            let time = asked.elapsed();
            let expected = if route == "status" { format!("\"failed\":{}", failed(then)) } else { "ready".to_owned() };
            assert!(answer.get().contains(&expected) && !answer.get().contains(FAILING_TAG), "{answer}");
            time
        };
        let times = instants.by_ref().take(PAST_ROUNDS).map(ask).collect();
        figures.note_times(&format!("{route} --at, {what}"), times);
    }
}
