//! One alert for many locations.

use adsum_aggregator::AlertRules;
use serde_json::json;

use super::{Alerting, delays, each, gists, minutes, seconds};
use crate::assert_mentions;

const FIVE: &[&str] = &["a", "b", "c", "d", "e"];

#[tokio::test]
async fn many_is_five_or_most_of_the_roster_or_as_it_is_set() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"];
    for (together, roster, lost, expected) in [
        (None, 2, 2, &["firing silent a", "firing silent b"][..]),
        (None, 5, 3, &["firing fleet a,b,c"]),
        (None, 6, 3, &["firing silent a", "firing silent b", "firing silent c"]),
        (None, 11, 5, &["firing fleet a,b,c,d,e"]),
        (Some(2), 6, 2, &["firing fleet a,b"]),
    ] {
        let server = Alerting::with(AlertRules { together, ..AlertRules::default() }, &[]).await;
        server.lose(&names[..lost]).await;
        server.run(minutes(5), &mut server.bring_back(&names[lost..roster]).await).await;
        server.expect(expected).await;
    }
}

#[tokio::test]
async fn locations_that_fall_one_after_another_fire_with_the_first_and_resolve_together() {
    let server = Alerting::new().await;
    for name in FIVE {
        server.lose(&[name]).await;
        server.label(name, json!({"env": "prod", "rack": name})).await;
        server.pass(seconds(20));
    }
    server.pass(minutes(5) - seconds(100));
    let fired = server.expect_one("firing fleet a,b,c,d,e").await;
    assert_mentions(fired["message"].as_str().unwrap(), &["5 locations went out of sight", "is not connected"]);
    assert_eq!((&fired["labels"], &fired["location"]), (&json!({"env": "prod"}), &json!(null)));
    assert_eq!(each(&fired["details"], "labels")[4], json!({"env": "prod", "rack": "e"}));

    server.pass(minutes(60));
    let mut back = server.bring_back(&FIVE[..4]).await;
    server.run(seconds(30), &mut back).await;
    let open = server.judged().await;
    let message = open["items"][0]["message"].as_str().unwrap();
    assert!(message.starts_with("e is stale: ") && message.ends_with("; a, b, c, d are recovering"), "{message}");
    back.extend(server.bring_back(&FIVE[4..]).await);
    server.run(seconds(45), &mut back).await;
    server.expect(&[]).await;
    server.run(seconds(15), &mut back).await;
    let resolved = server.expect_one("resolved fleet a,b,c,d,e").await;
    assert_eq!(resolved["id"], fired["id"]);
    assert!(!resolved["message"].as_str().unwrap().contains("still out"));
}

#[tokio::test]
async fn with_the_shortest_delay_the_first_to_turn_silent_waits_for_those_cut_off_with_it() {
    let server = Alerting::with(delays(&["1s"]), &[]).await;
    server.lose(&FIVE[..1]).await;
    server.pass(seconds(15));
    server.lose(&FIVE[1..]).await;
    server.pass(seconds(50));
    server.expect(&[]).await;
    server.pass(seconds(10));
    server.expect(&["firing fleet a,b,c,d,e"]).await;
}

#[tokio::test]
async fn one_that_follows_the_last_closely_joins_and_one_that_follows_later_does_not() {
    let server = Alerting::with(delays(&["1s"]), &[]).await;
    let mut followers = server.bring_back(&["x", "y", "z"]).await;
    server.lose(FIVE).await;
    server.run(minutes(1), &mut followers).await;
    server.expect(&["firing fleet a,b,c,d,e"]).await;
    for (name, after, expected) in [("x", 50, &[][..]), ("y", 50, &[]), ("z", 70, &["firing silent z"])] {
        server.run(seconds(after), &mut followers).await;
        server.cut(name, followers.remove(0)).await;
        server.run(minutes(1), &mut followers).await;
        server.expect(expected).await;
    }
    assert_eq!(gists(&server.get("/v1/alerts").await), ["firing fleet a,b,c,d,e,x,y", "firing silent z"]);
}

#[tokio::test]
async fn stragglers_get_alerts_of_their_own_once_most_are_back() {
    let server = Alerting::new().await;
    server.lose(FIVE).await;
    server.pass(minutes(5));
    server.expect(&["firing fleet a,b,c,d,e"]).await;
    let mut back = server.bring_back(&FIVE[..2]).await;
    server.run(minutes(5), &mut back).await;
    server.expect(&[]).await;
    assert_eq!(gists(&server.get("/v1/alerts").await), ["firing fleet c,d,e"]);

    back.extend(server.bring_back(&["c"]).await);
    server.run(minutes(1), &mut back).await;
    server.judged().await;
    let sent = server.expect(&["firing silent d", "firing silent e", "resolved fleet a,b,c,d,e"]).await;
    assert_mentions(sent[2]["message"].as_str().unwrap(), &["are back", "still out of sight"]);
    assert_eq!((&sent[0]["since"], &sent[0]["flapping"]), (&json!("2026-01-02T03:02:00.000Z"), &json!(null)));
}

#[tokio::test]
async fn the_aggregators_own_downtime_makes_no_stragglers() {
    let server = Alerting::new().await;
    server.lose(FIVE).await;
    server.pass(minutes(5));
    server.expect(&["firing fleet a,b,c,d,e"]).await;
    let mut back = server.bring_back(&FIVE[..3]).await;
    server.run(seconds(30), &mut back).await;
    back.extend(server.bring_back(&FIVE[3..]).await);
    server.run(seconds(30), &mut back).await;
    assert_eq!(gists(&server.judged().await), ["firing fleet d,e"]);

    let server = server.restart(minutes(10)).await;
    server.expect(&[]).await;
    server.run(minutes(1), &mut server.bring_back(FIVE).await).await;
    let resolved = server.expect_one("resolved fleet a,b,c,d,e").await;
    assert_mentions(resolved["message"].as_str().unwrap(), &["are back after"]);
}

#[tokio::test]
async fn silenced_locations_make_no_fleet_even_if_their_silence_is_about_to_end() {
    let server = Alerting::new().await;
    server.lose(FIVE).await;
    server.silence(json!({"locations": FIVE[1..], "forSeconds": 360})).await;
    server.pass(minutes(5));
    server.expect(&["firing silent a"]).await;
    server.pass(minutes(1));
    server.expect(&["firing fleet b,c,d,e"]).await;
}

#[tokio::test]
async fn production_does_not_join_an_alert_that_was_sent_with_the_labels_of_development() {
    let server = Alerting::with(delays(&["1s"]), &[]).await;
    let mut followers = server.bring_back(&["lab", "shop"]).await;
    server.lose(FIVE).await;
    for name in FIVE.iter().chain(&["lab"]) {
        server.label(name, json!({"env": "dev"})).await;
    }
    server.label("shop", json!({"env": "prod"})).await;
    server.run(minutes(1), &mut followers).await;
    server.expect(&["firing fleet a,b,c,d,e"]).await;
    for name in ["lab", "shop"] {
        server.cut(name, followers.remove(0)).await;
    }
    server.pass(minutes(1));
    server.expect(&["firing silent shop"]).await;
    assert_eq!(gists(&server.get("/v1/alerts").await), ["firing fleet a,b,c,d,e,lab", "firing silent shop"]);
}

#[tokio::test]
async fn a_fleet_is_flapping_only_if_most_of_it_is() {
    let server = Alerting::new().await;
    for (lost, gist, flapping) in
        [(&FIVE[..1], "silent a", false), (FIVE, "fleet a,b,c,d,e", false), (FIVE, "fleet a,b,c,d,e", true)]
    {
        server.lose(lost).await;
        server.pass(minutes(5));
        assert_eq!(server.expect_one(&format!("firing {gist}")).await["flapping"] == true, flapping);
        let mut back = server.bring_back(lost).await;
        server.run(minutes(4), &mut back).await;
        server.expect(&[&format!("resolved {gist}")]).await;
    }
}

#[tokio::test]
async fn five_hundred_locations_are_one_short_message() {
    let server = Alerting::new().await;
    let names = Vec::from_iter((0..500).map(|number| format!("site-{number:03}")));
    for name in &names {
        server.location(name, &[]).await;
    }
    server.pass(minutes(5));
    let fired = server.expect_one(&format!("firing fleet {}", names.join(","))).await;
    let message = fired["message"].as_str().unwrap();
    assert!(message.starts_with("500 locations") && message.len() < 500, "{message}");
    assert_eq!(fired["details"].as_array().unwrap().len(), 50);
}
