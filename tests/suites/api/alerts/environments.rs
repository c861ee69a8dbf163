//! An alert keeps to one environment, and its labels are true of all its locations.

use adsum_tests::scripted::report;
use serde_json::{Value, json};

use super::{Alerting, GRACE, each, gists, minutes, on_failed, out_of_memory, seconds};

impl Alerting {
    async fn label_each(&self, key: &str, values: &[(&str, &str)]) {
        for (location, value) in values {
            self.label(location, json!({key: value})).await;
        }
    }

    /// Rewrites the only alert as format 6 of SQLite, or format 1 of PostgreSQL, has one that spans locations.
    fn store_as_released(&self, id: &Value, labels: &Value, locations: [&str; 2]) {
        let contents = self.store.contents();
        let receiver = &contents.split_once(r#""told":[""#).unwrap().1[..16];
        let member = |since| json!({"since": since, "ailment": {"kind": "failed", "cause": "it ran out of memory"}, "recovering": false});
        let key = json!({"namespace": "shop", "name": "web", "kind": "Deployment"});
        let fired = "2026-01-02T03:04:00.000Z";
        let episode = json!({
            "id": id, "kind": "failed", "labels": labels,
            "complaint": {"workload": {"key": key, "kind": "failed", "reason": "OutOfMemory"}},
            "members": {locations[0]: member("2026-01-02T03:02:00.000Z"), locations[1]: member("2026-01-02T03:02:30.000Z")},
            "fired": fired, "grown": fired, "revised": fired, "resolved": null, "relapses": 0, "told": [receiver],
        });
        let table = if self.store.is_shared() { "adsum_documents" } else { "documents" };
        self.store.run(&format!("UPDATE {table} SET document = '{episode}' WHERE kind = 'alert'"));
    }
}

#[tokio::test]
async fn production_that_fails_after_staging_pages_and_each_resolves_by_itself() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut all = server.bring_back(&["stage", "eu", "us"]).await;
    server.label_each("env", &[("stage", "staging"), ("eu", "prod"), ("us", "prod")]).await;
    let mut fired = Vec::new();
    for (position, expected) in [&["firing failed stage"][..], &["firing failed eu"], &[]].into_iter().enumerate() {
        all[position].report(vec![out_of_memory("shop/web")]).await;
        server.run(minutes(2), &mut all).await;
        fired.extend(server.expect(expected).await);
    }
    assert_eq!(each(&json!(fired), "labels"), json!([{"env": "staging"}, {"env": "prod"}]));
    assert_eq!(gists(&server.get("/v1/alerts").await), ["firing failed stage", "firing failed eu,us"]);

    all[0].report(vec![report("shop/web", "v3", 3)]).await;
    server.run(minutes(1), &mut all).await;
    assert_eq!(server.expect_one("resolved failed stage").await["id"], fired[0]["id"]);
}

#[tokio::test]
async fn environments_that_fail_together_are_an_alert_each_whether_labelled_or_defined() {
    for key in ["env", "example.com/environment", "ring"] {
        let server = Alerting::with(on_failed(), &[]).await;
        let mut all = server.bring_back(&["eu", "stage", "us"]).await;
        server.label_each(key, &[("stage", "staging"), ("eu", "prod"), ("us", "prod")]).await;
        if key == "ring" {
            server.environment("prod", json!("ring=prod")).await;
        }
        for collector in &mut all {
            collector.report(vec![out_of_memory("shop/web")]).await;
        }
        server.run(minutes(2), &mut all).await;
        let fired = server.expect(&["firing failed eu,us", "firing failed stage"]).await;
        assert_eq!(each(&json!(fired), "labels"), json!([{key: "prod"}, {key: "staging"}]));
    }
}

#[tokio::test]
async fn an_outage_of_the_fleet_is_an_alert_for_each_environment() {
    let server = Alerting::new().await;
    server.lose(&["a", "b", "c", "d", "e"]).await;
    server.label_each("env", &[("a", "prod"), ("b", "prod"), ("c", "staging"), ("d", "staging"), ("e", "dev")]).await;
    server.pass(minutes(5));
    let fired = server.expect(&["firing fleet a,b", "firing fleet c,d", "firing silent e"]).await;
    assert_eq!(each(&each(&json!(fired), "labels"), "env"), json!(["prod", "staging", "dev"]));
}

#[tokio::test]
async fn a_location_joins_only_under_labels_that_it_has_and_a_label_for_each_makes_few_alerts() {
    let server = Alerting::with(on_failed(), &[]).await;
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let mut all = server.bring_back(&names).await;
    for (position, name) in names.into_iter().enumerate() {
        server.label(name, json!({"env": "prod", "store": name})).await;
        all[position].report(vec![out_of_memory("shop/web")]).await;
        server.run(minutes(2), &mut all).await;
        server.expect(&[format!("firing failed {name}").as_str()][..usize::from(position < 6)]).await;
    }
    let listed = server.get("/v1/alerts").await;
    assert_eq!(each(&each(&listed["items"], "labels"), "store"), json!(["a", "b", "c", "d", "e", null]));
    assert_eq!(gists(&listed)[5], "firing failed f,g,h");
}

#[tokio::test]
async fn locations_that_fail_moments_apart_are_one_alert_until_one_is_given_another_environment() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut all = server.bring_back(&["eu", "us"]).await;
    for (position, name) in ["eu", "us"].into_iter().enumerate() {
        server.label(name, json!({"env": "staging", "region": name})).await;
        all[position].report(vec![out_of_memory("shop/web")]).await;
        server.run(seconds(10), &mut all).await;
    }
    server.run(seconds(110), &mut all).await;
    assert_eq!(server.expect_one("firing failed eu,us").await["labels"], json!({"env": "staging"}));

    server.label("us", json!({"env": "prod"})).await;
    assert_eq!(server.expect_one("firing failed us").await["labels"], json!({"env": "prod", "region": "us"}));
    assert_eq!(gists(&server.get("/v1/alerts").await), ["firing failed eu", "firing failed us"]);
}

#[tokio::test]
async fn a_location_that_recovers_before_it_is_due_costs_anothers_alert_no_label() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut all = server.bring_back(&["eu", "us"]).await;
    for (position, name) in ["eu", "us"].into_iter().enumerate() {
        server.label(name, json!({"env": "prod", "team": name})).await;
        all[position].report(vec![out_of_memory("shop/web")]).await;
        server.run(seconds(10), &mut all).await;
    }
    server.run(seconds(105), &mut all).await;
    all[1].report(vec![adsum_tests::scripted::report("shop/web", "v1", 3)]).await;
    server.run(seconds(5), &mut all).await;
    assert_eq!(server.expect_one("firing failed eu").await["labels"], json!({"env": "prod", "team": "eu"}));
}

#[tokio::test]
async fn a_stored_alert_that_spans_environments_keeps_its_id_and_production_is_paged() {
    for labels in [json!({"env": "staging"}), json!({})] {
        let server = Alerting::with(on_failed(), &[]).await;
        let mut all = server.bring_back(&["stage", "prod"]).await;
        server.label_each("env", &[("stage", "staging"), ("prod", "prod")]).await;
        all[0].report(vec![out_of_memory("shop/web")]).await;
        server.run(minutes(2), &mut all).await;
        let id = server.expect_one("firing failed stage").await["id"].clone();
        all[1].report(vec![out_of_memory("shop/web")]).await;
        server.store_as_released(&id, &labels, ["stage", "prod"]);

        let server = server.restart(minutes(2)).await;
        server.expect(&[]).await;
        let listed = server.get("/v1/alerts").await;
        assert_eq!(gists(&listed), ["firing failed prod,stage"]);
        assert_eq!(listed["items"][0]["labels"], json!({}), "only what is true of both");

        let mut all = [server.location("stage", &[]).await, server.location("prod", &[]).await];
        server.run(GRACE, &mut all).await;
        let paged = server.expect_one("firing failed prod").await;
        assert_eq!(json!([paged["labels"], paged["since"]]), json!([{"env": "prod"}, "2026-01-02T03:02:30.000Z"]));
        let listed = server.get("/v1/alerts?resolved=true").await;
        assert_eq!(gists(&listed), ["firing failed stage", "firing failed prod"]);

        for collector in &mut all {
            collector.report(vec![report("shop/web", "v3", 3)]).await;
        }
        server.run(minutes(1), &mut all).await;
        let resolved = json!(server.expect(&["resolved failed prod", "resolved failed stage"]).await);
        assert_eq!(each(&resolved, "id"), json!([paged["id"], id]));
        assert_eq!(resolved[1]["labels"], labels);
    }
}
