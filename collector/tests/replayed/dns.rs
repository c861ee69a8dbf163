//! What host names do to a verdict, over times that a test with a real DNS server could not wait for.

use std::net::IpAddr;
use std::sync::Arc;

use adsum_collector::Settings;
use adsum_collector::checks::{Network, Resolver};
use adsum_model::Dns;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::harness::{Harness, settings};
use crate::routes::{ingress, served};
use crate::written::{play_with, replica_set, template, time, unready, with};

/// It gives one answer to all, or with none it hangs.
#[derive(Debug, Default)]
struct Scripted {
    answer: Mutex<Option<Dns>>,
    asked: Mutex<Vec<String>>,
}

impl Resolver for Scripted {
    fn look_up<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<Vec<IpAddr>, Dns>> {
        self.asked.lock().push(host.to_owned());
        match *self.answer.lock() {
            Some(Dns::Resolves) => Box::pin(std::future::ready(Ok(vec![IpAddr::from([203, 0, 113, 1])]))),
            Some(answer) => Box::pin(std::future::ready(Err(answer))),
            None => Box::pin(std::future::pending()),
        }
    }
}

fn resolving(dns: &Arc<Scripted>) -> Settings {
    Settings { network: Network { resolver: Some(dns.clone()), ..Network::default() }, ..settings() }
}

/// A ready Deployment behind an Ingress for `web.test`, and what happens next.
fn play(answer: Option<Dns>, addressed: bool, later: &[(u64, Vec<Value>)]) -> (Harness, Arc<Scripted>) {
    let dns = Arc::new(Scripted { answer: answer.into(), ..Scripted::default() });
    let first = [(0, [served(json!({})), vec![ingress("web", "web.test", 80, addressed)]].concat())];
    (play_with(resolving(&dns), &[&first, later].concat()), dns)
}

#[tokio::test(start_paused = true)]
async fn dns_is_not_asked_before_the_route_has_an_address_and_ready_waits_for_it() {
    let (mut harness, dns) = play(Some(Dns::Missing), false, &[(60, vec![ingress("web", "web.test", 80, true)])]);
    harness.until(59).await;
    assert!(dns.asked.lock().is_empty());
    harness.until(70).await.check("web", "deploying AwaitingDns", "waiting for DNS for host web.test");
    *dns.answer.lock() = Some(Dns::Resolves);
    assert_eq!(harness.until(76).await.states(), "deploying ready");
    assert_eq!(harness.condition("web", "Resolved"), "True HostResolves");
}

#[tokio::test(start_paused = true)]
async fn when_the_wait_ends_only_a_name_that_is_known_to_be_missing_fails() {
    for (addressed, answer, expected_state, words) in [
        (false, Dns::Resolves, "ready Ready", "ingress web has no address, but host web.test resolves"),
        (false, Dns::Missing, "failed AwaitingAddress", "has no address, and host web.test does not resolve"),
        (true, Dns::Missing, "failed HostNotFound", "host web.test does not resolve"),
        (true, Dns::NoAnswer, "ready Ready", "host web.test could not be checked"),
    ] {
        let (mut harness, _) = play(Some(answer), addressed, &[]);
        assert_eq!(harness.until(299).await.states(), "deploying");
        harness.until(301).await.check("web", expected_state, words);
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_or_a_restart_leaves_the_last_answer_standing() {
    for (answer, states) in [(Dns::Resolves, "deploying ready"), (Dns::Missing, "deploying failed")] {
        let (mut harness, dns) = play(Some(answer), true, &[]);
        let before = harness.until(310).await.condition("web", "Resolved");
        *dns.answer.lock() = Some(Dns::NoAnswer);
        harness.until(400).await;
        harness.restart_collector();
        assert_eq!(harness.until(500).await.states(), states);
        assert_eq!(harness.condition("web", "Resolved"), before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_goes_missing_later_degrades_and_holds_up_no_later_version() {
    let edit = json!({"metadata": {"generation": 2}, "spec": {"template": template("v2")}, "status": {"observedGeneration": 2}});
    let edited = with(served(json!({})).remove(0), edit);
    let (mut harness, dns) =
        play(Some(Dns::Resolves), true, &[(100, replica_set(&edited, "v2", 1)), (101, vec![edited])]);
    harness.until(1).await;
    *dns.answer.lock() = Some(Dns::Missing);
    harness.until(102).await.check("web", "degraded HostNotFound", "host web.test does not resolve");
    assert_eq!(
        (harness.states().as_str(), &harness.status("web")["versions"][0]["label"]),
        ("deploying ready degraded", &json!("v2"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_lookup_that_hangs_holds_up_no_other_cause() {
    let crashed = unready(&served(json!({}))[2], 5, json!({"state": {"terminated": {"exitCode": 3}}}));
    let (mut harness, dns) = play(None, true, &[(5, vec![crashed])]);
    harness.until(6).await.check("web", "down ContainerExited", "exited with code 3");
    assert_eq!(*dns.asked.lock(), ["web.test"]);
}

#[tokio::test(start_paused = true)]
async fn the_wait_starts_when_something_serves_and_an_edit_does_not_start_it_again() {
    let mut pod = served(json!({})).remove(2);
    let starting = unready(&pod, 0, json!({}));
    pod["status"]["conditions"][0]["lastTransitionTime"] = time(400).into();
    let annotated =
        with(ingress("web", "web.test", 80, true), json!({"metadata": {"managedFields": [{"time": time(800)}]}}));
    let (mut harness, _) =
        play(Some(Dns::Missing), true, &[(0, vec![starting]), (400, vec![pod]), (800, vec![annotated])]);
    harness.until(690).await.check("web", "deploying AwaitingDns", "");
    assert_eq!(harness.until(810).await.states(), "deploying failed");
}

fn play_missing(steps: &[(u64, Vec<Value>)]) -> (Harness, Arc<Scripted>) {
    let dns = Arc::new(Scripted { answer: Some(Dns::Missing).into(), ..Scripted::default() });
    (play_with(resolving(&dns), steps), dns)
}

/// A Deployment that has served behind its Ingress for an hour.
fn long_healthy(host: &str) -> Vec<Value> {
    let mut objects = served(json!({}));
    objects[2]["status"]["conditions"][0]["lastTransitionTime"] = time(-3_600).into();
    objects.push(with(ingress("web", host, 80, true), json!({"metadata": {"creationTimestamp": time(-3_600)}})));
    objects
}

#[tokio::test(start_paused = true)]
async fn a_host_that_was_long_in_use_and_never_resolved_here_fails_no_version() {
    let edit = json!({"metadata": {"generation": 2}, "spec": {"template": template("v2")}, "status": {"observedGeneration": 2}});
    let edited = with(served(json!({})).remove(0), edit);
    // A route's controller may have written to it a moment before.
    for written in [-3_600, -10] {
        let mut objects = long_healthy("wiki.corp.test");
        objects[5]["metadata"]["managedFields"] = json!([{"time": time(written)}]);
        let (mut harness, dns) =
            play_missing(&[(0, objects), (400, replica_set(&edited, "v2", 1)), (401, vec![edited.clone()])]);
        harness.until(1).await.check("web", "ready Ready", "host wiki.corp.test does not resolve from the collector");
        assert_eq!(harness.condition("web", "Resolved"), "False HostNotFound");
        harness.restart_collector();
        assert_eq!(harness.until(800).await.states(), "ready");

        *dns.answer.lock() = Some(Dns::Resolves);
        harness.until(810).await;
        *dns.answer.lock() = Some(Dns::Missing);
        harness.until(900).await.check("web", "degraded HostNotFound", "");
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_host_on_an_old_route_must_resolve() {
    let renamed =
        with(long_healthy("wki.test").remove(5), json!({"metadata": {"managedFields": [{"time": time(10)}]}}));
    let (mut harness, _) = play_missing(&[(0, long_healthy("wiki.test")), (10, vec![renamed])]);
    harness.until(311).await.check("web", "degraded HostNotFound", "host wki.test does not resolve");
}

#[tokio::test(start_paused = true)]
async fn a_name_in_a_tailnet_need_not_resolve_even_when_it_is_new() {
    let status = json!({"status": {"loadBalancer": {"ingress": [{"hostname": "web.tail12.ts.net"}]}}});
    let (mut harness, _) =
        play_missing(&[(0, [served(json!({})), vec![with(ingress("web", "", 80, true), status)]].concat())]);
    harness.until(400).await.check("web", "ready Ready", "host web.tail12.ts.net does not resolve from the collector");
    assert_eq!(harness.states(), "ready");
}
