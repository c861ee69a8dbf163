//! The names that a filter can have, and what is said of those that select nothing.

use adsum_tests::scripted::{Scripted, altered, stateful_set};
use serde_json::{Value, json};

use super::{ADMIN, Server};
use crate::assert_mentions;

async fn fleet() -> (Server, [Scripted; 2]) {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["bank/ledger", "shop/checkout", "shop/db"]).await;
    let rome = server.location("rome", &["shop/checkout", "vault/keys"]).await;
    let origin = json!({"release": {"of": {"tool": "Helm", "namespace": "shop", "name": "store"}}, "system": "retail"});
    let cart = altered("shop/cart", "v1", 3, |it| it.origin = serde_json::from_value(origin).unwrap());
    oslo.report(vec![stateful_set("shop/db", "v1", 3), cart]).await;
    server.label("oslo", json!({"region": "north", "stage": "live"})).await;
    server.label("rome", json!({"region": "south", "secret": "yes"})).await;
    for (name, selector) in [("prod", "stage=live"), ("summer", "region=south"), ("lab", "ring=0")] {
        server.environment(name, json!(selector)).await;
    }
    (server, [oslo, rome])
}

async fn said(server: &Server, token: &str, query: &str) -> String {
    let (_, answer) = server.request(token, "GET", &format!("/v1/names/unknown?{query}"), None).await;
    let items = answer["items"].as_array().cloned().unwrap_or_else(|| vec![answer]);
    Vec::from_iter(items.iter().map(|it| it["message"].as_str().unwrap())).join(" ")
}

#[tokio::test]
async fn each_name_that_selects_nothing_is_told_with_the_nearest() {
    let (server, _collectors) = fleet().await;
    for (query, expected) in [
        ("namespace=shpo", "No namespace shpo is known. Did you mean shop?"),
        ("namespace=zebra", "No namespace zebra is known. There are bank, shop, vault."),
        ("workload=shpo/checkout", "No workload shpo/checkout is known. Did you mean shop/checkout?"),
        ("workload=shpo/zebra", "No namespace shpo is known. Did you mean shop?"),
        ("workload=shop/zebra", "No workload shop/zebra is known."),
        ("workload=rome", "No workload rome is known. For the location rome, pass --location rome."),
        ("workload=shop/statefulst:db", "No kind statefulst is known. Did you mean statefulset?"),
        ("location=oslo,roem", "No location roem is known. Did you mean rome?"),
        ("selector=regoin=north", "No location has the label regoin. Did you mean region?"),
        ("selector=region=nroth", "No location has the label region=nroth. Did you mean region=north?"),
        ("system=retial", "No system retial is known. Did you mean retail?"),
        ("release=shop/stroe", "No release shop/stroe is known. Did you mean shop/store?"),
        ("env=prd", "there is no environment prd; did you mean prod?"),
        ("env=lab", "The environment lab is ring=0, which no location matches."),
        (
            "env=live",
            "there is no environment live, only a label; pass -l stage=live, or define it with `adsum env set live stage=live`",
        ),
        (
            "selector=env=prod",
            "No location has the label env. There are region, secret, stage. For the environment prod, pass --env prod.",
        ),
        // Each of these is known, though nothing has them all.
        ("workload=bank/ledger&location=rome&selector=!canary&system=retail&release=shop/store&env=prod", ""),
    ] {
        assert_eq!(said(&server, ADMIN, query).await, expected, "{query}");
    }
}

#[tokio::test]
async fn a_refusal_or_a_gate_that_names_what_is_unknown_suggests_the_nearest() {
    let (server, _collectors) = fleet().await;
    for (method, path, body, near) in [
        ("GET", "/v1/deployments?location=oslo,roem", None, "no such location; did you mean rome?"),
        ("GET", "/v1/alerts?location=roem", None, "did you mean rome?"),
        ("GET", "/v1/locations/roem", None, "did you mean rome?"),
        ("POST", "/v1/locations/roem/retire", None, "did you mean rome?"),
        ("POST", "/v1/silences", Some(json!({"locations": ["roem"], "forSeconds": 60})), "did you mean rome?"),
        ("DELETE", "/v1/environments/prd", None, "did you mean prod?"),
        ("GET", "/v1/diff?workload=shop/checkout&between=oslo,sumer", None, "did you mean summer?"),
        ("GET", "/v1/gate?workload=shop/statefulst:db&version=v1", None, "did you mean statefulset?"),
        ("GET", "/v1/gate?workload=shop/chekout&version=v1", None, "Did you mean shop/checkout?"),
        ("GET", "/v1/gate?workload=shop/checkout,shop/crat&version=v2", None, "Did you mean shop/cart?"),
        ("GET", "/v1/gate?system=retial&version=v1", None, "Did you mean retail?"),
    ] {
        assert_mentions(&server.request(ADMIN, method, path, body).await.1.to_string(), &[near]);
    }
}

async fn names(server: &Server, token: &str, query: &str) -> String {
    let list = server.get_as(token, &format!("/v1/names?{query}")).await;
    Vec::from_iter(list["items"].as_array().unwrap().iter().filter_map(Value::as_str)).join(" ")
}

#[tokio::test]
async fn names_are_listed_in_the_form_that_was_begun() {
    let (server, _collectors) = fleet().await;
    for (query, expected) in [
        ("of=workload&prefix=shop/", "shop/cart shop/checkout shop/db shop/deployment:db shop/statefulset:db"),
        ("of=workload&prefix=shop/deployment:c", "shop/deployment:cart shop/deployment:checkout"),
        ("of=workload&prefix=che", "checkout"),
        ("of=workload&namespace=bank", "ledger"),
        ("of=workload&env=summer", "shop/checkout vault/keys"),
        ("of=label&prefix=reg", "region=north region=south"),
        ("of=environment", "lab prod summer"),
        ("of=release", "shop/store"),
        ("of=system", "retail"),
    ] {
        assert_eq!(names(&server, ADMIN, query).await, expected, "{query}");
    }
}

#[tokio::test]
async fn a_token_is_told_of_no_name_beyond_its_limits() {
    let (server, _collectors) = fleet().await;
    let (token, _) =
        server.token(json!({"role": "reader", "locations": ["oslo"], "namespaces": ["shop", "vault"]})).await;
    for (query, expected) in [
        ("of=namespace", "shop"),
        ("of=location", "oslo"),
        ("of=environment", "prod"),
        ("of=label", "region=north stage=live"),
        ("of=workload&prefix=v", ""),
        ("of=workload&prefix=l", ""),
    ] {
        assert_eq!(names(&server, &token, query).await, expected, "{query}");
    }
    for (query, expected) in [
        ("namespace=shpo", "this token does not cover the namespace shpo; did you mean shop?"),
        ("namespace=bnak", "this token does not cover the namespace bnak; ask an admin for one that does"),
        ("workload=vault/key", "No namespace vault is known. There is only shop."),
        ("location=rome", "No location rome is known. There is only oslo."),
        ("location=roem", "No location roem is known. There is only oslo."),
        ("selector=secret", "No location has the label secret. There are region, stage."),
        ("env=sumer", "there is no environment sumer; there are prod"),
        ("env=south", "there is no environment south; there are prod"),
    ] {
        assert_eq!(said(&server, &token, query).await, expected, "{query}");
    }
}
