//! Counts, troubles, concerns and rollouts.

use std::time::Duration;

use adsum_model::link::{FromAggregator, Report};
use adsum_model::{Problem, Reason};
use adsum_tests::scripted::{Scripted, altered, failing, hello, key, observation, report};
use serde_json::{Value, json};

use super::{NOTHING, counts, crashing, fleet, grid, history, lines, locations, places, words, workload};
use crate::api::{ADMIN, START, Server};
use crate::assert_mentions;

fn concerns(frame: &Value) -> Vec<String> {
    lines(&frame["overview"]["concerns"], &["locations", "unseen", "records", "confirmedAt", "message"])
}

#[tokio::test]
async fn records_are_counted_and_troubles_are_grouped_by_cause() {
    let server = Server::new().await;
    let all = ["shop/api", "shop/cart", "shop/web"];
    let mut oslo = server.location("oslo", &all).await;
    let mut rome = server.location("rome", &all).await;
    let mut console = server.console(ADMIN).await;
    assert_eq!(counts(&console.look(fleet(json!({}))).await), json!({"ready": 6}));

    let waiting = failing("shop/api", "v2", Reason::UNSCHEDULABLE, "0/3 nodes");
    oslo.report(vec![waiting, crashing("shop/cart"), crashing("shop/web")]).await;
    rome.report(vec![Report::new(key("shop/api"), Err("bad JSON".into())), crashing("shop/web")]).await;
    console.shows(counts, json!({"failed": 4, "unknown": 1, "ready": 1})).await;
    let problems = &console.shown["overview"]["troubles"];
    assert_eq!(
        lines(problems, &["state", "cause", "records", "workloadCount"]),
        ["failed container exited 3 2", "failed unschedulable 1 1", "unknown unreadable 1 1"]
    );
    let affected = |position: usize| lines(&problems[position]["workloads"], &["workload", "locations", "notServing"]);
    assert_eq!(affected(0), ["shop/web oslo,rome 2", "shop/cart oslo 1"]);
    assert_eq!(affected(2), ["shop/api rome 0"]);
    assert_mentions(&words(&problems[0]["workloads"][0]["message"]), &["it exited"]);
    let unreadable = console.look(workload("shop/api", 0, None)).await;
    assert_eq!(places(&unreadable), ["oslo failed -", "rome unknown -"]);
}

#[tokio::test]
async fn a_silent_stale_or_expired_location_is_a_concern_and_nothing_of_it_is_ready() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    drop(server.location("rome", &["shop/cart", "shop/web"]).await);
    let mut console = server.console(ADMIN).await;
    console.look(fleet(json!({}))).await;
    console.shows(concerns, ["rome false 0 - its collector is not connected"]).await;

    for silence in [Duration::from_secs(60), Duration::from_mins(45), Duration::from_hours(24)] {
        server.pass(silence);
        oslo.prove().await;
        let time = server.get("/v1/matrix").await["time"].clone();
        console.shows(|it| it["time"].clone(), time).await;
        console.shows(concerns, [format!("rome true 2 {START} its collector is not connected")]).await;
        console.shows(counts, json!({"ready": 1, "unknown": 2})).await;
        console.shows(grid, "oslo rome | shop/cart: rome v1 unknown | shop/web: oslo v1 ready, rome v1 unknown").await;
        let cells = &console.shown["grid"]["rows"][1]["cells"];
        assert_eq!(json!([cells["oslo"]["confirmedAt"], cells["rome"]["confirmedAt"]]), json!([null, START]));
        console.shows(|it| it["roster"]["troubled"].clone(), 1).await;
    }
    let searched = console.look(fleet(json!({"search": "nothing-has-this"}))).await;
    assert_eq!(grid(&searched), "rome", "it may be there");
    assert_eq!(concerns(&searched), [format!("rome true 0 {START} its collector is not connected")]);
    let expired = console.look(workload("shop/web", 0, None)).await;
    assert_eq!(places(&expired), [format!("rome unknown {START}"), "oslo ready -".into()]);
    assert_eq!(expired["workload"]["focus"].get("record"), None);
}

#[tokio::test]
async fn data_ages_on_the_page_while_the_store_takes_no_writes_and_the_history_catches_up() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    let mut overview = server.console(ADMIN).await;
    let mut detail = server.console(ADMIN).await;
    assert_eq!(counts(&overview.look(fleet(json!({}))).await), json!({"ready": 1}));
    detail.look(workload("shop/web", 0, None)).await;

    server.store.fill();
    server.pass(Duration::from_secs(60));
    overview.shows(counts, json!({"unknown": 1})).await;
    overview.shows(|it| words(&it["roster"]["faults"]).contains("free disk space"), true).await;
    detail.shows(places, [format!("oslo unknown {START}")]).await;
    assert_eq!(history(&detail.shown), ["oslo seen"]);

    server.store.free();
    detail.shows(history, ["oslo wentSilent", "oslo seen"]).await;
}

#[tokio::test]
async fn locations_that_never_connected_or_are_contested_or_do_not_exist_are_concerns() {
    let server = Server::new().await;
    for name in ["a", "b", "c", "d"] {
        server.enrol(name).await;
    }
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let mut rival = Scripted::dial(&server.enrol("oslo").await).await;
    rival.send(hello("oslo", "second")).await;
    assert!(matches!(rival.receive().await, FromAggregator::Standby(_)));
    server.pass(Duration::from_secs(60));
    oslo.prove().await;

    let mut console = server.console(ADMIN).await;
    let frame = console.look(fleet(json!({}))).await;
    let contested = "oslo false 0 - two collectors claim this location; give each cluster its own";
    assert_eq!(concerns(&frame), ["a,b,c true 0 - no collector has connected yet", contested]);
    assert_eq!(frame["overview"]["concerns"][0]["locationCount"], 4);
    assert_eq!(frame["grid"]["rows"][0]["unseen"], json!({"a": 1, "b": 1, "c": 1, "d": 1}));
    let mistyped = console.look(fleet(json!({"filter": {"location": "olso"}}))).await;
    assert_eq!(concerns(&mistyped), ["olso true 0 - no such location; did you mean oslo?"]);
}

#[tokio::test]
async fn a_rollout_comes_moves_and_goes_and_is_not_claimed_of_a_silent_location() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let mut rome = server.location("rome", &["shop/web"]).await;
    let rollouts =
        |it: &Value| lines(&it["overview"]["rollouts"], &["workload", "version", "ready", "desired", "location"]);
    let mut console = server.console(ADMIN).await;
    assert_eq!(rollouts(&console.look(fleet(json!({}))).await), NOTHING);

    rome.report(vec![report("shop/web", "v2", 1)]).await;
    console.shows(rollouts, ["shop/web v2 1 3 rome"]).await;
    server.pass(Duration::from_secs(1));
    oslo.report(vec![report("shop/web", "v2", 2)]).await;
    console.shows(rollouts, ["shop/web v2 3 6 rome"]).await;
    rome.report(vec![report("shop/web", "v2", 3)]).await;
    console.shows(rollouts, ["shop/web v2 2 3 oslo"]).await;
    assert_eq!(console.shown["overview"]["rollouts"][0]["states"], json!({"deploying": 1, "ready": 1}));
    server.pass(Duration::from_secs(60));
    console.shows(rollouts, NOTHING).await;
}

#[tokio::test]
async fn what_is_expected_and_not_reported_is_missing_in_every_view() {
    let server = Server::new().await;
    let _sites = (server.location("oslo", &["shop/web"]).await, server.location("rome", &[]).await);
    server.follow("expect:\n  - workloads: [shop/web, shop/new]\n").await.unwrap();
    let mut console = server.console(ADMIN).await;
    let frame = console.look(fleet(json!({}))).await;
    assert_eq!(counts(&frame), json!({"missing": 3, "ready": 1}));
    assert_eq!(
        lines(&frame["overview"]["troubles"][0]["workloads"], &["workload", "locations"]),
        ["shop/new oslo,rome", "shop/web rome"]
    );
    assert_eq!(
        grid(&frame),
        "oslo rome | shop/new: oslo - missing, rome - missing | shop/web: oslo v1 ready, rome - missing"
    );
    assert_eq!(places(&console.look(workload("shop/web", 0, None)).await), ["rome missing -", "oslo ready -"]);
    assert_eq!(console.look(locations("rome", 0)).await["locations"]["items"][0]["workloads"]["missing"], 2);
}

#[tokio::test]
async fn locations_share_a_line_only_if_its_message_is_true_of_each_and_an_outage_comes_first() {
    let server = Server::new().await;
    let harmless = |message: &str, before: &str| {
        altered("shop/web", "v9", 0, |it| {
            it.wanted.problem = Some(Problem::new(Reason::CONTAINER_EXITED, message, true).into());
            it.previous = [observation(&key("shop/web"), before, 3).wanted].into();
        })
    };
    let mut collectors = Vec::new();
    for (name, report) in [
        ("a", harmless("app exited with code 1, 2 restarts", "v1")),
        ("b", harmless("app exited with code 1, 7 restarts", "v2")),
        ("c", harmless("app exited with code 78, 2 restarts", "v1")),
        ("d", failing("shop/cart", "v2", Reason::UNSCHEDULABLE, "0/3 nodes")),
    ] {
        collectors.push(server.location(name, &[]).await);
        collectors.last_mut().unwrap().report(vec![report]).await;
    }
    let frame = server.console(ADMIN).await.look(fleet(json!({}))).await;
    let problems = &frame["overview"]["troubles"];
    assert_eq!(lines(problems, &["cause", "records", "notServing"]), ["unschedulable 1 1", "container exited 3 0"]);
    assert_eq!(
        lines(&problems[1]["workloads"], &["locations", "message"]),
        [
            "a,b app exited with code 1, 2 restarts",
            "c app exited with code 78, 2 restarts; previous version v1 still serving"
        ]
    );
}
