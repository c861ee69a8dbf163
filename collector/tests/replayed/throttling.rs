//! An API server that answers 429, and a collector that must come back when it is told to.

use std::time::Duration;

use adsum_collector::{Registry, try_rights};
use serde_json::json;
use tokio::time::Instant;

use crate::faults::Fault;
use crate::harness::{HEARTBEAT_INTERVAL, Harness, settings};
use crate::written::{deployment, play};

const THROTTLES: &str = "the API server throttles the collector (429)";
const SECOND_PAGE: &str = "pods?limit=125&continue=2";

async fn settled() -> Harness {
    let mut harness = play(&[(0, deployment(1))]);
    harness.run(40).await;
    harness.cluster.requests.lock().clear();
    harness
}

/// When each request with this in its path was made.
fn asked(harness: &Harness, part: &str) -> Vec<Instant> {
    harness.cluster.requests.lock().iter().filter(|(path, _)| path.contains(part)).map(|(_, at)| *at).collect()
}

#[track_caller]
fn assert_spaced(harness: &Harness, part: &str, seconds: u64) {
    let times = asked(harness, part);
    assert!(times.len() > 1, "{part} was not asked for again");
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_secs(seconds)), "{part}: {times:?}");
}

#[track_caller]
fn assert_proven(harness: &Harness) {
    let (age, obstacle) = harness.proof("Deployment");
    assert!(
        age.is_some_and(|age| age <= 2 * HEARTBEAT_INTERVAL.as_secs()) && obstacle.is_empty(),
        "{age:?} {obstacle}"
    );
}

/// The first page of pods is empty, and the second meets this fault.
fn with_two_pages(fault: Fault) -> Harness {
    let first = json!({"metadata": {"resourceVersion": "1", "continue": "2"}, "items": []}).to_string().leak();
    let harness = play(&[(0, deployment(1))]);
    harness.cluster.set(&[(SECOND_PAGE, fault), ("pods?limit=125", Fault::Body(first))]);
    harness
}

#[tokio::test(start_paused = true)]
async fn a_throttled_page_is_asked_for_again_and_the_list_does_not_start_over() {
    for status in [429, 503] {
        let mut harness = with_two_pages(Fault::RetryAfter(status, 7));
        harness.run(100).await;
        assert_spaced(&harness, SECOND_PAGE, 7);
        let (age, obstacle) = harness.proof("Deployment");
        assert!(age.is_none() && obstacle.contains(&status.to_string()), "{age:?} {obstacle}");
        harness.cluster.set(&[]);
        harness.run(50).await;
        assert_eq!(asked(&harness, "pods?limit=125").len(), asked(&harness, SECOND_PAGE).len() + 1);
        assert_proven(&harness);
        assert_eq!(harness.summary("web"), "ready [v1 1]");
    }
}

#[tokio::test(start_paused = true)]
async fn a_later_page_that_fails_is_tried_four_times_before_the_list_starts_over() {
    let mut harness = with_two_pages(Fault::Status(500));
    harness.run(30).await;
    let requests = harness.cluster.requests.lock();
    let pages = requests.iter().filter(|(path, _)| path.contains("pods?limit=125"));
    let is_second = Vec::from_iter(pages.map(|(path, _)| path.contains(SECOND_PAGE)).take(6));
    assert_eq!(is_second, [false, true, true, true, true, false]);
}

#[tokio::test(start_paused = true)]
async fn a_throttled_watch_proves_nothing_and_goes_on_from_its_position_when_it_may() {
    let in_the_stream = r#"{"type":"ERROR","object":{"code":429,"details":{"retryAfterSeconds":9}}}"#;
    for (fault, seconds) in [(Fault::RetryAfter(429, 9), 9), (Fault::Body(in_the_stream), 9), (Fault::Status(429), 1)] {
        let mut harness = settled().await;
        harness.cluster.set(&[("pods?watch", fault)]);
        harness.run(90).await;
        assert_spaced(&harness, "pods?watch", seconds);
        let (age, obstacle) = harness.proof("Deployment");
        assert!(age.is_none() && obstacle.starts_with(THROTTLES), "{age:?} {obstacle}");
        harness.cluster.set(&[]);
        harness.run(50).await;
        assert_proven(&harness);
        assert_eq!((asked(&harness, "limit=125").len(), harness.summary("web").as_str()), (0, "ready [v1 1]"));
    }
}

#[tokio::test(start_paused = true)]
async fn detail_that_stays_throttled_is_a_gap_and_holds_up_no_record() {
    let mut harness = play(&[(0, deployment(1))]);
    harness.cluster.set(&[("/events?", Fault::RetryAfter(429, 2))]);
    harness.run(40).await;
    assert_proven(&harness);
    assert!(harness.heartbeat.as_ref().unwrap().gaps[0].message.starts_with(THROTTLES));
}

#[tokio::test(start_paused = true)]
async fn a_throttled_probe_proves_nothing_and_waits_its_turn() {
    for part in ["limit=1&", "kube-system", "/version"] {
        let mut harness = settled().await;
        harness.cluster.set(&[(part, Fault::RetryAfter(429, 25))]);
        harness.run(90).await;
        assert_spaced(&harness, part, 25);
        let (age, obstacle) = harness.proof("Deployment");
        assert!(age.unwrap() >= 75 && obstacle.starts_with(THROTTLES), "{age:?} {obstacle}");
    }
}

#[tokio::test(start_paused = true)]
async fn throttled_discovery_waits_too() {
    let mut harness = play(&[(0, deployment(1))]);
    harness.cluster.set(&[("/rollouts?", Fault::Status(404)), ("/apis/argoproj.io/", Fault::RetryAfter(429, 40))]);
    harness.run(100).await;
    assert_eq!((asked(&harness, "/rollouts?").len(), asked(&harness, "/apis/argoproj.io/").len()), (1, 4));
}

#[tokio::test(start_paused = true)]
async fn one_request_in_twenty_throttled_costs_no_list_and_no_proof() {
    let mut harness = settled().await;
    harness.cluster.set(&[("/", Fault::ThrottleOneIn(20))]);
    for _ in 0..40 {
        harness.run(15).await;
        assert!(
            harness.proof("Deployment").0.is_some_and(|age| age <= 2 * HEARTBEAT_INTERVAL.as_secs()),
            "{:?}",
            harness.heartbeat
        );
    }
    assert_eq!(asked(&harness, "limit=125").len(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_gates_read_is_made_again_and_no_sooner_than_it_may_be() {
    let mut harness = settled().await;
    harness.cluster.set(&[("metadata.name%3D", Fault::ThrottleFirst)]);
    assert_eq!(harness.confirm("shop/web", true, None).await, "Deployment/web 1, held 1");

    harness.cluster.requests.lock().clear();
    harness.cluster.set(&[("metadata.name%3D", Fault::RetryAfter(429, 20))]);
    for _ in 0..25 {
        assert!(harness.confirm("shop/web", true, None).await.starts_with(THROTTLES));
    }
    assert_spaced(&harness, "deployments?fieldSelector", 20);
}

#[tokio::test(start_paused = true)]
async fn the_doctor_takes_throttling_for_no_missing_right() {
    let mut harness = settled().await;
    harness.stop_collector();
    harness.cluster.set(&[("/", Fault::ThrottleFirst)]);
    let rights = try_rights(&settings(), &Registry::builtin(), &*harness.cluster).await.unwrap();
    assert!(rights.required.is_empty() && rights.optional.is_empty(), "{rights:?}");
}

#[tokio::test(start_paused = true)]
async fn the_gate_gets_no_answer_while_the_watch_of_pods_is_throttled() {
    let mut harness = settled().await;
    harness.cluster.set(&[("pods?watch", Fault::RetryAfter(429, 10))]);
    while asked(&harness, "pods?watch").is_empty() {
        harness.run(1).await;
    }
    assert!(harness.confirm("shop/web", true, None).await.starts_with(THROTTLES));
}
