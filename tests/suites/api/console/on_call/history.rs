//! A workload's history, where it has more than changes of state.

use adsum_aggregator::AlertRules;
use adsum_model::Reason;
use adsum_model::api::AlertKind;
use adsum_model::template::RESTART_FIELD;
use adsum_tests::browser::Browser;
use adsum_tests::scripted::Scripted;
use serde_json::json;

use super::super::super::{ADMIN, Server};
use super::super::guards::MARKUP;
use super::super::releases::open;
use super::{Template, V1, V2, fail, pass};
use crate::assert_mentions;

#[tokio::test(flavor = "multi_thread")]
async fn scaling_alerts_and_silences_are_told_and_leave_the_timeline_whole() {
    let browser = Browser::start();
    let server = Server::with_alert_rules(AlertRules::raising([AlertKind::Failed])).await;
    let mut collector = Scripted::connect(&server.enrol("eu-1").await, "eu-1", "first").await;
    collector.sync("cluster").await;
    collector.report(vec![V1.ready(Some(Template("v0", V1.1)))]).await;
    collector.prove().await;
    let restarted = [V2.1, &[(RESTART_FIELD, "2026-01-02T03:00:00Z")]].concat();
    let restarted = Template("v2", &restarted);
    let reports = [
        V2.failing(V1),
        V2.report(Some(V1), 0, |it| fail(it, Reason::CONTAINER_EXITED)),
        restarted.ready(Some(V2)),
        restarted.report(Some(V2), 3, |it| it.desired = Some(2)),
    ];
    for report in reports {
        collector.report(vec![report]).await;
        for _ in 0..6 {
            server.judged().await;
            pass(&server, &mut collector, 1).await;
        }
    }
    let silence = json!({"locations": ["eu-1"], "forSeconds": 60, "comment": MARKUP});
    assert_eq!(server.request(ADMIN, "POST", "/v1/silences", Some(silence)).await.0, 201);
    pass(&server, &mut collector, 2).await;
    server.judged().await;

    open(&browser, &server, "workload=shop/web");
    browser.click(".history .more");
    let told = [
        "v1 first seen · last changed at Jan 2, 2026, 3:00:00 AM UTC: image",
        "rollout started · image web:v1 → web:v2",
        "alert fired · failed",
        "new cause · container app was killed",
        "Restarted · rollout restart, by helm",
        "alert resolved · no longer failed",
        "scaled · from 3 to 2",
        "alerts silenced · by",
        &format!("until Jan 2, 2026, 3:25:00 AM UTC · {MARKUP}"),
        "silence ended",
    ];
    assert_mentions(&browser.await_text(".events", "first seen"), &told);
    assert_eq!(browser.texts(".state-span.is-failed[title*=' failed for 12m']").len(), 1);
    assert_eq!(browser.texts(".state-span.is-ready[title*=' ready for 14m']:last-child").len(), 1);
    browser.evaluate("document.querySelector('.history').scrollIntoView()");
    browser.audit("events");
}
