//! What the console says of runs, rollbacks, starts from zero, and locations that are not seen.

use std::time::Duration;

use adsum_model::link::{FromCollector, Gap, Heartbeat};
use adsum_model::{Kind, Reason};
use adsum_tests::browser::Browser;
use adsum_tests::scripted::{Scripted, failing, report};
use serde_json::json;

use super::super::wording::{all_of, fail_a_cron_job, partly_forbidden, scaled_to};
use super::super::{ADMIN, Server, until};
use crate::assert_mentions;

#[tokio::test(flavor = "multi_thread")]
async fn a_cron_job_is_told_by_its_runs() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collector = server.location("eu-1", &[]).await;
    collector.heartbeat(u64::MAX, all_of(Kind::CRON_JOB).into()).await;
    fail_a_cron_job(&server, &mut collector).await;
    browser.sign_in(&format!("{}/?workload=shop/report", server.url), ADMIN);
    browser.await_text(".causes", "v1 had the last good run in eu-1 9h ago");
    assert_mentions(&browser.await_text(".events", "v2 failed"), &["v2 scheduled"]);
    let page = browser.await_text(".workload", "Run succeeded no").to_lowercase();
    assert!(!["rollout", "serv", "replicas", "last worked"].iter().any(|word| page.contains(word)), "{page}");
    for run in ["report-3", "report-2"] {
        assert_eq!(browser.await_text("[aria-label=Runs] li", run).matches("1 failed attempt").count(), 1);
    }
    browser.audit("cron-job");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_workloads_history_begins_with_it_and_names_what_it_was_rolled_back_to() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collector = server.location("eu-1", &[]).await;
    server.outage(&mut collector).await;
    server.pass(Duration::from_mins(2));
    until("it is silent again", async || server.history("").await.len() == 3).await;
    collector.report(vec![report("shop/web", "v1", 3)]).await;
    collector.prove().await;
    let refused = "route Host(`a`) is fine, and `kubectl describe pod` says <b>why</b>";
    for next in [failing("shop/web", "v2", Reason::CANNOT_START, refused), scaled_to(0)] {
        server.pass_proving(7, &mut collector, &all_of(Kind::DEPLOYMENT)).await;
        collector.report(vec![next]).await;
    }
    browser.sign_in(&format!("{}/?workload=shop/web", server.url), ADMIN);
    let events = browser.await_text(".events", "rolled back to v1");
    assert_mentions(&events, &["route Host(`a`) is fine, and kubectl describe pod says <b>why</b>"]);
    browser.await_text(".events code", "kubectl describe pod");
    assert!(!events.contains("went silent"), "{events}");
    assert_eq!((browser.texts(".state-span.is-ready").len(), browser.texts(".state-span.is-unknown").len()), (1, 0));
    browser.audit("rolled-back");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_start_from_zero_has_its_own_age() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collector = server.location("eu-1", &[]).await;
    collector.report(vec![scaled_to(0)]).await;
    server.pass_proving(14, &mut collector, &all_of(Kind::DEPLOYMENT)).await;
    collector.report(vec![scaled_to(1)]).await;
    browser.sign_in(&server.url, ADMIN);
    browser.await_text(".rollouts .item", "starting from zero");
    browser.await_text(".rollouts time", "s");
    browser.audit("from-zero");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_location_says_all_that_is_known_of_why_it_is_not_seen_and_who_silenced_it() {
    let browser = Browser::start();
    let server = Server::new().await;
    let (token, id) = server.token(json!({"role": "collector", "locations": ["us-1"]})).await;
    let mut revoked = Scripted::connect(&server.collector(&token), "us-1", "first").await;
    revoked.sync("cluster").await;
    revoked.report(vec![report("shop/web", "v1", 3)]).await;
    revoked.prove().await;
    server.request(ADMIN, "DELETE", &format!("/v1/tokens/{id}"), None).await;
    server.await_value("/v1/locations/us-1", "link", json!("disconnected")).await;

    let mut partial = Scripted::connect(&server.enrol("eu-1").await, "eu-1", "first").await;
    partial.sync("cluster").await;
    partial.heartbeat(u64::MAX, partly_forbidden().into()).await;
    server.pass_proving(7, &mut partial, &partly_forbidden()).await;
    let gaps = vec![Gap { namespace: None, message: "cannot see nodes: forbidden".into() }];
    let heartbeat = Heartbeat { beat: partial.beat, since_beat_ms: u64::MAX, proofs: partly_forbidden().into(), gaps };
    partial.send(FromCollector::Heartbeat(heartbeat)).await;
    server.judged().await;
    let (token, _) = server.token(json!({"role": "operator", "name": "night-shift"})).await;
    let silence = json!({"locations": ["us-1"], "forSeconds": 7_200, "comment": "moving racks"});
    assert_eq!(server.request(&token, "POST", "/v1/silences", Some(silence)).await.0, 201);

    browser.sign_in(&format!("{}/?view=locations", server.url), ADMIN);
    let row = browser.await_text("[aria-label=eu-1]", "Less detail cannot see nodes");
    assert_mentions(&row, &["Partly seen for 7m", "cannot see cronjobs, daemonsets: forbidden"]);
    let row = browser.await_text("[aria-label=us-1]", "Silenced by night-shift until");
    assert_mentions(&row, &["its token was revoked", ": moving racks"]);
    browser.await_text(".alert:has-text('us-1')", "silenced by night-shift");
    assert!(!browser.await_text("main", "adsum token create").contains('`'));
    browser.audit("not-seen");

    browser.visit(&format!("{}/?workload=shop/web", server.url));
    for (later, words) in [(0, "its collector"), (1, "Status details are stale: "), (24, "has left the lists: ")] {
        server.pass(Duration::from_hours(later));
        assert_mentions(&browser.await_text(".location-row", words), &["its token was revoked"]);
    }
    assert!(!browser.await_text("main", "adsum token create").contains('`'));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_alert_that_a_silence_holds_back_is_listed() {
    let browser = Browser::start();
    let server = Server::new().await;
    drop(server.location("eu-1", &["shop/web"]).await);
    let silence = json!({"locations": ["eu-1"], "forSeconds": 7_200, "comment": "moving racks"});
    assert_eq!(server.request(ADMIN, "POST", "/v1/silences", Some(silence)).await.0, 201);
    server.pass(Duration::from_mins(10));
    browser.sign_in(&format!("{}/?view=locations", server.url), ADMIN);
    assert_mentions(&browser.await_text(".alert", "eu-1 is silent"), &["moving racks", "held back, began 10m ago"]);
    browser.audit("held-back");
}
