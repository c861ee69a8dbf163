//! What a token that is limited to namespaces is told of locations whose collectors keep to some.

use std::time::Duration;

use adsum_model::Kind;
use adsum_model::link::ScopeProof;
use adsum_tests::scripted::{Scripted, proof, report};
use serde_json::{Value, json};

use super::live::{fleet, locations, workload};
use super::{ADMIN, Server};

fn watching(namespace: &str) -> Vec<ScopeProof> {
    vec![proof(Kind::DEPLOYMENT, Some(namespace))]
}

impl Server {
    /// A live location in `prod`, with a workload in the one namespace that its collector watches.
    async fn confined(&self, name: &str, namespace: &str) -> Scripted {
        let mut collector = Scripted::connect(&self.enrol(name).await, name, "first").await;
        collector.sync("cluster").await;
        collector.report(vec![report(&format!("{namespace}/web"), "v1", 3)]).await;
        collector.heartbeat(u64::MAX, watching(namespace)).await;
        self.label(name, json!({"env": "prod", "team": namespace})).await;
        collector
    }

    async fn all_that_is_said_to(&self, token: &str) -> String {
        let mut said = Vec::new();
        for path in [
            "/v1/locations",
            "/v1/environments",
            "/v1/deployments",
            "/v1/deployments?workload=shop/web",
            "/v1/matrix",
            "/v1/why?workload=shop/web",
            "/v1/history",
            "/v1/gate?workload=shop/web&version=v1&env=prod",
            "/v1/alerts?resolved=true",
            "/v1/silences",
            "/org/acme/location",
            "/metrics",
        ] {
            said.push(self.get_as(token, path).await);
        }
        let mut console = self.console(token).await;
        for view in [fleet(json!({})), locations("", 0), workload("shop/web", 0, None)] {
            said.push(console.look(view).await);
        }
        let mut stream = self.watch(token, &[]).await;
        while said.last().is_none_or(|it| it["type"] != "heartbeat") {
            said.push(stream.message().await);
        }
        Value::from(said).to_string()
    }

    async fn unseen_by(&self, token: &str) -> Vec<String> {
        let list = self.get_as(token, "/v1/deployments").await;
        list["unseen"].as_array().unwrap().iter().map(|it| it["location"].as_str().unwrap().to_owned()).collect()
    }
}

#[tokio::test]
async fn a_location_that_watches_only_other_namespaces_is_never_mentioned_in_health_or_in_trouble() {
    let server = Server::new().await;
    let (token, _) = server.token(json!({"role": "reader", "namespaces": ["shop"]})).await;
    let mut oslo = server.confined("oslo", "shop").await;
    let mut kiev = server.confined("kiev", "payroll").await;
    server.environment("prod", json!("env=prod")).await;
    let is_hidden = |said: String| assert!(!said.contains("kiev") && !said.contains("payroll"), "{said}");
    is_hidden(oslo.answering(server.all_that_is_said_to(&token)).await);
    assert!(kiev.answering(oslo.answering(server.all_that_is_said_to(ADMIN))).await.contains("kiev"));
    assert_eq!(server.request(&token, "GET", "/v1/locations/kiev", None).await.0, 404);
    assert_eq!(server.request(&token, "GET", "/v1/exports/ctrlplane", None).await.0, 403, "it would delete kiev");
    let named = server.get_as(&token, "/v1/gate?workload=shop/web&version=v1&location=kiev").await;
    assert_eq!(json!([named["verdict"], named["locations"][0]["message"]]), json!(["unknown", "no such location"]));

    drop(kiev);
    server.await_value("/v1/locations/kiev", "link", json!("disconnected")).await;
    for _ in 0..10 {
        server.pass(Duration::from_secs(30));
        oslo.heartbeat(u64::MAX, watching("shop")).await;
    }
    assert_eq!(server.judged().await["items"][0]["location"], "kiev");
    let silence = json!({"selector": "team=payroll", "forSeconds": 60});
    assert_eq!(server.request(ADMIN, "POST", "/v1/silences", Some(silence)).await.0, 201);
    is_hidden(oslo.answering(server.all_that_is_said_to(&token)).await);
}

#[tokio::test]
async fn a_location_that_may_hold_the_namespace_and_cannot_be_seen_is_named() {
    let server = Server::new().await;
    let (token, _) = server.token(json!({"role": "reader", "namespaces": ["shop"]})).await;
    let mut stream = server.watch(&token, &[]).await;
    stream.expect(&["reset", "synced"]).await;
    server.enrol("never").await;
    let _expected = server.confined("expected", "payroll").await;
    let mut changing = server.confined("changing", "payroll").await;
    assert_eq!(server.unseen_by(&token).await, ["never"]);

    changing.report(vec![report("shop/web", "v1", 3)]).await;
    changing.heartbeat(u64::MAX, watching("shop")).await;
    stream.expect(&["web@changing ready live"]).await;
    changing.heartbeat(u64::MAX, watching("payroll")).await;
    assert_eq!(server.unseen_by(&token).await, ["changing", "never"]);

    server.follow("locations:\n  expected: {}\nexpect:\n  - workloads: [shop/web]\n").await.unwrap();
    assert_eq!(server.unseen_by(&token).await, ["changing", "expected", "never"]);
}
