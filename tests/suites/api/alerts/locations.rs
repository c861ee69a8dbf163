//! One alert for one location.

use adsum_model::Observation;
use adsum_model::link::{Report, ScopeProof};
use adsum_tests::receiver::Receiver;
use adsum_tests::scripted::{Scripted, hello, key, observation};
use serde_json::json;

use super::{Alerting, WEB, delays, each, forbidden, gists, minutes, seconds, seen, until, webhook};
use crate::assert_mentions;

#[tokio::test]
async fn a_dead_location_is_one_alert_through_silent_stale_and_expiry() {
    let server = Alerting::new().await;
    let oslo = server.location("oslo", &["shop/cart", "shop/web"]).await;
    server.label("oslo", json!({"env": "prod"})).await;
    server.cut("oslo", oslo).await;
    server.pass(seconds(299));
    server.expect(&[]).await;
    assert_eq!(each(&server.get("/v1/alerts").await["held"], "due"), json!(["2026-01-02T03:07:00.000Z"]));

    server.pass(seconds(1));
    let fired = server.expect_one("firing silent oslo").await;
    assert_mentions(fired["message"].as_str().unwrap(), &["oslo is silent: its collector is not connected; its last"]);
    assert_eq!(
        json!([fired["severity"], fired["labels"], fired["since"], fired["url"]]),
        json!(["critical", {"env": "prod"}, "2026-01-02T03:02:00.000Z", format!("{}/?view=locations&location=oslo", server.url)])
    );
    for later in [minutes(45), minutes(25 * 60)] {
        server.pass(later);
        server.expect(&[]).await;
        let listed = server.get("/v1/alerts").await;
        assert_eq!((each(&listed["items"], "id"), &listed["held"]), (json!([fired["id"]]), &json!([])));
        assert_mentions(&each(&listed["items"], "message").to_string(), &["oslo is stale"]);
    }
    assert!(server.listed("").await.is_empty());

    let mut oslo = server.location("oslo", WEB).await;
    server.run(seconds(55), [&mut oslo]).await;
    server.expect(&[]).await;
    server.run(seconds(5), [&mut oslo]).await;
    let resolved = server.expect_one("resolved silent oslo").await;
    assert_eq!(resolved["id"], fired["id"]);
    assert_mentions(resolved["message"].as_str().unwrap(), &["oslo is back after"]);
    assert!(gists(&server.get("/v1/alerts").await).is_empty());
}

#[tokio::test]
async fn a_collector_that_proves_once_and_dies_again_resolves_nothing() {
    let server = Alerting::new().await;
    server.lose(&["oslo"]).await;
    server.pass(minutes(5));
    server.expect(&["firing silent oslo"]).await;
    server.lose(&["oslo"]).await;
    for (later, recovering) in [(seconds(0), true), (seconds(59), true), (seconds(2), false), (minutes(10), false)] {
        server.pass(later);
        server.expect(&[]).await;
        assert_eq!(server.get("/v1/alerts").await["items"][0]["recovering"] == true, recovering);
    }
}

#[tokio::test]
async fn a_collector_that_is_gone_is_not_called_blind_because_its_proofs_lapse_one_by_one() {
    let server = Alerting::with(delays(&["1s"]), &[]).await;
    let mut oslo = server.location("oslo", WEB).await;
    server.pass(seconds(10));
    oslo.heartbeat(u64::MAX, vec![ScopeProof { age_ms: Some(10_000), ..seen("shop") }, seen("bank")]).await;
    server.cut("oslo", oslo).await;
    server.pass(seconds(55));
    server.expect(&["firing silent oslo"]).await;
}

#[tokio::test]
async fn delays_differ_by_selector_and_stale_fires_where_silent_is_off() {
    let rules = delays(&["1s@tier=eager", "12h@tier=edge", "silent,blind=off@tier=lab", "off@tier=dev"]);
    let server = Alerting::with(rules, &[]).await;
    for tier in ["eager", "plain", "lab", "edge", "dev"] {
        server.lose(&[tier]).await;
        server.label(tier, json!({"tier": tier})).await;
    }
    let mut passed = seconds(0);
    for (due, expected) in [
        (minutes(1), "firing silent eager"),
        (minutes(5), "firing silent plain"),
        (minutes(45), "firing stale lab"),
        (minutes(12 * 60), "firing stale edge"),
    ] {
        server.pass(due - std::mem::replace(&mut passed, due) - seconds(1));
        server.expect(&[]).await;
        server.pass(seconds(1));
        server.expect(&[expected]).await;
    }
    server.pass(minutes(48 * 60));
    server.expect(&[]).await;
}

#[tokio::test]
async fn a_location_of_only_suspended_workloads_is_never_stale() {
    let server = Alerting::with(delays(&["silent=off"]), &[]).await;
    let suspended = Observation { desired: Some(0), suspended: true, ..observation(&key("shop/job"), "v1", 0) };
    for (name, others) in [("asleep", &[][..]), ("mixed", WEB)] {
        let mut collector = server.location(name, others).await;
        collector.report(vec![Report::new(key("shop/job"), Ok(&suspended))]).await;
        server.cut(name, collector).await;
    }
    server.pass(minutes(25 * 60));
    server.expect(&["firing stale mixed"]).await;
}

#[tokio::test]
async fn a_location_that_never_had_a_collector_fires_only_once_it_is_stale() {
    let server = Alerting::new().await;
    server.enrol("oslo").await;
    server.pass(minutes(44));
    server.expect(&[]).await;
    server.pass(minutes(1));
    let fired = server.expect_one("firing stale oslo").await;
    assert_eq!(fired["message"], "oslo is stale: no collector has connected yet");
}

#[tokio::test]
async fn blindness_in_one_namespace_or_all_is_one_alert_that_lasts_until_all_is_seen() {
    for blind in [[forbidden("bank"), seen("shop")], [forbidden("bank"), forbidden("shop")]] {
        let server = Alerting::new().await;
        let mut oslo = server.connect("oslo").await;
        let well = [seen("bank"), seen("shop")];
        oslo.sync("cluster").await;
        oslo.heartbeat(u64::MAX, well.to_vec()).await;
        server.run_proving(seconds(295), &mut oslo, &blind).await;
        server.expect(&[]).await;
        server.run_proving(seconds(5), &mut oslo, &blind).await;
        let fired = server.expect_one("firing blind oslo").await;
        assert_eq!(fired["message"], "oslo is blind: it may not list pods in bank");

        server.run_proving(minutes(6), &mut oslo, &[seen("bank"), forbidden("shop")]).await;
        server.expect(&[]).await;
        server.cut("oslo", oslo).await;
        server.pass(minutes(10));
        server.expect(&[]).await;
        server.run(minutes(1), [&mut server.location("oslo", WEB).await]).await;
        server.expect(&["resolved blind oslo"]).await;
    }
}

#[tokio::test]
async fn a_collector_that_has_just_connected_has_time_to_read_its_cluster() {
    let server = Alerting::new().await;
    server.lose(&["oslo"]).await;
    server.pass(minutes(4));
    let _reading = server.connect("oslo").await;
    server.pass(seconds(295));
    server.expect(&[]).await;
    server.pass(seconds(5));
    server.expect(&["firing blind oslo"]).await;
}

#[tokio::test]
async fn a_collector_that_keeps_starting_over_does_not_put_off_its_alert() {
    for was_proven in [true, false] {
        let server = Alerting::new().await;
        server.lose(&["oslo"][..usize::from(was_proven)]).await;
        server.pass(minutes(1));
        let mut links = Vec::new();
        for _ in 0..3 {
            links.push(server.connect("oslo").await);
            server.expect(&[]).await;
            server.pass(minutes(2));
        }
        server.expect(&["firing blind oslo"]).await;
    }
}

pub(super) async fn rival(server: &Alerting, location: &str) -> Scripted {
    let mut rival = Scripted::dial(&server.enrol(location).await).await;
    rival.send(hello(location, "second")).await;
    rival.receive().await;
    rival
}

#[tokio::test]
async fn two_collectors_are_a_conflict_once_they_outlast_an_upgrade() {
    let server = Alerting::new().await;
    let mut oslo = server.location("oslo", WEB).await;
    let copy = rival(&server, "oslo").await;
    server.run(seconds(55), [&mut oslo]).await;
    server.expect(&[]).await;
    server.run(seconds(5), [&mut oslo]).await;
    assert_eq!(server.expect_one("firing conflict oslo").await["severity"], "warning");
    server.run(minutes(3), [&mut oslo]).await;
    server.expect(&[]).await;

    drop(copy);
    server.await_value("/v1/locations/oslo", "conflict", json!(false)).await;
    server.run(minutes(1), [&mut oslo]).await;
    assert_eq!(server.expect_one("resolved conflict oslo").await["message"], "oslo has one collector again");
}

#[tokio::test]
async fn retiring_resolves_and_the_alert_is_kept_for_a_week() {
    let server = Alerting::new().await;
    server.lose(&["oslo"]).await;
    server.pass(minutes(5));
    server.expect(&["firing silent oslo"]).await;
    server.retire("oslo").await;
    assert_eq!(server.expect_one("resolved silent oslo").await["message"], "oslo was retired");
    for (later, kept) in [(minutes(7 * 24 * 60 - 1), &["resolved silent oslo"][..]), (minutes(1), &[])] {
        server.pass(later);
        server.judged().await;
        assert_eq!(gists(&server.get("/v1/alerts?resolved=true&location=oslo").await), kept);
    }
}

#[tokio::test]
async fn each_relapse_must_stay_well_for_longer_and_half_an_hour_of_health_ends_that() {
    let server = Alerting::new().await;
    let mut oslo = server.location("oslo", WEB).await;
    let mut ids = Vec::new();
    for (health, flapping, hold) in [(0, false, 1), (0, true, 4), (29, true, 16), (0, true, 30), (31, false, 1)] {
        server.run(minutes(health), [&mut oslo]).await;
        server.cut("oslo", oslo).await;
        server.pass(minutes(5));
        let fired = server.expect_one("firing silent oslo").await;
        assert_eq!(fired["flapping"] == true, flapping, "with a hold of {hold}");
        assert!(!ids.contains(&fired["id"]));
        ids.push(fired["id"].clone());

        oslo = server.location("oslo", WEB).await;
        server.run(minutes(hold) - seconds(5), [&mut oslo]).await;
        server.expect(&[]).await;
        let open = &server.get("/v1/alerts").await["items"][0];
        assert!(open["recovering"] == true && open["message"].as_str().unwrap().starts_with("oslo is recovering"));
        server.run(seconds(5), [&mut oslo]).await;
        server.expect(&["resolved silent oslo"]).await;
    }
}

#[tokio::test]
async fn a_location_that_came_back_through_another_aggregator_pages_nobody() {
    let server = Alerting::new().await;
    server.store.lose_notifications();
    server.lose(&["back", "lost"]).await;
    server.pass(minutes(5) - seconds(5));
    server.expect(&[]).await;

    let _back = server.location("back", WEB).await;
    server.pass(seconds(5));
    // A request would bring the judge's aggregator up to date, so only the pager is asked.
    until("something has fired", async || !server.pager.taken().is_empty()).await;
    server.expect(&["firing silent lost"]).await;
}

#[tokio::test]
async fn the_kind_agrees_with_the_message_and_a_receiver_keeps_the_one_that_it_fired_as() {
    let server = Alerting::new().await;
    let mut oslo = server.connect("oslo").await;
    oslo.sync("cluster").await;
    server.run_proving(minutes(5), &mut oslo, &[forbidden("shop")]).await;
    server.expect(&["firing blind oslo"]).await;
    server.cut("oslo", oslo).await;
    for (later, message) in
        [(1, "oslo is silent: its collector is not"), (45, "oslo is stale and silent: its collector")]
    {
        server.pass(minutes(later));
        let listed = server.judged().await;
        assert_eq!(gists(&listed), ["firing silent oslo"]);
        assert_mentions(listed["items"][0]["message"].as_str().unwrap(), &[message]);
    }

    let added = Receiver::start();
    let _server = server.restart_with(vec![webhook(&added)]).await;
    until("it is told", async || added.gists() == ["firing blind oslo"]).await;
    assert_mentions(added.taken()[0]["message"].as_str().unwrap(), &["oslo was blind, and is now silent"]);
}
