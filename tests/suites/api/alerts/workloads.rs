//! One alert for a workload and a cause.

use adsum_aggregator::AlertRules;
use adsum_model::api::AlertKind;
use adsum_model::link::Report;
use adsum_model::{Problem, Reason};
use adsum_tests::scripted::{altered, failing, key, observation, report};
use serde_json::json;

use super::{Alerting, WEB, delays, each, gists, minutes, on_failed, out_of_memory, seconds, seen};

fn missing_image() -> Report {
    failing("shop/web", "v3", Reason::IMAGE_NOT_FOUND, "the image does not exist")
}

#[tokio::test]
async fn only_the_kinds_that_are_switched_on_fire() {
    for (on_failed, on_down, expected) in [
        (false, false, json!([])),
        (true, false, json!([["failed", "new"], ["failed", "replaced"]])),
        (false, true, json!([["down", "lost"], ["down", "replaced"]])),
        (true, true, json!([["down", "lost"], ["down", "replaced"], ["failed", "new"]])),
    ] {
        let server = Alerting::with(
            AlertRules::raising(
                [on_failed.then_some(AlertKind::Failed), on_down.then_some(AlertKind::Down)].into_iter().flatten(),
            ),
            &[],
        )
        .await;
        let mut oslo = server.location("oslo", &["shop/lost", "shop/replaced", "shop/well"]).await;
        oslo.report(vec![report("shop/lost", "v1", 0), out_of_memory("shop/new"), out_of_memory("shop/replaced")])
            .await;
        server.run(seconds(115), [&mut oslo]).await;
        server.expect(&[]).await;
        server.run(seconds(5), [&mut oslo]).await;
        let listed = server.judged().await;
        let fired = listed["items"].as_array().unwrap().iter().map(|it| json!([it["kind"], it["workload"]["name"]]));
        assert_eq!(json!(Vec::from_iter(fired)), expected);
    }
}

/// A failed rollout, beside an old version that serves or does not.
fn failed_beside_old(old_ready: u32) -> Report {
    altered("shop/web", "v2", 0, |it| {
        it.wanted.problem = Some(Problem::new(Reason::OUT_OF_MEMORY, "it ran out of memory", true).into());
        it.previous = [observation(&key("shop/web"), "v1", old_ready).wanted].into();
    })
}

#[tokio::test]
async fn a_failed_rollout_fires_even_if_it_is_down_by_turns_and_not_for_passing_by_on_its_way_up() {
    let down_then_serving = [(0, 120, &["firing down oslo"][..]), (3, 30, &[])];
    let by_turns = [(3, 90, &[][..]), (0, 90, &[]), (3, 5, &["firing failed oslo"])];
    for steps in [&by_turns[..], &down_then_serving] {
        let server = Alerting::with(AlertRules::raising([AlertKind::Down, AlertKind::Failed]), &[]).await;
        let mut oslo = server.location("oslo", WEB).await;
        for (old_ready, lasts, expected) in steps {
            oslo.report(vec![failed_beside_old(*old_ready)]).await;
            server.run(seconds(*lasts), [&mut oslo]).await;
            server.expect(expected).await;
            server.judged().await;
        }
    }
}

#[tokio::test]
async fn a_cause_is_one_alert_in_however_many_locations_until_the_last_recovers() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut all = server.bring_back(&["bern", "oslo", "rome"]).await;
    all[0].report(vec![out_of_memory("shop/web")]).await;
    all[1].report(vec![out_of_memory("shop/web")]).await;
    server.run(minutes(2), &mut all).await;
    let fired = server.expect_one("firing failed bern,oslo").await;
    let workload = json!({"namespace": "shop", "name": "web", "kind": "Deployment", "reason": "OutOfMemory"});
    assert_eq!(fired["workload"], workload);

    all[2].report(vec![out_of_memory("shop/web")]).await;
    server.run(minutes(2), &mut all).await;
    server.judged().await;
    all[0].report(vec![report("shop/web", "v3", 3)]).await;
    all[1].report(vec![report("shop/web", "v3", 3)]).await;
    server.run(minutes(2), &mut all).await;
    server.expect(&[]).await;
    assert_eq!(gists(&server.get("/v1/alerts").await), ["firing failed rome"]);
    all[2].report(vec![report("shop/web", "v3", 3)]).await;
    server.run(minutes(1), &mut all).await;
    assert_eq!(server.expect_one("resolved failed bern,oslo,rome").await["id"], fired["id"]);
}

#[tokio::test]
async fn causes_that_take_turns_fire_once_and_a_second_that_lasts_fires_too() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut oslo = server.location("oslo", WEB).await;
    for (report, lasts, reasons) in [
        (missing_image(), 90, &[][..]),
        (out_of_memory("shop/web"), 30, &["OutOfMemory"]),
        (missing_image(), 90, &[]),
        (out_of_memory("shop/web"), 30, &[]),
        (missing_image(), 120, &["ImageNotFound"]),
    ] {
        oslo.report(vec![report]).await;
        server.run(seconds(lasts), [&mut oslo]).await;
        let sent = server.expect(&["firing failed oslo"][..reasons.len()]).await;
        assert_eq!(each(&each(&json!(sent), "workload"), "reason"), json!(reasons));
    }
}

#[tokio::test]
async fn replicas_that_are_slow_to_start_again_are_the_same_outage() {
    let server = Alerting::with(AlertRules::raising([AlertKind::Down, AlertKind::Failed]), &[]).await;
    let mut oslo = server.location("oslo", WEB).await;
    for (report, expected) in [
        (failing("shop/web", "v1", Reason::CONTAINER_EXITED, "it exited"), &["firing down oslo"][..]),
        (report("shop/web", "v1", 0), &[]),
        (report("shop/web", "v1", 3), &["resolved down oslo"]),
    ] {
        oslo.report(vec![report]).await;
        server.run(minutes(5), [&mut oslo]).await;
        server.expect(expected).await;
    }
}

#[tokio::test]
async fn another_attempt_silence_and_expiry_resolve_nothing_and_deleting_does() {
    let server =
        Alerting::with(AlertRules { on: [AlertKind::Failed].into(), ..delays(&["silent,blind,stale=off"]) }, &[]).await;
    let mut oslo = server.location("oslo", WEB).await;
    oslo.report(vec![out_of_memory("shop/web")]).await;
    server.run(minutes(2), [&mut oslo]).await;
    server.expect(&["firing failed oslo"]).await;

    oslo.report(vec![report("shop/web", "v3", 0)]).await;
    server.run(minutes(5), [&mut oslo]).await;
    assert_eq!(server.listed("").await, ["web@oslo deploying live"]);
    server.expect(&[]).await;
    server.cut("oslo", oslo).await;
    for later in [minutes(5), minutes(25 * 60), minutes(5)] {
        server.pass(later);
        server.expect(&[]).await;
    }

    let mut oslo = server.location("oslo", &[]).await;
    oslo.report(vec![Report::deleted(key("shop/web"))]).await;
    server.run(minutes(1), [&mut oslo]).await;
    assert_eq!(server.expect_one("resolved failed oslo").await["message"], "shop/web is no longer in oslo");
}

#[tokio::test]
async fn a_namespace_that_is_no_longer_watched_resolves_once_its_records_have_gone() {
    let server =
        Alerting::with(AlertRules { on: [AlertKind::Failed].into(), ..delays(&["blind,stale=off"]) }, &[]).await;
    let mut oslo = server.connect("oslo").await;
    oslo.sync("cluster").await;
    oslo.report(vec![out_of_memory("shop/web")]).await;
    server.run_proving(minutes(2), &mut oslo, &[seen("bank"), seen("shop")]).await;
    server.expect(&["firing failed oslo"]).await;
    server.run_proving(minutes(10), &mut oslo, &[seen("bank")]).await;
    server.expect(&[]).await;

    server.pass(minutes(24 * 60));
    for _ in 0..2 {
        server.run_proving(minutes(1), &mut oslo, &[seen("bank")]).await;
    }
    server.expect(&["resolved failed oslo"]).await;
}

#[tokio::test]
async fn nothing_fires_for_the_workloads_of_a_dead_location_or_of_one_that_is_switched_off() {
    let server =
        Alerting::with(AlertRules { on: [AlertKind::Failed].into(), ..delays(&["failed,down=off@env!=prod"]) }, &[])
            .await;
    let mut all = server.bring_back(&["dead", "prod", "test"]).await;
    for name in ["dead", "prod"] {
        server.label(name, json!({"env": "prod"})).await;
    }
    for collector in &mut all {
        collector.report(vec![out_of_memory("shop/web")]).await;
    }
    server.cut("dead", all.remove(0)).await;
    server.run(minutes(5), &mut all).await;
    server.expect(&["firing failed prod", "firing silent dead"]).await;
    assert_eq!(gists(&server.get("/v1/alerts").await), ["firing silent dead", "firing failed prod"]);
}
