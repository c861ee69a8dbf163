//! What changed in a workload's template, and what differs between two places.

use std::sync::Arc;

use adsum_model::observation::HandEdit;
use adsum_model::template::RESTART_FIELD;
use adsum_tests::browser::Browser;
use adsum_tests::scripted::report;
use serde_json::json;

use super::super::super::Server;
use super::super::guards::MARKUP;
use super::super::releases::{await_query, open};
use super::{Template, V1, V2, location};
use crate::assert_mentions;

#[tokio::test(flavor = "multi_thread")]
async fn each_change_is_a_table_of_fields_and_that_of_the_focus_comes_first() {
    let browser = Browser::start();
    let server = Server::new().await;
    let v3 = Template("v3", &[("memory limit", MARKUP), ("env DB_URL", "#two"), ("env DEBUG", "#on")]);
    let restarted = [V1.1, &[(RESTART_FIELD, "2026-01-02T03:00:00Z")]].concat();
    let _collectors = [
        location(&server, "eu-1", vec![V1.ready(None), V2.failing(V1), v3.failing(V2)]).await,
        location(&server, "eu-2", vec![V1.ready(None), V2.ready(Some(V1))]).await,
        location(&server, "eu-3", vec![V1.ready(None), V2.ready(Some(V1))]).await,
        location(&server, "us-1", vec![V1.ready(None), Template("v1", &restarted).ready(Some(V1))]).await,
        location(&server, "us-2", vec![report("shop/web", "v1", 3)]).await,
    ];
    open(&browser, &server, "workload=shop/web");
    browser.await_texts(".change-group h3 > span", &["v2 → v3 in eu-1", "v1 → v2 in eu-2, eu-3"]);
    assert_mentions(&browser.texts(".causes .changed")[0], &["in eu-1", "memory limit 64Mi →", "by helm"]);
    let first = &browser.texts(".change-group")[0];
    assert_mentions(first, &[MARKUP, "Before that (from v1)", "256Mi 64Mi helm"]);
    let rows = [
        "image registry.example/shop/web:v1 registry.example/shop/web:v2 helm",
        "cpu limit 1 (not set)",
        "env DB_URL changed (value hidden) helm",
        "env DEBUG added (value hidden) helm",
        "memory limit 256Mi 64Mi helm",
    ];
    assert_mentions(&browser.texts(".change-group")[1], &rows);
    browser.click("text=Show 2 other changes");
    browser.await_text(".change-group:has-text('us-2')", "Its collector is too old to say what changed");
    browser.evaluate("document.querySelector('.template-changes').scrollIntoView()");
    browser.audit("changes");

    browser.click(".location-row >> text=us-1");
    browser.await_text(".change-group:first-of-type", "Rollout restart, by helm");
    assert_eq!(browser.texts(".change-group:first-of-type table").len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_the_failures_share_is_named_and_two_places_can_be_compared() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collectors = vec![location(&server, "us-old", vec![report("shop/web", "v1", 3)]).await];
    for (env, report) in [("prod", V2.failing(V1)), ("test", V1.ready(None))] {
        server.environment(env, json!(format!("env={env}"))).await;
        for name in (1..=6).map(|number| format!("{env}-{number}")) {
            collectors.push(location(&server, &name, vec![report.clone()]).await);
            server.label(&name, json!({"env": env})).await;
        }
    }
    let edit = HandEdit { container: "app".into(), field: "memory limit".into(), manager: "kubectl-edit".into() };
    let edited = Template("v1", &[("memory limit", "1Gi"), ("env DB_URL", "#one"), ("cpu limit", "1")]);
    let edited = edited.report(Some(V1), 3, |it| Arc::make_mut(it.spec.as_mut().unwrap()).hand_edits = [edit].into());
    collectors[12].report(vec![edited]).await;
    open(&browser, &server, "location=test-1,test-6");
    browser.await_text(".cell[title*='its template was edited']", "v1");
    assert_eq!(browser.texts(".cell:has(.icon:not(.state-icon))").len(), 1);
    browser.audit("edited");

    browser.visit(&format!("{}/?workload=shop/web", server.url));
    browser.await_text(".causes .shared", "What the failures share All 6 failing locations");
    browser.audit("shared");
    browser.click(".compare >> text=where it fails");
    browser.await_text(".comparison h3", "differ between prod-1 and test-1");

    let choose = "document.querySelectorAll('[name=side]').forEach((it, side) => {
        it.value = ['env:prod', 'env:test'][side];
        it.dispatchEvent(new Event('change'));
    })";
    browser.evaluate(choose);
    browser.click(".compare form button");
    await_query(&browser, "?workload=shop/web&between=env:prod,env:test");
    let comparison = browser.await_text(".comparison", "5 fields differ between prod and test");
    let memory = "memory limit 64Mi 256Mi in 5 locations 1Gi in test-6 edited by kubectl-edit";
    assert_mentions(&comparison, &[memory, "cpu limit (not set) 1", "not compared: env DB_URL; give the collectors"]);
    browser.evaluate("document.querySelector('.compare').scrollIntoView()");
    browser.audit("comparison");

    browser.visit(&format!("{}/?workload=shop/web&between=prod,us-old", server.url));
    let why = "Not compared: us-old: the collector is too old, or the workload has no pod template of its own.";
    browser.await_texts(".comparison", &[why]);

    browser.visit(&format!("{}/?workload=shop/web&between=prod,nowhere", server.url));
    browser.await_text("main [role=alert]", r#"There is no location or environment "nowhere""#);
    browser.click("text=Stop comparing");
    await_query(&browser, "?workload=shop/web");
    browser.await_text(".causes", "6 failed");
}
