//! One aggregator dies, freezes or is outvoted.

use std::time::SystemTime;

use adsum_model::Timestamp;
use adsum_model::link::{FromAggregator, FromCollector};
use adsum_tests::background::block_on;
use adsum_tests::eventually;
use adsum_tests::live_collector::LiveCollector;
use adsum_tests::receiver::{Received, Receiver};
use adsum_tests::scripted::{Scripted, hello, report};
use adsum_tests::service::Service;
use serde_json::Value;

use super::{BusyService, SILENT_AFTER, confirmed_at, metric};
use crate::gists;

#[test]
fn when_one_is_killed_its_collectors_move_and_its_streams_miss_nothing() {
    let mut busy = BusyService::start();
    assert_eq!(metric(&busy.service, 1, "adsum_aggregators"), 2.0);
    busy.service.aggregators[0].kill();
    let last_proof = confirmed_at(&busy.service, 1);
    busy.service.aggregators[1].process.await_output("another aggregator has stopped answering");
    eventually(|| confirmed_at(&busy.service, 1), |proof| *proof > last_proof + SILENT_AFTER);
    busy.await_agreement(&[1]);
    let links = busy.reporter.seen().links;
    let watched = busy.watcher.seen();
    assert_eq!((links, watched.starts, watched.resets.len(), watched.not_live), (2, 2, 1, 0));
    assert_eq!(metric(&busy.service, 1, "adsum_aggregators"), 1.0);
}

/// A new aggregator cannot tell one that has crashed from one that still runs, until that has missed its heartbeats.
#[test]
fn the_links_of_one_that_crashed_end_as_soon_as_it_is_taken_for_dead() {
    let mut service = Service::on_postgres("");
    let oslo = LiveCollector::start(service.direct(0, &service.enrol("oslo")), "oslo", Vec::new);
    let link = |service: &Service| service.list(0, "/v1/locations")[0]["link"].clone();
    eventually(|| link(&service), |link| link == "connected");
    service.aggregators[0].kill();
    drop(oslo);
    service.restart(0);
    service.await_aggregators();

    // Whichever of the two notices first, one commit removes the aggregator and its links.
    let logs = || String::from_iter(service.aggregators.iter().map(|it| it.process.stderr()));
    eventually(logs, |logs| logs.contains("another aggregator has stopped answering"));
    assert_eq!(link(&service), "disconnected");
}

#[test]
fn a_rolling_restart_loses_no_cursor() {
    let mut busy = BusyService::start();
    for (aggregator, starts) in [(0, 2), (1, 3), (0, 4)] {
        let process = &mut busy.service.aggregators[aggregator].process;
        process.signal("TERM");
        assert_eq!(process.wait(), Some(0));
        assert_eq!(metric(&busy.service, 1 - aggregator, "adsum_aggregators"), 1.0);
        // The replacement would not know a cursor that is older than itself.
        eventually(|| busy.watcher.seen().starts, |seen| *seen == starts);
        busy.service.restart(aggregator);
        busy.service.await_aggregators();
        busy.await_agreement(&[0, 1]);
    }
    let watched = busy.watcher.seen();
    assert_eq!((watched.starts, watched.resets.len(), watched.not_live), (4, 1, 0), "{:?}", watched.resets);
}

#[test]
fn a_cursor_that_is_older_than_the_aggregator_gets_a_snapshot_and_the_reason() {
    let mut busy = BusyService::start();
    busy.service.balancer.point_at(&[]);
    busy.service.aggregators[0].kill();
    // A commit that the stream misses, so that its cursor is behind where the replacement starts.
    busy.service.enrol_through(1, "oslo");
    busy.service.restart(0);
    busy.service.await_aggregators();
    busy.service.balancer.point_at(&busy.service.ports[..1]);
    busy.await_agreement(&[0, 1]);
    assert_eq!(busy.watcher.seen().resets, ["", "the changes since the cursor are no longer kept"]);
}

#[test]
fn a_report_that_waited_in_a_frozen_aggregator_cannot_undo_a_later_one() {
    let service = Service::on_postgres("");
    let token = service.enrol("oslo");
    block_on(async {
        let mut old = Scripted::connect(&service.direct(0, &token), "oslo", "one").await;
        old.sync("cluster").await;
        service.aggregators[0].process.signal("STOP");
        old.send(FromCollector::Reports(vec![report("shop/web", "v1", 3)])).await;
        let mut new = Scripted::connect(&service.direct(1, &token), "oslo", "one").await;
        new.sync("cluster").await;
        new.report(vec![report("shop/web", "v2", 3)]).await;
        new.prove().await;
        service.aggregators[0].process.signal("CONT");
        while let Ok(text) = old.channel.receive().await {
            assert!(!matches!(FromAggregator::decode(&text).unwrap(), Some(FromAggregator::Ack(_))));
        }
    });
    for aggregator in [0, 1] {
        assert_eq!(service.list(aggregator, "/v1/deployments")[0]["status"]["versions"][0]["label"], "v2");
    }
}

#[test]
fn a_second_collector_waits_for_the_one_that_another_aggregator_holds() {
    let mut service = Service::on_postgres("--silent-after 12s");
    let token = service.enrol("oslo");
    let _first = LiveCollector::start(service.direct(0, &token), "oslo", || vec![report("shop/web", "v1", 3)]);
    eventually(|| gists(&service.list(1, "/v1/deployments")), |seen| *seen == ["web@oslo ready live"]);
    let other = service.direct(1, &token);
    block_on(async {
        let mut second = Scripted::dial(&other).await;
        second.send(hello("oslo", "second")).await;
        let first_word = second.receive().await;
        assert!(matches!(first_word, FromAggregator::Standby(_)), "{first_word:?}");
        service.aggregators[0].kill();
        second.await_welcome().await;
        assert_eq!(second.sync("cluster").await.len(), 1);
    });
}

#[test]
fn each_alert_has_one_sender_and_the_other_takes_over_without_repeating_it() {
    let receiver = Receiver::start();
    let mut service =
        Service::on_postgres(&format!("--silent-after 4s --alert-delay 1s --alert-webhook {}", receiver.url));
    let leading = [0, 1].map(|aggregator| metric(&service, aggregator, "adsum_leader"));
    assert_eq!(leading[0] + leading[1], 1.0);
    let leader = leading[1] as usize;
    let other = leading[0] as usize;
    let token = service.enrol("oslo");
    let reports = || vec![report("shop/web", "v1", 3)];
    let oslo = LiveCollector::start(service.direct(other, &token), "oslo", reports);
    eventually(|| gists(&service.list(other, "/v1/deployments")), |seen| *seen == ["web@oslo ready live"]);
    drop(oslo);
    let is_delivered = |alerts: &Vec<Value>| alerts.iter().any(|it| it["status"] == "firing");
    eventually(|| service.list(other, "/v1/alerts"), is_delivered);
    eventually(
        || (receiver.gists().len(), metric(&service, other, r#"adsum_receiver_queue{receiver="webhook-1"}"#)),
        |it| *it == (1, 0.0),
    );

    service.aggregators[leader].kill();
    service.aggregators[other].process.await_output("this aggregator now sends the alerts");
    let _oslo = LiveCollector::start(service.direct(other, &token), "oslo", reports);
    let sent = eventually(|| receiver.taken(), |sent| sent.last().unwrap()["status"] == "resolved");
    assert_eq!((sent.len(), &sent[0]["id"]), (2, &sent[1]["id"]), "{sent:?}");
}

#[test]
fn a_leader_that_is_cut_off_does_not_fire_again_what_the_next_has_resolved() {
    let receiver = Receiver::start();
    let service = Service::on_postgres(&format!("--silent-after 4s --alert-delay 1s --alertmanager {}", receiver.url));
    let leader = metric(&service, 1, "adsum_leader") as usize;
    let token = service.enrol("oslo");
    let oslo =
        || LiveCollector::start(service.direct(1 - leader, &token), "oslo", || vec![report("shop/web", "v1", 3)]);
    let first = oslo();
    eventually(|| gists(&service.list(leader, "/v1/deployments")), |seen| *seen == ["web@oslo ready live"]);
    drop(first);
    let is_resolved =
        |it: &Received| Some(it.json[0]["endsAt"].as_str()?.parse::<Timestamp>().unwrap() <= SystemTime::now().into());
    let told = || Vec::from_iter(receiver.requests().iter().filter_map(is_resolved));
    eventually(told, |told| told.len() > 1);

    service.store_links[leader].point_at(&[]);
    service.store_links[leader].cut();
    let _back = oslo();
    let told = eventually(told, |told| told.iter().filter(|resolved| **resolved).count() > 2);
    assert!(told.is_sorted(), "{told:?}");
}
