//! Links that come and go.

use adsum_aggregator::AlertRules;
use adsum_model::api::AlertKind;
use adsum_model::link::{Report, ScopeProof};
use adsum_tests::scripted::report;

use super::{Alerting, GRACE, WEB, delays, minutes, on_failed, out_of_memory, seconds, seen};
use crate::assert_mentions;

impl Alerting {
    /// The collector of `oslo` connects, reports, stays for some seconds and is gone for some more.
    async fn visit(&self, reports: Vec<Report>, up: u64, down: u64) {
        let mut oslo = self.connect("oslo").await;
        oslo.sync("cluster").await;
        oslo.report(reports).await;
        oslo.prove().await;
        self.run(seconds(up), [&mut oslo]).await;
        self.judged().await;
        self.cut("oslo", oslo).await;
        self.pass(seconds(down));
        self.judged().await;
    }
}

#[tokio::test]
async fn a_workloads_delay_and_its_recovery_run_on_through_gaps() {
    let server =
        Alerting::with(AlertRules { on: [AlertKind::Down].into(), ..delays(&["silent,blind=off"]) }, &[]).await;
    server.lose(&["oslo"]).await;
    for (ready, expected) in [(0, &[][..]), (0, &["firing down oslo"]), (3, &[]), (3, &["resolved down oslo"])] {
        server.visit(vec![report("shop/web", "v1", ready)], 30, 61).await;
        server.expect(expected).await;
    }
}

#[tokio::test]
async fn a_recovery_that_is_seen_between_gaps_begins_the_delay_again() {
    let server =
        Alerting::with(AlertRules { on: [AlertKind::Down].into(), ..delays(&["silent,blind=off"]) }, &[]).await;
    server.lose(&["oslo"]).await;
    for ready in [0, 3, 0] {
        server.visit(vec![report("shop/web", "v1", ready)], 30, 61).await;
    }
    server.expect(&[]).await;
}

#[tokio::test]
async fn a_restart_does_not_begin_a_workloads_delay_again() {
    let server = Alerting::with(AlertRules { on: [AlertKind::Failed].into(), ..delays(&["failed=10m"]) }, &[]).await;
    let mut oslo = server.location("oslo", WEB).await;
    oslo.report(vec![out_of_memory("shop/web")]).await;
    server.run(minutes(10) - GRACE - seconds(10), [&mut oslo]).await;

    let server = server.restart(seconds(5)).await;
    let mut oslo = server.location("oslo", &[]).await;
    server.run(GRACE, [&mut oslo]).await;
    server.expect(&[]).await;
    server.run(seconds(5), [&mut oslo]).await;
    server.expect(&["firing failed oslo"]).await;
}

#[tokio::test]
async fn a_location_that_is_mostly_unseen_is_one_alert_until_its_link_holds() {
    let server = Alerting::with(on_failed(), &[]).await;
    for _ in 0..4 {
        server.visit(Vec::new(), 30, 61).await;
    }
    server.expect(&[]).await;
    server.visit(Vec::new(), 30, 61).await;
    let fired = server.expect_one("firing silent oslo").await;
    assert_mentions(fired["message"].as_str().unwrap(), &["comes and goes, and was unseen for 5m of the last 7m"]);
    for _ in 0..2 {
        server.visit(Vec::new(), 30, 61).await;
    }
    server.expect(&[]).await;

    // The lapses that it fired for do not count again.
    server.visit(Vec::new(), 60, 61).await;
    server.expect(&["resolved silent oslo"]).await;
}

#[tokio::test]
async fn a_location_that_is_mostly_seen_or_never_silent_raises_nothing() {
    for (up, down) in [(120, 70), (5, 55)] {
        let server = Alerting::new().await;
        for _ in 0..7 {
            server.visit(Vec::new(), up, down).await;
        }
        server.expect(&[]).await;
    }
}

#[tokio::test]
async fn proofs_that_all_arrive_too_old_do_not_put_off_the_alert() {
    let server = Alerting::new().await;
    let mut oslo = server.connect("oslo").await;
    oslo.sync("cluster").await;
    let late = [ScopeProof { age_ms: Some(70_000), ..seen("shop") }];
    for _ in 0..7 {
        server.run_proving(minutes(1), &mut oslo, &late).await;
    }
    server.expect(&["firing blind oslo"]).await;
}
