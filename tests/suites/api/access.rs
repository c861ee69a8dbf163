//! Tokens, roles and limits.

use adsum_tests::scripted::{Scripted, report};
use serde_json::json;

use super::{ADMIN, Server};
use crate::{assert_mentions, gists};

#[tokio::test]
async fn limits_hold_for_lists_counts_suggestions_metrics_and_streams() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["bank/ledger", "shop/web"]).await;
    let mut rome = server.location("rome", &["shop/vault", "shop/web"]).await;
    let (token, _) = server.token(json!({"role": "reader", "locations": ["oslo"], "namespaces": ["shop"]})).await;

    let list = server.get_as(&token, "/v1/deployments").await;
    assert_eq!(gists(list["items"].as_array().unwrap()), ["web@oslo ready live"]);
    assert_eq!(server.get_as(&token, "/v1/locations").await["items"][0]["workloads"]["total"], 1);
    let mut everything = String::new();
    for path in [
        "/v1/locations",
        "/v1/locations/oslo",
        "/metrics",
        "/v1/deployments?workload=ledge",
        "/v1/deployments?workload=vaul",
    ] {
        everything += &server.get_as(&token, path).await.to_string();
    }
    assert_mentions(&everything, &[r#"adsum_records{location=\"oslo\",state=\"ready\"} 1"#]);
    assert!(!["rome", "bank", "ledger", "vault"].iter().any(|hidden| everything.contains(hidden)), "{everything}");
    for (path, status) in [
        ("/v1/locations/rome", 404),
        ("/v1/deployments?namespace=bank", 403),
        ("/v1/deployments?namespace=nowhere", 403),
        ("/org/acme/gvc/bank/workload/ledger/deployment/oslo", 403),
        ("/v1/locations/oslo/replicas?workload=bank/ledger", 403),
    ] {
        assert_eq!(server.request(&token, "GET", path, None).await.0, status, "{path}");
    }

    let mut stream = server.watch(&token, &[]).await;
    stream.expect(&["reset", "web@oslo ready live", "synced"]).await;
    rome.report(vec![report("shop/web", "v2", 3)]).await;
    oslo.report(vec![report("bank/ledger", "v2", 3), report("shop/web", "v2", 0)]).await;
    stream.expect(&["web@oslo deploying live"]).await;
}

#[tokio::test]
async fn revoking_a_token_ends_its_streams_and_links_and_outlasts_a_restart() {
    let server = Server::new().await;
    let (reader, reader_id) = server.token(json!({"role": "reader"})).await;
    let (collector, collector_id) = server.token(json!({"role": "collector", "locations": ["oslo"]})).await;
    let mut stream = server.watch(&reader, &[]).await;
    let mut link = Scripted::connect(&server.collector(&collector), "oslo", "first").await;
    stream.expect(&["reset", "synced"]).await;

    for id in [reader_id, collector_id] {
        assert_eq!(server.request(ADMIN, "DELETE", &format!("/v1/tokens/{id}"), None).await.0, 200);
    }
    stream.expect(&["error token_revoked"]).await;
    assert_mentions(&link.refusal().await, &["token_revoked"]);
    assert_eq!(server.restart(1).await.request(&reader, "GET", "/v1/locations", None).await.1["code"], "token_revoked");
}

#[tokio::test]
async fn a_limited_admin_cannot_reach_past_its_limits() {
    let server = Server::new().await;
    let (limited, _) = server.token(json!({"role": "admin", "locations": ["oslo"]})).await;
    let (_, wider_id) = server.token(json!({"role": "reader"})).await;
    for (grant, status) in [
        (json!({"role": "collector", "locations": ["oslo"]}), 201),
        (json!({"role": "reader"}), 403),
        (json!({"role": "reader", "locations": ["oslo", "rome"]}), 403),
        (json!({"role": "collector"}), 400),
        (json!({"role": "king"}), 422),
        (json!({"role": "reader", "locations": ["oslo"], "namespace": "shop"}), 422),
    ] {
        assert_eq!(server.request(&limited, "POST", "/v1/tokens", Some(grant.clone())).await.0, status, "{grant}");
    }
    assert_eq!(server.request(&limited, "DELETE", &format!("/v1/tokens/{wider_id}"), None).await.0, 404);
    assert_eq!(server.get_as(&limited, "/v1/tokens").await["items"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_new_token_given_at_start_replaces_the_old_one() {
    let server = Server::new().await;
    server.aggregator.adopt_admin_token(&"rotated".into()).await.unwrap();
    assert_eq!(server.request(ADMIN, "GET", "/v1/tokens", None).await.0, 401);
    assert_eq!(server.request("rotated", "GET", "/v1/tokens", None).await.0, 200);
}
