//! What a search finds, what it says of the rest, and the order of what cannot be seen.

use std::sync::Arc;
use std::time::Duration;

use adsum_aggregator::{AlertRules, Clock};
use adsum_model::api::AlertKind;
use adsum_model::link::Report;
use adsum_model::{Kind, ReleaseMembership, ReleaseRef, SyncStatus, Tool, WorkloadKey};
use adsum_tests::scripted::{altered, certified, report, stateful_set};
use serde_json::{Value, json};

use super::{crashing, fleet, lines, locations, words, workload};
use crate::api::{ADMIN, Server};

fn of_flux(name: &str) -> ReleaseRef {
    let namespace = Some("flux-system".into());
    ReleaseRef { tool: Tool::Kustomization, namespace, name: name.into(), by_label: false, helm: None }
}

fn kustomization(name: &str, parent: Option<&str>) -> Report {
    let kind = Kind("Kustomization.kustomize.toolkit.fluxcd.io".into());
    let status = SyncStatus { parent: parent.map(of_flux), ..SyncStatus::default() };
    Report::of_sync(WorkloadKey::new("flux-system", name, kind), Ok(&status))
}

/// `NAME@LOCATION` of each cell.
fn cells(frame: &Value) -> String {
    let of_row = |row: &Value| {
        let name = row["workload"].as_str().unwrap().split_once(':').unwrap().1;
        Vec::from_iter(row["cells"].as_object().unwrap().keys().map(|location| format!("{name}@{location}")))
    };
    Vec::from_iter(frame["grid"]["rows"].as_array().unwrap().iter().flat_map(of_row)).join(" ")
}

#[tokio::test]
async fn a_search_knows_states_reasons_kinds_environments_labels_and_releases() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    let mut rome = server.location("rome", &["shop/checkout"]).await;
    server.label("oslo", json!({"tier": "gold"})).await;
    server.environment("prod", json!("tier=gold")).await;
    let web = altered("shop/web", "v1", 3, |it| {
        let of = of_flux("storefront");
        let membership = ReleaseMembership { of, chart: None, hook: false, comes_first: false, kept: false };
        Arc::make_mut(it.origin.get_or_insert_default()).release = Some(membership.into());
    });
    oslo.report(vec![crashing("shop/checkout"), stateful_set("shop/postgres", "17", 3)]).await;
    rome.report(vec![web, kustomization("root", None), kustomization("storefront", Some("root"))]).await;
    let mut console = server.console(ADMIN).await;
    for (search, expected) in [
        ("checkout failed", "checkout@oslo"),
        ("checkout FAIL", "checkout@oslo"),
        ("checkout ready", "checkout@rome"),
        ("checkout down", ""),
        ("checkout down,failed", "checkout@oslo"),
        ("oslo, rome checkout", "checkout@oslo checkout@rome"),
        ("container exited", "checkout@oslo"),
        ("statefulset", "postgres@oslo"),
        ("sts", "postgres@oslo"),
        ("shop/statefulset:postgres", "postgres@oslo"),
        ("shop/sts:post", "postgres@oslo"),
        ("shop/deployment:postgres", ""),
        ("checkout prod", "checkout@oslo"),
        ("checkout tier=gold", "checkout@oslo"),
        ("storefront", "web@rome"),
        ("flux-system/store", "web@rome"),
        ("flux-system/root", "web@rome"),
    ] {
        assert_eq!(cells(&console.look(fleet(json!({"search": search}))).await), expected, "{search}");
    }
}

#[tokio::test]
async fn there_is_no_all_clear_while_a_search_leaves_out_trouble_or_the_aggregator_has_a_fault() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/checkout", "bank/vault"]).await;
    let _rome = server.location("rome", &["shop/checkout"]).await;
    let verdict = |frame: &Value| lines(&json!([frame["overview"]]), &["allClear", "leftOut", "troubleCount"]);
    let mut console = server.console(ADMIN).await;
    assert_eq!(verdict(&console.look(fleet(json!({"search": "checkout v1"}))).await), ["true - 0"]);

    oslo.report(vec![crashing("shop/checkout")]).await;
    console.shows(verdict, ["false 1 0"]).await;
    let elsewhere = fleet(json!({"search": "v1", "filter": {"namespace": "bank"}}));
    assert_eq!(verdict(&console.look(elsewhere).await), ["true - 0"], "a filter means one thing");

    server.follow("locations: {oslo: {}, rome: {}}").await.unwrap();
    server.write_fleet_file("locations: [");
    console.shows(verdict, ["false - 0"]).await;
    assert_eq!(console.shown["overview"]["concernCount"], 0);
    assert_eq!(server.get("/v1/status?namespace=bank").await["allClear"], false);
}

#[tokio::test]
async fn a_search_narrows_the_alerts_and_counts_the_rest() {
    let server = Server::with_alert_rules(AlertRules::raising([AlertKind::Failed])).await;
    drop(server.location("rome", &["shop/web"]).await);
    let mut oslo = server.location("oslo", &[]).await;
    server.label("oslo", json!({"tier": "gold"})).await;
    server.environment("prod", json!("tier=gold")).await;
    oslo.report((0..51).map(|number| crashing(&format!("shop/app-{number:02}"))).collect()).await;
    for _ in 0..12 {
        server.judged().await;
        server.pass(Duration::from_secs(30));
        oslo.prove().await;
    }
    server.judged().await;
    let mut console = server.console(ADMIN).await;
    for (search, expected) in [
        ("", "52 0"),
        ("rome", "1 51"),
        ("silent", "1 51"),
        ("prod failed", "51 1"),
        ("app-07", "1 51"),
        ("nowhere", "0 52"),
    ] {
        let frame = console.look(locations(search, 0)).await;
        assert_eq!(lines(&json!([frame["locations"]]), &["alertCount", "alertsLeftOut"]), [expected], "{search}");
    }
    let second = console.look(json!({"view": {"type": "locations", "alerts": 1}})).await;
    assert_eq!(lines(&second["locations"]["alerts"], &["kind"]), ["failed", "failed"]);
    let silent = console.look(locations("silent", 0)).await;
    assert_eq!(lines(&silent["locations"]["items"], &["name"]), ["rome"]);
}

#[tokio::test]
async fn a_location_that_has_just_died_comes_before_those_long_gone_and_those_that_never_connected() {
    let server = Server::new().await;
    for number in 0..50 {
        server.enrol(&format!("a-{number:02}")).await;
    }
    drop(server.location("kyiv", &["shop/web"]).await);
    server.pass(Duration::from_hours(2));
    drop(server.location("rome", &["shop/web"]).await);
    let mut console = server.console(ADMIN).await;
    let first = |frame: &Value| lines(&frame["locations"]["items"], &["name", "freshness"])[..3].to_vec();
    console.look(locations("", 0)).await;
    console.shows(first, ["rome live", "kyiv stale", "a-00 silent"]).await;
    server.pass(Duration::from_secs(60));
    console.shows(first, ["rome silent", "kyiv stale", "a-00 silent"]).await;

    let status = server.get("/v1/status").await;
    assert_eq!(lines(&status["concerns"], &["locations"]), ["rome,kyiv", "a-00,a-01,a-02"]);
    let columns = &server.get("/v1/matrix").await["columns"];
    assert_eq!(lines(columns, &["name"])[..3], ["kyiv", "rome", "a-00"]);
    let why = console.look(workload("shop/web", 0, None)).await;
    assert_eq!(lines(&why["why"]["unseen"], &["location"])[..3], ["kyiv", "rome", "a-00"]);
    let releases = console.look(json!({"view": {"type": "releases"}})).await;
    assert_eq!(lines(&releases["releases"]["unseen"], &["location"])[..3], ["kyiv", "rome", "a-00"]);
}

#[tokio::test]
async fn a_list_may_have_spaces_and_an_empty_one_is_still_refused() {
    let server = Server::new().await;
    let mut collectors = Vec::new();
    for name in ["us-1", "us-2", "us-3"] {
        collectors.push(server.location(name, &[]).await);
        collectors.last_mut().unwrap().report(vec![report("shop/web", "v1", 3)]).await;
    }
    for list in ["us-1,+us-2", "us-1+us-2", "+us-1+,us-2,"] {
        let listed = server.get(&format!("/v1/deployments?location={list}&state=ready,+failed")).await;
        assert_eq!(lines(&listed["items"], &["name"]), ["us-1", "us-2"], "{list}");
    }
    assert_eq!(words(&server.get("/v1/matrix?state=failed,+ready").await["items"][0]["workload"]), "web");
    for list in ["", "+", ","] {
        assert_eq!(server.request(ADMIN, "GET", &format!("/v1/deployments?location={list}"), None).await.0, 400);
    }
}

#[tokio::test]
async fn a_problem_with_a_certificate_is_found_by_its_reason_and_is_not_passed_over() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/api"]).await;
    oslo.report(vec![certified("shop/web", "shop.example", server.clock.now(), 3)]).await;
    let mut console = server.console(ADMIN).await;
    let frame = console.look(fleet(json!({"search": "CertificateExpiring"}))).await;
    assert_eq!(cells(&frame), "web@oslo");
    assert_eq!(lines(&frame["overview"]["troubles"], &["state", "reason"]), ["ready CertificateExpiring"]);
    assert_eq!(console.look(fleet(json!({"search": "api"}))).await["overview"]["leftOut"], 1);
}
