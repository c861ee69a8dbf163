//! The fleet as it was known at a past time, and the history of a period.

use std::time::Duration;

use adsum_aggregator::{AlertRules, Clock};
use adsum_model::api::AlertKind;
use adsum_model::link::Report;
use adsum_model::{Kind, Reason, Timestamp};
use adsum_tests::scripted::{failing, key, proof, report, stateful_set};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::status::messages;
use super::{ADMIN, HISTORY_COUNT, Server, until};

impl Server {
    /// Each cell, such as `shop/web oslo v1 ready`, and then each location that is not seen.
    async fn cells(&self, at: Option<Timestamp>) -> Vec<String> {
        let matrix = self.get(&format!("/v1/matrix{}", at.map(|at| format!("?at={at}")).unwrap_or_default())).await;
        let mut cells = Vec::new();
        for row in matrix["items"].as_array().unwrap() {
            let each = row["cells"].as_object().unwrap().iter();
            cells.extend(each.map(|(location, it)| {
                format!("{}/{} {location} {} {}", row["namespace"], row["workload"], it["version"], it["state"])
            }));
        }
        cells.extend(matrix["unseen"].as_array().unwrap().iter().map(|it| format!("{} unseen", it["location"])));
        cells.iter().map(|it| it.replace('"', "")).collect()
    }

    /// A time between two changes.
    fn moment(&self) -> Timestamp {
        self.pass(Duration::from_secs(1));
        let now = self.clock.now();
        self.pass(Duration::from_secs(1));
        now
    }
}

fn crashing(workload: &str, tag: &str) -> Report {
    failing(workload, tag, Reason::CONTAINER_EXITED, "it exited")
}

#[tokio::test]
async fn every_past_answer_is_the_one_that_was_given_then() {
    for seed in 0..3 {
        let mut random = StdRng::seed_from_u64(seed);
        let server = Server::new().await;
        let mut sites = Vec::new();
        let mut given = Vec::new();
        for step in 0..70 {
            if step % 20 == 0 {
                sites.push(server.location(&format!("site-{step}"), &["shop/a", "shop/b"]).await);
            }
            if step == 50 {
                assert_eq!(server.request(ADMIN, "POST", "/v1/locations/site-0/retire", None).await.0, 200);
                sites.remove(0);
            }
            let position = random.random_range(0..sites.len());
            let site = &mut sites[position];
            let workload = ["shop/a", "shop/b", "shop/c"][random.random_range(0..3)];
            let tag = ["v1", "v2"][random.random_range(0..2)];
            match random.random_range(0..10) {
                0 => site.report(vec![Report::deleted(key(workload))]).await,
                1 => site.report(vec![crashing(workload, tag)]).await,
                2 => site.report(vec![stateful_set("shop/db", tag, 3)]).await,
                3 => {
                    site.heartbeat(
                        u64::MAX,
                        vec![
                            proof(Kind::DEPLOYMENT, None),
                            adsum_model::link::ScopeProof { age_ms: None, ..proof(Kind::STATEFUL_SET, None) },
                        ],
                    )
                    .await
                }
                4..=6 => site.prove().await,
                ready => site.report(vec![report(workload, tag, ready - 6)]).await,
            }
            server.pass(Duration::from_secs(random.random_range(1..15)));
            let status = server.get("/v1/status").await;
            given.push((server.clock.now(), server.cells(None).await, status));
            server.pass(Duration::from_secs(1));
        }
        for site in &mut sites {
            site.prove().await;
        }
        let server = server.restart(100).await;
        for (time, cells, status) in given {
            assert_eq!(server.cells(Some(time)).await, cells, "seed {seed} at {time}");
            let past = server.get(&format!("/v1/status?at={time}")).await;
            // The aggregator's own faults are not kept, and a clock that jumps makes it find its alerts stalled.
            let all_clear = (status["faults"] == json!([])).then_some("allClear");
            for part in ["states", "troubleCount", "rolloutCount", "changes"].into_iter().chain(all_clear) {
                assert_eq!(past[part], status[part], "{part} of seed {seed} at {time}");
            }
        }
    }
}

#[tokio::test]
async fn a_location_that_stayed_away_is_unknown_from_the_end_of_its_link() {
    let server = Server::new().await;
    let oslo = server.location("oslo", &["shop/web"]).await;
    let _rome = server.location("rome", &["shop/web"]).await;
    let linked = server.moment();
    drop(oslo);
    until("oslo has left", async || server.get("/v1/locations").await["items"][0]["link"] == "disconnected").await;
    let lost = server.moment();
    let mut riga = server.location("riga", &["shop/web"]).await;
    server.pass(Duration::from_secs(90));
    let _back = server.location("oslo", &["shop/web"]).await;
    assert_eq!(server.get(&format!("/v1/status?at={linked}")).await["allClear"], true);
    assert_eq!(server.cells(Some(lost)).await, ["shop/web oslo v1 unknown", "shop/web rome v1 ready", "oslo unseen"]);

    riga.prove().await;
    let stopped = server.moment() + Duration::from_secs(5);
    let server = server.restart(100).await;
    assert!(server.cells(Some(stopped)).await.contains(&"shop/web riga v1 unknown".to_owned()));
}

#[tokio::test]
async fn an_environments_history_has_the_locations_that_were_retired_since() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    server.label("oslo", json!({"env": "prod"})).await;
    server.environment("prod", "env=prod".into()).await;
    let from = server.moment();
    oslo.report(vec![crashing("shop/web", "v1")]).await;
    assert_eq!(server.request(ADMIN, "POST", "/v1/locations/oslo/retire", None).await.0, 200);
    for selection in ["env=prod", "location=oslo"] {
        let query = format!("workload=shop/web&from={from}&{selection}");
        assert_eq!(server.history(&query).await[0], "oslo down v1");
        assert_eq!(server.get(&format!("/v1/history?{query}")).await["unseen"], json!([]));
    }
}

#[tokio::test]
async fn a_workload_whose_last_change_is_no_longer_kept_is_still_known_for_a_time_that_is() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let long_ago = server.moment();
    server.pass(Duration::from_hours(10 * 24));
    oslo.prove().await;
    let lately = server.moment();
    oslo.report(vec![crashing("shop/web", "v2")]).await;
    assert_eq!(server.cells(Some(lately)).await, ["shop/web oslo v1 ready"]);
    assert_eq!(server.cells(Some(long_ago)).await, ["oslo unseen"]);
    let status = server.get(&format!("/v1/status?at={long_ago}")).await;
    assert_eq!(
        (&status["allClear"], messages(&status["concerns"])),
        (&json!(false), vec!["the history is not kept for so long"])
    );
    assert!(server.get(&format!("/v1/history?from={long_ago}")).await["keptSince"].is_string());
    let (code, refusal) = server.request(ADMIN, "GET", "/v1/status?at=2030-01-01T00:00:00Z", None).await;
    assert_eq!((code, &refusal["message"]), (400, &json!("2030-01-01T00:00:00Z is in the future")));
}

#[tokio::test]
async fn what_was_pushed_out_of_the_history_or_never_in_it_is_unknown() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/calm", "shop/flaps", "shop/unread"]).await;
    oslo.report(vec![Report::new(key("shop/unread"), Err("it cannot be parsed".into()))]).await;
    let then = server.moment();
    oslo.report(vec![report("shop/unread", "v1", 3)]).await;
    for step in 0..210 {
        oslo.report(vec![report("shop/flaps", "v1", step % 2 * 3)]).await;
    }
    assert_eq!(
        server.cells(Some(then)).await,
        ["shop/calm oslo v1 ready", "shop/flaps oslo  unknown", "shop/unread oslo  unknown"]
    );
    let later = server.moment();
    oslo.report((0..HISTORY_COUNT).map(|it| report(&format!("bank/w{it}"), "v1", 3)).collect()).await;
    assert_eq!(server.cells(Some(later)).await, ["oslo unseen"]);
}

#[tokio::test]
async fn a_period_has_its_alerts_and_silences_and_a_limited_token_no_comment() {
    let server = Server::with_alert_rules(AlertRules::raising([AlertKind::Down])).await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let from = server.moment();
    oslo.report(vec![crashing("shop/web", "v1")]).await;
    let mut wait = async |minutes: u64, change: Option<Report>| {
        oslo.report(Vec::from_iter(change)).await;
        for _ in 0..minutes * 2 {
            server.pass(Duration::from_secs(30));
            oslo.prove().await;
            server.judged().await;
        }
    };
    wait(6, None).await;
    let silence = json!({"locations": ["oslo"], "forSeconds": 60, "comment": "see bank/ledger"});
    assert_eq!(server.request(ADMIN, "POST", "/v1/silences", Some(silence)).await.0, 201);
    wait(2, Some(report("shop/web", "v1", 3))).await;
    let to = server.moment();
    wait(0, Some(Report::deleted(key("shop/web")))).await;

    let period = format!("/v1/history?workload=shop/web&from={from}&to={to}");
    let events = |history: &Value| {
        Vec::from_iter(
            history["items"].as_array().unwrap().iter().rev().map(|it| it["event"].as_str().unwrap().to_owned()),
        )
    };
    let history = server.get(&period).await;
    assert_eq!(events(&history), ["down", "alertFired", "silenced", "recovered", "silenceEnded", "alertResolved"]);
    assert!(
        messages(&history["items"]).contains(&"down: it exited; 0 of 3 ready")
            && history.to_string().contains("see bank/ledger")
    );
    let (of_shop, _) = server.token(json!({"role": "reader", "namespaces": ["shop"]})).await;
    let limited = server.get_as(&of_shop, &period).await;
    assert!(events(&limited) == events(&history) && !limited.to_string().contains("bank"), "{limited}");
    assert_eq!(server.request(ADMIN, "GET", &format!("/v1/history?from={to}&to={from}"), None).await.0, 400);
}
