//! The matrix, and why.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::link::Report;
use adsum_model::{ImageId, Kind, Problem, Reason};
use adsum_tests::scripted::{Scripted, altered, failing, key, observation, proof, report, stateful_set};
use serde_json::{Value, json};

use super::Server;

impl Server {
    /// Each row of every page, as `NAME: COLUMN VERSION STATE DRIFT, …`.
    pub(super) async fn matrix(&self, query: &str) -> Vec<String> {
        let mut rows = Vec::new();
        let mut after = String::new();
        loop {
            let page = self.get(&format!("/v1/matrix?{query}{after}")).await;
            for row in page["items"].as_array().unwrap() {
                let cell = |(column, cell): (&String, &Value)| {
                    let words =
                        [&cell["version"], &cell["state"], &cell["drift"][0]].into_iter().filter_map(Value::as_str);
                    Vec::from_iter(std::iter::once(column.as_str()).chain(words).filter(|it| !it.is_empty())).join(" ")
                };
                let cells = Vec::from_iter(row["cells"].as_object().unwrap().iter().map(cell)).join(", ");
                rows.push(format!("{}: {cells}", row["workload"].as_str().unwrap()));
            }
            let Some(next) = page["next"].as_str() else { return rows };
            after = format!("&after={next}");
        }
    }
}

/// v2 has failed, and v1 still serves.
fn stuck(reason: Reason, message: &str) -> Report {
    altered("shop/web", "v2", 0, |it| {
        it.wanted.problem = Some(Problem::new(reason, message, true).into());
        it.previous = [observation(&key("shop/web"), "v1", 3).wanted].into();
    })
}

#[tokio::test]
async fn filters_say_where_an_image_still_runs_and_follow_each_change() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["bank/ledger", "shop/web"]).await;
    let mut rome = server.location("rome", &["shop/web"]).await;
    oslo.report(vec![report("shop/web", "v2", 3)]).await;
    rome.report(vec![stuck(Reason::CONTAINER_EXITED, "it exited")]).await;
    for (query, expected) in [
        ("", &["ledger: oslo v1 ready", "web: oslo v2 ready, rome v2 failed"][..]),
        ("image=shop/web:v1", &["web: rome v2 failed"]),
        ("image=web", &["web: oslo v2 ready, rome v2 failed"]),
        ("image=other/web:v1", &[]),
        ("state=failed,down", &["web: rome v2 failed"]),
        ("state=ready&namespace=shop", &["web: oslo v2 ready"]),
        ("workload=ledger", &["ledger: oslo v1 ready"]),
    ] {
        assert_eq!(server.matrix(query).await, expected, "{query}");
    }
    rome.report(vec![report("shop/web", "v2", 3)]).await;
    assert_eq!([server.matrix("image=web:v1").await, server.matrix("state=failed").await].concat(), [""; 0]);
    assert_eq!(server.restart(1).await.matrix("image=web:v2").await, ["web: oslo v2 ready, rome v2 ready"]);
}

#[tokio::test]
async fn drift_is_within_an_environment_whatever_is_selected() {
    let server = Server::new().await;
    let mut collectors = Vec::new();
    for (name, env, tag, digit) in
        [("a", "prod", "1.10", "a"), ("b", "prod", "1.10", "a"), ("c", "prod", "1.9", "c"), ("d", "stage", "1.10", "b")]
    {
        let mut collector = server.location(name, &[]).await;
        let id = ImageId::of_status(&format!("web@sha256:{}", digit.repeat(64))).unwrap();
        collector
            .report(vec![
                report("shop/cart", "1.0", 3),
                altered("shop/web", tag, 3, |it| Arc::make_mut(&mut it.wanted.containers)[0].image_ids = [id].into()),
            ])
            .await;
        server.label(name, json!({"env": env})).await;
        server.environment(env, format!("env={env}").into()).await;
        collectors.push(collector);
    }
    assert_eq!(
        server.matrix("drift=true").await,
        ["web: a 1.10 ready, b 1.10 ready, c 1.9 ready behind, d 1.10 ready digest"]
    );
    assert_eq!(server.matrix("drift=true&location=c").await, ["web: c 1.9 ready behind"]);
    assert_eq!(server.matrix("drift=true&location=a").await, [""; 0]);
    assert_eq!(server.matrix("image=web@sha256:bbbbbbbbbbbb").await, ["web: d 1.10 ready digest"]);

    let by_environment = server.get("/v1/matrix?by=environment&workload=web").await;
    let prod =
        json!({"state": "ready", "version": "1.10", "others": ["1.9"], "states": {"ready": 3}, "drift": ["behind"]});
    assert_eq!(by_environment["items"][0]["cells"]["prod"], prod);
    assert_eq!(by_environment["items"][0]["drift"][0]["message"], "1.9 is behind prod, which has 1.10");
}

#[tokio::test]
async fn every_answer_names_a_silent_or_expired_location_and_shows_nothing_of_it_as_ready() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let _rome = server.location("rome", &["shop/web"]).await;
    for silence in [Duration::from_secs(61), Duration::from_hours(25)] {
        server.pass(silence);
        oslo.prove().await;
        assert_eq!(server.matrix("image=web:v1").await, ["web: oslo v1 ready, rome v1 unknown"]);
        assert_eq!(
            [server.matrix("state=ready").await, server.matrix("state=unknown").await].concat(),
            ["web: oslo v1 ready", "web: rome v1 unknown"]
        );
        assert_eq!(server.get("/v1/matrix?by=environment").await["items"][0]["cells"]["(none)"]["state"], "unknown");
        assert_eq!(server.get("/v1/why?workload=web").await["summary"], "1 location: not seen; 1: ready");
        for route in [
            "matrix?image=other",
            "why?workload=shop/web",
            "history",
            "environments",
            "gate?workload=shop/web&version=v1",
        ] {
            let unseen = &server.get(&format!("/v1/{route}")).await["unseen"];
            assert_eq!([&unseen[0]["location"], &unseen[1]], [&json!("rome"), &Value::Null], "{route}");
        }
    }
}

#[tokio::test]
async fn pages_hold_each_row_once_and_a_bare_name_is_sought_in_each_namespace() {
    let server = Server::new().await;
    let names = ["a/web", "a/web-2", "a-b/cart", "b/api", "b/web", "c/zoo"];
    let mut oslo = server.location("oslo", &names).await;
    oslo.report(vec![stateful_set("a/web", "v2", 3)]).await;
    let whole = server.matrix("").await;
    assert_eq!((whole.len(), &server.matrix("limit=1").await), (7, &whole));
    assert_eq!(server.matrix("workload=web&limit=1").await.len(), 3);
    let (status, body) = server.request(super::ADMIN, "GET", "/v1/why?workload=web", None).await;
    assert_eq!(
        (status, &body["message"]),
        (400, &json!("several namespaces have that name; choose one of a/web, b/web"))
    );
    assert_eq!(server.get("/v1/why?workload=zoo").await["workload"], "c/zoo");
    assert_eq!(server.get("/v1/why?workload=c/zo").await["suggestions"], json!(["c/zoo"]));
}

#[tokio::test]
async fn why_groups_causes_and_says_where_nothing_serves_and_what_last_worked() {
    let server = Server::new().await;
    let mut collectors = Vec::new();
    for (name, later) in [
        ("a", stuck(Reason::IMAGE_PULL_DENIED, "pull denied")),
        ("b", failing("shop/web", "v2", Reason::UNSCHEDULABLE, "0/3 nodes")),
        ("c", stuck(Reason::IMAGE_PULL_DENIED, "pull denied")),
        ("d", report("shop/web", "v2", 3)),
    ] {
        collectors.push(server.location(name, &["shop/web"]).await);
        collectors.last_mut().unwrap().report(vec![later]).await;
    }
    // A version that was up for a moment and then crashed never worked.
    let crashed = failing("shop/web", "v1.5", Reason::CONTAINER_EXITED, "it exited");
    for later in [
        report("shop/web", "v1", 3),
        report("shop/web", "v1.5", 3),
        crashed,
        failing("shop/web", "v2", Reason::UNSCHEDULABLE, "0/3 nodes"),
    ] {
        collectors[1].report(vec![later]).await;
    }
    let why = server.restart(1).await.get("/v1/why?workload=shop/web").await;
    assert_eq!(why["summary"], "2 locations: image pull denied; 1: unschedulable; 1: ready");
    assert_eq!(why["causes"][0]["details"], json!([{"message": "pull denied", "locations": ["a", "c"]}]));
    assert_eq!(why["notServing"], json!(["b"]));
    let worked = json!([{
        "version": "v1", "images": ["registry.example/shop/web:v1"], "locations": ["a", "b", "c"], "stillServing": ["a", "c"],
        "until": super::START,
    }]);
    assert_eq!(why["lastWorked"], worked);
}

#[tokio::test]
async fn a_search_names_an_unwatched_namespace_and_an_unreadable_workload() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["pay/api", "shop/web"]).await;
    let mut rome = server.location("rome", &[]).await;
    rome.report(vec![Report::new(key("pay/api"), Err("bad JSON".into()))]).await;
    let mut edge = Scripted::connect(&server.enrol("edge").await, "edge", "first").await;
    edge.sync("cluster").await;
    edge.heartbeat(0, vec![proof(Kind::DEPLOYMENT, Some("shop"))]).await;

    let unseen = json!([
        {"location": "edge", "message": "its collector watches only some namespaces"},
        {"location": "rome", "message": "pay/api cannot be read"},
    ]);
    for route in ["matrix?image=other", "matrix?system=money", "deployments?system=money", "deployments?workload=api"] {
        assert_eq!(server.get(&format!("/v1/{route}")).await["unseen"], unseen, "{route}");
    }
    let rows = &server.get("/v1/matrix").await["items"];
    assert_eq!(json!([rows[0]["unseen"], rows[1]["unseen"]]), json!([{"edge": 1}, null]));
    assert_eq!(server.get("/v1/matrix?namespace=shop").await["unseen"], json!([]));
}

#[tokio::test]
async fn why_gives_the_cause_of_a_step_up_in_scale_that_waits() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let waiting = Problem::new(Reason::UNSCHEDULABLE, "0/3 nodes", false);
    oslo.report(vec![altered("shop/web", "v1", 3, |it| {
        (it.desired, it.wanted.problem) = (Some(4), Some(waiting.into()))
    })])
    .await;
    assert_eq!(server.get("/v1/why?workload=web").await["summary"], "1 location: unschedulable");
    assert_eq!(
        server.get("/v1/gate?workload=web&version=v1").await["locations"][0]["message"],
        "3 of 4 ready; 0/3 nodes"
    );
}

#[tokio::test]
async fn why_counts_a_location_once_if_one_kind_is_down_there_and_another_is_missing() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    server.follow("expect: [{workloads: ['shop/statefulset:web']}]").await.unwrap();
    oslo.report(vec![report("shop/web", "v1", 0)]).await;
    let why = server.get("/v1/why?workload=shop/web").await;
    assert_eq!(why["summary"], "1 location: no ready replicas");
    assert_eq!(why["missing"], json!(["oslo"]));
}

#[tokio::test]
async fn why_names_a_location_whose_copy_was_deleted_for_a_day_or_until_it_is_back() {
    let server = Server::new().await;
    let mut prod = server.location("prod", &["shop/web"]).await;
    let _never = server.location("lab", &["pay/web"]).await;
    let _stage = server.location("stage", &["shop/web"]).await;
    let summary = async |server: &Server, query: &str| {
        server.get(&format!("/v1/why?workload=shop/web{query}")).await["summary"].clone()
    };
    prod.report(vec![Report::deleted(key("shop/web"))]).await;
    assert_eq!(summary(&server, "").await, "1 location: deleted; 1: ready");
    assert_eq!(summary(&server, "&location=stage").await, "1 location: ready");
    prod.report(vec![report("shop/web", "v1", 3)]).await;
    assert_eq!(summary(&server, "").await, "2 locations: ready");
    prod.report(vec![Report::deleted(key("shop/web"))]).await;

    let server = server.restart(1).await;
    assert_eq!(summary(&server, "&location=prod").await, "1 location: deleted");
    let deleted = async || server.get("/v1/why?workload=shop/web").await["deleted"].clone();
    assert_eq!(deleted().await, json!([{"location": "prod", "time": super::START}]));
    server.pass(Duration::from_hours(24));
    assert_eq!(deleted().await, json!([]));
}
