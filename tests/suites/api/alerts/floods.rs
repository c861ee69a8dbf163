//! Hundreds of alerts at once.

use std::collections::BTreeSet;
use std::ops::Range;

use adsum_aggregator::ReceiverFormat;
use adsum_model::api::Alert;
use adsum_tests::receiver::{Answer, Receiver, gist};
use adsum_tests::scripted::{Scripted, report};
use serde_json::{Value, json};

use super::{Alerting, WEB, minutes, on_failed, out_of_memory, seconds};
use crate::assert_mentions;

/// The receiver takes nothing until the clock has moved on by this.
const BUSY: Answer = Answer::WithHeader(429, "retry-after", "1");

impl Alerting {
    /// Returns once their alerts are queued.
    async fn fail_jobs(&self, collector: &mut Scripted, jobs: Range<usize>) {
        collector.report(jobs.map(|it| out_of_memory(&format!("shop/job-{it}"))).collect()).await;
        self.run(minutes(2), [collector]).await;
        // A round opens 250.
        self.judged().await;
        self.judged().await;
    }

    async fn mend_jobs(&self, collector: &mut Scripted, jobs: Range<usize>) {
        collector.report(jobs.map(|it| report(&format!("shop/job-{it}"), "v3", 3)).collect()).await;
        self.run(minutes(1), [collector]).await;
        self.judged().await;
    }

    /// Lets a receiver take all that waits for it, and returns all that it has ever taken.
    async fn drain(&self, position: usize, receiver: &Receiver) -> Vec<Value> {
        receiver.answer(Answer::Status(200));
        let is_empty = async || {
            self.pass(seconds(1));
            self.judged().await["receivers"][position]["waiting"] == 0
        };
        super::until("the queue is empty", is_empty).await;
        receiver.taken()
    }
}

/// The ids of the alerts that messages of one status tell of, singly or in a summary.
fn told_of(messages: &[Value], status: &str) -> BTreeSet<String> {
    let alerts =
        messages.iter().filter(|it| it["status"] == status).map(|it| serde_json::from_value(it.clone()).unwrap());
    let ids = |alert: Alert| match alert.summarises.is_empty() {
        true => vec![alert.id],
        false => alert.summarises.into_iter().map(|it| it.id).collect(),
    };
    alerts.flat_map(ids).collect()
}

/// The ids that a receiver holds open, if each resolution ends one.
fn still_open(messages: &[Value]) -> usize {
    let mut open = BTreeSet::new();
    for message in messages {
        let id = message["id"].as_str().unwrap();
        assert!(if message["status"] == "firing" { open.insert(id) } else { open.remove(id) }, "{message}");
    }
    open.len()
}

#[tokio::test]
async fn a_dead_cluster_goes_first_and_a_flood_is_a_few_summaries_that_name_every_alert_and_resolve() {
    let server = Alerting::with(on_failed(), &[]).await;
    server.pager.answer(BUSY);
    let mut oslo = server.location("oslo", WEB).await;
    server.lose(&["rome"]).await;
    server.fail_jobs(&mut oslo, 0..400).await;
    server.run(minutes(3), [&mut oslo]).await;
    let listed = server.judged().await;
    let ids = listed["items"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().to_owned());

    let sent = server.drain(0, &server.pager).await;
    assert_eq!(gist(&sent[0]), "firing silent rome");
    assert!(sent.len() <= 8, "{}", sent.len());
    assert_eq!(told_of(&sent, "firing"), ids.collect());
    assert_eq!(told_of(&sent, "firing").len(), 401);
    assert_mentions(sent[2]["message"].as_str().unwrap(), &["alerts: shop/job-", "more failed in oslo"]);
    assert!(server.pager.requests().iter().all(|it| it.text.len() < 100_000));

    let server = server.restart(seconds(1)).await;
    let mut oslo = server.location("oslo", WEB).await;
    server.mend_jobs(&mut oslo, 0..400).await;
    let all = server.drain(0, &server.pager).await;
    assert_eq!((all.len(), still_open(&all)), (sent.len() * 2 - 1, 1));
    assert_eq!(told_of(&all, "resolved").len(), 400);
}

#[tokio::test]
async fn the_last_of_a_summary_are_sent_by_themselves() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut oslo = server.location("oslo", WEB).await;
    server.fail_jobs(&mut oslo, 0..30).await;
    let first = server.expect(&["firing failed oslo"; 2]).await;
    // Any one of them may have gone by itself, and the last to fire has to be of the summary.
    let last = if first.iter().any(|it| it["workload"]["name"] == "job-9") { 8 } else { 9 };
    server.mend_jobs(&mut oslo, 0..last).await;
    server.mend_jobs(&mut oslo, last + 1..30).await;
    let sent = server.expect(&["firing failed oslo", "resolved failed oslo", "resolved failed oslo"]).await;
    assert_eq!(sent[0]["workload"]["name"], format!("job-{last}"));
    assert_mentions(&json!(sent).to_string(), &["28 of 29 alerts in oslo are over"]);

    server.mend_jobs(&mut oslo, last..last + 1).await;
    assert_eq!(server.expect_one("resolved failed oslo").await["id"], sent[0]["id"]);
    assert_eq!(still_open(&server.pager.taken()), 0);
}

#[tokio::test]
async fn a_flood_that_came_and_went_unheard_fires_before_it_resolves_and_keeps_to_its_environments() {
    let server = Alerting::with(on_failed(), &[]).await;
    server.pager.answer(BUSY);
    for (name, env) in [("stage", "staging"), ("eu", "prod")] {
        let mut collector = server.location(name, WEB).await;
        server.label(name, json!({"env": env})).await;
        for jobs in [0..8, 8..16] {
            server.fail_jobs(&mut collector, jobs.clone()).await;
            server.mend_jobs(&mut collector, jobs).await;
        }
        server.retire(name).await;
    }
    let sent = server.drain(0, &server.pager).await;
    assert_eq!((told_of(&sent, "firing").len(), told_of(&sent, "resolved").len(), still_open(&sent)), (32, 32, 0));
    assert_eq!(sent.len(), 8);
    for message in &sent {
        let expected = if message["labels"]["env"] == "prod" { "eu" } else { "stage" };
        assert_eq!(message["locations"], json!([expected]));
    }
}

#[tokio::test]
async fn trouble_that_comes_back_does_not_overtake_its_earlier_resolution() {
    let server = Alerting::with(on_failed(), &[]).await;
    server.pager.answer(BUSY);
    let mut oslo = server.location("oslo", WEB).await;
    server.fail_jobs(&mut oslo, 0..1).await;
    server.mend_jobs(&mut oslo, 0..1).await;
    server.fail_jobs(&mut oslo, 0..1).await;
    server.drain(0, &server.pager).await;
    assert_eq!(server.pager.gists(), ["firing failed oslo", "resolved failed oslo", "firing failed oslo"]);
}

#[tokio::test]
async fn slack_gets_summaries_that_it_takes_and_alertmanager_every_alert_in_a_few_requests() {
    let slack = Receiver::start();
    let manager = Receiver::start();
    manager.answer(BUSY);
    let others = [(ReceiverFormat::Slack, slack.url.clone()), (ReceiverFormat::Alertmanager, manager.url.clone())];
    let server = Alerting::with(on_failed(), &others).await;
    let mut oslo = server.location("oslo", WEB).await;
    server.lose(&["rome"]).await;
    server.fail_jobs(&mut oslo, 0..250).await;
    server.run(minutes(3), [&mut oslo]).await;
    server.judged().await;

    let requests = server.drain(2, &manager).await;
    assert_eq!(requests[0][0]["labels"]["location"], "rome");
    let alerts = requests.iter().take(3).flat_map(|it| it.as_array().unwrap());
    assert_eq!(BTreeSet::from_iter(alerts.filter_map(|it| it["labels"]["workload"].as_str())).len(), 250);

    let messages = server.drain(1, &slack).await;
    let texts = Vec::from_iter(messages.iter().map(|it| it["blocks"][0]["text"]["text"].as_str().unwrap()));
    assert!(texts.len() == 5 && texts.iter().all(|it| it.chars().count() <= 3_000), "{texts:#?}");
    assert_mentions(texts[1], &["FIRING: 83 alerts", "has failed in oslo: container app ran out of memory", "73 more"]);
}
