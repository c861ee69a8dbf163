//! The Locations view when locations are in trouble: its notes, and its alerts.

use std::time::Duration;

use adsum_aggregator::{AlertRules, AlertSettings, ReceiverFormat, ReceiverUrl, Receivers};
use adsum_model::api::AlertKind;
use adsum_model::link::ScopeProof;
use adsum_model::{Kind, Reason};
use adsum_tests::browser::Browser;
use adsum_tests::receiver::{Answer, Receiver};
use adsum_tests::scripted::{Scripted, failing, hello, proof};
use serde_json::json;

use super::super::{ADMIN, Server};

#[tokio::test(flavor = "multi_thread")]
async fn alerts_stand_above_the_locations_and_lead_to_what_they_are_about() {
    let receiver = Receiver::start();
    receiver.answer(Answer::Status(404));
    let url = ReceiverUrl::new(ReceiverFormat::Slack, &receiver.url).unwrap();
    let settings = move || AlertSettings {
        rules: AlertRules::raising([AlertKind::Failed]),
        receivers: Receivers::new(vec![url.clone()], Default::default(), None).unwrap(),
    };
    let browser = Browser::start();
    let server = Server::alerting(settings).await;
    for name in ["eu-1", "eu-2", "store-114", "us-1"] {
        server.location(name, &["shop/web"]).await;
    }
    browser.sign_in(&server.url, ADMIN);
    browser.click("nav >> text=Locations");
    browser.await_text("tbody", "store-114");
    assert_eq!(browser.texts("[aria-label=Alerts]").len(), 0);

    let mut blind = server.location("eu-1", &[]).await;
    let mut cloned = server.location("eu-2", &[]).await;
    let mut broken = server.location("us-1", &[]).await;
    broken.report(vec![failing("shop/web", "v2", Reason::IMAGE_NOT_FOUND, "image <b>v2</b> does not exist")]).await;
    let mut copy = Scripted::dial(&server.enrol("eu-2").await).await;
    copy.send(hello("eu-2", "copy")).await;
    copy.receive().await;
    for _ in 0..8 {
        server.judged().await;
        server.pass(Duration::from_secs(45));
        let obstacle = Some("the API server does not answer".into());
        blind.heartbeat(0, vec![ScopeProof { age_ms: None, obstacle, ..proof(Kind::DEPLOYMENT, None) }]).await;
        cloned.prove().await;
        broken.prove().await;
    }
    let silence = json!({"locations": ["store-114"], "forSeconds": 7_200});
    server.judged().await;
    assert_eq!(server.request(ADMIN, "POST", "/v1/silences", Some(silence)).await.0, 201);

    browser.await_texts(".alert .state-label", &["Silent", "Blind", "Failed", "Conflict"]);
    browser.await_text(".alert:has-text('store-114')", "silenced");
    browser.await_text(".alert", "shop/web has failed in us-1: image <b>v2</b> does not exist");
    browser.await_text("[aria-label=eu-1] .notes", "Blind the API server does not answer");
    browser.await_text("[aria-label=eu-2] .notes", "Conflict two collectors claim this location");
    browser.await_text("[aria-label=store-114] .notes", "Silenced by");
    browser.await_text(".banner", "not reaching slack-1: it answered 404");
    browser.audit("alerts");

    browser.click(".alert >> text=eu-1 is blind");
    browser.await_texts("tbody th", &["eu-1"]);
    browser.await_texts(".alert .state-label", &["Blind"]);
    let failed = server.get("/v1/alerts?location=us-1").await["items"][0]["url"].clone();
    browser.visit(failed.as_str().unwrap());
    browser.await_text(".detail h2", "us-1");
}
