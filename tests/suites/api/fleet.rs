//! Labels, selectors, environments and retirement.

use std::time::Duration;

use adsum_model::Origin;
use adsum_tests::scripted::{altered, report};
use serde_json::{Value, json};

use super::{ADMIN, Server};
use crate::assert_mentions;

const RESELECTED: &str = "reset the selection now has other locations or workloads";

#[tokio::test]
async fn an_environment_picks_up_new_locations_and_all_outlives_a_restart() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    server.label("oslo", json!({"env": "prod", "ring": "1"})).await;
    server.environment("prod", "env=prod".into()).await;
    server.environment("south", json!({"type": "name", "operator": "starts-with", "value": "r"})).await;
    server.token(json!({"role": "collector", "locations": ["rome"], "labels": {"env": "prod"}})).await;
    let _others = (server.location("rome", &["shop/web"]).await, server.location("lab", &["shop/web"]).await);

    let server = server.restart(1).await;
    for (query, expected) in [
        ("env=prod", "web@oslo web@rome"),
        ("env=south", "web@rome"),
        ("env=prod&selector=!ring", "web@rome"),
        ("selector=env+notin+(prod)", "web@lab"),
        ("env=prod&location=lab", ""),
    ] {
        assert_eq!(server.listed(query).await.join(" ").replace(" ready live", ""), expected, "{query}");
    }
    let rome = &server.get("/v1/locations?env=south").await["items"];
    assert_eq!(
        json!([rome[0]["labels"], rome[0]["environments"], rome[1]]),
        json!([{"env": "prod"}, ["prod", "south"], null])
    );
    let (_, oslo) = server.request(ADMIN, "PATCH", "/v1/locations/oslo/labels", Some(json!({"remove": ["env"]}))).await;
    assert_eq!(oslo["labels"], json!({"ring": "1"}));
    assert_eq!(server.get("/v1/environments").await["items"][0]["locations"], json!(["rome"]));
}

#[tokio::test]
async fn a_bad_selector_or_an_unknown_environment_is_an_error_on_every_route() {
    let server = Server::new().await;
    server.environment("prod", "env=prod".into()).await;
    for route in
        ["deployments?", "locations?", "matrix?", "history?", "why?workload=a/b&", "gate?workload=a/b&version=1&"]
    {
        for (query, status, hint) in [
            ("selector=a%3Db+c".to_owned(), 400, "at column 5 of `a=b ▸c`"),
            (format!("selector={}", "a,".repeat(3_000)), 400, "the limit is 4096"),
            ("env=prd".to_owned(), 404, "there is no environment prd; did you mean prod?"),
        ] {
            let (got, body) = server.request(ADMIN, "GET", &format!("/v1/{route}{query}"), None).await;
            assert_eq!(got, status, "{route}: {body}");
            assert_mentions(body["message"].as_str().unwrap(), &[hint]);
        }
    }
}

#[tokio::test]
async fn a_stream_follows_its_selector_also_across_a_cursor() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    let mut rome = server.location("rome", &["shop/web"]).await;
    server.environment("prod", "env=prod".into()).await;
    server.label("oslo", json!({"env": "prod"})).await;
    let mut stream = server.watch(ADMIN, &[("env", "prod")]).await;
    stream.expect(&["reset", "web@oslo ready live", "synced"]).await;
    server.label("rome", json!({"env": "prod"})).await;
    stream.expect(&[RESELECTED, "web@oslo ready live", "web@rome ready live", "synced"]).await;
    server.label("rome", json!({"unrelated": "yes"})).await;
    rome.report(vec![report("shop/web", "v2", 0)]).await;
    stream.expect(&["web@rome deploying live"]).await;

    let cursor = stream.cursor;
    server.label("rome", json!({"env": "lab"})).await;
    let mut resumed = server.watch(ADMIN, &[("env", "prod"), ("cursor", &cursor)]).await;
    resumed.expect(&["synced", RESELECTED, "web@oslo ready live", "synced"]).await;
    server.request(ADMIN, "DELETE", "/v1/environments/prod", None).await;
    resumed.expect(&["error unknown_environment"]).await;
}

#[tokio::test]
async fn a_system_narrows_lists_the_matrix_the_history_and_streams() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let of = |system: &str| {
        altered("shop/cart", "v1", 3, |it| {
            it.origin = Some(Origin { system: Some(system.into()), ..Origin::default() }.into())
        })
    };
    oslo.report(vec![of("store")]).await;
    for route in ["deployments", "matrix", "history"] {
        let items = server.get(&format!("/v1/{route}?system=store")).await["items"].as_array().unwrap().clone();
        assert!(!items.is_empty() && items.iter().all(|it| it["workload"] == "cart"), "{route}: {items:?}");
    }
    let mut stream = server.watch(ADMIN, &[("system", "store")]).await;
    stream.expect(&["reset", "cart@oslo ready live", "synced"]).await;
    oslo.report(vec![report("shop/web", "v2", 3), of("bank")]).await;
    stream.expect(&[RESELECTED, "synced"]).await;
    assert_eq!(server.get("/v1/matrix?system=store").await["items"], json!([]));
    assert_eq!(server.get("/v1/history?system=store").await["items"][0]["workload"], "cart");
}

#[tokio::test]
async fn retiring_removes_records_ends_the_link_and_revokes_the_locations_own_tokens() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/cart", "shop/web"]).await;
    let _rome = server.location("rome", &["shop/web"]).await;
    let (own, _) = server.token(json!({"role": "reader", "locations": ["oslo"]})).await;
    let (wider, _) = server.token(json!({"role": "reader", "locations": ["oslo", "rome"]})).await;
    let mut stream = server.watch(&wider, &[]).await;
    stream.expect(&["reset", "cart@oslo ready live", "web@oslo ready live", "web@rome ready live", "synced"]).await;

    let retired = server.request(ADMIN, "POST", "/v1/locations/oslo/retire", None).await;
    assert_eq!(retired, (200, json!({"name": "oslo", "records": 2, "tokens": 2})));
    assert_mentions(&oslo.refusal().await, &["token_revoked"]);
    stream.expect(&[RESELECTED, "web@rome ready live", "synced"]).await;
    assert_eq!(server.get("/v1/matrix?image=cart").await["items"], json!([]));

    let server = server.restart(1).await;
    assert_eq!(server.listed("").await, ["web@rome ready live"]);
    assert_eq!(server.get("/v1/locations").await["items"].as_array().unwrap().len(), 1);
    assert_eq!(server.request(&own, "GET", "/v1/locations", None).await.0, 401);
    for query in ["location=oslo", "workload=shop/web"] {
        assert_eq!(server.get(&format!("/v1/history?{query}")).await["items"][0]["event"], "retired");
    }
    assert_eq!(server.request(ADMIN, "POST", "/v1/locations/oslo/retire", None).await.0, 404);
}

#[tokio::test]
async fn limits_hold_for_shaping_the_fleet_and_for_every_question() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["bank/ledger", "shop/web"]).await;
    let mut rome = server.location("rome", &["shop/vault"]).await;
    rome.report(vec![report("shop/web", "secret-version", 3)]).await;
    server.environment("all", "!secret".into()).await;
    server.environment("secret", json!({"type": "name", "value": "rome"})).await;
    let (token, _) = server.token(json!({"role": "admin", "locations": ["oslo"], "namespaces": ["shop"]})).await;

    for route in [
        "matrix?by=environment",
        "matrix",
        "history",
        "history?workload=web",
        "why?workload=web",
        "environments",
        "exports/ctrlplane?location=oslo",
        "gate?workload=web&version=v1",
    ] {
        let answer = server.get_as(&token, &format!("/v1/{route}")).await.to_string();
        assert!(answer.contains("oslo") || answer.contains("shop"), "{route} shows nothing: {answer}");
        assert!(
            ["rome", "bank", "ledger", "vault", "secret"].iter().all(|hidden| !answer.contains(hidden)),
            "{route}: {answer}"
        );
    }
    for (method, route, body, status) in [
        ("GET", "gate?workload=shop/web&version=v1&env=all", Value::Null, 403),
        ("GET", "gate?workload=shop/web&version=v1&selector=nothing-has-this", Value::Null, 403),
        ("GET", "exports/ctrlplane", Value::Null, 403),
        ("GET", "exports/ctrlplane?location=oslo,rome", Value::Null, 404),
        ("GET", "exports/fleet", Value::Null, 403),
        ("PUT", "environments/all", json!({"selector": "a"}), 403),
        ("PATCH", "locations/oslo/labels", json!({}), 403),
        ("POST", "locations/oslo/retire", Value::Null, 403),
        ("POST", "locations/rome/retire", Value::Null, 404),
    ] {
        assert_eq!(server.request(&token, method, &format!("/v1/{route}"), Some(body)).await.0, status, "{route}");
    }
}

#[tokio::test]
async fn the_export_for_ctrlplane_has_every_location_and_is_never_empty() {
    let server = Server::new().await;
    assert_eq!(server.request(ADMIN, "GET", "/v1/exports/ctrlplane", None).await.0, 404);
    let _oslo = server.location("oslo", &["shop/web"]).await;
    server.label("oslo", json!({"env": "prod"})).await;
    server.enrol("new").await;
    server.pass(Duration::from_hours(25));
    let set = server.get("/v1/exports/ctrlplane").await;
    assert_eq!(set["resources"][0]["identifier"], "new");
    let expected = json!({
        "identifier": "oslo", "name": "oslo", "kind": "kubernetes-cluster", "version": "adsum/v1", "createdAt": super::START,
        "config": {}, "metadata": {"env": "prod", "adsum/freshness": "expired"},
    });
    assert_eq!(set["resources"][1], expected);
}
