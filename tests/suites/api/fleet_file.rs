//! The fleet file.

use adsum_model::link::Report;
use adsum_tests::scripted::{Scripted, key, report};
use serde_json::json;

use super::{ADMIN, Server, until};
use crate::assert_mentions;

/// `printf %s oslos-own-token | sha256sum`
const TOKEN: (&str, &str) =
    ("oslos-own-token", "sha256:135fdeba75606d22e8fd629b90d07244aa35d75c6f197f0e344c0c70e11a689d");

fn file(oslo: &str) -> String {
    format!("locations:\n  oslo: {oslo}\n").replace("HASH", TOKEN.1)
}

impl Server {
    pub(super) fn write_fleet_file(&self, text: &str) {
        std::fs::write(self.store.folder().join("fleet.yaml"), text).unwrap();
    }

    pub(super) async fn follow(&self, text: &str) -> Result<(), String> {
        self.write_fleet_file(text);
        self.aggregator.follow_fleet_file(self.store.folder().join("fleet.yaml")).await
    }

    async fn await_refusal(&self, words: &str) {
        let said = async || self.get("/v1/locations").await["fleetFileError"].to_string();
        until(&format!("the file is refused with {words}"), async || said().await.contains(words)).await;
    }
}

#[tokio::test]
async fn an_empty_store_and_an_exported_file_readmit_the_fleet() {
    let old = Server::new().await;
    let (secret, _) = old
        .token(json!({"role": "collector", "locations": ["no"], "labels": {"env": "prod", "ring": "010", "on": "y"}}))
        .await;
    old.environment("prod", json!({"type": "metadata", "key": "env", "value": "prod"})).await;
    let exported = old.get("/v1/exports/fleet").await["yaml"].as_str().unwrap().to_owned();
    assert!(!exported.contains(&secret));

    let new = Server::new().await;
    new.follow(&exported).await.unwrap();
    let mut collector = Scripted::connect(&new.client(&secret), "no", "first").await;
    collector.sync("cluster").await;
    collector.report(vec![report("shop/web", "v1", 3)]).await;
    collector.prove().await;
    assert_eq!(new.listed("env=prod&selector=ring%3D010,on%3Dy").await, ["web@no ready live"]);
    assert_eq!(new.get("/v1/exports/fleet").await["yaml"], exported);
}

#[tokio::test]
async fn a_change_takes_effect_and_a_wrong_file_leaves_the_last_good_one_even_across_a_restart() {
    let server = Server::new().await;
    assert_mentions(
        &server.follow(&file("{label: {}}")).await.unwrap_err(),
        &["fleet.yaml:2", "unknown field `label`"],
    );
    server.follow(&file("{labels: {ring: a}}")).await.unwrap();
    server.write_fleet_file(&file("{labels: {ring: b}}"));
    server.await_value("/v1/locations/oslo", "labels", json!({"ring": "b"})).await;

    server.write_fleet_file("");
    server.await_refusal("fleet.yaml:1: it is empty").await;
    std::fs::remove_file(server.store.folder().join("fleet.yaml")).unwrap();
    server.await_refusal("cannot read the fleet file").await;
    let server = server.restart(1).await;
    server.follow(&(file("{labels: {ring: c}}") + "environments:\n  prod: a b")).await.unwrap();
    server.await_refusal("fleet.yaml:4: bad selector").await;
    assert_eq!(server.get("/v1/locations/oslo").await["labels"], json!({"ring": "b"}));
    assert_mentions(server.get("/metrics").await.as_str().unwrap(), &["adsum_fleet_file_refused 1"]);

    server.write_fleet_file(&file("{labels: {ring: d}}"));
    server.await_value("/v1/locations", "fleetFileError", json!(null)).await;
    assert_eq!(server.get("/v1/locations/oslo").await["labels"], json!({"ring": "d"}));
}

#[tokio::test]
async fn a_hash_that_leaves_ends_its_link_and_can_return_unless_it_was_revoked() {
    let server = Server::new().await;
    server.follow(&file("{tokenHashes: [HASH]}")).await.unwrap();
    let mut collector = Scripted::connect(&server.client(TOKEN.0), "oslo", "first").await;
    server.write_fleet_file("{}");
    assert_mentions(&collector.refusal().await, &["token_revoked"]);
    assert_eq!(server.get("/v1/locations/oslo").await["name"], "oslo", "it stays on the roster");

    server.write_fleet_file(&file("{tokenHashes: [HASH]}"));
    server.await_value("/v1/locations/oslo", "declared", true.into()).await;
    Scripted::connect(&server.client(TOKEN.0), "oslo", "first").await;
    let tokens = server.get("/v1/tokens").await;
    let id =
        tokens["items"].as_array().unwrap().iter().find(|it| it["declared"] == true).unwrap()["id"].as_str().unwrap();
    server.request(ADMIN, "DELETE", &format!("/v1/tokens/{id}"), None).await;
    server.write_fleet_file(&file("{tokenHashes: [HASH], labels: {a: b}}"));
    server.await_value("/v1/locations/oslo", "labels", json!({"a": "b"})).await;
    assert_eq!(server.request(TOKEN.0, "GET", "/v1/link", None).await.1["code"], "token_revoked");
}

#[tokio::test]
async fn the_file_cannot_take_over_another_token_and_the_api_cannot_undo_the_file() {
    let server = Server::new().await;
    let (_, reader) = server.request(ADMIN, "POST", "/v1/tokens", Some(json!({"role": "reader"}))).await;
    let refusal = server.follow(&file(&format!("{{tokenHashes: [{}]}}", reader["hash"]))).await.unwrap_err();
    assert_mentions(&refusal, &["fleet.yaml:2", "is not a collector's for oslo"]);

    let mut rome = server.location("rome", &["shop/web"]).await;
    server.follow(&(file("{}") + "  rome: {retired: true}\nenvironments: {prod: a}")).await.unwrap();
    assert_mentions(&rome.refusal().await, &["token_revoked"]);
    assert_eq!(server.listed("").await, [""; 0]);
    for (method, route, body) in [
        ("PATCH", "locations/oslo/labels", json!({"set": {"a": "b"}})),
        ("POST", "locations/oslo/retire", json!(null)),
        ("DELETE", "environments/prod", json!(null)),
        ("POST", "tokens", json!({"role": "collector", "locations": ["oslo"], "labels": {"a": "b"}})),
        ("POST", "tokens", json!({"role": "collector", "locations": ["rome"]})),
    ] {
        assert_eq!(
            server.request(ADMIN, method, &format!("/v1/{route}"), Some(body)).await.1["code"],
            "declared_in_file",
            "{route}"
        );
    }
    server.enrol("oslo").await;
    server.environment("by-hand", "a".into()).await;
}

#[tokio::test]
async fn an_expected_workload_is_missing_in_every_answer_until_it_is_reported() {
    let server = Server::new().await;
    let text = "locations: {oslo: {labels: {env: prod}}, rome: {labels: {env: prod}}, lab: {}}\nenvironments: {prod: env=prod}\n\
                expect: [{workloads: [shop/web], env: prod}, {workloads: [shop/sts:db], locations: [oslo]}]";
    server.follow(text).await.unwrap();
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let mut rome = server.location("rome", &[]).await;
    let _lab = server.location("lab", &[]).await;
    let answers = async || {
        let gate = server.get("/v1/gate?workload=shop/web&version=v1&env=prod&hold=0s&maxUnknown=9&maxFailed=9").await;
        json!([
            gate["verdict"],
            server.get("/v1/why?workload=web").await["missing"],
            server.get("/v1/locations/rome").await["workloads"]["missing"],
            server.get("/v1/deployments?location=rome").await["missing"],
            server.matrix("state=missing").await,
        ])
    };
    let web = json!([{"location": "rome", "workload": "shop/web"}]);
    let lacking = json!(["pending", ["rome"], 1, web, ["db: oslo missing", "web: rome missing"]]);
    assert_eq!(oslo.answering(rome.answering(answers())).await, lacking);
    let mut stream = server.watch(ADMIN, &[("location", "rome")]).await;
    stream.expect(&["reset", "synced"]).await;
    assert_eq!(stream.message().await["missing"], web);
    rome.report(vec![report("shop/web", "v1", 3)]).await;
    assert_eq!(
        oslo.answering(rome.answering(answers())).await,
        json!(["passed", [], null, null, ["db: oslo missing"]])
    );
    rome.report(vec![Report::deleted(key("shop/web"))]).await;
    assert_eq!(oslo.answering(rome.answering(answers())).await, lacking);
}

#[tokio::test]
async fn releasing_the_file_keeps_its_tokens_and_lets_the_api_change_the_rest() {
    let server = Server::new().await;
    server
        .follow(&(file("{tokenHashes: [HASH]}") + "environments: {prod: a}\nexpect: [{workloads: [a/b]}]"))
        .await
        .unwrap();
    assert_eq!(server.request(ADMIN, "POST", "/v1/fleet/release", None).await.0, 409);
    let server = server.restart(1).await;
    assert_eq!(server.request(ADMIN, "POST", "/v1/fleet/release", None).await.0, 200);
    server.label("oslo", json!({"a": "b"})).await;
    assert_eq!(
        server.get("/v1/environments").await["items"],
        json!([{"name": "prod", "selector": "a", "declared": false, "locations": ["oslo"]}])
    );
    assert_eq!(server.matrix("").await, [""; 0]);
    Scripted::connect(&server.client(TOKEN.0), "oslo", "first").await;
}
