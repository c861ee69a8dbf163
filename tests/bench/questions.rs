//! The fleet's questions, put to a loaded aggregator.

use std::time::Instant;

use adsum_tests::background::block_on;
use serde_json::json;
use serde_json::value::RawValue;

use crate::figures::Figures;
use crate::fleet::{Aggregator, Size};
use crate::load::workload::{self, FAILING_TAG};
use crate::load::{Load, Order, Pace, Pattern};

const ROUNDS: usize = 51;

pub fn run(figures: &mut Figures, aggregator: &Aggregator, load: &Load, size: Size) {
    // The image that a filter looks for is in one location, and in a workload that sorts late.
    let rare = (0..size.everywhere()).max_by_key(|number| workload::name(*number)).unwrap();
    load.carry_out(Order {
        pattern: Pattern::Failures(rare),
        per_message: 1,
        locations: 1,
        messages: 1,
        pace: Pace::Acknowledged,
    });
    let image = format!("{}:{FAILING_TAG}", workload::name(rare));

    let own = ("workload", "");
    let ring = ("env", "ring-3");
    // Without it, the gate asks collectors how long new replicas have been up, and the simulated ones do not answer.
    let hold = ("hold", "0s");
    let questions = [
        ("records of a workload, in one ring", "deployments", &[own, ring][..], "replicas"),
        ("why, in one ring", "why", &[own, ring], "summary"),
        ("history, in one ring", "history", &[own, ring], "release"),
        ("gate, in one ring", "gate", &[own, ("version", "none"), hold, ring], "AwaitingTarget"),
        ("matrix of a workload, in one ring", "matrix", &[own, ring], "cells"),
        ("why", "why", &[own], "summary"),
        ("history", "history", &[own], "release"),
        ("gate", "gate", &[own, ("version", "none"), hold], "AwaitingTarget"),
        ("matrix of a workload", "matrix", &[own], "cells"),
        ("matrix, a page", "matrix", &[], "cells"),
        ("matrix, a page by ring", "matrix", &[("by", "environment")], "ring-9"),
        ("matrix, a page of one ring", "matrix", &[ring], "cells"),
        ("matrix, by a rare image", "matrix", &[("image", &image)], FAILING_TAG),
        ("matrix, by state", "matrix", &[("state", "failed")], "failed"),
    ];
    block_on(async {
        let admin = aggregator.admin();
        for ring in 0..10 {
            let selector = json!({"selector": format!("ring={ring}")});
            let _: Box<RawValue> = admin.put(&format!("/v1/environments/ring-{ring}"), &selector).await.unwrap();
        }
        for (what, route, query, expected) in questions {
            let mut times = Vec::new();
            for round in 0..ROUNDS {
                let name = workload::name(round * 7 % size.everywhere());
                let query = Vec::from_iter(query.iter().map(|&it| if it == own { (it.0, name.as_str()) } else { it }));
                let asked = Instant::now();
                let answer: Box<RawValue> = admin.get(&format!("/v1/{route}"), &query).await.unwrap();
                times.push(asked.elapsed());
                assert!(answer.get().contains(expected), "{what}: {answer}");
            }
            figures.note_times(what, times);
        }
    });
}
