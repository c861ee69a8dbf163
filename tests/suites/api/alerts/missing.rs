//! Workloads that are missing or degraded, in alerts and in metrics.

use adsum_aggregator::AlertRules;
use adsum_model::api::AlertKind;
use adsum_model::link::{Report, ReportBody};
use adsum_model::{Problem, Reason};
use adsum_tests::scripted::{altered, key, report};
use serde_json::json;

use super::{ADMIN, Alerting, WEB, each, minutes, out_of_memory, seconds};
use crate::{assert_mentions, sample};

const FLEET: &str = "
locations: {oslo: {labels: {env: prod}}, rome: {labels: {env: dev}}}
environments: {prod: env=prod, dev: env=dev}
expect: [{workloads: [shop/web], env: prod}]
";

impl Alerting {
    async fn metric(&self, token: &str, series: &str) -> Option<f64> {
        sample(self.get_as(token, "/metrics").await.as_str().unwrap(), series)
    }
}

#[tokio::test]
async fn an_expected_workload_that_is_deleted_pages_until_it_is_back() {
    let server = Alerting::with(AlertRules::raising([AlertKind::Missing]), &[]).await;
    server.follow(FLEET).await.unwrap();
    let [mut oslo, mut rome] = [server.location("oslo", WEB).await, server.location("rome", WEB).await];
    for collector in [&mut oslo, &mut rome] {
        collector.report(vec![Report { key: key("shop/web"), body: ReportBody::Deleted }]).await;
    }
    server.run(minutes(2) - seconds(1), [&mut oslo, &mut rome]).await;
    server.expect(&[]).await;
    let series = r#"adsum_workload_trouble{environment="prod",namespace="shop",workload="web",workload_kind="",state="missing"}"#;
    assert_eq!(server.metric(ADMIN, series).await, Some(1.0));
    server.run(seconds(1), [&mut oslo, &mut rome]).await;
    assert_mentions(&server.expect_one("firing missing oslo").await.to_string(), &["shop/web", "expects it"]);
    let told = server.get("/v1/history?workload=shop/web&location=oslo").await["items"][0].take();
    assert_eq!([&told["event"], &told["workload"]], ["alertFired", "web"]);

    // Nothing shows that it is back while its location cannot be seen.
    let server = server.restart(minutes(1)).await;
    server.pass(minutes(3));
    server.expect(&[]).await;
    let [mut oslo, mut rome] = [server.location("oslo", WEB).await, server.location("rome", &[]).await];
    server.run(minutes(5), [&mut oslo, &mut rome]).await;
    server.expect(&["resolved missing oslo"]).await;
    assert_eq!(server.metric(ADMIN, series).await, None);
}

#[tokio::test]
async fn a_location_that_was_never_seen_has_nothing_missing() {
    let server = Alerting::with(AlertRules::raising([AlertKind::Missing]), &[]).await;
    server.follow(FLEET).await.unwrap();
    let _unsynced = server.connect("oslo").await;
    server.run(minutes(4), []).await;
    let alerts = server.judged().await;
    assert!(
        ["items", "held"].iter().all(|list| !each(&alerts[list], "kind").to_string().contains("missing")),
        "{alerts}"
    );
    assert!(!server.get("/metrics").await.as_str().unwrap().contains("adsum_workload_trouble{"));
}

#[tokio::test]
async fn a_degraded_workload_pages_only_if_that_is_on_and_it_lasts() {
    for (on_degraded, expected) in [(false, &[][..]), (true, &["firing degraded oslo"])] {
        let server = Alerting::with(AlertRules::raising(on_degraded.then_some(AlertKind::Degraded)), &[]).await;
        let mut oslo = server.location("oslo", WEB).await;
        let evicted = Problem::new(Reason::OUT_OF_MEMORY, "container app ran out of memory", true);
        oslo.report(vec![altered("shop/web", "v1", 2, |it| it.wanted.problem = Some(evicted.into()))]).await;
        assert_eq!(server.listed("").await, ["web@oslo degraded live"]);
        server.run(minutes(10) - seconds(1), [&mut oslo]).await;
        server.expect(&[]).await;
        server.run(seconds(1), [&mut oslo]).await;
        server.expect(expected).await;
        oslo.report(vec![report("shop/web", "v1", 3)]).await;
        server.run(minutes(10), [&mut oslo]).await;
        server.expect(&["resolved degraded oslo"][..expected.len()]).await;
    }
}

#[tokio::test]
async fn metrics_are_cut_by_environment_and_namespace_within_the_token_and_stay_bounded() {
    let server = Alerting::new().await;
    server.follow(FLEET).await.unwrap();
    let mut oslo = server.location("oslo", &["shop/web", "shop/cart", "bank/vault"]).await;
    let mut rome = server.location("rome", WEB).await;
    oslo.report(vec![out_of_memory("shop/web")]).await;
    let records = |env, namespace, state| {
        format!(r#"adsum_namespace_records{{environment="{env}",namespace="{namespace}",state="{state}"}}"#)
    };
    let (limited, _) = server.token(json!({"role": "reader", "namespaces": ["bank"]})).await;
    for (series, for_bank) in [
        (records("prod", "shop", "failed"), None),
        (records("prod", "shop", "ready"), None),
        (records("dev", "shop", "ready"), None),
        (records("prod", "bank", "ready"), Some(1.0)),
    ] {
        assert_eq!(
            (server.metric(ADMIN, &series).await, server.metric(&limited, &series).await),
            (Some(1.0), for_bank)
        );
    }

    for first in (0..1_200).step_by(100) {
        rome.report((first..first + 100).map(|it| out_of_memory(&format!("many/app-{it}"))).collect()).await;
    }
    let metrics = server.get("/metrics").await;
    assert_eq!(metrics.as_str().unwrap().matches("\nadsum_workload_trouble{").count(), 1_000);
    let omitted = r#"adsum_series_omitted{metric="adsum_workload_trouble"}"#;
    assert_eq!(server.metric(ADMIN, omitted).await, Some(201.0));

    server.pass(minutes(2));
    assert_eq!(server.metric(ADMIN, &records("prod", "bank", "ready")).await, None);
    assert_eq!(server.metric(ADMIN, &records("prod", "bank", "unknown")).await, Some(1.0));
}
