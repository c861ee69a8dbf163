//! Records of custom resources: how fresh they are, and how the gate takes them.

use std::time::Duration;

use adsum_model::Kind;
use adsum_model::link::ScopeProof;
use adsum_tests::scripted::{altered, as_kind, proof, report, stateful_set};
use serde_json::json;

use super::{ADMIN, Server};

#[tokio::test]
async fn a_kind_with_no_scope_of_its_own_is_as_fresh_as_the_pods() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    oslo.report(vec![as_kind("Database", report("shop/orders", "v1", 3))]).await;
    assert_eq!(server.listed("").await, ["orders@oslo ready live", "web@oslo ready live"]);

    server.pass(Duration::from_mins(2));
    let forbidden =
        ScopeProof { age_ms: None, obstacle: Some("it may not list jobs".into()), ..proof(Kind::POD, None) };
    oslo.heartbeat(u64::MAX, vec![proof(Kind::DEPLOYMENT, None), forbidden]).await;
    assert_eq!(server.listed("").await, ["orders@oslo unknown silent", "web@oslo ready live"]);
}

#[tokio::test]
async fn a_status_with_no_evidence_is_a_cause_and_not_a_location_that_cannot_be_seen() {
    let server = Server::new().await;
    let _rome = server.location("rome", &["shop/web"]).await;
    let mut oslo = server.location("oslo", &[]).await;
    let silent = altered("shop/web", "v1", 3, |it| it.operator = Some(Box::default()));
    oslo.report(vec![as_kind("Database", silent)]).await;
    let why = server.get("/v1/why?workload=shop/web").await;
    assert_eq!(json!([why["unseen"], why["causes"][0]["reason"]]), json!([[], "NoEvidence"]));
    assert!(why["summary"].as_str().unwrap().ends_with("; 1: ready"), "{why}");
}

#[tokio::test]
async fn a_gate_on_a_stateful_set_still_works_once_its_owner_of_the_same_name_has_a_record() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    oslo.report(vec![stateful_set("shop/web", "v1", 3), as_kind("Database", report("shop/web", "v1", 0))]).await;
    for (name, kind, verdict) in [("web", "StatefulSet", "passed"), ("database:web", "Database", "pending")] {
        let gate = oslo.answering(server.get(&format!("/v1/gate?workload=shop/{name}&version=v1&hold=0s"))).await;
        assert_eq!([&gate["locations"][0]["kind"], &gate["verdict"]], [kind, verdict], "{gate}");
    }
}

#[tokio::test]
async fn the_gate_gives_an_unread_owner_time_to_replace_its_pods() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    let pods =
        |tag| as_kind("Database", altered("shop/web", tag, 3, |it| (it.pods_only, it.count_unknown) = (true, true)));
    oslo.report(vec![pods("v1")]).await;
    server.pass(Duration::from_secs(30));
    oslo.prove().await;
    let first = oslo.answering(server.get("/v1/gate?workload=shop/web&current=true&waited=0s")).await;
    assert_eq!(first["locations"][0]["code"], "Holding", "{first}");

    oslo.report(vec![pods("v2")]).await;
    server.pass(Duration::from_secs(16));
    oslo.prove().await;
    let pins = json!({"pins": {"oslo": first["locations"][0]["pin"]}});
    let path = "/v1/gate?workload=shop/web&current=true&waited=16s";
    let (_, gate) = oslo.answering(server.request(ADMIN, "POST", path, Some(pins))).await;
    assert_eq!([&gate["verdict"], &gate["locations"][0]["version"]], ["passed", "v2"], "{gate}");
}
