//! What a workload's alert says while its trouble changes, and which change it blames.

use adsum_aggregator::AlertRules;
use adsum_model::api::AlertKind;
use adsum_model::link::Report;
use adsum_model::template::{ChangeKind, FieldChange, TemplateChange};
use adsum_model::{Exposure, Observation, Problem, Reason, Spec, Timestamp};
use adsum_tests::scripted::{altered, certified, failing, key, observation, report};
use serde_json::json;

use super::super::wording::scaled_to;
use super::{Alerting, WEB, each, minutes, on_failed, out_of_memory};

async fn on_both() -> Alerting {
    Alerting::with(AlertRules::raising([AlertKind::Down, AlertKind::Failed]), &[]).await
}

#[tokio::test]
async fn the_alerts_for_two_reasons_tell_the_present_one_and_end_in_one_row_of_the_history() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut oslo = server.location("oslo", WEB).await;
    for next in [out_of_memory("shop/web"), failing("shop/web", "v2", Reason::IMAGE_NOT_FOUND, "no image")] {
        oslo.report(vec![next]).await;
        server.run(minutes(3), [&mut oslo]).await;
        server.expect_one("firing failed oslo").await;
    }
    let first = "shop/web has failed in oslo: at first out of memory, and now failed: no image; nothing is serving";
    assert_eq!(server.judged().await["items"][0]["message"], first);

    oslo.report(vec![report("shop/web", "v3", 3)]).await;
    server.run(minutes(2), [&mut oslo]).await;
    server.expect(&["resolved failed oslo"; 2]).await;
    let mut rows = server.history("").await;
    rows.retain(|row| row.contains("alert"));
    assert_eq!(rows, ["oslo alertFired", "oslo alertFired", "oslo alertResolved"]);
}

#[tokio::test]
async fn a_failed_rollout_that_goes_down_and_back_is_never_said_to_serve_or_to_have_recovered() {
    let beside_old = |ready| {
        altered("shop/web", "v2", 0, |it| {
            it.wanted.problem = Some(Problem::new(Reason::CONTAINER_EXITED, "it exited", true).into());
            it.previous = [observation(&key("shop/web"), "v1", ready).wanted].into();
        })
    };
    let server = on_both().await;
    let mut oslo = server.location("oslo", WEB).await;
    for (old_ready, expected) in [(3, "firing failed oslo"), (0, "firing down oslo")] {
        oslo.report(vec![beside_old(old_ready)]).await;
        server.run(minutes(3), [&mut oslo]).await;
        server.expect_one(expected).await;
    }
    let messages = [
        "shop/web is down in oslo: it exited; nothing is serving; its state is failed",
        "shop/web has failed in oslo: it exited; nothing is serving",
    ];
    assert_eq!(each(&server.judged().await["items"], "message"), json!(messages));

    oslo.report(vec![beside_old(3)]).await;
    server.run(minutes(2), [&mut oslo]).await;
    assert_eq!(server.expect_one("resolved down oslo").await["message"], "shop/web is no longer down in oslo after 3m");
}

#[tokio::test]
async fn a_workload_that_is_scaled_to_zero_is_not_said_to_recover() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut oslo = server.location("oslo", WEB).await;
    oslo.report(vec![out_of_memory("shop/web")]).await;
    server.run(minutes(3), [&mut oslo]).await;
    server.expect_one("firing failed oslo").await;

    oslo.report(vec![scaled_to(0)]).await;
    let message = "shop/web was scaled to zero in oslo, and this resolves if that holds";
    assert_eq!(server.judged().await["items"][0]["message"], message);
    server.run(minutes(2), [&mut oslo]).await;
    let resolved = server.expect_one("resolved failed oslo").await;
    assert_eq!(resolved["message"], "shop/web was scaled to zero in oslo after 3m");
}

#[tokio::test]
async fn an_alert_does_not_return_to_an_old_cause_when_its_recovery_goes_out_of_sight() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut oslo = server.location("oslo", WEB).await;
    oslo.report(vec![out_of_memory("shop/web")]).await;
    server.run(minutes(3), [&mut oslo]).await;
    server.expect_one("firing failed oslo").await;
    oslo.report(vec![report("shop/web", "v3", 3)]).await;
    server.judged().await;
    server.pass(minutes(2));
    let message = "shop/web has failed in oslo: this had ended when it was last seen, but it cannot be seen now";
    assert_eq!(server.judged().await["items"][0]["message"], message);
}

#[tokio::test]
async fn the_alert_for_an_expiring_certificate_says_when_that_has_expired() {
    let server = Alerting::with(AlertRules::raising([AlertKind::Certificate, AlertKind::Down]), &[]).await;
    let mut oslo = server.location("oslo", &[]).await;
    for (days, expected) in [(3, "firing certificate oslo"), (-1, "firing down oslo")] {
        oslo.report(vec![certified("shop/web", "web.test", Timestamp::default(), days)]).await;
        server.run(minutes(3), [&mut oslo]).await;
        server.expect_one(expected).await;
    }
    let message = "shop/web needs a certificate in oslo: the certificate of host web.test has expired";
    assert_eq!(server.judged().await["items"][1]["message"], message);
}

/// Version `v2`, which came with a new environment variable.
fn changed(ready: u32, alter: impl FnOnce(&mut Observation)) -> Report {
    let field = "env MODE".into();
    let field = FieldChange { container: None, field, change: ChangeKind::Added, before: None, after: None, by: None };
    let change = TemplateChange { from: "v1".into(), fields: [field].into(), ..TemplateChange::default() };
    altered("shop/web", "v2", ready, |it| {
        it.spec = Some(Spec { change: Some(change.into()), ..Spec::default() }.into());
        alter(it);
    })
}

#[tokio::test]
async fn a_change_is_offered_only_if_it_may_be_to_blame() {
    let problem = |reason| Some(Box::new(Problem::new(reason, "it broke", true)));
    let of_pods = |reason| changed(0, |it| it.wanted.problem = problem(reason));
    let exposure = || Exposure { fault: problem(Reason::NO_ENDPOINTS), gates: true, ..Exposure::default() };
    let unrouted = || changed(3, |it| it.exposure = Some(exposure().into()));
    for (worked_for, trouble, expected) in [
        (0, unrouted(), "it broke; its state is failed; changed: env MODE added"),
        (20, unrouted(), "it broke; its state is failed"),
        (20, of_pods(Reason::NODE_NOT_READY), "it broke; 0 of 3 ready"),
        (20, of_pods(Reason::OUT_OF_MEMORY), "it broke; 0 of 3 ready; changed 20m before: env MODE added"),
    ] {
        let server = on_both().await;
        let mut oslo = server.location("oslo", WEB).await;
        oslo.report(vec![changed(3, |_| {})]).await;
        server.run(minutes(worked_for), [&mut oslo]).await;
        oslo.report(vec![trouble]).await;
        server.run(minutes(3), [&mut oslo]).await;
        assert_eq!(server.expect_one("firing down oslo").await["details"][0]["cause"], expected);
    }
}
