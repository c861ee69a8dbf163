//! The matrix by environment, where one cell stands for locations that differ.

use std::time::Duration;

use adsum_model::Reason;
use adsum_model::link::Report;
use adsum_tests::browser::Browser;
use adsum_tests::scripted::{failing, key, report};
use serde_json::json;

use super::super::{ADMIN, Server};

#[tokio::test(flavor = "multi_thread")]
async fn each_version_has_its_own_state_count_and_age_and_follows_the_search_and_the_state_filter() {
    let browser = Browser::start();
    let server = Server::new().await;
    server.environment("prod", json!("env=prod")).await;
    let mut collectors = Vec::new();
    for name in ["a", "b", "c", "d", "edge"] {
        collectors.push(server.location(name, &["shop/cart", "shop/web"]).await);
        server.label(name, json!({"env": "prod"})).await;
    }
    collectors[0].report(vec![failing("shop/web", "v2", Reason::CONTAINER_EXITED, "it exited")]).await;
    collectors[4].report(vec![report("shop/cart", "v2", 3)]).await;
    browser.sign_in(&server.url, ADMIN);
    let shows = async |query: &str, cells: &[&str], collectors: &mut [adsum_tests::scripted::Scripted]| {
        for collector in collectors {
            collector.prove().await;
        }
        browser.visit(&format!("{}/?by=env&{query}", server.url));
        browser.await_texts(".cell", cells);
    };
    shows("", &["v1 ×4", "v2 ×1", "v2 ×1 failed", "v1 ×4"], &mut collectors).await;
    assert_eq!(browser.texts(".cell.is-failed"), ["v2 ×1 failed"]);
    shows("state=failed", &["v2 failed"], &mut collectors).await;
    shows("q=edge", &["v2", "v1"], &mut collectors).await;
    shows("q=shop/web+v1", &["v1 ×4"], &mut collectors).await;

    drop(collectors.pop());
    server.pass(Duration::from_mins(5));
    shows("", &["v2 ×1 5m old", "v1 ×4", "v2 ×1 failed", "v1 ×3", "+1"], &mut collectors).await;
    assert_eq!(browser.texts(".cell.is-failed"), ["v2 ×1 failed"]);
    assert_eq!(browser.texts(".cell.rest.is-unknown"), ["+1"]);
    browser.audit("environments");

    collectors[1].report(vec![Report::deleted(key("shop/cart"))]).await;
    browser.visit(&format!("{}/?workload=shop/cart", server.url));
    browser.await_text(".causes", "Deleted in b");
}
