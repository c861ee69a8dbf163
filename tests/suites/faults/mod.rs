//! Seeded faults under a steady stream of changes, to make adsum show what is not true. docs/testing.md says how to run more.
//!
//! The seed fixes the faults, their order and their lengths. What each happens to interrupt differs from run to run.

mod churn;
mod depot;
mod full_disk;
mod gate;
mod invariants;
mod kinds;
mod many_collectors;
mod testbed;
mod trouble;
mod write_log;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use adsum_tests::postgres::{Postgres, is_under_test};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use self::invariants::Invariants;
use self::kinds::Fault;
use self::testbed::{SILENT_AFTER_SECONDS, Testbed};
use self::trouble::Trouble;
use self::write_log::now;

const MOST_AT_ONCE: usize = 5;
/// In between, a round of faults may meet what the last has left.
const SETTLE_EVERY: usize = 3;
/// Trouble begins every so many rounds, and lasts for three quarters of them.
const TROUBLE_EVERY: usize = 4 * SETTLE_EVERY;
/// Every so many rounds last until records have gone silent.
const LONG_EVERY: usize = 5;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// Rounds of faults that happen together. Every kind comes up once before any does again.
fn schedule(kinds: &[Fault], count: usize, random: &mut StdRng) -> Vec<Vec<Fault>> {
    let shuffled = std::iter::repeat_with(|| {
        let mut deck = kinds.to_vec();
        deck.shuffle(random);
        deck
    });
    let mut deck: VecDeque<_> = shuffled.flatten().take(count).collect();
    let mut rounds = Vec::new();
    while !deck.is_empty() {
        let mut round: Vec<Fault> = Vec::new();
        let size = random.random_range(2..=MOST_AT_ONCE);
        while let Some(next) =
            deck.iter().position(|it| round.len() < size && !round.iter().any(|other| it.excludes(*other)))
        {
            round.extend(deck.remove(next));
        }
        rounds.push(round);
    }
    rounds
}

/// This is the length of a fault, and not a wait for its outcome.
fn let_pass(millis: Range<u64>, random: &mut StdRng) {
    std::thread::sleep(Duration::from_millis(random.random_range(millis)));
}

fn play(round: &[Fault], is_long: bool, testbed: &mut Testbed, random: &mut StdRng) {
    let mut heals = Vec::new();
    for fault in round {
        let_pass(0..700, random);
        eprintln!("{} {fault:?}", now());
        heals.push((fault, fault.inject(testbed, random)));
    }
    let silent = SILENT_AFTER_SECONDS * 1_000;
    let_pass(if is_long { silent..silent + 6_000 } else { 0..3_000 }, random);
    heals.shuffle(random);
    // The thousand collectors cannot all connect before everything else is healed.
    heals.sort_by_key(|(fault, _)| **fault == Fault::ReconnectStorm);
    for (fault, heal) in heals {
        let_pass(0..300, random);
        eprintln!("{} healing {fault:?}", now());
        heal(testbed);
    }
    testbed.service.await_aggregators();
}

#[test]
fn no_fault_makes_it_lose_a_change_or_show_as_live_what_is_not_proved() {
    let began = Instant::now();
    let kinds = Fault::all(is_under_test());
    let seed = setting("ADSUM_SEED").unwrap_or(1);
    let count = setting("ADSUM_FAULTS").map_or(kinds.len(), |it| it as usize);
    let mut random = StdRng::seed_from_u64(seed);
    let mut testbed = Testbed::start(is_under_test().then(Postgres::start), seed);
    let invariants = Invariants::watch(&testbed);
    invariants.settle(&testbed);
    let rounds = schedule(&kinds, count, &mut random);
    let mut trouble = None;
    let mut troubles_alerted = 0;
    for (number, round) in (1..).zip(&rounds) {
        if number % TROUBLE_EVERY == 1 {
            trouble = Some(Trouble::begin(&mut testbed, number));
        }
        eprintln!("round {number} of {}, with ADSUM_SEED={seed} ADSUM_FAULTS={count}", rounds.len());
        play(round, number % LONG_EVERY == 1, &mut testbed, &mut random);
        invariants.counts(&testbed);
        if number % SETTLE_EVERY == 0 || number == rounds.len() {
            invariants.settle(&testbed);
            eprintln!("{} settled", now());
        }
        let is_due = (number + SETTLE_EVERY).is_multiple_of(TROUBLE_EVERY) || number == rounds.len();
        if let Some(trouble) = trouble.take_if(|_| is_due) {
            trouble.end_once_alerted(&mut testbed);
            troubles_alerted += 1;
        }
    }
    invariants.await_a_passed_gate();
    let mut counts = invariants.counts(&testbed);
    counts.insert("lasting troubles alerted", troubles_alerted);
    eprintln!("{count} faults in {:.0?}: {counts:#?}", began.elapsed());
    assert!(counts.values().all(|count| *count > 0) || count < kinds.len(), "something was never put to the test");
    testbed.collectors.iter_mut().chain(&mut testbed.service.aggregators).for_each(|it| it.kill());
}
