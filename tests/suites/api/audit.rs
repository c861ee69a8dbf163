//! The audit log.

use std::time::Duration;

use adsum_model::session::FromReplica;
use serde_json::{Value, json};

use super::{ADMIN, START, Server, until};
use crate::assert_mentions;

impl Server {
    pub(super) async fn audit(&self, query: &str) -> Vec<String> {
        self.audit_as(ADMIN, query).await
    }

    /// Every page, oldest first, as `LOCATION WORKLOAD OUTCOME`, and any reason or exit code.
    async fn audit_as(&self, token: &str, query: &str) -> Vec<String> {
        let mut all = Vec::new();
        let mut after = String::new();
        loop {
            let page = self.get_as(token, &format!("/v1/audit?{query}{after}")).await;
            for entry in page["items"].as_array().unwrap() {
                let parts = ["location", "workload", "outcome", "reason", "exitCode"].map(|field| entry.get(field));
                all.insert(
                    0,
                    Vec::from_iter(parts.into_iter().flatten().map(Value::to_string)).join(" ").replace('"', ""),
                );
            }
            let Some(next) = page["next"].as_str() else { return all };
            after = format!("&after={next}");
        }
    }
}

#[tokio::test]
async fn an_entry_says_who_where_what_and_when_before_the_collector_has_a_ticket() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let (operator, token) = server.operator().await;
    let _near = server.ask(&operator, "oslo", "shop/web").await;
    oslo.pick().await;
    let order = oslo.dial_back().await;

    let entry = server.get("/v1/audit").await["items"][0].clone();
    let expected = json!({
        "id": entry["id"], "time": START, "token": token, "tokenName": "on call", "role": "operator", "client": "adsum",
        "location": "oslo", "namespace": "shop", "workload": "web", "workloadKind": "Deployment", "replica": "web-0",
        "container": "app", "action": {"type": "exec", "command": ["id"]}, "outcome": "granted",
    });
    assert_eq!(entry, expected);
    assert_mentions(&order.requester, &[entry["id"].as_str().unwrap(), &token]);
    assert_eq!(order.spec.choice.replica.unwrap(), "web-0", "it may go only to the replica that was recorded");
}

#[tokio::test]
async fn what_cannot_be_recorded_does_not_start_and_an_end_is_recorded_once_it_can_be() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let (mut earlier, far) = server.session(ADMIN, "oslo", &mut oslo).await;
    server.store.fill_only(&["audit"]);
    let mut near = server.ask(ADMIN, "oslo", "shop/web").await;
    oslo.pick().await;
    assert_mentions(&near.told().await, &["audit_failed", "nothing was started", "disk"]);
    far.say(FromReplica::Exited(3).encode()).await;
    assert_eq!(earlier.told().await, "exited 3");
    assert_eq!(server.audit("").await, ["oslo web granted"]);

    server.store.free();
    until("the end is recorded", async || server.audit("").await == ["oslo web granted 3"]).await;
    // The collector's next request is this one's pick, so it was sent no ticket in between.
    server.session(ADMIN, "oslo", &mut oslo).await;
}

#[tokio::test]
async fn an_aggregator_that_stops_tells_its_clients_and_records_their_ends() {
    let server = Server::new().await;
    let (mut near, _far) = server.session(ADMIN, "oslo", &mut server.session_collector("oslo").await).await;
    let server = server.restart(60).await;
    assert_eq!(near.told().await, "aggregator_stopped: the aggregator is stopping");
    assert_eq!(server.audit("").await, ["oslo web granted aggregator_stopped"]);
    assert_eq!(server.get("/v1/audit").await["items"][0]["endedAt"], START);
}

#[tokio::test]
async fn it_is_filtered_and_paged_within_an_admins_limits() {
    let server = Server::new().await;
    let _oslo = server.session_collector("oslo").await;
    let _rome = server.session_collector("rome").await;
    server.label("rome", json!({"env": "prod"})).await;
    let (reader, id) = server.token(json!({"role": "reader"})).await;
    for (token, location, workload) in
        [(&*reader, "oslo", "shop/web"), (&reader, "rome", "bank/ledger"), (ADMIN, "rome", "shop/cart")]
    {
        server.ask(token, location, workload).await.told().await;
        server.pass(Duration::from_secs(10));
    }
    let all = ["oslo web refused forbidden", "rome ledger refused forbidden", "rome cart refused not_found"];
    for (query, expected) in [
        ("limit=1", &all[..]),
        ("location=oslo", &all[..1]),
        ("selector=env%3Dprod", &all[1..]),
        ("namespace=bank", &all[1..2]),
        ("workload=shop/cart", &all[2..]),
        ("workload=bank/cart", &[]),
        (&format!("token={id}"), &all[..2]),
        ("since=15s", &all[2..]),
    ] {
        assert_eq!(server.audit(query).await, expected, "{query}");
    }
    let (limited, _) = server.token(json!({"role": "admin", "locations": ["rome"], "namespaces": ["shop"]})).await;
    assert_eq!(server.audit_as(&limited, "").await, all[2..]);
    assert_eq!(server.audit_as(&limited, &format!("token={id}")).await, [""; 0]);
    assert_eq!(server.request(&server.operator().await.0, "GET", "/v1/audit", None).await.0, 403);
}

#[tokio::test]
async fn refusals_push_out_only_their_own_tokens_and_age_removes_the_rest() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let (operator, _) = server.operator().await;
    let (mut near, far) = server.session(&operator, "oslo", &mut oslo).await;
    far.say(FromReplica::Exited(0).encode()).await;
    near.told().await;
    server.ask(ADMIN, "oslo", "shop/absent").await.told().await;
    for number in 0..1_002 {
        server.ask(&operator, "oslo", &format!("shop/guess-{number}")).await.told().await;
    }
    let kept = server.audit("limit=1000").await;
    assert_eq!(kept[..3], ["oslo web granted 0", "oslo absent refused not_found", "oslo guess-2 refused not_found"]);
    assert_eq!(kept.len(), 1_002);

    server.pass(Duration::from_hours(30 * 24 + 1));
    server.ask(ADMIN, "oslo", "shop/late").await.told().await;
    assert_eq!(
        (server.audit("").await, server.store.count("audit")),
        (vec!["oslo late refused not_found".to_owned()], 1)
    );
}
