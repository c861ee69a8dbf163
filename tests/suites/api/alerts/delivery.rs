//! Getting alerts to receivers that misbehave.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use adsum_aggregator::{AlertRules, ReceiverFormat};
use adsum_model::Reason;
use adsum_tests::receiver::{Answer, Receiver};
use adsum_tests::scripted::failing;
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use super::{ADMIN, Alerting, KEYS, WEB, each, minutes, on_failed, out_of_memory, seconds, settings, until, webhook};
use crate::assert_mentions;

impl Alerting {
    /// Returns once the location's alert is queued.
    async fn fire(&self, location: &str) {
        self.lose(&[location]).await;
        self.pass(minutes(5));
        self.judged().await;
    }

    async fn fire_and_resolve(&self, location: &str) {
        self.fire(location).await;
        self.retire(location).await;
        self.judged().await;
    }

    pub(super) async fn restart_with(mut self, receivers: Vec<(ReceiverFormat, String)>) -> Self {
        self.server.setup.alerts = Box::new(move || settings(&AlertRules::default(), &receivers));
        let server = self.restart(seconds(1)).await;
        server.judged().await;
        server
    }
}

async fn await_requests(receiver: &Receiver, count: usize) {
    until(&format!("there are {count} requests"), async || receiver.requests().len() >= count).await;
}

#[tokio::test]
async fn webhooks_verify_with_either_key_and_only_as_they_were_sent() {
    let server = Alerting::new().await;
    server.fire_and_resolve("oslo").await;
    server.expect(&["firing silent oslo", "resolved silent oslo"]).await;
    let requests = server.pager.requests();
    for request in &requests {
        let verifies = |key, text: &str| Webhook::new(key).unwrap().verify(text.as_bytes(), &request.headers).is_ok();
        assert!(KEYS.iter().all(|key| verifies(key, &request.text)));
        assert!(!verifies(KEYS[0], &request.text.replace("oslo", "rome")));
        assert_eq!(request.headers["content-type"], "application/json");
    }
    assert_ne!(requests[0].headers["webhook-id"], requests[1].headers["webhook-id"]);
}

#[tokio::test]
async fn a_failure_is_tried_again_under_the_same_id_and_a_resolution_waits_for_its_firing() {
    for answer in [Answer::Status(503), Answer::Status(400), Answer::WithHeader(302, "location", "/elsewhere")] {
        let server = Alerting::new().await;
        server.pager.answer_by(move |it| if it["status"] == "firing" { answer.clone() } else { Answer::Status(200) });
        server.fire_and_resolve("oslo").await;
        await_requests(&server.pager, server.pager.requests().len() + 1).await;
        server.pager.answer(Answer::Status(204));
        server.await_receiver(0, "waiting", json!(0)).await;
        assert_eq!(server.pager.gists(), ["firing silent oslo", "resolved silent oslo"]);

        let mut requests = server.pager.requests();
        requests.dedup_by_key(|it| (it.headers["webhook-id"].clone(), it.text.clone(), it.target.clone()));
        assert_eq!(requests.len(), 2);
        assert_eq!(server.get("/v1/alerts").await["receivers"][0]["error"], Value::Null);
    }
}

/// Only the least that three waits can come to is asserted, so a slow machine cannot fail it.
#[tokio::test]
async fn a_receiver_that_fails_is_left_alone_for_a_while() {
    for status in [503, 400] {
        let server = Alerting::new().await;
        server.pager.answer(Answer::Status(status));
        server.fire("oslo").await;
        await_requests(&server.pager, 4).await;
        let requests = server.pager.requests();
        assert!(requests[3].at - requests[0].at >= Duration::from_millis(125 + 250 + 500));
    }
}

#[tokio::test]
async fn retry_after_is_honoured_across_a_restart() {
    let slow = Receiver::start();
    slow.answer(Answer::WithHeader(429, "retry-after", "1800"));
    let server = Alerting::with(AlertRules::default(), &[webhook(&slow)]).await;
    server.fire("oslo").await;
    server.await_receiver(1, "error", json!("it answered 429 Too Many Requests")).await;
    slow.answer(Answer::Status(200));
    server.fire("rome").await;
    server.expect(&["firing silent oslo", "firing silent rome"]).await;

    let server = server.restart(minutes(15)).await;
    server.fire("bern").await;
    server.expect(&["firing silent bern"]).await;
    assert_eq!(slow.requests().len(), 1);
    server.pass(minutes(5));
    server.await_receiver(1, "waiting", json!(0)).await;
    assert_eq!(slow.gists(), ["firing silent oslo", "firing silent rome", "firing silent bern"]);
}

#[tokio::test]
async fn a_message_that_is_always_refused_holds_up_no_other() {
    let server = Alerting::new().await;
    server.pager.answer_by(|it| Answer::Status(if it["location"] == "oslo" { 400 } else { 200 }));
    server.fire("oslo").await;
    server.fire("rome").await;
    until("the other has gone", async || server.pager.gists() == ["firing silent rome"]).await;
    server.await_receiver(0, "waiting", json!(1)).await;
}

#[tokio::test]
async fn a_receiver_that_never_answers_delays_no_other() {
    let dead = Receiver::start();
    let good = Receiver::start();
    dead.answer(Answer::Nothing);
    let server = Alerting::with(AlertRules::default(), &[webhook(&dead), webhook(&good)]).await;
    server.fire_and_resolve("oslo").await;
    await_requests(&good, 2).await;
    await_requests(&dead, 1).await;
    let hanging = &server.get("/v1/alerts").await["receivers"][1];
    assert_eq!((&hanging["waiting"], &hanging["error"]), (&json!(2), &Value::Null), "its first request is still open");
}

#[tokio::test]
async fn what_has_waited_for_three_days_is_given_up_and_counted() {
    let server = Alerting::new().await;
    server.pager.answer(Answer::Status(503));
    server.fire("oslo").await;
    server.fire("rome").await;
    server.pass(minutes(3 * 24 * 60 - 1));
    server.await_receiver(0, "waiting", json!(1)).await;
    server.pager.answer(Answer::Status(200));
    server.expect(&["firing silent rome"]).await;
    let metrics = server.get("/metrics").await;
    let dropped = metrics.as_str().unwrap().lines().find(|it| it.starts_with("adsum_") && it.contains("dropped"));
    assert!(dropped.is_some_and(|line| line.ends_with(" 1")), "{metrics}");
}

#[tokio::test]
async fn a_receiver_that_is_added_hears_of_what_fires_and_of_nothing_that_is_over() {
    let server = Alerting::new().await;
    server.fire_and_resolve("bern").await;
    server.fire("oslo").await;
    server.expect(&["firing silent bern", "firing silent oslo", "resolved silent bern"]).await;

    let added = Receiver::start();
    let pager = webhook(&server.pager);
    let server = server.restart_with(vec![webhook(&added), pager]).await;
    server.retire("oslo").await;
    server.judged().await;
    server.await_receiver(1, "waiting", json!(0)).await;
    server.expect(&["resolved silent oslo"]).await;
    assert_eq!(added.gists(), ["firing silent oslo", "resolved silent oslo"]);
}

#[tokio::test]
async fn what_waits_for_a_receiver_that_is_left_out_is_kept_for_three_days() {
    for (days, waiting) in [(2, 2), (3, 0)] {
        let server = Alerting::new().await;
        server.pager.answer(Answer::Status(503));
        server.fire_and_resolve("oslo").await;
        let pager = webhook(&server.pager);
        let server = server.restart_with(Vec::new()).await;
        server.pass(minutes(days * 24 * 60));
        server.judged().await;
        let server = server.restart_with(vec![pager]).await;
        assert_eq!(server.get("/v1/alerts").await["receivers"][0]["waiting"], waiting);
    }
}

#[tokio::test]
async fn the_secrets_of_a_url_reach_only_its_receiver() {
    let refusing = Receiver::start();
    refusing.answer(Answer::Status(404));
    let url = format!("{}/hunter2?key=hunter2", refusing.url.replace("//", "//me:hunter2@"));
    let server = Alerting::with(AlertRules::default(), &[(ReceiverFormat::Slack, url)]).await;
    server.fire("oslo").await;
    server.await_receiver(1, "error", json!("it answered 404 Not Found")).await;
    let request = &refusing.requests()[0];
    assert_eq!(request.target, "/hunter2?key=hunter2");
    assert_eq!(request.headers["authorization"], "Basic bWU6aHVudGVyMg==");

    let (_, tried) = server.request(ADMIN, "POST", "/v1/alerts/test", None).await;
    assert_eq!(each(&tried["items"], "error"), json!([null, "it answered 404 Not Found"]));
    server.expect(&["firing silent oslo", "firing test", "resolved test"]).await;
    let everything =
        format!("{tried}{}{}{}", server.get("/v1/alerts").await, server.get("/metrics").await, server.store.contents());
    assert!(everything.contains(&refusing.url) && !everything.contains("hunter2"));
}

#[tokio::test]
async fn text_from_a_cluster_makes_no_link_or_mention_in_slack() {
    let slack = Receiver::start();
    let server = Alerting::with(on_failed(), &[(ReceiverFormat::Slack, slack.url.clone())]).await;
    let hostile = "<!channel> @here <https://evil.test|reset> [a](b) www.evil.test &amp;";
    let mut oslo = server.location("oslo", WEB).await;
    oslo.report(vec![failing("shop/web", "v2", Reason::CONTAINER_EXITED, hostile)]).await;
    server.run(minutes(2), [&mut oslo]).await;
    await_requests(&slack, 1).await;

    let message = &slack.taken()[0];
    let (text, link) = message["text"].as_str().unwrap().rsplit_once(" · ").unwrap();
    assert_mentions(text, &["FIRING: shop/web has failed in oslo", "&lt;!channel&gt;", "&amp;amp;"]);
    assert!(!["<", ">", "@here", "](", "://", "www."].iter().any(|live| text.contains(live)), "{text}");
    assert!(link.starts_with(&format!("<{}/?workload=shop/", server.url)), "{link}");
    let section = &message["blocks"][0]["text"];
    let context = &message["blocks"][1]["elements"];
    assert_eq!(
        json!([section["type"], context[0]["type"], context[1]["text"]]),
        json!(["plain_text", "plain_text", link])
    );
}

#[tokio::test]
async fn alertmanager_is_reminded_of_what_fires_and_a_reminder_overtakes_nothing() {
    let manager = Receiver::start();
    let is_of_rome = |alert: &Value| alert["labels"]["location"] == "rome";
    manager.answer_by(move |it| Answer::Status(if it.as_array().unwrap().iter().any(is_of_rome) { 400 } else { 200 }));
    let server = Alerting::with(AlertRules::default(), &[(ReceiverFormat::Alertmanager, manager.url.clone())]).await;
    server.enrol("oslo").await;
    server.label("oslo", json!({"kind": "edge", "example.com/rack": "7"})).await;
    server.fire("oslo").await;
    server.await_receiver(1, "waiting", json!(0)).await;
    server.fire_and_resolve("rome").await;
    let first = manager.taken().pop().unwrap();
    let labels = &first[0]["labels"];
    assert_eq!(
        json!([labels["alertname"], labels["kind"], labels["label_kind"], labels["example_com_rack"]]),
        json!(["AdsumLocationSilent", "silent", "edge", "7"])
    );

    // A start is followed by a reminder, without the wait of a minute.
    server.label("oslo", json!({"kind": "core"})).await;
    let before = manager.taken().len();
    let _server = server.restart(seconds(1)).await;
    until("there is a reminder", async || manager.taken().len() > before).await;
    assert_eq!(each(&manager.taken()[before], "labels"), json!([labels]));
}

#[tokio::test]
async fn a_reminder_that_is_always_refused_holds_up_no_retry() {
    let manager = Receiver::start();
    let is_of = |alerts: &Value, location| alerts[0]["labels"]["location"] == location;
    let server = Alerting::with(AlertRules::default(), &[(ReceiverFormat::Alertmanager, manager.url.clone())]).await;
    server.fire("oslo").await;
    server.await_receiver(1, "waiting", json!(0)).await;
    manager.answer(Answer::Status(503));
    server.fire("rome").await;

    // A start is followed by a reminder, which is of oslo alone while rome's delivery waits.
    let server = server.restart(seconds(1)).await;
    let is_first = AtomicBool::new(true);
    manager.answer_by(move |it| {
        let refuses = is_of(it, "oslo") || is_first.swap(false, Ordering::Relaxed);
        Answer::Status(if refuses { 413 } else { 200 })
    });
    server.await_receiver(1, "waiting", json!(0)).await;
    assert!(is_of(&manager.taken().pop().unwrap(), "rome"));
}

#[tokio::test]
async fn a_refused_part_of_a_reminder_holds_up_no_other_part() {
    let manager = Receiver::start();
    let server = Alerting::with(on_failed(), &[(ReceiverFormat::Alertmanager, manager.url.clone())]).await;
    let mut oslo = server.location("oslo", WEB).await;
    oslo.report((0..102).map(|it| out_of_memory(&format!("shop/job-{it}"))).collect()).await;
    server.run(minutes(2), [&mut oslo]).await;
    server.judged().await;
    server.await_receiver(1, "waiting", json!(0)).await;

    let size = |alerts: &Value| alerts.as_array().unwrap().len();
    manager.answer_by(move |it| Answer::Status(if size(it) == 100 { 413 } else { 200 }));
    let before = manager.requests().len();
    let _server = server.restart(seconds(1)).await;
    let sizes = || Vec::from_iter(manager.requests()[before..].iter().map(|it| size(&it.json)));
    until("the rest follows the part that is refused", async || sizes().windows(2).any(|it| it == [100, 2])).await;
}
