//! One alert for a fault that shows both in a custom resource and in its part.

use adsum_model::link::Report;
use adsum_model::{Health, Kind, Operator, Origin, Problem, Reason, RelatedWorkload, RunStatus};
use adsum_tests::scripted::{altered, as_kind, job};
use serde_json::json;

use super::{Alerting, each, minutes, on_failed};

fn orders(kind: &str) -> RelatedWorkload {
    RelatedWorkload { kind: Kind::of_word(kind), name: "orders".into() }
}

fn owner(health: Health) -> Report {
    let operator = Operator { health, message: "DiskFull".into(), parts: [orders("StatefulSet")].into() };
    as_kind("Database", altered("shop/orders", "v1", 3, |it| it.operator = Some(operator.into())))
}

fn part(crashes: bool) -> Report {
    let report = altered("shop/orders", "v1", if crashes { 0 } else { 3 }, |it| {
        it.origin = Some(Origin { owner: Some(orders("Database")), ..Origin::default() }.into());
        it.wanted.problem = crashes.then(|| Problem::new(Reason::CONTAINER_EXITED, "it exited", true).into());
    });
    as_kind("StatefulSet", report)
}

#[tokio::test]
async fn the_part_alerts_unless_its_owner_already_has() {
    let together = [(vec![owner(Health::Failed), part(true)], &["StatefulSet"][..]), (vec![], &[])];
    let owner_first = [(vec![owner(Health::Failed), part(false)], &["Database"][..]), (vec![part(true)], &[])];
    let part_first =
        [(vec![owner(Health::Ready), part(true)], &["StatefulSet"][..]), (vec![owner(Health::Failed)], &[])];
    for steps in [together, owner_first, part_first] {
        let server = Alerting::with(on_failed(), &[]).await;
        let mut oslo = server.location("oslo", &[]).await;
        for (reports, kinds) in steps {
            oslo.report(reports).await;
            server.run(minutes(3), [&mut oslo]).await;
            let sent = server.expect(&["firing failed oslo"][..kinds.len()]).await;
            assert_eq!(each(&each(&json!(sent), "workload"), "kind"), json!(kinds));
        }
    }
}

#[tokio::test]
async fn an_owner_that_still_fails_alerts_once_its_part_is_mended() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut oslo = server.location("oslo", &[]).await;
    oslo.report(vec![owner(Health::Failed), part(true)]).await;
    server.run(minutes(3), [&mut oslo]).await;
    server.expect(&["firing failed oslo"]).await;
    oslo.report(vec![part(false)]).await;
    server.run(minutes(3), [&mut oslo]).await;
    let sent = server.expect(&["firing failed oslo", "resolved failed oslo"]).await;
    assert_eq!(each(&each(&json!(sent), "workload"), "kind"), json!(["Database", "StatefulSet"]));
}

#[tokio::test]
async fn a_failed_job_alerts_and_a_running_one_does_not() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut oslo = server.location("oslo", &[]).await;
    let jobs = [("migrate", RunStatus::Failed), ("import", RunStatus::Active)];
    oslo.report(jobs.map(|run| job(&format!("shop/{}", run.0), &[run])).into()).await;
    server.run(minutes(3), [&mut oslo]).await;
    let workload = json!({"namespace": "shop", "name": "migrate", "kind": "Job", "reason": "BackoffLimit"});
    assert_eq!(server.expect_one("firing failed oslo").await["workload"], workload);
}
