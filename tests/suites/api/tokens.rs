//! A token's life: when it expires, when it was last used, and what the role `logs` may do.

use std::time::Duration;

use adsum_aggregator::Clock;
use adsum_tests::scripted::Scripted;
use serde_json::{Value, json};

use super::{ADMIN, Server, until};
use crate::assert_mentions;

const HOUR: Duration = Duration::from_hours(1);

impl Server {
    async fn listed_token(&self, id: &str) -> Value {
        let mut all = self.get("/v1/tokens").await;
        all["items"].as_array_mut().unwrap().iter_mut().find(|it| it["id"] == id).unwrap().take()
    }
}

#[tokio::test]
async fn all_that_a_token_has_opened_ends_with_it_and_a_restart_does_not_revive_it() {
    let server = Server::new().await;
    let (token, id) = server.token(json!({"role": "operator", "ttlSeconds": 3600})).await;
    let (collectors, _) = server.token(json!({"role": "collector", "locations": ["rome"], "ttlSeconds": 3600})).await;
    assert_eq!(server.listed_token(&id).await["expires"], json!(server.clock.now() + HOUR));
    server.pass(HOUR - Duration::from_secs(1));
    let mut link = Scripted::connect(&server.collector(&collectors), "rome", "first").await;
    let mut oslo = server.session_collector("oslo").await;
    let (mut near, _far) = server.session(&token, "oslo", &mut oslo).await;
    let mut stream = server.watch(&token, &[("workload", "shop/none"), ("location", "oslo")]).await;
    stream.expect(&["reset", "synced"]).await;
    let cookie = server.cookie(&token).await;
    assert_eq!(server.read_with(&cookie).await, "200");

    server.pass(Duration::from_secs(1));
    assert!(server.read_with(&cookie).await.starts_with("401"));
    stream.expect(&["error token_expired"]).await;
    assert_mentions(&near.told().await, &["token_expired"]);
    assert_mentions(&link.refusal().await, &["token_expired"]);
    assert_mentions(&server.ask(&token, "oslo", "shop/web").await.told().await, &["token_expired"]);

    let server = server.restart(0).await;
    let (status, why) = server.request(&token, "GET", "/v1/status", None).await;
    assert_eq!((status, &why["code"]), (401, &json!("token_expired")));
    assert_eq!(server.request(&token, "GET", "/org/acme", None).await.0, 401);
}

#[tokio::test]
async fn a_life_that_is_no_duration_is_refused() {
    let server = Server::new().await;
    for ttl in [json!(0), json!(-1), json!("1h"), json!(u64::MAX)] {
        let grant = json!({"role": "reader", "ttlSeconds": ttl});
        assert_eq!(server.request(ADMIN, "POST", "/v1/tokens", Some(grant)).await.1["code"], "bad_request", "{ttl}");
    }
}

#[tokio::test]
async fn the_last_use_is_that_of_a_request_a_cookie_or_an_open_link_and_is_stored() {
    let server = Server::new().await;
    let (token, id) = server.token(json!({"role": "reader"})).await;
    let (collectors, collector_id) = server.token(json!({"role": "collector", "locations": ["oslo"]})).await;
    assert_eq!(server.listed_token(&id).await.get("lastUsed"), None);
    let await_use = async |server: &Server, id: &str| {
        let now = json!(server.clock.now());
        until("the use is noted", async || server.listed_token(id).await["lastUsed"] == now).await;
    };
    let cookie = server.cookie(&token).await;
    await_use(&server, &id).await;
    let mut oslo = Scripted::connect(&server.collector(&collectors), "oslo", "first").await;
    oslo.sync("cluster").await;

    server.pass(2 * HOUR);
    server.read_with(&cookie).await;
    oslo.prove().await;
    await_use(&server, &id).await;
    // Another aggregator, which may hold the link, tells of it only through the store.
    if !server.store.is_shared() {
        await_use(&server, &collector_id).await;
    }
    let used = json!(server.clock.now());
    let server = server.restart(60).await;
    for id in [id, collector_id] {
        assert_eq!(server.listed_token(&id).await["lastUsed"], used);
    }
}

#[tokio::test]
async fn the_role_logs_reads_logs_and_opens_nothing_else() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let [logs, reader] =
        [server.token(json!({"role": "logs"})).await.0, server.token(json!({"role": "reader"})).await.0];
    let open = async |token: &str, action: Value| {
        let client = server.knock(token, "oslo").await;
        client.say(json!({"open": {"workload": "shop/web", "action": action}})).await;
        client
    };
    assert_mentions(&open(&reader, json!({"type": "logs"})).await.told().await, &["forbidden", "needs logs"]);
    for action in [json!({"type": "exec", "command": ["id"]}), json!({"type": "portForward", "ports": [80]})] {
        assert_mentions(&open(&logs, action).await.told().await, &["forbidden", "needs operator"]);
    }
    let mut near = open(&logs, json!({"type": "logs"})).await;
    let _far = oslo.serve().await;
    assert_eq!(near.told().await, "started");

    server.get_as(&logs, "/v1/status").await;
    for (path, body) in [
        ("/v1/silences", json!({"workload": "shop/web", "forSeconds": 60})),
        ("/remote/oslo/shop/web/portforward-ticket", json!({"port": 80})),
    ] {
        assert_eq!(server.request(&logs, "POST", path, Some(body)).await.0, 403, "{path}");
    }
}
