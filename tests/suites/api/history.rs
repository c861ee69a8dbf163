//! Stored transitions.

use std::time::Duration;

use adsum_model::link::Report;
use adsum_model::{Origin, Reason};
use adsum_tests::scripted::{altered, failing, key, report};
use serde_json::{Value, json};

use super::{HISTORY_COUNT, Server, until};

impl Server {
    /// Every page, oldest first, as `LOCATION EVENT VERSION SECONDS`.
    pub(super) async fn history(&self, query: &str) -> Vec<String> {
        let mut all = Vec::new();
        let mut after = String::new();
        loop {
            let page = self.get(&format!("/v1/history?{query}{after}")).await;
            for it in page["items"].as_array().unwrap() {
                let parts = [&it["location"], &it["event"], &it["release"]["version"], &it["durationSeconds"]];
                all.insert(
                    0,
                    Vec::from_iter(parts.into_iter().filter(|it| !it.is_null()).map(Value::to_string))
                        .join(" ")
                        .replace('"', ""),
                );
            }
            let Some(next) = page["next"].as_str() else { return all };
            after = format!("&after={next}");
        }
    }
}

#[tokio::test]
async fn a_workloads_transitions_have_their_durations_causes_and_commits_and_outlive_it() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/other", "shop/web"]).await;
    let origin = Origin { commit: Some("abc123".into()), change_cause: Some("New prices".into()), ..Origin::default() };
    let crashing = |tag| failing("shop/web", tag, Reason::CONTAINER_EXITED, "it exited");
    for (seconds, next) in [
        (1, altered("shop/web", "v2", 0, |it| it.origin = Some(origin.into()))),
        (1, report("shop/web", "v2", 1)),
        (6, crashing("v2")),
        (1, report("shop/web", "v1", 1)),
        (4, report("shop/web", "v1", 3)),
        (1, report("shop/web", "v1", 2)),
        (1, crashing("v1")),
        (9, report("shop/web", "v1", 3)),
        (1, Report::deleted(key("shop/web"))),
    ] {
        server.pass(Duration::from_secs(seconds));
        oslo.report(vec![next]).await;
    }
    let server = server.restart(1).await;
    let expected = [
        "seen v1",
        "started v2",
        "stopped v2 7",
        "rolledBack v1",
        "ready v1 4",
        "down v1",
        "recovered v1 9",
        "deleted v1",
    ];
    assert_eq!(server.history("workload=shop/web&limit=3").await, expected.map(|it| format!("oslo {it}")));
    assert_eq!(server.history("workload=web&since=5s").await.len(), 2);
    let items = &server.get("/v1/history?workload=shop/web").await["items"];
    assert_eq!(
        json!([items[6]["release"]["commit"], items[6]["release"]["changeCause"]]),
        json!(["abc123", "New prices"])
    );
    assert_eq!(
        json!([items[5]["reason"], items[5]["message"]]),
        json!(["ContainerExited", "it exited; nothing is serving"])
    );
}

#[tokio::test]
async fn a_silence_is_in_the_history_of_its_location_and_its_workloads_and_dates_nothing() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let _rome = server.location("rome", &["shop/cart"]).await;
    oslo.report(vec![report("shop/web", "v2", 0)]).await;
    server.pass(Duration::from_secs(90));
    until("both are silent", async || server.history("").await.len() == 5).await;
    oslo.report(vec![report("shop/web", "v2", 3)]).await;
    oslo.prove().await;
    let expected = ["oslo seen v1", "oslo started v2", "oslo wentSilent", "oslo ready v2", "oslo cameBack 90"];
    assert_eq!([server.history("workload=web").await, server.history("location=oslo").await], [expected; 2]);

    let server = server.restart(3_600).await;
    let latest = &server.get("/v1/history?location=oslo").await["items"][0];
    assert_eq!(json!([latest["event"], latest["message"]]), json!(["wentSilent", "the aggregator was not running"]));
}

#[tokio::test]
async fn retention_is_bounded_for_one_workload_by_count_and_by_age() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/quiet"]).await;
    for number in 0..150 {
        oslo.report(vec![report("shop/flapping", &format!("v{number}"), 3)]).await;
    }
    let flapping = server.history("workload=flapping").await;
    assert_eq!((flapping.len(), flapping[0].as_str()), (200, "oslo started v50"));
    assert_eq!(server.history("workload=quiet").await, ["oslo seen v1"]);
    let server = server.restart(0).await;
    assert_eq!(server.history("workload=flapping").await, flapping);
    let mut oslo = server.location("oslo", &["shop/other"]).await;
    assert_eq!(server.store.count("history"), 202);

    oslo.report((0..400).map(|number| report(&format!("shop/w{number}"), "v1", 3)).collect()).await;
    assert_eq!(server.store.count("history"), HISTORY_COUNT);
    let server = server.restart(8 * 24 * 3_600).await;
    assert_eq!((server.history("").await, server.store.count("history")), (vec!["oslo wentSilent".to_owned()], 1));
}

#[tokio::test]
async fn a_namespace_beyond_the_token_is_refused_before_the_page_is_looked_at() {
    let server = Server::new().await;
    let (token, _) = server.token(json!({"role": "reader", "namespaces": ["shop"]})).await;
    let (status, body) = server.request(&token, "GET", "/v1/history?namespace=bank&since=never", None).await;
    assert_eq!(status, 403, "{body}");
}
