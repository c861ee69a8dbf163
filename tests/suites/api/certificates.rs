//! The fleet's certificates, and the metrics of its hosts.

use std::time::Duration;

use adsum_tests::scripted::{certified, report};
use serde_json::{Value, json};

use super::{ADMIN, Server};

/// Such as `a.test valid oslo,rome shop/web`.
fn rows(list: &Value) -> Vec<String> {
    let words = |value: &Value| value.to_string().replace(['"', '[', ']'], "");
    let row = |it: &Value| ["host", "state", "locations", "workloads"].map(|field| words(&it[field])).join(" ");
    list["items"].as_array().unwrap().iter().map(row).collect()
}

#[tokio::test]
async fn they_are_listed_soonest_first_within_a_tokens_limits_and_not_as_valid_once_unseen() {
    let server = Server::new().await;
    let now = server.get("/v1/certificates").await["time"].as_str().unwrap().parse().unwrap();
    let mut oslo = server.location("oslo", &["shop/plain"]).await;
    let mut rome = server.location("rome", &[]).await;
    let shop = || vec![certified("shop/web", "www.test", now, 60), certified("shop/cart", "www.test", now, 60)];
    oslo.report([shop(), vec![certified("bank/pay", "pay.test", now, 3)]].concat()).await;
    rome.report([shop(), vec![certified("shop/old", "old.test", now, -1)]].concat()).await;

    let all = [
        "old.test expired rome shop/old",
        "pay.test expiring oslo bank/pay",
        "www.test valid oslo,rome shop/cart,shop/web",
    ];
    assert_eq!(rows(&server.get("/v1/certificates").await), all);
    let first = server.get("/v1/certificates?limit=1").await;
    assert_eq!((rows(&first), &first["total"]), (vec![all[0].to_owned()], &json!(3)));
    assert_eq!(
        rows(&server.get("/v1/certificates?workload=web&location=rome").await),
        ["www.test valid rome shop/web"]
    );
    assert_eq!(server.get("/v1/certificates?workload=shop/wbe").await["suggestions"], json!(["shop/web"]));
    assert_eq!(server.request(ADMIN, "GET", "/v1/certificates?limit=0", None).await.0, 400);
    let (token, _) = server.token(json!({"role": "reader", "namespaces": ["bank"]})).await;
    assert_eq!(rows(&server.get_as(&token, "/v1/certificates").await), [all[1]]);
    let why = server.get("/v1/why?workload=bank/pay").await;
    assert_eq!(
        (&why["summary"], &why["causes"][0]["state"]),
        (&json!("1 location: certificate expiring"), &json!("ready"))
    );

    let scrape = async |token: &str| {
        let request = reqwest::Client::new().get(format!("{}/metrics", server.url)).bearer_auth(token);
        request.send().await.unwrap().text().await.unwrap()
    };
    let checks = |location, status, count| {
        format!("adsum_host_checks{{location=\"{location}\",step=\"Certified\",status=\"{status}\"}} {count}\n")
    };
    let expiry = format!(
        "adsum_host_certificate_expiry_time_seconds{{location=\"oslo\"}} {}\n",
        now.millis() / 1_000 + 3 * 86_400
    );
    let expiring = "adsum_host_certificates_expiring{location=\"oslo\"} 1\n";
    crate::assert_mentions(
        &scrape(ADMIN).await,
        &[&checks("oslo", "true", 3), &checks("rome", "false", 1), &expiry, expiring],
    );
    crate::assert_mentions(&scrape(&token).await, &[&checks("oslo", "true", 1)]);

    server.pass(Duration::from_secs(90));
    oslo.prove().await;
    oslo.report(vec![report("bank/pay", "v1", 3)]).await;
    let list = server.get("/v1/certificates").await;
    let expected = [
        "old.test unknown rome shop/old",
        "www.test valid oslo shop/cart,shop/web",
        "www.test unknown rome shop/cart,shop/web",
    ];
    assert_eq!((rows(&list), &list["unseen"][0]["location"]), (expected.map(String::from).to_vec(), &json!("rome")));
    assert_eq!(
        server.get("/v1/deployments?workload=shop/web&location=rome").await["items"][0]["status"]["certificates"][0]["state"],
        "unknown"
    );
    crate::assert_mentions(&scrape(ADMIN).await, &[&checks("rome", "unknown", 3), &checks("rome", "true", 0)]);
}

#[tokio::test]
async fn a_version_does_not_still_serve_behind_an_expired_certificate() {
    let server = Server::new().await;
    let now = server.get("/v1/certificates").await["time"].as_str().unwrap().parse().unwrap();
    let mut oslo = server.location("oslo", &[]).await;
    oslo.report(vec![certified("shop/web", "www.test", now, 60)]).await;
    server.pass(Duration::from_secs(90));
    oslo.prove().await;
    oslo.report(vec![certified("shop/web", "www.test", now, -1)]).await;
    let why = server.get("/v1/why?workload=shop/web").await;
    assert_eq!((&why["notServing"], &why["lastWorked"][0]["stillServing"]), (&json!(["oslo"]), &json!([])), "{why}");
}
