//! The suites, as one program so that it is linked once.

mod api;
mod binary;
mod clusters;
mod contracts;
mod data_folder;
mod faults;
mod layers;
mod manual;
mod monitoring;
mod packaging;
mod sharing;
mod upgrade;

use std::fmt::Debug;
use std::path::Path;

use adsum_tests::background::block_on;
use adsum_tests::eventually;
use adsum_tests::process::Process;
use serde_json::Value;

/// `WORKLOAD@LOCATION STATE FRESHNESS` of a record, with `removed` and its reason for one that left a stream.
fn gist(record: &Value) -> String {
    let text = |pointer| record.pointer(pointer).and_then(Value::as_str).unwrap();
    let standing = match record["removed"] == true {
        true => format!("removed {}", text("/status/reason")),
        false => format!("{} {}", text("/status/state"), text("/status/freshness")),
    };
    format!("{}@{} {standing}", text("/workload"), text("/name"))
}

fn gists(records: &[Value]) -> Vec<String> {
    records.iter().map(gist).collect()
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "expected all of {parts:?} in: {text}");
}

/// Unlike `Iterator::all`, this fails if there is nothing to check.
#[track_caller]
fn assert_each<T: Debug>(items: &[T], holds: impl Fn(&T) -> bool) {
    assert!(!items.is_empty(), "there is nothing to check");
    let failing = Vec::from_iter(items.iter().filter(|item| !holds(item)));
    assert!(failing.is_empty(), "it does not hold for {failing:#?}");
}

/// Waits until a watch's last line is `last`, and returns what it has gone through.
#[track_caller]
fn await_line(watch: &Process, last: &str) -> Vec<String> {
    let mut seen = eventually(|| gists(&watch.records()), |seen| seen.last().is_some_and(|it| it == last));
    seen.dedup();
    seen
}

/// The body of a 2xx answer, for tests that block.
fn answer(request: reqwest::RequestBuilder) -> Option<String> {
    block_on(async { request.send().await.ok()?.error_for_status().ok()?.text().await.ok() })
}

/// For plain HTTP on loopback.
fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// For a server whose certificate is this file's, or is signed by it.
fn https(ca_file: &Path) -> reqwest::Client {
    let roots = adsum_transport::read_roots("the CA", ca_file).unwrap();
    reqwest::Client::builder().no_proxy().tls_certs_only(roots).build().unwrap()
}

fn fetch(url: &str) -> Option<String> {
    answer(http().get(url))
}

/// The value of one series, written with its labels.
fn sample(metrics: &str, series: &str) -> Option<f64> {
    metrics.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}
