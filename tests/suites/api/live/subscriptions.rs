//! What is sent again, what is refused, and what a limited token is kept from.

use std::time::Duration;

use adsum_tests::scripted::report;
use serde_json::json;

use super::{NOTHING, counts, crashing, fleet, grid, locations, parts, words, workload};
use crate::api::{ADMIN, START, Server};
use crate::assert_mentions;

#[tokio::test]
async fn only_the_parts_that_changed_are_sent_again() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/cart", "shop/web"]).await;
    let mut console = server.console(ADMIN).await;
    let first_row = fleet(json!({"rows": {"first": 0, "count": 1}}));
    assert_eq!(parts(&console.look(first_row.clone()).await), ["changes", "grid", "overview", "roster"]);
    assert_eq!(parts(&console.frame().await), NOTHING);
    oslo.report(vec![crashing("shop/web")]).await;
    assert_eq!(console.shows(counts, json!({"failed": 1, "ready": 1})).await, ["overview"]);
    oslo.report(vec![report("shop/cart", "v2", 3)]).await;
    assert_eq!(console.shows(grid, "oslo | shop/cart: oslo v2 ready").await, ["grid"]);
    assert_eq!(parts(&console.look(first_row).await), ["changes", "grid", "overview", "roster"]);

    assert_eq!(parts(&console.look(workload("web", 0, None)).await), ["diff", "history", "roster", "why", "workload"]);
    server.pass(Duration::from_secs(1));
    assert_eq!(console.shows(|it| it["time"] == START, false).await, NOTHING, "a later time is no news");
}

#[tokio::test]
async fn a_refusal_leaves_the_stream_open_and_ends_when_its_cause_does() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["bank/web", "shop/web"]).await;
    let mut console = server.console(ADMIN).await;
    for (subscription, hint) in [
        (fleet(json!({"states": ["green"]})), "is not a state"),
        (fleet(json!({"search": "a b c d e f g h i"})), "at most 8 words"),
        (fleet(json!({"filter": {"selector": "a=b c"}})), "at column 5"),
        (json!({"view": {"type": "workload"}}), "name a workload"),
        (workload("web", 0, None), "choose one of bank/web, shop/web"),
        (fleet(json!({"filter": {"env": "prod"}})), "there is no environment prod"),
    ] {
        let frame = console.look(subscription).await;
        assert_eq!(parts(&frame), ["refused", "roster"]);
        assert_mentions(&words(&frame["refused"]["message"]), &[hint]);
    }
    assert_eq!(parts(&console.frame().await), ["refused", "roster"]);
    server.environment("prod", "!ring".into()).await;
    let sent = console.shows(|it| counts(it)["ready"].clone(), 2).await;
    assert_mentions(&sent.join(" "), &["grid", "roster"]);
    assert_eq!(console.frame().await.get("refused"), None);
}

#[tokio::test]
async fn a_malformed_subscription_is_explained_and_closes_the_stream() {
    let server = Server::new().await;
    for text in ["{", r#"{"id":1,"view":{"type":"map"}}"#, r#"{"id":1,"view":{"type":"locations","page":-1}}"#] {
        let mut stream = server.console(ADMIN).await.stream;
        stream.channel.send(text.into()).await.unwrap();
        assert_mentions(&stream.message().await.to_string(), &["bad_request", "the subscription is malformed"]);
        assert!(stream.channel.receive().await.is_err());
    }
}

#[tokio::test]
async fn a_limited_token_is_sent_nothing_past_its_limits_whatever_others_have_asked() {
    let server = Server::new().await;
    let mut collectors = Vec::new();
    for (name, env, tag) in [("oslo", "north", "1.0"), ("rome", "south", "9.9.9")] {
        let mut collector = server.location(name, &[]).await;
        collector
            .report(vec![report("shop/web", tag, 3), crashing("bank/ledger"), report("bank/vault", "v2", 1)])
            .await;
        server.label(name, json!({"env": env})).await;
        server.environment(env, format!("env={env}").into()).await;
        collectors.push(collector);
    }
    let file = "environments:\n  all: env\nexpect:\n  - workloads: [bank/audit]\n";
    server.follow(file).await.unwrap();
    let mut admin = server.console(ADMIN).await;
    for (grant, hidden, states, foreign) in [
        (
            json!({"role": "reader", "namespaces": ["shop"]}),
            &["bank", "ledger", "vault", "audit"][..],
            json!({"ready": 2}),
            403,
        ),
        (
            json!({"role": "reader", "locations": ["oslo"]}),
            &["rome", "south", "9.9.9"],
            json!({"ready": 1, "failed": 1, "deploying": 1, "missing": 1}),
            0,
        ),
    ] {
        let mut console = server.console(&server.token(grant).await.0).await;
        for subscription in [
            fleet(json!({"by": "environment"})),
            fleet(json!({"search": "9.9"})),
            fleet(json!({"drift": true, "filter": {"env": "all"}})),
            workload("web", 0, Some("rome")),
            workload("ledge", 0, None),
            locations("", 0),
            fleet(json!({})),
        ] {
            admin.look(subscription.clone()).await;
            let frame = console.look(subscription).await.to_string();
            assert!(!frame.contains("refused") && !hidden.iter().any(|it| frame.contains(it)), "{frame}");
        }
        assert_eq!(counts(&console.shown), states);
        let asked = console.look(workload("bank/ledger", 0, None)).await;
        assert_eq!(asked["refused"]["status"].as_u64().unwrap_or_default(), foreign);
    }
}
